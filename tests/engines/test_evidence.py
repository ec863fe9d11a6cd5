"""Every engine weighs evidence, deals folds and places thresholds as DuckDB does."""

import random
from datetime import date, timedelta

import duckdb
import pytest
from engines.databases import Database, on

import sqlrules

OTHERS = ("sqlite", "postgres", "spark")
COLUMNS = {
    "customer": "VARCHAR",
    "amount": "DOUBLE",
    "opened": "DATE",
    "region": "VARCHAR",
    "w": "DOUBLE",
    "n": "INTEGER",
    "bad": "BOOLEAN",
}


def loans():
    """Each of 150 loans two or three times, and two loans a customer."""
    rng, rows = random.Random(1), []
    for number in range(150):
        amount = None if number < 2 else rng.uniform(0, 1000)
        opened = date(2020, 1, 1) + timedelta(rng.randrange(900))
        bad = ((amount or 0) > 600) != (rng.random() < 0.1)
        row = (
            f"c{number // 2}",
            amount,
            opened,
            rng.choice("abc"),
            rng.uniform(1, 5),
            1 + number % 4,
        )
        rows += [(*row, bad)] * (2 + number % 2)
    return rows


def learned(database, **options):
    include = ["amount", "opened", "region"]
    model = sqlrules.learn(database.connection, "loans", "bad", include=include, **options)
    return model.rules, model.classes, model.stand_ins, model.origin.notes


@on(*OTHERS)
@pytest.mark.parametrize("options", [{"weight": "w", "group": "customer"}, {"count": "n"}], ids=str)
@pytest.mark.parametrize("algorithm", ["ordered", "weighted"])
def test_the_same_evidence(database, options, algorithm):
    options = {**options, "algorithm": algorithm}
    reference = Database("duckdb", duckdb.connect(), ":memory:")
    for each in (database, reference):
        each.create("loans", COLUMNS, loans())
    assert learned(database, **options) == learned(reference, **options)
    assert learned(reference, **options)[0]


@on("sqlite", "postgres")
@pytest.mark.parametrize("options", [{}, {"group": "customer"}, {"count": "n"}], ids=str)
@pytest.mark.parametrize("algorithm", ["ordered", "weighted"])
def test_folds(database, options, algorithm):
    options = {**options, "algorithm": algorithm}
    database.create("loans", COLUMNS, loans())
    scores = sqlrules.cross_validate(
        database.connection, "loans", "bad", folds=2, include=["amount", "opened"], **options
    )
    assert scores.rows == sum(row[5] if "count" in options else 1 for row in loans())
    assert 0.8 < scores.accuracy < 0.98


@on(*OTHERS)
@pytest.mark.parametrize("algorithm", ["ordered", "weighted"])
def test_a_threshold_is_placed_between_the_edges_of_bins(database, algorithm):
    rows = [(x * 7919 % 3001 + 0.25, x * 7919 % 3001 > 1236) for x in range(3001)]
    database.create("t", {"x": "DOUBLE", "y": "BOOLEAN"}, rows)
    with pytest.warns(sqlrules.SqlRulesWarning, match="gives y away"):
        (rule,) = sqlrules.learn(database.connection, "t", "y", algorithm=algorithm).rules
    assert [c.value for c in rule.conditions[0].comparisons] == [1237]


@on("postgres")
@pytest.mark.parametrize("algorithm", ["ordered", "weighted"])
def test_a_threshold_beside_infinite_dates(database, algorithm):
    database.run(
        "CREATE TABLE t AS SELECT CASE WHEN i > 380 THEN 'infinity' ELSE DATE '2020-01-01' + i END"
        " AS ends, i > 380 AS y FROM generate_series(1, 400) AS i"
    )
    model = sqlrules.learn(database.connection, "t", "y", algorithm=algorithm).recount(
        database.connection, "t", refit=True
    )
    assert model.evaluate(database.connection, "t").accuracy == 1
