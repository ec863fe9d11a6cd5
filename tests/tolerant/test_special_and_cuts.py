"""`--special` and `--cuts`, in both noise-tolerant learners."""

import re
from dataclasses import replace
from datetime import date

import pytest
from making import condition, make_model

import sqlrules
from sqlrules.errors import SqlRulesError
from sqlrules.listener import Listener
from sqlrules.model.rules import LOWER_BOUNDS, UPPER_BOUNDS
from sqlrules.model.text import premise_text

BOUNDS = (*LOWER_BOUNDS, *UPPER_BOUNDS)
both = pytest.mark.parametrize("algorithm", ["ordered", "weighted"])


def create(con, label, income="i * 7919 % 997", rows=1500):
    con.execute(
        f"""CREATE TABLE t AS SELECT ({income})::INTEGER AS income, 10 + i * 31 % 71 AS age,
            DATE '2024-01-01' + (i * 13 % 366)::INTEGER AS day, 'abc'[1 + i % 3] AS grade,
            {label} AS y FROM range({rows}) AS numbers(i)"""
    )


def thresholds(model, name):
    return {value for c in model.conditions_on[name] for value in c.values(*BOUNDS)}


def assert_in_no_range(model, codes):
    ranges = [c for c in model.conditions_on["income"] if c.has(*BOUNDS)]
    assert ranges
    for each in ranges:
        assert each.values("<>") == list(filter(each.spans, codes))


@both
def test_codes_get_rules_of_their_own(con, algorithm, rows):
    income = "CASE i % 10 WHEN 0 THEN -999 WHEN 1 THEN 500 WHEN 2 THEN 9999 ELSE i * 7919 % 997 END"
    create(con, "income IN (500, 9999) OR income BETWEEN 0 AND 300", income, rows)
    special = {"income": [9999, -999, 500]}
    model = sqlrules.learn(con, "t", "y", algorithm=algorithm, special=special)
    assert model.attribute["income"].special == (-999, 500, 9999)
    assert_in_no_range(model, [-999, 500, 9999])
    assert model.evaluate(con, "t").accuracy > 0.995
    model.save(con, "m")
    assert sqlrules.load(con, "m").rules == model.rules


@both
@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_a_code_is_not_a_missing_value(con, algorithm):
    income = "CASE WHEN i % 10 < 6 THEN NULL WHEN i % 10 = 6 THEN -999 ELSE i * 7919 % 997 END"
    create(con, "coalesce(income = -999 OR (income > 600 AND age > 40), false)", income)
    model = sqlrules.learn(con, "t", "y", algorithm=algorithm, special="income=-999")
    assert model.evaluate(con, "t").accuracy > 0.995


@both
def test_a_code_shapes_no_cut_and_no_stand_in(con, algorithm):
    create(con, "income < 200", "CASE WHEN i % 5 < 3 THEN -999 ELSE 100 + i * 7919 % 201 END")
    model = sqlrules.learn(con, "t", "y", algorithm=algorithm, special="income=-999")
    [(median,)] = con.sql("SELECT quantile_disc(income, 0.5) FROM t WHERE income > 0").fetchall()
    assert model.stand_ins["income"].value == median
    assert min(thresholds(model, "income")) > 100 == model.attribute["income"].low
    assert model.recount(con, "t", refit=True).stand_ins["income"].value == median


@both
def test_a_code_that_training_never_had_is_in_no_range(con, algorithm):
    create(con, "income < 300")
    model = sqlrules.learn(con, "t", "y", algorithm=algorithm, special="income=-1,9999")
    assert_in_no_range(model, [-1, 9999])
    con.execute("CREATE TABLE u AS FROM (VALUES (-1), (9999)) AS codes(income)")
    assert model.classify(con, "u").select("match_kind").fetchall() == [("none",)] * 2


@both
def test_cuts_are_the_only_thresholds(con, algorithm, rows):
    create(con, "age BETWEEN 24 AND 63 AND day > '2024-06-28'", rows=rows)
    cuts = ["AGE=65,18,25,200", "day=2024-04-01,2024-07-01"]
    model = sqlrules.learn(con, "t", "y", algorithm=algorithm, cuts=cuts, include="age,day")
    assert {25, 65} <= thresholds(model, "age") <= {18, 25, 65}
    assert date(2024, 7, 1) in thresholds(model, "day") <= {date(2024, 4, 1), date(2024, 7, 1)}
    assert {c.operator for condition in model.conditions for c in condition.comparisons} <= {
        "<",
        ">=",
    }


@pytest.mark.parametrize(
    ("column", "cut"),
    [("age", 30.5), ("age::DECIMAL(5,1)", 30.05), ("age::FLOAT / 100", 0.31), ("age / 100", 0.31)],
)
def test_a_cut_splits_each_type_as_it_reads(con, column, cut):
    create(con, "age > 30")
    con.execute(f"CREATE TABLE u AS SELECT {column} AS x, y FROM t")
    model = sqlrules.learn(con, "u", "y", cuts={"x": cut})
    assert list(map(float, thresholds(model, "x"))) == [cut]
    assert model.evaluate(con, "u").accuracy == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"special": "-999"}, "as in income=-999"),
        ({"special": "incom=1"}, "did you mean 'income'"),
        ({"special": "income=none"}, "finite numbers"),
        ({"special": "income=0.5"}, "whole numbers"),
        ({"cuts": "age="}, "finite numbers"),
        ({"cuts": "day=18"}, "dates such as"),
        ({"cuts": "grade=1"}, "'grade', which is not learned"),
        ({"cuts": "age=18", "symbolic": "age"}, "'age', which is not learned"),
        ({"cuts": "age=18", "algorithm": "mlem2"}, "does not apply"),
    ],
)
def test_bad_options_are_refused(con, options, message):
    create(con, "age > 30", rows=200)
    with pytest.raises(SqlRulesError, match=re.escape(message)):
        sqlrules.learn(con, "t", "y", **options)


@pytest.mark.parametrize("command", [sqlrules.inspect, sqlrules.learn])
@pytest.mark.parametrize("code", [-999, -1, 99999999, 365243, None])
def test_a_likely_code_is_pointed_out(con, command, code):
    create(con, "age > 30", f"CASE WHEN i % 20 = 0 THEN {code or 0} ELSE i * 7919 % 997 END", 400)

    def hints(**options):
        command(con, "t", "y", listener=(listener := Listener()), **options)
        return re.findall(r"--special (\S+)", " ".join(listener.notes))

    assert hints() == ([f"income={code}"] if code else [])
    assert not hints(special=hints())


@both
@pytest.mark.parametrize(("held", "doubts"), [(0, 1), (3, 1), (100, 0)])
def test_a_code_that_training_hardly_had_is_doubted(con, algorithm, held, doubts):
    create(con, "income BETWEEN 0 AND 300", f"if(i < {held}, -999, i * 7919 % 997)")
    listener = Listener()
    sqlrules.learn(con, "t", "y", algorithm=algorithm, special="income=-999", listener=listener)
    told = [note for note in listener.notes if f"is -999 in {held} training rows" in note]
    assert len(told) == doubts
    assert all(("points" in note) == (algorithm == "weighted") for note in told)


@pytest.mark.parametrize("bars", [[], [condition("income", "<>", -999)]])
def test_a_recount_keeps_a_code_out_of_an_edited_range(con, bars):
    create(con, "if(income <= 300, 'p', 'q')", "if(i < 100, -999, i * 7919 % 997)")
    rules = [("p", [condition("income", "<=", 300), *bars], 0, 0, 100)]
    model = make_model({"income": "INTEGER"}, ["q", "p"], rules, "weighted")
    income = replace(model.attributes[0], numeric=True, special=(-999, 9999))
    model = replace(model, attributes=(income,)).recount(con, "t", listener=(told := Listener()))
    assert premise_text(model.rules[0]) == "income <= 300 AND income <> -999"
    assert any("added income <> -999 to rule 1" in note for note in told.notes) == (not bars)


@pytest.mark.parametrize("command", [sqlrules.inspect, sqlrules.learn])
@pytest.mark.parametrize(("third", "hints"), [(-999, ["income=-999"]), (40, [])])
def test_a_code_beside_two_values_is_pointed_out(con, command, third, hints):
    create(con, "age > 30", f"if(i % 21 = 0, {third}, i % 2)", 400)
    command(con, "t", "y", listener=(listener := Listener()))
    assert re.findall(r"--special (\S+)", " ".join(listener.notes)) == hints
