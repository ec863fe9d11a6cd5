"""The rows that rules are searched on: all of a small table, and a sample of a large one.

A row is drawn when its luck, a hash of its values, is below its chance. So the sample does not
depend on the order of the rows. The heavier a row, the greater its chance, and a drawn row stands
for all those like it that were not.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Self

from sqlglot import exp

from sqlrules.engines.duckdb import DuckDBEngine
from sqlrules.learners.profile import Training
from sqlrules.learners.weighted import spelling
from sqlrules.learners.weighted.focus import Focus
from sqlrules.learners.weighted.row_weights import RowWeights
from sqlrules.model import Value
from sqlrules.model.column import Column
from sqlrules.model.values import from_engine
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node

# The mass of a sampled row that is one row's worth of evidence.
UNIT = 1024

# A table of up to this many rows is searched whole, and a larger one on this many,
_WHOLE_ROWS, _ROWS = 60_000, 20_000
# or more if there are not this many for each class, or for each value of a column,
_ROWS_A_CLASS, _ROWS_A_SYMBOL = 60, 30
# or, until it reaches the size of a whole table, this many for each class,
_AMPLE_ROWS_A_CLASS = 2_000
# within these bounds.
_FEWEST_ROWS, _MOST_ROWS, _MOST_CELLS = 5_000, 400_000, 6_000_000
# A focused sample is this many times as large as the first.
_FOCUS_GROWTH = 2.5

_LUCKY = f"luck < $worth * {spelling.LUCK}"


def value_name(attribute: int) -> str:
    return f"v{attribute}"


@dataclass(frozen=True)
class Sample:
    """Rows with a `label`, a `mass`, and each attribute's value under its `value_name`."""

    training: Training
    weights: RowWeights
    evidence: Mapping[Value, float]  # each class's rows in the whole table, in class order
    rates: Mapping[Value, float]  # the share of each class that is drawn
    collapse: bool = False  # equal rows are merged before the draw
    focus: Focus | None = None  # a row's chance is also in proportion to its doubt

    @classmethod
    def of(cls, training: Training, weights: RowWeights, *, balanced: bool) -> Self:
        evidence = _class_evidence(training, weights)
        wanted = _wanted_rows(training, sum(evidence.values()))
        return cls(training, weights, evidence, _rates(evidence, wanted, balanced=balanced))

    def focused(self, focus: Focus, mean_doubt: float) -> Self:
        """A sample that is mostly of the rows that a model of this one is unsure about."""
        boost = _FOCUS_GROWTH / mean_doubt
        rates = {label: min(rate * boost, 1.0) for label, rate in self.rates.items()}
        stretch = max(min(self.rates.values()) * boost, 1)
        return replace(self, rates=rates, focus=replace(focus, stretch=stretch))

    @property
    def is_whole(self) -> bool:
        return min(self.rates.values()) == 1 and self.focus is None

    @property
    def expected_rows(self) -> float:
        return sum(self.evidence[label] * rate for label, rate in self.rates.items())

    @contextmanager
    def drawn(self) -> Iterator[Node]:
        """Something to select the rows from."""
        engine = self.training.table.engine
        if isinstance(engine, DuckDBEngine) and not self.is_whole:
            # Only here is a temporary table always allowed. Other engines draw for each query.
            with engine.temporary_table(self._query()) as path:
                yield nodes.table(path)
        else:
            yield nodes.subquery(self._query(), "sampled")

    def _query(self) -> Node:
        """A row's `worth` is its evidence at its class's rate, and so also its chance."""
        names = ["label", *map(value_name, range(len(self.training.attributes)))]
        rows = self._rows(names)
        names += [] if self.is_whole else ["luck"]
        if self.collapse:
            total = nodes.aliased({"mass": nodes.template("SUM(mass)")})
            outputs, keys = [*map(nodes.column, names), *total], [*map(nodes.column, names)]
            rows = nodes.select(outputs, nodes.subquery(rows, "single"), group_by=keys)

        def kept(rows: Node, test: str, worth: Node, more: Mapping[str, Node]) -> exp.Select:
            outputs = [*map(nodes.column, names), *nodes.aliased(more)]
            where = nodes.template(test, worth=worth)
            return nodes.select(outputs, nodes.subquery(rows, "offered"), where=where)

        worth = nodes.template("(mass * $rate)", rate=self._rate())
        if self.focus is not None:
            # The rules are matched only against the rows that could be drawn at the greatest doubt.
            dialect = self.training.table.engine.dialect
            supports = self.focus.supports(self._columns(), dialect)
            rows = dialect.fence(kept(rows, _LUCKY, worth, {"worth": worth.copy(), **supports}))
            worth = nodes.template("(worth * $chance)", chance=self.focus.chance(list(supports)))
        evidence = "$worth" if self.is_whole else "GREATEST($worth, 1)"
        mass = nodes.template(f"CAST(CEIL({evidence} * {UNIT}) AS BIGINT)", worth=worth)
        return kept(rows, "$worth > 0" if self.is_whole else _LUCKY, worth, {"mass": mass})

    def _rows(self, names: Sequence[str]) -> Node:
        training, table = self.training, self.training.table
        values = [training.label(), *map(training.value, training.attributes)]
        outputs = dict(zip(names, values, strict=True))
        outputs["mass"] = self.weights.mass(table)
        if not self.is_whole:
            hashed = [attribute.name for attribute in (training.target, *training.attributes)]
            hashed += [self.weights.column] if self.weights.column else []
            outputs["luck"] = spelling.luck(table, list(map(table.column, hashed)))
        return table.select(nodes.aliased(outputs))

    def _columns(self) -> dict[str, Column]:
        """The sample's own column for each attribute."""
        columns = (self.training.table.column(a.name) for a in self.training.attributes)
        return {
            c.name: Column(value_name(i), spelling.value_type(c)) for i, c in enumerate(columns)
        }

    def _rate(self) -> Node:
        table = self.training.table
        target, dialect = table.column(self.training.target.name), table.engine.dialect
        labels = defaultdict(list)
        for label, rate in self.rates.items():
            labels[rate].append(label)

        def per_mass(rate: float) -> Node:
            return nodes.cast(nodes.number(f"{rate / self.weights.unit:.17e}"), "DOUBLE")

        def has_rate(rate: float) -> Node:
            listed = spelling.constants(labels[rate], target, dialect)
            return nodes.is_in(nodes.column("label"), listed)

        lowest, *others = sorted(labels)
        return nodes.case([(has_rate(rate), per_mass(rate)) for rate in others], per_mass(lowest))


def _class_evidence(training: Training, weights: RowWeights) -> dict[Value, float]:
    table = training.table
    if weights.column is None:
        return {concept.label: concept.cases for concept in training.classes}
    outputs = [training.label(), exp.Sum(this=weights.mass(table))]
    totals = table.engine.fetch(table.select(outputs, group_by=[training.label()]))
    masses = {from_engine(label, training.target.kind): int(mass) for label, mass in totals}
    return {c.label: masses.get(c.label, 0) / weights.unit for c in training.classes}


def _wanted_rows(training: Training, evidence: float) -> float:
    # The profile's estimate differs a little by engine; a power of two seldom does.
    symbols = max(training.statistics[a.name].distinct or 1 for a in training.attributes)
    needed = max(
        _ROWS if evidence > _WHOLE_ROWS else _WHOLE_ROWS,
        min(_AMPLE_ROWS_A_CLASS * len(training.classes), _WHOLE_ROWS),
        _ROWS_A_CLASS * len(training.classes),
        _ROWS_A_SYMBOL << round(math.log2(symbols)),
    )
    return min(needed, _MOST_ROWS, max(_MOST_CELLS // len(training.attributes), _FEWEST_ROWS))


def _rates(evidence: Mapping[Value, float], wanted: float, *, balanced: bool) -> dict[Value, float]:
    """The share of each class to draw. Rare classes get more, which only shifts the bases."""
    common = wanted / sum(evidence.values())
    if common > 0.8:
        return dict.fromkeys(evidence, 1.0)
    least = wanted / len(evidence) / (2 if balanced else 8)
    # Powers of two keep the distinct rates, and so the branches of the query, few.
    doublings = {k: math.ceil(math.log2(least / common / max(n, 1))) for k, n in evidence.items()}
    return {label: min(1.0, common * 2 ** max(times, 0)) for label, times in doublings.items()}
