"""On a noisy table of two classes, the rules rank well and give true probabilities."""

import pytest
from generated import assert_counts_are_true, create, learner, noisy, numbers

learn = learner("weighted")

RISK = "1 / (1 + exp(4.5 - 2 * x0 - x1 + x2 - 0.8 * (s = 'b')::INTEGER))"
LOANS = f"{numbers(6)}, chr(97 + i::INTEGER % 5) AS s, {RISK} AS risk, u(-1) < risk AS class"


@pytest.mark.parametrize(("rows", "least"), [(8_000, 0.88), (120_000, 0.94)])
def test_a_rare_outcome_is_ranked_nearly_as_by_its_true_risk(con, rows, least):
    create(con, "t", rows, LOANS)
    create(con, "test", 50_000, LOANS, seed=1)
    model = learn(con, exclude="risk", positive=True)
    assert {"x0", "x1", "x2", "s"} <= {attribute.name for attribute in model.used_attributes}
    assert model.condition_count < 60
    for each in (model, model.recount(con, "t", refit=True)):
        fit = "corr(risk, probability_true), regr_slope(risk, probability_true)"
        ((agreement, slope),) = each.classify(con, "test").aggregate(fit).fetchall()
        assert agreement > least
        assert slope == pytest.approx(1, abs=0.2)


def test_limits_hold_for_a_smooth_score(con):
    create(con, "t", 5_000, LOANS)
    limits = {"max_rules": 6, "max_conditions": 1, "min_strength": 40}
    model = learn(con, exclude="risk", **limits)
    assert [rule.specificity for rule in model.rules] == [1] * 6
    assert min(rule.strength for rule in model.rules) >= 40
    assert_counts_are_true(con, model)


def test_row_order_does_not_change_a_smooth_score(con):
    create(con, "t", 3_000, LOANS)
    con.execute("CREATE TABLE shuffled AS FROM t ORDER BY x5")
    models = [learn(con, table, exclude="risk") for table in ("t", "shuffled")]
    assert len(models[0].rules) > 10
    assert models[0].rules == models[1].rules


def test_noise_that_boosting_explains_away_leaves_no_rules(con):
    create(con, "t", 1_000, f"{numbers(30)}, {noisy('x1 > 0.5 AND x7 < 0.6 OR x9 > 0.8')}")
    assert {attribute.name for attribute in learn(con).used_attributes} == {"x1", "x7", "x9"}
