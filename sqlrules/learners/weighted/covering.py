"""The covering loop. A covered case loses weight instead of leaving the goal."""

from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from sqlrules import limits
from sqlrules.learners.weighted.ballot import Ballot
from sqlrules.learners.weighted.cases import Cases
from sqlrules.learners.weighted.drafts import Draft
from sqlrules.learners.weighted.effort import Effort
from sqlrules.learners.weighted.growth import grow_paths, grow_trees
from sqlrules.learners.weighted.prices import Prices
from sqlrules.learners.weighted.revision import centre, revise
from sqlrules.learners.weighted.selection import Revisions, select
from sqlrules.learners.weighted.trace import Trace

_MOST_ROUNDS, _SETTLING_ROUNDS = 100, 3
_PATHS, _THOROUGH_PATHS = 4, 8
# While this share of the loss is unexplained, a thorough round follows this many paths in all.
_DARK, _PATHS_IN_THE_DARK = 0.7, 120
# A class has stalled if it gains less in a round than this share of a comparison's price.
_STALLED = 0.3
# What centring a rule's thresholds may cost, in nats.
_CENTRING_SLACK = 3.0


class Covering:
    def __init__(
        self, cases: Cases, start: Mapping[Draft, float], trace: Trace, *, two_threads: bool
    ) -> None:
        self.cases, self.trace, self.two_threads = cases, trace, two_threads
        self.ballot: Ballot[Draft] = Ballot(cases.patterns(list(start)), cases.classes)
        self.prices = Prices(cases.language, cases.class_rows)
        self._first_loss = self.ballot.loss()
        self._stalled = False
        if start:
            self.ballot.hold(start)
            self.ballot.refit(tolerance=0.1, sweeps=3)

    def cover(self, effort: Effort) -> None:
        """Add, revise and drop rules until the gains fade, or even a thorough round has none."""
        cases, ballot = self.cases, self.ballot
        concepts = everyone = np.flatnonzero(cases.class_rows).tolist()
        gained = 0.0
        for _ in range(_MOST_ROUNDS):
            thorough = self._stalled
            self.prices.update(ballot.loss() / self._first_loss, effort)
            cases.set_goals(ballot, concepts, effort.goal)
            candidates, revisions = self._propose(concepts, effort, thorough=thorough)
            gains = self._select(candidates, revisions)
            gain = sum(gains.values())
            gained += gain
            self._stalled = not gain
            if gain < effort.haste * gained or (thorough and not gain) or self._has_plenty():
                return
            concepts = [k for k in everyone if self._stalled or cases.goal_of(k) in gains]

    def settle(self, pruned: Ballot[Draft], *, thorough: bool) -> None:
        """Let the rules that pruning left make up for the others, and centre their thresholds."""
        cases, self.ballot = self.cases, pruned
        concepts = [rule.concept for rule in pruned.rules]
        if not concepts:
            return
        pruned.read(cases.patterns(list(pruned.rules)))
        for _ in range(_SETTLING_ROUNDS):
            cases.set_goals(pruned, concepts)
            revisions = revise(cases, pruned.rules, self.prices, thorough=thorough)
            if not self._select([], revisions, stage="revising"):
                break
        cases.set_goals(pruned, concepts)
        self._select([], centre(cases, pruned.rules), _CENTRING_SLACK, "centring")

    def _propose(
        self, concepts: Sequence[int], effort: Effort, *, thorough: bool
    ) -> tuple[Sequence[Draft], Revisions]:
        """New rules for these classes, and better forms of those that they have."""
        cases, prices, wanted = self.cases, self.prices, set(concepts)
        rules = {rule: vote for rule, vote in self.ballot.rules.items() if rule.concept in wanted}

        def grown() -> Sequence[Draft]:
            if effort.only_trees and not thorough:
                return grow_trees(cases, concepts, prices)
            width = _THOROUGH_PATHS if thorough else _PATHS
            if thorough and prices.unexplained > _DARK:
                # No block may pay by itself, as in XOR, so any of them could be the way in.
                width = max(_PATHS_IN_THE_DARK // cases.classes, width)
            paths = grow_paths(cases, concepts, prices, width)
            return paths if effort.only_trees else paths + grow_trees(cases, concepts, prices)

        def revised() -> Revisions:
            return revise(cases, rules, prices, thorough=thorough and not effort.only_trees)

        if not self.two_threads:
            return grown(), revised()
        with ThreadPoolExecutor(1) as aside:
            revisions = aside.submit(revised)
            return grown(), revisions.result()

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

    def _has_plenty(self) -> bool:
        """Whether there are enough rules to choose the permitted number from."""
        return len(self.ballot.rules) >= 3 * (self.cases.max_rules or limits.RULES) + 10
