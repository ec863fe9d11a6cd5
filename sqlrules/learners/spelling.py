"""The three operations of sampling and coding that each engine does best in its own way."""

from bisect import bisect_left
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from sqlglot import exp

from sqlrules.compiler.cells import element, table_of
from sqlrules.engines.table import Table
from sqlrules.model import Kind, Value, format_value
from sqlrules.model.column import Column
from sqlrules.syntax import nodes
from sqlrules.syntax.dialects import Dialect
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.operands import literal

LUCK = 2**40

# SQLite's parser overflows at about a dozen nested CASEs, so a search tree is wide and shallow.
_BRANCHES = 8
# SQLite joins at most 500 SELECTs with UNION ALL.
_UNION = 100
# Whole numbers in a range this narrow have their ranks listed, which needs no search.
_WIDEST_LISTED = 8_192


def value_type(column: Column) -> str:
    """The type of `Operands.value` for this column, as DuckDB spells it."""
    if column.kind is Kind.INTEGER and not column.type.endswith(("HUGEINT", "UBIGINT")):
        return "BIGINT"
    widened = {Kind.FLOAT: "DOUBLE", Kind.TIMESTAMP: "TIMESTAMP"}
    textual = column.kind in (Kind.TEXT, Kind.OTHER)
    return "VARCHAR" if textual else widened.get(column.kind, column.type)


def constants(values: Sequence[Value], column: Column, dialect: Dialect) -> list[Node]:
    double = column.kind in (Kind.FLOAT, Kind.DOUBLE)
    return [literal(value, dialect, double=double) for value in values]


def luck(table: Table, columns: Sequence[Column]) -> Node:
    """A whole number below LUCK that depends on nothing but a row's values in these columns."""
    dialect, operands = table.engine.dialect, table.operands
    if dialect.name == "duckdb":
        # DuckDB combines the columns' hashes weakly, so the result is mixed once more.
        mixed = _call("HASH", [_call("HASH", [operands.raw(column) for column in columns])])
        return nodes.template(f"CAST($x & {LUCK - 1} AS BIGINT)", x=mixed)
    if dialect.name == "spark":
        mixed = _call("XXHASH64", [operands.value(column) for column in columns])
    else:
        cell = "COALESCE(CAST($x AS VARCHAR), '') || '|'"
        text = nodes.concat([nodes.template(cell, x=operands.value(c)) for c in columns])
        mixed = dialect.apply(dialect.hash, text)
    return nodes.template(f"($x & {LUCK - 1})", x=mixed)


def rank(value: Node, bounds: Sequence[Any], column: Column, dialect: Dialect) -> Node:
    """How many of the ascending `bounds` lie below a value that is not NULL."""
    if dialect.name == "duckdb" and len(bounds) > _BRANCHES:
        whole = value_type(column) == "BIGINT"
        if whole and bounds[-1] - bounds[0] < _WIDEST_LISTED and bounds[-1] < 2**62:
            values = range(bounds[0], bounds[-1] + 2)
            ranks = table_of((bisect_left(bounds, v) for v in values), "INTEGER")
            ends = {"low": nodes.number(values[0]), "high": nodes.number(values[-1])}
            place = nodes.template(
                "LEAST(GREATEST(CAST($x AS BIGINT), $low), $high) - ($low) + 1", x=value, **ends
            )
            return element(ranks, place)
        # DuckDB takes longer to plan a CASE of 255 branches than to search a list 50,000 times.
        steps = [1 << power for power in reversed(range(len(bounds).bit_length()))]
        search = "LIST_REDUCE($steps, LAMBDA i, step: IF($bound < $x, i + step, i), 0)"
        listed: Node = exp.Array(expressions=constants(bounds, column, dialect))
        if value_type(column) != "VARCHAR":
            listed = nodes.string(f"[{','.join(map(format_value, bounds))}]")
        place = exp.Add(this=exp.Var(this="i"), expression=exp.Var(this="step"))
        bound = element(nodes.cast(listed, f"{value_type(column)}[]"), place)
        return nodes.template(search, steps=exp.Var(this=str(steps)), bound=bound, x=value)
    return _search(value, constants(bounds, column, dialect), nodes.number)


def unpivoted(
    source: Node, cells: Mapping[str, Sequence[Node]], carried: Mapping[str, Node], dialect: Dialect
) -> Node:
    """A row for each `place` of the lists in `cells`, which are of one length and one type each."""
    places = range(len(next(iter(cells.values()))))
    if dialect.name == "duckdb":
        lists = {"place": list(map(nodes.number, places)), **cells}
        spread = {k: _call("UNNEST", [exp.Array(expressions=list(v))]) for k, v in lists.items()}
        return nodes.select(nodes.aliased({**spread, **carried}), source)
    place = nodes.template(f"(high.digit * {_UNION} + low.digit)")
    spread = {
        name: _search(place, list(map(nodes.number, places[:-1])), listed.__getitem__)
        for name, listed in cells.items()
    }
    inside = exp.LT(this=place.copy(), expression=nodes.number(len(places)))
    outputs = nodes.aliased({"place": place, **spread, **carried})
    query = nodes.select(outputs, source, where=inside)
    digits = {"high": -(-len(places) // _UNION), "low": min(len(places), _UNION)}
    for alias, count in digits.items():
        query.append("joins", exp.Join(this=nodes.numbers(count, "digit", alias), kind="CROSS"))
    return query


def _search(value: Node, bounds: Sequence[Node], leaf: Callable[[int], Node]) -> Node:
    """`leaf(i)`, where i of the ascending `bounds` lie below the value."""

    def between(first: int, last: int) -> Node:
        if first == last:
            return leaf(first)
        width = -(-(last - first + 1) // _BRANCHES)
        *starts, final = range(first, last + 1, width)
        branches = [
            (exp.LTE(this=value.copy(), expression=bounds[end]), between(start, end))
            for start, end in ((start, start + width - 1) for start in starts)
        ]
        return nodes.case(branches, between(final, last))

    return between(0, len(bounds))


def _call(function: str, arguments: list[Node]) -> Node:
    return exp.Anonymous(this=function, expressions=arguments)
