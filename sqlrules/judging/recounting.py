"""Brings an edited model's numbers up to date."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from sqlrules.cases.counts import count_rules
from sqlrules.engines.connect import open_workspace
from sqlrules.engines.table import Table
from sqlrules.errors import InputError
from sqlrules.listener import Listener
from sqlrules.model import Origin, RuleModel
from sqlrules.model.rules import IMPORTED
from sqlrules.model.votes import vote_of
from sqlrules.syntax import nodes

_FIRST = "the rules came from "


def recount(
    model: RuleModel, table: Table, options: Mapping[str, Any], listener: Listener, *, refit: bool
) -> RuleModel:
    """The model with its counts from the table, and `options` as its record."""
    vote = vote_of(model)
    counted = _count(vote.to_recount(refit=refit), table)
    if vote.uses_stand_ins:
        counted = _fit(counted, table, refit=refit)
    for rule in counted.rules:
        if not rule.domain_size:
            listener.note(f"rule {rule.id} matches no row of {table.name}")
    rows = sum(concept.cases for concept in counted.classes)
    origin = replace(model.origin, source=table.name, rows=rows, options=options)
    if counted == model and not model.stale and origin == model.origin:
        return model
    record = f"{'weights refitted' if refit else 'recounted'} on {table.name} ({rows:,} rows)"
    notes = [note for note in model.origin.notes if note != record]
    if origin != model.origin and not any(note.startswith(_FIRST) for note in notes):
        notes += _first_origin(model.origin)
    origin = replace(origin, notes=(*notes, record))
    return replace(counted, edited=model.edited or model.stale, stale=False, origin=origin)


def _first_origin(origin: Origin) -> list[str]:
    where = f" where {origin.options['where']}" if origin.options.get("where") else ""
    rows = f" ({origin.rows:,} rows)" if origin.rows else ""
    return [f"{_FIRST}{origin.source}{where}{rows}"] if origin.source else []


def _fit(model: RuleModel, table: Table, *, refit: bool) -> RuleModel:
    from sqlrules.learners import weighted

    label = table.unqualified.label(table.column(model.target.name))
    table = table.where(nodes.negate(nodes.is_null(label)))
    model = weighted.with_stand_ins(model, table, anew=refit)
    if not refit:
        return model
    options = model.origin.options
    weight, group = options.get("weight"), options.get("group")
    return weighted.refit(
        model, table, weight=weight, group=group, balanced=bool(options.get("balanced"))
    )


def _count(model: RuleModel, table: Table) -> RuleModel:
    with open_workspace(table.engine) as workspace:
        counts = count_rules(model, table, workspace).get(None)
    if counts is None or not counts.cases.keys() & {*model.labels}:
        raise InputError(f"no row of {table.name} has a {model.target.name} that the model knows")
    classes: list[Any] = [replace(c, cases=counts.cases[c.label]) for c in model.classes]
    if model.algorithm != IMPORTED:
        classes.sort(key=lambda concept: (-concept.cases, concept.label))
    rules = (
        replace(rule, strength=counts.strength[rule.id], domain_size=counts.domain_size[rule.id])
        for rule in model.rules
    )
    return replace(model, classes=tuple(classes), rules=tuple(rules))
