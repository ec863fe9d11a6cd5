"""Notes and progress, on standard error."""

import sys
import threading
import time

lazy from rich import console, progress

from sqlrules.listener import Listener
from sqlrules.printing import printable

_PATIENCE = 1.0  # seconds before a terminal shows progress
_LOG_EVERY = 5.0  # seconds between lines of progress in a log, at first


class Console(Listener):
    """Progress is drawn by a thread, so that it also moves during one long query."""

    def __init__(self) -> None:
        super().__init__()
        self._state: tuple[str, int, int | None] | None = None
        self._started = time.monotonic()
        self._done = threading.Event()
        watch = self._draw if sys.stderr.isatty() else self._log
        self._thread = threading.Thread(target=watch, daemon=True)
        self._thread.start()

    def finish(self) -> None:
        """End the display of progress, before the result is printed."""
        self._done.set()
        self._thread.join()

    def say(self, text: str) -> None:
        print(printable(text), file=sys.stderr)

    def note(self, text: str) -> None:
        super().note(text)
        self.say(f"note: {text}")

    def doubt(self, text: str) -> None:
        self.notes.append(text)
        self.warn(text)

    def warn(self, text: str) -> None:
        self.say(f"warning: {text}")

    def trace(self, line: str) -> None:
        self.say(line)

    def progress(self, stage: str, done: int = 0, total: int | None = None) -> None:
        self._state = stage, done, total

    def _log(self) -> None:
        pause = _LOG_EVERY
        while not self._done.wait(pause):
            if self._state:
                stage, done, total = self._state
                part = f": {done:,} of {total:,}" if total else ""
                self.say(f"{stage}{part} ({time.monotonic() - self._started:.0f} s)")
            pause = min(pause * 1.2, 60)

    def _draw(self) -> None:
        if self._done.wait(_PATIENCE):
            return
        columns = (
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
        )
        terminal = console.Console(stderr=True)
        bar = progress.Progress(*columns, console=terminal, transient=True, redirect_stdout=False)
        with bar:
            task = bar.add_task("Working", total=None)
            while not self._done.wait(0.1):
                stage, done, total = self._state or ("Working", 0, None)
                bar.tasks[0].total = total  # `update` takes None to mean no change
                bar.update(task, description=printable(stage), completed=done)
