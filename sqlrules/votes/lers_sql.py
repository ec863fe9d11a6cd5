"""LERS's vote as SQL: the complete matches' votes or, where there is none, the partial ones'."""

from collections import Counter
from collections.abc import Sequence

from sqlglot import exp

from sqlrules.compiler.layers import Step
from sqlrules.compiler.sums import Combine, Term, sum_terms
from sqlrules.model import Condition, Rule
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node
from sqlrules.votes.largest_sum import LargestSum, divided
from sqlrules.votes.lers import LersVote


class LersClassifier(LargestSum):
    vote: LersVote

    @property
    def contenders(self) -> Sequence[int]:
        return list(self.rules)

    def steps(self) -> list[Step]:
        combine = nodes.total if self.vote.voting.support else nodes.greatest
        complete = {self.name("complete", k): self.complete_votes(k, combine) for k in self.rules}
        steps = [Step("complete", complete), self.best("best_complete", "complete")]
        if not self.vote.matches_partly:
            return steps
        # CASE is lazy, so a row that matches completely never pays for partial matching.
        supports = {
            self.name("support", k): nodes.when(
                self._matched(), self.column("complete", k), self._partial_votes(k, combine)
            )
            for k in self.rules
        }
        return [*steps, Step("supports", supports, list(complete)), self.best("best", "support")]

    def _partial_votes(self, k: int, combine: Combine) -> Node:
        rules = [rule for rule in self.rules[k] if rule.conditions]
        if not (self.vote.voting.matching_factor and self.vote.voting.support):
            return combine([self._partial_vote(rule) for rule in rules])
        # Each condition met adds its own share of the vote, so a condition is tested once however
        # many rules have it.
        shares: Counter[Condition] = Counter()
        for rule in rules:
            share = self.vote.partial(rule, 1)
            for condition in rule.conditions:
                shares[condition] += share
        if self.lookups and (summed := self.lookups.sum_shares(shares, len(self.rules))):
            return summed
        return sum_terms([Term((c,), vote) for c, vote in shares.items()], self.matcher)

    def _partial_vote(self, rule: Rule) -> Node:
        terms = [Term((condition,), self.vote.partial(rule, 1)) for condition in rule.conditions]
        combine = nodes.total if self.vote.voting.matching_factor else nodes.greatest
        return nodes.cast(sum_terms(terms, self.matcher, combine), "BIGINT")

    def sum_of(self, k: int | None = None) -> Node:
        partly = self.vote.matches_partly
        if k is None:
            return self.column("best" if partly else "best_complete")
        if k not in self.rules:
            return nodes.number(0)
        return self.column("support" if partly else "complete", k)

    def outcomes(self) -> list[tuple[Node, int]]:
        unsupported = exp.EQ(this=self.sum_of(), expression=nodes.number(0))
        default = self.model.labels.index(self.vote.default)
        return [(unsupported, default), *((self.wins(k), k) for k in self.rules)]

    def match_kinds(self) -> dict[str, Node]:
        partial = {"partial": _positive(self.sum_of())} if self.vote.matches_partly else {}
        return {"complete": self._matched(), **partial}

    def support(self, k: int | None = None) -> Node:
        if not self.vote.fractional:
            return super().support(k)
        return nodes.cast(divided(self.sum_of(k), nodes.number(self.vote.scale)), "DOUBLE")

    def tie(self, *also: Node) -> Node:
        return super().tie(*also, _positive(self.sum_of()))

    def voters(self) -> Node:
        if not self.vote.matches_partly:
            return super().voters()
        return nodes.when(self._matched(), super().voters(), self.ids(nodes.any_of))

    def _matched(self) -> Node:
        return _positive(self.column("best_complete"))


def _positive(support: Node) -> Node:
    return exp.GT(this=support, expression=nodes.number(0))
