"""Which rules to keep: those that pay for themselves once all the weights are refitted."""

from collections.abc import Mapping, Sequence

import numpy as np

from sqlrules.learners.weighted.ballot import Ballot, Contest
from sqlrules.learners.weighted.drafts import Draft, Flags, Floats
from sqlrules.learners.weighted.prices import Prices
from sqlrules.learners.weighted.regression import Solution, ranking, switched

Revisions = Sequence[tuple[Draft, Draft]]  # a rule, and one that might replace it

# A candidate is tried if its estimated gain is this share of its price.
_WORTH_TRYING = 0.5
_DROPS_TO_TRY = 3


def select(
    ballot: Ballot[Draft],
    candidates: Sequence[Draft],
    revisions: Revisions,
    prices: Prices,
    least_strength: Floats,
    slack: float = 0,
) -> Mapping[int, float]:
    """Revise, add and drop rules, and give what each contest gained net of prices.

    A revision is accepted even if it loses, so long as it loses less than `slack`.
    """
    offers: dict[int, tuple[list[Draft], list[tuple[Draft, Draft]]]] = {}
    for candidate in candidates:
        offers.setdefault(ballot.contest_of(candidate), ([], []))[0].append(candidate)
    for revision in revisions:
        offers.setdefault(ballot.contest_of(revision[0]), ([], []))[1].append(revision)
    gains = {}
    for concept, (new, changes) in sorted(offers.items()):
        contest = ballot.contest(concept, [*new, *(revised for _, revised in changes)])
        choice = _Choice(contest, prices, least_strength)
        solution = before = choice.solve(contest.start.active, contest.start.weights)
        solution = choice.revised(solution, changes, slack)
        solution = choice.pruned(choice.extended(solution, new))
        ballot.accept(contest, solution)
        gains[concept] = choice.cost(before) - choice.cost(solution)
    return gains


class _Choice:
    """Stepwise search in one contest for the least loss plus prices."""

    def __init__(self, contest: Contest[Draft], prices: Prices, least_strength: Floats) -> None:
        self.contest = contest
        self.prices = np.array([0, *map(prices.of, contest.rules)])
        self.tolerance = float(prices.first.min()) / 50
        strengths, read_true = contest.counts()
        needed = least_strength[[contest.concept, *(rule.concept for rule in contest.rules)]]
        self.allowed = read_true & (strengths >= needed - 1e-6)

    def cost(self, solution: Solution) -> float:
        return solution.loss + float(self.prices @ solution.active)

    def solve(self, active: Flags, weights: Floats) -> Solution:
        return self.contest.solve_positive(active, weights, self.tolerance)

    def revised(self, solution: Solution, revisions: Revisions, slack: float) -> Solution:
        for rule, revision in revisions:
            old, new = self.contest.column[rule], self.contest.column[revision]
            if solution.active[old] and self.allowed[new] and not solution.active[new]:
                start = self.contest.swapped(solution, old, new)
                trial = self.solve(start.active, start.weights)
                if self.cost(trial) < self.cost(solution) + slack - self.tolerance:
                    solution = trial
        return solution

    def extended(self, solution: Solution, candidates: Sequence[Draft]) -> Solution:
        untried = np.zeros(len(self.prices), bool)
        untried[[self.contest.column[candidate] for candidate in candidates]] = True
        untried &= self.allowed
        while (untried := untried & ~solution.active).any():
            gains = self.contest.gains_of_adding(solution)
            column = int(ranking(np.where(untried, self.prices - gains, np.inf))[0])
            if gains[column] < self.prices[column] * _WORTH_TRYING:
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
            losses, weights = self.contest.losses_of_dropping(solution)
            losses[keep] = np.inf
            hopeful = ranking(losses - self.prices)[:_DROPS_TO_TRY]
            trials = (
                self.solve(switched(solution.active, column), weights[column])
                for column in hopeful
                if losses[column] < self.prices[column]
            )
            better = next((t for t in trials if self.cost(t) < self.cost(solution)), None)
            if better is None:
                return solution
            solution = better
