"""What sqlrules needs from a database.

Importing this module must not import sqlglot: commands that only read the store start without it.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from sqlrules.errors import EngineError
from sqlrules.model.column import Column

if TYPE_CHECKING:
    from sqlrules.engines.workspace import Workspace
    from sqlrules.syntax.dialects import Dialect
    from sqlrules.syntax.nodes import Node

Row = tuple[Any, ...]
Path = tuple[str, ...]

BATCH_ROWS = 10_000


@dataclass(frozen=True)
class Relation:
    """A table or view that exists."""

    path: Path
    columns: tuple[Column, ...]
    is_view: bool = False


class Engine(ABC):
    """One connection. Statements are sqlglot nodes, or our own text with `?` parameters."""

    dialect_name: ClassVar[str]
    driver_errors: tuple[type[Exception], ...]

    @cached_property
    def dialect(self) -> Dialect:
        from sqlrules.syntax.dialects import dialect_named

        return dialect_named(self.dialect_name)

    # -- Statements

    @abstractmethod
    def _batches(self, sql: str, parameters: Sequence[Any]) -> Iterator[list[Row]]:
        """Run one statement and give its rows, if it has any, a batch at a time."""

    def stream(self, query: Node | str, parameters: Sequence[Any] = ()) -> Iterator[list[Row]]:
        sql = self.sql(query)
        with self.translated_errors(sql):
            yield from self._batches(sql, parameters)

    def fetch(self, query: Node | str, parameters: Sequence[Any] = ()) -> list[Row]:
        return [row for batch in self.stream(query, parameters) for row in batch]

    def run(self, statement: Node | str, parameters: Sequence[Any] = ()) -> None:
        self.fetch(statement, parameters)

    def sql(self, statement: Node | str) -> str:
        return statement if isinstance(statement, str) else self.dialect.render(statement)

    def quote(self, *path: str) -> str:
        from sqlrules.syntax import nodes

        return self.sql(nodes.table(path))

    @contextmanager
    def translated_errors(self, sql: str | None = None) -> Iterator[None]:
        try:
            yield
        except self.driver_errors as error:
            raise EngineError(self.explain_error(error), sql) from error

    def explain_error(self, error: Exception) -> str:
        """The driver's complaint as one line."""
        return str(error).strip().partition("\n")[0]

    @abstractmethod
    def transaction(self) -> AbstractContextManager[None]:
        """All or nothing. It nests, and it never commits a transaction that the caller began."""

    @abstractmethod
    def close(self) -> None: ...

    # -- The catalog

    @abstractmethod
    def describe(self, path: Path) -> Relation | None:
        """The table or view of that name, with its full path, or None."""

    @abstractmethod
    def table_names(self) -> list[str]:
        """Names to suggest when one is not found."""

    def store_table(self, name: str) -> str:
        """How SQL names one of the store's tables."""
        return f"sqlrules.{name}"

    @abstractmethod
    def has_store(self) -> bool: ...

    def create_store(self, tables: Mapping[str, str]) -> None:
        """Create what is missing of the store, given each table's column definitions."""
        self.run("CREATE SCHEMA IF NOT EXISTS sqlrules")
        for name, columns in tables.items():
            self.run(f"CREATE TABLE IF NOT EXISTS {self.store_table(name)} ({columns})")

    def replace_rows(self, name: str, model: str, rows: Sequence[Row]) -> None:
        """Make `rows` all that a store table holds for one model."""
        self.run(f"DELETE FROM {self.store_table(name)} WHERE model = ?", [model])
        if rows:
            self.insert(self.store_table(name), rows)

    @abstractmethod
    def insert(self, table: str, rows: Sequence[Row]) -> None:
        """Append rows to a table, given its name as SQL."""

    # -- Whole-table passes

    def open_workspace(self) -> Workspace:
        from sqlrules.engines.workspace import Workspace

        return Workspace()

    def pull(self, query: Node, workspace: Workspace, table: str, types: Mapping[str, str]) -> None:
        """Copy a query's result to a new workspace table, with these column names and types."""
        workspace.create(table, types)
        for batch in self.stream(query):
            workspace.insert(table, batch)

    def result(self, query: Node) -> Any:
        """A query's result in the form that this engine's users expect."""
        raise NotImplementedError

    def create_table(self, path: Path, query: Node, *, replace: Relation | None) -> None:
        """Create a table from a query, all or nothing, in place of `replace` if there is one."""
        from uuid import uuid4

        with self.transaction():
            if replace is None:
                self.run(f"CREATE TABLE {self.quote(*path)} AS {self.sql(query)}")
                return
            # The query may read the table that it replaces.
            draft = self.quote(*replace.path[:-1], f"sqlrules_{uuid4().hex}")
            self.run(f"CREATE TABLE {draft} AS {self.sql(query)}")
            self.drop(replace)
            self.run(f"ALTER TABLE {draft} RENAME TO {self.quote(replace.path[-1])}")

    def create_view(self, path: Path, query: Node, *, replace: Relation | None) -> None:
        with self.transaction():
            if replace is not None:
                self.drop(replace)
            self.run(f"CREATE VIEW {self.quote(*path)} AS {self.sql(query)}")

    def drop(self, relation: Relation) -> None:
        self.run(f"DROP {'VIEW' if relation.is_view else 'TABLE'} {self.quote(*relation.path)}")

    def set_columns(self, table: Relation, update: InPlace) -> None:
        """Add or refresh columns of a table, all or nothing, keeping all else about it."""
        from sqlglot import exp

        from sqlrules.syntax import nodes

        with self.transaction():
            self.add_columns(table, update.types)
            names = self.sql(exp.Tuple(expressions=[nodes.name(name) for name in update.types]))
            where = f" WHERE {self.sql(update.where)}" if update.where else ""
            values = self.sql(update.for_row(table.path[-1]))
            self.run(f"UPDATE {self.quote(*table.path)} SET {names} = ({values}){where}")

    def add_columns(self, table: Relation, types: Mapping[str, Node]) -> None:
        existing = {column.name for column in table.columns}
        for name, type_node in types.items():
            if name not in existing:
                definition = f"{self.quote(name)} {self.sql(type_node)}"
                self.run(f"ALTER TABLE {self.quote(*table.path)} ADD COLUMN {definition}")


class InPlace(ABC):
    """New values for some columns of a table, in either form that an UPDATE may need."""

    types: Mapping[str, Node]  # the columns, in the order that both queries give them
    where: Node | None  # the rows to update, over the table's own columns

    @abstractmethod
    def for_row(self, alias: str) -> Node:
        """A one-row query, correlated with the row of the table called `alias`."""

    @abstractmethod
    def by_key(self, key: str) -> Node:
        """A query of a pseudo-column such as `rowid`, and then the values, for all those rows."""
