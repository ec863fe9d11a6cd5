"""LERS's vote: rules vote by their counts, and by the conditions that hold where none matches."""

import math
from collections import Counter
from collections.abc import Container, Mapping
from dataclasses import replace
from fractions import Fraction
from functools import cached_property
from typing import ClassVar

from sqlrules.errors import OptionError
from sqlrules.model import Condition, Missing, Rule, RuleModel, Value
from sqlrules.model.text import conclusion_text
from sqlrules.model.votes import Vote

_PARTLY = (
    "Where no rule matches completely, rules vote in proportion to the conditions that do hold.\n"
)


class LersVote(Vote):
    """Votes are integers, in units of 1 / `scale`, so that engines cannot round them apart."""

    classifier = "sqlrules.votes.lers_sql:LersClassifier"
    has_partial_matches = reads_marks = fits_lers_files = True
    reasons: ClassVar[Mapping[str, str]] = {
        **Vote.reasons,
        "partial": "No rule matches completely, so each rule votes with the conditions that do "
        "hold.",
    }

    @property
    def default(self) -> Value:
        labels = self.model.labels
        return next((label for label in labels if label != self.model.only_class), labels[0])

    @property
    def matches_partly(self) -> bool:
        """Not with rules for one class alone, which would then win nearly every row."""
        return self.model.only_class is None

    @property
    def fractional(self) -> bool:
        voting = self.voting
        return voting.probability or (voting.matching_factor and not voting.specificity)

    @cached_property
    def scale(self) -> int:
        """The common denominator or, where that would overflow, one that serves most votes."""
        if not self.fractional:
            return 1
        rules = self.model.rules
        room = 2**62 // (1 + math.ceil(sum(map(self._exact, rules))))
        shares = (Fraction(self._exact(rule), max(rule.specificity, 1)) for rule in rules)
        scale, exact = 1, True
        for denominator, _ in Counter(share.denominator for share in shares).most_common():
            wider = math.lcm(scale, denominator)
            scale, exact = (wider, exact) if wider <= room else (scale, False)
        return scale if exact else scale * (room // scale)

    def _exact(self, rule: Rule) -> int | Fraction:
        if rule.weight is not None:
            return rule.weight
        factor = max(rule.specificity, 1) if self.voting.specificity else 1
        if self.voting.probability:
            return Fraction(rule.strength * factor, max(rule.domain_size, 1))
        return rule.strength * factor

    def complete(self, rule: Rule) -> int:
        return round(self._exact(rule) * self.scale)

    def partial(self, rule: Rule, matched: int) -> int:
        """The vote of a rule that has `matched` conditions met, one at least."""
        if not self.voting.matching_factor:
            return self.complete(rule)
        return round(Fraction(self._exact(rule), rule.specificity) * self.scale) * matched

    def cast(self, met: Container[Condition], match_kind: str) -> dict[int, int]:
        if match_kind != "partial":
            return super().cast(met, match_kind)
        counts = ((rule, sum(c in met for c in rule.conditions)) for rule in self.model.rules)
        return {rule.id: self.partial(rule, matched) for rule, matched in counts if matched}

    def in_units(self, vote: int) -> int | float:
        return vote / self.scale if self.fractional else vote

    def check_options(self) -> None:
        if self.voting.unknown:
            raise OptionError("--unknown does not apply to exact rules, which follow LERS")

    def with_weight(self, rule: Rule, weight: int) -> Rule:
        # One that does not follow from the counts was edited, and the checksum must see that.
        return rule if weight == rule.vote else replace(rule, weight=weight)

    def to_recount(self, *, refit: bool) -> RuleModel:
        model = self.model
        if refit:
            raise OptionError(
                f"--refit fits weights, and {model.algorithm} rules vote by their counts"
            )
        return replace(model, rules=tuple(replace(rule, weight=None) for rule in model.rules))

    @property
    def otherwise(self) -> str:
        first = "partial matches vote; with none, " if self.matches_partly else ""
        return f"OTHERWISE {first}{conclusion_text(self.model, self.default)}"

    @property
    def prose(self) -> str:
        partly = _PARTLY if self.matches_partly else ""
        met = "no" if self.model.missing is Missing.LOST else "every"
        return (
            "Every rule whose conditions all hold adds its weight to its class, and the largest "
            "sum wins, so the rules' order does not matter. A weight is the training rows that the "
            f"rule got right times its number of conditions.\n{partly}"
            f"A row with no vote gets <b>{{default}}</b>.\nA missing value meets {met} condition."
        )
