"""The bare condition of a one-class model, on real engines, against `classify`; and its scores."""

import random
from dataclasses import replace

from engines.samples import PEOPLE, classified, in_memory, people_rows
from flagging import fit_flags
from making import condition, make_list
from random_models import SYMBOLS, THRESHOLDS, TYPES, UNTIDY, create_rows, random_condition


def flagging(types, premises):
    model = make_list(types, [("yes", premise) for premise in premises], "no")
    return replace(model, only_class="yes")


def random_flags(seed):
    rng, names = random.Random(seed), [*THRESHOLDS, *SYMBOLS]
    premises = [
        [random_condition(rng, name) for name in rng.sample(names, rng.randint(1, 3))]
        for _ in range(rng.randint(1, 3))
    ]
    model = flagging({name: TYPES[name] for name in names}, premises)
    attributes = (replace(a, untidy=a.name in UNTIDY) for a in model.attributes)
    return replace(model, attributes=tuple(attributes))


def test_it_selects_the_rows_that_classify_flags(database):
    create_rows(database)
    sizes = set()
    for seed in range(4 if database.name == "spark" else 25):
        model = random_flags(seed)
        answers = classified(model, database, "t")
        flagged = sorted(row["id"] for row in answers if row["prediction"] == "yes")
        where = model.to_where(database.name)
        selected = database.column(f"SELECT id FROM t WHERE id % 5 > 0 AND {where} ORDER BY id")
        assert selected == [i for i in flagged if i % 5], where
        assert database.count(f"t WHERE {model.to_case(database.name)} = 'yes'") == len(flagged)
        sizes.add(len(flagged))
    assert len(sizes) > 2


def test_a_thousand_rules_fit_an_engines_default_depth(database):
    database.create("t", {"x": "INTEGER"}, [(1,), (2,), (2_398,), (None,)])
    model = flagging({"x": "INTEGER"}, [[condition("x", "=", 2 * i)] for i in range(1_200)])
    assert database.count(f"t WHERE {model.to_where(database.name)}") == 2


def test_it_is_counted_and_scored_as_on_duckdb(database):
    local, rows = in_memory(), people_rows(300)
    for each in (local, database):
        each.create("t", PEOPLE, rows)
    premises = [[condition("age", ">", 55)], [condition("region", "<>", rows[0][2])]]
    model = fit_flags(local.connection, "t", "outcome", rows[0][3], premises)
    assert model.recount(database.connection, "t").lines == model.lines
    found, expected = (model.evaluate(d.connection, "t", by="id % 3") for d in (database, local))
    assert found == expected
    assert found.rules[1].standing.added.rows < found.rules[1].standing.alone.rows
