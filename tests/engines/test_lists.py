"""Ordered models on every engine. ClickHouse and dbt are in `test_exports`."""

import pytest
import sqlglot
from engines.samples import (
    ALL_ANSWERS,
    AWKWARD,
    UNSEEN,
    assert_same_answers,
    awkward_list,
    classified,
    large_list,
    people_model,
    reference,
)
from making import customers_list

import sqlrules
from sqlrules.syntax.dialects import sql_dialects


@pytest.mark.parametrize("unknown", ["typical", "null"])
def test_every_destination_gives_duckdbs_answers(database, unknown):
    model, options = awkward_list(), ALL_ANSWERS | {"unknown": unknown}
    database.create("unseen", AWKWARD, UNSEEN)
    expected = classified(model, reference(), "unseen", **options)
    assert len({row["rule_ids"] for row in expected}) > 5
    assert_same_answers(classified(model, database, "unseen", **options), expected)
    assert_same_answers(database.run(model.to_sql("unseen", database.name, **options)), expected)
    written = {"scored": {"into": "scored"}, "live": {"view": "live"}}
    if database.name != "spark":
        written = {"unseen": {"in_place": True}} if unknown == "null" else written
    for name, destination in written.items():
        model.classify(database.connection, "unseen", **destination, **options)
        assert_same_answers(database.run(f"SELECT * FROM {name}"), expected)


def test_1200_rules_run_with_default_settings(people):
    model = large_list()
    expected = classified(model, reference(), "people", **ALL_ANSWERS)
    assert max(int(row["rule_ids"] or 0) for row in expected) > 1_100
    model.classify(people.connection, "people", into="scored", **ALL_ANSWERS)
    assert_same_answers(people.run("SELECT * FROM scored"), expected)
    assert_same_answers(people.run(model.to_sql("people", people.name, **ALL_ANSWERS)), expected)
    assert model.recount(people.connection, "people").lines == model.lines


def test_it_is_stored_counted_and_judged_alike(people):
    con, ours = people.connection, reference().connection
    model = customers_list(ours, "people")
    model.save(con, "m")
    assert sqlrules.load(con) == model
    refitted = sqlrules.recount(con, "people", refit=True, where="id < 200")
    assert refitted.lines == model.recount(ours, "people", refit=True, where="id < 200").lines
    found, expected = (model.evaluate(each, "people", by="region") for each in (con, ours))
    assert (found.lines, found.periods) == (expected.lines, expected.periods)
    assert (found.auc, found.log_loss) == pytest.approx((expected.auc, expected.log_loss))
    found, expected = (model.explain(each, "people", where="id = 5") for each in (con, ours))
    assert found == expected
    moves = [sqlrules.diff(model, refitted, each, "people").moves for each in (con, ours)]
    assert moves[0] == moves[1]


def test_a_learned_list_counts_true_and_travels(people):
    con, ours = people.connection, reference().connection
    model = sqlrules.learn(con, "people", "outcome", algorithm="ordered")
    assert len(model.rules) >= 2
    assert model.recount(ours, "people").lines == model.lines
    assert_same_answers(
        classified(model, people, "people"), classified(model, reference(), "people")
    )
    scores = sqlrules.cross_validate(con, "people", "outcome", algorithm="ordered", folds=2)
    assert (scores.rows, scores.accuracy > 0.85) == (300, True)


@pytest.mark.parametrize("dialect", sql_dialects())
def test_every_dialect_parses_back_with_each_rule_once(dialect):
    sql = awkward_list().to_sql("t", dialect, **ALL_ANSWERS)
    assert isinstance(sqlglot.parse_one(sql.replace(r"$\{", "${"), dialect), sqlglot.exp.Select)
    assert [sql.count(f"/* rule {rule.id}: ") for rule in awkward_list().rules[:3]] == [1] * 3


def test_an_export_asks_for_no_setting_that_a_list_runs_without():
    names = "spark", "databricks", "spark2", "postgres"
    asks = {name: "SET " in awkward_list().to_sql("t", name) for name in names}
    assert asks == {"spark": False, "databricks": False, "spark2": True, "postgres": True}
    assert "wholeStage" in people_model(algorithm="weighted").to_sql("t", "spark")
