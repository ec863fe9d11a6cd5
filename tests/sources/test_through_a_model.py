"""Learning from one file and classifying another."""

import pytest

import sqlrules
from sqlrules.formats.files import read_text


@pytest.fixture
def learn(con, save):
    return lambda text: sqlrules.learn(con, save(text, "train.csv"), target="y", algorithm="mlem2")


def predictions(model, con, source):
    return [label for (label,) in model.classify(con, source).select("prediction").fetchall()]


def test_text_that_looks_typed_in_one_file_keeps_the_models_type(learn, con, save):
    model = learn("code,Y\n1.10,yes\n1.1,no\nF,no\n")
    assert predictions(model, con, save("CODE\n1.1\n1.10\n")) == ["no", "yes"]


def test_capital_booleans_match_a_boolean_column(learn, con):
    model = learn("windy,y\nTRUE,a\nFALSE,b\nFALSE,b\n")
    assert predictions(model, con, con.sql("SELECT unnest([true, false]) AS windy")) == ["a", "b"]


def test_a_files_own_cells_come_out_unchanged(learn, con, save, tmp_path):
    model = learn("x,y\n1,a\n9,b\n")
    source = save("x,version,zip,n\n2.50,1.10,007,1\nNA,1.1,12,2\n")
    model.classify(con, source, output=tmp_path / "out.csv")
    lines = read_text(tmp_path / "out.csv").splitlines()[1:]
    assert [line.split(",")[:4] for line in lines] == [
        ["2.50", "1.10", "007", "1"],
        ["NA", "1.1", "12", "2"],
    ]
    typed = [row[:4] for row in model.classify(con, source).fetchall()]
    assert typed == [(2.5, "1.10", "007", 1), (None, "1.1", "12", 2)]
