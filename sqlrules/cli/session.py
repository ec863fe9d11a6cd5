"""One command's databases, opened when first needed and no more writable than they must be."""

import sys
from contextlib import ExitStack, closing
from functools import cached_property
from os.path import realpath
from typing import NamedTuple
lazy from pathlib import Path

import sqlrules
from sqlrules.cli.progress import Console
from sqlrules.engines.passwords import revealed
from sqlrules.errors import SqlRulesError
lazy from sqlrules.api.replacing import files_named, refuse_input
lazy from sqlrules.api.views import name_views_apart
lazy from sqlrules.engines.base import Engine
lazy from sqlrules.engines.connect import MEMORY, Mode, connect, exists, writer_for
lazy from sqlrules.sources.open import is_local


class Database(NamedTuple):
    """DB, and the options that say how to open it."""

    name: str
    store: str | None = None
    threads: int | None = None
    memory_limit: str | None = None


class Session(ExitStack):
    def __init__(self, database: Database, *, data: Mode = "read", store: Mode = "read") -> None:
        super().__init__()
        self.console = Console()
        self.callback(self.console.finish)
        self._database, self._store, self._threads, self._memory_limit = database
        if self._store is not None and realpath(self._store) == realpath(self._database):
            self._store = None
        self._store_mode = store
        self._data_mode = store if self._store is None and data == "read" else data

    @cached_property
    def _engine(self) -> Engine:
        return self._connect(self._database, self._data_mode)

    @cached_property
    def store(self) -> Engine:
        """Where models are. This creates the file, if the store's mode says so."""
        return self._engine if self._store is None else self._connect(self._store, self._store_mode)

    @property
    def existing_store(self) -> Engine | None:
        return self.store if exists(self._store or self._database) else None

    def data(self, source: str) -> Engine:
        """Where `source` is read. A file needs no database, so a failed run creates none."""
        if exists(self._database):
            return self._engine
        if self._data_mode != "write" and is_local(source):
            return self._connect(MEMORY, "create")
        return self._connect(self._database, "write")

    def check_output(self, path: Path | None, source: str | None = None) -> None:
        """--replace is for an earlier result, never for what the command reads."""
        if path is not None and path.expanduser().exists():
            files = files_named(source) if source else []
            refuse_input(path, [self._database, self._store or self._database, *files])

    def name_views_apart(self, name: str) -> None:
        """With --store, a change to a model does not reach its views in DB."""
        if self._store is not None and exists(self._database):
            try:
                name_views_apart(writer_for(self._engine), name, self.console)
            except SqlRulesError as error:
                self.console.doubt(f"cannot look for views that keep the old rules: {error}")

    def load(self, name: str | None) -> sqlrules.Model:
        return sqlrules.load(self.store, name)

    def _connect(self, database: str, mode: Mode) -> Engine:
        database = revealed(database, sys.argv[1:])
        engine = connect(database, mode, threads=self._threads, memory_limit=self._memory_limit)
        return self.enter_context(closing(engine))
