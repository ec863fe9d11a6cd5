"""Drops the rules that sharpen probabilities without changing enough answers.

Likelihood finds good rules but keeps too many. So the full ballot becomes a teacher, and a smaller
one is judged by the errors that the teacher expects it to make. That count is far steadier than
the errors on the training labels, and needs no rows held back.
"""

import math
from collections.abc import Mapping

import numpy as np

from sqlrules.learners.weighted.ballot import Ballot, Contest
from sqlrules.learners.weighted.drafts import Draft, Floats, Language
from sqlrules.learners.weighted.regression import Solution, switched

# A model may be e times smaller for this many standard errors of accuracy.
_STANDARD_ERRORS = 1.2
# The path is judged each time that this share of the size has gone.
_STRIDE = 0.03
_DROPS_TO_TRY = 3
_TOLERANCE = 0.05


def prune(
    ballot: Ballot[Draft], language: Language, evidence: Floats, rates: Floats, *, balanced: bool
) -> Ballot[Draft]:
    """The best trade of errors for size, as the least useful rules go one by one.

    `evidence` is each class's rows in the whole table, and `rates` the shares that were drawn.
    """
    # Judging by balanced accuracy too protects the rules of a class that is too rare to win.
    even = np.ones(len(evidence))
    judges = [
        _Judge(ballot, shares, evidence, rates) for shares in [even, evidence][: 2 - balanced]
    ]
    price = _STANDARD_ERRORS * sum(judge.standard_error for judge in judges)
    sizes = {rule: language.size(rule) for rule in ballot.rules}
    path, best, least = _Path(ballot.copy(), sizes), ballot, math.inf
    while True:
        errors = sum(judge.errors(path.ballot) for judge in judges)
        score = errors + price * math.log(path.size + 2)
        if score <= least:
            best, least = path.ballot.copy(), score
        # From here, not even halving the size would make up for the errors.
        if not path.size or score > least + price * math.log(2):
            return best
        path.shrink_to(path.size * (1 - _STRIDE))


def keep_at_most(ballot: Ballot[Draft], count: int) -> Ballot[Draft]:
    path = _Path(ballot.copy(), dict.fromkeys(ballot.rules, 1))
    path.shrink_to(count)
    return path.ballot


class _Path:
    """Backward elimination: the rule that costs the least likelihood for its size goes next."""

    def __init__(self, ballot: Ballot[Draft], sizes: Mapping[Draft, int]) -> None:
        self.ballot, self._sizes = ballot, sizes
        self._losses: dict[int, float] = {}  # by contest, as last seen

    @property
    def size(self) -> int:
        return sum(self._sizes[rule] for rule in self.ballot.rules)

    def shrink_to(self, size: float) -> None:
        while self.size > size:
            open_contests = [k for k in self.ballot.contests if self.ballot.weights[k]]
            concept = min(open_contests, key=lambda k: self._losses.get(k, -math.inf))
            contest = self.ballot.contest(concept)
            loss, solution = self._cheapest_drop(contest)
            self._losses[concept] = loss
            if all(loss <= self._losses.get(k, -math.inf) for k in open_contests):
                self.ballot.accept(contest, solution)

    def _cheapest_drop(self, contest: Contest[Draft]) -> tuple[float, Solution]:
        whole = contest.solve(contest.start.active, contest.start.weights, _TOLERANCE)
        estimates, weights = contest.losses_of_dropping(whole)
        sizes = np.array([1, *(self._sizes[rule] for rule in contest.rules)])
        ranked = np.argsort(estimates / sizes, kind="stable")[: min(_DROPS_TO_TRY, len(sizes) - 1)]
        best = math.inf, whole
        for column in ranked:
            # The estimate errs low for a pure rule, so each is checked while it could still win.
            if estimates[column] / sizes[column] < best[0]:
                active = switched(whole.active, column)
                trial = contest.solve_positive(active, weights[column], _TOLERANCE)
                loss = (trial.loss - whole.loss) / sizes[column]
                best = min(best, (loss, trial), key=lambda drop: drop[0])
        return best


class _Judge:
    """Expected error rates in a table whose classes had these shares."""

    def __init__(
        self, teacher: Ballot[Draft], shares: Floats, evidence: Floats, rates: Floats
    ) -> None:
        self.teacher, patterns = teacher, teacher.patterns
        shares = shares * (evidence > 0) / (shares @ (evidence > 0))
        factors = shares / np.maximum(evidence * rates, 1e-9)
        self.shifts = np.log(np.maximum(factors / factors.max(), 1e-30))
        self.rows = patterns.rows * factors[patterns.concept]
        self.rows /= self.rows.sum()
        self.total = sum(np.exp(s + self.shifts[k]) for k, s in teacher.all_supports())
        error = self.errors(teacher)
        variance = error * (1 - error) * float((shares**2 / np.maximum(evidence, 1e-9)).sum())
        self.standard_error = math.sqrt(max(variance, 0))

    def errors(self, ballot: Ballot[Draft]) -> float:
        best, taught = np.full(len(self.rows), -np.inf), np.zeros(len(self.rows))
        for concept, supports in ballot.all_supports():
            wins = supports + self.shifts[concept] > best
            np.copyto(best, supports + self.shifts[concept], where=wins)
            np.copyto(taught, self.teacher.supports(concept) + self.shifts[concept], where=wins)
        return float(self.rows @ (1 - np.exp(taught) / self.total))
