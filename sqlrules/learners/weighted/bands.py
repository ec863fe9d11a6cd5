"""A column's codes in a few bands, with the shapes that its points may take over them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from sqlrules import tuning
from sqlrules.cases.drafts import Block, Flags, Floats, Integers, code_set
from sqlrules.cases.scales import Scale
from sqlrules.model import Value, format_value


@dataclass(frozen=True)
class Bands:
    """The bands of a range come first, in order. Each other is a symbol, or the missing value."""

    attribute: int
    of_code: Integers  # each code's band
    rows: Floats  # by band
    hits: Floats  # the rows of the first class
    places: Floats  # of the bands of the range, from 0 to 1
    named: int  # the bands that a rule may name; one more holds the remaining symbols

    @classmethod
    def of(cls, attribute: int, scale: Scale, rows: Floats, hits: Floats) -> Bands:
        """From the rows of each code, and those of the first class among them."""
        bins = scale.bins if scale.numeric else 0
        of_code, places = np.full(len(rows), -1), np.zeros(0)
        if bins:
            of_code[1 : bins + 1], places = _ranges(scale, rows[1 : bins + 1])
        is_loose = (of_code < 0) & (rows > 0)
        is_loose[-1] &= not scale.has_others
        loose = np.flatnonzero(is_loose)
        loose = loose[np.argsort(-rows[loose], kind="stable")[: tuning.MOST_NAMED_BANDS]]
        named = len(places) + len(loose)
        of_code[loose] = np.arange(len(places), named)
        of_code[of_code < 0] = named
        sums = (np.bincount(of_code, each, named + 1).astype(np.float64) for each in (rows, hits))
        return cls(attribute, of_code, next(sums), next(sums), places, named)

    @cached_property
    def shapes(self) -> Floats:
        """Bands by shapes. The points are a sum of these, with factors of one variance.

        The cosines of a range add up to a random walk, so its neighbours get like points.
        """
        ordered = len(self.places)
        waves = np.arange(1, min(ordered, tuning.WAVES + 1))
        cosines = np.cos(np.pi * self.places[:, None] * waves) / waves
        shapes = np.zeros((len(self.rows), len(waves)))
        shapes[:ordered] = cosines - self.rows[:ordered] @ cosines / (
            self.rows[:ordered].sum() or 1
        )
        loose = np.eye(len(self.rows))[:, ordered:]
        return np.hstack([shapes, loose[:, self.rows[ordered:] > 0]])

    @property
    def promise(self) -> float:
        """About the nats that the column would gain alone, beyond what chance gives it."""
        share = self.hits.sum() / self.rows.sum()
        shapes = self.shapes - self.rows @ self.shapes / self.rows.sum()
        curvature = shapes.T * self.rows * share * (1 - share) @ shapes
        curvature = np.eye(len(curvature)) + tuning.FIRST_VARIANCE * curvature
        slope = self.hits @ shapes
        gain = tuning.FIRST_VARIANCE * slope @ np.linalg.solve(curvature, slope)
        return float(gain - np.linalg.slogdet(curvature)[1]) / 2

    def choices(self, points: Floats) -> Iterator[Flags]:
        """The sets of bands that could be a rule: each side of a cut, and like symbols."""
        band, ordered = np.arange(len(self.rows)), len(self.places)
        for cut in range(1, ordered):
            sides = sorted([band < cut, (cut <= band) & (band < ordered)], key=self.rows.dot)
            # If every row is on one side or the other, the smaller says it all.
            yield from sides if self.rows[ordered:].any() else sides[:1]
        yield from (band == loose for loose in range(ordered, self.named))
        symbols = np.setdiff1d(band[: 0 if ordered else self.named], self.of_code[:1])
        ranked = symbols[np.argsort(points[symbols].round(6), kind="stable")]
        for count in range(2, len(ranked) // 2 + 1):
            yield from (np.isin(band, ranked[:count]), np.isin(band, ranked[-count:]))

    def block(self, chosen: Flags) -> Block:
        return Block(self.attribute, code_set(np.flatnonzero(chosen[self.of_code])))


def _ranges(scale: Scale, rows: Floats) -> tuple[Integers, Floats]:
    """Each bin's band, and each band's place. A cut is the roundest of those near a quantile."""
    # Half of a bin's width is by its rows and half is equal, which gives a long tail some room.
    widths = (rows / (rows.sum() or 1) + 1 / len(rows)) / 2
    ends = np.cumsum(widths)
    is_cut = np.full(len(rows) - 1, len(rows) <= tuning.BANDS)
    steps = ends[:-1] * tuning.BANDS
    for step in range(1, tuning.BANDS):
        if near := np.flatnonzero(np.rint(steps) == step).tolist():
            is_cut[min(near, key=lambda i: (_digits(scale.edges[i]), abs(steps[i] - step)))] = True
    bands = np.append(0, np.cumsum(is_cut))
    edges = np.concatenate([[0], ends[:-1][is_cut], ends[-1:]])
    return bands, (edges[1:] + edges[:-1]) / 2


def _digits(edge: Value) -> int:
    return len(format_value(edge).replace(".", "").strip("-0"))
