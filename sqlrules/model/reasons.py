"""What each column of a weighted model costs a row: its points, less those of the average row.

A rule on one column is that column's alone. An interaction's difference from its average is
shared equally by the columns that decide it: by all of them where it holds, and otherwise by
those that fail it. So a row's costs add up to its score less the average score, and a value is
never blamed for a rule that another column kept from holding.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from sqlrules.model.bands import Cell, Cells
from sqlrules.model.rules import Attribute, Condition, Rule
from sqlrules.model.text import name_text, value_text
from sqlrules.model.values import Value
from sqlrules.model.votes import Vote

USUAL_REASONS = 4  # where no number is asked for
NO_COLUMN = "no column stands out"
NO_RULE = "no rule matches"


@dataclass(frozen=True)
class Interaction:
    rule: Rule
    tests: Mapping[str, Sequence[Condition]]  # by column
    shares: Sequence[int]  # each deciding column's cost, by the number of columns that fail it


@dataclass(frozen=True)
class Costs:
    """Those of one column. Every row is in exactly one of its bands."""

    attribute: Attribute
    bands: Mapping[Condition, int]  # with the cost of the column's own rules
    interactions: Sequence[Interaction]
    least: int  # what its best value costs at most, whatever the other columns hold


def costs_of(vote: Vote, label: Value) -> list[Costs]:
    """For each column that rules test, in table order, with `label` as the positive class."""
    model = vote.model
    # Among more than two classes, a rival's points count by its share of the rivals' rows.
    rivals = {c.label: max(c.cases, 1) for c in model.classes if c.label != label}
    factors = {label: 1.0} | {rival: -n / sum(rivals.values()) for rival, n in rivals.items()}
    alone: dict[str, list[tuple[Rule, float]]] = {name: [] for name in model.attribute}
    averages = dict.fromkeys(model.attribute, 0.0)
    shared: dict[str, list[Interaction]] = {name: [] for name in model.attribute}
    rows = max(vote.rows, 1)
    for rule in model.rules:
        points = rule.vote * factors[rule.label]
        average = points * rule.domain_size / rows
        tests: dict[str, list[Condition]] = {}
        for condition in rule.conditions:
            tests.setdefault(condition.attribute, []).append(condition)
        for name in tests:
            if len(tests) == 1:
                alone[name].append((rule, points))
                averages[name] += average
            else:
                failing = (round(-average / n) for n in range(1, len(tests) + 1))
                shares = [round((points - average) / len(tests)), *failing]
                shared[name].append(Interaction(rule, tests, shares))
    return [
        _costs(vote, a, alone[a.name], averages[a.name], shared[a.name])
        for a in model.used_attributes
    ]


def _costs(
    vote: Vote,
    attribute: Attribute,
    alone: Sequence[tuple[Rule, float]],
    average: float,
    interactions: Sequence[Interaction],
) -> Costs:
    name = attribute.name
    cells = Cells(attribute, vote.model.stand_ins.get(name), vote.model.conditions_on[name])

    own = [(cells.meeting_all(rule.conditions), points) for rule, points in alone]
    met = [cells.meeting_all(interaction.tests[name]) for interaction in interactions]
    read = [cell for cell in cells.all if cells.read_as(cell) == cell]
    cost = {c: round(sum(points for held, points in own if c in held) - average) for c in read}

    def key(cell: Cell) -> object:
        """A band that costs nothing in itself is a reason only through interactions: cut it."""
        own_cost = cost.get(cell, 0)
        return own_cost, own_cost > 0 or tuple(cell in held for held in met)

    def worst(cell: Cell) -> Iterator[int]:
        for interaction, held in zip(interactions, met, strict=True):
            first, *failing = interaction.shares
            yield max(first, 0) if cell in held else max(failing)

    bands = {condition: cost[run[0]] for condition, run in cells.bands(key, read)}
    return Costs(attribute, bands, interactions, min(cost[c] + sum(worst(c)) for c in read))


def stand_in_reason(name: str, stand_in: Value) -> str:
    """In the place of a band, which would not be true of the row."""
    return f"{name_text(name)} is unknown, and taken as {value_text(stand_in)}"
