"""Two operations on whole rows that each engine does best in its own way."""

from collections.abc import Mapping, Sequence

from sqlglot import exp

from sqlrules.model.column import Column
from sqlrules.syntax import nodes
from sqlrules.syntax.bins import search
from sqlrules.syntax.dialects import Dialect
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.operands import Operands

HASHES = 2**40

# SQLite joins at most 500 SELECTs with UNION ALL.
_UNION = 100


def row_hash(operands: Operands, columns: Sequence[Column]) -> Node:
    """A whole number below HASHES that depends on nothing but a row's values in these columns."""
    dialect = operands.dialect
    if dialect.name == "duckdb":
        # DuckDB combines the columns' hashes weakly, so the result is mixed once more.
        mixed = nodes.call("HASH", nodes.call("HASH", *map(operands.raw, columns)))
        return nodes.template(f"CAST($x & {HASHES - 1} AS BIGINT)", x=mixed)
    if dialect.name == "spark":
        mixed = nodes.call("XXHASH64", *map(operands.value, columns))
    else:
        cell = "COALESCE(CAST($x AS VARCHAR), '') || '|'"
        text = nodes.concat([nodes.template(cell, x=operands.value(c)) for c in columns])
        mixed = dialect.apply(dialect.hash, text)
    return nodes.template(f"($x & {HASHES - 1})", x=mixed)


def unpivoted(
    source: Node, cells: Mapping[str, Sequence[Node]], carried: Mapping[str, Node], dialect: Dialect
) -> Node:
    """A query with a row for each `place` of the lists in `cells`, each of one type."""
    places = list(map(nodes.number, range(len(next(iter(cells.values()))))))
    if dialect.name == "duckdb":
        lists = {"place": places, **cells}
        spread = {k: nodes.call("UNNEST", exp.Array(expressions=list(v))) for k, v in lists.items()}
        return nodes.select(nodes.aliased({**spread, **carried}), source)
    place = nodes.template(f"(high.digit * {_UNION} + low.digit)")
    spread = {
        name: search(place, [edge.copy() for edge in places[:-1]], listed.__getitem__)
        for name, listed in cells.items()
    }
    inside = exp.LT(this=place.copy(), expression=nodes.number(len(places)))
    query = nodes.select(nodes.aliased({"place": place, **spread, **carried}), source, where=inside)
    digits = {"high": -(-len(places) // _UNION), "low": min(len(places), _UNION)}
    for alias, count in digits.items():
        query.append("joins", exp.Join(this=nodes.numbers(count, "digit", alias), kind="CROSS"))
    return query
