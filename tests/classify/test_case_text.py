"""How the bare CASE reads. tests/engines runs it."""

from dataclasses import replace
from datetime import date

import duckdb
import pytest
import sqlglot
from making import condition, make_list, make_model, with_stand_ins
from sqlglot import exp

from sqlrules import Listener, SqlRulesWarning
from sqlrules.cases.profile import profile
from sqlrules.engines.duckdb import DuckDBEngine
from sqlrules.errors import OptionError
from sqlrules.model import StandIn
from sqlrules.options import Options
from sqlrules.sources.tables import open_relation
from sqlrules.syntax.dialects import sql_dialects

TYPES = {"age": "INTEGER", "x": "DOUBLE", "plan": "VARCHAR", "paid": "BOOLEAN", "since": "DATE"}
STAND_INS = {
    "age": StandIn(37),
    "x": StandIn(4.125),
    "plan": StandIn("basic", seen=("basic", "gold", "plus")),
    "paid": StandIn(True, seen=(False, True)),
    "since": StandIn(date(2020, 5, 1), for_missing=False),
}


def listed(*rules, last="no"):
    return with_stand_ins(make_list(TYPES, rules, last), **STAND_INS)


def when(model, dialect="duckdb"):
    return model.to_case(dialect).splitlines()[1].removeprefix("  WHEN ").rpartition(" THEN")[0]


@pytest.mark.parametrize(
    ("parts", "sql"),
    [
        (("age", ">", 40), "age > 40"),
        (("age", "<=", 40), "COALESCE(age, 37) <= 40"),
        (("x", "<=", 5.0), "(x <= 5 OR x IS NULL)"),
        (("age", ">=", 50, "<=", 60), "age BETWEEN 50 AND 60"),
        (("age", ">", 50, "<=", 60), "age > 50 AND age <= 60"),
        (("age", ">", 30, "<=", 60), "((age > 30 AND age <= 60) OR age IS NULL)"),
        (("age", "IS NOT NULL", None), "age IS NOT NULL"),
        (("plan", "=", "gold", "=", "plus"), "plan IN ('gold', 'plus')"),
        (("plan", "<>", "basic"), "plan IN ('gold', 'plus')"),
        (("plan", "=", "basic"), "(plan NOT IN ('gold', 'plus') OR plan IS NULL)"),
        (("paid", "<>", True), "paid = FALSE"),
        (("paid", "=", True), "COALESCE(paid, TRUE) = TRUE"),
        (("since", "<", date(2021, 1, 1)), "since < DATE '2021-01-01'"),
    ],
)
def test_a_stand_in_shows_only_where_it_changes_the_result(parts, sql):
    assert when(listed(("yes", [condition(*parts)]))) == sql


@pytest.mark.parametrize(
    ("name", "dialect", "sql"),
    [
        ("Age", "duckdb", "Age"),
        ("Age", "postgres", '"Age"'),
        ("Age", "snowflake", '"Age"'),
        ("age", "snowflake", "age"),
        ("order", "snowflake", '"ORDER"'),
        ("month", "postgres", "month"),
        ("level", "oracle", '"LEVEL"'),
        ("net pay", "spark", "`net pay`"),
        ("user", "tsql", "[user]"),
    ],
)
def test_a_name_has_quotes_only_where_it_needs_them(name, dialect, sql):
    model = make_list({name: "INTEGER"}, [("yes", [condition(name, ">", 1)])], "no")
    assert when(model, dialect) == f"{sql} > 1"


def test_closing_lines_of_the_last_class_are_left_out():
    old, gold = [condition("age", ">", 60)], [condition("plan", "=", "gold")]
    model = listed(("no", old), ("yes", gold), ("no", [condition("x", ">", 9.5)]))
    assert model.to_case() == (
        "CASE\n  WHEN age > 60 THEN 'no'\n  WHEN plan = 'gold' THEN 'yes'\n  ELSE 'no'\nEND"
    )


def test_a_list_of_one_class_keeps_its_segments_and_warns():
    with pytest.warns(SqlRulesWarning, match="always gives no"):
        assert when(listed(("no", [condition("age", ">", 60)]))) == "age > 60"
    with pytest.warns(SqlRulesWarning, match="no rules"):
        assert listed().to_case() == "'no'"


@pytest.mark.parametrize("dialect", sql_dialects())
def test_every_dialect_parses_back_with_its_values(dialect):
    words = ["O'Neil", "C:\\", "*/ --", "größe"]
    symbols = condition("plan", *(part for word in words for part in ("=", word)))
    tests = [symbols, condition("paid", "=", True), condition("since", "<", date(2021, 1, 1))]
    model = listed(("yes", [*tests, condition("age", "<=", 40)]))
    model = replace(model, attributes=tuple(replace(a, untidy=True) for a in model.attributes))
    case = sqlglot.parse_one(model.to_case(dialect), dialect)
    assert isinstance(case, exp.Case)
    assert {*words} <= {node.name for node in case.find_all(exp.Literal, exp.National)}
    assert not case.find(exp.Select)


def test_learning_notes_the_columns_that_hold_nan_or_a_question_mark(con):
    rows = "('NaN'::DOUBLE, 1e0, '?', 'a', 1), (1, NULL, 'a', NULL, 2)"
    con.execute(f"CREATE TABLE t AS FROM (VALUES {rows}) AS _(a, b, c, d, y)")
    table = open_relation(DuckDBEngine(con), "t")
    training = profile(table, "y", Options(algorithm="ordered"), Listener())
    assert [a.name for a in training.attributes if a.untidy] == ["a", "c"]


def test_other_models_are_told_what_to_use():
    with pytest.raises(OptionError, match="use --format sql, or learn with --algorithm ordered"):
        make_model({"x": "INTEGER"}, ["a", "b"], []).to_case()


def test_the_command(cli, tmp_path):
    model, db = listed(("yes", [condition("age", ">", 60)])), tmp_path / "m.duckdb"
    with duckdb.connect(db) as con:
        model.save(con, "m")
    export = ("export", db, "--format", "case")
    assert cli(*export).stdout == model.to_case() + "\n"
    assert "WHEN age IS NULL THEN NULL" in cli(*export, "--unknown", "null").stdout
    assert "--table does not apply" in cli(*export, "--table", "t", status=2).stderr
    assert "--unknown null" in cli(*export, "--unknown", "error", status=2).stderr
