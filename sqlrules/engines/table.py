"""A user's table, view, file or data frame, ready to be queried on its engine."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

from sqlglot import exp

from sqlrules import limits
from sqlrules.engines.base import Engine, Relation
from sqlrules.errors import EngineError, InputError
from sqlrules.model.column import Column, match_name, working_prefix
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.operands import Operands

ALIAS = nodes.ROW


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
    count: Column | None = None  # each row stands for this many rows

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
        if self.engine.dialect.flexible_typing:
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

    def extended(self, role: str, value: Node, type_name: str = "BIGINT") -> tuple[Self, Column]:
        """The table with a working column, whose `value` may hold a window, and that column."""
        added = Column(working_prefix(self._by_name) + role, type_name)
        source = self.select([exp.Star(), *nodes.aliased({added.name: value})])
        columns = (*self.columns, added)
        return replace(self, source=source, columns=columns, filters=(), relation=None), added

    def amounts(self, name: str, option: str) -> tuple[Column, float]:
        """A column in which every row has a finite number from 0 up, and its greatest value."""
        column = self.column(name)
        what = f"{option} column {column.name!r}"
        if not column.kind.is_number:
            raise InputError(f"{what} is {column.native or column.type}; it must hold numbers")
        checks = ("COUNT(*) - COUNT($x)", "MIN($x)", "MAX($x)")
        amount = nodes.cast(self.operands.value(column), "DOUBLE")
        query = self.select([nodes.template(check, x=amount) for check in checks])
        ((missing, least, most),) = self.engine.fetch(query)
        if missing:
            fix = "fill it, or leave them out with --where"
            raise InputError(f"{what} is missing in {missing:,} row(s); {fix}")
        if most == least == 0:
            raise InputError(f"{what} is 0 in every row")
        if most is not None and (least < 0 or math.isinf(most)):
            bad = least if least < 0 else most
            raise InputError(f"{what} holds {bad:g}; it must be finite and not negative")
        return column, most or 1

    def counted_by(self, name: str | None) -> Self:
        """The table in which each row stands for as many rows as that column says."""
        if name is None:
            return self
        column, _ = self.amounts(name, "--count")
        count = nodes.cast(self.operands.value(column), "DOUBLE")
        totals = [nodes.template(total, x=count) for total in ("SUM($x)", "MAX($x - FLOOR($x))")]
        ((rows, fraction),) = self.engine.fetch(self.select(totals))
        if fraction:
            raise InputError(f"--count column {column.name!r} holds fractions; use --weight")
        limits.check(rows or 0, limits.COUNTED_ROWS, "rows in --count", "scale the counts down")
        counted = nodes.template("$x > 0", x=self.unqualified.value(column))
        return replace(self.where(counted), count=column)

    def rows(self) -> Node:
        """How many rows a row stands for."""
        if self.count is None:
            return nodes.number(1)
        return nodes.cast(self.operands.value(self.count), "BIGINT")

    def total(self, having: Node | None = None) -> Node:
        """As COUNT(*), or as COUNT(`having`), of the rows that the rows stand for."""
        if self.count is None:
            return nodes.count_rows() if having is None else exp.Count(this=having)
        rows = self.rows()
        if having is not None:
            rows = nodes.when(nodes.is_null(having), nodes.number(0), rows)
        return nodes.cast(exp.Sum(this=rows), "BIGINT")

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
