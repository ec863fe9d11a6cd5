"""Stepwise selection keeps the rules that pay for themselves once all the weights are refitted."""

from collections.abc import Mapping, Sequence

import numpy as np

from sqlrules import tuning
from sqlrules.cases.drafts import Draft, Flags, Floats
from sqlrules.cases.goal import Price
from sqlrules.cases.revision import Revisions
from sqlrules.learners.weighted.ensemble import Ensemble, OneVsRest
from sqlrules.learners.weighted.regression import Solution, ranking, switched


def select(
    ensemble: Ensemble[Draft],
    candidates: Sequence[Draft],
    revisions: Revisions,
    price: Price,
    least_strength: Floats,
    slack: float = 0,
) -> Mapping[int, float]:
    """Revise, add and drop rules, and give what each class gained net of price.

    A revision is accepted even if it loses, so long as it loses less than `slack`.
    """
    offers: dict[int, tuple[list[Draft], list[tuple[Draft, Draft]]]] = {}
    for candidate in candidates:
        offers.setdefault(ensemble.goal_of(candidate), ([], []))[0].append(candidate)
    for revision in revisions:
        offers.setdefault(ensemble.goal_of(revision[0]), ([], []))[1].append(revision)
    gains = {}
    for concept, (new, changes) in sorted(offers.items()):
        regression = ensemble.one_vs_rest(concept, [*new, *(revised for _, revised in changes)])
        choice = _Choice(regression, price, least_strength)
        solution = before = choice.solve(regression.start.active, regression.start.weights)
        solution = choice.revised(solution, changes, slack)
        solution = choice.pruned(choice.extended(solution, new))
        ensemble.accept(regression, solution)
        gains[concept] = choice.cost(before) - choice.cost(solution)
    return gains


class _Choice:
    """Stepwise search in one regression for the least loss plus price."""

    def __init__(self, regression: OneVsRest[Draft], price: Price, least_strength: Floats) -> None:
        self.regression = regression
        self.prices = np.array([0, *map(price.of, regression.rules)])
        self.tolerance = float(price.first.min()) / 50
        strengths, read_true = regression.counts()
        needed = least_strength[[regression.concept, *(rule.concept for rule in regression.rules)]]
        self.allowed = read_true & (strengths >= needed - 1e-6)

    def cost(self, solution: Solution) -> float:
        return solution.loss + float(self.prices @ solution.active)

    def solve(self, active: Flags, weights: Floats) -> Solution:
        return self.regression.solve_positive(active, weights, self.tolerance)

    def revised(self, solution: Solution, revisions: Revisions, slack: float) -> Solution:
        for rule, revision in revisions:
            old, new = self.regression.column[rule], self.regression.column[revision]
            if solution.active[old] and self.allowed[new] and not solution.active[new]:
                start = self.regression.swapped(solution, old, new)
                trial = self.solve(start.active, start.weights)
                if self.cost(trial) < self.cost(solution) + slack - self.tolerance:
                    solution = trial
        return solution

    def extended(self, solution: Solution, candidates: Sequence[Draft]) -> Solution:
        untried = np.zeros(len(self.prices), bool)
        untried[[self.regression.column[candidate] for candidate in candidates]] = True
        untried &= self.allowed
        while (untried := untried & ~solution.active).any():
            gains = self.regression.gains_of_adding(solution)
            column = int(ranking(np.where(untried, self.prices - gains, np.inf))[0])
            if gains[column] < self.prices[column] * tuning.WORTH_TRYING:
                break
            untried[column] = False
            trial = self.solve(switched(solution.active, column), solution.weights)
            if self.cost(trial) > self.cost(solution):
                # It may yet pay by taking the place of others.
                trial = self.pruned(trial, keep=column)
            if self.cost(trial) < self.cost(solution) - self.tolerance:
                solution = trial
        return solution

    def pruned(self, solution: Solution, keep: int = 0) -> Solution:
        while True:
            losses, weights = self.regression.losses_of_dropping(solution)
            losses[keep] = np.inf
            hopeful = ranking(losses - self.prices)[: tuning.DROPS_TO_TRY]
            trials = (
                self.solve(switched(solution.active, column), weights[column])
                for column in hopeful
                if losses[column] < self.prices[column]
            )
            better = next((t for t in trials if self.cost(t) < self.cost(solution)), None)
            if better is None:
                return solution
            solution = better
