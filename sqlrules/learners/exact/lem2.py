"""The covering loop of LEM2 and MLEM2, which differ only in their pairs."""

from collections.abc import Sequence
from typing import Protocol

from sqlrules.learners.exact.blocks import Pair
from sqlrules.learners.exact.coverage import Complex, Coverage
from sqlrules.learners.exact.progress import Progress
from sqlrules.learners.exact.trace import Lem2Trace


class Sets(Protocol):
    """The sets of one class, held in DuckDB: its approximation B, and the goal G."""

    def start(self, size: int) -> None:
        """Take the table `approximation`, of `size` cases, as B, and let G = B."""

    def grow(self) -> tuple[Sequence[int], bool]:
        """The pairs T in the order chosen, and whether [T] is inside B.

        From g = G, it takes the pair with the largest |[t] ∩ g| and narrows g to its block, until
        [T] is inside B or no pair is left. Ties go to the smallest |[t]|, then to pair order.
        """

    def minimise(self, grown: Sequence[int]) -> list[Pair]:
        """The T just grown, without each pair in turn that [T] does not need to stay inside B."""

    def remove(self, pairs: Sequence[int]) -> int:
        """Remove [T] from G, and give the number of cases left."""


def local_covering(
    concept: int, goal: int, search: Sets, coverage: Coverage, progress: Progress, trace: Lem2Trace
) -> list[Complex]:
    """The rules of one class, whose approximation has `goal` cases."""
    trace.started(goal)
    if goal:
        search.start(goal)
    rules = []
    while goal:
        grown, inside = search.grow()
        trace.grown(goal, grown, inside)
        if inside:
            minimal = search.minimise(grown)
            rules.append(Complex.of(concept, minimal))
            left = search.remove([pair.id for pair in minimal])
            trace.minimised(grown, minimal, goal - left)
        else:
            # No pair tells these cases from some outside B, so they stay uncovered.
            left = search.remove(grown)
        progress.covered(goal - left, by_rule=inside)
        goal = left

    needed = coverage.without_redundant(rules)
    trace.finished(rules, needed)
    return needed
