"""Splits a table into training and test rows, inside the engine."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import accumulate

from sqlglot import exp

from sqlrules.cases.copies import Copies
from sqlrules.cases.profile import Training
from sqlrules.engines.table import Table
from sqlrules.errors import OptionError
from sqlrules.model.column import Column, working_prefix
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node

type Split = tuple[Table, Table]


def split_where(table: Table, test: Node) -> Split:
    """A row for which `test` is NULL is a training row."""
    not_test = nodes.is_in(nodes.one_if(test.copy()), [nodes.number(0)])
    return table.where(not_test), table.where(test)


def groups_on_both_sides(table: Table, test: Node, group: str) -> int:
    """How many groups have rows both within `test` and outside it."""
    unit = table.operands.label(table.column(group))
    given = nodes.is_given(unit.copy())
    groups = table.select(nodes.aliased({"one": nodes.number(1)}), where=given, group_by=[unit])
    side = nodes.one_if(test.copy())
    groups.set("having", exp.Having(this=nodes.template("MIN($x) < MAX($x)", x=side)))
    query = nodes.select([nodes.count_rows()], nodes.subquery(groups, "both_sides"))
    return int(table.engine.fetch(query)[0][0])


@contextmanager
def stratified_folds(
    training: Training,
    count: int,
    seed: int,
    *,
    weight: str | None = None,
    group: str | None = None,
    copies: Copies | None = None,
) -> Iterator[list[Split]]:
    """Shuffle each class by a hash of its rows' content, and deal the rows out in turn.

    So the folds do not depend on row order, and differ in size by one row at most. A group, or a
    row with its copies, is dealt as one. A row that stands for many is dealt as they would be.
    """
    table, rows = training.table, copies.originals if copies else training.rows
    if not 2 <= count <= rows:
        raise OptionError(f"--folds must be from 2 to the number of rows, {rows:,}")
    names = [attribute.name for attribute in training.attributes]
    names += [weight] if weight and not copies else []
    shuffled = _shuffled(table, [*names, *([table.count.name] if table.count else [])], seed)
    if group:
        table, fold = _deal_groups(training, group, shuffled, count, seed)
    elif table.count:
        table, fold = _deal_counts(training, shuffled, count)
    else:
        table, fold = table.extended("fold", _modulo(_turn(training, shuffled, copies), count))
    with table.engine.held(table.select([exp.Star()]), nodes.ROW) as dealt:
        table = replace(table, source=dealt.unnest(), filters=())
        tests = (nodes.is_in(nodes.column(fold.name), [nodes.number(k)]) for k in range(count))
        yield [split_where(table, test) for test in tests]


def _turn(training: Training, shuffled: Node, copies: Copies | None) -> Node:
    """Rows that hash alike are equal in all that is learned from, so their order is no matter."""
    parts = {"label": training.label(), "shuffled": shuffled}
    order = "OVER (PARTITION BY $label ORDER BY $shuffled)"
    sizes = [concept.cases for concept in training.classes]
    if copies is None:
        turn = nodes.template(f"ROW_NUMBER() {order}", **parts)
    else:
        sizes = [copies.originals_of[concept.label] for concept in training.classes]
        turn = nodes.template(f"DENSE_RANK() {order}", **parts)
        if copies.one_in:
            one_in = training.of_class([copies.one_in[c.label] for c in training.classes])
            block = f"CAST(CEIL(ROW_NUMBER() {order} / $one_in) AS BIGINT)"
            turn = nodes.template(block, one_in=one_in, **parts)
    # Each class goes on dealing where the one before stopped.
    return nodes.total([training.of_class([0, *accumulate(sizes[:-1])]), turn])


def _deal_groups(
    training: Training, group: str, shuffled: Node, count: int, seed: int
) -> tuple[Table, Column]:
    """A group's class is the rarest that it has. Equal rows without a group make one."""
    table = training.table
    given = table.operands.label(table.column(group))
    key = nodes.when(nodes.is_null(given), shuffled, _shuffled(table, [group], seed))
    table, unit = table.extended("unit", key)
    parts = {"unit": table.operands.raw(unit)}
    distinct = nodes.template("COUNT(DISTINCT $unit)", **parts)
    ((units,),) = table.engine.fetch(table.select([distinct]))
    if count > units:
        raise OptionError(f"--folds must be from 2 to the number of groups, {units:,}")
    place = training.of_class(range(len(training.classes)))
    rarest = nodes.template("MAX($place) OVER (PARTITION BY $unit)", place=place, **parts)
    table, stratum = table.extended("stratum", rarest)
    parts["stratum"] = table.operands.raw(stratum)
    turn = nodes.template("DENSE_RANK() OVER (ORDER BY $stratum, $unit)", **parts)
    return table.extended("fold", _modulo(turn, count))


def _deal_counts(training: Training, shuffled: Node, count: int) -> tuple[Table, Column]:
    """Each row once for each fold, with that fold's part of its count."""
    table = training.table
    before = nodes.template(
        "$start + SUM($rows) OVER (PARTITION BY $label ORDER BY $shuffled"
        " ROWS BETWEEN UNBOUNDED PRECEDING AND CURRENT ROW) - $rows",
        start=training.of_class([0, *accumulate(c.cases for c in training.classes[:-1])]),
        rows=table.rows(),
        label=training.label(),
        shuffled=shuffled,
    )
    table, first = table.extended("first", _modulo(before, count))
    fold = Column(working_prefix(column.name for column in table.columns) + "fold", "INTEGER")
    source = table.select([exp.Star()])
    source.append("joins", exp.Join(this=nodes.numbers(count, fold.name, "folds"), kind="CROSS"))
    table = replace(table, source=source, columns=(*table.columns, fold))
    part = nodes.template(
        f"CAST(($rows - $rows % {count}) / {count} AS BIGINT)"
        f" + CASE WHEN ($fold - $first + {count}) % {count} < $rows % {count} THEN 1 ELSE 0 END",
        rows=table.rows(),
        fold=table.operands.raw(fold),
        first=table.operands.raw(first),
    )
    table, dealt = table.extended("count", part)
    return table.counted_by(dealt.name), fold


def _modulo(turn: Node, count: int) -> Node:
    return nodes.template(f"CAST(($turn) % {count} AS BIGINT)", turn=turn)


def _shuffled(table: Table, names: Sequence[str], seed: int) -> Node:
    parts = [nodes.string(str(seed))]
    for column in map(table.column, names):
        text = nodes.cast(table.operands.value(column), "VARCHAR")
        mark = table.operands.mark(column)
        options = [*([mark] if mark else []), nodes.string("?")]
        parts += [nodes.string("\t"), exp.Coalesce(this=text, expressions=options)]
    dialect = table.engine.dialect
    return dialect.apply(dialect.hash, nodes.concat(parts))
