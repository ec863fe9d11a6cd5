"""JSON Lines, and a JSON array of objects."""

import json
from codecs import BOM_UTF8
from typing import NoReturn

from sqlrules import limits
from sqlrules.engines.base import Engine
from sqlrules.errors import EngineError, InputError
from sqlrules.formats.files import is_gzip, open_text
from sqlrules.model.column import Column
from sqlrules.queries import load_sql
from sqlrules.sources.cells import Cells, Spelling, file_arguments, text_literal, utf8_path
from sqlrules.sources.locate import File
from sqlrules.sources.reading import Reading
from sqlrules.syntax import nodes


def read_json_lines(engine: Engine, file: File, reading: Reading) -> Cells:
    with open_text(file.path, reading.encoding, file.name) as text, file.path.open("rb") as binary:
        layout = "array" if text.read(4096).lstrip().startswith("[") else "unstructured"
        has_mark = binary.read(3) == BOM_UTF8
    path = utf8_path(file, reading.encoding, copy=has_mark or is_gzip(file.path))
    arguments = f"{file_arguments(path)}, format = '{layout}'"
    try:
        keys = engine.fetch(load_sql("sources/json_keys").format(arguments=arguments))
    except EngineError as error:
        _blame_line(file, reading, layout, str(error))
    if any(key is None for key, _, _ in keys):
        _blame_line(file, reading, layout, "every record must be an object")
    if not keys:
        raise InputError(f"{file.name} is empty")
    limits.check(len(keys), 4 * limits.COLUMNS, f"keys in {file.name}", "keep fewer")
    seen: dict[str, str] = {}
    for key, _, _ in keys:
        if not key or "\0" in key:
            raise InputError(f"{file.name} has the key {key!r}, which cannot name a column")
        if seen.setdefault(key.lower(), key) != key:
            raise InputError(
                f"{file.name} has both the keys {seen[key.lower()]!r} and {key!r}; spell them alike"
            )

    # A string stays a string on its way to a typed output, even if it is read as a number.
    declared = {
        key: Column(key, "JSON" if nested else "", faithful=not quoted)
        for key, nested, quoted in keys
    }
    types = ", ".join(
        f"{text_literal(key)}: '{column.type or 'VARCHAR'}'" for key, column in declared.items()
    )
    outputs = ", ".join(
        f"CAST({engine.sql(nodes.column(key))} AS VARCHAR) AS c{position}"
        for position, key in enumerate(declared)
    )
    source = (
        f"(SELECT {outputs} FROM read_json({arguments}, records = true, columns = {{{types}}}))"
    )
    return Cells(source, tuple(declared), Spelling.PROGRAM, declared=declared)


def _blame_line(file: File, reading: Reading, layout: str, otherwise: str) -> NoReturn:
    """Name the line at fault, where DuckDB gives only a byte or a record."""
    with open_text(file.path, reading.encoding, file.name) as text:
        for above, line in enumerate([text.read()] if layout == "array" else text):
            try:
                if line.strip() and not isinstance(json.loads(line), dict) and layout != "array":
                    raise InputError(f"{file.name}, line {above + 1}: expected a JSON object")
            except json.JSONDecodeError as error:
                number = error.lineno if layout == "array" else above + 1
                raise InputError(f"{file.name}, line {number}: bad JSON: {error.msg}") from None
            except RecursionError:
                break
    raise InputError(f"cannot read {file.name}: {otherwise}")
