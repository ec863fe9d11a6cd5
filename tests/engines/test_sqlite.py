"""SQLite's flexible typing, and a caller's own connection."""

import random
import sqlite3
from datetime import datetime

import pytest
from engines.databases import on
from engines.samples import PEOPLE, classified, people_model, people_rows
from making import HOBBY, condition, make_model

import sqlrules
from sqlrules.engines.connect import engine_for
from sqlrules.errors import EngineError
from sqlrules.syntax.operands import literal

pytestmark = on("sqlite")


def above(type_name, bound):
    return make_model({"x": type_name}, "ba", [("a", [condition("x", ">", bound)], 1)])


def fill(database, declared, values):
    database.create("t", {"x": declared}, [[value] for value in values])


def predictions(model, database):
    return "".join(row["prediction"] for row in classified(model, database, "t"))


@pytest.mark.parametrize(
    ("declared", "values", "expected"),
    [
        ("", [1, 2], "BIGINT"),
        ("", [1, 2.5, ""], "DOUBLE"),
        ("", [1, "one"], "VARCHAR"),
        ("INTEGER", [1, 1.5], "DOUBLE"),
        ("REAL", [1.5, "n/a"], "DOUBLE"),
        ("DECIMAL(4,1)", [1.5, 2], "DECIMAL(4,1)"),
        ("DECIMAL(4,1)", [1.55], "DOUBLE"),
        ("BOOLEAN", [0, 1, "true"], "BOOLEAN"),
        ("BOOLEAN", [0, -1], "BIGINT"),
        ("TEXT", ["007", "12"], "VARCHAR"),
        ("TEXT", ["2020-01-31", None], "DATE"),
        ("TEXT", ["2020-01-31", "2020-02-30"], "VARCHAR"),
        ("DATE", ["2020-01-31", "2020-01-31T10:00"], "TIMESTAMP"),
        ("DATETIME", [1_700_000_000], "BIGINT"),
        ("TEXT", ["a", b"a"], "BLOB"),
    ],
)
def test_a_columns_type_is_what_it_holds(database, declared, values, expected):
    fill(database, declared, values)
    assert engine_for(database.connection).describe(("T",)).columns[0].type == expected


def test_a_views_computed_column_is_a_number(database):
    database.create("people", PEOPLE, people_rows(60))
    database.run("CREATE VIEW v AS SELECT age / 2.0 AS half, outcome FROM people")
    assert sqlrules.learn(database.connection, "v", "outcome").attribute["half"].numeric


def test_text_among_numbers_is_missing_or_an_error(database):
    fill(database, "REAL", [1, 9, "", "?"])
    assert predictions(above("DOUBLE", 5.0), database) == "babb"
    database.run("INSERT INTO t VALUES ('n/a')")
    with pytest.raises(EngineError, match="column x holds a value that is not a number: n/a"):
        above("DOUBLE", 5.0).classify(database.connection, "t", into="scored")


def test_a_view_keeps_checking_in_any_client(database):
    fill(database, "INTEGER", [1, 2])
    above("INTEGER", 1.5).classify(database.connection, "t", view="scored")
    other = sqlite3.connect(database.address, isolation_level=None)
    other.execute("INSERT INTO t VALUES (1.25)")
    assert other.execute("SELECT group_concat(prediction) FROM scored").fetchone() == ("b,a,b",)
    other.execute("INSERT INTO t VALUES ('many')")
    with pytest.raises(sqlite3.OperationalError, match="not a number: many"):
        other.execute("SELECT * FROM scored").fetchall()


def test_timestamps_compare_as_times_however_they_are_spelled(database):
    day = "2020-01-01"
    times = ["T09:00", " 10:00:00.000", "T10:00:00.000001Z", " 12:00:00.5+03:00", "T10:01", ""]
    fill(database, "DATETIME", [day + time for time in times])
    assert predictions(above("TIMESTAMP", datetime(2020, 1, 1, 10)), database) == "bbabab"


def test_every_double_is_read_exactly(database):
    rng, engine = random.Random(0), engine_for(database.connection)
    for _ in range(40):
        numbers = [rng.random() * 10 ** rng.randint(-9, 9) for _ in range(1_000)]
        texts = (engine.sql(literal(n, engine.dialect, double=True)) for n in numbers)
        assert engine.fetch(f"SELECT {', '.join(texts)}") == [tuple(numbers)]


def test_into_keeps_declared_types_and_values(database):
    database.run("CREATE TABLE t (x INTEGER, code ANY) STRICT")
    database.run("INSERT INTO t VALUES (1, '007')")
    database.run("CREATE TABLE u (x DECIMAL(4,1), day DATE)")
    for table in "tu":
        above("INTEGER", 5).classify(database.connection, table, into=f"{table}2")
    above("INTEGER", 5).classify(database.connection, "t", in_place=True)
    assert database.column("SELECT code FROM t2") == ["007"]
    declared = database.column("SELECT type FROM pragma_table_info('u2')")
    assert declared[:2] == ["DECIMAL(4,1)", "DATE"]


def test_a_callers_connection_keeps_its_factories_and_its_transaction(database):
    database.create("people", PEOPLE, people_rows(60))
    con = sqlite3.connect(database.address)
    con.row_factory, con.text_factory = (lambda _, row: {"row": row}), bytes
    people_model().save(con, "kept")
    assert not con.in_transaction
    con.execute("DELETE FROM people WHERE id > 9")
    sqlrules.load(con).classify(con, "people", into="scored")
    with pytest.raises(sqlrules.SqlRulesError):
        people_model().classify(
            con, "people", in_place=True, where="abs(-9223372036854775807 - id)"
        )
    assert con.execute("SELECT count(*), 'a' FROM scored").fetchone() == {"row": (10, b"a")}
    con.rollback()
    assert "scored" not in database.tables()
    assert len(database.run("SELECT * FROM people")) == 60


def test_a_new_file_is_sqlite_by_its_name(database, cli, tmp_path):
    cli("learn", tmp_path / "new #1.sqlite3", HOBBY, "--target", "Hobby")
    renamed = (tmp_path / "new #1.sqlite3").rename(tmp_path / "any.db")
    assert sqlrules.load(sqlite3.connect(renamed)).name == "hobby"
    assert "prediction" in cli("classify", renamed, HOBBY).stdout
