"""What a piece of SQL that others wrote refers to."""

from collections.abc import Iterator
from itertools import pairwise

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

_BEFORE_A_TABLE = {
    "INTO",
    "UPDATE",
    "FROM",
    "JOIN",
    "ABORT",
    "FAIL",
    "IGNORE",
    "REPLACE",
    "ROLLBACK",
}


def tables_in(statement: exp.Expr) -> Iterator[tuple[exp.Identifier, ...]]:
    """The parts of each name that it reads as a table."""
    for table in statement.find_all(exp.Table):
        parts = tuple(part for part in table.parts if isinstance(part, exp.Identifier))
        if isinstance(table.this, exp.Identifier) and not (len(parts) == 1 and _is_cte(table)):
            yield parts


def _is_cte(table: exp.Table) -> bool:
    inner: exp.Expr = table
    while outer := inner.parent:
        if isinstance(outer, exp.With):
            visible = outer.expressions[: None if outer.recursive else inner.index]
        else:
            visible = [] if isinstance(inner, exp.With) else getattr(outer, "ctes", [])
        if any(cte.alias.lower() == table.name.lower() for cte in visible):
            return True
        inner = outer
    return False


def words_in(sql: str, dialect: str) -> list[str]:
    """Its names, keywords, strings and signs without their quotes, for SQL that sqlglot lacks."""
    try:
        return [token.text for token in sqlglot.tokenize(sql, dialect=dialect)]
    except SqlglotError:
        return sql.split()


def trigger_uses(trigger: str, table: str, dialect: str) -> bool:
    """Whether a CREATE TRIGGER statement reads or writes a table of this name."""
    words = words_in(trigger, dialect)
    while "." in words[1:]:
        dot = words.index(".", 1)
        del words[dot - 1 : dot + 1]
    return any(
        before.upper() in _BEFORE_A_TABLE and word.lower() == table.lower()
        for before, word in pairwise(words)
    )
