"""Firing-pattern counts: how many cases of each class match exactly which rules.

They are the one thing as fine as rows that reaches Python, and only to choose and fit weights.
"""

from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import reduce
from typing import Any

import numpy as np

from sqlrules import tuning
from sqlrules.cases.cases import Arrays, Cases
from sqlrules.cases.counts import Firings
from sqlrules.cases.drafts import Draft, Flags, Floats, Integers, Masks
from sqlrules.compiler.lookups import RULES_A_WORD
from sqlrules.queries import load_sql

_MIXER = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Patterns:
    """One entry for each class and set of rules that fire together."""

    places: Mapping[Any, int]  # each rule's bit, counting through the words
    words: Integers  # words by entries
    concept: Integers
    rows: Floats  # how many rows' worth of evidence
    keys: Any = None  # what the table `fired` calls each entry
    _entries: dict[Hashable, Integers] = field(default_factory=dict, init=False, repr=False)

    def fires(self, rule: Hashable) -> Flags:
        word, bit = divmod(self.places[rule], RULES_A_WORD)
        return np.asarray(self.words[word] & (1 << bit) != 0)

    def entries(self, rule: Hashable) -> Integers:
        """Where a rule fires. Kept for the narrow rules that many classes have thousands of."""
        entries = self._entries.get(rule)
        if entries is None:
            entries = np.flatnonzero(self.fires(rule))
            if len(entries) < tuning.NARROW_RULE:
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


def case_patterns(cases: Cases, drafts: Sequence[Draft]) -> Patterns:
    """The patterns of a sample, which bounds their number. This also fills the table `fired`."""
    drafts = list(dict.fromkeys(drafts))
    masks = Masks(cases.language)
    listed = ", ".join(masks.words(drafts))
    cases.query("weighted/fired", masks.tables(), words=listed)
    return _patterns(drafts, cases.query("weighted/patterns", {}))


def table_patterns(firings: Firings, rules: Sequence[Hashable], measure: str) -> Patterns:
    """The patterns of a whole table, capped before they are fetched."""
    query = load_sql("weighted/capped_patterns").format(
        words="".join(f"{word}, " for word in firings.words),
        measure=measure,
        classes=len(firings.model.classes),
        most=tuning.MOST_PATTERNS,
    )
    return _patterns(rules, firings.workspace.arrays(query, {}))


def _patterns(rules: Sequence[Hashable], found: Arrays) -> Patterns:
    words = np.array([found[name] for name in found if name.startswith("word")], np.int64)
    places = {rule: place for place, rule in enumerate(rules)}
    concept = found["concept"].astype(np.int64)
    words = words.reshape(len(words), len(concept))  # a model may have no rule
    return Patterns(places, words, concept, np.asarray(found["n"]), found.get("pattern"))
