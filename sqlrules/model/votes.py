"""What every vote has in common. The votes themselves are in `sqlrules.votes`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Container, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import StrEnum
from operator import attrgetter
from pkgutil import resolve_name
from typing import ClassVar, NamedTuple

from sqlrules.algorithms import ALGORITHMS
from sqlrules.errors import OptionError
from sqlrules.model.rules import Condition, Rule, RuleModel
from sqlrules.model.scorecard import Scorecard
from sqlrules.model.text import conclusion_text, rule_text, stand_ins_text, summary_text
from sqlrules.model.values import Value
from sqlrules.printing import percent

type Figure = int | float | str | None  # a count, a share, or a number as it should be shown

_KEYS = (
    "rule_id",
    "class",
    "text",
    "specificity",
    "strength",
    "domain_size",
    "precision",
    "weight",
)
_FIGURES = attrgetter(*_KEYS[3:-1], "vote")


class Table(NamedTuple):
    """A model for people to read. The last column holds text; a row of one cell is a title."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]


class Unknown(StrEnum):
    """What a row gets for a value that training gave no evidence about."""

    TYPICAL = "typical"  # the answer for its column's stand-in
    NULL = "null"
    ERROR = "error"


@dataclass(frozen=True, kw_only=True)
class Voting:
    """The ways to change the vote without learning again. Each is the option of that name."""

    specificity: bool = True
    matching_factor: bool = True
    probability: bool = False
    support: bool = True
    closed_range: bool | None = None  # None: as the model has it
    lers_marks: bool = False
    unknown: str | None = None

    def __post_init__(self) -> None:
        if self.unknown not in (None, *Unknown):
            raise OptionError(f"--unknown is typical, null or error, not {self.unknown!r}")

    @property
    def policy(self) -> Unknown:
        return Unknown(self.unknown or Unknown.TYPICAL)

    def applied_to(self, model: RuleModel) -> RuleModel:
        vote_of(model, self).check_options()
        closed_range = model.closed_range if self.closed_range is None else self.closed_range
        return replace(model, closed_range=closed_range, marks=model.marks or self.lers_marks)


@dataclass(frozen=True)
class Vote(ABC):
    """How one model's rules decide a row, and the words for it."""

    model: RuleModel
    voting: Voting

    classifier: ClassVar[str]  # its SQL, as `module:class`
    # For each format of `export` that is one bare expression: its writer, as `module:function`.
    expressions: ClassVar[Mapping[str, str]] = {}

    gives_probabilities: ClassVar[bool] = False
    uses_stand_ins: ClassVar[bool] = False
    has_partial_matches: ClassVar[bool] = False
    reads_marks: ClassVar[bool] = False  # LERS's `*` and `-` meet conditions
    fits_lers_files: ClassVar[bool] = False
    is_ordered: ClassVar[bool] = False  # a row counts for one line only: the first that it matches
    flags_one_class: ClassVar[bool] = False  # the model is the OR of rules for its `only_class`

    headings: ClassVar[tuple[str, str]] = ("If", "Then")  # over rules' conditions, and classes
    covers: ClassVar[str] = "matches"  # what a rule does to the rows that it counts
    fitted: ClassVar[str] = "weights"  # what `recount --refit` chooses

    # What `explain` says: for each match kind, of a rule that voted, and of one that nearly did.
    reasons: ClassVar[Mapping[str, str]] = {
        "complete": "Only rules whose conditions all hold vote.",
        "none": "No rule matches, so this is the default class.",
    }
    voted: ClassVar[str] = (
        "+{vote} from rule {rule.rule_id}, right on {rule.strength:,} of the "
        "{rule.domain_size:,} training rows that it matches"
    )
    missed: ClassVar[str] = "rule {rule.rule_id} would add {vote} to {label}"

    @property
    @abstractmethod
    def default(self) -> Value:
        """The answer for a row that no rule votes on."""

    @property
    def bases(self) -> Mapping[Value, int]:
        """Each class's support before any rule votes; empty where there is no such thing."""
        return {}

    @property
    def rows(self) -> int:
        """What a rule's rows are a share of. A recount also counts rows of an unknown class."""
        return max([self.model.cases, *(rule.domain_size for rule in self.model.rules)])

    @property
    def blank_tallies(self) -> Sequence[Rule]:
        """What a count of the rules also counts, for the model's `tallies`."""
        return ()

    def complete(self, rule: Rule) -> int:
        """The vote of a rule whose conditions all hold."""
        return rule.vote

    def cast(self, met: Container[Condition], match_kind: str) -> dict[int, int]:
        """The votes on a row that meets these conditions, by rule id."""
        matched = (r for r in self.model.rules if all(c in met for c in r.conditions))
        return {rule.id: self.complete(rule) for rule in matched}

    def near_misses(self, met: Container[Condition], cast: Mapping[int, int]) -> list[Rule]:
        """The rules that had no say for the lack of one condition, the most telling first."""
        near = (r for r in self.model.rules if not cast.get(r.id) and lacks_one(r, met))
        return sorted(near, key=lambda rule: -self.complete(rule))

    def in_turn(self, met: Container[Condition]) -> list[Rule]:
        """Where one line decides a row: that one, and then each that would in its absence."""
        return []

    def influence(self, rule: Rule) -> int:
        """A rule's say over the training rows, relative to the others'."""
        return rule.vote * rule.domain_size

    def in_units(self, vote: int) -> int | float:
        """A vote as the `support` column shows it."""
        return vote

    def check_options(self) -> None:
        """Refuse those of `voting` that do not apply."""
        model, unknown = self.model, self.voting.unknown
        if self.voting != Voting(unknown=unknown):
            raise OptionError(
                f"LERS's switches, ranges and marks do not apply to {model.algorithm} models"
            )
        if unknown and model.imputable and not model.stand_ins:
            raise OptionError("--unknown needs the model's stand-ins; run recount to give it them")

    def with_weight(self, rule: Rule, weight: int) -> Rule:
        """The rule with what the store or a file holds as its weight."""
        return replace(rule, weight=weight)

    @abstractmethod
    def to_recount(self, *, refit: bool) -> RuleModel:
        """The model without what new counts decide, or an error if counts cannot complete it."""

    def number(self, rule: Rule) -> str:
        """A rule's id as people see it. The last line has none."""
        return "" if rule is self.model.last_line else str(rule.id)

    def line(self, rule: Rule) -> str:
        """A rule as it reads among the others."""
        return rule_text(self.model, rule)

    @property
    def columns(self) -> Mapping[str, Callable[[Rule], Figure]]:
        """What a table of rules has between a rule's id and its text, by heading."""
        return {
            "strength": attrgetter("strength"),
            "domain": attrgetter("domain_size"),
            "precision": attrgetter("precision"),
            "weight": attrgetter("vote"),
        }

    @property
    def keys(self) -> Mapping[str, Callable[[Rule], object]]:
        """What a rule has in CSV and JSON, after what those of every model have."""
        return {}

    @property
    def record_keys(self) -> list[str]:
        return [*_KEYS, *self.keys]

    def records(self, rules: Iterable[Rule]) -> list[dict[str, object]]:
        """Rules as flat records, for CSV, JSON and data frames."""
        names, more = self.record_keys, self.keys.values()
        rows = (
            (r.id, r.label, self.line(r), *_FIGURES(r), *(key(r) for key in more)) for r in rules
        )
        return [dict(zip(names, row, strict=True)) for row in rows]

    @property
    def cards(self) -> Sequence[Scorecard]:
        """The model as points, if its rules add up that way."""
        return ()

    @property
    def table(self) -> Table:
        columns = self.columns
        rows = [
            [self.number(r), *(_shown(column(r)) for column in columns.values()), self.line(r)]
            for r in self.model.lines
        ]
        return Table(["id", *columns, "rule"], rows)

    def figures(self, rule: Rule) -> str:
        """What follows a rule's line in the listing."""
        return f"{rule.strength:,} of {rule.domain_size:,}"

    @property
    def otherwise(self) -> str:
        """What follows the model's `lines`, if they leave a row undecided."""
        return f"OTHERWISE {conclusion_text(self.model, self.default)}"

    @property
    def footer(self) -> str:
        """`otherwise`, with what else the reader of a table of rules needs."""
        return self.otherwise

    @property
    def remarks(self) -> list[str]:
        """Sentences without which the rules could be misread."""
        return []

    @property
    def assumption(self) -> str:
        """A sentence on what the probabilities take for granted; empty if they are the table's."""
        if not self.model.origin.options.get("balanced"):
            return ""
        return "The probabilities assume that all classes are equally common (--balanced)."

    @property
    def doubt_of_reasons(self) -> str:
        """Why `--reasons` would mislead the reader of some rows; empty if it would not."""
        return ""

    @property
    def closing(self) -> list[str]:
        """The sentences that end every listing."""
        return list(filter(None, (*self.remarks, self.assumption, stand_ins_text(self.model))))

    @property
    def listed(self) -> list[str]:
        """The lines of `listing` between its summary and its `closing`."""
        lines = [
            f"{self.number(r)}{'. ' if self.number(r) else ''}{self.line(r)}  ({self.figures(r)})"
            for r in self.model.lines
        ]
        return [*lines, self.otherwise]

    def listing(self) -> str:
        """The whole model, as it prints."""
        return "\n".join(filter(None, (summary_text(self.model), *self.listed, *self.closing)))

    @property
    @abstractmethod
    def prose(self) -> str:
        """How to read the rules, as the report's HTML. `{default}` stands for that class."""


def _shown(figure: Figure) -> str:
    if isinstance(figure, float):
        return percent(figure)
    return f"{figure:,}" if isinstance(figure, int) else figure or ""


def lacks_one(rule: Rule, met: Container[Condition]) -> bool:
    return sum(condition not in met for condition in rule.conditions) == 1


def vote_type(algorithm: str) -> type[Vote]:
    found: type[Vote] = resolve_name(ALGORITHMS[algorithm].vote)
    return found


def vote_of(model: RuleModel, voting: Voting | None = None) -> Vote:
    algorithm = ALGORITHMS[model.algorithm]
    own = "" if model.only_class is None else algorithm.class_vote
    kind: type[Vote] = resolve_name(own or algorithm.vote)
    return kind(model, voting or Voting())
