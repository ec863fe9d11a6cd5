"""The private in-memory DuckDB in which coded cases are searched and counts are summed.

It is apart from the user's connection, so its table names and settings are ours alone, and an
interrupted run leaves nothing behind.
"""

from collections.abc import Mapping
from copy import copy
from tempfile import TemporaryDirectory
from typing import Self

import duckdb

from sqlrules.engines.duckdb import DuckDBEngine


class Workspace(DuckDBEngine):
    def __init__(self, threads: int | None = None, memory_limit: str | None = None) -> None:
        self._spill = TemporaryDirectory(prefix="sqlrules-")
        given = {"threads": threads, "memory_limit": memory_limit}
        config = {key: str(value) for key, value in given.items() if value}
        config |= {"temp_directory": self._spill.name, "autoinstall_known_extensions": "false"}
        super().__init__(duckdb.connect(config={**config}))
        self.run("SET enable_progress_bar = false")

    def create(self, table: str, types: Mapping[str, str]) -> None:
        columns = ", ".join(f"{name} {type_name}" for name, type_name in types.items())
        self.run(f"CREATE OR REPLACE TABLE {table} ({columns})")

    def branch(self, schema: str) -> "Workspace":
        """A connection for another thread. It sees these tables, and makes its own in `schema`."""
        branch = copy(self)
        branch.connection = self.connection.cursor()
        branch.run(f"CREATE SCHEMA {schema}; SET search_path = '{schema},main'")
        branch.run("SET enable_progress_bar = false")
        return branch

    def close(self) -> None:
        super().close()
        self._spill.cleanup()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
