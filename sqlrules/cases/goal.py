"""What growing and revising a rule need to know: two sums for each case, and a price."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched
from typing import NamedTuple

import numpy as np

from sqlrules import tuning
from sqlrules.cases.cases import Arrays, Cases
from sqlrules.cases.drafts import Draft, Flags, Floats, Integers, Language, Masks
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


@dataclass(frozen=True)
class Goal:
    """The workspace's table `goals`, which a learner fills from `cases`.

    A row is a case's `codes` and `n`, in the goal of one `concept`. `hit` is 1 if the case has that
    class. `pro` and `contra` are what it speaks for and against a rule of the class. Two classes
    share the first one's goal, with the sides exchanged for the second.
    """

    cases: Cases
    gain: Gain
    # SQL over such a row: what one of its n gains from a rule that already `fires` on it or not,
    # and has this `weight`, whose exponential is `odds`.
    margin: str

    def histograms(self, drafts: Sequence[Draft]) -> Iterator[Histograms]:
        """The two sums by code, over the cases of its class's goal that each draft covers."""
        for batch in batched(drafts, self._batch):
            yield self._histograms("histograms", batch, Masks(self.cases.language), {})

    def margins(
        self, relaxations: Sequence[Relaxation], *, every_attribute: bool
    ) -> Iterator[tuple[Sequence[Relaxation], Histograms]]:
        """What the cases that each relaxation covers gain from its rule's vote, by code."""
        for batch in batched(relaxations, self._batch if every_attribute else RULES_A_WORD):
            drafts, attributes, rules, weights = zip(*batch, strict=True)
            masks = Masks(self.cases.language)
            parts = {
                "rules_word": masks.word(rules),
                "codes": "unnest(codes)" if every_attribute else "codes[attribute + 1]",
                "margin": self.margin,
            }
            described = {
                "draft": np.arange(len(batch), dtype=np.int32),
                "attribute": np.array(attributes),
                "weight": np.where(self._opposes(rules), -1, 1) * weights,
            }
            tables = {"relaxations": described}
            yield batch, self._histograms("margins", drafts, masks, tables, **parts)

    @property
    def _batch(self) -> int:
        codes = int(self.cases.language.starts[-1])
        return min(RULES_A_WORD, max(tuning.HISTOGRAM_ENTRIES // codes, 4))

    def _opposes(self, drafts: Sequence[Draft]) -> Flags:
        return np.array([d.concept != goal_of(d.concept, self.cases.classes) for d in drafts])

    def _histograms(
        self,
        name: str,
        drafts: Sequence[Draft],
        masks: Masks,
        tables: Mapping[str, Arrays],
        **parts: str,
    ) -> Histograms:
        cases, language = self.cases, self.cases.language
        goals = [goal_of(draft.concept, cases.classes) for draft in drafts]
        word, stride = masks.word(drafts, goals), int(language.starts[-1])
        found = cases.query(
            f"cases/{name}",
            {**tables, **masks.tables()},
            word=word,
            where=f"WHERE concept BETWEEN {min(goals)} AND {max(goals)}" * (cases.classes > 2),
            drafts=len(drafts),
            stride=stride,
            counts=", sum(n * hit) AS hits, sum(n) AS n" * bool(cases.least_strength.any()),
            **parts,
        )
        order = np.argsort(found["cell"])
        found = {column: values[order] for column, values in found.items()}
        draft, code = np.divmod(found["cell"].astype(np.int64), stride)
        attribute, opposes = language.attribute_of[code], self._opposes(drafts)[draft]
        if "gain" in found:
            sums = [found["gain"], np.zeros(len(order))]
        else:
            sums = [found["pro"], found["contra"]]
            sums = [np.where(opposes, *sums[::-1]), np.where(opposes, *sums)]
        if "hits" in found:
            sums.append(np.where(opposes, found["n"] - found["hits"], found["hits"]))
        code -= language.starts[attribute]
        return Histograms(drafts, draft, attribute, code, np.array(sums))


def goal_of(concept: int, classes: int) -> int:
    """The class whose goal serves this one."""
    return 0 if classes == 2 else concept
