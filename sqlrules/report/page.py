"""Assembles the report: one page that needs no other file and makes no request."""

from __future__ import annotations

import json
from base64 import b64encode
from collections import Counter
from collections.abc import Sequence
from hashlib import sha256
from typing import TYPE_CHECKING

from markupsafe import Markup

from sqlrules.algorithms import ALGORITHMS
from sqlrules.model import RuleModel
from sqlrules.model.text import stand_in_text, value_text
from sqlrules.model.votes import vote_of
from sqlrules.printing import printable
from sqlrules.report import shifts
from sqlrules.report.drift import drift_of, period_name
from sqlrules.report.rendering import FILES, render
from sqlrules.report.rules import RuleRow, influences, rule_rows, training_rows
from sqlrules.report.scores import Scores, cautions

if TYPE_CHECKING:
    from sqlrules.judging.evaluation import Evaluation

_RULES_CHARTED = 200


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
        trained_on=training_rows(model),
        options={key: _option_text(value) for key, value in model.origin.options.items()},
        vote=vote,
        prose=Markup(vote.prose).format(default=printable(value_text(vote.default))),
        rows=rows,
        rule_counts=Counter(rule.label for rule in model.rules),
        influences=influences(model),
        stand_ins={name: stand_in_text(found) for name, found in model.stand_ins.items()},
        evaluation=evaluation,
        scored_on=scored_on or "the table",
        scores=evaluation and Scores(evaluation),
        cautions=list(cautions(model, rows, evaluation)),
        drift=drift_of(rows, evaluation.periods) if evaluation and evaluation.periods else None,
        period_name=period_name,
        shifts=shifts,
        charts=_charts(rows, evaluation) if evaluation else {},
        rules_charted=_RULES_CHARTED,
        style=_read("report.css"),
        script=script,
        script_hash=Markup(b64encode(sha256(script.encode()).digest()).decode()),
    )


def _charts(rows: Sequence[RuleRow], evaluation: Evaluation) -> dict[str, Markup]:
    # Imported here, so that notebooks and reports with no table never load the chart library.
    from sqlrules.report import charts

    drawn = {}
    if evaluation.calibration:
        drawn["calibration"] = charts.calibration_chart(evaluation.calibration)
    if evaluation.periods:
        drawn["periods"] = charts.period_chart(evaluation.periods, evaluation.accuracy)
    fired = [
        row for row in rows if row.rule.domain_size and row.scored and row.scored.coverage.part
    ]
    fired.sort(key=lambda row: -row.rule.domain_size)
    if fired:
        drawn["precision"] = charts.precision_chart(fired[:_RULES_CHARTED])
    return drawn


def _option_text(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=str)


def _read(name: str) -> Markup:
    return Markup((FILES / name).read_text(encoding="utf-8"))
