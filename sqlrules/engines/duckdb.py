"""DuckDB, which also reads every file and data frame."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import cached_property
from glob import glob
from typing import Any, TypeGuard

import duckdb

from sqlrules.engines.base import ADDED_COLUMN, Engine, Path, Receiver, Relation, Row, draft_name
from sqlrules.errors import EngineError, OptionError
from sqlrules.model.column import Column
from sqlrules.queries import load_sql
lazy from sqlrules.engines.duckdb_inputs import Inputs, files_of
lazy from sqlrules.syntax import nodes
lazy from sqlrules.syntax.nodes import Node, Select

# The name by which a query reads `DuckDBEngine.frame`.
FRAME = "sqlrules_frame"
# From this many characters of SQL, binding a query costs more than copying its result.
_LONG_QUERY = 10_000

_SPELLINGS = {
    "TIMESTAMP WITH TIME ZONE": "TIMESTAMPTZ",
    "TIMESTAMP_S": "TIMESTAMP",
    "TIMESTAMP_MS": "TIMESTAMP",
    "TIMESTAMP_NS": "TIMESTAMP",
}


def new_connection(
    path: str,
    threads: int | None,
    memory_limit: str | None,
    *,
    read_only: bool = False,
    **config: str,
) -> duckdb.DuckDBPyConnection:
    """A connection of our own, which never downloads an extension and draws no progress bar."""
    given = {"threads": threads, "memory_limit": memory_limit}
    config |= {key: str(value) for key, value in given.items() if value}
    config["autoinstall_known_extensions"] = "false"
    try:
        connection = duckdb.connect(path, read_only=read_only, config={**config})
    except duckdb.ParserException:
        raise OptionError(
            f"--memory-limit needs a size such as 2GB, not {memory_limit!r}"
        ) from None
    except duckdb.Error as error:
        raise EngineError(f"cannot open {path}: {DuckDBEngine.explain_error(error)}") from error
    return connection.execute("SET enable_progress_bar = false")


def handles_files(engine: Engine) -> TypeGuard[DuckDBEngine]:
    """Whether an engine can itself read and write local files and data frames."""
    return isinstance(engine, DuckDBEngine)


class DuckDBEngine(Engine):
    dialect_name = "duckdb"
    connection: duckdb.DuckDBPyConnection
    driver_errors = (duckdb.Error,)

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection
        self.frame: object = None  # a data frame or relation that queries read as FRAME

    def _batches(self, sql: str, parameters: Sequence[Any]) -> Iterator[list[Row]]:
        # DuckDB finds a frame among the caller's variables, which leaves nothing in the catalog.
        sqlrules_frame = self.frame  # noqa: F841
        result = self.connection.execute(sql, parameters)
        while batch := result.fetchmany(self.batch_rows):
            yield batch

    def result(self, query: Node | str) -> duckdb.DuckDBPyRelation:
        sqlrules_frame = self.frame  # noqa: F841
        sql = self.sql(query)
        with self.translated_errors(sql):
            return self.connection.sql(sql)

    @contextmanager
    def translated_errors(self, sql: str | None = None) -> Iterator[None]:
        try:
            with super().translated_errors(sql):
                yield
        except RuntimeError as error:
            # This is how DuckDB reports Ctrl-C.
            if str(error) == "Query interrupted":
                raise KeyboardInterrupt from None
            raise

    @classmethod
    def explain_error(cls, error: Exception) -> str:
        message = super().explain_error(error)
        if "Could not set lock on file" in message:
            return "the database is in use by another process; close it there and try again"
        if "database file with version number" in message:
            return f"DuckDB {duckdb.__version__} cannot read a newer release's file; upgrade duckdb"
        if isinstance(error, duckdb.OutOfMemoryException):
            return f"{message}; raise --memory-limit, or use fewer --threads, columns or rows"
        return message

    def in_transaction(self) -> bool:
        """Outside one, each statement gets an id of its own."""
        return self.fetch("SELECT txid_current()") == self.fetch("SELECT txid_current()")

    def transaction(self) -> AbstractContextManager[None]:
        # A failed BEGIN would abort the caller's transaction, so look for one first.
        if self.in_transaction():
            return nullcontext()
        return self._between("BEGIN", "COMMIT", "ROLLBACK")

    @contextmanager
    def aside(self) -> Iterator[DuckDBEngine]:
        """A second connection, as a statement that fails would abort the caller's transaction."""
        with self.translated_errors(), self.connection.cursor() as cursor:
            yield DuckDBEngine(cursor.execute("SET SESSION enable_progress_bar = false"))

    # -- The catalog

    def columns_of(self, query: Node | str) -> tuple[Column, ...]:
        """The columns that a query would give."""
        relation = self.result(query)
        return tuple(map(_column, relation.columns, relation.types, strict=True))

    def find(self, path: Path) -> Relation | None:
        found = self.fetch(load_sql("duckdb/relation"), [list(path)])
        return Relation(found[0][:3], (), found[0][3]) if found else None

    def _columns(self, found: Path) -> Iterator[Column]:
        facts = self.fetch(
            """
            SELECT constraint_column_names[1], 'key' FROM duckdb_constraints()
            WHERE database_name = $1 AND schema_name = $2 AND table_name = $3
              AND constraint_type IN ('PRIMARY KEY', 'UNIQUE') AND len(constraint_column_names) = 1
            UNION ALL
            SELECT column_name, 'added' FROM duckdb_columns()
            WHERE database_name = $1 AND schema_name = $2 AND table_name = $3 AND comment = $4
            """,
            [*found, ADDED_COLUMN],
        )
        for c in self.columns_of(f"FROM {self.quote(*found)}"):
            yield replace(c, key=(c.name, "key") in facts, added=(c.name, "added") in facts)

    def describe(self, path: Path) -> Relation | None:
        """A view that names the database would break when its file is renamed, so omit it."""
        found = super().describe(path)
        if found is None or len(path) == 3 or (full := found.path)[0] != self.database:
            return found
        places = self.fetch(load_sql("duckdb/qualifier"), full[1:2])
        shadowed = full[1] == "main" and self.find(("temp", "main", full[2]))
        means_the_same = places[0][:2] == full[:2] and not any(row[2] for row in places)
        return replace(found, path=full[1:]) if means_the_same and not shadowed else found

    def table_names(self) -> list[str]:
        return [name for (name,) in self.fetch("SHOW TABLES")]

    @cached_property
    def database(self) -> str:
        return str(self.scalar("SELECT current_database()"))

    # -- Whole-table passes

    def inputs(self, rows: Node) -> Inputs:
        if isinstance(self.frame, duckdb.DuckDBPyRelation):
            return Inputs(self, f"{self.sql(rows)} WHERE EXISTS ({self.frame.sql_query()})")
        return Inputs(self, self.sql(rows))

    def files_read(self, rows: Node) -> list[str]:
        folders = self.scalar("SELECT current_setting('file_search_path')").split(",")
        named = [os.path.expanduser(name) for name in self.inputs(rows).files]
        found = {os.path.join(folder, name) for folder in ("", *folders) for name in named}
        return sorted({*found, *(files_of(self.frame) or ())})

    def hides_files(self, rows: Node) -> bool:
        # Behind a relation or a registered name, an Arrow table looks the same as a dataset.
        unseen = self.frame is None or isinstance(self.frame, duckdb.DuckDBPyRelation)
        if unseen and "ARROW_SCAN" in self.plan(rows):
            return True
        return self.inputs(rows).computes_paths or files_of(self.frame) is None

    def plan(self, rows: Node) -> str:
        return str(self.fetch(f"EXPLAIN (FORMAT json) {self.sql(rows)}")[-1][1])

    def version_of(self, rows: Select, relation: Relation | None) -> object:
        """A transaction does not hold files."""
        files = sorted(f for name in self.files_read(rows) for f in glob(name, recursive=True))
        return [(f, (s := os.stat(f)).st_mtime_ns, s.st_size) for f in files if os.path.isfile(f)]

    def limits(self) -> tuple[int, str]:
        return self.fetch("SELECT current_setting('threads'), current_setting('memory_limit')")[0]

    def pull(self, query: Node, workspace: Receiver, table: str, types: Mapping[str, str]) -> None:
        workspace.create(table, types)
        sql = self.sql(query)
        # Only a relation gives Arrow without pyarrow, and it binds its query again when it runs.
        with self.held(sql, "pulled") if len(sql) > _LONG_QUERY else nullcontext() as held:
            rows = self.result(f"FROM {self.sql(held)}" if held else sql)
            with self.translated_errors():
                workspace.insert_arrow(table, rows.__arrow_c_stream__())

    @contextmanager
    def held(self, query: Node | str, alias: str) -> Iterator[Node]:
        name = draft_name()
        try:
            self.run(f"CREATE TEMP TABLE {name} AS {self.sql(query)}")
            yield nodes.table(("temp", "main", name))
        finally:
            # In an aborted transaction this fails, and the rollback removes the table.
            with suppress(EngineError):
                self.run(f"DROP TABLE IF EXISTS temp.main.{name}")

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        # One JSON parameter binds far faster than a parameter for each value.
        cells = ", ".join(f"cells[{index + 1}]" for index in range(len(rows[0])))
        self.run(
            f"""INSERT INTO {table} SELECT {cells}
            FROM (SELECT unnest(from_json(?, '[["VARCHAR"]]')) AS cells)""",
            [json.dumps([[_text(cell) for cell in row] for row in rows])],
        )

    def insert_arrow(self, table: str, rows: object) -> None:
        with self.translated_errors():
            self.connection.from_arrow(rows).insert_into(table)


def _column(name: str, type_: Any) -> Column:
    native = str(type_)
    if type_.id == "enum":
        return Column(name, "VARCHAR", native, levels=tuple(type_.children[0][1]))
    spelling = "VARCHAR" if native.startswith("VARCHAR COLLATE") else native
    return Column(name, _SPELLINGS.get(spelling, spelling), native)


def _text(cell: Any) -> str | None:
    if isinstance(cell, bytes):
        return f"\\x{cell.hex()}"  # as PostgreSQL writes a BLOB
    return None if cell is None else str(cell)
