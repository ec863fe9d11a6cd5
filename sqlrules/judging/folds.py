"""Splits a table into training and test rows, inside the engine."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

from sqlglot import exp

from sqlrules.engines.duckdb import DuckDBEngine
from sqlrules.engines.table import Table
from sqlrules.errors import OptionError
from sqlrules.learners.profile import Training
from sqlrules.model.column import working_prefix
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.operands import literal

Split = tuple[Table, Table]


def split_where(table: Table, test: Node) -> Split:
    """A row for which `test` is NULL is a training row."""
    not_test = nodes.template("CASE WHEN $test THEN 1 ELSE 0 END = 0", test=test)
    return table.where(not_test), table.where(test)


@contextmanager
def stratified_folds(
    training: Training, count: int, seed: int, weight: str | None
) -> Iterator[list[Split]]:
    """Shuffle each class by a hash of its rows' content, and deal the rows out in turn.

    So the folds do not depend on row order, and differ in size by one row at most.
    """
    if not 2 <= count <= training.rows:
        raise OptionError(f"--folds must be from 2 to the number of rows, {training.rows:,}")
    table = training.table
    fold = working_prefix(column.name for column in table.columns) + "fold"
    dealt = nodes.template(
        "($start + $turn) % $count",
        start=_class_starts(training),
        turn=_turn(training, seed, weight),
        count=nodes.number(count),
    )
    source: Node = table.select([exp.Star(), *nodes.aliased({fold: dealt})])
    with ExitStack() as stack:
        # A warehouse may be read-only, so there each pass deals the rows again.
        if isinstance(table.engine, DuckDBEngine):
            source = nodes.table(stack.enter_context(table.engine.temporary_table(source)))
        table = replace(table, source=source, filters=(), relation=None)
        tests = (nodes.is_in(nodes.column(fold), [nodes.number(k)]) for k in range(count))
        yield [split_where(table, test) for test in tests]


def _class_starts(training: Training) -> Node:
    """Each class goes on dealing where the one before stopped."""
    dialect, dealt, starts = training.table.engine.dialect, 0, []
    for concept in training.classes:
        label = literal(concept.label, dialect)
        starts.append((label, nodes.number(dealt)))
        dealt += concept.cases
    return nodes.case(starts, of=training.label())


def _turn(training: Training, seed: int, weight: str | None) -> Node:
    table = training.table
    names = [attribute.name for attribute in training.attributes] + ([weight] if weight else [])
    parts = [nodes.string(str(seed))]
    for column in map(table.column, names):
        text = nodes.cast(table.operands.value(column), "VARCHAR")
        mark = table.operands.mark(column)
        options = [*([mark] if mark else []), nodes.string("?")]
        parts += [nodes.string("\t"), exp.Coalesce(this=text, expressions=options)]
    dialect = table.engine.dialect
    # Rows that hash alike are equal in all that is learned from, so their order does not matter.
    shuffled = exp.Ordered(this=dialect.apply(dialect.hash, nodes.concat(parts)))
    return exp.Window(
        this=exp.RowNumber(),
        partition_by=[training.label()],
        order=exp.Order(expressions=[shuffled]),
    )
