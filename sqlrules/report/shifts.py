"""Whether a share has really moved since training, or only by chance."""

import math
from dataclasses import dataclass

# A page makes hundreds of comparisons, so the usual two standard errors would cry wolf.
STANDARD_ERRORS = 3
# On a million rows nearly any change is significant, so it must also be large enough to matter.
PRECISION_POINTS = 5
COVERAGE_FACTOR = 1.25


@dataclass(frozen=True)
class Share:
    part: int
    whole: int

    @property
    def value(self) -> float | None:
        return self.part / self.whole if self.whole else None


def precision_shift(before: Share, after: Share) -> float:
    """The move in standard errors, or 0 unless it is both significant and large."""
    if before.value is None or after.value is None:
        return 0
    large = abs(after.value - before.value) * 100 >= PRECISION_POINTS
    return _significant(before, after) if large else 0


def coverage_shift(before: Share, after: Share) -> float:
    """As `precision_shift`, but large means by a factor, since most rules cover few rows."""
    if before.value is None or after.value is None:
        return 0
    low, high = sorted((before.value, after.value))
    return _significant(before, after) if high >= low * COVERAGE_FACTOR else 0


def _significant(before: Share, after: Share) -> float:
    """The two-proportion z-test, with Yates's correction because a rule may match few rows."""
    pooled = (before.part + after.part) / (before.whole + after.whole)
    spread = 1 / before.whole + 1 / after.whole
    error = math.sqrt(pooled * (1 - pooled) * spread)
    change = after.part / after.whole - before.part / before.whole
    size = (abs(change) - spread / 2) / error if error else 0
    return math.copysign(size, change) if size >= STANDARD_ERRORS else 0
