"""The numbers of a fixed list, from one pass over a table: counts, classes and probabilities."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from sqlrules.cases.counts import Firings, pull_decisions, read_labels
from sqlrules.cases.evidence import Evidence, evidence_as_learned, read_evidence
from sqlrules.engines.connect import open_workspace
from sqlrules.engines.table import Table
from sqlrules.engines.workspace import Workspace
from sqlrules.learners.ordered.probabilities import Array, estimate, estimate_flagged, listed
from sqlrules.listener import Listener
from sqlrules.model import Outcome, Rule, RuleModel, Value
from sqlrules.model.lists import line_name
from sqlrules.model.text import value_text
from sqlrules.syntax.nodes import Node


class LineCounts:
    """The rows that each line decides, with stand-ins applied as classifying applies them.

    `rows`, `evidence` (in rows) and `importance` (on one scale for all classes) are arrays by line
    and by class, in the model's orders. The last line is last, whether or not the model has one.
    """

    def __init__(
        self,
        model: RuleModel,
        evidence: Evidence,
        workspace: Workspace,
        firings: Firings | None = None,
    ) -> None:
        """A one-class model's `firings`, if they are at hand, spare the pass over the table."""
        model = _with_last_line(model)
        self.alone: dict[int, tuple[int, int]] = {}  # see `Outcome.alone`, by rule id
        if model.only_class is None:
            pull_decisions(model, evidence.table, workspace, _sums(evidence))
        else:
            firings = firings or firings_of(model, evidence, workspace)
            firings.decide(model.rules)
            own = firings.counts()[None]
            self.alone = {r.id: (own.strength[r.id], own.domain_size[r.id]) for r in model.rules}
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


def firings_of(model: RuleModel, evidence: Evidence, workspace: Workspace) -> Firings:
    return Firings(model, evidence.table, workspace, sums=_sums(evidence))


def _sums(evidence: Evidence) -> dict[str, Node]:
    if evidence.is_plain:
        return {}
    return {"mass": evidence.mass(capped=False), "importance": evidence.importance()}


def fitted(
    model: RuleModel, counts: LineCounts, *, balanced: bool, relabel: bool = True
) -> RuleModel:
    """The list with all its numbers and, with `relabel`, the best class for each line's rows."""
    model, worth = _with_last_line(model), counts.worth(balanced=balanced)
    labels, places = model.labels, {label: k for k, label in enumerate(model.labels)}
    answers = [
        places[_best_class(model, line, earned) if relabel else line.label]
        for line, earned in zip(model.lines, worth, strict=True)
    ]
    evidence = counts.evidence.sum(axis=1)
    if model.only_class is None:
        chances = estimate(worth, evidence, model.lines, answers)
    else:
        chances = estimate_flagged(worth, evidence, model)
    lines = []
    for place, (line, answer) in enumerate(zip(model.lines, answers, strict=True)):
        rows = counts.rows[place]
        cases = {labels[k]: int(rows[k]) for k in np.flatnonzero(rows)}
        probabilities = listed(chances[place], rows, answer, labels)
        outcome = Outcome(cases, probabilities, counts.alone.get(line.id))
        counted = int(rows[answer]), int(counts.decided[place])
        labelled = Rule(line.id, labels[answer], line.conditions, *counted, kept=line.kept)
        lines.append(_with_outcome(labelled, outcome, len(labels)))
    totals = zip(model.classes, counts.rows.sum(axis=0), strict=True)
    classes = tuple(replace(concept, cases=int(n)) for concept, n in totals)
    return replace(model, classes=classes).with_lines(lines)


def _best_class(model: RuleModel, line: Rule, earned: Array) -> Value:
    """A kept rule has its own. In a one-class model, every rule flags and no other line does."""
    flagged = model.only_class
    if line.kept or (flagged is not None and line is not model.last_line):
        return line.label
    if flagged is not None:
        return model.labels[np.where([k == flagged for k in model.labels], -1, earned).argmax()]
    return model.labels[earned.argmax()] if earned.any() else line.label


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
    if judged and model.cut_off is None:
        _note_better_classes(model, counts.worth(balanced=balanced), listener)
    counted = fitted(model, counts, balanced=balanced, relabel=False)
    if anew:
        return counted
    return counted.with_lines(
        _with_outcome(
            line, replace(line.outcome, probabilities=old.probabilities), len(model.classes)
        )
        for line, old in zip(counted.lines, kept, strict=True)
        if line.outcome
    )


def _note_better_classes(model: RuleModel, worth: Array, listener: Listener) -> None:
    for line, earned in zip(model.lines, worth, strict=True):
        best = _best_class(model, line, earned)
        if earned[model.labels.index(line.label)] < earned[model.labels.index(best)]:
            better = value_text(best)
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


def with_rules(model: RuleModel, rules: Sequence[Rule]) -> RuleModel:
    """Each has its place as its id."""
    return replace(model, rules=tuple(replace(r, id=i) for i, r in enumerate(rules, start=1)))
