"""The weighted learner, from a table to a model."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from sqlrules.engines.workspace import Workspace
from sqlrules.learners.options import Options
from sqlrules.learners.profile import Training
from sqlrules.learners.weighted.cases import Cases
from sqlrules.learners.weighted.coding import load_cases
from sqlrules.learners.weighted.covering import Covering
from sqlrules.learners.weighted.drafts import Floats
from sqlrules.learners.weighted.leaks import telling_columns
from sqlrules.learners.weighted.revision import without_redundancy
from sqlrules.learners.weighted.row_weights import RowWeights, read_weights
from sqlrules.learners.weighted.sample import Sample
from sqlrules.learners.weighted.trace import Trace
from sqlrules.learners.weighted.whole_table import Place, Tally
from sqlrules.listener import Listener
from sqlrules.model import Model
from sqlrules.model.rules import WEIGHT_SCALE, WEIGHTED


def learn_weighted(training: Training, options: Options, listener: Listener) -> Model:
    """Search for rules on a sample, and then count and weigh them on the whole table."""
    weights = read_weights(training.table, options.weight)
    model = Model(WEIGHTED, training.target, training.attributes, training.classes, rules=())
    if len(training.classes) == 1:
        return model
    with training.table.engine.open_workspace() as workspace:
        model, bases = _search(model, training, weights, options, workspace, listener)
        listener.progress("Counting the rules")
        tally = Tally(model, training.table, weights, workspace)
    return _finished(tally, bases, options)


def _search(
    model: Model,
    training: Training,
    weights: RowWeights,
    options: Options,
    workspace: Workspace,
    listener: Listener,
) -> tuple[Model, Floats]:
    listener.progress("Sampling the table")
    # The queries are small, and handing them to other threads takes longer than it saves.
    workspace.run("SET threads = 1")
    sample = Sample(training, weights, balanced=options.balanced)
    language = load_cases(sample, workspace, options.max_cuts)
    cases = Cases(workspace, language, len(training.classes), options.max_conditions)
    evidence = np.array(list(sample.evidence.values()), float)
    covering = Covering(
        cases, evidence, options, Trace(model, language, listener, on=options.trace)
    )
    rows = np.array([concept.cases for concept in training.classes])
    cases.least_strength = (options.min_strength or 0) * covering.sampled / rows
    for name in telling_columns(cases, covering.sampled):
        listener.note(
            f"column {name!r} alone all but gives {model.target.name} away; if it is not known "
            f"before {model.target.name} is, leave it out with --exclude"
        )

    ballot = covering.run()
    votes: dict = {}
    for rule, shortest in without_redundancy(cases, list(ballot.rules)).items():
        votes[shortest] = votes.get(shortest, 0) + ballot.rules[rule]
    rules = tuple(
        replace(language.rule(draft, id_, model.labels), weight=round(weight * WEIGHT_SCALE))
        for id_, (draft, weight) in enumerate(votes.items(), start=1)
    )
    rates = np.array(list(sample.rates.values()))
    return replace(model, rules=rules), ballot.bases - np.log(rates)


def _finished(tally: Tally, bases: Floats, options: Options) -> Model:
    """Keep the rules that hold up on the whole table, most important first."""
    start: Mapping[Place, float] = {
        place: rule.vote / WEIGHT_SCALE
        for place, rule in zip(tally.places, tally.model.rules, strict=True)
        if tally.reads_true(place)
        and tally.matched(place, tally.counts)[0] >= (options.min_strength or 1)
    }
    model, weights = tally.fitted(start, balanced=options.balanced, bases=bases)
    kept = [rule for rule, weight in zip(model.rules, weights, strict=True) if weight > 0]
    kept.sort(key=lambda rule: -rule.vote * rule.strength)
    return replace(model, rules=tuple(replace(r, id=i) for i, r in enumerate(kept, start=1)))
