"""From cells as written to a table with names and types."""

import unicodedata
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace

from sqlglot import exp

from sqlrules import limits
from sqlrules.engines.duckdb import DuckDBEngine
from sqlrules.engines.table import Table
from sqlrules.errors import InputError, NotFoundError, OptionError
from sqlrules.listener import Listener
from sqlrules.model import Attribute, kind_of
from sqlrules.model.column import Column, match_name, working_prefix
from sqlrules.sources.cells import Cells, Spelling
from sqlrules.sources.column_types import Typist
from sqlrules.sources.reading import Reading
from sqlrules.sources.survey import Found, Shape, survey
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node

_NOTES = 5


def typed_table(
    engine: DuckDBEngine,
    name: str,
    cells: Cells,
    *,
    reading: Reading,
    marks: bool,
    expect: Sequence[Attribute],
    target: str | None,
    listener: Listener,
) -> Table:
    # A file may be wider than a model, since --include chooses among its columns.
    limits.check(len(cells.names), 4 * limits.COLUMNS, f"columns in {name}", "keep fewer")
    names, renamings = _names(cells.names)
    declared = [cells.declared.get(written, Column("", "")) for written in cells.names]
    expected = {_find(a.name, names): a for a in expect}
    decision = _find(target, names) if target else None
    for new, old in renamings.items():
        if old in expected or old == decision:
            raise InputError(f"{name} has two columns called {old!r}; rename one")
        listener.note(f"{name} repeats the column name {old!r}; the later one is {new!r}")
    own_target = names[cells.names.index(cells.target)] if cells.target else None
    if target is None and own_target not in expected:
        decision = own_target

    required = [expected.get(n, d).type or None for n, d in zip(names, declared, strict=True)]
    kinds = [kind_of(type_name) if type_name else None for type_name in required]
    cells, shapes = survey(engine, cells, kinds, reading.date_format)
    found = [
        Found(
            n,
            cell,
            seen,
            cells.spelling,
            marks=marks and n != decision,
            required=type_name,
            needed=not expect or n in expected,
            levels=expected[n].levels if n in expected else (),
        )
        for n, cell, seen, type_name in zip(names, cells.columns, shapes, required, strict=True)
    ]
    typist = Typist(name, found, reading, continental=cells.continental)
    hidden = working_prefix(names, "sqlrules_written_")
    columns, outputs, notes = [], {}, []
    for header, column, said in zip(cells.names, found, declared, strict=True):
        if not header.strip() and set(column.shapes) <= {Shape.LOST}:
            continue  # what a separator at the end of each line leaves
        typed = typist.type(column)
        written = hidden + column.cell
        unchanged = said.faithful or column.name in expected or typed.type in ("VARCHAR", "JSON")
        faithful = typed.faithful and unchanged
        said = replace(said, levels=said.levels or typed.levels)
        columns.append(
            replace(said, name=column.name, type=typed.type, written=written, faithful=faithful)
        )
        outputs[column.name] = exp.Var(this=typed.sql)
        outputs[written] = exp.Var(this=column.cell)
        notes += [typed.note] if typed.note and not said.ignored else []
    if reading.date_format and not any(column.kind.is_time for column in columns):
        hint = f"; {notes[0]}" if notes else ""
        raise OptionError(f"--date-format {reading.date_format!r} fits no column of {name}{hint}")
    if len(notes) > _NOTES + 1:
        notes[_NOTES:] = [f"... and {len(notes) - _NOTES} more such notes"]
    for note in cells.notes:
        listener.note(note)
    for note in notes:
        listener.doubt(note)
    source = nodes.select(nodes.aliased(outputs), exp.Var(this=cells.source))
    return Table(engine, name, source, tuple(columns), marks, own_target)


def with_marked_numbers(table: Table, target: str | None) -> Table:
    """Make numbers of a typed table's text columns that hold only numbers and LERS marks."""
    names = [column.name for column in table.columns]
    decision = _find(target, names) if target else None
    texts = [c for c in table.columns if c.native == "VARCHAR" and c.name != decision]
    if not texts:
        return table
    engine, read = table.engine, table.operands.raw
    query = table.select(nodes.aliased({f"c{n}": read(column) for n, column in enumerate(texts)}))
    cells = Cells(f"({engine.sql(query)})", tuple(c.name for c in texts), Spelling.NUMBERS)
    _, shapes = survey(engine, cells, [None] * len(texts))
    found = [
        Found(column.name, engine.sql(read(column)), seen, cells.spelling, marks=True)
        for column, seen in zip(texts, shapes, strict=True)
        if {Shape.MARK, Shape.LOST} & set(seen)
    ]
    typist = Typist(table.name, found, Reading())
    numbers = {c.name: typed for c in found if (typed := typist.type(c)).type != "VARCHAR"}
    if not numbers:
        return table
    hidden = working_prefix(names, "sqlrules_written_")
    columns = []
    outputs: dict[str, Node] = {}
    for position, column in enumerate(table.columns):
        outputs[column.name] = read(column)
        if column.name in numbers:
            typed, written = numbers[column.name], f"{hidden}c{position}"
            outputs |= {column.name: exp.Var(this=typed.sql), written: read(column)}
            column = replace(column, type=typed.type, native="", written=written, faithful=False)
        columns.append(column)
    return replace(table, source=table.select(nodes.aliased(outputs)), columns=tuple(columns))


def _names(header: Sequence[str]) -> tuple[list[str], Mapping[str, str]]:
    """Names that differ even ignoring case, as DuckDB needs, and those given to repeated ones."""
    tidy = [unicodedata.normalize("NFC", name).replace("\0", "").strip() for name in header]
    taken = {name.lower() for name in tidy}
    times: Counter[str] = Counter()
    names, renamings = [], {}
    for position, name in enumerate(tidy, 1):
        times[name.lower()] += 1
        new = name
        if not name or times[name.lower()] > 1:
            new = f"{name}_{times[name.lower()]}" if name else f"column{position}"
            while new.lower() in taken:
                new += "_"
            taken.add(new.lower())
            if name:
                renamings[new] = name
        names.append(new)
    return names, renamings


def _find(name: str, names: Collection[str]) -> str | None:
    """The column that `Table.column` will find. Its absence is for the caller to report."""
    try:
        return name if name in names else match_name(name, names, "column", "")
    except NotFoundError:
        return None
