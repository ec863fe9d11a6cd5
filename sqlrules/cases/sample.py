"""The rows that rules are searched on: all of a small table, and a sample of a large one.

A row is drawn when a hash of its values is below its chance. So the sample does not
depend on the order of the rows. The heavier a row, the greater its chance, and a drawn row stands
for all those like it that were not.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

from sqlglot import exp

from sqlrules import tuning
from sqlrules.cases.evidence import Evidence, Totals
from sqlrules.cases.profile import Training
from sqlrules.model import Value
from sqlrules.model.column import Column
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.rows import HASHES, row_hash

# The mass of a sampled row that is one row's worth of evidence.
UNIT = 1024

_DRAWN = f"row_hash < $worth * {HASHES}"


def value_name(attribute: int) -> str:
    return f"v{attribute}"


def searched_share(rows: int) -> float:
    """About how much of an ordinary table of that size the search sees."""
    return 1 if rows <= tuning.WHOLE_ROWS else tuning.SAMPLE_ROWS / rows


class Focus(NamedTuple):
    """How much a row can still teach a model, as SQL over `Sample.columns`."""

    working: Mapping[str, Node]  # the columns that `confidence` reads
    confidence: Node  # the model's probability of its answer
    least: float  # the doubt that every row keeps
    stretch: float = 1  # above 1 where a table has too few doubtful rows to fill a sample

    def chance(self, confidence: str) -> str:
        """SQL for the factor on a row's chance of being drawn."""
        doubt = f"POWER(LEAST(2 - 2 * {confidence}, 1), 2) + {self.least:e}"
        return f"LEAST(({doubt}) * {self.stretch:e}, 1)"


@dataclass(frozen=True)
class Sample:
    """Rows with a `label`, a `mass`, and each attribute's value under its `value_name`."""

    training: Training
    evidence: Evidence
    totals: Mapping[Value, Totals]  # of the whole table, in class order
    rates: Mapping[Value, float]  # the share of each class's rows that is drawn
    collapse: bool = False  # equal rows are merged before the draw
    focus: Focus | None = None  # a row's chance is also in proportion to its doubt

    @classmethod
    def of(cls, training: Training, evidence: Evidence, *, balanced: bool) -> Self:
        totals = {c.label: Totals(c.cases, c.cases, c.cases) for c in training.classes}
        totals |= {} if evidence.is_plain else evidence.totals()
        rows = {label: total.rows for label, total in totals.items()}
        rates = _rates(rows, _wanted_rows(training, sum(rows.values())), balanced=balanced)
        return cls(replace(training, table=evidence.table), evidence, totals, rates)

    def focused(self, focus: Focus, mean_doubt: float) -> Self:
        """A sample that is mostly of the rows that a model of this one is unsure about."""
        boost = tuning.FOCUS_GROWTH / mean_doubt
        rates = {label: min(rate * boost, 1.0) for label, rate in self.rates.items()}
        stretch = max(min(self.rates.values()) * boost, 1)
        return replace(self, rates=rates, focus=focus._replace(stretch=stretch))

    @property
    def is_whole(self) -> bool:
        return min(self.rates.values()) == 1 and self.focus is None

    @property
    def kept(self) -> dict[Value, float]:
        """The share of each class's evidence that is kept. Rows with little of it merge theirs."""
        return {k: min(rate / self._density(k), 1) for k, rate in self.rates.items()}

    @cached_property
    def rare(self) -> set[Value]:
        evidence = {label: total.evidence for label, total in self.totals.items()}
        common = tuning.RARE * sum(evidence.values()) / len(evidence)
        return {label for label, own in evidence.items() if 0 < own < common}

    @property
    def expected_evidence(self) -> float:
        return sum(self.totals[label].evidence * kept for label, kept in self.kept.items())

    def by_class(self, numbers: Mapping[Value, float]) -> Node:
        """The number that a sampled row's class has."""
        return self.evidence.by_class(numbers, nodes.column("label"))

    def _density(self, label: Value) -> float:
        """The evidence of the class's average row."""
        total = self.totals[label]
        return total.evidence / total.rows if total.evidence else 1

    @contextmanager
    def drawn(self) -> Iterator[Node]:
        """Something to select the rows from."""
        if self.is_whole:
            yield nodes.subquery(self._query(), "sampled")
        else:
            with self.training.table.engine.held(self._query(), "sampled") as rows:
                yield rows

    def _query(self) -> Node:
        """A row's `worth` is its chance: its class's rate, for a row of average evidence."""
        names = ["label", *map(value_name, range(len(self.training.attributes)))]
        rows = self._rows(names)
        names += [] if self.is_whole else ["row_hash"]
        if self.collapse:
            rows = nodes.grouped(rows, names, {"mass": nodes.template("SUM(mass)")})

        def kept(rows: Node, test: str, worth: Node, more: Mapping[str, Node]) -> exp.Select:
            outputs = [*map(nodes.column, names), *nodes.aliased(more)]
            where = nodes.template(test, worth=worth)
            return nodes.select(outputs, nodes.subquery(rows, "offered"), where=where)

        rates = {k: rate / self._density(k) / self.evidence.unit for k, rate in self.rates.items()}
        worth = nodes.template("(mass * $rate)", rate=self.by_class(rates))
        if self.focus is not None:
            # The rules are matched only against the rows that could be drawn at the greatest doubt.
            working = {name: node.copy() for name, node in self.focus.working.items()}
            rows = kept(rows, _DRAWN, worth, {"worth": worth.copy(), **working})
            rows = self.training.table.engine.dialect.fence(rows)
            chance = f"(worth * {self.focus.chance('$confidence')})"
            worth = nodes.template(chance, confidence=self.focus.confidence)
        if self.is_whole:
            mass = nodes.template(f"CAST(CEIL(mass * {UNIT / self.evidence.unit:.17e}) AS BIGINT)")
            return kept(rows, "$worth > 0", worth, {"mass": mass})
        grains = {k: UNIT * min(self._density(k) / rate, 1) for k, rate in self.rates.items()}
        stands_for = "CAST(CEIL(GREATEST($worth, 1) * $grain) AS BIGINT)"
        mass = nodes.template(stands_for, worth=worth, grain=self.by_class(grains))
        return kept(rows, _DRAWN, worth, {"mass": mass})

    def _rows(self, names: Sequence[str]) -> Node:
        training, table = self.training, self.training.table
        values = [training.label(), *map(training.value, training.attributes)]
        outputs = dict(zip(names, values, strict=True))
        outputs["mass"] = self.evidence.mass(capped=True)
        if not self.is_whole:
            hashed = [attribute.name for attribute in (training.target, *training.attributes)]
            outputs["row_hash"] = row_hash(table.operands, list(map(table.column, hashed)))
        return table.select(nodes.aliased(outputs))

    @property
    def columns(self) -> dict[str, Column]:
        """The sample's own column for each attribute."""
        columns = (self.training.table.column(a.name) for a in self.training.attributes)
        return {c.name: Column(value_name(i), c.value_type) for i, c in enumerate(columns)}


def _wanted_rows(training: Training, rows: float) -> float:
    # The profile's estimate differs a little by engine; a power of two seldom does.
    symbols = max(training.statistics[a.name].distinct or 1 for a in training.attributes)
    needed = max(
        tuning.SAMPLE_ROWS if rows > tuning.WHOLE_ROWS else tuning.WHOLE_ROWS,
        min(tuning.AMPLE_ROWS_A_CLASS * len(training.classes), tuning.WHOLE_ROWS),
        tuning.ROWS_A_CLASS * len(training.classes),
        tuning.ROWS_A_SYMBOL << round(math.log2(symbols)),
    )
    room = max(tuning.MOST_CELLS // len(training.attributes), tuning.FEWEST_ROWS)
    return min(needed, room, tuning.MOST_ROWS)


def _rates(rows: Mapping[Value, float], wanted: float, *, balanced: bool) -> dict[Value, float]:
    """The share of each class to draw. Rare classes get more, which only shifts the bases."""
    common = wanted / sum(rows.values())
    if common > tuning.MOST_SAMPLED:
        return dict.fromkeys(rows, 1.0)
    least = wanted / len(rows) / (2 if balanced else 8)
    # Powers of two keep the distinct rates, and so the branches of the query, few.
    doublings = {k: math.ceil(math.log2(least / common / max(n, 1))) for k, n in rows.items()}
    return {label: min(1.0, common * 2 ** max(times, 0)) for label, times in doublings.items()}
