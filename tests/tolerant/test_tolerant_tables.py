"""Awkward tables, sampling, and the same model from the same rows."""

from dataclasses import replace

import duckdb
import pytest
from generated import (
    accuracy,
    assert_counts_are_true,
    create,
    noisy,
    numbers,
)

from sqlrules.model import format_value, parse_value
from sqlrules.syntax import nodes
from sqlrules.syntax.bins import bin_of
from sqlrules.syntax.dialects import dialect_named

MIXED = f"{numbers(3)}, x0 AS twin, 'v' || floor(u(3) * 9) AS s, u(4) * 3 AS w"
THREE = "floor(x0 + x1 * (s < 'v5')::INTEGER + u(-1) / 2)::INTEGER AS class"


@pytest.mark.parametrize(
    ("rows", "label", "options"),
    [
        (800, THREE, {}),
        (9_000, THREE, {"weight": "w"}),
        (300_000, noisy("x0 + x1 > 1"), {}),
    ],
)
def test_row_order_and_threads_change_nothing(learn, small_samples, rows, label, options):
    models = []
    for threads, order in ((1, "x0, x1"), (3, "x2 DESC")):
        with duckdb.connect(config={"threads": threads}) as con:
            create(con, "drawn", rows, f"{MIXED}, {label}")
            con.execute(f"CREATE TABLE t AS FROM drawn ORDER BY {order}")
            models.append(learn(con, **options))
    assert len(models[0].rules) > 3
    assert models[0] == models[1]


@pytest.mark.parametrize(
    ("type_name", "low", "high"),
    [
        ("FLOAT", "0.1", "0.2"),
        ("FLOAT", "1", "1.0000001"),
        ("DOUBLE", "1.0", "1.0000000000000002"),
        ("DOUBLE", "-inf", "inf"),
        ("DOUBLE", "1e308", "inf"),
        ("DOUBLE", "0", "5e-324"),
        ("BIGINT", "9007199254740992", "9007199254740993"),
        ("UBIGINT", "18446744073709551614", "18446744073709551615"),
        ("HUGEINT", "-" + "9" * 37, "-" + "9" * 36 + "8"),
        ("TINYINT", "-128", "127"),
        ("DECIMAL(38,20)", "0.99999999999999999999", "1"),
        ("DATE", "2020-12-31", "2021-01-01"),
        ("TIMESTAMP", "2020-01-01 10:00:00", "2020-01-01 10:00:00.000001"),
        ("TIMESTAMPTZ", "2020-01-01 10:00:00+02", "2020-01-01 10:00:00+01"),
        ("BOOLEAN", "false", "true"),
        ("VARCHAR COLLATE NOCASE", "a", "A"),
        ("VARCHAR", "", "NULL"),
        ("ENUM('z', 'y')", "z", "y"),
    ],
)
def test_neighbouring_values_are_told_apart(con, learn, type_name, low, high):
    con.execute(f"CREATE TABLE t (x {type_name}, class VARCHAR)")
    con.executemany("INSERT INTO t SELECT ?, ? FROM range(60)", [(low, "a"), (high, "b")])
    model = learn(con)
    assert accuracy(con, model) == 1
    assert_counts_are_true(con, model)
    ((value,),) = [[c.value for c in rule.conditions[0].comparisons] for rule in model.rules]
    assert parse_value(format_value(value), model.attributes[0].kind) == value


@pytest.mark.parametrize(
    "value",
    [
        "(i / 10)::FLOAT",
        "(i / 100)::DECIMAL(9,2)",
        "(i - 100)::TINYINT",
        "i::HUGEINT << 100",
        "DATE '2020-01-01' + i::INTEGER",
        "TIMESTAMP '2020-01-01' + INTERVAL (i * 7) MINUTE",
        "to_timestamp(i * 1000)",
    ],
)
def test_many_values_of_each_ordered_type(con, learn, value):
    create(con, "t", 200, f"{value} AS x, i BETWEEN 50 AND 119 AS class")
    con.execute("INSERT INTO t FROM t")
    assert accuracy(con, learn(con)) == 1


def test_awkward_names_and_values(con, learn):
    values = [
        "O'Neil",
        "C:\\",
        "{x}",
        "${x}",
        "a,b",
        "[1]",
        "größe",
        "😀",
        " ",
        "NULL",
        "a\nb",
        "$x",
    ]
    con.execute('CREATE TABLE t ("a""b {0}" VARCHAR, label INT, mass INT, v0 INT, class VARCHAR)')
    rows = [(value, values[-1 - i]) for i, value in enumerate(values)]
    con.executemany("INSERT INTO t SELECT ?, range % 2, 1, 0, ? FROM range(20)", rows)
    assert accuracy(con, learn(con)) == 1


@pytest.mark.parametrize("rows", [1, 2, 5])
def test_a_handful_of_rows(con, learn, rows):
    create(con, "t", rows, "i AS x, i % 2 AS class")
    assert sum(concept.cases for concept in learn(con).classes) == rows


def test_unlabelled_rows_are_not_counted(con, learn):
    create(con, "t", 300, "i % 10 AS x, if(i % 7 = 0, NULL, x > 4) AS class")
    (rule,) = learn(con).rules
    assert rule.strength == rule.domain_size < 150


def test_a_large_table_of_few_distinct_rows(con, learn):
    create(con, "t", 400_000, f"i % 4 AS a, i // 4 % 3 AS b, {noisy('a > 1 AND b < 2')}")
    assert accuracy(con, learn(con)) > 0.948


def test_one_very_common_row_is_not_missed(con, learn):
    create(con, "t", 300_000, "u(0) AS x, u(1) AS y, x > 0.5 AS class")
    con.execute("INSERT INTO t SELECT -1, 0.5, true FROM range(30000)")
    assert accuracy(con, learn(con)) > 0.995


def test_columns_that_the_sample_misses(con, learn):
    lone = "if(i = 7, 'seen', NULL) AS s, if(i = 9, 1.5, NULL) AS y"
    create(con, "t", 500_000, f"u(0) AS x, {lone}, x > 0.5 AS class")
    assert accuracy(con, learn(con)) > 0.995


@pytest.mark.parametrize("count", [0, 1, 8, 9, 64, 300])
def test_portable_ranks_agree_with_duckdb(con, count):
    bounds = list(range(0, 3 * count, 3))
    for dialect in (
        dialect_named("duckdb"),
        replace(dialect_named("duckdb"), constant_lists=False),
    ):
        rank = bin_of(nodes.column("x"), bounds, "BIGINT", dialect)
        query = f"SELECT x, {nodes.render(rank, 'duckdb')} FROM range(-1, 902) AS _(x)"
        for x, found in con.execute(query).fetchall():
            assert found == sum(bound < x for bound in bounds)
