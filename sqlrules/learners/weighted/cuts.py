"""The shortest threshold between two values."""

import math
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from decimal import Context, Decimal
from typing import Any

from sqlrules.model import Kind, Value, format_value, parse_value
from sqlrules.model.values import to_float32

# Enough digits for any DECIMAL or HUGEINT.
_EXACT = Context(prec=80)
_START_OF_YEAR = {"month": 1, "day": 1, "hour": 0, "minute": 0, "second": 0, "microsecond": 0}


@dataclass(frozen=True)
class Cut:
    """Below it lie the values `<= threshold` or, if it is strict, those `< threshold`."""

    threshold: Value
    strict: bool


def shortest_cut(low: Any, high: Any, kind: Kind) -> Cut:
    """The roundest cut that has `low` below it and `high` above.

    Whatever other values lie between the two, no shorter number splits them the same way: it
    would lie between `low` and `high` as well.
    """
    if kind.is_time:
        return Cut(_roundest_moment(low, high), strict=True)
    for text in _round_numbers(_finite(low, high), _finite(high, low)):
        threshold: Any = parse_value(text, kind)
        # A FLOAT column may be compared with the threshold rounded to 32 bits. A value equal to
        # that must fall on the same side either way, which settles the operator.
        rounded = to_float32(threshold) if kind is Kind.FLOAT else threshold
        if low <= threshold < high and rounded <= threshold:
            return Cut(threshold, strict=False)
        if low < threshold <= high and rounded >= threshold:
            return Cut(threshold, strict=True)
    return Cut(parse_value(format_value(low), kind), strict=False)


def last_below(cut: Cut, kind: Kind, before: Value) -> Value:
    """A value that `<=` compares with as the cut does. `before` is the last one known below it."""
    threshold: Any = cut.threshold
    if not cut.strict:
        return cut.threshold
    if kind.is_time:
        tick = timedelta(days=1) if kind is Kind.DATE else timedelta(microseconds=1)
        return max(threshold - tick, threshold.min)  # type: ignore[no-any-return]
    # An exact number's cut is strict only at the value that follows `before`.
    return math.nextafter(threshold, -math.inf) if isinstance(threshold, float) else before


def _finite(number: Any, other: Any) -> Decimal:
    """A number as people write it, with an infinity brought within sight of the other end."""
    if isinstance(number, float) and math.isinf(number):
        reach = 1 if math.isinf(other) else min(2 * abs(other) + 1, sys.float_info.max)
        number = math.copysign(reach, number)
    return Decimal(str(number))


def _round_numbers(low: Decimal, high: Decimal) -> Iterator[str]:
    """Numbers from `low` to `high`: fewest digits first, then the nearest to the middle."""
    ends = [end for end in (low, high) if end]
    finest = min(int(end.as_tuple().exponent) for end in ends)
    width = _EXACT.subtract(high, low)
    middle = _EXACT.divide(_EXACT.add(low, high), 2)
    # At most one multiple of a step wider than the gap lies in it, and so one step finds it.
    for power in range(width.adjusted() + 1, min(finest, width.adjusted()) - 1, -1):
        first, last = math.ceil(low.scaleb(-power, _EXACT)), math.floor(high.scaleb(-power, _EXACT))
        if first > last:
            continue
        found = {Decimal(i).scaleb(power, _EXACT) for i in range(first, min(last, first + 99) + 1)}
        if power > width.adjusted():
            # With one digit, 5 is as short as 0 and 10, and leaves a wider margin.
            inner = middle.scaleb(-width.adjusted(), _EXACT).to_integral_value()
            found.add(inner.scaleb(width.adjusted(), _EXACT))
        ranked = []
        for number in found:
            plain = _EXACT.add(number, 0).normalize(_EXACT)
            text = format(plain, "f")
            away = abs(_EXACT.subtract(number, middle))
            ranked.append((len(plain.as_tuple().digits), len(text.lstrip("-")), away, text))
        yield from (text for *_, text in sorted(ranked))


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
