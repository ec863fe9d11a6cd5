"""Every command and destination on every engine. Spark's commands go through Spark Connect."""

import csv
import io
import json

import pytest
from engines.databases import on
from engines.samples import (
    AWKWARD,
    UNSEEN,
    assert_same_answers,
    awkward_model,
    by_age,
    classified,
    large_model,
    people_model,
    reference,
)
from making import condition, make_model

import sqlrules
from sqlrules.engines.connect import engine_for
from sqlrules.errors import EngineError, ExistsError, InputError, OptionError


def test_every_command(people, cli, tmp_path):
    model = people_model(algorithm="mlem2")
    with people.released() as db:

        def as_json(*arguments):
            return json.loads(cli(*arguments, "--format", "json").stdout)

        cli("learn", db, "people", "--target", "outcome", "--algorithm", "mlem2")
        assert cli("rules", db, "--format", "lers").stdout == model.to_lers()
        rows = csv.DictReader(io.StringIO(cli("classify", db, "people").stdout))
        expected = classified(model, reference(), "people")
        assert {(int(r["id"]), r["prediction"], int(r["support"])) for r in rows} == {
            (r["id"], r["prediction"], r["support"]) for r in expected
        }
        scores = model.evaluate(reference().connection, "people").to_dict()
        assert (
            as_json("evaluate", db, "people", "--by", "region")["confusion"] == scores["confusion"]
        )
        assert expected[7]["prediction"] in cli("explain", db, "people", "--where", "id = 7").stdout
        assert as_json("inspect", db, "people", "--target", "outcome")["rows"] == 300
        assert "WITH" in cli("export", db, "--table", "t", "--dialect", "spark").stdout
        cli("export", db, "--format", "json", "--output", tmp_path / "copy.json")
        cli("import", db, tmp_path / "copy.json")
        cli("recount", db, "people", "--model", "copy", "--where", "id < 100")
        assert as_json("diff", db, "people", "copy", "people")["rows"] == 300
        cli("drop", db, "--model", "PEOPLE")
        assert [stored["model"] for stored in as_json("models", db)] == ["copy"]
        assert "'people'" in cli("classify", db, "peple", status=1).stderr


def test_the_command_lines_destinations(people, cli):
    by_age("old").save(people.connection, "m")
    with people.released() as db:
        for destination in ("--into", "scored"), ("--view", "live"):
            cli("classify", db, "people", *destination)
            assert "--replace" in cli("classify", db, "people", *destination, status=1).stderr
            cli("classify", db, "people", *destination, "--replace", "--where", "id < 9")
    expected = classified(by_age("old"), reference(), "people", where="id < 9")
    for name in "scored", "live":
        assert_same_answers(people.run(f"SELECT * FROM {name}"), expected)


def test_folds(people):
    scores = sqlrules.cross_validate(people.connection, "people", "outcome", folds=2)
    assert [fold.rows for fold in scores.folds] == [150, 150]
    assert scores.accuracy > 0.85


@on("sqlite", "postgres", "spark")
def test_a_file_gets_the_tables_values_unchanged(database, tmp_path):
    model, path = awkward_model("mlem2"), tmp_path / "out.parquet"
    database.create("unseen", AWKWARD, UNSEEN)
    model.classify(database.connection, "unseen", output=path)
    outputs = ", ".join(
        f"NULLIF({name}, 'NaN') AS {name}" if t in ("FLOAT", "DOUBLE") else f"{name}::{t}::VARCHAR"
        for name, t in ((reference().quote(name), t) for name, t in AWKWARD.items())
    )
    found = reference().run(f"SELECT {outputs} FROM '{path}' ORDER BY id")
    assert found == reference().run(f"SELECT {outputs} FROM unseen ORDER BY id")


def test_into_is_all_or_nothing(people):
    con = people.connection
    by_age("old").classify(con, "people", into="scored")
    with pytest.raises(ExistsError):
        by_age("new").classify(con, "people", into="scored")
    with pytest.raises(OptionError, match="--in-place"):
        by_age("new").classify(con, "people", into="people", replace=True)
    people.run(
        "CREATE VIEW dirty AS SELECT"
        f" CASE WHEN id = 250 THEN 'x' ELSE CAST(age AS {people.spelled('VARCHAR')}) END AS age"
        " FROM people"
    )
    with pytest.raises(EngineError):
        by_age("new").classify(con, "dirty", into="scored", replace=True)
    assert set(people.column("SELECT prediction FROM scored")) == {"old", "other"}
    by_age("new").classify(con, "people", into="scored", replace=True)
    assert set(people.column("SELECT prediction FROM scored")) == {"new", "other"}
    assert people.tables() == ["dirty", "people", "scored"]
    people.run("CREATE VIEW reader AS SELECT id, age FROM people")
    by_age("old").classify(con, "reader", into="dirty", replace=True)
    assert people.column("SELECT count(*) FROM dirty") == [300]


def test_added_columns_are_marked_on_the_table(people):
    by_age("old").classify(people.connection, "people", into="scored", prefix="it's ")
    columns = engine_for(people.connection).describe(("scored",)).columns
    assert [column.added for column in columns] == [False] * 4 + [True] * 4


def test_views_follow_their_model_or_stop_the_save(people):
    con, where = people.connection, "region <> '*/ it''s'"
    by_age("old").save(con, "m")
    sqlrules.load(con).classify(con, "people", view="scored", where=where)
    by_age("new").save(con, "M", replace=True)
    assert set(people.column("SELECT prediction FROM scored")) == {"new", "other"}
    unfit = make_model({"height": "INTEGER"}, "ab", [("a", [condition("height", ">", 1)], 1)])
    with pytest.raises(InputError, match="scored"):
        unfit.save(con, "M", replace=True)
    assert set(people.column("SELECT prediction FROM scored")) == {"new", "other"}
    assert (sqlrules.load(con).name, sqlrules.load(con).labels) == ("M", ("other", "new"))


def test_a_save_that_fails_keeps_the_previous_model(database):
    engine = engine_for(database.connection)
    by_age("old").save(engine, "m")
    with pytest.raises(KeyboardInterrupt), engine.transaction():
        by_age("new").save(engine, "m", replace=True)
        raise KeyboardInterrupt
    assert sqlrules.load(database.connection).labels == ("other", "old")


@on("duckdb", "sqlite", "postgres")
def test_in_place_needs_no_key_and_is_all_or_nothing(database):
    con = database.connection
    database.run("CREATE TABLE t (age TEXT CHECK (age <> '0'), code INTEGER UNIQUE)")
    database.run("INSERT INTO t VALUES ('60', NULL), ('60', NULL), ('20', 1), ('x', 2)")
    with pytest.raises(EngineError):
        by_age("old").classify(con, "t", in_place=True)
    assert list(database.run("SELECT * FROM t")[0]) == ["age", "code"]
    database.run("DELETE FROM t WHERE age = 'x'")
    by_age("old").classify(con, "t", in_place=True, rule_ids=True)
    by_age("new").classify(con, "t", in_place=True)
    rows = database.run("SELECT * FROM t ORDER BY age")
    assert [row["prediction"] for row in rows] == ["other", "new", "new"]
    assert "rule_ids" not in rows[0]
    for values in "'0', 5", "'30', 1":
        with pytest.raises(Exception, match=r"(?i)constraint"):
            database.run(f"INSERT INTO t (age, code) VALUES ({values})")


@on("sqlite", "postgres")
def test_in_place_keeps_indexes_and_never_takes_a_users_column(people):
    people.run("CREATE INDEX by_age ON people (age)")
    people_model().classify(people.connection, "people", in_place=True)
    expected = classified(people_model(), reference(), "people")
    assert_same_answers(people.run("SELECT * FROM people"), expected)
    people.run("DROP INDEX by_age")
    people.run("ALTER TABLE people RENAME COLUMN prediction TO earlier")
    people.run("ALTER TABLE people ADD COLUMN prediction TEXT")
    with pytest.raises(InputError, match="--prefix"):
        people_model().classify(people.connection, "people", in_place=True)


@on("spark")
def test_spark_refuses_what_is_unsafe_and_keeps_its_settings(people):
    with pytest.raises(InputError, match="--into or --view"):
        by_age("old").classify(people.connection, "people", in_place=True)
    frame = people.connection.table("people")
    with pytest.raises(OptionError, match="createOrReplaceTempView"):
        by_age("old").classify(people.connection, frame)
    frame.createOrReplaceTempView("named")
    jobs = people.connection.sparkContext.statusTracker().getJobIdsForGroup
    before = max(jobs())
    results = [model.classify(people.connection, "named") for model in (by_age("a"), large_model())]
    assert max(jobs()) == before
    assert people.connection.conf.get("spark.sql.codegen.wholeStage") == "true"
    assert [result.where("support >= 0").count() for result in results] == [300, 300]


@on("spark")
def test_spark_connect_gives_a_data_frame(people):
    from pyspark.sql.connect.session import SparkSession

    remote = SparkSession.builder.remote(people.address).create()
    try:
        for model in people_model(), large_model():
            found = people.records(model.classify(remote, "people"))
            assert_same_answers(found, classified(model, reference(), "people"))
    finally:
        remote.stop()
