"""PostgreSQL, through psycopg."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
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
    InPlace,
    OurView,
    Path,
    Relation,
    Row,
)
from sqlrules.engines.passwords import concealed
from sqlrules.engines.postgres_writing import PostgresWriter
from sqlrules.errors import EngineError, InputError
from sqlrules.model.column import Column
from sqlrules.queries import load_sql

if TYPE_CHECKING:
    from sqlrules.engines.table import Table
    from sqlrules.engines.workspace import Workspace
    from sqlrules.syntax.nodes import Node

# In force for our transactions alone: a pooler such as pgbouncer passes a session on to others.
_SETTINGS = {
    "jit": "off",  # compiling a classifier takes longer than running it
    "standard_conforming_strings": "on",
    "DateStyle": "ISO",
    "extra_float_digits": "1",  # doubles as text that reads back exactly
    "client_encoding": "UTF8",
}
# So that the server stops work, and frees its locks, if we are killed. Not every server has it.
_CHECK_CONNECTION = {"client_connection_check_interval": "1000"}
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
    steadying = "commit first, so that sqlrules can take a snapshot, or use REPEATABLE READ"

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self.connection = connection
        self._inside = False  # a transaction of ours
        self._settings = _SETTINGS
        self._writer = PostgresWriter(self)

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
        engine = cls(connection)
        with suppress(EngineError), engine.transaction(), engine.settings(_CHECK_CONNECTION):
            engine._settings = _SETTINGS | _CHECK_CONNECTION
        return engine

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

    def change(self, statement: str) -> int:
        with self.translated_errors(statement), self._scope(), self._cursor() as cursor:
            return cursor.execute(statement, prepare=False).rowcount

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

    @contextmanager
    def snapshot(self) -> Iterator[None]:
        # The search between two passes is work, though the server sees an idle transaction.
        working = {"idle_in_transaction_session_timeout": "0"}
        with self._atomic("REPEATABLE READ"), self.settings(working):
            yield

    def version_of(self, table: Table) -> object:
        """A caller's transaction may be at a level that holds nothing, and cannot be raised."""
        from sqlglot import exp

        from sqlrules.syntax import nodes

        if not self.fetch("SHOW transaction_isolation")[0][0].startswith("read"):
            return None
        if table.relation and not table.relation.is_view:
            # An update gives a row a new xmin, which is much quicker to read than its values.
            outputs, digest = exp.column("xmin"), "xmin::text::bigint"
            rows = nodes.select([outputs], table.source.copy(), where=table.condition())
        else:
            rows, digest = table.select([exp.Star()]), "hashtextextended(ROW(t.*)::text, 0)"
        try:
            with self.transaction():
                return self.fetch(f"SELECT count(*), sum({digest}) FROM ({self.sql(rows)}) AS t")
        except EngineError:
            # The role may read only some of the columns.
            return self.fetch(table.select([nodes.count_rows()]))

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
                    with nullcontext() if nested else self.settings(self._settings):
                        yield
            finally:
                self._inside = nested

    @contextmanager
    def settings(self, ours: Mapping[str, str]) -> Iterator[None]:
        """Inside a transaction. They outlast a savepoint that succeeds, so they are put back."""
        given = "unnest(?::text[], ?::text[]) AS given(n, v)"
        query = f"SELECT current_setting(n), set_config(n, v, true) FROM {given}"
        theirs = [old for old, _ in self.fetch(query, [list(ours), list(ours.values())])]
        yield
        self.run(query, [list(ours), theirs])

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

    def creation_path(self, path: Path) -> Path:
        ((database, schema),) = self.fetch("SELECT current_database(), current_schema()")
        if len(path) > 1:
            return path[1:] if path[:-2] == (database,) else path
        if schema is None:
            raise InputError(f"no schema of the search_path exists; put one before {path[0]}")
        return (schema, *path)

    def search_path(self) -> str:
        return str(self.fetch("SHOW search_path")[0][0])

    @contextmanager
    def searching(self, search_path: str | None) -> Iterator[None]:
        with self.transaction(), self.settings({"search_path": search_path or self.search_path()}):
            yield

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
        outputs = ", ".join(map(_copied, names, types.values()))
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

    # -- What rests on what

    def reads(self, table: Table, relation: Relation) -> bool:
        import sqlglot

        from sqlrules.syntax.scanning import tables_in

        query = self.sql(table.select([sqlglot.exp.Star()], limit=1))
        readers = self.fetch(load_sql("postgres/readers"), [self.quote(*relation.path)])
        for parts in tables_in(sqlglot.parse_one(query, dialect=self.dialect_name)):
            path = tuple(p.name if p.quoted else self.dialect.folded(p.name) for p in parts)
            if (named := self.find(path)) and named.path in readers:
                return True
        # What functions read shows only when they run, as they do anyway to fill a table.
        return relation.is_view and self._writer.is_read_by(query, relation)

    def losses(self, relation: Relation) -> Iterable[str]:
        found = self.fetch(load_sql("postgres/losses"), [self.quote(*relation.path)])
        return [clause for (clause,) in found]

    def hides_rows(self, table: Relation) -> bool:
        return bool(
            self.fetch("SELECT row_security_active(?::text)", [self.quote(*table.path)])[0][0]
        )

    # -- Writing

    def create_table(
        self, path: Path, query: Node, added: Mapping[str, Node], *, replace: Relation | None
    ) -> None:
        if replace is None:
            super().create_table(path, query, added, replace=None)
        else:
            self._writer.replace_table(replace, query, added)

    def set_columns(self, table: Relation, update: InPlace) -> None:
        self._writer.set_columns(table, update)

    def create_view(
        self,
        path: Path,
        query: Node,
        added: Mapping[str, Node],
        *,
        replace: Relation | None,
        recipe: str | None,
    ) -> None:
        self._writer.create_view(path, query, added, replace, recipe)

    def _recipes(self) -> Iterable[tuple[Path, str]]:
        found = self.fetch(load_sql("postgres/our_views"), [OUR_VIEW])
        return [((schema, name), note.removeprefix(OUR_VIEW)) for schema, name, note in found]

    def why_not_ours(self, view: OurView) -> str | None:
        return self._writer.why_not_ours(view)

    def view_source(self, view: OurView) -> Path:
        return self._writer.view_source(view)

    def rebuild_view(self, view: OurView, query: Node, added: Mapping[str, Node]) -> None:
        self._writer.rebuild_view(view, query, added)


def _copied(name: str, type_name: str) -> str:
    """A column in the text that DuckDB reads as the same values of that type."""
    if type_name in ("DATE", "TIMESTAMP", "TIMESTAMPTZ"):
        # DuckDB wants the era after the date, and takes one after the time for a time zone.
        before_christ = rf"regexp_replace({name}::text, '^(\S+)(.*) BC$', '\1 (BC)\2')"
        return f"CASE WHEN {name} < '0001-01-01' THEN {before_christ} ELSE {name}::text END"
    # COPY writes a boolean as t, where a cast writes true.
    return f"{name}::text" if type_name == "VARCHAR" else name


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
