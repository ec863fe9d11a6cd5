"""LEM2's search over rows of codes, which suits any table."""

from collections.abc import Sequence

from sqlrules.learners.exact.blocks import Blocks, Pair, in_block
from sqlrules.learners.exact.progress import Progress

# A first try at a rule reads about this many codes at most, so a slow run is noticed in seconds.
_CODES_A_TRY = 1_000_000
_FIRST_ROUNDS = 64
# Finding out which rounds the next rule repeats costs about 12, and spares a third of them.
_WORTH_RESUMING = 40
_NEVER = 2**31 - 1


class PeelingSearch:
    """Implements `lem2.Sets`.

    A query for each pair would be too slow on numbers, where a rule may choose a thousand. So the
    goal is narrowed for some rounds without looking at B, and the place to stop is found after.
    """

    def __init__(self, blocks: Blocks, drop_supersets: bool, progress: Progress) -> None:
        self._blocks = blocks
        self._drop_supersets = drop_supersets
        self._progress = progress
        self._goal = 0
        self._rounds = 0
        self._done = 0  # rounds that need not be run again
        self._covered = "false"  # which cases of `peeled` have left the goal since
        blocks.ask("misses")

    def start(self, size: int) -> None:
        self._blocks.workspace.run(
            """CREATE OR REPLACE TABLE peeled AS
            SELECT 1 AS round, n, codes, true AS stays, 0::BIGINT AS exit
            FROM cases SEMI JOIN approximation USING (id);
            CREATE OR REPLACE TABLE outside AS FROM cases ANTI JOIN approximation USING (id)"""
        )
        self._goal, self._done, self._covered = size, 0, "false"
        codes = max(1, self._goal * len(self._blocks.codings))
        self._rounds = max(1, min(_FIRST_ROUNDS, _CODES_A_TRY // codes))

    def grow(self) -> tuple[Sequence[int], bool]:
        while True:
            self._rounds = max(self._rounds, self._done + 1)
            known = {"done": self._done, "covered": self._covered}
            ((rounds, left),) = self._blocks.ask("peel", rounds=self._rounds, **known)
            self._done, self._covered = rounds, "false"
            self._blocks.ask("order", drop_supersets=self._drop_supersets)
            ((grown, inside, needed),) = self._blocks.ask("stop", never=_NEVER)
            if inside or rounds < self._rounds:
                # The next rule tends to be like this one.
                self._rounds = max(2 * (needed or 0) + 2, self._rounds * 3 // 4)
                return grown or [], inside
            self._progress.narrowing(self._goal, left)
            self._rounds *= 4

    def minimise(self, grown: Sequence[int]) -> list[Pair]:
        if not grown:
            return []
        last = self._blocks.pair(grown[-1])
        kept = self._blocks.ask("minimise", last=last.id, in_last_block=in_block([last]))
        return [self._blocks.pair(pair) for (pair,) in kept]

    def remove(self, pairs: Sequence[int]) -> int:
        self._covered = in_block(map(self._blocks.pair, pairs), code="codes[{}]")
        if self._done >= _WORTH_RESUMING:
            ((self._done,),) = self._blocks.ask("resume", covered=self._covered)
        else:
            self._done = 0
        left = f"SELECT sum(n) FROM peeled WHERE NOT ({self._covered})"
        self._goal = self._blocks.workspace.fetch(left)[0][0] or 0
        return self._goal
