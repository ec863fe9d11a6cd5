"""What `learn` can be asked, and which learner each option belongs to."""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from fractions import Fraction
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
        for name in ("include", "exclude", "symbolic"):
            names = getattr(self, name) or ()
            object.__setattr__(self, name, (names,) if isinstance(names, str) else tuple(names))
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
        if not 0 <= self.threshold <= 1:
            raise OptionError("--alpha must be from 0 to 1, such as 2/3 or 0.5")

    @property
    def threshold(self) -> Fraction:
        """Alpha, exactly."""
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
        for name in given.keys() & {"include", "exclude", "symbolic"}:
            given[name] = list(given[name])
        for name in given.keys() & {"alpha", "only_class"}:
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
        if algorithm == "auto":
            order = FOR_SMALL_TABLES if rows < SMALL_TABLE else FOR_LARGE_TABLES
            fitting = (a for a in order if particular.keys() <= LEARNERS[a].options)
            algorithm = next(fitting, FOR_SMALL_TABLES[0])
        for name, learners in particular.items():
            if algorithm not in learners:
                chosen = algorithm if algorithm == self.algorithm else f"auto's choice, {algorithm}"
                raise OptionError(
                    f"{flag_of(name)} does not apply to {chosen}; drop it, or use "
                    f"--algorithm {' or '.join(learners)}"
                )
        return algorithm
