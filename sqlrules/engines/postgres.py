"""PostgreSQL, through psycopg."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from itertools import count
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any, Self

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus
from psycopg.rows import tuple_row

from sqlrules.engines.base import (
    ADDED_COLUMN,
    BATCH_ROWS,
    OUR_VIEW,
    STORE_TABLES,
    Engine,
    Path,
    Relation,
    Row,
)
from sqlrules.engines.passwords import concealed
from sqlrules.errors import EngineError, InputError
from sqlrules.model.column import Column
from sqlrules.queries import load_sql

if TYPE_CHECKING:
    from sqlrules.engines.workspace import Workspace
    from sqlrules.syntax.nodes import Node

# In force for our statements alone.
_SETTINGS = {
    "jit": "off",  # compiling a classifier takes longer than running it
    "standard_conforming_strings": "on",
    "DateStyle": "ISO",
    "extra_float_digits": "1",  # doubles as text that reads back exactly
    "client_encoding": "UTF8",
}
_STORE_LOCK = int.from_bytes(b"sqlrules")
_LINE_BYTES = 2**21
_TYPES = {
    "int2": "SMALLINT",
    "int4": "INTEGER",
    "int8": "BIGINT",
    "float4": "FLOAT",
    "float8": "DOUBLE",
    "bool": "BOOLEAN",
    **{name: name.upper() for name in ("date", "timestamp", "timestamptz", "uuid")},
    **dict.fromkeys(("text", "varchar", "bpchar", "citext", "name"), "VARCHAR"),
}


class PostgresEngine(Engine):
    dialect_name = "postgres"
    driver_errors = (psycopg.Error,)

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self.connection = connection
        self._inside = False  # a transaction of ours

    @classmethod
    def open(cls, url: str, *, read_only: bool) -> Self:
        if not _is_well_formed(url):
            raise InputError(
                f"cannot read the URL {concealed(url)}; check its parameters, and percent-encode "
                "its password or set PGPASSWORD"
            )
        try:
            connection = psycopg.connect(url, autocommit=True, fallback_application_name="sqlrules")
        except psycopg.Error as error:
            reason = super().explain_error(error).rpartition("failed: ")[2].removeprefix("FATAL:  ")
            raise EngineError(f"cannot connect to {concealed(url)}: {reason}") from None
        connection.read_only = read_only or None
        # So that the server stops work, and frees its locks, if we are killed. Not all can.
        with suppress(psycopg.Error):
            connection.execute("SET client_connection_check_interval = 1000")
        return cls(connection)

    def _cursor(self) -> psycopg.RawCursor[Row]:
        """It gives tuples whatever the connection's factories are, and takes `%` as it is."""
        return psycopg.RawCursor(self.connection, row_factory=tuple_row)

    def _scope(self) -> AbstractContextManager[None]:
        return nullcontext() if self._inside else self.transaction()

    def _batches(self, sql: str, parameters: Sequence[Any]) -> Iterator[list[Row]]:
        if parameters:
            numbers = count(1)
            sql = re.sub(r"\?", lambda _: f"${next(numbers)}", sql)
        with self._cursor() as cursor:
            # The transaction ends before the first batch, in case the reader stops early.
            with self._scope():
                cursor.execute(sql, parameters or None, prepare=False)
            while cursor.description and (batch := cursor.fetchmany(BATCH_ROWS)):
                yield batch

    def result(self, query: Node) -> psycopg.Cursor[Any]:
        sql = self.sql(query)
        with self.translated_errors(sql), self._scope():
            return self.connection.cursor().execute(sql, prepare=False)

    @classmethod
    def explain_error(cls, error: Exception) -> str:
        message, state = super().explain_error(error), getattr(error, "sqlstate", None) or ""
        if isinstance(error, psycopg.OperationalError) and state[:3] in ("", "080", "57P"):
            return f"lost the connection to PostgreSQL ({message}); unfinished writes were undone"
        if state in ("42501", "25006"):
            return f"{message}; a role that can only read needs --store FILE and --output FILE"
        return message

    def transaction(self) -> AbstractContextManager[None]:
        # At any stricter level, a writer that waited for the store's lock would read stale rows.
        return self._atomic("READ COMMITTED")

    def snapshot(self) -> AbstractContextManager[None]:
        return self._atomic("REPEATABLE READ")

    @contextmanager
    def _atomic(self, isolation: str) -> Iterator[None]:
        """A transaction or, inside one, a savepoint."""
        with self.translated_errors():
            status, nested = self.connection.info.transaction_status, self._inside
            if status is TransactionStatus.INERROR:
                raise EngineError("the connection's transaction has failed; roll it back first")
            try:
                with self.connection.transaction():
                    self._inside = True
                    if status is TransactionStatus.IDLE:
                        self.run(f"SET TRANSACTION ISOLATION LEVEL {isolation}")
                    with nullcontext() if nested else self._settings():
                        yield
            finally:
                self._inside = nested

    @contextmanager
    def _settings(self) -> Iterator[None]:
        # A local setting outlasts a savepoint that succeeds, so it is put back by hand.
        query = "SELECT set_config(n, v, true) FROM unnest(?::text[], ?::text[]) AS given(n, v)"
        (theirs,) = self.fetch("SELECT " + ", ".join(f"current_setting('{n}')" for n in _SETTINGS))
        self.run(query, [list(_SETTINGS), list(_SETTINGS.values())])
        yield
        self.run(query, [list(_SETTINGS), list(theirs)])

    def close(self) -> None:
        self.connection.close()

    # -- The catalog

    def find(self, path: Path) -> Relation | None:
        found = self._locate(path)
        return Relation(found[1:3], (), found[3]) if found else None

    def _locate(self, path: Path) -> Row | None:
        found = self.fetch(load_sql("postgres/relation"), [*(None, None, *path)[-3:]])
        return found[0] if found else None

    def describe(self, path: Path) -> Relation | None:
        if (found := self._locate(path)) is None:
            return None
        columns = []
        for name, native, base, full, levels, key, comment in self.fetch(
            load_sql("postgres/columns"), [found[0]]
        ):
            type_name = "VARCHAR" if levels else _type_name(base, full)
            added = comment == ADDED_COLUMN
            columns.append(Column(name, type_name, native, tuple(levels), key, added))
        return Relation(found[1:3], tuple(columns), found[3])

    def table_names(self) -> list[str]:
        found = self.fetch(
            "SELECT oid::regclass::text FROM pg_class WHERE relkind IN ('r', 'p', 'f', 'v', 'm')"
            " AND relnamespace::regnamespace::text !~ '^(pg_|information_schema$|sqlrules$)'"
        )
        return sorted(name for (name,) in found)

    def is_in_store(self, path: Path) -> bool:
        # For a role called sqlrules, that schema is also where its new tables go.
        return super().is_in_store(path) and path[-1] in STORE_TABLES

    def has_store(self) -> bool:
        return self.find(("sqlrules", "models")) is not None

    def create_store(self, tables: Mapping[str, str]) -> None:
        self.run(f"SELECT pg_advisory_xact_lock({_STORE_LOCK})")
        # IF NOT EXISTS would need the right to create, even where there is nothing to create.
        if not self.fetch("SELECT 1 FROM pg_namespace WHERE nspname = 'sqlrules'"):
            self.run("CREATE SCHEMA sqlrules")
        for name, columns in tables.items():
            if self.find(("sqlrules", name)) is None:
                # A caller's REPEATABLE READ transaction cannot see another writer's model.
                key = ", PRIMARY KEY (model)" if name == "models" else ""
                self.run(f"CREATE TABLE {self.store_table(name)} ({columns}{key})")

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        with (
            self.translated_errors(),
            self._scope(),
            self._cursor() as cursor,
            cursor.copy(f"COPY {table} FROM STDIN") as copy,
        ):
            for row in rows:
                copy.write_row(row)

    def pull(self, query: Node, workspace: Workspace, table: str, types: Mapping[str, str]) -> None:
        names = [f"c{index}" for index in range(len(types))]
        # COPY writes a boolean as t, where a cast writes true.
        casts = ("::text" if type_name == "VARCHAR" else "" for type_name in types.values())
        outputs = ", ".join(map(str.__add__, names, casts))
        rows = f"SELECT {outputs} FROM ({self.sql(query)}) AS pulled({', '.join(names)})"
        workspace.create(table, types)
        with TemporaryDirectory(prefix="sqlrules-") as folder:
            longest = 0
            with (
                open(f"{folder}/rows.csv", "wb") as file,
                self.translated_errors(rows),
                self._scope(),
                self._cursor() as cursor,
                cursor.copy(f"COPY ({rows}) TO STDOUT (FORMAT csv, NULL '\\N')") as copy,
            ):
                for line in copy:
                    longest = max(longest, file.write(line))
            columns = dict(zip(names, types.values(), strict=True))
            parameters = [file.name, columns, max(2 * longest, _LINE_BYTES)]
            workspace.run(f"INSERT INTO {table} {load_sql('postgres/read_copy')}", parameters)

    # -- Writing

    def create_view(
        self,
        path: Path,
        query: Node,
        added: Mapping[str, Node],
        *,
        replace: Relation | None,
        recipe: str | None,
    ) -> None:
        from sqlglot import exp

        view, sql = self.quote(*path), self.sql(query)
        if replace is not None:
            try:
                # This keeps the view's grants and what depends on it, if its columns allow.
                with self.transaction():
                    self.run(f"CREATE OR REPLACE VIEW {view} AS {sql}")
                    self.mark_added(path, added)
                    self.comment(f"VIEW {view}", OUR_VIEW + recipe if recipe else "")
                return
            except EngineError as error:
                if not isinstance(error.__cause__, psycopg.errors.InvalidTableDefinition):
                    raise
        super().create_view(path, exp.Var(this=sql), added, replace=replace, recipe=recipe)

    def our_views(self) -> list[tuple[Path, str]]:
        # Only the role's own: a recipe holds a --where, and nobody may plant one for another role.
        found = self.fetch(
            """
            SELECT schemaname::text, viewname::text, note
            FROM pg_views JOIN pg_namespace n ON nspname = schemaname
            JOIN pg_class c ON relnamespace = n.oid AND relname = viewname,
            obj_description(c.oid, 'pg_class') AS note
            WHERE viewowner = current_user AND starts_with(note, ?) ORDER BY 1, 2
            """,
            [OUR_VIEW],
        )
        return [((schema, name), note.removeprefix(OUR_VIEW)) for schema, name, note in found]


def _is_well_formed(url: str) -> bool:
    """libpq's complaint about any other URL would quote a piece of the password."""
    try:
        conninfo_to_dict(url)
    except psycopg.Error:
        return False
    # An unescaped @ or / in a password leaves the real @ in the host or the database's name.
    return not re.match(r"\w+://([^/@]*@[^/?]*@|[^/?]*/[^?]*@)", url)


def _type_name(base: str, full: str) -> str:
    """As DuckDB would spell it, given the catalog's name for a type and its full spelling."""
    if base == "numeric":
        digits = re.fullmatch(r"numeric\(([0-9]+),([0-9]+)\)", full)
        return f"DECIMAL({digits[1]},{digits[2]})" if digits else "DECIMAL"
    return _TYPES.get(base, f"postgres {full}")
