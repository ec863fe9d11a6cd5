"""Mild interactions: the leading columns, cut coarsely, are crossed in pairs."""

from collections.abc import Iterator, Sequence
from itertools import combinations, product
from typing import NamedTuple

import numpy as np

from sqlrules import tuning
from sqlrules.cases.drafts import Block, Flags
from sqlrules.learners.weighted.bands import Bands


class Side(NamedTuple):
    """Some of a column's bands."""

    column: int
    chosen: Flags


type Crossing = tuple[Side, Side]


def crossings(columns: Sequence[Bands]) -> list[Crossing]:
    leading = sorted(range(len(columns)), key=lambda i: -round(columns[i].promise, 6))
    sides = [[Side(i, c) for c in _coarse(columns[i])] for i in sorted(leading[: tuning.CROSSED])]
    return [crossing for pair in combinations(sides, 2) for crossing in product(*pair)]


def corner(crossing: Crossing, inside: Sequence[int], columns: Sequence[Bands]) -> Crossing:
    """The crossing with each side as it is, for 1, or turned to the other bands, for 0."""
    first, second = (
        Side(column, (chosen == wanted) & (columns[column].rows > 0))
        for (column, chosen), wanted in zip(crossing, inside, strict=True)
    )
    return first, second


def blocks_of(crossing: Crossing, columns: Sequence[Bands]) -> tuple[Block, ...]:
    return tuple(sorted(columns[side.column].block(side.chosen) for side in crossing))


def _coarse(column: Bands) -> Iterator[Flags]:
    """A range up to about each third of its rows, or else the symbol that stands out most."""
    band, ordered = np.arange(len(column.rows)), len(column.places)
    if ordered > 1:
        shares = np.cumsum(column.rows[: ordered - 1]) / (column.rows[:ordered].sum() or 1)
        cuts = {int(np.abs(shares - third).argmin()) for third in (1 / 3, 2 / 3)}
        yield from (band <= cut for cut in sorted(cuts))
    elif column.named > 1:
        lifts = column.hits - column.rows * column.hits.sum() / column.rows.sum()
        yield band == np.abs(lifts[: column.named]).round(6).argmax()
