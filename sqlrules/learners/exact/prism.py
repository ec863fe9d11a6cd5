"""PRISM's covering loop."""

from collections.abc import Sequence
from typing import Protocol

from sqlrules.learners.exact.blocks import Blocks, Pair, in_block, listed, query
from sqlrules.learners.exact.coverage import Complex
from sqlrules.learners.exact.progress import Progress
from sqlrules.learners.exact.trace import Candidate, PrismTrace


class Remaining(Protocol):
    """The set E of one class, held in DuckDB. S is the part of it in a rule's block."""

    def start(self, concept: int) -> None:
        """Let E be all cases."""

    def candidates(self, pairs: Sequence[Pair], p: int, t: int, shown: int) -> list[Candidate]:
        """The best few pairs to add to a rule, best first."""

    def remove(self, pairs: Sequence[Pair]) -> None:
        """Remove S from E."""


def cover(
    concept: int,
    p_left: int,
    t_left: int,
    remaining: Remaining,
    progress: Progress,
    trace: PrismTrace,
) -> list[Complex]:
    """The rules of one class. Of the t cases in a set, p are of that class."""
    remaining.start(concept)
    rules = []
    while p_left:
        pairs: list[Pair] = []
        p, t = p_left, t_left  # S = E
        trace.rule_begun(p, t)
        while p < t and (candidates := remaining.candidates(pairs, p, t, trace.shown)):
            trace.step(candidates)
            best = candidates[0]
            pairs.append(best.pair)
            p, t = best.p, best.t  # S = S ∩ [pair]
        rules.append(Complex.of(concept, pairs))
        trace.rule_ended(rules[-1], p, t)
        p_left, t_left = p_left - p, t_left - t
        if p_left:
            remaining.remove(pairs)
        progress.covered(p)
    return rules


class RemainingRows:
    """Implements `Remaining` over rows of codes, which suits any table."""

    def __init__(self, blocks: Blocks, criterion: str | None) -> None:
        self._blocks = blocks
        self._gain = criterion == "gain"
        self._concept = 0

    def start(self, concept: int) -> None:
        self._concept = concept
        self._blocks.ask("prism_start", concept=concept)

    def candidates(self, pairs: Sequence[Pair], p: int, t: int, shown: int) -> list[Candidate]:
        found = self._blocks.ask(
            "prism_step",
            histogram=self._histogram(pairs) if pairs else "FROM histogram_of_e",
            used=listed(pair.attribute for pair in pairs),
            p0=p,
            t0=t,
            gain=self._gain,
            shown=shown,
        )
        return [Candidate(self._blocks.pair(pair), *numbers) for pair, *numbers in found]

    def remove(self, pairs: Sequence[Pair]) -> None:
        parts = {"histogram": self._histogram(pairs), "selected": self._selected(pairs)}
        self._blocks.ask("prism_remove", concept=self._concept, **parts)

    def _selected(self, pairs: Sequence[Pair]) -> str:
        return f"removed_for <> {self._concept} AND {in_block(pairs)}"

    def _histogram(self, pairs: Sequence[Pair]) -> str:
        selected = self._selected(pairs)
        return query("histogram", cases="cases", concept=self._concept, selected=selected)
