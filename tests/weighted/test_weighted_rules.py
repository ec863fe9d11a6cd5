"""What holds where rules vote together: their number, their weights, and the passes they take."""

from dataclasses import replace

import pytest
from generated import SLOPE, accuracy, create, learner, noisy, numbers, predicates

from sqlrules.engines.duckdb import DuckDBEngine
from sqlrules.model import Comparison, Condition, Operator, Rule

learn = learner("weighted")


@pytest.mark.parametrize("limit", [1, 4])
def test_max_rules(con, rows, limit):
    create(con, "t", rows, SLOPE)
    model = learn(con, max_rules=limit)
    assert len(model.rules) == limit
    assert accuracy(con, model) > 0.63


def test_no_condition_is_redundant(con, rows):
    create(con, "t", rows, f"{numbers(2)}, x0 * 2 AS twice, {noisy('x0 + x1 > 1')}")
    model = learn(con)
    longer = [rule for rule in model.rules if rule.specificity > 1]
    shorter = [
        replace(rule, conditions=tuple(c for c in rule.conditions if c is not dropped))
        for rule in longer
        for dropped in rule.conditions
    ]
    assert shorter
    numbered = tuple(replace(rule, id=i) for i, rule in enumerate(shorter, start=1))
    for rule, sql in zip(shorter, predicates(con, replace(model, rules=numbered)), strict=True):
        assert (
            con.execute(f"SELECT count(*) FROM t WHERE {sql}").fetchall()[0][0] > rule.domain_size
        )


@pytest.mark.parametrize("label", ["x0 > 0.5", "floor(x0 * 3)::INTEGER"])
def test_refit_restores_weights_and_keeps_every_rule(con, label):
    create(
        con, "t", 2_000, f"{numbers(2)}, {label.replace('x0', '(x0 * 0.8 + u(-1) * 0.2)')} AS class"
    )
    model = learn(con)
    never = Condition("x0", (Comparison(Operator.GT, 5.0),))
    rules = [replace(rule, weight=None, strength=0) for rule in model.rules]
    rules.append(Rule(len(rules) + 1, model.labels[0], (never,)))
    refitted = replace(model, rules=tuple(rules)).recount(con, "t", refit=True)
    *kept, useless = refitted.rules
    assert (useless.weight, useless.domain_size) == (1, 0)
    assert [rule.strength for rule in kept] == [rule.strength for rule in model.rules]
    losses = [each.evaluate(con, "t").log_loss for each in (model, refitted)]
    assert losses[1] == pytest.approx(losses[0], abs=0.005)


def test_passes_do_not_grow_with_the_rules_and_leave_nothing(con, monkeypatch, small_samples):
    create(con, "t", 30_000, f"{numbers(3)}, {noisy('x0 + x1 + x2 > 1.5')}")
    statements, render = [], DuckDBEngine.sql
    monkeypatch.setattr(
        DuckDBEngine, "sql", lambda *a: statements.append(render(*a)) or statements[-1]
    )
    assert len(learn(con).rules) > 10
    assert 4 <= len({sql for sql in statements if '"t" AS' in sql and "CREATE" not in sql}) <= 6
    assert con.execute("SELECT table_name FROM duckdb_tables()").fetchall() == [("t",)]
