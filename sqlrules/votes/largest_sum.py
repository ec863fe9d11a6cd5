"""The SQL that votes share in which each class sums its rules' votes, and the largest sum wins."""

from abc import abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property

from sqlglot import exp

from sqlrules.compiler.classifier import Classifier
from sqlrules.compiler.layers import Step
from sqlrules.compiler.lookups import Lookups
from sqlrules.compiler.sums import Combine, Term, sum_terms
from sqlrules.model import Rule
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node


class LargestSum(Classifier):
    @cached_property
    def rules(self) -> dict[int, list[Rule]]:
        """By the place of their class, in class order."""
        index = {label: k for k, label in enumerate(self.model.labels)}
        rules: dict[int, list[Rule]] = {}
        for rule in sorted(self.model.rules, key=lambda rule: index[rule.label]):
            rules.setdefault(index[rule.label], []).append(rule)
        return rules

    @property
    @abstractmethod
    def contenders(self) -> Sequence[int]:
        """The classes that can have support, in class order, which breaks ties."""

    @abstractmethod
    def sum_of(self, k: int | None = None) -> Node:
        """The working column with the support of class `k`, or with that of the prediction."""

    @abstractmethod
    def outcomes(self) -> Sequence[tuple[Node, int]]:
        """Tests, of which the first that holds gives the class. The last is taken to hold."""

    def winner(self, answer: Callable[[int], Node]) -> Node:
        *branches, (_, last) = ((test, answer(k)) for test, k in self.outcomes())
        return nodes.case(branches, last)

    @cached_property
    def lookups(self) -> Lookups | None:
        if self.commented or not self.vote.voting.support:
            return None
        # A word of like votes takes the fewest counts to sum.
        rules = [r for own in self.rules.values() for r in sorted(own, key=self.vote.complete)]
        return Lookups.if_faster(rules, self.matcher)

    def complete_votes(self, k: int, combine: Combine = nodes.total) -> Node:
        """Those of the rules of class `k` whose conditions all hold."""
        if self.lookups:
            return self.lookups.sum_votes({r.id: self.vote.complete(r) for r in self.rules[k]})
        terms = [Term(r.conditions, self.vote.complete(r), self.comment(r)) for r in self.rules[k]]
        return sum_terms(terms, self.matcher, combine)

    def best(self, name: str, among: str) -> Step:
        best = nodes.greatest([self.column(among, k) for k in self.contenders])
        return Step(name, {self.name(name): best})

    def wins(self, k: int) -> Node:
        return exp.EQ(this=self.sum_of(k), expression=self.sum_of())

    def support(self, k: int | None = None) -> Node:
        return nodes.cast(self.sum_of(k), "BIGINT")

    def tie(self, *also: Node) -> Node:
        if len(self.contenders) < 2:
            return exp.false()
        ones = [nodes.one_if(self.wins(k)) for k in self.contenders]
        shared = exp.GT(this=nodes.total(ones), expression=nodes.number(1))
        return nodes.when(nodes.all_of([shared, *also]), exp.true(), exp.false())

    def ids(self, matches: Callable[[Sequence[Node]], Node]) -> Node:
        """`,id` for each rule with a vote whose conditions' tests pass `matches`."""
        ids = []
        for rule in filter(self.vote.complete, self.model.rules):
            test = matches([self.matcher.condition(c) for c in rule.conditions])
            ids.append(nodes.when(test, nodes.string(f",{rule.id}"), nodes.string("")))
        return nodes.concat(ids)

    def rule_ids(self) -> Node:
        return exp.Substring(this=self.voters(), start=nodes.number(2))

    def voters(self) -> Node:
        return self.ids(nodes.all_of)


def divided(numerator: Node, denominator: Node) -> Node:
    return exp.Div(this=nodes.cast(numerator, "DOUBLE"), expression=denominator, typed=True)
