"""Text and numbers as people see them, in a terminal or on a page."""

from collections.abc import Sequence


def printable(text: str) -> str:
    """Spell out what a terminal would act on, or a page would hide or reorder. It is one line."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def percent(share: float | None) -> str:
    return "" if share is None else f"{share:.1%}"


def first_few(texts: Sequence[str], most: int) -> str:
    return ", ".join([*texts[:most], "..."] if texts[most:] else texts)
