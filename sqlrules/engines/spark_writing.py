"""Spark's writes, each of which is whole by itself, since it has no transactions."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import unquote, urlsplit

from sqlglot import exp

from sqlrules.engines.base import ADDED_COLUMN, Path, Relation, draft_name
from sqlrules.engines.spark import SparkEngine
from sqlrules.engines.writing import OUR_VIEW, InPlace, Output, Writer
from sqlrules.errors import EngineError, InputError
from sqlrules.syntax import nodes


class SparkWriter(Writer):
    engine: SparkEngine

    def creation_path(self, path: Path) -> Path:
        with self.engine.translated_errors():
            catalog = self.engine.session.catalog
            full = (catalog.currentCatalog(), catalog.currentDatabase())[: 3 - len(path)] + path
            # Spark's own catalog stores names in lower case, but reports them as they were asked.
            folds = self.engine.session.conf.get("spark.sql.caseSensitive").lower() != "true"
        return tuple(map(str.lower, full)) if folds and full[0].lower() == "spark_catalog" else full

    def search_path(self) -> str:
        return json.dumps(self.creation_path(("",))[:2])

    @contextmanager
    def searching(self, search_path: str | None) -> Iterator[None]:
        theirs = self.search_path()
        if search_path is None or search_path == theirs:
            yield
            return
        self.run(f"USE {self.quote(*json.loads(search_path))}")
        try:
            yield
        finally:
            self.run(f"USE {self.quote(*json.loads(theirs))}")

    # -- What rests on what

    def reads(self, rows: exp.Select, relation: Relation) -> bool:
        plans = self.engine.scalar(f"EXPLAIN EXTENDED {self.sql(rows)}").replace("`", "")
        # The analysed plan has each table's and view's full name, also behind a temporary view.
        if re.search(rf"(?im)SubqueryAlias {re.escape(relation.name)}$", plans):
            return True
        # A query can read a table's files without naming that table.
        folder = self._folders(relation.path, relation.path[-1]).get(relation.path[-1])
        return bool(folder and any(_is_within(f, folder) for f in self.engine.input_files(rows)))

    def losses(self, relation: Relation) -> Iterator[str]:
        """Replacing a table removes its folder. A metastore could take hours over every schema."""
        path = relation.path
        folders = {} if relation.is_view else self._folders(path, "*")
        own = folders.pop(path[-1], None)
        for name, folder in folders.items():
            if own and (_is_within(folder, own) or _is_within(own, folder)):
                yield f"{'.'.join((*path[:-1], name))} shares its files"

    def _folders(self, path: Path, pattern: str) -> dict[str, str]:
        """Where each table of `path`'s schema whose name fits the pattern keeps its files."""
        if path[0] != "spark_catalog":
            return {}  # other catalogs have no SHOW TABLE EXTENDED, and look after their own files
        like = self.sql(nodes.string(pattern))
        listed = self.fetch(f"SHOW TABLE EXTENDED IN {self.quote(*path[:-1])} LIKE {like}")
        found = ((row[1], re.search("(?m)^Location: (.*)", row[3])) for row in listed)
        return {name: location[1] for name, location in found if location}

    # -- Tables and views

    def create_table(self, new: Output) -> None:
        if (old := new.old) is None:
            self._write_table(new.path, new)
            return
        # The old table is dropped only when the new one is whole and has its name.
        draft, backup = (*new.path[:-1], draft_name()), (*new.path[:-1], draft_name())
        try:
            self._write_table(draft, new)
            self._rename(old.kind, new.path, backup)
            try:
                self._rename("TABLE", draft, new.path)
            except BaseException:
                self._rename(old.kind, backup, new.path)
                raise
        finally:
            with suppress(EngineError):
                self.run(f"DROP TABLE IF EXISTS {self.quote(*draft)}")
        self.drop(Relation(backup, is_view=old.is_view))

    def _write_table(self, path: Path, new: Output) -> None:
        """Spark enters a table in its catalog after the last row is written."""
        with self.engine.planned(self.sql(new.query)) as frame:
            columns = {name: frame[self.quote(name)] for name in frame.columns}
            for name in new.added:
                columns[name] = columns[name].alias(name, metadata={"comment": ADDED_COLUMN})
            frame.select(*columns.values()).write.saveAsTable(self.quote(*path))

    def _rename(self, kind: str, old: Path, new: Path) -> None:
        self.run(f"ALTER {kind} {self.quote(*old)} RENAME TO {self.quote(*new[-2:])}")

    def create_view(self, new: Output) -> None:
        sql = self.sql(new.query)
        with self.engine.planned(sql) as frame:
            marks = dict.fromkeys(new.added, f" COMMENT '{ADDED_COLUMN}'")
            columns = ", ".join(self.quote(name) + marks.get(name, "") for name in frame.columns)
        note = f" COMMENT {self.sql(nodes.string(new.comment))}" if new.recipe else ""
        create = "CREATE OR REPLACE" if new.old else "CREATE"
        statement = f"{create} VIEW {self.quote(*new.path)} ({columns}){note} AS {sql}"
        search_path = self.search_path()

        def write() -> None:
            with self.searching(search_path):
                self.run(statement)

        self.engine.defer(write)

    def _view_comments(self) -> Iterator[tuple[Path, str]]:
        catalog = self.engine.session.catalog
        for (schema,) in self.fetch("SHOW SCHEMAS"):
            # A schema that we may not read holds no view that we could rebuild.
            with suppress(EngineError), self.engine.translated_errors():
                listed = self.fetch(f"SHOW VIEWS IN {schema}") if schema != "sqlrules" else []
                for path in ((row[0].strip("`"), row[1]) for row in listed if not row[2]):
                    note = catalog.getTable(self.quote(*path)).description or ""
                    if note.startswith(OUR_VIEW):
                        yield self.creation_path(path), note

    def set_columns(self, table: Relation, update: InPlace) -> None:
        raise InputError("Spark cannot change a table all or nothing; use --into or --view")


def _is_within(inner: str, outer: str) -> bool:
    def spelled(uri: str) -> str:
        parts = urlsplit(uri)
        return f"{parts.scheme}://{parts.netloc}{unquote(parts.path).rstrip('/')}/"

    return spelled(inner).startswith(spelled(outer))
