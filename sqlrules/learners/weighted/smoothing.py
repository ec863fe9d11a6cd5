"""The smooth model: every column has some say, and neighbouring bands get like points.

Choosing a few rules by the labels is what loses most on a noisy table, as chance decides between
near equals. This model chooses almost nothing. Its prior shrinks each column by as much as makes
the labels likeliest, and it keeps only those rules that chance cannot explain.
"""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from sqlrules import tuning
from sqlrules.cases.cases import Cases
from sqlrules.cases.drafts import Draft, Floats
from sqlrules.learners.weighted.crossings import crossings
from sqlrules.learners.weighted.terms import Sums, Terms, banded_columns


class Smooth(NamedTuple):
    terms: Terms
    points: Floats  # by term, for the first class
    sums: Sums
    lead: float  # the log of how much likelier it makes the labels than proven rules alone do


def smooth_model(cases: Cases, rules: Mapping[Draft, float], base: float) -> Smooth:
    """From boosted rules of two classes, and the first class's base."""
    votes = [-weight if rule.concept else weight for rule, weight in rules.items()]
    to_beat = _Fit(Terms(cases, [], list(rules)), base, votes).solve()
    columns = banded_columns(cases)
    crossed = crossings(columns) if cases.options.max_conditions != 1 else []
    fit = _Fit(terms := Terms(cases, columns, list(rules), crossed), base, votes)
    # Columns that were picked from many seem about this much better than they are.
    cost = fit.solve() + len(columns) * math.log(len(cases.language.scales) / len(columns)) / 2
    return Smooth(terms, fit.points, fit.sums, to_beat - cost)


def _interactions(terms: Terms) -> Iterator[Floats]:
    """Each crossing as a shape that says nothing of either column alone."""
    for place, crossing in enumerate(terms.crossed):
        rows = [terms.columns[side.column].rows for side in crossing]
        shares = (own @ side.chosen / own.sum() for own, side in zip(rows, crossing, strict=True))
        yield terms.of_crossing(place, *(np.array([0, 1]) - share for share in shares))


class _Fit:
    """Factors on the base, on each column's shapes and on the rules, under a Gaussian prior."""

    def __init__(self, terms: Terms, base: float, votes: Sequence[float]) -> None:
        self._terms, alone = terms, np.eye(terms.count)
        shapes = [terms.of_bands(i, column.shapes) for i, column in enumerate(terms.columns)]
        shapes += [np.array(list(_interactions(terms))).T] if terms.crossed else []
        self._basis = np.hstack([alone[:, :1], *shapes, alone[:, terms.first_rule :]])
        self._column = np.array([i for i, own in enumerate(shapes) for _ in own.T], int)
        self._shapes = slice(1, 1 + len(self._column))
        self._variances = np.full(len(shapes), tuning.FIRST_VARIANCE)
        self._factors = np.concatenate([[base], np.zeros(len(self._column)), votes])
        self._proofs = np.zeros(len(self._factors))
        sizes = np.array(list(map(terms.cases.language.size, terms.rules)))
        self._proofs[self._shapes.stop :] = (
            tuning.PROOF_OF_A_RULE + tuning.PROOF_OF_A_COMPARISON * sizes
        )

    @property
    def points(self) -> Floats:
        return np.asarray(self._basis @ self._factors)

    @property
    def _ridge(self) -> Floats:
        ridge = np.full(len(self._factors), tuning.PROVEN_RIDGE)
        ridge[0], ridge[self._shapes] = 1e-6, 1 / self._variances[self._column]
        return ridge

    def solve(self) -> float:
        """Newton's method. Gives minus the log of the marginal likelihood, plus the proofs."""
        for step in range(tuning.SMOOTHING_STEPS):
            before = self.points
            sums = self.sums = self._terms.sums(before)
            covariance = self._step(
                sums, tuning.PROOF_SHARES[min(step, len(tuning.PROOF_SHARES) - 1)]
            )
            move = self.points - before
            moved = float(move @ sums.curvature @ move) / 2
            if moved < tuning.SMOOTHING_TOLERANCE and step >= len(tuning.PROOF_SHARES) - 1:
                break
        ridge = self._ridge
        spread = np.linalg.slogdet(covariance[1:, 1:] * ridge[1:])[1]
        prior = (ridge @ self._factors**2 - spread) / 2 + self._proofs.sum()
        ratios = self._typical / self._variances
        prior += tuning.POOLING * (ratios - np.log(ratios) - 1).sum() / 2
        return float(sums.loss - sums.slope @ move + moved + prior)

    def _step(self, sums: Sums, share: float) -> Floats:
        """Fit the prior and the factors as if the loss were quadratic. Gives their covariance."""
        curvature = self._basis.T @ sums.curvature @ self._basis
        target = self._basis.T @ (sums.slope + sums.curvature @ self.points)
        for sweep in range(tuning.PRIOR_SWEEPS + 1):
            covariance: Floats = np.linalg.inv(curvature + np.diag(self._ridge))
            self._factors = covariance @ target
            if sweep:
                kept, covariance = self._drop_unproven(covariance, share)
                curvature, target = curvature[np.ix_(kept, kept)], target[kept]
            if sweep < tuning.PRIOR_SWEEPS:
                self._fit_variances(covariance)
        return covariance

    def _fit_variances(self, covariance: Floats) -> None:
        """MacKay's update, with each column's variance drawn towards that of a typical one."""
        determined, squares = (
            np.bincount(self._column, each[self._shapes], len(self._variances))
            for each in (1 - self._ridge * covariance.diagonal(), self._factors**2)
        )
        share = 1 / self._variances
        self._typical = (squares @ share + 1e-9) / (determined @ share + 1e-6)
        self._variances = (squares + tuning.POOLING * self._typical) / (determined + tuning.POOLING)

    def _drop_unproven(self, covariance: Floats, share: float) -> tuple[list[int], Floats]:
        """Backward elimination of the rules. Gives the places that are kept, and theirs."""
        factors, kept = self._factors, list(range(len(self._factors)))
        while rules := kept[self._shapes.stop :]:
            nets = (
                factors[rules] ** 2 / covariance.diagonal()[rules] / 2 - share * self._proofs[rules]
            )
            if nets.min() > 0:
                break
            worst = rules[nets.round(6).argmin()]
            shift = covariance[worst] / covariance[worst, worst]
            factors = factors - shift * factors[worst]
            covariance = covariance - np.outer(shift, covariance[worst])
            kept.remove(worst)
        self._basis, self._factors = self._basis[:, kept], factors[kept]
        self._proofs = self._proofs[kept]
        return kept, covariance[np.ix_(kept, kept)]
