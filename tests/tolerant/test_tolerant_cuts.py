"""A threshold is the shortest number that splits the values the same way."""

import random
from datetime import date, datetime
from decimal import Decimal

import pytest
from generated import (
    create,
    noisy,
)

from sqlrules.cases.cuts import roundest
from sqlrules.model import Kind, format_value
from sqlrules.model.column import Column
from sqlrules.model.values import to_float32


@pytest.mark.parametrize(
    ("low", "high", "kind", "expected"),
    [
        (1, 9, Kind.INTEGER, "<= 5"),
        (0, 1, Kind.INTEGER, "<= 0"),
        (39, 40, Kind.INTEGER, "< 40"),
        (49_873, 50_211, Kind.INTEGER, "<= 50000"),
        (-37, -12, Kind.INTEGER, "<= -20"),
        (1.9, 3.0, Kind.DOUBLE, "<= 2"),
        (1.0001, 1.0002, Kind.DOUBLE, "<= 1.0001"),
        (-0.013, 0.004, Kind.DOUBLE, "<= 0"),
        (Decimal("19.99"), Decimal("20.00"), Kind.DECIMAL, "< 20"),
        (date(2020, 11, 20), date(2021, 1, 3), Kind.DATE, "< 2021-01-01"),
        (
            datetime(2020, 5, 3, 9, 41),
            datetime(2020, 5, 3, 10, 7),
            Kind.TIMESTAMP,
            "< 2020-05-03 10:00:00",
        ),
    ],
)
def test_examples(low, high, kind, expected):
    cut = roundest(low, high, Column("x", kind.name)).below
    assert f"{cut.operator} {format_value(cut.value)}" == expected


def digits(number):
    return len(Decimal(str(number)).normalize().as_tuple().digits)


def fewest_digits(low, high):
    """By trying each precision in turn."""
    for count in range(1, 18):
        near = (float(f"{number:.{count - 1}e}") for number in (low, high, (low + high) / 2))
        if low <= 0 <= high or any(low <= number <= high for number in near):
            return count
    raise AssertionError


def test_no_shorter_number_lies_between():
    dice = random.Random(0)
    for _ in range(3_000):
        low = round(dice.uniform(-1, 1), dice.randint(1, 9)) * 10.0 ** dice.randint(-5, 9)
        high = low + abs(low or 1) * 10 ** dice.uniform(-9, 1)
        cut = roundest(low, high, Column("x", Kind.DOUBLE.name)).below
        assert low < cut.value <= high if cut.operator == "<" else low <= cut.value < high
        assert digits(cut.value) <= fewest_digits(low, high)


def test_a_float_cut_is_the_same_in_32_bits():
    dice = random.Random(0)
    for _ in range(3_000):
        low = to_float32(round(dice.uniform(-10, 10), dice.randint(0, 6)))
        high = to_float32(low + max(abs(low), 1) * 10 ** dice.uniform(-6.5, 0))
        cut = roundest(low, high, Column("x", Kind.FLOAT.name)).below
        for value in (low, high, to_float32(cut.value)):
            thresholds = (cut.value, to_float32(cut.value))
            below = {value < t if cut.operator == "<" else value <= t for t in thresholds}
            assert len(below) == 1
            assert below == {value == low} or low < value < high


def test_thresholds_from_a_sample_are_shortest_on_the_whole_table(con, learn):
    create(con, "t", 150_000, f"u(0) * 977 AS x, exp(u(1) * 9) AS y, {noisy('x > 100 * ln(y)')}")
    conditions = [condition for rule in learn(con).rules for condition in rule.conditions]
    assert len(conditions) > 10
    for condition in conditions:
        for bound in condition.comparisons:
            name, below = condition.attribute, "<" if bound.operator in ("<", ">=") else "<="
            test = f"{name} {below} $1"
            query = f"SELECT max({name}) FILTER ({test}), min({name}) FILTER (NOT {test}) FROM t"
            assert digits(bound.value) <= fewest_digits(
                *con.execute(query, [bound.value]).fetchall()[0]
            )
