"""A column's values and a rule's constants, spelled so that every engine compares them alike.

The learners and the classifier both read columns through here, so they see the same values.
"""

import math
from datetime import date, datetime
from decimal import Decimal

from sqlglot import exp

from sqlrules.errors import InputError
from sqlrules.model import Kind, Missing, Value, format_value
from sqlrules.model.column import UNTYPED, Column
from sqlrules.model.values import ATTRIBUTE_CONCEPT, CALENDAR, DO_NOT_CARE, LOST
from sqlrules.syntax import nodes
from sqlrules.syntax.dialects import Dialect
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.type_tests import Sort

_MARK_OF_NULL = {Missing.DO_NOT_CARE: DO_NOT_CARE, Missing.ATTRIBUTE_CONCEPT: ATTRIBUTE_CONCEPT}
_TEXTUAL = (Kind.TEXT, Kind.OTHER)


def literal(value: Value, dialect: Dialect, *, double: bool | None = None) -> Node:
    """A constant. With `double`, as floats have by default, no engine takes it as a decimal."""
    double = isinstance(value, float) if double is None else double
    match value:
        case bool():
            return exp.Boolean(this=value)
        case str():
            return nodes.string(value)
        case date() if dialect.name == "sqlite":
            return nodes.string(str(value))
        case date():
            type_name = "TIMESTAMP" if isinstance(value, datetime) else "DATE"
            return nodes.cast(nodes.string(str(value)), type_name)
        case float() if math.isinf(value):
            sign = "-" if value < 0 else ""
            if dialect.name == "sqlite":
                return nodes.number(f"{sign}9e999")
            return nodes.cast(nodes.string(f"{sign}Infinity"), "DOUBLE")
        case float() | Decimal():
            text = format_value(float(value) if double else value)
            if dialect.name == "sqlite" and _nearly_a_tie(text):
                text = f"{float(text):.19g}"
            return nodes.number(text + "e0" if double and "." in text and "e" not in text else text)
        case _:
            return nodes.number(value)


def _nearly_a_tie(text: str) -> bool:
    """Whether a number is so near the middle of two doubles that SQLite may read the wrong one."""
    nearest = float(text)
    return abs(Decimal(text) - Decimal(nearest)) > Decimal(math.ulp(nearest)) * Decimal("0.495")


class Operands:
    """Reads the columns of the table that a query calls `alias`."""

    def __init__(self, dialect: Dialect, alias: str | None, *, marks: bool = False) -> None:
        self.dialect = dialect
        self.alias = alias
        self.marks = marks

    def raw(self, column: Column) -> Node:
        return nodes.column(column.name, self.alias)

    def value(self, column: Column, kind: Kind | None = None) -> Node:
        """The column's value, as `kind` if given, and NULL where it is missing or a mark."""
        kind = kind or column.kind
        value = self.exactly(column, kind)
        return self.within_calendar(value, kind) if kind.is_time else value

    def exactly(self, column: Column, kind: Kind) -> Node:
        """`value`, with dates beyond the calendar left as they are."""
        if kind in _TEXTUAL:
            return self._text(column)
        if column.type == UNTYPED:
            return nodes.cast(exp.Null(), _type_name(kind))
        if column.kind is Kind.TEXT:
            converted = self.converted(self._text(column), column, kind)
            return self._plain(converted, _type_name(kind), kind)
        if kind is Kind.BOOLEAN and column.kind.is_number:
            return exp.Paren(this=exp.NEQ(this=self.value(column), expression=nodes.number(0)))
        if kind.is_number and column.kind is Kind.BOOLEAN:
            return nodes.cast(self.value(column), "INTEGER")
        if (kind.is_number, kind.is_time) != (column.kind.is_number, column.kind.is_time) or (
            column.kind is Kind.OTHER
        ):
            raise InputError(
                f"column {column.name!r} is {column.native or column.type}, but the model was "
                f"learned from {kind} values; cast it in a view"
            )
        if self.dialect.flexible_typing:
            return self.converted(self.raw(column), column, kind)
        value = self._plain(self.raw(column), column.type, column.kind)
        if column.native == "TIMESTAMP_NS":
            value = nodes.cast(value, "TIMESTAMP")  # a threshold holds microseconds
        return nodes.cast(value, kind.name) if kind.is_time and kind is not column.kind else value

    def untidy(self, column: Column) -> Node | None:
        """True where `value` is not the value as it is stored; None if that cannot be."""
        if self.dialect.flexible_typing:
            if column.faithful and column.kind is not Kind.TEXT:
                return None
            quoted = (nodes.call("QUOTE", node) for node in (self.raw(column), self.value(column)))
            return exp.NEQ(this=next(quoted), expression=next(quoted))
        if column.kind not in (Kind.TEXT, Kind.FLOAT, Kind.DOUBLE, Kind.DECIMAL):
            return None
        return nodes.all_of([nodes.is_given(self.raw(column)), nodes.is_null(self.value(column))])

    def label(self, column: Column, kind: Kind | None = None) -> Node:
        """A target's value. `*` and `-` are labels there, never marks."""
        kind = kind or column.kind
        label = Operands(self.dialect, self.alias).exactly(column, kind)
        if not kind.is_time or self.dialect.flexible_typing:
            return label
        refusal = self.fail(
            column, "holds a date beyond the years 1 to 9999, which cannot be a class"
        )
        first, last = (literal(end, self.dialect) for end in CALENDAR[kind])
        refused = "CASE WHEN $x NOT BETWEEN $first AND $last THEN $refusal ELSE $x END"
        return nodes.template(
            refused, x=label, first=first, last=last, refusal=nodes.cast(refusal, kind.name)
        )

    def within_calendar(self, moment: Node, kind: Kind) -> Node:
        """A date or timestamp that Python can hold: one beyond becomes the nearer end."""
        if self.dialect.flexible_typing:
            return moment
        first, last = (literal(end, self.dialect) for end in CALENDAR[kind])
        clamped = "CASE WHEN $x > $last THEN $last WHEN $x < $first THEN $first ELSE $x END"
        return nodes.template(clamped, x=moment, first=first, last=last)

    def holds(self, column: Column, sort: Sort) -> Node:
        """Whether the column has a type of that sort, which the dialect can ask about."""
        return self.dialect.apply(self.dialect.holds[sort], self.raw(column))

    def fail(self, column: Column, complaint: str) -> Node:
        """A text that fails on a row with a value, with a message about the column."""
        # With the value in it, no planner can raise the error ahead of time.
        start = nodes.string(f"column {column.name} {complaint}: ")
        message = nodes.concat([start, nodes.cast(self.raw(column), "VARCHAR")])
        return nodes.cast(self.dialect.apply(self.dialect.raises, message), "VARCHAR")

    def mark(self, column: Column, missing: Missing = Missing.LOST) -> Node | None:
        """`*`, `-` or NULL for each row; None where the column cannot hold a mark."""
        branches = []
        if self.marks and (column.written or column.kind is Kind.TEXT):
            for mark in (DO_NOT_CARE, ATTRIBUTE_CONCEPT):
                test = nodes.is_in(self._written(column), [nodes.string(mark)])
                branches.append((test, nodes.string(mark)))
        if missing is not Missing.LOST:
            test = nodes.is_null(self.value(column))
            branches.append((test, nodes.string(_MARK_OF_NULL[missing])))
        return nodes.case(branches) if branches else None

    def _written(self, column: Column) -> Node:
        if column.written:
            return exp.Trim(this=nodes.column(column.written, self.alias))
        return nodes.cast(self.raw(column), "VARCHAR")

    def converted(self, node: Node, column: Column, kind: Kind) -> Node:
        """A value as `kind`; the query fails on one that does not fit."""
        template = self.dialect.conversions.get(_type_name(kind))
        if template is None:
            return nodes.cast(node, _type_name(kind))
        what = "number" if kind.is_number else kind
        complaint = nodes.string(f"column {column.name} holds a value that is not a {what}: ")
        return self.dialect.apply(template, node, complaint=complaint)

    def _text(self, column: Column) -> Node:
        text = self.raw(column)
        if self.dialect.flexible_typing and column.kind is Kind.BOOLEAN:
            spellings = [(exp.true(), nodes.string("true")), (exp.false(), nodes.string("false"))]
            return nodes.case(spellings, of=self.value(column))
        if column.type != "VARCHAR" or column.native.upper() not in ("", "VARCHAR", "TEXT"):
            text = nodes.cast(text, "VARCHAR")
        text = self.dialect.apply(self.dialect.exact_text, text)
        for absent in (LOST, DO_NOT_CARE, ATTRIBUTE_CONCEPT) if self.marks else (LOST,):
            text = exp.Nullif(this=text, expression=nodes.string(absent))
        return text

    def _plain(self, node: Node, type_name: str, kind: Kind) -> Node:
        if type_name == "FLOAT" and not self.dialect.flexible_typing:
            # Engines disagree on FLOAT against a constant, and agree on DOUBLE.
            node = nodes.cast(node, "DOUBLE")
        if type_name in ("FLOAT", "DOUBLE"):
            return self.dialect.apply(self.dialect.without_nan, node)
        if kind is Kind.DECIMAL and self.dialect.name == "postgres":
            return exp.Nullif(this=node, expression=nodes.string("NaN"))
        return self.dialect.apply(self.dialect.utc, node) if type_name == "TIMESTAMPTZ" else node


def _type_name(kind: Kind) -> str:
    return "DOUBLE" if kind in (Kind.INTEGER, Kind.DECIMAL) else kind.name
