"""What a DuckDB query reads.

DuckDB records no dependencies for views and macros, and a statement that fails on purpose would
abort a caller's transaction. So their definitions are followed by name.
"""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import sqlglot
from sqlglot import exp
from sqlglot.errors import SqlglotError

from sqlrules.engines.base import Engine, Path
from sqlrules.syntax.scanning import tables_in, words_in

_QUERY = re.compile(r"[\s(]*(select|from|with|table)\s", re.IGNORECASE)
# The table functions whose first argument can lead to a file.
_READER = re.compile(r"read_\w+|\w+_(scan|read)|query(_table)?", re.IGNORECASE)


class Inputs:
    """The relations and files that a query names, itself or through views and macros."""

    def __init__(self, engine: Engine, query: str) -> None:
        self._engine = engine
        self.relations: set[Path] = set()
        self.files: set[str] = set()  # paths and patterns
        self.computes_paths = False  # so `files` may lack some
        self._macros_seen: set[str] = set()
        self._follow(query, ())

    @classmethod
    def views_over(cls, engine: Engine, relation: Path) -> Iterator[Path]:
        """The views that read a relation, directly or not."""
        inputs = cls(engine, "SELECT 1")
        for view, sql in inputs._relations.values():
            if sql and view != relation:
                inputs.relations, inputs._macros_seen = set(), set()
                inputs._name(view, ())
                if relation in inputs.relations:
                    yield view

    def _follow(self, sql: str, home: Path) -> None:
        """`home` is the database and schema of the view that holds this SQL, if one does."""
        try:
            statement = sqlglot.parse_one(sql, dialect="duckdb")
        except SqlglotError, RecursionError:
            for word in {*words_in(sql, "duckdb")}:
                self._name((word,), home)
                self._call(word, home)
                self.computes_paths |= bool(_READER.fullmatch(word))
            return
        for parts in tables_in(statement):
            self._name(tuple(part.name for part in parts), home)
        for call in statement.find_all(exp.Anonymous):
            self._call(call.name, home)
        for table in statement.find_all(exp.Table):
            # A table function may take a table, a file or a whole query as an argument.
            for argument in table.this.find_all(exp.Literal, exp.Column) if table.this else ():
                if isinstance(argument, exp.Column):
                    self._name(tuple(part.name for part in argument.parts), home)
                elif argument.is_string:
                    self._text(argument.name, home)
            if isinstance(table.this, exp.Func):
                self._reader(table.this)

    def _reader(self, call: exp.Func) -> None:
        name = call.name if isinstance(call, exp.Anonymous) else call.sql_name()
        arguments = [call.this] if isinstance(call, exp.ReadCSV) else call.expressions
        for part in arguments[0].walk() if arguments and _READER.fullmatch(name) else ():
            if part.is_string:
                self._file(part.name, name)
            elif not isinstance(part, exp.Array | exp.Dot | exp.Identifier):
                self.computes_paths |= part.name != "list_value"

    def _file(self, name: str, hint: str) -> None:
        """A name may be a folder, whose files are read if they have the format in `hint`."""
        name = re.sub("^file:(//(localhost)?)?(?=/)", "", name)
        self.files.add(name)
        for kind in re.findall("csv|json|parquet", hint.lower()):
            self.files.add(os.path.join(name, "**", f"*.{kind}*"))

    def _text(self, text: str, home: Path) -> None:
        if _QUERY.match(text):
            self._follow(text, home)
        else:
            self._file(text, "")
            self._name(tuple(part.strip('"') for part in text.split(".")), home)

    def _name(self, path: Path, home: Path) -> None:
        if "." in (name := ".".join(path)):
            self._file(name, name.rpartition(".")[2])
        beside = (*home[: 3 - len(path)], *path)
        found = self._relations.get(tuple(map(str.lower, beside)))
        if not found and path[-1].lower() in self._names and (relation := self._engine.find(path)):
            found = self._relations.get(tuple(map(str.lower, relation.path)))
        if found and found[0] not in self.relations:
            self.relations.add(found[0])
            if found[1]:
                self._follow(_body(found[1]), found[0][:2])

    def _call(self, name: str, home: Path) -> None:
        if name.lower() not in self._macros_seen and not name.lower().startswith("read_"):
            self._macros_seen.add(name.lower())
            for macro, kind, definition in self._macros:
                if macro.lower() == name.lower():
                    self._follow(definition if kind != "macro" else f"SELECT {definition}", home)

    @cached_property
    def _relations(self) -> dict[Path, tuple[Path, str | None]]:
        """By its name in lower case: each one's name, and its definition if it is a view."""
        found = self._engine.fetch(
            "SELECT [database_name, schema_name, view_name], sql FROM duckdb_views()"
            " WHERE NOT internal UNION ALL"
            " SELECT [database_name, schema_name, table_name], NULL FROM duckdb_tables()"
        )
        return {tuple(map(str.lower, path)): (tuple(path), sql) for path, sql in found}

    @cached_property
    def _names(self) -> set[str]:
        return {path[-1] for path in self._relations}

    @cached_property
    def _macros(self) -> list[tuple[Any, ...]]:
        return self._engine.fetch(
            "SELECT function_name, function_type, macro_definition FROM duckdb_functions()"
            " WHERE NOT internal AND macro_definition IS NOT NULL"
        )


def files_of(frame: Any) -> list[str] | None:
    """The files that a lazy frame or an Arrow dataset reads, or None if it does not say."""
    classes = {base.__name__ for base in type(frame).__mro__}
    if "LazyFrame" in classes:
        # Polars tells only in its plan, which cuts a list of files short.
        plan = frame.explain(optimized=False)
        files = re.findall(r"SCAN \[(.*)\]", plan)
        whole = len(files) == plan.count("SCAN") and all(map(os.path.isfile, files))
        return files if whole else None
    if "FileSystemDataset" in classes and frame.filesystem.type_name == "local":
        return list(frame.files)
    return None if classes & {"Dataset", "Scanner"} else []


def _body(view: str) -> str:
    """The query of a CREATE VIEW statement."""
    tokens = sqlglot.tokenize(view, dialect="duckdb")
    keyword = next(token for token in tokens if token.token_type is sqlglot.TokenType.ALIAS)
    return view[keyword.end + 1 :]
