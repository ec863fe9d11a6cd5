"""What `learn` can be asked, and which learner each option belongs to."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, fields
from fractions import Fraction
from itertools import combinations
from typing import Any

from sqlrules.algorithms import FOR_LARGE_TABLES, FOR_SMALL_TABLES, LEARNERS, SMALL_TABLE
from sqlrules.errors import OptionError, flag_of
from sqlrules.model import Missing, Value, format_value

_CHOICES = {
    "algorithm": ("auto", *LEARNERS),
    "missing": tuple(Missing),
    "rules": ("certain", "possible"),
    "approximation": ("singleton", "subset", "concept"),
    "criterion": ("frequency", "gain"),
}
# Options that can be repeated. Those about columns also take a mapping, and have this sign.
_REPEATED = dict.fromkeys(("include", "exclude", "symbolic", "keep"), "")
_REPEATED |= {"monotone": ":", "special": "=", "cuts": "="}
CUT_OFF_OPTIONS = ("cost", "threshold", "budget")


@dataclass(frozen=True, kw_only=True)
class Options:
    """Each field is the keyword of that name in `api.keywords.LearnOptions`."""

    algorithm: str = "auto"
    include: Sequence[str] = ()
    exclude: Sequence[str] = ()
    symbolic: Sequence[str] = ()
    max_rules: int | None = None
    max_conditions: int | None = None
    min_strength: int | None = None
    max_cuts: int | None = None
    trace: bool = False
    weight: str | None = None
    count: str | None = None
    group: str | None = None
    balanced: bool = False
    only_class: Value | None = None
    budget: float | None = None
    min_precision: float | None = None
    keep: Sequence[str] = ()
    positive: Value | None = None
    cost: str | float | Sequence[float] | None = None
    threshold: float | None = None
    monotone: Sequence[str] = ()
    special: Sequence[str] = ()
    cuts: Sequence[str] = ()
    missing: str | None = None
    lers_marks: bool = False
    closed_range: bool = False
    rules: str | None = None
    alpha: str | float | Fraction | None = None
    approximation: str | None = None
    merge: bool = True
    drop_supersets: bool = False
    criterion: str | None = None

    def __post_init__(self) -> None:
        if isinstance(self.monotone, Mapping):  # 0 is scikit-learn's word for a free column
            signs = {column: sign for column, sign in self.monotone.items() if sign != 0}
            object.__setattr__(self, "monotone", signs)
        if isinstance(self.cost, tuple | list):
            object.__setattr__(self, "cost", ":".join(map(str, self.cost)))
        for name, sign in _REPEATED.items():
            object.__setattr__(self, name, _texts(name, getattr(self, name), sign))
        for name in ("budget", "min_precision", "threshold"):
            object.__setattr__(self, name, _share(name, getattr(self, name)))
        for name, choices in _CHOICES.items():
            if getattr(self, name) not in (None, *choices):
                raise OptionError(f"{flag_of(name)} must be one of {', '.join(choices)}")
        for name in ("max_rules", "max_conditions", "min_strength", "max_cuts"):
            limit = getattr(self, name)
            if limit is not None and (not hasattr(limit, "__index__") or limit < 1):
                raise OptionError(f"{flag_of(name)} must be a whole number, 1 or more")
            object.__setattr__(self, name, limit and int(limit))
        if self.rules is not None and self.alpha is not None:
            raise OptionError("--rules and --alpha both set alpha; give one")
        if not 0 <= self.exact_alpha <= 1:
            raise OptionError("--alpha must be from 0 to 1, such as 2/3 or 0.5")
        self._check_demands()

    def _check_demands(self) -> None:
        given = self.given()
        if self.only_class is None and "min_precision" in given:
            raise OptionError("--min-precision needs --class, to name the class to flag")
        if self.only_class is not None:
            for name in sorted(given.keys() & {"balanced", "positive", "cost", "threshold"}):
                raise OptionError(
                    f"{flag_of(name)} does not apply with --class; "
                    "choose what is flagged with --budget or --min-precision"
                )
            for name in sorted(given.keys() & {"budget", "min_precision"}) if self.weight else ():
                raise OptionError(
                    f"with --class, {flag_of(name)} is about rows, so --weight does not apply; "
                    "if each row stands for that many, use --count"
                )
        if len(both := [flag_of(name) for name in CUT_OFF_OPTIONS if name in given]) > 1:
            raise OptionError(f"{both[0]} and {both[1]} both set the cut-off; give one")

    @property
    def exact_alpha(self) -> Fraction:
        if self.alpha is None:
            return Fraction({"certain": "1", "possible": "0", None: "1/2"}[self.rules])
        try:
            exact = Fraction(str(self.alpha))
            # Python's 5 / 6 is a little more than five sixths.
            return exact.limit_denominator(10**6) if isinstance(self.alpha, float) else exact
        except ValueError, ZeroDivisionError:
            raise OptionError(
                "--alpha must be a fraction or a number, such as 2/3 or 0.5"
            ) from None

    @property
    def null_means(self) -> Missing:
        return Missing(self.missing or Missing.LOST)

    def given(self) -> dict[str, Any]:
        """The options that are not at their defaults, as JSON values."""
        given = {f.name: v for f in fields(self) if (v := getattr(self, f.name)) != f.default}
        for name in given.keys() & _REPEATED.keys():
            given[name] = list(given[name])
        for name in given.keys() & {"alpha", "only_class", "positive", "cost"}:
            given[name] = format_value(given[name])
        return given

    def choose_algorithm(self, rows: int) -> str:
        """Resolve `auto`, and refuse any option that the chosen learner would ignore."""
        takers = {
            name: [learner.name for learner in LEARNERS.values() if name in learner.options]
            for name in self.given()
        }
        particular = {name: learners for name, learners in takers.items() if learners}
        algorithm = self.algorithm
        fitting = [a for a in LEARNERS if particular.keys() <= LEARNERS[a].options]
        for one, other in combinations(particular, 2):
            if {*particular[one]}.isdisjoint(particular[other]):
                raise OptionError(
                    f"no algorithm takes both {flag_of(one)} and {flag_of(other)}; drop one"
                )
        if algorithm == "auto":
            order = FOR_SMALL_TABLES if rows < SMALL_TABLE else FOR_LARGE_TABLES
            algorithm = next((a for a in order if a in fitting), order[0])
        for name, learners in particular.items():
            if algorithm not in learners:
                chosen = algorithm if algorithm == self.algorithm else f"auto's choice, {algorithm}"
                other = f", or use --algorithm {' or '.join(fitting)}" if fitting else ""
                raise OptionError(f"{flag_of(name)} does not apply to {chosen}; drop it{other}")
        return algorithm


def _texts(name: str, given: Any, sign: str) -> tuple[str, ...]:
    """A repeated option as the command line has it."""
    if isinstance(given, Mapping) and sign:
        return tuple(f"{column}{sign}{_listed(values)}" for column, values in given.items())
    texts = () if given is None else tuple(given) if _is_many(given) else (given,)
    if not all(isinstance(text, str) for text in texts):
        raise OptionError(f"{flag_of(name)} takes text, or a list of texts")
    return texts


def _listed(values: Any) -> str:
    return ",".join(map(format_value, values if _is_many(values) else [values]))


def _is_many(given: object) -> bool:
    return isinstance(given, Iterable) and not isinstance(given, str)


def _share(name: str, given: object) -> float | None:
    if given is None:
        return None
    text = str(given).strip()
    try:
        share = float(Fraction(text.removesuffix("%")) / (100 if text.endswith("%") else 1))
    except ValueError, ZeroDivisionError, OverflowError:
        share = 0
    if not 0 < share <= 1:
        raise OptionError(
            f"{flag_of(name)} must be a share above 0 and at most 1, such as 0.2 or 20%, not {text}"
        )
    return share
