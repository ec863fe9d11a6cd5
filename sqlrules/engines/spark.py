"""Spark SQL, through a classic session or Spark Connect."""

import re
import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import Any, Self
from urllib.parse import unquote, urlsplit

from pyspark.errors import PySparkException

from sqlrules.engines.base import ADDED_COLUMN, Engine, Path, Receiver, Relation, Row
from sqlrules.engines.passwords import concealed
from sqlrules.errors import EngineError, InputError
from sqlrules.model.column import Column
lazy from sqlrules.syntax.nodes import Node, Select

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
        self.connection = self.session = session
        self._deferred: list[Callable[[], None]] | None = None

    @classmethod
    def open(cls, url: str, *, read_only: bool) -> Self:
        # They repeat its errors, or are about parts of PySpark that a command does not use.
        warnings.filterwarnings("ignore", module="pyspark")
        from pyspark.sql.connect.client.retries import DefaultPolicy
        from pyspark.sql.connect.session import SparkSession

        try:
            session = SparkSession(connection=url)
        except PySparkException, ValueError:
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
    def planned(self, sql: str, parameters: Sequence[Any] = ()) -> Iterator[Any]:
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
        with self.planned(sql, parameters) as frame:
            rows = frame.collect()
        yield list(map(tuple, rows))

    def result(self, query: Node) -> Any:
        sql = self.sql(query)
        with self.planned(sql) as frame:
            frame.schema  # noqa: B018  (Spark Connect reports errors only when it is asked)
            # A lazy checkpoint fixes the plan under our settings, and still reads no row yet.
            return frame.localCheckpoint(eager=False) if len(sql) > _LARGE_QUERY else frame

    def pull(self, query: Node, workspace: Receiver, table: str, types: Mapping[str, str]) -> None:
        workspace.create(table, types)
        with self.planned(self.sql(query)) as frame:
            frame = frame.toDF(*(f"c{index}" for index in range(len(types))))
            texts = (type_name == "VARCHAR" for type_name in types.values())
            outputs = [f"CAST(c{i} AS STRING)" if text else f"c{i}" for i, text in enumerate(texts)]
            workspace.insert_arrow(table, frame.selectExpr(*outputs).toArrow())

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
            self._deferred = None

    def defer(self, write: Callable[[], None]) -> None:
        if self._deferred is None:
            write()
        else:
            self._deferred.append(write)

    def version_of(self, rows: Select, relation: Relation | None) -> object:
        """Spark never rewrites a file, so their names tell, and that takes no job."""
        return self.input_files(rows) or self.fetch(rows.select("count(*)", append=False))

    def input_files(self, rows: Node) -> list[str]:
        with self.planned(self.sql(rows)) as frame:
            return sorted(frame.inputFiles())

    def files_read(self, rows: Node) -> list[str]:
        places = map(urlsplit, self.input_files(rows))
        return [unquote(place.path) for place in places if place.scheme == "file"]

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

    def _columns(self, found: Path) -> Iterator[Column]:
        with self.planned(f"SELECT * FROM {self.quote(*found)}") as frame:
            fields = frame.schema.fields
        for field in fields:
            native = field.dataType.simpleString()
            type_name = _TYPES.get(re.split(r"[ (]", native)[0], native.upper())
            added = field.metadata.get("comment") == ADDED_COLUMN
            yield Column(field.name, type_name, native, added=added)

    def table_names(self) -> list[str]:
        return [row[1] for row in self.fetch("SHOW TABLES")]
