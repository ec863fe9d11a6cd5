"""Where to cut between two neighbouring values of a column."""

import math
import re
from datetime import date
from decimal import ROUND_FLOOR, Decimal, localcontext
from typing import Any

from sqlrules.model import Attribute, Kind, Value, format_value, parse_value
from sqlrules.model.values import shortest_float32, to_float32

_WIDEST_DECIMAL = 38


def cut_between(below: Any, above: Any, attribute: Attribute) -> tuple[Value, Value]:
    """The bounds of the lower half, `x <= a`, and of the upper half, `x >= b`.

    Both are the midpoint, unless the column's type can hold nothing between the two values.
    """
    with localcontext(prec=100):
        middle = _midpoint(below, above, attribute)
    bounds = (middle, middle) if below < middle < above else (below, above)
    lower, upper = (parse_value(format_value(bound), attribute.kind) for bound in bounds)
    return lower, upper


def _midpoint(below: Any, above: Any, attribute: Attribute) -> Any:
    if isinstance(below, date):
        return below + (above - below) // 2
    if isinstance(below, int) and isinstance(above, int):
        total = below + above
        return total / 2 if total % 2 and abs(total) < 2**53 else total // 2
    if attribute.kind is Kind.DECIMAL:
        return _decimal_midpoint(Decimal(below), Decimal(above), attribute.type)
    if math.isinf(below) or math.isinf(above):
        return below
    if attribute.kind is Kind.FLOAT:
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
