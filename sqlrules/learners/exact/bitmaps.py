"""LEM2's and PRISM's searches over bitmaps, for tables with few pairs.

They take the papers' steps one by one, a rule to a query, and are several times as fast as the
searches over rows where they fit.
"""

from collections.abc import Sequence
from math import nan

from sqlrules.engines.base import Row
from sqlrules.learners.exact.blocks import Blocks, Pair, listed, query
from sqlrules.learners.exact.trace import Candidate

# Each step counts every block, and on numbers a rule takes a step for half of the pairs.
_MOST_PAIRS = 300
# The bitmaps may take as much room as the cases' codes do, or this much on a small table.
_BITS_A_CODE = 32
_BITS_TO_SPARE = 8_000_000

_TAKEN = "list_contains(taken, rank)"
_SUPERSET = "list_has_any(taken, getvariable('subsets')[rank])"


def fits_bitmaps(blocks: Blocks) -> bool:
    room = _BITS_TO_SPARE
    # PRISM's search over rows reads fewer of them at each step, so it wins on a large table.
    if blocks.training.algorithm != "prism":
        room = max(room, _BITS_A_CODE * blocks.cases * len(blocks.codings))
    pairs: int = blocks.pair_count
    return 0 < pairs <= _MOST_PAIRS and pairs * blocks.training.rows <= room


class BitmapSearch:
    """Implements `lem2.Sets`."""

    def __init__(self, blocks: Blocks, drop_supersets: bool) -> None:
        self._blocks = blocks
        self._barred = _SUPERSET if drop_supersets else _TAKEN
        workspace = blocks.workspace
        self._pair_of: dict[int, int] = dict(workspace.fetch("SELECT rank, pair FROM pairs"))
        self._rank_of = {pair: rank for rank, pair in self._pair_of.items()}
        blocks.ask("bits", bits="bits", cases="cases")
        bitmaps = query("bitmaps", bits="bits", rows=blocks.training.rows, order="rank")
        blocks.ask("bitmap_blocks", blocks=bitmaps)

    def start(self, size: int) -> None:
        self._blocks.ask("bits", bits="bits_of_b", cases="cases SEMI JOIN approximation USING (id)")
        bitmaps = query("bitmaps", bits="bits_of_b", rows=size, order="rank")
        rows = self._blocks.training.rows
        self._blocks.ask("bitmap_start", blocks_in_b=bitmaps, size=size, rows=rows)
        # Until the goal is empty, the queries have no joins or filters to arrange, and optimising
        # them would take longer than running them.
        self._blocks.workspace.run("SET SESSION enable_optimizer = false")

    def grow(self) -> tuple[Sequence[int], bool]:
        ((taken, inside),) = self._blocks.ask("bitmap_grow", barred=self._barred)
        return [self._pair_of[rank] for rank in taken], inside

    def minimise(self, grown: Sequence[int]) -> list[Pair]:
        if not grown:
            return []
        taken = listed(self._rank_of[pair] for pair in grown)
        ((kept,),) = self._blocks.ask("bitmap_minimise", taken=taken)
        return [self._blocks.pair(self._pair_of[rank]) for rank in kept]

    def remove(self, pairs: Sequence[int]) -> int:
        taken = listed(self._rank_of[pair] for pair in pairs)
        left = int(self._blocks.ask("bitmap_remove", taken=taken)[0][0])
        if not left:
            self._blocks.workspace.run("SET SESSION enable_optimizer = true")
        return left


class RemainingBitmap:
    """Implements `prism.Remaining`. It finds only the best candidate, so it cannot be traced."""

    def __init__(self, blocks: Blocks, criterion: str | None) -> None:
        self._blocks = blocks
        self._gain = criterion == "gain"
        self._steps: list[Row] = []
        self._pairs = [
            pair for (pair,) in blocks.workspace.fetch("SELECT pair FROM pairs ORDER BY place")
        ]
        blocks.ask("bits", bits="bits", cases="cases")
        bitmaps = query("bitmaps", bits="bits", rows=blocks.training.rows, order="place")
        blocks.ask("prism_bitmaps", blocks=bitmaps)

    def start(self, concept: int) -> None:
        self._blocks.ask("prism_bitmap_start", concept=concept, rows=self._blocks.training.rows)

    def candidates(self, pairs: Sequence[Pair], p: int, t: int, shown: int) -> list[Candidate]:
        if not pairs:
            self._steps = self._blocks.ask("prism_bitmap_grow", p=p, t=t, gain=self._gain)
        return [
            Candidate(self._blocks.pair(self._pairs[place - 1]), p, t, nan, is_best=True)
            for place, p, t in self._steps[len(pairs) :][:1]
        ]

    def remove(self, pairs: Sequence[Pair]) -> None:
        places = listed(place for place, _, _ in self._steps[: len(pairs)])
        self._blocks.ask("prism_bitmap_remove", places=places)
