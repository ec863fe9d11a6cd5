"""What sqlrules needs from a database.

Importing this module must not import sqlglot: commands that only read the store start without it.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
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
STORE_TABLES = ("models", "rules", "conditions")

# What we made is recorded on the thing itself, as its comment, so that the record follows a
# rename and ends with a drop. A list in the store could come to name a user's own column or view.
ADDED_COLUMN = "added by sqlrules classify"
OUR_VIEW = "rebuilt by sqlrules: "


def draft_name() -> str:
    """A name for a table that is still being written."""
    from uuid import uuid4

    return f"sqlrules_{uuid4().hex}"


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
    workspace_settings: tuple[int | None, str | None] = (None, None)  # threads and memory limit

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

    @classmethod
    def explain_error(cls, error: Exception) -> str:
        """The driver's complaint as one line."""
        return str(error).strip().partition("\n")[0]

    @abstractmethod
    def transaction(self) -> AbstractContextManager[None]:
        """All or nothing. It nests, and it never commits a transaction that the caller began."""

    def snapshot(self) -> AbstractContextManager[None]:
        """Reads that all see the same data, whatever other connections write meanwhile."""
        return self.transaction()

    @abstractmethod
    def close(self) -> None: ...

    # -- The catalog

    @abstractmethod
    def describe(self, path: Path) -> Relation | None:
        """The table or view of that name, with its full path, or None."""

    def find(self, path: Path) -> Relation | None:
        """`describe`, for a caller that needs no columns."""
        return self.describe(path)

    @abstractmethod
    def table_names(self) -> list[str]:
        """Names to suggest when one is not found."""

    def store_table(self, name: str) -> str:
        """How SQL names one of the store's tables."""
        return f"sqlrules.{name}"

    def is_in_store(self, path: Path) -> bool:
        return len(path) > 1 and path[-2].lower() == "sqlrules"

    @abstractmethod
    def has_store(self) -> bool: ...

    def create_store(self, tables: Mapping[str, str]) -> None:
        """Create what is missing of the store, given each table's column definitions.

        Every change to the store starts with this, inside its transaction.
        """
        self.run(f"CREATE SCHEMA IF NOT EXISTS {self.store_table('').removesuffix('.')}")
        for name, columns in tables.items():
            self.run(f"CREATE TABLE IF NOT EXISTS {self.store_table(name)} ({columns})")

    def replace_rows(self, name: str, model: str, rows: Sequence[Row]) -> None:
        """Make `rows` all that a store table holds for one model."""
        self.run(f"DELETE FROM {self.store_table(name)} WHERE model = ?", [model])
        if rows:
            self.insert(self.store_table(name), rows)

    def insert(self, table: str, rows: Sequence[Row]) -> None:
        """Append rows to a table, given its name as SQL."""
        for row in rows:
            self.run(f"INSERT INTO {table} VALUES ({', '.join('?' * len(row))})", row)

    # -- Whole-table passes

    def open_workspace(self) -> Workspace:
        from sqlrules.engines.workspace import Workspace

        return Workspace(*self.workspace_settings)

    def pull(self, query: Node, workspace: Workspace, table: str, types: Mapping[str, str]) -> None:
        """Copy a query's result to a new workspace table, with these column names and types."""
        workspace.create(table, types)
        for batch in self.stream(query):
            workspace.insert(table, batch)

    @abstractmethod
    def result(self, query: Node) -> Any:
        """A query's result in the form that this engine's users expect."""

    # -- Writing. `added` gives the name and type of each column that classification adds.

    def create_table(
        self, path: Path, query: Node, added: Mapping[str, Node], *, replace: Relation | None
    ) -> None:
        """Create a table from a query, all or nothing, in place of `replace` if there is one."""
        with self.transaction():
            if replace is None:
                self.run(f"CREATE TABLE {self.quote(*path)} AS {self.sql(query)}")
            else:
                # The query may read the table that it replaces, through a view.
                draft = self.quote(*path[:-1], draft_name())
                self.run(f"CREATE TABLE {draft} AS {self.sql(query)}")
                self.drop(replace)
                self.run(f"ALTER TABLE {draft} RENAME TO {self.quote(path[-1])}")
            self.mark_added(path, added)

    def create_view(
        self,
        path: Path,
        query: Node,
        added: Mapping[str, Node],
        *,
        replace: Relation | None,
        recipe: str | None,
    ) -> None:
        """Create a view, all or nothing. With a `recipe`, `our_views` will list it."""
        with self.transaction():
            if replace is not None:
                self.drop(replace)
            self.run(f"CREATE VIEW {self.quote(*path)} AS {self.sql(query)}")
            self.mark_added(path, added)
            if recipe is not None:
                self.comment(f"VIEW {self.quote(*path)}", OUR_VIEW + recipe)

    @abstractmethod
    def our_views(self) -> list[tuple[Path, str]]:
        """Each view that was created with a recipe, and that recipe."""

    def drop(self, relation: Relation) -> None:
        self.run(f"DROP {'VIEW' if relation.is_view else 'TABLE'} {self.quote(*relation.path)}")

    def set_columns(self, table: Relation, update: InPlace) -> None:
        """Add or refresh columns of a table, all or nothing, keeping all else about it."""
        target = self.quote(*table.path)
        with self.transaction():
            for name in update.drop:
                self.run(f"ALTER TABLE {target} DROP COLUMN {self.quote(name)}")
            self.add_columns(table.path, update.add)
            self.update_rows(table, update)

    def has_type(self, column: Column, type_node: Node) -> bool:
        """Whether a column that we added earlier can hold values of this type as it is."""
        from sqlglot import exp

        declared = exp.DataType.build(column.native, dialect=self.dialect_name, udt=True)
        return self.sql(declared) == self.sql(type_node.copy())

    def add_columns(self, path: Path, added: Mapping[str, Node]) -> None:
        for name, type_node in added.items():
            definition = f"{self.quote(name)} {self.sql(type_node.copy())}"
            self.run(f"ALTER TABLE {self.quote(*path)} ADD COLUMN {definition}")
        self.mark_added(path, added)

    def update_rows(self, table: Relation, update: InPlace) -> None:
        names = ", ".join(map(self.quote, update.names))
        where = f" WHERE {self.sql(update.where)}" if update.where else ""
        values = self.sql(update.for_row(table.path[-1]))
        self.run(f"UPDATE {self.quote(*table.path)} SET ({names}) = ({values}){where}")

    def mark_added(self, path: Path, names: Iterable[str]) -> None:
        """Make `describe` report these columns as added."""
        for name in names:
            self.comment(f"COLUMN {self.quote(*path)}.{self.quote(name)}", ADDED_COLUMN)

    def comment(self, subject: str, text: str) -> None:
        from sqlrules.syntax import nodes

        self.run(f"COMMENT ON {subject} IS {self.sql(nodes.string(text))}")


@dataclass(frozen=True)
class InPlace:
    """New values for some columns of a table, in either form that an UPDATE may need."""

    names: Sequence[str]  # the columns to set, in the order that both queries give them
    drop: Sequence[str]  # columns of ours to remove first
    add: Mapping[str, Node]  # columns to add then, with their types
    where: Node | None  # the rows to update, over the table's own columns
    # Given the table's alias: a one-row query that is correlated with its row.
    for_row: Callable[[str], Node]
    # Given a pseudo-column such as `rowid`: a query of it and the values, for all those rows.
    by_key: Callable[[str], Node]
