"""From what a user names or passes to an `Engine`, and from an engine to what goes with it."""

import os
import re
import sys
from importlib import import_module
from pathlib import Path
from typing import Any, Literal, cast

from sqlrules.engines.base import Engine, Limits
from sqlrules.engines.duckdb import DuckDBEngine, handles_files, new_connection
from sqlrules.engines.passwords import concealed, is_keyword_string
from sqlrules.engines.stores import Store
from sqlrules.engines.workspace import Workspace
from sqlrules.errors import EngineError, InputError, NotFoundError, OptionError, needs_extra
lazy from sqlrules.engines.writing import Writer

type Mode = Literal["read", "write", "create"]

MEMORY = ":memory:"

_SQLITE_HEADER = b"SQLite format 3\0"
_SQLITE_SUFFIXES = (".sqlite", ".sqlite3")

# Classes go by name, because a driver is slow to import and may not be installed.
_ENGINES = {
    "duckdb.DuckDBPyConnection": "duckdb.DuckDBEngine",
    "sqlite3.Connection": "sqlite.SQLiteEngine",
    "psycopg.Connection": "postgres.PostgresEngine",
    "pyspark.sql.session.SparkSession": "spark.SparkEngine",
    "pyspark.sql.connect.session.SparkSession": "spark.SparkEngine",
}
_SERVERS = {
    "postgres(ql)?": ("postgres.PostgresEngine", "postgres", "psycopg[binary]"),
    "sc": ("spark.SparkEngine", "spark", "pyspark[connect]"),
}
_WRITER_AND_STORE = {
    "duckdb": ("duckdb_writing.DuckDBWriter", "stores.DuckDBStore"),
    "sqlite": ("sqlite_writing.SQLiteWriter", "stores.SQLiteStore"),
    "postgres": ("postgres_writing.PostgresWriter", "stores.PostgresStore"),
    "spark": ("spark_writing.SparkWriter", "spark_store.SparkStore"),
}


def _class(path: str) -> Any:
    module, name = path.split(".")
    return getattr(import_module(f"sqlrules.engines.{module}"), name)


def engine_for(connection: object) -> Engine:
    """Wrap a caller's connection."""
    if isinstance(connection, Engine):
        return connection
    for theirs, ours in _ENGINES.items():
        module, _, name = theirs.rpartition(".")
        # A driver that has not been imported cannot have made the connection.
        if isinstance(connection, getattr(sys.modules.get(module), name, ())):
            return cast(Engine, _class(ours)(connection))
    raise InputError(
        "expected a duckdb, sqlite3 or psycopg connection or a SparkSession, "
        f"not {type(connection).__name__}"
    )


def writer_for(engine: Engine) -> Writer:
    return cast("Writer", _class(_WRITER_AND_STORE[engine.dialect_name][0])(engine))


def store_for(engine: Engine) -> Store:
    return cast(Store, _class(_WRITER_AND_STORE[engine.dialect_name][1])(engine))


def open_workspace(beside: Engine) -> Workspace:
    return Workspace(*beside.limits())


def local_engine(beside: Engine) -> DuckDBEngine:
    """A DuckDB for reading files: the engine itself if it is one, or else a new one in memory."""
    return beside if handles_files(beside) else open_duckdb(limits=beside.limits())


def exists(database: str) -> bool:
    """Whether there is something to connect to, as far as can be told without connecting."""
    return _is_remote(database) or database == MEMORY or os.path.exists(database)


def _is_remote(database: str) -> bool:
    return "://" in database or is_keyword_string(database)


def connect(
    database: str, mode: Mode, *, threads: int | None = None, memory_limit: str | None = None
) -> Engine:
    """Open the DB of a command line. The last two settings are DuckDB's."""
    if _is_remote(database):
        engine = _connect_remote(database, mode)
    elif database != MEMORY and _is_sqlite(Path(database), mode):
        engine = _class("sqlite.SQLiteEngine").open(database, read_only=mode == "read")
    else:
        return open_duckdb(database, mode, (threads, memory_limit))
    engine.given_limits = (threads, memory_limit)
    return engine


def _connect_remote(url: str, mode: Mode) -> Engine:
    for scheme, (engine, extra, package) in _SERVERS.items():
        if re.match(f"{scheme}://", url):
            with needs_extra(extra, package):
                return cast(Engine, _class(engine).open(url, read_only=mode == "read"))
    raise OptionError(
        f"cannot connect to {concealed(url)}; DB is a DuckDB or SQLite file, postgresql://... "
        "or sc://..., and export writes SQL for other databases"
    )


def open_duckdb(
    database: str = MEMORY, mode: Mode = "create", limits: Limits = (None, None)
) -> DuckDBEngine:
    # An absolute path is never taken for a prefix such as `md:`.
    path = database if database == MEMORY else os.path.abspath(database)
    read_only = mode == "read" and database != MEMORY
    # So that older clients can open a file that we create.
    older = {"storage_compatibility_version": "v1.0.0"}
    return DuckDBEngine(new_connection(path, limits[0], limits[1], read_only=read_only, **older))


def _is_sqlite(path: Path, mode: Mode) -> bool:
    """Whether a database file is SQLite's and not DuckDB's. One that cannot serve is refused."""
    named_so = path.suffix.lower() in _SQLITE_SUFFIXES
    if not path.exists():
        if mode != "create":
            raise NotFoundError(f"no database file {str(path)!r}; learn and import create one")
        if path.suffix.lower() in (".csv", ".tsv", ".parquet", ".jsonl", ".xlsx"):
            raise InputError(f"{path} is named like a data file; the database comes before TABLE")
        return named_so
    with path.open("rb") as file:
        header = file.read(16)
    # SQLite leaves a new file empty until its first table.
    is_sqlite = header == _SQLITE_HEADER or (named_so and not header)
    # DuckDB would open a CSV file as a database in memory, and the model would be lost.
    if not is_sqlite and header[8:12] != b"DUCK":
        raise InputError(f"{path} is not a DuckDB or SQLite file, as DB and --store must be")
    if mode != "read" and not os.access(path, os.W_OK):
        raise EngineError(f"{path} is read-only; keep models elsewhere with --store FILE")
    return is_sqlite
