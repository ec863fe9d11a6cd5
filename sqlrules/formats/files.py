"""Reading text, and writing files so that a failure leaves the old one whole."""

import codecs
import errno
import gzip
import os
import shutil
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TextIO
lazy from uuid import uuid4

from sqlrules.errors import (
    EngineError,
    ExistsError,
    InputError,
    NotFoundError,
    OptionError,
    SqlRulesError,
)
lazy from sqlrules.engines.duckdb import DuckDBEngine
lazy from sqlrules.formats.xlsx import write_xlsx
lazy from sqlrules.syntax import nodes
lazy from sqlrules.syntax.nodes import Node

type FilePath = str | os.PathLike[str]

_ACL = "system.posix_acl_access"
_COPY_OPTIONS = {
    ".csv": "FORMAT csv, HEADER",
    ".tsv": "FORMAT csv, HEADER, DELIMITER '\t'",
    ".jsonl": "FORMAT json",
    ".ndjson": "FORMAT json",
    ".json": "FORMAT json, ARRAY",
    ".parquet": "FORMAT parquet",
}


def is_gzip(path: FilePath) -> bool:
    return Path(path).suffix.lower() == ".gz"


def extension(path: FilePath) -> str:
    """The extension in lower case, looking past `.gz`."""
    return Path(Path(path).stem if is_gzip(path) else path).suffix.lower()


def codec(encoding: str | None) -> str:
    """Python's name for `--encoding`. UTF-8 may start with a byte-order mark."""
    try:
        name = codecs.lookup(encoding or "utf-8").name
        "a".encode(name)  # refuses codecs such as `hex`, which are not for text
    except LookupError, ValueError:
        raise OptionError(f"unknown --encoding {encoding!r}; try cp1252 or utf-16") from None
    return "utf-8-sig" if name == "utf-8" else name


@contextmanager
def read_errors(name: FilePath) -> Iterator[None]:
    """Turn the system's complaints about reading a file into one line."""
    try:
        yield
    except FileNotFoundError:
        raise NotFoundError(f"no file {os.fspath(name)!r}") from None
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"cannot read {name}: {getattr(error, 'strerror', 0) or error}") from None


@contextmanager
def open_text(path: FilePath, encoding: str | None, name: str | None = None) -> Iterator[TextIO]:
    """A text file with its line ends untouched. Messages call it `name`."""
    opener = gzip.open if is_gzip(path) else open
    try:
        with (
            read_errors(name or path),
            opener(path, "rt", encoding=codec(encoding), newline="") as file,
        ):
            yield file
    except UnicodeError:
        raise undecodable(name or os.fspath(path), encoding) from None


def undecodable(name: str, encoding: str | None) -> InputError:
    return InputError(
        f"{name} is not {encoding or 'UTF-8'} text; name its encoding with --encoding, "
        "such as cp1252 or utf-16"
    )


def read_text(path: FilePath, encoding: str | None = None, name: str | None = None) -> str:
    with open_text(path, encoding, name) as file:
        return file.read()


@contextmanager
def atomic_file(path: FilePath, *, replace: bool) -> Iterator[Path]:
    """Give a draft to write, and move it to `path` once the block has succeeded."""
    exists = ExistsError(f"{path} already exists; pass --replace to overwrite it")
    target = Path(os.path.realpath(os.path.expanduser(path)))
    draft = target.parent / f".sqlrules-{uuid4().hex}.part"
    try:
        if target.exists():
            if not target.is_file():
                raise SqlRulesError(f"cannot write {path}: it is not a regular file")
            if not replace:
                raise exists
            # A rename asks only the folder's permission, so it would pass over the file's.
            if not os.access(target, os.W_OK):
                raise SqlRulesError(f"cannot write {path}: it is read-only")
        with _unseen(draft) as unfinished:
            if target.exists():
                _copy_permissions(target, unfinished)
            yield unfinished
            with unfinished.open("rb+") as written:
                os.fsync(written.fileno())
        if replace:
            draft.replace(target)
        elif not _claim(draft, target):
            raise exists
    except OSError as error:
        raise SqlRulesError(f"cannot write {path}: {error.strerror or error}") from None
    finally:
        with suppress(OSError):
            draft.unlink()


@contextmanager
def _unseen(draft: Path) -> Iterator[Path]:
    """A new file that is called `draft` once the block has succeeded.

    On Linux it has no name until then, so that not even a kill leaves it behind.
    """
    with ExitStack() as stack:
        try:
            descriptors = os.open("/proc/self/fd", os.O_RDONLY)
            stack.callback(os.close, descriptors)
            file = os.open(draft.parent, os.O_TMPFILE | os.O_RDWR, 0o666)
            stack.callback(os.close, file)
        except AttributeError, OSError:
            file = None
        if file is None:
            draft.touch(exist_ok=False)
            yield draft
        else:
            yield Path(f"/proc/self/fd/{file}")
            os.link(str(file), draft, src_dir_fd=descriptors)


def _copy_permissions(old: Path, new: Path) -> None:
    """A mode means what it did only with the same group and access control list."""
    was, now = old.stat(), new.stat()
    if was.st_gid != now.st_gid:
        try:
            os.chown(new, -1, was.st_gid)
        except PermissionError:
            if (was.st_mode >> 3) & 0o7 != was.st_mode & 0o7:
                raise PermissionError(errno.EPERM, "a new file could not keep its group") from None
    shutil.copymode(old, new)
    if hasattr(os, "listxattr"):
        if _ACL in _attributes(old):
            os.setxattr(new, _ACL, os.getxattr(old, _ACL))
        elif _ACL in _attributes(new):
            os.removexattr(new, _ACL)  # the folder's default
    if was.st_uid != now.st_uid:
        with suppress(PermissionError):  # only root can give a file away
            os.chown(new, was.st_uid, -1)


def _attributes(file: Path) -> list[str]:
    try:
        return os.listxattr(file)
    except OSError:  # a file system that has none
        return []


def write_text(text: str, path: FilePath, *, replace: bool) -> None:
    with atomic_file(path, replace=replace) as draft:
        draft.write_text(text, encoding="utf-8")


def _claim(draft: Path, target: Path) -> bool:
    """Put the draft in place unless another writer got there first."""
    try:
        os.link(draft, target)
    except OSError:
        if target.exists():
            return False
        draft.rename(target)  # a file system without hard links
    return True


def is_text_output(path: FilePath) -> bool:
    """Whether the file has no types, so that an input's cells go out as they were written."""
    return extension(path) in (".csv", ".tsv")


def may_contain(path: FilePath, draft: Path, word: str) -> bool:
    """False only where the draft of an output is plain text that lacks the word."""
    if Path(path).suffix.lower() not in (".csv", ".tsv", ".json", ".jsonl") or not draft.is_file():
        return True
    wanted, tail = word.encode(), b""
    with draft.open("rb") as opened:
        while block := opened.read(2**20):
            if wanted in tail + block:
                return True
            tail = block[-len(wanted) :]
    return False


def write_file(
    engine: DuckDBEngine,
    query: Node | str,
    path: FilePath,
    *,
    replace: bool,
    when_whole: Callable[[Path], None] = lambda draft: None,
) -> None:
    """Write a query's result in the format that the extension names.

    `when_whole` is given the finished draft, before that takes the name.
    """
    kind = extension(path)
    if kind not in (*_COPY_OPTIONS, ".xlsx") or (is_gzip(path) and kind in (".parquet", ".xlsx")):
        raise OptionError(
            f"cannot tell what to write to {path}; end its name in .csv, .tsv, .parquet, .jsonl, "
            ".json or .xlsx"
        )
    sql = engine.sql(query)
    with atomic_file(path, replace=replace) as draft:
        if kind == ".xlsx":
            write_xlsx(engine, sql, draft)
        else:
            if kind == ".parquet":
                sql = _without_huge_integers(engine, sql)
            options = _COPY_OPTIONS[kind] + (", COMPRESSION gzip" if is_gzip(path) else "")
            place = engine.sql(nodes.string(str(draft)))
            try:
                engine.run(f"COPY ({sql}) TO {place} ({options}, USE_TMP_FILE false)")
            except EngineError as error:
                raise EngineError(str(error).replace(str(draft), str(path)), error.sql) from error
        when_whole(draft)


def _without_huge_integers(engine: DuckDBEngine, sql: str) -> str:
    """Parquet has no 128-bit integer, and DuckDB would round one to a double."""
    names = [engine.quote(c.name) for c in engine.columns_of(sql) if c.type.endswith("HUGEINT")]
    casts = ", ".join(f"CAST({name} AS DECIMAL(38, 0)) AS {name}" for name in names)
    return f"SELECT * REPLACE ({casts}) FROM ({sql})" if names else sql
