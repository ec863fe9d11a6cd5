"""The best blocks to narrow drafts by, chosen from histograms."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from sqlrules.learners.weighted.drafts import Block, Flags, Floats, Integers, code_set, span
from sqlrules.learners.weighted.prices import Prices

# From the sums for and against a block, its worth in nats.
Gain = Callable[[Floats, Floats], Floats]

# A block is the codes up to one or those after it, and either may admit missing values too.
_BELOW, _ABOVE, _BELOW_OR_MISSING, _ABOVE_OR_MISSING = range(4)


@dataclass(frozen=True)
class Histograms:
    """One entry for each draft, attribute and code that some case has, in that order."""

    draft: Integers
    attribute: Integers
    code: Integers
    sums: Floats  # three rows: the evidence for, the evidence against, the rows of the class

    def where(self, kept: Flags | Integers) -> "Histograms":
        return Histograms(
            self.draft[kept], self.attribute[kept], self.code[kept], self.sums[:, kept]
        )

    def starts(self) -> Integers:
        """Where each histogram of one draft and one attribute starts."""
        changes = (self.draft[1:] != self.draft[:-1]) | (self.attribute[1:] != self.attribute[:-1])
        return np.flatnonzero(np.concatenate([[True], changes]))


class Split(NamedTuple):
    draft: int
    block: Block
    gain: float


def best_splits(
    histograms: Histograms, gain: Gain, merit: Gain, prices: Prices, count: int, least: Floats
) -> Iterator[Split]:
    """For each draft, the `count` blocks that gain most net of their price.

    Symbols are taken in order of `merit`. A block needs `least[draft]` rows of the draft's class.
    """
    if not len(histograms.code):
        return
    language = prices.language
    starts = histograms.starts()
    lengths = np.diff(starts, append=len(histograms.code))
    owner = np.repeat(np.arange(len(starts)), lengths)
    numeric, missing = language.numeric[histograms.attribute], histograms.code == 0

    # With symbols in order of merit, the best set is a run from the start, as an interval is.
    order, symbols = np.arange(len(owner)), np.flatnonzero(~numeric & ~missing)
    merits = merit(histograms.sums[0, symbols], histograms.sums[1, symbols])
    order[symbols] = symbols[np.lexsort((-merits, owner[symbols]))]
    code, sums = histograms.code[order], histograms.sums[: 3 if least.any() else 2, order]

    def within(values: Floats) -> tuple[Floats, Floats]:
        """Each histogram's running sums, and what is left after them."""
        running = np.cumsum(values, axis=-1)
        before, total = (running - values)[..., starts], running[..., starts + lengths - 1]
        return running - before.repeat(lengths, -1), total.repeat(lengths, -1) - running

    below, above = within(sums * ~missing)
    taken, left = within(~missing * 1.0)
    has_missing = missing[starts][owner]
    further = prices.further[histograms.attribute]
    price = np.where(numeric, 0, further * np.maximum(np.minimum(taken, left) - 1, 0))
    price += prices.first[histograms.attribute]
    sides = [
        (below, (taken > 0) & ((left > 0) | has_missing), price),
        (above, numeric & (taken > 0) & (left > 0), price),
    ]
    if missing.any():
        absent = (sums[:, starts] * missing[starts]).repeat(lengths, -1)
        price = price + further * (taken > 0)
        sides += [
            (below + absent, has_missing & (left > 0), price),
            (above + absent, has_missing & sides[_ABOVE][1], price),
        ]
    gains = np.array([gain(side[0], side[1]) for side, _, _ in sides])
    nets = np.full(gains.shape, -np.inf)
    for net, worth, (side, possible, cost) in zip(nets, gains, sides, strict=True):
        if least.any():
            possible = possible & (side[2] >= least[histograms.draft])
        np.subtract(worth, cost, out=net, where=possible)

    best = np.maximum.reduceat(nets, starts, axis=1)
    for side_index, histogram in _top(best, histograms.draft[starts], count):
        start, end = starts[histogram], starts[histogram] + lengths[histogram]
        place = start + int(nets[side_index, start:end].argmax())
        attribute = int(histograms.attribute[start])
        inside, outside = code[start + missing[start] : place + 1], code[place + 1 : end]
        codes = _codes(inside, outside, side_index, attribute, prices)
        yield Split(int(histograms.draft[start]), Block(attribute, codes), gains[side_index, place])


def _top(best: Floats, drafts: Integers, count: int) -> Iterator[tuple[int, int]]:
    """The places in `best`, sides by histograms, of each draft's greatest values."""
    histogram, side = np.nonzero(-np.inf < best.T)
    order = np.lexsort((-best[side, histogram], drafts[histogram]))
    ranked = drafts[histogram[order]]
    chosen = order[np.arange(len(order)) - np.searchsorted(ranked, ranked) < count]
    return zip(side[chosen].tolist(), histogram[chosen].tolist(), strict=True)


def _codes(before: Integers, after: Integers, side: int, attribute: int, prices: Prices) -> int:
    """The codes on one side of a split of those that the cases have."""
    scale, last = prices.language.scales[attribute], prices.language.last[attribute]
    if not len(before):
        codes = 0
    elif not len(after):
        codes = span(1, last)
    elif scale.numeric:
        # Codes that no covered case has are shared evenly, for the widest margin.
        middle = int(before[-1] + after[0] - 1) // 2
        codes = span(1, middle) if side in (_BELOW, _BELOW_OR_MISSING) else span(middle + 1, last)
    elif len(before) <= len(after):
        codes = code_set(before)
    else:
        codes = span(1, last) & ~code_set(after)
    return codes | (side in (_BELOW_OR_MISSING, _ABOVE_OR_MISSING))
