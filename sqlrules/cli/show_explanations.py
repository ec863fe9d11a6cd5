"""Prints explanations, in words or as data."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict

from sqlrules.cli.options import Format
from sqlrules.cli.output import escape_markdown, print_json, print_rows
from sqlrules.judging.explanation import Check, ClassSupport, Explanation, RuleVote, UnknownValue
from sqlrules.model import RuleModel, Value
from sqlrules.model.cut_offs import cut_off_text
from sqlrules.model.text import conclusion_text, counted, value_text
from sqlrules.model.votes import Vote, vote_of
from sqlrules.printing import first_few, percent, printable

type Line = tuple[int, str]  # depth and text
type StandIns = Mapping[str, Value | None]  # those that one row was given, by attribute

_CELLS_SHOWN = 8
_CARDS_SHOWN = 3
_SILENT_CLASSES_SHOWN = 5
_TIE = "The largest supports are equal, so the class that was more frequent in training wins."


def print_explanations(
    model: RuleModel, explanations: Sequence[Explanation], style: Format
) -> None:
    vote = vote_of(model)
    if style is Format.json:
        print_json([asdict(explanation) for explanation in explanations])
    elif style is Format.csv:
        _print_csv(vote, explanations)
    else:
        for number, explanation in enumerate(explanations, 1):
            if number > 1:
                print()
            for depth, text in _in_words(vote, explanation, number):
                line = f"- {escape_markdown(text)}" if style is Format.markdown else printable(text)
                print("  " * depth + line)
        if vote.assumption:
            print(f"\n{vote.assumption}")


def _print_csv(vote: Vote, explanations: Sequence[Explanation]) -> None:
    """One line a vote, each with the row's reasons and its own columns."""
    reasons = max(len(explanation.reasons) for explanation in explanations)
    header = ["row", "prediction", "class", "support", "rule_id", "vote", "met", "missed"]
    header += ["imputed"] if vote.model.stand_ins else []
    header += (f"reason_{n + 1}" for n in range(reasons))
    for name in explanations[0].row:
        while name.casefold() in map(str.casefold, header):
            name = f"row_{name}"
        header.append(name)
    lines: list[Sequence[object]] = []
    for number, explanation in enumerate(explanations, 1):
        imputed = ["; ".join(map(_unknown_value, explanation.imputed))]
        texts = [reason.text for reason in explanation.reasons] + [""] * reasons
        about = [*(imputed if vote.model.stand_ins else []), *texts[:reasons]]
        lines += (
            [number, *v, *about, *explanation.row.values()] for v in _votes(vote, explanation)
        )
    print_rows(header, lines, Format.csv)


def _votes(vote: Vote, explanation: Explanation) -> Iterator[Sequence[object]]:
    """A vote with no rule is a class's base."""
    if not explanation.classes:
        yield [None] * 7
    for side in explanation.classes:
        start = [explanation.prediction, side.label, side.support]
        if vote.bases or not side.rules:
            yield [*start, None, side.base, None, None]
        for rule in side.rules:
            met, missed = (
                " AND ".join(check.condition for check in rule.conditions if check.met is state)
                for state in (True, False)
            )
            yield [*start, rule.rule_id, rule.vote, met, missed]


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
    cut_off = cut_off_text(vote.model)
    sentences = [f"Prediction: {answer}{chance}.", "" if explanation.scores else how]
    yield 0, " ".join(filter(None, [*sentences, cut_off and f"Cut-off: {cut_off}."]))
    if explanation.tie and not cut_off:
        yield 0, _TIE
    if explanation.scores:
        yield from _reasons(vote, explanation)
        yield from _scores(vote, explanation, stand_ins)
    elif explanation.line:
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


def _reasons(vote: Vote, explanation: Explanation) -> Iterator[Line]:
    if explanation.reasons:
        about = conclusion_text(vote.model, explanation.scores[0].label)
        yield 1, f"Reasons towards {about}, in points above the average row:"
    for number, reason in enumerate(explanation.reasons, 1):
        cost = "no worse than the average" if reason.points is None else f"{reason.points:+}"
        yield 2, f"{number}. {reason.text} ({cost})"


def _scores(vote: Vote, explanation: Explanation, stand_ins: StandIns) -> Iterator[Line]:
    """Of many classes, only the likeliest, the predicted and the positive."""
    chances = {side.label: side.probability for side in explanation.classes}
    shown = [*list(chances)[:_CARDS_SHOWN], explanation.prediction, vote.model.positive]
    scores = [score for score in explanation.scores if score.label in shown]
    for score in sorted(scores, key=lambda score: -score.points):
        about, chance = conclusion_text(vote.model, score.label), percent(chances[score.label])
        yield 1, f"Points for {about}: {score.points:+}, a probability of {chance}"
        lines = [n for n in score.lines if n.points or not n.values or len(explanation.scores) == 1]
        width = max(len(f"{line.points:+}") for line in lines)
        for line in lines:
            values = [_as_taken(cell, stand_ins.get(name)) for name, cell in line.values.items()]
            own = f" ({'they are' if values[1:] else 'it is'} {' and '.join(values)})"
            yield 2, f"{line.points:+{width}}  {line.text}{own if values else ''}"
    if hidden := len(explanation.scores) - len(scores):
        yield 1, f"Less likely: {counted(hidden, 'other class', 'other classes')}."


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
    name = f"rule {line.rule_id}" if line.rule_id else "the last line"
    return f"{name} (kept)" if line.kept else name


def _count_of_votes(vote: Vote, explanation: Explanation, stand_ins: StandIns) -> Iterator[Line]:
    silent = [side.label for side in explanation.classes if not side.rules]
    hidden = {*silent[_SILENT_CLASSES_SHOWN:]}
    for side in explanation.classes:
        if side.label not in hidden:
            yield from _side(vote, side, stand_ins)
    if hidden:
        yield 1, f"No rule votes for the other {len(hidden)} classes."


def _side(vote: Vote, side: ClassSupport, stand_ins: StandIns) -> Iterator[Line]:
    yield 1, f"{value_text(side.label)}: support {_number(side.support)}"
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
