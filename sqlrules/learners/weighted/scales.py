"""How each attribute's values become small whole numbers, and how those become conditions again."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from sqlglot import exp

from sqlrules.engines.base import Engine
from sqlrules.learners.weighted.cuts import Cut, last_below, shortest_cut
from sqlrules.learners.weighted.sample import UNIT, Sample, value_name
from sqlrules.model import Attribute, Value
from sqlrules.model.column import Column
from sqlrules.model.values import from_engine
from sqlrules.queries import load_sql
from sqlrules.syntax import nodes
from sqlrules.syntax.bins import bin_of
from sqlrules.syntax.dialects import Dialect
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.operands import literal
from sqlrules.syntax.rows import unpivoted
from sqlrules.syntax.sets import Constants

MISSING = 0

_MOST_BINS = 256
_FEWEST_BINS = 32
_BINS_IN_ALL = 32_000
MOST_SYMBOLS = 20_000
# Fewer missing values than this are too few to learn from.
FEWEST_MISSING = 10


class Bin(NamedTuple):
    """A symbol or a range of numbers, by its least value, which is None for the missing ones."""

    least: Any
    mass: int
    typical: int  # its mass in the whole table
    median: Any = None  # the column's, if it lies here
    values: int = 1


@dataclass(frozen=True)
class Scale:
    """Code 0 is a missing value. Code i is the i-th symbol, or lies just below the i-th cut."""

    column: Column
    numeric: bool
    bounds: Sequence[Any]  # the greatest value of each code from 1 but the last
    cuts: Sequence[Cut] = ()
    symbols: Sequence[Value] = ()
    has_others: bool = False  # the last code is for all symbols too rare to have their own
    is_coarse: bool = False  # some codes hold several numbers
    typical: Value | None = None  # the median, or the commonest symbol
    missing: float = 0  # the rows of evidence that have no value

    @property
    def is_partial(self) -> bool:
        """Whether the table may have symbols that this scale does not name."""
        return self.has_others or not self.symbols

    @property
    def typical_code(self) -> int:
        typical: Any = self.typical
        return 1 + bisect_left(self.bounds, typical)

    @property
    def fills_missing(self) -> bool:
        """Whether a missing value is coded as the typical one."""
        return self.missing < FEWEST_MISSING and self.typical is not None

    @property
    def codes(self) -> int:
        return 2 + len(self.bounds) + self.has_others

    def code(self, value: Node, dialect: Dialect) -> Node:
        absent = self.typical_code if self.fills_missing else MISSING
        branches = [(nodes.is_null(value.copy()), nodes.number(absent))]
        if self.has_others:
            other = Constants(self.symbols, lambda v: literal(v, dialect), dialect).lack(
                value.copy()
            )
            branches.append((other, nodes.number(self.codes - 1)))
        rank = bin_of(value, self.bounds, self.column.value_type, dialect)
        return nodes.case(branches, exp.Add(this=rank, expression=nodes.number(1)))


def symbolic_scale(column: Column, symbols: Sequence[Any], *, has_others: bool = False) -> Scale:
    ordered = sorted(symbols)
    return Scale(column, False, ordered[:-1], symbols=ordered, has_others=has_others)


def measure_scales(sample: Sample, rows: Node, max_cuts: int | None) -> list[Scale]:
    """Each attribute's scale, from a sample's `rows`."""
    table, attributes = sample.training.table, sample.training.attributes
    columns = [table.column(attribute.name) for attribute in attributes]
    factors: dict[str, Mapping[Value, float]] = {
        "typical": {label: 1 / kept for label, kept in sample.kept.items()},
        "rare": {label: label in sample.rare for label in sample.totals},
    }
    scaled = "CAST(FLOOR(mass * $factor) AS BIGINT)"
    masses = {k: nodes.template(scaled, factor=sample.by_class(v)) for k, v in factors.items()}
    bins = min(_MOST_BINS, max(_BINS_IN_ALL // len(attributes), _FEWEST_BINS))
    found = read_bins(table.engine, rows, attributes, columns, masses, bins)
    scales = []
    for attribute, column, own in zip(attributes, columns, found, strict=True):
        given = sorted(bin_ for bin_ in own if bin_.least is not None)
        if attribute.numeric:
            scale = _from_bins(column, given, max_cuts)
        else:
            scale = _from_counts(column, given, whole=sample.is_whole)
        missing = sum(bin_.mass for bin_ in own if bin_.least is None) / UNIT
        is_coarse = not sample.is_whole or any(bin_.values > 1 for bin_ in given)
        typical = typical_value(attribute, given)
        scales.append(replace(scale, is_coarse=is_coarse, typical=typical, missing=missing))
    return scales


def read_bins(
    engine: Engine,
    rows: Node,
    attributes: Sequence[Attribute],
    columns: Sequence[Column],
    masses: Mapping[str, Node],
    bins: int,
) -> list[list[Bin]]:
    """Each attribute's bins, from one query for each type of column.

    `rows` have a `mass` and each `value_name`. `masses` are `typical` and `rare`; see bins.sql.
    """
    alike = defaultdict(list)
    for index, (attribute, column) in enumerate(zip(attributes, columns, strict=True)):
        alike[attribute.numeric, attribute.kind, column.value_type].append(index)
    found: list[list[Bin]] = [[] for _ in attributes]
    for (numeric, *_), indexes in alike.items():
        values = {"value": [nodes.column(value_name(index)) for index in indexes]}
        carried = {"mass": nodes.column("mass")} | {k: v.copy() for k, v in masses.items()}
        cells = unpivoted(rows.copy(), values, carried, engine.dialect)
        query = nodes.template(load_sql("weighted/value_counts"), cells=cells)
        if numeric:
            parts = {"counts": exp.Subquery(this=query), "bins": nodes.number(bins)}
            query = nodes.template(load_sql("weighted/bins"), **parts)
        for place, least, mass, typical, *more in engine.fetch(query):
            kind = attributes[indexes[place]].kind
            more = [from_engine(more[0], kind), more[1]] if numeric else []
            found[indexes[place]].append(
                Bin(from_engine(least, kind), int(mass), int(typical), *more)
            )
    return found


def typical_value(attribute: Attribute, given: Sequence[Bin]) -> Value | None:
    """The lower median, or the least of the commonest symbols."""
    if attribute.numeric:
        return next((bin_.median for bin_ in given if bin_.median is not None), None)
    return min(given, key=lambda bin_: (-bin_.typical, bin_.least)).least if given else None


def _from_counts(column: Column, bins: Sequence[Bin], *, whole: bool) -> Scale:
    ranked = sorted(bins, key=lambda bin_: (-bin_.typical, bin_.least))
    if not ranked:
        return Scale(column, True, ())  # only whether it is missing can be told
    if len(ranked) > MOST_SYMBOLS:
        kept = [bin_ for bin_ in ranked[1:MOST_SYMBOLS] if bin_.mass > 2 * UNIT]
        return symbolic_scale(column, [b.least for b in (ranked[0], *kept)], has_others=True)
    return symbolic_scale(column, [bin_.least for bin_ in ranked], has_others=not whole)


def _from_bins(column: Column, bins: Sequence[Bin], max_cuts: int | None) -> Scale:
    gaps = [(below, above) for below, above in pairwise(bins) if below.least < above.least]
    if max_cuts is not None and len(gaps) > max_cuts:
        rows = list(accumulate(below.mass for below, _ in gaps))
        step = (rows[-1] + bins[-1].mass) / (max_cuts + 1)
        nearest = {
            min(range(len(gaps)), key=lambda gap: abs(rows[gap] - step * quantile))
            for quantile in range(1, max_cuts + 1)
        }
        gaps = [gaps[gap] for gap in sorted(nearest)]
    # A cut may fall anywhere in the bin before it, which is the room that makes it round.
    cuts = [shortest_cut(below.least, above.least, column.kind) for below, above in gaps]
    return Scale(column, True, [last_below(cut, column) for cut in cuts], cuts)
