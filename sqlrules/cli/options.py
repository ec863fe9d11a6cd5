"""The output formats, and a command's options as made from the keywords of the API."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from typing import Annotated, Any, get_args

from typer import Argument, Option

from sqlrules.api.keywords import parameters_of
from sqlrules.cli.session import Database
from sqlrules.errors import flag_of


class Format(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"
    markdown = "markdown"


class RulesStyle(StrEnum):
    table = "table"
    csv = "csv"
    json = "json"
    markdown = "markdown"
    lers = "lers"


class ExportFormat(StrEnum):
    sql = "sql"
    case = "case"
    where = "where"
    dbt = "dbt"
    json = "json"


_DB = Annotated[
    str, Argument(metavar="DB", help="A DuckDB or SQLite file, postgresql://... or sc://...")
]
_STORE = {"store": ("FILE", "Keep models in this DuckDB file, where DB is read-only.")}
_REPEATED: dict[str | None, str] = dict.fromkeys(("RULE", "COL=A,B"), "Repeat it for more.")
_REPEATED |= dict.fromkeys(("COLS", "COL:SIGN", "COL=V"), "Repeat it, or use commas.")
_RESOURCES = {
    "threads": ("K", "The threads that DuckDB may use."),
    "memory_limit": ("SIZE", "DuckDB's memory limit, such as 2GB."),
}


def for_typer(command: Callable[..., None]) -> Callable[..., None]:
    """Spell out a command's `Database` and its `**options`, of which it gets those typed."""
    (database, *own), keywords = parameters_of(command)
    declared = {name: get_args(annotation)[1:] for name, annotation in keywords.items()}
    reads_table = any(parameter.name == "source" for parameter in own)
    connecting = _STORE | (_RESOURCES if reads_table else {})

    def run(database: str, **arguments: Any) -> None:
        options = {name: arguments[name] for name in declared if arguments[name] is not None}
        options |= {name: False for name in options if flag_of(name).startswith("--no-")}
        place = Database(database, **{name: arguments[name] for name in connecting})
        command(place, **{p.name: arguments[p.name] for p in own}, **options)

    parameters = [database.replace(annotation=_DB), *own]
    parameters += [_option(name, *words) for name, words in (declared | connecting).items()]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    run.__doc__ = command.__doc__
    return run


def _option(name: str, *words: str) -> inspect.Parameter:
    """An option that is None unless typed, so that the API's own default applies."""
    value, text = words if len(words) == 2 else (None, *words)
    kinds: dict[str | None, Any] = {None: bool, "K": int, "N": int}
    kinds |= dict.fromkeys(_REPEATED, list[str])
    option = Option(
        "--closed-range/--open-range" if name == "closed_range" else flag_of(name),
        metavar=value,
        help=f"{text} {_REPEATED[value]}" if value in _REPEATED else text,
        min={"K": 1, "N": 0}.get(value or ""),
        show_default=False,
    )
    kind = Annotated[kinds.get(value, str) | None, option]  # type: ignore[valid-type]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=kind)
