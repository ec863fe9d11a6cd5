import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sqlrules.cases.profile import profile
from sqlrules.errors import InputError
from sqlrules.formats.lers_data import read_lers_data
from sqlrules.listener import Listener
from sqlrules.options import Options

QUIRKS = (
    "! made by a program\r\n<x a a a d> ! roles\r\n[ id mass[kg] size\r\n  flag verdict]\r\n"
    "1 4.600 1..2 true +! glued\r\n2 - <5 * -\r\n3 ?\r\n -3..-1 false - "
)


@pytest.mark.parametrize("name", ["t.d", "t.txt"])
def test_a_file_with_every_quirk(read, name):
    found = read(QUIRKS, name)
    assert found.rows == [
        (1, 4.6, "1..2", "true", "+"),
        (2, None, "<5", "*", "-"),
        (3, None, "-3..-1", "false", "-"),
    ]
    assert (found.table.marks, found.table.target) == (True, "verdict")


def test_ignored_columns_are_passed_on_but_not_learned_from(read):
    table = read(QUIRKS, "t.d").table
    training = profile(table, "verdict", Options(algorithm="mlem2"), Listener())
    assert [attribute.name for attribute in training.attributes] == ["mass[kg]", "size", "flag"]


def test_the_decision_column(read):
    assert read("< d a >[ y a ] 1 2 - *", "t.d").rows == [("1", 2), ("-", None)]
    assert read("[ a y ] NA 1 2 2", "t.d").rows == [("NA", 1), ("2", 2)]
    assert read_lers_data("[ a y ]").decision == "y"
    assert read_lers_data("< a a > [ a b ]").decision is None


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: expected the column names"),
        ("! note\n< a d >\n1 2", "line 3: expected the column names"),
        ("< a d >\n[ a y\n1 2", "line 2: expected the column names"),
        ("\n< a q >\n[ a y ]", "line 2: between < and >"),
        ("< d d >\n[ a y ]", "line 1: between < and >"),
        ("< a a d >\n[ a y ]", "line 1: < > declares 3"),
        ("\n[ a a ]", "line 2: two columns"),
        ("[ a b y ]\n1 2 3\n4 5\n6 7 8\n", "line 3: a case needs 3"),
        ("[ a b y ]\r1 2\r3\r4 5 6 7\r", "line 4: a case needs 3"),
    ],
)
def test_an_error_names_its_line(text, message):
    with pytest.raises(InputError, match=message):
        read_lers_data(text)


TOKEN = st.text("ab1.-*?<>,\"'é", min_size=1, max_size=4)
GAP = st.sampled_from([" ", "\t", "\n", "\r\n", "\r", " ! [a] <d>\n", "!\r"])


@settings(derandomize=True, deadline=None)
@given(st.lists(TOKEN, min_size=1, max_size=4, unique=True), st.data())
def test_layout_does_not_matter(names, data):
    rows = data.draw(
        st.lists(st.lists(TOKEN, min_size=len(names), max_size=len(names)), max_size=4)
    )
    tokens = ["<", *"a" * (len(names) - 1), "d", ">", "[", *names, "]"]
    tokens += [value for row in rows for value in row]
    found = read_lers_data("".join(token + data.draw(GAP) for token in tokens))
    assert (list(found.names), list(map(list, found.rows))) == (names, rows)


@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.text("<>[]adx1! \n\r", max_size=30))
def test_any_text_parses_or_names_a_line(text):
    try:
        found = read_lers_data(text)
    except InputError as error:
        assert str(error).startswith("line ")
    else:
        assert all(len(row) == len(found.names) for row in found.rows)
