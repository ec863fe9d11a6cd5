"""The terms of a two-class score: the base, each band of each column, crossings and rules.

Any model that is a sum of terms can be fitted from their histograms, single and in pairs.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from sqlrules import tuning
from sqlrules.cases.cases import Cases
from sqlrules.cases.drafts import Draft, Floats, Masks
from sqlrules.compiler.lookups import RULES_A_WORD
from sqlrules.learners.weighted.bands import Bands
from sqlrules.learners.weighted.crossings import Crossing, blocks_of


class Sums(NamedTuple):
    """Over the cases that have each term, under some points for the first class."""

    rows: Floats
    hits: Floats
    slope: Floats  # how fast the loss falls with the term's points
    curvature: Floats  # for each two terms
    loss: float


class Terms:
    """The workspace's table `terms`. Term 0 is the base, and the rules come last."""

    def __init__(
        self,
        cases: Cases,
        columns: Sequence[Bands],
        rules: Sequence[Draft],
        crossed: Sequence[Crossing] = (),
    ) -> None:
        self.cases, self.columns, self.rules = cases, columns, rules
        sizes = [len(column.rows) for column in self.columns]
        *self._starts, self._first_crossing = np.cumsum([1, *sizes]).tolist()
        self.crossed, self.first_rule = crossed, self._first_crossing + len(crossed)
        self.count = self.first_rule + len(rules)

        masks, bands = Masks(cases.language), []
        for column, start in zip(self.columns, self._starts, strict=True):
            terms = (start + column.of_code) * (column.of_code != column.rows.argmax())
            first_code = cases.language.starts[column.attribute]
            bands.append(masks.lookup(f"codes[{column.attribute + 1}]", first_code, terms))
        drafts = [*(Draft(0, blocks_of(crossing, columns)) for crossing in crossed), *rules]
        fired = (
            f"(word{i // RULES_A_WORD} >> {i % RULES_A_WORD} & 1) * {self._first_crossing + i}"
            for i in range(len(drafts))
        )
        parts = {"bands": bands, "rules": fired, "words": masks.words(drafts)}
        cases.query("weighted/terms", masks.tables(), **{k: ", ".join(v) for k, v in parts.items()})

    def of_bands(self, column: int, values: Floats) -> Floats:
        """From values by a column's bands to points by terms that add up to them."""
        start, commonest = self._starts[column], values[self.columns[column].rows.argmax()]
        points = np.zeros((self.count, values.shape[1]))
        points[0], points[start : start + len(values)] = commonest, values - commonest
        return points

    def of_crossing(self, place: int, first: Floats, second: Floats) -> Floats:
        """Likewise for the product of two values, each given outside and inside a side."""
        sides = zip(self.crossed[place], (first, second), (second, first), strict=True)
        points = np.zeros(self.count)
        for side, own, other in sides:
            points += self.of_bands(side.column, side.chosen[:, None] * np.diff(own) * other[0])[
                :, 0
            ]
        points[0] += first[0] * second[0]
        points[self._first_crossing + place] = (first[1] - first[0]) * (second[1] - second[0])
        return points

    def in_bands(self, column: int, points: Floats) -> Floats:
        start = self._starts[column]
        return points[start : start + len(self.columns[column].rows)]

    def sums(self, points: Floats) -> Sums:
        cases = self.cases
        cases.query("weighted/scored", {"points": {"points": np.rint(points * 2**20) / 2**20}})
        single = cases.query("weighted/term_sums", {})
        rows, hits, slope, loss = (
            np.bincount(single["term"], single[name], self.count).astype(np.float64)
            for name in ("n", "hits", "g", "loss")
        )
        pairs = cases.query("weighted/term_pairs", {}, terms=self.count)
        upper = np.zeros((self.count, self.count))
        upper.flat[pairs["cell"]] = pairs["curvature"]
        return Sums(rows, hits, slope, upper + np.triu(upper, 1).T, float(loss[0]))


def banded_columns(cases: Cases) -> list[Bands]:
    """The most promising ones, where pairs of all would be too many."""
    language, counts = cases.language, cases.query("cases/class_counts", {})
    firsts = np.where(counts["winner"] == 0, counts["winners"], counts["n"] - counts["winners"])
    rows: Any
    hits: Any
    rows, hits = (
        np.split(np.bincount(counts["code"], n, language.starts[-1]), language.starts[1:-1])
        for n in (counts["n"], firsts)
    )
    columns = list(map(Bands.of, range(len(rows)), language.scales, rows, hits, strict=True))
    if len(columns) > tuning.SMOOTHED_COLUMNS:
        columns.sort(key=lambda column: -round(column.promise, 6))
    return columns[: tuning.SMOOTHED_COLUMNS]
