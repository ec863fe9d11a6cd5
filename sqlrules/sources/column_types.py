"""Chooses each column's type from the shapes of its cells."""

import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

from sqlrules.errors import InputError
from sqlrules.model import Kind, kind_of
from sqlrules.sources import spellings
from sqlrules.sources.cells import Cells, Spelling
from sqlrules.sources.reading import Reading
from sqlrules.sources.survey import Shape, Shapes

_WHOLE = {Shape.INTEGER, Shape.LONG_INTEGER, Shape.GROUPED_INTEGER}
_PLAIN = {Shape.INTEGER, Shape.LONG_INTEGER, Shape.POINT, Shape.POINT_OR_THOUSANDS}
_UNSURE = {Shape.POINT_OR_THOUSANDS, Shape.COMMA_OR_THOUSANDS}
_EITHER_MARK = {*_WHOLE, *_UNSURE, Shape.INFINITY}
# For each convention, the shapes that only it explains.
_DECIMAL_MARKS = {".": {Shape.POINT, Shape.GROUPED_POINT}, ",": {Shape.COMMA, Shape.GROUPED_COMMA}}
_DATE_ORDERS = {"day": {Shape.DAY_FIRST}, "month": {Shape.MONTH_FIRST}}
_ISO = {Shape.ISO_DATE, Shape.ZONED_DATE}
_EITHER_ORDER = {*_ISO, Shape.OTHER_DATE, Shape.DAY_OR_MONTH_FIRST}
_BOOLEANS = {Shape.BOOLEAN, Shape.CAPITAL_BOOLEAN}
# Rules quote a column of these as written. Its levels tell a later file how the model spells them.
_CAPITALS = ("FALSE", "TRUE")
_DOUBLE_DIGITS = 15


@dataclass(frozen=True)
class Typed:
    """How one column is read."""

    type: str
    sql: str
    faithful: bool = True
    note: str | None = None
    levels: tuple[str, ...] = ()


@dataclass(frozen=True)
class Found:
    """One column, as the survey found it."""

    name: str
    cell: str  # its name in `Cells.source`
    shapes: Shapes
    marks: bool = False  # `*` and `-` in it are marks
    required: str | None = None  # the type that a model or the file's header gives it
    needed: bool = True  # False where it is only passed on, so doubt about it stops nothing
    levels: tuple[str, ...] = ()  # those of the model's attribute


class AmbiguousError(InputError):
    """A column can be read in two ways, and an option says which."""


class Typist:
    """Types the columns of one file. What one column shows of its conventions settles another."""

    def __init__(self, name: str, cells: Cells, reading: Reading, columns: Iterable[Found]) -> None:
        self.name = name
        self.spelling = cells.spelling
        self.continental = cells.continental
        self.reading = reading
        shapes = [set(self._values(column)) for column in columns]
        self.decimal_marks = _evident(shapes, _DECIMAL_MARKS, _EITHER_MARK)
        self.date_orders = _evident(shapes, _DATE_ORDERS, _EITHER_ORDER)

    def type(self, column: Found) -> Typed:
        try:
            typed = (
                self._required(column, column.required) if column.required else self._free(column)
            )
        except AmbiguousError:
            if column.needed:
                raise
            typed = _text(column)
        if typed.type != "VARCHAR" and Shape.MARK in column.shapes:
            typed = replace(typed, faithful=False)
        return typed if column.needed else replace(typed, note=None)

    def _values(self, column: Found) -> Shapes:
        """The column's shapes, but for those that stand for a missing number or date."""
        missing = {Shape.LOST}
        if column.marks:
            missing.add(Shape.MARK)
        if self.spelling is not Spelling.NUMBERS or column.required:
            missing.add(Shape.ABSENT)
        return {shape: seen for shape, seen in column.shapes.items() if shape not in missing}

    def _free(self, column: Found) -> Typed:
        values = self._values(column)
        typed = None
        if values and self.spelling is not Spelling.NUMBERS:
            if set(values) == {Shape.CAPITAL_BOOLEAN}:
                return _capitals(column)
            typed = _boolean(column) if set(values) <= _BOOLEANS else self._date(column)
        if typed is None and set(values) - {Shape.INFINITY}:
            typed = self._number(column, set(values))
        return typed or replace(_text(column), note=self._why_text(column))

    def _required(self, column: Found, type_name: str) -> Typed:
        kind, values = kind_of(type_name), self._values(column)
        if kind is Kind.TEXT:
            return _capitals(column) if set(column.levels) == set(_CAPITALS) else _text(column)
        if kind is Kind.OTHER:
            return Typed(type_name, f"CAST({column.cell} AS {type_name})")
        if not values:
            return Typed(type_name, f"CAST(NULL AS {type_name})")
        if kind is Kind.BOOLEAN:
            if odd := next(
                (seen.not_boolean for seen in values.values() if seen.not_boolean), None
            ):
                raise self._misfit(column, odd, "true or false")
            return replace(_boolean(column), faithful=set(values) <= _BOOLEANS)
        if kind.is_time:
            if typed := self._date(column):
                return typed
            odd = self._odd(values, _EITHER_ORDER | {Shape.DAY_FIRST})
            if self.reading.date_format:
                odd = next((seen.unformatted for seen in values.values() if seen.unformatted), odd)
            raise self._misfit(column, odd, "a date like the others", "--date-format")
        # Here `007` can only be 7.
        shapes: set[Shape] = {Shape.INTEGER if shape is Shape.CODE else shape for shape in values}
        if typed := self._number(column, shapes):
            faithful = not {Shape.CODE, Shape.LONG_INTEGER} & set(values)
            return replace(typed, faithful=faithful)
        fitting = self._number_shapes(self.reading.decimal or ".") | {Shape.CODE}
        is_locale = set(values) <= _EITHER_MARK.union(*_DECIMAL_MARKS.values())
        option = "--decimal" if is_locale and self.spelling is Spelling.PERSON else None
        raise self._misfit(column, self._odd(values, fitting), "a number", option)

    # -- Numbers

    def _number_shapes(self, mark: str) -> set[Shape]:
        if self.spelling is Spelling.PERSON:
            return _EITHER_MARK | _DECIMAL_MARKS[mark]
        if mark != ".":
            return set()
        return _PLAIN if self.spelling is Spelling.NUMBERS else _PLAIN | {Shape.INFINITY}

    def _number(self, column: Found, shapes: set[Shape]) -> Typed | None:
        allowed = [self.reading.decimal] if self.reading.decimal else list(_DECIMAL_MARKS)
        marks = [mark for mark in allowed if shapes <= self._number_shapes(mark)]
        if not marks:
            return None
        mark = self._settle_mark(column) if len(marks) > 1 and shapes & _UNSURE else marks[0]
        plain = shapes <= _PLAIN | {Shape.INFINITY} and mark == "."
        cell = _given(column) if plain else spellings.plain_number(_given(column), mark)
        seen = [found for shape, found in self._values(column).items() if shape != Shape.INFINITY]
        thousands = Shape.COMMA_OR_THOUSANDS if mark == "." else Shape.POINT_OR_THOUSANDS
        whole = shapes <= _WHOLE | {thousands}
        digits = max((found.whole_digits for found in seen), default=0)
        scale = max((found.fraction_digits for found in seen), default=0)
        if Shape.CODE in column.shapes:
            whole = whole and not column.shapes[Shape.CODE].fraction_digits and digits <= 38
        type_name = "DOUBLE" if not whole else "BIGINT" if digits <= 18 else "HUGEINT"
        if column.required in ("FLOAT", "DOUBLE"):
            type_name = column.required
        elif size := re.fullmatch(r"DECIMAL\((\d+),(\d+)\)", column.required or ""):
            # An exponent or a separator hides how many digits a number has.
            countable = plain and Shape.INFINITY not in shapes and not any(s.scaled for s in seen)
            if countable and scale <= int(size[2]) and digits <= int(size[1]) - int(size[2]) <= 38:
                type_name = size[0]
        faithful = plain and not any(found.respelled for found in seen)
        note = None
        if mark == "," and not self.reading.decimal and not self.continental:
            note = f"read column {column.name!r} with a decimal comma; --decimal sets the mark"
        return Typed(
            type_name,
            f"CAST({cell} AS {type_name})",
            faithful and (whole or digits <= _DOUBLE_DIGITS),
            note,
        )

    def _settle_mark(self, column: Found) -> str:
        """Whether `1,234` and `1.234` are fractions, going by the rest of the file."""
        if self.decimal_marks == {"."}:
            return "."
        if self.decimal_marks == {","} and self.continental:
            return ","
        suspect = self.continental or self.decimal_marks == {","}
        if Shape.COMMA_OR_THOUSANDS not in column.shapes and not suspect:
            return "."
        example = min(column.shapes[shape].example for shape in _UNSURE & set(column.shapes))
        raise AmbiguousError(
            f"{self.name}: {example!r} in column {column.name!r} may be a fraction or have a "
            "thousands separator; name the decimal mark with --decimal . or --decimal ,"
        )

    # -- Dates

    def _date(self, column: Found) -> Typed | None:
        values, cell, pattern = self._values(column), _given(column), self.reading.date_format
        shapes = set(values)
        timed = any(seen.timed for seen in values.values())
        if pattern and not any(seen.unformatted for seen in values.values()):
            sql = spellings.formatted_moment(cell, pattern)
            timed = bool(re.search("%-?[HIMScXT]", pattern))
        elif shapes <= _ISO:
            sql = spellings.iso_moment(cell, zoned=Shape.ZONED_DATE in shapes)
        else:
            orders = [name for name, own in _DATE_ORDERS.items() if shapes <= _EITHER_ORDER | own]
            if not orders:
                return None
            if len(orders) > 1 and Shape.DAY_OR_MONTH_FIRST in shapes:
                orders = [self._settle_order(column)]
            days = spellings.DAY_FIRST if orders[0] == "day" else spellings.MONTH_FIRST
            sql = spellings.moment(cell, days + spellings.UNMISTAKABLE)
            if shapes & _ISO:
                iso = spellings.iso_moment(cell, zoned=Shape.ZONED_DATE in shapes)
                sql = f"coalesce({sql}, {iso})"
        timed = timed or (column.required or "").startswith("TIMESTAMP")
        type_name = "TIMESTAMP" if timed else "DATE"
        faithful = Shape.ZONED_DATE not in shapes and (column.needed or shapes <= _ISO)
        return Typed(type_name, f"CAST({sql} AS {type_name})", faithful)

    def _settle_order(self, column: Found) -> str:
        if len(self.date_orders) == 1 and not self.reading.date_format:
            return next(iter(self.date_orders))
        seen = column.shapes[Shape.DAY_OR_MONTH_FIRST]
        gap = "/" if "/" in seen.example else "-"
        year = "%Y" if re.search(r"\d{4}", seen.example) else "%y"
        clock = ":".join(["%H", "%M", "%S"][: seen.example.count(":") + 1])
        if seen.example[-1].isalpha():
            clock = clock.replace("%H", "%I") + " %p"
        rest = f"{gap}{year} {clock}" if ":" in seen.example else f"{gap}{year}"
        raise AmbiguousError(
            f"{self.name}: {seen.example!r} in column {column.name!r} may have the day or the "
            f"month first; pass --date-format '%d{gap}%m{rest}' or '%m{gap}%d{rest}'"
        )

    # -- Messages

    def _why_text(self, column: Found) -> str | None:
        """Point out a column that a few odd cells keep from being numbers or dates."""
        values = self._values(column)
        start = f"read column {column.name!r} as text"
        if set(values) == {Shape.SHORT_DATE}:
            return f"{start}; if {values[Shape.SHORT_DATE].example!r} is a date, pass --date-format"
        if Shape.AMOUNT in values and Shape.TEXT not in values:
            return f"{start}, because {values[Shape.AMOUNT].example!r} is not a plain number"
        total = sum(seen.cells for seen in values.values())
        numbers = _EITHER_MARK.union(*_DECIMAL_MARKS.values())
        dates = _EITHER_ORDER.union(*_DATE_ORDERS.values())
        for what, family, usual in (
            ("number", numbers, self._number_shapes(self.reading.decimal or ".")),
            ("date", dates, dates - {Shape.MONTH_FIRST}),
        ):
            if what == "date" and self.spelling is Spelling.NUMBERS:
                continue
            alike = sum(seen.cells for shape, seen in values.items() if shape in family)
            if alike > 0.75 * total and set(values) - usual and Shape.CODE not in values:
                odd = self._odd(values, family if alike < total else usual)
                return f"{start}, because {odd!r} is not a {what} like the others" + _hint(odd)
        return None

    def _odd(self, values: Shapes, fitting: Collection[Shape]) -> str:
        odd = [seen.example for shape, seen in sorted(values.items()) if shape not in fitting]
        return values[Shape.TEXT].example if Shape.TEXT in values else odd[0]

    def _misfit(self, column: Found, cell: str, what: str, option: str | None = None) -> InputError:
        fix = f"mend it, or pass {option}" if option else "mend it, or empty the cell"
        return InputError(
            f"{self.name}: column {column.name!r} holds {cell[:60]!r}, which is not {what}"
            + (_hint(cell) or f"; {fix}")
        )


def _hint(cell: str) -> str:
    return "; --lers-marks makes it a missing value" if cell in ("*", "-") else ""


def _evident(
    columns: Iterable[set[Shape]], conventions: Mapping[str, set[Shape]], neutral: set[Shape]
) -> set[str]:
    """The conventions that some column can only be read by."""
    return {
        name
        for shapes in columns
        for name, own in conventions.items()
        if shapes & own and shapes <= own | neutral
    }


def _tidied(column: Found) -> str:
    untidy = any(seen.untidy for seen in column.shapes.values())
    return spellings.tidy(column.cell) if untidy else column.cell


def _given(column: Found) -> str:
    gaps = {Shape.LOST, Shape.MARK, Shape.ABSENT} & set(column.shapes)
    return spellings.given(_tidied(column)) if gaps else _tidied(column)


def _text(column: Found) -> Typed:
    sql = _tidied(column)
    if Shape.LOST in column.shapes:
        sql = f"nullif(nullif({sql}, ''), '?')"
    return Typed("VARCHAR", sql, faithful=sql == column.cell)


def _capitals(column: Found) -> Typed:
    sql = f"upper({_given(column)})"
    return Typed("VARCHAR", sql, set(column.shapes) == {Shape.CAPITAL_BOOLEAN}, levels=_CAPITALS)


def _boolean(column: Found) -> Typed:
    return Typed("BOOLEAN", f"CAST({_given(column)} AS BOOLEAN)")
