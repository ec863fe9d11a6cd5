"""`--reasons`, and what `explain` makes of them."""

import csv
import io
import re
from dataclasses import replace

import duckdb
import pytest
from engines.samples import classified, in_memory
from making import (
    condition,
    create,
    create_customers,
    customers_list,
    fit_list,
    loan_model,
    make_model,
    with_stand_ins,
)
from random_models import ROWS, random_points
from random_models import TYPES as AWKWARD

import sqlrules
from sqlrules import Listener
from sqlrules.compiler.plain import PlainTests
from sqlrules.errors import OptionError
from sqlrules.model import Concept, Rule, StandIn
from sqlrules.model.reasons import costs_of
from sqlrules.model.text import condition_text
from sqlrules.model.votes import vote_of
from sqlrules.syntax.dialects import dialect_named

TYPES = {"debt": "INTEGER", "income": "INTEGER", "job": "VARCHAR"}
COLUMNS = "id INTEGER, debt INTEGER, income INTEGER, job VARCHAR"
HIGH_DEBT, FIXED = condition("debt", ">", 50), condition("job", "=", "fixed")
HIGH_INCOME = condition("income", ">", 100)


def card(*rules, good=200, **fields):
    """Each rule is (class, conditions, the rows of 100 that it matches, points)."""
    counted = [(label, conditions, 0, rows, points) for label, conditions, rows, points in rules]
    model = make_model(TYPES, ["good", "bad"], counted, "weighted", positive="bad", **fields)
    return replace(model, classes=(Concept("good", 80, good), Concept("bad", 20)))


@pytest.fixture
def reasons(con):
    """Those of one row, with their points, once `classify` and `explain` are seen to agree."""

    def of(model, *row):
        con.execute("DROP TABLE IF EXISTS t")
        create(con, "t", COLUMNS, [(1, *row)])
        (texts,) = model.classify(con, "t", reasons=4).select("COLUMNS('reason_')").fetchall()
        (why,) = model.explain(con, "t")
        assert list(texts) == [*(r.text for r in why.reasons), *[None] * 4][:4]
        return [(reason.text, reason.points) for reason in why.reasons]

    return of


def test_a_column_costs_its_points_above_the_average(reasons):
    model = card(
        ("bad", [HIGH_DEBT], 30, 100),
        ("bad", [condition("debt", ">", 80)], 10, 50),
        ("good", [HIGH_INCOME], 40, 200),
    )
    assert reasons(model, 60, 90, "x") == [("income <= 100", 80), ("50 < debt <= 80", 65)]
    assert reasons(model, 90, None, "x") == [("debt > 80", 115), ("income is missing", 80)]
    assert reasons(model, 10, 200, "x") == []


def test_ties_go_by_the_order_of_the_columns(reasons):
    model = card(("bad", [FIXED], 50, 100), ("bad", [HIGH_DEBT], 50, 100))
    assert reasons(model, 60, 0, "fixed") == [("debt > 50", 50), ("job = fixed", 50)]


def test_an_interaction_is_shared_by_the_columns_that_decide_it(reasons):
    risk = card(("bad", [HIGH_DEBT, FIXED], 20, 100))
    assert reasons(risk, 60, 0, "fixed") == [("debt > 50", 40), ("job = fixed", 40)]
    assert reasons(risk, 60, 0, "none") == []
    safety = card(("good", [HIGH_INCOME, FIXED], 60, 100))
    assert reasons(safety, 0, 90, "fixed") == [("income <= 100", 60)]
    assert reasons(safety, 0, 90, "none") == [("income <= 100", 30), ("job <> fixed", 30)]


def test_a_row_below_the_average_that_is_predicted_positive_has_a_reason(reasons):
    rules = [("bad", [HIGH_DEBT], 60, 20), ("bad", [condition("debt", ">", 80)], 30, 200)]
    model = card(*rules, ("good", [FIXED], 50, 10))
    assert reasons(model, 60, 0, "fixed") == []
    assert reasons(replace(model, cut_off=0.12), 60, 0, "fixed") == [("50 < debt <= 80", None)]
    assert reasons(replace(model, cut_off=0.12), 10, 0, "fixed") == []
    for hopeless in (replace(model, cut_off=0.01), card(cut_off=0.01)):
        assert reasons(hopeless, 10, 0, "fixed") == [("no column stands out", None)]


def test_a_band_is_not_claimed_of_a_value_that_gave_way_to_a_stand_in(reasons):
    model = with_stand_ins(card(("bad", [HIGH_DEBT], 60, 100)), debt=StandIn(55))
    assert reasons(model, None, 0, "x") == [("debt is unknown, and taken as 55", 40)]


def test_among_many_classes_a_rivals_points_count_by_its_share(reasons):
    model = card(("good", [HIGH_INCOME], 50, 200), ("late", [FIXED], 50, 200))
    model = replace(model, classes=(Concept("good", 60), Concept("late", 20), Concept("bad", 20)))
    assert reasons(model, 0, 0, "none") == [("income <= 100", 75), ("job <> fixed", 25)]


@pytest.mark.parametrize("seed", range(8))
def test_each_reason_is_true_of_its_row_and_every_positive_row_has_one(seed):
    database = in_memory()
    database.create("t", AWKWARD, ROWS[:150])
    model = random_points(seed, "abc" if seed % 3 == 0 else "ab")
    counted = (replace(rule, domain_size=rule.id) for rule in model.rules)
    model = replace(model.with_lines(counted), positive="b", cut_off=0.3)
    tests = PlainTests(model, dialect_named("duckdb"))
    rows_of = {
        condition_text(band): database.column(
            f"SELECT id FROM t WHERE {tests.premise(Rule(0, 'a', (band,)))}"
        )
        for costs in costs_of(vote_of(model), "b")
        for band in costs.bands
    }
    seen = set()
    for row in classified(model, database, "t", reasons=3):
        texts = [text for n in (1, 2, 3) if (text := row[f"reason_{n}"])]
        assert texts or row["prediction"] != "b"
        assert all(row["id"] in rows_of[text] for text in texts if text in rows_of)
        seen.update(texts)
    assert len(seen & rows_of.keys()) > 1


def test_the_positive_class_is_the_rarer_of_two_and_must_be_named_among_more(con):
    create(con, "t", COLUMNS, [(1, 60, 0, "x")])
    model, told = replace(card(("bad", [HIGH_DEBT], 30, 100)), positive=None), Listener()
    assert model.classify(con, "t", reasons=1, listener=told).fetchall()[0][-1] == "debt > 50"
    assert "--reasons takes the rarer class, bad" in told.notes[0]
    many = replace(model, classes=(*model.classes, Concept("late", 1)))
    assert many.explain(con, "t")[0].reasons == ()
    for call in (many.classify, many.explain):
        with pytest.raises(OptionError, match="--positive"):
            call(con, "t", reasons=1)
    with pytest.raises(OptionError, match="does not apply to mlem2"):
        replace(model, algorithm="mlem2").to_sql("t", reasons=1)
    with pytest.raises(OptionError, match="whole number"):
        model.to_sql("t", reasons="2")


def test_a_lists_reason_is_its_rule(con):
    create_customers(con, 300)
    model = customers_list(con)

    def by_rule(model):
        rows = model.classify(con, "customers", rule_ids=True, reasons=2)
        return {
            rule: rest for rule, *rest in rows.select("rule_ids, reason_1, reason_2").fetchall()
        }

    assert by_rule(model)["2"] == ["age < 30 AND region = east", None]
    assert by_rule(replace(model, positive="stay"))[""] == ["no rule matches", None]
    assert by_rule(replace(model, positive="leave"))[""] == [None, None]


def test_reasons_follow_a_view_and_leave_a_table_with_the_option(con):
    create(con, "t", COLUMNS, [(1, 60, 0, "fixed")])
    model = card(("bad", [HIGH_DEBT], 30, 100))
    model.save(con, "m")
    sqlrules.load(con).classify(con, "t", view="v", reasons=2)
    card(("bad", [FIXED], 30, 100)).save(con, "m", replace=True)
    assert con.sql("SELECT reason_1, reason_2 FROM v").fetchall() == [("job = fixed", None)]
    con.execute("DROP VIEW v")
    for count in (3, 1):
        model.classify(con, "t", in_place=True, reasons=count)
    assert con.sql("FROM t").columns[-2:] == ["probability_bad", "reason_1"]


def test_a_model_with_a_positive_class_has_a_macro_of_reasons(con):
    create(con, "t", COLUMNS, [(1, 60, 0, "fixed")])
    model = card(("bad", [HIGH_DEBT], 30, 100))
    model.save(con, "m")
    expected = model.classify(con, "t", reasons=4).fetchall()
    assert con.sql("FROM sqlrules.reasons_m('t')").fetchall() == expected
    replace(model, positive=None).save(con, "m", replace=True)
    with pytest.raises(duckdb.CatalogException):
        con.sql("FROM sqlrules.reasons_m('t')").fetchall()


def test_export_says_which_class_it_took(cli, db):
    with duckdb.connect(db) as con:
        replace(card(("bad", [HIGH_DEBT], 30, 100)), positive=None).save(con, "m")
    result = cli("export", db, "--table", "t", "--reasons", 2)
    assert ('"reason_2"' in result.stdout, "rarer class, bad" in result.stderr) == (True, True)


def test_the_sql_grows_with_the_columns_times_the_reasons():
    def size(columns, count):
        types = {f"x{i}": "DOUBLE" for i in range(columns)}
        rules = [("b", [condition(name, ">", 0)], 1, 1, 10) for name in types]
        model = make_model(types, "ab", rules, "weighted", positive="b")
        return len(model.to_sql("t", reasons=count))

    assert size(80, 4) < 2.2 * size(40, 4)
    assert size(40, 8) < 1.6 * size(40, 4)


def test_explain_gives_the_reasons_and_then_the_scorecards_lines(cli, db):
    with duckdb.connect(db) as con:
        create(con, "t", "class VARCHAR, amount DOUBLE, owner VARCHAR", [("x", 2000, "yes")])
        replace(loan_model(), positive="bad", cut_off=0.25).save(con, "m")
    assert cli("explain", db, "t").stdout.splitlines()[1:] == [
        "Prediction: y = bad (98.2%). Cut-off: y = bad is predicted from a probability of 25% up.",
        "  Reasons towards y = bad, in points above the average row:",
        "    1. amount > 990.5 (+225)",
        "  Points for y = bad: +400, a probability of 98.2%",
        "    +600  base",
        "      +0  amount > 990.5 (it is 2000.0)",
        "    -200  owner = yes (or missing or unseen) (it is yes)",
        "  Missed by one condition:",
        "    rule 1 would add 500 to good, but needs amount <= 990.5 (it is 2000.0)",
    ]
    line, *_ = csv.DictReader(io.StringIO(cli("explain", db, "t", "--format", "csv").stdout))
    assert (line["class"], line["row_class"], line["owner"]) == ("bad", "x", "yes")
    assert line["reason_1"] == "amount > 990.5"


@pytest.mark.parametrize(
    ("cut_off", "weak"), [(0.5, []), (0.15, ["rule 2"]), (0.001, ["rule 2, the last line"])]
)
def test_a_list_warns_where_its_reason_is_nothing_against_a_row(con, cut_off, weak):
    con.execute(
        """CREATE TABLE t AS SELECT i AS debt,
            if(i >= 700 OR i % if(i >= 400, 4, 20) = 0, 'bad', 'good') AS y FROM range(1000) _(i)"""
    )
    model = fit_list(con, "t", "y", [[condition("debt", ">=", n)] for n in (700, 400)])
    model = replace(model, positive="bad", cut_off=cut_off).recount(con, "t")
    model.classify(con, "t", listener=(listener := Listener()))
    model.classify(con, "t", reasons=1, listener=listener)
    assert re.findall(r"from (.*); .* --algorithm weighted", "\n".join(listener.notes)) == weak
