"""What the page adds to an evaluation: baselines, the worst mistakes, and cautions."""

from __future__ import annotations

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sqlrules.model import RuleModel, Value
from sqlrules.model.text import counted, value_text
from sqlrules.model.votes import vote_of
from sqlrules.report.rules import RuleRow, training_rows

if TYPE_CHECKING:
    from sqlrules.judging.evaluation import Evaluation

_LARGEST_MATRIX = 26
_MISTAKES_SHOWN = 25
_LABELS_NAMED = 5


@dataclass(frozen=True)
class Scores:
    evaluation: Evaluation

    @property
    def majority(self) -> Value:
        return max(self.evaluation.classes, key=lambda score: score.rows).label

    @property
    def baseline_log_loss(self) -> float:
        """Of giving every row the table's own class shares."""
        rows = self.evaluation.rows
        return sum(
            c.rows / rows * math.log(rows / c.rows) for c in self.evaluation.classes if c.rows
        )

    @property
    def has_matrix(self) -> bool:
        return len(self.evaluation.labels) <= _LARGEST_MATRIX

    @property
    def mistakes(self) -> list[tuple[Value, Value, int, float]]:
        """The most frequent: actual, predicted, rows, and their share of the actual class."""
        sizes = {score.label: score.rows for score in self.evaluation.classes}
        worst = self.evaluation.mistakes[:_MISTAKES_SHOWN]
        return [(actual, predicted, n, n / sizes[actual]) for actual, predicted, n in worst]

    @property
    def matching(self) -> list[tuple[str, int]]:
        found = self.evaluation.matching
        return [
            ("Complete match, right", found.complete_right),
            ("Complete match, wrong", found.complete_wrong),
            ("Partial match, right", found.partial_right),
            ("Partial match, wrong", found.partial_wrong),
            ("Unclassified", found.unclassified),
        ]


def cautions(
    model: RuleModel, rows: Sequence[RuleRow], evaluation: Evaluation | None
) -> Iterator[str]:
    """What a reviewer should know before trusting the headline."""
    if not model.rules:
        yield f"The model has no rules, so it always answers {value_text(vote_of(model).default)}."
    if model.edited:
        yield "The rules were edited after they were learned, and their numbers were recounted."
    if evaluation is None:
        return
    if evaluation.rows == training_rows(model) and all(r.scored == r.training for r in rows):
        yield (
            "Every count equals its training count, so these look like the training rows. "
            "Expect lower scores on new rows."
        )
    if evaluation.accuracy <= evaluation.baseline_accuracy:
        yield "Accuracy is no better than always answering the most frequent class."
    known = set(model.labels)
    present = [score for score in evaluation.classes if score.rows]
    if unknown := [score.label for score in present if score.label not in known]:
        yield f"In the table, but unknown to the model: {_classes(unknown)}."
    if unused := [s.label for s in present if s.precision is None and s.label in known]:
        yield f"In the table, but never predicted: {_classes(unused)}."
    if flagged := sum(bool(row.flags) for row in rows):
        yield f"Flagged for behaving differently than in training: {counted(flagged, 'rule')}."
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
