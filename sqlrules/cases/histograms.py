"""Sums over cases by code, for several drafts at once."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from sqlrules.cases.drafts import Draft, Flags, Floats, Integers

_CODE_BITS, _ATTRIBUTE_BITS = 20, 20


@dataclass(frozen=True)
class Histograms:
    """One entry for each draft, attribute and code that some case has, in that order."""

    drafts: Sequence[Draft]
    draft: Integers  # a place in `drafts`
    attribute: Integers
    code: Integers
    sums: Floats  # the evidence for, the evidence against and, if they matter, the class's rows

    def where(self, kept: Flags) -> "Histograms":
        columns = self.draft[kept], self.attribute[kept], self.code[kept]
        return Histograms(self.drafts, *columns, self.sums.compress(kept, axis=1))

    def starts(self) -> Integers:
        """Where each histogram of one draft and one attribute starts."""
        changes = (self.draft[1:] != self.draft[:-1]) | (self.attribute[1:] != self.attribute[:-1])
        return np.flatnonzero(np.append(len(self.code) > 0, changes))

    def within(self, max_conditions: int | None) -> "Histograms":
        """Without the attributes that would make a draft longer than that."""
        if max_conditions is None or not len(self.code):
            return self
        is_open = np.ones((len(self.drafts), self.attribute.max() + 1), bool)
        for row, draft in zip(is_open, self.drafts, strict=True):
            if len(draft.blocks) >= max_conditions:
                row[:] = np.isin(np.arange(len(row)), [block.attribute for block in draft.blocks])
        return self.where(is_open[self.draft, self.attribute])

    def with_siblings(
        self, siblings: Sequence[Draft], parents: "Histograms", places: Sequence[int]
    ) -> "Histograms":
        """Add what is left of each draft's parent without it. Sums are exact, so this is too."""
        firsts = np.searchsorted(parents.draft, places)
        lengths = np.searchsorted(parents.draft, places, side="right") - firsts
        taken = np.arange(lengths.sum()) + np.repeat(firsts - np.cumsum(lengths) + lengths, lengths)
        draft = np.repeat(np.arange(len(places)), lengths)
        sums = parents.sums.take(taken, axis=1)
        rest = Histograms(siblings, draft, parents.attribute[taken], parents.code[taken], sums)
        sums[:, np.searchsorted(rest._keys(), self._keys())] -= self.sums
        rest = rest.where(sums[0] + sums[1] > 0)
        return Histograms(
            [*self.drafts, *siblings],
            np.append(self.draft, rest.draft + len(self.drafts)),
            np.append(self.attribute, rest.attribute),
            np.append(self.code, rest.code),
            np.append(self.sums, rest.sums, axis=1),
        )

    def _keys(self) -> Integers:
        return (self.draft << _ATTRIBUTE_BITS | self.attribute) << _CODE_BITS | self.code
