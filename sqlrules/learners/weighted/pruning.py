"""Drops the rules and conditions that sharpen probabilities without changing enough answers.

Likelihood finds good rules but keeps too many. So the full ensemble becomes a teacher, and a
smaller one is judged by the errors that the teacher expects it to make. That count is far steadier
than the errors on the training labels, and needs no rows held back.
"""

import math
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from sqlrules import tuning
from sqlrules.cases.cases import Cases
from sqlrules.cases.drafts import Draft, Floats
from sqlrules.learners.weighted.ensemble import Ensemble, OneVsRest
from sqlrules.learners.weighted.patterns import case_patterns
from sqlrules.learners.weighted.regression import Solution, ranking, switched


@dataclass(frozen=True)
class ErrorRate:
    """Counts errors as they would be in a table whose classes had other shares than the sample."""

    factors: Floats  # what a sampled row of each class counts for
    rows: float  # how many independent rows an error rate is as good as

    @classmethod
    def of(cls, shares: Floats, evidence: Floats, rates: Floats) -> ErrorRate:
        """`evidence` is each class's rows in the table, of which the sample has `rates`."""
        shares = shares * (evidence > 0) / (shares @ (evidence > 0))
        evidence = np.maximum(evidence, 1e-9)
        factors = shares / (evidence * rates)
        return cls(
            np.maximum(factors / factors.max(), 1e-30), 1 / float(shares**2 @ (1 / evidence))
        )

    def errors(self, ensemble: Ensemble[Draft], teacher: Ensemble[Draft]) -> float:
        shifts, patterns = np.log(self.factors), teacher.patterns
        answers = ensemble.winners(shifts)
        right = np.exp(teacher.support_of(answers) + shifts[answers]) / teacher.total_odds(shifts)
        return float(np.average(1 - right, weights=patterns.rows * self.factors[patterns.concept]))

    def allowance(self, errors: float) -> float:
        """How much more than these errors a model may make if it is e times smaller."""
        standard_error = math.sqrt(max(errors * (1 - errors), 0) / self.rows)
        return min(
            tuning.STANDARD_ERRORS * standard_error,
            tuning.ROOTS_OF_ERRORS * math.sqrt(standard_error),
        )


def prune(teacher: Ensemble[Draft], cases: Cases, *, shorten: bool) -> Ensemble[Draft]:
    """The best trade of errors for size. With `shorten`, single conditions may go as well.

    A rare class hardly shows in an error rate, so one that the teacher tells apart must stay so.
    """
    evidence, importance, _ = np.array(list(cases.sample.totals.values()), float).T
    # Judging by balanced accuracy too protects the rules of a class that is too rare to win.
    views = [np.ones(cases.classes)] + [importance] * (not cases.options.balanced)
    rates = [ErrorRate.of(shares, evidence, cases.kept) for shares in views]
    rare = [k for k, label in enumerate(cases.sample.totals) if label in cases.sample.rare]
    best = ensemble = teacher
    least, price, is_real = math.inf, None, False
    found = _found_classes(teacher, rare)
    for size, ensemble in _shrinking(teacher, cases, shorten=shorten):
        errors = [rate.errors(ensemble, teacher) for rate in rates]
        if price is None:
            price = sum(map(ErrorRate.allowance, rates, errors, strict=True))
        is_real = is_real or _beats_chance(ensemble, size, cases)
        if not _found_classes(ensemble, found) >= found:
            return best
        score = sum(errors) + price * math.log(size + 2)
        if score <= least + 1e-12:
            best, least = ensemble.copy(), score
        elif is_real and score > least + price * math.log(2):
            break  # not even halving the size would make up for these errors
    return best if is_real else ensemble


def _found_classes(ensemble: Ensemble[Draft], concepts: Collection[int]) -> set[int]:
    """Those of the classes that the ensemble tells from the rest almost without fault."""
    if not concepts:
        return set()
    patterns, winners = ensemble.patterns, ensemble.winners()
    wrong, rows = winners != patterns.concept, patterns.class_rows(ensemble.classes)
    faults: Any = sum(
        np.bincount(side[wrong], patterns.rows[wrong], ensemble.classes)
        for side in (winners, patterns.concept)
    )
    return {
        k
        for k in concepts
        if rows[k] >= tuning.FEWEST_FOUND and faults[k] <= tuning.FOUND_FAULTS * rows[k]
    }


def _beats_chance(ensemble: Ensemble[Draft], size: int, cases: Cases) -> bool:
    """Whether an ensemble explains more than as many rules could find in pure noise.

    A teacher believes in its own rules, so it cannot tell.
    """
    rows = cases.class_rows[cases.class_rows > 0]
    explained = rows @ np.log(rows.sum() / rows) - ensemble.loss()
    choices = math.log(cases.language.starts[-1])
    return bool(explained > tuning.CHANCE_SHARE * choices * (size + len(ensemble.rules)) > 0)


def keep_at_most(ensemble: Ensemble[Draft], count: int) -> Ensemble[Draft]:
    path = _Elimination(ensemble.copy(), size_of=lambda _: 1)
    path.shrink_to(count)
    return path.ensemble


def _shrinking(
    teacher: Ensemble[Draft], cases: Cases, *, shorten: bool
) -> Iterator[tuple[int, Ensemble[Draft]]]:
    """Ever smaller ensembles with their sizes, each on the same patterns as the teacher then is."""
    path = _Elimination(teacher.copy(), cases.language.size)
    while True:
        yield path.size, path.ensemble
        if not path.size:
            return
        if shorten and not path.ensemble.rules.keys() <= path.shorter.keys():
            path.shorter = {rule: [*cases.language.simpler(rule)] for rule in path.ensemble.rules}
            offered = [draft for rule, drafts in path.shorter.items() for draft in (rule, *drafts)]
            offered = sorted([*teacher.rules, *offered], key=teacher.goal_of)
            teacher.read(case_patterns(cases, offered))
            path.ensemble.read(teacher.patterns)
        path.shrink_to(path.size * (1 - tuning.STRIDE))


class _Elimination:
    """Backward elimination: what costs the least likelihood for its size goes next."""

    def __init__(self, ensemble: Ensemble[Draft], size_of: Callable[[Draft], int]) -> None:
        self.ensemble, self.size_of = ensemble, size_of
        self.shorter: dict[Draft, list[Draft]] = {}  # what may take a rule's place
        self._losses = np.full(ensemble.classes, -np.inf)  # of each goal's next drop, as last seen

    @property
    def size(self) -> int:
        return sum(map(self.size_of, self.ensemble.rules))

    def shrink_to(self, size: float) -> None:
        ensemble, left = self.ensemble, self.size
        while left > size:
            self._losses[[not rules for rules in ensemble.weights]] = np.inf
            concept = int(self._losses.argmin())
            rules = ensemble.weights[concept]
            shorter = [draft for rule in rules for draft in self.shorter.get(rule, ())]
            regression = ensemble.one_vs_rest(concept, shorter)
            self._losses[concept], solution = self._cheapest_drop(regression)
            if self._losses[concept] == self._losses.min():
                ensemble.accept(regression, solution)
                left -= sum(map(self.size_of, rules))
                left += sum(map(self.size_of, ensemble.weights[concept]))

    def _cheapest_drop(self, regression: OneVsRest[Draft]) -> tuple[float, Solution]:
        solve = partial(regression.solve_positive, tolerance=tuning.PRUNING_TOLERANCE)
        start = regression.start
        whole = regression.solve(start.active, start.weights, tuning.PRUNING_TOLERANCE)
        sizes = np.array([1, *map(self.size_of, regression.rules)])
        estimates, weights = regression.losses_of_dropping(whole)
        best = math.inf, whole
        for column in ranking(estimates / sizes)[: tuning.DROPS_TO_TRY]:
            # The estimate errs low for a pure rule, so each is checked while it could still win.
            if estimates[column] / sizes[column] < best[0]:
                trial = solve(switched(whole.active, column), weights[column])
                best = min(best, ((trial.loss - whole.loss) / sizes[column], trial), key=_rounded)
        ways = list(self._shortened(regression, whole))
        ways.sort(key=lambda way: round((way[0].loss - whole.loss) / way[1], 6))
        for start, saved in ways[: tuning.DROPS_TO_TRY]:
            trial = solve(start.active, start.weights)
            best = min(best, ((trial.loss - whole.loss) / saved, trial), key=_rounded)
        return best

    def _shortened(
        self, regression: OneVsRest[Draft], whole: Solution
    ) -> Iterator[tuple[Solution, int]]:
        """Each way to shorten a rule, with its weight as it is, and the comparisons saved."""
        _, reads_true = regression.counts()
        for rule in self.ensemble.weights[regression.concept]:
            for draft in self.shorter.get(rule, ()):
                old, new = regression.column[rule], regression.column[draft]
                saved = self.size_of(rule) - self.size_of(draft)
                if saved > 0 and reads_true[new] and not whole.active[new]:
                    yield regression.swapped(whole, old, new), saved


def _rounded(drop: tuple[float, Solution]) -> float:
    return round(drop[0], 6)
