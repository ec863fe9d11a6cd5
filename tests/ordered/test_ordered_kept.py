"""`--keep` in a whole list."""

import json
import re
from dataclasses import replace

import pytest
from making import create
from sharing import empty_database

import sqlrules
from sqlrules.errors import SqlRulesError, SqlRulesWarning
from sqlrules.formats.document import from_json
from sqlrules.listener import Listener

PAYMENTS = """
CREATE TABLE t AS SELECT
    i AS id,
    i * 37 % 1000 AS amount,
    CASE WHEN amount > 950 THEN 'ZZ' ELSE ['US', 'US', 'GB', 'XX'][1 + i // 3 % 4] END AS country,
    DATE '2024-01-01' + (i % 90)::INTEGER AS day,
    CASE WHEN amount > 900 OR (amount < 600 AND country = 'US') THEN 'fraud'
         ELSE 'not fraud' END AS kind
FROM range(600) AS numbers(i)
"""
# It holds for the stand-ins of both of its columns, and nearly all of its rows are fraud.
CONTRARY = "amount  between 400 AND 550 and Country IN ('US')"


@pytest.fixture
def payments(con):
    return con.execute(PAYMENTS)


@pytest.fixture(scope="module")
def model():
    with empty_database() as con:
        keep = ["amount > 900 THEN fraud", f"IF {CONTRARY} THEN kind = 'not fraud'"]
        return sqlrules.learn(con.execute(PAYMENTS), "t", "kind", keep=keep)


def kept(model):
    return [(rule.kept, rule.label) for rule in model.rules if rule.kept]


def test_kept_rules_stay_as_they_are(model, payments):
    expected = [("amount > 900", "fraud"), (CONTRARY, "not fraud")]
    assert kept(model) == expected and model.kept_first == model.rules[:2]
    assert model.rules[1].strength == 0 < model.rules[1].domain_size
    assert CONTRARY in str(model)
    model.save(payments, "m")
    assert sqlrules.load(payments, "m").rules == model.rules
    assert kept(sqlrules.recount(payments, "t", "m", refit=True)) == expected


def test_only_other_rules_see_stand_ins(model, con):
    rows = [(None, "US"), (500, "new"), (500, "US"), (990, "new"), (990, None)]
    create(con, "u", "amount INTEGER, country VARCHAR", rows)
    found = model.classify(con, "u", rule_ids=True).select("prediction, match_kind, rule_ids")
    *imputed, contrary, unseen, missing = found.fetchall()
    assert [row[:2] for row in imputed] == [("fraud", "imputed")] * 2
    assert contrary == ("not fraud", "complete", "2")
    assert unseen == missing == ("fraud", "complete", "1")
    for unknown in (None, "null"):
        bare = con.sql(f"SELECT {model.to_case(unknown=unknown)} FROM u").fetchall()
        assert bare == model.classify(con, "u", unknown=unknown).select("prediction").fetchall()


def test_exports_read_as_written(model):
    assert "WHEN amount BETWEEN 400 AND 550 AND country IN ('US') THEN" in model.to_case("postgres")


@pytest.mark.parametrize("text", ["amount > 5", "1 = 1) OR (SELECT 1", "amount > 900 /* x */"])
def test_stored_text_is_never_passed_on(model, text):
    edited = replace(model, rules=(replace(model.rules[0], kept=text), *model.rules[1:]))
    assert edited.to_case() == model.to_case()


def test_recount_drops_a_text_that_is_not_what_the_rule_tests(model, payments):
    edited = replace(model, rules=(replace(model.rules[0], kept="amount > 5"), *model.rules[1:]))
    with pytest.warns(SqlRulesWarning, match="rule 1 is no longer kept"):
        assert kept(edited.recount(payments, "t")) == kept(model)[1:]


def test_an_edited_rule_is_an_ordinary_one(model):
    document = json.loads(model.to_json())
    document["rules"][0]["conditions"][0]["value"] = "800"
    first = from_json(json.dumps(document)).rules[0]
    assert not first.kept and not first.conditions[0].as_given


@pytest.mark.parametrize(
    ("keep", "message"),
    [
        ("amount > 1 AND lower(country) = 'x' THEN fraud", "\"lower(country) = 'x'\""),
        ("id > 1 and (amount<5 or amount>9) THEN fraud", '"amount<5 or amount>9"'),
        ("amount NOT BETWEEN 1 AND 2 THEN fraud", "each side of an OR"),
        ("amount > id THEN fraud", '"amount > id"'),
        ("amount > 1 + 2 THEN fraud", '"amount > 1 + 2"'),
        ("1 < amount < 5 THEN fraud", '"1 < amount < 5"'),
        ("id IN (SELECT 1) THEN fraud", '"id IN (SELECT 1)"'),
        ("id > 1; DROP TABLE t THEN fraud", "not a SQL comparison"),
        ("country LIKE 'X%' THEN fraud", "\"country LIKE 'X%'\""),
        ("country = XX THEN fraud", "single quotes"),
        ("country = 7 THEN fraud", "single quotes"),
        ("country > 'M' THEN fraud", "no order"),
        ("country = 'XX THEN fraud", "check its quotes"),
        ("amount = NULL THEN fraud", "IS NULL"),
        ("amount > 'high' THEN fraud", "holds integer values"),
        ("day > '01/02/2024' THEN fraud", "'2024-12-31'"),
        ("day > TIMESTAMP '2024-01-02 12:00:00' THEN fraud", "no time of day"),
        ("amont > 1 THEN fraud", "did you mean 'amount'"),
        ("kind = 'fraud' THEN fraud", "what the rules predict"),
        ("amount > 1 AND THEN fraud", "lacks a comparison"),
        ("amount > 1", '"amount > 1 THEN'),
        ("amount > 1 THEN frod", "did you mean 'fraud'"),
        (["id > 1 THEN fraud", "(1 < ID) THEN not fraud"], "repeats 'id > 1'"),
        ([f"id = {i} THEN fraud" for i in range(3)], "--max-rules 2"),
    ],
)
def test_what_cannot_be_kept_is_named(payments, keep, message):
    with pytest.raises(SqlRulesError, match=re.escape(message)):
        sqlrules.learn(payments, "t", "kind", keep=keep, max_rules=2)


def test_limits_spare_kept_rules_and_count_them(payments):
    keep, listener = "id < 0 AND day > DATE '2024-02-01' THEN fraud", Listener()
    limits = {"max_rules": 2, "max_conditions": 1, "min_strength": 20}
    model = sqlrules.learn(payments, "t", "kind", keep=keep, listener=listener, **limits)
    assert [rule.specificity for rule in model.rules] == [2, 1]
    assert any("matches no row" in note for note in listener.notes)


def test_kept_rules_may_leave_no_row(payments):
    model = sqlrules.learn(payments, "t", "kind", keep="amount >= 0 THEN fraud")
    assert [line.domain_size for line in model.lines] == [600, 0]


def test_each_fold_keeps_a_rule_on_an_excluded_column(payments):
    options = {"keep": "amount >= 0 THEN fraud", "exclude": "amount"}
    [(share,)] = payments.sql("SELECT avg((kind = 'fraud')::INTEGER) FROM t").fetchall()
    assert sqlrules.cross_validate(payments, "t", "kind", folds=2, **options).accuracy == share
