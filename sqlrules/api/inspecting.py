"""A table as `learn` would see it."""

from dataclasses import dataclass
from itertools import batched, islice
from typing import Unpack

from sqlrules.algorithms import LEARNERS
from sqlrules.api.keywords import Call, LearnOptions, with_keywords
from sqlrules.api.learning import open_for_learning, profile_of
from sqlrules.cases.likely_codes import measures, note_code, suspects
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
            _summaries(training, call.listener),
            training.classes,
            tuple(inspection.block_sizes(*asked)) if blocks else None,
            tuple(inspection.approximation_sizes(*asked)) if approximations else None,
        )


def _summaries(training: Training, listener: Listener) -> tuple[ColumnSummary, ...]:
    kinds = {a.name: "numeric" if a.numeric else "symbolic" for a in training.attributes}
    distinct = _look_at_values(training, listener)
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


def _look_at_values(training: Training, listener: Listener) -> dict[str, int]:
    """Count each symbolic attribute's values exactly, and note a likely code of a numeric one."""
    table, outputs = training.table, {}
    for a in training.attributes:
        if not a.numeric:
            outputs[a] = [nodes.template("COUNT(DISTINCT $x)", x=training.value(a))]
    for a in suspects(training) if "special" in LEARNERS[training.algorithm].options else ():
        outputs[a] = measures(a, training.value(a), table.rows(), table.engine.dialect)
    found: dict[str, int] = {}
    for batch in batched(outputs, _COLUMNS_A_PASS):
        (row,) = table.engine.fetch(table.select([node for a in batch for node in outputs[a]]))
        cells = iter(row)
        for attribute in batch:
            own = list(islice(cells, len(outputs[attribute])))
            if attribute.numeric:
                note_code(attribute, own, listener)
            else:
                found[attribute.name] = own[0]
    return found
