"""Converted copies of input files. They last until the process ends, as lazy results read them."""

import atexit
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from io import TextIOBase
from pathlib import Path
from tempfile import mkdtemp
from typing import IO, Any
from uuid import uuid4

from sqlrules.errors import SqlRulesError


@cache
def _folder() -> Path:
    folder = mkdtemp(prefix="sqlrules-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


@contextmanager
def scratch_file(suffix: str = "", *, text: bool) -> Iterator[IO[Any]]:
    try:
        path = _folder() / f"{uuid4().hex}{suffix}"
        with path.open("w", encoding="utf-8", newline="") if text else path.open("wb") as file:
            yield file
    except OSError as error:
        if error.strerror is None:  # the reader's own complaint, such as a bad gzip header
            raise
        raise SqlRulesError(
            f"cannot make a temporary copy: {error.strerror}; set TMPDIR to a folder with room"
        ) from None


def scratch_copy(file: IO[Any], suffix: str = "") -> Path:
    """The rest of an open file. Text is written as UTF-8."""
    with scratch_file(suffix, text=isinstance(file, TextIOBase)) as copy:
        shutil.copyfileobj(file, copy)
    return Path(copy.name)
