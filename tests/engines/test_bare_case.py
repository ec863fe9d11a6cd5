"""The bare CASE and the stored predicates, on real engines, against `classify`."""

import json
import math
from dataclasses import replace
from datetime import date
from decimal import Decimal
from functools import cache

import pytest
from engines.databases import on, setting
from engines.samples import classified, in_memory
from making import condition, make_list, with_stand_ins
from random_models import ROWS, TYPES, create_rows, random_list

import sqlrules
from sqlrules.model import Attribute, StandIn
from sqlrules.syntax.dialects import dialect_named
from sqlrules.syntax.plain import PlainSpelling


@cache
def expected():
    """Lists, each with its value of `unknown` and what `classify` predicts."""
    database, found = in_memory(), []
    database.create("t", TYPES, ROWS)
    for seed in range(40):
        model, unknown = random_list(seed), "null" if seed % 5 == 0 else None
        rows = classified(model, database, "t", unknown=unknown)
        found.append((model, unknown, {row["id"]: row["prediction"] for row in rows}))
    return found


def assert_same_predictions(dialect, run):
    cases = [model.to_case(dialect, unknown=unknown) for model, unknown, _ in expected()]
    rows = run(f"SELECT id, {', '.join(f'{c} AS c{i}' for i, c in enumerate(cases))} FROM t")
    for i, (_, _, predictions) in enumerate(expected()):
        assert {row["id"]: row[f"c{i}"] for row in rows} == predictions, cases[i]


def test_it_predicts_what_classify_does(database):
    create_rows(database)
    assert_same_predictions(database.name, database.run)


@pytest.fixture
def clickhouse(tmp_path):
    setting("clickhouse")
    from chdb.session import Session

    with Session(str(tmp_path / "clickhouse")) as session:
        yield lambda sql: [
            json.loads(line) for line in session.query(sql, "JSONEachRow").data().splitlines()
        ]


def test_it_does_on_clickhouse(clickhouse, tmp_path):
    database = in_memory()
    database.create("t", TYPES, ROWS)
    database.run(f"COPY t TO '{tmp_path}/t.parquet'")
    clickhouse(f"CREATE TABLE t ENGINE = Memory AS SELECT * FROM file('{tmp_path}/t.parquet')")
    assert_same_predictions("clickhouse", clickhouse)


def assert_can_name_columns(words, dialect, run, quote):
    spelling = PlainSpelling(dialect_named(dialect))
    words = sorted({word.lower() for word in words if word.isidentifier()})
    names = [spelling.column(Attribute(word, "INTEGER")) for word in words]
    lines = (
        f"CASE WHEN {x} = 7 AND {x} IN (7, 8) AND ({x} > 8 OR {x} IS NOT NULL)"
        f" AND COALESCE({x}, 0) = 7 THEN 1 ELSE 0 END AS c{i}"
        for i, x in enumerate(names)
    )
    columns = ", ".join(f"7 AS {quote(word)}" for word in words)
    (row,) = run(f"SELECT {', '.join(lines)} FROM (SELECT {columns}) AS t")
    assert len(words) > 100
    assert [word for word, holds in zip(words, row.values(), strict=True) if not holds] == []


def test_any_keyword_can_name_a_column(database):
    duckdb = "SELECT keyword_name FROM duckdb_keywords()"
    query = {
        "postgres": "SELECT word FROM pg_get_keywords()",
        "spark": "SELECT keyword FROM sql_keywords()",
    }.get(database.name)
    # SQLite has no list to ask for.
    words = database.column(query) if query else in_memory().column(duckdb)
    if database.name == "sqlite":
        words = {*words} - {"true", "false"}  # it renames a subquery's columns of these names
    assert_can_name_columns(words, database.name, database.run, database.quote)


def test_any_keyword_can_on_clickhouse(clickhouse):
    words = [row["keyword"] for row in clickhouse("SELECT keyword FROM system.keywords")]
    assert_can_name_columns([*words, "inf", "nan"], "clickhouse", clickhouse, '"{}"'.format)


@pytest.mark.parametrize(
    ("type_name", "labels"),
    [
        ("BOOLEAN", [True, False]),
        ("INTEGER", [10, -2]),
        ("DECIMAL(4,2)", [Decimal("1.50"), Decimal("2.25")]),
        ("DATE", [date(2020, 1, 1), date(2021, 1, 1)]),
    ],
)
def test_the_prediction_compares_with_the_target(database, type_name, labels):
    model = make_list({"x": "INTEGER"}, [(labels[0], [condition("x", "<=", 0)])], labels[1])
    case = replace(model, target=Attribute("y", type_name)).to_case(database.name)
    database.create("t", {"x": "INTEGER", "y": type_name}, list(enumerate(labels)))
    assert database.count(f"t WHERE y = {case}") == 2


@on("duckdb", "sqlite")
def test_symbols_that_a_collation_would_merge_stay_apart(database):
    database.run("CREATE TABLE t (x TEXT COLLATE NOCASE)")
    database.insert("t", [("a",), ("A",), ("b",)])
    model = make_list({"x": "VARCHAR"}, [("yes", [condition("x", "=", "a")])], "no")
    case = with_stand_ins(model, x=StandIn("b", seen=("A", "a", "b"))).to_case(database.name)
    assert database.column(f"SELECT {case} FROM t") == ["yes", "no", "no"]


def test_the_first_true_predicate_gives_the_stored_counts(database):
    """A few values are missing, and spelled so that a bare comparison would misread them."""
    blank = "" if database.name == "sqlite" else math.nan
    rows = []
    for i in range(600):
        x, plan = i * 37 % 100 / 2, "abc"[i % 7 % 3]
        label = "high" if x > 40 else "low" if plan == "b" else "none"
        if i % 100 < 2:
            x, plan = (blank, plan) if i % 100 else (x, "?")
        rows.append((None if i == 5 else x, plan, i % 11 / 4, label))
    database.create("t", {"x": "DOUBLE", "plan": "VARCHAR", "z": "DOUBLE", "y": "VARCHAR"}, rows)
    rules = [("high", [condition("x", ">", 40.0)]), ("low", [condition("plan", "=", "b")])]
    listed = make_list({"x": "DOUBLE", "plan": "VARCHAR", "z": "DOUBLE"}, rules, "none")
    listed.recount(database.connection, "t").save(database.connection, "m")
    model = sqlrules.load(database.connection, "m")
    assert [attribute.untidy for attribute in model.attributes] == [True, True, False]
    table = "sqlrules_rules" if database.name == "sqlite" else "sqlrules.rules"
    predicates = database.column(f"SELECT predicate FROM {table} ORDER BY rule_id")
    lines = " ".join(f"WHEN {test} THEN {i}" for i, test in enumerate(predicates, 1))
    first = database.column(f"SELECT CASE {lines} ELSE 0 END FROM t")
    assert [first.count(line.id) for line in model.lines] == [r.domain_size for r in model.lines]
    assert f"WHEN {predicates[0]} THEN" in model.to_case(database.name)
