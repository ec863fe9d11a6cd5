"""Spark SQL, through a classic session or Spark Connect."""

from __future__ import annotations

import json
import re
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import TYPE_CHECKING, Any, Self
from urllib.parse import unquote, urlsplit

from pyspark.errors import PySparkException

from sqlrules.engines import spark_dependencies
from sqlrules.engines.base import (
    ADDED_COLUMN,
    OUR_VIEW,
    Engine,
    InPlace,
    Path,
    Relation,
    Row,
    draft_name,
)
from sqlrules.engines.passwords import concealed
from sqlrules.engines.spark_store import SparkStore
from sqlrules.errors import EngineError, InputError
from sqlrules.model.column import Column

if TYPE_CHECKING:
    from sqlrules.engines.table import Table
    from sqlrules.engines.workspace import Workspace
    from sqlrules.syntax.nodes import Node

# Past this many characters of SQL, generating one method for a whole stage can exhaust memory.
_LARGE_QUERY = 40_000
_FOR_LARGE_QUERIES = {"spark.sql.codegen.wholeStage": "false"}
# The JVM interprets a method of over 8,000 bytes. With this, Spark splits it: 4 times as fast.
_LONG_QUERY = 4_000
_FOR_LONG_QUERIES = {"spark.sql.codegen.hugeMethodLimit": "8000"}
# Our literals are written for these, which are the defaults.
_FOR_PARSING = {
    "spark.sql.parser.escapedStringLiterals": "false",
    "spark.sql.legacy.exponentLiteralAsDecimal.enabled": "false",
}
_TYPES = {
    "int": "INTEGER",
    "timestamp": "TIMESTAMPTZ",
    "timestamp_ntz": "TIMESTAMP",
    **dict.fromkeys(("string", "varchar", "char"), "VARCHAR"),
}


def _driver_errors() -> Iterator[type[Exception]]:
    yield from (PySparkException, ConnectionError)
    # A classic session has only the first, and a Connect client only the second.
    for module, name in (("py4j.protocol", "Py4JError"), ("grpc", "RpcError")):
        with suppress(ImportError):
            yield getattr(import_module(module), name)


class SparkEngine(Engine):
    dialect_name = "spark"
    is_cluster = True
    driver_errors = tuple(_driver_errors())

    def __init__(self, session: Any) -> None:
        self.session = session
        self._deferred: list[Callable[[], None]] | None = None
        self._store: SparkStore | None = None

    @classmethod
    def open(cls, url: str) -> Self:
        # They repeat its errors, or are about parts of PySpark that a command does not use.
        warnings.filterwarnings("ignore", module="pyspark")
        from pyspark.sql.connect.client.retries import DefaultPolicy
        from pyspark.sql.connect.session import SparkSession

        try:
            session = SparkSession(connection=url)
        except (PySparkException, ValueError):
            # The client's own message repeats the token.
            raise InputError(
                f"cannot read the URL {concealed(url)}; write sc://HOST:PORT/;token=..."
            ) from None
        # By default the client tries for ten minutes.
        session.client.set_retry_policies([DefaultPolicy(max_retries=3)])
        engine = cls(session)
        try:
            with engine.translated_errors():
                session.conf.get("spark.sql.session.timeZone")
        except EngineError as error:
            engine.close()
            raise EngineError(f"cannot connect to {concealed(url)}: {error}") from None
        return engine

    @contextmanager
    def _planned(self, sql: str, parameters: Sequence[Any] = ()) -> Iterator[Any]:
        """A statement's DataFrame, under the settings that it needs until the block ends."""
        wanted = _FOR_PARSING | (_FOR_LARGE_QUERIES if len(sql) > _LARGE_QUERY else {})
        wanted |= _FOR_LONG_QUERIES if len(sql) > _LONG_QUERY else {}
        conf = self.session.conf
        with self.translated_errors(sql):
            theirs = {key: old for key, new in wanted.items() if (old := conf.get(key)) != new}
            try:
                for key in theirs:
                    conf.set(key, wanted[key])
                yield self.session.sql(sql, args=list(parameters) or None)
            finally:
                for key, value in theirs.items():
                    conf.set(key, value)

    def _batches(self, sql: str, parameters: Sequence[Any]) -> Iterator[list[Row]]:
        with self._planned(sql, parameters) as frame:
            rows = frame.collect()
        yield list(map(tuple, rows))

    def result(self, query: Node) -> Any:
        sql = self.sql(query)
        with self._planned(sql) as frame:
            frame.schema  # noqa: B018  (Spark Connect reports errors only when it is asked)
            # A lazy checkpoint fixes the plan under our settings, and still reads no row yet.
            return frame.localCheckpoint(eager=False) if len(sql) > _LARGE_QUERY else frame

    def pull(self, query: Node, workspace: Workspace, table: str, types: Mapping[str, str]) -> None:
        workspace.create(table, types)
        with self._planned(self.sql(query)) as frame:
            frame = frame.toDF(*(f"c{index}" for index in range(len(types))))
            texts = (type_name == "VARCHAR" for type_name in types.values())
            outputs = [f"CAST(c{i} AS STRING)" if text else f"c{i}" for i, text in enumerate(texts)]
            rows = frame.selectExpr(*outputs).toArrow()
        with workspace.translated_errors():
            workspace.connection.from_arrow(rows).insert_into(table)

    @classmethod
    def explain_error(cls, error: Exception) -> str:
        text = str(error)
        if re.search("RETRIES_EXCEEDED|StatusCode.UNAVAILABLE|Connection refused", text):
            return "Spark does not answer; check the address, and that the server is running"
        # A failed job's first line is about the stage, and its cause comes further on.
        cause = re.search(r"\[[A-Z_.]{6,}\] (.*)", text)
        line = cause[1] if cause else super().explain_error(error)
        return re.sub(r" SQLSTATE: .*", "", line)

    @contextmanager
    def transaction(self) -> Iterator[None]:
        """Spark has none, so writes wait for the end of the block, and each is whole by itself."""
        if self._deferred is not None:
            yield
            return
        self._deferred = []
        try:
            yield
            for write in self._deferred:
                write()
        finally:
            self._deferred = self._store = None

    def _defer(self, write: Callable[[], None]) -> None:
        if self._deferred is None:
            write()
        else:
            self._deferred.append(write)

    def version_of(self, table: Table) -> object:
        """Spark never rewrites a file, so their names tell, and that takes no job."""
        from sqlrules.syntax import nodes

        return self._input_files(table) or self.fetch(table.select([nodes.count_rows()]))

    def close(self) -> None:
        with suppress(*self.driver_errors):
            self.session.stop()

    # -- The catalog

    def find(self, path: Path) -> Relation | None:
        name = self.quote(*path)
        with self.translated_errors():
            if not self.session.catalog.tableExists(name):
                return None
            found = self.session.catalog.getTable(name)
        full = (*filter(None, [found.catalog, *(found.namespace or ())]), found.name)
        return Relation(full[-3:], (), found.isTemporary or found.tableType == "VIEW")

    def describe(self, path: Path) -> Relation | None:
        if (relation := self.find(path)) is None:
            return None
        with self._planned(f"SELECT * FROM {self.quote(*relation.path)}") as frame:
            columns = tuple(map(_column, frame.schema.fields))
        return Relation(relation.path, columns, relation.is_view)

    def creation_path(self, path: Path) -> Path:
        with self.translated_errors():
            catalog = self.session.catalog
            full = (catalog.currentCatalog(), catalog.currentDatabase())[: 3 - len(path)] + path
            # Spark's own catalog stores names in lower case, but reports them as they were asked.
            folds = self.session.conf.get("spark.sql.caseSensitive").lower() != "true"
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

    def table_names(self) -> list[str]:
        return [row[1] for row in self.fetch("SHOW TABLES")]

    def has_store(self) -> bool:
        with self.translated_errors():
            return bool(self.session.catalog.tableExists("sqlrules.models"))

    def create_store(self, tables: Mapping[str, str]) -> None:
        if self._store is None:
            self._store = SparkStore(self, tables)
            self._defer(self._store.commit)

    def replace_rows(self, name: str, model: str, rows: Sequence[Row]) -> None:
        assert self._store is not None
        self._store.replace_rows(name, model, rows)

    # -- What rests on what

    def _rows(self, table: Table) -> str:
        from sqlglot import exp

        return self.sql(table.select([exp.Star()]))

    def _input_files(self, table: Table) -> list[str]:
        with self._planned(self._rows(table)) as frame:
            return sorted(frame.inputFiles())

    def reads(self, table: Table, relation: Relation) -> bool:
        return spark_dependencies.reads(self, self._rows(table), self._input_files(table), relation)

    def files_read(self, table: Table) -> list[str]:
        places = map(urlsplit, self._input_files(table))
        return [unquote(place.path) for place in places if place.scheme == "file"]

    def losses(self, relation: Relation) -> Iterable[str]:
        return () if relation.is_view else spark_dependencies.losses(self, relation.path)

    # -- Writing

    def create_table(
        self, path: Path, query: Node, added: Mapping[str, Node], *, replace: Relation | None
    ) -> None:
        if replace is None:
            self._write_table(path, query, added)
            return
        # The old table is dropped only when the new one is whole and has its name.
        draft, backup = (*path[:-1], draft_name()), (*path[:-1], draft_name())
        try:
            self._write_table(draft, query, added)
            self._rename(path, backup, is_view=replace.is_view)
            try:
                self._rename(draft, path)
            except BaseException:
                self._rename(backup, path, is_view=replace.is_view)
                raise
        finally:
            with suppress(EngineError):
                self.run(f"DROP TABLE IF EXISTS {self.quote(*draft)}")
        self.drop(Relation(backup, (), replace.is_view))

    def _write_table(self, path: Path, query: Node, added: Mapping[str, Node]) -> None:
        """Spark enters a table in its catalog after the last row is written."""
        with self._planned(self.sql(query)) as frame:
            mark = {"comment": ADDED_COLUMN}
            columns = [
                frame[self.quote(name)].alias(name, metadata=mark)
                if name in added
                else frame[self.quote(name)]
                for name in frame.columns
            ]
            frame.select(*columns).write.saveAsTable(self.quote(*path))

    def _rename(self, old: Path, new: Path, *, is_view: bool = False) -> None:
        kind = "VIEW" if is_view else "TABLE"
        self.run(f"ALTER {kind} {self.quote(*old)} RENAME TO {self.quote(*new[-2:])}")

    def create_view(
        self,
        path: Path,
        query: Node,
        added: Mapping[str, Node],
        *,
        replace: Relation | None,
        recipe: str | None,
    ) -> None:
        from sqlrules.syntax import nodes

        sql = self.sql(query)
        with self._planned(sql) as frame:
            marks = dict.fromkeys(added, f" COMMENT '{ADDED_COLUMN}'")
            columns = ", ".join(self.quote(name) + marks.get(name, "") for name in frame.columns)
        note = f" COMMENT {self.sql(nodes.string(OUR_VIEW + recipe))}" if recipe else ""
        create = "CREATE OR REPLACE" if replace else "CREATE"
        statement = f"{create} VIEW {self.quote(*path)} ({columns}){note} AS {sql}"
        search_path = self.search_path()

        def write() -> None:
            with self.searching(search_path):
                self.run(statement)

        self._defer(write)

    def _recipes(self) -> Iterable[tuple[Path, str]]:
        found: list[tuple[Path, str]] = []
        for (schema,) in self.fetch("SHOW SCHEMAS"):
            # A schema that we may not read holds no view that we could rebuild.
            with suppress(EngineError), self.translated_errors():
                listed = self.fetch(f"SHOW VIEWS IN {schema}") if schema != "sqlrules" else []
                for path in ((row[0].strip("`"), row[1]) for row in listed if not row[2]):
                    note = self.session.catalog.getTable(self.quote(*path)).description or ""
                    if note.startswith(OUR_VIEW):
                        found.append((self.creation_path(path), note.removeprefix(OUR_VIEW)))
        return found

    def set_columns(self, table: Relation, update: InPlace) -> None:
        raise InputError("Spark cannot change a table all or nothing; use --into or --view")


def _column(field: Any) -> Column:
    native = field.dataType.simpleString()
    type_name = _TYPES.get(re.split(r"[ (]", native)[0], native.upper())
    added = field.metadata.get("comment") == ADDED_COLUMN
    return Column(field.name, type_name, native, added=added)
