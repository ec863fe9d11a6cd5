"""KS and the gains table, against SciPy and scikit-learn."""

import json
from dataclasses import replace

import duckdb
import numpy as np
import pytest
from making import condition, create_customers, customers_list, make_model
from scipy.stats import ks_2samp
from sklearn.metrics import precision_score, recall_score

import sqlrules
from sqlrules.engines.connect import engine_for, open_workspace
from sqlrules.judging.gains import Gain
from sqlrules.judging.scoring import Scoreboard
from sqlrules.model import Concept
from sqlrules.model.votes import Voting
from sqlrules.sources.open import open_table

LOANS = """
CREATE TABLE loans AS
SELECT i, (i % 10)::INTEGER AS a, (i // 10 % 7)::INTEGER AS b,
    CASE WHEN (i * 7919) % 101 < 3 * a + 2 * b THEN 'bad' ELSE 'good' END AS y
FROM range(2000) AS numbers(i)
"""


def score(steps=7):
    """A weighted model that gives the loans many different probabilities, each to many rows."""
    rules = [("bad", [condition("a", ">", k)], 1, 1, 25) for k in range(steps)]
    rules += [("bad", [condition("b", ">", k)], 1, 1, 11) for k in range(steps)]
    types = {"a": "INTEGER", "b": "INTEGER"}
    return make_model(types, ["good", "bad"], rules, "weighted", {"good": 280})


def scores_of(model, con, table, label, **options):
    rows = model.classify(con, table, supports=True, **options)
    query = f"{model.target.name} = '{label}', \"probability_{label}\""
    return map(np.array, zip(*rows.select(query).fetchall(), strict=True))


def assert_agrees(evaluation, actual, scores):
    assert evaluation.ks == pytest.approx(ks_2samp(scores[actual], scores[~actual]).statistic)
    for gain in evaluation.gains:
        taken = scores >= gain.cut_off
        assert (gain.rows, gain.cases) == (taken.sum(), actual[taken].sum())
        assert gain.precision == pytest.approx(precision_score(actual, taken))
        assert gain.recall == pytest.approx(recall_score(actual, taken))
        assert gain.lift == pytest.approx(gain.precision / actual.mean())
    assert evaluation.gains[-1].rows == len(scores)


@pytest.mark.parametrize(("positive", "label"), [(None, "bad"), ("good", "good")])
def test_a_score_with_many_ties(con, positive, label):
    con.execute(LOANS)
    model = replace(score(), positive=positive)
    evaluation = model.evaluate(con, "loans")
    assert evaluation.positive == label
    assert 10 <= len(evaluation.gains) <= 20
    assert_agrees(evaluation, *scores_of(model, con, "loans", label))


def test_a_list_has_a_line_for_each_probability_and_many_classes_need_a_positive_one(con):
    create_customers(con)
    model = customers_list(con)
    data = model.evaluate(con, "customers").to_dict()
    assert (data["positive"], data["ks"], data["gains"]) == (None, None, [])
    model = replace(model, positive="pause")
    actual, scores = scores_of(model, con, "customers", "pause")
    evaluation = model.evaluate(con, "customers")
    assert [gain.cut_off for gain in evaluation.gains] == sorted({*scores}, reverse=True)
    assert_agrees(evaluation, actual, scores)


def test_a_positive_class_beyond_those_that_get_an_auc(con):
    con.execute(LOANS)
    model = score(2)
    classes = (model.classes[0], *(Concept(f"c{k}", 1) for k in range(55)), model.classes[1])
    model = replace(model, classes=classes, positive="bad")
    assert_agrees(model.evaluate(con, "loans"), *scores_of(model, con, "loans", "bad"))


def test_folds_are_pooled(con):
    con.execute(LOANS)
    models, engine = [score(7), score(3)], engine_for(con)
    with open_workspace(engine) as workspace:
        board = Scoreboard(workspace)
        for k, model in enumerate(models):
            with open_table(
                engine, "loans", where=f"i % 3 = {k}", listener=sqlrules.Listener()
            ) as t:
                board.add(model, t, Voting())
        pooled = board.evaluation(model)
    parts = [scores_of(m, con, "loans", "bad", where=f"i % 3 = {k}") for k, m in enumerate(models)]
    assert_agrees(pooled, *map(np.concatenate, zip(*parts, strict=True)))


def test_the_models_cut_off_is_marked(cli, db):
    with duckdb.connect(db) as con:
        con.execute(LOANS)
        model = replace(score(), positive="bad", cut_off=0.17)
        model.save(con, "m")
        _, scores = scores_of(model, con, "loans", "bad")
        page = model.report(con, "loans")
        assert page.count('class="own"') == page.count("cut-off</a> of 0.17, the model finds") == 1
        assert "No row reaches" in replace(model, cut_off=0.99).report(con, "loans")
    data = json.loads(cli("evaluate", db, "loans", "--format", "json").stdout)
    (own,) = (gain for gain in data["gains"] if gain["is_model_cut_off"])
    assert own["rows"] == (scores >= 0.17).sum()
    text = cli("evaluate", db, "loans").stdout
    (line,) = (line for line in text.splitlines() if "the model's cut-off, 0.17" in line)
    assert line.split()[1] == f"{own['rows']:,}"
    assert f"{data['ks']:.4f}" in text


@pytest.mark.parametrize(
    ("cut_off", "text"),
    [(0.16669, "0.1666"), (0.3, "0.3000"), (0.000129, "0.00012"), (0, "0.0000")],
)
def test_a_printed_cut_off_leaves_no_row_out(cut_off, text):
    assert Gain(1, 1, 1, 1, cut_off, False).cut_off_text == text


def test_diff_names_a_new_cut_off(cli, db):
    with duckdb.connect(db) as con:
        score().save(con, "a")
        replace(score(), positive="bad", cut_off=0.17).save(con, "b")
    assert "0.17 for bad, which was none" in cli("diff", db, "a", "b").stdout
    data = json.loads(cli("diff", db, "a", "b", "--format", "json").stdout)
    assert data["cut_offs"]["after"] == {"positive": "bad", "cut_off": 0.17}
