"""What growing and revising a rule need to know: two sums for each case, and a price."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched
from typing import NamedTuple

import numpy as np

from sqlrules import tuning
from sqlrules.cases.cases import Cases
from sqlrules.cases.drafts import Draft, Flags, Floats, Integers, Language
from sqlrules.compiler.lookups import RULES_A_WORD

# From the sums for and against a rule, its worth in the units of its price.
type Gain = Callable[[Floats, Floats], Floats]

_CODE_BITS, _ATTRIBUTE_BITS = 20, 20


@dataclass(frozen=True)
class Price:
    """What a rule must gain to be worth its comparisons."""

    language: Language
    first: Floats  # by attribute: a block's first comparison
    further: Floats  # and each of its others
    a_rule: float = 0

    @cached_property
    def _listed(self) -> list[tuple[float, float]]:
        return list(zip(self.first.tolist(), self.further.tolist(), strict=True))

    def of(self, draft: Draft) -> float:
        firsts = further = 0.0
        for block in draft.blocks:
            first, each = self._listed[block.attribute]
            firsts += first
            further += each * (self.language.block_size(block) - 1)
        discount = tuning.FIRST_IS_CHEAPER / max(len(draft.blocks), 1)
        return firsts * (1 - discount) + further + self.a_rule


class Relaxation(NamedTuple):
    """A rule with a bound or set of `attribute` taken out, which leaves `draft`."""

    draft: Draft
    attribute: int
    rule: Draft
    weight: float


@dataclass(frozen=True)
class Histograms:
    """Sums over cases, for each draft, attribute and code that some case has, in that order."""

    drafts: Sequence[Draft]
    draft: Integers  # a place in `drafts`
    attribute: Integers
    code: Integers
    sums: Floats  # the evidence for, the evidence against and, if they matter, the class's rows

    def where(self, kept: Flags) -> Histograms:
        columns = self.draft[kept], self.attribute[kept], self.code[kept]
        return Histograms(self.drafts, *columns, self.sums.compress(kept, axis=1))

    def starts(self) -> Integers:
        """Where each histogram of one draft and one attribute starts."""
        changes = (self.draft[1:] != self.draft[:-1]) | (self.attribute[1:] != self.attribute[:-1])
        return np.flatnonzero(np.append(len(self.code) > 0, changes))

    def within(self, max_conditions: int | None) -> Histograms:
        """Without the attributes that would make a draft longer than that."""
        if max_conditions is None or not len(self.code):
            return self
        is_open = np.ones((len(self.drafts), self.attribute.max() + 1), bool)
        for row, draft in zip(is_open, self.drafts, strict=True):
            if len(draft.blocks) >= max_conditions:
                row[:] = np.isin(np.arange(len(row)), [block.attribute for block in draft.blocks])
        return self.where(is_open[self.draft, self.attribute])

    def with_siblings(
        self, siblings: Sequence[Draft], parents: Histograms, places: Sequence[int]
    ) -> Histograms:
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


class Goal(ABC):
    """What each case speaks for and against a rule. A draft's `concept` says which rule is meant.

    A learner supplies the queries. Each gives sums by `cell`, which is a code plus the number of
    codes times the place of a draft.
    """

    def __init__(self, cases: Cases, gain: Gain, least_strength: Floats) -> None:
        self.cases, self.gain = cases, gain
        self.least_strength = least_strength  # by `concept`: the rows that a rule must get right
        self.stride = int(cases.language.starts[-1])
        self._batch = min(RULES_A_WORD, max(tuning.HISTOGRAM_ENTRIES // self.stride, 4))

    @abstractmethod
    def _histograms(self, drafts: Sequence[Draft]) -> Histograms: ...

    @abstractmethod
    def _margins(self, relaxations: Sequence[Relaxation], every_attribute: bool) -> Histograms: ...

    def histograms(self, drafts: Sequence[Draft]) -> Iterator[Histograms]:
        """The two sums by code, over the cases that each draft covers."""
        return map(self._histograms, batched(drafts, self._batch))

    def margins(
        self, relaxations: Sequence[Relaxation], *, every_attribute: bool
    ) -> Iterator[tuple[Sequence[Relaxation], Histograms]]:
        """What the cases that each relaxation covers gain from its rule, by code."""
        for batch in batched(relaxations, self._batch if every_attribute else RULES_A_WORD):
            yield batch, self._margins(batch, every_attribute)

    def _in_order(self, drafts: Sequence[Draft], cells: Integers, sums: Floats) -> Histograms:
        language, order = self.cases.language, np.argsort(cells)
        draft, code = np.divmod(cells[order].astype(np.int64), self.stride)
        attribute = language.attribute_of[code]
        code -= language.starts[attribute]
        return Histograms(drafts, draft, attribute, code, sums.take(order, axis=1))


def goal_of(concept: int, classes: int) -> int:
    """The class whose goal serves this one, where two classes share a goal."""
    return 0 if classes == 2 else concept
