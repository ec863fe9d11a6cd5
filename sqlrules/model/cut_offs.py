"""The positive class, and what a cut-off on its probability makes of a prediction."""

import math
from bisect import bisect_left
from collections.abc import Mapping
from dataclasses import replace

from sqlrules.errors import OptionError
from sqlrules.model.rules import WEIGHT_SCALE, Concept, Rule, RuleModel
from sqlrules.model.text import conclusion_text, counted, value_text
from sqlrules.model.values import Value

# PostgreSQL raises where EXP underflows, at about -745.
LARGEST_LEAD = 700 * WEIGHT_SCALE


def positive_class(model: RuleModel) -> Value | None:
    """The class that the model is about, if it was told."""
    return model.only_class if model.positive is None else model.positive


def scored_class(model: RuleModel) -> Value | None:
    """The class of its points, reasons and gains: the one it was told, or the rarer of two."""
    told = positive_class(model)
    if told is not None or len(model.classes) != 2:
        return told
    return _rarest(model.classes) if model.once_rarer is None else model.once_rarer


def with_scored_class_of(before: RuleModel, model: RuleModel) -> RuleModel:
    """New counts must not reverse the sign of a score that is in use."""
    model, label = replace(model, once_rarer=None), scored_class(before)
    is_reversed = before.cases and label != scored_class(model)
    return replace(model, once_rarer=label) if is_reversed else model


def reasons_class(model: RuleModel) -> Value:
    label = scored_class(model)
    return rarer_class(model.classes, "--reasons") if label is None else label


def rarer_class(classes: tuple[Concept, ...], option: str) -> Value:
    """The positive class of an option that was given none."""
    if len(classes) != 2:
        raise OptionError(
            f"{option} needs a positive class, and the target has "
            f"{counted(len(classes), 'class', 'classes')}; name it with --positive when learning"
        )
    return _rarest(classes)


def _rarest(classes: tuple[Concept, ...]) -> Value:
    """Of equal ones, the last."""
    return min(reversed(classes), key=lambda concept: concept.cases).label


def rarer_note(label: Value, option: str, *, still: bool = True) -> str:
    which = "the rarer class" if still else "the class that was rarer in training"
    return (
        f"{option} takes {which}, {value_text(label)}, as the positive one; "
        "learn with --positive to choose"
    )


def least_lead(cut_off: float) -> int:
    """Of two classes, the positive one reaches the cut-off if its support leads by this much.

    >>> least_lead(0.5), least_lead(1 / 6)
    (0, -160)
    """

    def probability(lead: int) -> float:
        odds = math.exp(-abs(lead) / WEIGHT_SCALE)
        return (odds if lead < 0 else 1) / (1 + odds)

    leads = range(-LARGEST_LEAD, LARGEST_LEAD)
    return leads[bisect_left(leads, cut_off, key=probability)]


def predicted(model: RuleModel, probabilities: Mapping[Value, float]) -> Value:
    """The answer for a row that has these probabilities, one for each class."""
    labels, positive = model.labels, model.positive
    if model.cut_off is not None and positive is not None:
        if probabilities[positive] >= model.cut_off or len(labels) == 1:
            return positive
        labels = tuple(label for label in labels if label != positive)
    return max(labels, key=probabilities.__getitem__)


def line_probabilities(model: RuleModel, line: Rule) -> dict[Value, float]:
    """Those of a counted line of a list, for every class."""
    assert line.outcome
    rest = line.outcome.rest(len(model.classes))
    return {label: line.outcome.probabilities.get(label, rest) for label in model.labels}


def class_at_cut_off(model: RuleModel, line: Rule) -> Value:
    """What a counted line of a list should answer. A kept rule's class is its author's."""
    return line.label if line.kept else predicted(model, line_probabilities(model, line))


def with_classes_at_cut_off(model: RuleModel) -> RuleModel:
    """A counted list in which each line answers as its probabilities and the cut-off say."""

    def answering(line: Rule) -> Rule:
        assert line.outcome
        label = class_at_cut_off(model, line)
        support = line.outcome.supports(len(model.classes)).get(label, 0)
        return replace(line, label=label, strength=line.outcome.cases.get(label, 0), weight=support)

    return model.with_lines(map(answering, model.lines))


def cut_off_text(model: RuleModel) -> str:
    """A clause that gives the cut-off; empty if there is none."""
    if model.cut_off is None or model.positive is None:
        return ""
    answer = conclusion_text(model, model.positive)
    return f"{answer} is predicted from a probability of {model.cut_off * 100:.4g}% up"
