"""A sheet of a workbook."""

from collections.abc import Collection
from datetime import datetime, time
from typing import Any

from sqlrules.errors import InputError, needs_extra, not_found
from sqlrules.formats.files import read_errors
from sqlrules.model import format_value
from sqlrules.model.column import match_name
from sqlrules.sources.cells import Cells, rows_source
from sqlrules.sources.header import HEAD_ROWS, find_header, is_blank, skipped_note
from sqlrules.sources.locate import File
from sqlrules.sources.reading import Reading


def read_workbook(file: File, reading: Reading, wanted: Collection[str]) -> Cells:
    """Read `--sheet`, or else the first visible sheet that has the `wanted` columns."""
    with needs_extra("xlsx", "python-calamine"):
        import python_calamine as calamine
    needed = {name.strip().casefold() for name in wanted}
    try:
        with read_errors(file.name), file.path.open("rb") as binary:
            book = calamine.CalamineWorkbook.from_filelike(binary)
        visible = calamine.SheetVisibleEnum.Visible
        worksheet = calamine.SheetTypeEnum.WorkSheet
        titles = [
            s.name for s in book.sheets_metadata if (s.visible, s.typ) == (visible, worksheet)
        ]
        if reading.sheet is not None:
            titles = [_title(book.sheet_names, str(reading.sheet), file)]
        chosen = None
        for title in titles:
            sheet = _Sheet(book.get_sheet_by_name(title, load_merged_cells=True), reading)
            fits = needed <= {name.strip().casefold() for name in sheet.names}
            fits = fits and (bool(needed) or len(sheet.names) > 1)  # not a page of remarks
            if sheet.names and (fits or chosen is None):
                chosen = sheet
                if fits:
                    break
    except calamine.CalamineError as error:
        raise InputError(
            f"cannot read {file.name} as a workbook ({error}); if it is text, pass --input-format"
        ) from None
    if chosen is None:
        raise InputError(f"{file.name} is empty" + (" below the --skip" if reading.skip else ""))
    notes = () if reading.skip is not None else skipped_note(file.name, chosen.head, chosen.header)
    if len(titles) > 1:
        notes += (f"{file.name}: read the sheet {chosen.title!r}; --sheet chooses another",)
    return Cells(rows_source(chosen.body(), len(chosen.names)), chosen.names, notes=notes)


def _title(titles: list[str], asked: str, file: File) -> str:
    if asked not in titles and asked.isdecimal():
        if not 1 <= int(asked) <= len(titles):
            raise not_found("sheet", asked, titles, file.name)
        return titles[int(asked) - 1]
    return match_name(asked, titles, "sheet", file.name)


class _Sheet:
    def __init__(self, sheet: Any, reading: Reading) -> None:
        self.title: str = sheet.name
        self.decimal = reading.decimal or "."
        self.rows: list[list[Any]] = sheet.to_python(skip_empty_area=False)
        self.merged = sheet.merged_cell_ranges or []
        skip = reading.skip or 0
        start = next((n for n in range(skip, len(self.rows)) if any(map(str, self.rows[n]))), skip)
        self.head = [self._texts(row) for row in self.rows[: start + HEAD_ROWS]]
        found = find_header(self.head[start:], titles=reading.skip is None)
        self.header = start + (found or 0)
        self.names = () if found is None else tuple(self.head[self.header])

    def body(self) -> list[list[str]]:
        # A cell merged down the rows says that they share its value, which only the first holds.
        for (top, left), (bottom, _) in self.merged:
            if self.header < top < len(self.rows) and left < len(self.names):
                for row in self.rows[top + 1 : bottom + 1]:
                    row[left] = self.rows[top][left]
        rows = map(self._texts, self.rows[self.header + 1 :])
        return [row for row in rows if len(row) == 1 or not is_blank(row)]

    def _texts(self, row: list[Any]) -> list[str]:
        return [cell if isinstance(cell, str) else self._text(cell) for cell in row]

    def _text(self, cell: Any) -> str:
        if isinstance(cell, datetime) and cell.time() == time():
            cell = cell.date()
        text = format_value(cell)
        # Numbers take the spelling that --decimal gives to those that are stored as text.
        return text.replace(".", self.decimal) if isinstance(cell, float) else text
