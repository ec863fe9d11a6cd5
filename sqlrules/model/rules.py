"""The one model that every learner makes and every format, store and compiler reads."""

import math
import operator
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from enum import StrEnum
from functools import cached_property
from itertools import takewhile
from typing import Any, Self

from sqlrules.model.values import Kind, Value, kind_of, shortest_float32

IMPORTED = "lers"

# A weighted model's supports are hundredths of a natural log of odds, so that votes are integers.
WEIGHT_SCALE = 100


class Operator(StrEnum):
    EQ = "="
    NE = "<>"
    LE = "<="
    LT = "<"
    GE = ">="
    GT = ">"
    IS_NULL = "IS NULL"
    IS_NOT_NULL = "IS NOT NULL"


LOWER_BOUNDS = (Operator.GE, Operator.GT)
UPPER_BOUNDS = (Operator.LE, Operator.LT)
_BOUNDS: dict[Operator, Callable[[Any, Any], bool]] = {
    Operator.LE: operator.le,
    Operator.LT: operator.lt,
    Operator.GE: operator.ge,
    Operator.GT: operator.gt,
}


class Missing(StrEnum):
    """What NULL means."""

    LOST = "lost"
    DO_NOT_CARE = "do-not-care"
    ATTRIBUTE_CONCEPT = "attribute-concept"


@dataclass(frozen=True)
class Comparison:
    operator: Operator
    value: Value | None = None


@dataclass(frozen=True)
class Condition:
    """One test of one attribute, which counts once towards a rule's specificity.

    Its `=` comparisons are a set, of which one must hold. Its bounds and `<>` must all hold.
    `IS NULL` beside other comparisons admits missing values too.
    """

    attribute: str
    comparisons: tuple[Comparison, ...]
    as_given: bool = False  # it tests the row's own value and never a stand-in, as kept rules do

    def values(self, *operators: Operator) -> list[Value]:
        return [
            c.value for c in self.comparisons if c.operator in operators and c.value is not None
        ]

    def has(self, *operators: Operator) -> bool:
        return any(c.operator in operators for c in self.comparisons)

    def spans(self, value: Value) -> bool:
        """Whether the value lies within its bounds, if it has any."""
        bounds = (c for c in self.comparisons if c.operator in _BOUNDS)
        return all(_BOUNDS[bound.operator](value, bound.value) for bound in bounds)


@dataclass(frozen=True)
class Outcome:
    """What a line of an ordered model knows of the rows that it decides, by class."""

    cases: Mapping[Value, int] = field(hash=False)  # a class that has none is left out
    probabilities: Mapping[Value, float] = field(hash=False)  # those left out share the rest
    # In a one-class model: the rule's strength and domain size if it stood first.
    alone: tuple[int, int] | None = None

    def rest(self, classes: int) -> float:
        """The probability of each class that is left out, or 0 if none is."""
        left_out = classes - len(self.probabilities)
        return (1 - math.fsum(self.probabilities.values())) / left_out if left_out else 0

    def supports(self, classes: int) -> dict[Value, int]:
        """Logs of the odds against the least likely class. Those left out have 0."""
        least = self.rest(classes) or min(self.probabilities.values())
        return {
            label: max(round(math.log(probability / least) * WEIGHT_SCALE), 0)
            for label, probability in self.probabilities.items()
        }


@dataclass(frozen=True)
class Rule:
    """If all conditions hold, vote for `label`. Ids count from 1."""

    id: int
    label: Value
    conditions: tuple[Condition, ...]
    strength: int = 0  # training rows that match and have the label
    domain_size: int = 0  # training rows that match
    weight: int | None = None  # a weighted model's fitted vote, or an ordered one's support
    outcome: Outcome | None = None  # in an ordered model
    kept: str = ""  # its premise as `--keep` gave it, if it is the user's own

    def __post_init__(self) -> None:
        if any(c.as_given != bool(self.kept) for c in self.conditions):
            conditions = tuple(replace(c, as_given=bool(self.kept)) for c in self.conditions)
            object.__setattr__(self, "conditions", conditions)

    @property
    def specificity(self) -> int:
        return len(self.conditions)

    @property
    def precision(self) -> float | None:
        return self.strength / self.domain_size if self.domain_size else None

    @property
    def vote(self) -> int:
        """What a complete match adds to the class's support under the default switches."""
        return self.strength * max(self.specificity, 1) if self.weight is None else self.weight


@dataclass(frozen=True)
class StandIn:
    """What takes the place of a value that training gave no evidence about."""

    value: Value  # the column's median, or its commonest symbol
    for_missing: bool = True  # False where training had enough missing values to learn from
    seen: tuple[Value, ...] = ()  # a symbolic column's training values, ascending

    @property
    def applies(self) -> bool:
        """Whether any value would give way to it."""
        return self.for_missing or bool(self.seen)


@dataclass(frozen=True)
class Attribute:
    """A training column, as far as the rules need it."""

    name: str
    type: str  # a spelling that `kind_of` knows
    numeric: bool = False  # it has cutpoints; otherwise it is symbolic, whatever its type
    low: Value | None = None  # the training range of a numeric attribute
    high: Value | None = None
    levels: tuple[str, ...] = ()  # the declared order of an ENUM or ARFF attribute
    # V of each class, kept only where attribute-concept values occur: the class's values of a
    # symbolic attribute, or the smallest and the largest of a numeric one.
    concept_values: Mapping[Value, tuple[Value, ...]] = field(default_factory=dict, hash=False)
    stand_in: StandIn | None = None  # of a column that noise-tolerant rules test
    special: tuple[Value, ...] = ()  # codes of a numeric attribute that lie in no range
    monotone: int = 0  # 1 if the positive class's probability may only rise with it, -1 if fall
    # Training held values that a bare comparison would misread: NaN or `?` for a missing one or, in
    # SQLite, any that is converted. That is how a table stores its values, and not what they are.
    untidy: bool = field(default=False, compare=False)

    @cached_property
    def kind(self) -> Kind:
        return kind_of(self.type)


@dataclass(frozen=True)
class Concept:
    """A class."""

    label: Value
    cases: int = 0
    base: int = 0  # a weighted model's support before any rule votes


@dataclass(frozen=True)
class Origin:
    """How a model was made."""

    source: str = ""
    rows: int = 0
    options: Mapping[str, Any] = field(default_factory=dict, hash=False)
    version: str = ""
    notes: tuple[str, ...] = ()


@dataclass(frozen=True)
class RuleModel:
    algorithm: str
    target: Attribute
    attributes: tuple[Attribute, ...]  # every column that was learned from, used or not
    classes: tuple[Concept, ...]  # in class order, which breaks ties
    rules: tuple[Rule, ...]
    last_line: Rule | None = None  # an ordered model's ELSE, which has no conditions and the id 0
    # A weighted model's rows in each piece of a column, as rules with no vote and the id 0.
    tallies: tuple[Rule, ...] = ()
    marks: bool = False  # `*` and `-` are LERS marks, not text
    missing: Missing = Missing.LOST
    only_class: Value | None = None  # the one class that rules were learned for
    positive: Value | None = None  # the class that a score is about
    # With no `positive`: the class that was the rarer of two, once a recount has found it is not.
    once_rarer: Value | None = None
    cut_off: float | None = None  # the least probability of `positive` at which it is predicted
    closed_range: bool = False  # outer interval ends stop at the training range
    edited: bool = False  # changed by hand at some time, and recounted since
    stale: bool = False  # changed by hand and not yet recounted
    origin: Origin = Origin()

    @cached_property
    def attribute(self) -> Mapping[str, Attribute]:
        return {attribute.name: attribute for attribute in self.attributes}

    @property
    def imported(self) -> bool:
        """Read from a LERS rule file, which says nothing of the training table or its types."""
        return self.algorithm == IMPORTED

    @property
    def cases(self) -> int:
        """The rows that the rules' numbers were counted on: 0 if nothing says."""
        return sum(concept.cases for concept in self.classes)

    @property
    def lines(self) -> tuple[Rule, ...]:
        """The rules, and then the last line if there is one."""
        return (*self.rules, self.last_line) if self.last_line else self.rules

    def with_lines(self, lines: Iterable[Rule]) -> Self:
        """The model with one of these in the place of each of its `lines`."""
        rules = list(lines)
        last_line = rules.pop() if self.last_line else None
        return replace(self, rules=tuple(rules), last_line=last_line)

    @cached_property
    def conditions(self) -> tuple[Condition, ...]:
        """Each distinct one, in the order of the rules."""
        return tuple(dict.fromkeys(c for rule in self.rules for c in rule.conditions))

    @cached_property
    def conditions_on(self) -> Mapping[str, list[Condition]]:
        """By the name of each attribute, used or not."""
        found: dict[str, list[Condition]] = {name: [] for name in self.attribute}
        for condition in self.conditions:
            found[condition.attribute].append(condition)
        return found

    @cached_property
    def used_attributes(self) -> tuple[Attribute, ...]:
        """The attributes that a table needs in order to be classified."""
        return tuple(a for a in self.attributes if self.conditions_on[a.name])

    @cached_property
    def imputable(self) -> tuple[Attribute, ...]:
        """The attributes that need a stand-in: all that are used, unless by kept rules alone."""
        on = self.conditions_on
        return tuple(a for a in self.attributes if not all(c.as_given for c in on[a.name]))

    @property
    def kept_first(self) -> tuple[Rule, ...]:
        """The kept rules at the top. No stand-in has any part in the answer for their rows."""
        return tuple(takewhile(lambda rule: rule.kept, self.rules))

    @cached_property
    def stand_ins(self) -> Mapping[str, StandIn]:
        """The stand-ins of the used attributes, as they apply.

        People edit rules, so whatever a rule names counts as seen, a missing value included.
        """
        applied = {}
        for attribute in self.imputable:
            if (stand_in := attribute.stand_in) is None:
                continue
            own = [c for c in self.conditions_on[attribute.name] if not c.as_given]
            named = (value for c in own for value in c.values(Operator.EQ, Operator.NE))
            seen: set[Any] = {*stand_in.seen, stand_in.value, *named} if stand_in.seen else set()
            tested = any(c.has(Operator.IS_NULL, Operator.IS_NOT_NULL) for c in own)
            applied[attribute.name] = StandIn(
                stand_in.value, stand_in.for_missing and not tested, tuple(sorted(seen))
            )
        return applied

    @cached_property
    def labels(self) -> tuple[Value, ...]:
        return tuple(concept.label for concept in self.classes)

    def as_applied(self, condition: Condition) -> Condition:
        """The condition with the bounds that `closed_range` adds."""
        attribute = self.attribute[condition.attribute]
        return closed(condition, attribute) if self.closed_range else condition

    def as_read(self, rule: Rule) -> Rule:
        """The rule as people should read it, with every bound that is applied."""
        if not self.closed_range:
            return rule
        return replace(rule, conditions=tuple(map(self.as_applied, rule.conditions)))

    @property
    def condition_count(self) -> int:
        """The model's size, in which each interval bound and each value of a set counts."""
        return sum(len(c.comparisons) for rule in self.rules for c in rule.conditions)


def without_codes(condition: Condition, special: Iterable[Value]) -> Condition:
    """A range with `<>` for just those of the special codes that its bounds would admit."""
    if not condition.has(*_BOUNDS):
        return condition
    barred = [Comparison(Operator.NE, code) for code in special]
    own = [c for c in condition.comparisons if c not in barred]
    needed = [c for c in barred if c.value is not None and condition.spans(c.value)]
    ordered = sorted([*own, *needed], key=lambda c: c.operator is Operator.IS_NULL)
    return replace(condition, comparisons=tuple(ordered))


def closed(condition: Condition, attribute: Attribute) -> Condition:
    """A half-interval with its outer end spelled out as the training range, lower bound first."""
    has_lower, has_upper = condition.has(*LOWER_BOUNDS), condition.has(*UPPER_BOUNDS)
    if has_lower == has_upper or attribute.low is None or attribute.high is None:
        return condition
    low: Any = attribute.low
    high: Any = attribute.high
    if attribute.kind is Kind.FLOAT:
        # 0.1 is one number in a FLOAT column and another in a DOUBLE one: admit both.
        low, high = min(low, shortest_float32(low)), max(high, shortest_float32(high))
    if has_lower:
        comparisons = (*condition.comparisons, Comparison(Operator.LE, high))
    else:
        comparisons = (Comparison(Operator.GE, low), *condition.comparisons)
    return replace(condition, comparisons=comparisons)
