"""Text and numbers as people see them, in a terminal or on a page."""

from collections.abc import Sequence
from typing import Self


class Heading(str):
    """That of a column in a group of columns. Where it cannot take two lines, it names both."""

    group: str
    name: str

    def __new__(cls, group: str, name: str) -> Self:
        heading = super().__new__(cls, f"{group}: {name}")
        heading.group, heading.name = group, name
        return heading


def printable(text: str) -> str:
    """Spell out what a terminal would act on, or a page would hide or reorder. It is one line."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def percent_as_given(share: float | None) -> str:
    return "" if share is None else f"{100 * share:.6g}%"


def first_few(texts: Sequence[str], most: int) -> str:
    return ", ".join([*texts[:most], "..."] if texts[most:] else texts)
