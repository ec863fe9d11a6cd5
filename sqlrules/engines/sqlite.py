"""SQLite, through Python's own module."""

import math
import os
import re
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, closing, contextmanager
from hashlib import blake2b
from itertools import batched
from typing import Any, Self
from urllib.parse import quote

from sqlrules.engines.base import ADDED_COLUMN, STORE_TABLES, Engine, Path, Relation, Row
from sqlrules.errors import EngineError
from sqlrules.model.column import Column
lazy from sqlrules.engines.sqlite_types import Holds, column_type, is_faithful, survey

# SQLite has no COMMENT, but it keeps a column's default as it was written.
ADDED_DEFAULT = f"NULL /* {ADDED_COLUMN} */"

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
    connection: sqlite3.Connection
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
            connection = sqlite3.connect(uri, timeout=_LOCK_SECONDS, isolation_level=None, uri=True)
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
                batch = cursor.execute(sql, parameters).fetchmany(self.batch_rows)
            while batch:
                yield batch
                with self._reading():
                    batch = cursor.fetchmany(self.batch_rows)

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

    def _atomic(self, begin: str) -> AbstractContextManager[None]:
        if self.connection.in_transaction:
            release = "RELEASE sqlrules"
            return self._between("SAVEPOINT sqlrules", release, "ROLLBACK TO sqlrules", release)
        return self._between(begin, "COMMIT", "ROLLBACK")

    # -- The catalog

    def find(self, path: Path) -> Relation | None:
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
                    return Relation(full, is_view=kind == "view")
                shadowed = True
        return None

    def _columns(self, found: Path) -> Iterator[Column]:
        """It reads every row, since only the values tell a column's type."""
        schema, table = ("main", *found)[-2:]
        keys = self._keys(schema, table)
        for declared in batched(self.declared(schema, table), _COLUMNS_A_PASS):
            outputs = (self.sql(survey(name, native, self.dialect)) for name, native, _ in declared)
            (row,) = self.fetch(f"SELECT {', '.join(outputs)} FROM {self.quote(*found)} AS t")
            for (name, native, default), holds in zip(declared, map(Holds, row), strict=True):
                type_name, added = column_type(native, holds), default == ADDED_DEFAULT
                native, faithful = native or "untyped", is_faithful(type_name, holds)
                yield Column(name, type_name, native, (), name in keys, added, faithful=faithful)

    def declared(self, schema: str, table: str) -> list[Row]:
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

    def table_names(self) -> list[str]:
        found = self.fetch("SELECT name FROM sqlite_master WHERE type IN ('table', 'view')")
        return sorted(name for (name,) in found if name not in _STORE)
