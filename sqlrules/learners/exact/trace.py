"""`--trace`: each goal, the best candidates and the tie-break, to follow a run on paper.

A trace decides nothing. It is told what the search chose, and shows the counts around it.
"""

from collections.abc import Sequence
from typing import NamedTuple

from sqlrules.learners.exact.blocks import Blocks, Pair, in_block, listed, query
from sqlrules.learners.exact.coding import Coding
from sqlrules.learners.exact.coverage import Complex
from sqlrules.listener import Listener
from sqlrules.model.text import condition_text, name_text, value_text
from sqlrules.model.values import ATTRIBUTE_CONCEPT, DO_NOT_CARE, LOST
from sqlrules.options import Options

_CANDIDATES_SHOWN = 4
_CASES_SHOWN = 8


class Candidate(NamedTuple):
    """A pair that PRISM could add, which holds t cases of S, p of them of the class."""

    pair: Pair
    p: int
    t: int
    score: float
    is_best: bool


class _Trace:
    """The trace of one class. Without --trace, every method returns at once."""

    def __init__(self, blocks: Blocks, concept: int, options: Options, listener: Listener) -> None:
        self._blocks = blocks
        self._concept = concept
        self._options = options
        self._on = options.trace
        self._say = listener.trace
        self.shown = _CANDIDATES_SHOWN if self._on else 1
        if self._on:
            target, found = blocks.training.target, blocks.training.classes[concept]
            self._say(
                f"{name_text(target.name)} = {value_text(found.label)}: {found.cases} case(s)"
            )

    def _text(self, *pairs: Pair) -> str:
        texts = (condition_text(self._blocks.condition([pair])) for pair in pairs)
        return " AND ".join(texts) or "always"


class Lem2Trace(_Trace):
    def started(self, size: int) -> None:
        if self._on:
            self._say(f"  its approximation B has {size} case(s)")
            self._blocks.workspace.run(
                "CREATE OR REPLACE TABLE traced AS FROM cases SEMI JOIN approximation USING (id)"
            )

    def grown(self, goal: int, grown: Sequence[int], inside: bool) -> None:
        if not self._on:
            return
        self._say(f"  goal G: {goal} case(s)")
        self._show_goal()
        pairs = [self._blocks.pair(pair) for pair in grown]
        for step, pair in enumerate(pairs):
            self._step(pairs[:step], pair)
        if inside:
            self._say("    [T] is inside B")
        else:
            self._say("    no pair is left and [T] is not inside B, so g stays uncovered")
            self._remove(pairs)

    def minimised(self, grown: Sequence[int], minimal: Sequence[Pair], covered: int) -> None:
        if not self._on:
            return
        for pair in map(self._blocks.pair, grown):
            if pair not in minimal:
                self._say(f"    drop {self._text(pair)}: the other pairs stay inside B")
        self._say(f"    rule {self._text(*minimal)}: covers {covered} case(s) of G")
        self._remove(minimal)

    def finished(self, rules: Sequence[Complex], needed: Sequence[Complex]) -> None:
        if self._on:
            for rule in (rule for rule in rules if rule not in needed):
                self._say(f"  drop rule {self._text(*rule.pairs)}: the other rules cover its block")

    def _step(self, taken: Sequence[Pair], chosen: Pair) -> None:
        g = query("histogram", cases="traced", concept=self._concept, selected=in_block(taken))
        found = self._blocks.ask(
            "trace_candidates",
            histogram=g,
            taken=listed(pair.id for pair in taken),
            drop_supersets=self._options.drop_supersets,
            shown=self.shown,
        )
        support = {self._blocks.pair(pair): n for pair, n in found}
        rivals = [pair for pair in support if pair != chosen and support[pair] >= support[chosen]]
        if not rivals:
            reason = "holds the most of g"
        elif all(pair.size > chosen.size for pair in rivals):
            reason = "tied on g, and has the smallest block"
        else:
            reason = "tied on g and on block size, and comes first"
        self._say(f"    take {self._text(chosen)}: {reason}")
        for pair, n in support.items():
            self._say(f"      {self._text(pair)}: |[t] ∩ g| = {n}, |[t]| = {pair.size}")

    def _show_goal(self) -> None:
        """Rows have no order and so no numbers; a small goal is shown by its cases' values."""
        cases = self._blocks.workspace.fetch(
            f"SELECT codes, n FROM traced ORDER BY codes, class LIMIT {_CASES_SHOWN + 1}"
        )
        for codes, n in cases if len(cases) <= _CASES_SHOWN else ():
            values = ", ".join(map(_code_text, self._blocks.codings, codes, strict=True))
            self._say(f"    ({values})" + (f" {n} times" if n > 1 else ""))

    def _remove(self, pairs: Sequence[Pair]) -> None:
        self._blocks.workspace.run(f"DELETE FROM traced WHERE {in_block(pairs)}")


class PrismTrace(_Trace):
    def rule_begun(self, p: int, t: int) -> None:
        if self._on:
            self._say(f"  E: {t} case(s), {p} of the class")

    def step(self, candidates: Sequence[Candidate]) -> None:
        if not self._on:
            return
        best, criterion = candidates[0], self._options.criterion or "frequency"
        rivals = [rival for rival in candidates[1:] if rival.is_best]
        if not rivals:
            reason = f"has the highest {criterion}"
        elif all(rival.p < best.p for rival in rivals):
            reason = f"tied on {criterion}, and has the largest p"
        else:
            reason = f"tied on {criterion} and on p, and comes first"
        self._say(f"    take {self._text(best.pair)}: {reason}")
        for pair, p, t, score, _ in candidates:
            self._say(f"      {self._text(pair)}: p/t = {p}/{t}, {criterion} {score:.3f}")

    def rule_ended(self, rule: Complex, p: int, t: int) -> None:
        if self._on:
            impure = "" if p == t else f", {t - p} of other classes, as no pair is left"
            self._say(f"    rule {self._text(*rule.pairs)}: covers {t} case(s) of E{impure}")


def _code_text(coding: Coding, code: int) -> str:
    index = code - coding.first_value
    if index < 0:
        return (LOST, DO_NOT_CARE, ATTRIBUTE_CONCEPT)[min(code - coding.lost, 2)]
    ends = dict.fromkeys((coding.scale.lows[index], coding.scale.highs[index]))
    return "..".join(map(value_text, ends))
