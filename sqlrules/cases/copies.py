"""Copies of rows that chance cannot explain, as a join's fan-out or oversampling makes them.

Rows that are equal by chance have neighbours: rows that differ from them in one column alone, or
in the class. The number of neighbours says how many equal rows to expect, however the other
columns depend on each other.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean
from typing import NamedTuple

from sqlglot import exp

from sqlrules import tuning
from sqlrules.cases.profile import KEY_NAME
from sqlrules.engines.connect import open_workspace
from sqlrules.engines.table import Table
from sqlrules.model import Attribute, Value
from sqlrules.model.column import Column
from sqlrules.model.values import from_engine
from sqlrules.queries import load_sql
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.rows import HASHES, row_hash


class _Repeats(NamedTuple):
    rows: float
    distinct: float
    repeated: float  # distinct rows that occur more than once
    equal_pairs: float
    conflicting_rows: float
    conflicting_pairs: float
    divisor: float  # of the number of times that each row occurs

    @property
    def matter(self) -> bool:
        spread = self.repeated >= max(tuning.FEWEST_COPIED, tuning.LEAST_COPIED * self.distinct)
        return spread and self.rows - self.distinct >= tuning.LEAST_COPIES * self.rows


class _Neighbours(NamedTuple):
    """A column's row of neighbours.sql."""

    place: int
    pairs: float  # of rows that differ in it alone
    seen: int  # the distinct rows that make those pairs
    of_any_two: float  # the chance that two rows agree in it
    of_unequal_two: float  # and that two which are not equal do
    on_a_grid: bool


@dataclass(frozen=True)
class Copies:
    originals_of: Mapping[Value, int]  # each class's rows that are not copies
    # By class: of each so many equal rows, one is an original. If empty, only one of them is.
    one_in: Mapping[Value, int] = field(default_factory=dict)

    @property
    def originals(self) -> int:
        return sum(self.originals_of.values())

    def note(self, rows: int, fate: str) -> str:
        return (
            f"{rows - self.originals:,} of the {rows:,} rows are copies of others, too many for "
            f"chance, so they {fate}; if each is an observation, GROUP BY and use --count"
        )


def find_copies(table: Table, target: Attribute, attributes: Sequence[Attribute]) -> Copies | None:
    """`table` has labelled rows only. Counts are the user's word that rows are observations."""
    if table.count or not attributes:
        return None
    columns = [table.column(attribute.name) for attribute in attributes]
    keys = {
        "label": table.operands.label(table.column(target.name)),
        "row_hash": row_hash(table.operands, columns),
    }
    rows = exp.Subquery(this=table.select(nodes.aliased(keys)))
    query = nodes.template(
        load_sql("cases/repeats"), rows=rows, most=nodes.number(tuning.MOST_PAIRED)
    )
    classes = {
        from_engine(label, target.kind): _Repeats(*map(float, counts))
        for label, *counts in table.engine.fetch(query)
    }
    found = list(classes.values())
    if not any(concept.matter for concept in found):
        return None
    whole = _Repeats(*map(sum, zip(*found, strict=True)))
    if whole.distinct < tuning.FEWEST_DISTINCT:
        return None
    if not _classes_vary(found, whole) and not _have_neighbours(table, attributes, whole):
        return Copies({label: int(c.distinct) for label, c in classes.items()})
    if not whole.conflicting_pairs:
        return None  # a list of the possible cases, which may well repeat each of them equally
    # Chance makes equal rows here, but never in multiples.
    one_in = {
        label: int(c.divisor) if c.distinct >= tuning.FEWEST_DISTINCT else 1
        for label, c in classes.items()
    }
    copies = Copies({k: int(c.rows) // one_in[k] for k, c in classes.items()}, one_in)
    return None if copies.originals == whole.rows else copies


def _classes_vary(classes: Sequence[_Repeats], whole: _Repeats) -> bool:
    agreement = sum((concept.rows / whole.rows) ** 2 for concept in classes)
    expected = whole.conflicting_pairs * agreement / max(1 - agreement, 1e-12)
    conflicting = fmean(concept.conflicting_rows / concept.rows for concept in classes)
    return conflicting >= tuning.CONFLICTING or tuning.CHANCE_SLACK * expected >= whole.equal_pairs


def _have_neighbours(table: Table, attributes: Sequence[Attribute], whole: _Repeats) -> bool:
    columns = [table.column(attribute.name) for attribute in attributes]
    rate = min(min(tuning.SAMPLE_ROWS, tuning.NEIGHBOUR_CELLS / len(columns)) / whole.distinct, 1)
    values = {f"v{place}": _as_number(table, column) for place, column in enumerate(columns)}
    drawn = exp.LT(
        this=row_hash(table.operands, columns), expression=nodes.number(int(rate * HASHES))
    )
    query = nodes.counted(table.select(nodes.aliased(values), where=drawn), values)
    with open_workspace(table.engine) as workspace:
        types = dict.fromkeys(values, "DOUBLE") | {"n": "BIGINT"}
        table.engine.pull(query, workspace, "distinct_rows", types)
        parts = {"count": len(values), "values": ", ".join(values), "most": tuning.MOST_PAIRED}
        found = workspace.fetch(load_sql("cases/neighbours").format(**parts))
    rows = [_Neighbours(*row) for row in found]
    codes = [row for row in rows if row.on_a_grid or not attributes[row.place].numeric]
    is_short = whole.distinct < tuning.SHORT_LIST and whole.rows >= tuning.OFTEN * whole.distinct
    if is_short and len(rows) - len(codes) < 2 and any(not code.of_unequal_two for code in codes):
        return True  # a few products, say, each with its price: one code tells the rows apart
    for row in rows:
        is_code = row in codes and not KEY_NAME.search(attributes[row.place].name)
        if is_code and row.of_unequal_two < row.of_any_two / 2:  # the others follow from it
            rivals = min(1 / row.of_any_two - 1, tuning.MOST_RIVALS_OF_A_CODE)
        else:
            rivals = 1 / max(row.of_unequal_two, 1e-18) - 1
        # Both rows of a pair must have been drawn.
        explained = tuning.CHANCE_SLACK * row.pairs / rate**2 >= rivals * whole.equal_pairs
        if explained and row.seen >= tuning.FEWEST_NEIGHBOURS:
            return True
    return False


def _as_number(table: Table, column: Column) -> Node:
    if column.kind.is_number:
        return nodes.cast(table.operands.value(column), "DOUBLE")
    return nodes.cast(row_hash(table.operands, [column]), "DOUBLE")
