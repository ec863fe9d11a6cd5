"""A weighted model read as points: a base, one band of each column, and the interactions.

The model is its rules. A scorecard is worked out from them, and is never stored. The rows of a band
do not follow from the rules' counts, so the model keeps `tallies`: the counts of pieces of each
column, which hold whatever the weights, the stand-ins and the positive class are.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from sqlrules.model.bands import Cell, Cells, Unnamed
from sqlrules.model.cut_offs import scored_class
from sqlrules.model.rules import (
    Attribute,
    Comparison,
    Condition,
    Operator,
    Rule,
    RuleModel,
    StandIn,
)
from sqlrules.model.text import condition_text
from sqlrules.model.values import Kind, Value

_GIVING_WAY = (Unnamed.MISSING, Unnamed.UNSEEN)  # what a stand-in may take the place of


@dataclass(frozen=True)
class Line:
    """A row that meets all the conditions, with its stand-ins in place, gets the points."""

    conditions: tuple[Condition, ...]  # a band has one, and the base none
    points: int
    rule_ids: tuple[int, ...] = ()  # the rules that the points come from
    rows: int | None = None  # None where they have not been counted
    cases: int | None = None  # those of the rows that have the card's class
    also: tuple[str, ...] = ()  # what the stand-in brings to a band: `missing`, `unseen`
    attribute: Attribute | None = None  # a band's

    @property
    def rate(self) -> float | None:
        return self.cases / self.rows if self.rows and self.cases is not None else None

    @property
    def is_interaction(self) -> bool:
        return len(self.conditions) > 1

    @property
    def signed(self) -> str:
        return f"{self.points:+}" if self.points else "0"

    @property
    def text(self) -> str:
        own = self.attribute
        texts = (band_text(c, own) if own else condition_text(c) for c in self.conditions)
        premise = " AND ".join(texts) or "base"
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


class Section(NamedTuple):
    """Lines that are shown together."""

    title: str
    lines: list[Line]


def scorecards(model: RuleModel) -> list[Scorecard]:
    """One for two classes. Otherwise one for each class, with the positive one first."""
    if len(model.classes) == 2:
        return [scorecard(model)]
    labels = sorted(model.labels, key=lambda label: label != model.positive)
    return [scorecard(model, label) for label in labels]


def scorecard(model: RuleModel, label: Value | None = None) -> Scorecard:
    """By default that of the scored class."""
    label = scored_class(model) if label is None else label
    assert label is not None
    concept = model.classes[model.labels.index(label)]
    rules = list(map(model.as_read, _of_card(model, model.rules, label)))
    rivals = [c for c in model.classes if c is not concept] if len(model.classes) == 2 else []
    always = [rule for rule in rules if not rule.conditions]
    points = concept.base - sum(rival.base for rival in rivals) + _points(always, label)
    # With no tallies, a band may still be just what one rule counts.
    tallies = _by_column(_of_card(model, model.tallies, label) or rules)
    columns = (
        _characteristic(model, label, own, tallies.get(name, ()))
        for name, own in _by_column(rules).items()
    )
    interactions = (
        Line(r.conditions, _points([r], label), (r.id,), r.domain_size, _cases([r], label))
        for r in rules
        if len(_columns(r)) > 1
    )
    return Scorecard(
        label,
        Line((), points, _ids(always), model.cases, concept.cases),
        tuple(sorted(columns, key=lambda column: -column.spread)),
        tuple(sorted(interactions, key=lambda line: -abs(line.points))),
    )


def blank_tallies(model: RuleModel) -> list[Rule]:
    """What to count: the pieces of each column in which the same rules of its own hold."""
    # Of two classes, either's rows give the other's.
    labels = sorted(model.labels)[: 1 if len(model.classes) == 2 else None]
    return [
        Rule(0, label, (piece,))
        for label in labels
        for _, rules in sorted(_by_column(_of_card(model, model.rules, label)).items())
        for piece in _pieces(model, rules)
    ]


def with_tallies_joined(model: RuleModel) -> RuleModel:
    """The tallies that a recount would give, from those of when the model had more rules."""
    joined, blank = [], blank_tallies(model)
    for label in dict.fromkeys(tally.label for tally in blank):
        finer = _by_column(_of_card(model, model.tallies, label))
        for name, wanted in _by_column(_of_card(model, blank, label)).items():
            pieces = [tally.conditions[0] for tally in wanted]
            parts = _sorted_into(pieces, finer.get(name, ()), model.attribute[name], None)
            joined += [
                replace(tally, strength=_cases(own, label), domain_size=_rows(own))
                for tally, own in zip(wanted, parts, strict=True)
                if own
            ]
    return replace(model, tallies=tuple(joined))


def band_text(condition: Condition, attribute: Attribute) -> str:
    """A range that holds just one whole number reads as that number."""
    match condition.comparisons:
        case (
            Comparison(Operator.GE | Operator.GT as lower, int(low)),
            Comparison(Operator.LE | Operator.LT as upper, int(high)),
        ) if attribute.kind is Kind.INTEGER:
            if (only := low + (lower is Operator.GT)) == high - (upper is Operator.LT):
                condition = replace(condition, comparisons=(Comparison(Operator.EQ, only),))
    return condition_text(condition)


def _characteristic(
    model: RuleModel, label: Value, rules: Sequence[Rule], tallies: Sequence[Rule]
) -> Characteristic:
    cells, holding = _cut(model, rules)
    attribute, points = cells.attribute, {c: _points(held, label) for c, held in holding.items()}
    read = {cell: cells.read_as(cell) for cell in cells.all}
    cuts = dict(cells.bands(points.__getitem__, [cell for cell in read if read[cell] == cell]))
    parts = _sorted_into(list(cuts), tallies, attribute, model.stand_ins.get(attribute.name))
    bands = []
    for (condition, own), counted in zip(cuts.items(), parts, strict=True):
        ids = _ids([rule for cell in own for rule in holding[cell]])
        rows, cases = (_rows(counted), _cases(counted, label)) if counted else (None, None)
        also = (c for c in _GIVING_WAY if c not in own and read.get(c) in own)
        words = tuple(cell.name.lower() for cell in also)
        bands.append(Line((condition,), points[own[0]], ids, rows, cases, words, attribute))
    if not cells.is_ranged:
        bands.sort(key=lambda band: (band.conditions[0].has(Operator.IS_NULL), -band.points))
    return Characteristic(attribute, tuple(bands))


def _pieces(model: RuleModel, rules: Sequence[Rule]) -> list[Condition]:
    """Among many classes, a band with no points is not shown, so it is not counted."""
    cells, holding = _cut(model, list(map(model.as_read, rules)))
    return [
        piece
        for piece, (cell, *_) in cells.bands(lambda cell: _ids(holding[cell]), cells.all)
        if len(model.classes) == 2 or holding[cell] or cell in _GIVING_WAY
    ]


def _sorted_into(
    bands: Sequence[Condition],
    tallies: Sequence[Rule],
    attribute: Attribute,
    stand_in: StandIn | None,
) -> list[list[Rule]]:
    """For each band, the tallies that make up all of it, if any do."""
    cells = Cells(attribute, stand_in, [*bands, *(c for t in tallies for c in t.conditions)])
    named = {cell: place for place, band in enumerate(bands) for cell in cells.meeting(band)}
    places = {cell: named.get(cells.read_as(cell)) for cell in cells.all}
    parts: list[list[Rule]] = [[] for _ in bands]
    left = set(places)
    for tally in tallies:
        own = cells.meeting_all(tally.conditions)
        # Where a tally holds both seen and unseen symbols, its rows are taken to be seen ones.
        seen = [cell for cell in own if cells.read_as(cell) == cell]
        place, *others = {places[cell] for cell in seen or own} or {None}
        if place is not None and not others and own <= left:
            parts[place].append(tally)
            left -= own
    lacking = {places[cell] for cell in left if cell is not Unnamed.UNSEEN}
    return [[] if place in lacking else own for place, own in enumerate(parts)]


def _cut(model: RuleModel, rules: Sequence[Rule]) -> tuple[Cells, dict[Cell, list[Rule]]]:
    """The cells of the one column that these rules test, and the rules that hold in each."""
    name = rules[0].conditions[0].attribute
    conditions = (condition for rule in rules for condition in rule.conditions)
    cells = Cells(model.attribute[name], model.stand_ins.get(name), conditions)
    holding: dict[Cell, list[Rule]] = {cell: [] for cell in cells.all}
    for rule in rules:
        for cell in cells.meeting_all(rule.conditions):
            holding[cell].append(rule)
    return cells, holding


def _of_card(model: RuleModel, rules: Sequence[Rule], label: Value) -> list[Rule]:
    """Those that a class's card is made from."""
    return [rule for rule in rules if len(model.classes) == 2 or rule.label == label]


def _by_column(rules: Sequence[Rule]) -> dict[str, list[Rule]]:
    """The rules that test one column alone."""
    groups: dict[str, list[Rule]] = {}
    for rule in rules:
        if len(_columns(rule)) == 1:
            groups.setdefault(rule.conditions[0].attribute, []).append(rule)
    return groups


def _columns(rule: Rule) -> set[str]:
    return {condition.attribute for condition in rule.conditions}


def _points(rules: Sequence[Rule], label: Value) -> int:
    return sum(rule.vote if rule.label == label else -rule.vote for rule in rules)


def _rows(rules: Sequence[Rule]) -> int:
    return sum(rule.domain_size for rule in rules)


def _cases(rules: Sequence[Rule], label: Value) -> int:
    return sum(r.strength if r.label == label else r.domain_size - r.strength for r in rules)


def _ids(rules: Sequence[Rule]) -> tuple[int, ...]:
    return tuple(sorted({rule.id for rule in rules}))
