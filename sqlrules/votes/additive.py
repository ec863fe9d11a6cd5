"""The additive vote: each class has a base, and each rule that matches adds its fitted weight.

It is shown as a scorecard, since no rule decides anything on its own.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import cached_property
from typing import ClassVar

from sqlrules.errors import InputError
from sqlrules.model import Attribute, Rule, RuleModel, Value
from sqlrules.model.cut_offs import cut_off_text, least_lead, predicted
from sqlrules.model.monotone import check_monotone
from sqlrules.model.rules import WEIGHT_SCALE
from sqlrules.model.scorecard import Line, Scorecard, Section, blank_tallies, scorecards
from sqlrules.model.text import conclusion_text, name_text, premise_text, value_text
from sqlrules.model.votes import Table, Vote
from sqlrules.printing import percent

_DOUBLING = round(math.log(2) * WEIGHT_SCALE)
_MOST_IDS = 3


class AdditiveVote(Vote):
    classifier = "sqlrules.votes.additive_sql:AdditiveClassifier"
    expressions: ClassVar[Mapping[str, str]] = {"case": "sqlrules.votes.additive_case:case_sql"}
    gives_probabilities = uses_stand_ins = True
    otherwise, headings = "", ("When", "Points for")
    prose = (
        'The <a href="#scorecard">scorecard</a> is worked out from these rules, which are what is '
        'stored and edited. Each class starts from its <a href="#classes">base</a>, and every rule '
        "whose conditions all hold adds its weight to its class, so their order does not matter. "
        "A row that matches no rule gets <b>{default}</b>.\nA missing value that takes no stand-in "
        "meets no condition, unless the condition says so."
    )

    @property
    def default(self) -> Value:
        top = max(self.bases.values())
        odds = {label: math.exp((base - top) / WEIGHT_SCALE) for label, base in self.bases.items()}
        total = sum(odds.values())
        return predicted(self.model, {label: own / total for label, own in odds.items()})

    @property
    def bases(self) -> Mapping[Value, int]:
        return {concept.label: concept.base for concept in self.model.classes}

    @property
    def blank_tallies(self) -> Sequence[Rule]:
        return blank_tallies(self.model)

    def to_recount(self, *, refit: bool) -> RuleModel:
        # A rule that was added by hand has no weight yet.
        for rule in self.model.rules:
            if not rule.weight and not refit:
                raise InputError(f"rule {rule.id} has no weight; set one, or fit them with --refit")
        check_monotone(self.model, any_weights=refit)
        return self.model

    def line(self, rule: Rule) -> str:
        premise = premise_text(self.model.as_read(rule))
        when = f"WHEN {premise}" if rule.conditions else premise
        return f"points for {conclusion_text(self.model, rule.label)} {when}"

    @cached_property
    def cards(self) -> Sequence[Scorecard]:
        return scorecards(self.model)

    @property
    def only_card(self) -> Scorecard | None:
        """That of a model with two classes, whose one sum decides."""
        return self.cards[0] if len(self.model.classes) == 2 else None

    @property
    def keys(self) -> Mapping[str, Callable[[Rule], object]]:
        card = self.only_card
        return {"points": lambda r: -r.vote if card and r.label != card.label else r.vote}

    @cached_property
    def sections(self) -> Sequence[Section]:
        if card := self.only_card:
            return list(_by_column(card))
        return [
            Section(
                conclusion_text(self.model, card.label),
                [line for line in card.lines if line.points or line is card.base],
            )
            for card in self.cards
        ]

    @property
    def table(self) -> Table:
        card = self.only_card
        rate = f"rate of {value_text(card.label)}" if card else "rate"
        rows: list[Sequence[str]] = []
        for title, lines in self.sections:
            rows += [[title]] if title else []
            uses = Counter(rule_id for line in lines for rule_id in line.rule_ids)
            rows += (_cells(line, uses) for line in lines)
        return Table(["points", "rows", rate, "rules", "when"], rows)

    @property
    def footer(self) -> str:
        if not (card := self.only_card):
            return (
                "For each class, add its base and each of its lines that the row meets. The "
                f"classes' probabilities are in proportion to exp(points / {WEIGHT_SCALE})."
            )
        return (
            "Add the base, one band of each column, and each interaction that holds. The "
            f"probability of {conclusion_text(self.model, card.label)} is "
            f"1 / (1 + exp(-points / {WEIGHT_SCALE})), so {_DOUBLING} more points double its odds."
        )

    @property
    def remarks(self) -> list[str]:
        remarks = [self.decision]
        monotone = (_title(a) for a in self.model.used_attributes if a.monotone)
        if untitled := [t for t in monotone if all(t != title for title, _ in self.sections)]:
            remarks.append(f"Some lines test {', '.join(untitled)}.")
        if any(line.rows is None for section in self.sections for line in section.lines):
            remarks.append("Run recount to count the rows of every band.")
        return remarks

    @property
    def decision(self) -> str:
        """How points become a prediction."""
        model, card = self.model, self.only_card
        if card is None:
            if cut_off := cut_off_text(model):
                return f"{cut_off}, and otherwise the other class with the most points."
            return "The class with the most points is predicted."
        if model.cut_off is not None:
            return f"{cut_off_text(model)}: {least_lead(model.cut_off)} points or more."
        # A tie goes to the first class.
        where = "from 0 points up" if card.label == model.labels[0] else "above 0 points"
        return f"{conclusion_text(model, card.label)} is predicted {where}, a probability of 50%."

    @property
    def listed(self) -> list[str]:
        header, rows = self.table
        widths = [max(len(row[i]) for row in (header, *rows) if row[1:]) for i in range(4)]
        lines = []
        for *figures, text in (header, *rows):
            aligned = [cell.rjust(width) for cell, width in zip(figures, widths, strict=False)]
            lines.append("  ".join([*aligned, text]))
        return [*lines, self.footer]


def _by_column(card: Scorecard) -> Iterator[Section]:
    yield Section("", [card.base])
    for column in card.characteristics:
        yield Section(_title(column.attribute), list(column.bands))
    if card.interactions:
        yield Section("Interactions", list(card.interactions))


def _title(attribute: Attribute) -> str:
    name, change = name_text(attribute.name), "fewer" if attribute.monotone > 0 else "more"
    return (
        f"{name} (monotone: a higher value never has {change} points)"
        if attribute.monotone
        else name
    )


def _cells(line: Line, uses: Counter[int]) -> list[str]:
    """Of many nested rules, those that the fewest lines share are the ones that set it apart."""
    ids = list(map(str, line.rule_ids))
    if len(ids) > _MOST_IDS:
        own = sorted(line.rule_ids, key=uses.__getitem__)[: _MOST_IDS - 1]
        ids = ["...", *map(str, sorted(own))]
    rows = "" if line.rows is None else f"{line.rows:,}"
    return [line.signed, rows, percent(line.rate), " ".join(ids), line.text]
