"""What a name or path means as a destination, and whether it may be replaced."""

import os
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from glob import iglob
from os import PathLike

from sqlglot import exp

from sqlrules.engines.base import Engine, Path, Relation
from sqlrules.engines.connect import store_for, writer_for
from sqlrules.engines.table import Table
from sqlrules.engines.writing import reads_error
from sqlrules.errors import ExistsError, OptionError, SqlRulesError
from sqlrules.sources import locate
from sqlrules.sources.tables import parse_path
from sqlrules.syntax.dialects import check_lengths


def full_path(engine: Engine, name: str) -> Path:
    """The table that CREATE TABLE would make, which SELECT may not find by that name."""
    path = parse_path(name, engine.dialect_name)
    check_lengths(path, engine.dialect_name, "choose a shorter one")
    return writer_for(engine).creation_path(path)


def destination(
    table: Table, name: str, *, overwrite: bool, view: bool
) -> tuple[Path, Relation | None]:
    """Where a new table or view of `table`'s rows goes, and what it replaces there."""
    if name.lower().endswith((".csv", ".tsv", ".parquet", ".json", ".jsonl", ".xlsx")):
        raise OptionError(f"{name} looks like a file, so use --output")
    engine, writer = table.engine, writer_for(table.engine)
    path = full_path(engine, name)
    if store_for(engine).reserves(path):
        raise OptionError(f"{'.'.join(path)} would be among the stored models; choose another name")
    if (found := engine.find(path)) is None:
        return path, None
    old = Relation(writer.creation_path(found.path), (), found.is_view)
    if table.relation and writer.creation_path(table.relation.path) == old.path:
        raise OptionError(f"{old.name} is the table being classified; use --in-place")
    if view and not old.is_view:
        raise ExistsError(f"{old.name} is a table, and a view never replaces one; drop it first")
    if not overwrite:
        raise ExistsError(f"{old.name} exists; use --replace, or another name")
    if not view:
        writer.check_droppable(old)
    if writer.reads(table.select([exp.Star()]), old):
        raise reads_error(old)
    return old.path, old


def check_output(table: Table, path: str | PathLike[str]) -> None:
    """Refuse to write over a file that `table`'s rows come from."""
    if os.path.isfile(os.path.expanduser(path)):
        rows = table.select([exp.Star()])
        names = table.engine.files_read(rows)
        read = (f for name in names for f in (name, *iglob(name, recursive=True)))
        refuse_input(path, [*([] if table.relation else files_named(table.name)), *read])
        # A filter that no row can meet takes the source out of the plan.
        unfiltered = replace(table, filters=()).select([exp.Star()])
        if any(map(table.engine.hides_files, {rows, unfiltered})):
            raise OptionError(
                f"cannot tell which files {table.name} is read from, so --output {path} may be "
                "one of the inputs; choose a file that does not exist"
            )


def refuse_input(path: str | PathLike[str], inputs: Iterable[str]) -> None:
    output = os.path.expanduser(path)
    for file in inputs:
        if os.path.exists(output) and os.path.exists(file) and os.path.samefile(file, output):
            raise OptionError(f"--output {path} is one of the inputs; choose another file")


def files_named(source: str) -> list[str]:
    """The user's own files, as a query may read a converted copy."""
    if source in (locate.STANDARD_INPUT, "standard input"):
        return ["/dev/stdin"]
    is_pipe = os.path.exists(source) and not (os.path.isfile(source) or os.path.isdir(source))
    with suppress(SqlRulesError):
        return [] if is_pipe else [file.name for file in locate.find_files(source)]
    return []
