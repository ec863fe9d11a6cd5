"""The compiled vote against a direct reading of its definition."""

import math
from fractions import Fraction

import duckdb
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from making import condition, create, make_model

pytestmark = pytest.mark.usefixtures("lowering")

LABELS = ["p", "q", "r"]
TYPES = {"x": "INTEGER", "z": "DOUBLE", "s": "VARCHAR"}
CONDITIONS = [
    *(condition(name, op, cut) for name in "xz" for op in ("<=", ">=") for cut in (0.5, 2.0)),
    condition("x", ">=", 0.5, "<=", 2.5),
    *(condition("s", "=", value) for value in "ab"),
]
WEIGHTED_CONDITIONS = [
    *CONDITIONS,
    condition("z", ">", 1.0),
    condition("x", "<", 1.5, "IS NULL", None),
    condition("z", "IS NULL", None),
    condition("z", "IS NOT NULL", None),
    condition("s", "<>", "a"),
    condition("s", "<>", "a", "<>", "b"),
    condition("s", "=", "a", "=", "c"),
]
ROWS = [
    (x, z, s)
    for x in (None, 0, 1, 2, 3)
    for z in (None, math.nan, 0.0, 2.0, 3.0)
    for s in (None, "?", "a", "b", "c")
]
OPERATORS = {
    "<=": lambda a, b: a <= b,
    "<": lambda a, b: a < b,
    ">=": lambda a, b: a >= b,
    ">": lambda a, b: a > b,
    "<>": lambda a, b: a != b,
}


@pytest.fixture(scope="module")
def grid():
    with duckdb.connect() as con:
        create(con, "t", "x INTEGER, z DOUBLE, s VARCHAR", ROWS)
        yield con


def meets(row, test):
    value = row[list(TYPES).index(test.attribute)]
    given = [(str(c.operator), c.value) for c in test.comparisons]
    if value is None or value == "?" or value != value:
        return ("IS NULL", None) in given
    allowed = [bound for op, bound in given if op == "="]
    return (
        given != [("IS NULL", None)]
        and (not allowed or value in allowed)
        and all(OPERATORS[op](value, bound) for op, bound in given if op in OPERATORS)
    )


def lers(model, row, specificity, matching_factor, probability, support):
    for kind in ("complete", "partial"):
        votes, ids = {label: [0] for label in LABELS}, []
        for rule in model.rules:
            met, size = sum(meets(row, c) for c in rule.conditions), len(rule.conditions)
            if met == size if kind == "complete" else met:
                vote = Fraction(rule.strength, rule.domain_size if probability else 1)
                vote *= max(size, 1) if specificity else 1
                votes[rule.label].append(
                    vote * Fraction(met, size) if size and matching_factor else vote
                )
                ids.append(str(rule.id))
        totals = [(sum if support else max)(votes[label]) for label in LABELS]
        if best := max(totals):
            tie = totals.count(best) > 1
            return (
                LABELS[totals.index(best)],
                float(best),
                kind,
                tie,
                ",".join(ids),
                *map(float, totals),
            )
    return (LABELS[0], 0, "none", False, "", 0, 0, 0)


def rules_of(conditions):
    premises = st.lists(st.sampled_from(conditions), max_size=3)
    small = st.integers(1, 3)
    rule = st.tuples(st.sampled_from(LABELS), premises, small, st.integers(3, 7), small)
    return st.lists(rule, max_size=8)


SWITCHES = ("specificity", "matching_factor", "probability", "support")


@settings(max_examples=60, deadline=None, derandomize=True, database=None)
@given(rules_of(CONDITIONS), st.fixed_dictionaries(dict.fromkeys(SWITCHES, st.booleans())))
def test_lers_vote(grid, rules, switches):
    model = make_model(TYPES, LABELS, [rule[:4] for rule in rules])
    options = {"rule_ids": True, "supports": True, **switches}
    expected = [lers(model, row, **switches) for row in ROWS]
    assert [row[3:] for row in model.classify(grid, "t", **options).fetchall()] == expected
    assert [row[3:] for row in grid.sql(model.to_sql("t", **options)).fetchall()] == expected


@settings(max_examples=40, deadline=None, derandomize=True, database=None)
@given(rules_of(WEIGHTED_CONDITIONS), st.lists(st.integers(-2, 2), min_size=3, max_size=3))
def test_weighted_vote(grid, rules, bases):
    model = make_model(TYPES, LABELS, rules, "weighted", dict(zip(LABELS, bases, strict=True)))
    model.save(grid, "m", replace=True)
    answers = model.classify(grid, "t", supports=True).fetchall()
    for row, answer in zip(ROWS, answers, strict=True):
        fired = [r for r in model.rules if all(meets(row, c) for c in r.conditions)]
        totals = [
            b + sum(r.weight for r in fired if r.label == k)
            for k, b in zip(LABELS, bases, strict=True)
        ]
        best, odds = max(totals), [math.exp(total / 100) for total in totals]
        kind = "complete" if fired else "none"
        assert answer[3:7] == (LABELS[totals.index(best)], best, kind, totals.count(best) > 1)
        chances = [share / sum(odds) for share in odds]
        assert answer[7:] == pytest.approx([max(chances), *totals, *chances])
    through_macro = grid.sql("FROM sqlrules.classify_m('t')").fetchall()
    assert [row[3:] for row in through_macro] == [row[3:8] for row in answers]


def test_equal_fractions_tie(con):
    thirds = [("q", [condition("x", "=", 1)], 1, 3)] * 3
    model = make_model(TYPES, LABELS, [*thirds, ("p", [condition("x", "=", 1)], 7, 7)])
    create(con, "t", "x INTEGER", [(1,)])
    assert model.classify(con, "t", probability=True).fetchall() == [
        (1, "p", 1.0, "complete", True)
    ]


def test_many_denominators_do_not_overflow(con):
    rules = [("p", [condition("x", ">=", 0)], 1, size) for size in range(1, 200)]
    create(con, "t", "x INTEGER", [(1,)])
    answer = make_model(TYPES, LABELS, rules).classify(con, "t", probability=True).fetchall()[0]
    assert answer[2] == pytest.approx(sum(1 / size for size in range(1, 200)), rel=1e-12)


def test_supports_past_32_bits(con):
    model = make_model(TYPES, LABELS, [("q", [condition("x", ">=", 0)], 2**30)] * 5)
    create(con, "t", "x INTEGER", [(1,)])
    assert model.classify(con, "t").fetchall()[0][1:3] == ("q", 5 * 2**30)


def test_1200_rules_run_with_default_settings(con):
    rules = [
        (LABELS[i % 3], [condition("x", "=", i), condition("s", "=", "a")], 1) for i in range(1200)
    ]
    make_model(TYPES, LABELS, rules).save(con, "m")
    create(con, "t", "x INTEGER, s VARCHAR", [(1199, "a"), (4, "b"), (5000, "b")])
    found = con.sql("SELECT prediction, match_kind FROM sqlrules.classify_m('t') WHERE NOT tie")
    assert found.fetchall() == [("r", "complete"), ("q", "partial"), ("p", "none")]
