"""The covering loop. A covered case loses weight instead of leaving the goal."""

from collections.abc import Mapping, Sequence

import numpy as np

from sqlrules.learners.weighted.ballot import Ballot
from sqlrules.learners.weighted.cases import Cases
from sqlrules.learners.weighted.drafts import Draft
from sqlrules.learners.weighted.growth import grow
from sqlrules.learners.weighted.prices import Prices
from sqlrules.learners.weighted.revision import centre, revise
from sqlrules.learners.weighted.selection import Revisions, select
from sqlrules.learners.weighted.trace import Trace

_MOST_ROUNDS = 100
_PATHS = 4
_WIDER = 2
# A class that gains less in a round than this share of a comparison's price has stalled.
_STALLED = 0.05
_STALLED_SAMPLED = 1.0
# What centring a rule's thresholds may cost, in nats.
_CENTRING_SLACK = 3.0


class Covering:
    def __init__(
        self, cases: Cases, trace: Trace, start: Mapping[Draft, float], sampled: bool
    ) -> None:
        self.cases, self.trace, self.sampled = cases, trace, sampled
        self.ballot: Ballot[Draft] = Ballot(cases.patterns(list(start)), cases.classes)
        self.prices = Prices(cases.language, float(cases.class_rows.sum()), cases.classes)
        self._first_loss = self.ballot.loss()
        if start:
            self.ballot.hold(start)
            self.ballot.refit(tolerance=0.1, sweeps=3)

    def cover(self, enough_rules: float) -> None:
        """Add, revise and drop rules until no class gains, even from a thorough search."""
        cases, ballot, prices = self.cases, self.ballot, self.prices
        present = np.flatnonzero(cases.class_rows).tolist()
        concepts, thorough = present, False
        for _ in range(_MOST_ROUNDS):
            prices.update(ballot.loss() / self._first_loss)
            cases.set_goals(ballot, concepts)
            candidates = grow(cases, concepts, prices, _PATHS * (_WIDER if thorough else 1))
            revisions = revise(cases, self._rules_of(concepts), prices, thorough=thorough)
            gainers = self._select(candidates, revisions)
            if len(ballot.rules) >= enough_rules or (not gainers and (thorough or self.sampled)):
                return
            concepts, thorough = gainers or present, not gainers

    def centre_thresholds(self) -> None:
        if rules := self.ballot.rules:
            self.cases.set_goals(self.ballot, sorted({rule.concept for rule in rules}))
            self._select([], centre(self.cases, rules), _CENTRING_SLACK, "centring")

    def _select(
        self, candidates: Sequence[Draft], revisions: Revisions, slack: float = 0, stage: str = ""
    ) -> list[int]:
        """Change the rules where that pays, and give the classes for which it did."""
        ballot, before = self.ballot, self.ballot.rules
        offered = [*before, *candidates, *(revised for _, revised in revisions)]
        ballot.read(self.cases.patterns(sorted(offered, key=ballot.contest_of)))
        gains = select(ballot, candidates, revisions, self.prices, self.cases.least_strength, slack)
        self.trace.changes(before, ballot, stage)
        enough = float(self.prices.first.min()) * (_STALLED_SAMPLED if self.sampled else _STALLED)
        return [
            k for k in range(ballot.classes) if gains.get(ballot.contest_of(Draft(k)), 0) > enough
        ]

    def _rules_of(self, concepts: Sequence[int]) -> dict[Draft, float]:
        wanted = set(concepts)
        return {rule: w for rule, w in self.ballot.rules.items() if rule.concept in wanted}
