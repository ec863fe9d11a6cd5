"""Firing-pattern counts: how many cases of each class match exactly which rules."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from sqlrules.compiler.firing import RULES_A_WORD
from sqlrules.learners.weighted.drafts import Flags, Floats, Integers

_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Patterns:
    """One entry for each class and set of rules that fire together."""

    places: Mapping[Any, int]  # each rule's bit, counting through the words
    words: Integers  # words by entries
    concept: Integers
    rows: Floats  # how many rows' worth of evidence

    def fires(self, rule: Hashable) -> Flags:
        word, bit = divmod(self.places[rule], RULES_A_WORD)
        return np.asarray(self.words[word] & (1 << bit) != 0)

    def matrix(self, rules: Sequence[Hashable], entries: Integers) -> Integers:
        """Rules by entries: 1 where the rule fires."""
        word, bit = np.divmod(np.array([self.places[rule] for rule in rules], int), RULES_A_WORD)
        used, among = np.unique(word, return_inverse=True)
        return np.asarray(self.words[used[:, None], entries][among] >> bit[:, None] & 1)

    def groups(self, rules: Sequence[Hashable], also: Integers) -> tuple[Integers, Integers]:
        """Merge entries that agree on these rules and on `also`: one of each, and each's group."""
        masks: dict[int, int] = {}
        for rule in rules:
            word, bit = divmod(self.places[rule], RULES_A_WORD)
            masks[word] = masks.get(word, 0) | 1 << bit
        key = also.astype(np.uint64)
        for word, mask in masks.items():
            key *= _MIXER
            key ^= key >> np.uint64(29)
            key += (self.words[word] & mask).view(np.uint64)
        distinct, group = np.unique(key, return_inverse=True)
        members = np.empty(len(distinct), np.int64)
        members[group] = np.arange(len(group))
        return members, group

    def class_rows(self, classes: int) -> Floats:
        return np.bincount(self.concept, self.rows, classes).astype(np.float64)

    def thinned(self, most: int) -> Self:
        """About `most` entries. The rare ones that stay stand for those that go, class by class."""
        kept, rows = self.rows > 0, self.rows
        if len(rows) > most:
            classes = self.class_rows(0)
            floor = (classes * np.count_nonzero(classes) / most)[self.concept]
            kept = np.random.default_rng(0).random(len(rows)) * floor < rows
            rows = np.maximum(rows, floor)
        return replace(self, words=self.words[:, kept], concept=self.concept[kept], rows=rows[kept])
