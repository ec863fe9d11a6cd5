"""PostgreSQL's roles, types and names, and a caller's own connection."""

from urllib.parse import urlsplit

import pytest
from engines.databases import on
from engines.samples import PEOPLE, classified, people_model, people_rows

import sqlrules
from sqlrules.engines.postgres import PostgresEngine
from sqlrules.errors import EngineError, SqlRulesError

pytestmark = on("postgres")


def test_a_role_that_only_reads_learns_with_a_store(database, role, cli, db):
    learn = ("learn", role[1], "people", "--target", "outcome")
    message = cli(*learn, status=1).stderr.splitlines()[-1]
    assert "permission denied" in message and "--store" in message
    cli(*learn, "--store", db)
    assert len(cli("classify", role[1], "people", "--store", db).stdout.splitlines()) == 301
    cli("evaluate", role[1], "people", "--target", "outcome", "--folds", 2)
    for destination in ("--into", "scored"), ("--view", "scored"), ("--in-place",):
        failed = cli("classify", role[1], "people", "--store", db, *destination, status=1)
        assert len(failed.stderr.splitlines()) == 1
    assert database.tables() == ["people"]


def test_saving_needs_no_right_to_create(database, role, cli):
    people_model().save(database.connection, "first")
    database.run(f"GRANT USAGE ON SCHEMA sqlrules TO {role[0]}")
    database.run(f"GRANT SELECT, INSERT, DELETE ON ALL TABLES IN SCHEMA sqlrules TO {role[0]}")
    cli("learn", role[1], "people", "--target", "outcome")
    assert [stored.model for stored in sqlrules.models(database.connection)] == ["first", "people"]


def test_grants_survive_in_place_and_a_rebuilt_view(database, role):
    con = database.connection
    people_model().save(con, "m")
    sqlrules.load(con).classify(con, "people", view="scored", prefix="view_")
    database.run(f"GRANT SELECT ON scored TO {role[0]}")
    people_model(max_rules=1).save(con, "m", replace=True)
    people_model().classify(con, "people", in_place=True)
    for name in "people", "scored":
        assert database.column(f"SELECT has_table_privilege('{role[0]}', '{name}', 'SELECT')")[0]


def test_enums_domains_and_other_types(database, tmp_path):
    database.run(
        """CREATE TYPE "Mood" AS ENUM ('sad', 'glad'); CREATE DOMAIN price AS numeric(5, 2);
        CREATE TABLE t (cost price, code char(4), exact numeric, tags int[], y "Mood");
        INSERT INTO t VALUES (1.5, 'a', 'NaN', '{1}', 'sad'), (2.5, 'b', 1e40, '{1,2}', 'glad')"""
    )
    model = sqlrules.learn(database.connection, "t", "y")
    assert [a.type for a in model.attributes] == ["DECIMAL(5,2)", "VARCHAR", "DECIMAL"]
    assert model.target.levels == ("sad", "glad")
    for row in "cost < 2", "cost > 2":
        model.classify(database.connection, "t", in_place=True, where=row)
    assert database.column("SELECT prediction = y FROM t") == [True, True]
    model.classify(database.connection, "t", output=tmp_path / "t.csv", prefix="again_")
    assert f'{10**40},"{{1,2}}",glad' in (tmp_path / "t.csv").read_text()


def test_names_fold_as_in_psql(database):
    database.run("CREATE SCHEMA shop")
    database.create('shop."People"', PEOPLE, people_rows(5))
    database.create("shop.people", PEOPLE, people_rows(3))
    assert len(classified(people_model(), database, 'Shop."People"')) == 5
    people_model().classify(database.connection, "SHOP.People", into="Scored")
    assert len(database.run("SELECT * FROM Scored")) == 3


@pytest.mark.parametrize("autocommit", [False, True])
def test_a_callers_connection_is_left_as_it_was(database, autocommit):
    import psycopg

    database.create("people", PEOPLE, [(i, i, "C:\\" * (i % 2), "ab"[i % 2]) for i in range(9)])
    options = "-c standard_conforming_strings=off -c DateStyle=German -c jit=on"
    how = {"autocommit": autocommit, "row_factory": psycopg.rows.dict_row, "options": options}
    with psycopg.connect(database.address, cursor_factory=psycopg.ClientCursor, **how) as con:

        def work(name):
            model = sqlrules.learn(con, "people", "outcome", include="region")
            model.save(con, name)
            assert all(r["prediction"] == r["outcome"] for r in model.classify(con, "people"))
            with pytest.raises(EngineError, match="division by zero"):
                model.classify(con, "people", into="scored", where="1 / id > 0")

        work("kept")
        assert con.info.transaction_status.name == "IDLE"
        with con.transaction(force_rollback=True):
            settings = con.execute("SHOW ALL").fetchall()
            work("undone")
            assert con.execute("SHOW ALL").fetchall() == settings
            with pytest.raises(psycopg.Error):
                con.execute("SELECT 1 / 0")
            with pytest.raises(SqlRulesError, match="roll it back"):
                sqlrules.models(con)
    assert [stored.model for stored in sqlrules.models(database.connection)] == ["kept"]


def test_the_usual_variables_work(database, cli, monkeypatch):
    url = urlsplit(database.address)
    given = {"HOST": url.hostname, "PORT": url.port, "USER": url.username, "PASSWORD": url.password}
    for name, value in (given | {"DATABASE": url.path[1:]}).items():
        monkeypatch.setenv(f"PG{name}", str(value))
    people_model().save(database.connection, "found")
    assert "found" in cli("models", "postgresql://").stdout


@pytest.mark.parametrize("algorithm", ["ordered", "weighted"])
def test_workers_share_the_rows_of_into_and_of_nothing_else(people, algorithm, monkeypatch):
    con, statements, run = people.connection, [], PostgresEngine.run
    model = sqlrules.learn(con, "people", "outcome", algorithm=algorithm)
    expected = model.classify(con, "people").fetchall()
    for cost in "parallel_setup_cost", "parallel_tuple_cost", "min_parallel_table_scan_size":
        people.run(f"SET {cost} = 0")

    def explained(engine, sql, *parameters):
        if str(sql).startswith("CREATE TABLE"):
            statements.append(str(engine.fetch(f"EXPLAIN {sql}")))
        return run(engine, sql, *parameters)

    monkeypatch.setattr(PostgresEngine, "run", explained)
    model.classify(con, "people", into="scored")
    (plan,) = statements
    assert plan.index("Gather") < plan.index("Subquery Scan")
    assert sorted(con.execute("SELECT * FROM scored")) == sorted(expected)
    assert model.classify(con, "people").fetchall() == expected


def test_cheap_inputs_share_the_fence_of_their_stand_ins(people):
    people_model().classify(people.connection, "people", view="scored")
    plan = "".join(people.column("EXPLAIN SELECT * FROM scored"))
    assert "sqlrules_stand_ins" in plan and "sqlrules_inputs" not in plan
