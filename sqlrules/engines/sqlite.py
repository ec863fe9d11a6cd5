"""SQLite, through Python's own module."""

from __future__ import annotations

import math
import os
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, closing, contextmanager, suppress
from dataclasses import replace
from hashlib import blake2b
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import quote

from sqlrules.engines.base import (
    ADDED_COLUMN,
    BATCH_ROWS,
    OUR_VIEW,
    STORE_TABLES,
    Engine,
    OurView,
    Path,
    Relation,
    Row,
    draft_name,
)
from sqlrules.errors import EngineError, InputError
from sqlrules.model.column import Column

if TYPE_CHECKING:
    from sqlrules.engines.table import Table
    from sqlrules.engines.workspace import Workspace
    from sqlrules.syntax.nodes import Node

# SQLite has no COMMENT, but it keeps a column's default and a view's text as they were written.
_MARK = f"NULL /* {ADDED_COLUMN} */"
_RECIPE = re.compile(rf'CREATE VIEW "(?:[^"]|"")*" /\* {OUR_VIEW}(.*?) \*/')

_STORE = [f"sqlrules_{name}" for name in STORE_TABLES]
_LOCK_SECONDS = 10
_COLUMNS_A_PASS = 500


def _hash(text: str | None) -> int:
    return int.from_bytes(blake2b(str(text).encode(), digest_size=8).digest(), signed=True)


def _strict(function: Callable[..., float]) -> Callable[..., float | None]:
    return lambda *numbers: None if None in numbers else function(*numbers)


# The mathematical ones are an option when SQLite is built.
_FUNCTIONS: dict[str, tuple[int, Callable[..., Any]]] = {
    "sqlrules_hash": (1, _hash),
    "exp": (1, _strict(math.exp)),
    "power": (2, _strict(math.pow)),
    "floor": (1, _strict(lambda x: x // 1)),
    "ceil": (1, _strict(lambda x: -(-x // 1))),
}


class SQLiteEngine(Engine):
    dialect_name = "sqlite"
    driver_errors = (sqlite3.Error,)

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self._interruptible = False
        for name, (count, function) in _FUNCTIONS.items():
            try:
                self.run(f"SELECT {name}({', '.join('1' * count)})")
            except EngineError:
                with self.translated_errors():
                    connection.create_function(name, count, function, deterministic=True)

    @classmethod
    def open(cls, file: str, *, read_only: bool) -> Self:
        # Not mode=ro: even a reader must be able to roll back what a killed writer left.
        uri = f"file:{quote(os.path.abspath(file))}?mode={'rw' if read_only else 'rwc'}"
        try:
            connection = sqlite3.connect(uri, _LOCK_SECONDS, isolation_level=None, uri=True)
        except sqlite3.Error as error:
            raise EngineError(f"cannot open {file}: {error}") from error
        engine = cls(connection)
        engine.run(f"PRAGMA query_only = {read_only:d}")
        # Python sees Ctrl-C only while Python code runs.
        connection.set_progress_handler(lambda: 0, 1_000_000)
        engine._interruptible = True
        return engine

    def _batches(self, sql: str, parameters: Sequence[Any]) -> Iterator[list[Row]]:
        with closing(self.connection.cursor()) as cursor:
            cursor.row_factory = None
            with self._reading():
                batch = cursor.execute(sql, parameters).fetchmany(BATCH_ROWS)
            while batch:
                yield batch
                with self._reading():
                    batch = cursor.fetchmany(BATCH_ROWS)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        theirs, self.connection.text_factory = self.connection.text_factory, str
        try:
            yield
        except sqlite3.OperationalError as error:
            if self._interruptible and str(error) == "interrupted":
                raise KeyboardInterrupt from None
            raise
        finally:
            self.connection.text_factory = theirs

    def result(self, query: Node) -> sqlite3.Cursor:
        sql = self.sql(query)
        with self.translated_errors(sql):
            return self.connection.execute(sql)

    @classmethod
    def explain_error(cls, error: Exception) -> str:
        message = super().explain_error(error)
        if misfit := re.match("(?:JSON path error near|bad JSON path:) '(column .*?)'?$", message):
            return misfit[1].replace("''", "'") + "; correct it, or set it to NULL"
        if message == "database is locked":
            return "the database is in use by another writer or reader; try again when it has ended"
        if "readonly database" in message:
            return "the database is read-only; use --store FILE for models and --output for rows"
        return message

    def transaction(self) -> AbstractContextManager[None]:
        # IMMEDIATE takes the write lock first, so two writers queue instead of failing.
        return self._atomic("BEGIN IMMEDIATE")

    def snapshot(self) -> AbstractContextManager[None]:
        return self._atomic("BEGIN")

    @contextmanager
    def _atomic(self, begin: str) -> Iterator[None]:
        commit, undo = "COMMIT", ["ROLLBACK"]
        if self.connection.in_transaction:
            begin, commit = "SAVEPOINT sqlrules", "RELEASE sqlrules"
            undo = ["ROLLBACK TO sqlrules", commit]
        self.run(begin)
        try:
            yield
            self.run(commit)
        except BaseException:
            # After some errors, such as a full disk, SQLite has rolled back already.
            with suppress(EngineError):
                for statement in undo:
                    self.run(statement)
            raise

    def close(self) -> None:
        self.connection.close()

    # -- The catalog

    def find(self, path: Path) -> Relation | None:
        return next((found for schema, found in self._named(path)), None)

    def _named(self, path: Path) -> Iterator[tuple[str, Relation]]:
        """What a name can mean, with its schema, in the order that SQLite searches."""
        schemas = [row[1] for row in self.fetch("PRAGMA database_list")] if len(path) < 3 else []
        shadowed = False
        for schema in sorted(schemas, key=lambda name: name != "temp"):
            catalog = '"{}".sqlite_master'.format(schema.replace('"', '""'))
            for name, kind in self.fetch(
                f"SELECT name, type FROM {catalog}"
                " WHERE type IN ('table', 'view') AND name = ? COLLATE NOCASE",
                [path[-1]],
            ):
                # A view that names `main` would break when its file is attached to another.
                full = (name,) if schema == "main" and not shadowed else (schema, name)
                if len(path) == 1 or path[0].lower() == schema.lower():
                    yield schema, Relation(full, (), kind == "view")
                shadowed = True

    def describe(self, path: Path) -> Relation | None:
        """It reads every row, since only the values tell a column's type."""
        from sqlrules.engines.sqlite_types import Holds, column_type, is_faithful, survey
        from sqlrules.syntax import nodes

        for schema, relation in self._named(path):
            declared = self._declared(schema, relation.path[-1])
            keys = self._keys(schema, relation.path[-1])
            surveys = [
                survey(nodes.column(n, "t"), type_, self.dialect) for n, type_, _ in declared
            ]
            source = self.quote(*relation.path)
            found: list[int] = []
            for start in range(0, len(surveys), _COLUMNS_A_PASS):
                outputs = ", ".join(map(self.sql, surveys[start : start + _COLUMNS_A_PASS]))
                found += self.fetch(f"SELECT {outputs} FROM {source} AS t")[0]
            columns = []
            for (name, native, default), holds in zip(declared, map(Holds, found), strict=True):
                type_name = column_type(native, holds)
                column = Column(name, type_name, native or "untyped", key=name in keys)
                faithful = is_faithful(type_name, holds)
                columns.append(replace(column, added=default == _MARK, faithful=faithful))
            return replace(relation, columns=tuple(columns))
        return None

    def _declared(self, schema: str, table: str) -> list[Row]:
        query = "SELECT name, type, dflt_value FROM pragma_table_xinfo(?, ?) WHERE hidden <> 1"
        return self.fetch(query, [table, schema])

    def _keys(self, schema: str, table: str) -> set[str]:
        found = self.fetch(
            """
            SELECT min(name) FROM pragma_table_info(?, ?) WHERE pk GROUP BY pk > 0
            HAVING count(*) = 1
            UNION ALL
            SELECT min(c.name) FROM pragma_index_list(?, ?) i, pragma_index_info(i.name, ?) c
            WHERE i."unique" AND NOT i.partial GROUP BY i.name HAVING count(*) = 1
            """,
            [table, schema, table, schema, schema],
        )
        return {name for (name,) in found}

    def creation_path(self, path: Path) -> Path:
        if len(path) == 1:
            return ("main", *path)
        schemas = {row[1].lower(): row[1] for row in self.fetch("PRAGMA database_list")}
        return (schemas.get(path[0].lower(), path[0]), *path[1:])

    def database_of(self, path: Path) -> Path:
        return path[:-1]

    def table_names(self) -> list[str]:
        found = self.fetch("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")
        return sorted(name for (name,) in found if name not in _STORE)

    def store_table(self, name: str) -> str:
        return f"main.sqlrules_{name}"

    def is_in_store(self, path: Path) -> bool:
        return path[-1].lower() in _STORE

    def has_store(self) -> bool:
        return self.find(("main", "sqlrules_models")) is not None

    def create_store(self, tables: Mapping[str, str]) -> None:
        for name, columns in tables.items():
            self.run(f"CREATE TABLE IF NOT EXISTS {self.store_table(name)} ({columns})")

    def pull(self, query: Node, workspace: Workspace, table: str, types: Mapping[str, str]) -> None:
        workspace.create(table, types)
        for batch in self.stream(query):
            workspace.insert(table, [tuple(map(_printable, row)) for row in batch])

    # -- What rests on what

    def reads(self, table: Table, relation: Relation) -> bool:
        from sqlrules.engines.sqlite_dependencies import reads
        from sqlrules.syntax import nodes

        return reads(self, self.sql(table.select([nodes.count_rows()])), relation)

    def losses(self, relation: Relation) -> Iterable[str]:
        from sqlrules.engines.sqlite_dependencies import losses

        return losses(self, relation.path)

    # -- Writing

    def change(self, statement: str) -> int:
        self.run(statement)
        return super().change("SELECT changes()")

    def create_table(
        self, path: Path, query: Node, added: Mapping[str, Node], *, replace: Relation | None
    ) -> None:
        draft, sql = draft_name(), self.sql(query)
        with self.transaction():
            # CREATE TABLE AS would forget that a column is a DATE or a BOOLEAN; a view knows.
            self.run(f"CREATE TEMP VIEW {draft} AS {sql}")
            definitions = [
                self._added(name, added[name]) if name in added else self._copied(name, declared)
                for name, declared, _ in self._declared("temp", draft)
            ]
            self.run(f"DROP VIEW temp.{draft}")
            if replace is not None:
                self.drop(replace)
            self.run(f"CREATE TABLE {self.quote(*path)} ({', '.join(definitions)})")
            self.run(f"INSERT INTO {self.quote(*path)} {sql}")

    def _copied(self, name: str, declared: str) -> str:
        # Outside a STRICT table, ANY would turn '007' into 7.
        untyped = declared.upper() in ("", "ANY")
        return self.quote(name) + ("" if untyped else f" {self.quote(declared)}")

    def _added(self, name: str, type_node: Node) -> str:
        return f"{self.quote(name)} {self.sql(type_node.copy())} DEFAULT ({_MARK})"

    def add_columns(self, path: Path, added: Mapping[str, Node]) -> None:
        for name, type_node in added.items():
            self.run(f"ALTER TABLE {self.quote(*path)} ADD COLUMN {self._added(name, type_node)}")

    def mark_added(self, path: Path, names: Iterable[str]) -> None:
        """A table's columns are marked as they are defined, and a view's cannot be."""

    def create_view(
        self,
        path: Path,
        query: Node,
        added: Mapping[str, Node],
        *,
        replace: Relation | None,
        recipe: str | None,
    ) -> None:
        from sqlrules.engines.sqlite_dependencies import view_triggers

        # A recipe is JSON, in which an escaped slash means the same and cannot end a comment.
        note = "/* {}{} */ ".format(OUR_VIEW, recipe.replace("/", r"\/")) if recipe else ""
        with self.transaction():
            triggers = view_triggers(self, path) if replace else []
            if replace is not None:
                self.drop(replace)
            self.run(f"CREATE VIEW {self.quote(*path)} {note}AS {self.sql(query)}")
            for trigger in triggers:
                self.run(trigger)
            # SQLite checks a view only when it is read.
            self.run(f"SELECT * FROM {self.quote(*path)} LIMIT 0")

    def _recipes(self) -> Iterable[tuple[Path, str]]:
        views = self.fetch(
            "SELECT name, sql FROM main.sqlite_master WHERE type = 'view' ORDER BY 1"
        )
        return [(("main", name), found[1]) for name, sql in views if (found := _RECIPE.match(sql))]

    def view_source(self, view: OurView) -> Path:
        from sqlrules.engines.sqlite_dependencies import view_source

        ((sql,),) = self.fetch("SELECT sql FROM main.sqlite_master WHERE name = ?", view.path[1:])
        query = _RECIPE.sub("", sql, count=1)
        if (view.recipe["where"] or "") not in query:
            raise InputError("a table or column of its --where was renamed")
        return ("main", view_source(query) or view.table[-1])


def _printable(cell: Any) -> Any:
    """A BLOB in hexadecimal, as PostgreSQL writes one."""
    return f"\\x{cell.hex()}" if isinstance(cell, bytes) else cell
