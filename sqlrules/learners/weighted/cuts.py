"""The shortest threshold between two values."""

import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Context, Decimal
from typing import Any

from sqlrules.model import Comparison, Kind, Operator, Value
from sqlrules.model.column import Column
from sqlrules.model.values import to_float32

# Enough digits for any DECIMAL or HUGEINT.
_EXACT = Context(prec=80)
_MOST_PLACES = 30  # taken for a DECIMAL that declares none
_START_OF_YEAR = {"month": 1, "day": 1, "hour": 0, "minute": 0, "second": 0, "microsecond": 0}
_TYPES = {Kind.INTEGER: int, Kind.DECIMAL: Decimal}


@dataclass(frozen=True)
class Cut:
    """Below it lie the values `<= threshold` or, if it is strict, those `< threshold`."""

    threshold: Value
    strict: bool

    def comparison(self, *, upper: bool) -> Comparison:
        """The cut as an upper bound, which the values below it meet, or as a lower one."""
        bounds = (Operator.LT, Operator.GE) if self.strict else (Operator.LE, Operator.GT)
        return Comparison(bounds[not upper], self.threshold)


def shortest_cut(low: Any, high: Any, kind: Kind) -> Cut:
    """The roundest cut that has `low` below it and `high` above.

    Whatever other values lie between the two, no shorter number splits them the same way: it
    would lie between `low` and `high` as well.
    """
    if kind.is_time:
        return Cut(_roundest_moment(low, high), strict=True)
    for text in _round_numbers(_finite(low, high), _finite(high, low)):
        threshold: Any = _TYPES.get(kind, float)(text)
        # A FLOAT column may be compared with the threshold rounded to 32 bits. A value equal to
        # that must fall on the same side either way, which settles the operator.
        rounded = to_float32(threshold) if kind is Kind.FLOAT else threshold
        if low <= threshold < high and rounded <= threshold:
            return Cut(threshold, strict=False)
        if low < threshold <= high and rounded >= threshold:
            return Cut(threshold, strict=True)
    return Cut(low, strict=False)


def last_below(cut: Cut, column: Column) -> Any:
    """The value that `<=` compares with as the cut does."""
    threshold: Any = cut.threshold
    if not cut.strict:
        return threshold
    if column.kind.is_time:
        return threshold - (timedelta(1) if column.kind is Kind.DATE else timedelta(microseconds=1))
    if column.kind is Kind.DECIMAL:
        places = column.type.partition(",")[2].rstrip(")") or _MOST_PLACES
        return _EXACT.subtract(threshold, Decimal(f"1e-{places}"))
    return threshold - 1 if column.kind is Kind.INTEGER else math.nextafter(threshold, -math.inf)


def _finite(number: Any, other: Any) -> tuple[int, int]:
    """A number's digits and its power of ten, with an infinity brought near the other end."""
    if isinstance(number, float) and math.isinf(number):
        reach = 1 if math.isinf(other) else min(2 * abs(other) + 1, sys.float_info.max)
        number = math.copysign(reach, number)
    mantissa, _, power = str(number).lower().partition("e")
    whole, _, fraction = mantissa.partition(".")
    return int(whole + fraction), int(power or 0) - len(fraction)


def _round_numbers(low: tuple[int, int], high: tuple[int, int]) -> Iterator[str]:
    """Numbers from `low` to `high`: fewest digits first, then the nearest to the middle."""
    power = min(low[1], high[1])
    first, last = (digits * 10 ** (own - power) for digits, own in (low, high))

    def multiples(places: int) -> list[int]:
        step = 10**places
        below = (first + last) // (2 * step) * step
        near = sorted((below, below + step), key=lambda number: abs(2 * number - first - last))
        return [number for number in near if first <= number <= last]

    # A step wider than the gap has one multiple in it at most, so there is no need to go wider.
    widest = len(str(last - first))
    coarse_to_fine = range(widest, -1, -1)[:4]
    found = [number for places in coarse_to_fine for number in multiples(places)]
    # Of equally short numbers, one that is a value itself leaves no margin; 0 is too plain to lose.
    found.sort(key=lambda number: (_digits(number), number in (first, last) and number != 0))
    for number in found:
        yield format(Decimal(f"{number}e{power}").normalize(_EXACT), "f")


def _digits(number: int) -> int:
    return len(str(abs(number)).rstrip("0")) or 1


def _roundest_moment(low: date, high: date) -> date:
    """The start of a year, month, day or smaller unit that is after `low` and not after `high`."""
    fields = list(_START_OF_YEAR)[: 6 if isinstance(low, datetime) else 2]
    middle = high - (high - low) // 2
    for unit in range(len(fields)):
        start = {field: _START_OF_YEAR[field] for field in fields[unit:]}
        for moment in (middle.replace(**start), high.replace(**start)):
            if moment > low:
                return moment
    return middle
