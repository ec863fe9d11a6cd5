"""Where to cut between two values of a column: at the roundest number, or at the midpoint."""

import math
import re
import sys
from collections.abc import Callable, Iterator
from datetime import date, datetime, timedelta
from decimal import ROUND_CEILING, ROUND_FLOOR, Context, Decimal, localcontext
from typing import Any, NamedTuple

from sqlrules.model import Comparison, Kind, Operator, Value, format_value, parse_value
from sqlrules.model.column import Column
from sqlrules.model.values import shortest_float32, to_float32

# Enough digits for any DECIMAL or HUGEINT.
_EXACT = Context(prec=80)
_WIDEST_DECIMAL = 38
_MOST_PLACES = 30  # taken for a DECIMAL that declares none
_START_OF_YEAR = {"month": 1, "day": 1, "hour": 0, "minute": 0, "second": 0, "microsecond": 0}
_TYPES = {Kind.INTEGER: int, Kind.DECIMAL: Decimal}


class Cut(NamedTuple):
    """What the values below it meet, and what those above it do."""

    below: Comparison
    above: Comparison

    @classmethod
    def at(cls, threshold: Value, *, strict: bool) -> Cut:
        """Below it lie the values `<= threshold` or, if it is strict, those `< threshold`."""
        below, above = (Operator.LT, Operator.GE) if strict else (Operator.LE, Operator.GT)
        return cls(Comparison(below, threshold), Comparison(above, threshold))

    def edge(self, column: Column) -> Any:
        """The value that `<=` compares with as the cut does."""
        value: Any = self.below.value
        if self.below.operator is Operator.LE:
            return value
        if column.kind.is_time:
            return value - (timedelta(1) if column.kind is Kind.DATE else timedelta(microseconds=1))
        if column.kind is Kind.DECIMAL:
            step = Decimal(f"1e-{column.type.partition(',')[2].rstrip(')') or _MOST_PLACES}")
            return _EXACT.subtract(value.quantize(step, ROUND_CEILING, _EXACT), step)
        if column.kind is Kind.INTEGER:
            return math.ceil(value) - 1
        return math.nextafter(value, -math.inf)


type Cutter = Callable[[Any, Any, Column], Cut]


def roundest(low: Any, high: Any, column: Column) -> Cut:
    """The roundest cut that has `low` below it and `high` above.

    Whatever other values lie between the two, no shorter number splits them the same way: it
    would lie between `low` and `high` as well.
    """
    kind = column.kind
    if kind.is_time:
        return Cut.at(_roundest_moment(low, high), strict=True)
    for text in _round_numbers(_finite(low, high), _finite(high, low)):
        threshold: Any = _TYPES.get(kind, float)(text)
        # A FLOAT column may be compared with the threshold rounded to 32 bits. A value equal to
        # that must fall on the same side either way, which settles the operator.
        rounded = to_float32(threshold) if kind is Kind.FLOAT else threshold
        if low <= threshold < high and rounded <= threshold:
            return Cut.at(threshold, strict=False)
        if low < threshold <= high and rounded >= threshold:
            return Cut.at(threshold, strict=True)
    return Cut.at(low, strict=False)


def declared(_low: Any, high: Any, column: Column) -> Cut:
    """The cut of `--cuts` at `high`, which starts the band above it."""
    # As in `roundest`, the FLOAT nearest to it must fall on one side however it is compared.
    return Cut.at(high, strict=column.kind is not Kind.FLOAT or to_float32(high) >= high)


def roundness(cut: Cut) -> float:
    """How many digits, or units of time, it takes to say a cut. A last digit of 5 counts half."""
    value: Any = cut.below.value
    if isinstance(value, date):
        named = (getattr(value, unit, start) != start for unit, start in _START_OF_YEAR.items())
        return max((place for place, flag in enumerate(named, start=1) if flag), default=0)
    digits = str(abs(_finite(value, 0)[0])).rstrip("0")
    return len(digits) - 0.5 * (len(digits) > 1 and digits.endswith("5"))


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


def midpoint(below: Any, above: Any, column: Column) -> Cut:
    """The cut into `x <= a` and `x >= b`, as MLEM2 has it.

    Both are the midpoint, unless the column's type can hold nothing between the two values.
    """
    with localcontext(prec=100):
        middle = _midpoint(below, above, column)
    bounds = (middle, middle) if below < middle < above else (below, above)
    lower, upper = (parse_value(format_value(bound), column.kind) for bound in bounds)
    return Cut(Comparison(Operator.LE, lower), Comparison(Operator.GE, upper))


def _midpoint(below: Any, above: Any, column: Column) -> Any:
    if isinstance(below, date):
        return below + (above - below) // 2
    if isinstance(below, int) and isinstance(above, int):
        total = below + above
        return total / 2 if total % 2 and abs(total) < 2**53 else total // 2
    if column.kind is Kind.DECIMAL:
        return _decimal_midpoint(Decimal(below), Decimal(above), column.type)
    if math.isinf(below) or math.isinf(above):
        return below
    if column.kind is Kind.FLOAT:
        middle = _as_written(shortest_float32(below), shortest_float32(above))
        # Someone who pastes the rule into a query may compare it in 32 bits.
        return middle if below < to_float32(middle) < above else below
    middle = _as_written(below, above)
    return middle if below < middle < above else math.nextafter(below, above)


def _as_written(below: float, above: float) -> float:
    """Halfway between the decimals that were written: 1.00025, and not 1.0002499999999999."""
    return float((Decimal(repr(below)) + Decimal(repr(above))) / 2)


def _decimal_midpoint(below: Decimal, above: Decimal, type_name: str) -> Decimal:
    middle = (below + above) / 2
    digits = [int(number) for number in re.findall(r"\d+", type_name)]
    if digits and digits[0] >= _WIDEST_DECIMAL and below.is_finite() and above.is_finite():
        # One more decimal place would not fit, and the engine would refuse the comparison.
        middle = middle.quantize(Decimal(1).scaleb(-digits[1]), ROUND_FLOOR)
    return middle.normalize()
