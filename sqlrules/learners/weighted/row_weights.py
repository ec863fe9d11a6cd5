"""`--weight`, as whole numbers, so that no order of summing can change a total."""

import math
from dataclasses import dataclass

from sqlrules.engines.table import Table
from sqlrules.errors import InputError
from sqlrules.learners.options import SMALL_TABLE
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node

# The heaviest row's mass has this many bits, which leaves room to sum eight billion of them.
_BITS = 30
# Whole weights with a greater mean are taken for amounts or survey weights. Counting those as
# rows would make a single row look like proof.
_MEAN_OF_COUNTS = 5


@dataclass(frozen=True)
class RowWeights:
    column: str | None = None
    scale: float = 1  # a row's mass is its weight times this, rounded
    unit: float = 1  # the mass that is as much evidence as one row
    are_counts: bool = False

    def mass(self, table: Table) -> Node:
        """A row's mass, in a query over the table."""
        if self.column is None:
            return nodes.number(1)
        weight = table.operands.value(table.column(self.column))
        scaled = f"CAST(FLOOR(CAST($x AS DOUBLE) * {self.scale:.17e} + 0.5) AS BIGINT)"
        return nodes.template(scaled, x=weight)


def read_weights(table: Table, name: str | None) -> RowWeights:
    """Check the weight column of a table's labelled rows, and decide how much evidence it is."""
    if name is None:
        return RowWeights()
    column = table.column(name)
    what = f"--weight column {column.name!r}"
    if not column.kind.is_number:
        raise InputError(f"{what} is {column.native or column.type}; it must hold numbers")
    checks = ("COUNT(*)", "COUNT($x)", "MIN($x)", "MAX($x)", "MAX($x - FLOOR($x))")
    weight = nodes.cast(table.operands.value(column), "DOUBLE")
    query = table.select([nodes.template(check, x=weight) for check in checks])
    ((rows, given, least, most, fraction),) = table.engine.fetch(query)
    if given < rows:
        raise InputError(
            f"{what} is missing in {rows - given:,} row(s); fill it, or leave them out with --where"
        )
    if not rows or most == least == 0:
        raise InputError(f"{what} is 0 in every row, so there is nothing to learn from")
    if least < 0 or math.isinf(most):
        bad = least if least < 0 else most
        raise InputError(f"{what} holds {bad:g}; weights must be finite and not negative")

    scale = 2.0 ** min(_BITS - math.frexp(most)[1], 1000)
    masses = nodes.template("SUM($x)", x=RowWeights(column.name, scale).mass(table))
    mean = int(table.engine.fetch(table.select([masses]))[0][0]) / rows
    are_counts = not fraction and (mean <= _MEAN_OF_COUNTS * scale or rows < SMALL_TABLE)
    return RowWeights(column.name, scale, scale if are_counts else mean, are_counts)
