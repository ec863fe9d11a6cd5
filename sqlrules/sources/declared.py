"""LERS and ARFF, whose headers say what their columns are."""

import re

from sqlrules.errors import InputError, needs_extra
from sqlrules.formats.files import read_text
from sqlrules.formats.lers_data import read_lers_data, unix_lines
from sqlrules.model.column import Column
from sqlrules.sources.cells import Cells, Spelling, rows_source
from sqlrules.sources.locate import File
from sqlrules.sources.reading import Reading

_ATTRIBUTE = re.compile(
    r"""^[ \t]*@attribute[ \t]+('.*?'|".*?"|[^\s{]+)[ \t]*(\{.*\}|\w+).*""",
    re.IGNORECASE | re.MULTILINE,
)
# BIGINT is the narrowest number; a column that holds fractions widens to DOUBLE.
_ARFF_TYPES = {"numeric": "BIGINT", "real": "BIGINT", "integer": "BIGINT", "date": "DATE"}


def read_lers(file: File, reading: Reading) -> Cells:
    text = read_text(file.path, reading.encoding, file.name)
    try:
        data = read_lers_data(text)
    except InputError as error:
        raise InputError(f"{file.name}, {error}") from None
    return Cells(
        rows_source(data.rows, len(data.names)),
        data.names,
        Spelling.NUMBERS,
        target=data.decision,
        declared={name: Column(name, "", ignored=True) for name in data.ignored},
    )


def read_arff(file: File, reading: Reading) -> Cells:
    with needs_extra("arff", "liac-arff"):
        import arff  # type: ignore[import-untyped]
    types = []

    def as_string(attribute: re.Match[str]) -> str:
        # The library refuses dates, and rounds numbers on their way through Python's types.
        name, kind = attribute.groups()
        types.append(_ARFF_TYPES.get(kind.lower(), "VARCHAR"))
        return f"@attribute {name} {'string' if kind.lower() in _ARFF_TYPES else kind}"

    text = _ATTRIBUTE.sub(as_string, unix_lines(read_text(file.path, reading.encoding, file.name)))
    text = re.sub(r"(?im)^[ \t]*@relation\b.*", "@relation data", text)
    try:
        data = arff.loads(text)
    except (arff.ArffException, ValueError, IndexError) as error:
        raise InputError(f"{file.name} is not valid ARFF: {_complaint(error)}") from None
    columns = {
        name: Column(name, type_name, levels=tuple(kind) if isinstance(kind, list) else ())
        for (name, kind), type_name in zip(data["attributes"], types, strict=True)
    }
    rows = (["?" if cell is None else cell for cell in row] for row in data["data"])
    names = tuple(columns)
    return Cells(
        rows_source(rows, len(names)), names, Spelling.PROGRAM, target=names[-1], declared=columns
    )


def _complaint(error: Exception) -> str:
    try:
        return " ".join(str(error).split())[:200]
    except TypeError, ValueError:  # the library's message breaks on a value with a `%`
        return f"bad value at line {getattr(error, 'line', '?')}"
