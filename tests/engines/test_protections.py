"""On PostgreSQL, no write lets a role see more than it did, and none keeps readers waiting."""

from concurrent.futures import ThreadPoolExecutor
from urllib.parse import urlsplit

import pytest
from engines.databases import on, setting
from engines.samples import by_age, people_model

import sqlrules
from sqlrules.errors import EngineError, InputError, SqlRulesWarning

pytestmark = on("postgres")
OLD, NEW = by_age("old"), by_age("new")


def seen(database, role, rows):
    with database.connection.transaction(force_rollback=True):
        database.run(f"SET LOCAL ROLE {role[0]}")
        return database.count(rows)


def protections(database, name):
    return [
        database.run(query)
        for query in (
            "SELECT relowner, relrowsecurity, relforcerowsecurity, reloptions,"
            " ARRAY(SELECT unnest(coalesce(relacl, acldefault('r', relowner)))::text ORDER BY 1)"
            f" FROM pg_class WHERE oid = '{name}'::regclass",
            f"SELECT * FROM pg_policies WHERE tablename = '{name}' ORDER BY policyname",
            "SELECT attname, attacl::text FROM pg_attribute"
            f" WHERE attrelid = '{name}'::regclass AND attacl IS NOT NULL ORDER BY 1",
        )
    ]


def restrict(database, table, to="USING (id < 100)"):
    database.run(f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY")
    database.run(f'CREATE POLICY "only ?" ON {table} {to}')


def test_a_replaced_table_keeps_its_protections(people, role):
    OLD.classify(people.connection, "people", into="scored")
    restrict(people, "scored")
    people.run(
        f"""CREATE POLICY known ON scored AS RESTRICTIVE FOR UPDATE TO {role[0]}
            USING (region LIKE '%?') WITH CHECK (id IN (SELECT id FROM people));
        ALTER TABLE scored FORCE ROW LEVEL SECURITY;
        ALTER TABLE scored OWNER TO pg_monitor;
        REVOKE DELETE ON scored FROM pg_monitor;
        GRANT SELECT (id, prediction), UPDATE (age) ON scored TO {role[0]} WITH GRANT OPTION;
        GRANT INSERT ON scored TO PUBLIC;
        ALTER DEFAULT PRIVILEGES GRANT ALL ON TABLES TO {role[0]}, PUBLIC"""
    )
    before = protections(people, "scored")
    NEW.classify(people.connection, "people", into="scored", replace=True, rule_ids=True)
    assert protections(people, "scored") == before
    assert seen(people, role, "scored") == 100
    assert people.count("scored WHERE prediction = 'new'")


def test_default_privileges_do_not_open_a_private_table(people, role):
    OLD.classify(people.connection, "people", into="scored")
    people.run(f"ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO {role[0]}")
    NEW.classify(people.connection, "people", into="scored", replace=True)
    with pytest.raises(Exception, match="permission denied"):
        seen(people, role, "scored")


def test_a_policy_that_cannot_be_kept_stops_the_write(people):
    OLD.classify(people.connection, "people", into="scored")
    restrict(people, "scored", "USING (prediction = 'old')")
    before = protections(people, "scored")
    with pytest.raises(InputError, match=r"public\.scored and keep its owner and policies"):
        NEW.classify(people.connection, "people", into="scored", replace=True, prefix="new_")
    assert protections(people, "scored") == before
    assert people.tables() == ["people", "scored"]


def test_our_views_run_with_the_readers_rights(people, role):
    restrict(people, "people")
    OLD.save(people.connection, "m")
    OLD.classify(people.connection, "people", view="live")
    people.run(f"GRANT SELECT ON live TO {role[0]}")
    assert seen(people, role, "live") == 100
    people.run("ALTER VIEW live RESET (security_invoker)")  # as release 0.1.0 made them
    NEW.save(people.connection, "m", replace=True)
    assert seen(people, role, "live") == 100
    with pytest.raises(InputError, match="a view that other roles may use"):
        OLD.classify(people.connection, "people", into="live", replace=True)


@pytest.mark.parametrize("invoker", ["on", "off"])
def test_a_view_keeps_its_protections_whatever_its_columns_become(people, role, invoker):
    con = people.connection
    OLD.save(con, "m")
    OLD.classify(con, "people", view="live")
    people.run(
        f"""ALTER VIEW live SET (security_invoker = {invoker}, security_barrier = true);
        GRANT SELECT (id, prediction) ON live TO {role[0]};
        ALTER DEFAULT PRIVILEGES GRANT SELECT ON TABLES TO PUBLIC"""
    )
    before = protections(people, "live")
    for model in NEW, people_model(), OLD:
        model.save(con, "m", replace=True)
        assert protections(people, "live") == before
    OLD.classify(con, "people", view="live", replace=True, supports=True)
    assert protections(people, "live") == before


def test_a_view_with_its_owners_rights_gains_no_column(people):
    OLD.save(people.connection, "m")
    OLD.classify(people.connection, "people", view="live")
    people.run("ALTER VIEW live SET (security_invoker = off); ALTER TABLE people ADD salary int")
    with pytest.raises(InputError, match="would now show 'salary'"):
        NEW.save(people.connection, "m", replace=True)


def test_a_view_with_its_owners_rights_is_replaced_only_by_its_like(people, role):
    con, few = people.connection, "id < 9"
    OLD.save(con, "m")
    NEW.save(con, "n")
    OLD.classify(con, "people", view="live", where=few)
    people.run(f"ALTER VIEW live SET (security_invoker = off); GRANT SELECT ON live TO {role[0]}")
    people.run("CREATE TABLE secret AS TABLE people")

    def refused(source, where, reason):
        with pytest.raises(InputError, match=f"owner's rights and .*{reason}"):
            OLD.classify(con, source, view="live", where=where, replace=True)
        assert seen(people, role, "live WHERE prediction <> 'old'") == 9

    NEW.classify(con, "people", view="live", where=few, replace=True)
    refused("secret", few, "other tables")
    refused("people", None, "other rows")
    people.run("ALTER TABLE people ADD salary int")
    refused("people", few, "'salary'")
    people.run("ALTER TABLE people DROP salary; ALTER VIEW live RENAME region TO area")
    refused("people", few, "other rows")


@pytest.mark.parametrize("privilege", ["SELECT", "SELECT (id)"])
def test_a_grant_keeps_its_grantor(people, role, privilege):
    OLD.classify(people.connection, "people", into="scored")
    people.run(f"GRANT {privilege} ON scored TO {role[0]} WITH GRANT OPTION")
    people.run(f"SET ROLE {role[0]}; GRANT {privilege} ON scored TO PUBLIC; RESET ROLE")
    before = protections(people, "scored")
    with pytest.raises(InputError, match=f"{role[0]}, who does not own it, has granted"):
        NEW.classify(people.connection, "people", into="scored", replace=True)
    assert protections(people, "scored") == before


def test_views_that_are_not_ours_to_rebuild_are_named(people, role):
    OLD.save(people.connection, "m")
    for name in "theirs", "narrowed":
        OLD.classify(people.connection, "people", view=name)
    people.run(f"ALTER VIEW theirs OWNER TO {role[0]}")
    people.run("CREATE OR REPLACE VIEW narrowed AS SELECT * FROM theirs WHERE id < 5")
    with pytest.warns(SqlRulesWarning) as heard:
        NEW.save(people.connection, "m", replace=True)
    assert [str(warning.message).partition(";")[0] for warning in heard] == [
        "view public.narrowed keeps the old rules, because it may have been edited, "
        "or a name in it changed",
        f"view public.theirs keeps the old rules, because only its owner, {role[0]}, "
        "can rebuild it",
    ]
    assert people.count("narrowed") == 5


WRITES = {
    "people": lambda con: NEW.classify(con, "people", in_place=True, prefix="own_"),
    "scored": lambda con: NEW.classify(con, "people", into="scored", replace=True),
    "live": lambda con: NEW.save(con, "m", replace=True),
}


@pytest.fixture
def idle(people):
    """A connection whose transaction stays open."""
    import psycopg

    OLD.save(people.connection, "m")
    OLD.classify(people.connection, "people", into="scored")
    OLD.classify(people.connection, "people", view="live")
    with psycopg.connect(people.address, application_name="dashboard") as connection:
        yield connection


@pytest.mark.parametrize("name", WRITES)
def test_a_write_gives_up_and_names_the_blocker(people, idle, name):
    before = people.run(f"SELECT * FROM {name}")
    idle.execute(f"SELECT FROM {name}")
    people.run("SET lock_timeout = '50ms'")
    blocker = rf"public\.{name}, because of process {idle.info.backend_pid} .*dashboard, idle in"
    with pytest.raises(EngineError, match=blocker):
        WRITES[name](people.connection)
    assert people.run(f"SELECT * FROM {name}") == before


def test_readers_pass_a_waiting_write_and_it_tries_again(people, idle):
    import psycopg

    idle.execute("SELECT FROM people")
    with ThreadPoolExecutor(1) as pool, psycopg.connect(people.address, autocommit=True) as reader:
        write = pool.submit(WRITES["people"], people.connection)
        waiting = "SELECT 1 FROM pg_locks WHERE relation = 'people'::regclass AND NOT granted"
        try:
            while not (write.done() or reader.execute(waiting).fetchall()):
                pass
            reader.execute("SET statement_timeout = '10s'")
            assert reader.execute("SELECT count(*) FROM people").fetchone() == (300,)
        finally:
            idle.commit()
        write.result()
    assert people.count("people WHERE own_prediction IS NOT NULL") == 300


def test_no_setting_leaks_through_a_pooler(people, cli):
    import psycopg

    url = urlsplit(people.address)
    pooled = url._replace(netloc=f"{url.netloc.rpartition(':')[0]}:{setting('pgbouncer')}").geturl()
    with psycopg.connect(pooled, autocommit=True, application_name="neighbour") as neighbour:
        state = "SELECT pg_backend_pid(), name, setting FROM pg_settings"
        before = neighbour.execute(state).fetchall()
        cli("learn", pooled, "people", "--target", "outcome")
        cli("classify", pooled, "people", "--view", "live", "--where", "id > 1")
        cli("recount", pooled, "people")
        cli("classify", pooled, "people", "--in-place")
        assert neighbour.execute(state).fetchall() == before
    assert sqlrules.load(people.connection).name == "people"
