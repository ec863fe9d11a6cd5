"""The type of a column of Python objects, chosen from all of its values.

DuckDB would choose it from a sample and cast the rest, so that one 5.6 among integers became 6.
"""

from collections.abc import Sequence
from datetime import UTC, date, datetime
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import NDArray

from sqlrules.model import format_value

type Array = NDArray[Any]

_DIGITS = 38  # of the widest DECIMAL, and of any HUGEINT
_SORTS = {
    bool: (bool, np.bool_),
    int: (int, np.integer),
    float: (float, np.floating),
    Decimal: (Decimal,),
    datetime: (datetime,),
    date: (date,),
    str: (str,),
}


def typed_cells(cells: Array, given: Array) -> tuple[Array, str] | None:
    """The cells as doubles or text, which DuckDB reads exactly, and the type to cast those to.

    `given` is false for a missing cell. The result is None where DuckDB needs no help: any sample
    shows the type, or rules cannot test it.
    """
    if (typed := _typed(cells[given].tolist())) is None:
        return None
    values, type_name = typed
    filled = np.full(len(cells), None, dtype=values.dtype)  # as a double, None is NaN
    filled[given] = values
    return filled, type_name


def is_given(cell: Any) -> bool:
    """False for None, and for NaN and its like, which do not equal themselves."""
    same = cell == cell
    return cell is not None and isinstance(same, bool | np.bool_) and bool(same)


def _typed(values: Sequence[Any]) -> tuple[Array, str] | None:
    types = set(map(type, values))
    sorts = {next((s for s, own in _SORTS.items() if issubclass(t, own)), None) for t in types}
    if sorts <= {None} or types in ({str}, {bool}, {date}):
        return None
    if sorts == {bool}:
        return np.array(values, dtype=float), "BOOLEAN"
    if sorts <= {bool, int, float, Decimal}:
        return _numbers(values, types)
    if sorts == {date}:
        return _texts(values), "DATE"
    if sorts <= {date, datetime}:
        zoned = any(getattr(value, "tzinfo", None) for value in values)
        return _texts([_in_utc(v) for v in values] if zoned else values), "TIMESTAMP" + "TZ" * zoned
    return _texts([format_value(v) if isinstance(v, float) else v for v in values]), "VARCHAR"


def _numbers(values: Sequence[Any], types: set[type]) -> tuple[Array, str]:
    if types <= {int, float}:
        # The usual case, at NumPy's speed.
        doubles = np.array(values, dtype=float)
        if int not in types or np.abs(doubles).max() < 2**53:
            return doubles, "DOUBLE" if float in types else _integer_type(np.abs(doubles).max())
    numbers = [Decimal(str(int(v) if isinstance(v, bool | np.bool_) else v)) for v in values]
    floating = any(issubclass(t, _SORTS[float]) for t in types)
    if all(number.is_finite() for number in numbers):
        largest = max(number.copy_abs() for number in numbers)
        places = max(0, -min(int(number.as_tuple().exponent) for number in numbers))
        digits = max(largest.adjusted() + 1, 1) + places
        if digits <= _DIGITS and not (floating and largest < 2**53):
            whole = not places and Decimal not in types
            type_name = _integer_type(largest) if whole else f"DECIMAL({digits},{places})"
            return _texts([format(number, "f") for number in numbers]), type_name
    return np.array(numbers, dtype=float), "DOUBLE"


def _integer_type(largest: Any) -> str:
    return "INTEGER" if largest < 2**31 else "BIGINT" if largest < 2**63 else "HUGEINT"


def _in_utc(moment: date) -> str:
    """With an offset, so that the session's time zone plays no part. A naive time is in UTC."""
    if not isinstance(moment, datetime):
        return f"{moment} 00:00:00+00"
    return str(moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC))


def _texts(values: Sequence[Any]) -> Array:
    return np.fromiter(map(str, values), dtype=object, count=len(values))
