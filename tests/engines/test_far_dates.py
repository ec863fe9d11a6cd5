"""Infinite dates, and others that Python cannot hold, lie beyond every other date."""

import csv

import pytest
from engines.databases import on
from python_calamine import CalamineWorkbook

import sqlrules

pytestmark = on("duckdb", "postgres")


def create(database, type_name):
    """The class is `a` long ago, `c` far ahead, and `b` in between."""
    ancient = "0044-03-15 BC" if database.name == "postgres" else "0044-03-15 (BC)"
    days = {"-infinity": "a", ancient: "a", "2020-01-01": "b", "2021-01-01": "b"}
    days |= {"20201-03-15": "c", "infinity": "c"}
    database.run("SET TimeZone = 'UTC'")
    rows = [f"('{day}'::{type_name}, '{label}')" for day, label in days.items()]
    database.run(f"CREATE TABLE t AS SELECT * FROM (VALUES {', '.join(rows * 30)}) AS v(day, y)")


@pytest.mark.parametrize(
    ("type_name", "algorithm"),
    [("DATE", "mlem2"), ("TIMESTAMP", "lem2"), ("TIMESTAMPTZ", "weighted"), ("DATE", "weighted")],
)
def test_they_are_learned_and_classified(database, type_name, algorithm):
    create(database, type_name)
    con = database.connection
    model = sqlrules.learn(con, "t", "y", algorithm=algorithm)
    model.save(con, "m")
    assert sqlrules.load(con, "m") == model
    assert model.evaluate(con, "t", by="day").accuracy == 1
    assert model.recount(con, "t").rules == model.rules
    why, *_ = model.explain(con, "t", where="day = 'infinity'")
    assert (why.row["day"], why.prediction) == ("infinity", "c")
    export = model.to_sql("t", database.name)
    assert database.column(f"SELECT count(*) FROM ({export}) AS e WHERE prediction = y") == [180]


@pytest.mark.parametrize("type_name", ["DATE", "TIMESTAMP", "TIMESTAMPTZ"])
def test_they_go_out_unchanged(database, type_name, tmp_path):
    create(database, type_name)
    model = sqlrules.learn(database.connection, "t", "y", algorithm="mlem2")
    for name in ("out.csv", "out.xlsx"):
        model.classify(database.connection, "t", output=tmp_path / name)
    with open(tmp_path / "out.csv") as file:
        lines = list(csv.reader(file))
    book = CalamineWorkbook.from_path(tmp_path / "out.xlsx")
    sheet = book.get_sheet_by_index(0, load_merged_cells=False).to_python()
    for rows in (lines, sheet):
        days = {str(row[0]).partition(" 00:")[0] for row in rows}
        assert days >= {"-infinity", "0044-03-15 (BC)", "20201-03-15", "infinity"}


def test_a_file_may_hold_infinite_dates(database, tmp_path):
    path = tmp_path / "t.csv"
    path.write_text("day,y\n-infinity,a\n2020-01-01,b\n31.12.2020,b\nInfinity,c\n")
    model = sqlrules.learn(database.connection, path, "y")
    assert model.attribute["day"].type == "DATE"
    assert model.evaluate(database.connection, path).accuracy == 1


def test_they_cannot_be_classes(database):
    create(database, "DATE")
    with pytest.raises(sqlrules.SqlRulesError, match="column day holds a date beyond"):
        sqlrules.learn(database.connection, "t", "day")
