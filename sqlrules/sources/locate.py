"""From what a user typed to the files that it means, and their format."""

import glob
import os
import re
import sys
from dataclasses import dataclass
from pathlib import Path

from sqlrules.errors import InputError, NotFoundError, OptionError
from sqlrules.formats.files import extension, is_gzip, open_text, read_errors
from sqlrules.sources.reading import Reading
from sqlrules.sources.scratch import scratch_copy

STANDARD_INPUT = "-"

_FORMATS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".tab": "tsv",
    ".parquet": "parquet",
    ".pq": "parquet",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "jsonl",
    ".xlsx": "xlsx",
    ".xlsm": "xlsx",
    ".xls": "xlsx",
    ".arff": "arff",
    ".d": "lers",
}
# Extensions that say no more than "data", so the content decides.
_VAGUE = (".txt", ".dat", ".data")
_SIGNATURES = {b"PAR1": "parquet", b"PK\x03\x04": "xlsx"}
_OPENINGS = {
    "jsonl": re.compile(r'\s*(\[\s*)?\{\s*"'),
    "lers": re.compile(r"(\s|![^\r\n]*)*+(<[axdAXD\s]+[>!]|\[[^\],;]*\]\s)"),
    "arff": re.compile(r"(\s|%[^\r\n]*)*+@relation", re.IGNORECASE),
}


@dataclass(frozen=True)
class File:
    name: str  # for messages
    path: Path  # absolute, and readable more than once


def names_files(text: str) -> bool:
    """Whether `text` can only mean files, and not a table."""
    if text == STANDARD_INPUT:
        return True
    if extension(text) in (*_FORMATS, *_VAGUE) or is_gzip(text):
        return "/" in text or os.sep in text or exists(text)
    return ("/" in text or os.sep in text) and exists(text)


def exists(text: str) -> bool:
    text = os.path.expanduser(text)
    return os.path.exists(text) or any(_matches(text))


def find_files(text: str) -> list[File]:
    """The file of that name, or else those of the folder or pattern, in order of name."""
    if text == STANDARD_INPUT:
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("- reads standard input, and nothing is piped to it")
        return [File("standard input", scratch_copy(sys.stdin.buffer))]
    expanded = os.path.expanduser(text)
    found = [expanded] if os.path.exists(expanded) else sorted(_matches(expanded))
    names = [n for entry in found for n in (_inside(entry) if os.path.isdir(entry) else [entry])]
    if not names:
        raise NotFoundError(f"no data files in {text}" if found else f"no file {text!r}")
    return [_rereadable(name) for name in dict.fromkeys(names)]


def _matches(pattern: str) -> list[str]:
    if glob.escape(pattern) == pattern:
        return []
    return [name for name in glob.glob(pattern, recursive=True) if not _is_aside(Path(name).name)]


def _is_aside(name: str) -> bool:
    """Spark's and Hive's bookkeeping, hidden files, and Excel's lock files."""
    return name.startswith(("_", ".", "~$"))


def _inside(folder: str) -> list[str]:
    if os.path.isdir(os.path.join(folder, "_delta_log")):
        raise InputError(
            f"{folder} is a Delta table, whose files include deleted rows; export it to Parquet"
        )
    return sorted(
        str(path)
        for path in Path(folder).rglob("*")
        if extension(path) in _FORMATS
        and path.is_file()
        and not any(map(_is_aside, path.relative_to(folder).parts))
    )


def _rereadable(name: str) -> File:
    with read_errors(name), open(name, "rb") as file:
        if os.path.isfile(name):
            return File(name, Path(name).absolute())
        # A pipe, as from the shell's <(...), gives its bytes only once.
        return File(name, scratch_copy(file, ".gz" if is_gzip(name) else ""))


def format_of(files: list[File], reading: Reading) -> str:
    if reading.input_format is not None:
        asked = _FORMATS.get(f".{reading.input_format.lower()}", reading.input_format.lower())
        if asked not in _FORMATS.values():
            known = ", ".join(dict.fromkeys(_FORMATS.values()))
            raise OptionError(f"unknown --input-format {asked!r}; choose from {known}")
        return asked
    formats = {_FORMATS.get(extension(f.name)) or _by_content(f, reading): f for f in files}
    if len(formats) > 1:
        one, other, *_ = formats.values()
        raise InputError(
            f"{one.name} and {other.name} differ in format; choose one with a pattern like '*.csv'"
        )
    return next(iter(formats))


def _by_content(file: File, reading: Reading) -> str:
    with read_errors(file.name), file.path.open("rb") as binary:
        if known := _SIGNATURES.get(binary.read(4)):
            return known
    with open_text(file.path, reading.encoding, file.name) as text:
        start = text.read(65_536)
    return next((name for name, opening in _OPENINGS.items() if opening.match(start)), "csv")


def stem(text: str) -> str:
    """A file's name without its extensions; for a pattern, the last part that has no wildcard."""
    if text == STANDARD_INPUT:
        return "stdin"
    path = Path(os.path.abspath(os.path.expanduser(text)))
    if os.path.isdir(path):
        return path.name
    while not os.path.exists(path) and glob.escape(path.name) != path.name:
        if start := re.split(r"[*?\[]", path.name)[0].rstrip("-_. "):
            return start
        path = path.parent
    return Path(path.stem).stem if is_gzip(path) else path.stem


def duckdb_path(path: Path) -> str:
    """A path that DuckDB, which takes every path for a pattern, reads as just that file."""
    return glob.escape(str(path))
