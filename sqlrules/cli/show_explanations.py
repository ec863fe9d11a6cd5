"""Prints explanations, in words or as data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict

from sqlrules.cli.options import Format
from sqlrules.cli.output import escape_markdown, print_json, print_rows
from sqlrules.judging.explanation import Check, ClassSupport, Explanation, RuleVote, UnknownValue
from sqlrules.model import RuleModel, Value
from sqlrules.model.cut_offs import cut_off_text
from sqlrules.model.text import conclusion_text, value_text
from sqlrules.model.votes import Vote, vote_of
from sqlrules.printing import first_few, percent, printable

type Line = tuple[int, str]  # depth and text
type StandIns = Mapping[str, Value | None]  # those that one row was given, by attribute

_CELLS_SHOWN = 8
_SILENT_CLASSES_SHOWN = 5
_TIE = "The largest supports are equal, so the class that was more frequent in training wins."


def print_explanations(
    model: RuleModel, explanations: Sequence[Explanation], style: Format
) -> None:
    vote = vote_of(model)
    if style is Format.json:
        print_json([asdict(explanation) for explanation in explanations])
    elif style is Format.csv:
        header = ["row", "prediction", "class", "support", "rule_id", "vote", "met", "missed"]
        rows = _votes(vote, explanations)
        if model.stand_ins:
            header.append("imputed")
        print_rows(header, (row[: len(header)] for row in rows), style)
    else:
        for number, explanation in enumerate(explanations, 1):
            if number > 1:
                print()
            for depth, text in _in_words(vote, explanation, number):
                line = f"- {escape_markdown(text)}" if style is Format.markdown else printable(text)
                print("  " * depth + line)


def _votes(vote: Vote, explanations: Sequence[Explanation]) -> Iterator[list[object]]:
    """One row a vote. A row with no rule is a class's base."""
    for number, explanation in enumerate(explanations, 1):
        imputed = "; ".join(map(_unknown_value, explanation.imputed))
        if not explanation.classes:
            yield [number, *[None] * 7, imputed]
        for side in explanation.classes:
            start = [number, explanation.prediction, side.label, side.support]
            if vote.bases or not side.rules:
                yield [*start, None, side.base, None, None, imputed]
            for rule in side.rules:
                met, missed = (
                    " AND ".join(check.condition for check in rule.conditions if check.met is state)
                    for state in (True, False)
                )
                yield [*start, rule.rule_id, rule.vote, met, missed, imputed]


def _in_words(vote: Vote, explanation: Explanation, number: int) -> Iterator[Line]:
    cells = [f"{name} = {_shown(cell)}" for name, cell in explanation.row.items()]
    yield 0, f"Row {number}: {first_few(cells, _CELLS_SHOWN)}"
    for value in explanation.imputed:
        yield 0, f"No evidence from training: {_unknown_value(value)}."
    if explanation.prediction is None:
        yield 0, "No prediction."
        return
    stand_ins = {value.attribute: value.stand_in for value in explanation.imputed}
    voted = any(side.rules for side in explanation.classes)
    how = vote.reasons.get(explanation.match_kind, vote.reasons["complete" if voted else "none"])
    answer = conclusion_text(vote.model, explanation.prediction)
    chance = "" if explanation.probability is None else f" ({percent(explanation.probability)})"
    yield 0, f"Prediction: {answer}{chance}. {how}"
    if cut_off := cut_off_text(vote.model):
        yield 0, f"Cut-off: {cut_off}."
    if explanation.line:
        yield from _decision(vote, explanation, explanation.line, stand_ins)
    else:
        yield from _count_of_votes(vote, explanation, stand_ins)
    if explanation.near_misses:
        yield 1, "Missed by one condition:"
    for rule in explanation.near_misses:
        missed = next(check for check in rule.conditions if not check.met)
        label = value_text(rule.label)
        effect = vote.missed.format(rule=rule, vote=_number(rule.vote), label=label)
        yield 2, f"{effect}, but needs {_check(missed, stand_ins)}"


def _decision(
    vote: Vote, explanation: Explanation, line: RuleVote, stand_ins: StandIns
) -> Iterator[Line]:
    yield 1, f"{_name(line).capitalize()} is {vote.voted.format(rule=line)}."
    for check in line.conditions:
        yield 2, f"met: {_check(check, stand_ins)}"
    chances = [f"{value_text(c.label)} {percent(c.probability)}" for c in explanation.classes]
    if after := explanation.next_line:
        yield 1, f"Without it, {_name(after)} would give {value_text(after.label)}."
    yield 1, f"Probabilities: {first_few(chances, _SILENT_CLASSES_SHOWN)}"


def _name(line: RuleVote) -> str:
    return f"rule {line.rule_id}" if line.rule_id else "the last line"


def _count_of_votes(vote: Vote, explanation: Explanation, stand_ins: StandIns) -> Iterator[Line]:
    if explanation.tie and vote.model.cut_off is None:
        yield 0, _TIE
    silent = [side.label for side in explanation.classes if not side.rules]
    hidden = {*silent[_SILENT_CLASSES_SHOWN:]}
    for side in explanation.classes:
        if side.label not in hidden:
            yield from _side(vote, side, stand_ins)
    if hidden:
        yield 1, f"No rule votes for the other {len(hidden)} classes."


def _side(vote: Vote, side: ClassSupport, stand_ins: StandIns) -> Iterator[Line]:
    chance = "" if side.probability is None else f", probability {percent(side.probability)}"
    yield 1, f"{value_text(side.label)}: support {_number(side.support)}{chance}"
    if vote.bases:
        yield 2, f"{side.base:+} as the base for every row"
    for rule in side.rules:
        yield 2, vote.voted.format(rule=rule, vote=_number(rule.vote))
        for check in rule.conditions:
            yield 3, f"{'met' if check.met else 'missed'}: {_check(check, stand_ins)}"


def _check(check: Check, stand_ins: StandIns) -> str:
    return f"{check.condition} (it is {_as_taken(check.value, stand_ins.get(check.attribute))})"


def _unknown_value(value: UnknownValue) -> str:
    return f"{value.attribute} is {_as_taken(value.value, value.stand_in)}"


def _as_taken(cell: str | None, stand_in: Value | None) -> str:
    return _shown(cell) + ("" if stand_in is None else f", taken as {value_text(stand_in)}")


def _shown(cell: str | None) -> str:
    return "missing" if cell is None else value_text(cell if len(cell) <= 40 else cell[:37] + "...")


def _number(vote: int | float) -> str:
    return str(vote) if isinstance(vote, int) else f"{vote:.6g}"
