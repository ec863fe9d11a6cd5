"""The type of a SQLite column, from its declaration and from what it really holds."""

import re
from enum import IntFlag

from sqlrules.syntax import nodes
from sqlrules.syntax.dialects import Dialect
from sqlrules.syntax.flexible_typing import FALSE, IS_DATE, IS_MISSING, IS_TIMESTAMP, TRUE
from sqlrules.syntax.nodes import Node


class Holds(IntFlag):
    """The sorts of value in a column."""

    BIT = 1  # 0 or 1
    INTEGER = 2
    ROUNDED = 4  # a fraction with no more places than a DECIMAL column declares
    REAL = 8
    BLANK = 16  # text that stands for no value
    DATE = 32
    TIMESTAMP = 64
    TRUTH = 128  # such as 'true'
    TEXT = 256
    BLOB = 512


_WHOLE = Holds.BIT | Holds.INTEGER
_NUMBERS = _WHOLE | Holds.ROUNDED | Holds.REAL
_TIMES = Holds.DATE | Holds.TIMESTAMP
_DECIMAL = re.compile(r"(?:DECIMAL|NUMERIC) *\( *([0-9]{1,2}) *, *([0-9]{1,2}) *\)")

_SURVEY = f"""COALESCE(SUM(DISTINCT CASE typeof($x)
    WHEN 'integer' THEN CASE WHEN $x IN (0, 1) THEN {Holds.BIT} ELSE {Holds.INTEGER} END
    WHEN 'real' THEN CASE WHEN $rounded THEN {Holds.ROUNDED} ELSE {Holds.REAL} END
    WHEN 'blob' THEN {Holds.BLOB}
    WHEN 'text' THEN CASE
        WHEN substr($x, 5, 1) = '-' AND {IS_DATE} THEN {Holds.DATE}
        WHEN substr($x, 5, 1) = '-' AND {IS_TIMESTAMP} THEN {Holds.TIMESTAMP}
        WHEN {IS_MISSING} THEN {Holds.BLANK}
        WHEN $truth THEN {Holds.TRUTH}
        ELSE {Holds.TEXT} END
    END), 0)"""


def survey(name: str, declared: str, dialect: Dialect) -> Node:
    """An aggregate that gives the `Holds` of a column of the table `t`."""
    column, rounded, truth = nodes.column(name, "t"), nodes.never(), nodes.never()
    if digits := _DECIMAL.match(declared.upper()):
        rounded = dialect.apply(f"$x = round($x, {digits[2]})", column)
    if "BOOL" in declared.upper():
        truth = dialect.apply(f"lower($x) IN ({TRUE}, {FALSE})", column)
    return dialect.apply(_SURVEY, column, rounded=rounded, truth=truth)


def column_type(declared: str, holds: Holds) -> str:
    """The type as DuckDB would spell it.

    A declaration stands if any value bears it out, so that a stray value is an error where it is
    read, and never turns a column of numbers into symbols.
    """
    declared, given = declared.upper(), holds & ~Holds.BLANK
    numeric = re.search("INT|REAL|FLOA|DOUB|DEC|NUM", declared)

    def borne_out(sorts: Holds) -> bool:
        return bool(given & sorts or not given)

    if given & Holds.BLOB and not numeric:
        return "BLOB"
    if "BOOL" in declared and borne_out(Holds.BIT | Holds.TRUTH):
        return "BOOLEAN" if not given & _NUMBERS & ~Holds.BIT else _number_type(declared, given)
    if (re.search("DATE|TIMESTAMP", declared) and borne_out(_TIMES)) or _only(given, _TIMES):
        return "TIMESTAMP" if given & Holds.TIMESTAMP or "TIME" in declared else "DATE"
    if (numeric and borne_out(_NUMBERS)) or _only(given, _NUMBERS):
        return _number_type(declared, given)
    return "VARCHAR"


def is_faithful(type_name: str, holds: Holds) -> bool:
    """Whether a column of that type can take every value unchanged."""
    fitting = {"VARCHAR": ~Holds(0), "BOOLEAN": Holds.BIT, "DATE": Holds.DATE}
    # A double cannot hold every integer.
    fitting |= {"TIMESTAMP": Holds(0), "DOUBLE": _NUMBERS & ~Holds.INTEGER}
    return not holds & ~fitting.get(type_name, _NUMBERS)


def _only(given: Holds, sorts: Holds) -> bool:
    return bool(given) and not given & ~sorts


def _number_type(declared: str, given: Holds) -> str:
    if given & Holds.REAL or re.search("REAL|FLOA|DOUB", declared):
        return "DOUBLE"
    digits = _DECIMAL.match(declared)
    return f"DECIMAL({digits[1]},{digits[2]})" if digits else "BIGINT"
