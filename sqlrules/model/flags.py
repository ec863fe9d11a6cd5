"""Figures for rows that are picked out to find the cases of one class."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Self

from sqlrules.model.rules import Rule, RuleModel
from sqlrules.model.text import conclusion_text

type Counted = tuple[int, int]  # a strength and a domain size

FIGURES = ("rows", "cases", "recall", "precision", "lift", "share_flagged")
# What a `Standing` has in CSV and JSON: by key, the part and its figure.
STANDING_KEYS = {
    f"{part}_{figure}": (part, figure)
    for part, figures in {
        "alone": ("rows", "cases", "precision", "lift"),
        "added": ("rows", "cases"),
        "running": ("recall", "precision", "share_flagged"),
    }.items()
    for figure in figures
}


@dataclass(frozen=True)
class Catch:
    """Some of a table's rows, and the cases of one class among them."""

    rows: int
    cases: int
    all_rows: int
    all_cases: int

    @property
    def recall(self) -> float | None:
        return ratio(self.cases, self.all_cases)

    @property
    def precision(self) -> float | None:
        return ratio(self.cases, self.rows)

    @property
    def lift(self) -> float | None:
        return ratio(self.cases * self.all_rows, self.rows * self.all_cases)

    @property
    def share_flagged(self) -> float | None:
        return ratio(self.rows, self.all_rows)

    @property
    def base_rate(self) -> float | None:
        """The precision of rows that are picked at random."""
        return ratio(self.all_cases, self.all_rows)

    def __add__(self, other: Self) -> Catch:
        """Of two tables together."""
        picked = self.rows + other.rows, self.cases + other.cases
        return Catch(*picked, self.all_rows + other.all_rows, self.all_cases + other.all_cases)

    def to_dict(self) -> dict[str, float | None]:
        return {name: getattr(self, name) for name in FIGURES}


@dataclass(frozen=True)
class Standing:
    """A rule of a one-class model, on one table."""

    alone: Catch
    added: Catch  # the rows that no rule above it flags
    running: Catch  # it and the rules above it

    def to_dict(self) -> dict[str, float | None]:
        return {
            key: getattr(getattr(self, part), figure)
            for key, (part, figure) in STANDING_KEYS.items()
        }


def standings(
    alone: Iterable[Counted], added: Iterable[Counted], rows: int, cases: int
) -> Iterator[Standing]:
    """From each rule's counts by itself and under the rules above it, and from the table's."""
    running = Catch(0, 0, rows, cases)
    for counts in zip(alone, added, strict=True):
        own, more = (Catch(size, strength, rows, cases) for strength, size in counts)
        running = replace(running, rows=running.rows + more.rows, cases=running.cases + more.cases)
        yield Standing(own, more, running)


def catch_of(model: RuleModel) -> Catch:
    """What a one-class model flags in training."""
    rows, found = sum(r.domain_size for r in model.rules), sum(r.strength for r in model.rules)
    cases = sum(concept.cases for concept in model.classes if concept.label == model.only_class)
    return Catch(rows, found, sum(line.domain_size for line in model.lines), cases)


def standings_of(model: RuleModel) -> Iterator[Standing]:
    """A one-class model's rules in training."""
    whole, added = catch_of(model), [(rule.strength, rule.domain_size) for rule in model.rules]
    return standings(map(own_counts, model.rules), added, whole.all_rows, whole.all_cases)


def own_counts(rule: Rule) -> Counted:
    """Those of a rule by itself if it stands alone, and otherwise those that it is stored with."""
    return (rule.outcome and rule.outcome.alone) or (rule.strength, rule.domain_size)


def lift_text(lift: float | None) -> str:
    return "" if lift is None else f"{lift:,.{0 if lift >= 99.95 else 1}f}"


def ratio(part: int, whole: int) -> float | None:
    return part / whole if whole else None


def flagged_text(model: RuleModel) -> str:
    return "" if model.only_class is None else conclusion_text(model, model.only_class)
