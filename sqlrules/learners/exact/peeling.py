"""LEM2's search over rows of codes, which suits any table."""

from collections.abc import Sequence

from sqlrules.learners.exact.blocks import Blocks, Pair, in_block
from sqlrules.learners.exact.pace import Pace

# A first try at a rule reads about this many codes at most, so a slow run is noticed in seconds.
_CODES_A_TRY = 1_000_000
_FIRST_ROUNDS = 64
_NEVER = 2**31 - 1


class PeelingSearch:
    """Implements `lem2.Search`.

    A query for each pair would be too slow on numbers, where a rule may choose a thousand. So the
    goal is narrowed for some rounds without looking at B, and the place to stop is found after.
    """

    def __init__(self, blocks: Blocks, drop_supersets: bool, pace: Pace) -> None:
        self._blocks = blocks
        self._drop_supersets = drop_supersets
        self._pace = pace
        self._goal = 0
        self._rounds = 0
        blocks.ask("misses")

    def start(self, size: int) -> None:
        self._blocks.workspace.run(
            """CREATE OR REPLACE TABLE goal AS FROM cases SEMI JOIN approximation USING (id);
            CREATE OR REPLACE TABLE outside AS FROM cases ANTI JOIN approximation USING (id)"""
        )
        self._goal = size
        codes = max(1, self._goal * len(self._blocks.codings))
        self._rounds = max(1, min(_FIRST_ROUNDS, _CODES_A_TRY // codes))

    def grow(self) -> tuple[Sequence[int], bool]:
        while True:
            ((rounds, left),) = self._blocks.ask("peel", rounds=self._rounds)
            self._blocks.ask("order", drop_supersets=self._drop_supersets)
            ((grown, inside, needed),) = self._blocks.ask("stop", never=_NEVER)
            if inside or rounds < self._rounds:
                # The next rule tends to be like this one.
                self._rounds = max(2 * (needed or 0) + 2, self._rounds * 3 // 4)
                return grown or [], inside
            self._pace.narrowing(self._goal, left)
            self._rounds *= 4

    def minimise(self, grown: Sequence[int]) -> list[Pair]:
        if not grown:
            return []
        last = self._blocks.pair(grown[-1])
        kept = self._blocks.ask("minimise", last=last.id, in_last_block=in_block([last]))
        return [self._blocks.pair(pair) for (pair,) in kept]

    def remove(self, pairs: Sequence[int]) -> int:
        covered = in_block(map(self._blocks.pair, pairs))
        self._blocks.workspace.run(f"DELETE FROM goal WHERE {covered}")
        self._goal = self._blocks.workspace.fetch("SELECT sum(n) FROM goal")[0][0] or 0
        return self._goal
