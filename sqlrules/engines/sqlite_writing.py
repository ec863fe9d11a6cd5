"""SQLite's writes. A full path has two parts, the schema and the name."""

import os
import re
from collections.abc import Iterable, Iterator, Set
from contextlib import suppress
from typing import cast

from sqlglot import exp

from sqlrules.engines.base import Path, Relation, Row, draft_name
from sqlrules.engines.sqlite import ADDED_DEFAULT, SQLiteEngine
from sqlrules.engines.writing import OUR_VIEW, Output, Recipe, Writer
from sqlrules.errors import EngineError
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.scanning import trigger_uses, words_in

_NAME = r'"((?:[^"]|"")*)"'
# SQLite has no COMMENT, but it keeps a view's text as it was written.
_COMMENT = re.compile(rf"CREATE VIEW {_NAME} /\* ({OUR_VIEW}.*?) \*/")
# How `Table.from_clause` names a table, with or without a filter.
_SOURCE = re.compile(rf'FROM (?:{_NAME}\.)?{_NAME} (?:AS "sqlrules_row"|WHERE )')


class _Unread(Exception):
    """Rolls the trial back."""


class SQLiteWriter(Writer):
    engine: SQLiteEngine
    _lost: Set[str] = frozenset()  # the columns that the replacement in hand takes away

    def creation_path(self, path: Path) -> Path:
        if len(path) == 1:
            return ("main", *path)
        schemas = {row[1].lower(): row[1] for row in self.fetch("PRAGMA database_list")}
        return (schemas.get(path[0].lower(), path[0]), *path[1:])

    def database_of(self, path: Path) -> Path:
        return path[:-1]

    def reads(self, rows: exp.Select, relation: Relation) -> bool:
        """Only SQLite knows what its names mean, so the query is tried on a broken stand-in."""
        missing = draft_name()
        try:
            with self.engine.transaction():
                self.drop(relation)
                self.run(f"CREATE VIEW {self.quote(*relation.path)} AS SELECT * FROM {missing}")
                self.run(f"EXPLAIN {self.sql(rows)}")
                raise _Unread
        except _Unread:
            return False
        except EngineError as error:
            if missing not in str(error):
                raise
            return True

    def losses(self, relation: Relation) -> Iterator[str]:
        schema, name = relation.path
        files = {row[1]: row[2] for row in self.fetch("PRAGMA database_list")}
        for alias, file in files.items():
            if alias != schema and file and files[schema] and os.path.samefile(file, files[schema]):
                yield f"its file is also attached as {alias}"
        catalog = self.quote(schema, "sqlite_master")
        for (child,) in self.fetch(
            f"SELECT DISTINCT name FROM {catalog}, pragma_foreign_key_list(name, ?) AS keys"
            " WHERE type = 'table' AND keys.\"table\" = ? COLLATE NOCASE AND name <> ? ORDER BY 1",
            [schema, name, name],
        ):
            yield f"a foreign key of {schema}.{child} refers to it"
        for _, trigger, table, sql in self._triggers(schema):
            if table.lower() == name.lower():
                yield f"it has the trigger {trigger}"
            elif trigger_uses(sql, name, "sqlite"):
                yield f"the trigger {trigger} on {table} uses it"
        # A virtual table, such as a full-text index, has tables of its own and may name others.
        listed = self.fetch(f"PRAGMA {self.quote(schema)}.table_list")
        if any(row[1:3] == (name, "shadow") for row in listed):
            yield "it holds the data of a virtual table"
        for virtual, sql in self.fetch(
            f"SELECT name, sql FROM {catalog} WHERE sql LIKE 'CREATE VIRTUAL TABLE%'"
        ):
            if virtual == name:
                yield "it is a virtual table"
            elif f" content = {name.lower()} " in " ".join(words_in(sql, "sqlite")).lower():
                yield f"the virtual table {schema}.{virtual} takes its content from it"

    def _views_at_risk(self, new: Output) -> Iterator[Path]:
        kept = {name.lower() for name in cast(exp.Query, new.query).named_selects}
        with suppress(EngineError):  # a view that is broken already has no columns
            self._lost = {row[0].lower() for row in self.engine.declared(*new.path)} - kept
        for schema in dict.fromkeys((new.path[0], "temp")):
            catalog = self.quote(schema, "sqlite_master")
            yield from self.fetch(f"SELECT ?, name FROM {catalog} WHERE type = 'view'", [schema])

    def _fault(self, view: Path) -> str | None:
        """SQLite takes a "name" that no column has for a string, which shows in the program."""
        if fault := super()._fault(view):
            return fault
        strings = {str(step[5]).lower() for step in self._explain(view) if step[1] == "String8"}
        return next((f"no such column: {name}" for name in sorted(strings & self._lost)), None)

    def _triggers(self, schema: str) -> Iterator[Row]:
        """Each one's schema, name, table and SQL. A temporary one can be on any schema's table."""
        for place in dict.fromkeys((schema, "temp")):
            catalog = self.quote(place, "sqlite_master")
            query = f"SELECT ?, name, tbl_name, sql FROM {catalog} WHERE type = 'trigger'"
            yield from self.fetch(query, [place])

    def create_table(self, new: Output) -> None:
        draft, sql = draft_name(), self.sql(new.query)
        with self.engine.transaction():
            # CREATE TABLE AS would forget that a column is a DATE or a BOOLEAN; a view knows.
            self.run(f"CREATE TEMP VIEW {draft} AS {sql}")
            declared = self.engine.declared("temp", draft)
            columns = {name: self._copied(name, native) for name, native, _ in declared}
            columns |= {name: self._definition(name, node) for name, node in new.added.items()}
            self.run(f"DROP VIEW temp.{draft}")
            self.drop(new.old)
            self.run(f"CREATE TABLE {self.quote(*new.path)} ({', '.join(columns.values())})")
            self.run(f"INSERT INTO {self.quote(*new.path)} {sql}")

    def _copied(self, name: str, declared: str) -> str:
        # Outside a STRICT table, ANY would turn '007' into 7.
        untyped = declared.upper() in ("", "ANY")
        return self.quote(name) + ("" if untyped else f" {self.quote(declared)}")

    def _definition(self, name: str, type_node: Node) -> str:
        return f"{super()._definition(name, type_node)} DEFAULT ({ADDED_DEFAULT})"

    def _mark_added(self, path: Path, names: Iterable[str]) -> None:
        """A table's columns are marked as they are defined, and a view's cannot be."""

    def _update(self, statement: str) -> int:
        self.run(statement)
        return super()._update("SELECT changes()")

    def create_view(self, new: Output) -> None:
        query = self.sql(new.query)
        # A recipe is JSON, in which an escaped slash means the same and cannot end a comment.
        note = new.sealed(query).comment.replace("/", r"\/")
        comment = f"/* {note} */ " if note else ""
        with self.engine.transaction():
            # SQLite stores each as CREATE TRIGGER and its bare name, and folds only ASCII.
            triggers = [
                f"CREATE TRIGGER {self.quote(place)}.{sql.removeprefix('CREATE TRIGGER ')}"
                for place, _, table, sql in self._triggers(new.path[0])
                if new.old and table.encode().lower() == new.path[1].encode().lower()
            ]
            self.drop(new.old)
            self.run(f"CREATE VIEW {self.quote(*new.path)} {comment}AS {query}")
            for trigger in triggers:
                self.run(trigger)
            # SQLite checks a view only when it is read.
            self.run(f"SELECT * FROM {self.quote(*new.path)} LIMIT 0")

    def _view_comments(self) -> Iterable[tuple[Path, str]]:
        views = self.fetch("SELECT name, sql FROM main.sqlite_master WHERE type = 'view'")
        return [(("main", name), m[2]) for name, sql in sorted(views) if (m := _COMMENT.match(sql))]

    def _view_text(self, view: Path) -> str:
        sql = self.engine.scalar(
            "SELECT sql FROM main.sqlite_master WHERE type = 'view' AND name = ?", view[1:]
        )
        return _COMMENT.sub("", sql, count=1).removeprefix(" AS ")

    def view_source(self, view: Path, recipe: Recipe) -> Path:
        """Renaming a table rewrites the views over it."""
        found = _SOURCE.search(self._view_text(view))
        return ("main", found[2].replace('""', '"') if found else recipe["table"][-1])
