"""Notices, early, that an exact run is going to take hours."""

from collections import deque
from statistics import median
from time import monotonic

from sqlrules import limits
from sqlrules.learners.profile import Training
from sqlrules.listener import Listener

_HOUR = 3600
# A run's first moments say little about its pace.
_SETTLED = 2.0
_RECENT_RULES = 9


class Pace:
    """Reports progress through the cases to cover, and warns once if the end is far off."""

    def __init__(self, listener: Listener, training: Training, total: int = 0) -> None:
        self._listener = listener
        self._training = training
        self._total = total
        self._done = 0
        self._rules = 0
        self._started = self._last_rule = monotonic()
        self._recent: deque[float] = deque(maxlen=_RECENT_RULES)  # seconds for each case covered
        self._warned = False

    @property
    def elapsed(self) -> float:
        return monotonic() - self._started

    def covered(self, cases: int, *, by_rule: bool = True) -> None:
        """One more turn of a covering loop has removed `cases` from the goal."""
        self._rules += by_rule
        limits.check(self._rules, limits.RULES, "rules", "the table is noisy; " + self._remedies())
        now = monotonic()
        self._recent.append((now - self._last_rule) / cases)
        self._last_rule = now
        self._done += cases
        self._listener.progress("Covering cases", self._done, self._total)
        # The first rules take the easy cases, so the latest ones are the better guide.
        self.expect(median(self._recent) * (self._total - self._done))

    def narrowing(self, goal: int, left: int) -> None:
        """The rule in hand is still unfinished, having narrowed a goal down to `left` cases."""
        rule = (monotonic() - self._last_rule) * goal / max(goal - left, 1)
        # Rules that take this long to find cover few cases; a table then needs hundreds of them.
        self.expect(rule * min(100, self._total - self._done))

    def expect(self, seconds: float) -> None:
        if seconds > _HOUR and self.elapsed > _SETTLED and not self._warned:
            self._warned = True
            self._listener.warn(
                f"exact {self._training.algorithm} rules for {self._training.rows:,} rows may take "
                f"hours at this pace; {self._remedies()}"
            )

    def _remedies(self) -> str:
        numeric = any(attribute.numeric for attribute in self._training.attributes)
        return (
            "use --algorithm weighted, which is made for large noisy tables, or "
            + ("fewer cutpoints (--max-cuts 8), " if numeric else "")
            + "fewer columns (--include) or fewer rows (--where)"
        )
