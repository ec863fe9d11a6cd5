from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sharing import empty_database

from sqlrules.compiler.matching import Matcher
from sqlrules.engines.duckdb import DuckDBEngine
from sqlrules.errors import InputError, OptionError
from sqlrules.formats.lers_rules import read_lers_rules, write_lers_rules
from sqlrules.model import Attribute, Comparison, Concept, Condition, Operator, Rule, RuleModel
from sqlrules.model.text import rule_text
from sqlrules.sources.tables import open_relation
from sqlrules.syntax import nodes

HOBBY = """2, 2, 2
(Age, 27..40) & (Gender, male) -> (Hobby, fishing)
1, 2, 3
(Age, 40..65) -> (Hobby, clay shooting)
1, 2, 2
(Age, 25..26.50) -> (Hobby, fishing)
0, 4, 7
-> (Hobby, fishing)
"""


def model_of(attribute, conditions, target="y", label="k"):
    rules = [
        Rule(number, label, (Condition(attribute.name, tuple(comparisons)),), 1, 1)
        for number, comparisons in enumerate(conditions, 1)
    ]
    decision = Attribute(target, "VARCHAR")
    return RuleModel("mlem2", decision, (attribute,), (Concept(label),), tuple(rules))


def equal_to(values):
    return [[Comparison(Operator.EQ, value)] for value in values]


def test_reading():
    model = read_lers_rules(HOBBY)
    assert [rule_text(replace(model, closed_range=False), rule) for rule in model.rules] == [
        "IF 27 <= Age <= 40 AND Gender = male THEN Hobby = fishing",
        "IF Age >= 40 THEN Hobby = clay shooting",
        "IF Age <= 26.50 THEN Hobby = fishing",
        "ALWAYS Hobby = fishing",
    ]
    assert model.attribute["Age"] == Attribute("Age", "DECIMAL", True, Decimal(25), Decimal(65))
    assert (model.labels, model.closed_range) == (("fishing", "clay shooting"), True)
    assert (model.rules[1].strength, model.rules[1].domain_size) == (2, 3)
    assert write_lers_rules(model) == HOBBY


@pytest.mark.parametrize(
    "text",
    [
        "\ufeff! from a tool (v1)\n\n" + HOBBY.replace("\n", "\r\n") + "\x1a",
        HOBBY.replace(", ", ",").replace("\n", "! note\r"),
        HOBBY.replace("&", "^").replace("->", "\n   -->"),
        HOBBY.replace("->", "\N{EN DASH}>").replace("(", "( ").replace("\n", " "),
        HOBBY.replace("clay shooting", "clay\n  shooting").replace("male", '"male"'),
    ],
)
def test_other_layouts(text):
    assert read_lers_rules(text) == read_lers_rules(HOBBY)


@pytest.mark.parametrize(
    ("values", "type_name"),
    [
        (["1", "-3..-1", "1e-7"], "DECIMAL"),
        (["1..2", "high"], "VARCHAR"),
        (["007"], "VARCHAR"),
        (["1...2"], "VARCHAR"),
        (['"1"'], "VARCHAR"),
        (["2024-01-31..2024-02-01"], "DATE"),
        (["2024-02-30"], "VARCHAR"),
    ],
)
def test_attribute_types(values, type_name):
    model = read_lers_rules("".join(f"1,1,1 (a, {value}) -> (y, 10)" for value in values))
    assert (model.attribute["a"].type, model.labels) == (type_name, (10,))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("! nothing", "line 1: there are no rules"),
        ("(a, 1) -> (y, k)", "line 1: expected a rule's specificity"),
        ("1, 1, 1\n(a, 1)\n(y, k)", "line 3: expected & or ->"),
        ("1, 1, 1\r(a 1) -> (y, k)", "line 2: expected a comma"),
        ('1, 1, 1\n(a, "1) -> (y, k)', "line 2: expected a value"),
        ("1, 1, 1\n(a, 1) -> (y, k", r"line 2: expected \) .* the end"),
        (HOBBY + "2, 1, 1\n(a, 1) -> (Hobby, k)", "line 9: the specificity is 2"),
        (HOBBY + "1, 2, 1\n(a, 1) -> (Hobby, k)", "line 9: the strength 2"),
        (HOBBY + "1, 1, 1\n(a, 1) -> (y, k)", "line 9: this rule decides 'y'"),
        ("1, 1, 1\n(y, 1) -> (y, k)", "line 1: 'y' is both"),
    ],
)
def test_an_error_names_its_line(text, message):
    with pytest.raises(InputError, match=message):
        read_lers_rules(text)


@pytest.mark.parametrize(
    "comparisons",
    [
        [Comparison(Operator.NE, 1)],
        [Comparison(Operator.GT, 1)],
        [Comparison(Operator.IS_NULL)],
        [Comparison(Operator.EQ, 1), Comparison(Operator.EQ, 2)],
    ],
)
def test_what_the_format_cannot_say_is_refused(comparisons):
    with pytest.raises(OptionError, match="rule 1"):
        write_lers_rules(model_of(Attribute("a", "BIGINT", True, 0, 9), [comparisons]))


def test_a_weighted_model_is_refused():
    with pytest.raises(InputError, match="weighted"):
        write_lers_rules(replace(read_lers_rules(HOBBY), algorithm="weighted"))


@pytest.fixture(scope="module")
def same_matches():
    """Check that each rule matches the same values once it is written and read back."""

    def matches(model):
        table = open_relation(engine, "t")
        matcher = Matcher(model, {"a": table.column("a")}, table.operands)
        tests = [nodes.all_of([*map(matcher.condition, rule.conditions)]) for rule in model.rules]
        rows = engine.fetch(table.select(tests))
        return [list(map(bool, row)) for row in rows]

    def check(model, values):
        type_name = model.attributes[0].type
        engine.run(f"CREATE OR REPLACE TABLE t AS SELECT unnest(?)::{type_name} AS a", [values])
        assert matches(read_lers_rules(write_lers_rules(model))) == matches(model)

    with empty_database() as connection:
        engine = DuckDBEngine(connection)
        yield check


@pytest.mark.parametrize(
    ("type_name", "values"),
    [
        ("BIGINT", [-5, 2**53, 2**53 + 1]),
        ("DOUBLE", [1e-7, 1.0, 1.0000000000000002]),
        ("DOUBLE", [float("-inf"), 0.1, 1e300]),
        ("DATE", [date(2023, 12, 31), date(2024, 1, 1), date(2024, 1, 2)]),
        ("TIMESTAMP", [datetime(2024, 1, 1, 0, 0, 0, micros) for micros in (0, 500_000, 500_001)]),
    ],
)
def test_ordered_values_import_back(same_matches, type_name, values):
    attribute = Attribute("a", type_name, True, values[0], values[-1])
    halves = [[Comparison(op, value)] for value in values for op in (Operator.LE, Operator.GE)]
    same_matches(model_of(attribute, halves + equal_to(values)), values)


def test_booleans_import_back(same_matches):
    same_matches(model_of(Attribute("a", "BOOLEAN"), equal_to([True])), [True, False])


LOOKALIKES = ["1", "1.0", "3", "1..5", "1.0..5", "+1..5", "1 .. 5", "007", "2024-01-31", "inf", "x"]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(LOOKALIKES), min_size=1, max_size=3, unique=True))
def test_text_that_looks_like_numbers_imports_back(same_matches, values):
    same_matches(model_of(Attribute("a", "VARCHAR"), equal_to(values)), values)


WORDS = st.text(st.sampled_from('ab ,()!"&->\n\r\t\x1a\x85\u2028é'), max_size=6)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.lists(WORDS, min_size=2, max_size=2, unique=True), WORDS, WORDS)
def test_any_name_and_value_imports_back(names, value, label):
    model = model_of(Attribute(names[0], "VARCHAR"), equal_to([value]), names[1], label)
    back = read_lers_rules(write_lers_rules(model))
    assert (back.rules, back.target) == (model.rules, model.target)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.integers(0, len(HOBBY)), st.integers(0, 4), st.text('(),&->"!.19 \n', max_size=3))
def test_a_damaged_file_parses_or_names_a_line(start, length, patch):
    try:
        model = read_lers_rules(HOBBY[:start] + patch + HOBBY[start + length :])
    except InputError as error:
        assert str(error).startswith("line ")
    else:
        assert len(read_lers_rules(write_lers_rules(model)).rules) == len(model.rules)
