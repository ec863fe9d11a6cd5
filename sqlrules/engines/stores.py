"""How a database keeps the store's tables. What is in them is for `sqlrules.store` to say."""

from collections.abc import Mapping, Sequence
from typing import ClassVar

from sqlrules.engines.base import STORE_TABLES, Engine, Path, Row
lazy from sqlrules.engines.duckdb import DuckDBEngine
lazy from sqlrules.engines.postgres import PostgresEngine


class Store:
    """Tables in the schema `sqlrules`. A change is `begin`, then `replace`, in one transaction."""

    has_macros: ClassVar[bool] = False

    def __init__(self, engine: Engine) -> None:
        self.engine = engine

    def table(self, name: str) -> str:
        """How SQL names one of its tables."""
        return f"sqlrules.{name}"

    def exists(self) -> bool:
        return self.engine.find(("sqlrules", "models")) is not None

    def reserves(self, path: Path) -> bool:
        """Whether a table with this full path would be in the store."""
        return len(path) > 1 and path[-2].lower() == "sqlrules"

    def begin(self, tables: Mapping[str, str]) -> None:
        """Create what is missing, given each table's column definitions."""
        if (schema := self.table("")).endswith("."):
            self.engine.run(f"CREATE SCHEMA IF NOT EXISTS {schema[:-1]}")
        for name, columns in tables.items():
            self.engine.run(f"CREATE TABLE IF NOT EXISTS {self.table(name)} ({columns})")

    def replace(self, old: str, new: str, rows: Mapping[str, Sequence[Row]]) -> None:
        """Make `rows`, by table, all that it holds of a model, whose name may change its case."""
        for name in STORE_TABLES:
            self.engine.run(f"DELETE FROM {self.table(name)} WHERE model IN (?, ?)", [old, new])
            if rows.get(name):
                self._insert(self.table(name), rows[name])

    def _insert(self, table: str, rows: Sequence[Row]) -> None:
        for row in rows:
            self.engine.run(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)


class DuckDBStore(Store):
    engine: DuckDBEngine
    has_macros = True

    def table(self, name: str) -> str:
        # In a file called sqlrules.duckdb, `sqlrules.x` could mean the catalog or the schema.
        prefix = "sqlrules." if self.engine.database.lower() == "sqlrules" else ""
        return f"{prefix}sqlrules.{name}"

    def exists(self) -> bool:
        found = self.engine.fetch(
            "SELECT 1 FROM duckdb_tables() WHERE database_name = current_database()"
            " AND schema_name = 'sqlrules' AND table_name = 'models'"
        )
        return bool(found)

    def _insert(self, table: str, rows: Sequence[Row]) -> None:
        self.engine.insert(table, rows)


class SQLiteStore(Store):
    """SQLite has no schemas within a file, so its tables have a prefix."""

    def table(self, name: str) -> str:
        return f"main.sqlrules_{name}"

    def exists(self) -> bool:
        return self.engine.find(("main", "sqlrules_models")) is not None

    def reserves(self, path: Path) -> bool:
        return path[-1].lower() in (f"sqlrules_{name}" for name in STORE_TABLES)


class PostgresStore(Store):
    engine: PostgresEngine

    def reserves(self, path: Path) -> bool:
        # For a role called sqlrules, that schema is also where its new tables go.
        return super().reserves(path) and path[-1] in STORE_TABLES

    def begin(self, tables: Mapping[str, str]) -> None:
        self.engine.run(f"SELECT pg_advisory_xact_lock({int.from_bytes(b'sqlrules')})")
        # IF NOT EXISTS would need the right to create, even where there is nothing to create.
        if not self.engine.fetch("SELECT 1 FROM pg_namespace WHERE nspname = 'sqlrules'"):
            self.engine.run("CREATE SCHEMA sqlrules")
        for name, columns in tables.items():
            if self.engine.find(("sqlrules", name)) is None:
                # A caller's REPEATABLE READ transaction cannot see another writer's model.
                key = ", PRIMARY KEY (model)" if name == "models" else ""
                self.engine.run(f"CREATE TABLE {self.table(name)} ({columns}{key})")

    def _insert(self, table: str, rows: Sequence[Row]) -> None:
        with self.engine.scope(), self.engine.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for row in rows:
                copy.write_row(row)
