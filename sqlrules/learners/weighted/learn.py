"""The weighted learner, from a table to a model."""

from dataclasses import replace

from sqlrules.cases.profile import Training
from sqlrules.engines.connect import open_workspace
from sqlrules.learners.weighted.scales import MOST_SYMBOLS
from sqlrules.learners.weighted.search import Search
from sqlrules.learners.weighted.stand_ins import with_stand_ins
from sqlrules.learners.weighted.whole_table import Tally
from sqlrules.listener import Listener
from sqlrules.model import RuleModel, StandIn
from sqlrules.model.rules import WEIGHT_SCALE
from sqlrules.options import Options

# A rule whose vote moves the odds by less than about 5% is not worth reading.
_LEAST_WEIGHT = 0.05
# Nor is one that gains less than this many nats on the whole table.
_NEEDLESS = 3.0


def learn_weighted(training: Training, options: Options, listener: Listener) -> RuleModel:
    """Search for rules on a sample, and then count and weigh them on the whole table."""
    model = RuleModel("weighted", training.target, training.attributes, training.classes, rules=())
    if training.table.marks and any(s.given < training.rows for s in training.statistics.values()):
        listener.note(
            "weighted reads * and - as missing; --algorithm mlem2 gives them LERS's meaning"
        )
    if len(training.classes) == 1:
        return model
    with open_workspace(training.table.engine) as workspace:
        search = Search(model, training, options, workspace, listener)
        model = search.run()
        listener.progress("Counting the rules")
        tally = Tally(model, search.sample.evidence, workspace)
        if any(_is_imputed(training, name, stand_in) for name, stand_in in model.stand_ins.items()):
            tally.count_own_values(workspace)
    return with_stand_ins(
        _finished(tally, options, listener, moved=search.moved_thresholds), training.table
    )


def _is_imputed(training: Training, name: str, stand_in: StandIn) -> bool:
    """Whether the stand-in takes the place of some training value."""
    has_gaps = training.statistics[name].given < training.rows
    return (stand_in.for_missing and has_gaps) or len(stand_in.seen) >= MOST_SYMBOLS


def _finished(tally: Tally, options: Options, listener: Listener, *, moved: bool) -> RuleModel:
    """Keep the rules that hold up on the whole table, most important first."""
    found = tally.model
    votes = {
        place: rule.vote / WEIGHT_SCALE
        for place, rule in zip(tally.places, found.rules, strict=True)
        if tally.reads_true(place) and tally.counted(place)[0] >= (options.min_strength or 1)
    }
    ballot = tally.fit(votes, [concept.base / WEIGHT_SCALE for concept in found.classes])
    # With the thresholds in their places, a rule that made up for a rough one has nothing to do.
    for place in sorted(ballot.rules, key=ballot.rules.__getitem__) if moved else ():
        rest = {other: vote for other, vote in ballot.rules.items() if other != place}
        trial = tally.fit(rest, ballot.bases.tolist())
        ballot = trial if trial.loss() < ballot.loss() + _NEEDLESS else ballot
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
