"""LERS data files: an optional `< a x d >`, then `[ names ]`, then a stream of values."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched

from sqlrules.errors import InputError

_DECLARATION = re.compile(r"\s*<([^>]*)>")
# A name may hold brackets of its own, as in `mass[kg]`.
_NAMES = re.compile(r"\s*\[((?:[^\[\]]|\[[^\[\]\s]*\])*+)\]")


@dataclass(frozen=True)
class LersData:
    names: tuple[str, ...]
    decision: str | None
    ignored: frozenset[str]  # the columns declared `x`
    rows: list[Sequence[str]]


def unix_lines(text: str) -> str:
    """The text with one kind of line end, and without the marks that Windows and DOS add."""
    return re.sub(r"\r\n?", "\n", text.removeprefix("\ufeff").rstrip("\x1a"))


def line_error(text: str, offset: int, message: str) -> InputError:
    line = text.count("\n", 0, offset) + 1
    return InputError(f"line {line}: {message}")


def read_lers_data(text: str) -> LersData:
    text = re.sub(r"!.*", "", unix_lines(text))

    def error(offset: int, message: str) -> InputError:
        return line_error(text, len(text) - len(text[offset:].lstrip()), message)

    declaration = _DECLARATION.match(text)
    start = declaration.end() if declaration else 0
    header = _NAMES.match(text, start)
    if header is None or not (names := header[1].split()):
        raise error(start, "expected the column names between [ and ]")
    name, times = Counter(names).most_common(1)[0]
    if times > 1:
        raise error(start, f"two columns are called {name!r}")

    roles = "a" * (len(names) - 1) + "d"
    if declaration:
        roles = "".join(declaration[1].lower().split())
        if not re.fullmatch("[ax]*d?[ax]*", roles):
            raise error(0, "between < and >, each column is a or x, and at most one is d")
        if len(roles) != len(names):
            raise error(0, f"< > declares {len(roles)} columns, but [ ] names {len(names)}")

    values, width = text[header.end() :].split(), len(names)
    if len(values) % width:
        raise _incomplete_case(text, header.end(), width)
    return LersData(
        tuple(names),
        names[roles.index("d")] if "d" in roles else None,
        frozenset(name for name, role in zip(names, roles, strict=True) if role == "x"),
        list(batched(values, width)),
    )


def _incomplete_case(text: str, start: int, width: int) -> InputError:
    """Blame the line after the last one that a case ends with, since cases may span lines."""
    total, blamed = 0, start
    for line in re.compile(r"\S.*").finditer(text, start):
        if total % width == 0:
            blamed = line.start()
        total += len(line[0].split())
    return line_error(
        text, blamed, f"a case needs {width} values, and from here on one has too few or too many"
    )
