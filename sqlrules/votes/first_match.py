"""The first-match vote: the rules are a list, and the first one that a row matches decides it."""

from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from itertools import takewhile
from operator import attrgetter
from typing import ClassVar

from sqlrules.model import Condition, Rule, RuleModel, Value
from sqlrules.model.cut_offs import cut_off_text, line_probabilities
from sqlrules.model.flags import lift_text
from sqlrules.model.lists import concentration, line_name, rate, unpredicted, unpredicted_note
from sqlrules.model.text import conclusion_text, counted, premise_text, value_text
from sqlrules.model.votes import Figure, Vote, lacks_one
from sqlrules.printing import first_few, percent

_CLEARLY_RARER = 0.35  # of two classes, one with at most this share is what the list is about
_MOST_WATCHED = 2
_SHOWN = 6  # of a long list in a sentence


class FirstMatchVote(Vote):
    classifier = "sqlrules.votes.first_match_sql:FirstMatchClassifier"
    expressions: ClassVar[Mapping[str, str]] = {"case": "sqlrules.votes.first_match_case:case_sql"}
    gives_probabilities = uses_stand_ins = is_ordered = True
    otherwise, covers, fitted = "", "decides", "classes and probabilities"
    prose = (
        "Read from the top: the first rule whose conditions all hold decides a row, so each rule "
        "is about the rows that the rules above it leave. A row that matches no rule gets "
        "<b>{default}</b>.\nA missing value that takes no stand-in meets no condition, unless the "
        "condition says so."
    )
    reasons: ClassVar[Mapping[str, str]] = {
        "complete": "The first rule whose conditions all hold decides.",
        "none": "No rule matches, so the last line decides.",
    }
    voted = "right on {rule.strength:,} of the {rule.domain_size:,} training rows that it decides"
    missed = "rule {rule.rule_id} would give {label}"

    @property
    def default(self) -> Value:
        return self.model.lines[-1].label

    @property
    def rows(self) -> int:
        return sum(line.domain_size for line in self.model.lines)

    def in_turn(self, met: Container[Condition]) -> list[Rule]:
        return [line for line in self.model.lines if all(c in met for c in line.conditions)]

    def cast(self, met: Container[Condition], match_kind: str) -> dict[int, int]:
        first = self.in_turn(met)[0]
        return {first.id: first.vote}

    def near_misses(self, met: Container[Condition], cast: Mapping[int, int]) -> list[Rule]:
        """Only an earlier rule could have decided. Those with another class come first."""
        first = self.in_turn(met)[0]
        earlier = takewhile(lambda rule: rule is not first, self.model.rules)
        near = (rule for rule in earlier if lacks_one(rule, met))
        return sorted(near, key=lambda rule: rule.label == first.label)

    def influence(self, rule: Rule) -> int:
        return rule.domain_size

    def to_recount(self, *, refit: bool) -> RuleModel:
        """Ids become places again, and a closing rule with no conditions becomes the last line."""
        *rules, last_line = self.model.lines
        if rules and not rules[-1].conditions:
            last_line = rules.pop()
        return self._renumbered(rules, last_line)

    def _renumbered(self, rules: Sequence[Rule], last_line: Rule) -> RuleModel:
        """Any edit can change the rows of every later line, so all their outcomes go."""
        lines = [
            *(replace(r, id=place) for place, r in enumerate(rules, 1)),
            replace(last_line, id=0),
        ]
        edited = self.model.stale or lines != list(self.model.lines)
        return self.model.with_lines(replace(r, outcome=None) if edited else r for r in lines)

    def line(self, rule: Rule) -> str:
        model, conclusion = self.model, conclusion_text(self.model, rule.label)
        if rule is model.last_line:
            return f"{self.start(rule) if model.rules else 'ALWAYS'} {conclusion}"
        text = f"{self.start(rule)} {premise_text(rule)} THEN {conclusion}"
        return f"{text} (kept)" if rule.kept else text

    def start(self, line: Rule) -> str:
        if line is self.model.last_line:
            return "ELSE"
        return "IF" if line.id == self.model.rules[0].id else "ELSE IF"

    @property
    def keys(self) -> Mapping[str, Callable[[Rule], object]]:
        has_any = any(rule.kept for rule in self.model.rules)
        return {"kept": lambda rule: bool(rule.kept)} if has_any else {}

    @cached_property
    def _shares(self) -> dict[Value, float]:
        rows = self.rows
        return {c.label: c.cases / rows for c in self.model.classes if c.cases and rows}

    @cached_property
    def watched(self) -> list[Value]:
        """The classes whose rate every line shows, whatever its own class."""
        if not self.model.rules:
            return []
        if self.model.positive is not None:
            return [self.model.positive]
        if never := unpredicted(self.model):
            if len(never) <= _MOST_WATCHED:
                return never
            never.sort(key=lambda label: -concentration(self.model, label))
            return never[:_MOST_WATCHED] if self._has_one_answer else []
        rarer = [label for label, share in self._shares.items() if share <= _CLEARLY_RARER]
        return rarer if len(self.model.classes) == 2 else []

    @property
    def _has_one_answer(self) -> bool:
        return len({line.label for line in self.model.lines}) == 1

    def lift(self, line: Rule, label: Value | None = None) -> str | None:
        label = line.label if label is None else label
        here, share = rate(line, label), self._shares.get(label)
        if here is None or not share:
            return None
        return lift_text(here / share)

    @cached_property
    def columns(self) -> Mapping[str, Callable[[Rule], Figure]]:
        columns: dict[str, Callable[[Rule], Figure]] = {
            "rows": attrgetter("domain_size"),
            "right": attrgetter("precision"),
        }
        # The lift of a class that nearly every row has says nothing.
        if not (self.watched and self._has_one_answer):
            columns["lift"] = self.lift
        never = unpredicted(self.model)
        for label in self.watched:
            columns[f"rate of {value_text(label)}"] = partial(rate, label=label)
            if label in never:
                columns[f"lift of {value_text(label)}"] = partial(self.lift, label=label)
        if self.model.cut_off is not None and (positive := self.model.positive) is not None:
            columns[f"probability of {value_text(positive)}"] = partial(self._chance, positive)
        return columns

    def _chance(self, label: Value, line: Rule) -> float | None:
        return line_probabilities(self.model, line)[label] if line.outcome else None

    def figures(self, rule: Rule) -> str:
        cells = ((heading, column(rule)) for heading, column in self.columns.items())
        shown = (
            f"{heading} {percent(cell) if isinstance(cell, float) else cell}"
            for heading, cell in cells
            if isinstance(cell, float | str)
        )
        return ", ".join([counted(rule.domain_size, "row"), *shown])

    @property
    def footer(self) -> str:
        if not (self.model.rules and self._shares):
            return ""
        shares = [f"{value_text(label)} {percent(s)}" for label, s in self._shares.items()]
        return f"Lift is a rate over the class's share of all rows: {first_few(shares, _SHOWN)}."

    @property
    def doubt_of_reasons(self) -> str:
        model, positive = self.model, self.model.positive
        if positive is None:
            return ""
        share = self._shares.get(positive, 0)
        weak = [
            line_name(model, line)
            for line in model.lines
            if line.label == positive
            and (line is model.last_line or (line.domain_size and (line.precision or 0) < share))
        ]
        return first_few(weak, _SHOWN) and (
            f"a list's reason is the line that decided, which says nothing against the rows that "
            f"get {conclusion_text(model, positive)} from {first_few(weak, _SHOWN)}; for reasons "
            "that do, learn with --algorithm weighted"
        )

    @property
    def remarks(self) -> list[str]:
        options = self.model.origin.options
        cut_off = cut_off_text(self.model)
        never = unpredicted_note(self.model, balanced=bool(options.get("balanced") or cut_off))
        remarks = [f"{text}." for text in (cut_off, never) if text]
        if cut_off:
            shrunk = "A line's probability is its rate, nearer the table's if it has few rows."
            return [*remarks, shrunk] if self.model.rules else remarks
        why = ["every class counts equally (--balanced)"] if options.get("balanced") else []
        why += [f"rows count by {options['weight']} (--weight)"] if options.get("weight") else []
        if why and any(2 * line.strength < line.domain_size for line in self.model.lines):
            remarks.append(
                "A line can be right on under half of its rows, because its class is the best "
                f"answer when {' and '.join(why)}."
            )
        return remarks
