"""Every way to widen or narrow one block of a rule, with what the rule would then flag."""

from collections.abc import Callable, Iterator
from functools import cache, partial
from itertools import batched
from typing import NamedTuple

import numpy as np

from sqlrules import tuning
from sqlrules.cases.cuts import roundness
from sqlrules.cases.drafts import Block, Draft, Floats, Integers, Language, Masks, code_set, ends
from sqlrules.cases.goal import Price
from sqlrules.compiler.lookups import RULES_A_WORD
from sqlrules.learners.ordered.lists import RuleList

_WHOLE = -1  # as the attribute that a draft lacks


class Variants(NamedTuple):
    """Forms of one rule."""

    sums: Floats  # of each, over the cases that no other rule flags
    prices: Floats  # less that of the rule as it is
    draft: Callable[[int], Draft | None]  # None where it is dropped


class _Run(NamedTuple):
    """Blocks that each admit one more code, starting from the first."""

    codes: Integers
    sizes: Floats  # in comparisons, with a little for each digit of a threshold
    present: float  # the size of the block as it is


class Edges:
    def __init__(self, language: Language) -> None:
        self._language = language
        self._cut_sizes = cache(self._sizes_of_cuts)

    def variants(self, standing: RuleList, price: Price) -> list[list[Variants]]:
        """For each rule, starting with itself and with nothing. The list must be standing."""
        rewards, rules = standing.rewards, standing.rules
        own = np.zeros_like(standing.sums)
        is_sole = standing.second == len(rules)
        own[standing.first[is_sole]] = standing.groups[is_sole]
        found = []
        for rule, sums in zip(rules, own, strict=False):
            prices = np.array([0, -price.of(rule)])
            found.append([Variants(np.array([sums, 0 * sums]), prices, [rule, None].__getitem__)])
        for k, attribute, by_code in self._histograms(standing):
            rule = rules[k]
            for run in self._runs(rule, attribute, by_code):
                or_missing = dict(rule.blocks).get(attribute, 0) & 1
                sums = np.cumsum(by_code[run.codes], axis=0) + or_missing * by_code[0]
                surcharge = tuning.A_CHANGE + tuning.A_NEW_BLOCK * (not run.present)
                prices = price.first[attribute] * (run.sizes - run.present + surcharge)
                prices[sums[:, 1] < rewards.least_strength[1]] = np.inf
                if [block.attribute for block in rule.blocks] == [attribute]:
                    prices[run.sizes == 0] = np.inf
                draft = partial(self._draft, rule, attribute, run, or_missing)
                found[k].append(Variants(sums, prices, draft))
        return found

    def _draft(self, rule: Draft, attribute: int, run: _Run, or_missing: int, last: int) -> Draft:
        block = Block(attribute, code_set(run.codes[: last + 1]) | or_missing)
        rest = rule.without(attribute)
        return rest.narrowed(block) if run.sizes[last] else rest

    def _runs(self, rule: Draft, attribute: int, by_code: Floats) -> Iterator[_Run]:
        language, scale = self._language, self._language.scales[attribute]
        codes = dict(rule.blocks).get(attribute)
        block = language.any_value(attribute) if codes is None else Block(attribute, codes)
        # A block of every bin still bars special codes and, unless it says so, a missing value.
        least = float(bool(scale.special) or (scale.has_missing and not block.codes & 1))
        if not scale.numeric:
            count = language.last[attribute]
            rates = (by_code[1:, 1] + 1e-9) / (by_code[1:].sum(axis=1) + 1)
            order = 1 + np.lexsort((-rates, ~language.admitted(block)[1:]))
            taken = np.arange(1, count + 1)
            sizes = np.maximum(np.minimum(taken, count - taken), least)
            yield _Run(order, sizes, 0 if codes is None else language.block_size(block))
            return
        first, last = ends(block)
        if codes is None:
            last = scale.bins
        if 0 < first <= last <= scale.bins:
            cuts = self._cut_sizes(attribute)
            present = 0 if codes is None else max(cuts[first - 1] + cuts[last], least)
            up, down = np.arange(first, scale.bins + 1), np.arange(last, 0, -1)
            yield _Run(up, np.maximum(cuts[first - 1] + cuts[up], least), present)
            yield _Run(down, np.maximum(cuts[down - 1] + cuts[last], least), present)

    def _sizes_of_cuts(self, attribute: int) -> Floats:
        """By the code below each. There is none at either end of the scale."""
        scale = self._language.scales[attribute]
        digits = np.array([roundness(scale.cut(index)) for index in range(scale.bins - 1)], float)
        return np.pad(1 + tuning.A_DIGIT * (digits - digits.min(initial=np.inf)), 1)

    def _histograms(self, standing: RuleList) -> Iterator[tuple[int, int, Floats]]:
        """Each rule's place, an attribute that it has or has room for, and the sums by code."""
        rewards, language = standing.rewards, self._language
        room, stride = rewards.cases.options.max_conditions or np.inf, int(language.starts[-1])
        edges = [
            (k, attribute)
            for k, rule in enumerate(standing.rules)
            for attribute in [*dict(rule.blocks), *[_WHOLE] * (len(rule.blocks) < room)]
        ]
        for batch in batched(edges, RULES_A_WORD):
            masks, places = Masks(language), np.arange(len(batch))
            word = masks.word([standing.rules[k].without(attribute) for k, attribute in batch])
            owners, attributes = np.array(batch).T.copy()
            drafts = {"bit": 1 << places, "first_cell": places * stride}
            drafts |= {"owner": owners, "attribute": attributes}
            found = rewards.cases.query(
                "one_class/edges",
                {**masks.tables(), "drafts": drafts},
                word=word,
                last=len(standing.rules),
                shares=rewards.summed,
            )
            cells, sums = rewards.by_key(found, found["cell"])
            starts = np.searchsorted(cells, np.arange(len(batch) + 1) * stride)
            for (k, lacking), start, end in zip(batch, starts, starts[1:], strict=False):
                by_code = np.zeros((stride, 2))
                by_code[cells[start:end] % stride] = sums[start:end]
                others = {*range(len(language.scales))} - dict(standing.rules[k].blocks).keys()
                for a in sorted(others) if lacking == _WHOLE else [lacking]:
                    yield k, a, by_code[language.starts[a] : language.starts[a + 1]]
