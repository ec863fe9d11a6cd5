"""Finding the rules: on a first sample, and then on one of the rows that they leave in doubt."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sqlrules import limits, tuning
from sqlrules.cases.cases import Cases
from sqlrules.cases.drafts import Draft, Floats, merged
from sqlrules.cases.revision import without_redundancy
from sqlrules.cases.sample import Focus
from sqlrules.cases.scales import Scale
from sqlrules.cases.stand_ins import with_learned_stand_ins, with_missing_filled
from sqlrules.cases.thresholds import sharpened
from sqlrules.compiler.matching import Matcher
from sqlrules.learners.weighted.boosting import Boosting, WeightTrace
from sqlrules.learners.weighted.compression import compressed
from sqlrules.learners.weighted.ensemble import Ensemble
from sqlrules.learners.weighted.patterns import case_patterns
from sqlrules.learners.weighted.pruning import keep_at_most, noise_of, prune, unexplained
from sqlrules.learners.weighted.smoothing import smooth_model
from sqlrules.learners.weighted.supports import judge_by_vote, odds, supports
from sqlrules.listener import Listener
from sqlrules.model import Condition, Rule, RuleModel, Value
from sqlrules.model.rules import WEIGHT_SCALE
from sqlrules.syntax import nodes
from sqlrules.syntax.operands import Operands


class Found(NamedTuple):
    model: RuleModel  # with weights that fit the sample
    is_final: bool = False  # they are smooth, and the table has too few more rows to better them
    moved: bool = False  # the whole table moved a threshold


def search(blank: RuleModel, cases: Cases, listener: Listener) -> Found:
    trace = WeightTrace(blank, cases.language, listener, on=cases.options.trace)
    ensemble, is_smooth = _rules(blank, cases, trace)
    scales, votes = _fill_missing(cases, ensemble, without_redundancy(cases, ensemble.rules))
    model = _model(blank, cases, votes, ensemble.bases - np.log(cases.kept))
    model = with_learned_stand_ins(model, scales, cases.training.table)
    if is_smooth:
        return Found(model, is_final=bool(cases.kept.max() >= tuning.SMOOTHED_SHARE))
    if cases.options.max_cuts is not None or not _is_nearly_flawless(cases, ensemble):
        return Found(model)
    listener.progress("Placing the thresholds")
    reaches = dict.fromkeys(model.rules, tuning.THRESHOLD_REACH)
    placed = sharpened(model, scales, cases.sample.evidence, judge_by_vote, reaches)
    placed = _with_twins_merged(placed)
    return Found(placed, moved=placed != model)


def unpruned(
    blank: RuleModel, cases: Cases, listener: Listener, *, smooth: bool = False
) -> tuple[Ensemble[Draft], Ensemble[Draft]]:
    """The ensemble whose doubts drew a second sample, if there is one, and the final ensemble.

    With `smooth`, that is the smooth model where a table that is searched whole has one.
    """
    pilot, stages = _pilot(cases, WeightTrace(blank, cases.language, listener, on=False))
    boosting, _ = _finished(blank, pilot, stages)
    is_noisy = unexplained(boosting.ensemble, cases) > tuning.NOISE
    smoothed = _smoothed(boosting) if smooth and cases.sample.is_whole and is_noisy else None
    return pilot.ensemble, smoothed or boosting.ensemble


def _rules(blank: RuleModel, cases: Cases, trace: WeightTrace) -> tuple[Ensemble[Draft], bool]:
    """Boosted rules that were smoothed or else pruned, and whether they were smoothed."""
    pilot, stages = _pilot(cases, trace)
    # A second sample looks for sharp boundaries, which a very noisy table does not have.
    is_blurred = unexplained(pilot.ensemble, cases) > tuning.MOSTLY_UNEXPLAINED
    if not cases.sample.is_whole and is_blurred and (smoothed := _smoothed(pilot)):
        return smoothed, True
    boosting, last_stage = _finished(blank, pilot, stages)
    noise = noise_of(boosting.ensemble, cases)
    least_noise = tuning.NOISE_AMONG_NUMBERS if cases.language.numeric.any() else tuning.NOISE
    if cases.sample.is_whole and noise > least_noise and (smoothed := _smoothed(boosting)):
        return smoothed, True
    with_paths = not last_stage.only_trees
    ensemble = prune(boosting.ensemble, cases, noise, shorten=with_paths)
    excess = max(len(ensemble.rules) - (cases.options.max_rules or limits.RULES), 0)
    ensemble = keep_at_most(ensemble, len(ensemble.rules) - excess)
    trace.changes(boosting.ensemble.rules, ensemble, "pruning")
    if with_paths or excess:
        boosting.settle(ensemble, thorough=excess > 0)
    return ensemble, False


def _pilot(cases: Cases, trace: WeightTrace) -> tuple[Boosting, list[tuning.Stage]]:
    """The boosting after the first of its stages, and all of those."""
    boosting = Boosting(cases, {}, trace)
    stages = _stages(cases, boosting.ensemble)
    boosting.cover(stages[0])
    return boosting, stages


def _finished(
    blank: RuleModel, boosting: Boosting, stages: Sequence[tuning.Stage]
) -> tuple[Boosting, tuning.Stage]:
    """The boosting after its other stages or a second sample, and its last stage."""
    cases, trace, (first, *later) = boosting.cases, boosting.trace, stages
    if _refocus(blank, cases, boosting.ensemble):
        trace.say("second sample: the rows that these rules leave in doubt")
        boosting, later = Boosting(cases, boosting.ensemble.rules, trace), [tuning.FOCUSED]
    for stage in later:
        boosting.cover(stage)
    return boosting, [first, *later][-1]


def _smoothed(boosting: Boosting) -> Ensemble[Draft] | None:
    """The smooth model in a few rules, if it explains the labels better than rules alone do."""
    cases, boosted = boosting.cases, boosting.ensemble
    if cases.classes != 2 or not cases.class_rows.all():
        return None
    smooth = smooth_model(cases, boosted.rules, boosted.bases[0] - boosted.bases[1])
    if smooth.lead < tuning.SMOOTHING_MARGIN:
        return None
    rules, base = compressed(smooth)
    if not rules:
        return None
    ensemble: Ensemble[Draft] = Ensemble(case_patterns(cases, list(rules)), cases.classes)
    ensemble.bases = np.array([base, 0])
    ensemble.hold(rules)
    boosting.trace.changes(boosted.rules, ensemble, "smoothing")
    return ensemble


def _stages(cases: Cases, ensemble: Ensemble[Draft]) -> list[tuning.Stage]:
    cells = cases.count * len(cases.language.scales) * len(ensemble.goals)
    if cells > tuning.MANY_CELLS:
        return [tuning.FIRST_TREES, tuning.TREES]
    if not cases.sample.is_whole:
        return [tuning.PILOT, tuning.TREES]
    return (
        [tuning.EXHAUSTIVE]
        if cells <= tuning.FEW_CELLS
        else [tuning.FIRST_TREES, tuning.PATHS_AND_TREES]
    )


def _refocus(blank: RuleModel, cases: Cases, ensemble: Ensemble[Draft]) -> bool:
    """Replace the cases by those near the ensemble's boundaries, if that can teach it more."""
    if cases.sample.is_whole or cases.classes > tuning.MOST_CLASSES_IN_SQL:
        return False
    confidence, rows = ensemble.probability_of(ensemble.winners()), ensemble.patterns.rows
    if np.average(confidence < tuning.UNSURE, weights=rows) < tuning.UNSURE_SHARE:
        return False
    needed = tuning.RAREST_ROWS / min(concept.cases for concept in blank.classes)
    least = min(max(needed, tuning.LEAST_DOUBT), tuning.MOST_DOUBT_OF_SURE_ROWS)
    model = _model(blank, cases, ensemble.rules, ensemble.bases)
    operands = Operands(cases.training.table.engine.dialect, None)
    sums = supports(model, Matcher(model, cases.sample.columns, operands))
    on_engine = nodes.template("(1e0 / ($total))", total=nodes.total(odds([*sums])))
    # The doubt of `Focus.chance`.
    mean = np.average(np.minimum(2 - 2 * confidence, 1) ** 2 + least, weights=rows)
    cases.refocus(Focus(sums, on_engine, least), float(mean))
    return True


def _is_nearly_flawless(cases: Cases, ensemble: Ensemble[Draft]) -> bool:
    if cases.classes > tuning.MOST_CLASSES_IN_SQL:
        return False
    patterns, kept = ensemble.patterns, cases.kept
    wrong = ensemble.winners(-np.log(kept)) != patterns.concept
    errors = np.average(wrong, weights=patterns.rows / kept[patterns.concept])
    return bool(errors < tuning.FEW_ERRORS)


def _model(
    blank: RuleModel, cases: Cases, votes: Mapping[Draft, float], bases: Floats
) -> RuleModel:
    rules = (
        replace(cases.language.rule(draft, id_, blank.labels), weight=round(weight * WEIGHT_SCALE))
        for id_, (draft, weight) in enumerate(votes.items(), start=1)
    )
    classes = (
        replace(concept, base=round(base * WEIGHT_SCALE))
        for concept, base in zip(blank.classes, bases.tolist(), strict=True)
    )
    return replace(blank, classes=tuple(classes), rules=tuple(rules))


def _fill_missing(
    cases: Cases, ensemble: Ensemble[Draft], votes: Mapping[Draft, float]
) -> tuple[dict[str, Scale], dict[Draft, float]]:
    def losses(variants: Sequence[Sequence[Draft]]) -> list[float]:
        trial, found = ensemble.copy(), []
        trial.patterns = case_patterns(cases, [draft for rules in variants for draft in rules])
        for rules in variants:
            trial.hold(merged(zip(rules, votes.values(), strict=True)))
            found.append(trial.loss())
        return found

    scales, drafts = with_missing_filled(cases.language, list(votes), losses)
    paired = zip(drafts, votes.values(), strict=True)
    return scales, merged((draft, vote) for draft, vote in paired if draft and draft.blocks)


def _with_twins_merged(model: RuleModel) -> RuleModel:
    rules: dict[tuple[Value, tuple[Condition, ...]], Rule] = {}
    for rule in model.rules:
        twin = rules.get((rule.label, rule.conditions))
        weight = rule.vote + (twin.vote if twin else 0)
        rules[rule.label, rule.conditions] = replace(rule, weight=weight)
    return replace(model, rules=tuple(rules.values()))
