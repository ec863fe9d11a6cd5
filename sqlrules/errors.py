"""The errors that a user can cause. Each message is one line: the cause, then the fix."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
lazy from difflib import get_close_matches


class SqlRulesError(Exception):
    """Base of every error that sqlrules raises on purpose."""


class SqlRulesWarning(UserWarning):
    """Something puts a result in doubt, or the work will take very long."""


class NotFoundError(SqlRulesError):
    """A database, table, file, column or model does not exist."""


class ExistsError(SqlRulesError):
    """Writing would overwrite something."""


class InputError(SqlRulesError, ValueError):
    """A table, file or stored model holds something that cannot be used."""


class OptionError(SqlRulesError, ValueError):
    """An option has a bad value or does not apply."""


class LimitError(SqlRulesError):
    """The input is past a stated limit."""


class EditedModelError(SqlRulesError):
    """A model's rules were changed, so its numbers are stale until `recount` runs."""


class EngineError(SqlRulesError):
    """The database refused a statement or could not be reached."""

    def __init__(self, message: str, sql: str | None = None) -> None:
        super().__init__(message)
        self.sql = sql


def not_found(what: str, name: str, known: Iterable[str], place: str = "") -> NotFoundError:
    """Build the error for an unknown name, with the closest known name or a few of them."""
    names = list(known)
    message = f"no {what} {name!r}" + (f" in {place}" if place else "")
    if close := get_close_matches(name, names, n=1):
        return NotFoundError(f"{message}; did you mean {close[0]!r}?")
    if names:
        more = ", ..." if len(names) > 8 else ""
        return NotFoundError(f"{message}; it has {', '.join(map(repr, names[:8]))}{more}")
    return NotFoundError(message)


def flag_of(option: str) -> str:
    """The command line's name for an option of the API, which is what messages use."""
    if option in ("merge", "specificity", "matching_factor", "support"):
        option = f"no_{option}"
    return "--class" if option == "only_class" else "--" + option.replace("_", "-")


@contextmanager
def needs_extra(extra: str, package: str) -> Iterator[None]:
    """Around the import of a library that is only installed with an extra."""
    try:
        yield
    except ImportError:
        raise SqlRulesError(
            f"this needs the '{extra}' extra; add it with: pip install '{package}'"
        ) from None
