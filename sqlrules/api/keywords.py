"""The keywords of the public functions, which are also the options of the commands.

Each has its type, then the command line's name for its value unless it is a flag, then its help.
"""

import inspect
from annotationlib import Format
from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from functools import wraps
from typing import Annotated, Any, SupportsFloat, TypedDict, get_args

from sqlrules.algorithms import FOR_LARGE_TABLES, FOR_SMALL_TABLES, LEARNERS, SMALL_TABLE
from sqlrules.errors import OptionError, flag_of
from sqlrules.listener import Listener

Names = str | Sequence[str] | None
ByColumn = Names | Mapping[str, object]
Share = str | SupportsFloat | None

_ALGORITHMS = (
    f"auto ({FOR_LARGE_TABLES[0]} from {SMALL_TABLE} rows up, else {FOR_SMALL_TABLES[0]}), "
    f"or one of {', '.join(LEARNERS)}."
)


class ReadOptions(TypedDict, total=False):
    where: Annotated[str | None, "SQL", "Use only the rows of TABLE that meet this condition."]
    input_format: Annotated[str | None, "NAME", "The file's format, if not its extension's."]
    encoding: Annotated[str | None, "NAME", "The file's encoding, if not UTF-8."]
    delimiter: Annotated[str | None, "CHAR", "What separates a CSV file's cells."]
    decimal: Annotated[str | None, "CHAR", "The file's decimal mark: . or ,"]
    date_format: Annotated[str | None, "FORMAT", "The file's dates, such as %d/%m/%Y."]
    sheet: Annotated[str | int | None, "NAME", "The workbook's sheet."]
    skip: Annotated[int | None, "N", "The lines or rows above the header."]


class CountOptions(ReadOptions, total=False):
    count: Annotated[str | None, "COL", "Each row stands for this many rows."]


class RangeOption(TypedDict, total=False):
    closed_range: Annotated[
        bool | None,
        "Whether outer interval ends stop at the training range. Default: only if imported.",
    ]


class _Marks(TypedDict, total=False):
    lers_marks: Annotated[bool, "Exact: read * and - as LERS's missing-value marks."]


class _Unknown(TypedDict, total=False):
    unknown: Annotated[
        str | None,
        "CHOICE",
        "For a value that training gave no evidence about: typical (default), null or error.",
    ]


class InspectOptions(CountOptions, _Marks, total=False):
    algorithm: Annotated[str | None, "NAME", _ALGORITHMS]
    include: Annotated[Names, "COLS", "Learn from these columns only, even if they look like keys."]
    exclude: Annotated[Names, "COLS", "Leave these columns out."]
    symbolic: Annotated[Names, "COLS", "Treat these columns' numbers or dates as labels."]
    max_cuts: Annotated[int | None, "K", "At most K cutpoints a column."]
    special: Annotated[
        ByColumn, "COL=V", "Ordered, weighted: a code, such as -999, that is in no range."
    ]
    missing: Annotated[
        str | None, "MEANING", "Exact: NULL is lost (default), do-not-care or attribute-concept."
    ]
    rules: Annotated[str | None, "KIND", "LEM2, MLEM2: certain (alpha 1) or possible (alpha 0)."]
    alpha: Annotated[
        str | SupportsFloat | None, "P", "LEM2, MLEM2: a probability such as 2/3. Default: 1/2."
    ]
    approximation: Annotated[
        str | None, "KIND", "LEM2, MLEM2: singleton (default), subset or concept."
    ]


class LearnOptions(InspectOptions, RangeOption, total=False):
    max_rules: Annotated[int | None, "K", "At most K rules."]
    max_conditions: Annotated[int | None, "K", "At most K conditions a rule."]
    min_strength: Annotated[int | None, "K", "No rule that is right on fewer than K rows."]
    weight: Annotated[
        str | None, "COL", "Ordered, weighted: how much a row matters. Adds no evidence."
    ]
    group: Annotated[str | None, "COL", "Rows with one value here are not independent."]
    balanced: Annotated[bool, "Ordered, weighted: make all classes count equally."]
    only_class: Annotated[object | None, "VALUE", "Learn only rules that flag this class."]
    budget: Annotated[Share, "SHARE", "Flag at most this share of the rows, such as 2%."]
    min_precision: Annotated[Share, "SHARE", "With --class: the least share of right flags."]
    keep: Annotated[Names, "RULE", "Ordered: start from this rule, written as SQL."]
    positive: Annotated[object | None, "VALUE", "Ordered, weighted: the class that is scored."]
    cost: Annotated[
        Share | tuple[float, float],
        "MISS:ALARM",
        "A cut-off from the cost of a miss and a false alarm.",
    ]
    threshold: Annotated[Share, "P", "A cut-off: the least probability that is called positive."]
    monotone: Annotated[
        ByColumn, "COL:SIGN", "Weighted: the score only rises (+) or falls (-) with this column."
    ]
    cuts: Annotated[ByColumn, "COL=A,B", "Ordered, weighted: this column's only thresholds."]
    merge: Annotated[bool, "MLEM2: leave a rule's intervals on one column apart."]
    drop_supersets: Annotated[bool, "MLEM2: bar intervals wider than a chosen one."]
    criterion: Annotated[str | None, "NAME", "PRISM: frequency (default) or gain."]
    trace: Annotated[bool, "Show each goal, the best candidates and the tie-break."]


class VoteOptions(_Unknown, RangeOption, _Marks, total=False):
    specificity: Annotated[bool, "LERS: do not weigh rules by their length."]
    matching_factor: Annotated[bool, "LERS: partial matches vote in full."]
    probability: Annotated[bool, "LERS: vote by precision in place of strength."]
    support: Annotated[bool, "LERS: the best single rule decides."]


class _Reasons(TypedDict, total=False):
    reasons: Annotated[
        int | None, "K", "Up to K reasons: the columns that cost most points, or a list's rule."
    ]


class AnswerOptions(VoteOptions, _Reasons, total=False):
    prefix: Annotated[str, "TEXT", "Start the name of each added column with this."]
    rule_ids: Annotated[bool, "Add the ids of the rules that voted."]
    supports: Annotated[bool, "Add each class's support, and its probability if it has one."]


class ClassifyOptions(AnswerOptions, ReadOptions): ...


class ExplainOptions(VoteOptions, _Reasons, ReadOptions): ...


class EvaluateOptions(VoteOptions, CountOptions): ...


class CrossValidateOptions(VoteOptions, LearnOptions): ...


class ExpressionOptions(_Unknown): ...


class ReportOptions(_Unknown, CountOptions): ...


class Call:
    """What a public function was given: where the rows are, the keywords, and who listens."""

    def __init__(
        self,
        connection: object,
        source: object,
        options: Mapping[str, Any],
        listener: Listener | None = None,
    ) -> None:
        self.connection, self.source, self.options = connection, source, options
        self.listener = listener or Listener()
        self.given = {name: value for name, value in options.items() if value is not None}

    def on(self, connection: object, source: object) -> Call:
        return Call(connection, source, self.options, self.listener)

    def pick[T](self, group: type[T]) -> T:
        """A dataclass, made of the keywords that are its fields."""
        names = {field.name for field in fields(group)}  # type: ignore[arg-type]
        return group(**{name: value for name, value in self.given.items() if name in names})


def _signature(function: Callable[..., Any]) -> inspect.Signature:
    """Annotations may name types that only a type checker imports."""
    return inspect.signature(function, annotation_format=Format.FORWARDREF)


def parameters_of(function: Callable[..., Any]) -> tuple[list[inspect.Parameter], dict[str, Any]]:
    """A function's own parameters, and the keywords that its `**options: Unpack[...]` declares."""
    own = list(_signature(function).parameters.values())
    if own[-1].kind is not inspect.Parameter.VAR_KEYWORD:
        return own, {}
    return own[:-1], get_args(own[-1].annotation)[0].__annotations__


def with_keywords[**P, T](function: Callable[P, T]) -> Callable[P, T]:
    """Spell out `**options` for `help` and notebooks, and refuse any keyword that it lacks."""
    parameters, declared = parameters_of(function)
    for name, annotation in declared.items():
        kind = get_args(annotation)[0]
        default = flag_of(name).startswith("--no-") if kind is bool else "" if kind is str else None
        keyword = inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=default)
        parameters.append(keyword.replace(annotation=kind))
    signature = _signature(function).replace(parameters=parameters)

    @wraps(function)
    def checked(*arguments: P.args, **keywords: P.kwargs) -> T:
        if unknown := [name for name in keywords if name not in signature.parameters]:
            raise OptionError(f"unknown option {unknown[0]!r}")
        return function(*arguments, **keywords)

    checked.__signature__ = signature  # type: ignore[attr-defined]
    return checked
