"""The macro reads a file's columns with the model's types, as `classify` does."""

import gzip

import duckdb
import pytest

import sqlrules


@pytest.fixture
def learned(con, tmp_path):
    """Learns and stores a model in which neighbouring cells have different classes."""

    def learn(cells):
        path = tmp_path / "train.csv"
        path.write_text("X,y\n" + "".join(f"{c},{'ab'[i % 2]}\n" for i, c in enumerate(cells)))
        model = sqlrules.learn(con, path, "y")
        model.save(con, "m")
        return model

    return learn


def save(folder, cells, name="it's new.csv"):
    text = ("x,id\n" + "".join(f"{cell},{i}\n" for i, cell in enumerate(cells))).encode()
    (folder / name).write_bytes(gzip.compress(text) if name.endswith(".gz") else text)
    return str(folder / name)


def macro(con, argument):
    return con.execute("SELECT id, prediction, match_kind FROM sqlrules.classify_m(?)", [argument])


@pytest.mark.parametrize(
    ("trained", "cells"),
    [
        (["1.10", "1.1", "x"], ["1.10", "1.1"]),
        (["007", "7", "x"], ["7", "007"]),
        (["0x1F", "1E5", "x"], ["0x1F", "1E5"]),
        (["yes", "no", "true"], ["true", "no", "yes"]),
        (["TRUE", "FALSE"], ["true", "False", "NA"]),
        (["true", "false"], ["yes", "F", "1", "NA"]),
        (["01/02/2020", "02/01/2020", "x"], ["01/02/2020", "02/01/2020"]),
        (["9:30", "18:47"], ["9:30", "18:47"]),
        (["red", "caf\u00e9", "#1"], [" red ", "cafe\u0301", "#1", "?"]),
        (["1", "2"], ["1"] * 30_000 + ["1.4", "1.6"]),
        (["1.5", "2.5"], ["NA", "?", " 2.5", "#N/A", "inf"]),
        ([2**53, 2**53 + 1], [2**53, 2**53 + 1, "NA"]),
        (["2020-01-01", "2020-01-03"], ["2020-01-01 23:00:00", "NA", "infinity"]),
        (["2020-01-01 10:00:00", "2020-01-01 12:00:00"], ["2020-01-01 10:00:00-02:00"]),
    ],
    ids=lambda cells: str(cells[0]),
)
def test_it_agrees_with_classify(con, tmp_path, learned, trained, cells):
    con.execute("SET TimeZone = 'Asia/Tokyo'")
    model, path = learned(trained), save(tmp_path, cells)
    expected = model.classify(con, path).select("id, prediction, match_kind").fetchall()
    assert macro(con, path).fetchall() == expected


@pytest.mark.parametrize(
    ("trained", "cell"),
    [(["2020-01-01", "2020-02-01"], "01/02/2020"), ([1, 2], "two"), ([2**53, 2**53 + 1], "1.5")],
)
def test_a_cell_that_it_cannot_read_is_named(con, tmp_path, learned, trained, cell):
    learned(trained)
    with pytest.raises(duckdb.Error, match=f"column X holds .*{cell}"):
        macro(con, save(tmp_path, [cell])).fetchall()


def test_it_takes_patterns_lists_and_bare_names(con, tmp_path, learned):
    learned(["1.10", "1.1", "x"])
    paths = [save(tmp_path, ["1.10"], "a1.csv.gz"), save(tmp_path, ["1.1"], "a2.csv.gz")]
    con.execute("CREATE TABLE t AS SELECT '1.10' AS x, 0 AS id")
    first, second = (0, "a", "complete"), (0, "b", "complete")
    assert macro(con, paths).fetchall() == [first, second]
    assert macro(con, str(tmp_path / "a*.csv.gz")).fetchall() == [first, second]
    assert macro(con, ["t", "t"]).fetchall() == [first, first]
    query = "WITH u AS (FROM t) SELECT prediction FROM sqlrules.classify_m(u)"
    assert con.sql(query).fetchall() == [("a",)]
