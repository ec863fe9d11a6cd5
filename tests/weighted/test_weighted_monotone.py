"""`--monotone` holds for every possible row, and `recount` keeps it so."""

import random
from dataclasses import replace
from itertools import product

import pytest
from generated import create, learner, notes, numbers
from making import condition, make_model

import sqlrules
from sqlrules.errors import InputError, SqlRulesError
from sqlrules.model.monotone import check_monotone

learn = learner("weighted")

# Each has a bump, or a turn inside one segment, that a free model follows.
BUMPY = (
    "2 * x0 - 2 * x1 + 2 * (x0 BETWEEN 0.3 AND 0.5)::INTEGER + 3 * (x2 > 0.7)::INTEGER * (x1 - x0)"
)
TABLES = {
    "smooth": f"if(u(-1) < 1 / (1 + exp(1 - ({BUMPY}))), 'p', 'q')",
    "clean": "if(x0 > 0.613 AND x1 < 0.4 OR x0 BETWEEN 0.2 AND 0.3 AND x2 > 0.5, 'p', 'q')",
    "three classes": f"if({BUMPY} + u(-1) > 1.2, 'p', if(x0 + x2 > 1, 'q', 'r'))",
}


def wrong_steps(con, model, column, sign):
    """On a grid through every threshold: the steps along a column that move the wrong way."""
    axes = []
    for attribute in model.attributes:
        named = {
            v for c in model.conditions_on[attribute.name] for v in c.values(*"<>=", "<=", ">=")
        }
        values = {-5, 5} | {v + step for v in named for step in (-1e-7, 0, 1e-7)}
        values = sorted(values - {*attribute.special})
        if attribute.name != column:
            values = [*values[::3], *attribute.special, None]
        listed = ", ".join("NULL" if v is None else f"{v:.9e}" for v in values)
        axes.append(f'(SELECT unnest([{listed}]) AS "{attribute.name}")')
    con.execute(f"CREATE OR REPLACE TABLE grid AS FROM {', '.join(axes)}")
    others = ", ".join(a.name for a in model.attributes if a.name != column)
    step = f"probability_p - lag(probability_p) OVER (PARTITION BY {others} ORDER BY {column})"
    steps = model.classify(con, "grid").project(f"{step} AS step")
    return steps.aggregate(f"count(*) FILTER (step * {sign} < -1e-12)").fetchall()[0][0]


@pytest.mark.parametrize("label", TABLES.values(), ids=TABLES)
def test_no_row_breaks_it_even_after_a_refit(con, label):
    create(con, "t", 3_000, f"{numbers(3)}, {label} AS class")
    assert wrong_steps(con, learn(con, positive="p"), "x0", 1)
    model = learn(con, positive="p", monotone="x0:+,x1:-")
    assert [a.monotone for a in model.attributes] == [1, -1, 0]
    assert model.conditions_on["x0"]
    assert model.recount(con, "t").rules == model.rules
    create(con, "other", 1_000, f"{numbers(3)}, {label.replace('x0', '(1 - x0)')} AS class")
    for each in (model, model.recount(con, "other", refit=True)):
        assert not wrong_steps(con, each, "x0", 1)
        assert not wrong_steps(con, each, "x1", -1)


def test_a_sampled_table(con, small_samples):
    create(con, "t", 30_000, f"{numbers(3)}, {TABLES['clean']} AS class")
    model = learn(con, positive="p", monotone={"x0": "+", "x1": -1})
    assert model.evaluate(con, "t").auc > 0.9
    assert not wrong_steps(con, model, "x0", 1)


def test_missing_values_and_special_codes_are_exempt(con):
    x = "CASE i % 10 WHEN 0 THEN -999 WHEN 1 THEN NULL ELSE u(0) END AS x"
    label = "if(u(1) < if(x >= 0, x * 0.6, 0.95), 'p', 'q') AS class"
    create(con, "t", 3_000, f"{x}, u(2) AS z, {label}")
    model = learn(con, positive="p", monotone="x:+", special="x=-999")
    assert not wrong_steps(con, model.recount(con, "t"), "x", 1)
    exempt = model.classify(con, "t").filter("x IS NULL OR x = -999")
    assert exempt.aggregate("min(probability_p)").fetchall()[0][0] > 0.8


def test_a_flag_is_tested_by_a_bound(con):
    label = "if(u(2) < 0.6 - 0.5 * (f = 0 AND z > 0.5)::INTEGER, 'p', 'q') AS class"
    create(con, "t", 2_000, f"(u(0) < 0.3)::INTEGER AS f, u(1) AS z, {label}")
    model = learn(con, positive="p", monotone="f:+")
    assert model.conditions_on["f"]
    assert not any(c.values("=") for c in model.conditions_on["f"])


def test_a_wrong_sign_leaves_the_column_out_and_the_rest_in(con):
    label = "if(u(-1) < 1 / (1 + exp(5 - 6 * x0 - 3 * x1)), 'p', 'q') AS class"
    create(con, "t", 2_000, f"{numbers(2)}, {label}")
    model = sqlrules.learn(con, "t", "class", monotone="x0:-")
    assert (model.algorithm, model.positive) == ("weighted", "p")
    assert [a.name for a in model.used_attributes] == ["x1"]
    assert "no rule tests 'x0'" in notes(model)


@pytest.mark.parametrize(
    ("given", "complaint"),
    [
        ("s:+", "'s', which is not learned from as numbers"),
        ("class:+", "'class', which is not learned from as numbers"),
        ("y:+", "'y'"),
        ("x", "a column and . or -"),
        ("x:up", "not 'x:up'"),
        (["x:+", "X:-"], "both signs"),
        ("x:+", "--positive"),
    ],
)
def test_bad_options(con, given, complaint):
    create(con, "t", 200, "u(0) AS x, 'v' || i % 2 AS s, i % 3 AS class")
    with pytest.raises(SqlRulesError, match=complaint):
        learn(con, monotone=given)


def rising(rules, labels="pq"):
    rules = [(label, conditions, 1, 1, weight) for label, conditions, weight in rules]
    model = make_model({"x": "DOUBLE", "z": "DOUBLE"}, labels, rules, "weighted", positive="p")
    x, z = (replace(a, numeric=True) for a in model.attributes)
    return replace(model, attributes=(replace(x, monotone=1), z))


def test_recount_names_the_rule_that_breaks_it(con):
    create(con, "t", 200, "u(0) * 4 AS x, u(1) AS z, if(u(2) < x / 4, 'p', 'q') AS y")
    above, segment = condition("x", ">", 2.0), condition("z", ">", 0.5)
    outweighed = rising([("p", [above], 50), ("q", [above, segment], 40)])
    assert len(outweighed.recount(con, "t").rules) == 2
    for model, refit in (
        (outweighed, True),
        (rising([("p", [above], 50), ("q", [above, segment], 60)]), False),
    ):
        with pytest.raises(InputError, match=r"rule 2 breaks --monotone x:\+"):
            model.recount(con, "t", refit=refit)


def test_the_check_passes_no_broken_model(con):
    dice, passed = random.Random(0), 0
    tests = list(product([*"<>=", "<=", ">=", "<>"], (1.0, 2.0)))
    for _ in range(150):
        labels = dice.choice(["pq", "pqr"])
        rules = [
            (
                dice.choice(labels),
                [condition(name, *dice.choice(tests)) for name in dice.choice(["x", "x", "xz"])],
                dice.choice([10, 20, 40]),
            )
            for _ in range(dice.randint(2, 3))
        ]
        try:
            check_monotone(model := rising(rules, labels), any_weights=False)
        except InputError:
            continue
        passed += 1
        assert not wrong_steps(con, model, "x", 1)
    assert passed > 5
