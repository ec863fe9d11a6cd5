"""What sqlrules needs to write classified rows to a database, and to harm nothing else there.

Relations here have full paths, and `rows` is a SELECT * from a user's table.
"""

import json
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from sqlglot import exp

from sqlrules.engines.base import ADDED_COLUMN, Engine, Path, Relation, Row, draft_name
from sqlrules.errors import EngineError, InputError, OptionError
from sqlrules.model.column import Column
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.scanning import seal_of

# A view that `classify` made from a stored model has this comment, and then the recipe to make
# it again.
OUR_VIEW = "rebuilt by sqlrules: "
type Recipe = Mapping[str, Any]
_RECIPE_KEYS = {"model", "table", "where", "voting", "answers"}


@dataclass(frozen=True)
class Output:
    """A table or view to create."""

    path: Path
    query: Node
    added: Mapping[str, Node]  # the name and type of each column that classification adds
    old: Relation | None = None  # what it replaces
    recipe: Recipe | None = None  # with one, `our_views` will list the view

    @property
    def comment(self) -> str:
        return OUR_VIEW + json.dumps(self.recipe) if self.recipe else ""

    def sealed(self, text: str) -> Self:
        """With a recipe that `Writer.is_sealed` accepts for a view whose query is kept so."""
        recipe = self.recipe and {**self.recipe, "seal": seal_of(text, self.recipe["table"][-1])}
        return replace(self, recipe=recipe)


@dataclass(frozen=True)
class InPlace:
    """New values for some columns of a table."""

    names: Sequence[str]  # the columns to set, in the order that `values` gives them
    blank: Sequence[str]  # columns of ours to set to NULL
    drop: Sequence[str]  # columns of ours to remove first
    add: Mapping[str, Node]  # columns to add then, with their types
    where: Node | None  # the rows to update, over the table's own columns
    values: Node  # a query in the form that `Writer.row_id` asks for


def reads_error(relation: Relation) -> OptionError:
    return OptionError(
        f"cannot replace {relation.name}, because the rows to classify are read from it; "
        "choose another name"
    )


class Writer(ABC):
    """Each write is all or nothing."""

    # An UPDATE joins its values by this pseudo-column, which their query gives first. With none,
    # it takes a one-row query that is correlated with the table under its own name.
    row_id: ClassVar[str | None] = None

    def __init__(self, engine: Engine) -> None:
        self.engine, self.quote, self.sql = engine, engine.quote, engine.sql
        self.fetch, self.run = engine.fetch, engine.run

    # -- Names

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

    # -- What rests on what

    @abstractmethod
    def reads(self, rows: exp.Select, relation: Relation) -> bool:
        """Whether the rows, or their filters, depend on a relation in any way."""

    @abstractmethod
    def losses(self, relation: Relation) -> Iterable[str]:
        """What else would be lost or broken if a relation were dropped, each as a clause."""

    def check_droppable(self, relation: Relation) -> None:
        if loss := next(iter(self.losses(relation)), None):
            raise InputError(f"cannot replace {relation.name}, because {loss}; choose another name")

    @contextmanager
    def sparing_views(self, new: Output) -> Iterator[None]:
        """Undo the block's write if a view that worked no longer does."""
        at_risk = self._views_at_risk(new) if new.old else ()
        working = [view for view in at_risk if view != new.path and not self._fault(view)]
        with self.engine.transaction() if working else nullcontext():
            yield
            for view in working:
                if fault := self._fault(view):
                    raise InputError(
                        f"cannot replace {'.'.join(new.path)}, because view {'.'.join(view)} would "
                        f"stop working ({fault}); change that view first, or choose another name"
                    )

    def _views_at_risk(self, new: Output) -> Iterable[Path]:
        """Those that a replacement may break, on an engine that would let it."""
        return ()

    def _fault(self, view: Path) -> str | None:
        """Why a view cannot be read, if it cannot."""
        try:
            self._explain(view)
        except EngineError as error:
            return str(error)
        return None

    def _explain(self, view: Path) -> list[Row]:
        # The new alias keeps a driver from answering with a plan that it has cached.
        return self.fetch(f"EXPLAIN SELECT * FROM {self.quote(*view)} AS {draft_name()}")

    def hides_rows(self, table: Relation) -> bool:
        """Whether a table may have rows that this connection cannot see."""
        return False

    # -- Tables and views

    def create_table(self, new: Output) -> None:
        with self.engine.transaction():
            # In a caller's transaction, a query that fails must not have cost the old table.
            draft = self.quote(*new.path[:-1], draft_name() if new.old else new.path[-1])
            self.run(f"CREATE TABLE {draft} AS {self.sql(new.query)}")
            if new.old:
                self.drop(new.old)
                self.run(f"ALTER TABLE {draft} RENAME TO {self.quote(new.path[-1])}")
            self._mark_added(new.path, new.added)

    def create_view(self, new: Output) -> None:
        with self.engine.transaction():
            self.drop(new.old)
            self.run(f"CREATE VIEW {self.quote(*new.path)} AS {self.sql(new.query)}")
            self._mark_added(new.path, new.added)
            if new.recipe:
                self._comment(f"VIEW {self.quote(*new.path)}", new.comment)

    def drop(self, relation: Relation | None) -> None:
        if relation:
            self.run(f"DROP {relation.kind} {self.quote(*relation.path)}")

    def _mark_added(self, path: Path, names: Iterable[str]) -> None:
        """Make `Engine.describe` report these columns as added."""
        for name in names:
            self._comment(f"COLUMN {self.quote(*path)}.{self.quote(name)}", ADDED_COLUMN)

    def _comment(self, subject: str, text: str) -> None:
        self.run(f"COMMENT ON {subject} IS {self.sql(nodes.string(text))}")

    # -- Our views

    @abstractmethod
    def _view_comments(self) -> Iterable[tuple[Path, str]]:
        """Each view whose comment starts with OUR_VIEW, and that comment."""

    def our_views(self, model: str | None = None) -> dict[Relation, Recipe]:
        """The views that serve the stored model of this name, or any."""
        views = {}
        for path, comment in self._view_comments():
            try:
                recipe = json.loads(comment.removeprefix(OUR_VIEW))
                served = recipe["model"].casefold()
                if served == (model or served).casefold() and recipe.keys() >= _RECIPE_KEYS:
                    views[Relation(path, is_view=True)] = recipe
            except ValueError, TypeError, KeyError, AttributeError:
                continue  # someone rewrote the comment, so the view is no longer ours
        return views

    def why_not_ours(self, view: Path, recipe: Recipe) -> str | None:
        """The reason to leave a view as it is, if there is one."""
        return None

    def _view_text(self, view: Path) -> str | None:
        """A view's query, on an engine where a change to that can leave the comment as it was."""
        return None

    def is_sealed(self, view: Path, recipe: Recipe) -> bool:
        """Whether the recipe vouches that nobody has added a filter, say, or renamed a column."""
        if (text := self._view_text(view)) is None:
            return True
        return recipe.get("seal") == seal_of(text, self.view_source(view, recipe)[-1])

    def is_defined_as(self, view: Path, query: Node) -> bool:
        return self._view_text(view) == self.sql(query)

    def view_source(self, view: Path, recipe: Recipe) -> Path:
        """The table that a view reads now."""
        return tuple(recipe["table"])

    def rebuild_view(self, new: Output) -> None:
        """Give a view a new query over the same inputs, and keep all else about it."""
        self.create_view(new)

    # -- In place

    def has_type(self, column: Column, type_node: Node) -> bool:
        """Whether a column that we added earlier can hold values of this type as it is."""
        declared = exp.DataType.build(column.native, dialect=self.engine.dialect_name, udt=True)
        return self.sql(declared) == self.sql(type_node.copy())

    def set_columns(self, table: Relation, update: InPlace) -> None:
        """Add or refresh columns of a table, keeping all else about it."""
        with self.engine.transaction():
            self._alter_and_update(table, update, check=True)

    def _alter_and_update(self, table: Relation, update: InPlace, *, check: bool) -> None:
        """With `check`, refuse if the UPDATE skips rows. Nobody else may be writing then."""
        target = self.quote(*table.path)
        where = f" WHERE {self.sql(update.where)}" if update.where else ""
        asked = self.engine.scalar(f"SELECT count(*) FROM {target}{where}") if check else 0
        for name in update.drop:
            self.run(f"ALTER TABLE {target} DROP COLUMN {self.quote(name)}")
        for name, type_node in update.add.items():
            self.run(f"ALTER TABLE {target} ADD COLUMN {self._definition(name, type_node)}")
        self._mark_added(table.path, update.add)
        if (updated := self._update(self._update_statement(target, update, where))) < asked:
            raise InputError(
                f"only {updated:,} of {asked:,} rows of {table.name} could be updated; "
                "check its policies and triggers, narrow --where, or use --into"
            )

    def _definition(self, name: str, type_node: Node) -> str:
        return f"{self.quote(name)} {self.sql(type_node.copy())}"

    def _update_statement(self, target: str, update: InPlace, where: str) -> str:
        names = ", ".join(map(self.quote, update.names))
        blanks = "".join(f", {self.quote(name)} = NULL" for name in update.blank)
        return f"UPDATE {target} SET ({names}) = ({self.sql(update.values)}){blanks}{where}"

    def _update(self, statement: str) -> int:
        """Run an UPDATE, and give the number of rows that it changed."""
        return int(self.engine.scalar(statement))
