"""The additive vote as SQL. Supports are logs of odds, so their softmax is the probability."""

from collections.abc import Sequence
from functools import cached_property

from sqlglot import exp

from sqlrules.compiler.classifier import Reason
from sqlrules.compiler.layers import Step, side_by_side
from sqlrules.model.cut_offs import LARGEST_LEAD, least_lead, reasons_class
from sqlrules.model.rules import WEIGHT_SCALE
from sqlrules.syntax import nodes, picking
from sqlrules.syntax.nodes import Node
from sqlrules.votes.largest_sum import LargestSum, divided
lazy from sqlrules.votes.additive_reasons import AdditiveReasons


class AdditiveClassifier(LargestSum):
    _reasons: AdditiveReasons | None = None

    @property
    def contenders(self) -> Sequence[int]:
        return range(len(self.model.classes))

    def steps(self) -> list[Step]:
        supports = {}
        for k, concept in enumerate(self.model.classes):
            votes = [self.complete_votes(k)] if k in self.rules else []
            supports[self.name("support", k)] = nodes.total([nodes.number(concept.base), *votes])
        odds = {self.name("odds"): nodes.total([self._odds(k) for k in self.contenders])}
        steps = [Step("supports", supports), self.best("best", "support"), Step("odds", odds)]
        for reached, positive in self._cut_off():
            others = nodes.greatest([self.sum_of(k) for k in self.contenders if k != positive])
            chosen = nodes.when(reached, self.sum_of(positive), others)
            steps.append(Step("cut_off", {self.name("chosen"): chosen}))
        if self._reasons is None:
            return steps
        ranking = self._reasons.ranking()
        # A fenced step costs a copy of every row, or a level of the parser's stack.
        steps = side_by_side(steps, ranking) if self.dialect.fences else steps + ranking
        return [*steps, self._reasons.wording()]

    def reasons(self, count: int) -> list[Reason]:
        self._reasons = AdditiveReasons(self, reasons_class(self.model), count)
        return self._reasons.reasons()

    def sum_of(self, k: int | None = None) -> Node:
        if k is None:
            return self.column("best" if self._cut_class is None else "chosen")
        return self.column("support", k)

    def outcomes(self) -> list[tuple[Node, int]]:
        others = ((self.wins(k), k) for k in self.contenders if k != self._cut_class)
        return [*self._cut_off(), *others]

    def match_kinds(self) -> dict[str, Node]:
        # Weights are positive, so the supports pass the bases exactly where a rule votes.
        supports = nodes.total([self.sum_of(k) for k in self.contenders])
        bases = nodes.number(sum(self.vote.bases.values()))
        return {"complete": exp.GT(this=supports, expression=bases)}

    def probability(self, k: int | None = None) -> Node:
        is_best = k is None and self._cut_class is None
        return divided(nodes.number(1) if is_best else self._odds(k), self.column("odds"))

    def _odds(self, k: int | None) -> Node:
        """A class's probability relative to the likeliest one's."""
        behind = exp.Sub(this=self.sum_of(k), expression=self.column("best"))
        floored = nodes.greatest([behind, nodes.number(-LARGEST_LEAD)])
        return exp.Exp(this=divided(floored, nodes.number(WEIGHT_SCALE)))

    @cached_property
    def _cut_class(self) -> int | None:
        """The class that a cut-off decides."""
        model = self.model
        if model.cut_off is None or len(model.classes) == 1:
            return None
        return model.labels.index(model.positive)

    def _cut_off(self) -> list[tuple[Node, int]]:
        """The outcome that it adds, if there is one."""
        positive, cut_off = self._cut_class, self.model.cut_off
        if positive is None or cut_off is None:
            return []
        if len(self.contenders) == 2:
            # Whole numbers compare alike on every engine.
            score: Node = exp.Sub(this=self.sum_of(positive), expression=self.sum_of(1 - positive))
            least = nodes.number(least_lead(cut_off))
        else:
            score, least = self.probability(positive), picking.number(cut_off)
        return [(exp.GTE(this=score, expression=least), positive)]
