"""Prints results in each `--format`.

Tables are aligned here because rich takes longer to import and lay out than `rules` takes to run.
"""

import csv
import json
import re
import sys
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, groupby, islice
from typing import Any, NamedTuple
from unicodedata import east_asian_width
lazy from shutil import get_terminal_size
lazy from textwrap import fill

from sqlrules.cli.options import Format
from sqlrules.printing import Heading, printable
lazy from sqlrules.model import format_value

type Record = Mapping[str, Any]

_MEASURED_ROWS = 1_000  # a longer table keeps the widths of its first rows
_MARKDOWN = re.compile(r"[\\`*\[\]|~&$]|<(?![ =>])|(?<!\w)_|_(?!\w)")
_NARROWEST_RULE = 24
_NARROWEST_BESIDE_GROUPS = 40  # with less room, a rule goes under its figures
_CLAUSES = re.compile(" (?=AND |THEN |WHEN )")
_NUMBER = re.compile(r"[-+]?[0-9.,]+%?( -> [0-9.,]+%?)?|")


class Section(NamedTuple):
    """One of the tables of a result."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[Any]]


def print_json(data: object) -> None:
    text = json.dumps(data, default=format_value)
    # JSON has no infinity, so one is written as the text that stands for it everywhere else.
    plain = json.loads(text, parse_constant=lambda name: format_value(float(name)))
    print(json.dumps(plain, indent=2, ensure_ascii=False))


def print_records(records: Sequence[Record], header: Sequence[str], style: Format) -> None:
    if style is Format.json:
        print_json(list(records))
    else:
        print_rows(header, ([record[name] for name in header] for record in records), style)


def print_rows(
    header: Sequence[str], rows: Iterable[Sequence[Any]], style: Format, *, rules: bool = False
) -> None:
    """With `rules`, the last column holds rules, which are folded to fit a terminal.

    Among longer rows, one of a single cell is the title of those below it.
    """
    lines = chain([header], ([_text(cell, style) for cell in row] for row in rows))
    if style is Format.csv:
        csv.writer(sys.stdout, lineterminator="\n").writerows(lines)
    elif style is Format.markdown:
        for index, line in enumerate(lines):
            cells = list(map(escape_markdown, line))
            if len(cells) < len(header):
                cells = [*[""] * (len(header) - 1), f"**{cells[0]}**"]
            print("| " + " | ".join(cells) + " |")
            if index == 0:
                print("|" + " --- |" * len(header))
    else:
        _print_aligned(
            (list(map(printable, line)) for line in lines), _terminal_width() if rules else 0
        )


def print_sections(sections: Iterable[Section], style: Format) -> None:
    for index, section in enumerate(sections):
        if index:
            print()
        if style is Format.markdown:
            print(f"### {escape_markdown(section.title)}\n")
        elif style is Format.table:
            print(printable(section.title))
        if section.rows or style is Format.csv:
            print_rows(section.header, section.rows, style, rules=section.header[-1] == "rule")


def print_sentence(text: str, style: Format) -> None:
    """One that follows a table."""
    if style is Format.markdown:
        print(f"\n{escape_markdown(text)}")
    elif width := _terminal_width():
        print(fill(printable(text), width, subsequent_indent="  ", break_on_hyphens=False))
    else:
        print(printable(text))


def escape_markdown(text: str) -> str:
    return _MARKDOWN.sub(r"\\\g<0>", printable(text))


def _text(cell: Any, style: Format) -> str:
    if cell is None or isinstance(cell, str):
        return cell or ""
    if style is not Format.csv and type(cell) is int:
        return f"{cell:,}"
    return format_value(cell)


def _print_aligned(lines: Iterable[list[str]], fold_at: int) -> None:
    lines = iter(lines)
    first = list(islice(lines, _MEASURED_ROWS))
    groups = [cell.group if isinstance(cell, Heading) else "" for cell in first[0]]
    first[0] = [cell.name if isinstance(cell, Heading) else cell for cell in first[0]]
    columns = list(zip(*(line for line in first if len(line) == len(groups)), strict=True))
    widths = [max(map(_width, column)) for column in columns]
    numeric = [len(c) > 1 and all(map(_NUMBER.fullmatch, c[1:])) for c in columns]
    indent = sum(widths[:-1]) + 2 * len(widths[:-1])
    beneath = any(groups) and 0 < fold_at < indent + _NARROWEST_BESIDE_GROUPS
    if any(groups):
        print(_spans(groups, widths))
    for index, line in enumerate(chain(first, lines)):
        if len(line) < len(widths):
            print(*line)
            continue
        if beneath:
            rule, line[-1] = line[-1], ""
        elif fold_at - indent >= _NARROWEST_RULE:
            line[-1] = f"\n{' ' * indent}".join(_folded(line[-1], fold_at - indent))
        pads = (" " * (width - _width(cell)) for cell, width in zip(line, widths, strict=True))
        cells = zip(line, pads, numeric, strict=True)
        shown = ["  ".join(pad + cell if right else cell + pad for cell, pad, right in cells)]
        if beneath and index:
            margin = widths[0] + 2
            shown += (" " * margin + piece for piece in _folded(rule, fold_at - margin))
            shown = list(filter(str.strip, shown))
        print("\n".join(map(str.rstrip, shown)))


def _spans(groups: Sequence[str], widths: Sequence[int]) -> str:
    """Each group's name, in a stroke over its columns."""
    spans = []
    for group, members in groupby(zip(groups, widths, strict=True), key=lambda pair: pair[0]):
        width = sum(own + 2 for _, own in members) - 2
        spans.append(f" {group} ".center(width, "-") if group else " " * width)
    return "  ".join(spans).rstrip()


def _folded(rule: str, width: int) -> list[str]:
    """Broken before AND, THEN or WHEN where that is enough, and otherwise between words."""
    lines: list[str] = []
    for clause in _CLAUSES.split(rule):
        fits = lines and _width(f"{lines[-1]} {clause}") <= width
        for piece in [clause] if fits or _width(clause) + 2 <= width else clause.split(" "):
            if lines and _width(f"{lines[-1]} {piece}") <= width:
                lines[-1] += f" {piece}"
            else:
                lines.append(f"  {piece}" if lines else piece)
    return lines


def _terminal_width() -> int:
    """0 for a file or a pipe, whose reader may count on one line for each rule."""
    if not sys.stdout.isatty():
        return 0
    return get_terminal_size().columns


def _width(text: str) -> int:
    return len(text) if text.isascii() else sum(1 + (east_asian_width(c) in "WF") for c in text)
