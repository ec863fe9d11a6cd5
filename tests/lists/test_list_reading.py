"""What people read of an ordered model."""

import json

import pytest
from making import condition, create, fit_list

from sqlrules.cli import output

RARE = """CREATE TABLE t AS SELECT i // 100 AS x, 1.5::DOUBLE AS w,
    if(i % if(x = 0, 4, 100) = 0, 'yes', 'no') AS y FROM range(1000) AS r(i)"""
LOW = [[condition("x", "<", 1)]]


def test_the_table_of_rules(cli, shop):
    assert cli("rules", shop).stdout.splitlines() == [
        "id  rows   right  lift  rule",
        " 1   172   93.0%   3.5  IF age > 60 THEN outcome = leave",
        " 2    22  100.0%  12.5  ELSE IF age < 30 AND region = east THEN outcome = pause",
        " 3   150   96.7%   1.5  ELSE IF region in (east, west) THEN outcome = stay",
        "     256   96.5%   1.5  ELSE outcome = stay",
        "Lift is a rate over the class's share of all rows: stay 65.3%, leave 26.7%, pause 8.0%.",
        "Stand-ins for unknown values: region = north",
    ]
    markdown = cli("rules", shop, "--format", "markdown").stdout
    assert "|  | 256 | 96.5% | 1.5 | ELSE outcome = stay |" in markdown


def test_programs_get_the_usual_keys(cli, shop):
    rules = json.loads(cli("rules", shop, "--format", "json").stdout)
    keys = "rule_id,class,text,specificity,strength,domain_size,precision,weight"
    assert [",".join(rule) for rule in rules] == [keys] * 3
    assert cli("rules", shop, "--format", "csv").stdout.startswith(keys + "\n")


def test_a_terminal_gets_rules_folded_between_their_conditions(cli, shop, monkeypatch):
    monkeypatch.setattr(output, "_terminal_width", lambda: 60)
    lines = cli("rules", shop).stdout.splitlines()
    assert max(map(len, lines)) <= 60
    assert lines[2:4] == [
        " 2    22  100.0%  12.5  ELSE IF age < 30 AND region = east",
        "                          THEN outcome = pause",
    ]


def test_a_class_that_never_wins_reads_as_segments(con):
    con.execute(RARE)
    model = fit_list(con, "t", "y", LOW)
    never = "y = yes is never predicted; --balanced would predict a rare class"
    assert str(model).splitlines()[1:3] == [
        "1. IF x < 1 THEN y = no  (100 rows, right 75.0%, rate of yes 25.0%, lift of yes 7.4)",
        "ELSE y = no  (900 rows, right 99.0%, rate of yes 1.0%, lift of yes 0.3)",
    ]
    assert all(never in text for text in (str(model), model._repr_html_(), model.report()))
    assert all("7.4" in html for html in (model._repr_html_(), model.report()))


def test_of_many_such_classes_the_most_concentrated_are_shown(con):
    con.execute(
        "CREATE TABLE t AS SELECT i // 100 AS x, CASE WHEN i % 10 < 2 THEN 'even' || i % 10"
        " WHEN i % 10 = 2 AND x = 0 THEN 'gathered' ELSE 'usual' END AS y FROM range(1000) AS r(i)"
    )
    listing = str(fit_list(con, "t", "y", LOW))
    assert "right 70.0%, rate of gathered 10.0%, lift of gathered 10.0" in listing
    assert "3 classes are never predicted" in listing


def test_a_balanced_list_says_why_a_line_is_mostly_wrong(con):
    con.execute(RARE)
    listing = str(fit_list(con, "t", "y", LOW, balanced=True))
    assert "THEN y = yes  (100 rows, right 25.0%, lift 7.4, rate of yes 25.0%)" in listing
    assert "ELSE y = no  (900 rows, right 99.0%, lift 1.0, rate of yes 1.0%)" in listing
    assert "best answer when every class counts equally (--balanced)" in listing
    con.execute("UPDATE t SET w = 9 WHERE y = 'yes'")
    assert "when rows count by w (--weight)" in str(fit_list(con, "t", "y", LOW, weight="w"))


@pytest.mark.parametrize("page", ["_repr_html_", "report"])
def test_a_class_stays_text_in_html(con, page):
    rows = [(i // 10, "<script>x" if i < 3 else "no") for i in range(40)]
    create(con, "t", "x INTEGER, y TEXT", rows)
    html = getattr(fit_list(con, "t", "y", LOW), page)()
    assert "<script>x" not in html
    assert "ate of &#39;&lt;script&gt;x" in html


def test_learn_prints_the_list_that_it_stored(cli, shop):
    options = "--target", "outcome", "--algorithm", "ordered", "--model", "new"
    printed = cli("learn", shop, "customers", *options).stdout
    assert "  ELSE outcome = " in printed
    assert printed.endswith(cli("rules", shop, "--model", "new").stdout)
