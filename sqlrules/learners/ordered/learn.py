"""The ordered learner, from a table to a model: every line's numbers come from the whole table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import takewhile

import numpy as np

from sqlrules import tuning
from sqlrules.cases.cases import Cases, open_cases
from sqlrules.cases.cut_offs import with_cut_off
from sqlrules.cases.drafts import Draft, Floats, Language
from sqlrules.cases.evidence import Evidence
from sqlrules.cases.profile import Training
from sqlrules.cases.scales import Scale
from sqlrules.cases.stand_ins import with_learned_stand_ins, with_missing_filled, with_stand_ins
from sqlrules.cases.thresholds import sharpened
from sqlrules.engines.connect import open_workspace
from sqlrules.engines.workspace import Workspace
from sqlrules.errors import InputError
from sqlrules.learners.notes import note_marks, note_outcome
from sqlrules.learners.ordered.kept import (
    kept_rules,
    note_idle,
    whole_evidence,
    with_kept,
    without_kept,
)
from sqlrules.learners.ordered.lines import LineCounts, fitted, with_rules
from sqlrules.learners.ordered.lists import RuleList, tallied
from sqlrules.learners.ordered.one_class.learn import learn_one_class
from sqlrules.learners.ordered.rewards import errors
from sqlrules.learners.ordered.search import search
from sqlrules.learners.ordered.thresholds import judge_by_line
from sqlrules.learners.trace import Trace
from sqlrules.listener import Listener
from sqlrules.model import Rule, RuleModel, Value
from sqlrules.model.lists import unpredicted_note
from sqlrules.options import CUT_OFF_OPTIONS, Options


def learn_ordered(training: Training, options: Options, listener: Listener) -> RuleModel:
    note_marks(training, listener)
    if kept := kept_rules(training, options):
        model = _below(kept, training, options, listener)
    elif len(training.classes) > 1:
        model = _learned(training, options, listener)
        if options.budget and not (options.weight or options.balanced):
            model = _fine_enough(model, training, options)
    else:
        evidence = Evidence(training.table, training.table.column(training.target.name))
        with open_workspace(training.table.engine) as workspace:
            counts = LineCounts(training.blank, evidence, workspace)
        return fitted(training.blank, counts, balanced=False)
    # A cut-off is yet to move the lines' classes.
    is_final = options.given().keys().isdisjoint(CUT_OFF_OPTIONS)
    note_outcome(model, _error_rate(model) if is_final else 0, options, listener)
    if is_final and (note := unpredicted_note(model, balanced=options.balanced)):
        listener.note(note)
    return with_stand_ins(model, training.table)


def _fine_enough(model: RuleModel, training: Training, options: Options) -> RuleModel:
    """If the lines are too large to spend half the budget, a list that starts with rules for it."""

    def flagged(model: RuleModel) -> int:
        lines = with_cut_off(model, options, training.table).lines
        return sum(line.domain_size for line in lines if line.label == options.positive)

    if not model.rules or 2 * flagged(model) >= (options.budget or 0) * training.rows:
        return model
    half = options.max_rules and max(options.max_rules // 2, 1)
    own = replace(options, only_class=options.positive, positive=None, max_rules=half, trace=False)
    try:
        head = learn_one_class(training, own, _Silent()).rules
    except InputError:
        return model
    # The lines of the first list that these leave any rows to stay below them.
    rules = [*head, *model.rules][: options.max_rules]
    finer = with_stand_ins(with_rules(replace(model, last_line=None), rules), training.table)
    with open_workspace(training.table.engine) as workspace:
        finer = _counted(finer, whole_evidence(training, options, copies=True), workspace, options)
    return max(model, finer, key=flagged)


class _Silent(Listener):
    """What there is to say of the table was said in the first search."""

    def warn(self, text: str) -> None: ...


def _below(
    kept: Sequence[Rule], training: Training, options: Options, listener: Listener
) -> RuleModel:
    """The kept rules, and under them a list for the rows that they leave."""
    rest, model = without_kept(training, kept), training.blank
    room = options.max_rules and options.max_rules - len(kept)
    if len(rest.classes) > 1 and room != 0:
        # A cut-off is about the whole table.
        own = replace(options, max_rules=room, cost=None, threshold=None, budget=None)
        model = _learned(rest, own, listener)
    model = with_kept(model, kept, training)
    evidence = whole_evidence(training, options, copies=True)
    with open_workspace(training.table.engine) as workspace:
        model = _counted(model, evidence, workspace, options)
    note_idle(model, listener)
    return model


def _learned(training: Training, options: Options, listener: Listener) -> RuleModel:
    with open_cases(training, options, listener) as cases:
        blank = cases.training.blank
        trace = Trace(blank, cases.language, listener, on=options.trace)
        found = search(blank, cases, listener, partial(_watch, trace, blank.labels))
        scales, drafts = _with_missing_filled(found)
        # The lines get their classes when they are counted.
        model = with_rules(blank, _rules(drafts, blank, cases.language))
        model = with_learned_stand_ins(model, scales, training.table)
        listener.progress("Counting the rules")
        cases.workspace.use_all_threads()
        count = partial(_counted, evidence=cases.sample.evidence, workspace=cases.workspace)
        model = count(model, options=options)
        if options.max_cuts is None and (reaches := _reaches(model, cases)):
            listener.progress("Placing the thresholds")
            placed = sharpened(model, scales, cases.sample.evidence, judge_by_line, reaches)
            model = model if placed == model else count(placed, options=options)
    return model


def _watch(trace: Trace, labels: Sequence[Value], found: RuleList) -> None:
    figures = f"expected errors {errors(found.sums) / found.sums.sum():.2%}"
    trace.round(found.rules, [labels[k] for k in found.classes.tolist()], figures)


def _with_missing_filled(found: RuleList) -> tuple[Mapping[str, Scale], list[Draft]]:
    rewards = found.rewards

    def losses(variants: Sequence[Sequence[Draft]]) -> list[float]:
        return [-float(rewards.worth(tallied(rewards, rules).sums).sum()) for rules in variants]

    scales, drafts = with_missing_filled(rewards.cases.language, found.rules, losses)
    # A rule with no condition left is the last line.
    return scales, list(takewhile(lambda draft: draft.blocks, filter(None, drafts)))


def _rules(drafts: Sequence[Draft], blank: RuleModel, language: Language) -> list[Rule]:
    return [language.rule(draft, 0, blank.labels) for draft in drafts]


def _counted(
    model: RuleModel, evidence: Evidence, workspace: Workspace, options: Options
) -> RuleModel:
    """The list with its numbers, less the rules that prove weak or idle on the whole table."""
    while True:
        counts = LineCounts(model, evidence, workspace)
        model = fitted(model, counts, balanced=options.balanced)
        # --min-strength is about the class that a line ends up with.
        final = with_cut_off(model, options, evidence.table) if options.min_strength else model
        learned = {
            r: f.strength for r, f in zip(model.rules, final.rules, strict=True) if not r.kept
        }
        weak = [rule for rule, n in learned.items() if n < (options.min_strength or 1)]
        if learned and not weak and _is_like_the_last_line(model, counts):
            weak = [model.rules[-1]]
        if not weak:
            return model
        # The rules below the first may be strong enough with its rows.
        left = [r for r in model.rules if r.kept or (r.strength and r is not weak[0])]
        model = with_rules(model, left)


def _is_like_the_last_line(model: RuleModel, counts: LineCounts) -> bool:
    """Whether the last rule has the last line's class, and rates that differ only by chance."""

    def nats(rows: Floats) -> float:
        return float(rows @ np.log(np.maximum(rows, 1e-300) / max(rows.sum(), 1e-300)))

    *_, rule, last = counts.evidence
    gain = nats(rule) + nats(last) - nats(rule + last)
    return model.rules[-1].label == model.lines[-1].label and gain < tuning.LEAST_GAIN


def _reaches(model: RuleModel, cases: Cases) -> dict[Rule, int]:
    """The rules whose thresholds the whole table can place better, and by how many bins."""
    # Between many classes, the bins alone can cause more than a few errors.
    few = max(tuning.FEW_ERRORS, len(model.classes) / tuning.MOST_BINS / 2)
    rules = model.rules if _error_rate(model) < few else ()
    reaches = dict.fromkeys(rules, tuning.THRESHOLD_REACH)
    # A second sample has few of a rare class's rows that lie just outside its first rule.
    rare = cases.sample.rare if cases.sample.focus else ()
    pure = (
        r for r in model.rules if r.label in rare and (r.precision or 0) > 1 - tuning.FOUND_FAULTS
    )
    return reaches | dict.fromkeys(pure, tuning.RARE_REACH)


def _error_rate(model: RuleModel) -> float:
    return 1 - sum(line.strength for line in model.lines) / model.cases
