"""PRISM's covering loop."""

from collections.abc import Sequence

from sqlrules.learners.exact.blocks import Blocks, Pair, in_block, listed, query
from sqlrules.learners.exact.coverage import Draft
from sqlrules.learners.exact.pace import Pace
from sqlrules.learners.exact.trace import Candidate, PrismTrace


def cover(remaining: "Remaining", pace: Pace, trace: PrismTrace) -> list[Draft]:
    """The rules of one class. Of the t cases in a set, p are of that class."""
    rules = []
    while remaining.p:
        pairs: list[Pair] = []
        p, t = remaining.p, remaining.t  # S = E
        trace.rule_begun(p, t)
        while p < t and (candidates := remaining.candidates(pairs, p, t, trace.shown)):
            trace.step(candidates)
            best = candidates[0]
            pairs.append(best.pair)
            p, t = best.p, best.t  # S = S ∩ [pair]
        rules.append(Draft.of(remaining.concept, pairs))
        trace.rule_ended(rules[-1], p, t)
        remaining.remove(pairs, p, t)
        pace.covered(p)
    return rules


class Remaining:
    """The set E of one class, held in DuckDB. S is the part of it in a rule's block."""

    def __init__(self, blocks: Blocks, concept: int, criterion: str | None) -> None:
        self.concept = concept
        self.p, self.t = blocks.training.classes[concept].cases, blocks.training.rows
        self._blocks = blocks
        self._gain = criterion == "gain"
        blocks.ask("prism_start", concept=concept)

    def candidates(self, pairs: Sequence[Pair], p: int, t: int, shown: int) -> list[Candidate]:
        """The best few pairs to add to a rule, best first."""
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

    def remove(self, pairs: Sequence[Pair], p: int, t: int) -> None:
        self.p, self.t = self.p - p, self.t - t
        if self.p:
            self._blocks.ask(
                "prism_remove",
                concept=self.concept,
                histogram=self._histogram(pairs),
                selected=self._selected(pairs),
            )

    def _selected(self, pairs: Sequence[Pair]) -> str:
        return f"removed_for <> {self.concept} AND {in_block(pairs)}"

    def _histogram(self, pairs: Sequence[Pair]) -> str:
        selected = self._selected(pairs)
        return query("histogram", cases="cases", concept=self.concept, selected=selected)
