"""A rule ensemble: rules with their weights, and the probabilities of each firing pattern."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from copy import copy
from typing import Protocol, Self

import numpy as np

from sqlrules import tuning
from sqlrules.cases.drafts import Flags, Floats, Integers
from sqlrules.cases.goal import goal_of
from sqlrules.learners.weighted.patterns import Patterns
from sqlrules.learners.weighted.regression import Regression, Solution


def _log_shares(patterns: Patterns, classes: int) -> Floats:
    """The bases of an ensemble with no rules."""
    logs = np.log(patterns.class_rows(classes) + 0.01)
    return np.asarray(logs - logs[-1])


class Voter(Hashable, Protocol):
    @property
    def concept(self) -> int: ...


class Ensemble[V: Voter]:
    """The weights are fitted one class at a time against the rest, held as they are.

    Two classes make a single regression, in which the second one's rules vote against the first.
    """

    def __init__(self, patterns: Patterns, classes: int) -> None:
        self.classes = classes
        self.goals = range(1 if classes == 2 else classes)
        self.bases = _log_shares(patterns, classes)
        self.heavy_tails = False  # the prior's pull stops growing at some weight
        self.weights: list[Mapping[V, float]] = [{} for _ in range(classes)]  # by goal
        self.read(patterns)

    def read(self, patterns: Patterns) -> None:
        """Go on with other patterns, which must know all the rules."""
        self.patterns = patterns
        self._total: Floats = np.asarray(sum(np.exp(own) for _, own in self._all_supports()))

    def hold(self, rules: Mapping[V, float]) -> None:
        """Start from these rules and weights."""
        held: list[dict[V, float]] = [{} for _ in range(self.classes)]
        for rule, weight in rules.items():
            held[self.goal_of(rule)][rule] = weight
        self.weights = list(held)
        self.read(self.patterns)

    def copy(self) -> Self:
        twin = copy(self)
        twin.bases, twin.weights = self.bases.copy(), list(self.weights)
        return twin

    def tempered(self, optimism: float) -> Self:
        """The ensemble with all supports drawn alike towards the classes' shares.

        Rules that were picked for fitting these very rows seem `optimism` nats better than they
        are, and each share that is taken off the supports takes that share off the optimism.
        """
        prior = _log_shares(self.patterns, self.classes)
        best, least = self, self.loss() + optimism
        for scale in tuning.SHRINKAGES:
            trial = self.copy()
            trial.bases = scale * self.bases + (1 - scale) * prior
            trial.hold({rule: weight * scale for rule, weight in self.rules.items()})
            if (loss := trial.loss() + optimism * scale) >= least:
                break
            best, least = trial, loss
        return best

    def calibrated(self, patterns: Patterns) -> Self:
        """The ensemble with bases that give each class its share of these patterns' rows."""
        twin = self.copy()
        twin.bases += _log_shares(patterns, self.classes) - _log_shares(self.patterns, self.classes)
        rows, due = patterns.rows, patterns.class_rows(self.classes)
        for _ in range(tuning.MOST_SWEEPS):
            twin.read(patterns)
            settled = True
            for concept in np.flatnonzero(due).tolist()[: 1 if self.classes == 2 else None]:
                odds = np.exp(twin.supports(concept))
                chances = np.minimum(odds / twin._total, 1)
                lacking = due[concept] - rows @ chances
                rarer = min(due[concept], due.sum() - due[concept])
                if abs(lacking) > tuning.CALIBRATION_TOLERANCE * rarer + 1e-9:
                    step = np.clip(lacking / (rows @ (chances * (1 - chances)) + 1e-9), -1, 1)
                    twin.bases[concept] += step
                    twin._total = twin._total + odds * np.expm1(step)
                    settled = False
            if settled:
                break
        return twin

    @property
    def rules(self) -> dict[V, float]:
        return {rule: weight for weights in self.weights for rule, weight in weights.items()}

    def goal_of(self, rule: V) -> int:
        return goal_of(rule.concept, self.classes)

    def supports(self, concept: int) -> Floats:
        """A class's support under each pattern, in nats."""
        supports = np.full(len(self.patterns.rows), self.bases[concept], np.float64)
        for rule, weight in self.weights[concept].items():
            supports[self.patterns.entries(rule)] += weight if rule.concept == concept else -weight
        return supports

    def log_total(self) -> Floats:
        """What to subtract from a support to get the log of a probability."""
        return np.log(self._total)

    def _all_supports(self) -> Iterator[tuple[int, Floats]]:
        # One class at a time, because classes by patterns may not fit in memory.
        return ((concept, self.supports(concept)) for concept in range(self.classes))

    def winners(self, shifts: Floats | None = None) -> Integers:
        """The likeliest class under each pattern, after adding `shifts` to the bases."""
        best, winners = np.full(len(self._total), -np.inf), np.zeros(len(self._total), np.int64)
        for concept, supports in self._all_supports():
            supports += 0 if shifts is None else shifts[concept]
            winners[supports > best] = concept
            np.maximum(best, supports, out=best)
        return winners

    def support_of(self, concepts: Integers) -> Floats:
        """Under each pattern, the support of the class that is given for it."""
        chosen = np.zeros(len(concepts))
        for concept, supports in self._all_supports():
            np.copyto(chosen, supports, where=concepts == concept)
        return chosen

    def probability_of(self, concepts: Integers) -> Floats:
        return np.exp(self.support_of(concepts)) / self._total

    def loss(self) -> float:
        own = self.support_of(self.patterns.concept)
        return float(self.patterns.rows @ (self.log_total() - own))

    def one_vs_rest(self, concept: int, newcomers: Sequence[V] = ()) -> OneVsRest[V]:
        # The subtraction loses all its digits where this class is certain.
        rivals = np.maximum(self._total - np.exp(self.supports(concept)), self._total * 1e-13)
        if self.classes == 2:
            rivals = np.ones(len(rivals))
        rules = list(dict.fromkeys([*self.weights[concept], *newcomers]))
        return OneVsRest(self, concept, rules, rivals)

    def accept(self, regression: OneVsRest[V], solution: Solution) -> None:
        concept, weights = regression.concept, solution.weights.tolist()
        self.bases[concept] = weights[0]
        votes = zip(regression.rules, weights[1:], solution.active[1:], strict=True)
        self.weights[concept] = {rule: weight for rule, weight, active in votes if active}
        self._total = regression.rivals + np.exp(self.supports(concept))

    def refit(self, tolerance: float, sweeps: int) -> None:
        """Fit each class in turn. A rule that drops out gets another chance in each sweep."""
        offered = [list(weights) for weights in self.weights]
        # Heavy tails follow the weights, and so need more than one sweep.
        for _ in range(1 if self.classes == 2 and not self.heavy_tails else sweeps):
            gained = 0.0
            for concept in self.goals:
                regression = self.one_vs_rest(concept, offered[concept])
                everyone = np.ones_like(regression.start.active)
                solution = regression.solve_positive(everyone, regression.start.weights, tolerance)
                gained += abs(regression.start.loss - solution.loss)
                self.accept(regression, solution)
            if gained < tolerance * self.classes:
                return


class OneVsRest[V: Voter](Regression):
    """One class's regression on its rules and some newcomers. Rule i has column i + 1."""

    def __init__(
        self, ensemble: Ensemble[V], concept: int, rules: Sequence[V], rivals: Floats
    ) -> None:
        self.concept, self.rules, self.rivals = concept, rules, rivals
        self.column = {rule: index + 1 for index, rule in enumerate(rules)}
        patterns, offsets = ensemble.patterns, -np.log(rivals)
        steps = np.rint(offsets / tuning.OFFSET_STEP).astype(np.int64)
        members, group = patterns.groups(rules, steps)
        rows = np.bincount(group, patterns.rows).astype(np.float64)
        hits = np.bincount(group, patterns.rows * (patterns.concept == concept)).astype(np.float64)
        self.signs = np.array([1.0, *(1 if rule.concept == concept else -1 for rule in rules)])
        columns = np.ones((len(rules) + 1, len(rows)))
        np.multiply(patterns.matrix(rules, members), self.signs[1:, None], out=columns[1:])
        super().__init__(columns, hits, rows, np.bincount(group, patterns.rows * offsets) / rows)
        held = ensemble.weights[concept]
        weights = np.array([ensemble.bases[concept], *(held.get(rule, 0.0) for rule in rules)])
        if ensemble.heavy_tails:
            self.ridge[1:] /= np.maximum(weights[1:] / tuning.HEAVY_TAIL, 1)
        self.start = self.at(np.arange(len(weights)) <= len(held), weights)

    def counts(self) -> tuple[Floats, Flags]:
        """For each column, the rows of its own class that it matches, and whether it reads true.

        A rule reads true if its precision is above its class's share of all rows.
        """
        matched, hits = self.columns @ self.rows * self.signs, self.columns @ self.hits * self.signs
        lift = (hits - matched * hits[0] / matched[0]) * self.signs
        return np.where(self.signs > 0, hits, matched - hits), lift > 1e-9
