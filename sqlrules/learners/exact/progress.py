"""Notices, early, that an exact run is going to take hours."""

from collections import deque
from statistics import median
from threading import Lock
from time import monotonic

from sqlrules import limits
from sqlrules.cases.profile import Training
from sqlrules.listener import Listener

_HOUR = 3600
# A run's first moments say little about its progress.
_SETTLED = 2.0
_RECENT_RULES = 9
# With this many cutpoints, even coding the table takes too long to wait for a measured progress.
_MANY_CUTPOINTS = 500_000


class Progress:
    """Reports progress through the cases to cover, and warns once if the end is far off."""

    def __init__(self, listener: Listener, training: Training) -> None:
        self._listener = listener
        self._training = training
        self._total = 0
        self._done = 0
        self._rules = 0
        self._started = self._last_rule = monotonic()
        self._recent: deque[float] = deque(maxlen=_RECENT_RULES)  # seconds for each case covered
        self._warned = False
        self._lock = Lock()  # classes are covered side by side

    @property
    def elapsed(self) -> float:
        return monotonic() - self._started

    def foresee(self, max_cuts: int | None) -> None:
        """Warn before any work where the profile alone shows a very large search."""
        cutpoints = 0
        for attribute in self._training.attributes:
            if attribute.numeric:
                most = self._training.statistics[attribute.name].given
                if isinstance(attribute.low, int) and isinstance(attribute.high, int):
                    most = min(most, attribute.high - attribute.low)
                cutpoints += min(most, max_cuts or most)
        if cutpoints > _MANY_CUTPOINTS:
            self._warn(f"with up to {cutpoints:,} cutpoints, unless the table is free of noise")

    def begin(self, total: int) -> None:
        """The covering starts, with this many cases to cover."""
        self._total = total
        self._started = self._last_rule = monotonic()

    def covered(self, cases: int, *, by_rule: bool = True) -> None:
        """One more turn of a covering loop has removed `cases` from the goal."""
        with self._lock:
            self._rules += by_rule
            fix = "the table is noisy; " + self._remedies()
            limits.check(self._rules, limits.RULES, "rules", fix)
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
        # A rule that needs so much narrowing covers few cases, so a large table needs many.
        self.expect(rule * min(1000, (self._total - self._done) / 100))

    def expect(self, seconds: float) -> None:
        if seconds > _HOUR and self.elapsed > _SETTLED:
            self._warn("at this pace")

    def _warn(self, why: str) -> None:
        if not self._warned:
            self._warned = True
            self._listener.warn(
                f"exact {self._training.algorithm} rules for {self._training.rows:,} rows may take "
                f"hours {why}; {self._remedies()}"
            )

    def _remedies(self) -> str:
        numeric = any(attribute.numeric for attribute in self._training.attributes)
        return (
            "use --algorithm ordered, which is made for large noisy tables, or "
            + ("fewer cutpoints (--max-cuts 8), " if numeric else "")
            + "fewer columns (--include) or fewer rows (--where)"
        )
