"""Drops the rules and conditions that explain too little to be worth reading."""

import math
from collections.abc import Callable, Collection, Iterator
from functools import partial
from typing import Any

import numpy as np

from sqlrules import tuning
from sqlrules.cases.cases import Cases
from sqlrules.cases.drafts import Draft
from sqlrules.learners.weighted.ensemble import Ensemble, OneVsRest
from sqlrules.learners.weighted.patterns import case_patterns
from sqlrules.learners.weighted.regression import Solution, ranking, switched


def prune(
    boosted: Ensemble[Draft], cases: Cases, noise: float, *, shorten: bool
) -> Ensemble[Draft]:
    """The best trade of likelihood for size. With `shorten`, single conditions may go as well.

    A rare class hardly shows in the likelihood, so one that the rules tell apart must stay so.
    """
    rare = [k for k, label in enumerate(cases.sample.totals) if label in cases.sample.rare]
    found = _found_classes(boosted, rare)
    width = max(math.log(len(cases.language.scales) / tuning.FEW_COLUMNS), 0)
    price = tuning.KEEPING + _chance(cases) * min(noise / tuning.NOISE, 1)
    price += tuning.A_LOG_OF_COLUMNS * width
    best = ensemble = boosted
    least, is_real, first_loss = math.inf, False, boosted.loss()
    for size, ensemble in _shrinking(boosted, cases, shorten=shorten):
        is_real = is_real or _beats_chance(ensemble, size, cases)
        if not _found_classes(ensemble, found) >= found:
            return best
        # Where no answer is wrong, more rules only help to outvote the prior.
        is_flawless = (ensemble.winners() == ensemble.patterns.concept).all()
        loss = first_loss if is_flawless else ensemble.loss()
        cost = loss + price * size + tuning.BREVITY * math.log(size + 2)
        if cost <= least + 1e-9:
            best, least = ensemble.copy(), cost
        elif is_real and cost > least + tuning.BREVITY + tuning.PRUNING_PATIENCE * price * size:
            break
    return best if is_real else ensemble


def noise_of(boosted: Ensemble[Draft], cases: Cases) -> float:
    """The share of the loss that is left without the rules that only fit chance.

    Boosting can explain away the noise of two classes. With more, pruning twice takes too long.
    """
    noise, least = unexplained(boosted, cases), math.inf
    if cases.classes == 2 and noise < tuning.NOISE:
        for size, ensemble in _shrinking(boosted, cases, shorten=False):
            cost = ensemble.loss() + (tuning.KEEPING + _chance(cases)) * size
            if cost < least:
                noise, least = unexplained(ensemble, cases), cost
            elif ensemble.loss() > least:
                break
    return noise


def _chance(cases: Cases) -> float:
    """The nats that a comparison can gain in noise."""
    return tuning.KEEPING_A_LOG[cases.classes > 2] * math.log(cases.language.starts[-1])


def unexplained(ensemble: Ensemble[Draft], cases: Cases) -> float:
    """The share of the loss with no rules that these leave."""
    return ensemble.loss() / _entropy(cases)


def _entropy(cases: Cases) -> float:
    """The loss with no rules."""
    rows = cases.class_rows[cases.class_rows > 0]
    return float(rows @ np.log(rows.sum() / rows)) + 1e-9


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
    """Whether an ensemble explains more than as many rules could find in pure noise."""
    explained = _entropy(cases) - ensemble.loss()
    choices = math.log(cases.language.starts[-1])
    return bool(explained > tuning.CHANCE_SHARE * choices * (size + len(ensemble.rules)) > 0)


def keep_at_most(ensemble: Ensemble[Draft], count: int) -> Ensemble[Draft]:
    path = _Elimination(ensemble.copy(), size_of=lambda _: 1)
    path.shrink_to(count)
    return path.ensemble


def _shrinking(
    start: Ensemble[Draft], cases: Cases, *, shorten: bool
) -> Iterator[tuple[int, Ensemble[Draft]]]:
    """Ever smaller ensembles with their sizes."""
    path = _Elimination(start.copy(), cases.language.size)
    while True:
        yield path.size, path.ensemble
        if not path.size:
            return
        if shorten and not path.ensemble.rules.keys() <= path.shorter.keys():
            path.shorter = {rule: [*cases.language.simpler(rule)] for rule in path.ensemble.rules}
            offered = [draft for rule, drafts in path.shorter.items() for draft in (rule, *drafts)]
            path.ensemble.read(case_patterns(cases, sorted(offered, key=start.goal_of)))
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
