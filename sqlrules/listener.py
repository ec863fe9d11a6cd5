"""How long work speaks to its caller."""

import re
import sys
import threading
from types import FrameType
lazy import warnings

from sqlrules.errors import SqlRulesWarning

# Packages whose frames can stand between a user's line and our warning.
_BETWEEN = ("sqlrules", "contextlib", "concurrent", "threading", "sklearn", "joblib")


class Listener:
    """Collects notes, and raises doubts as warnings. The command line's subclass prints both."""

    _home = threading.main_thread()

    def __init__(self) -> None:
        self.notes: list[str] = []
        self._home = threading.current_thread()

    def note(self, text: str) -> None:
        """Something that the user should know about the result, as one line."""
        self.notes.append(text)

    def doubt(self, text: str) -> None:
        """A note that puts the result in doubt, and so is also a warning."""
        self.note(text)
        self.warn(text)

    def warn(self, text: str) -> None:
        """Raise a `SqlRulesWarning` on the user's line that started the work."""
        here = sys._getframe()
        # A worker's own stack holds no line of the user's, but the thread that waits for it does.
        waiting = sys._current_frames().get(self._home.ident or 0)
        caller = _users_frame(here) or _users_frame(waiting) or here
        warnings.warn_explicit(
            text,
            SqlRulesWarning,
            caller.f_code.co_filename,
            caller.f_lineno,
            caller.f_globals.get("__name__", "<string>"),
            caller.f_globals.setdefault("__warningregistry__", {}),
        )

    def progress(self, stage: str, done: int = 0, total: int | None = None) -> None:
        """The work is in `stage`, `done` of `total` units through it."""

    def trace(self, line: str) -> None:
        """One line of `--trace`."""
        print(line)


class FoldListener(Listener):
    """Hears every fold of one cross-validation. It drops notes, and passes each doubt on once."""

    def __init__(self, outer: Listener, said: list[str]) -> None:
        """`said` holds the notes about the whole table, which a fold would only repeat."""
        super().__init__()
        self._outer = outer
        self._heard = set(map(_gist, said))

    def doubt(self, text: str) -> None:
        if self._is_new(text):
            self._outer.doubt(text)

    def warn(self, text: str) -> None:
        if self._is_new(text):
            self._outer.warn(text)

    def trace(self, line: str) -> None:
        self._outer.trace(line)

    def _is_new(self, text: str) -> bool:
        new = _gist(text) not in self._heard
        self._heard.add(_gist(text))
        return new


def _gist(text: str) -> str:
    """Without the counts and shares, which differ from fold to fold. Quoted names keep theirs."""
    return re.sub(r"('[^']*')|\b\d[\d.,]*", r"\1", text)


def _users_frame(frame: FrameType | None) -> FrameType | None:
    while frame and frame.f_globals.get("__name__", "").partition(".")[0] in _BETWEEN:
        frame = frame.f_back
    return frame
