"""A weighted model read as points: a base, one band of each column, and the interactions.

The model is its rules. A scorecard is worked out from them, and is never stored.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlrules.model.bands import Cell, Cells, Unnamed
from sqlrules.model.rules import Attribute, Condition, Rule, RuleModel
from sqlrules.model.text import condition_text
from sqlrules.model.values import Value


@dataclass(frozen=True)
class Line:
    """A row that meets all the conditions, with its stand-ins in place, gets the points."""

    conditions: tuple[Condition, ...]  # a band has one, and the base none
    points: int
    rule_ids: tuple[int, ...] = ()  # the rules that the points come from
    rows: int | None = None  # None where they have not been counted
    cases: int | None = None  # those of the rows that have the card's class
    also: tuple[str, ...] = ()  # what the stand-in brings to a band: `missing`, `unseen`

    @property
    def rate(self) -> float | None:
        return self.cases / self.rows if self.rows and self.cases is not None else None

    @property
    def text(self) -> str:
        premise = " AND ".join(map(condition_text, self.conditions)) or "base"
        return f"{premise} (or {' or '.join(self.also)})" if self.also else premise


@dataclass(frozen=True)
class Characteristic:
    """A column that has rules of its own. Every row is in exactly one of its bands."""

    attribute: Attribute
    bands: tuple[Line, ...]

    @property
    def spread(self) -> int:
        points = [band.points for band in self.bands]
        return max(points) - min(points)


@dataclass(frozen=True)
class Scorecard:
    """Its sum is the class's support, less the other's if the model has just two classes."""

    label: Value
    base: Line
    characteristics: tuple[Characteristic, ...]  # the widest spread of points first
    interactions: tuple[Line, ...]  # the rules on several columns, the largest first

    @property
    def lines(self) -> tuple[Line, ...]:
        bands = (band for column in self.characteristics for band in column.bands)
        return (self.base, *bands, *self.interactions)


def _scored_class(model: RuleModel) -> Value:
    """The class that points speak for: the positive one, or else the rarest."""
    if model.positive is not None:
        return model.positive
    return min(reversed(model.classes), key=lambda concept: concept.cases).label


def scorecards(model: RuleModel) -> list[Scorecard]:
    """One for two classes. Otherwise one for each class, with the positive one first."""
    if len(model.classes) == 2:
        return [scorecard(model)]
    labels = sorted(model.labels, key=lambda label: label != model.positive)
    return [scorecard(model, label) for label in labels]


def scorecard(model: RuleModel, label: Value | None = None) -> Scorecard:
    label = _scored_class(model) if label is None else label
    concept = model.classes[model.labels.index(label)]
    rules = _rules_of(model, label)
    rivals = [c for c in model.classes if c is not concept] if len(model.classes) == 2 else []
    always = [rule for rule in rules if not rule.conditions]
    points = concept.base - sum(rival.base for rival in rivals) + _points(always, label)
    base = Line((), points, _ids(always), model.cases, concept.cases)
    columns = (_characteristic(model, label, own) for own in _by_column(rules))
    interactions = (
        Line(r.conditions, _points([r], label), (r.id,), r.domain_size, _cases(r, label))
        for r in rules
        if len(_columns(r)) > 1
    )
    return Scorecard(
        label,
        base,
        tuple(sorted(columns, key=lambda column: -column.spread)),
        tuple(sorted(interactions, key=lambda line: -abs(line.points))),
    )


def _characteristic(model: RuleModel, label: Value, rules: Sequence[Rule]) -> Characteristic:
    cells, holding = _cut(model, rules)
    points = {cell: _points(held, label) for cell, held in holding.items()}
    read = {cell: cells.read_as(cell) for cell in cells.all}
    bands = []
    for condition, own in cells.bands(points.__getitem__, [c for c in read if read[c] == c]):
        ids = _ids([rule for cell in own for rule in holding[cell]])
        also = (c for c in (Unnamed.MISSING, Unnamed.UNSEEN) if c not in own and read.get(c) in own)
        bands.append(
            Line((condition,), points[own[0]], ids, also=tuple(c.name.lower() for c in also))
        )
    return Characteristic(cells.attribute, tuple(bands))


def _cut(model: RuleModel, rules: Sequence[Rule]) -> tuple[Cells, dict[Cell, list[Rule]]]:
    """The cells of the one column that these rules test, and the rules that hold in each."""
    name = rules[0].conditions[0].attribute
    conditions = (condition for rule in rules for condition in rule.conditions)
    cells = Cells(model.attribute[name], model.stand_ins.get(name), conditions)
    holding: dict[Cell, list[Rule]] = {cell: [] for cell in cells.all}
    for rule in rules:
        for cell in set.intersection(*map(cells.meeting, rule.conditions)):
            holding[cell].append(rule)
    return cells, holding


def _rules_of(model: RuleModel, label: Value) -> list[Rule]:
    """Those that a class's card is made from."""
    return [model.as_read(r) for r in model.rules if r.label == label or len(model.classes) == 2]


def _by_column(rules: Sequence[Rule]) -> list[list[Rule]]:
    """The rules that test one column alone."""
    groups: dict[frozenset[str], list[Rule]] = {}
    for rule in rules:
        groups.setdefault(_columns(rule), []).append(rule)
    return [group for columns, group in groups.items() if len(columns) == 1]


def _columns(rule: Rule) -> frozenset[str]:
    return frozenset(condition.attribute for condition in rule.conditions)


def _points(rules: Sequence[Rule], label: Value) -> int:
    return sum(rule.vote if rule.label == label else -rule.vote for rule in rules)


def _cases(rule: Rule, label: Value) -> int:
    return rule.strength if rule.label == label else rule.domain_size - rule.strength


def _ids(rules: Sequence[Rule]) -> tuple[int, ...]:
    return tuple(sorted({rule.id for rule in rules}))
