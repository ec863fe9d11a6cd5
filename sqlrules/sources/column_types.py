"""Chooses each column's type from the shapes of its cells."""

from collections.abc import Collection, Sequence
from dataclasses import replace

from sqlrules.errors import InputError
from sqlrules.model import Kind, kind_of
from sqlrules.model.values import CAPITAL_BOOLEANS
from sqlrules.sources.cells import Spelling
from sqlrules.sources.conventions import (
    DATE_SHAPES,
    NUMBER_SHAPES,
    AmbiguousError,
    Dates,
    Numbers,
    Typed,
)
from sqlrules.sources.reading import Reading
from sqlrules.sources.survey import Found, Shape

_BOOLEANS = {Shape.BOOLEAN, Shape.CAPITAL_BOOLEAN}
# Above this share of numbers or dates, the rest of a column looks like a mistake.
_MOSTLY = 0.75
_MEND = "mend it, or empty the cell"


class Typist:
    """Types the columns of one file."""

    def __init__(
        self, name: str, columns: Sequence[Found], reading: Reading, *, continental: bool = False
    ) -> None:
        self.name = name
        self.numbers = Numbers(columns, reading.decimal, continental=continental)
        self.dates = Dates(columns, reading.date_format)

    def type(self, column: Found) -> Typed:
        try:
            typed = (
                self._required(column, column.required) if column.required else self._free(column)
            )
        except InputError as error:
            if column.needed or not isinstance(error, AmbiguousError):
                raise InputError(f"{self.name}: {error}") from None
            typed = _text(column)
        if typed.type != "VARCHAR" and Shape.MARK in column.shapes:
            typed = replace(typed, faithful=False)
        return typed if column.needed else replace(typed, note=None)

    def _free(self, column: Found) -> Typed:
        shapes, typed = set(column.values), None
        if not shapes:
            return _text(column)
        if column.spelling is not Spelling.NUMBERS:
            if shapes == {Shape.CAPITAL_BOOLEAN}:
                return _capitals(column)
            typed = _boolean(column) if shapes <= _BOOLEANS else self.dates.read(column)
        typed = typed or self.numbers.read(column)
        return typed or replace(_text(column), note=self._why_text(column))

    def _required(self, column: Found, type_name: str) -> Typed:
        kind, seen = kind_of(type_name), column.values.values()
        if type_name == "JSON":
            return Typed(type_name, f"CAST({column.cell} AS JSON)")
        if kind in (Kind.TEXT, Kind.OTHER):
            return (
                _capitals(column) if set(column.levels) == set(CAPITAL_BOOLEANS) else _text(column)
            )
        # From here on the type is one of the spellings that `kind_of` knows, so it is safe as SQL.
        if not seen:
            return Typed(type_name, f"CAST(NULL AS {type_name})")
        if kind is Kind.BOOLEAN:
            if odd := next((cells.not_boolean for cells in seen if cells.not_boolean), None):
                raise _misfit(column, odd, "true or false")
            return replace(_boolean(column), faithful=set(column.values) <= _BOOLEANS)
        if kind.is_time:
            if typed := self.dates.read(column):
                return typed
            odd = _odd(column, self.dates.usual_shapes(column))
            if self.dates.pattern:
                odd = next(cells.unformatted for cells in seen if cells.unformatted)
            fix = "format a spreadsheet's day numbers as dates" if odd.isdigit() else "mend it"
            raise _misfit(column, odd, "a date", f"{fix}, or pass --date-format")
        if typed := self.numbers.read(column):
            return typed
        local = column.spelling is Spelling.PERSON and set(column.values) <= NUMBER_SHAPES
        usual = self.numbers.usual_shapes(column)
        odd = _odd(column, usual if self.numbers.decimal == "," else usual | {Shape.CODE})
        raise _misfit(column, odd, "a number", "mend it, or pass --decimal" if local else _MEND)

    def _why_text(self, column: Found) -> str | None:
        """Point out a column that a few odd cells keep from being numbers or dates."""
        values = column.values
        start = f"read column {column.name!r} as text"
        if set(values) == {Shape.SHORT_DATE}:
            return f"{start}; if {values[Shape.SHORT_DATE].example!r} is a date, pass --date-format"
        if Shape.AMOUNT in values and Shape.TEXT not in values:
            return f"{start}, because {values[Shape.AMOUNT].example!r} is not a plain number"
        total = sum(seen.cells for seen in values.values())
        for what, family, usual in (
            ("number", NUMBER_SHAPES, self.numbers.usual_shapes(column)),
            ("date", DATE_SHAPES, self.dates.usual_shapes(column)),
        ):
            alike = sum(seen.cells for shape, seen in values.items() if shape in family)
            if alike > _MOSTLY * total and set(values) - usual:
                odd = _odd(column, family if alike < total else usual)
                return f"{start}, because {odd!r} is not a plain {what}{_hint(odd)}"
        return None


def _odd(column: Found, fitting: Collection[Shape]) -> str:
    """A cell whose shape does not fit, and plain text before any other."""
    shapes = sorted(column.values, key=lambda shape: (shape in fitting, shape != Shape.TEXT, shape))
    return column.values[shapes[0]].example[:60]


def _misfit(column: Found, cell: str, what: str, fix: str = _MEND) -> InputError:
    return InputError(
        f"column {column.name!r} holds {cell!r}, which is not {what}{_hint(cell) or '; ' + fix}"
    )


def _hint(cell: str) -> str:
    return "; --lers-marks makes it a missing value" if cell in ("*", "-") else ""


def _text(column: Found) -> Typed:
    sql = column.tidied
    if Shape.LOST in column.shapes:
        sql = f"nullif(nullif({sql}, ''), '?')"
    return Typed("VARCHAR", sql, faithful=sql == column.cell)


def _capitals(column: Found) -> Typed:
    faithful = set(column.shapes) == {Shape.CAPITAL_BOOLEAN}
    return Typed("VARCHAR", f"upper({column.given})", faithful, levels=CAPITAL_BOOLEANS)


def _boolean(column: Found) -> Typed:
    return Typed("BOOLEAN", f"CAST({column.given} AS BOOLEAN)")
