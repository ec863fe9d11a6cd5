"""Columns of numbers and of dates, which people write by more than one convention.

Numbers have either decimal mark, and dates have the day or the month first.
"""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

from sqlrules.errors import InputError
from sqlrules.sources import spellings
from sqlrules.sources.cells import Spelling
from sqlrules.sources.survey import Found, Shape

_WHOLE = {Shape.INTEGER, Shape.LONG_INTEGER, Shape.GROUPED_INTEGER}
_PLAIN = {Shape.INTEGER, Shape.LONG_INTEGER, Shape.POINT, Shape.POINT_OR_THOUSANDS}
_UNSURE = {Shape.POINT_OR_THOUSANDS, Shape.COMMA_OR_THOUSANDS}
_EITHER_MARK = {*_WHOLE, *_UNSURE, Shape.INFINITY}
_ONE_MARK = {".": {Shape.POINT, Shape.GROUPED_POINT}, ",": {Shape.COMMA, Shape.GROUPED_COMMA}}
NUMBER_SHAPES = _EITHER_MARK.union(*_ONE_MARK.values())

# The digits that each type holds exactly.
_DOUBLE_DIGITS = 15
_BIGINT_DIGITS = 18
_HUGEINT_DIGITS = 38

_ISO = {Shape.ISO_DATE, Shape.ZONED_DATE}
_EITHER_ORDER = {*_ISO, Shape.OTHER_DATE, Shape.DAY_OR_MONTH_FIRST}
_ONE_ORDER = {"day": {Shape.DAY_FIRST}, "month": {Shape.MONTH_FIRST}}
_PATTERNS = {"day": spellings.DAY_FIRST, "month": spellings.MONTH_FIRST}
DATE_SHAPES = _EITHER_ORDER.union(*_ONE_ORDER.values())


@dataclass(frozen=True)
class Typed:
    """How one column is read."""

    type: str
    sql: str
    faithful: bool = True
    note: str | None = None  # why it may not have been read as its author meant
    levels: tuple[str, ...] = ()


class AmbiguousError(InputError):
    """A column can be read in two ways, and an option says which."""


def _evident(
    columns: Iterable[Found], conventions: Mapping[str, set[Shape]], neutral: set[Shape]
) -> set[str]:
    """The conventions without which some column cannot be read, given each one's own shapes."""
    return {
        name
        for column in columns
        for name, own in conventions.items()
        if own & set(column.values) and set(column.values) <= own | neutral
    }


class Numbers:
    """Reads the numbers of one file, in which a column's decimal mark may settle another's."""

    def __init__(self, columns: Iterable[Found], decimal: str | None, *, continental: bool) -> None:
        self.decimal = decimal
        self.continental = continental
        self.evident = _evident(columns, _ONE_MARK, _EITHER_MARK)

    def usual_shapes(self, column: Found) -> set[Shape]:
        """The shapes that a message calls right, where a column mixes conventions."""
        return _readable(column, self.decimal or ".")

    def read(self, column: Found) -> Typed | None:
        """None where some value is not a number."""
        shapes = set(column.values)
        if column.required and (code := column.values.get(Shape.CODE)):  # `007` can only be 7
            shapes = shapes - {Shape.CODE} | {
                Shape.POINT if code.fraction_digits else Shape.INTEGER
            }
        marks = [m for m in self.decimal or _ONE_MARK if shapes <= _readable(column, m)]
        if not marks or (shapes == {Shape.INFINITY} and not column.required):
            return None
        mark = self._settle(column) if len(marks) > 1 and shapes & _UNSURE else marks[0]
        plain = shapes <= _PLAIN | {Shape.INFINITY} and (mark == "." or not shapes & _UNSURE)
        thousands = Shape.COMMA_OR_THOUSANDS if mark == "." else Shape.POINT_OR_THOUSANDS
        whole = shapes <= _WHOLE | {thousands}
        finite = [seen for shape, seen in column.values.items() if shape != Shape.INFINITY]
        digits = max((seen.whole_digits for seen in finite), default=0)

        type_name = "DOUBLE"
        if column.required in ("FLOAT", "DOUBLE") or (plain and _fits_decimal(column)):
            type_name = str(column.required)
        elif whole and digits <= _HUGEINT_DIGITS:
            type_name = "BIGINT" if digits <= _BIGINT_DIGITS else "HUGEINT"
        if column.required:
            faithful = not {Shape.CODE, Shape.LONG_INTEGER} & set(column.values)
        else:
            exact = whole or digits <= _DOUBLE_DIGITS
            faithful = plain and exact and not any(seen.respelled for seen in finite)
        note = None
        if mark == "," and not self.decimal and not self.continental:
            note = f"read column {column.name!r} with a decimal comma; --decimal sets the mark"
        text = column.given if plain else spellings.plain_number(column.given, mark)
        return Typed(type_name, f"CAST({text} AS {type_name})", faithful, note)

    def _settle(self, column: Found) -> str:
        """Whether `1,234` and `1.234` are fractions, going by the rest of the file."""
        if self.evident == {"."}:
            return "."
        if self.evident == {","} and self.continental:
            return ","
        suspect = self.continental or self.evident == {","}
        if Shape.COMMA_OR_THOUSANDS not in column.values and not suspect:
            return "."
        example = min(column.values[shape].example for shape in _UNSURE & set(column.values))
        raise AmbiguousError(
            f"{example!r} in column {column.name!r} may be a fraction or have a thousands "
            "separator; name the decimal mark with --decimal . or --decimal ,"
        )


def _readable(column: Found, mark: str) -> set[Shape]:
    if column.spelling is Spelling.PERSON:
        return _EITHER_MARK | _ONE_MARK[mark]
    if mark != ".":
        return set()
    return _PLAIN if column.spelling is Spelling.NUMBERS else _PLAIN | {Shape.INFINITY}


def _fits_decimal(column: Found) -> bool:
    """Whether the column must be a DECIMAL, and that holds every value without rounding."""
    size = re.fullmatch(r"DECIMAL\((\d+),(\d+)\)", column.required or "")
    if not size or int(size[1]) > _HUGEINT_DIGITS or Shape.INFINITY in column.values:
        return False
    width, scale = int(size[1]), int(size[2])
    return all(
        not seen.scaled and seen.fraction_digits <= scale and seen.whole_digits <= width - scale
        for seen in column.values.values()
    )


class Dates:
    """Reads the dates of one file, in which a column's order may settle another's."""

    def __init__(self, columns: Iterable[Found], date_format: str | None) -> None:
        self.pattern = date_format
        self.evident = _evident(columns, _ONE_ORDER, _EITHER_ORDER | {Shape.INFINITY})
        # The order in --date-format also holds for columns that add a time or change a separator.
        first = re.match(r"%-?([dm])\W%-?[dm]", date_format or "")
        self.asked = {"d": "day", "m": "month"}[first[1]] if first else None

    def usual_shapes(self, column: Found) -> set[Shape]:
        """The shapes that a message calls right, where a column mixes conventions."""
        own = "day" if Shape.DAY_FIRST in column.values else "month"
        return _EITHER_ORDER | _ONE_ORDER[self.asked or own] | {Shape.INFINITY}

    def read(self, column: Found) -> Typed | None:
        """None where some value is not a date."""
        shapes, text = set(column.values), column.given
        infinite = Shape.INFINITY in shapes
        if not (shapes := shapes - {Shape.INFINITY}) and not column.required:
            return None
        timed = any(seen.timed for seen in column.values.values())
        iso = spellings.iso_moment(text, zoned=Shape.ZONED_DATE in shapes)
        if self.pattern and not any(column.values[shape].unformatted for shape in shapes):
            sql = spellings.formatted_moment(text, self.pattern)
            timed = bool(re.search("%-?[HIMScXT]", self.pattern))
        elif shapes <= _ISO:
            sql = iso
        elif order := self._order(column):
            sql = spellings.moment(text, _PATTERNS[order] + spellings.UNMISTAKABLE)
            sql = f"coalesce({sql}, {iso})" if shapes & _ISO else sql
        else:
            return None
        if infinite:
            sql = spellings.or_infinite_moment(text, sql)
        timed = timed or (column.required or "").startswith("TIMESTAMP")
        type_name = "TIMESTAMP" if timed else "DATE"
        faithful = Shape.ZONED_DATE not in shapes and (column.needed or shapes <= _ISO)
        return Typed(type_name, f"CAST({sql} AS {type_name})", faithful)

    def _order(self, column: Found) -> str | None:
        shapes = set(column.values) - {Shape.INFINITY}
        orders = [name for name, own in _ONE_ORDER.items() if shapes <= _EITHER_ORDER | own]
        if len(orders) == 1 and self.asked not in (None, *orders):
            (shape,) = _ONE_ORDER[orders[0]]
            raise AmbiguousError(
                f"{column.values[shape].example!r} in column {column.name!r} does not have the "
                f"{self.asked} first, as --date-format says"
            )
        if len(orders) < 2 or Shape.DAY_OR_MONTH_FIRST not in shapes:
            return orders[0] if orders else None
        if self.asked or len(self.evident) == 1:
            return self.asked or min(self.evident)
        example = column.values[Shape.DAY_OR_MONTH_FIRST].example
        gap = "/" if "/" in example else "-"
        year = "%Y" if re.search(r"\d{4}", example) else "%y"
        raise AmbiguousError(
            f"{example!r} in column {column.name!r} may have the day or the month first; "
            f"pass --date-format %d{gap}%m{gap}{year} or --date-format %m{gap}%d{gap}{year}"
        )
