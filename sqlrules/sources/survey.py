"""Looks at every cell of a text file, so that no late value can surprise a column's type."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from enum import IntEnum, StrEnum
from functools import cached_property
from string import Template
from typing import Any, NamedTuple

from sqlrules.engines.base import Engine
from sqlrules.errors import EngineError, OptionError
from sqlrules.model import Kind
from sqlrules.queries import load_sql
from sqlrules.sources import spellings
from sqlrules.sources.cells import Cells, Spelling
from sqlrules.syntax.written import ABSENT, tidy

# The first look takes about this many cells, and never fewer rows.
_SAMPLE_CELLS = 20_000
_SAMPLE_ROWS = 20
_TOTALS = "'total', 'totals', 'total:', 'grand total', 'sum', 'summe', 'gesamt'"


class Shape(StrEnum):
    """A way to spell a cell. `survey.sql` defines each."""

    LOST = "lost"
    MARK = "mark"
    ABSENT = "absent"  # NA
    TEXT = "text"
    BOOLEAN = "boolean"
    CAPITAL_BOOLEAN = "capital boolean"  # TRUE
    INFINITY = "infinity"
    INTEGER = "integer"
    LONG_INTEGER = "long integer"
    CODE = "code"  # 007
    POINT = "point"  # 1.5
    COMMA = "comma"  # 1,5
    POINT_OR_THOUSANDS = "point or thousands"  # 1.234
    COMMA_OR_THOUSANDS = "comma or thousands"  # 1,234
    GROUPED_INTEGER = "grouped integer"  # 1 234
    GROUPED_POINT = "grouped point"  # 1,234.5
    GROUPED_COMMA = "grouped comma"  # 1.234,5
    AMOUNT = "amount"  # $5, 12%
    ISO_DATE = "iso date"
    ZONED_DATE = "zoned date"
    OTHER_DATE = "other date"  # 31 Jan 2024
    DAY_FIRST = "day first"
    MONTH_FIRST = "month first"
    DAY_OR_MONTH_FIRST = "day or month first"
    SHORT_DATE = "short date"  # 01-02-03, which may be no date at all


class Known(IntEnum):
    """What a column's first rows showed, so that more such cells would change nothing."""

    NOTHING = 0
    TEXT = 1
    INTEGERS = 2
    SHORTEST_NUMBERS = 3
    NUMBERS = 4
    DATES = 5
    TIMESTAMPS = 6
    ZONED_TIMESTAMPS = 7
    DECIMAL_COMMAS = 8


class Seen(NamedTuple):
    """The cells of one shape in one column."""

    cells: int  # in a large file, at least this many
    example: str
    untidy: bool  # padded, or with decomposed accents
    respelled: bool  # as a number, it would be printed in another way
    timed: bool
    scaled: bool  # with an exponent
    whole_digits: int
    fraction_digits: int
    unformatted: str | None  # one that --date-format does not fit
    not_boolean: str | None

    def __or__(self, other: Seen) -> Seen:
        """The larger of each number and flag, and the earlier of each example."""
        pairs: Any = zip(self, other, strict=True)
        facts: list[Any] = [max(a, b) if isinstance(a, int) else a or b for a, b in pairs]
        return Seen(*facts)


type Shapes = dict[Shape, Seen]


@dataclass(frozen=True)
class Found:
    """One column, as the survey found it."""

    name: str
    cell: str  # SQL for its text
    shapes: Shapes
    spelling: Spelling
    marks: bool = False  # `*` and `-` in it are marks
    required: str | None = None  # the type that a model or the file's header gives it
    levels: tuple[str, ...] = ()  # those of the model's attribute
    needed: bool = True  # False where it is only passed on, so doubt about it stops nothing

    @cached_property
    def values(self) -> Shapes:
        """Its shapes, but for those that stand for a missing number, date or boolean."""
        missing = {Shape.LOST}
        if self.marks:
            missing.add(Shape.MARK)
        if self.spelling is not Spelling.NUMBERS or self.required:
            missing.add(Shape.ABSENT)
        return {shape: seen for shape, seen in self.shapes.items() if shape not in missing}

    @property
    def tidied(self) -> str:
        """SQL for its text without padding. A column that has none pays nothing."""
        untidy = any(seen.untidy for seen in self.shapes.values())
        return tidy(self.cell) if untidy else self.cell

    @property
    def given(self) -> str:
        """SQL for the text of its values, and NULL where it has none."""
        gaps = {Shape.LOST, Shape.MARK, Shape.ABSENT} & set(self.shapes)
        return spellings.given(self.tidied) if gaps else self.tidied


def survey(
    engine: Engine, cells: Cells, kinds: Sequence[Kind | None], date_format: str | None = None
) -> tuple[Cells, list[Shapes]]:
    """The cells without rows that hold no data, and the shapes in each column.

    `kinds` has the kind that each column must be read as, where that is settled.
    """
    if date_format is not None:
        try:
            engine.run(f"SELECT {spellings.formatted_moment(repr('1'), date_format)}")
        except EngineError as error:
            raise OptionError(f"bad --date-format: {error}") from None
    try:
        shapes, rows = _look(engine, cells, kinds, date_format)
    except EngineError:
        if cells.reread is None:
            raise
        cells = cells.reread()
        shapes, rows = _look(engine, cells, kinds, date_format)
    if rows.get("total") == 1 and _adds_up(engine, cells):
        source = f"(FROM {cells.source} WHERE ({_is_total(cells)}) IS NOT TRUE)"
        cells = _noted(replace(cells, source=source), "left out a row of totals")
        shapes, rows = _look(engine, cells, kinds, date_format)
    return _without_blank_end(engine, cells) if "blank" in rows else cells, shapes


def _without_blank_end(engine: Engine, cells: Cells) -> Cells:
    """Spreadsheets leave rows of bare separators below the data. Higher up, one is a row."""
    ((last, rows),) = engine.fetch(
        "SELECT coalesce(max(number) FILTER (NOT blank), 0), count(*)"
        f" FROM (SELECT row_number() OVER () AS number, {_is_blank(cells)} AS blank"
        f" FROM {cells.source})"
    )
    if last == rows:
        return cells
    kept = f"row_number() OVER () <= {last} OR NOT {_is_blank(cells)}"
    cells = replace(cells, source=f"(FROM {cells.source} QUALIFY {kept})")
    return _noted(cells, f"left out {rows - last:,} empty row(s) at the end")


def _noted(cells: Cells, note: str) -> Cells:
    return replace(cells, notes=(*cells.notes, note))


def _look(
    engine: Engine, cells: Cells, kinds: Sequence[Kind | None], date_format: str | None
) -> tuple[list[Shapes], dict[str, int]]:
    shapes: list[Shapes] = [{} for _ in cells.names]
    rows: dict[str, int] = {}

    def run(source: str, known: Sequence[Known], ordinary_row: str) -> None:
        query = _query(cells, source, known, ordinary_row, date_format)
        for position, shape, *facts in engine.fetch(query):
            if position < 0:
                rows[shape] = facts[0]
            else:
                seen, found = Seen(*facts), shapes[position]
                found[Shape(shape)] = found.get(shape, seen) | seen

    sample = max(_SAMPLE_ROWS, _SAMPLE_CELLS // len(shapes))
    run(f"(FROM {cells.source} LIMIT {sample})", [Known.NOTHING] * len(shapes), "'data'")
    if sum(rows.values()) == sample:
        run(cells.source, list(map(_known, shapes, kinds, strict=True)), "NULL")
    return shapes, rows


def _known(shapes: Mapping[Shape, Seen], kind: Kind | None) -> Known:
    if kind in (Kind.TEXT, Kind.OTHER):
        return Known.TEXT
    values = {s: seen for s, seen in shapes.items() if s not in (Shape.LOST, Shape.MARK)}
    values.pop(Shape.ABSENT, None)
    formatted = not all(seen.unformatted for seen in values.values())
    if formatted or kind in (Kind.DECIMAL, Kind.BOOLEAN):
        return Known.NOTHING
    if Shape.TEXT in values:
        return Known.TEXT
    if Shape.POINT in values:
        return Known.NUMBERS if values[Shape.POINT].respelled else Known.SHORTEST_NUMBERS
    if Shape.COMMA in values:
        return Known.DECIMAL_COMMAS
    if Shape.ZONED_DATE in values:
        return Known.ZONED_TIMESTAMPS
    if Shape.ISO_DATE in values:
        return Known.TIMESTAMPS if values[Shape.ISO_DATE].timed else Known.DATES
    return Known.INTEGERS if Shape.INTEGER in values else Known.NOTHING


def _query(
    cells: Cells, source: str, known: Sequence[Known], ordinary_row: str, date_format: str | None
) -> str:
    # One more cell, at position -1, says what kind of row this is. With a single column, an empty
    # line is how a missing value is written.
    row = ordinary_row
    if cells.spelling is Spelling.PERSON and len(known) > 1:
        row = (
            f"CASE WHEN {_is_blank(cells)} THEN 'blank' WHEN {_is_total(cells)} THEN 'total' "
            f"ELSE {ordinary_row} END"
        )
    return Template(load_sql("sources/survey")).substitute(
        source=source,
        cells=", ".join([row, *cells.columns]),
        positions=f"range(-1, {len(known)})",
        known=f"CAST('{[0, *map(int, known)]}' AS TINYINT[])",
        tidy=tidy("written"),
        absent=ABSENT,
        shortest=spellings.SHORTEST,
        gaps=spellings.GAPS,
        zone=spellings.ZONE,
        day_first=spellings.moment("cell", spellings.DAY_FIRST),
        month_first=spellings.moment("cell", spellings.MONTH_FIRST),
        other_date=spellings.moment("cell", spellings.UNMISTAKABLE),
        formatted=spellings.formatted_moment("cell", date_format) if date_format else "NULL",
    )


def _is_blank(cells: Cells) -> str:
    # The first test is cheap, and settles nearly every row.
    joined = tidy(f"concat({', '.join(cells.columns)})")
    return f"CASE WHEN c0 >= '!' THEN false ELSE {joined} = '' END"


def _is_total(cells: Cells) -> str:
    first = f"coalesce({', '.join(cells.columns[:3])})"
    return f"CASE WHEN {first} >= 'A' THEN lower(rtrim({first})) IN ({_TOTALS}) END"


def _adds_up(engine: Engine, cells: Cells) -> bool:
    query = Template(load_sql("sources/totals")).substitute(
        source=cells.source,
        cells=", ".join(cells.columns),
        positions=f"range({len(cells.names)})",
        is_total=_is_total(cells),
    )
    return bool(engine.fetch(query)[0][0])
