"""DuckDB, which also reads every file and data frame."""

from __future__ import annotations

import json
import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import cached_property
from glob import glob
from typing import TYPE_CHECKING, Any

import duckdb

from sqlrules.engines.base import (
    ADDED_COLUMN,
    BATCH_ROWS,
    OUR_VIEW,
    Engine,
    InPlace,
    Path,
    Relation,
    Row,
    draft_name,
)
from sqlrules.errors import EngineError, InputError, OptionError
from sqlrules.model.column import Column
from sqlrules.queries import load_sql

if TYPE_CHECKING:
    from sqlrules.engines.table import Table
    from sqlrules.engines.workspace import Workspace
    from sqlrules.syntax.nodes import Node

# The name by which a query reads `DuckDBEngine.frame`.
FRAME = "sqlrules_frame"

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


class DuckDBEngine(Engine):
    dialect_name = "duckdb"
    driver_errors = (duckdb.Error,)

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection
        self.frame: object = None  # a data frame or relation that queries read as FRAME

    def _batches(self, sql: str, parameters: Sequence[Any]) -> Iterator[list[Row]]:
        # DuckDB finds a frame among the caller's variables, which leaves nothing in the catalog.
        sqlrules_frame = self.frame  # noqa: F841
        result = self.connection.execute(sql, parameters)
        while batch := result.fetchmany(BATCH_ROWS):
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

    @contextmanager
    def transaction(self) -> Iterator[None]:
        # A failed BEGIN would abort the caller's transaction, so look for one first: outside a
        # transaction, each statement gets an id of its own.
        if self.fetch("SELECT txid_current()") == self.fetch("SELECT txid_current()"):
            yield
            return
        self.run("BEGIN")
        try:
            yield
            self.run("COMMIT")
        except BaseException:
            with suppress(duckdb.Error):
                self.connection.execute("ROLLBACK")
            raise

    def close(self) -> None:
        self.connection.close()

    def columns_of(self, query: Node | str) -> tuple[Column, ...]:
        """The columns that a query would give."""
        relation = self.result(query)
        return tuple(map(_column, relation.columns, relation.types))

    def find(self, path: Path) -> Relation | None:
        found = self.fetch(load_sql("duckdb/relation"), [list(path)])
        return Relation(found[0][:3], (), found[0][3]) if found else None

    def describe(self, path: Path) -> Relation | None:
        if (found := self.find(path)) is None:
            return None
        full = found.path
        facts = self.fetch(
            """
            SELECT constraint_column_names[1], 'key' FROM duckdb_constraints()
            WHERE database_name = $1 AND schema_name = $2 AND table_name = $3
              AND constraint_type IN ('PRIMARY KEY', 'UNIQUE') AND len(constraint_column_names) = 1
            UNION ALL
            SELECT column_name, 'added' FROM duckdb_columns()
            WHERE database_name = $1 AND schema_name = $2 AND table_name = $3 AND comment = $4
            """,
            [*full, ADDED_COLUMN],
        )
        columns = tuple(
            replace(c, key=(c.name, "key") in facts, added=(c.name, "added") in facts)
            for c in self.columns_of(f"FROM {self.quote(*full)}")
        )
        # A view that names the catalog would break when the database file is renamed.
        short = len(path) < 3 and full[0] == self.database and self._can_omit_database(full)
        return Relation(full[1:] if short else full, columns, found.is_view)

    def _can_omit_database(self, full: Path) -> bool:
        """Whether the last two parts of a name mean the same as all three."""
        places = self.fetch(load_sql("duckdb/qualifier"), full[1:2])
        shadowed = full[1] == "main" and self.find(("temp", "main", full[2]))
        return places[0][:2] == full[:2] and not any(row[2] for row in places) and not shadowed

    def creation_path(self, path: Path) -> Path:
        if len(path) == 1:
            return (*self.fetch("SELECT current_database(), current_schema()")[0], *path)
        if len(path) == 3:
            return path
        places = self.fetch(load_sql("duckdb/qualifier"), path[:1])
        if len({is_database for *_, is_database in places}) > 1:
            raise OptionError(f"{path[0]} is a database and a schema; give the name's three parts")
        return (*places[0][:2], path[1]) if places else (self.database, *path)

    def table_names(self) -> list[str]:
        return [name for (name,) in self.fetch("SHOW TABLES")]

    @cached_property
    def database(self) -> str:
        return str(self.fetch("SELECT current_database()")[0][0])

    def store_table(self, name: str) -> str:
        # In a file called sqlrules.duckdb, `sqlrules.x` could mean the catalog or the schema.
        prefix = "sqlrules." if self.database.lower() == "sqlrules" else ""
        return f"{prefix}sqlrules.{name}"

    def has_store(self) -> bool:
        return bool(
            self.fetch(
                "FROM duckdb_tables() SELECT 1 WHERE database_name = current_database()"
                " AND schema_name = 'sqlrules' AND table_name = 'models'"
            )
        )

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        # One JSON parameter binds far faster than a parameter for each value.
        cells = ", ".join(f"cells[{index + 1}]" for index in range(len(rows[0])))
        self.run(
            f"""INSERT INTO {table} SELECT {cells}
            FROM (SELECT unnest(from_json(?, '[["VARCHAR"]]')) AS cells)""",
            [json.dumps([[_cell(value) for value in row] for row in rows])],
        )

    def open_workspace(self) -> Workspace:
        from sqlrules.engines.workspace import Workspace

        settings = self.fetch("SELECT current_setting('threads'), current_setting('memory_limit')")
        return Workspace(*settings[0])

    def pull(self, query: Node, workspace: Workspace, table: str, types: Mapping[str, str]) -> None:
        workspace.create(table, types)
        with self.translated_errors():
            stream = self.result(query).__arrow_c_stream__()
            workspace.connection.from_arrow(stream).insert_into(table)

    def _query_of(self, table: Table) -> str:
        """SQL that names all that a table's rows come from."""
        from sqlrules.syntax import nodes

        rows = self.sql(table.select([nodes.count_rows()]))
        if isinstance(self.frame, duckdb.DuckDBPyRelation):
            return f"{rows} WHERE EXISTS ({self.frame.sql_query()})"
        return rows

    def reads(self, table: Table, relation: Relation) -> bool:
        from sqlglot import exp

        from sqlrules.engines.duckdb_dependencies import Inputs, scans

        if relation.path in Inputs(self, self._query_of(table)).relations:
            return True
        # The plan also has the tables behind names that are computed, and registered relations.
        return scans(self, self.sql(table.select([exp.Star()])), relation.path)

    def files_read(self, table: Table) -> list[str]:
        from sqlrules.engines.duckdb_dependencies import Inputs

        named = Inputs(self, self._query_of(table)).files
        return sorted(os.path.expanduser(name) for name in named if "." in name or "/" in name)

    def version_of(self, table: Table) -> object:
        """A transaction does not hold files."""
        files = sorted(f for name in self.files_read(table) for f in glob(name, recursive=True))
        return [(f, (s := os.stat(f)).st_mtime_ns, s.st_size) for f in files if os.path.isfile(f)]

    def losses(self, relation: Relation) -> Iterable[str]:
        from sqlrules.engines.duckdb_dependencies import losses

        return losses(self, relation.path)

    def _recipes(self) -> Iterable[tuple[Path, str]]:
        found = self.fetch(
            "SELECT database_name, schema_name, view_name, comment FROM duckdb_views()"
            " WHERE database_name = current_database() AND starts_with(comment, ?) ORDER BY ALL",
            [OUR_VIEW],
        )
        return [(row[:3], row[3].removeprefix(OUR_VIEW)) for row in found]

    def set_columns(self, table: Relation, update: InPlace) -> None:
        if any(column.name.lower() == "rowid" for column in table.columns):
            raise InputError("a column called rowid hides DuckDB's row ids; use --into or --view")
        super().set_columns(table, update)

    def update_statement(self, table: Relation, update: InPlace) -> str:
        values = {name: f"sqlrules_answers.{self.quote(name)}" for name in update.names}
        values |= dict.fromkeys(update.blank, "NULL")
        assignments = ", ".join(f"{self.quote(name)} = {value}" for name, value in values.items())
        return (
            f"UPDATE {self.quote(*table.path)} AS sqlrules_target SET {assignments}"
            f" FROM ({self.sql(update.by_key('rowid'))}) AS sqlrules_answers"
            " WHERE sqlrules_target.rowid = sqlrules_answers.rowid"
        )

    @classmethod
    def explain_error(cls, error: Exception) -> str:
        message = super().explain_error(error)
        if "Could not set lock on file" in message:
            return "the database is in use by another process; close it there and try again"
        if isinstance(error, duckdb.OutOfMemoryException):
            return f"{message}; raise --memory-limit, or use fewer --threads, columns or rows"
        return message

    @contextmanager
    def held(self, query: Node, alias: str) -> Iterator[Node]:
        from sqlrules.syntax import nodes

        name = draft_name()
        try:
            self.run(f"CREATE TEMP TABLE {name} AS {self.sql(query)}")
            yield nodes.table(("temp", "main", name))
        finally:
            # In an aborted transaction this fails, and the rollback removes the table.
            with suppress(EngineError):
                self.run(f"DROP TABLE IF EXISTS temp.main.{name}")


def _column(name: str, type_: Any) -> Column:
    native = str(type_)
    if type_.id == "enum":
        return Column(name, "VARCHAR", native, levels=tuple(type_.children[0][1]))
    spelling = "VARCHAR" if native.startswith("VARCHAR COLLATE") else native
    return Column(name, _SPELLINGS.get(spelling, spelling), native)


def _cell(value: Any) -> str | None:
    return None if value is None else str(value)
