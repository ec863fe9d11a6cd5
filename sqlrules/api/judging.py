"""Opens a table and judges a model on it."""

from os import PathLike
from typing import Any

from sqlrules.api.inputs import opened_for, refuse_stale, take
from sqlrules.api.model import Model
from sqlrules.errors import InputError, OptionError
from sqlrules.judging import explanation, scoring
from sqlrules.judging.evaluation import Evaluation
from sqlrules.listener import Listener
from sqlrules.model.text import value_text
from sqlrules.model.votes import Voting
from sqlrules.sources.open import default_model_name


def evaluate(
    model: Model,
    connection: object,
    source: object,
    by: str | None,
    options: dict[str, Any],
    listener: Listener,
) -> Evaluation:
    refuse_stale(model)
    voting = take(options, Voting)
    applied = voting.applied_to(model)
    with opened_for([applied], connection, source, options, listener, labelled=True) as table:
        listener.progress("Scoring")
        period = None if by is None else table.expression(by, "--by")
        evaluation = scoring.evaluate(applied, table, voting, period)
    if evaluation.unlabelled:
        listener.note(f"left out {evaluation.unlabelled:,} row(s) with no {model.target.name}")
    evaluation.imputation.tell(listener)
    if evaluation.class_auc and len(model.classes) > scoring.CLASSES_RANKED:
        listener.note(f"the AUC is that of the {scoring.CLASSES_RANKED} most frequent classes")
    if unknown := evaluation.labels[len(model.labels) :]:
        named = ", ".join(map(value_text, unknown[:5])) + (", ..." if unknown[5:] else "")
        listener.doubt(f"the model never predicts {named}, which it did not see in training")
    return evaluation


def explain(
    model: Model,
    connection: object,
    source: object,
    limit: int,
    options: dict[str, Any],
    listener: Listener,
) -> list[explanation.Explanation]:
    refuse_stale(model)
    if limit < 1:
        raise OptionError("--limit must be 1 or more")
    voting = take(options, Voting)
    applied = voting.applied_to(model)
    with opened_for([applied], connection, source, options, listener) as table:
        explanations = explanation.explain(applied, table, voting, limit + 1)
    if not explanations:
        raise InputError(f"no row of {table.name} meets --where")
    if len(explanations) > limit:
        listener.note(f"more than {limit} rows meet --where; narrow it, or raise --limit")
    return explanations[:limit]


def report(
    model: Model, connection: object, source: object, options: dict[str, Any], listener: Listener
) -> str:
    from sqlrules.report import render_report

    refuse_stale(model)
    unknown = options.get("unknown")
    if take(options, Voting) != Voting(unknown=unknown):
        raise OptionError("a report describes the vote as it is stored; use evaluate for others")
    options["unknown"] = unknown
    if source is None:
        if any(value is not None for value in options.values()):
            raise OptionError("--where, --by, --unknown and the reading options need a TABLE")
        return render_report(model, model.name, None, None)
    scored_on = (
        default_model_name(source) if isinstance(source, str | PathLike) else "the data frame"
    )
    if options.get("where"):
        scored_on += f" where {options['where']}"
    evaluation = evaluate(model, connection, source, options.pop("by", None), options, listener)
    return render_report(model, model.name, evaluation, scored_on)
