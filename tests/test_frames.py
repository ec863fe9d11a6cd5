import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import sqlrules

LABELS = ["a", "a", "b", "b"]
COLUMNS = {
    "category": pd.Categorical(["u", "u", "v", "v"]),
    "nan": [1.0, 2.0, 9.0, 8.0],
    "nullable integer": pd.array([1, 2, 9, 8], dtype="Int64"),
    "nullable boolean": pd.array([True, True, False, False], dtype="boolean"),
    "string": pd.array(["O'Neil", "O'Neil", "<b>", "<b>"], dtype="string"),
    "date": pd.to_datetime(["2024-01-01", "2024-01-02", "2024-06-01", "2024-06-02"]),
}


def arrow(frame):
    return pa.Table.from_pandas(frame, preserve_index=False)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas, arrow])
@pytest.mark.parametrize("kind", COLUMNS)
def test_a_frame_is_learned_classified_and_scored(con, kind, convert):
    name = 'größe "x.y"'
    frame = pd.DataFrame({name: COLUMNS[kind]}).reindex(range(5))  # adds a missing value
    frame["order"] = [*LABELS, "a"]
    frame.index = [50, 40, 30, 20, 10]
    frame = convert(frame)

    model = sqlrules.learn(con, frame, "order")
    assert [attribute.name for attribute in model.attributes] == [name]
    answers = model.classify(con, frame).select("prediction, match_kind").fetchall()
    assert answers == [*((label, "complete") for label in LABELS), ("a", "none")]
    assert model.evaluate(con, frame).accuracy == 1
    assert con.sql("SHOW ALL TABLES").fetchall() == []


def test_a_notebook_shows_an_escaped_table(con):
    frame = pd.DataFrame({"<i>": ["<b>", "z"], "y": ["{{ x }}", "</table>"]})
    html = sqlrules.learn(con, frame, "y")._repr_html_()
    assert "&#34;&lt;i&gt;&#34; = &#39;&lt;b&gt;&#39;" in html
    assert "{{ x }}" in html
    assert html.count("</table>") == 1


def test_a_notebook_shows_only_the_first_rules(con):
    frame = pd.DataFrame({"x": range(120), "y": [0, 1] * 60})
    html = sqlrules.learn(con, frame, "y", algorithm="lem2", include="x")._repr_html_()
    assert html.count("x = ") == 100
    assert "20 more rules" in html
