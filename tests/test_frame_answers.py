"""Columns of Python objects, and answers that stay with their rows."""

import warnings
from datetime import date, datetime, timedelta, timezone
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import sqlrules
from sqlrules.errors import InputError, OptionError
from sqlrules.sklearn import RuleClassifier

ROWS = 5_000  # more than DuckDB looks at
NOON = datetime(2020, 1, 1, 12)


def objects(usual, odd):
    """The odd value is in row 7, and three kinds of missing value follow it."""
    cells = [usual] * ROWS
    cells[7:11] = odd, None, np.nan, pd.NA
    return pd.DataFrame({"x": pd.Series(cells, dtype=object), "y": np.arange(ROWS) == 7})


@pytest.mark.parametrize(
    ("usual", "odd", "type_name", "text"),
    [
        (6, 5.6, "DOUBLE", "5.6"),
        (6, np.float32(5.6), "DOUBLE", "5.6"),
        (6, Decimal("5.6"), "DECIMAL(2,1)", "5.6"),
        (Decimal("5.6"), Decimal("5.61"), "DECIMAL(3,2)", "5.61"),
        (Decimal("5.6"), Decimal("Infinity"), "DOUBLE", "inf"),
        (1, 2**40, "BIGINT", str(2**40)),
        (2**53, 2**53 + 1, "BIGINT", str(2**53 + 1)),
        (1, 2**70 + 1, "HUGEINT", str(2**70 + 1)),
        (0.5, 2**53 + 1, "DECIMAL(17,1)", f"{2**53 + 1}.0"),
        (True, False, "BOOLEAN", "false"),
        (True, 2, "INTEGER", "2"),
        (1, "3+", "VARCHAR", "3+"),
        ("a", 1.0, "VARCHAR", "1"),
        (NOON.date(), date(2021, 1, 1), "DATE", "2021-01-01"),
        (NOON.date(), NOON, "TIMESTAMP", "2020-01-01 12:00:00"),
        (NOON, NOON.replace(tzinfo=timezone(timedelta(hours=2))), "TIMESTAMPTZ", "2020-01-01 19"),
    ],
    ids=repr,
)
def test_every_object_counts_towards_the_type(con, usual, odd, type_name, text):
    con.execute("SET TimeZone = 'Asia/Tokyo'")
    frame = objects(usual, odd)
    model = sqlrules.learn(con, frame, "y", algorithm="lem2")
    assert model.attribute["x"].type == type_name
    rows = model.classify(con, frame).select("x::TEXT, prediction").fetchall()
    assert rows[7][0].startswith(text)
    assert rows[8:11] == [(None, False)] * 3
    assert [row[1] for row in rows] == list(frame["y"])
    assert frame["x"].dtype == object


@pytest.mark.parametrize("convert", [pd.DataFrame, np.asarray])
def test_the_estimator_reads_every_object(convert):
    frame = objects(Decimal(6), 5.6)
    X = convert(frame[["x"]])
    assert list(RuleClassifier("mlem2").fit(X, frame["y"]).predict(X)) == list(frame["y"])


@pytest.mark.parametrize("value", ["a", True, NOON.date()])
def test_a_lone_object_among_missing_values_keeps_its_type(con, value):
    frame = objects(None, value)
    model = sqlrules.learn(con, frame, "y", algorithm="lem2")
    assert model.classify(con, frame).select("x, prediction").fetchall()[7] == (value, True)


@pytest.fixture
def frame():
    size = pd.array(range(40), dtype="Int16")
    return pd.DataFrame({"size": size, "note": "n", "y": np.where(size < 20, "small", "large")})


@pytest.fixture
def model(con, frame):
    return sqlrules.learn(con, frame, "y")


@pytest.mark.parametrize(
    "index",
    [range(40), [0, 1] * 20, pd.MultiIndex.from_product([["u", "v"], range(20)])],
    ids=["numbers", "duplicates", "two levels"],
)
def test_pandas_keeps_its_index_and_types(model, frame, index):
    shuffled = frame.set_axis(index).sample(frac=1, random_state=0)
    with warnings.catch_warnings(action="error"):
        classified = model.classify_frame(shuffled, prefix="p_")
    pd.testing.assert_frame_equal(classified[frame.columns], shuffled)
    shuffled["answer"] = classified["p_prediction"]
    assert list(shuffled["answer"]) == list(shuffled["y"])


@pytest.mark.parametrize(
    "convert", [pl.from_pandas, pa.Table.from_pandas, pa.RecordBatch.from_pandas]
)
def test_other_frames_come_back_in_their_kind_and_order(model, frame, convert):
    given = convert(frame.sample(150_000, replace=True, random_state=0, ignore_index=True))
    classified = model.classify_frame(given)
    assert type(classified) is type(given)
    assert (np.asarray(classified["prediction"]) == np.asarray(given["y"])).all()


def test_lazy_and_empty_frames(model, frame):
    lazy = model.classify_frame(pl.from_pandas(frame).lazy())
    assert lazy.collect()["prediction"].to_list() == list(frame["y"])
    assert "prediction" in model.classify_frame(frame[:0])


def test_what_a_frame_cannot_take_is_refused(model, frame):
    with pytest.raises(OptionError, match="filter the frame"):
        model.classify_frame(frame, where="size > 3")
    with pytest.raises(InputError, match="--prefix"):
        model.classify_frame(model.classify_frame(frame))
    with pytest.raises(InputError, match="not str"):
        model.classify_frame("customers")
    with pytest.raises(sqlrules.SqlRulesError, match="column size holds"):
        model.classify_frame(frame.assign(size="many"))


def test_a_relation_that_would_misalign_is_a_doubt(con, model, frame):
    with warnings.catch_warnings(action="error"):
        model.classify(con, frame)
    with pytest.warns(sqlrules.SqlRulesWarning, match="classify_frame"):
        model.classify(con, frame[::-1])


@pytest.mark.parametrize(
    "pair", [(1, 9), (0.5, 9.5), (True, False), ("a", "b"), (NOON, NOON + timedelta(9))]
)
def test_a_column_of_nothing_but_none_is_missing(con, pair):
    X = pd.DataFrame({"x": [*pair, pair[0]] * 100})
    fitted = RuleClassifier().fit(X, pair[0] == X.x)
    blanks = [pd.DataFrame({"x": [blank]}) for blank in (None, pd.NA, np.nan, pd.NaT)]
    for frame in *blanks, pa.table({"x": pa.nulls(1)}):
        with pytest.warns(sqlrules.SqlRulesWarning, match="imputed 1 of 1"):
            rows = fitted.model_.classify(con, frame).select("prediction, match_kind").fetchall()
            assert rows == [(True, "imputed")]
            assert pa.table(fitted.model_.classify_frame(frame))["prediction"].to_pylist() == [True]
            assert fitted.predict(frame).tolist() == [True]
