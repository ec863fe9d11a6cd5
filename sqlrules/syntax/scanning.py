"""What a piece of SQL that others wrote refers to."""

import re
from collections.abc import Iterator
from hashlib import sha256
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
# A string, a quoted name, a number, a word or a sign. sqlglot's tokens may change with its version.
_TOKEN = re.compile(r"""'(?:[^']|'')*'|"(?:[^"]|"")*"|\d[\w.]*|\w+|\S""")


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
    return any(
        before.upper() in _BEFORE_A_TABLE and word.lower() == table.lower()
        for before, word in pairwise(_unqualified(words_in(trigger, dialect)))
    )


def seal_of(view: str, table: str) -> str:
    """A digest of a view's query, which is the same once the table that it reads is renamed."""
    words = _unqualified([token.strip('"') for token in _TOKEN.findall(view)])
    if ("FROM", table) in (pairs := list(pairwise(words))):
        del words[pairs.index(("FROM", table)) + 1]
    return sha256(" ".join(words).encode()).hexdigest()


def _unqualified(words: list[str]) -> list[str]:
    """With each dotted name cut down to its last part."""
    return [word for word, after in pairwise([*words, ""]) if "." not in (word, after)]
