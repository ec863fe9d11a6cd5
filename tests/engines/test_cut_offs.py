"""Cut-offs on every engine."""

from dataclasses import replace

import pytest
from engines.samples import ALL_ANSWERS, assert_same_answers, classified, people_model, reference

import sqlrules


def everywhere(model, database, **options):
    """The rows of `people` from a query, an export and a write."""
    yield classified(model, database, "people", **options)
    yield database.run(model.to_sql("people", database.name, **options))
    name = "scored" if database.name == "spark" else "people"
    destination = {"into": name} if database.name == "spark" else {"in_place": True}
    model.classify(database.connection, "people", **destination, **options)
    yield database.run(f"SELECT * FROM {name}")


@pytest.mark.parametrize("where", [None, "outcome <> 'pause'"])
def test_a_cut_off_gives_duckdbs_answers(people, where):
    plain = people_model(algorithm="weighted", positive="leave", where=where)
    scores = classified(plain, reference(), "people")
    # Rows stand exactly at the cut-off of two classes, which whole numbers decide.
    lowest = min(row["probability_leave"] for row in scores if row["probability_leave"] > 0.5)
    model = replace(plain, cut_off=lowest if where else 0.999)
    expected = classified(model, reference(), "people", **ALL_ANSWERS)
    assert all(
        (row["prediction"] == "leave") == (row["probability_leave"] >= model.cut_off)
        for row in expected
    )
    for found in everywhere(model, people, **ALL_ANSWERS):
        assert_same_answers(found, expected)


@pytest.mark.parametrize("algorithm", ["ordered", "weighted"])
def test_a_budget_is_counted_alike(people, algorithm):
    model = people_model(algorithm=algorithm, positive="leave", budget=0.4)
    model.save(people.connection, "m")
    refitted = sqlrules.recount(people.connection, "people", refit=True)
    assert refitted.cut_off == model.recount(reference().connection, "people", refit=True).cut_off
    predictions = [row["prediction"] for row in classified(refitted, people, "people")]
    assert 0 < predictions.count("leave") <= 120
