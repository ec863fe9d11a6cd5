"""Finding the rules: on a first sample, and then on one of the rows that they leave in doubt."""

from collections.abc import Iterable, Mapping
from dataclasses import replace

import numpy as np

from sqlrules import limits, tuning
from sqlrules.cases.cases import Cases
from sqlrules.cases.drafts import Block, Draft, Floats, merged, span
from sqlrules.cases.revision import without_redundancy
from sqlrules.cases.sample import Focus
from sqlrules.cases.scales import Scale
from sqlrules.cases.stand_ins import with_learned_stand_ins
from sqlrules.compiler.matching import Matcher
from sqlrules.learners.weighted.boosting import Boosting, Trace
from sqlrules.learners.weighted.ensemble import Ensemble
from sqlrules.learners.weighted.patterns import case_patterns
from sqlrules.learners.weighted.pruning import keep_at_most, prune
from sqlrules.learners.weighted.thresholds import odds, sharpened, supports
from sqlrules.listener import Listener
from sqlrules.model import RuleModel
from sqlrules.model.rules import WEIGHT_SCALE
from sqlrules.syntax import nodes
from sqlrules.syntax.operands import Operands


def search(blank: RuleModel, cases: Cases, listener: Listener) -> tuple[RuleModel, bool]:
    """Rules with weights that fit the sample, and whether the whole table moved a threshold."""
    trace = Trace(blank, cases.language, listener, on=cases.options.trace)
    boosting = Boosting(cases, {}, trace)
    first, *later = _stages(cases, boosting.ensemble)
    boosting.cover(first)
    if _refocus(blank, cases, boosting.ensemble):
        trace.say("second sample: the rows that these rules leave in doubt")
        boosting, later = Boosting(cases, boosting.ensemble.rules, trace), [tuning.FOCUSED]
    for stage in later:
        boosting.cover(stage)

    with_paths = not [first, *later][-1].only_trees
    ensemble = prune(boosting.ensemble, cases, shorten=with_paths)
    excess = max(len(ensemble.rules) - (cases.options.max_rules or limits.RULES), 0)
    ensemble = keep_at_most(ensemble, len(ensemble.rules) - excess)
    trace.changes(boosting.ensemble.rules, ensemble, "pruning")
    if with_paths or excess:
        boosting.settle(ensemble, thorough=excess > 0)

    filled, votes = _fill_missing(cases, ensemble, without_redundancy(cases, ensemble.rules))
    scales = {scale.column.name: scale for scale in filled}
    model = _model(blank, cases, votes, ensemble.bases - np.log(cases.kept))
    model = with_learned_stand_ins(model, scales, cases.training.table)
    if cases.options.max_cuts is not None or not _is_nearly_flawless(cases, ensemble):
        return model, False
    listener.progress("Placing the thresholds")
    placed = sharpened(model, scales, cases.sample.evidence)
    return placed, placed != model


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
    # The same doubt, for the engine and for the first sample.
    doubt = f"POWER(LEAST(2 - 2 / ($total), 1), 2) + {least:e}"
    mean = np.average(np.minimum(2 - 2 * confidence, 1) ** 2 + least, weights=rows)
    cases.refocus(Focus(sums, nodes.template(doubt, total=nodes.total(odds([*sums])))), float(mean))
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
) -> tuple[list[Scale], dict[Draft, float]]:
    """The scales and rules, with missing values filled where little was learned about them.

    A missing value fails every condition that does not name it. Whether that suits the rows, or
    only follows from how the rules are worded, shows in the likelihood.
    """
    language, scales, kept = cases.language, list(cases.language.scales), dict(votes)
    variants = {
        index: [(_filled(d, index, scales[index].typical_code), w) for d, w in votes.items()]
        for index in sorted({block.attribute for draft in votes for block in draft.blocks})
        if not scales[index].fills_missing and scales[index].typical is not None
    }
    if not variants:
        return scales, kept
    trial = ensemble.copy()
    offered = [draft for rules in variants.values() for draft, _ in rules]
    trial.patterns = case_patterns(cases, [*votes, *offered])

    def loss(rules: Iterable[tuple[Draft, float]]) -> float:
        trial.hold(merged(rules))
        return trial.loss()

    unfilled = loss(votes.items())
    for index, rules in variants.items():
        few = scales[index].missing < tuning.AMPLE_MISSING
        margin = -tuning.FEW_MISSING_NATS if few else tuning.AMPLE_MISSING_NATS
        if loss(rules) + margin < unfilled:
            scales[index] = replace(scales[index], missing=0)
            given = Block(index, span(1, language.last[index]))
            kept = merged(_given_only(draft, given, vote) for draft, vote in kept.items())
    return scales, kept


def _filled(draft: Draft, attribute: int, code: int) -> Draft:
    """The draft, admitting a missing value of the attribute just if it admits that code."""
    blocks = (
        Block(own, codes & ~1 | codes >> code & 1 if own == attribute else codes)
        for own, codes in draft.blocks
    )
    return draft._replace(blocks=tuple(blocks))


def _given_only(draft: Draft, given: Block, vote: float) -> tuple[Draft, float]:
    """The rule for rows that all have a value. It has no vote if it then says nothing."""
    draft = draft.narrowed(given)
    draft = draft.without(given.attribute) if given in draft.blocks else draft
    return draft, vote if draft.blocks and all(block.codes for block in draft.blocks) else 0
