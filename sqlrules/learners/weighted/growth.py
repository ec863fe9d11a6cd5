"""New rules, grown a block at a time towards the cases that the ballot still gets wrong."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from sqlrules.learners.weighted.cases import Cases
from sqlrules.learners.weighted.drafts import Draft, Floats
from sqlrules.learners.weighted.prices import Prices
from sqlrules.learners.weighted.splits import best_splits

Nets = dict[Draft, float]  # drafts with their estimated gains, net of their prices

# Growth goes on for this many steps past the best rule so far, to find blocks that pay in pairs.
_PATIENCE = 2
_CANDIDATES_A_PATH = 2
_CHOICES = 2
_SMOOTHING = 0.25


def grow(cases: Cases, concepts: Iterable[int], prices: Prices, width: int) -> list[Draft]:
    """Promising rules for each class. All classes share each query.

    Each of a class's `width` best first blocks is followed greedily. An ordinary beam would fill
    with variants of one rule, whereas these paths end in several, which can all join in one round.
    """
    seen: set[Draft] = set()
    paths = [
        _Path({draft: net})
        for nets in _steps(cases, [Draft(concept) for concept in concepts], prices, width)
        for draft, net in nets.items()
    ]
    growing = paths
    while growing:
        seen.update(path.tip for path in growing)
        steps = _steps(cases, [path.tip for path in growing], prices, _CHOICES)
        advanced = []
        for path, nets in zip(growing, steps, strict=True):
            new = [draft for draft in nets if draft not in seen]
            if new and path.advance(best := max(new, key=nets.__getitem__), nets[best]):
                advanced.append(path)
                seen.add(best)
        growing = advanced
    return [draft for path in paths for draft in path.ranked()[:_CANDIDATES_A_PATH]]


def _steps(cases: Cases, drafts: Sequence[Draft], prices: Prices, count: int) -> list[Nets]:
    """The best ways to narrow each draft by one block."""
    steps: dict[Draft, Nets] = {draft: {} for draft in drafts}
    for batch, histograms in cases.histograms(list(steps)):
        least = cases.least_strength[[draft.concept for draft in batch]]
        for split in best_splits(histograms, _gain, _purity, prices, count, least):
            longer = batch[split.draft].narrowed(split.block)
            steps[batch[split.draft]][longer] = split.gain - prices.of(longer)
    return [steps[draft] for draft in drafts]


@dataclass
class _Path:
    nets: Nets  # in the order that they were reached

    @property
    def tip(self) -> Draft:
        return next(reversed(self.nets))

    def ranked(self) -> list[Draft]:
        return sorted(self.nets, key=lambda draft: -self.nets[draft])

    def advance(self, draft: Draft, net: float) -> bool:
        """Take a step, and say whether to take another."""
        self.nets[draft] = net
        return self.ranked()[0] in list(self.nets)[-_PATIENCE:]


def _gain(missed: Floats, wrong: Floats) -> Floats:
    """The log-likelihood that a rule could gain, from the sums of its positive and negative g.

    Near a good fit this equals the second-order estimate. Unlike that, it does not explode for a
    few cases of a rare class.
    """
    lead = np.sqrt(missed + _SMOOTHING) - np.sqrt(wrong + _SMOOTHING)
    return np.asarray(2 * lead * np.abs(lead))


def _purity(missed: Floats, wrong: Floats) -> Floats:
    return (missed - wrong) / (missed + wrong + 4 * _SMOOTHING)
