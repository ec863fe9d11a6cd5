"""One command's databases, opened when first needed and no more writable than they must be."""

from __future__ import annotations

from contextlib import ExitStack, closing
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self

from sqlrules.cli.progress import Console

if TYPE_CHECKING:
    from pathlib import Path

    from sqlrules.api.model import Model
    from sqlrules.engines.base import Engine
    from sqlrules.engines.connect import Mode


class Session:
    """Takes the connection options out of `options`."""

    def __init__(
        self, database: str, options: dict[str, Any], *, data: Mode = "read", store: Mode = "read"
    ) -> None:
        self.console = Console()
        self._database = database
        self._store: str | None = options.pop("store", None)
        self._settings = {name: options.pop(name, None) for name in ("threads", "memory_limit")}
        if self._store is not None and _same_file(self._store, database):
            self._store = None
        self._store_mode = store
        self._data_mode = store if self._store is None and data == "read" else data
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        self._stack.enter_context(self.console)
        return self

    def __exit__(self, *details: Any) -> None:
        self._stack.__exit__(*details)

    @cached_property
    def _engine(self) -> Engine:
        return self._connect(self._database, self._data_mode)

    @cached_property
    def store(self) -> Engine:
        """Where models are. This creates the file, if the store's mode says so."""
        return self._engine if self._store is None else self._connect(self._store, self._store_mode)

    @property
    def existing_store(self) -> Engine | None:
        from sqlrules.engines.connect import exists

        return self.store if exists(self._store or self._database) else None

    def data(self, source: str) -> Engine:
        """Where `source` is read. A file needs no database, so a failed run creates none."""
        from sqlrules.engines.connect import MEMORY, exists
        from sqlrules.sources.open import is_local

        if exists(self._database):
            return self._engine
        if self._data_mode != "write" and is_local(source):
            return self._connect(MEMORY, "create")
        return self._connect(self._database, "write")

    def check_output(self, path: Path | None, source: str | None = None) -> None:
        """--replace is for an earlier result, never for what the command reads."""
        if path is not None and path.expanduser().exists():
            from sqlrules.api.replacing import files_named, refuse_input

            files = files_named(source) if source else []
            refuse_input(path, [self._database, self._store or self._database, *files])

    def load(self, name: str | None) -> Model:
        from sqlrules.api.catalog import load

        return load(self.store, name)

    def _connect(self, database: str, mode: Mode) -> Engine:
        from sqlrules.engines.connect import connect

        return self._stack.enter_context(closing(connect(database, mode, **self._settings)))


def _same_file(first: str, second: str) -> bool:
    from os.path import realpath

    return realpath(first) == realpath(second)
