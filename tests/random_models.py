"""Random models over awkward columns, and rows to try them on."""

import random
from dataclasses import replace
from datetime import date, datetime
from decimal import Decimal

from engines.samples import AWKWARD, INSTANTS, UNSEEN, WORDS
from making import condition, make_list, make_model, with_stand_ins

from sqlrules.model import StandIn
from sqlrules.model.values import to_float32

TYPES = AWKWARD | {"Amount": "DOUBLE", "zip": "INTEGER", "plan": "VARCHAR", "ratio": "FLOAT"}
FLOATS = [to_float32(x) for x in (0.1, 0.3, 0.7)]
MORE = [[0.1, 0.3, 2.5, None], [1, 2, 3, 9, None], ["a", "b", "?", "new", None], [*FLOATS, None]]
ROWS = [(*row, *map(random.Random(row[0]).choice, MORE)) for row in UNSEEN]
THRESHOLDS = {
    "order": [0.1, 0.2, 0.25],
    "ratio": [0.1, 0.3, 0.7],
    "net pay": [Decimal("-1.001"), Decimal("1.002"), Decimal("1.0025")],
    'a"b': [2**53, 2**53 + 1],
    "x.y": [1.0, 1.0000000000000002, 1e300],
    "Amount": [0.1, 0.3, 2.0],
    "2nd": [date(2020, 2, 29), date(2020, 3, 1)],
    "sr__best": [datetime(2021, 3, 14, 2, 30, 0, micro) for micro in (0, 1)],
    "label": [instant.replace(tzinfo=None) for instant in INSTANTS],
}
SYMBOLS = {"größe": WORDS[:-2], "n": [False, True], "zip": [1, 2, 3], "plan": ["a", "b"]}
UNTIDY = ("order", "x.y", "plan")


def random_condition(rng, name):
    if name in SYMBOLS:
        sign, values = rng.choice(["=", "<>"]), SYMBOLS[name]
        parts = [p for value in rng.sample(values, rng.randint(1, 2)) for p in (sign, value)]
    else:
        low, high = sorted(rng.sample(THRESHOLDS[name], 2))
        lower, upper = [rng.choice([">", ">="]), low], [rng.choice(["<", "<="]), high]
        parts = rng.choice([lower, upper, lower + upper])
    of_missing = [["IS NULL", None], ["IS NOT NULL", None], [*parts, "IS NULL", None]]
    return condition(name, *(rng.choice(of_missing) if rng.random() < 0.1 else parts))


def random_list(seed):
    rng, names = random.Random(seed), [*THRESHOLDS, *SYMBOLS]
    labels = rng.sample(WORDS, 6)
    rules = [
        (label, [random_condition(rng, name) for name in rng.sample(names, 2)])
        for label in labels[1:]
    ]
    model = make_list({name: TYPES[name] for name in names}, rules, labels[0])
    return with_random_stand_ins(rng, model)


def random_points(seed, labels=("good", "bad")):
    """A weighted model. Its weights are few, so that neighbouring bands often tie."""
    rng, names = random.Random(seed), [*THRESHOLDS, *SYMBOLS]
    used = rng.sample(names, 4)
    premises = [
        [random_condition(rng, name) for name in rng.choices(used, k=rng.choice([1, 1, 1, 2]))]
        for _ in range(12)
    ]
    codes = [["=", 0.3], ["=", -1.0, "=", 2.5], ["<>", 2.5], [">", 0.1, "<>", 0.3, "<>", 2.5]]
    premises += [[condition("Amount", *parts)] for parts in rng.sample(codes, rng.randint(0, 2))]
    premises += [[]] * (seed % 7 == 0)
    rules = [(rng.choice(labels), p, 0, 0, rng.choice([10, 20, 30])) for p in premises]
    types = {name: TYPES[name] for name in names}
    model = make_model(types, labels, rules, "weighted", {rng.choice(labels): 45})
    special = {"Amount": (2.5,) * (seed % 2)}
    attributes = (
        replace(a, numeric=a.name in THRESHOLDS, special=special.get(a.name, ()), untidy=True)
        for a in model.attributes
    )
    model = replace(model, attributes=tuple(attributes))
    return with_random_stand_ins(rng, model) if seed % 4 else model


def with_random_stand_ins(rng, model):
    typical = THRESHOLDS | SYMBOLS | {"order": FLOATS, "ratio": FLOATS}
    stand_ins = {
        name: StandIn(rng.choice(values), rng.random() < 0.7, tuple(sorted(SYMBOLS.get(name, ()))))
        for name, values in typical.items()
    }
    attributes = with_stand_ins(model, **stand_ins).attributes
    return replace(model, attributes=tuple(replace(a, untidy=a.name in UNTIDY) for a in attributes))


def create_rows(database):
    # Here SQLite's driver would write a time with its zone, as training would have noted.
    naive = database.name == "sqlite"
    rows = [
        [v.replace(tzinfo=None) if naive and isinstance(v, datetime) else v for v in row]
        for row in ROWS
    ]
    database.create("t", TYPES, rows)
