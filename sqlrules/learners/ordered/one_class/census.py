"""What rules flag on the whole table, which has the last word on every demand."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from sqlrules import tuning
from sqlrules.cases.counts import Firings
from sqlrules.cases.evidence import Evidence
from sqlrules.engines.workspace import Workspace
from sqlrules.learners.ordered.lines import LineCounts, firings_of, fitted, with_rules
from sqlrules.learners.ordered.one_class.demand import Demand, Flagged
from sqlrules.model import Rule, RuleModel, Value


class Candidate(NamedTuple):
    model: RuleModel  # with all its numbers
    catches: Flagged  # of its first k rules, from none to all, with the cases to expect on new rows
    rate: float  # the class's share of the table

    @property
    def catch(self) -> Flagged:
        return np.asarray(self.catches[-1])


def first_to_meet(demand: Demand, candidates: Sequence[Candidate]) -> Candidate | None:
    return next((each for each in candidates if demand.is_met(each.catch)), None)


@dataclass(frozen=True)
class Census:
    label: Value  # the class to flag
    start: RuleModel  # it has the kept rules
    evidence: Evidence
    workspace: Workspace
    least_strength: int

    def count(self, rules: Sequence[Rule] = ()) -> Candidate:
        """The model with these rules too, best first and less the weak ones, in one pass."""
        model = with_rules(self.start, [*self.start.rules, *rules])
        firings = firings_of(model, self.evidence, self.workspace)
        model = replace(model, rules=self._best_first(model, firings))
        counts = LineCounts(model, self.evidence, self.workspace, firings)
        model = fitted(model, counts, balanced=False)
        model = with_rules(model, model.rules)

        worth = counts.worth(balanced=False)
        shares = worth / worth.sum()
        flagged, found = shares.sum(axis=1), shares[:, model.labels.index(self.label)]
        chances = [r.outcome.probabilities[r.label] for r in model.rules if r.outcome]
        # No estimate reaches 100%, so one that is near enough to the count gives way to it.
        expected = flagged[:-1] * (np.array(chances) + tuning.PRECISION_TOLERANCE)
        sums = np.cumsum([(0, 0, 0), *zip(flagged, found, expected, strict=False)], axis=0)
        catches = np.column_stack([sums[:, 0], sums[:, 1:].min(axis=1)])
        return Candidate(model, catches, float(found.sum()))

    def purest_start(self, counted: Candidate) -> Candidate:
        """The model cut off after the rule at which its precision is greatest."""
        kept = len(self.start.rules)
        flagged, found = counted.catches[kept + 1 :].T
        if len(flagged) < 2:
            return counted
        return self.count(counted.model.rules[kept : kept + 1 + (found / flagged).argmax()])

    def _best_first(self, model: RuleModel, firings: Firings) -> tuple[Rule, ...]:
        """After the kept rules, each is the most precise on the rows that those above it leave."""
        kept = len(self.start.rules)
        ranked, rest = list(model.rules[:kept]), model.rules[kept:]
        while rest:
            counts = firings.counts(without=ranked)[None]
            merits = {
                rule: (cases / counts.domain_size[rule.id], cases)
                for rule in rest
                if (cases := counts.strength[rule.id]) >= self.least_strength
            }
            by_merit = sorted(merits, key=merits.__getitem__, reverse=True)
            ranked += by_merit[:1]
            rest = tuple(by_merit[1:])
        return tuple(ranked)
