"""What sqlrules needs from a database.

Importing this module must not import sqlglot: commands that only read the store start without it.
"""

from __future__ import annotations

import json
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar

from sqlrules.errors import EngineError, InputError, OptionError
from sqlrules.model.column import Column

if TYPE_CHECKING:
    from sqlrules.engines.table import Table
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
_RECIPE = {"model", "table", "where", "voting", "answers"}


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

    @property
    def name(self) -> str:
        return ".".join(self.path)


@dataclass(frozen=True)
class OurView:
    """A view that `classify` made from a stored model, and the recipe to make it again."""

    path: Path
    recipe: Mapping[str, Any]

    @property
    def table(self) -> Path:
        """The name that its table had then."""
        return tuple(self.recipe["table"])

    @property
    def name(self) -> str:
        return ".".join(self.path)

    def over(self, table: Relation) -> OurView:
        return OurView(self.path, {**self.recipe, "table": table.path})


def reads_error(relation: Relation) -> OptionError:
    return OptionError(
        f"cannot replace {relation.name}, because the rows to classify are read from it; "
        "choose another name"
    )


class Engine(ABC):
    """One connection. Statements are sqlglot nodes, or our own text with `?` parameters."""

    dialect_name: ClassVar[str]
    is_cluster: ClassVar[bool] = False
    driver_errors: tuple[type[Exception], ...]
    steadying = "try again when nothing writes to it, or use a copy"  # where `version_of` moved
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

    def version_of(self, table: Table) -> object:
        """Inside `snapshot`: a value that changes with whatever rows the snapshot cannot hold."""
        return None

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
    def creation_path(self, path: Path) -> Path:
        """The full path of the table that CREATE TABLE would make under this name."""

    def database_of(self, path: Path) -> Path:
        """The start of a full path that a view within it can leave out."""
        return path[:-2]

    def search_path(self) -> str | None:
        """Where names are looked up now, on an engine whose views keep what they meant then."""
        return None

    def searching(self, search_path: str | None) -> AbstractContextManager[None]:
        """Look names up as an earlier `search_path` did."""
        return nullcontext()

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

    @contextmanager
    def held(self, query: Node, alias: str) -> Iterator[Node]:
        """Something to select a query's rows from, many times over.

        It is a temporary table where one is always allowed. A warehouse may be read-only, so there
        it is a subquery called `alias`, which each pass runs again.
        """
        from sqlrules.syntax import nodes

        yield nodes.subquery(query, alias)

    @abstractmethod
    def result(self, query: Node) -> Any:
        """A query's result in the form that this engine's users expect."""

    # -- What rests on what. These relations have full paths.

    @abstractmethod
    def reads(self, table: Table, relation: Relation) -> bool:
        """Whether a table's rows, or its filters, depend on a relation in any way."""

    def files_read(self, table: Table) -> list[str]:
        """Paths and patterns that cover the local files which a table's rows come from."""
        return []

    @abstractmethod
    def losses(self, relation: Relation) -> Iterable[str]:
        """What else would be lost or broken if a relation were dropped, each as a clause."""

    def check_droppable(self, relation: Relation) -> None:
        if loss := next(iter(self.losses(relation)), None):
            raise InputError(f"cannot replace {relation.name}, because {loss}; choose another name")

    def hides_rows(self, table: Relation) -> bool:
        """Whether a table may have rows that this connection cannot see."""
        return False

    # -- Writing. `added` gives the name and type of each column that classification adds.

    def create_table(
        self, path: Path, query: Node, added: Mapping[str, Node], *, replace: Relation | None
    ) -> None:
        """Create a table from a query, all or nothing, in place of `replace` if there is one."""
        with self.transaction():
            if replace is None:
                self.run(f"CREATE TABLE {self.quote(*path)} AS {self.sql(query)}")
            else:
                # In a caller's transaction, a query that fails must not have cost the old table.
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
    def _recipes(self) -> Iterable[tuple[Path, str]]:
        """The full path of each view that was created with a recipe, and that recipe."""

    def our_views(self, model: str) -> list[OurView]:
        """The views that serve the stored model of this name."""
        views = []
        for path, text in self._recipes():
            try:
                recipe = json.loads(text)
                if recipe["model"].casefold() == model.casefold() and recipe.keys() >= _RECIPE:
                    views.append(OurView(path, recipe))
            except (ValueError, TypeError, KeyError, AttributeError):
                continue  # someone rewrote the comment, so the view is no longer ours
        return views

    def why_not_ours(self, view: OurView) -> str | None:
        """The reason to leave a view as it is, if there is one."""
        return None

    def view_source(self, view: OurView) -> Path:
        """The table that a view reads now."""
        return view.table

    def rebuild_view(self, view: OurView, query: Node, added: Mapping[str, Node]) -> None:
        """Give a view a new query over the same inputs, and keep all else about it."""
        old = Relation(view.path, (), is_view=True)
        self.create_view(view.path, query, added, replace=old, recipe=json.dumps(view.recipe))

    def drop(self, relation: Relation) -> None:
        self.run(f"DROP {'VIEW' if relation.is_view else 'TABLE'} {self.quote(*relation.path)}")

    def set_columns(self, table: Relation, update: InPlace) -> None:
        """Add or refresh columns of a table, all or nothing, keeping all else about it."""
        with self.transaction():
            self.alter_and_update(table, update, check=True)

    def alter_and_update(self, table: Relation, update: InPlace, *, check: bool) -> None:
        """With `check`, refuse if the UPDATE skips rows. Nobody else may be writing then."""
        target = self.quote(*table.path)
        asked = self.fetch(f"SELECT count(*) FROM {target}{self._where(update)}") if check else []
        for name in update.drop:
            self.run(f"ALTER TABLE {target} DROP COLUMN {self.quote(name)}")
        self.add_columns(table.path, update.add)
        updated = self.change(self.update_statement(table, update))
        if check and updated < asked[0][0]:
            raise InputError(
                f"only {updated:,} of {asked[0][0]:,} rows of {table.name} could be updated; "
                "check its policies and triggers, narrow --where, or use --into"
            )

    def change(self, statement: str) -> int:
        """Run an UPDATE, and give the number of rows that it changed."""
        return int(self.fetch(statement)[0][0])

    def _where(self, update: InPlace) -> str:
        return f" WHERE {self.sql(update.where)}" if update.where else ""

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

    def update_statement(self, table: Relation, update: InPlace) -> str:
        names = ", ".join(map(self.quote, update.names))
        values = self.sql(update.for_row(table.path[-1]))
        blanks = "".join(f", {self.quote(name)} = NULL" for name in update.blank)
        target = self.quote(*table.path)
        return f"UPDATE {target} SET ({names}) = ({values}){blanks}{self._where(update)}"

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
    blank: Sequence[str]  # columns of ours to set to NULL
    drop: Sequence[str]  # columns of ours to remove first
    add: Mapping[str, Node]  # columns to add then, with their types
    where: Node | None  # the rows to update, over the table's own columns
    # Given the table's alias: a one-row query that is correlated with its row.
    for_row: Callable[[str], Node]
    # Given a pseudo-column such as `rowid`: a query of it and the values, for all those rows.
    by_key: Callable[[str], Node]
