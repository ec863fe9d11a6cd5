"""A user's table, view, file or data frame, ready to be queried on its engine."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from sqlglot import exp

from sqlrules.engines.base import Engine, Relation
from sqlrules.errors import EngineError, InputError
from sqlrules.model.column import Column, match_name
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.operands import Operands

# What our queries call the user's table. Columns are always qualified with it, because SQLite
# takes an unknown bare name for a string.
ALIAS = "sqlrules_row"


@dataclass(frozen=True)
class Table:
    engine: Engine
    name: str  # as the user would say it, for messages and for the model's record
    source: Node  # a table, a table function or a SELECT
    columns: tuple[Column, ...]
    marks: bool = False  # `*` and `-` in it are LERS marks
    target: str | None = None  # the decision column, where the file declares one
    relation: Relation | None = None  # set where it is a table or view of the database
    filters: tuple[Node, ...] = ()  # conditions over its own, unqualified columns

    @cached_property
    def _by_name(self) -> Mapping[str, Column]:
        return {column.name: column for column in self.columns}

    def column(self, name: str) -> Column:
        """The column of that name, ignoring case if need be."""
        if name not in self._by_name:
            name = match_name(name, self._by_name, "column", self.name)
        return self._by_name[name]

    @property
    def operands(self) -> Operands:
        """Reads this table's columns in a query over `from_clause`."""
        return Operands(self.engine.dialect, ALIAS, marks=self.marks)

    @property
    def unqualified(self) -> Operands:
        """Reads this table's columns in a condition for `where`."""
        return Operands(self.engine.dialect, None, marks=self.marks)

    def expression(self, text: str, option: str) -> Node:
        """A user's own SQL over this table, which the engine has accepted."""
        node = nodes.user_sql(text, self.engine.dialect_name, option)
        if self.engine.dialect.loose:
            # SQLite would take a misspelt "name" for a string.
            parsed = exp.condition(text, dialect=self.engine.dialect_name)
            for found in () if parsed.find(exp.Select) else parsed.find_all(exp.Column):
                if found.this.args.get("quoted"):
                    self.column(found.name)
        try:
            self.engine.fetch(
                self.select([nodes.number(1)], where=nodes.is_null(node.copy()), limit=0)
            )
        except EngineError as error:
            raise InputError(f"{option} does not work on {self.name}: {error}") from error
        return node

    def where(self, condition: Node) -> Self:
        return replace(self, filters=(*self.filters, condition))

    def condition(self) -> Node | None:
        return nodes.all_of([node.copy() for node in self.filters]) if self.filters else None

    def from_clause(self) -> Node:
        source = self.source.copy()
        if self.filters:
            if isinstance(source, exp.Query):
                source = nodes.subquery(source, ALIAS)
            source = nodes.select([exp.Star()], source, where=self.condition())
        if isinstance(source, exp.Query):
            return nodes.subquery(source, ALIAS)
        source.set("alias", exp.TableAlias(this=nodes.name(ALIAS)))
        return source

    def select(
        self,
        outputs: Sequence[Node],
        *,
        where: Node | None = None,
        group_by: Sequence[Node] = (),
        limit: int | None = None,
    ) -> exp.Select:
        source = self.from_clause()
        return nodes.select(outputs, source, where=where, group_by=group_by, limit=limit)

    def passed_on(self, *, as_written: bool) -> dict[str, Node]:
        """Its own columns for an output, which is text if `as_written`."""
        return {
            c.name: nodes.column(
                c.written if c.written and (as_written or not c.faithful) else c.name, ALIAS
            )
            for c in self.columns
        }
