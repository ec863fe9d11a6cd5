"""Columns of numbers, with either decimal mark."""

import re
from collections.abc import Iterable

from sqlrules.sources import spellings
from sqlrules.sources.cells import Spelling
from sqlrules.sources.found import AmbiguousError, Found, Typed, evident
from sqlrules.sources.survey import Shape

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


class Numbers:
    """Reads the numbers of one file, in which a column's decimal mark may settle another's."""

    def __init__(self, columns: Iterable[Found], decimal: str | None, *, continental: bool) -> None:
        self.decimal = decimal
        self.continental = continental
        self.evident = evident(columns, _ONE_MARK, _EITHER_MARK)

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
