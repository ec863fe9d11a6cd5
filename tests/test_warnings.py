"""What puts a result in doubt reaches a Python caller who passes no listener."""

import math
import sys
import warnings
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest
from making import create

import sqlrules
from sqlrules import SqlRulesWarning
from sqlrules.listener import FoldListener
from sqlrules.model.rules import StandIn
from sqlrules.sklearn import RuleClassifier


@pytest.fixture
def typo(tmp_path):
    """A file in which one cell keeps a column from being numbers."""
    path = tmp_path / "typo.csv"
    path.write_text("x,y\n" + "".join(f"{i},{'ab'[i > 5]}\n" for i in range(12)) + "1o,b\n")
    return path


def test_a_doubt_is_a_warning_on_the_callers_line(con, typo):
    with pytest.warns(SqlRulesWarning, match="read column 'x' as text") as caught:
        model, line = sqlrules.learn(con, typo, "y"), sys._getframe().f_lineno
    assert [(w.filename, w.lineno) for w in caught] == [(__file__, line)]
    assert str(caught[0].message) in model.origin.notes


def test_a_warning_can_be_made_an_error(con, typo):
    with warnings.catch_warnings(action="error"), pytest.raises(SqlRulesWarning):
        sqlrules.learn(con, typo, "y")
    assert con.sql("SHOW ALL TABLES").fetchall() == []


def test_a_plain_note_is_no_warning(con):
    create(con, "t", "x INTEGER, empty INTEGER, y TEXT", [(1, None, "a"), (2, None, "b")])
    with warnings.catch_warnings(action="error"):
        assert "empty" in sqlrules.learn(con, "t", "y").origin.notes[0]


def test_scoring_a_class_that_training_never_saw(con):
    create(con, "t", "x INTEGER, y TEXT", [(1, "a"), (2, "b"), (3, "c")])
    model = sqlrules.learn(con, "t", "y", where="x < 3")
    with pytest.warns(SqlRulesWarning, match="never predicts c"):
        model.evaluate(con, "t")


def test_the_estimator_warns_on_the_callers_line():
    estimator = RuleClassifier().fit(
        [[i % 10] for i in range(200)], [i % 10 > 4 for i in range(200)]
    )
    attributes = tuple(replace(a, stand_in=StandIn(4)) for a in estimator.model_.attributes)
    estimator.model_ = replace(estimator.model_, attributes=attributes)
    with pytest.warns(SqlRulesWarning, match="imputed 1 of 2 rows") as caught:
        estimator.predict([[1], [math.nan]])
    assert [warning.filename for warning in caught] == [__file__]


def test_a_worker_warns_on_the_line_that_waits_for_it():
    listener = sqlrules.Listener()
    with pytest.warns(SqlRulesWarning, match="slow") as caught, ThreadPoolExecutor(1) as pool:
        pool.submit(listener.warn, "slow").result()
    assert caught[0].filename == __file__


def test_folds_give_each_doubt_once():
    outer = sqlrules.Listener()
    folds = FoldListener(outer, ["left out 10 rows"])
    with pytest.warns(SqlRulesWarning) as caught:
        for share in ("99.1%", "100.0%"):
            folds.note("a detail")
            folds.doubt("left out 8 rows")
            folds.doubt(f"'q 1' gets {share} right")
            folds.doubt(f"'q 2' gets {share} right")
    assert outer.notes == ["'q 1' gets 99.1% right", "'q 2' gets 99.1% right"]
    assert [str(w.message) for w in caught] == outer.notes


def test_a_subclass_hears_a_doubt_through_note_and_warn(con, typo):
    heard = []

    class Mine(sqlrules.Listener):
        def note(self, text):
            heard.append("note")

        def warn(self, text):
            heard.append("warn")

    with warnings.catch_warnings(action="error"):
        sqlrules.learn(con, typo, "y", listener=Mine())
    assert heard == ["note", "warn"]


def test_the_command_line_prints_a_doubt_once(cli, db, typo):
    with warnings.catch_warnings(action="error"):
        told = cli("learn", db, typo, "--target", "y").stderr
    assert told.count("as text") == told.count("warning: read column 'x' as text") == 1
