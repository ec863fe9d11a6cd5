"""Cut-offs and reasons on every engine."""

from dataclasses import replace

import pytest
import sqlglot
from engines.samples import (
    ALL_ANSWERS,
    AWKWARD,
    UNSEEN,
    assert_same_answers,
    awkward_list,
    awkward_model,
    classified,
    people_model,
    reference,
)

import sqlrules
from sqlrules.syntax.dialects import sql_dialects


def everywhere(model, database, table, **options):
    """The rows of a table from a query, an export and a write."""
    yield classified(model, database, table, **options)
    yield database.run(model.to_sql(table, database.name, **options))
    name = "scored" if database.name == "spark" else table
    destination = {"into": name} if database.name == "spark" else {"in_place": True}
    model.classify(database.connection, table, **destination, **options)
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
    for found in everywhere(model, people, "people", **ALL_ANSWERS):
        assert_same_answers(found, expected)


@pytest.mark.parametrize("algorithm", ["ordered", "weighted"])
def test_a_budget_is_counted_alike(people, algorithm):
    model = people_model(algorithm=algorithm, positive="leave", budget=0.4)
    model.save(people.connection, "m")
    refitted = sqlrules.recount(people.connection, "people", refit=True)
    assert refitted.cut_off == model.recount(reference().connection, "people", refit=True).cut_off
    predictions = [row["prediction"] for row in classified(refitted, people, "people")]
    assert 0 < predictions.count("leave") <= 120


def scoring(algorithm):
    model = awkward_list() if algorithm == "ordered" else awkward_model(algorithm)
    return replace(model, positive=model.labels[1], cut_off=0.02)


@pytest.mark.parametrize("algorithm", ["ordered", "weighted"])
def test_reasons_are_duckdbs(database, algorithm):
    model = scoring(algorithm)
    database.create("unseen", AWKWARD, UNSEEN)
    expected = classified(model, reference(), "unseen", reasons=4)
    assert len({row["reason_1"] for row in expected}) > 5
    assert all(row["reason_1"] for row in expected if row["prediction"] == model.positive)
    (why,) = model.explain(database.connection, "unseen", where="id = 7")
    (ours,) = model.explain(reference().connection, "unseen", where="id = 7")
    assert why.reasons == ours.reasons
    assert [score.points for score in why.scores] == [score.points for score in ours.scores]
    for found in everywhere(model, database, "unseen", reasons=4):
        assert_same_answers(found, expected)


@pytest.mark.parametrize("dialect", sql_dialects())
def test_reasons_parse_back_in_every_dialect(dialect):
    model = people_model(algorithm="weighted", positive="leave", budget=0.4)
    query = sqlglot.parse_one(model.to_sql("t", dialect, reasons=3), dialect)
    assert query.named_selects[-1].lower() == "reason_3"
