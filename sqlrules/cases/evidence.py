"""How much each row proves, and how much it matters.

A count adds evidence. Weights, copies and groups never do: they say which rows matter, and leave
at most one row of evidence for each observation. Masses are whole numbers, so that no order of
summing can change a total.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import NamedTuple, Self

from sqlglot import exp

from sqlrules.cases.copies import Copies, find_copies
from sqlrules.engines.table import Table
from sqlrules.model import Attribute, RuleModel, Value
from sqlrules.model.column import Column
from sqlrules.model.values import from_engine, to_float32
from sqlrules.queries import load_sql
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.operands import literal
from sqlrules.syntax.rows import row_hash

# The mass of one row of evidence, where rows may have less.
_UNIT = 2**20


class Totals(NamedTuple):
    """A class's sums over the table."""

    evidence: float
    importance: float  # its weights, on one scale for all classes
    rows: float  # that have any evidence


@dataclass(frozen=True)
class Evidence:
    table: Table  # labelled rows only
    target: Column
    weight: Column | None = None
    # By class: the weight that is one row of evidence. A factor on a whole class changes only this.
    full_weights: Mapping[Value, float] = field(default_factory=dict)
    heaviest: float = 1
    original: Column | None = None  # 0 for a copy, and 1 for any other row
    novelty: Column | None = None  # what a row adds to the rest of its group, up to 1

    @property
    def is_plain(self) -> bool:
        """Whether each row that the table stands for is one row of evidence."""
        return not (self.weight or self.original or self.novelty)

    @property
    def unit(self) -> int:
        """The mass of one row of evidence."""
        return 1 if self.is_plain else _UNIT

    def without(self, copies: Copies, attributes: tuple[Attribute, ...], group: str | None) -> Self:
        """Copies prove nothing. Equal rows of different groups are not copies of each other."""
        table = self.table
        names = [self.target.name, *(a.name for a in attributes), *([group] if group else [])]
        turn = nodes.template(
            "(ROW_NUMBER() OVER (PARTITION BY $row ORDER BY $weight DESC) - 1)",
            row=row_hash(table.operands, list(map(table.column, names))),
            weight=table.operands.label(self.weight or self.target),
        )
        if copies.one_in:
            one_in = self.by_class(copies.one_in, self._label(), whole=True)
            turn = exp.Mod(this=turn, expression=one_in)
        first = nodes.one_if(nodes.is_in(turn, [nodes.number(0)]))
        table, original = table.extended("original", first)
        return replace(self, table=table, original=original)

    def grouped_by(self, group: str) -> Self:
        """The m rows of a group count as m / (1 + (m - 1) r), which is Kish's design effect.

        r is how far the classes within a group agree beyond chance.
        """
        table = self.table
        unit, rows = table.operands.label(table.column(group)), self._observations()
        given = table.select(nodes.aliased({"unit": unit, "label": self._label(), "n": rows}))
        query = nodes.template(load_sql("cases/groups"), rows=exp.Subquery(this=given))
        ((pairs, agreeing),) = table.engine.fetch(query)
        sizes = [size for size, *_ in self._sums([rows.copy()]).values()]
        chance = sum((size / sum(sizes)) ** 2 for size in sizes)
        if not pairs or agreeing / pairs <= chance or chance == 1:
            return self
        novelty = nodes.template(
            "CASE WHEN $unit IS NULL THEN 1e0"
            " ELSE 1e0 / (1 + GREATEST(SUM($rows) OVER (PARTITION BY $unit) - 1, 0) * $r) END",
            unit=unit,
            rows=rows,
            r=_double(round((agreeing / pairs - chance) / (1 - chance), 6)),
        )
        table, column = table.extended("novelty", novelty, "DOUBLE")
        return replace(self, table=table, novelty=column)

    def weighted_by(self, name: str) -> Self:
        """Each class keeps Kish's effective number of rows, (sum of w)² / sum of w²."""
        column, heaviest = self.table.amounts(name, "--weight")
        weight = nodes.template("($w / $most)", w=self._value(column), most=_double(heaviest))
        once = nodes.template("$w * $rows", w=weight, rows=self._observations())
        twice = nodes.template("$once * $w", once=once, w=weight)
        full = {
            # Rounding hides the order in which the engine added.
            label: to_float32(squares / total) * heaviest if squares else heaviest
            for label, (total, squares) in self._sums([once, twice]).items()
        }
        return replace(self, weight=column, full_weights=full, heaviest=heaviest)

    def mass(self, *, capped: bool) -> Node:
        """A row's evidence. Only if `capped` is a heavy row no more than one row of it."""
        share = self._relative_weight()
        if capped and self.weight:
            share = nodes.template("LEAST($x, 1)", x=share)
        if self.novelty:
            share = nodes.template("$x * $novelty", x=share, novelty=self._value(self.novelty))
        return self._mass(share, self._observations())

    def importance(self) -> Node:
        """How much a row matters within its class, as a mass. Copies count."""
        return self._mass(self._relative_weight(), self.table.rows())

    def class_weight(self, label: Value) -> float:
        """What puts a class's `importance` on the scale of the others."""
        return self.full_weights.get(label, self.heaviest) / self.heaviest / self.unit

    def totals(self) -> dict[Value, Totals]:
        mass = self.mass(capped=True)
        proves = nodes.template("CASE WHEN $x > 0 THEN $n ELSE 0 END", x=mass, n=self.table.rows())
        sums = self._sums([mass, self.importance(), proves])
        return {
            label: Totals(evidence / self.unit, importance * self.class_weight(label), rows)
            for label, (evidence, importance, rows) in sums.items()
        }

    def by_class(self, numbers: Mapping[Value, float], label: Node, *, whole: bool = False) -> Node:
        """The number that a row's class has."""
        labels = defaultdict(list)
        for concept, number in numbers.items():
            labels[number].append(literal(concept, self.table.engine.dialect))
        lowest, *others = sorted(labels)
        constants = {n: nodes.number(int(n)) if whole else _double(n) for n in labels}
        branches = [(nodes.is_in(label.copy(), labels[n]), constants[n]) for n in others]
        return nodes.case(branches, constants[lowest])

    def _mass(self, share: Node, rows: Node) -> Node:
        if self.is_plain:
            return rows
        mass = f"(CAST(FLOOR($share * {_UNIT} + 0.5) AS BIGINT) * $rows)"
        return nodes.template(mass, share=share, rows=rows)

    def _relative_weight(self) -> Node:
        if self.weight is None:
            return nodes.number(1)
        full = self.by_class(self.full_weights, self._label())
        return nodes.template("($w / $full)", w=self._value(self.weight), full=full)

    def _observations(self) -> Node:
        return self.table.operands.raw(self.original) if self.original else self.table.rows()

    def _value(self, column: Column) -> Node:
        return nodes.cast(self.table.operands.value(column), "DOUBLE")

    def _label(self) -> Node:
        return self.table.operands.label(self.target)

    def _sums(self, amounts: list[Node]) -> dict[Value, list[float]]:
        sums = [exp.Sum(this=amount) for amount in amounts]
        query = self.table.select([self._label(), *sums], group_by=[self._label()])
        return {
            from_engine(label, self.target.kind): list(map(float, totals))
            for label, *totals in self.table.engine.fetch(query)
        }


def read_evidence(
    table: Table,
    target: Attribute,
    attributes: tuple[Attribute, ...],
    copies: Copies | None,
    *,
    weight: str | None,
    group: str | None,
) -> Evidence:
    evidence = Evidence(table, table.column(target.name))
    if weight:
        evidence = evidence.weighted_by(weight)
    if copies:
        evidence = evidence.without(copies, attributes, group)
    return evidence.grouped_by(group) if group else evidence


def evidence_as_learned(model: RuleModel, table: Table) -> Evidence:
    """Of other labelled rows, with the weights and the groups that a model was learned with."""
    names, options = {column.name for column in table.columns}, model.origin.options
    described = table, model.target, tuple(a for a in model.attributes if a.name in names)
    weight, group = options.get("weight"), options.get("group")
    return read_evidence(*described, find_copies(*described), weight=weight, group=group)


def _double(number: float) -> Node:
    return nodes.cast(nodes.number(f"{number:.17e}"), "DOUBLE")
