"""PostgreSQL, through psycopg."""

import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from itertools import count
from tempfile import TemporaryDirectory
from typing import Any, Self

import psycopg
from psycopg.conninfo import conninfo_to_dict
from psycopg.pq import TransactionStatus
from psycopg.rows import tuple_row

from sqlrules.engines.base import ADDED_COLUMN, Engine, Path, Receiver, Relation, Row
from sqlrules.engines.passwords import concealed
from sqlrules.errors import EngineError, InputError
from sqlrules.model.column import Column
from sqlrules.queries import load_sql
lazy from sqlrules.syntax.nodes import Node, Select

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
    connection: psycopg.Connection[Any]
    driver_errors = (psycopg.Error,)
    steadying = "commit first, so that sqlrules can take a snapshot, or use REPEATABLE READ"

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self.connection = connection
        self._inside = False  # a transaction of ours
        self._settings = _SETTINGS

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

    def cursor(self) -> psycopg.RawCursor[Row]:
        """It gives tuples whatever the connection's factories are, and takes `%` as it is."""
        return psycopg.RawCursor(self.connection, row_factory=tuple_row)

    @contextmanager
    def scope(self, sql: str | None = None) -> Iterator[None]:
        """Around any use of a cursor, which needs our settings."""
        with self.translated_errors(sql), nullcontext() if self._inside else self.transaction():
            yield

    def _batches(self, sql: str, parameters: Sequence[Any]) -> Iterator[list[Row]]:
        if parameters:
            numbers = count(1)
            sql = re.sub(r"\?", lambda _: f"${next(numbers)}", sql)
        with self.cursor() as cursor:
            # The transaction ends before the first batch, in case the reader stops early.
            with self.scope(sql):
                cursor.execute(sql, parameters or None, prepare=False)
            while cursor.description and (batch := cursor.fetchmany(self.batch_rows)):
                yield batch

    def result(self, query: Node) -> psycopg.Cursor[Any]:
        sql = self.sql(query)
        with self.scope(sql):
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

    def version_of(self, rows: Select, relation: Relation | None) -> object:
        """A caller's transaction may be at a level that holds nothing, and cannot be raised."""
        if not self.scalar("SHOW transaction_isolation").startswith("read"):
            return None
        read, digest = rows, "hashtextextended(ROW(t.*)::text, 0)"
        if relation and not relation.is_view:
            # An update gives a row a new xmin, which is much quicker to read than its values.
            *_, innermost = rows.find_all(type(rows))
            read, digest = innermost.select("xmin", append=False), "xmin::text::bigint"
        try:
            with self.transaction():
                return self.fetch(f"SELECT count(*), sum({digest}) FROM ({self.sql(read)}) AS t")
        except EngineError:
            # The role may read only some of the columns.
            return self.fetch(rows.select("count(*)", append=False))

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

    # -- The catalog

    def find(self, path: Path) -> Relation | None:
        found = self.fetch(load_sql("postgres/relation"), [*(None, None, *path)[-3:]])
        return Relation(found[0][:2], is_view=found[0][2]) if found else None

    def _columns(self, found: Path) -> Iterator[Column]:
        columns = self.fetch(load_sql("postgres/columns"), [self.quote(*found)])
        for name, native, base, full, levels, key, comment in columns:
            type_name = "VARCHAR" if levels else _type_name(base, full)
            yield Column(name, type_name, native, tuple(levels), key, comment == ADDED_COLUMN)

    def table_names(self) -> list[str]:
        found = self.fetch(
            "SELECT oid::regclass::text FROM pg_class WHERE relkind IN ('r', 'p', 'f', 'v', 'm')"
            " AND relnamespace::regnamespace::text !~ '^(pg_|information_schema$|sqlrules$)'"
        )
        return sorted(name for (name,) in found)

    def pull(self, query: Node, workspace: Receiver, table: str, types: Mapping[str, str]) -> None:
        names = [f"c{index}" for index in range(len(types))]
        outputs = ", ".join(map(_copied, names, types.values(), strict=True))
        rows = f"SELECT {outputs} FROM ({self.sql(query)}) AS pulled({', '.join(names)})"
        workspace.create(table, types)
        with TemporaryDirectory(prefix="sqlrules-") as folder:
            longest = 0
            with (
                open(f"{folder}/rows.csv", "wb") as file,
                self.scope(rows),
                self.cursor().copy(f"COPY ({rows}) TO STDOUT (FORMAT csv, NULL '\\N')") as copy,
            ):
                for line in copy:
                    longest = max(longest, file.write(line))
            columns = dict(zip(names, types.values(), strict=True))
            parameters = [file.name, columns, max(2 * longest, _LINE_BYTES)]
            workspace.run(f"INSERT INTO {table} {load_sql('postgres/read_copy')}", parameters)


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
