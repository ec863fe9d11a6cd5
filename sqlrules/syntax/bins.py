"""From a value to its bin, for the learners and the classifier alike."""

from bisect import bisect_left
from collections.abc import Callable, Iterable, Sequence
from typing import Any

from sqlglot import exp

from sqlrules.model import format_value
from sqlrules.syntax import nodes
from sqlrules.syntax.dialects import Dialect
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.operands import literal

# SQLite's parser overflows at about a dozen nested CASEs, so a search tree is wide and shallow.
_BRANCHES = 8
# Whole numbers in a range this narrow have their bins listed, which needs no search.
WIDEST_LISTED = 8_192


def bin_of(
    value: Node,
    edges: Sequence[Any],
    type_name: str,
    dialect: Dialect,
    stage: Callable[[Node], Node] | None = None,
) -> Node:
    """How many of the ascending `edges`, all of that type, lie below a value that is not NULL.

    DuckDB takes as long to plan a CASE of 255 branches as to search a list 50,000 times, so it gets
    a binary search. That runs faster, and plans slower, if `stage` makes a column of each step.
    """

    def constants() -> list[Node]:
        return [literal(edge, dialect, double=type_name == "DOUBLE") for edge in edges]

    listed = dialect.constant_lists and len(edges) > _BRANCHES
    if listed and type_name == "BIGINT" and edges[-1] < min(edges[0] + WIDEST_LISTED, 2**62):
        values = range(edges[0], edges[-1] + 2)
        ends = {"low": nodes.number(values[0]), "high": nodes.number(values[-1])}
        place = nodes.template(
            "CAST(LEAST(GREATEST($x, $low), $high) AS BIGINT) - ($low)", x=value, **ends
        )
        bins = [bisect_left(edges, v) for v in values]
        if bins == list(range(len(values))):
            return place
        return element(table_of(bins, "INTEGER"), nodes.total([place, nodes.number(1)]))
    if not listed:
        return search(value, constants(), nodes.number)
    steps = [1 << power for power in reversed(range(len(edges).bit_length()))]
    if stage is not None:
        below = nodes.number(0)
        for step in steps:
            # This step can only look at every other multiple of its length, so list just those.
            probes = table_of(map(format_value, edges[step - 1 :: 2 * step]), type_name)
            edge = element(probes, nodes.template("$i + 1", i=below))
            halved = "2 * $i + CAST(($edge < $x) IS TRUE AS BIGINT)"
            below = stage(nodes.template(halved, i=below, edge=edge, x=value))
        return below
    if type_name == "VARCHAR":
        table = nodes.cast(exp.Array(expressions=constants()), "VARCHAR[]")
    else:
        table = table_of(map(format_value, edges), type_name)
    return nodes.template(
        "LIST_REDUCE($steps, LAMBDA i, step: IF($edge < $x, i + step, i), 0)",
        steps=exp.Var(this=str(steps)),
        edge=element(table, exp.Var(this="i + step")),
        x=value,
    )


def search(
    value: Node,
    edges: Sequence[Node],
    leaf: Callable[[int], Node],
    *,
    below: type[exp.Binary] = exp.LTE,
    ways: int = _BRANCHES,
) -> Node:
    """`leaf(i)` for the first of the ascending edges that the value is `below`, as a CASE tree."""

    def among(first: int, stop: int) -> Node:
        if stop - first == 1:
            return leaf(first)
        step = -(-(stop - first) // ways)
        *starts, last = range(first, stop, step)
        tests = (below(this=value.copy(), expression=edges[start + step - 1]) for start in starts)
        branches = (among(start, start + step) for start in starts)
        return nodes.case(zip(tests, branches, strict=True), among(last, stop))

    return among(0, len(edges) + 1)


def table_of(entries: Iterable[object], type_name: str) -> Node:
    """A constant list of numbers, dates or structs. As one string it is far faster to parse."""
    return nodes.cast(nodes.string(f"[{','.join(map(str, entries))}]"), f"{type_name}[]")


def element(table: Node, place: Node) -> Node:
    return nodes.call("LIST_EXTRACT", table, place)
