"""The first-match vote as SQL: one CASE finds a row's line, and the answers follow from that."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property

from sqlglot import exp

from sqlrules.compiler.classifier import Classifier, Reason
from sqlrules.compiler.layers import Step
from sqlrules.compiler.lookups import Lookups
from sqlrules.errors import EditedModelError
from sqlrules.model import Outcome, Value
from sqlrules.model.cut_offs import positive_class
from sqlrules.model.reasons import NO_RULE
from sqlrules.model.text import premise_text
from sqlrules.syntax import nodes, picking
from sqlrules.syntax.nodes import Node

_SHORT_LIST = 100


class FirstMatchClassifier(Classifier):
    _reads_rest = False

    @cached_property
    def lookups(self) -> Lookups | None:
        return None if self.commented else Lookups.if_faster(self.model.rules, self.matcher)

    def steps(self) -> list[Step]:
        first = self.lookups.first_match() if self.lookups else self._first_match()
        steps = [Step("line", {self.name("line"): self._long(first)})]
        if self._reads_rest:
            rests = [outcome.rest(len(self.model.classes)) for outcome in self._outcomes]
            steps.append(Step("rest", {self.name("rest"): self._numbers(rests, "DOUBLE")}))
        return steps

    def _first_match(self) -> Node:
        branches = []
        for place, rule in enumerate(self.model.rules, 1):
            test = nodes.all_of([self.matcher.condition(c) for c in rule.conditions])
            if comment := self.comment(rule):
                test.comments = [nodes.comment_text(comment)]
            branches.append((test, nodes.number(place)))
        return nodes.case(branches, nodes.number(len(self.model.lines)))

    def line(self) -> Node:
        return self.column("line")

    def winner(self, answer: Callable[[int], Node]) -> Node:
        places = {label: k for k, label in enumerate(self.model.labels)}
        answers = [places[line.label] for line in self.model.lines]
        return self._long(picking.pick(self.line(), answers, answer, self.dialect))

    def match_kinds(self) -> dict[str, Node]:
        rules = nodes.number(len(self.model.rules))
        return {"complete": exp.LTE(this=self.line(), expression=rules)}

    def tie(self) -> Node:
        return exp.false()

    def rule_ids(self) -> Node:
        ids = [rule.id for rule in self.model.rules]
        are_places = ids == list(range(1, len(ids) + 1))
        rule_id = self.line() if are_places else self._numbers([*ids, 0], "BIGINT")
        decided = self.match_kinds()["complete"]
        return nodes.when(decided, nodes.cast(rule_id, "VARCHAR"), nodes.string(""))

    def reasons(self, count: int) -> list[Reason]:
        """The rule that decided. The last line is a reason only if its rows may need one."""
        rules = enumerate(self.model.rules, 1)
        texts = {place: nodes.string(premise_text(rule)) for place, rule in rules}
        needed = positive_class(self.model) in (None, self.vote.default)
        last = nodes.string(NO_RULE) if needed else exp.Null()
        return [Reason(self._long(picking.pick_or(self.line(), texts, last)), exp.Null())]

    def support(self, k: int | None = None) -> Node:
        support = self._of_class(k, self._supports, "BIGINT", lambda: nodes.number(0))
        return nodes.cast(support, "BIGINT")

    def probability(self, k: int | None = None) -> Node:
        listed = [outcome.probabilities for outcome in self._outcomes]
        return self._of_class(k, listed, "DOUBLE", self._rest)

    def _rest(self) -> Node:
        self._reads_rest = True
        return self.column("rest")

    def _of_class(
        self,
        k: int | None,
        by_line: Sequence[Mapping[Value, float]],
        type_name: str,
        left_out: Callable[[], Node],
    ) -> Node:
        """A class's number on the row's line. Among many classes, few lines list any one."""
        lines = self.model.lines
        labels = (
            [line.label for line in lines] if k is None else [self.model.labels[k]] * len(lines)
        )
        pairs = enumerate(zip(labels, by_line, strict=True), 1)
        listed = {place: numbers[label] for place, (label, numbers) in pairs if label in numbers}
        if len(listed) == len(lines):
            return self._numbers(list(listed.values()), type_name)
        constants = {place: picking.number(value) for place, value in listed.items()}
        return self._long(picking.pick_or(self.line(), constants, left_out()))

    def _numbers(self, values: Sequence[float], type_name: str) -> Node:
        return self._long(picking.pick_number(self.line(), values, type_name, self.dialect))

    def _long(self, case: Node) -> Node:
        """A CASE that may have a branch for each line."""
        is_long = len(self.model.rules) > _SHORT_LIST
        return self.dialect.apply(self.dialect.long_case, case) if is_long else case

    @cached_property
    def _outcomes(self) -> list[Outcome]:
        outcomes = [line.outcome for line in self.model.lines if line.outcome]
        if len(outcomes) < len(self.model.lines):
            raise EditedModelError("a rule of the model has no probabilities yet; run recount")
        return outcomes

    @cached_property
    def _supports(self) -> list[dict[Value, int]]:
        return [outcome.supports(len(self.model.classes)) for outcome in self._outcomes]
