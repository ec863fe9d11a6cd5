"""How an attribute's values become bins, which are small whole numbers, and where bins are cut.

The exact learners' scales know every value of the table, and cut at midpoints. The others come
from a sample's quantiles, and cut at round numbers.
"""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import accumulate, pairwise
from typing import Any, NamedTuple

from sqlglot import exp

from sqlrules import limits, tuning
from sqlrules.cases.cuts import Cut, Cutter, declared, midpoint, roundest
from sqlrules.cases.profile import Training
from sqlrules.cases.sample import UNIT, Sample, value_name
from sqlrules.engines.table import Table
from sqlrules.model import Attribute, Kind, Value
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


@dataclass(frozen=True)
class Scale:
    """An attribute's values in ascending bins. As codes they count from 1, and 0 is missing.

    Each special value has a code after those of the bins.
    """

    column: Column
    lows: Sequence[Any]  # the least value that is known in each bin
    highs: Sequence[Any]  # and the greatest
    cutter: Cutter | None = None  # None where each bin is a symbol
    distinct: int = 0  # the values that were seen
    is_partial: bool = False  # the table may have others; if symbols, they share a last code
    typical: Value | None = None  # the median, or the commonest symbol
    missing: float = 0  # the rows of evidence that have no value
    special: Sequence[Value] = ()
    monotone: int = 0  # as its attribute's

    @classmethod
    def of_symbols(cls, column: Column, symbols: Sequence[Any]) -> Scale:
        ordered = sorted(symbols)
        return cls(column, ordered, ordered, distinct=len(ordered))

    @property
    def numeric(self) -> bool:
        return self.cutter is not None

    @property
    def bins(self) -> int:
        return len(self.lows)

    @property
    def is_declared(self) -> bool:
        """Whether `--cuts` gave its only thresholds."""
        return self.cutter is declared

    @property
    def is_flag(self) -> bool:
        """Whether the table has only the whole numbers 0 and 1."""
        is_whole = self.column.kind is Kind.INTEGER and not (self.is_partial or self.is_declared)
        # `= 0` has a bound on either side, and so is not monotone.
        return is_whole and self.distinct == 2 and list(self.lows) == [0, 1] and not self.monotone

    @property
    def has_others(self) -> bool:
        return self.is_partial and not self.numeric

    @property
    def codes(self) -> int:
        return 1 + max(self.bins, 1) + self.has_others + len(self.special)

    def cut(self, index: int) -> Cut:
        """The cut after a bin."""
        assert self.cutter is not None
        return self.cutter(self.highs[index], self.lows[index + 1], self.column)

    @cached_property
    def edges(self) -> Sequence[Any]:
        """The greatest value of each bin but the last."""
        if self.cutter is not roundest:
            return self.highs[:-1]
        return [self.cut(index).edge(self.column) for index in range(self.bins - 1)]

    @property
    def typical_code(self) -> int:
        typical: Any = self.typical
        return 1 + bisect_left(self.edges, typical)

    @property
    def fills_missing(self) -> bool:
        """Whether a missing value is coded as the typical one."""
        return self.missing < tuning.FEWEST_MISSING and self.typical is not None

    @property
    def has_missing(self) -> bool:
        """Whether some case has the code 0."""
        return self.missing > 0 and not self.fills_missing

    def bin(self, value: Node, dialect: Dialect) -> Node:
        """The bin, from 0, of a value that is not NULL."""
        return bin_of(value, self.edges, self.column.value_type, dialect)

    def code(self, value: Node, dialect: Dialect) -> Node:
        absent = self.typical_code if self.fills_missing else 0
        branches = [(nodes.is_null(value.copy()), nodes.number(absent))]
        if self.has_others:
            symbols = Constants(self.lows, lambda symbol: literal(symbol, dialect), dialect)
            branches.append((symbols.lack(value.copy()), nodes.number(self.codes - 1)))
        for code, special in enumerate(self.special, self.codes - len(self.special)):
            test = nodes.is_in(value.copy(), [literal(special, dialect)])
            branches.append((test, nodes.number(code)))
        return nodes.case(branches, nodes.total([self.bin(value, dialect), nodes.number(1)]))


class Bin(NamedTuple):
    """A symbol or a range of numbers, by its least value, which is None for the missing ones."""

    least: Any
    mass: int
    typical: int  # its mass in the whole table
    median: Any = None  # the column's, if it lies here
    distinct: int = 1


def complete_scales(training: Training, max_cuts: int | None) -> list[Scale]:
    """A bin for each value of the table or, with `max_cuts`, for each quantile."""
    table, attributes = training.table, training.attributes
    columns = [table.column(attribute.name) for attribute in attributes]
    rows = table_rows(table, list(map(training.value, attributes)))
    scales: dict[int, Scale] = {}
    for indexes, counts in _value_counts(table, rows, attributes, {}):
        cutter = midpoint if attributes[indexes[0]].numeric else None
        by_quantile = cutter is not None and max_cuts is not None
        shares = nodes.number(min(max_cuts or 0, limits.DISTINCT_VALUES) + 1)
        sql = load_sql("cases/quantiles") if by_quantile else _GIVEN_VALUES
        found: list[list[Any]] = [[] for _ in indexes]
        for batch in table.engine.stream(nodes.template(sql, counts=counts, shares=shares)):
            for place, *cells in batch:
                found[place].append(cells)
            for index, own in zip(indexes, found, strict=True):
                what = f"distinct values in column {columns[index].name!r}"
                fix = "use --max-cuts or --algorithm ordered"
                limits.check(len(own), limits.DISTINCT_VALUES, what, fix)
        for index, own in zip(indexes, found, strict=True):
            column, attribute = columns[index], attributes[index]
            below = [from_engine(cells[0], column.kind) for cells in own]
            scales[index] = replace(Scale.of_symbols(column, below), cutter=cutter)
            if by_quantile:
                lows = [attribute.low, *(from_engine(cells[1], column.kind) for cells in own)]
                distinct = own[0][2] if own else 1
                scales[index] = Scale(column, lows, [*below, attribute.high], cutter, distinct)
    return [scales[index] for index in range(len(attributes))]


_GIVEN_VALUES = "SELECT place, value FROM $counts AS counts WHERE value IS NOT NULL"


def sampled_scales(sample: Sample, rows: Node, max_cuts: int | None) -> list[Scale]:
    """Each attribute's scale, from a sample's `rows`."""
    table, attributes = sample.training.table, sample.training.attributes
    factors: dict[str, Mapping[Value, float]] = {
        "typical": {label: 1 / kept for label, kept in sample.kept.items()},
        "rare": {label: label in sample.rare for label in sample.totals},
    }
    scaled = "CAST(FLOOR(mass * $factor) AS BIGINT)"
    masses = {k: nodes.template(scaled, factor=sample.by_class(v)) for k, v in factors.items()}
    count = min(tuning.MOST_BINS, max(tuning.BINS_IN_ALL // len(attributes), tuning.FEWEST_BINS))
    scales = []
    all_bins = read_bins(table, rows, attributes, masses, count)
    for attribute, bins in zip(attributes, all_bins, strict=True):
        column = table.column(attribute.name)
        given = sorted(bin_ for bin_ in bins if bin_.least is not None)
        # Of a column that the sample has no value of, only whether it is missing can be told.
        is_cut = attribute.numeric or not given
        scale = _of_numbers(column, given, max_cuts) if is_cut else _of_symbols(column, given)
        if given and (cuts := sample.training.cuts.get(attribute.name)):
            scale = _of_cuts(column, attribute, cuts)
        scales.append(
            replace(
                scale,
                is_partial=scale.is_partial or not sample.is_whole,
                typical=typical_value(given),
                missing=sum(bin_.mass for bin_ in bins if bin_.least is None) / UNIT,
                special=attribute.special,
                monotone=attribute.monotone,
            )
        )
    return scales


def _of_symbols(column: Column, bins: Sequence[Bin]) -> Scale:
    if len(bins) <= tuning.MOST_SYMBOLS:
        return Scale.of_symbols(column, [bin_.least for bin_ in bins])
    first, *others = commonest(bins)
    kept = [first.least, *(bin_.least for bin_ in others if bin_.mass > 2 * UNIT)]
    return replace(Scale.of_symbols(column, kept), is_partial=True)


def _of_numbers(column: Column, bins: Sequence[Bin], max_cuts: int | None) -> Scale:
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
    lows = [bin_.least for bin_ in (*bins[:1], *(above for _, above in gaps))]
    highs = [bin_.least for bin_ in (*(below for below, _ in gaps), *bins[-1:])]
    return Scale(column, lows, highs, roundest, sum(bin_.distinct for bin_ in bins))


def _of_cuts(column: Column, attribute: Attribute, cuts: Sequence[Any]) -> Scale:
    low, high = attribute.low, attribute.high
    # A cut with no value on one side says nothing, and cuts in one gap of the type say the same.
    edges = {declared(None, cut, column).edge(column): cut for cut in cuts}
    edges = {edge: cut for edge, cut in edges.items() if low <= edge < high}
    return Scale(column, [low, *edges.values()], [*edges, high], declared)


def commonest(bins: Sequence[Bin]) -> list[Bin]:
    """The symbols that a scale or a stand-in has room for, from the commonest down."""
    return sorted(bins, key=lambda bin_: (-bin_.typical, bin_.least))[: tuning.MOST_SYMBOLS]


def typical_value(given: Sequence[Bin]) -> Any:
    """The lower median, or the least of the commonest symbols."""
    medians = [bin_.median for bin_ in given if bin_.median is not None]
    return medians[0] if medians else commonest(given)[0].least if given else None


def table_rows(table: Table, values: Sequence[Node]) -> Node:
    """A whole table in the form of a sample's rows."""
    outputs = {value_name(index): value for index, value in enumerate(values)}
    return nodes.subquery(table.select(nodes.aliased(outputs | {"mass": table.rows()})), "given")


def read_bins(
    table: Table,
    rows: Node,
    attributes: Sequence[Attribute],
    masses: Mapping[str, Node],
    count: int,
) -> list[list[Bin]]:
    """Each column's symbols, or its numbers in about `count` bins; see bins.sql for `masses`.

    Special codes are in no bin.
    """
    found: list[list[Bin]] = [[] for _ in attributes]
    for indexes, counts in _value_counts(table, rows, attributes, masses):
        sql = load_sql("cases/bins") if attributes[indexes[0]].numeric else _SYMBOLS
        query = nodes.template(sql, counts=counts, bins=nodes.number(count))
        for place, least, mass, typical, median, distinct in table.engine.fetch(query):
            index = indexes[place]
            least, median = (from_engine(v, attributes[index].kind) for v in (least, median))
            found[index].append(Bin(least, int(mass), int(typical), median, distinct))
    return found


_SYMBOLS = "SELECT place, value, mass, typical, NULL, 1 FROM $counts AS counts"


def _value_counts(
    table: Table, rows: Node, attributes: Sequence[Attribute], masses: Mapping[str, Node]
) -> Iterator[tuple[list[int], Node]]:
    """For the columns of each type, a subquery of `place`, `value`, `mass` and each of `masses`."""
    alike = defaultdict(list)
    for index, attribute in enumerate(attributes):
        alike[attribute.numeric, Column(attribute.name, attribute.type).value_type].append(index)
    for indexes in alike.values():
        values = {"value": [nodes.column(value_name(index)) for index in indexes]}
        carried = {"mass": nodes.column("mass")} | {k: v.copy() for k, v in masses.items()}
        sums: dict[str, Node] = {name: exp.Sum(this=nodes.column(name)) for name in carried}
        cells = unpivoted(rows.copy(), values, carried, table.engine.dialect)
        counts = nodes.grouped(cells, ["place", "value"], sums)
        if codes := [
            nodes.template(f"place = {place} AND value = $x", x=literal(code, table.engine.dialect))
            for place, index in enumerate(indexes)
            for code in attributes[index].special
        ]:
            counts.set("where", exp.Where(this=nodes.fails(nodes.any_of(codes))))
        yield indexes, exp.Subquery(this=counts)
