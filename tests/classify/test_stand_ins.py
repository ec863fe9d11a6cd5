"""Values that training gave no evidence about."""

import json
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal

import duckdb
import pytest
from making import condition, create, loan_model, make_model, with_stand_ins

import sqlrules
from sqlrules.errors import InputError, OptionError
from sqlrules.formats.document import from_json
from sqlrules.model import Comparison, Condition, Operator, Rule, StandIn

pytestmark = [
    pytest.mark.usefixtures("lowering"),
    pytest.mark.filterwarnings("ignore::sqlrules.errors.SqlRulesWarning"),
]

LOANS = [
    (1, 100, "yes"),
    (2, 995, "no"),
    (3, None, "yes"),
    (4, float("nan"), "yes"),
    (5, 100, "YES"),
    (6, 100, "?"),
    (7, 100, "no"),
    (8, 995, None),
]
TYPICAL = [
    ("good", "complete"),
    ("bad", "none"),
    *[("good", "imputed")] * 4,
    ("bad", "complete"),
    ("bad", "imputed"),
]


@pytest.fixture
def model(con):
    create(con, "t", "id INTEGER, amount DOUBLE, owner TEXT COLLATE NOCASE", LOANS)
    return loan_model()


def each_way(con, model, **options):
    """The same classification by `classify`, a view, an export and the macro."""
    model.save(con, "m", replace=True)
    model.classify(con, "t", view="v", replace=True, **options)
    named = "".join(f", {name} := '{value}'" for name, value in options.items())
    return [
        lambda: model.classify(con, "t", **options),
        lambda: con.table("v"),
        lambda: con.sql(model.to_sql("t", **options)),
        lambda: con.sql(f"FROM sqlrules.classify_m('t'{named})"),
    ]


def answers(con, model, columns="prediction, match_kind", **options):
    first, *others = (way().select(columns).fetchall() for way in each_way(con, model, **options))
    assert others == [first] * 3
    return first


def test_a_row_gets_the_answer_for_its_stand_ins(con, model):
    assert answers(con, model) == answers(con, model, unknown="typical") == TYPICAL
    numbers = answers(con, model, "support, probability, tie")
    assert numbers[2:6] == [numbers[0]] * 4


def test_null_gives_no_answer(con, model):
    assert answers(con, model, unknown="null") == [
        (None, "unknown") if kind == "imputed" else (label, kind) for label, kind in TYPICAL
    ]
    rows = model.classify(con, "t", unknown="null", supports=True, rule_ids=True).fetchall()
    assert set(rows[2][3:]) == {None, "unknown"}
    assert None not in rows[0]


@pytest.mark.parametrize(
    ("kept", "message"), [(3, "column amount is missing"), (5, "column owner holds YES")]
)
def test_error_names_the_column(con, model, kept, message):
    con.execute("DELETE FROM t WHERE id NOT IN (1, 2, ?)", [kept])
    for way in each_way(con, model, unknown="error"):
        with pytest.raises((InputError, duckdb.Error), match=message):
            way().select("prediction").fetchall()
    con.execute("DELETE FROM t WHERE id > 2")
    assert answers(con, model, unknown="error") == TYPICAL[:2]


def test_the_macro_refuses_another_choice(con, model):
    model.save(con, "m")
    with pytest.raises(duckdb.Error, match="unknown must be"):
        con.sql("FROM sqlrules.classify_m('t', unknown := 'skip')").fetchall()


def test_a_column_may_be_called_unknown(con):
    create(con, "t", "unknown INTEGER", [(None,), (9,)])
    rules = [("a", [condition("unknown", "<", 5)], 1, 1, 200)]
    model = make_model({"unknown": "INTEGER"}, [*"ab"], rules, "weighted", {"b": 100})
    model = with_stand_ins(model, unknown=StandIn(1))
    assert answers(con, model, "unknown, prediction") == [(None, "a"), (9, "b")]


def test_missing_values_that_training_learned_from_stay_missing(con, model):
    owner = StandIn("yes", for_missing=False, seen=("no", "yes"))
    model = with_stand_ins(model, amount=StandIn(500.25, for_missing=False), owner=owner)
    kinds = [kind for _, kind in answers(con, model)]
    assert [row[0] for row, kind in zip(LOANS, kinds, strict=True) if kind == "imputed"] == [5]


def test_what_an_added_rule_names_is_not_imputed(con, model):
    missing = Condition("amount", (Comparison(Operator.IS_NULL),))
    added = [
        Rule(3, "bad", (missing,), weight=1),
        Rule(4, "bad", (condition("owner", "=", "YES"),), weight=1),
    ]
    model = replace(model, rules=(*model.rules, *added))
    assert answers(con, model)[2:6] == [*[("bad", "complete")] * 3, ("good", "imputed")]


def test_a_fractional_stand_in_in_a_column_of_integers(con):
    create(con, "t", "x INTEGER", [(None,), (2,), (3,)])
    rules = [("a", [condition("x", ">", 2.2, "<=", 2.8)], 1, 1, 200)]
    model = make_model({"x": "DOUBLE"}, [*"ab"], rules, "weighted", {"b": 100})
    assert answers(con, with_stand_ins(model, x=StandIn(2.7)), "prediction") == [*zip("abb")]


def test_yes_and_no_held_as_booleans_were_seen(con):
    create(con, "t", "amount DOUBLE, owner BOOLEAN", [(1, True), (1, False), (1, None)])
    model = loan_model()
    model.save(con, "m")
    expected = [("good", "complete"), ("bad", "complete"), ("good", "imputed")]
    for rows in (model.classify(con, "t"), con.sql("FROM sqlrules.classify_m('t')")):
        assert rows.select("prediction, match_kind").fetchall() == expected


@pytest.mark.parametrize(
    ("type_name", "values"),
    [
        ("INTEGER", [-1, 2, 3]),
        ("FLOAT", [0.5, 1.5, 2.5]),
        ("DECIMAL(5,2)", [Decimal("1.10"), Decimal("2.00"), Decimal("3.25")]),
        ("DATE", [date(2020, 1, day) for day in (1, 2, 3)]),
        ("TIMESTAMP", [datetime(2020, 1, 1, hour) for hour in (1, 2, 3)]),
        ("VARCHAR", ["it's", "a|b", ""]),
    ],
)
def test_symbols_of_any_type(con, type_name, values):
    create(con, "t", f"x {type_name}", [*zip([*values, None])])
    rules = [("a", [condition("x", "=", values[0])], 1, 1, 200)]
    model = make_model({"x": type_name}, [*"ab"], rules, "weighted", {"b": 100})
    model = with_stand_ins(model, x=StandIn(values[0], seen=tuple(sorted(values[:2]))))
    assert answers(con, model) == [("a", "complete"), ("b", "none"), *[("a", "imputed")] * 2]
    assert sqlrules.load(con, "m") == model


def test_a_rebuilt_view_keeps_its_choice(con, model):
    model.save(con, "m")
    model.classify(con, "t", view="v", unknown="null")
    changed = with_stand_ins(model, amount=StandIn(1.0))
    changed.save(con, "m", replace=True)
    assert con.sql("SELECT id FROM v WHERE prediction IS NULL").fetchall() == [(3,), (4,)]


def test_the_option_needs_stand_ins(con, model):
    with pytest.raises(OptionError, match="run recount"):
        with_stand_ins(model).classify(con, "t", unknown="typical")
    with pytest.raises(OptionError, match="does not apply"):
        replace(with_stand_ins(model), algorithm="mlem2").to_sql("t", unknown="null")
    with pytest.raises(OptionError, match="typical, null or error"):
        model.classify(con, "t", unknown="skip")
    with pytest.raises(OptionError, match="not available in mysql"):
        model.to_sql("t", "mysql", unknown="error")


def test_json_holds_stand_ins_under_the_checksum(model):
    document = json.loads(model.to_json())
    assert [attribute["stand_in"] for attribute in document["attributes"]] == [
        {"value": "500.25", "for_missing": True},
        {"value": "yes", "for_missing": True, "seen": ["no", "yes"]},
    ]
    assert sqlrules.Model.of(from_json(model.to_json())) == model
    assert from_json(model.to_json().replace("500.25", "1")).stale
    with pytest.raises(InputError, match="not a value of 'amount'"):
        from_json(model.to_json().replace("500.25", "many"))
