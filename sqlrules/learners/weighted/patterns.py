"""Firing-pattern counts: how many cases of each class match exactly which rules."""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, Self

import numpy as np

from sqlrules.compiler.firing import RULES_A_WORD
from sqlrules.learners.weighted.drafts import Flags, Floats, Integers

_MIXER = np.uint64(0x9E3779B97F4A7C15)
_NARROW = 5_000


@dataclass(frozen=True)
class Patterns:
    """One entry for each class and set of rules that fire together."""

    places: Mapping[Any, int]  # each rule's bit, counting through the words
    words: Integers  # words by entries
    concept: Integers
    rows: Floats  # how many rows' worth of evidence
    _entries: dict[Hashable, Integers] = field(default_factory=dict, init=False, repr=False)

    def fires(self, rule: Hashable) -> Flags:
        word, bit = divmod(self.places[rule], RULES_A_WORD)
        return np.asarray(self.words[word] & (1 << bit) != 0)

    def entries(self, rule: Hashable) -> Integers:
        """Where a rule fires. Kept for the narrow rules that many classes have thousands of."""
        entries = self._entries.get(rule)
        if entries is None:
            entries = np.flatnonzero(self.fires(rule))
            if len(entries) < _NARROW:
                self._entries[rule] = entries
        return entries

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
        words = [self.words[word] & mask for word, mask in masks.items()]
        # Most entries match none of one class's rules, and those need no sorting.
        touched = np.flatnonzero(reduce(np.bitwise_or, words, np.zeros_like(also)))
        key = also[touched].view(np.uint64)
        for word in words:
            key *= _MIXER
            key ^= key >> np.uint64(29)
            key += word[touched].view(np.uint64)
        group = also - also.min()
        group[touched] = group.max() + 1 + np.unique(key, return_inverse=True)[1]
        is_used = np.bincount(group) > 0
        group = (np.cumsum(is_used) - 1)[group]
        members = np.empty(is_used.sum(), np.int64)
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
