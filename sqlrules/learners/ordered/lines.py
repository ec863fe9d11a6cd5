"""The numbers of a fixed list, from one pass over a table: counts, classes and probabilities."""

from dataclasses import replace

import numpy as np

from sqlrules.cases.counts import pull_decisions, read_labels
from sqlrules.cases.evidence import Evidence, evidence_as_learned, read_evidence
from sqlrules.engines.connect import open_workspace
from sqlrules.engines.table import Table
from sqlrules.engines.workspace import Workspace
from sqlrules.learners.ordered.probabilities import Array, estimate, listed
from sqlrules.listener import Listener
from sqlrules.model import Outcome, Rule, RuleModel
from sqlrules.model.lists import line_name
from sqlrules.model.text import value_text


class LineCounts:
    """The rows that each line decides, with stand-ins applied as classifying applies them.

    `rows`, `evidence` (in rows) and `importance` (on one scale for all classes) are arrays by line
    and by class, in the model's orders. The last line is last, whether or not the model has one.
    """

    def __init__(self, model: RuleModel, evidence: Evidence, workspace: Workspace) -> None:
        model = _with_last_line(model)
        sums = {"mass": evidence.mass(capped=False), "importance": evidence.importance()}
        pull_decisions(model, evidence.table, workspace, {} if evidence.is_plain else sums)
        # One more column takes the classes that the model does not know.
        places = {label: k for k, label in enumerate(model.labels)}
        texts = read_labels(workspace, "decisions", model)
        totals = np.zeros((3, len(model.lines), len(places) + 1))
        measures = "n, n, n" if evidence.is_plain else "n, mass, importance"
        for text, line, *amounts in workspace.fetch(
            f"SELECT label, line, {measures} FROM decisions WHERE label IS NOT NULL ORDER BY ALL"
        ):
            totals[:, line - 1, places.get(texts[text], -1)] += [n or 0 for n in amounts]
        self.decided: Array = totals[0].sum(axis=1)  # each line's rows, of any class
        self.rows: Array = totals[0, :, :-1]
        self.evidence: Array = totals[1, :, :-1] / evidence.unit
        self.importance: Array = totals[2, :, :-1] * [*map(evidence.class_weight, model.labels)]

    def worth(self, *, balanced: bool) -> Array:
        """What each answer would earn on each line."""
        worth = self.importance if self.importance.any() else self.rows
        totals = worth.sum(axis=0)
        return worth / np.where(totals > 0, totals, 1) if balanced else worth


def fitted(
    model: RuleModel, counts: LineCounts, *, balanced: bool, relabel: bool = True
) -> RuleModel:
    """The list with all its numbers and, with `relabel`, the best class for each line's rows."""
    model, worth = _with_last_line(model), counts.worth(balanced=balanced)
    labels, places = model.labels, {label: k for k, label in enumerate(model.labels)}
    answers = [
        int(earned.argmax()) if relabel and earned.any() else places[line.label]
        for line, earned in zip(model.lines, worth, strict=True)
    ]
    chances = estimate(worth, counts.evidence.sum(axis=1), model.lines, answers)
    lines = []
    for place, (line, answer) in enumerate(zip(model.lines, answers, strict=True)):
        rows = counts.rows[place]
        cases = {labels[k]: int(rows[k]) for k in np.flatnonzero(rows)}
        outcome = Outcome(cases, listed(chances[place], rows, answer, labels))
        counted = int(rows[answer]), int(counts.decided[place])
        labelled = Rule(line.id, labels[answer], line.conditions, *counted)
        lines.append(_with_outcome(labelled, outcome, len(labels)))
    totals = zip(model.classes, counts.rows.sum(axis=0), strict=True)
    classes = tuple(replace(concept, cases=int(n)) for concept, n in totals)
    return replace(model, classes=classes).with_lines(lines)


def _with_outcome(line: Rule, outcome: Outcome, classes: int) -> Rule:
    return replace(line, outcome=outcome, weight=outcome.supports(classes).get(line.label, 0))


def refit(model: RuleModel, table: Table) -> RuleModel:
    """Each line's class and probabilities anew, from labelled rows."""
    counts = _count(model, evidence_as_learned(model, table))
    return fitted(model, counts, balanced=_is_balanced(model))


def recount(model: RuleModel, table: Table, listener: Listener) -> RuleModel:
    """New counts for the same classes. Probabilities are new only if a line lacks them."""
    balanced, weight = _is_balanced(model), model.origin.options.get("weight")
    kept = [line.outcome for line in model.lines if line.outcome]
    anew = len(kept) < len(model.lines)
    # Counts alone need no weights, but without them no line's class can be judged.
    judged = anew or not weight or any(column.name == weight for column in table.columns)
    if anew:
        evidence = evidence_as_learned(model, table)
    else:
        evidence = read_evidence(
            table, model.target, (), None, weight=weight if judged else None, group=None
        )
    counts = _count(model, evidence)
    if judged:
        _note_better_classes(model, counts.worth(balanced=balanced), listener)
    counted = fitted(model, counts, balanced=balanced, relabel=False)
    if anew:
        return counted
    return counted.with_lines(
        _with_outcome(line, replace(old, cases=line.outcome.cases), len(model.classes))
        for line, old in zip(counted.lines, kept, strict=True)
        if line.outcome
    )


def _note_better_classes(model: RuleModel, worth: Array, listener: Listener) -> None:
    for line, earned in zip(model.lines, worth, strict=True):
        if earned[model.labels.index(line.label)] < earned.max():
            better = value_text(model.labels[earned.argmax()])
            listener.note(
                f"{line_name(model, line)} answers {value_text(line.label)}, but {better} is the "
                "better answer for its rows; --refit would change it"
            )


def _count(model: RuleModel, evidence: Evidence) -> LineCounts:
    with open_workspace(evidence.table.engine) as workspace:
        return LineCounts(model, evidence, workspace)


def _is_balanced(model: RuleModel) -> bool:
    return bool(model.origin.options.get("balanced"))


def _with_last_line(model: RuleModel) -> RuleModel:
    return model if model.last_line else replace(model, last_line=Rule(0, model.labels[0], ()))
