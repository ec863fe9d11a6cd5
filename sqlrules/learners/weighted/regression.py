"""Logistic regression on counts: one class against the rest, with a weight for each rule."""

from dataclasses import dataclass

import numpy as np

from sqlrules import tuning
from sqlrules.cases.drafts import Flags, Floats, Integers

_BASE_RIDGE = 1e-6
_MOST_STEPS = 60


@dataclass(frozen=True)
class Solution:
    """Column 0 is the base. A column that is not active has weight 0."""

    active: Flags
    weights: Floats
    logits: Floats
    loss: float


class Regression:
    """`columns[j, i]` is 1 where rule j votes for the class in group i, and -1 where against."""

    def __init__(self, columns: Floats, hits: Floats, rows: Floats, offsets: Floats) -> None:
        self.columns, self.hits, self.rows, self.offsets = columns, hits, rows, offsets
        self.ridge = np.full(len(columns), tuning.RIDGE)
        self.ridge[0] = _BASE_RIDGE
        self._is_cheap = columns.size * len(columns) < tuning.CHEAP_CURVATURE
        self._curvature: Floats | None = None

    def at(self, active: Flags, weights: Floats) -> Solution:
        weights = weights * active
        return self._solution(active, weights, self.offsets + weights @ self.columns)

    def swapped(self, solution: Solution, old: int, new: int) -> Solution:
        """The solution with one column's weight moved to another."""
        weights = solution.weights.copy()
        weights[new], weights[old] = weights[old], 0
        logits = solution.logits + weights[new] * (self.columns[new] - self.columns[old])
        return self._solution(switched(solution.active, old, new), weights, logits)

    def _solution(self, active: Flags, weights: Floats, logits: Floats) -> Solution:
        softplus = np.maximum(logits, 0) + np.log1p(np.exp(-np.abs(logits)))
        loss = self.rows @ softplus - self.hits @ logits + self.ridge @ weights**2 / 2
        return Solution(active, weights, logits, float(loss))

    def slope(self, solution: Solution) -> Floats:
        """How fast the loss falls with each weight."""
        residuals = self.hits - self.rows * _sigmoid(solution.logits)
        return np.asarray(self.columns @ residuals - self.ridge * solution.weights)

    def curvature(self, solution: Solution, *, fresh: bool = False) -> Floats:
        if fresh or self._is_cheap or self._curvature is None:
            chances = _sigmoid(solution.logits)
            scaled = self.columns * np.sqrt(self.rows * chances * (1 - chances))
            self._curvature = scaled @ scaled.T + np.diag(self.ridge)
        return self._curvature

    def solve(self, active: Flags, weights: Floats, tolerance: float) -> Solution:
        """Newton's method, until a step would gain less than `tolerance` nats."""
        solution, free = self.at(active, weights), np.flatnonzero(active)
        previous, stale = np.inf, False
        for _ in range(_MOST_STEPS):
            slope = self.slope(solution)[free]
            curvature = self.curvature(solution, fresh=stale)[free[:, None], free]
            step = np.zeros(len(active))
            step[free] = np.linalg.solve(curvature, slope)
            promised = float(slope @ step[free]) / 2
            if promised < tolerance:
                break
            stale, previous = promised > previous / 3 and not stale, promised
            # Far from the optimum, a rare class's curvature is tiny and a full step absurd.
            step *= min(1, 4 / np.abs(step).max())
            while (moved := self.at(active, solution.weights + step)).loss > solution.loss:
                step, stale = step / 2, True
                if np.abs(step).max() < 1e-6:
                    return solution
            solution = moved
        return solution

    def solve_positive(self, active: Flags, weights: Floats, tolerance: float) -> Solution:
        """As `solve`, but a rule that would vote against its own class is dropped."""
        while True:
            solution = self.solve(active, weights, tolerance)
            votes = np.where(active, solution.weights, np.inf)
            votes[0] = np.inf
            if votes.min() > 0:
                return solution
            active, weights = switched(active, int(votes.argmin())), solution.weights

    def gains_of_adding(self, solution: Solution) -> Floats:
        """What each column might gain, given that the others adjust. A second-order estimate."""
        curvature, free = self.curvature(solution), np.flatnonzero(solution.active)
        explained = curvature[free] * np.linalg.solve(
            curvature[free[:, None], free], curvature[free]
        )
        novelty = np.maximum(np.diag(curvature) - explained.sum(axis=0), _BASE_RIDGE)
        return np.asarray(np.maximum(self.slope(solution), 0) ** 2 / novelty / 2)

    def losses_of_dropping(self, solution: Solution) -> tuple[Floats, Floats]:
        """The same estimate for each active rule, and a row of the weights that would follow."""
        free = np.flatnonzero(solution.active)
        inverse = np.linalg.inv(self.curvature(solution)[free[:, None], free])
        ratios = solution.weights[free] / np.diag(inverse)
        losses = np.full(len(solution.active), np.inf)
        losses[free[1:]] = (solution.weights[free] * ratios / 2)[1:]
        weights = np.tile(solution.weights, (len(losses), 1))
        weights[free[:, None], free] -= inverse * ratios[:, None]
        return losses, weights


def ranking(values: Floats) -> Integers:
    """Places from the least value up. Equal ones keep their order, however sums were rounded."""
    return np.argsort(values.round(6), kind="stable")


def switched(active: Flags, *columns: int) -> Flags:
    changed = active.copy()
    changed[list(columns)] ^= True
    return changed


def _sigmoid(logits: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-np.maximum(logits, -500))))
