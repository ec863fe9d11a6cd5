"""The private in-memory DuckDB in which coded cases are searched and counts are summed.

It is apart from the user's connection, so its table names and settings are ours alone, and an
interrupted run leaves nothing behind.
"""

from collections.abc import Mapping
from copy import copy
from string import Template
from tempfile import TemporaryDirectory
from typing import Any, Self

import duckdb

from sqlrules.engines.duckdb import DuckDBEngine, new_connection


class Workspace(DuckDBEngine):
    def __init__(self, threads: int | None = None, memory_limit: str | None = None) -> None:
        self._spill = TemporaryDirectory(prefix="sqlrules-")
        self._spare: list[duckdb.DuckDBPyConnection] = []
        self.idle_threads = 0
        spill = self._spill.name
        super().__init__(new_connection(":memory:", threads, memory_limit, temp_directory=spill))

    def create(self, table: str, types: Mapping[str, str]) -> None:
        columns = ", ".join(f"{name} {type_name}" for name, type_name in types.items())
        self.run(f"CREATE OR REPLACE TABLE {table} ({columns})")

    def use_one_thread(self) -> None:
        """Run each query on one thread, which leaves the others to queries of the caller's."""
        ((threads,),) = self.fetch("SELECT current_setting('threads')")
        self.idle_threads = threads - 1
        self.run("SET threads = 1")

    def use_all_threads(self) -> None:
        self.run(f"SET threads = {self.idle_threads + 1}; RESET disabled_optimizers")
        self.idle_threads = 0

    def arrays(self, sql: str, tables: Mapping[str, Mapping[str, Any]]) -> Mapping[str, Any]:
        """A query's columns in NumPy, from any thread. It reads each of `tables` as `$name`."""
        # DuckDB finds these among our variables, at a fraction of the cost of registering them.
        table_0, table_1, table_2 = [*tables.values(), None, None, None][:3]  # noqa: RUF059
        sql = Template(sql).substitute({name: f"table_{i}" for i, name in enumerate(tables)})
        try:
            connection = self._spare.pop()
        except IndexError:
            connection = self.connection.cursor()
        try:
            with self.translated_errors(sql):
                return connection.execute(sql).fetchnumpy()
        finally:
            self._spare.append(connection)

    def branch(self, schema: str) -> Workspace:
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
