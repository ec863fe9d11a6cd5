"""Cuts an attribute's values into cells, within each of which every condition is all or nothing.

With the sorted constants that the rules compare the attribute to, cell 2i + 1 is constant i itself
and cell 2i is the gap below it. After the last gap comes the cell of the missing value.
"""

import math
from bisect import bisect_left
from collections.abc import Iterable, Sequence
from decimal import Decimal
from itertools import accumulate
from typing import Any

from sqlglot import exp

from sqlrules.compiler.matching import Matcher
from sqlrules.model import Attribute, Condition, Kind, Operator, format_value
from sqlrules.syntax import nodes
from sqlrules.syntax.bins import WIDEST_LISTED, bin_of, element, table_of
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.sets import Constants

type Region = list[range]  # of cells, rising


class Partition:
    """Finds a row's cell in DuckDB, as a code: `by_code[code - 1]` is the cell."""

    def __init__(self, attribute: Attribute, conditions: Iterable[Condition], matcher: Matcher):
        self.attribute = attribute
        self._matcher = matcher
        constants = {
            value
            for condition in map(matcher.model.as_applied, conditions)
            for operator in {c.operator for c in condition.comparisons}
            for value in matcher.constants(condition, operator)
        }
        self._points: list[Any] = sorted(constants)
        self._missing = 2 * len(self._points) + 1
        self._regions: dict[Condition, Region] = {}
        self._list_type = _list_type(
            attribute.kind, matcher.columns[attribute.name].kind, self._points
        )
        self._direct = self._direct_range()
        if self._direct:
            self.by_code = [*map(self._cell, self._direct), self._missing]
        elif attribute.kind.is_ordered:
            self.by_code = list(range(self._missing + 1))
        else:
            self.by_code = [0, *range(1, self._missing, 2), self._missing]

    @property
    def searchable(self) -> bool:
        """Whether one list can hold the constants exactly."""
        return self._list_type is not None

    @property
    def search_steps(self) -> int:
        searched = self.attribute.kind.is_ordered and not self._direct
        return len(self._points).bit_length() if searched else 0

    def region(self, condition: Condition) -> Region:
        """The cells that meet a condition."""
        if condition not in self._regions:
            self._regions[condition] = self._region(self._matcher.model.as_applied(condition))
        return self._regions[condition]

    def totals(self, amounts: Iterable[tuple[Region, int]]) -> list[int]:
        """For each code, the sum of the amounts whose regions hold it."""
        changes = [0] * (self._missing + 2)
        for region, amount in amounts:
            for cells in region:
                changes[cells.start] += amount
                changes[cells.stop] -= amount
        by_cell = list(accumulate(changes))
        return [by_cell[cell] for cell in self.by_code]

    def search(self, name: str) -> list[tuple[str, Node]]:
        """Named expressions, each reading the one before. The last is the code, called `name`."""
        value, dialect = self._matcher.value(self.attribute), self._matcher.operands.dialect
        steps: list[tuple[str, Node]] = []

        def stage(step: Node) -> Node:
            steps.append((f"{name}_{len(steps)}", step))
            return nodes.column(steps[-1][0])

        if not self._points:
            code = nodes.number(1)
        elif self._direct:
            place = bin_of(value, self._direct[:-1], "BIGINT", dialect)
            code = nodes.total([place, nodes.number(1)])
        elif self.attribute.kind.is_ordered:
            list_type = str(self._list_type)
            below = bin_of(value, self._points, list_type, dialect, stage)
            below = below if steps else stage(below)
            points = table_of(map(format_value, self._points), list_type)
            point = element(points, nodes.total([below.copy(), nodes.number(1)]))
            cell = "2 * $below + 1 + CAST(($x = $point) IS TRUE AS BIGINT)"
            code = nodes.template(cell, below=below, x=value, point=point)
        else:
            symbols = Constants(self._points, _symbol, dialect, longest_list=0)
            place = symbols.place(stage(symbols.page(value)), value.copy())
            code = nodes.total([place, nodes.number(1)])
        return [
            *steps,
            (name, nodes.when(nodes.is_null(value), nodes.number(len(self.by_code)), code)),
        ]

    def _direct_range(self) -> range | None:
        """The whole numbers around the constants, if they are so few that each can be a code."""
        whole = self._matcher.is_whole(self.attribute)
        if not whole or not self._points or self._list_type != "DOUBLE":
            return None
        low, high = self._points[0], self._points[-1]
        if not high - low < WIDEST_LISTED / 2:
            return None
        return range(math.floor(low) - 1, math.ceil(high) + 2)

    def _cell(self, value: Any) -> int:
        place = bisect_left(self._points, value)
        return 2 * place + (place < len(self._points) and self._points[place] == value)

    def _region(self, condition: Condition) -> Region:
        def cells(operator: Operator) -> list[int]:
            return sorted(map(self._cell, self._matcher.constants(condition, operator)))

        start = max([0, *cells(Operator.GE), *(cell + 1 for cell in cells(Operator.GT))])
        stop = min([self._missing, *cells(Operator.LT), *(cell + 1 for cell in cells(Operator.LE))])
        region = [range(start, stop)] if start < stop else []
        if allowed := cells(Operator.EQ):
            region = overlap(region, [range(cell, cell + 1) for cell in allowed])
        if barred := cells(Operator.NE):
            ends = zip([-1, *barred], [*barred, self._missing], strict=True)
            region = overlap(region, [range(before + 1, after) for before, after in ends])
        if not condition.has(Operator.IS_NULL):
            return region
        alone = len(condition.comparisons) == 1
        return [*([] if alone else region), range(self._missing, self._missing + 1)]


def overlap(first: Region, second: Region) -> Region:
    shared, i, j = [], 0, 0
    while i < len(first) and j < len(second):
        a, b = first[i], second[j]
        if cells := range(max(a.start, b.start), min(a.stop, b.stop)):
            shared.append(cells)
        i, j = (i + 1, j) if a.stop <= b.stop else (i, j + 1)
    return shared


def _symbol(point: str | bool) -> Node:
    return exp.Boolean(this=point) if isinstance(point, bool) else nodes.string(point)


def _list_type(kind: Kind, column: Kind, points: Sequence[Any]) -> str | None:
    if kind is Kind.DECIMAL:
        if not all(isinstance(point, Decimal) for point in points):
            return None
        scale = max((len(format_value(point).partition(".")[2]) for point in points), default=0)
        fits = scale <= 9 and all(abs(point) < 10 ** (18 - scale) for point in points)
        return f"DECIMAL(18,{scale})" if fits else None
    if not kind.is_number:
        return kind.name
    huge = Kind.INTEGER in (kind, column) and any(abs(point) >= 2**53 for point in points)
    return None if huge or column is Kind.DECIMAL else "DOUBLE"
