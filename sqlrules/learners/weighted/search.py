"""Finding the rules: on a first sample, and then on one of the rows that they leave in doubt."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from sqlrules import limits
from sqlrules.cases.copies import Copies, find_copies
from sqlrules.cases.profile import Training
from sqlrules.engines.workspace import Workspace
from sqlrules.learners.weighted import effort
from sqlrules.learners.weighted.ballot import Ballot
from sqlrules.learners.weighted.cases import Cases
from sqlrules.learners.weighted.coding import load_cases, load_first_cases
from sqlrules.learners.weighted.covering import Covering
from sqlrules.learners.weighted.drafts import Draft, Floats
from sqlrules.learners.weighted.evidence import read_evidence
from sqlrules.learners.weighted.focus import Focus
from sqlrules.learners.weighted.leaks import telling_columns
from sqlrules.learners.weighted.pruning import Judge, keep_at_most, prune
from sqlrules.learners.weighted.revision import without_redundancy
from sqlrules.learners.weighted.sample import Sample
from sqlrules.learners.weighted.stand_ins import fill_missing, with_learned_stand_ins
from sqlrules.learners.weighted.thresholds import sharpened
from sqlrules.learners.weighted.trace import Trace
from sqlrules.listener import Listener
from sqlrules.model import RuleModel
from sqlrules.model.rules import WEIGHT_SCALE
from sqlrules.options import Options

# A second sample is drawn if this share of the first is given less than this probability.
_UNSURE_SHARE, _UNSURE = 0.01, 0.8
# The engine works out every class's support for each row that it might draw.
_MOST_CLASSES_TO_FOCUS = 30
# Thresholds are placed on the whole table where the rules get less than this share of it wrong.
_FEW_ERRORS = 0.02
# Weights or groups that leave less than this share of the rows' evidence are probably a mistake.
_LITTLE_EVIDENCE = 0.05


class Search:
    def __init__(
        self,
        model: RuleModel,
        training: Training,
        options: Options,
        space: Workspace,
        listener: Listener,
    ) -> None:
        self.model, self.options, self.workspace = model, options, space
        self.training, self.listener = training, listener
        listener.progress("Sampling the table")
        ((threads,),) = space.fetch("SELECT current_setting('threads')")
        self._two_threads = threads > 1
        # The queries are too small to share out, and are written in the order that suits them.
        # The optimiser cannot see how large our own small tables are, and guesses badly.
        space.run("SET threads = 1")
        space.run("SET disabled_optimizers = 'join_order,build_side_probe_side'")
        first = self._sample(None)
        self.sample, self.language = load_first_cases(first, space, options, self._without_copies)
        self.trace = Trace(model, self.language, listener, on=options.trace)
        self.moved_thresholds = False
        self._note_evidence()

    def _sample(self, copies: Copies | None) -> Sample:
        training, options = self.training, self.options
        evidence = read_evidence(
            training.table,
            training.target,
            training.attributes,
            copies,
            weight=options.weight,
            group=options.group,
        )
        return Sample.of(training, evidence, balanced=options.balanced)

    def _without_copies(self) -> Sample | None:
        table, attributes = self.training.table, self.training.attributes
        if copies := find_copies(table, table.column(self.model.target.name), attributes):
            self.listener.note(copies.note(self.training.rows, "add no evidence"))
            return self._sample(copies)
        return None

    def _note_evidence(self) -> None:
        options, totals = self.options, self.sample.totals.values()
        if given := [f"--{name}" for name in ("weight", "group") if getattr(options, name)]:
            evidence, rows = sum(t.evidence for t in totals), self.training.rows
            text = f"with {' and '.join(given)}, the {rows:,} rows are as much evidence "
            text += f"as {evidence:,.0f}"
            if options.weight and not options.count:
                text += "; if each row stands for that many rows, use --count in place of --weight"
            (self.listener.doubt if evidence < _LITTLE_EVIDENCE * rows else self.listener.note)(
                text
            )

    def run(self) -> RuleModel:
        """The model, with weights that fit the sample and no counts."""
        covering = self._covering({})
        self._point_out_leaks(covering.cases)
        cells = covering.cases.count * len(self.language.scales) * len(covering.ballot.contests)
        first, *later = effort.stages(cells, whole=self.sample.is_whole)
        covering.cover(first)
        if self._refocus(covering.ballot):
            covering, later = self._covering(covering.ballot.rules), [effort.FOCUSED]
        for stage in later:
            covering.cover(stage)
        ballot = self._pruned(covering, unhurried=not [first, *later][-1].only_trees)
        votes = without_redundancy(covering.cases, ballot.rules)
        filled, votes = fill_missing(covering.cases, ballot, votes)
        scales = {scale.column.name: scale for scale in filled}
        model = self._model(votes, ballot.bases - np.log(self._kept()))
        model = with_learned_stand_ins(model, scales, self.training.table)
        if self.options.max_cuts is None and self._is_nearly_flawless(ballot):
            self.listener.progress("Placing the thresholds")
            rough, model = model, sharpened(model, scales, self.sample.evidence)
            self.moved_thresholds = model != rough
        return model

    def _is_nearly_flawless(self, ballot: Ballot[Draft]) -> bool:
        if ballot.classes > _MOST_CLASSES_TO_FOCUS:
            return False
        patterns, kept = ballot.patterns, self._kept()
        wrong = ballot.winners(-np.log(kept)) != patterns.concept
        return bool(np.average(wrong, weights=patterns.rows / kept[patterns.concept]) < _FEW_ERRORS)

    def _covering(self, start: Mapping[Draft, float]) -> Covering:
        rows = np.array([concept.cases for concept in self.model.classes])
        cases = Cases(self.workspace, self.language, rows, self.options)
        return Covering(cases, start, self.trace, two_threads=self._two_threads)

    def _refocus(self, ballot: Ballot[Draft]) -> bool:
        """Replace the cases by those near the ballot's boundaries, if that can teach it more."""
        if self.sample.is_whole or ballot.classes > _MOST_CLASSES_TO_FOCUS:
            return False
        confidence, rows = ballot.probability_of(ballot.winners()), ballot.patterns.rows
        if np.average(confidence < _UNSURE, weights=rows) < _UNSURE_SHARE:
            return False
        focus = Focus.of(self._model(ballot.rules, ballot.bases))
        mean_doubt = float(np.average(focus.doubt(confidence), weights=rows))
        self.sample = self.sample.focused(focus, mean_doubt)
        with self.sample.drawn() as drawn:
            load_cases(self.sample.training, drawn, self.language, self.workspace)
        self.trace.say("second sample: the rows that these rules leave in doubt")
        return True

    def _pruned(self, covering: Covering, *, unhurried: bool) -> Ballot[Draft]:
        evidence, importance, _ = np.array(list(self.sample.totals.values()), float).T
        # Judging by balanced accuracy too protects the rules of a class that is too rare to win.
        views = [np.ones(len(evidence))] + [importance] * (not self.options.balanced)
        judges = [Judge.of(shares, evidence, self._kept()) for shares in views]
        rare = [k for k, label in enumerate(self.model.labels) if label in self.sample.rare]
        ballot = prune(covering.ballot, covering.cases, judges, rare, shorten=unhurried)
        excess = max(len(ballot.rules) - (self.options.max_rules or limits.RULES), 0)
        ballot = keep_at_most(ballot, len(ballot.rules) - excess)
        self.trace.changes(covering.ballot.rules, ballot, "pruning")
        if unhurried or excess:
            covering.settle(ballot, thorough=excess > 0)
        return ballot

    def _kept(self) -> Floats:
        return np.array(list(self.sample.kept.values()))

    def _model(self, votes: Mapping[Draft, float], bases: Floats) -> RuleModel:
        labels = self.model.labels
        rules = (
            replace(self.language.rule(draft, id_, labels), weight=round(weight * WEIGHT_SCALE))
            for id_, (draft, weight) in enumerate(votes.items(), start=1)
        )
        classes = (
            replace(concept, base=round(base * WEIGHT_SCALE))
            for concept, base in zip(self.model.classes, bases.tolist(), strict=True)
        )
        return replace(self.model, classes=tuple(classes), rules=tuple(rules))

    def _point_out_leaks(self, cases: Cases) -> None:
        target = self.model.target.name
        for name in telling_columns(cases):
            self.listener.doubt(
                f"column {name!r} gives {target} away; if it is not known before {target} is, "
                "leave it out with --exclude"
            )
