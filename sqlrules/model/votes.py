"""How much each rule votes, under LERS's switches or with fitted weights."""

import math
from collections import Counter
from dataclasses import dataclass, replace
from enum import StrEnum
from fractions import Fraction

from sqlrules.errors import OptionError
from sqlrules.model.rules import Rule, RuleModel


class Unknown(StrEnum):
    """What a row gets for a value that training gave no evidence about."""

    TYPICAL = "typical"  # the answer for its column's stand-in
    NULL = "null"
    ERROR = "error"


@dataclass(frozen=True, kw_only=True)
class Voting:
    """The ways to change the vote without learning again. Each is the option of that name."""

    specificity: bool = True
    matching_factor: bool = True
    probability: bool = False
    support: bool = True
    closed_range: bool | None = None  # None: as the model has it
    lers_marks: bool = False
    unknown: str | None = None

    def __post_init__(self) -> None:
        if self.unknown not in (None, *Unknown):
            raise OptionError(f"--unknown is typical, null or error, not {self.unknown!r}")

    @property
    def policy(self) -> Unknown:
        return Unknown(self.unknown or Unknown.TYPICAL)

    def applied_to(self, model: RuleModel) -> RuleModel:
        if not model.is_weighted:
            if self.unknown:
                raise OptionError("--unknown does not apply to exact rules, which follow LERS")
        elif self != Voting(unknown=self.unknown):
            raise OptionError("LERS's switches, ranges and marks do not apply to a weighted model")
        if self.unknown and model.used_attributes and not model.stand_ins:
            raise OptionError("--unknown needs the model's stand-ins; run recount to give it them")
        closed_range = model.closed_range if self.closed_range is None else self.closed_range
        return replace(model, closed_range=closed_range, marks=model.marks or self.lers_marks)


class Votes:
    """Votes as integers, in units of 1 / `scale`, so that engines cannot round them apart."""

    def __init__(self, model: RuleModel, voting: Voting) -> None:
        self.voting = voting
        self.partial_matching = not model.is_weighted and model.only_class is None
        self.fractional = voting.probability or (voting.matching_factor and not voting.specificity)
        self.scale = self._common_scale(model) if self.fractional else 1

    def complete(self, rule: Rule) -> int:
        return round(self._exact(rule) * self.scale)

    def partial(self, rule: Rule, matched: int) -> int:
        """The vote of a rule that has `matched` conditions met, one at least."""
        if not self.voting.matching_factor:
            return self.complete(rule)
        return round(Fraction(self._exact(rule), rule.specificity) * self.scale) * matched

    def in_units(self, vote: int) -> int | float:
        """A vote as the `support` column shows it."""
        return vote / self.scale if self.fractional else vote

    def _exact(self, rule: Rule) -> int | Fraction:
        if rule.weight is not None:
            return rule.weight
        factor = max(rule.specificity, 1) if self.voting.specificity else 1
        if self.voting.probability:
            return Fraction(rule.strength * factor, max(rule.domain_size, 1))
        return rule.strength * factor

    def _common_scale(self, model: RuleModel) -> int:
        """The common denominator or, where that would overflow, one that serves most votes."""
        room = 2**62 // (1 + math.ceil(sum(map(self._exact, model.rules))))
        shares = (Fraction(self._exact(rule), max(rule.specificity, 1)) for rule in model.rules)
        scale, exact = 1, True
        for denominator, _ in Counter(share.denominator for share in shares).most_common():
            wider = math.lcm(scale, denominator)
            scale, exact = (wider, exact) if wider <= room else (scale, False)
        return scale if exact else scale * (room // scale)
