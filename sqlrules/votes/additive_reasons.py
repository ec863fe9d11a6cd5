"""A weighted model's reasons as SQL: a cost for each column, and then the largest few of them.

A cost's last digits hold its column's rank on ties, so no two are equal, and each reason is the
largest cost below the one before. The SQL grows with the columns times the reasons.
"""

from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

from sqlglot import exp

from sqlrules.compiler.classifier import Classifier, Reason
from sqlrules.compiler.layers import Step
from sqlrules.model import Condition, Value
from sqlrules.model.reasons import NO_COLUMN, Costs, Interaction, costs_of, stand_in_reason
from sqlrules.model.scorecard import band_text
from sqlrules.model.text import conclusion_text, name_text
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node


class AdditiveReasons:
    def __init__(self, classifier: Classifier, label: Value, count: int) -> None:
        self._classifier, self._label = classifier, label
        self._columns = costs_of(classifier.vote, label)
        self._ranked = range(min(count, len(self._columns)))
        self._unit = 10 ** len(str(len(self._columns)))

    def reasons(self) -> list[Reason]:
        column, found = self._classifier.column, []
        for n in self._ranked:
            ranks = (nodes.number(self._rank(c)) for c in range(len(self._columns)))
            bands = [(rank, column("band", c)) for c, rank in enumerate(ranks)]
            bands += [] if n else [(nodes.number(0), nodes.string(NO_COLUMN))]
            top = column("top", n)
            points = nodes.template("($x - $x % $unit) / $unit", x=top, unit=self._scaled(1))
            text = nodes.case(bands, of=column("pick", n))
            found.append(Reason(text, nodes.when(self._counts(top), points)))
        return found or [
            Reason(nodes.when(self._is_positive(), nodes.string(NO_COLUMN)), exp.Null())
        ]

    def ranking(self) -> list[Step]:
        """The steps that find the largest costs, which read none of the vote's."""
        if not self._columns:
            return []
        name, column = self._classifier.name, self._classifier.column
        interactions = {i.rule.id: i for costs in self._columns for i in costs.interactions}
        fails = {self._fails(i).name: self._count_failing(i) for i in interactions.values()}
        costs = {name("cost", c): self._cost(c, own) for c, own in enumerate(self._columns)}
        over_the_best = [
            nodes.total([nodes.column(cost), self._scaled(-own.least)])
            for cost, own in zip(costs, self._columns, strict=True)
        ]
        first: dict[str, list[Node]] = {
            name("top", 0): list(map(nodes.column, costs)),
            name("worst"): over_the_best,
        }
        steps = [Step("failing", fails), Step("costs", costs, list(fails))]
        steps.append(Step("top_1", {k: nodes.greatest(terms) for k, terms in first.items()}))
        for before, n in pairwise(self._ranked):
            below, top = "CASE WHEN $cost < $top THEN $cost ELSE 0 END", column("top", before)
            left = [nodes.template(below, cost=nodes.column(cost), top=top) for cost in costs]
            steps.append(Step(f"top_{n + 1}", {name("top", n): nodes.greatest(left)}))
        return [*steps[:-1], replace(steps[-1], spent=list(costs))]

    def wording(self) -> Step:
        """The last step: the rank of each reason's column, and the row's band in each column."""
        name = self._classifier.name
        picks = {name("pick", n): self._pick(n) for n in self._ranked}
        bands = {name("band", c): self._text(own) for c, own in enumerate(self._columns)}
        return Step("bands", picks | bands, fenced=False)

    def _pick(self, n: int) -> Node:
        def ranked(cost: Node, otherwise: Node | None) -> Node:
            rank = exp.Mod(this=cost.copy(), expression=self._scaled(1))
            return nodes.when(self._counts(cost), rank, otherwise)

        # Under a low cut-off, a row can be positive although no column is worse than the average.
        worst = ranked(self._classifier.column("worst"), nodes.number(0))
        instead = None if n else nodes.when(self._is_positive(), worst)
        return ranked(self._classifier.column("top", n), instead)

    def _is_positive(self) -> Node:
        place = self._classifier.model.labels.index(self._label)
        return nodes.is_in(self._classifier.class_index(), [nodes.number(place)])

    def _counts(self, cost: Node) -> Node:
        return exp.GTE(this=cost, expression=self._scaled(1))

    def _scaled(self, points: int) -> Node:
        return nodes.number(points * self._unit)

    def _rank(self, place: int) -> int:
        return len(self._columns) - place

    def _cost(self, place: int, costs: Costs) -> Node:
        name, label = costs.attribute.name, conclusion_text(self._classifier.model, self._label)
        rank = nodes.cast(nodes.number(self._rank(place)), "BIGINT")
        about = f"its rank, plus {self._unit} times its points for {label} above the average"
        terms = [self._noted(rank, f"{name_text(name)}: {about}")]
        if any(costs.bands.values()):
            own = self._by_band((band, self._scaled(n)) for band, n in costs.bands.items())
            terms.append(self._noted(own, "its own band"))
        return nodes.total([*terms, *(self._share(each, name) for each in costs.interactions)])

    def _share(self, interaction: Interaction, name: str) -> Node:
        def fails(count: int) -> Node:
            return nodes.is_in(self._fails(interaction), [nodes.number(count)])

        held, *failing, last = map(self._scaled, interaction.shares)
        branches = [(fails(0), held), (self._meets(interaction.tests[name]), nodes.number(0))]
        branches += ((fails(count), share) for count, share in enumerate(failing, 1))
        return self._noted(nodes.case(branches, last), f"its share of rule {interaction.rule.id}")

    def _fails(self, interaction: Interaction) -> Node:
        return self._classifier.column(f"failing_rule_{interaction.rule.id}")

    def _count_failing(self, interaction: Interaction) -> Node:
        tests = map(self._meets, interaction.tests.values())
        return nodes.total([nodes.when(test, nodes.number(0), nodes.number(1)) for test in tests])

    def _text(self, costs: Costs) -> Node:
        matcher, attribute = self._classifier.matcher, costs.attribute
        band = self._by_band(
            (band, nodes.string(band_text(band, attribute))) for band in costs.bands
        )
        if not matcher.imputes(attribute):
            return band
        taken = stand_in_reason(attribute.name, matcher.model.stand_ins[attribute.name].value)
        return nodes.when(matcher.is_imputed(attribute), nodes.string(taken), band)

    def _by_band(self, answers: Iterable[tuple[Condition, Node]]) -> Node:
        *branches, (_, last) = answers
        return nodes.case(((self._meets([band]), node) for band, node in branches), last)

    def _meets(self, conditions: Iterable[Condition]) -> Node:
        return nodes.all_of(list(map(self._classifier.matcher.condition, conditions)))

    def _noted(self, node: Node, comment: str) -> Node:
        node.comments = [nodes.comment_text(comment)] if self._classifier.commented else None
        return node
