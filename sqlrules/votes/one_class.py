"""The vote of a one-class model: a row is flagged if it matches any rule.

It runs as a list whose rules all have one class, so a row's probability is that of the first rule
that it matches, and a rule's stored counts are those of the rows that it adds.
"""

from collections.abc import Callable, Container, Iterator, Mapping
from dataclasses import replace
from functools import cached_property, partial
from typing import ClassVar

from sqlrules.errors import InputError, OptionError
from sqlrules.model import Condition, Rule, RuleModel
from sqlrules.model.flags import (
    STANDING_KEYS,
    Catch,
    Standing,
    catch_of,
    flagged_text,
    lift_text,
    own_counts,
    standings_of,
)
from sqlrules.model.text import counted, value_text
from sqlrules.model.votes import Figure, lacks_one
from sqlrules.printing import Heading, percent, percent_as_given
from sqlrules.votes.first_match import FirstMatchVote

_COLUMNS = {
    Heading("alone", "rows"): "alone_rows",
    Heading("alone", "precision"): "alone_precision",
    Heading("alone", "lift"): "alone_lift",
    Heading("adds", "rows"): "added_rows",
    Heading("adds", "cases"): "added_cases",
    Heading("so far", "recall"): "running_recall",
    Heading("so far", "precision"): "running_precision",
    Heading("so far", "flagged"): "running_share_flagged",
}


class OneClassVote(FirstMatchVote):
    expressions: ClassVar[Mapping[str, str]] = {
        **FirstMatchVote.expressions,
        "where": "sqlrules.votes.one_class_where:where_sql",
    }
    flags_one_class, uses_stand_ins = True, False
    covers, fitted = "adds", "probabilities"
    prose = (
        "A row is flagged if all the conditions of any one rule hold. Each rule stands alone, so "
        "the list can be cut off after any of them. Any other row gets <b>{default}</b>.\n"
        "A missing value meets no condition, unless the condition says so."
    )
    reasons: ClassVar[Mapping[str, str]] = {
        "complete": "The row is flagged, as all the conditions of a rule hold.",
        "none": "No rule flags the row.",
    }
    voted = (
        "right on {rule.strength:,} of the {rule.domain_size:,} training rows that no rule above "
        "it flags"
    )
    missed = "rule {rule.rule_id} would flag it"

    def near_misses(self, met: Container[Condition], cast: Mapping[int, int]) -> list[Rule]:
        """One more rule would change nothing for a row that is flagged."""
        if self.in_turn(met)[0] is not self.model.last_line:
            return []
        return [rule for rule in self.model.rules if lacks_one(rule, met)]

    def influence(self, rule: Rule) -> int:
        return own_counts(rule)[1]

    def check_options(self) -> None:
        if self.voting.unknown:
            raise OptionError(
                "--unknown does not apply to a --class model, which takes values as they are: "
                "a missing one meets no condition, unless the condition says so"
            )
        super().check_options()

    def to_recount(self, *, refit: bool) -> RuleModel:
        model, flagged = self.model, flagged_text(self.model)
        for rule in model.rules:
            if rule.label != model.only_class:
                raise InputError(
                    f"rule {rule.id} answers {value_text(rule.label)}, but every rule of this "
                    f"model flags {flagged}; set its class back, or delete it"
                )
        if self.default == model.only_class and len(model.classes) > 1:
            raise InputError(
                f"the last line answers {flagged}, which only a rule may flag; "
                "give it another class"
            )
        ready = self._renumbered(model.rules, model.lines[-1])
        return replace(ready, attributes=tuple(replace(a, stand_in=None) for a in ready.attributes))

    def start(self, line: Rule) -> str:
        return "OTHERWISE" if line is self.model.last_line else "IF"

    @cached_property
    def catch(self) -> Catch:
        return catch_of(self.model)

    @cached_property
    def standings(self) -> Mapping[int, Standing]:
        """By rule id."""
        return dict(zip((r.id for r in self.model.rules), standings_of(self.model), strict=True))

    def _figure(self, key: str, line: Rule) -> float | None:
        return None if line is self.model.last_line else self.standings[line.id].to_dict()[key]

    def _cell(self, key: str, line: Rule) -> Figure:
        figure = self._figure(key, line)
        return lift_text(figure) if key.endswith("lift") else figure

    @cached_property
    def columns(self) -> Mapping[str, Callable[[Rule], Figure]]:
        return {heading: partial(self._cell, key) for heading, key in _COLUMNS.items()}

    @property
    def keys(self) -> Mapping[str, Callable[[Rule], object]]:
        return {**{key: partial(self._figure, key) for key in STANDING_KEYS}, **super().keys}

    @property
    def listed(self) -> list[str]:
        lines = []
        for rule in self.model.rules:
            number = f"{rule.id}. "
            lines.append(number + self.line(rule))
            lines += (" " * len(number) + text for text in _in_words(self.standings[rule.id]))
        return [*lines, self.line(self.model.lines[-1])]

    @property
    def footer(self) -> str:
        if not self.model.rules:
            return ""
        return (
            "A rule adds the rows that no rule above it flags. Lift is precision over the class's "
            f"share of all rows, {percent(self.catch.base_rate)}."
        )

    @property
    def remarks(self) -> list[str]:
        return list(filter(None, (self._achieved(), self.expectation, *self.demands)))

    def _achieved(self) -> str:
        catch, rules = self.catch, len(self.model.rules)
        cases = f"{counted(catch.all_cases, 'case')} of {flagged_text(self.model)}"
        if not catch.rows:
            return f"No row is flagged, so none of the {cases} is found."
        recall = f" ({percent(catch.recall)})" if catch.all_cases else ""
        return (
            f"{'The rule finds' if rules == 1 else 'Together the rules find'} {catch.cases:,} of "
            f"the {cases}{recall} at a precision of {percent(catch.precision)}, by flagging "
            f"{percent(catch.share_flagged)} of the rows."
        )

    @property
    def expectation(self) -> str:
        """Probabilities allow for a rule's luck in training. Under weights they are not of rows."""
        known = [(rule, rule.outcome) for rule in self.model.rules if rule.outcome]
        weighted = self.model.origin.options.get("weight")
        if weighted or not self.catch.rows or len(known) < len(self.model.rules):
            return ""
        cases = sum(r.domain_size * o.probabilities.get(r.label, 0) for r, o in known)
        return f"On new rows, expect a precision of about {percent(cases / self.catch.rows)}."

    @property
    def demands(self) -> list[str]:
        """Sentences on what `learn` was asked for."""
        options = self.model.origin.options
        budget, precision = (options.get(name) for name in ("budget", "min_precision"))
        asked, is_met = [], True
        if isinstance(budget, int | float):
            asked.append(f"at most {percent_as_given(budget)} of the rows (--budget)")
            is_met &= (self.catch.share_flagged or 0) <= budget + 1e-9
        if isinstance(precision, int | float):
            asked.append(f"a precision of at least {percent_as_given(precision)} (--min-precision)")
            is_met &= (self.catch.precision or 0) >= precision - 1e-9
        neither = "the best F1, as neither --budget nor --min-precision was given"
        sentences = [f"Asked for: {' and '.join(asked) or neither}."]
        sentences += [] if is_met else ["As they are counted now, the rules do not meet that."]
        if weight := options.get("weight"):
            sentences.append(
                f"That counts each row by its {weight} (--weight), but these figures count rows."
            )
        return sentences


def _in_words(standing: Standing) -> Iterator[str]:
    def shown(**figures: str) -> list[str]:
        return [f"{name} {text}" for name, text in figures.items() if text]

    alone, added, running = standing.alone, standing.added, standing.running
    own = shown(precision=percent(alone.precision), lift=lift_text(alone.lift))
    adds = f"adds {counted(added.cases, 'case')} in {counted(added.rows, 'row')}"
    yield f"alone: {', '.join([counted(alone.rows, 'row'), *own])}; {adds}"
    so_far = shown(
        recall=percent(running.recall),
        precision=percent(running.precision),
        flagged=percent(running.share_flagged),
    )
    yield f"so far: {', '.join(so_far)}"
