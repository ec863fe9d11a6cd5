"""The covering loop. A covered case loses weight instead of leaving the goal."""

from collections.abc import Sequence

import numpy as np

from sqlrules.learners.options import Options
from sqlrules.learners.weighted.ballot import Ballot
from sqlrules.learners.weighted.cases import Cases
from sqlrules.learners.weighted.drafts import Draft, Floats
from sqlrules.learners.weighted.growth import grow
from sqlrules.learners.weighted.prices import Prices
from sqlrules.learners.weighted.pruning import keep_at_most, prune
from sqlrules.learners.weighted.revision import centre, revise
from sqlrules.learners.weighted.selection import Revisions, select
from sqlrules.learners.weighted.trace import Trace

_BEAM = 3
_MOST_ROUNDS = 100
_THOROUGH = True
_ENOUGH = 0.05
_POST = 0
# A class rests after this many rounds without a gain.
_IDLE_ROUNDS = 2
# What centring a rule's thresholds may cost, in nats.
_CENTRING_SLACK = 3.0


class Covering:
    def __init__(self, cases: Cases, evidence: Floats, options: Options, trace: Trace) -> None:
        self.cases, self.evidence, self.options, self.trace = cases, evidence, options, trace
        self.ballot: Ballot[Draft] = Ballot(cases.patterns([]), cases.classes)
        self.sampled = self.ballot.patterns.class_rows(cases.classes)
        self.prices = Prices(cases.language, float(self.sampled.sum()), cases.classes)
        self.first_loss = self.ballot.loss()
        self.thorough = _THOROUGH

    def run(self) -> Ballot[Draft]:
        cases, prices = self.cases, self.prices
        idle = np.where(self.sampled > 0, 0, _IDLE_ROUNDS)
        for _ in range(_MOST_ROUNDS):
            concepts = np.flatnonzero(idle < _IDLE_ROUNDS).tolist()
            cases.set_goals(self.ballot, concepts)
            candidates = grow(cases, concepts, prices, _BEAM)
            revisions = revise(cases, self._rules_of(concepts), prices, thorough=self.thorough)
            gainers = self._select(candidates, revisions)
            idle += 1
            idle[gainers] = 0
            prices.update(self.ballot.loss() / self.first_loss)
            if not gainers or self._has_plenty():
                break
        self._polish(centring=True)
        self._prune()
        return self.ballot

    def _select(
        self, candidates: Sequence[Draft], revisions: Revisions, slack: float = 0
    ) -> list[int]:
        """Change the rules where that pays, and give the classes for which it did."""
        ballot, before = self.ballot, self.ballot.rules
        offered = [*before, *candidates, *(revised for _, revised in revisions)]
        ballot.read(self.cases.patterns(sorted(offered, key=ballot.contest_of)))
        gains = select(ballot, candidates, revisions, self.prices, self.cases.least_strength, slack)
        self.trace.changes(before, ballot)
        enough = float(self.prices.first.min()) * _ENOUGH
        return [
            k for k in range(ballot.classes) if gains.get(ballot.contest_of(Draft(k)), 0) > enough
        ]

    def _rules_of(self, concepts: Sequence[int]) -> dict[Draft, float]:
        wanted = set(concepts)
        return {rule: w for rule, w in self.ballot.rules.items() if rule.concept in wanted}

    def _has_plenty(self) -> bool:
        """Whether there is enough to choose `--max-rules` from."""
        limit = self.options.max_rules
        return limit is not None and len(self.ballot.rules) > 3 * limit + 10

    def _prune(self) -> None:
        before = self.ballot.rules
        language, balanced = self.cases.language, self.options.balanced
        self.ballot = prune(self.ballot, language, self.evidence, balanced=balanced)
        if self.options.max_rules is not None:
            self.ballot = keep_at_most(self.ballot, self.options.max_rules)
        self.trace.changes(before, self.ballot, "pruning")
        for _ in range(_POST):
            self._polish(centring=False)
        if _POST:
            self._polish(centring=True)

    def _polish(self, *, centring: bool) -> None:
        rules = self.ballot.rules
        if rules:
            self.cases.set_goals(self.ballot, sorted({rule.concept for rule in rules}))
            if centring:
                self._select([], centre(self.cases, rules), _CENTRING_SLACK)
            else:
                self._select([], revise(self.cases, rules, self.prices, thorough=self.thorough))
