"""Converted copies of input files. They last until the process ends, as lazy results read them."""

import atexit
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from tempfile import mkdtemp
from typing import BinaryIO
from uuid import uuid4

from sqlrules.errors import SqlRulesError


@cache
def _folder() -> Path:
    folder = mkdtemp(prefix="sqlrules-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


@contextmanager
def scratch_file(suffix: str = "") -> Iterator[tuple[Path, BinaryIO]]:
    try:
        path = _folder() / f"{uuid4().hex}{suffix}"
        with path.open("wb") as file:
            yield path, file
    except OSError as error:
        if error.strerror is None:  # the reader's own complaint, such as a bad gzip header
            raise
        raise SqlRulesError(
            f"cannot make a temporary copy: {error.strerror}; set TMPDIR to a folder with room"
        ) from None
