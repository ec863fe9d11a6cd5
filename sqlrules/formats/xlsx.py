"""A query's result as a workbook."""

import math
from datetime import date, datetime
from decimal import Decimal
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from sqlrules import limits
from sqlrules.engines.duckdb import DuckDBEngine
from sqlrules.errors import needs_extra
from sqlrules.model import Kind, format_value
from sqlrules.model.column import Column

# Excel's own limits.
ROWS = 1_048_575
COLUMNS = 16_384
CHARACTERS = 32_767
_DIGITS = 15
_FIRST_DATE = (1900, 3, 1)

_FIX = "write .csv or .parquet instead"


def write_xlsx(engine: DuckDBEngine, sql: str, path: Path) -> None:
    with needs_extra("xlsx", "XlsxWriter"):
        import xlsxwriter  # type: ignore[import-untyped]
    columns = engine.columns_of(sql)
    limits.check(len(columns), COLUMNS, "columns for a workbook", _FIX)
    ((rows,),) = engine.fetch(f"SELECT count(*) FROM (FROM ({sql}) LIMIT {ROWS + 1})")
    limits.check(rows, ROWS, "rows for a workbook", _FIX)
    outputs = ", ".join(_output(engine, column) for column in columns)
    with TemporaryDirectory(prefix="sqlrules-") as spill:
        options = {"constant_memory": True, "tmpdir": spill, "use_zip64": True}
        try:
            with xlsxwriter.Workbook(path, options) as book:
                sheet = _SheetWriter(book)
                sheet.append([column.name for column in columns])
                for batch in engine.stream(f"SELECT {outputs} FROM ({sql})"):
                    for row in batch:
                        sheet.append(row)
        except xlsxwriter.exceptions.FileCreateError as error:
            raise error.args[0] from None  # the OSError that it wraps


def _output(engine: DuckDBEngine, column: Column) -> str:
    name = engine.quote(column.name)
    # A workbook has no time zones, lists or blobs.
    as_text = column.kind in (Kind.TEXT, Kind.OTHER) or column.type == "TIMESTAMPTZ"
    if column.kind.is_time and not as_text:
        # Python would fetch an infinity as the last day of 9999.
        either = f"UNION(moment {column.native}, text VARCHAR)"
        text = f"CAST(CAST({name} AS VARCHAR) AS {either})"
        return f"CASE WHEN isfinite({name}) THEN CAST({name} AS {either}) ELSE {text} END"
    return f"CAST({name} AS VARCHAR)" if as_text else name


class _SheetWriter:
    def __init__(self, book: Any) -> None:
        self.sheet = book.add_worksheet()
        self.sheet.freeze_panes(1, 0)
        self.day = book.add_format({"num_format": "yyyy-mm-dd"})
        self.moment = book.add_format({"num_format": "yyyy-mm-dd hh:mm:ss"})
        self.row = 0

    def append(self, values: Any) -> None:
        for column, value in enumerate(values):
            if value is not None:
                self._write(column, value)
        self.row += 1

    def _write(self, column: int, value: Any) -> None:
        if isinstance(value, bool):
            self.sheet.write_boolean(self.row, column, value)
        elif isinstance(value, date) and (value.year, value.month, value.day) >= _FIRST_DATE:
            style = self.moment if isinstance(value, datetime) else self.day
            self.sheet.set_column(column, column, 19 if style is self.moment else 11)
            self.sheet.write_datetime(self.row, column, value, style)
        elif _is_safe_number(value):
            self.sheet.write_number(self.row, column, value)
        else:
            text = format_value(value)
            limits.check(len(text), CHARACTERS, "characters in a workbook's cell", _FIX)
            # Unlike `write`, this never makes a formula of `=1+1` or a link of a URL.
            self.sheet.write_string(self.row, column, text)


def _is_safe_number(value: object) -> bool:
    """Whether Excel can hold the number. It would turn a long id's last digits into zeros."""
    if isinstance(value, int | Decimal):
        return len(str(value).replace(".", "").strip("-0")) <= _DIGITS
    return isinstance(value, float) and math.isfinite(value)
