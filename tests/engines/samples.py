"""Tables that trip engines up, and DuckDB's answers on them for the others to equal."""

import math
import random
from dataclasses import replace
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from functools import cache

import duckdb
import pytest
from engines.databases import Database
from making import condition, make_model

import sqlrules
from sqlrules.model import Attribute, Concept, Rule
from sqlrules.model.values import to_float32

WORDS = [
    "O'Neil",
    "C:\\",
    "{{ x }}",
    "${x}",
    "100%",
    "a",
    "A",
    "a ",
    "NULL",
    "größe",
    "*/ --",
    "$1?",
]
AWKWARD = {
    "id": "INTEGER",
    "order": "FLOAT",
    "net pay": "DECIMAL(12,3)",
    'a"b': "BIGINT",
    "x.y": "DOUBLE",
    "2nd": "DATE",
    "größe": "VARCHAR",
    "n": "BOOLEAN",
    "sr__best": "TIMESTAMP",
    "label": "TIMESTAMPTZ",
    "class": "VARCHAR",
}
# In New York, the first two are both half past one.
INSTANTS = [datetime(2023, 11, 5, hour, 30, tzinfo=UTC) for hour in (5, 6, 7)]
PEOPLE = {"id": "INTEGER", "age": "INTEGER", "region": "VARCHAR", "outcome": "VARCHAR"}
ALL_ANSWERS = {"rule_ids": True, "supports": True}


def awkward_rows(count, seed):
    """Each column has a say in the class, and each is NULL now and then."""
    rng = random.Random(seed)
    rows = []
    for number in range(count):
        choices = [
            [to_float32(x) for x in (0.1, 0.2, 0.3)] + [math.nan],
            [Decimal("-1.001"), Decimal("1.002"), Decimal("1.003")],
            [2**53, 2**53 + 1, 2**53 + 2],
            [1.0, 1.0000000000000002, 1e300, math.nan],
            [date(2020, 2, 28) + timedelta(days) for days in range(3)],
            WORDS,
            [False, True],
            [datetime(2021, 3, 14, 2, 30, 0, micro) for micro in (0, 1, 999_999)],
            INSTANTS,
        ]
        picks = [rng.randrange(len(values)) for values in choices]
        cells = [v[i] if rng.random() > 0.1 else None for v, i in zip(choices, picks, strict=True)]
        score = sum(pick % 4 == 1 for pick in picks)
        rows.append((number, *cells, WORDS[min(max(score - 2, 0), 3)]))
    return rows


def people_rows(count):
    rows = []
    for i in range(count):
        age, region = 18 + i * 37 % 61, ["north", "south", "east"][(i + i // 5) % 3]
        outcome = "leave" if age > 60 or (age < 30 and region == "east") else "stay"
        rows.append((i, age if i % 31 else None, region, outcome if i % 23 else "pause"))
    return rows


TRAIN, UNSEEN = awkward_rows(40, seed=1), awkward_rows(400, seed=2)


def in_memory():
    return Database("duckdb", duckdb.connect(), ":memory:")


@cache
def reference():
    database = in_memory()
    database.create("train", AWKWARD, TRAIN)
    database.create("unseen", AWKWARD, UNSEEN)
    database.create("people", PEOPLE, people_rows(300))
    return database


@cache
def awkward_model(algorithm):
    table = "unseen" if algorithm == "weighted" else "train"
    return sqlrules.learn(reference().connection, table, "class", algorithm=algorithm, exclude="id")


def as_list(model, table):
    """The model's rules in their order, with the numbers that they have as a list."""
    listed = replace(model, algorithm="ordered", last_line=Rule(0, model.labels[0], ()))
    return listed.recount(reference().connection, table, refit=True)


@cache
def awkward_list():
    return as_list(awkward_model("mlem2"), "train")


@cache
def large_list():
    """1,200 rules, of which some near the end decide rows."""
    target = Attribute("outcome", "VARCHAR")
    classes = tuple(map(Concept, ["stay", "leave", "pause"]))
    rules = tuple(replace(rule, label="stay") for rule in large_model().rules)
    return as_list(replace(large_model(), target=target, classes=classes, rules=rules), "people")


@cache
def people_model(**options):
    return sqlrules.learn(reference().connection, "people", "outcome", **options)


@cache
def large_model():
    """1,200 rules of three conditions, which most rows match only in part."""
    rng = random.Random(3)
    rules = [
        (
            "abc"[i % 3],
            [
                condition("age", ">=", low := rng.randrange(18, 78) + 0.5, "<=", low + 1),
                condition("region", "=", rng.choice(["north", "south", "west"])),
                condition("id", ">=", first := rng.randrange(300), "<=", first + 20),
            ],
            rng.randrange(1, 50),
        )
        for i in range(1_200)
    ]
    return make_model({"age": "INTEGER", "region": "VARCHAR", "id": "INTEGER"}, "abc", rules)


def classified(model, database, table, **options):
    return database.records(model.classify(database.connection, table, **options))


def assert_same_answers(found, expected):
    """Row for row, by id. Only probabilities may differ, by the engines' last bit of EXP."""
    found, expected = (sorted(rows, key=lambda row: row["id"]) for rows in (found, expected))
    names = list(expected[0])
    assert list(found[0]) == names
    for name in ["id", *names[names.index("prediction") :]]:
        wanted = [row[name] for row in expected]
        if name.startswith("probability"):
            wanted = [p if p is None else pytest.approx(p, rel=1e-12) for p in wanted]
        assert [row[name] for row in found] == wanted, name


def by_age(label):
    return make_model(
        {"age": "INTEGER"}, ["other", label], [(label, [condition("age", ">", 50)], 1)]
    )
