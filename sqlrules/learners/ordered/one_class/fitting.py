"""Cuts rules to a demand: first on the cases, and then by what the whole table says of them."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from sqlrules import tuning
from sqlrules.cases.drafts import Draft
from sqlrules.learners.ordered.lists import RuleList, tallied
from sqlrules.learners.ordered.one_class.census import Candidate
from sqlrules.learners.ordered.one_class.covering import FlagCovering
from sqlrules.learners.ordered.one_class.demand import Demand, Flagged, with_odds_times
from sqlrules.learners.ordered.one_class.edges import Edges
from sqlrules.learners.ordered.one_class.knapsack import Frontier

type Counter = Callable[[Sequence[Draft]], Candidate]


class Fit(NamedTuple):
    """Rules that meet the demand, as far as the cases can tell."""

    rules: list[Draft]
    own: Flagged  # on the cases
    bar: float  # the rate of the rows at their edges
    is_level: bool  # that was about the rate of all their rows, and had to be lowered


class Fitting:
    """The cases stand for the rows that the `kept` rules leave. The covering sets the prices."""

    def __init__(
        self, covering: FlagCovering, demand: Demand, kept: Flagged, count: Counter
    ) -> None:
        self._covering, self.demand, self._kept, self.count = covering, demand, kept, count
        rewards = covering.list.rewards
        self._edges = Edges(rewards.cases.language)
        self.scale = float((1 - kept[0]) / rewards.totals.sum())  # from mass to a share of all rows
        self.offset = kept  # what the whole table adds to a catch on the cases

    def standing(self, rules: Sequence[Draft]) -> RuleList:
        found = tallied(self._covering.list.rewards, rules)
        found.stand()
        return found

    def own(self, found: RuleList) -> Flagged:
        others, cases = found.sums[:-1].sum(axis=0)
        return np.asarray(np.array([others + cases, cases]) * self.scale)

    def check(self, found: RuleList) -> Candidate:
        """Count the rules on the whole table, and learn how far off the cases are."""
        candidate = self.count(found.rules)
        self.offset = candidate.catch - self.own(found)
        return candidate

    def merit(self, rules: Sequence[Draft], own: Flagged, bar: float) -> float:
        price = sum(map(self._covering.price.of, rules))
        return float(own[1] - bar * own[0] - price * self.scale)

    def trimmed(self, found: RuleList) -> RuleList:
        """The most precise rules that fill the budget amply. A fit could not shed much more."""
        ample = tuning.AMPLE_BUDGET * ((self.demand.budget or np.inf) - self._kept[0]) / self.scale
        rows = found.sums[:-1].sum(axis=1)
        if rows.sum() <= ample:
            return found
        order = np.argsort(-found.sums[:-1, 1] / (rows + 1), kind="stable")
        count = 1 + np.searchsorted(np.cumsum(rows[order]), ample)
        return self.standing([found.rules[k] for k in order[:count]])

    def fit(self, standing: RuleList, margin: float = 0) -> Fit:
        """The rules, each with one change at most. The `margin` is a share of the flagged rows."""
        demand, own = self.demand, self.own(standing)
        least = demand.least_bar(own + self.offset)
        frontier = Frontier(self._edges.variants(standing, self._covering.price), least)
        owns = own + frontier.changes[:, :2] * self.scale
        # The first choice drops every rule, and with them what the offset says of them.
        catches = np.array([self._kept, *(owns[1:] + self.offset)])
        choice = demand.best(catches * [1 + margin, 1])
        rules, (flagged, found) = frontier.rules(choice), owns[choice]
        if not rules and len(standing.rules) > 1:
            # No one change frees the rows that several rules flag.
            return self.fit(self.standing(standing.rules[: len(standing.rules) // 2]), margin)
        if not rules and demand.is_over(catches[1:2]).any():
            # Nor may one be enough for a wide rule.
            narrowest = self.standing(frontier.rules(1))
            if self.own(narrowest)[0] < own[0] * (1 - 1e-9):
                return self.fit(narrowest, margin)
        # At the rules' own rate, chance alone would decide which of their rows to keep.
        most = with_odds_times(found / flagged, tuning.LEVEL_ODDS) if rules and flagged > 0 else 1
        most = min(most, demand.precision or tuning.HIGHEST_BUDGET_BAR)
        edge = self._edge_rate(catches, choice)
        bar = np.clip(max(min(edge, most), least), *tuning.BARS)
        return Fit(rules, owns[choice], float(bar), bool(edge > most))

    def settle(self, rules: Sequence[Draft]) -> list[tuple[Sequence[Draft], Candidate]]:
        """Forms of these rules, counted on the whole table. The best for the demand is first."""
        demand, margin, most = self.demand, 0.0, tuning.MOST_COUNTS
        tried: dict[tuple[Draft, ...], tuple[Flagged, Candidate]] = {}
        while len(tried) < most and tuple(rules) not in tried:
            found = self.check(standing := self.standing(rules))
            tried[tuple(rules)] = self.own(standing), found
            if not demand.is_met(found.catch):
                margin = max(3 * margin, tuning.FIRST_MARGIN) if len(tried) > 1 else 0
            elif not demand.is_for_f1 and demand.spent(found.catch) > tuning.FULLY_SPENT:
                break
            else:
                margin /= 3
                most = tuning.COUNTS if demand.spent(found.catch) > tuning.NEARLY_SPENT else most
            rules = self.fit(standing, margin).rules
        least = demand.least_bar(found.catch)

        def rank(rules: tuple[Draft, ...]) -> tuple[bool, float]:
            own, found = tried[rules]
            return bool(demand.is_met(found.catch)), self.merit(rules, own, least)

        return [(rules, tried[rules][1]) for rules in sorted(tried, key=rank, reverse=True)]

    def _edge_rate(self, catches: Flagged, choice: int) -> float:
        """The rate of the last rows that the demand has room for."""
        demand, (flagged, found) = self.demand, catches[choice]
        if len(catches) == 1:
            return with_odds_times(self._covering.rewards.bar, tuning.RETREAT)
        if demand.is_for_f1:
            return demand.least_bar(catches[choice])
        if demand.precision and choice and not demand.is_met(catches[choice]):
            return float(min(found / flagged, demand.precision))
        wanted = max(demand.room(catches[max(choice, 1)]) - self._kept[0], 1e-9)
        window = self._kept[0] + wanted * np.array([1 / tuning.EDGE_WINDOW, tuning.EDGE_WINDOW])
        low, high = np.interp(window, *np.maximum.accumulate(catches).T)
        return float((high - low) / (window[1] - window[0]))
