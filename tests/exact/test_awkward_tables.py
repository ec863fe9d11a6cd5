"""Values, names and options that other rule learners have got wrong."""

from datetime import date, datetime
from decimal import Decimal

import pytest
from exact.tables import Recorder, assert_counts_hold, create, learn, texts

from sqlrules import limits
from sqlrules.errors import LimitError, NotFoundError
from sqlrules.learners.exact import progress
from sqlrules.model.values import to_float32

BIG = 2**53


@pytest.mark.parametrize(
    ("type_name", "below", "above", "bounds"),
    [
        ("INTEGER", 3, 4, [3.5]),
        ("INTEGER", 35, 45, [40]),
        ("BIGINT", BIG, BIG + 1, [BIG, BIG + 1]),
        ("BIGINT", BIG, BIG + 3, [BIG + 1]),
        ("FLOAT", 0.1, 0.2, [0.15]),
        ("FLOAT", 1.0, 1.0000001, [1.0, to_float32(1.0000001)]),
        ("DOUBLE", 1.0002, 1.0003, [1.00025]),
        ("DOUBLE", 1.0, 1.0000000000000002, [1.0, 1.0000000000000002]),
        ("DOUBLE", 5.0, float("inf"), [5.0, float("inf")]),
        ("DECIMAL(4,2)", "1.01", "1.02", [Decimal("1.015")]),
        ("DECIMAL(38,2)", "1.01", "1.02", [Decimal("1.01"), Decimal("1.02")]),
        ("DATE", "2020-01-01", "2020-01-04", [date(2020, 1, 2)]),
        ("DATE", "2020-01-01", "2020-01-02", [date(2020, 1, 1), date(2020, 1, 2)]),
        ("TIMESTAMP", "2020-01-01", "2020-01-02", [datetime(2020, 1, 1, 12)]),
    ],
)
def test_neighbours_are_separated(con, type_name, below, above, bounds):
    table = create(con, f"x {type_name}, y VARCHAR", [(below, "a"), (above, "b")])
    model = learn(table, algorithm="prism")
    found = [rule.conditions[0].comparisons[0].value for rule in model.rules]
    assert found == [bounds[0], bounds[-1]]
    assert [rule.domain_size for rule in model.rules] == [1, 1]
    assert_counts_hold(model, table)


@pytest.mark.parametrize("type_name", ["FLOAT", "DOUBLE", "DECIMAL(9,3)", "HUGEINT"])
def test_many_distinct_numbers_are_coded_exactly(con, type_name):
    rows = [(round(i * 1.137, 3), i > 7) for i in range(-40, 40)]
    table = create(con, f"x {type_name}, y BOOLEAN", rows)
    model = learn(table, algorithm="prism")
    assert [(rule.strength, rule.domain_size) for rule in model.rules] == [(48, 48), (32, 32)]
    assert_counts_hold(model, table)


def test_missing_labels_and_nan_make_no_cutpoints(con):
    rows = [(1, "a"), (2, None), (9, "b"), (float("nan"), "a")]
    listener = Recorder()
    model = learn(create(con, "x DOUBLE, y VARCHAR", rows), listener)
    assert texts(model) == ["IF x <= 5 THEN y = a", "IF x >= 5 THEN y = b"]
    assert "1 case(s) are covered by no rule of their own class (a: 1)" in listener.notes


@pytest.mark.parametrize("name", ["order", 'a"b', "größe", "class", "n", "v0", "v1", "a1", "label"])
def test_names_and_values_stay_as_they_are(con, name):
    values = ["$codes", "${x}", "C:\\", "NULL", "O'Neil"]
    quoted = '"' + name.replace('"', '""') + '"'
    table = create(con, f"{quoted} VARCHAR, y INTEGER", [(v, i) for i, v in enumerate(values)])
    conditions = [rule.conditions[0] for rule in learn(table, algorithm="prism").rules]
    assert [(c.attribute, c.comparisons[0].value) for c in conditions] == [
        (name, v) for v in values
    ]


def test_declared_order_breaks_ties(con):
    table = create(con, "x ENUM('z', 'm', 'a'), y BOOLEAN", [("a", 1), ("z", 1), ("m", 0)])
    assert texts(learn(table))[:2] == ["IF x = z THEN y = true", "IF x = a THEN y = true"]


def test_one_class_of_equal_rows(con):
    (rule,) = learn(create(con, "x INTEGER, y VARCHAR", [(1, "a")] * 3)).rules
    assert (rule.conditions, rule.strength) == ((), 3)


@pytest.mark.parametrize("algorithm", ["mlem2", "prism"])
def test_one_class_needs_no_attribute(con, algorithm):
    model = learn(create(con, "y VARCHAR", [("a",)]), algorithm=algorithm)
    assert texts(model) == ["ALWAYS y = a"]


def test_only_conflicts_give_no_certain_rules_and_the_reason(con):
    listener = Recorder()
    table = create(con, "x VARCHAR, y VARCHAR", [("u", "a"), ("u", "b")])
    assert learn(table, listener, rules="certain").rules == ()
    assert "no rules for y = a, b: conflicts" in listener.notes[-1]


def test_limits_report_their_loss(con):
    rows = [(p, q, r, p & q & r) for p in (0, 1) for q in (0, 1) for r in (0, 1)]
    table, listener = create(con, "p BOOL, q BOOL, r BOOL, y BOOL", rows), Recorder()
    model = learn(table, listener, max_conditions=2, min_strength=2)
    assert [rule.specificity for rule in model.rules] == [1, 1, 1]
    assert "shortened 1 of 4" in listener.notes[0]
    assert listener.notes[0].endswith("from 0 to 1")
    assert "dropped 1 of 4 rule(s), which left 1 more" in listener.notes[1]
    assert listener.notes[-1] == "no rules for y = true: --min-strength 2 dropped them"


def test_class_is_read_by_the_targets_type(con):
    table = create(con, "x VARCHAR, y INTEGER", [("u", 10), ("v", 2)])
    assert learn(table, only_class="10").only_class == 10
    with pytest.raises(NotFoundError, match="no class 'ten' in column 'y'"):
        learn(table, only_class="ten")


def test_too_many_rules_are_refused(con, monkeypatch):
    monkeypatch.setattr(limits, "RULES", 2)
    with pytest.raises(LimitError, match="--algorithm ordered"):
        learn(create(con, "x INTEGER, y INTEGER", [(i, i % 2) for i in range(6)]))


@pytest.mark.parametrize(("seconds_a_rule", "warnings"), [(1, 0), (2000, 1)])
def test_a_slow_run_warns_once_and_goes_on(con, monkeypatch, seconds_a_rule, warnings):
    listener = Recorder()
    monkeypatch.setattr(progress, "monotonic", lambda: len(listener.stages) * seconds_a_rule)
    table = create(con, "x INTEGER, y INTEGER", [(i, i % 2) for i in range(8)])
    assert len(learn(table, listener, algorithm="prism").rules) == 8
    assert len(listener.warnings) == warnings
    assert all("--max-cuts" in warning for warning in listener.warnings)


@pytest.mark.parametrize(("max_cuts", "warnings"), [(None, 1), (2, 0)])
def test_very_many_cutpoints_warn_at_once(con, monkeypatch, max_cuts, warnings):
    monkeypatch.setattr(progress, "_MANY_CUTPOINTS", 5)
    listener = Recorder()
    table = create(con, "x INTEGER, y BOOLEAN", [(i, i > 3) for i in range(8)])
    learn(table, listener, max_cuts=max_cuts)
    assert len(listener.warnings) == warnings


HOBBY = [
    (32, "female", "shooting"),
    (27, "male", "fishing"),
    (45, "male", "shooting"),
    (63, "female", "shooting"),
    (35, "male", "fishing"),
]


@pytest.mark.parametrize(
    ("algorithm", "first_step"),
    [
        (
            "mlem2",
            ["take age >= 29.5: holds the most of g", "age >= 29.5: |[t] ∩ g| = 3, |[t]| = 4"],
        ),
        (
            "prism",
            [
                "take age >= 40: tied on frequency and on p, and comes first",
                "age >= 40: p/t = 2/2, frequency 1.000",
            ],
        ),
    ],
)
def test_trace_explains_the_choices_and_changes_none(con, algorithm, first_step):
    table, listener = create(con, "age INTEGER, gender VARCHAR, y VARCHAR", HOBBY), Recorder()
    traced = learn(table, listener, algorithm=algorithm, trace=True)
    assert traced == learn(table, algorithm=algorithm)
    lines = [line.strip() for line in listener.lines]
    steps = [lines[i : i + 2] for i, line in enumerate(lines) if line.startswith("take ")]
    assert steps[0] == first_step
    # The pair that the search took is the one that the displayed counts put first.
    assert all(take.split(":")[0] == "take " + best.split(":")[0] for take, best in steps)
