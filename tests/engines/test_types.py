"""The same value held in another type gives the same answer, or an error that names the column."""

import sqlite3
from contextlib import suppress
from datetime import date
from itertools import count, product

import duckdb
import pytest
from engines.databases import on, setting

import sqlrules

LOCAL = ("duckdb", "sqlite", "postgres")
WIDE = "DECIMAL(38,20)"
NUMBERS = ["INTEGER", "DOUBLE", "REAL", "DECIMAL(9,3)", WIDE, "TEXT"]
FRACTIONS = NUMBERS[1:]
MOMENTS = ["TIMESTAMP", "TIMESTAMPTZ", "TEXT"]
DAYS = ["2020-01-30", "2020-01-31", "2020-02-01", "2020-02-02"]
HOURS = ["2020-01-31 22:00:00", "2020-01-31 23:00:00", "2020-02-01 00:00:00", "2020-02-01 01:00:00"]
UUIDS = [f"0000000{letter}-0000-0000-0000-000000000000" for letter in "AB"]

# Values as text, the types to learn them in, and the types to classify them from.
VALUES = {
    "whole": (["0", "1", "2", "30"], ["INTEGER", "TEXT"], NUMBERS),
    "fractions": (["0.1", "0.3", "0.7", "1.1"], FRACTIONS, FRACTIONS),
    "codes": (["007", "010", "12", "00"], ["TEXT"], NUMBERS),
    "versions": (["1.10", "1.2", "2.0", "3"], ["TEXT"], FRACTIONS),
    "huge": ([str(2**53), str(2**53 + 1)], ["TEXT"], ["BIGINT", "DECIMAL(20,0)"]),
    "bits": (["0", "1"], ["BOOLEAN", "INTEGER", "TEXT"], ["BOOLEAN", "INTEGER", "DOUBLE", "TEXT"]),
    "words": (["no", "yes"], ["BOOLEAN", "TEXT", "ENUM"], ["BOOLEAN", "TEXT", "ENUM"]),
    "capitals": (["False", "True"], ["TEXT"], ["BOOLEAN"]),
    "days": (DAYS, ["DATE", *MOMENTS], ["DATE", *MOMENTS]),
    "hours": (HOURS, MOMENTS, MOMENTS),
    "clock": (["9:30", "18:47"], ["TEXT"], ["TIME"]),
    "uuids": (UUIDS, ["TEXT"], ["UUID"]),
}
THRESHOLDS = ("fractions", "hours")
_names = count()


def table(database, type_name, texts, copies=1):
    """A new table of the texts, cast to a type, and of NULL. Neighbours differ in class."""
    name, spelled = f"t{next(_names)}", database.spelled(type_name.replace("ENUM", "TEXT"))
    if type_name == "ENUM" and database.name in ("duckdb", "postgres"):
        spelled = f"{name}_levels"
        database.run(f"CREATE TYPE {spelled} AS ENUM ({', '.join(map(repr, texts))})")
    zone = "+00:00" if type_name == "TIMESTAMPTZ" else ""
    cells = [f"'{t}{' 00:00:00' * (len(t) == 10) + zone if zone else ''}'" for t in texts]
    if database.name != "sqlite":
        cells = [f"CAST({cell} AS {spelled})" for cell in cells]
    rows = [f"({i}, {cell}, '{'ab'[i % 2]}')" for i, cell in enumerate(cells)] * copies
    database.run(f"CREATE TABLE {name} (id INT, held {spelled}, y {database.spelled('TEXT')})")
    database.run(f"INSERT INTO {name} VALUES {', '.join(rows)}, (99, NULL, NULL)")
    return name


def ways(database, model):
    """Calls that classify a table: directly, in an export and, where there is one, the macro."""
    export = model.to_sql("placeholder", database.name)
    calls = {
        "classify": lambda name: database.records(model.classify(database.connection, name)),
        "export": lambda name: database.run(export.replace("placeholder", name)),
    }
    if database.name == "duckdb":
        calls["macro"] = lambda name: database.run(f"FROM sqlrules.classify_m('{name}')")
    return calls


def answers(rows):
    return sorted({(row["id"], row["prediction"], row["match_kind"]) for row in rows})


def learn(database, name, **options):
    model = sqlrules.learn(database.connection, name, "y", include="held", **options)
    if database.name == "duckdb":
        model.save(database.connection, "m", replace=True)
    return model


def errors():
    with suppress(ImportError):
        import psycopg

        return sqlrules.SqlRulesError, duckdb.Error, sqlite3.Error, psycopg.Error
    return sqlrules.SqlRulesError, duckdb.Error, sqlite3.Error


@pytest.fixture(autouse=True)
def far_from_utc(database):
    if database.name in ("duckdb", "postgres"):
        database.run("SET TimeZone = 'Pacific/Honolulu'")


@on(*LOCAL)
@pytest.mark.parametrize(
    ("values", "algorithm"),
    [*((values, "lem2") for values in VALUES), *((values, "weighted") for values in THRESHOLDS)],
)
def test_every_type_gives_the_same_answers(database, values, algorithm):
    if values not in ("codes", "capitals"):
        setting("postgres")  # the whole matrix is slow, so it runs with the suite of engines
    texts, learned_in, held_in = VALUES[values]
    tables = {held: table(database, held, texts) for held in held_in}
    wrong = []
    for learned in learned_in:
        training = table(database, learned, texts, copies=40 if algorithm == "weighted" else 1)
        calls = ways(database, learn(database, training, algorithm=algorithm))
        expected = answers(calls["classify"](training))
        assert [answer[1] for answer in expected[:-1]] == ["a", "b"] * (len(texts) // 2)
        for (held, name), (way, call) in product(tables.items(), calls.items()):
            if is_refused(database.name, learned, held, way):
                # DuckDB's own refusal to compare text with a number quotes no name.
                with pytest.raises(errors(), match=r"held|Cannot (compare|mix)"):
                    call(name)
            elif answers(call(name)) != expected:
                wrong.append((learned, held, way))
    assert wrong == []


def is_refused(engine, learned, held, way):
    """A query that was written before its table cannot convert every type."""
    if way == "classify" or engine == "sqlite":
        return False
    if learned == WIDE:
        return held in ("REAL", "TEXT")
    uncastable = {learned, held} - {"BOOLEAN", "INTEGER", "TEXT"} or learned == "INTEGER"
    with_boolean = (learned == "BOOLEAN") != (held == "BOOLEAN") and learned not in ("TEXT", "ENUM")
    return engine == "postgres" and with_boolean and bool(uncastable)


@on("duckdb", "postgres")
def test_a_closed_range_of_floats_holds_its_ends_as_doubles(database):
    model = learn(database, table(database, "REAL", ["0.1", "0.7"]), closed_range=True)
    name = table(database, "DOUBLE", ["0.1", "0.7"])
    for call in ways(database, model).values():
        assert answers(call(name))[:2] == [(0, "a", "complete"), (1, "b", "complete")]


@on(*LOCAL)
def test_a_view_reads_codes_held_as_numbers(database):
    model = learn(database, table(database, "TEXT", ["007", "1.10"]))
    model.classify(database.connection, table(database, "DOUBLE", ["7", "1.1"]), view="v")
    assert answers(database.run("SELECT * FROM v"))[:2] == [
        (0, "a", "complete"),
        (1, "b", "complete"),
    ]


@on(*LOCAL)
@pytest.mark.parametrize(
    ("texts", "held", "cells"),
    [
        (["1.1", "1.10"], "DOUBLE", ["1.1"]),
        (["7", "007"], "INTEGER", ["7"]),
        (["yes", "true"], "BOOLEAN", ["1"]),
        ([str(2**53), str(2**53 + 1)], "DOUBLE", [str(2**53)]),
    ],
)
def test_symbols_that_a_type_has_merged_are_refused(database, texts, held, cells):
    model, name = learn(database, table(database, "TEXT", texts)), table(database, held, cells)
    for call in ways(database, model).values():
        with pytest.raises(errors(), match="column held was text in training"):
            call(name)


@on(*LOCAL)
def test_text_is_still_compared_as_it_is_written(database):
    model = learn(database, table(database, "TEXT", ["007", "yes"]))
    name = table(database, "TEXT", ["7", "true"])
    for call in ways(database, model).values():
        assert {kind for _, _, kind in answers(call(name))} == {"none"}


@on(*LOCAL)
@pytest.mark.parametrize(("learned", "cell"), [("DATE", "01/02/03"), ("DOUBLE", "oops")])
def test_text_that_does_not_fit_is_named(database, learned, cell):
    model = learn(database, table(database, learned, DAYS if learned == "DATE" else ["1", "2"]))
    with pytest.raises(errors(), match=f"column held holds .*{cell}"):
        ways(database, model)["classify"](table(database, "TEXT", [cell]))


@on(*LOCAL)
@pytest.mark.parametrize("learned", ["DATE", "TIMESTAMP"])
def test_an_offset_in_text_counts(database, learned):
    model = learn(database, table(database, learned, DAYS), algorithm="lem2")
    name = table(database, "TEXT", ["2020-01-29 19:00:00-05:00", "2020-01-30 19:00:00-05:00"])
    for call in ways(database, model).values():
        assert answers(call(name))[:2] == [(0, "a", "complete"), (1, "b", "complete")]


@on("duckdb", "postgres")
@pytest.mark.parametrize("learned", ["BOOLEAN", "INTEGER", WIDE, "TEXT"])
def test_nan_is_missing_whatever_training_had(database, learned):
    model = learn(database, table(database, learned, ["0", "1"]), symbolic="held")
    name = table(database, "DOUBLE", ["NaN"])
    for way, call in ways(database, model).items():
        if not is_refused(database.name, learned, "DOUBLE", way):
            nan, null = answers(call(name))
            assert nan[1:] == null[1:]


@on(*LOCAL)
def test_labels_held_in_another_type_are_the_same_classes(database):
    database.create("t", {"x": "INTEGER", "y": "TEXT"}, [(1, "yes"), (2, "no")])
    database.create("u", {"x": "INTEGER", "y": "BOOLEAN"}, [(1, True), (2, False)])
    model = sqlrules.learn(database.connection, "t", "y")
    assert model.evaluate(database.connection, "u").accuracy == 1


@on("spark")
def test_spark_reads_other_types(database):
    first, second = date(2020, 1, 1), date(2020, 1, 2)
    rows = [("007", first, "a"), ("1.10", first, "b"), ("007", second, "c")]
    database.create("t", {"code": "TEXT", "day": "DATE", "y": "TEXT"}, rows)
    database.run(
        "CREATE TABLE u USING parquet AS SELECT CAST(code AS FLOAT) AS code,"
        " CAST(day AS TIMESTAMP_NTZ) + INTERVAL 5 HOURS AS day, y FROM t"
    )
    model = sqlrules.learn(database.connection, "t", "y")
    for call in ways(database, model).values():
        assert [row["prediction"] == row["y"] for row in call("u")] == [True] * 3
