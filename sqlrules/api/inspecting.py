"""A table as `learn` would see it."""

from dataclasses import dataclass
from itertools import batched
from typing import Unpack

from sqlrules.api.keywords import Call, LearnOptions, with_keywords
from sqlrules.api.learning import open_for_learning, profile_of
from sqlrules.cases.profile import Training
from sqlrules.learners.exact import inspection
from sqlrules.listener import Listener
from sqlrules.model import Concept, Value
from sqlrules.options import Options
from sqlrules.syntax import nodes

_COLUMNS_A_PASS = 100


@dataclass(frozen=True)
class ColumnSummary:
    name: str
    type: str
    kind: str  # numeric, symbolic or left out
    missing: int | None
    distinct: int | None
    low: Value | None
    high: Value | None
    reason: str | None  # why it is left out


@dataclass(frozen=True)
class Inspection:
    target: str
    rows: int
    unlabelled: int
    conflicts: int  # rows that equal a row of another class in every attribute
    algorithm: str  # the learner that `learn` would run
    columns: tuple[ColumnSummary, ...]
    classes: tuple[Concept, ...]
    blocks: tuple[inspection.BlockSize, ...] | None
    approximations: tuple[inspection.ApproximationSizes, ...] | None


@with_keywords
def inspect(
    connection: object,
    table: object,
    target: str | None = None,
    *,
    blocks: bool = False,
    approximations: bool = False,
    listener: Listener | None = None,
    **options: Unpack[LearnOptions],
) -> Inspection:
    """Describe a table's columns, classes and conflicts, as `learn` would see them.

    >>> found = sqlrules.inspect(con, "customers", "churned")
    >>> found.rows, found.conflicts, [(column.name, column.kind) for column in found.columns]
    (36, 0, [('months', 'numeric')])
    """
    call = Call(connection, table, options, listener)
    settings = call.pick(Options)
    with open_for_learning(call, target) as source:
        training = profile_of(source, target, settings, call.listener)
        asked = training, settings, call.listener
        return Inspection(
            training.target.name,
            training.rows,
            training.unlabelled,
            inspection.count_conflicts(training, settings),
            training.algorithm,
            _summaries(training),
            training.classes,
            tuple(inspection.block_sizes(*asked)) if blocks else None,
            tuple(inspection.approximation_sizes(*asked)) if approximations else None,
        )


def _summaries(training: Training) -> tuple[ColumnSummary, ...]:
    kinds = {a.name: "numeric" if a.numeric else "symbolic" for a in training.attributes}
    distinct = _count_values(training)
    summaries = []
    for column in training.table.columns:
        if column.name in kinds or column.name in training.left_out:
            found = training.statistics.get(column.name)
            summary = ColumnSummary(
                column.name,
                column.type,
                kinds.get(column.name, "left out"),
                missing=training.rows - found.given if found else None,
                distinct=distinct.get(column.name),
                low=found.low if found else None,
                high=found.high if found else None,
                reason=training.left_out.get(column.name),
            )
            summaries.append(summary)
    return tuple(summaries)


def _count_values(training: Training) -> dict[str, int]:
    """Of each symbolic attribute, exactly; the profile only has estimates."""
    symbolic = [attribute for attribute in training.attributes if not attribute.numeric]
    found: dict[str, int] = {}
    for batch in batched(symbolic, _COLUMNS_A_PASS):
        counts = [nodes.template("COUNT(DISTINCT $x)", x=training.value(a)) for a in batch]
        (row,) = training.table.engine.fetch(training.table.select(counts))
        found |= {attribute.name: count for attribute, count in zip(batch, row, strict=True)}
    return found
