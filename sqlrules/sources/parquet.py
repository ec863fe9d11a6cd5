"""Parquet files, which DuckDB reads in place."""

from pathlib import Path

from sqlglot import exp

from sqlrules.engines.duckdb import DuckDBEngine
from sqlrules.engines.table import Table
from sqlrules.errors import EngineError, InputError
from sqlrules.sources.cells import text_literal
from sqlrules.sources.locate import File, duckdb_path
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node


def open_parquet(engine: DuckDBEngine, name: str, files: list[File]) -> Table:
    paths = ", ".join(text_literal(duckdb_path(file.path)) for file in files)

    def scan(*, partitions: bool) -> Node:
        options = f"union_by_name = true, hive_partitioning = {partitions}"
        return exp.Var(this=f"read_parquet([{paths}], {options})")

    try:
        source = nodes.select([exp.Star()], scan(partitions=False))
        columns = engine.columns_of(source)
        stored = {column.name.lower() for column in columns}
        # Folders `k=v` below what the user named hold a partitioned table's columns. Those above
        # it are only folders, but DuckDB knows no difference.
        above = _keys(Path(name).expanduser().absolute())
        keys = [key for key in _keys(files[0].path) if key not in above]
        if added := [key for key in keys if key.lower() not in stored]:
            if clash := [key for key in above if key.lower() in stored]:
                raise InputError(f"the folder {clash[0]}=... hides a column of {name}; rename it")
            names = [column.name for column in columns] + added
            source = nodes.select(list(map(nodes.column, names)), scan(partitions=True))
            columns = engine.columns_of(source)
    except EngineError as error:
        raise InputError(f"cannot read {name} as Parquet: {error}") from None
    return Table(engine, name, source, columns)


def _keys(path: Path) -> list[str]:
    return [part.partition("=")[0] for part in path.parts if "=" in part and "*" not in part]
