import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sharing import empty_database
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import sqlrules
from sqlrules.sklearn import RuleClassifier


@parametrize_with_checks([RuleClassifier(), RuleClassifier("ordered")])
def test_estimator_checks(estimator, check, monkeypatch):
    # They fit and predict hundreds of times. The other tests open the estimator's own database.
    monkeypatch.setattr("sqlrules.sklearn._connect", empty_database)
    check(estimator)


@pytest.mark.parametrize("algorithm", ["ordered", "weighted", "mlem2"])
@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, pd.DataFrame.to_numpy])
def test_mixed_columns_need_no_encoding(convert, algorithm):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(
        {
            "net pay": rng.choice([1, 2, np.nan], 400),
            "x.y": pd.Categorical(rng.choice(["red", "blue"], 400)),
            "prediction": rng.choice([True, False], 400),
            "day": pd.to_datetime(rng.choice(["2024-01-01", "2024-06-01"], 400)),
        }
    )
    late = frame["prediction"] & (frame["day"] > "2024-03-01")
    y = np.where(late | ((frame["x.y"] == "red") & (frame["net pay"] == 2)), "yes", "no")
    X = convert(frame)
    fitted = pickle.loads(pickle.dumps(RuleClassifier(algorithm).fit(X, y)))
    assert fitted.predict(X).tolist() == y.tolist()
    assert fitted.classes_[fitted.predict_proba(X).argmax(axis=1)].tolist() == y.tolist()


def test_exact_shares_agree_with_predict_on_a_tie_and_with_no_vote():
    X = [["p"], ["q"], ["r"], ["s"], ["s"]]
    fitted = RuleClassifier("lem2").fit(X, ["a", "b", "b", "b", "b"])
    assert fitted.predict_proba([["unseen"]]).tolist() == [[0.2, 0.8]]
    tied = RuleClassifier("prism").fit([["p"], ["p"], ["q"]], ["a", "b", "b"])
    assert tied.classes_[tied.predict_proba([["p"]]).argmax()] == tied.predict([["p"]])[0]


def test_predictions_keep_the_order_of_many_rows():
    X = np.random.default_rng(0).integers(0, 10, (400_000, 2))
    y = X[:, 1] > 4
    assert (RuleClassifier().fit(X[:500], y[:500]).predict(X) == y).all()


def test_grid_search_over_a_pipeline():
    X = np.random.default_rng(0).integers(0, 2, (300, 3))
    search = GridSearchCV(
        make_pipeline(SimpleImputer(), RuleClassifier()),
        {"ruleclassifier__max_rules": [1, 6]},
        cv=2,
        scoring="roc_auc",
    )
    search.fit(X, X.sum(axis=1) >= 2)
    assert search.best_params_ == {"ruleclassifier__max_rules": 6}


@pytest.mark.parametrize("algorithm", ["ordered", "weighted"])
def test_weights_move_the_answer_and_exact_learners_refuse_fractions(algorithm):
    X, y = np.zeros((40, 1)), np.array([0] * 30 + [1] * 10)
    assert RuleClassifier(algorithm).fit(X, y).predict([[0]]) == [0]
    assert RuleClassifier(algorithm).fit(X, y, sample_weight=1 + 4 * y).predict([[0]]) == [1]
    assert RuleClassifier(algorithm).fit(X, y, sample_weight=0.1 + y).predict([[0]]) == [1]
    with pytest.raises(ValueError, match="needs algorithm='weighted'"):
        RuleClassifier("mlem2").fit(X, y, sample_weight=0.5 + y)


def test_whole_weights_that_follow_the_class_are_doubted():
    X, y = np.arange(40).reshape(-1, 1), np.arange(40) % 4 == 0
    with pytest.warns(sqlrules.SqlRulesWarning) as said:
        RuleClassifier().fit(X, y, sample_weight=np.where(y, 3, 1))
    assert "balanced=True" in str(said[0].message)


def test_a_row_with_no_class_is_scored_as_wrong():
    X = pd.DataFrame({"s": ["yes", "no"] * 100})
    fitted = RuleClassifier(unknown="null").fit(X, X.s == "yes")
    rows = pd.DataFrame({"s": ["yes", "YES"]})
    assert fitted.score(rows, [True, True]) == 0.5
    assert fitted.score(rows, [True, False], sample_weight=[3, 1]) == 0.75
