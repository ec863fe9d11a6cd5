"""What an ordered model adds to a row."""

import math
import random

import pytest
from making import condition, create, fit_list, make_list

from sqlrules.compiler import lookups
from sqlrules.errors import InputError, OptionError

# `customers_list`, as a person would write it.
LINE = """CASE WHEN age > 60 THEN '1' WHEN age < 30 AND region = 'east' THEN '2'
    WHEN region IN ('east', 'west') THEN '3' ELSE '' END"""


def records(relation):
    return [dict(zip(relation.columns, row, strict=True)) for row in relation.fetchall()]


def test_the_first_rule_that_matches_decides(con, listed):
    scored = listed.classify(con, "customers", rule_ids=True)
    added = ["prediction", "support", "match_kind", "tie", "probability", "rule_ids"]
    assert scored.columns[5:] == added
    assert scored.filter(f"rule_ids <> {LINE} OR tie").fetchall() == []
    found = scored.filter("age IS NOT NULL").select("rule_ids, prediction, match_kind").distinct()
    assert sorted(found.fetchall()) == [
        ("", "stay", "none"),
        ("1", "leave", "complete"),
        ("2", "pause", "complete"),
        ("3", "stay", "complete"),
    ]


def test_a_line_counts_only_the_rows_that_it_decides(con, listed):
    for line in listed.lines:
        counts = con.execute(
            f"SELECT count(*) FILTER (outcome = ?), count(*) FROM customers WHERE {LINE} = ?",
            [line.label, str(line.id or "")],
        )
        assert counts.fetchall() == [(line.strength, line.domain_size)]
    assert (len(listed.rules), len(listed.lines)) == (3, 4)


def test_supports_are_hundredths_of_a_nat(con, listed):
    for row in records(listed.classify(con, "customers", supports=True)):
        chances = [row[f"probability_{label}"] for label in listed.labels]
        odds = [math.exp(row[f"support_{label}"] / 100) for label in listed.labels]
        assert sum(chances) == pytest.approx(1)
        assert chances == pytest.approx([each / sum(odds) for each in odds], rel=0.011)
        assert row["probability"] == row[f"probability_{row['prediction']}"] == max(chances)
        assert row["support"] == row[f"support_{row['prediction']}"]


def test_a_small_pure_line_is_not_certain(listed):
    pure = listed.rules[1]
    assert pure.precision == 1
    assert 0.5 < pure.outcome.probabilities[pure.label] < 0.98


def test_unknown_values(con, listed):
    create(con, "t", "age INTEGER, region TEXT", [(40, None), (70, "WEST"), (70, "west")])

    def answers(**options):
        scored = listed.classify(con, "t", rule_ids=True, **options)
        return scored.select("prediction, match_kind, rule_ids").fetchall()

    known = ("leave", "complete", "1")
    assert answers() == [("stay", "imputed", ""), ("leave", "imputed", "1"), known]
    assert answers(unknown="null") == [(None, "unknown", None), (None, "unknown", None), known]
    with pytest.raises(InputError, match="column region is missing"):
        answers(unknown="error")
    macro = "SELECT prediction FROM sqlrules.classify_m('t', unknown := 'null')"
    assert con.sql(macro).fetchall() == [(None,), (None,), ("leave",)]


def test_the_macro_agrees(con, listed):
    expected = listed.classify(con, "customers").fetchall()
    assert con.sql("FROM sqlrules.classify_m('customers')").fetchall() == expected


def test_a_list_with_no_rule_gives_the_tables_shares(con):
    create(con, "t", "x INTEGER, y TEXT", [(1, "a"), (2, "a"), (3, "a"), (4, "b")])
    model = fit_list(con, "t", "y", [])
    model.save(con, "m")
    for scored in model.classify(con, "t"), con.sql("FROM sqlrules.classify_m('t')"):
        found = scored.select("prediction, match_kind, probability").distinct()
        assert found.fetchall() == [("a", "none", 0.75)]
    assert "ALWAYS y = a" in str(model)
    assert model.evaluate(con, "t").accuracy == 0.75
    assert "always" in model.report(con, "t")


def test_among_many_classes_the_unlisted_share_the_rest(con):
    con.execute("CREATE TABLE t AS SELECT i % 30 AS x, 'c' || x AS y FROM range(600) AS r(i)")
    model = fit_list(con, "t", "y", [[condition("x", "=", x)] for x in range(29)])
    assert {len(line.outcome.probabilities) for line in model.lines} == {1}
    for row in records(model.classify(con, "t", supports=True, where="x IN (0, 29)")):
        chances = [row[f"probability_c{x}"] for x in range(30)]
        assert (sum(chances), min(chances) > 0) == (pytest.approx(1), True)
        assert row["prediction"] == row["y"]


@pytest.mark.parametrize("count", [61, 62, 63, 130])
def test_tables_of_bits_find_the_same_line(con, monkeypatch, count):
    rng = random.Random(count)
    cells = [(x, rng.randrange(5)) for x in rng.sample(range(count + 9), count)]
    rules = [("ab"[x % 2], [condition("x", "=", x), condition("z", ">=", z)]) for x, z in cells]
    rules[40] = ("a", [condition("z", ">", 3)])
    model = make_list({"x": "INTEGER", "z": "INTEGER"}, rules, "c")
    con.execute(f"CREATE TABLE t AS FROM range({count + 9}) AS a(x), range(5) AS b(z)")
    found = []
    for threshold in (0, math.inf):
        monkeypatch.setattr(lookups, "COMPARISONS_AN_ATTRIBUTE", threshold)
        scored = model.classify(con, "t", rule_ids=True, supports=True)
        assert ("bit_count" in scored.sql_query().lower()) == (threshold == 0)
        found.append(sorted(scored.fetchall()))
    assert found[0] == found[1]


def test_what_belongs_to_lers_is_refused(con, listed):
    with pytest.raises(InputError, match=r"cannot hold ordered rules.*--format json"):
        listed.to_lers()
    with pytest.raises(OptionError, match="do not apply to ordered"):
        listed.classify(con, "customers", specificity=False)
