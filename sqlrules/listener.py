"""How long work speaks to its caller."""

from sqlrules.errors import SqlRulesWarning


class Listener:
    """Collects notes and ignores the rest. The command line's subclass draws and prints."""

    def __init__(self) -> None:
        self.notes: list[str] = []

    def note(self, text: str) -> None:
        """Something that the user should know about the result, as one line."""
        self.notes.append(text)

    def doubt(self, text: str) -> None:
        """A note that puts the result in doubt, and so is also a warning."""
        self.note(text)
        self.warn(text)

    def warn(self, text: str) -> None:
        """A note that cannot wait until the work ends."""
        import warnings

        warnings.warn(text, SqlRulesWarning, stacklevel=2)

    def progress(self, stage: str, done: int = 0, total: int | None = None) -> None:
        """The work is in `stage`, `done` of `total` units through it."""

    def trace(self, line: str) -> None:
        """One line of `--trace`."""
        print(line)
