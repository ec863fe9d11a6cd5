"""How each attribute's values become small whole numbers, and how those become conditions again."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate, pairwise
from typing import Any

from sqlglot import exp

from sqlrules.learners.profile import Training
from sqlrules.learners.weighted import spelling
from sqlrules.learners.weighted.cuts import Cut, last_below, shortest_cut
from sqlrules.learners.weighted.sample import value_name
from sqlrules.model import Value
from sqlrules.model.column import Column
from sqlrules.model.values import from_engine
from sqlrules.queries import load_sql
from sqlrules.syntax import nodes
from sqlrules.syntax.dialects import Dialect
from sqlrules.syntax.nodes import Node

Counts = list[tuple[Any, int]]  # values, each with its rows

MISSING = 0

_MOST_BINS = 256
_FEWEST_BINS = 32
_BINS_IN_ALL = 32_000
_MOST_SYMBOLS = 20_000


@dataclass(frozen=True)
class Scale:
    """Code 0 is a missing value. Code i is the i-th symbol, or lies just below the i-th cut."""

    column: Column
    numeric: bool
    bounds: Sequence[Any]  # the greatest value of each code from 1 but the last
    cuts: Sequence[Cut] = ()
    symbols: Sequence[Value] = ()
    has_others: bool = False  # the last code is for all symbols too rare to have their own

    @property
    def codes(self) -> int:
        return 2 + len(self.bounds) + self.has_others

    def code(self, value: Node, dialect: Dialect) -> Node:
        branches = [(nodes.is_null(value.copy()), nodes.number(MISSING))]
        if self.has_others:
            known = spelling.constants(self.symbols, self.column, dialect)
            other = nodes.negate(nodes.is_in(value.copy(), known))
            branches.append((other, nodes.number(self.codes - 1)))
        rank = spelling.rank(value, self.bounds, self.column, dialect)
        return nodes.case(branches, exp.Add(this=rank, expression=nodes.number(1)))


def symbolic_scale(column: Column, symbols: Sequence[Any], *, has_others: bool = False) -> Scale:
    ordered = sorted(symbols)
    return Scale(column, False, ordered[:-1], symbols=ordered, has_others=has_others)


def measure_scales(
    training: Training, sample: Node, max_cuts: int | None, *, whole: bool
) -> list[Scale]:
    """Each attribute's scale, from one query for each type of column."""
    table, attributes = training.table, training.attributes
    columns = [table.column(attribute.name) for attribute in attributes]
    alike = defaultdict(list)
    for index, (attribute, column) in enumerate(zip(attributes, columns, strict=True)):
        alike[attribute.numeric, spelling.value_type(column)].append(index)
    bins = min(_MOST_BINS, max(_BINS_IN_ALL // len(attributes), _FEWEST_BINS))

    found: list[Counts] = [[] for _ in attributes]
    for (numeric, _), indexes in alike.items():
        names = list(map(value_name, indexes))
        cells = spelling.unpivoted(sample.copy(), names, table.engine.dialect)
        query = nodes.template(load_sql("weighted/value_counts"), cells=exp.Subquery(this=cells))
        if numeric:
            parts = {"counts": exp.Subquery(this=query), "bins": nodes.number(bins)}
            query = nodes.template(load_sql("weighted/bins"), **parts)
        for place, value, rows in table.engine.fetch(query):
            index = indexes[place]
            found[index].append((from_engine(value, columns[index].kind), int(rows)))
    return [
        _from_bins(column, sorted(rows), max_cuts)
        if attribute.numeric
        else _from_counts(column, rows, whole=whole)
        for attribute, column, rows in zip(attributes, columns, found, strict=True)
    ]


def _from_counts(column: Column, counts: Counts, *, whole: bool) -> Scale:
    ranked = sorted(counts, key=lambda count: (-count[1], count[0]))
    if not ranked:
        return Scale(column, True, ())  # only whether it is missing can be told
    if len(ranked) > _MOST_SYMBOLS:
        kept = [value for value, rows in ranked[:_MOST_SYMBOLS] if rows > 2] or [ranked[0][0]]
        return symbolic_scale(column, kept, has_others=True)
    return symbolic_scale(column, [value for value, _ in ranked], has_others=not whole)


def _from_bins(column: Column, bins: Counts, max_cuts: int | None) -> Scale:
    """`bins` are the least value and the rows of each, in order."""
    gaps = [(below, above) for below, above in pairwise(bins) if below[0] < above[0]]
    if max_cuts is not None and len(gaps) > max_cuts:
        rows = list(accumulate(below[1] for below, _ in gaps))
        step = (rows[-1] + bins[-1][1]) / (max_cuts + 1)
        nearest = {
            min(range(len(gaps)), key=lambda gap: abs(rows[gap] - step * quantile))
            for quantile in range(1, max_cuts + 1)
        }
        gaps = [gaps[gap] for gap in sorted(nearest)]
    # A cut may fall anywhere in the bin before it, which is the room that makes it round.
    cuts = [shortest_cut(below[0], above[0], column.kind) for below, above in gaps]
    return Scale(column, True, [last_below(cut, column) for cut in cuts], cuts)
