"""The weighted learner, from a table to a model: counts and weights come from the whole table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sqlrules import tuning
from sqlrules.cases.cases import open_cases
from sqlrules.cases.counts import Firings, with_counts
from sqlrules.cases.evidence import Evidence, evidence_as_learned
from sqlrules.cases.profile import Training
from sqlrules.cases.stand_ins import imputes_training_rows, with_stand_ins
from sqlrules.engines.connect import open_workspace
from sqlrules.engines.table import Table
from sqlrules.engines.workspace import Workspace
from sqlrules.learners.notes import note_marks, note_outcome
from sqlrules.learners.weighted.ensemble import Ensemble
from sqlrules.learners.weighted.patterns import Patterns, table_patterns
from sqlrules.learners.weighted.search import search
from sqlrules.listener import Listener
from sqlrules.model import Rule, RuleModel
from sqlrules.model.rules import WEIGHT_SCALE
from sqlrules.model.scorecard import with_tallies_joined
from sqlrules.options import Options


class Place(NamedTuple):
    """A rule of a model, by its place and its class's."""

    rule: int
    concept: int


def learn_weighted(training: Training, options: Options, listener: Listener) -> RuleModel:
    """Search for rules on a sample, and keep those that hold up, most important first."""
    table, model = training.table, training.blank
    note_marks(training, listener)
    if len(training.classes) == 1:
        return model
    with open_cases(training, options, listener) as cases:
        model, is_final, moved = search(model, cases, listener)
        listener.progress("Counting the rules")
        cases.workspace.use_all_threads()
        final = FinalFit(model, cases.sample.evidence, cases.workspace)
        counts = final.counts
        if imputes_training_rows(model, training):
            # Stored counts are those of the rules' predicates, which know no stand-ins.
            counts = Firings(model, table, cases.workspace, tallied=True).counts()[None]
    final.model = model = with_counts(model, counts)
    votes = {
        place: rule.vote / WEIGHT_SCALE
        for place, rule in zip(final.places, model.rules, strict=True)
        if final.reads_true(rule) and rule.strength >= (options.min_strength or 1)
    }
    bases = [concept.base / WEIGHT_SCALE for concept in model.classes]
    if is_final:
        ensemble = final.held(votes, bases).tempered(optimism=0)
    else:
        ensemble = _worth_reading(final, final.fit(votes, bases), moved=moved)
        used = [model.rules[place.rule] for place in ensemble.rules]
        choices = len(used) + sum(len(c.comparisons) for rule in used for c in rule.conditions)
        ensemble = ensemble.tempered(tuning.OPTIMISM * choices)
    ensemble = final.calibrated(ensemble, balanced=options.balanced)
    model = final.weighed(ensemble, list(ensemble.rules))

    if idle := [a.name for a in model.attributes if a.monotone and not model.conditions_on[a.name]]:
        listener.note(
            f"no rule tests {', '.join(map(repr, idle))}: it adds nothing in the direction that "
            "--monotone allows"
        )
    note_outcome(model, final.error_rate(ensemble), options, listener)
    ranked = sorted(model.rules, key=lambda rule: (-rule.vote * rule.strength, rule.id))
    rules = tuple(replace(rule, id=id_) for id_, rule in enumerate(ranked, start=1))
    return with_tallies_joined(with_stand_ins(replace(model, rules=rules), table))


def _worth_reading(final: FinalFit, ensemble: Ensemble[Place], *, moved: bool) -> Ensemble[Place]:
    # With the thresholds in their places, a rule that made up for a rough one has nothing to do.
    for place in sorted(ensemble.rules, key=ensemble.rules.__getitem__) if moved else ():
        rest = {other: vote for other, vote in ensemble.rules.items() if other != place}
        trial = final.fit(rest, ensemble.bases.tolist())
        ensemble = trial if trial.loss() < ensemble.loss() + tuning.LEAST_GAIN else ensemble
    while any(vote < tuning.LEAST_WEIGHT for vote in ensemble.rules.values()):
        votes = {p: vote for p, vote in ensemble.rules.items() if vote >= tuning.LEAST_WEIGHT}
        ensemble = final.fit(votes, ensemble.bases.tolist())
    return ensemble


def refit(model: RuleModel, table: Table) -> RuleModel:
    """New bases and weights from labelled rows. A rule that does not help gets weight 1."""
    with open_workspace(table.engine) as workspace:
        final = FinalFit(model, evidence_as_learned(model, table), workspace)
    ensemble = final.fit(dict.fromkeys(final.places, 0.0))
    # These rows fit the weights and do not choose the rules, so each flatters them by a nat.
    ensemble = ensemble.tempered(optimism=len(ensemble.rules))
    ensemble = final.calibrated(ensemble, balanced=bool(model.origin.options.get("balanced")))
    return final.weighed(ensemble, final.places)


class FinalFit:
    """Weights for fixed rules, from one pass over a table."""

    def __init__(self, model: RuleModel, evidence: Evidence, workspace: Workspace) -> None:
        concepts = {label: concept for concept, label in enumerate(model.labels)}
        self.model = model
        self.places = [Place(i, concepts[rule.label]) for i, rule in enumerate(model.rules)]
        sums = {"mass": evidence.mass(capped=False), "importance": evidence.importance()}
        sums = {} if evidence.is_plain else sums
        firings = Firings(model, evidence.table, workspace, sums=sums, stand_ins=True, tallied=True)
        self.counts = self._masses = firings.counts()[None]

        def patterns(measure: str, factors: Sequence[float]) -> Patterns:
            found = table_patterns(firings, self.places, measure)
            return replace(found, rows=found.rows * np.array(factors)[found.concept])

        self._rows = self._evidence = self._importance = patterns("n", [1] * len(concepts))
        if sums:
            self._masses = firings.counts("mass")[None]
            self._evidence = patterns("mass", [1 / evidence.unit] * len(concepts))
            self._importance = patterns("importance", [*map(evidence.class_weight, concepts)])

    def reads_true(self, rule: Rule) -> bool:
        """Whether a rule's precision is above its class's share of the table."""
        masses = self._masses
        expected = masses.domain_size[rule.id] * masses.cases[rule.label]
        return masses.strength[rule.id] * masses.cases.total() > expected

    def held(self, votes: Mapping[Place, float], bases: Sequence[float] = ()) -> Ensemble[Place]:
        ensemble: Ensemble[Place] = Ensemble(self._evidence, len(self.model.classes))
        if bases:
            ensemble.bases = np.array(bases) - bases[-1]
        ensemble.hold(votes if ensemble.classes > 1 else {})
        return ensemble

    def fit(self, start: Mapping[Place, float], bases: Sequence[float] = ()) -> Ensemble[Place]:
        """The likeliest weights for these rules. One that would vote against its class is gone."""
        ensemble = self.held(start, bases)
        if ensemble.classes > 1:
            ensemble.heavy_tails = True
            sweeps = tuning.SWEPT_PATTERNS // (ensemble.classes * len(self._evidence.rows))
            ensemble.refit(tuning.FINAL_TOLERANCE, min(max(sweeps, 3), tuning.MOST_SWEEPS))
        return ensemble

    def calibrated(self, ensemble: Ensemble[Place], *, balanced: bool) -> Ensemble[Place]:
        """With whole points, and bases that give each class its share."""
        ensemble.hold({place: round(vote, 2) for place, vote in ensemble.rules.items()})
        patterns, totals = self._importance, self._importance.class_rows(ensemble.classes)
        shares = np.sign(totals) if balanced else totals
        factors = shares / shares.sum() / np.maximum(totals, 1e-300) * self._evidence.rows.sum()
        return ensemble.calibrated(
            replace(patterns, rows=patterns.rows * factors[patterns.concept])
        )

    def weighed(self, ensemble: Ensemble[Place], places: Sequence[Place]) -> RuleModel:
        """The model with only these rules, and the ensemble's votes as integers."""
        model, votes = self.model, ensemble.rules
        bases = np.rint((ensemble.bases - ensemble.bases.min()) * WEIGHT_SCALE)
        classes = (replace(c, base=int(base)) for c, base in zip(model.classes, bases, strict=True))
        weights = {p: max(round(votes.get(p, 0) * WEIGHT_SCALE), 1) for p in places}
        rules = (replace(model.rules[p.rule], weight=weight) for p, weight in weights.items())
        return replace(model, classes=tuple(classes), rules=tuple(rules))

    def error_rate(self, ensemble: Ensemble[Place]) -> float:
        judged = ensemble.copy()
        judged.read(self._rows)
        return float(np.average(judged.winners() != self._rows.concept, weights=self._rows.rows))
