"""The weighted learner, from a table to a model."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from sqlrules.learners.options import Options
from sqlrules.learners.profile import Training
from sqlrules.learners.weighted.row_weights import read_weights
from sqlrules.learners.weighted.sample import Sample
from sqlrules.learners.weighted.search import Search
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
        sample = Sample.of(training, weights, balanced=options.balanced)
        model = Search(model, sample, options, workspace, listener).run()
        listener.progress("Counting the rules")
        tally = Tally(model, training.table, weights, workspace)
    return _finished(tally, options)


def _finished(tally: Tally, options: Options) -> Model:
    """Keep the rules that hold up on the whole table, most important first."""
    start: Mapping[Place, float] = {
        place: rule.vote / WEIGHT_SCALE
        for place, rule in zip(tally.places, tally.model.rules, strict=True)
        if tally.reads_true(place)
        and tally.matched(place, tally.counts)[0] >= (options.min_strength or 1)
    }
    bases = np.array([concept.base / WEIGHT_SCALE for concept in tally.model.classes])
    model, weights = tally.fitted(start, balanced=options.balanced, bases=bases)
    kept = [rule for rule, weight in zip(model.rules, weights, strict=True) if weight > 0]
    kept.sort(key=lambda rule: -rule.vote * rule.strength)
    return replace(model, rules=tuple(replace(r, id=i) for i, r in enumerate(kept, start=1)))
