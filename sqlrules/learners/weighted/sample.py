"""The rows that rules are searched on: all of a small table, and a sample of a large one.

A row is drawn when its luck, a hash of its values, is below its chance. So the sample does not
depend on the order of the rows. The heavier a row, the greater its chance, and a drawn row stands
for all those like it that were not.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from sqlglot import exp

from sqlrules.engines.duckdb import DuckDBEngine
from sqlrules.learners.profile import Training
from sqlrules.learners.weighted import spelling
from sqlrules.learners.weighted.row_weights import RowWeights
from sqlrules.model import Value
from sqlrules.model.values import from_engine
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node

# The mass of a sampled row that is one row's worth of evidence.
UNIT = 1024

_ROWS = 64_000
_MOST_ROWS = 400_000
_FEWEST_ROWS = 5_000
_CELLS = 6_000_000
_ROWS_A_CLASS = 60
_ROWS_A_SYMBOL = 30


def value_name(attribute: int) -> str:
    return f"v{attribute}"


class Sample:
    """Rows with a `label`, a `mass`, and each attribute's value under its `value_name`."""

    def __init__(self, training: Training, weights: RowWeights, *, balanced: bool) -> None:
        self.training, self.weights = training, weights
        self.evidence = self._class_evidence()
        self.rates = _rates(self.evidence, _wanted_rows(training), balanced=balanced)
        self.is_whole = min(self.rates.values()) == 1

    @contextmanager
    def drawn(self, *, collapse: bool) -> Iterator[Node]:
        """Something to select from. With `collapse`, equal rows are merged before the draw."""
        query = self._collapsed() if collapse else self._plain()
        engine = self.training.table.engine
        if isinstance(engine, DuckDBEngine) and not self.is_whole:
            # The sample is read several times, and only here is a temporary table always allowed.
            with engine.temporary_table(query) as path:
                yield nodes.table(path)
        else:
            yield nodes.subquery(query, "sampled")

    @property
    def expected_rows(self) -> float:
        return sum(self.evidence[label] * rate for label, rate in self.rates.items())

    def _plain(self) -> Node:
        rows = self._rows()
        if self.is_whole:
            return self._select(rows, "$worth", "mass > 0")
        return self._select(rows, "GREATEST($worth, 1)", f"luck < $worth * {spelling.LUCK}")

    def _collapsed(self) -> Node:
        keys = [*self._names(), "luck"]
        total = nodes.aliased({"mass": nodes.template("SUM(mass)")})
        rows = nodes.subquery(self._rows(), "single")
        merged = nodes.select(
            [*map(nodes.column, keys), *total], rows, group_by=list(map(nodes.column, keys))
        )
        return self._select(merged, "GREATEST($worth, 1)", f"luck < $worth * {spelling.LUCK}")

    def _names(self) -> list[str]:
        return ["label", *map(value_name, range(len(self.training.attributes)))]

    def _rows(self) -> Node:
        training, table = self.training, self.training.table
        values = [training.label(), *map(training.value, training.attributes)]
        outputs = dict(zip(self._names(), values, strict=True))
        outputs["mass"] = self.weights.mass(table)
        if not self.is_whole:
            names = [attribute.name for attribute in (training.target, *training.attributes)]
            names += [self.weights.column] if self.weights.column else []
            outputs["luck"] = spelling.luck(table, list(map(table.column, names)))
        return table.select(nodes.aliased(outputs))

    def _select(self, rows: Node, evidence: str, kept: str) -> Node:
        """`$worth` is a row's evidence at its class's rate, and so also its chance."""
        worth = nodes.template("(mass * $rate)", rate=self._rate())
        mass = nodes.template(f"CAST(CEIL({evidence} * {UNIT}) AS BIGINT)", worth=worth)
        outputs = [*map(nodes.column, self._names()), *nodes.aliased({"mass": mass})]
        outputs += [] if self.is_whole else [nodes.column("luck")]
        where = nodes.template(kept, worth=worth)
        return nodes.select(outputs, nodes.subquery(rows, "every"), where=where)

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

    def _class_evidence(self) -> dict[Value, float]:
        training, table = self.training, self.training.table
        if self.weights.column is None:
            return {concept.label: concept.cases for concept in training.classes}
        outputs = [training.label(), exp.Sum(this=self.weights.mass(table))]
        totals = table.engine.fetch(table.select(outputs, group_by=[training.label()]))
        masses = {from_engine(label, training.target.kind): int(mass) for label, mass in totals}
        return {c.label: masses.get(c.label, 0) / self.weights.unit for c in training.classes}


def _wanted_rows(training: Training) -> int:
    # The profile's estimate differs a little by engine; a power of two seldom does.
    symbols = max(training.statistics[a.name].distinct or 1 for a in training.attributes)
    needed = max(
        _ROWS, _ROWS_A_CLASS * len(training.classes), _ROWS_A_SYMBOL << round(math.log2(symbols))
    )
    return min(needed, _MOST_ROWS, max(_CELLS // len(training.attributes), _FEWEST_ROWS))


def _rates(evidence: Mapping[Value, float], wanted: int, *, balanced: bool) -> dict[Value, float]:
    """The share of each class to draw. Rare classes get more, which only shifts the bases."""
    common = wanted / sum(evidence.values())
    if common > 0.8:
        return dict.fromkeys(evidence, 1.0)
    least = wanted / len(evidence) / (2 if balanced else 8)
    # Powers of two keep the distinct rates, and so the branches of the query, few.
    doublings = {k: math.ceil(math.log2(least / common / max(n, 1))) for k, n in evidence.items()}
    return {label: min(1.0, common * 2 ** max(times, 0)) for label, times in doublings.items()}
