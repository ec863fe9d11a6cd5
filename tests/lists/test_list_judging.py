"""`evaluate`, `explain` and `diff` of ordered models."""

import json
import math
from dataclasses import replace

import duckdb
import pytest
from making import fit_list
from sklearn.metrics import roc_auc_score

import sqlrules


def reordered(con, model, *places):
    return fit_list(con, "customers", "outcome", [model.rules[i].conditions for i in places])


def test_scores_are_those_of_the_classified_rows(con, listed):
    scores = listed.evaluate(con, "customers", where="id >= 200", by="month % 2")
    scored = listed.classify(con, "customers", where="id >= 200", supports=True, rule_ids=True).df()
    own = [row[f"probability_{row.outcome}"] for _, row in scored.iterrows()]
    assert scores.log_loss == pytest.approx(-sum(map(math.log, own)) / 400)
    aucs = [roc_auc_score(scored.outcome == c, scored[f"probability_{c}"]) for c in listed.labels]
    assert scores.auc == pytest.approx(sum(aucs) / 3)
    assert scores.calibration
    parts = [(scores, scored), *((p, scored[scored.month % 2 == p.period]) for p in scores.periods)]
    assert [len(part.lines) for part, _ in parts] == [4, 4, 4]
    for part, rows in parts:
        for line in part.lines:
            decided = rows[rows.rule_ids == str(line.rule_id or "")]
            right = (decided.outcome == decided.prediction).sum()
            assert (line.strength, line.domain_size) == (right, len(decided))


def test_rows_with_no_prediction_count_for_no_line(con, listed):
    con.execute("UPDATE customers SET region = 'new' WHERE id < 20")
    scores = listed.evaluate(con, "customers", unknown="null")
    assert sum(line.domain_size for line in scores.lines) == scores.rows == 580


def test_evaluate_shows_the_last_line(cli, shop):
    arguments = "evaluate", shop, "customers", "--by", "region"
    assert "256   96.5%            256   96.5%  ELSE outcome = stay" in cli(*arguments).stdout
    found = json.loads(cli(*arguments, "--format", "json").stdout)
    assert (len(found["rules"]), found["last_line"]["domain_size"]) == (3, 256)
    assert ",256" in cli(*arguments, "--format", "csv").stdout


def test_an_explanation_has_one_rule(con, listed):
    scored = listed.classify(con, "customers", rule_ids=True, where="id < 80")
    expected = scored.select("id, prediction, support, probability, rule_ids").fetchall()
    found = []
    for each in listed.explain(con, "customers", where="id < 80", limit=80):
        ids = ",".join(str(rule.rule_id) for side in each.classes for rule in side.rules)
        assert ids == str(each.line.rule_id or "")
        assert all(s.support == s.base + sum(r.vote for r in s.rules) for s in each.classes)
        assert all(rule.rule_id < (each.line.rule_id or 4) for rule in each.near_misses)
        found.append((int(each.row["id"]), each.prediction, each.support, each.probability, ids))
    assert sorted(found) == sorted(expected)


def test_an_explanation_in_words(cli, shop):
    def explained(where):
        return cli("explain", shop, "customers", "--where", where, "--limit", 1).stdout

    text = explained("age > 60 AND region = 'west'")
    assert "Rule 1 is right on 160 of the 172 training rows that it decides." in text
    assert "Without it, rule 3 would give stay." in text
    text = explained("age = 40 AND region = 'north'")
    assert "No rule matches, so the last line decides." in text
    assert "rule 1 would give leave, but needs age > 60 (it is 40)" in text


def test_a_rule_that_moved_is_a_difference_though_its_numbers_are_not(con, listed):
    swapped = reordered(con, listed, 1, 0, 2)
    found = sqlrules.diff(listed, swapped, con, "customers")
    assert (len(found.reordered), len(found.changed), found.unchanged, found.moved) == (1, 1, 2, 0)
    assert not (found.added or found.removed)


def test_rules_below_a_removed_one_have_not_moved(con, listed):
    found = sqlrules.diff(listed, reordered(con, listed, 1, 2))
    assert ([rule.id for rule in found.removed], found.reordered) == ([1], ())


def test_diff_names_each_kind_of_change(cli, shop):
    with duckdb.connect(shop) as con:
        model = sqlrules.load(con)
        reordered(con, model, 1, 0, 2).save(con, "swapped")
        last = model.last_line
        replace(model, last_line=replace(last, label="leave")).save(con, "other")
        unsure = replace(last.outcome, probabilities={"stay": 0.5, "leave": 0.3, "pause": 0.2})
        replace(model, last_line=replace(last, outcome=unsure)).save(con, "unsure")
        sqlrules.learn(con, "customers", "outcome", algorithm="weighted").save(con, "weighted")
    assert "moved   1 -> 2" in cli("diff", shop, "m", "swapped").stdout
    found = json.loads(cli("diff", shop, "m", "swapped", "--format", "json").stdout)
    assert found["reordered"] == [{"before": 1, "after": 2}]
    assert "ELSE outcome = leave" in cli("diff", shop, "m", "other").stdout
    assert "-> 50.0%)" in cli("diff", shop, "m", "unsure").stdout
    assert "of 600 move" in cli("diff", shop, "m", "weighted", "customers").stdout


def test_diff_names_a_new_probability_on_a_line_with_a_new_id(cli, shop):
    with duckdb.connect(shop) as con:
        model = sqlrules.load(con)
        _, second, third = model.rules
        unsure = replace(third.outcome, probabilities=dict.fromkeys(model.labels, 1 / 3))
        rules = replace(second, id=1), replace(third, id=2, outcome=unsure)
        replace(model, rules=rules).save(con, "shorter")
    assert "-> 33.3%)" in cli("diff", shop, "m", "shorter").stdout


def test_a_recount_among_unknown_classes_keeps_shares_whole(con, listed):
    con.execute("UPDATE customers SET outcome = 'new' WHERE id % 2 = 0")
    model = listed.recount(con, "customers")
    scores = model.evaluate(con, "customers")
    assert sum(line.training_firing_rate for line in scores.lines) == pytest.approx(1)
    assert "256 rows" in model.report(con, "customers", by="month")


def test_explain_says_that_one_row_was_not_all(cli, shop):
    explained = cli("explain", shop, "customers", "--where", "id < 9", "--limit", 1)
    assert "more than 1 row meets --where" in explained.stderr
    assert "--where" not in cli("explain", shop, "customers", "--limit", 1).stderr
