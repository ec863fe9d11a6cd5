"""Cuts one column's values into bands that do not overlap and leave no value out.

The constants that conditions name cut a column into cells, within each of which every condition
is all or nothing. A band is a set of cells that one condition describes.
"""

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from enum import Enum, auto
from itertools import groupby, starmap
from typing import Any

from sqlrules.model.rules import (
    LOWER_BOUNDS,
    UPPER_BOUNDS,
    Attribute,
    Comparison,
    Condition,
    Operator,
    StandIn,
)
from sqlrules.model.values import Kind, Value, to_float32

_MOST_LISTED = 8  # of the symbols that no rule names; with more, their band says what it is not
_BELOW, _AT, _ABOVE = -1, 0, 1
_BOUNDS = (*LOWER_BOUNDS, *UPPER_BOUNDS)


class Unnamed(Enum):
    """The cells that no constant stands for."""

    MISSING = auto()
    OTHER = auto()  # the values that no condition names, but for the unseen ones
    UNSEEN = auto()  # the symbols that training never saw


# A constant, or the gap on one side of it. These sort as the values in them do.
type Cell = tuple[Any, int] | Unnamed
type Cut = tuple[Condition, list[Cell]]


class Cells:
    """The cells of one column, for these conditions on it."""

    def __init__(
        self, attribute: Attribute, stand_in: StandIn | None, conditions: Iterable[Condition]
    ) -> None:
        self.attribute, self._stand_in = attribute, stand_in
        conditions = list(conditions)
        bounds = {v for c in conditions for v in c.values(*_BOUNDS)}
        named = self._held(v for c in conditions for v in c.values(Operator.EQ, Operator.NE))
        self._seen = self._held(stand_in.seen if stand_in else ())
        self.is_ranged = not self._seen and bool(bounds or attribute.numeric)
        self._codes = (named | self._held(attribute.special)) if self.is_ranged else set()
        self.all: list[Cell] = []
        if self.is_ranged:
            points = sorted({(value, _AT) for value in bounds} | self._codes)
            self.all += [(points[0][0], _BELOW)] if points else [Unnamed.OTHER]
            self.all += [cell for point in points for cell in (point, (point[0], _ABOVE))]
        elif attribute.kind is Kind.BOOLEAN:
            self.all += [(False, _AT), (True, _AT)]
        else:
            listed = bounds or len(self._seen - named) <= _MOST_LISTED
            self.all += sorted(named | self._seen if listed else named)
            self.all += [] if listed and self._seen else [Unnamed.OTHER]
            self.all += [Unnamed.UNSEEN] if self._seen else []
        self.all.append(Unnamed.MISSING)

    def meeting(self, condition: Condition, cells: Iterable[Cell] | None = None) -> set[Cell]:
        """The cells whose own values meet a condition."""
        allowed, barred = (self._held(condition.values(o)) for o in (Operator.EQ, Operator.NE))
        bounds: list[Any] = [
            (c.operator, (c.value, _AT)) for c in condition.comparisons if c.operator in _BOUNDS
        ]
        between = Condition(condition.attribute, tuple(starmap(Comparison, bounds)))
        only_missing = all(c.operator is Operator.IS_NULL for c in condition.comparisons)

        def meets(cell: Any) -> bool:
            if cell is Unnamed.MISSING:
                return condition.has(Operator.IS_NULL)
            if only_missing or cell in barred or (allowed and cell not in allowed):
                return False
            return not bounds or (type(cell) is not Unnamed and between.spans(cell))

        return set(filter(meets, self.all if cells is None else cells))

    def meeting_all(self, conditions: Iterable[Condition]) -> set[Cell]:
        return set.intersection(*map(self.meeting, conditions))

    def read_as(self, cell: Cell) -> Cell:
        """The cell that rules see in its place: the stand-in's, or itself."""
        if self._stand_in is None:
            return cell
        if cell is Unnamed.MISSING:
            gives_way = self._stand_in.for_missing
        else:
            gives_way = bool(self._seen) and cell is not Unnamed.OTHER and cell not in self._seen
        if not gives_way:
            return cell
        typical: tuple[Any, int] = self._held([self._stand_in.value]).pop()
        if typical in self.all:
            return typical
        if Unnamed.OTHER in self.all:
            return Unnamed.OTHER
        return max(
            (c for c in self.all[1:] if isinstance(c, tuple) and c < typical), default=self.all[0]
        )

    def bands(self, key: Callable[[Cell], Hashable], cells: Sequence[Cell]) -> Iterator[Cut]:
        """These cells, joined where they have one key and, in a range, are neighbours."""
        given: list[Cell] = [cell for cell in cells if cell is not Unnamed.MISSING]
        codes = self._codes_apart(key)
        if self.is_ranged:
            line = [cell for cell in given if cell not in codes]
            for _, neighbours in groupby(line, key):
                run = list(neighbours)
                yield self._range(run, line, codes), run
            given = sorted(codes)
        groups: dict[Hashable, list[Cell]] = {}
        for cell in given:
            groups.setdefault(cell if cell is Unnamed.UNSEEN else key(cell), []).append(cell)
        if Unnamed.OTHER in given:
            # No short condition tells these from the other symbols that no rule names.
            groups.pop(Unnamed.UNSEEN, None)
        for group in groups.values():
            yield self._set(group, given), group
        if Unnamed.MISSING in cells:
            yield self._condition([Comparison(Operator.IS_NULL)]), [Unnamed.MISSING]

    def _codes_apart(self, key: Callable[[Cell], Hashable]) -> set[Any]:
        """The special codes, and any other single value that is like neither of its neighbours."""
        special = self._held(self.attribute.special)
        return {
            cell
            for below, cell, above in zip(self.all, self.all[1:], self.all[2:], strict=False)
            if cell in self._codes
            and (cell in special or key(cell) not in (key(below), key(above)))
        }

    def _range(self, run: Sequence[Any], line: Sequence[Any], codes: set[Any]) -> Condition:
        comparisons = []
        if run[0] != line[0]:
            value, side = run[0]
            comparisons.append(Comparison(LOWER_BOUNDS[side == _ABOVE], value))
        if run[-1] != line[-1]:
            value, _ = line[line.index(run[-1]) + 1]
            comparisons.append(Comparison(UPPER_BOUNDS[run[-1] != (value, _AT)], value))
        inside = self.meeting(self._condition(comparisons), codes)
        return self._condition([*comparisons, *_each(Operator.NE, inside)])

    def _set(self, group: Sequence[Cell], among: Sequence[Cell]) -> Condition:
        if isinstance(group[-1], Unnamed):
            return self._condition(_each(Operator.NE, {*among} - {*group}))
        return self._condition(_each(Operator.EQ, group))

    def _condition(self, comparisons: Sequence[Comparison]) -> Condition:
        any_value = [Comparison(Operator.IS_NOT_NULL)]
        return Condition(self.attribute.name, tuple(comparisons or any_value))

    def _held(self, values: Iterable[Value]) -> set[Any]:
        """The cells of symbols, as the column holds them."""
        is_float = self.attribute.kind is Kind.FLOAT
        return {(to_float32(v) if is_float and isinstance(v, float) else v, _AT) for v in values}


def _each(sign: Operator, cells: Iterable[Cell]) -> list[Comparison]:
    return [Comparison(sign, v) for v, _ in sorted(c for c in cells if isinstance(c, tuple))]
