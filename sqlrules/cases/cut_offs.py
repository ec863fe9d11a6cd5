"""Chooses a model's positive class and its cut-off, as the options of `learn` ask."""

import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from fractions import Fraction
from itertools import count
from typing import Any

from sqlrules.cases.profile import Training
from sqlrules.compiler.classifier import Classifier
from sqlrules.engines.connect import open_workspace
from sqlrules.engines.table import Table
from sqlrules.engines.workspace import Workspace
from sqlrules.errors import InputError, OptionError, flag_of
from sqlrules.listener import Listener
from sqlrules.model import Rule, RuleModel, format_value
from sqlrules.model.cut_offs import (
    class_at_cut_off,
    cut_off_text,
    line_probabilities,
    rarer_class,
    rarer_note,
    with_classes_at_cut_off,
)
from sqlrules.model.lists import line_name
from sqlrules.model.text import value_text
from sqlrules.model.votes import Voting, vote_of
from sqlrules.options import CUT_OFF_OPTIONS, Options
from sqlrules.printing import percent
from sqlrules.queries import load_sql
from sqlrules.syntax import nodes

_RECORDED = ("positive", "cut_off")
_SCORES = {"probability": "DOUBLE", "n": "BIGINT"}


def with_positive(options: Options, training: Training, listener: Listener) -> Options:
    """The options with `positive` as the class's own label, if any of them needs one."""
    if options.only_class is not None:
        return options
    given = options.given()
    needing = [flag_of(name) for name in (*CUT_OFF_OPTIONS, "monotone") if name in given]
    fixed_cut_off(options)  # a bad one is refused before the search
    if needing and len(training.classes) == 1:
        raise InputError(f"{needing[0]} needs two classes, and {training.table.name} has one")
    if options.positive is not None:
        return replace(options, positive=training.class_named(options.positive))
    if not needing:
        return options
    positive = rarer_class(training.classes, needing[0])
    listener.note(rarer_note(positive, needing[0]))
    return replace(options, positive=positive)


def fixed_cut_off(options: Options) -> float | None:
    """That of `--threshold`, or the one at which a miss and a false alarm are equally dear."""
    if options.cost is None:
        return options.threshold
    if options.balanced:
        raise OptionError(
            "--cost needs true probabilities, which --balanced does not give; drop one"
        )
    miss, colon, alarm = str(options.cost).partition(":")
    try:
        costs = Fraction(miss), Fraction(alarm if colon else 1)
        cut_off = float(costs[1] / sum(costs)) if min(costs) > 0 else 0
    except ValueError, ZeroDivisionError:
        cut_off = 0
    if not cut_off:
        raise OptionError(
            "--cost is that of a miss and that of a false alarm, both above 0, such as 5:1, "
            f"not {options.cost}"
        )
    return cut_off


def with_cut_off(
    model: RuleModel, options: Options, table: Table, listener: Listener | None = None
) -> RuleModel:
    """The model with the positive class and the cut-off that resolved options ask for.

    `table` has the labelled rows that the model was counted on.
    """
    model = replace(model, positive=options.positive)
    cut_off, budget = fixed_cut_off(options), options.budget
    if model.positive is None or not (cut_off or budget):
        return model
    with _scores(model, table) as workspace:
        model = _moved(model, _within(budget, workspace) if budget else cut_off)
        if listener:
            _tell(model, budget, workspace, listener)
    return model


def _tell(model: RuleModel, budget: float | None, workspace: Workspace, listener: Listener) -> None:
    share = _share(model, workspace)
    ((top, tied),) = workspace.fetch(
        "SELECT probability, sum(n) / sum(sum(n)) OVER () FROM scores WHERE n > 0"
        " GROUP BY probability ORDER BY probability DESC LIMIT 1"
    )
    fact = f"{cut_off_text(model)}, which {percent(share)} of the training rows reach"
    if not budget and not share:
        listener.doubt(f"{fact}: their highest is {percent(top)}")
    elif not share:
        listener.doubt(
            f"{percent(tied)} of the training rows share the highest probability, {percent(top)}, "
            "so none is predicted positive within --budget; raise it, or use --class"
        )
    elif budget and share > budget:
        listener.doubt(
            f"no cut-off meets --budget: {percent(share)} of the training rows are certain to be "
            "positive, or a kept rule says so"
        )
    elif budget and share < budget / 2:
        listener.doubt(
            f"{fact}; the next lower probability has too many rows for --budget, "
            "and --class can make more of it"
        )
    else:
        listener.note(fact)


def _moved(model: RuleModel, cut_off: float | None) -> RuleModel:
    """The model with this cut-off. A list holds it in its lines' classes."""
    model = replace(model, cut_off=cut_off)
    return with_classes_at_cut_off(model) if vote_of(model).is_ordered else model


def record_of(model: RuleModel) -> dict[str, Any]:
    """What a model's recorded options hold of both, so that `recount` can tell an edit."""
    positive = None if model.positive is None else format_value(model.positive)
    pairs = zip(_RECORDED, (positive, model.cut_off), strict=True)
    return {key: value for key, value in pairs if value is not None}


def recounted_cut_off(
    model: RuleModel, table: Table, record: Mapping[str, Any], listener: Listener, *, refit: bool
) -> tuple[RuleModel, Mapping[str, Any]]:
    """A model that was just counted on `table`, and the record of its options.

    A cut-off that was edited, or whose class was, takes the place of the option that set it.
    Otherwise only a refit moves a prediction, and it meets a budget anew.
    """
    vote, budget = vote_of(model), record.get("budget")
    if model.positive is not None and (vote.flags_one_class or not vote.gives_probabilities):
        raise InputError("an exact or --class model has no positive class or cut-off; remove them")
    recorded = {key: record[key] for key in _RECORDED if key in record}
    record = {key: value for key, value in record.items() if key not in _RECORDED}
    if model.cut_off is None and "cut_off" not in recorded:
        return model, {**record, **record_of(model)}
    if recorded != record_of(model):
        record = {key: value for key, value in record.items() if key not in CUT_OFF_OPTIONS}
        model = _moved(model, model.cut_off)
        listener.note(cut_off_text(model) or "the model has no cut-off now")
    elif refit and budget:
        options = Options(positive=model.positive, budget=budget)
        model = with_cut_off(model, options, table, listener)
    elif refit:
        model = _moved(model, model.cut_off)
    else:
        _note_misfits(model, table, budget, listener)
    return model, {**record, **record_of(model)}


def _note_misfits(model: RuleModel, table: Table, budget: float | None, listener: Listener) -> None:
    for line in model.lines if vote_of(model).is_ordered else ():
        if (due := class_at_cut_off(model, line)) != line.label:
            listener.note(
                f"{line_name(model, line)} answers {value_text(line.label)}, but the cut-off "
                f"gives {value_text(due)}; --refit would change it"
            )
    if budget:
        with _scores(model, table) as workspace:
            share = _share(model, workspace)
        if share > budget:
            listener.doubt(
                f"{percent(share)} of the rows reach the cut-off, which is over the budget of "
                f"{percent(budget)}; --refit would meet it"
            )


@contextmanager
def _scores(model: RuleModel, table: Table) -> Iterator[Workspace]:
    """A workspace whose table `scores` has the rows by their probability of the positive class."""
    with open_workspace(table.engine) as workspace:
        if vote_of(model).is_ordered:
            # Its lines are counted already.
            workspace.create("scores", _SCORES)
            chances = [_score(model, line) for line in model.lines]
            rows = [line.domain_size for line in model.lines]
            workspace.run("INSERT INTO scores SELECT unnest($1), unnest($2)", [chances, rows])
        else:
            classifier = Classifier.over(table, model, Voting())
            score = {"probability": classifier.probability(model.labels.index(model.positive))}
            scored = classifier.select(score, table.from_clause(), {"count": table.rows()})
            table.engine.pull(nodes.counted(scored, score, "count"), workspace, "scores", _SCORES)
        yield workspace


def _score(model: RuleModel, line: Rule) -> float:
    """No cut-off moves a kept rule."""
    assert model.positive is not None
    if line.kept:
        return float(line.label == model.positive)
    return line_probabilities(model, line)[model.positive]


def _share(model: RuleModel, workspace: Workspace) -> float:
    query = "SELECT sum(if(probability >= $1, n, 0)) / sum(n) FROM scores"
    return float(workspace.fetch(query, [model.cut_off])[0][0])


def _within(budget: float, workspace: Workspace) -> float:
    """A short number in the gap, and so far inside it that no engine's rounding matters."""
    gaps = workspace.fetch(load_sql("cases/budget"), [budget])
    if not gaps:
        return 1.0
    ((below, above),) = gaps
    margin = (above - below) / 100
    steps = (Fraction(1, 10**places) for places in count(1))
    numbers = (math.ceil(Fraction(below + margin) / step) * step for step in steps)
    return next(float(number) for number in numbers if number < above - margin)
