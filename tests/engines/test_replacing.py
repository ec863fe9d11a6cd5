"""A write replaces only the thing that it names, and nothing that it or other data rests on."""

import re
import sqlite3

import pytest
from engines.databases import on
from engines.samples import by_age

import sqlrules
from sqlrules.errors import EngineError, ExistsError, InputError, OptionError, SqlRulesWarning

HOME = {
    "duckdb": "test.main",
    "sqlite": "main",
    "postgres": "public",
    "spark": "spark_catalog.default",
}
OLD = by_age("old")


def refused(database, source, reason, kept="people", **how):
    """The write is refused for this reason, and what it would have replaced is as it was."""
    before = database.tables(), database.run(f"SELECT * FROM {kept} ORDER BY 1")
    with pytest.raises((InputError, OptionError), match=reason):
        OLD.classify(database.connection, source, replace=True, **(how or {"into": kept}))
    assert (database.tables(), database.run(f"SELECT * FROM {kept} ORDER BY 1")) == before


def each(*cases):
    return pytest.mark.parametrize(
        ("database", "setup", "reason"),
        [pytest.param(*case[1:], id=f"{case[1]}-{case[0]}") for case in cases],
        indirect=["database"],
    )


def test_nothing_that_the_source_reads_is_replaced(people):
    people.run("CREATE VIEW near AS SELECT id, age FROM people WHERE id < 100")
    people.run("CREATE VIEW far AS SELECT * FROM near")
    people.run("CREATE TABLE apart AS SELECT id, age FROM people")
    home = re.escape(HOME[people.name])
    refused(people, "far", f"cannot replace {home}.people, because")
    for kind in "into", "view":
        refused(people, "far", f"cannot replace {home}.near, because", "near", **{kind: "NEAR"})
    refused(
        people, "far", "read from it", "apart", into="apart", where="id IN (SELECT id FROM apart)"
    )
    refused(people, "apart", "read from it", "far", view="far", where="id IN (SELECT id FROM far)")
    refused(people, "people", "--in-place", into=f"{HOME[people.name]}.PEOPLE")
    OLD.classify(people.connection, "far", into="apart", replace=True)
    assert people.count("apart") == 100


@each(
    (
        "table macro",
        "duckdb",
        "CREATE MACRO m() AS TABLE FROM people;\nCREATE VIEW v AS FROM m()",
        "read from it",
    ),
    (
        "argument",
        "duckdb",
        "CREATE MACRO m(t) AS TABLE FROM query_table(t);\n"
        "CREATE VIEW v AS FROM m(people) WHERE false",
        "read from it",
    ),
    (
        "scalar macro",
        "duckdb",
        "CREATE MACRO m() AS (SELECT count(*) FROM people);\nCREATE VIEW v AS SELECT m() AS age",
        "read from it",
    ),
    ("computed name", "duckdb", "CREATE VIEW v AS FROM query('FROM peo' || 'ple')", "read from it"),
    ("temporary", "duckdb", "CREATE TEMP VIEW v AS FROM test.people", "read from it"),
    ("temporary", "sqlite", "CREATE TEMP VIEW v AS SELECT * FROM main.people", "read from it"),
    (
        "function",
        "postgres",
        "CREATE FUNCTION f() RETURNS TABLE (age int) LANGUAGE plpgsql AS"
        " $$ BEGIN RETURN QUERY EXECUTE 'SELECT age FROM people'; END $$;\n"
        "CREATE VIEW v AS SELECT * FROM f()",
        "read from it",
    ),
    (
        "materialized",
        "postgres",
        "CREATE MATERIALIZED VIEW v AS SELECT * FROM people",
        "materialized view public.v depends",
    ),
    (
        "parent",
        "postgres",
        "CREATE TABLE v (age int);\nALTER TABLE people INHERIT v",
        "its rows are part of public.v",
    ),
    ("child", "postgres", "CREATE TABLE v () INHERITS (people)", "public.v inherits from it"),
    (
        "partition",
        "postgres",
        "CREATE TABLE v (LIKE people) PARTITION BY RANGE (id);\n"
        "ALTER TABLE v ATTACH PARTITION people DEFAULT",
        "its rows are part of public.v",
    ),
    (
        "path",
        "spark",
        "CREATE TEMP VIEW v AS SELECT * FROM parquet.`{warehouse}/people`",
        "read from it",
    ),
    (
        "external",
        "spark",
        "CREATE TEMP VIEW v AS SELECT 1 AS age;\n"
        "CREATE TABLE twin USING parquet LOCATION '{warehouse}/people'",
        "default.twin shares its files",
    ),
)
def test_indirect_ways_to_read_a_table(people, setup, reason):
    if people.name == "spark":
        setup = setup.format(warehouse=people.connection.conf.get("spark.sql.warehouse.dir"))
    people.script(setup)
    refused(people, "v", reason)
    if people.name != "spark":
        people.run("BEGIN")
        assert people.count("people") == 300
        refused(people, "v", reason)
        people.run("COMMIT")


@on("postgres")
def test_a_view_that_a_function_reads(people):
    people.run("CREATE VIEW near AS SELECT age FROM people")
    people.run("CREATE FUNCTION f() RETURNS TABLE (age int) LANGUAGE sql AS 'TABLE near'")
    people.run("CREATE VIEW far AS SELECT * FROM f()")
    refused(people, "far", "read from it", "near", view="near")


@on("duckdb")
def test_relations_of_python(people):
    con = people.connection
    people.run("CREATE VIEW near AS FROM people")
    con.register("registered", con.table("people").limit(5))
    refused(people, con.sql("FROM people WHERE id < 5"), "read from it")
    refused(people, "registered", "read from it")
    refused(people, con.view("near").limit(5), "read from it", "near")


@on("duckdb")
@pytest.mark.parametrize("rows", ["query('FROM near')", """query_table(['main."near"'])"""])
def test_a_view_that_is_named_in_a_string(people, rows):
    people.run(f"CREATE VIEW near AS FROM people; CREATE VIEW far AS FROM {rows}")
    refused(people, "far", "read from it", "near", view="near")


@on("spark")
def test_a_data_frame_with_a_name(people):
    people.connection.table("people").limit(5).createOrReplaceTempView("named")
    refused(people, "named", "read from it")


@on("duckdb", "sqlite", "postgres")
def test_a_name_that_only_looks_like_the_destination(people):
    people.run("CREATE TABLE scored (x INTEGER)")
    people.run(
        "CREATE VIEW v AS WITH scored AS (SELECT age, 1 AS scored FROM people) SELECT * FROM scored"
    )
    OLD.classify(people.connection, "v", into="scored", replace=True)
    assert people.count("scored") == 300


CHILD = "CREATE TABLE orders (id INTEGER REFERENCES scored (id) {});\nINSERT INTO orders VALUES (1)"


@each(
    ("key", "duckdb", CHILD.format(""), "a foreign key of test.main.orders"),
    (
        "key",
        "sqlite",
        "PRAGMA foreign_keys = on;\n" + CHILD.format("ON DELETE CASCADE"),
        "a foreign key of main.orders",
    ),
    ("key", "postgres", CHILD.format("ON DELETE CASCADE"), "orders_id_fkey on public.orders"),
    (
        "log",
        "duckdb",
        "CREATE TRIGGER log AFTER INSERT ON people FOR EACH STATEMENT INSERT INTO"
        " scored VALUES (2)",
        "the trigger log on test.main.people",
    ),
    (
        "log",
        "sqlite",
        "CREATE TRIGGER log AFTER INSERT ON people BEGIN INSERT INTO Scored VALUES (new.id); END",
        "the trigger log on people",
    ),
    (
        "trigger",
        "sqlite",
        "CREATE TRIGGER guard BEFORE DELETE ON scored BEGIN SELECT RAISE(ABORT, 'no'); END",
        "it has the trigger guard",
    ),
    (
        "trigger",
        "postgres",
        "CREATE TRIGGER guard BEFORE UPDATE ON scored FOR EACH ROW EXECUTE FUNCTION"
        " suppress_redundant_updates_trigger()",
        "it has the trigger guard",
    ),
    (
        "full text",
        "sqlite",
        "CREATE VIRTUAL TABLE words USING fts5(id, content='scored')",
        "main.words takes its content",
    ),
    ("publication", "postgres", "CREATE PUBLICATION feed FOR TABLE scored", "the publication feed"),
    ("row type", "postgres", "CREATE TABLE history (old scored)", "public.history depends"),
)
def test_other_data_rests_on_the_destination(people, setup, reason):
    people.run("CREATE TABLE scored (id INTEGER PRIMARY KEY CHECK (id > 0))")
    people.run("INSERT INTO scored VALUES (1)")
    people.script(setup)
    refused(people, "people", reason, "scored")
    assert "orders" not in setup or people.count("orders") == 1


@on("duckdb", "sqlite")
@pytest.mark.parametrize("kind", ["into", "view"])
@pytest.mark.parametrize("column", ["old_prediction", '"old_prediction"'])
def test_no_view_that_worked_is_broken(people, kind, column):
    con, how = people.connection, {kind: "scored"}
    people.script(
        "CREATE TABLE gone (x int);\nCREATE VIEW broken AS SELECT x FROM gone;\nDROP TABLE gone"
    )
    OLD.classify(con, "people", prefix="old_", **how)
    people.run("CREATE VIEW near AS SELECT * FROM scored")
    people.run(f"CREATE VIEW far AS SELECT id FROM near WHERE {column} = 'old'")
    rows = people.count("far")
    refused(people, "people", r"\.far would stop working", "scored", **how)
    people.run("BEGIN")
    refused(people, "people", "would stop working|commit first", "scored", **how)
    OLD.classify(con, "people", prefix="old_", replace=True, **how)
    people.run("COMMIT")
    OLD.classify(con, "people", prefix="old_", replace=True, rule_ids=True, **how)
    assert people.count("far") == rows > 0


@on("postgres")
def test_partitions_and_stored_views_are_not_replaced(people):
    people.run("CREATE TABLE whole (id int) PARTITION BY RANGE (id)")
    people.run("CREATE TABLE part PARTITION OF whole DEFAULT")
    people.run("CREATE MATERIALIZED VIEW stored AS SELECT 1")
    refused(people, "people", "public.part is a partition of it", "whole")
    for kind in "into", "view":
        refused(people, "people", "it is a materialized view", "stored", **{kind: "stored"})


@on("sqlite")
def test_one_file_under_two_names(people):
    people.run(f"ATTACH '{people.address}' AS again")
    refused(people, "again.people", "also attached as again")


@pytest.mark.parametrize(
    ("database", "setup", "other", "made"),
    [
        ("duckdb", "CREATE SCHEMA mine;\nSET search_path = 'mine,main'", "main", "test.mine"),
        ("duckdb", "CREATE TEMP TABLE first (x INTEGER)", "temp", "test.main"),
        ("sqlite", "ATTACH ':memory:' AS other", "other", "main"),
        ("sqlite", "SELECT 1", "temp", "main"),
        ("postgres", "CREATE SCHEMA mine;\nSET search_path = mine, public", "public", "mine"),
    ],
    indirect=["database"],
)
def test_a_bare_name_is_what_create_table_would_make(people, setup, other, made):
    people.script(setup)
    temporary = (people.name, other) == ("duckdb", "temp")
    people.run(f"CREATE {'TEMP TABLE ' if temporary else f'TABLE {other}.'}scored AS SELECT 1 AS x")
    for _ in range(2):
        OLD.classify(people.connection, "people", into="scored", replace=True)
    assert (people.count(f"{other}.scored"), people.count(f"{made}.scored")) == (1, 300)
    with pytest.raises(ExistsError, match=f"^{made}.scored exists"):
        OLD.classify(people.connection, "people", into="scored")


@on("spark")
def test_a_temporary_view_is_not_what_create_table_would_make(people):
    people.run("CREATE TEMP VIEW scored AS SELECT 1 AS x")
    for _ in range(2):
        OLD.classify(people.connection, "people", into="scored", replace=True)
    assert (people.count("scored"), people.count("default.scored")) == (1, 300)
    people.run("DROP TABLE default.scored")


@on("duckdb", "sqlite")
def test_a_view_in_another_database_never_reads_a_namesake(people):
    people.script(
        "ATTACH ':memory:' AS other;\nCREATE TABLE other.people AS SELECT * FROM people LIMIT 1"
    )
    if people.name == "sqlite":
        with pytest.raises(EngineError, match="cannot reference objects in database main"):
            OLD.classify(people.connection, "people", view="other.live")
    else:
        OLD.classify(people.connection, "people", view="other.live")
        assert people.count("other.live") == 300


def test_messages_give_full_names(people, cli):
    OLD.save(people.connection, "m")
    live = f"{HOME[people.name]}.live"
    with people.released() as db:
        assert f"to {live}." in cli("classify", db, "people", "--view", "live").stderr
        assert (
            f"rebuilt view {live}"
            in cli(
                "learn",
                db,
                "people",
                "--target",
                "outcome",
                "--model",
                "m",
                "--replace",
                "--algorithm",
                "prism",
                "--include",
                "region",
            ).stderr
        )
        assert f"view {live} still serves" in cli("drop", db, "--model", "M").stderr
    assert people.count("live") == 300


@on("duckdb")
def test_python_hears_of_a_dropped_models_views(people):
    for name, model in {"m": OLD, "n": by_age("new")}.items():
        model.save(people.connection, name)
        model.classify(people.connection, "people", view=f"by_{name}")
    with pytest.warns(SqlRulesWarning, match="by_m still serves") as heard:
        sqlrules.drop(people.connection, "m")
    assert len(heard) == 1


@on("sqlite", "postgres")
def test_a_rebuilt_view_stays_with_its_renamed_table(people):
    OLD.save(people.connection, "m")
    OLD.classify(people.connection, "people", view="everyone")
    OLD.classify(people.connection, "people", view="few", where="id < 9")
    people.script(
        "ALTER TABLE people RENAME TO archive;\n"
        "CREATE TABLE people AS SELECT * FROM archive LIMIT 1"
    )
    for label in "new", "newer":
        by_age(label).save(people.connection, "m", replace=True)
        assert (people.count("everyone"), people.count("few")) == (300, 9)
        assert people.count(f"everyone WHERE prediction = '{label}'")


@on("sqlite", "postgres")
def test_a_view_is_not_rebuilt_over_a_namesake_in_its_where(people):
    people.run("CREATE TABLE chosen AS SELECT 1 AS id")
    OLD.save(people.connection, "m")
    OLD.classify(people.connection, "people", view="few", where="id IN (SELECT id FROM chosen)")
    people.script(
        "ALTER TABLE chosen RENAME TO earlier;\nCREATE TABLE chosen AS SELECT id FROM people"
    )
    with pytest.warns(SqlRulesWarning, match="few keeps the old rules"):
        by_age("new").save(people.connection, "m", replace=True)
    assert people.count("few") == 1


def test_a_rebuilt_view_ignores_todays_search_path(people):
    con, home = people.connection, HOME[people.name]
    people.run("CREATE TABLE chosen AS SELECT id FROM people WHERE id < 9")
    OLD.save(con, "m")
    OLD.classify(con, "people", view="few", where="id IN (SELECT id FROM chosen)")
    enter, leave = {
        "duckdb": ("CREATE SCHEMA first;\nUSE first", "USE test.main"),
        "sqlite": ("SELECT 1", "SELECT 1"),
        "postgres": ("CREATE SCHEMA first;\nSET search_path = first", "SET search_path = public"),
        "spark": ("CREATE SCHEMA first;\nUSE first", "USE default;\nDROP SCHEMA first CASCADE"),
    }[people.name]
    people.script(enter)
    try:
        for name in "people", "chosen":
            kind = "TEMP TABLE" if people.name == "sqlite" else "TABLE"
            people.run(f"CREATE {kind} {name} AS SELECT id, age FROM {home}.people WHERE id < 2")
        by_age("new").save(con, "m", replace=True)
        assert people.count("people") == 2
    finally:
        people.script(leave)
    assert people.count("few") == 9
    assert people.count("few WHERE prediction = 'new' AND region IS NOT NULL")


@on("sqlite")
def test_a_rebuilt_view_keeps_its_triggers(people):
    OLD.save(people.connection, "m")
    OLD.classify(people.connection, "people", view="live")
    people.run(
        "CREATE TRIGGER guard INSTEAD OF DELETE ON live BEGIN SELECT RAISE(ABORT, 'kept'); END"
    )
    by_age("new").save(people.connection, "m", replace=True)
    with pytest.raises(sqlite3.IntegrityError, match="kept"):
        people.run("DELETE FROM live")


@on("postgres")
def test_no_name_is_cut_short(people, tmp_path):
    con, prefix = people.connection, "é" * 27
    people.run(f"CREATE TABLE {'t' * 63} AS SELECT 1")
    refused(people, "people", "63 bytes", "t" * 63, into="t" * 64)
    for destination in {}, {"into": "out"}, {"view": "out"}, {"in_place": True}:
        with pytest.raises(OptionError, match="shorten --prefix"):
            OLD.classify(con, "people", prefix=prefix, **destination)
    with pytest.raises(OptionError, match="shorten --prefix"):
        OLD.to_sql("people", "postgres", prefix=prefix)
    OLD.classify(con, "people", prefix=prefix, output=tmp_path / "out.csv")
    assert f"{prefix}match_kind" in (tmp_path / "out.csv").read_text()
    OLD.classify(con, "people", prefix="p" * 53, into="out")
    assert people.count(f"out WHERE {'p' * 53}prediction IS NOT NULL") == 300
