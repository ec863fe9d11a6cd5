"""What the page says about each rule and each attribute."""

from __future__ import annotations

from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sqlrules.model import Rule, RuleModel
from sqlrules.report.shifts import Share, coverage_shift, precision_shift

if TYPE_CHECKING:
    from sqlrules.judging.evaluation import Evaluation, PeriodScore


@dataclass(frozen=True)
class Numbers:
    """A rule on one set of rows."""

    coverage: Share
    precision: Share

    @classmethod
    def of(cls, strength: int, domain_size: int, rows: int) -> Numbers:
        return cls(Share(domain_size, rows), Share(strength, domain_size))


@dataclass(frozen=True)
class RuleRow:
    rule: Rule
    place: int  # of its class, in class order
    training: Numbers
    scored: Numbers | None

    @property
    def flags(self) -> list[str]:
        """The reasons to look at this rule."""
        if self.scored is None:
            return []
        flags = []
        if precision_shift(self.training.precision, self.scored.precision) < 0:
            flags.append("less precise")
        if shift := coverage_shift(self.training.coverage, self.scored.coverage):
            flags.append("fires more" if shift > 0 else "fires less")
        return flags


@dataclass(frozen=True)
class Influence:
    attribute: str
    share: float | None
    rules: int


def training_rows(model: RuleModel) -> int:
    """The rows that the rules' numbers were counted on: 0 if, as in a LERS file, nothing says."""
    return sum(concept.cases for concept in model.classes)


def numbers_in(scored: Evaluation | PeriodScore) -> dict[int, Numbers]:
    return {r.rule_id: Numbers.of(r.strength, r.domain_size, scored.rows) for r in scored.rules}


def rule_rows(model: RuleModel, evaluation: Evaluation | None) -> list[RuleRow]:
    places = {label: place for place, label in enumerate(model.labels)}
    scored = numbers_in(evaluation) if evaluation else {}
    rows = training_rows(model)
    return [
        RuleRow(r, places[r.label], Numbers.of(r.strength, r.domain_size, rows), scored.get(r.id))
        for r in map(model.as_read, model.rules)
    ]


def influences(model: RuleModel) -> list[Influence]:
    """Each attribute's share of the votes cast in training, the largest first."""
    votes: defaultdict[str, float] = defaultdict(float)
    rules: Counter[str] = Counter()
    for rule in model.rules:
        names = dict.fromkeys(condition.attribute for condition in rule.conditions)
        for name in names:
            votes[name] += rule.vote * rule.domain_size / len(names)
            rules[name] += 1
    total = sum(votes.values())
    ranked = sorted(votes, key=lambda name: (-votes[name], -rules[name], name))
    return [Influence(name, votes[name] / total if total else None, rules[name]) for name in ranked]
