"""From what a user names or passes to an `Engine`."""

import os
from pathlib import Path
from typing import Literal

import duckdb

from sqlrules.engines.base import Engine
from sqlrules.engines.duckdb import DuckDBEngine
from sqlrules.errors import EngineError, InputError, NotFoundError

Mode = Literal["read", "write", "create"]

MEMORY = ":memory:"


def engine_for(connection: object) -> Engine:
    """Wrap a caller's connection."""
    if isinstance(connection, Engine):
        return connection
    if isinstance(connection, duckdb.DuckDBPyConnection):
        return DuckDBEngine(connection)
    raise InputError(
        "expected a duckdb, sqlite3 or psycopg connection or a SparkSession, "
        f"not {type(connection).__name__}"
    )


def local_engine(beside: Engine) -> DuckDBEngine:
    """A DuckDB for reading files: the engine itself if it is one, or else a new one in memory."""
    return beside if isinstance(beside, DuckDBEngine) else open_duckdb()


def exists(database: str) -> bool:
    """Whether there is something to connect to, as far as can be told without connecting."""
    return "://" in database or database == MEMORY or os.path.exists(database)


def connect(
    database: str, mode: Mode, *, threads: int | None = None, memory_limit: str | None = None
) -> Engine:
    """Open the DB of a command line. The last two settings are DuckDB's."""
    if database != MEMORY:
        _check_file(Path(database), mode)
    return open_duckdb(database, mode, threads=threads, memory_limit=memory_limit)


def open_duckdb(
    database: str = MEMORY,
    mode: Mode = "create",
    *,
    threads: int | None = None,
    memory_limit: str | None = None,
) -> DuckDBEngine:
    given = {"threads": threads, "memory_limit": memory_limit}
    config = {key: str(value) for key, value in given.items() if value}
    config["autoinstall_known_extensions"] = "false"
    # So that older clients can open a file that we create.
    config["storage_compatibility_version"] = "v1.0.0"
    read_only = mode == "read" and database != MEMORY
    # An absolute path is never taken for a prefix such as `md:`.
    path = database if database == MEMORY else os.path.abspath(database)
    try:
        connection = duckdb.connect(path, read_only=read_only, config={**config})
    except duckdb.Error as error:
        raise EngineError(f"cannot open {database}: {DuckDBEngine.explain_error(error)}") from error
    engine = DuckDBEngine(connection)
    engine.run("SET enable_progress_bar = false")
    return engine


def _check_file(path: Path, mode: Mode) -> None:
    if not path.exists():
        if mode != "create":
            raise NotFoundError(f"no database file {str(path)!r}; learn and import create one")
        return
    with path.open("rb") as file:
        header = file.read(16)
    # DuckDB would open a CSV file as a database in memory, and the model would be lost.
    if header[8:12] != b"DUCK":
        raise InputError(f"{path} is not a DuckDB or SQLite file; the database comes before TABLE")
    if mode != "read" and not os.access(path, os.W_OK):
        raise EngineError(f"{path} is read-only; keep models elsewhere with --store FILE")
