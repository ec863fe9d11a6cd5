"""What sqlrules needs to read from a database. `writing` and `stores` have the other two seams.

Importing an engine must not import sqlglot: commands that only read the store start without it.
"""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Protocol
lazy from uuid import uuid4

from sqlrules.errors import EngineError
from sqlrules.model.column import Column
lazy from sqlrules.syntax import nodes
lazy from sqlrules.syntax.dialects import Dialect, dialect_named
lazy from sqlrules.syntax.nodes import Node, Select

type Row = tuple[Any, ...]
type Path = tuple[str, ...]
type Limits = tuple[int | None, str | None]  # the threads and the memory that a DuckDB may use

STORE_TABLES = ("models", "rules", "conditions")

# What we made is recorded on the thing itself, as its comment, so that the record follows a
# rename and ends with a drop. A list in the store could come to name a user's own column or view.
ADDED_COLUMN = "added by sqlrules classify"


def draft_name() -> str:
    """A name for a table that is still being written."""
    return f"sqlrules_{uuid4().hex}"


@dataclass(frozen=True)
class Relation:
    """A table or view that exists."""

    path: Path
    columns: tuple[Column, ...] = ()
    is_view: bool = False

    @property
    def name(self) -> str:
        return ".".join(self.path)

    @property
    def kind(self) -> str:
        return "VIEW" if self.is_view else "TABLE"


class Receiver(Protocol):
    """The workspace, as `Engine.pull` uses it."""

    def create(self, table: str, types: Mapping[str, str]) -> None: ...
    def insert(self, table: str, rows: Sequence[Row]) -> None: ...
    def insert_arrow(self, table: str, rows: object) -> None: ...
    def run(self, statement: str, parameters: Sequence[Any] = ()) -> None: ...


class Engine(ABC):
    """One connection. Statements are sqlglot nodes, or our own text with `?` parameters.

    With the four abstract methods and a `Dialect`, a table can be learned from and classified.
    """

    dialect_name: ClassVar[str]
    is_cluster: ClassVar[bool] = False
    batch_rows = 10_000
    connection: Any
    driver_errors: tuple[type[Exception], ...]
    steadying = "try again when nothing writes to it, or use a copy"  # where `version_of` moved
    given_limits: Limits = (None, None)

    @abstractmethod
    def _batches(self, sql: str, parameters: Sequence[Any]) -> Iterator[list[Row]]:
        """Run one statement and give its rows, if it has any, a batch at a time."""

    @abstractmethod
    def transaction(self) -> AbstractContextManager[None]:
        """All or nothing. It nests, and it never commits a transaction that the caller began."""

    @abstractmethod
    def find(self, path: Path) -> Relation | None:
        """The table or view that a name means in a SELECT, without its columns."""

    @abstractmethod
    def _columns(self, found: Path) -> Iterable[Column]: ...

    def describe(self, path: Path) -> Relation | None:
        """`find`, with the columns."""
        found = self.find(path)
        return found and replace(found, columns=tuple(self._columns(found.path)))

    def table_names(self) -> list[str]:
        """Names to suggest when one is not found."""
        return []

    # -- Statements

    @cached_property
    def dialect(self) -> Dialect:
        return dialect_named(self.dialect_name)

    def stream(self, query: Node | str, parameters: Sequence[Any] = ()) -> Iterator[list[Row]]:
        sql = self.sql(query)
        with self.translated_errors(sql):
            yield from self._batches(sql, parameters)

    def fetch(self, query: Node | str, parameters: Sequence[Any] = ()) -> list[Row]:
        return [row for batch in self.stream(query, parameters) for row in batch]

    def scalar(self, query: Node | str, parameters: Sequence[Any] = ()) -> Any:
        return self.fetch(query, parameters)[0][0]

    def run(self, statement: Node | str, parameters: Sequence[Any] = ()) -> None:
        self.fetch(statement, parameters)

    def sql(self, statement: Node | str) -> str:
        return statement if isinstance(statement, str) else self.dialect.render(statement)

    def quote(self, *path: str) -> str:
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

    @contextmanager
    def _between(self, begin: str, commit: str, *undo: str) -> Iterator[None]:
        """A `transaction` that is made of these statements."""
        self.run(begin)
        try:
            yield
            self.run(commit)
        except BaseException:
            # After some errors, such as a full disk, the database has rolled back already.
            with suppress(EngineError):
                for statement in undo:
                    self.run(statement)
            raise

    def close(self) -> None:
        self.connection.close()

    # -- Whole-table passes. `rows` is a SELECT * from a user's table.

    def snapshot(self) -> AbstractContextManager[None]:
        """Reads that all see the same data, whatever other connections write meanwhile."""
        return self.transaction()

    def version_of(self, rows: Select, relation: Relation | None) -> object:
        """Inside `snapshot`: a value that changes with whatever rows the snapshot cannot hold."""
        return None

    def files_read(self, rows: Node) -> list[str]:
        """Paths and patterns that cover the local files which the rows come from."""
        return []

    def hides_files(self, rows: Node) -> bool:
        """Whether the rows may come from local files that `files_read` cannot name."""
        return False

    def limits(self) -> Limits:
        """For a DuckDB that works beside this engine."""
        return self.given_limits

    def pull(self, query: Node, workspace: Receiver, table: str, types: Mapping[str, str]) -> None:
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
        yield nodes.subquery(query, alias)

    def result(self, query: Node) -> Any:
        """A query's result in the form that this engine's users expect."""
        sql = self.sql(query)
        with self.translated_errors(sql):
            cursor = self.connection.cursor()
            cursor.execute(sql)
            return cursor
