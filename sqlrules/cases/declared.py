"""What `--special`, `--cuts` and `--monotone` say about numeric columns."""

import math
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from sqlrules.engines.table import Table
from sqlrules.errors import OptionError
from sqlrules.model import Kind, Value, parse_value
from sqlrules.model.column import Column
from sqlrules.model.values import to_float32

type ByColumn = dict[str, tuple[Value, ...]]

_EXAMPLES = {"--special": "income=-999", "--cuts": "age=18,25,65"}
_DIRECTIONS = {"+": 1, "+1": 1, "1": 1, "-": -1, "-1": -1}


def special_codes(table: Table, texts: Sequence[str], numeric: Collection[str]) -> ByColumn:
    """Each column's codes, ascending and as the column holds them."""
    codes = _by_column(table, texts, numeric, "--special")
    for name, values in codes.items():
        kind = table.column(name).kind
        if kind is Kind.INTEGER and (fractions := [v for v in values if isinstance(v, float)]):
            raise OptionError(f"--special gives {fractions[0]}, and {name!r} holds whole numbers")
        if kind is Kind.FLOAT:
            codes[name] = tuple(dict.fromkeys(map(to_float32, values)))  # type: ignore[arg-type]
    return codes


def declared_cuts(table: Table, texts: Sequence[str], numeric: Collection[str]) -> ByColumn:
    """Each column's thresholds, ascending."""
    return _by_column(table, texts, numeric, "--cuts")


def directions(table: Table, texts: Sequence[str], numeric: Collection[str]) -> dict[str, int]:
    """By column: 1 if the positive class's probability may only rise with it, and -1 if fall."""
    found: dict[str, int] = {}
    names = {column.name for column in table.columns}
    for text in texts:
        # A column's own name may hold either sign.
        for part in [text] if text.rpartition(":")[0] in names else text.split(","):
            name, _, sign = part.rpartition(":")
            if not name or (direction := _DIRECTIONS.get(sign.strip())) is None:
                raise OptionError(
                    f"--monotone takes a column and + or -, as in income:-,amount:+, not {part!r}"
                )
            column = table.column(name if name in names else name.strip())
            _check_numeric(column, numeric, "--monotone")
            if found.setdefault(column.name, direction) != direction:
                raise OptionError(f"--monotone gives {column.name!r} both signs; give one")
    return found


def _check_numeric(column: Column, numeric: Collection[str], flag: str) -> None:
    if column.name not in numeric:
        raise OptionError(
            f"{flag} names {column.name!r}, which is not learned from as numbers or dates; "
            "`sqlrules inspect` shows the columns that are"
        )


def _by_column(table: Table, texts: Sequence[str], numeric: Collection[str], flag: str) -> ByColumn:
    found: dict[str, set[Any]] = {}
    for text in texts:
        for column, value in _pairs(table, text, flag):
            _check_numeric(column, numeric, flag)
            found.setdefault(column.name, set()).add(_value(value, column, flag))
    return {name: tuple(sorted(values)) for name, values in found.items()}


def _pairs(table: Table, text: str, flag: str) -> Iterator[tuple[Column, str]]:
    """Of `a=1,2,b=3`. A column's own name may hold either sign."""
    name, _, values = text.rpartition("=")
    if any(column.name == name for column in table.columns):
        yield from ((table.column(name), value) for value in values.split(","))
        return
    column = None
    for part in text.split(","):
        name, sign, value = part.rpartition("=")
        column = table.column(name) if sign else column
        if column is None:
            raise OptionError(
                f"{flag} takes a column and values, as in {_EXAMPLES[flag]}, not {text!r}"
            )
        yield column, value


def _value(text: str, column: Column, flag: str) -> Value:
    try:
        value = parse_value(text, column.kind)
        if not (isinstance(value, float) and math.isinf(value)):
            return value
    except ValueError, OverflowError:
        pass
    wanted = "dates such as 2024-12-31" if column.kind.is_time else "finite numbers"
    raise OptionError(f"{flag} needs {wanted} for column {column.name!r}, not {text!r}")
