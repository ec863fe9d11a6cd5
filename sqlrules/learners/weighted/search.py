"""Finding the rules: on a first sample, and then on one of the rows that they leave in doubt."""

import math
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from sqlrules.engines.workspace import Workspace
from sqlrules.learners.options import Options
from sqlrules.learners.weighted.ballot import Ballot
from sqlrules.learners.weighted.cases import Cases
from sqlrules.learners.weighted.coding import load_cases, load_first_cases
from sqlrules.learners.weighted.covering import Covering
from sqlrules.learners.weighted.drafts import Draft, Floats
from sqlrules.learners.weighted.leaks import telling_columns
from sqlrules.learners.weighted.prices import Prices
from sqlrules.learners.weighted.pruning import keep_at_most, prune
from sqlrules.learners.weighted.revision import without_redundancy
from sqlrules.learners.weighted.sample import Sample, doubt
from sqlrules.learners.weighted.trace import Trace
from sqlrules.listener import Listener
from sqlrules.model import Model
from sqlrules.model.rules import WEIGHT_SCALE

# A second sample is drawn if this share of the first is given less than this probability.
_UNSURE_SHARE, _UNSURE = 0.01, 0.8
# The engine works out every class's support for each row that it might draw.
_MOST_CLASSES_TO_FOCUS = 30
_FIRST_GOAL, _SECOND_GOAL = 12_000, 60_000
_FIRST_HASTE, _SECOND_HASTE = 0.15, 0.1
_MATTERS, _MATTERS_IN_DOUBT = 1e-4, 2.5e-5
_WHOLE_GOAL = 6_000
_SMALL = 1_000_000


class Search:
    def __init__(
        self,
        model: Model,
        sample: Sample,
        options: Options,
        workspace: Workspace,
        listener: Listener,
    ) -> None:
        self.model, self.options, self.workspace, self.listener = (
            model,
            options,
            workspace,
            listener,
        )
        listener.progress("Sampling the table")
        # The queries are small, and handing them to other threads takes longer than it saves.
        self._aside = ThreadPoolExecutor(1)
        workspace.run("SET threads = 1")
        workspace.run(
            "SET disabled_optimizers = 'join_order,build_side_probe_side,compressed_materialization,common_subplan,join_filter_pushdown'"
        )
        self.sample, self.language = load_first_cases(sample, workspace, options.max_cuts)
        self.trace = Trace(model, self.language, listener, on=options.trace)

    def run(self) -> Model:
        """The model, with weights that fit the sample and no counts."""
        limit = self.options.max_rules
        enough_rules = math.inf if limit is None else 3 * limit + 10

        covering = self._covering(
            {}, _WHOLE_GOAL if self.sample.is_whole else _FIRST_GOAL, _MATTERS
        )
        self._point_out_leaks(covering.cases)
        if self.sample.is_whole and covering.cases.count * len(self.language.scales) < _SMALL:
            covering.cover(enough_rules, haste=0)
            covering.centre_thresholds()
        else:
            covering.cover(enough_rules, haste=_FIRST_HASTE)
            if self._refocus(covering.ballot):
                covering = self._covering(covering.ballot.rules, _SECOND_GOAL, _MATTERS_IN_DOUBT)
            covering.cover(enough_rules, haste=_SECOND_HASTE)

        evidence = np.array(list(self.sample.evidence.values()), float)
        ballot = prune(
            covering.ballot, self.language, evidence, self._rates(), balanced=self.options.balanced
        )
        if limit is not None:
            ballot = keep_at_most(ballot, limit)
        self.trace.changes(covering.ballot.rules, ballot, "pruning")
        votes: dict[Draft, float] = {}
        weights = ballot.rules
        for rule, shortest in without_redundancy(covering.cases, list(weights)).items():
            votes[shortest] = votes.get(shortest, 0) + weights[rule]
        return self._model(votes, ballot.bases - np.log(self._rates()))

    def _covering(self, start: Mapping[Draft, float], goal: int, matters: float) -> Covering:
        cases = Cases(
            self.workspace,
            self.language,
            len(self.model.classes),
            self.options.max_conditions,
            goal,
        )
        rows = np.array([concept.cases for concept in self.model.classes])
        cases.least_strength = (self.options.min_strength or 0) * cases.class_rows / rows
        return Covering(
            cases, Prices(self.language, cases.class_rows, matters), start, self._aside, self.trace
        )

    def _refocus(self, ballot: Ballot[Draft]) -> bool:
        """Replace the cases by those near the ballot's boundaries, if that can teach it more."""
        if self.sample.is_whole or ballot.classes > _MOST_CLASSES_TO_FOCUS:
            return False
        confidence, rows = ballot.confidence(), ballot.patterns.rows
        if np.average(confidence < _UNSURE, weights=rows) < _UNSURE_SHARE:
            return False
        mean_doubt = float(np.average(doubt(confidence), weights=rows))
        self.sample = self.sample.focused(self._model(ballot.rules, ballot.bases), mean_doubt)
        with self.sample.drawn() as drawn:
            load_cases(self.sample.training, drawn, self.language, self.workspace)
        return True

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
