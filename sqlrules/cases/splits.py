"""The best blocks to narrow drafts by, chosen from histograms."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from sqlrules.cases.drafts import Block, Flags, Floats, Integers, code_set, span
from sqlrules.cases.goal import Gain, Histograms, Price


class Split(NamedTuple):
    """A block, and the block of the draft's other cases, each with its evidence for and against."""

    draft: int
    gain: float
    block: Block
    sums: Floats
    rest: Block
    rest_sums: Floats
    leaves_cases: bool = False  # those with a special code, which lie on neither side of a cut


class _Side(NamedTuple):
    """For each entry, the codes up to it or else those after it, and perhaps missing values too."""

    after: bool
    or_missing: bool
    sums: Floats
    possible: Flags
    price: Floats
    alone: bool = False  # it is the entry's own special code instead


class Splitter:
    """Running sums over histograms, with symbols in order of `merit`.

    In that order the best set is a run from the start, just as an interval is.
    """

    def __init__(self, histograms: Histograms, merit: Gain, price: Price) -> None:
        self.histograms, self.price = histograms, price
        self.starts = histograms.starts()
        self.lengths = np.diff(self.starts, append=len(histograms.code))
        self.numeric = price.language.numeric[histograms.attribute]
        self.missing = histograms.code == 0
        self.special = histograms.code > np.array(price.language.top)[histograms.attribute]

        order = np.arange(len(histograms.code))
        symbols = np.flatnonzero(~self.numeric & ~self.missing)
        merits = merit(histograms.sums[0, symbols], histograms.sums[1, symbols])
        owner = np.searchsorted(self.starts, symbols, side="right")
        order[symbols] = symbols[np.lexsort((-merits, owner))]
        self.code, self.sums = histograms.code[order], histograms.sums.take(order, axis=1)
        self.totals = np.add.reduceat(self.sums[:2], self.starts, axis=1)
        self._special_totals = np.add.reduceat(self.sums[:2] * self.special, self.starts, axis=1)

    def best_blocks(
        self, gain: Gain, count: int, least_strength: Floats | None = None
    ) -> Iterator[Split]:
        """For each draft, the `count` blocks that gain most net of their price."""
        sides = self._sides()
        if least_strength is not None and least_strength.any():
            least = least_strength[[draft.concept for draft in self.histograms.drafts]]
            needed = least[self.histograms.draft]
            sides = [s._replace(possible=s.possible & (s.sums[2] >= needed)) for s in sides]
        return self._best(sides, [gain(side.sums[0], side.sums[1]) for side in sides], count)

    def best_partitions(self, gain: Gain) -> Iterator[Split]:
        """For each draft, the block that best tells its cases apart, counting both parts."""
        sides = [side for side in self._sides() if not side.after]
        whole, before = self.spread(self.totals), self.spread(np.abs(gain(*self.totals)))
        in_ranges = whole
        if self.special.any():
            taken, left = self._running(~(self.missing | self.special) * 1.0)
            in_ranges = whole - self.spread(self._special_totals) * ((taken > 0) & (left > 0))
        gains = [
            np.abs(gain(*side.sums[:2])) + np.abs(gain(*(in_ranges - side.sums[:2]))) - before
            for side in sides
        ]
        return self._best(sides, gains, 1)

    def _sides(self) -> list[_Side]:
        attribute, numeric, missing = self.histograms.attribute, self.numeric, self.missing
        ordinary = ~(missing | self.special)
        below, above = self._running(self.sums * ordinary)
        taken, left = self._running(ordinary * 1.0)
        has_missing, parts = self.spread(missing[self.starts]), (taken > 0) & (left > 0)
        further = self.price.further[attribute]
        listed = ~numeric * np.maximum(np.minimum(taken, left) - 1, 0)
        price = self.price.first[attribute] + further * listed
        sides = [
            _Side(False, False, below, parts | (has_missing & (taken > 0)), price),
            _Side(True, False, above, parts & numeric, price),
        ]
        if missing.any():
            absent = self.spread(self.sums[:, self.starts] * missing[self.starts])
            price = price + further * (taken > 0)
            sides += [
                _Side(False, True, below + absent, has_missing & (left > 0), price),
                _Side(True, True, above + absent, has_missing & parts & numeric, price),
            ]
        return self._with_special(sides, ordinary & (left == 0)) if self.special.any() else sides

    def _with_special(self, sides: list[_Side], is_top: Flags) -> list[_Side]:
        """A special code may stand alone, and so may all the bins without the codes."""
        attribute, special = self.histograms.attribute, self.special
        all_bins = is_top & self.spread(np.logical_or.reduceat(special, self.starts))
        has_missing, entries = self.spread(self.missing[self.starts]), self.spread(self.lengths)
        absent = self.spread(self.sums[:, self.starts]) * has_missing
        found = []
        for side in sides:
            if side.after:
                found.append(side)
                continue
            allowed = has_missing | (not side.or_missing)
            found.append(side._replace(possible=side.possible & ~special | all_bins & allowed))
            sums = self.sums * special + absent * side.or_missing
            possible = special & allowed & (entries > 1 + side.or_missing)
            price = self.price.first[attribute] + self.price.further[attribute] * side.or_missing
            found.append(_Side(False, side.or_missing, sums, possible, price, alone=True))
        return found

    def _running(self, values: Floats) -> tuple[Floats, Floats]:
        """Each histogram's running sums, and what is left after them."""
        running = np.cumsum(values, axis=-1)
        before = running[..., self.starts] - values[..., self.starts]
        total = running[..., self.starts + self.lengths - 1]
        return running - self.spread(before), self.spread(total) - running

    def spread(self, values: Any) -> Any:
        """From a value for each histogram to one for each of its entries."""
        return values.repeat(self.lengths, axis=-1)

    def _best(self, sides: list[_Side], gains: list[Floats], count: int) -> Iterator[Split]:
        nets = np.array(
            [np.where(s.possible, g - s.price, -np.inf) for s, g in zip(sides, gains, strict=True)]
        )
        best = np.maximum.reduceat(nets, self.starts, axis=1)
        histogram, side = np.nonzero(-np.inf < best.T)
        draft = self.histograms.draft[self.starts[histogram]]
        order = np.lexsort((-best[side, histogram], draft))
        for chosen in order[np.arange(len(order)) - np.searchsorted(draft, draft) < count]:
            which, start = side[chosen], self.starts[histogram[chosen]]
            end = start + self.lengths[histogram[chosen]]
            entry = start + int(nets[which, start:end].argmax())
            block, rest = self._blocks(sides[which], start, entry + 1, end)
            sums = sides[which].sums[:2, entry]
            rest_sums = self.totals[:, histogram[chosen]] - sums
            leaves = not (block.codes | rest.codes) >> int(self.code[end - 1]) & 1
            rest_sums -= self._special_totals[:, histogram[chosen]] * leaves
            gain = float(gains[which][entry])
            yield Split(int(draft[chosen]), gain, block, sums, rest, rest_sums, leaves)

    def _blocks(self, side: _Side, start: int, cut: int, end: int) -> tuple[Block, Block]:
        attribute, has_missing = int(self.histograms.attribute[start]), int(self.missing[start])
        last, top = self.price.language.last[attribute], self.price.language.top[attribute]
        special = int(self.special[start:end].sum())
        before, after = self.code[start + has_missing : cut], self.code[cut : end - special]
        if side.alone:
            codes = 1 << int(before[-1])
        elif special and len(before) and not len(after):
            codes = span(1, top)
        else:
            # No special code lies on either side of a cut.
            last = top if len(before) and len(after) else last
            codes = _codes_before(before, after, last, numeric=bool(self.numeric[start]))
        codes = (span(1, last) & ~codes if side.after else codes) | side.or_missing
        return Block(attribute, codes), Block(attribute, span(1 - has_missing, last) & ~codes)


def _codes_before(before: Integers, after: Integers, last: int, *, numeric: bool) -> int:
    """All the codes on the first side of a split, given those that the cases have on each."""
    if not len(before):
        return 0
    if not len(after):
        return span(1, last)
    if numeric:
        # Codes that no covered case has are shared evenly, for the widest margin.
        return span(1, int(before[-1] + after[0] - 1) // 2)
    return code_set(before) if len(before) <= len(after) else span(1, last) & ~code_set(after)
