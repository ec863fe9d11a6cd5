"""The additive vote as SQL. Supports are logs of odds, so their softmax is the probability."""

from collections.abc import Sequence

from sqlglot import exp

from sqlrules.compiler.layers import Step
from sqlrules.model.rules import WEIGHT_SCALE
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node
from sqlrules.votes.largest_sum import LargestSum, divided

# PostgreSQL raises where EXP underflows, at about -745.
_SMALLEST_EXPONENT = -700 * WEIGHT_SCALE


class AdditiveClassifier(LargestSum):
    @property
    def contenders(self) -> Sequence[int]:
        return range(len(self.model.classes))

    def steps(self) -> list[Step]:
        supports = {}
        for k, concept in enumerate(self.model.classes):
            votes = [self.complete_votes(k)] if k in self.rules else []
            supports[self.name("support", k)] = nodes.total([nodes.number(concept.base), *votes])
        odds = {self.name("odds"): nodes.total([self._odds(k) for k in self.contenders])}
        return [Step("supports", supports), self.best("best", "support"), Step("odds", odds)]

    def sum_of(self, k: int | None = None) -> Node:
        return self.column("best" if k is None else "support", k)

    def outcomes(self) -> list[tuple[Node, int]]:
        return [(self.wins(k), k) for k in self.contenders]

    def match_kinds(self) -> dict[str, Node]:
        # Weights are positive, so the supports pass the bases exactly where a rule votes.
        supports = nodes.total([self.sum_of(k) for k in self.contenders])
        bases = nodes.number(sum(self.vote.bases.values()))
        return {"complete": exp.GT(this=supports, expression=bases)}

    def probability(self, k: int | None = None) -> Node:
        return divided(nodes.number(1) if k is None else self._odds(k), self.column("odds"))

    def _odds(self, k: int) -> Node:
        """A class's probability relative to the winner's."""
        behind = exp.Sub(this=self.sum_of(k), expression=self.sum_of())
        floored = nodes.greatest([behind, nodes.number(_SMALLEST_EXPONENT)])
        return exp.Exp(this=divided(floored, nodes.number(WEIGHT_SCALE)))
