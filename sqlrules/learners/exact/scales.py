"""The values of each attribute, counted by the table's own engine."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from sqlglot import exp

from sqlrules import limits
from sqlrules.cases.profile import Training
from sqlrules.learners.exact.cutpoints import cut_between
from sqlrules.model import Attribute, Value
from sqlrules.model.values import from_engine
from sqlrules.queries import load_sql
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node

# Spark numbers its grouping sets with one bit a column.
_COLUMNS_A_PASS = 60

_VALUES = "SELECT attribute, v FROM $counts AS counts ORDER BY attribute, v"


@dataclass(frozen=True)
class Scale:
    """An attribute's values, ascending, in bins. Only --max-cuts puts two values in one bin."""

    attribute: Attribute
    lows: Sequence[Any]  # the smallest value in each bin
    highs: Sequence[Any]  # the largest
    distinct: int

    @property
    def bins(self) -> int:
        return len(self.lows)

    def cut_after(self, index: int) -> tuple[Value, Value]:
        return cut_between(self.highs[index], self.lows[index + 1], self.attribute)

    def pair_order(self) -> list[int]:
        """The bins of a symbolic attribute: in declared order, else ascending."""
        declared = {level: place for place, level in enumerate(self.attribute.levels)}
        keys = [(declared.get(value, len(declared)), value) for value in self.lows]
        return sorted(range(self.bins), key=keys.__getitem__)


def read_scales(training: Training, max_cuts: int | None) -> list[Scale]:
    """A scale for each attribute, in table order. Columns of one type share a pass."""
    groups: dict[tuple[str, bool], list[Attribute]] = defaultdict(list)
    for attribute in training.attributes:
        groups[attribute.type, attribute.numeric].append(attribute)
    scales: dict[str, Scale] = {}
    for (_, numeric), group in groups.items():
        for start in range(0, len(group), _COLUMNS_A_PASS):
            batch = group[start : start + _COLUMNS_A_PASS]
            if numeric and max_cuts is not None:
                found = _quantiles(training, batch, min(max_cuts, limits.DISTINCT_VALUES))
            else:
                found = _every_value(training, batch)
            scales |= {scale.attribute.name: scale for scale in found}
    return [scales[attribute.name] for attribute in training.attributes]


def _every_value(training: Training, batch: Sequence[Attribute]) -> Iterator[Scale]:
    query = nodes.template(_VALUES, counts=_value_counts(training, batch))
    values: list[list[Value]] = [[] for _ in batch]
    for rows in training.table.engine.stream(query):
        for index, cell in rows:
            values[index].append(from_engine(cell, batch[index].kind))
        for attribute, found in zip(batch, values, strict=True):
            what = f"distinct values in column {attribute.name!r}"
            fix = "use --max-cuts or --algorithm weighted"
            limits.check(len(found), limits.DISTINCT_VALUES, what, fix)
    for attribute, found in zip(batch, values, strict=True):
        yield Scale(attribute, found, found, len(found))


def _quantiles(training: Training, batch: Sequence[Attribute], cuts: int) -> Iterator[Scale]:
    counts = _value_counts(training, batch)
    query = nodes.template(
        load_sql("exact/quantiles"), counts=counts, shares=nodes.number(cuts + 1)
    )
    gaps: list[list[tuple[Any, Any, int]]] = [[] for _ in batch]
    for index, below, above, distinct in training.table.engine.fetch(query):
        kind = batch[index].kind
        gaps[index].append((from_engine(below, kind), from_engine(above, kind), distinct))
    for attribute, found in zip(batch, gaps, strict=True):
        lows = [attribute.low, *(above for _, above, _ in found)]
        highs = [*(below for below, _, _ in found), attribute.high]
        yield Scale(attribute, lows, highs, found[0][2] if found else 1)


def _value_counts(training: Training, batch: Sequence[Attribute]) -> Node:
    """A subquery of (attribute, v, n): each given value of each attribute, and its rows."""
    table = training.table
    if table.engine.dialect_name == "sqlite":
        # It has no grouping sets.
        parts: list[Node] = []
        for index, attribute in enumerate(batch):
            value = training.value(attribute)
            outputs = {"attribute": nodes.number(index), "v": value, "n": table.total()}
            given = nodes.negate(nodes.is_null(value.copy()))
            parts.append(table.select(nodes.aliased(outputs), where=given, group_by=[value.copy()]))
        union = parts[0]
        for part in parts[1:]:
            union = exp.Union(this=union, expression=part, distinct=False)
        return exp.Subquery(this=union)

    names = [f"v{index}" for index in range(len(batch))]
    read = dict(zip(names, map(training.value, batch), strict=True))
    values = table.select(nodes.aliased(read | {"n": table.rows()}))
    # In each grouping set all the columns but one are NULL.
    which = " ".join(f"WHEN {name} IS NOT NULL THEN {index}" for index, name in enumerate(names))
    counts = f"""(
        SELECT CASE {which} END AS attribute, COALESCE({", ".join(names)}, NULL) AS v, n
        FROM (SELECT {", ".join(names)}, SUM(n) AS n FROM $values AS given
              GROUP BY GROUPING SETS ({", ".join(f"({name})" for name in names)})) AS grouped
        WHERE COALESCE({", ".join(names)}, NULL) IS NOT NULL
    )"""
    return nodes.template(counts, values=exp.Subquery(this=values))
