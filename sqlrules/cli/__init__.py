"""The command line: `sqlrules COMMAND DB [TABLE] [OPTIONS]`.

Commands import what they need lazily, so that help and short commands start fast.
"""

import atexit
import gc
import os
import signal
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Annotated

import typer

from sqlrules.cli import commands
from sqlrules.cli.options import for_typer
from sqlrules.engines.passwords import conceal_arguments
from sqlrules.errors import OptionError, SqlRulesError
from sqlrules.printing import printable
from sqlrules.version import VERSION

COMMANDS: dict[str, Callable[..., None]] = {
    "learn": commands.learn,
    "rules": commands.rules,
    "classify": commands.classify,
    "evaluate": commands.evaluate,
    "explain": commands.explain,
    "inspect": commands.inspect,
    "export": commands.export,
    "import": commands.import_,
    "recount": commands.recount,
    "report": commands.report,
    "models": commands.models,
    "drop": commands.drop,
    "diff": commands.diff,
}


def _print_version(asked: bool) -> None:
    if asked:
        print(f"sqlrules {VERSION}")
        raise typer.Exit


def _root(
    version: Annotated[
        bool,
        typer.Option(
            "--version", help="Print the version.", callback=_print_version, is_eager=True
        ),
    ] = False,
) -> None:
    """Learn readable if-then rules with SQL, store them as tables, and classify tables in place.

    DB is a DuckDB or SQLite file, postgresql://... or sc://... (Spark Connect). TABLE is a table,
    a view, a data file, or - for CSV on standard input.
    """


def build_app(detailed: list[str] | None = None) -> typer.Typer:
    """All commands. Declaring options takes time, so only those in `detailed` get theirs."""
    app = typer.Typer(
        name="sqlrules",
        add_completion=False,
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    app.callback()(_root)
    for name, command in COMMANDS.items():
        needed = detailed is None or name in detailed
        run = _plain_errors()(for_typer(command)) if needed else lambda: None
        app.command(name, short_help=command.__doc__)(run)
    return app


@contextmanager
def _interruptible() -> Iterator[None]:
    """Report Ctrl-C as itself, even where a native library turns it into another error."""
    pressed = []

    def interrupt(*_: object) -> None:
        pressed.append(True)
        raise KeyboardInterrupt

    previous = signal.signal(signal.SIGINT, interrupt)
    try:
        yield
    except Exception:
        if pressed:
            raise KeyboardInterrupt from None
        raise
    finally:
        signal.signal(signal.SIGINT, previous)


@contextmanager
def _plain_errors() -> Iterator[None]:
    def fail(message: str, status: int) -> typer.Exit:
        print(f"error: {printable(message)}", file=sys.stderr)
        return typer.Exit(status)

    try:
        with _interruptible():
            yield
            sys.stdout.flush()
    except SqlRulesError as error:
        raise fail(str(error), 2 if isinstance(error, OptionError) else 1) from None
    except KeyboardInterrupt:
        raise fail("interrupted", 130) from None
    except MemoryError:
        raise fail(
            "out of memory; use fewer columns or rows, with --include or --where", 1
        ) from None
    except OSError as error:
        # Python flushes standard output again as it exits, and would print a second error.
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        if isinstance(error, BrokenPipeError):
            raise typer.Exit(0) from None
        place = f"{error.filename}: " if error.filename else ""
        raise fail(f"{place}{error.strerror or error}", 1) from None


def main() -> None:
    # NumPy only does arithmetic on counts here, and starting its threads costs more than that.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Collecting garbage among freshly imported modules, and again at exit, takes a quarter of a
    # short command's time.
    gc.set_threshold(200_000, 50, 100)
    atexit.register(gc.freeze)
    for stream in (sys.stdout, sys.stderr):
        stream.reconfigure(encoding="utf-8", errors="backslashreplace")  # type: ignore[union-attr]
    arguments = conceal_arguments(sys.argv[1:])
    build_app(arguments[:2])(arguments, prog_name="sqlrules")
