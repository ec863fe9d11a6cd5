"""Points out a value such as -999, which stands for "unknown" and is no measurement.

It is a column's least or greatest value, it lies apart from the others, and it occurs again and
again. The profile knows the extremes, so a few sums over rows that are read anyway tell the rest.
"""

import math
import re
import shlex
from collections.abc import Iterator, Sequence
from itertools import batched
from typing import Any

from sqlrules.cases.profile import Training
from sqlrules.cases.sample import UNIT, value_name
from sqlrules.listener import Listener
from sqlrules.model import Attribute, Kind, format_value
from sqlrules.model.values import from_engine, shortest_float32
from sqlrules.syntax import nodes
from sqlrules.syntax.dialects import Dialect
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.operands import literal

_MEASURES = (
    "SUM(CASE WHEN $x IS NOT NULL THEN $n ELSE 0 END)",
    "SUM(CASE WHEN $x = $low THEN $n ELSE 0 END)",
    "SUM(CASE WHEN $x = $high THEN $n ELSE 0 END)",
    "MIN(CASE WHEN $x > $low THEN $x END)",
    "MAX(CASE WHEN $x < $high THEN $x END)",
)
_COLUMNS_A_QUERY = 300  # PostgreSQL allows 1,664 outputs
_NINES = re.compile(r"-?9{2,}(\.9+|\.0+)?")
_FEWEST_ROWS = 5
_FREQUENT = 0.01  # of the rows, for a value that is not all nines
_FAR = 3  # times the range of the other values
_NARROW = 10  # in a range of fewer whole numbers, -1 is one step of a scale


def suspects(training: Training) -> list[Attribute]:
    """The numeric attributes whose extremes are worth a look."""

    def is_wide(low: Any, high: Any) -> bool:
        if isinstance(low, float) and not math.isfinite(high - low):
            return False
        return bool(high - low > _NARROW if isinstance(low, int) else low != high)

    return [a for a in training.attributes if a.numeric and is_wide(a.low, a.high)]


def measures(attribute: Attribute, value: Node, rows: Node, dialect: Dialect) -> list[Node]:
    """The aggregates that `note_code` reads, where each row stands for so many `rows`."""
    low, high = (literal(end, dialect) for end in (attribute.low, attribute.high))  # type: ignore[arg-type]
    return [nodes.template(text, x=value, n=rows, low=low, high=high) for text in _MEASURES]


def note_code(attribute: Attribute, measured: Sequence[Any], listener: Listener) -> None:
    for code, share in _likely(attribute, measured):
        option = shlex.quote(f"{attribute.name}={code}")
        listener.note(
            f"column {attribute.name!r} is {code} in {share:.1%} of its rows, which looks like a "
            f"code; if it is one, keep it out of ranges with --special {option}"
        )


def note_sampled_codes(training: Training, rows: Node, listener: Listener) -> None:
    """From a sample's `rows`."""
    engine, mass = training.table.engine, nodes.template(f"mass / {UNIT}e0")
    places = {a.name: place for place, a in enumerate(training.attributes)}
    for batch in batched(suspects(training), _COLUMNS_A_QUERY):
        values = (nodes.column(value_name(places[a.name])) for a in batch)
        pairs = zip(batch, values, strict=True)
        outputs = [node for pair in pairs for node in measures(*pair, mass, engine.dialect)]
        (row,) = engine.fetch(nodes.select(outputs, rows.copy()))
        for attribute, measured in zip(batch, batched(row, len(_MEASURES)), strict=True):
            note_code(attribute, measured, listener)


def _likely(attribute: Attribute, measured: Sequence[Any]) -> Iterator[tuple[str, float]]:
    given, at_low, at_high, *inner = measured
    above, below = (from_engine(cell, attribute.kind) for cell in inner)
    if above is None or below is None or above > below:
        return
    ends: list[Any] = [(attribute.low, at_low, above), (attribute.high, at_high, below)]
    for value, rows, nearest in ends:
        if rows < _FEWEST_ROWS or not value:  # 0 is more often a true amount
            continue
        text = format_value(shortest_float32(value) if attribute.kind is Kind.FLOAT else value)
        share, gap = float(rows / given), abs(value - nearest)
        only_negative = attribute.kind.is_number and value < 0 <= nearest
        if _NINES.fullmatch(text):
            is_likely = 3 * gap >= abs(value)
        elif only_negative and value == int(value):
            is_likely = share >= _FREQUENT and below - above >= _NARROW
        else:
            is_likely = share >= _FREQUENT and above < below and gap >= _FAR * (below - above)
        if is_likely:
            yield text, share
