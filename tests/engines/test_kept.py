"""A kept rule selects the rows that its text selects in the engine's own WHERE."""

import random
from datetime import date, datetime
from decimal import Decimal

from engines.samples import classified

import sqlrules
from sqlrules.model.values import to_float32

TYPES = {"id": "INTEGER", "amount": "INTEGER", "ratio": "FLOAT", "fee": "DECIMAL(6,2)"}
TYPES |= {"country": "VARCHAR", "vip": "BOOLEAN", "day": "DATE", "seen": "TIMESTAMP"}
TYPES |= {"net pay": "DOUBLE", "y": "VARCHAR"}
VALUES = [
    [-5, 0, 900, 901, 2000],
    [to_float32(x) for x in (0.1, 0.3, 0.7)],
    [Decimal("1.25"), Decimal("1.26"), Decimal("-3.00")],
    ["XX", "US", "O'Neil", "a THEN b"],
    [False, True],
    [date(2024, 1, 31), date(2024, 2, 1), date(2024, 2, 2)],
    [datetime(2024, 2, 1, 11, 59), datetime(2024, 2, 1, 12, 30)],
    [0.1, 0.2, 1e9],
]
PREMISES = [
    "id IN (7, 3, 5)",
    "amount > 900.5 AND country IN ('XX')",
    "900 <= AMOUNT and (amount != 2000 and (not vip))",
    "amount BETWEEN -5 AND 0 AND country NOT IN ('US', 'O''Neil')",
    "ratio > 0.1 AND ratio <= 0.3",
    "fee >= 1.255 AND vip",
    "country = 'a THEN b' AND amount IS NULL",
    "day >= '2024-02-01' AND vip IS NOT TRUE AND fee IS NOT NULL",
    "seen < '2024-02-01 12:00:00' AND NOT (fee = -3)",
    "{net_pay} <= 0.1",
]


def test_kept_rules_decide_the_rows_of_their_text(database):
    rng = random.Random(0)
    rows = [(i, *(rng.choice([*own, None]) for own in VALUES), "ab"[i % 2]) for i in range(400)]
    database.create("t", TYPES, rows)
    premises = [text.format(net_pay=database.quote("net pay")) for text in PREMISES]
    if database.name == "spark":
        premises = [premise.replace("''", "\\'") for premise in premises]
    keep = [f"{premise} THEN {'ab'[i % 2]}" for i, premise in enumerate(premises)]
    model = sqlrules.learn(database.connection, "t", "y", keep=keep, max_rules=len(keep))
    assert [rule.kept for rule in model.rules] == premises

    lines = " ".join(f"WHEN {premise} THEN '{i}'" for i, premise in enumerate(premises, 1))
    expected = database.column(f"SELECT CASE {lines} ELSE '' END FROM t ORDER BY id")
    assert len(set(expected)) == len(premises) + 1
    found = sorted(classified(model, database, "t", rule_ids=True), key=lambda row: row["id"])
    assert [row["rule_ids"] for row in found] == expected
    bare = database.column(f"SELECT {model.to_case(database.name)} FROM t ORDER BY id")
    assert bare == [row["prediction"] for row in found]


def test_the_rest_is_learned_from_the_rows_left(database):
    rows = [(i % 50, i % 7, "ab"[i % 50 >= 40 or i % 7 == 0]) for i in range(350)]
    database.create("t", {"x": "INTEGER", "z": "INTEGER", "y": "VARCHAR"}, rows)
    model = sqlrules.learn(database.connection, "t", "y", keep="x >= 40 THEN b")
    assert [{c.attribute for c in rule.conditions} for rule in model.rules] == [{"x"}, {"z"}]
    assert model.evaluate(database.connection, "t").accuracy == 1
