"""Finding the rules: on a first sample, and then on one of the rows that they leave in doubt."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from sqlrules import limits
from sqlrules.engines.workspace import Workspace
from sqlrules.learners.options import Options
from sqlrules.learners.weighted import effort
from sqlrules.learners.weighted.ballot import Ballot
from sqlrules.learners.weighted.cases import Cases
from sqlrules.learners.weighted.coding import load_cases, load_first_cases
from sqlrules.learners.weighted.covering import Covering
from sqlrules.learners.weighted.drafts import Draft, Floats
from sqlrules.learners.weighted.focus import Focus
from sqlrules.learners.weighted.leaks import telling_columns
from sqlrules.learners.weighted.pruning import Judge, keep_at_most, prune
from sqlrules.learners.weighted.revision import without_redundancy
from sqlrules.learners.weighted.sample import Sample
from sqlrules.learners.weighted.trace import Trace
from sqlrules.listener import Listener
from sqlrules.model import Model
from sqlrules.model.rules import WEIGHT_SCALE

# A second sample is drawn if this share of the first is given less than this probability.
_UNSURE_SHARE, _UNSURE = 0.01, 0.8
# The engine works out every class's support for each row that it might draw.
_MOST_CLASSES_TO_FOCUS = 30


class Search:
    def __init__(
        self, model: Model, sample: Sample, options: Options, space: Workspace, listener: Listener
    ) -> None:
        self.model, self.options, self.workspace = model, options, space
        self.listener = listener
        listener.progress("Sampling the table")
        ((threads,),) = space.fetch("SELECT current_setting('threads')")
        self._two_threads = threads > 1
        # The queries are too small to share out, and are written in the order that suits them.
        # The optimiser cannot see how large our own small tables are, and guesses badly.
        space.run("SET threads = 1")
        space.run("SET disabled_optimizers = 'join_order,build_side_probe_side'")
        self.sample, self.language = load_first_cases(sample, space, options.max_cuts)
        self.trace = Trace(model, self.language, listener, on=options.trace)

    def run(self) -> Model:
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
        return self._model(votes, ballot.bases - np.log(self._rates()))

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
        evidence = np.array(list(self.sample.evidence.values()), float)
        # Judging by balanced accuracy too protects the rules of a class that is too rare to win.
        views = [np.ones(len(evidence))] + [evidence] * (not self.options.balanced)
        judges = [Judge.of(shares, evidence, self._rates()) for shares in views]
        ballot = prune(covering.ballot, covering.cases, judges, shorten=unhurried)
        excess = max(len(ballot.rules) - (self.options.max_rules or limits.RULES), 0)
        ballot = keep_at_most(ballot, len(ballot.rules) - excess)
        self.trace.changes(covering.ballot.rules, ballot, "pruning")
        if unhurried or excess:
            covering.settle(ballot, thorough=excess > 0)
        return ballot

    def _rates(self) -> Floats:
        return np.array(list(self.sample.rates.values()))

    def _model(self, votes: Mapping[Draft, float], bases: Floats) -> Model:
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
            self.listener.note(
                f"column {name!r} gives {target} away; if it is not known before {target} is, "
                "leave it out with --exclude"
            )
