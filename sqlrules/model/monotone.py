"""Checks that a weighted model's probability moves one way with each of its monotone columns."""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import pairwise

from sqlrules.errors import InputError
from sqlrules.model.bands import Cells
from sqlrules.model.rules import Attribute, Comparison, Condition, Operator, Rule, RuleModel
from sqlrules.model.text import value_text


def check_monotone(model: RuleModel, *, any_weights: bool) -> None:
    """Refuse a model that some row could show not to be monotone, with these or with any weights.

    The positive class's lead over each other class must move the right way at every threshold.
    """
    for attribute in (a for a in model.used_attributes if a.monotone):
        if model.positive is None:
            raise InputError(f"column {attribute.name!r} is monotone, which needs a positive class")
        for steps in _steps(model, attribute):
            wrong = [rule for rule, step in steps.items() if step < 0]
            for rule in wrong:
                if any_weights or _least_change(steps, attribute.name, rule, model) < 0:
                    raise InputError(_complaint(model, rule, attribute))


def _steps(model: RuleModel, attribute: Attribute) -> Iterator[dict[Rule, int]]:
    """At each threshold, the rules that start or stop there: 1 if the right way, and else -1."""
    tests = {rule: _on(rule, attribute.name, own=True) for rule in model.rules}
    cells = Cells(attribute, None, model.conditions_on[attribute.name])
    met = {rule: cells.meeting_all(own) for rule, own in tests.items() if own}
    codes = tuple(Comparison(Operator.NE, code) for code in attribute.special)
    ordinary = cells.meeting(Condition(attribute.name, (*codes, Comparison(Operator.IS_NOT_NULL))))
    line = [cell for cell in cells.all if cell in ordinary]
    for below, above in pairwise(line):
        changes = {rule: (above in own) - (below in own) for rule, own in met.items()}
        yield {
            rule: attribute.monotone * (change if rule.label == model.positive else -change)
            for rule, change in changes.items()
            if change
        }


def _least_change(steps: Mapping[Rule, int], name: str, wrong: Rule, model: RuleModel) -> int:
    """At most what any row gains over a class that the wrong rule bears on."""
    rivals = {*model.labels} - {model.positive} if wrong.label == model.positive else {wrong.label}
    changes = []
    for rival in rivals:
        # Rules whose other conditions are the same fire together. Any others might not.
        totals: Counter[frozenset[Condition]] = Counter()
        for rule, step in steps.items():
            if rule.label in (model.positive, rival):
                totals[_on(rule, name, own=False)] += step * rule.vote
        changes.append(sum(min(total, 0) if rest else total for rest, total in totals.items()))
    return min(changes)


def _on(rule: Rule, name: str, *, own: bool) -> frozenset[Condition]:
    """A rule's conditions on a column, or else its others."""
    return frozenset(c for c in rule.conditions if (c.attribute == name) == own)


def _complaint(model: RuleModel, rule: Rule, attribute: Attribute) -> str:
    assert model.positive is not None
    rises = attribute.monotone > 0
    bound = "a lower" if rises == (rule.label == model.positive) else "an upper"
    return (
        f"rule {rule.id} breaks --monotone {attribute.name}:{'+' if rises else '-'}, as the "
        f"probability of {value_text(model.positive)} could {'fall' if rises else 'rise'} with "
        f"{attribute.name!r}; a rule for {value_text(rule.label)} may only give it {bound} bound"
    )
