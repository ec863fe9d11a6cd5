"""New rules, grown a block at a time towards the cases that the ballot still gets wrong.

All classes share each query. Paths give a few well-made rules a round. Trees give dozens of
rougher ones for the same number of cases read, which is what a large table needs.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from sqlrules.learners.weighted.cases import Cases
from sqlrules.learners.weighted.drafts import Draft, Floats
from sqlrules.learners.weighted.histograms import Histograms
from sqlrules.learners.weighted.prices import Prices
from sqlrules.learners.weighted.splits import Splitter

Nets = dict[Draft, float]  # drafts with their estimated gains, net of their prices

# A path goes on for this many steps past its best rule, to find blocks that pay only in pairs.
_PATIENCE = 2
_CANDIDATES_A_PATH = 2
_DEPTH = 8
_SPLITS_A_LEVEL = 24
_CANDIDATES_A_TREE = 60
# A tree's node is split if that gains this many times the price of a comparison.
_WORTH_SPLITTING = 1.5
_SMOOTHING = 0.25


def grow_paths(cases: Cases, concepts: Iterable[int], prices: Prices, width: int) -> list[Draft]:
    """Follow each of a class's `width` best first blocks greedily.

    An ordinary beam would fill with variants of one rule. These paths end in different ones.
    """
    roots = _steps(cases, [Draft(concept) for concept in concepts], prices, width)
    growing = paths = [_Path({draft: net}) for nets in roots for draft, net in nets.items()]
    seen = {path.tip for path in paths}
    while growing:
        # Paths may meet, so each has a second choice.
        steps = _steps(cases, [path.tip for path in growing], prices, 2)
        advanced = []
        for path, nets in zip(growing, steps, strict=True):
            if new := [draft for draft in _ranked(nets) if draft not in seen]:
                seen.add(new[0])
                advanced += [path] * path.advance(new[0], nets[new[0]])
        growing = advanced
    return [draft for path in paths for draft in _ranked(path.nets)[:_CANDIDATES_A_PATH]]


def grow_trees(cases: Cases, concepts: Iterable[int], prices: Prices) -> list[Draft]:
    """Split each goal again and again, and offer the best nodes."""
    nets: dict[int, Nets] = {cases.goal_of(concept): {} for concept in concepts}
    for roots in cases.histograms(list(map(Draft, nets))):
        for node, gain in _descendants(cases, roots, prices, depth=1):
            # Of two classes, what speaks against one speaks for the other.
            opposed = gain < 0 and cases.classes == 2
            draft = node._replace(concept=1) if opposed else node
            if (net := (-gain if opposed else gain) - prices.of(draft)) > 0:
                nets[node.concept][draft] = net
    return [draft for tree in nets.values() for draft in _ranked(tree)[:_CANDIDATES_A_TREE]]


@dataclass
class _Path:
    nets: Nets  # in the order that they were reached

    @property
    def tip(self) -> Draft:
        return next(reversed(self.nets))

    def advance(self, draft: Draft, net: float) -> bool:
        """Take a step, and say whether to take another."""
        self.nets[draft] = net
        return _ranked(self.nets)[0] in list(self.nets)[-_PATIENCE:]


def _steps(cases: Cases, drafts: Sequence[Draft], prices: Prices, count: int) -> list[Nets]:
    """The best ways to narrow each draft by one block."""
    steps: dict[Draft, Nets] = {draft: {} for draft in drafts}
    for histograms in cases.histograms(list(steps)):
        splitter = Splitter(histograms.within(cases.max_conditions), _purity, prices)
        for split in splitter.best_blocks(_gain, count, cases.least_strength):
            draft = histograms.drafts[split.draft]
            longer = draft.narrowed(split.block)
            steps[draft][longer] = split.gain - prices.of(longer)
    return [steps[draft] for draft in drafts]


def _descendants(
    cases: Cases, nodes: Histograms, prices: Prices, depth: int
) -> Iterator[tuple[Draft, float]]:
    """The nodes below these, each with its gain."""
    splitter = Splitter(nodes.within(cases.max_conditions), _purity, prices)
    # With many classes, a block that only speaks against one of them makes no rule.
    two_sided = cases.classes == 2
    splits = splitter.best_partitions(_gain) if two_sided else splitter.best_blocks(_gain, 1)
    families: dict[Draft, tuple[Draft, int]] = {}  # the lighter child: its sibling and its parent
    made: Counter[int] = Counter()
    for split in sorted(splits, key=lambda split: -split.gain):
        parent = nodes.drafts[split.draft]
        before = 0 if two_sided else max(float(_gain(*(split.sums + split.rest_sums))), 0)
        is_slight = split.gain - before < _WORTH_SPLITTING * prices.first[split.block.attribute]
        if (is_slight and depth > 1) or made[parent.concept] == _SPLITS_A_LEVEL:
            continue
        made[parent.concept] += 1
        children = [parent.narrowed(split.block), parent.narrowed(split.rest)]
        yield children[0], float(_gain(*split.sums))
        yield children[1], float(_gain(*split.rest_sums))
        lighter, heavier = children[:: 1 if split.sums.sum() < split.rest_sums.sum() else -1]
        families[lighter] = heavier, split.draft
    if depth < _DEPTH:
        for queried in cases.histograms(sorted(families, key=lambda draft: draft.concept)):
            siblings, parents = zip(*map(families.__getitem__, queried.drafts), strict=True)
            both = queried.with_siblings(siblings, nodes, parents)
            yield from _descendants(cases, both, prices, depth + 1)


def _ranked(nets: Nets) -> list[Draft]:
    return sorted(nets, key=lambda draft: -nets[draft])


def _gain(missed: Floats, wrong: Floats) -> Floats:
    """The log-likelihood that a rule could gain, from the sums of its positive and negative g.

    Near a good fit this equals the second-order estimate. Unlike that, it does not explode for a
    few cases of a rare class.
    """
    lead = np.sqrt(missed + _SMOOTHING) - np.sqrt(wrong + _SMOOTHING)
    return np.asarray(2 * lead * np.abs(lead))


def _purity(missed: Floats, wrong: Floats) -> Floats:
    return (missed - wrong) / (missed + wrong + 4 * _SMOOTHING)
