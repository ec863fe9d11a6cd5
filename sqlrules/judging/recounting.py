"""Brings an edited model's numbers up to date."""

from collections.abc import Mapping
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any

from sqlrules import tuning
from sqlrules.algorithms import ALGORITHMS
from sqlrules.cases.counts import count_rules, with_counts
from sqlrules.cases.cut_offs import recounted_cut_off
from sqlrules.cases.profile import with_untidy
from sqlrules.cases.special import with_codes_out_of_ranges
from sqlrules.cases.stand_ins import replace_stand_ins, with_stand_ins
from sqlrules.compiler.as_written import with_true_wording
from sqlrules.engines.connect import open_workspace
from sqlrules.engines.table import Table
from sqlrules.errors import InputError
from sqlrules.judging.scoring import evaluate
from sqlrules.listener import Listener
from sqlrules.model import Origin, RuleModel
from sqlrules.model.cut_offs import with_scored_class_of
from sqlrules.model.lists import line_name
from sqlrules.model.text import value_text
from sqlrules.model.votes import Voting, vote_of
from sqlrules.syntax import nodes

_FIRST = "the rules came from "


def recount(
    model: RuleModel, table: Table, options: Mapping[str, Any], listener: Listener, *, refit: bool
) -> RuleModel:
    """The model with its counts from the table, and `options` as its record."""
    vote = vote_of(model)
    ready = with_true_wording(vote.to_recount(refit=refit), listener)
    ready = with_codes_out_of_ranges(ready, listener)
    if any(old.id != new.id for old, new in zip(model.rules, ready.rules, strict=False)):
        listener.note("numbered the rules from 1 again, in the same order")
    if not refit and _has_edited_support(model):
        listener.doubt(
            "a list's weights follow from its probabilities, so the edited ones were overwritten; "
            "change a rule's class or position, or learn with --algorithm weighted"
        )
    counted = _count(ready, table)
    label = table.unqualified.label(table.column(model.target.name))
    labelled = table.where(nodes.is_given(label))
    if vote.uses_stand_ins:
        counted = with_stand_ins(counted, labelled, anew=refit)
    if vote.uses_stand_ins and not refit:
        for name, stand_in in counted.stand_ins.items():
            if not stand_in.for_missing and model.attribute[name].stand_in is None:
                counted = _filling_missing(counted, name, labelled)
    if refit:
        counted = resolve_name(ALGORITHMS[model.algorithm].refit)(counted, labelled)
    else:
        counted = _completed(counted, labelled, listener)
    counted, options = recounted_cut_off(counted, labelled, options, listener, refit=refit)
    if vote.gives_probabilities:
        counted = with_scored_class_of(model, counted)
        if counted.once_rarer is not None and model.once_rarer is None:
            listener.note(
                f"the score is still that of {value_text(counted.once_rarer)}, "
                "which is no longer the rarer class"
            )
    if vote.expressions:
        counted = with_untidy(counted, labelled)
    for before, line in zip(ready.lines, counted.lines, strict=True):
        name = line_name(counted, line)
        if line.label != before.label:
            was = value_text(before.label)
            listener.note(f"{name} now answers {value_text(line.label)}, in place of {was}")
        if not line.domain_size:
            listener.note(f"{name} {vote.covers} no row of {table.name}")
    origin = replace(model.origin, source=table.name, rows=counted.cases, options=options)
    if counted == model and not model.stale and origin == model.origin:
        return model
    done = f"{vote.fitted} refitted" if refit else "recounted"
    record = f"{done} on {table.name} ({counted.cases:,} rows)"
    notes = [note for note in model.origin.notes if note != record]
    if origin != model.origin and not any(note.startswith(_FIRST) for note in notes):
        notes += _first_origin(model.origin)
    origin = replace(origin, notes=(*notes, record))
    return replace(counted, edited=model.edited or model.stale, stale=False, origin=origin)


def _has_edited_support(model: RuleModel) -> bool:
    """An outcome is kept by id, so it is a line's own only while their counts agree."""
    return model.stale and any(
        line.weight != line.outcome.supports(len(model.classes)).get(line.label, 0)
        for line in model.lines
        if line.outcome
        and line.outcome.cases.get(line.label) == line.strength
        and sum(line.outcome.cases.values()) == line.domain_size
    )


def _completed(model: RuleModel, table: Table, listener: Listener) -> RuleModel:
    """With what else the model's algorithm works out, once the stand-ins are settled."""
    complete = ALGORITHMS[model.algorithm].recount
    return resolve_name(complete)(model, table, listener) if complete else model


def _first_origin(origin: Origin) -> list[str]:
    where = f" where {origin.options['where']}" if origin.options.get("where") else ""
    rows = f" ({origin.rows:,} rows)" if origin.rows else ""
    return [f"{_FIRST}{origin.source}{where}{rows}"] if origin.source else []


def _filling_missing(model: RuleModel, name: str, table: Table) -> RuleModel:
    """Let missing values take a new stand-in, unless the rules clearly know better.

    This table's missing values do not show that training had any.
    """
    stand_ins = {a.name: a.stand_in for a in model.attributes if a.stand_in}
    stand_ins[name] = replace(stand_ins[name], for_missing=True)
    filling = replace_stand_ins(model, stand_ins)
    if not filling.stand_ins[name].for_missing:
        return model  # a rule names the missing value
    missing = table.where(nodes.is_null(table.unqualified.value(table.column(name))))
    before, after = (
        evaluate(_completed(each, table, Listener()), missing, Voting())
        for each in (model, filling)
    )
    lost = ((after.log_loss or 0) - (before.log_loss or 0)) * before.rows
    return filling if lost < tuning.FEW_MISSING_NATS else model


def _count(model: RuleModel, table: Table) -> RuleModel:
    with open_workspace(table.engine) as workspace:
        counts = count_rules(model, table, workspace)
    if counts is None or not counts.cases.keys() & {*model.labels}:
        raise InputError(f"no row of {table.name} has a {model.target.name} that the model knows")
    model = with_counts(model, counts)
    if model.imported:
        return model
    return replace(model, classes=tuple(sorted(model.classes, key=lambda c: (-c.cases, c.label))))
