"""Tables and views of a database, found by the name that a user typed."""

import sqlglot
from sqlglot.errors import SqlglotError

from sqlrules.engines.base import Engine, Path, Relation
from sqlrules.engines.table import Table
from sqlrules.errors import OptionError, not_found
from sqlrules.syntax import nodes
from sqlrules.syntax.dialects import dialect_named


def parse_path(name: str, dialect: str) -> Path:
    """Split a qualified name. Anything that is not one, such as `net pay`, is a name by itself."""
    if not name.strip():
        raise OptionError("a table's name cannot be empty")
    try:
        parts = sqlglot.parse_one(name, into=sqlglot.exp.Table, dialect=dialect)
    except SqlglotError:
        return (name,)
    plain = all(isinstance(part, sqlglot.exp.Identifier) for part in parts.parts)
    if not plain or parts.alias or not 0 < len(parts.parts) <= 3:
        return (name,)
    folded = dialect_named(dialect).folded
    return tuple(p.name if p.args.get("quoted") else folded(p.name) for p in parts.parts)


def find_relation(engine: Engine, name: str) -> Relation | None:
    paths = dict.fromkeys([parse_path(name, engine.dialect_name), (name,)])
    return next(filter(None, map(engine.describe, paths)), None)


def open_relation(engine: Engine, name: str) -> Table:
    relation = find_relation(engine, name)
    if relation is None:
        raise not_found("table, view or file", name, engine.table_names(), "the database")
    return Table(engine, name, nodes.table(relation.path), relation.columns, relation=relation)
