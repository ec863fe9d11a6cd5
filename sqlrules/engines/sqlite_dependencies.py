"""What an SQLite query reads, and what rests on a table or view.

Paths here have both of their parts, the schema and the name.
"""

import os
import re
from collections.abc import Iterator

from sqlrules.engines.base import Engine, Path, Relation, draft_name
from sqlrules.errors import EngineError
from sqlrules.syntax.scanning import trigger_uses, words_in

# How `Table.from_clause` names a table, with or without a filter.
_NAME = r'"((?:[^"]|"")*)"'
_SOURCE = re.compile(rf'FROM (?:{_NAME}\.)?{_NAME} (?:AS "sqlrules_row"|WHERE )')


def reads(engine: Engine, query: str, relation: Relation) -> bool:
    """Only SQLite can say what its names mean, so it tries the query on a broken stand-in."""
    missing = draft_name()
    try:
        with engine.transaction():
            engine.drop(relation)
            engine.run(f"CREATE VIEW {engine.quote(*relation.path)} AS SELECT * FROM {missing}")
            engine.run(f"EXPLAIN {query}")
            raise _Unread
    except _Unread:
        return False
    except EngineError as error:
        if missing not in str(error):
            raise
        return True


class _Unread(Exception):
    """Rolls the trial back."""


def losses(engine: Engine, path: Path) -> Iterator[str]:
    schema, name = path
    files = {row[1]: row[2] for row in engine.fetch("PRAGMA database_list")}
    for alias, file in files.items():
        if alias != schema and file and files[schema] and os.path.samefile(file, files[schema]):
            yield f"its file is also attached as {alias}"
    catalog = engine.quote(schema, "sqlite_master")
    for (child,) in engine.fetch(
        f"SELECT DISTINCT name FROM {catalog}, pragma_foreign_key_list(name, ?) AS keys"
        " WHERE type = 'table' AND keys.\"table\" = ? COLLATE NOCASE AND name <> ? ORDER BY 1",
        [schema, name, name],
    ):
        yield f"a foreign key of {schema}.{child} refers to it"
    for trigger, table, sql in _triggers(engine, schema):
        if table.lower() == name.lower():
            yield f"it has the trigger {trigger}"
        elif trigger_uses(sql, name, "sqlite"):
            yield f"the trigger {trigger} on {table} uses it"
    # A virtual table, such as a full-text index, has tables of its own and may name one of ours.
    listed = engine.fetch(f"PRAGMA {engine.quote(schema)}.table_list")
    if any(row[1:3] == (name, "shadow") for row in listed):
        yield "it holds the data of a virtual table"
    for virtual, sql in engine.fetch(
        f"SELECT name, sql FROM {catalog} WHERE sql LIKE 'CREATE VIRTUAL TABLE%'"
    ):
        if virtual == name:
            yield "it is a virtual table"
        elif f" content = {name.lower()} " in " ".join(words_in(sql, "sqlite")).lower():
            yield f"the virtual table {schema}.{virtual} takes its content from it"


def _triggers(engine: Engine, schema: str) -> Iterator[tuple[str, ...]]:
    # A temporary trigger can be on a table of any schema.
    for place in dict.fromkeys((schema, "temp")):
        catalog = engine.quote(place, "sqlite_master")
        yield from engine.fetch(f"SELECT name, tbl_name, sql FROM {catalog} WHERE type = 'trigger'")


def view_triggers(engine: Engine, path: Path) -> list[str]:
    """The statements that make a view's triggers again."""
    statements = []
    for place in dict.fromkeys((path[0], "temp")):
        found = engine.fetch(
            f"SELECT sql FROM {engine.quote(place, 'sqlite_master')}"
            " WHERE type = 'trigger' AND tbl_name = ? COLLATE NOCASE",
            path[1:],
        )
        # SQLite stores each as CREATE TRIGGER and its bare name.
        start = f"CREATE TRIGGER {engine.quote(place)}."
        statements += [start + sql.removeprefix("CREATE TRIGGER ") for (sql,) in found]
    return statements


def view_source(definition: str) -> str | None:
    """The table that one of our views classifies. Renaming a table rewrites the views over it."""
    found = _SOURCE.search(definition)
    return found[2].replace('""', '"') if found else None
