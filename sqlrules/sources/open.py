"""Opens whatever a user names as a table."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from sqlrules.engines.base import Engine
from sqlrules.engines.duckdb import DuckDBEngine, handles_files
from sqlrules.engines.table import Table
from sqlrules.errors import OptionError
from sqlrules.listener import Listener
from sqlrules.model import Attribute
from sqlrules.sources import locate
from sqlrules.sources.cells import Cells, stack
from sqlrules.sources.declared import read_arff, read_lers
from sqlrules.sources.delimited import read_delimited
from sqlrules.sources.frames import open_frame, with_blanks_untyped
from sqlrules.sources.json_lines import read_json_lines
from sqlrules.sources.parquet import open_parquet
from sqlrules.sources.reading import Reading
from sqlrules.sources.tables import find_relation, open_relation, parse_path
from sqlrules.sources.typed_table import typed_table, with_marked_numbers
from sqlrules.sources.workbook import read_workbook
from sqlrules.syntax import nodes

_DELIMITED = ("encoding", "delimiter", "decimal", "date_format", "skip")
# Each format's name in messages, and the options that apply to it.
_FORMATS = {
    "csv": ("a CSV file", _DELIMITED),
    "tsv": ("a TSV file", _DELIMITED),
    "jsonl": ("a JSON file", ("encoding", "date_format")),
    "xlsx": ("a workbook", ("sheet", "decimal", "date_format", "skip")),
    "arff": ("an ARFF file", ("encoding", "date_format")),
    "lers": ("a LERS file", ("encoding",)),
    "parquet": ("a Parquet file", ()),
}
_AS_WRITTEN = Reading()


def is_local(source: object) -> bool:
    """Whether `source` is a file, pattern, folder, `-` or data frame, which DuckDB must read."""
    return locate.names_files(source) if isinstance(source, str) else True


def default_model_name(source: object) -> str:
    """The table's name or the file's stem."""
    if isinstance(source, os.PathLike) or (isinstance(source, str) and is_local(source)):
        return locate.stem(os.fspath(source))
    return parse_path(source, "duckdb")[-1] if isinstance(source, str) else "model"


@contextmanager
def open_table(
    engine: Engine,
    source: object,
    *,
    where: str | None = None,
    reading: Reading = _AS_WRITTEN,
    marks: bool = False,
    expect: Sequence[Attribute] = (),
    target: str | None = None,
    stage: bool = False,
    listener: Listener,
) -> Iterator[Table]:
    """Open a table, view, file or data frame.

    A text file's columns named in `expect` are read with those attributes' types. In `target`,
    `*` and `-` are labels even under `marks`. With `stage`, a text file or frame is held in a
    temporary table until the block ends, and keeps `Column.written` only where the typed column
    is not faithful. Without it, the table leaves nothing in the catalog and outlives the block.
    """
    kind = "frame"
    if isinstance(source, str) and _is_relation(engine, source):
        kind, table = "relation", open_relation(engine, source)
        reading.allow((), "a database table")
    elif isinstance(source, str | os.PathLike):
        name = os.fspath(source)
        files = locate.find_files(name)
        name = files[0].name if name == locate.STANDARD_INPUT else name
        kind = locate.format_of(files, reading)
        what, options = _FORMATS[kind]
        reading.allow((*options, "input_format"), what)
        listener.progress(f"Reading {name}")
        with _duckdb(engine, name).aside() as reader:
            if kind == "parquet":
                table = open_parquet(reader, name, files)
            else:
                wanted = [a.name for a in expect] or ([target] if target else [])
                table = typed_table(
                    reader,
                    name,
                    stack({f.name: _cells(reader, kind, f, reading, wanted) for f in files}),
                    reading=reading,
                    marks=marks or kind == "lers",
                    expect=expect,
                    target=target,
                    listener=listener,
                )
        table = replace(table, engine=engine)
    else:
        reading.allow((), "a data frame")
        table = with_blanks_untyped(open_frame(_duckdb(engine, "a data frame"), source), expect)

    if marks and not table.marks:
        table = replace(table, marks=True)
        # A model says itself which columns are numbers, and --in-place needs the bare table.
        if (stage or target) and not expect and handles_files(engine):
            table = with_marked_numbers(table, target)
    if where is not None:
        table = table.where(table.expression(where, "--where"))
    if stage and kind not in ("relation", "parquet"):
        columns = tuple(replace(c, written=None) if c.faithful else c for c in table.columns)
        names = [name for column in columns for name in (column.name, column.written) if name]
        with engine.held(table.select(list(map(nodes.column, names))), nodes.ROW) as rows:
            yield replace(table, source=rows.unnest(), columns=columns, filters=())
    else:
        yield table


def _is_relation(engine: Engine, name: str) -> bool:
    if locate.names_files(name):
        return False
    return not os.path.exists(name) or find_relation(engine, name) is not None


def _duckdb(engine: Engine, what: str) -> DuckDBEngine:
    if not handles_files(engine):
        raise OptionError(
            f"the database has no table {what!r}; to read a file, give its path, as in ./name"
        )
    return engine


def _cells(
    engine: Engine, kind: str, file: locate.File, reading: Reading, wanted: Sequence[str]
) -> Cells:
    match kind:
        case "jsonl":
            return read_json_lines(engine, file, reading)
        case "xlsx":
            return read_workbook(file, reading, wanted)
        case "arff":
            return read_arff(file, reading)
        case "lers":
            return read_lers(file, reading)
        case _:
            return read_delimited(file, reading, "\t" if kind == "tsv" else ",")
