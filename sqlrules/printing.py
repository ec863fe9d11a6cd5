"""Users' text, made safe to show."""


def printable(text: str) -> str:
    """Spell out what a terminal would act on, or a page would hide or reorder. It is one line."""
    if text.isprintable():
        return text
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)
