"""New rules, grown a block at a time towards the cases that the ballot still gets wrong."""

from collections.abc import Iterable, Sequence

import numpy as np

from sqlrules.learners.weighted.cases import Cases
from sqlrules.learners.weighted.drafts import Draft, Floats
from sqlrules.learners.weighted.prices import Prices
from sqlrules.learners.weighted.splits import best_splits

# Growth goes on for this many steps past the best rule so far, to find blocks that pay in pairs.
_PATIENCE = 2
_CANDIDATES_A_BEAM = 2
_SMOOTHING = 0.25


def grow(cases: Cases, concepts: Iterable[int], prices: Prices, beam: int) -> list[Draft]:
    """The most promising rules for each class, by beam search. All classes share each query."""
    beams = {concept: _Beam(concept) for concept in concepts}
    while frontier := [draft for search in beams.values() for draft in search.frontier]:
        longer: dict[int, dict[Draft, float]] = {concept: {} for concept in beams}
        for drafts, histograms in cases.histograms(frontier):
            least = cases.least_strength[[draft.concept for draft in drafts]]
            for split in best_splits(histograms, _gain, _purity, prices, beam, least):
                draft = drafts[split.draft].narrowed(split.block)
                longer[draft.concept][draft] = split.gain - prices.of(draft)
        for concept, search in beams.items():
            search.advance(longer[concept], beam)
    count = beam * _CANDIDATES_A_BEAM
    return [draft for search in beams.values() for draft in _best(search.found, count)]


class _Beam:
    def __init__(self, concept: int) -> None:
        self.frontier: Sequence[Draft] = [Draft(concept)]
        self.found: dict[Draft, float] = {}
        self._best, self._steps_since = -np.inf, 0

    def advance(self, longer: dict[Draft, float], width: int) -> None:
        self.frontier = _best({d: net for d, net in longer.items() if d not in self.found}, width)
        self.found |= {draft: longer[draft] for draft in self.frontier}
        self._steps_since += 1
        if self.frontier and longer[self.frontier[0]] > self._best:
            self._best, self._steps_since = longer[self.frontier[0]], 0
        if self._steps_since >= _PATIENCE:
            self.frontier = []


def _best(nets: dict[Draft, float], count: int) -> list[Draft]:
    return sorted(nets, key=lambda draft: -nets[draft])[:count]


def _gain(missed: Floats, wrong: Floats) -> Floats:
    """The log-likelihood that a rule could gain, from the sums of its positive and negative g.

    Near a good fit this equals the second-order estimate. Unlike that, it does not explode for a
    few cases of a rare class.
    """
    lead = np.sqrt(missed + _SMOOTHING) - np.sqrt(wrong + _SMOOTHING)
    return np.asarray(2 * lead * np.abs(lead))


def _purity(missed: Floats, wrong: Floats) -> Floats:
    return (missed - wrong) / (missed + wrong + 4 * _SMOOTHING)
