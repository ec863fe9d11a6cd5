"""The weighted learner, from a table to a model."""

from dataclasses import replace

from sqlrules.learners.options import Options
from sqlrules.learners.profile import Training
from sqlrules.learners.weighted.row_weights import read_weights
from sqlrules.learners.weighted.sample import Sample
from sqlrules.learners.weighted.search import Search
from sqlrules.learners.weighted.whole_table import Tally
from sqlrules.listener import Listener
from sqlrules.model import Model
from sqlrules.model.rules import WEIGHT_SCALE, WEIGHTED

# A rule whose vote moves the odds by less than about 5% is not worth reading.
_LEAST_WEIGHT = 0.05


def learn_weighted(training: Training, options: Options, listener: Listener) -> Model:
    """Search for rules on a sample, and then count and weigh them on the whole table."""
    weights = read_weights(training.table, options.weight)
    if weights.column:
        meaning = "how many rows each row stands for" if weights.are_counts else "relative weights"
        listener.note(f"took column {weights.column!r} as {meaning}")
    model = Model(WEIGHTED, training.target, training.attributes, training.classes, rules=())
    if len(training.classes) == 1:
        return model
    with training.table.engine.open_workspace() as workspace:
        sample = Sample.of(training, weights, balanced=options.balanced)
        model = Search(model, sample, options, workspace, listener).run()
        listener.progress("Counting the rules")
        tally = Tally(model, training.table, weights, workspace)
    return _finished(tally, options, listener)


def _finished(tally: Tally, options: Options, listener: Listener) -> Model:
    """Keep the rules that hold up on the whole table, most important first."""
    found = tally.model
    votes = {
        place: rule.vote / WEIGHT_SCALE
        for place, rule in zip(tally.places, found.rules, strict=True)
        if tally.reads_true(place) and tally.counted(place)[0] >= (options.min_strength or 1)
    }
    ballot = tally.fit(votes, [concept.base / WEIGHT_SCALE for concept in found.classes])
    while min(ballot.rules.values(), default=_LEAST_WEIGHT) < _LEAST_WEIGHT:
        votes = {place: vote for place, vote in ballot.rules.items() if vote >= _LEAST_WEIGHT}
        ballot = tally.fit(votes, ballot.bases.tolist())
    model = tally.weighed(ballot, list(ballot.rules), balanced=options.balanced)

    limits = {"--max-rules": options.max_rules, "--max-conditions": options.max_conditions}
    limits["--min-strength"] = options.min_strength
    given = " and ".join(f"{flag} {limit}" for flag, limit in limits.items() if limit)
    if given and (wrong := tally.error_rate(model)):
        listener.note(f"within {given}, the rules get {wrong:.1%} of the training rows wrong")
    if not model.rules:
        listener.note(f"found no rule that predicts {model.target.name} better than chance")
    ranked = sorted(model.rules, key=lambda rule: (-rule.vote * rule.strength, rule.id))
    return replace(model, rules=tuple(replace(r, id=i) for i, r in enumerate(ranked, start=1)))
