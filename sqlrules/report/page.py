"""Assembles the report: one page that needs no other file and makes no request."""

import json
from base64 import b64encode
from collections import Counter
from collections.abc import Iterator, Sequence
from hashlib import sha256

from markupsafe import Markup

from sqlrules.algorithms import ALGORITHMS
from sqlrules.model import RuleModel, Value
from sqlrules.model.text import counted, stand_in_text, value_text
from sqlrules.model.votes import vote_of
from sqlrules.printing import printable
from sqlrules.report import shifts
from sqlrules.report.rendering import FILES, render
from sqlrules.report.rules import RuleRow, drift_of, influences, period_name, rule_rows
lazy from sqlrules.judging.evaluation import Evaluation
lazy from sqlrules.report import charts

_RULES_CHARTED = 200
_LABELS_NAMED = 5


def render_report(
    model: RuleModel, name: str | None, evaluation: Evaluation | None, scored_on: str | None
) -> str:
    """The page about `model`, and about its scores on the table `scored_on` if there are any."""
    vote, rows = vote_of(model), rule_rows(model, evaluation)
    script = _read("report.js")
    return render(
        "page.html",
        model=model,
        title=name or f"Rules for {model.target.name}",
        algorithm=ALGORITHMS[model.algorithm],
        options={key: _option_text(value) for key, value in model.origin.options.items()},
        vote=vote,
        prose=Markup(vote.prose).format(default=printable(value_text(vote.default))),
        rows=rows,
        rule_counts=Counter(rule.label for rule in model.rules),
        influences=influences(model),
        stand_ins={name: stand_in_text(found) for name, found in model.stand_ins.items()},
        evaluation=evaluation,
        scored_on=scored_on or "the table",
        cautions=list(_cautions(model, rows, evaluation)),
        drift=drift_of(rows, evaluation.periods) if evaluation and evaluation.periods else None,
        period_name=period_name,
        shifts=shifts,
        charts=_charts(rows, evaluation) if evaluation else {},
        rules_charted=_RULES_CHARTED,
        style=_read("report.css"),
        script=script,
        script_hash=Markup(b64encode(sha256(script.encode()).digest()).decode()),
    )


def _cautions(
    model: RuleModel, rows: Sequence[RuleRow], evaluation: Evaluation | None
) -> Iterator[str]:
    """What a reviewer should know before trusting the headline."""
    if not model.rules:
        yield f"The model has no rules, so it always answers {value_text(vote_of(model).default)}."
    if assumption := vote_of(model).assumption:
        yield assumption
    if model.edited:
        yield "The rules were edited after they were learned, and their numbers were recounted."
    if evaluation is None:
        return
    if evaluation.rows == model.cases and all(r.scored == r.training for r in rows):
        yield (
            "Every count equals its training count, so these look like the training rows. "
            "Expect lower scores on new rows."
        )
    flagged = evaluation.flagged
    if flagged and flagged.lift is not None and flagged.lift <= 1:
        yield "Precision is no better than that of rows flagged at random."
    # A cut-off gives up accuracy on purpose.
    if not (flagged or model.cut_off) and evaluation.accuracy <= evaluation.baseline_accuracy:
        yield "Accuracy is no better than always answering the most frequent class."
    known = set(model.labels)
    present = [score for score in evaluation.classes if score.rows]
    if unknown := [score.label for score in present if score.label not in known]:
        yield f"In the table, but unknown to the model: {_classes(unknown)}."
    unused = [s.label for s in present if s.precision is None and s.label in known]
    if unused and not flagged:
        yield f"In the table, but never predicted: {_classes(unused)}."
    if marked := sum(bool(row.flags) for row in rows):
        yield f"Marked for behaving differently than in training: {counted(marked, 'rule')}."
    if evaluation.imputed:
        text = str(evaluation.imputation)
        yield f"{text[0].upper()}{text[1:]}."
    if evaluation.unlabelled:
        left_out = counted(evaluation.unlabelled, "row")
        yield f"Not scored: {left_out} with no {model.target.name}."


def _classes(labels: Sequence[Value]) -> str:
    named = ", ".join(map(value_text, labels[:_LABELS_NAMED]))
    more = f" and {len(labels) - _LABELS_NAMED:,} more" if len(labels) > _LABELS_NAMED else ""
    return f"{'class' if len(labels) == 1 else 'classes'} {named}{more}"


def _charts(rows: Sequence[RuleRow], evaluation: Evaluation) -> dict[str, Markup]:
    drawn = {}
    if evaluation.calibration:
        drawn["calibration"] = charts.calibration_chart(evaluation.calibration)
    if evaluation.gains and evaluation.gains[0].all_cases:
        drawn["gains"] = charts.gains_chart(evaluation.gains, evaluation.flagged)
    if evaluation.periods and (evaluation.flagged is None or evaluation.flagged.rows):
        drawn["periods"] = charts.period_chart(evaluation)
    fired = [r for r in rows if r.training.coverage.part and r.scored and r.scored.coverage.part]
    fired.sort(key=lambda row: -row.training.coverage.part)
    if fired:
        drawn["precision"] = charts.precision_chart(fired[:_RULES_CHARTED])
    return drawn


def _option_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _read(name: str) -> Markup:
    return Markup((FILES / name).read_text(encoding="utf-8"))
