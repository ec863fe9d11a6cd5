"""CSV and TSV. Python looks at the first rows for their layout, and DuckDB reads the file."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import islice

from sqlrules.errors import InputError
from sqlrules.formats.files import codec, open_text, undecodable
from sqlrules.sources.cells import Cells, read_csv, rows_source, utf8_copy
from sqlrules.sources.header import HEAD_ROWS, find_header, is_blank, skipped_note
from sqlrules.sources.locate import File
from sqlrules.sources.reading import Reading

# Where two split the rows equally well the first wins: commas also occur in names and numbers.
_DELIMITERS = "\t;,|"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_HEAD_LINES = 4 * HEAD_ROWS  # a row may span lines

Record = tuple[int, list[str]]  # the number of lines above a row, and its cells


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
    head = _head(lines, delimiter)
    rows = [row for _, row in head]
    header = find_header(rows if reading.skip is None else _to_first_used(rows))
    if header is None:
        raise InputError(f"{file.name} is empty" + (" below the --skip" if reading.skip else ""))
    start += head[header][0]
    names = rows[header]

    path = file.path
    if start or codec(reading.encoding) != codec(None):
        with open_text(file.path, reading.encoding, file.name) as text:
            for _ in range(start):
                text.readline()
            path = utf8_copy(text)
    cells = Cells(
        read_csv(path, len(names), delimiter),
        tuple(names),
        continental=delimiter == ";",
        notes=skipped_note(file.name, rows, header),
    )

    def reread() -> Cells:
        return replace(cells, source=_tidied(file, reading, delimiter, start, len(names)))

    # DuckDB would keep the quotes of a cell that several spaces push into its column.
    aligned = re.search(f'{re.escape(delimiter)}  +"', "".join(lines))
    return reread() if aligned else replace(cells, reread=reread)


def _to_first_used(rows: list[list[str]]) -> list[list[str]]:
    return rows[: next((n for n, row in enumerate(rows, 1) if not is_blank(row)), 0)]


@contextmanager
def _long_cells() -> Iterator[None]:
    previous = csv.field_size_limit(2**31 - 1)
    try:
        yield
    finally:
        csv.field_size_limit(previous)


def _head(lines: Iterable[str], delimiter: str) -> list[Record]:
    reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=delimiter != " ")
    records, above = [], 0
    with _long_cells():
        for row in islice(reader, HEAD_ROWS):
            records.append((above, row))
            above = reader.line_num
    return records


def _find_delimiter(lines: list[str], usual: str) -> str:
    """The delimiter that gives the most rows the same number of cells."""

    def agreeing_rows(delimiter: str) -> int:
        if not any(delimiter in line for line in lines):
            return 0
        widths = Counter(len(row) for _, row in _head(lines, delimiter) if not is_blank(row))
        whole = widths.pop(1, 0)
        agreeing = max(widths.values(), default=0)
        # In a file of one column, a value here and there may hold any character.
        return agreeing if agreeing >= whole or (agreeing > 1 and max(widths) > 2) else 0

    scores = {delimiter: agreeing_rows(delimiter) for delimiter in _DELIMITERS}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] else usual


def _tidied(file: File, reading: Reading, delimiter: str, start: int, width: int) -> str:
    """Pass the file through Python's reader, which takes mixed line ends and lines of spaces."""

    def rows(quoted: bool) -> Iterator[list[str]]:
        with open_text(file.path, reading.encoding, file.name) as text, _long_cells():
            reader = csv.reader(
                islice(text, start, None),
                delimiter=delimiter,
                skipinitialspace=delimiter != " ",
                quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
                strict=True,
            )
            line = start + 1
            try:
                for number, row in enumerate(reader):
                    if len(row) >= width and is_blank(row[width:]):
                        if number:
                            yield row[:width]
                    elif not is_blank(row) and row != ["\x1a"]:  # DOS ends a file with Ctrl-Z
                        raise InputError(
                            f"{file.name}, line {line}: {len(row)} cell(s) where the header on "
                            f"line {start + 1} has {width}; mend that line, or check --delimiter "
                            "and --skip"
                        )
                    line = start + reader.line_num + 1
            except csv.Error:
                raise _StrayQuoteError(
                    f"{file.name}, line {line}: a quoted cell is not closed, or has text after "
                    'its closing quote; write a quote inside a cell as ""'
                ) from None

    try:
        return rows_source(rows(quoted=True), width)
    except _StrayQuoteError:
        if delimiter != "\t":
            raise
        # Many programs write TSV with no quoting, so a cell may simply start with a quote.
        return rows_source(rows(quoted=False), width)


class _StrayQuoteError(InputError):
    pass
