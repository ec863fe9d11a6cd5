import json
from dataclasses import replace

import pytest
from making import HOBBY, condition, create_customers, make_model

import sqlrules


@pytest.mark.parametrize(
    ("algorithm", "switches"),
    [
        ("weighted", {}),
        ("prism", {}),
        ("prism", {"probability": True, "specificity": False}),
        ("prism", {"matching_factor": False}),
        ("prism", {"support": False}),
    ],
)
def test_votes_add_up_to_the_classified_answer(con, algorithm, switches):
    create_customers(con, 300)
    model = sqlrules.learn(con, "customers", "outcome", algorithm=algorithm, where="id < 150")
    answers = model.classify(con, "customers", **switches)
    expected = answers.select("prediction, support, match_kind, tie").fetchall()
    found = model.explain(con, "customers", limit=300, **switches)
    assert [(e.prediction, e.support, e.match_kind, e.tie) for e in found] == expected
    assert len({e.match_kind for e in found}) > 1
    combine = max if switches.get("support") is False else sum
    for explanation in found:
        assert explanation.classes[0].label == explanation.prediction
        for side in explanation.classes:
            assert side.base + combine([0, *(r.vote for r in side.rules)]) == pytest.approx(
                side.support
            )


def test_in_words(cli, db):
    cli("learn", db, HOBBY, "--target", "Hobby")
    said = cli(
        "explain", db, "-", "--where", "Gender = 'male'", input="Age,Gender\n,male\n1,x\n"
    ).stdout
    assert said.splitlines()[:6] == [
        "Row 1: Age = missing, Gender = male",
        "Prediction: Hobby = fishing. No rule matches completely, so each rule votes with the "
        "conditions that do hold.",
        "  fishing: support 2",
        "    +2 from rule 3, right on 2 of the 2 training rows that it matches",
        "      missed: Age <= 40 (it is missing)",
        "      met: Gender = male (it is male)",
    ]
    assert "no row" in cli("explain", db, HOBBY, "--where", "Age > 99", status=1).stderr
    result = cli("explain", db, HOBBY, "--limit", 2, "--format", "json")
    assert (len(json.loads(result.stdout)), "--limit" in result.stderr) == (2, True)


def test_rules_are_paired_by_what_they_say(con):
    low, high, red = condition("x", "<=", 1), condition("x", ">=", 5), condition("s", "=", "red")
    types = {"x": "BIGINT", "s": "VARCHAR"}
    before = make_model(
        types, ["a", "b"], [("a", [low, red], 1), ("b", [high], 1), ("a", [red], 1)]
    )
    moved = condition("x", ">=", 8)
    after = make_model(
        types, ["a", "b"], [("b", [moved], 1), ("a", [red, low], 1), ("b", [low], 1)]
    )
    con.execute("CREATE TABLE t AS SELECT range AS x, 'blue' AS s FROM range(10)")
    found = sqlrules.diff(before, after, con, "t")
    assert [(old.id, new.id) for old, new in found.changed] == [(2, 1)]
    assert ([r.id for r in found.removed], [r.id for r in found.added], found.unchanged) == (
        [3],
        [3],
        1,
    )
    assert [(m.before, m.after, m.rows) for m in found.moves] == [("b", "a", 3), ("a", "b", 2)]
    assert (found.rows, found.moved) == (10, 5)


def test_a_dropped_condition_is_a_change():
    low, red = condition("x", "<=", 1), condition("s", "=", "red")
    before = make_model({"x": "BIGINT", "s": "VARCHAR"}, ["a"], [("a", [low, red], 1)])
    after = replace(before, rules=(replace(before.rules[0], conditions=(red,)),))
    assert sqlrules.diff(before, after).changed == ((before.rules[0], after.rules[0]),)
