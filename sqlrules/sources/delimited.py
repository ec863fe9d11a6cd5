"""CSV and TSV. The first rows show the delimiter and the header, and DuckDB reads the file.

A file that DuckDB refuses goes once through Python's reader, which is slower. That takes mixed line
ends and lines of spaces, and can name the line at fault.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import islice
from typing import Any

from sqlrules.errors import InputError
from sqlrules.formats.files import open_text, undecodable
from sqlrules.sources.cells import Cells, read_csv, rows_source, utf8_path
from sqlrules.sources.header import HEAD_ROWS, find_header, is_blank, skipped_note
from sqlrules.sources.locate import File
from sqlrules.sources.reading import Reading

# Where two split the rows equally well the first wins: commas also occur in names and numbers.
_DELIMITERS = "\t;,|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_HEAD_LINES = 4 * HEAD_ROWS  # a row may span lines


def read_delimited(file: File, reading: Reading, usual: str = ",") -> Cells:
    start = reading.skip or 0
    with open_text(file.path, reading.encoding, file.name) as text:
        lines = list(islice(text, start, start + _HEAD_LINES))
    delimiter = reading.delimiter
    if lines and (hint := _EXCEL_HINT.fullmatch(lines[0])):
        delimiter, start, lines = delimiter or hint[1], start + 1, lines[1:]
    if lines and "\0" in lines[0]:
        raise undecodable(file.name, reading.encoding)
    delimiter = delimiter or _find_delimiter(lines, usual)
    head = list(islice(_rows(lines, delimiter), HEAD_ROWS))
    rows = [row or [] for _, row in head]
    header = find_header(rows, titles=reading.skip is None)
    if header is None:
        raise InputError(f"{file.name} is empty" + (" below the --skip" if reading.skip else ""))
    start += head[header][0]
    names = rows[header]
    cells = Cells(
        read_csv(utf8_path(file, reading.encoding, skip=start), len(names), delimiter),
        tuple(names),
        continental=delimiter == ";",
        notes=skipped_note(file.name, rows, header),
    )

    def reread() -> Cells:
        body = _body(file, reading.encoding, delimiter, start, len(names))
        return replace(cells, source=rows_source(body, len(names)))

    # DuckDB would keep the quotes of a cell that several spaces push into its column.
    aligned = re.search(f'{re.escape(delimiter)}  +"', "".join(lines))
    return reread() if aligned else replace(cells, reread=reread)


def _rows(
    lines: Iterable[str], delimiter: str, **dialect: Any
) -> Iterator[tuple[int, list[str] | None]]:
    """The number of lines above each row, and its cells. A misplaced quote ends them with None."""
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ", **dialect)
    above, usual_limit = 0, csv.field_size_limit(2**31 - 1)
    try:
        for row in reader:
            yield above, row
            above = reader.line_num
    except csv.Error:
        yield above, None
    finally:
        csv.field_size_limit(usual_limit)


def _find_delimiter(lines: list[str], usual: str) -> str:
    """The delimiter that gives the most rows the same number of cells."""

    def agreeing_rows(delimiter: str) -> int:
        if not any(delimiter in line for line in lines):
            return 0
        head = islice(_rows(lines, delimiter), HEAD_ROWS)
        widths = Counter(len(row) for _, row in head if row and not is_blank(row))
        whole = widths.pop(1, 0)
        agreeing = max(widths.values(), default=0)
        # In a file of one column, a value here and there may hold any character.
        return agreeing if agreeing >= whole or (agreeing > 1 and max(widths) > 2) else 0

    best = max(_DELIMITERS, key=agreeing_rows)
    return best if agreeing_rows(best) else usual


def _body(
    file: File, encoding: str | None, delimiter: str, start: int, width: int
) -> Iterator[list[str]]:
    """The rows below the header, which has `start` lines above it."""

    def rows(quoting: int) -> Iterator[tuple[int, list[str] | None]]:
        with open_text(file.path, encoding, file.name) as text:
            yield from _rows(islice(text, start, None), delimiter, quoting=quoting, strict=True)

    # Many programs write TSV with no quoting, so a cell may simply start with a quote.
    bare = delimiter == "\t" and any(row is None for _, row in rows(csv.QUOTE_MINIMAL))
    for above, row in rows(csv.QUOTE_NONE if bare else csv.QUOTE_MINIMAL):
        if row is None:
            raise InputError(
                f"{file.name}, line {start + above + 1}: a quoted cell is not closed, or has text "
                'after its closing quote; write a quote inside a cell as ""'
            )
        if len(row) >= width and is_blank(row[width:]):
            if above:
                yield row[:width]
        elif not is_blank(row) and row != ["\x1a"]:  # DOS ends a file with Ctrl-Z
            raise InputError(
                f"{file.name}, line {start + above + 1}: {len(row)} cell(s) where the header on "
                f"line {start + 1} has {width}; mend that line, or check --delimiter and --skip"
            )
