"""From coded cases to the rules that best meet a demand.

Covering at one bar finds rules whose edges all have about that rate, which is how the most cases
are had for their rows. The bar that meets the demand is found along the way.
"""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from sqlrules import tuning
from sqlrules.cases.cases import Cases
from sqlrules.cases.drafts import Draft
from sqlrules.learners.ordered.lists import RuleList, tallied
from sqlrules.learners.ordered.one_class.census import Candidate
from sqlrules.learners.ordered.one_class.covering import FlagCovering, FlagRewards
from sqlrules.learners.ordered.one_class.demand import Demand, Flagged, K, with_odds_times
from sqlrules.learners.ordered.one_class.edges import Edges
from sqlrules.learners.ordered.one_class.knapsack import Frontier
from sqlrules.learners.ordered.one_class.tidying import tidied
from sqlrules.learners.ordered.search import borne_out, lesson_or_start, untaught
from sqlrules.learners.ordered.wording import plainer
from sqlrules.listener import Listener

type Counter = Callable[[Sequence[Draft]], Candidate]
type Watcher = Callable[[Sequence[Draft], Flagged], None]

_BARS = 1e-6, 0.98


def search(
    cases: Cases,
    demand: Demand,
    kept: Flagged,
    count: Counter,
    listener: Listener,
    watcher: Watcher,
) -> list[Candidate]:
    """Models that meet the demand, best first, or else some of the most precise. None, in noise.

    The cases stand for the rows that the `kept` rules leave.
    """
    lesson, start = lesson_or_start(cases.training.blank, cases, listener)
    if lesson is None and start is None:
        return []
    rewards = FlagRewards.of(*((lesson.rewards, lesson.noise) if lesson else (untaught(cases), 0)))
    spare = lesson.rules if lesson else start or []
    first = _Search(rewards, spare, demand, kept, count)
    rules = first.cover(watcher)
    if lesson:
        # Made-up cases help to judge a rule, but only real ones can say how many rows it flags.
        lesson.drop_made_up()
    tried = first.settle(rules)
    rules, best = tried[0]
    if not demand.is_met(best.catch):
        purest = _Search(rewards, spare, demand, kept, count).purest()
        found = [*purest, *(candidate for _, candidate in tried)]
    elif (tidy := tidied(cases, rules, best, demand)) != list(rules):
        found = [count(tidy), best]
    else:
        found = [best]
    # A demand can leave too few rows to prove anything, so the teacher's rules may vouch too.
    is_real = any(borne_out(cases, each, tuning.RULE_SHARES) for each in (rules, spare))
    return found if is_real else []


class _Fit(NamedTuple):
    """Rules that meet the demand, as far as the cases can tell."""

    rules: list[Draft]
    own: Flagged  # on the cases
    bar: float  # the rate of the rows at their edges
    is_level: bool  # that was about the rate of all their rows, and had to be lowered


class _Search:
    def __init__(
        self,
        rewards: FlagRewards,
        spare: Sequence[Draft],
        demand: Demand,
        kept: Flagged,
        count: Counter,
    ) -> None:
        self._covering = FlagCovering(tallied(rewards, []), spare, lambda _: None)
        self._edges = Edges(rewards.cases.language)
        self._demand, self._kept, self._count = demand, kept, count
        self._scale = float((1 - kept[0]) / rewards.totals.sum())  # from mass to share
        self._offset = kept  # what the whole table adds to a catch on the cases
        rate = rewards.totals[1] / rewards.totals.sum()
        self._bar = min(with_odds_times(rate, 2), max(rate, 0.5))

    def cover(self, watcher: Watcher) -> Sequence[Draft]:
        """Rounds of covering. After each, the rules are cut to the demand, which moves the bar."""
        covering, demand = self._covering, self._demand
        rules, flagged = covering.list.rules, demand.budget or demand.rate
        fits: list[_Fit] = []
        for index, factor in enumerate(K.FACTORS):
            if index == K.GROWING and not fits[-1].is_level:
                rules = self._specialised(rules, flagged, with_odds_times(self._bar, K.OVER))
            covering.round_at(self._bar, rules, flagged, factor)
            found = self._trimmed(covering.list)
            if index in K.CHECKED and not demand.is_for_f1 and found.rewards.cases.sample.is_whole:
                self._check(found)
            fits.append(fit := self._fit(found))
            watcher(fit.rules, fit.own + self._offset)
            rules = fit.rules or covering.list.rules
            flagged = fit.own[0] if fit.rules else flagged
            odds = fit.bar / (1 - fit.bar) * (1 - self._bar) / self._bar
            self._bar = with_odds_times(self._bar, odds ** (K.PULL if index else 1))
        least = demand.least_bar(fits[-1].own + self._offset)

        def merit(fit: _Fit) -> float:
            cost = demand.cost(fit.own + self._offset, self._bar)
            return self._merit(fit.rules, fit.own, least) - cost / self._scale

        best = self._standing(max(fits, key=merit).rules)
        return plainer(best, K.PLAINER * covering.a_comparison).rules

    def settle(self, rules: Sequence[Draft]) -> list[tuple[Sequence[Draft], Candidate]]:
        """Forms of these rules, counted on the whole table. The best for the demand is first."""
        demand, margin, is_near = self._demand, 0.0, False
        tried: dict[tuple[Draft, ...], tuple[Flagged, Candidate]] = {}
        while len(tried) < K.FITS * (1 if is_near else 3) and tuple(rules) not in tried:
            found = self._check(standing := self._standing(rules))
            tried[tuple(rules)] = self._own(standing), found
            if not demand.is_met(found.catch):
                margin = max(3 * margin, K.MARGIN) if len(tried) > 1 else 0
            elif not demand.is_for_f1 and found.catch[0] > K.CLOSE * demand.room(found.catch):
                break
            else:
                is_near, margin = is_near or not demand.has_room(found.catch), margin / 3
            rules = self._fit(standing, margin).rules
        least = demand.least_bar(found.catch)

        def rank(rules: tuple[Draft, ...]) -> tuple[bool, float]:
            own, found = tried[rules]
            return bool(demand.is_met(found.catch)), self._merit(rules, own, least)

        return [(rules, tried[rules][1]) for rules in sorted(tried, key=rank, reverse=True)]

    def purest(self) -> Iterator[Candidate]:
        """Ever more precise rules. The demand has no say, so each can be had by asking for it."""
        covering = self._covering
        rules, flagged = covering.list.rules, self._demand.rate
        for _ in range(K.PUREST):
            if not (rules := self._specialised(rules, flagged, self._bar)):
                return
            yield self._count(rules)
            flagged, found = self._own(covering.list)
            self._bar = min(found / flagged, _BARS[1])
            flagged /= 2

    def _specialised(self, rules: Sequence[Draft], flagged: float, bar: float) -> Sequence[Draft]:
        """A higher bar breaks a wide rule into purer ones, which no single change would do."""
        for _ in range(K.MORE):
            gain = self._covering.round_at(bar, rules, flagged, K.OVERPRICE)
            rules = self._covering.list.rules
            if gain < K.GAINING:
                break
        return rules

    def _trimmed(self, found: RuleList) -> RuleList:
        """The most precise rules that fill the budget amply. Fitting could not shed much more."""
        ample = K.AMPLE * ((self._demand.budget or np.inf) - self._kept[0]) / self._scale
        rows = found.sums[:-1].sum(axis=1)
        if rows.sum() <= ample:
            return found
        order = np.argsort(-found.sums[:-1, 1] / (rows + 1), kind="stable")
        count = 1 + np.searchsorted(np.cumsum(rows[order]), ample)
        return self._standing([found.rules[k] for k in order[:count]])

    def _standing(self, rules: Sequence[Draft]) -> RuleList:
        found = tallied(self._covering.list.rewards, rules)
        found.stand()
        return found

    def _check(self, found: RuleList) -> Candidate:
        counted = self._count(found.rules)
        self._offset = counted.catch - self._own(found)
        return counted

    def _own(self, found: RuleList) -> Flagged:
        others, cases = found.sums[:-1].sum(axis=0)
        return np.asarray(np.array([others + cases, cases]) * self._scale)

    def _merit(self, rules: Sequence[Draft], own: Flagged, bar: float) -> float:
        price = sum(map(self._covering.price.of, rules))
        return float((own[1] - bar * own[0]) / self._scale - price)

    def _fit(self, standing: RuleList, margin: float = 0) -> _Fit:
        """The rules, each changed at most once. The `margin` is a share of the flagged rows."""
        demand, own = self._demand, self._own(standing)
        least = demand.least_bar(own + self._offset)
        frontier = Frontier(self._edges.variants(standing, self._covering.price), least)
        owns = own + frontier.changes[:, :2] * self._scale
        # The first choice drops every rule, and with them what the offset says of them.
        catches = np.array([self._kept, *(owns[1:] + self._offset)])
        choice = demand.best(catches * [1 + margin, 1])
        rules, (flagged, found) = frontier.rules(choice), owns[choice]
        if not rules and len(standing.rules) > 1:
            # No one change frees the rows that several rules flag.
            return self._fit(self._standing(standing.rules[: len(standing.rules) // 2]), margin)
        if not rules and demand.is_over(catches[1:2]).any() and owns[1, 0] < own[0]:
            # Nor may one be enough for a wide rule.
            return self._fit(self._standing(frontier.rules(1)), margin)
        # At the rules' own rate, chance alone would decide which of their rows to keep.
        most = with_odds_times(found / flagged, 1 / K.LEVEL) if rules and flagged > 0 else 1
        most = min(most, demand.precision or K.HIGHEST)
        edge = self._edge_rate(catches, choice)
        bar = np.clip(max(min(edge, most), least), *_BARS)
        return _Fit(rules, owns[choice], float(bar), bool(edge > most))

    def _edge_rate(self, catches: Flagged, choice: int) -> float:
        """The rate of the last rows that the demand has room for."""
        demand, (flagged, found) = self._demand, catches[choice]
        if len(catches) == 1:
            return with_odds_times(self._bar, K.RETREAT)
        if demand.is_for_f1:
            return demand.f1(catches[choice]) / 2
        if demand.precision and choice and not demand.is_met(catches[choice]):
            return float(min(found / flagged, demand.precision))
        wanted = demand.room(catches[max(choice, 1)]) - self._kept[0]
        window = self._kept[0] + max(wanted, 1e-9) * np.array([1 / K.WINDOW, K.WINDOW])
        low, high = np.interp(window, *np.maximum.accumulate(catches).T)
        return float((high - low) / (window[1] - window[0]))
