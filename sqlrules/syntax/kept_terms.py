"""Reads the comparisons of a kept rule as conditions that select the rows that a WHERE would."""

import re
from collections.abc import Callable
from datetime import datetime, time
from decimal import Decimal
from typing import Any, NamedTuple, NoReturn
from uuid import UUID

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from sqlrules.errors import OptionError
from sqlrules.model import Attribute, Comparison, Condition, Kind, Operator, Value, parse_value
from sqlrules.model.rules import LOWER_BOUNDS, UPPER_BOUNDS
from sqlrules.model.values import CAPITAL_BOOLEANS, LOST, to_float32, truth_of
from sqlrules.syntax.kept_text import LEAD, conjuncts
from sqlrules.syntax.nodes import Node

SIGNS: dict[type[Node], Operator] = {
    exp.EQ: Operator.EQ,
    exp.NEQ: Operator.NE,
    exp.LT: Operator.LT,
    exp.LTE: Operator.LE,
    exp.GT: Operator.GT,
    exp.GTE: Operator.GE,
}
_MIRRORED = {Operator.LT: Operator.GT, Operator.LE: Operator.GE}
_MIRRORED |= {other: sign for sign, other in _MIRRORED.items()}
_OPPOSITE = {Operator.EQ: Operator.NE, Operator.LT: Operator.GE, Operator.LE: Operator.GT}
_OPPOSITE |= {other: sign for sign, other in _OPPOSITE.items()}
_MOMENT = re.compile(r"\d{4}-\d\d-\d\d([ T]\d\d:\d\d(:\d\d(\.\d{1,6})?)?(Z|[+-][\d:]+)?)?")
_ONLY_COMPARISONS = "a rule is an AND of comparisons of a column with constants"


class Term(NamedTuple):
    """One comparison of a kept rule."""

    condition: Condition
    node: Node  # as it was written, without any NOT
    negated: bool
    constants: list[tuple[Node, Value]]  # in the order that they were written


def read_terms(
    premise: str, attribute: Callable[[str], Attribute], grammar: str, engine: str
) -> list[Term]:
    """`grammar` is the dialect of the text, and `engine` the one whose WHERE gives its meaning."""
    parts = list(conjuncts(premise, grammar))
    if not all(parts):
        raise OptionError(f"--keep {premise!r} lacks a comparison, such as amount > 900")
    return [_Reader(part, attribute, engine).term(grammar) for part in parts]


class _Reader:
    _attribute: Attribute

    def __init__(self, text: str, find: Callable[[str], Attribute], engine: str) -> None:
        self._text, self._find, self._engine = text, find, engine
        self._constants: list[tuple[Node, Value]] = []

    def term(self, grammar: str) -> Term:
        node, negated = self._parsed(grammar), False
        while isinstance(node, exp.Not | exp.Paren):
            node, negated = node.this, negated ^ isinstance(node, exp.Not)
        negated ^= bool(node.args.get("negate"))
        comparisons = self._comparisons(node, negated)
        condition = Condition(self._attribute.name, tuple(comparisons), as_given=True)
        if condition.has(*LOWER_BOUNDS, *UPPER_BOUNDS) and not self._attribute.kind.is_ordered:
            self._refuse(f"{self._holds}, which have no order; list them with IN")
        return Term(condition, node, negated, self._constants)

    def _parsed(self, grammar: str) -> Node:
        dialect = sqlglot.Dialect.get_or_raise(grammar)
        try:
            parsed = dialect.parse_into(exp.Where, LEAD + self._text.removesuffix(";"))
        except SqlglotError, RecursionError:
            parsed = []
        if len(parsed) != 1 or not (where := parsed[0]) or not isinstance(where.this, Node):
            self._refuse("it is not a SQL comparison; quote text, and any name that has a space")
        return where.this

    def _comparisons(self, node: Node, negated: bool) -> list[Comparison]:
        if isinstance(node, exp.Or) or (isinstance(node, exp.Between) and negated):
            self._refuse(f"{_ONLY_COMPARISONS}; give each side of an OR a --keep of its own")
        if isinstance(node, exp.Column):
            return self._truth(node, not negated)
        if isinstance(node, exp.Is):
            return self._is(node, negated)
        if isinstance(node, exp.Between) and not node.args.get("symmetric"):
            self._column(node.this)
            low, high = self._value(node.args["low"]), self._value(node.args["high"])
            return [Comparison(Operator.GE, low), Comparison(Operator.LE, high)]
        if isinstance(node, exp.In) and node.expressions:
            self._column(node.this)
            values: set[Any] = set(map(self._value, node.expressions))
            return [Comparison(Operator.NE if negated else Operator.EQ, v) for v in sorted(values)]
        if type(node) not in SIGNS:
            self._refuse(_ONLY_COMPARISONS)
        sign, column, constant = SIGNS[type(node)], node.this, node.expression
        if not column.find(exp.Column):
            sign, column, constant = _MIRRORED.get(sign, sign), constant, column
        self._column(column)
        return [Comparison(_OPPOSITE[sign] if negated else sign, self._value(constant))]

    def _is(self, node: exp.Is, negated: bool) -> list[Comparison]:
        if isinstance(node.expression, exp.Null):
            self._column(node.this)
            return [Comparison(Operator.IS_NOT_NULL if negated else Operator.IS_NULL)]
        if not isinstance(node.expression, exp.Boolean):
            self._refuse(_ONLY_COMPARISONS)
        given = self._truth(node.this, node.expression.this ^ negated)
        return [*given, Comparison(Operator.IS_NULL)] if negated else given

    def _truth(self, column: Node, truth: bool) -> list[Comparison]:
        self._column(column)
        if self._attribute.kind is Kind.INTEGER:
            return [Comparison(Operator.NE if truth else Operator.EQ, 0)]
        return [Comparison(Operator.EQ, self._value(exp.Boolean(this=truth)))]

    def _column(self, node: Node) -> None:
        column = node.unnest()
        if not (isinstance(column, exp.Column) and isinstance(column.this, exp.Identifier)):
            self._refuse(_ONLY_COMPARISONS)
        if column.table:
            self._refuse("name the column alone, in quotes if the dot is part of its name")
        self._attribute = self._find(column.name)

    def _value(self, written: Node) -> Value:
        node = written.unnest()
        if isinstance(node, exp.Null):
            self._refuse("no value equals NULL; write IS NULL or IS NOT NULL")
        if isinstance(node, exp.Column):
            self._refuse(f"{_ONLY_COMPARISONS}; write text in single quotes")
        try:
            value = self._moment(node) if self._attribute.kind.is_time else self._plain(node)
        except OptionError:
            raise
        except ValueError, OverflowError:
            self._refuse(f"{self._holds}; compare it with one")
        self._constants.append((node, value))
        return value

    def _plain(self, node: Node) -> Value:
        attribute, kind = self._attribute, self._attribute.kind
        if isinstance(node, exp.Boolean):
            if set(attribute.levels) == set(CAPITAL_BOOLEANS):
                return CAPITAL_BOOLEANS[node.this]
            if kind not in (Kind.BOOLEAN, Kind.INTEGER):
                raise ValueError
            return bool(node.this) if kind is Kind.BOOLEAN else int(node.this)
        text, is_string = self._literal(node)
        if kind.is_number:
            return self._number(text, is_string)
        if kind is Kind.BOOLEAN:
            return parse_value(text, kind) if (truth := truth_of(text)) is None else truth
        if not is_string:
            self._refuse(f"{self._holds}; write the constant in single quotes")
        if text == LOST:
            self._refuse(f"{LOST} is read as a missing value; write IS NULL or IS NOT NULL")
        return str(UUID(text)) if attribute.type == "UUID" else text

    def _literal(self, node: Node) -> tuple[str, bool]:
        """Its text, and whether that is a string."""
        sign = "-" if isinstance(node, exp.Neg) else ""
        inner = node.this.unnest() if isinstance(node, exp.Neg | exp.Pos) else node
        if not isinstance(inner, exp.Literal) or (inner is not node and inner.is_string):
            self._refuse(_ONLY_COMPARISONS)
        return sign + inner.name, inner.is_string

    def _number(self, text: str, is_string: bool) -> Value:
        kind = self._attribute.kind
        number: Any = parse_value(text, kind)
        # Engines round a quoted fraction to the column's type, and a float may lose digits.
        is_fraction = kind is Kind.INTEGER and isinstance(number, float)
        if is_fraction and (is_string or Decimal(repr(number)) != Decimal(text)):
            raise ValueError
        # DuckDB rounds a decimal to a FLOAT column's 32 bits, where others widen the column.
        rounded = is_string or (self._engine == "duckdb" and "e" not in text.lower())
        return to_float32(number) if kind is Kind.FLOAT and rounded else number

    def _moment(self, node: Node) -> Value:
        attribute, is_date = self._attribute, self._attribute.kind is Kind.DATE
        if isinstance(node, exp.Cast) and node.to.is_type(*exp.DataType.TEMPORAL_TYPES):
            node, is_date = node.this, is_date or node.to.is_type("date")
        text, _ = self._literal(node)
        if not _MOMENT.fullmatch(text):
            self._refuse(f"{self._holds}; write one as '2024-12-31' or '2024-12-31 23:59:00'")
        written = datetime.fromisoformat(text)
        if written.tzinfo and attribute.type != "TIMESTAMPTZ":
            self._refuse(f"column {attribute.name!r} has no time zone; leave the offset out")
        if is_date and written.time() != time():
            self._refuse("a date has no time of day; leave it out")
        return written.date() if attribute.kind is Kind.DATE else parse_value(text, attribute.kind)

    @property
    def _holds(self) -> str:
        return f"column {self._attribute.name!r} holds {self._attribute.kind} values"

    def _refuse(self, why: str) -> NoReturn:
        raise OptionError(f'--keep cannot take "{" ".join(self._text.splitlines())}": {why}')
