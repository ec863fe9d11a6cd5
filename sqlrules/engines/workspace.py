"""The private in-memory DuckDB in which coded cases are searched and counts are summed.

It is apart from the user's connection, so its table names and settings are ours alone, and an
interrupted run leaves nothing behind.
"""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from copy import copy
from tempfile import TemporaryDirectory
from typing import Self

import duckdb

from sqlrules.engines.duckdb import DuckDBEngine, new_connection


class Workspace(DuckDBEngine):
    def __init__(self, threads: int | None = None, memory_limit: str | None = None) -> None:
        self._spill = TemporaryDirectory(prefix="sqlrules-")
        self._spare: list[duckdb.DuckDBPyConnection] = []
        spill = self._spill.name
        super().__init__(new_connection(":memory:", threads, memory_limit, temp_directory=spill))

    def create(self, table: str, types: Mapping[str, str]) -> None:
        columns = ", ".join(f"{name} {type_name}" for name, type_name in types.items())
        self.run(f"CREATE OR REPLACE TABLE {table} ({columns})")

    @contextmanager
    def spare_connection(self) -> Iterator[duckdb.DuckDBPyConnection]:
        """One that no other thread is using, so that a query can run beside theirs."""
        try:
            connection = self._spare.pop()
        except IndexError:
            connection = self.connection.cursor()
        try:
            yield connection
        finally:
            self._spare.append(connection)

    def branch(self, schema: str) -> "Workspace":
        """A connection for another thread. It sees these tables, and makes its own in `schema`."""
        branch = copy(self)
        branch.connection = self.connection.cursor()
        branch.run(f"CREATE SCHEMA {schema}; SET search_path = '{schema},main'")
        branch.run("SET enable_progress_bar = false")
        return branch

    def close(self) -> None:
        for connection in self._spare:
            connection.close()
        super().close()
        self._spill.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
