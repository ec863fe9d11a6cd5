"""Reads a column as its model learned it, whatever type it has now.

The same value in another type gives the same answer, or an error that names the column. Where a
column's type is only assumed, as in the macro and in exports, the query itself asks for it.
"""

from collections.abc import Sequence
from dataclasses import replace
from datetime import date
from decimal import Decimal
from typing import Any

from sqlrules.model import Attribute, Kind, RuleModel, Value
from sqlrules.model.column import Column
from sqlrules.model.values import CALENDAR, shortest_float32, to_float32
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.operands import Operands
from sqlrules.syntax.symbols import as_symbol
from sqlrules.syntax.type_tests import Sort

_DOUBLE_DIGITS = 15


def as_learned(
    operands: Operands, column: Column, attribute: Attribute, known: Sequence[Value]
) -> Node:
    """The column's value, ready to be compared with the values that the model has `known`."""
    kind, dialect = attribute.kind, operands.dialect
    if kind is Kind.TEXT:
        return as_symbol(operands, column, [str(symbol) for symbol in known])
    # Text is converted whatever it was cast from, and SQLite converts every value.
    converted = column.kind is Kind.TEXT or dialect.flexible_typing
    asks = column.assumed and dialect.holds and not converted
    if kind.is_time:
        moment = _any_moment(operands, column, kind) if asks else operands.exactly(column, kind)
        # Only a comparison with an end of the calendar can tell it from what lies beyond.
        at_an_end = any(isinstance(v, date) and v in CALENDAR[kind] for v in known)
        return operands.within_calendar(moment, kind) if at_an_end else moment
    if kind is Kind.BOOLEAN and asks:
        number = operands.exactly(replace(column, type="VARCHAR", native="unknown"), Kind.DOUBLE)
        truth = nodes.cast(operands.raw(column), "BOOLEAN")
        is_number = operands.holds(column, Sort.NUMBER)
        return nodes.when(is_number, nodes.template("$x <> 0", x=number), truth)
    if not kind.is_number or dialect.flexible_typing:
        return operands.value(column, kind)
    if asks and not fits_a_double(attribute, known):
        return _any_exact_number(operands, column)
    if not asks and (column.assumed or column.kind is not Kind.FLOAT):
        return operands.value(column, kind)
    number = nodes.cast(operands.raw(column), "DOUBLE")
    if _widening_matters(attribute, known):
        written = nodes.cast(nodes.cast(operands.raw(column), "VARCHAR"), "DOUBLE")
        number = (
            nodes.when(operands.holds(column, Sort.FLOAT32), written, number) if asks else written
        )
    return dialect.apply(dialect.without_nan, number)


def label_as_learned(operands: Operands, column: Column, model: RuleModel) -> Node:
    """A target's value, ready to be compared with the model's classes."""
    if model.target.kind.is_time:
        return operands.label(column, model.target.kind)
    # `*` and `-` are labels there, never marks.
    unmarked = Operands(operands.dialect, operands.alias)
    return as_learned(unmarked, column, model.target, model.labels)


def fits_a_double(attribute: Attribute, known: Sequence[Any]) -> bool:
    """Whether doubles keep the attribute's values apart from those that the model has `known`."""
    if attribute.kind is Kind.INTEGER:
        return all(abs(number) < 2**53 for number in known)
    if attribute.kind is Kind.DECIMAL:
        scale = attribute.type.partition(",")[2].rstrip(")")
        # A threshold can have one more place than the values.
        limit = Decimal(10) ** (_DOUBLE_DIGITS - int(scale or _DOUBLE_DIGITS) - 1)
        return bool(scale) and all(abs(number) < limit for number in known)
    return True


def _widening_matters(attribute: Attribute, known: Sequence[Any]) -> bool:
    """Whether a FLOAT must be read by its digits: widened, its 0.1 is above the threshold 0.1."""
    ends = [end for end in (attribute.low, attribute.high) if isinstance(end, float)]
    widened_in_training = attribute.kind is Kind.FLOAT or any(
        end == to_float32(end) and len(repr(end)) > _DOUBLE_DIGITS and end != shortest_float32(end)
        for end in ends
    )
    return not widened_in_training and any(to_float32(n) != n for n in map(float, known))


def _any_moment(operands: Operands, column: Column, kind: Kind) -> Node:
    dialect, raw = operands.dialect, operands.raw(column)
    in_utc = dialect.apply(dialect.utc, nodes.cast(raw.copy(), "TIMESTAMPTZ"))
    branches = [
        (operands.holds(column, Sort.ZONED), nodes.cast(in_utc, kind.name)),
        (operands.holds(column, Sort.MOMENT), nodes.cast(raw, kind.name)),
    ]
    text = replace(column, type="VARCHAR", native="unknown")
    return nodes.case(branches, operands.exactly(text, kind))


def _any_exact_number(operands: Operands, column: Column) -> Node:
    """No one type holds all of its digits on every engine, so the column keeps its own."""
    dialect, raw = operands.dialect, operands.raw(column)
    inexact = nodes.any_of([operands.holds(column, sort) for sort in (Sort.FLOAT32, Sort.TEXT)])
    refusal = operands.fail(column, "needs an exact type for these rules; cast it in a view")
    double = dialect.apply(dialect.without_nan, nodes.cast(raw.copy(), "DOUBLE"))
    usable = nodes.template(
        """CASE WHEN $inexact THEN $refusal = ''
            WHEN $is_double THEN $double IS NOT NULL ELSE TRUE END""",
        inexact=inexact,
        refusal=refusal,
        is_double=operands.holds(column, Sort.DOUBLE),
        double=double,
    )
    return nodes.when(usable, raw)
