"""A rule in words reads one way only."""

import pytest
from making import condition, make_model

from sqlrules.model.text import condition_text, rule_text


@pytest.mark.parametrize(
    "value", ["<100", ">=200", "0<=X<200", "a=b", "≥ 5", "a, b", "this or that", "x else y", '"a"']
)
def test_a_value_that_could_be_part_of_the_rule_is_quoted(value):
    assert condition_text(condition("x", "=", value)) == f"x = '{value}'"
    assert condition_text(condition("x", "<>", value, "<>", "z")) == f"x not in ('{value}', z)"


@pytest.mark.parametrize("value", ["no checking", "10-20", "3+", "größe", '5"', -1.5])
def test_any_other_value_is_not(value):
    assert condition_text(condition("x", "=", value)) == f"x = {value}"


@pytest.mark.parametrize(
    "name", ["age>30", "a=b", "R and D", "not paid", "is not", "7", "1.5", " x", "'x'", "a)", ""]
)
def test_a_name_that_could_mislead_is_quoted(name):
    assert condition_text(condition(name, ">", 1, "<=", 9)) == f'1 < "{name}" <= 9'


@pytest.mark.parametrize(
    "name", ["order", "net pay", 'a"b', "x.y", "2nd", "größe", "width (cm)", "days in care", "note"]
)
def test_any_other_name_is_not(name):
    assert condition_text(condition(name, "<=", 9)) == f"{name} <= 9"


def test_a_class_is_quoted_as_a_value_is():
    model = make_model({'"a"=': "VARCHAR"}, [">50K"], [(">50K", [condition('"a"=', "=", "b")], 1)])
    assert rule_text(model, model.rules[0]) == '''IF """a""=" = b THEN y = '>50K\''''
