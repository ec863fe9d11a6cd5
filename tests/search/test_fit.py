"""The weights' fit against scikit-learn's, and what it fetches."""

import numpy as np
import pytest
from generated import assert_counts_are_true, create, learner, noisy, numbers
from sklearn.linear_model import LogisticRegression

from sqlrules import tuning
from sqlrules.engines.workspace import Workspace
from sqlrules.learners.weighted.regression import Regression, switched


def regression(true_weights):
    rng = np.random.default_rng(0)
    columns = np.vstack([np.ones(200), rng.random((len(true_weights), 200)) < 0.4])
    rows = rng.integers(1, 20, 200)
    hits = rng.binomial(rows, 1 / (1 + np.exp(-np.array([-1, *true_weights]) @ columns)))
    fitted = Regression(columns, hits * 1.0, rows * 1.0, np.zeros(200))
    return fitted, np.ones(len(columns), bool), np.zeros(len(columns))


def test_weights_are_those_of_ridge_logistic_regression():
    fitted, everyone, zeros = regression([2, 0.5, -1])
    peer = LogisticRegression(alpha=tuning.RIDGE, tol=1e-10).fit(
        np.tile(fitted.columns[1:].T, (2, 1)),
        np.repeat([1, 0], 200),
        sample_weight=np.append(fitted.hits, fitted.rows - fitted.hits),
    )
    found = fitted.solve(everyone, zeros, 1e-10).weights
    assert found == pytest.approx([*peer.intercept_, *peer.coef_[0]], abs=1e-4)


def test_a_rule_that_would_vote_against_its_class_is_dropped():
    fitted, everyone, zeros = regression([2, 0.5, -1])
    assert fitted.solve_positive(everyone, zeros, 1e-6).active.tolist() == [True, True, True, False]


def test_the_estimates_of_adding_and_dropping_are_near_the_truth():
    fitted, everyone, zeros = regression([2, 0.4, 1])
    whole = fitted.solve(everyone, zeros, 1e-10)
    without = fitted.solve(switched(everyone, 2), zeros, 1e-10)
    lost = pytest.approx(without.loss - whole.loss, rel=0.05)
    assert fitted.gains_of_adding(without)[2] == lost
    assert fitted.losses_of_dropping(whole)[0][2] == lost


def test_what_is_fetched_stops_growing_with_the_table(con, monkeypatch):
    for name, rows in {"WHOLE_ROWS": 2_000, "SAMPLE_ROWS": 1_000, "MOST_PATTERNS": 100}.items():
        monkeypatch.setattr(tuning, name, rows)
    fetched, arrays, patterns = [], Workspace.arrays, []

    def counting(workspace, sql, tables):
        found = arrays(workspace, sql, tables)
        fetched.append(len(next(iter(found.values()))))
        if "FROM patterns\n    WHERE concept" in sql:
            patterns.append(workspace.fetch("SELECT count(*) FROM patterns")[0][0])
        return found

    monkeypatch.setattr(Workspace, "arrays", counting)
    largest = []
    for rows in (20_000, 320_000):
        create(con, "t", rows, f"{numbers(6)}, {noisy('x0 + x1 + x2 + x3 + x4 + x5 > 3')}")
        fetched.clear()
        model = learner("weighted")(con, max_cuts=5)
        assert fetched[-1] < 150 < patterns[-1] / 5
        assert_counts_are_true(con, model)
        largest.append(max(fetched))
    assert largest[1] < 1.5 * largest[0] < 10_000
