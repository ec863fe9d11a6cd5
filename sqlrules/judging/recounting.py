"""Brings an edited model's numbers up to date."""

from dataclasses import replace
from typing import Any

from sqlrules.engines.table import Table
from sqlrules.errors import InputError, OptionError
from sqlrules.judging.counts import count_rules
from sqlrules.listener import Listener
from sqlrules.model import Model
from sqlrules.model.rules import IMPORTED


def recount(model: Model, table: Table, listener: Listener, *, refit: bool) -> Model:
    if refit:
        counted = _count(_refit(model, table), table)
    elif unweighted := [rule.id for rule in model.rules if model.is_weighted and not rule.weight]:
        raise InputError(f"rule {unweighted[0]} has no weight; set one, or fit them with --refit")
    else:
        counted = _count(model, table)
    for rule in counted.rules:
        if not rule.domain_size:
            listener.doubt(f"rule {rule.id} matches no row of {table.name}")
    if counted == model and not model.stale:
        return model
    rows = sum(concept.cases for concept in counted.classes)
    record = f"{'weights refitted' if refit else 'recounted'} on {table.name} ({rows:,} rows)"
    notes = (*(note for note in model.origin.notes if note != record), record)
    origin = replace(model.origin, notes=notes)
    return replace(counted, edited=model.edited or model.stale, stale=False, origin=origin)


def _refit(model: Model, table: Table) -> Model:
    from sqlrules.learners.weighted import refit

    if not model.is_weighted:
        raise OptionError(f"--refit fits weights, and {model.algorithm} rules vote by their counts")
    weight, balanced = (model.origin.options.get(name) for name in ("weight", "balanced"))
    return refit(model, table, weight=weight and str(weight), balanced=bool(balanced))


def _count(model: Model, table: Table) -> Model:
    with table.engine.open_workspace() as workspace:
        counts = count_rules(model, table, workspace).get(None)
    if counts is None or not counts.cases.keys() & {*model.labels}:
        raise InputError(f"no row of {table.name} has a {model.target.name} that the model knows")
    classes: list[Any] = [replace(c, cases=counts.cases[c.label]) for c in model.classes]
    if model.algorithm != IMPORTED:
        classes.sort(key=lambda concept: (-concept.cases, concept.label))
    rules = (
        replace(
            rule,
            strength=counts.strength[rule.id],
            domain_size=counts.domain_size[rule.id],
            weight=rule.weight if model.is_weighted else None,
        )
        for rule in model.rules
    )
    return replace(model, classes=tuple(classes), rules=tuple(rules))
