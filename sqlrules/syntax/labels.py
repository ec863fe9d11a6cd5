"""A predicted class in SQL: its type in each dialect, and a constant of that type."""

from sqlglot import exp

from sqlrules.model import Kind, RuleModel, Value
from sqlrules.model.column import Column
from sqlrules.syntax import nodes
from sqlrules.syntax.dialects import Dialect
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.operands import literal

_PORTABLE_INTEGERS = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT")


def label_type(model: RuleModel, dialect: Dialect, target: Column | None) -> Node:
    """The target's own type, or the nearest that the dialect has."""
    name, levels = model.target.type, model.target.levels
    if dialect.name == "duckdb" and levels and {*model.labels} <= {*levels}:
        return exp.DataType(this=exp.DType.ENUM, expressions=list(map(nodes.string, levels)))
    if dialect.name == "postgres" and target and {*model.labels} <= {*target.levels}:
        return exp.DataType(this=exp.DType.USERDEFINED, kind=target.native)
    kind = model.target.kind
    if dialect.flexible_typing and (kind.is_time or kind is Kind.TEXT):
        name = "VARCHAR"
    elif dialect.name != "duckdb" and kind is Kind.INTEGER and name not in _PORTABLE_INTEGERS:
        name = "DECIMAL(38,0)" if name.endswith(("HUGEINT", "UBIGINT")) else "BIGINT"
        name = "BIGINT" if dialect.flexible_typing else name
    elif kind is Kind.DECIMAL and not fits_a_decimal(name):
        return exp.DataType.build("DECIMAL" if dialect.name == "postgres" else "DOUBLE")
    return nodes.data_type(name)


def fits_a_decimal(type_name: str) -> bool:
    """Whether engines other than PostgreSQL have this DECIMAL type."""
    digits = type_name.removeprefix("DECIMAL(").partition(",")[0]
    return digits.isdigit() and int(digits) <= 38


def label_constant(label: Value, model: RuleModel, dialect: Dialect) -> Node:
    """A class as a constant that casts to `label_type`."""
    if model.target.type == "TIMESTAMPTZ":
        return nodes.string(f"{label}+00:00")
    return literal(label, dialect)
