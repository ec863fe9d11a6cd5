"""The stated limits. Input past one is refused before the work that it would slow down."""

from sqlrules.errors import LimitError

COLUMNS = 5_000
CLASSES = 2_000
RULES = 50_000
REASONS = 50
PERIODS = 1_000
DISTINCT_VALUES = 1_000_000
COUNTED_ROWS = 10**12


def check(count: int, limit: int, what: str, fix: str) -> None:
    """Refuse `count` of `what` where it is past `limit`."""
    if count > limit:
        raise LimitError(f"more than {limit:,} {what}, which is the limit; {fix}")
