"""A scorecard's lines, against the classifier and against what a reader expects."""

from dataclasses import replace

import pytest
from engines.samples import classified, in_memory
from making import condition, loan_model, make_model, with_stand_ins
from random_models import ROWS, TYPES, random_points

from sqlrules.compiler.plain import PlainTests
from sqlrules.model import Rule, StandIn
from sqlrules.model.scorecard import scorecard, scorecards
from sqlrules.syntax.dialects import dialect_named


@pytest.fixture(scope="module")
def database():
    database = in_memory()
    database.create("t", TYPES, ROWS)
    return database


@pytest.mark.parametrize("seed", range(40))
def test_one_band_a_column_and_the_interactions_add_up_to_the_supports(database, seed):
    labels = ("a", "b", "c") if seed % 5 == 0 else ("a", "b")
    model = random_points(seed, labels)
    tests = PlainTests(model, dialect_named("duckdb"))

    def holds(line):
        return f"(({tests.premise(Rule(0, 'a', line.conditions))}) IS TRUE)::INTEGER"

    answers = {row["id"]: row for row in classified(model, database, "t", supports=True)}
    for card in scorecards(model):
        total = " + ".join(f"{line.points} * {holds(line)}" for line in card.lines)
        bands = ", ".join(" + ".join(map(holds, c.bands)) for c in card.characteristics)
        for row in database.run(f"SELECT id, {total} AS total, [{bands}] AS bands FROM t"):
            supports = {label: answers[row["id"]][f"support_{label}"] for label in labels}
            own = supports.pop(card.label)
            assert row["total"] == (own - sum(supports.values()) if len(labels) == 2 else own)
            assert set(row["bands"]) <= {1}


def weighted(type_name, *rules, stand_in=None, **fields):
    """Each rule is the points towards `bad`, and then its comparisons of `x`."""
    rules = [("bad" if p > 0 else "good", [condition("x", *c)], 0, 0, abs(p)) for p, *c in rules]
    model = make_model({"x": type_name}, ["good", "bad"], rules, "weighted")
    model = replace(model, attributes=(replace(model.attributes[0], **fields),))
    return with_stand_ins(model, x=stand_in)


def bands(model):
    (column,) = scorecard(model).characteristics
    return [(band.text, band.points, band.rule_ids) for band in column.bands]


def test_nested_thresholds_become_bands_and_equal_neighbours_join():
    rules = (-30, "<=", 10), (-20, "<=", 20), (20, ">", 20, "<=", 30), (20, ">", 30)
    assert bands(weighted("INTEGER", *rules, stand_in=StandIn(15))) == [
        ("x <= 10", -50, (1, 2)),
        ("10 < x <= 20 (or missing)", -20, (2,)),
        ("x > 20", 20, (3, 4)),
    ]


def test_a_staircase_names_its_one_value_and_the_rules_that_set_each_step_apart():
    model = weighted("INTEGER", (5, ">", 1), (5, ">", 4), (5, ">=", 8), (5, ">", 8))
    assert bands(model)[3] == ("x = 8", 15, (1, 2, 3))
    assert "  ... 3 4  x > 8\n" in str(model)


def test_special_codes_and_missing_values_have_lines_of_their_own():
    rules = (30, "<=", 66, "<>", -999, "<>", -1), (50, "=", -999), (5, "IS NULL", None)
    model = weighted("INTEGER", *rules, stand_in=StandIn(70), special=(-999, -1))
    assert bands(model) == [
        ("x <= 66 AND x not in (-999, -1)", 30, (1,)),
        ("x > 66", 0, ()),
        ("x = -999", 50, (2,)),
        ("x = -1", 0, ()),
        ("x is missing", 5, (3,)),
    ]


def test_symbols_are_grouped_and_unseen_ones_go_with_the_stand_in():
    rules = (10, "=", "a", "=", "b"), (10, "=", "c"), (-5, "<>", "d")
    assert bands(weighted("VARCHAR", *rules, stand_in=StandIn("d", seen=tuple("abcde")))) == [
        ("x in (a, b, c)", 5, (1, 2, 3)),
        ("x = d (or missing or unseen)", 0, ()),
        ("x = e", -5, (3,)),
    ]


def test_many_symbols_that_no_rule_names_are_not_listed():
    stand_in = StandIn("a", for_missing=False, seen=tuple("abcdefghijklmnop"))
    assert bands(weighted("VARCHAR", (10, "=", "a"), stand_in=stand_in)) == [
        ("x = a (or unseen)", 10, (1,)),
        ("x <> a", 0, ()),
        ("x is missing", 0, ()),
    ]


def test_points_speak_for_the_positive_class_or_else_the_rarer():
    model = loan_model()
    assert (scorecard(model).label, scorecard(model).base.points) == ("bad", 600)
    card = scorecard(replace(model, positive="good"))
    assert (card.label, [line.points for line in card.lines]) == ("good", [-600, 500, 0, 200, 0])


@pytest.mark.parametrize(
    ("type_name", "bounds", "text"),
    [
        ("INTEGER", (">", 1, "<=", 2), "x = 2"),
        ("INTEGER", (">=", 1, "<", 2), "x = 1"),
        ("INTEGER", (">", 1, "<=", 3), "1 < x <= 3"),
        ("DOUBLE", (">", 1, "<=", 2), "1 < x <= 2"),
        ("DOUBLE", (">=", 800, "<=", 800), "x = 800"),
    ],
)
def test_a_band_of_one_value_names_it(type_name, bounds, text):
    rules = [("bad", [condition("x", *bounds)], 1, 1, 50)]
    model = make_model({"x": type_name}, ["good", "bad"], rules, "weighted")
    assert [line.text for line in scorecard(model).lines if line.points] == [text]
