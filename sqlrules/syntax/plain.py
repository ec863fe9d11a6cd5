"""Columns and constants as a person would write them, for SQL that is meant to be read.

Each is rendered from a node. They are joined as text, because sqlglot writes `NOT x IN (…)`.
"""

import re
from datetime import date

from sqlglot import exp

from sqlrules.model import Attribute, Kind, Value
from sqlrules.model.column import Column
from sqlrules.model.values import LOST
from sqlrules.syntax import nodes
from sqlrules.syntax.dialects import Dialect
from sqlrules.syntax.exports import engine_name, respell
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.operands import Operands, literal
from sqlrules.syntax.reserved import reserved_words

_BARE_NAME = re.compile("[A-Za-z][A-Za-z0-9_]*")
# An engine may take a number for a decimal, and round it wrongly to a double if it is longer.
LONGEST_DECIMAL = 16

# The word before the text of a date or time. A type that has none takes a cast.
_NAIVE = {"DATE": "DATE", "TIMESTAMP": "TIMESTAMP"}
_LIKE_POSTGRES = ("duckdb", "postgres", "redshift", "materialize", "risingwave")
_TYPE_WORDS: dict[str, dict[str, str]] = {
    **{name: _NAIVE | {"TIMESTAMPTZ": "TIMESTAMPTZ"} for name in _LIKE_POSTGRES},
    **{
        name: _NAIVE | {"TIMESTAMP": naive, "TIMESTAMPTZ": "TIMESTAMP"}
        for name, naive in (
            ("spark", "TIMESTAMP_NTZ"),
            ("databricks", "TIMESTAMP_NTZ"),
            ("bigquery", "DATETIME"),
        )
    },
    **{name: {} for name in ("sqlite", "tsql", "fabric", "clickhouse", "doris", "starrocks")},
}


class PlainSpelling:
    """For a table whose columns have the types that they had in training."""

    def __init__(self, dialect: Dialect) -> None:
        self.dialect = dialect
        self._type_words = _TYPE_WORDS.get(dialect.name, _NAIVE)

    def column(self, attribute: Attribute, *, tidied: bool = False, exact: bool = False) -> str:
        """Its name. If `tidied`, it is read as in classifying; if `exact`, by code point."""
        dialect, value = self.dialect, nodes.column(attribute.name)
        if attribute.kind is Kind.TEXT:
            text = nodes.cast(value, "VARCHAR") if tidied and dialect.flexible_typing else value
            text = exp.Nullif(this=text, expression=nodes.string(LOST)) if tidied else text
            return self._text(dialect.apply(dialect.exact_text, text) if exact else text)
        # Without a constant that names its zone, the column must be brought to UTC.
        zoned = attribute.type == "TIMESTAMPTZ" and attribute.type not in self._type_words
        if dialect.flexible_typing:
            zoned = False  # its times are text
        elif attribute.kind.is_time:
            tidied = False
        if tidied or zoned:
            column = Column(attribute.name, attribute.type)
            return self._text(Operands(dialect, None).exactly(column, attribute.kind))
        return self._text(value)

    def constant(self, value: Value, attribute: Attribute) -> str:
        """A value of the attribute, or a threshold on it."""
        if isinstance(value, date) and (word := self._type_words.get(attribute.type)):
            zone = "+00:00" if attribute.type == "TIMESTAMPTZ" else ""
            return f"{word} {self._text(nodes.string(f'{value}{zone}'))}"
        is_long = isinstance(value, float) and len(repr(abs(value))) > LONGEST_DECIMAL
        return self._text(literal(value, self.dialect, double=is_long))

    def _text(self, node: Node) -> str:
        holder = exp.Tuple(expressions=[node])  # so that the node itself can be replaced
        for name in holder.find_all(exp.Identifier):
            if isinstance(name.parent, exp.Column) and not self._is_collation(name.parent):
                self._unquote(name)
        respell(holder, self.dialect)
        return self.dialect.render(holder.expressions[0])

    @staticmethod
    def _is_collation(node: Node) -> bool:
        return isinstance(node.parent, exp.Collate) and node.arg_key == "expression"

    def _unquote(self, name: exp.Identifier) -> None:
        dialect, text = self.dialect, name.name
        stored = engine_name(text) if dialect.folds == "upper" else text
        is_bare = _BARE_NAME.fullmatch(text) and dialect.folded(text) == stored
        if is_bare and text.lower() not in reserved_words(dialect.name):
            name.set("quoted", False)
        else:
            name.set("this", stored)
