"""The kinds of value that a rule can test, and how each is written as text."""

import math
import re
import struct
from datetime import date, datetime
from decimal import Decimal
from enum import StrEnum
from typing import Any

from sqlrules.errors import InputError

type Value = bool | int | float | Decimal | str | date | datetime

NUMBER = r"[+-]?([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]{1,3})?"
LOST = "?"
DO_NOT_CARE = "*"
ATTRIBUTE_CONCEPT = "-"
# Rules quote a file's column of these as written. As its levels, they tell a later file so.
CAPITAL_BOOLEANS = ("FALSE", "TRUE")


class Kind(StrEnum):
    """A family of column types that compare alike."""

    INTEGER = "integer"
    DECIMAL = "decimal"
    FLOAT = "float"  # 32 bits; its values are held as the doubles that they widen to
    DOUBLE = "double"
    DATE = "date"
    TIMESTAMP = "timestamp"  # one with a time zone is held as naive UTC
    BOOLEAN = "boolean"
    TEXT = "text"
    OTHER = "other"  # lists, blobs and so on, usable only as their text

    @property
    def is_number(self) -> bool:
        return self in (Kind.INTEGER, Kind.DECIMAL, Kind.FLOAT, Kind.DOUBLE)

    @property
    def is_time(self) -> bool:
        return self in (Kind.DATE, Kind.TIMESTAMP)

    @property
    def is_ordered(self) -> bool:
        return self.is_number or self.is_time


# The first and last values that a rule can hold. Infinity, and any other beyond, counts as these.
CALENDAR = {Kind.DATE: (date.min, date.max), Kind.TIMESTAMP: (datetime.min, datetime.max)}

_TRUTHS = dict.fromkeys(("true", "t", "yes", "y", "on"), True)
_TRUTHS |= dict.fromkeys(("false", "f", "no", "n", "off"), False)
_TYPES = {
    Kind.INTEGER: r"U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)",
    Kind.DECIMAL: r"DECIMAL(\([0-9]{1,4},[0-9]{1,4}\))?",
    Kind.FLOAT: "FLOAT",
    Kind.DOUBLE: "DOUBLE",
    Kind.DATE: "DATE",
    Kind.TIMESTAMP: "TIMESTAMP|TIMESTAMPTZ",
    Kind.BOOLEAN: "BOOLEAN",
    Kind.TEXT: "VARCHAR|UUID",
}


def kind_of(type_name: str) -> Kind:
    """The kind of a type, spelled as DuckDB spells it. Only these spellings ever reach SQL."""
    return next((k for k, names in _TYPES.items() if re.fullmatch(names, type_name)), Kind.OTHER)


def to_float32(number: float) -> float:
    """The nearest 32-bit float, widened again."""
    try:
        return float(struct.unpack("f", struct.pack("f", number))[0])
    except OverflowError:
        return math.copysign(math.inf, number)


def shortest_float32(number: float) -> float:
    """The number that a person wrote to get this 32-bit float: 0.1 for 0.10000000149."""
    candidates = (float(f"{number:.{digits}g}") for digits in range(1, 10))
    return next((short for short in candidates if to_float32(short) == number), number)


def format_value(value: Value) -> str:
    """Write a value so that `parse_value` gives it back exactly."""
    match value:
        case bool():
            return "true" if value else "false"
        case float() if value.is_integer() and abs(value) < 1e15:
            return str(int(value))
        case Decimal():
            return format(value, "f")
        case _:
            return str(value)


def truth_of(text: str) -> bool | None:
    """What a loader takes this text for, if it takes the column for booleans."""
    return _TRUTHS.get(text.strip().lower())


def parse_value(text: str, kind: Kind) -> Value:
    """Read a value or a threshold of a column of this kind; raise ValueError if it is neither."""
    if kind.is_number:
        return _parse_number(text.strip(), kind)
    if kind is Kind.DATE:
        return date.fromisoformat(text.strip())
    if kind is Kind.TIMESTAMP:
        moment = datetime.fromisoformat(text.strip())
        offset = moment.utcoffset()
        return moment if offset is None else (moment - offset).replace(tzinfo=None)
    if kind is Kind.BOOLEAN:
        return bool(["false", "true", "0", "1"].index(text.strip().lower()) % 2)
    return text


def _parse_number(text: str, kind: Kind) -> Value:
    if text in ("inf", "-inf"):
        return float(text)
    if not re.fullmatch(NUMBER, text):
        raise ValueError(f"{text!r} is not a number")
    exact = Decimal(text)
    if kind is Kind.DECIMAL:
        return exact
    return int(exact) if kind is Kind.INTEGER and exact == int(exact) else float(text)


def from_engine(cell: Any, kind: Kind) -> Any:
    """A fetched cell as the Python type of its kind. SQLite, for one, has only five types."""
    if cell is None or kind in (Kind.TEXT, Kind.OTHER):
        return cell
    if kind is Kind.BOOLEAN:
        return bool(cell)
    if kind in (Kind.FLOAT, Kind.DOUBLE):
        return float(cell) + 0.0  # adding zero turns -0.0 into 0.0
    try:
        return parse_value(format_value(cell), kind)
    except ValueError:
        raise InputError(
            f"the table has the {kind} {cell}, which a rule cannot hold; correct it, or use --where"
        ) from None
