"""The arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from enum import StrEnum
from typing import Annotated, Any

from typer import Argument, Option

Group = dict[str, tuple[Any, Any]]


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


Database = Annotated[
    str, Argument(metavar="DB", help="A DuckDB or SQLite file, postgresql://... or sc://...")
]
_TABLE_HELP = "A table, a view, a data file, or - for CSV on standard input."
Source = Annotated[str, Argument(metavar="TABLE", help=_TABLE_HELP)]
OptionalSource = Annotated[str | None, Argument(metavar="[TABLE]", help=_TABLE_HELP)]
ModelName = Annotated[
    str | None, Option("--model", metavar="NAME", help="The model. Default: the only one stored.")
]
Target = Annotated[
    str | None,
    Option("--target", metavar="COL", help="The column to predict; LERS and ARFF files name one."),
]
Replace = Annotated[bool, Option("--replace", help="Overwrite what exists under that name.")]
OutputFormat = Annotated[Format, Option("--format", help="How to print the result.")]
RulesFormat = Annotated[RulesStyle, Option("--format", help="How to print the rules.")]
By = Annotated[
    str | None,
    Option("--by", metavar="SQL", help="Also score each rule for each value of this expression."),
]


def _value(flag: str, metavar: str, text: str, kind: Any = str, **more: Any) -> tuple[Any, Any]:
    return Annotated[kind | None, Option(flag, metavar=metavar, help=text, **more)], None


def _count(flag: str, text: str) -> tuple[Any, Any]:
    return _value(flag, "K", text, int, min=1)


def _columns(flag: str, text: str) -> tuple[Any, Any]:
    return _value(flag, "COLS", f"{text} Repeat it, or use commas.", list[str])


def _switch(flag: str, text: str) -> tuple[Any, Any]:
    """A flag that is None unless given, so that the API's own default applies."""
    return Annotated[bool | None, Option(flag, help=text, show_default=False)], None


STORE: Group = {
    "store": _value("--store", "FILE", "Keep models in this DuckDB file, where DB is read-only."),
}
CONNECTION: Group = STORE | {
    "threads": _count("--threads", "The threads that DuckDB may use."),
    "memory_limit": _value("--memory-limit", "SIZE", "DuckDB's memory limit, such as 2GB."),
}
READING: Group = {
    "where": _value("--where", "SQL", "Use only the rows of TABLE that meet this condition."),
    "input_format": _value("--input-format", "NAME", "The file's format, if not its extension's."),
    "encoding": _value("--encoding", "NAME", "The file's encoding, if not UTF-8."),
    "delimiter": _value("--delimiter", "CHAR", "What separates a CSV file's cells."),
    "decimal": _value("--decimal", "CHAR", "The file's decimal mark: . or ,"),
    "date_format": _value("--date-format", "FORMAT", "The file's dates, such as %d/%m/%Y."),
    "sheet": _value("--sheet", "NAME", "The workbook's sheet."),
    "skip": _value("--skip", "N", "The lines or rows above the header.", int, min=0),
}
COUNT: Group = {"count": _value("--count", "COL", "Each row stands for this many rows.")}
COLUMNS: Group = COUNT | {
    "algorithm": _value(
        "--algorithm",
        "NAME",
        "auto (weighted from 100 rows up, else mlem2), weighted, mlem2, lem2 or prism.",
    ),
    "include": _columns("--include", "Learn from these columns only, even if they look like keys."),
    "exclude": _columns("--exclude", "Leave these columns out."),
    "symbolic": _columns("--symbolic", "Treat these columns' numbers or dates as labels."),
    "max_cuts": _count("--max-cuts", "At most K cutpoints a column."),
    "missing": _value(
        "--missing", "MEANING", "Exact: NULL is lost (default), do-not-care or attribute-concept."
    ),
    "lers_marks": _switch("--lers-marks", "Exact: read * and - as LERS's missing-value marks."),
    "rules": _value("--rules", "KIND", "LEM2, MLEM2: certain (alpha 1) or possible (alpha 0)."),
    "alpha": _value("--alpha", "P", "LEM2, MLEM2: a probability such as 2/3. Default: 1/2."),
    "approximation": _value(
        "--approximation", "KIND", "LEM2, MLEM2: singleton (default), subset or concept."
    ),
}
LEARNING: Group = COLUMNS | {
    "max_rules": _count("--max-rules", "At most K rules."),
    "max_conditions": _count("--max-conditions", "At most K conditions a rule."),
    "min_strength": _count("--min-strength", "No rule that is right on fewer than K rows."),
    "weight": _value("--weight", "COL", "Weighted: how much each row matters. Adds no evidence."),
    "group": _value("--group", "COL", "Rows with one value here are not independent."),
    "balanced": _switch("--balanced", "Weighted: make all classes count equally."),
    "only_class": _value("--class", "VALUE", "Exact: learn the rules of this class alone."),
    "no_merge": _switch("--no-merge", "MLEM2: leave a rule's intervals on one column apart."),
    "drop_supersets": _switch("--drop-supersets", "MLEM2: bar intervals wider than a chosen one."),
    "criterion": _value("--criterion", "NAME", "PRISM: frequency (default) or gain."),
    "trace": _switch("--trace", "Show each goal, the best candidates and the tie-break."),
}
RANGE: Group = {
    "closed_range": _switch(
        "--closed-range/--open-range",
        "Whether outer interval ends stop at the training range. Default: only if imported.",
    )
}
VOTING: Group = RANGE | {
    "no_specificity": _switch("--no-specificity", "LERS: do not weigh rules by their length."),
    "no_matching_factor": _switch("--no-matching-factor", "LERS: partial matches vote in full."),
    "probability": _switch("--probability", "LERS: vote by precision in place of strength."),
    "no_support": _switch("--no-support", "LERS: the best single rule decides."),
    "lers_marks": COLUMNS["lers_marks"],
    "unknown": _value(
        "--unknown",
        "CHOICE",
        "For a value that training gave no evidence about: typical (default), null or error.",
    ),
}
ANSWERS: Group = {
    "prefix": _value("--prefix", "TEXT", "Start the name of each added column with this."),
    "rule_ids": _switch("--rule-ids", "Add the ids of the rules that voted."),
    "supports": _switch("--supports", "Add each class's support, and probability if weighted."),
}


def with_options(*groups: Group) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command these options too. Those that were typed reach it in `**options`."""
    shared = {name: option for group in groups for name, option in group.items()}

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        def run(**arguments: Any) -> None:
            typed = {name: arguments.pop(name) for name in shared}
            for name, value in typed.items():
                if value is not None and name.startswith("no_"):
                    arguments[name.removeprefix("no_")] = not value
                elif value is not None:
                    arguments[name] = value
            command(**arguments)

        *parameters, _ = inspect.signature(command).parameters.values()
        parameters += [
            inspect.Parameter(
                name, inspect.Parameter.KEYWORD_ONLY, default=default, annotation=kind
            )
            for name, (kind, default) in shared.items()
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        run.__doc__ = command.__doc__
        return run

    return decorate
