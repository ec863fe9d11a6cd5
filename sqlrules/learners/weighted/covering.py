"""The covering loop. A covered case loses weight instead of leaving the goal."""

from collections.abc import Mapping, Sequence
from concurrent.futures import Executor

import numpy as np

from sqlrules.learners.weighted.ballot import Ballot
from sqlrules.learners.weighted.cases import Cases
from sqlrules.learners.weighted.drafts import Draft
from sqlrules.learners.weighted.growth import grow_paths, grow_trees
from sqlrules.learners.weighted.prices import Prices
from sqlrules.learners.weighted.revision import centre, revise
from sqlrules.learners.weighted.selection import Revisions, select
from sqlrules.learners.weighted.trace import Trace

_MOST_ROUNDS = 100
_PATHS = 4
# A thorough round follows this many paths a class or, while little is explained, in all.
_THOROUGH_PATHS, _PATHS_IN_THE_DARK = 8, 120
_DARK = 0.7
# A class has stalled if it gains less in a round than this share of a comparison's price.
_STALLED = 0.3
# What centring a rule's thresholds may cost, in nats.
_CENTRING_SLACK = 3.0
_TREES_TOO = 0


class Covering:
    def __init__(
        self,
        cases: Cases,
        prices: Prices,
        start: Mapping[Draft, float],
        aside: Executor,
        trace: Trace,
    ) -> None:
        self.cases, self.aside, self.trace = cases, aside, trace
        self.ballot: Ballot[Draft] = Ballot(cases.patterns(list(start)), cases.classes)
        self.prices = prices
        self._first_loss = self.ballot.loss()
        if start:
            self.ballot.hold(start)
            self.ballot.refit(tolerance=0.1, sweeps=3)

    def cover(self, enough_rules: float, *, haste: float) -> None:
        """Add, revise and drop rules until no class gains, even from a thorough search.

        In haste, grow trees, and stop once a round adds less than that share of the gains so far.
        """
        cases, ballot, prices = self.cases, self.ballot, self.prices
        concepts = present = np.flatnonzero(cases.class_rows).tolist()
        thorough, gained = False, 0.0
        for _ in range(_MOST_ROUNDS):
            prices.update(ballot.loss() / self._first_loss)
            cases.set_goals(ballot, concepts)
            revising = self.aside.submit(self._revise, concepts, thorough=thorough and not haste)
            if haste and not thorough:
                candidates = grow_trees(cases, concepts, prices)
            else:
                candidates = grow_paths(cases, concepts, prices, self._width(thorough=thorough))
                if _TREES_TOO:
                    candidates += grow_trees(cases, concepts, prices)
            gains = self._select(candidates, revising.result())
            gain = sum(gains.values())
            gained += gain
            if (
                gain < haste * gained
                or (thorough and not gain)
                or len(ballot.rules) >= enough_rules
            ):
                return
            concepts, thorough = (
                [k for k in present if cases.goal_of(k) in gains] or present,
                not gain,
            )

    def centre_thresholds(self) -> None:
        if rules := self.ballot.rules:
            self.cases.set_goals(self.ballot, [rule.concept for rule in rules])
            self._select([], centre(self.cases, rules), _CENTRING_SLACK, "centring")

    def _width(self, *, thorough: bool) -> int:
        if thorough and self.prices.unexplained > _DARK:
            # No block may pay by itself, as in XOR, so any of them could be the way in.
            return max(_PATHS_IN_THE_DARK // self.cases.classes, _THOROUGH_PATHS)
        return _THOROUGH_PATHS if thorough else _PATHS

    def _revise(self, concepts: Sequence[int], *, thorough: bool) -> Revisions:
        wanted = set(concepts)
        rules = {
            rule: weight for rule, weight in self.ballot.rules.items() if rule.concept in wanted
        }
        return revise(self.cases, rules, self.prices, thorough=thorough)

    def _select(
        self, candidates: Sequence[Draft], revisions: Revisions, slack: float = 0, stage: str = ""
    ) -> dict[int, float]:
        """Change the rules where that pays, and give the gains of the contests in which it did."""
        ballot, before = self.ballot, self.ballot.rules
        offered = [*before, *candidates, *(revised for _, revised in revisions)]
        ballot.read(self.cases.patterns(sorted(offered, key=ballot.contest_of)))
        gains = select(ballot, candidates, revisions, self.prices, self.cases.least_strength, slack)
        self.trace.changes(before, ballot, stage)
        enough = float(self.prices.first.min()) * _STALLED
        return {contest: gain for contest, gain in gains.items() if gain > enough}
