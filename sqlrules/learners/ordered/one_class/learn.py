"""The one-class learner, from a table to a model that meets the demand."""

from collections.abc import Sequence
from dataclasses import replace

from sqlrules import tuning
from sqlrules.cases.cases import Cases, open_cases
from sqlrules.cases.drafts import Draft
from sqlrules.cases.profile import Training
from sqlrules.cases.thresholds import sharpened
from sqlrules.engines.connect import open_workspace
from sqlrules.errors import InputError
from sqlrules.learners.notes import note_marks
from sqlrules.learners.ordered.kept import (
    kept_rules,
    note_idle,
    whole_evidence,
    with_kept,
    without_kept,
)
from sqlrules.learners.ordered.one_class.census import Candidate, Census, first_to_meet
from sqlrules.learners.ordered.one_class.demand import Demand, Flagged
from sqlrules.learners.ordered.one_class.rest import against_the_rest
from sqlrules.learners.ordered.one_class.search import search
from sqlrules.learners.ordered.one_class.verdict import check_kept, chosen
from sqlrules.learners.ordered.thresholds import judge_by_line
from sqlrules.learners.trace import Trace
from sqlrules.listener import Listener
from sqlrules.model import RuleModel
from sqlrules.model.text import conclusion_text
from sqlrules.options import Options
from sqlrules.printing import percent


def learn_one_class(training: Training, options: Options, listener: Listener) -> RuleModel:
    note_marks(training, listener)
    assert options.only_class is not None
    label = training.class_named(options.only_class)
    blank = replace(training.blank, only_class=label)
    if len(training.classes) == 1:
        fact = f"every row has {conclusion_text(blank, label)}"
        raise InputError(f"{fact}, so --class has no others to tell them from")
    kept = kept_rules(training, options)
    rest = against_the_rest(without_kept(training, kept), label)
    room = options.max_rules and options.max_rules - len(kept)
    with open_workspace(training.table.engine) as workspace:
        evidence = whole_evidence(training, options, copies=False)
        strength = options.min_strength or 1
        census = Census(label, with_kept(blank, kept, training), evidence, workspace, strength)
        start = census.count()
        demand = Demand(start.rate, options.budget, options.min_precision)
        check_kept(start, demand)
        found: list[Candidate] = []
        if room != 0 and all(concept.cases for concept in rest.classes):
            with open_cases(rest, replace(options, max_rules=room), listener) as cases:
                if cases.sample.evidence.original:
                    evidence = whole_evidence(training, options, copies=True)
                    census = replace(census, evidence=evidence)
                found = _searched(cases, census, demand, start.catch, listener)
    model = chosen([*found, start], demand, options, listener)
    note_idle(model, listener)
    return model


def _searched(
    cases: Cases, census: Census, demand: Demand, kept: Flagged, listener: Listener
) -> list[Candidate]:
    """Models to choose from, the best first."""
    # Loading the cases may have found a column of codes.
    read = {attribute.name: attribute for attribute in cases.training.attributes}
    attributes = tuple(read.get(a.name, a) for a in census.start.attributes)
    census = replace(census, start=replace(census.start, attributes=attributes))
    trace = Trace(census.start, cases.language, listener, on=cases.options.trace)

    def count(drafts: Sequence[Draft]) -> Candidate:
        return census.count([cases.language.rule(draft, 0, [census.label]) for draft in drafts])

    def watch(drafts: Sequence[Draft], catch: Flagged) -> None:
        figures = f"flagged {percent(catch[0])}, expected recall {percent(catch[1] / demand.rate)}"
        trace.round(drafts, [census.label] * len(drafts), figures)

    found = search(cases, demand, kept, count, listener, watch)
    best = first_to_meet(demand, found)
    if best is None:
        # Fewer of their rules may be narrower, or more precise.
        return [each for whole in found for each in (whole, census.purest_start(whole))]
    if cases.options.max_cuts is None:
        listener.progress("Placing the thresholds")
        best = _placed(best, cases, census, demand)
    return [best]


def _placed(found: Candidate, cases: Cases, census: Census, demand: Demand) -> Candidate:
    """With the thresholds of nearly pure rules placed on the whole table, if that is no worse."""
    model, sample, (flagged, caught) = found.model, cases.sample, found.catch
    # A second sample has few of a rare class's rows that lie just outside a rule.
    is_rare = sample.focus and sample.rare
    if not is_rare and flagged + demand.rate - 2 * caught > tuning.FEW_ERRORS:
        return found
    reach = tuning.RARE_REACH if is_rare else tuning.THRESHOLD_REACH
    pure = (r for r in model.rules if not r.kept and (r.precision or 0) > 1 - tuning.FOUND_FAULTS)
    scales = {scale.column.name: scale for scale in cases.language.scales}
    placed = sharpened(model, scales, census.evidence, judge_by_line, dict.fromkeys(pure, reach))
    if placed == model:
        return found
    counted = census.count([rule for rule in placed.rules if not rule.kept])
    more_rows, more_cases = counted.catch - found.catch
    is_better = more_cases >= demand.least_bar(found.catch) * more_rows
    return counted if is_better and demand.is_met(counted.catch) else found
