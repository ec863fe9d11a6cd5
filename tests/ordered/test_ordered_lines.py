"""What every line of a learned list promises to its reader."""

from dataclasses import replace

import pytest
from generated import (
    SLOPE,
    assert_counts_are_true,
    create,
    decided,
    learner,
    measure,
    noisy,
    notes,
    numbers,
)
from sharing import learn_once

from sqlrules.model import Condition, Operator
from sqlrules.model.text import premise_text

learn = learner("ordered")

TABLES = {
    "a slope, with a twin column": f"{numbers(2)}, x0 * 2 AS twice, {noisy('x0 + x1 > 1')}",
    "three classes, with gaps": (
        "if(u(4) < 0.1, NULL, u(0)) AS x0, if(i % 400 = 0, NULL, u(1)) AS x1,"
        " 'v' || floor(u(3) * 9) AS s,"
        " floor(coalesce(x0, 1) + u(1) * (s < 'v5')::INTEGER + u(-1) / 2)::INTEGER AS class"
    ),
    "a faint risk": f"{numbers(4)}, u(-1) < 0.05 + x0 * x1 * 0.8 AS class",
}


@pytest.fixture(params=TABLES)
def model(con, request):
    create(con, "t", 2_000, TABLES[request.param])
    create(con, "test", 20_000, TABLES[request.param], seed=1)
    learned = learn_once(con, "t", "class", algorithm="ordered")
    assert learned.rules
    return learned


def test_stored_counts_are_those_of_classify(con, model):
    model.save(con, "m")
    stored = "SELECT rule_id, strength, domain_size FROM sqlrules.rules ORDER BY rule_id"
    answers = model.classify(con, "t", rule_ids=True).filter(
        "match_kind <> 'none' AND rule_ids > ''"
    )
    counted = answers.aggregate("rule_ids::INTEGER, count(*) FILTER (prediction = class), count(*)")
    assert con.sql(stored).fetchall() == sorted(counted.fetchall())
    assert_counts_are_true(con, model)


def test_each_line_has_the_best_class_for_its_own_rows(con, model):
    for line, rows in zip(model.lines, decided(con, model), strict=True):
        assert rows[line.label] == max(rows.values())


def loosened(rule):
    """The rule's conditions without each one of them, and without each end of an interval."""
    for place, condition in enumerate(rule.conditions):
        others = rule.conditions[:place] + rule.conditions[place + 1 :]
        yield others
        if condition.has(Operator.GT, Operator.GE) and condition.has(Operator.LT, Operator.LE):
            for end in set(condition.comparisons) - {
                k for k in condition.comparisons if k.value is None
            }:
                rest = tuple(k for k in condition.comparisons if k != end)
                yield (*others, Condition(condition.attribute, rest))


def test_no_condition_is_redundant_given_the_lines_above(con, model):
    for place, rule in enumerate(model.rules):
        for conditions in loosened(rule):
            rules = (*model.rules[:place], replace(rule, conditions=conditions))
            rows = decided(con, replace(model, rules=rules))[place]
            assert sum(rows.values()) > rule.domain_size, premise_text(rule)


def test_probabilities_hold_on_new_rows(con, model):
    answers = model.classify(con, "test", rule_ids=True)
    gaps = answers.aggregate("sum(probability - (prediction = class)::INTEGER)", "rule_ids")
    excess = [gap / 20_000 for (gap,) in gaps.fetchall()]
    assert abs(sum(excess)) < 0.025
    assert sum(map(abs, excess)) < 0.04


@pytest.mark.parametrize("seed", range(3))
def test_no_value_is_refused_for_a_few_stray_rows(con, seed):
    columns = f"{numbers(2)}, 's' || floor(u(2) ** 2 * 50) AS state, {noisy('x0 > 0.6', 0.15)}"
    create(con, "t", 3_000, columns, seed=6_000 * seed)
    assert [attribute.name for attribute in learn(con).used_attributes] == ["x0"]


@pytest.mark.parametrize(
    ("values", "truth"),
    [
        ("['failure', 'success']", "outcome = 'success'"),
        ("['failure', 'other', 'success', 'unknown']", "outcome = 'success'"),
        ("['failure', 'other', 'success', 'unknown']", "outcome <> 'success'"),
        ("['failure', 'other', 'success', 'unknown']", "outcome IN ('other', 'success')"),
    ],
)
def test_a_set_is_named_by_what_it_holds(con, values, truth):
    outcome = f"{values}[1 + floor(u(2) * len({values}))::INTEGER] AS outcome"
    create(con, "t", 1_500, f"{numbers(2)}, {outcome}, {noisy(truth)}")
    (rule,) = learn(con).rules
    (condition,) = rule.conditions
    assert {comparison.operator for comparison in condition.comparisons} == {Operator.EQ}


def test_a_class_that_never_wins_gets_its_segments(con):
    risk = "CASE WHEN x0 > 0.9 THEN 0.3 WHEN x1 < 0.2 THEN 0.1 ELSE 0.01 END"
    create(con, "t", 10_000, f"{numbers(3)}, u(-1) < {risk} AS class")
    model = learn(con)
    assert {line.label for line in model.lines} == {False}
    answers = model.classify(con, "t").aggregate(f"avg(1 - probability), {risk}::DOUBLE")
    found, true = zip(*answers.fetchall(), strict=True)
    assert found == pytest.approx(true, rel=0.3)
    assert "class = true is never predicted; --balanced would" in notes(model)
    assert "rate of true" in str(model)

    balanced = learn(con, balanced=True)
    assert measure(con, balanced, "t", "avg(prediction::INTEGER) FILTER (class)") > 0.75
    assert "never predicted" not in notes(balanced)


@pytest.mark.parametrize("options", [{"balanced": True}, {"weight": "w"}], ids=str)
def test_the_best_class_follows_what_rows_are_worth(con, options):
    create(con, "t", 2_000, f"{numbers(2)}, u(-1) < x0 * 0.4 AS class, if(class, 4, 1) AS w")
    model = learn(con, include=["x0", "x1"], **options)
    worth = {concept.label: 1 / concept.cases for concept in model.classes}
    worth = worth if "balanced" in options else {True: 4, False: 1}
    for line, rows in zip(model.lines, decided(con, model), strict=True):
        assert line.label == max(rows, key=lambda label: rows[label] * worth[label])
    assert any(line.precision < 0.5 for line in model.lines)
    assert "can be right on under half of its rows" in str(model)


@pytest.mark.parametrize("limit", [1, 3])
def test_max_rules(con, rows, limit):
    create(con, "t", rows, SLOPE)
    model = learn(con, max_rules=limit)
    assert 1 <= len(model.rules) <= limit
    assert sum(line.strength for line in model.lines) > 0.63 * rows
    assert f"within --max-rules {limit}, the rules get" in notes(model)
    assert_counts_are_true(con, model)


def test_a_budget_that_no_line_fits_gets_rules_of_its_own(con):
    create(con, "t", 2_000, "u(0) AS x, u(1) AS z, u(2) < if(x > 0.7, 0.3 + z / 2, 0.05) AS class")
    model = learn(con, positive=True, budget=0.02)
    flagged = [line for line in model.lines if line.label is True]
    assert 20 <= sum(line.domain_size for line in flagged) <= 40
    assert min(line.precision for line in flagged) > 0.6
    assert_counts_are_true(con, model)
