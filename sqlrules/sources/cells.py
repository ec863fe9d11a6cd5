"""What every text format is read into first: a query of cells as written, with no types yet."""

import csv
import gzip
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto
from io import SEEK_END
from itertools import batched, chain
from pathlib import Path

from sqlrules.errors import InputError
from sqlrules.formats.files import codec, is_gzip, open_text, read_errors
from sqlrules.model.column import Column
from sqlrules.sources.locate import File, duckdb_path
from sqlrules.sources.scratch import scratch_copy, scratch_file
from sqlrules.syntax import nodes

_LINE_BYTES = 2_000_000  # DuckDB's default


class Spelling(Enum):
    """How freely a format spells its values."""

    NUMBERS = auto()  # plain numbers, and all else is text
    PROGRAM = auto()  # also dates, booleans and `NA`
    PERSON = auto()  # also decimal commas and thousands separators


@dataclass(frozen=True)
class Cells:
    source: str  # SQL for a FROM clause, with the VARCHAR columns c0, c1, ...
    names: tuple[str, ...]  # "" where the header has none
    spelling: Spelling = Spelling.PERSON
    # Whether `1.234` may be a whole number. Semicolons hint at a locale that writes it so.
    continental: bool = False
    target: str | None = None
    # What the file says about its columns. A type of "" leaves the type to the values.
    declared: Mapping[str, Column] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    # A slower way to read the file where DuckDB refuses it, which succeeds or names the line.
    reread: Callable[[], Cells] | None = None

    @property
    def columns(self) -> list[str]:
        return [f"c{position}" for position in range(len(self.names))]


def text_literal(text: str) -> str:
    return nodes.render(nodes.string(text), "duckdb")


def file_arguments(path: Path) -> str:
    """How a DuckDB reader is told to read just this file, adding nothing from its folders."""
    compression = "gzip" if is_gzip(path) else "uncompressed"
    place = text_literal(duckdb_path(path))
    return f"{place}, compression = '{compression}', hive_partitioning = false"


def read_csv(path: Path, width: int, delimiter: str = ",", longest_line: int = 0) -> str:
    """The one call of DuckDB's CSV reader, for a UTF-8 file whose first line is its header.

    Nothing is left to its sniffer, which drops rows above a ragged one and rows that start with
    `#`, rounds late fractions, and makes booleans of `F` and `yes`.
    """
    columns = ", ".join(f"c{position}: 'VARCHAR'" for position in range(width))
    return (
        f"read_csv({file_arguments(path)}, auto_detect = false, columns = {{{columns}}}, "
        f"header = true, skip = 0, delim = {text_literal(delimiter)}, quote = '\"', "
        f"escape = '\"', comment = '', strict_mode = true, null_padding = false, "
        f"max_line_size = {max(_LINE_BYTES, longest_line)})"
    )


def rows_source(rows: Iterable[Sequence[str | None]], width: int) -> str:
    """Hand rows that Python has parsed to DuckDB."""
    with scratch_file(".csv", text=True) as file:
        longest = max(map(csv.writer(file).writerow, chain([range(width)], rows)))
    return read_csv(Path(file.name), width, longest_line=4 * longest)


def utf8_path(file: File, encoding: str | None, *, skip: int = 0, copy: bool = False) -> Path:
    """The file below `skip` lines, in the only encoding that DuckDB reads reliably."""
    if not (copy or skip) and codec(encoding) == codec(None):
        if is_gzip(file.path):
            # DuckDB ignores the checksum, so it would read a damaged file.
            with read_errors(file.name), gzip.open(file.path) as packed:
                packed.seek(0, SEEK_END)
        return file.path
    with open_text(file.path, encoding, file.name) as text:
        for _ in range(skip):
            text.readline()
        return scratch_copy(text)


def stack(parts: Mapping[str, Cells]) -> Cells:
    """The rows of several files, by name, whose columns may come in different orders."""
    (first_name, first), *others = parts.items()
    if not others:
        return first
    selects = []
    for name, part in parts.items():
        if sorted(part.names) != sorted(first.names):
            odd = min(set(part.names) ^ set(first.names), default="")
            raise InputError(f"{first_name} and {name} differ in their columns, such as {odd!r}")
        in_order = sorted(zip(part.names, part.columns, strict=True), key=lambda pair: pair[0])
        places = sorted(range(len(first.names)), key=first.names.__getitem__)
        columns = dict(zip(places, (column for _, column in in_order), strict=True))
        outputs = ", ".join(f"{columns[place]} AS c{place}" for place in range(len(places)))
        selects.append(f"SELECT {outputs} FROM {part.source}")
    while len(selects) > 1:  # in pairs, since a chain of a thousand is too deep for DuckDB
        selects = [f"({' UNION ALL '.join(pair)})" for pair in batched(selects, 2)]
    return replace(
        first,
        source=selects[0],
        continental=any(part.continental for part in parts.values()),
        notes=tuple(note for part in parts.values() for note in part.notes),
        reread=lambda: stack({n: p.reread() if p.reread else p for n, p in parts.items()}),
    )
