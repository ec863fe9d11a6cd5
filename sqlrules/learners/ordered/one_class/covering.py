"""Covering in which a rule earns the cases that it flags, less a `bar` for each of its rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from sqlrules import tuning
from sqlrules.cases.drafts import Draft, Floats, Integers
from sqlrules.learners.ordered.covering import Covering, price_in_errors
from sqlrules.learners.ordered.goal import Aim, ListGoal
from sqlrules.learners.ordered.lists import Placed, tallied
from sqlrules.learners.ordered.one_class.demand import with_odds_times
from sqlrules.learners.ordered.rewards import Rewards


@dataclass(frozen=True, kw_only=True)
class FlagRewards(Rewards):
    """Class 1 is the flagged one. Rows pay to flag where their rate of it is above the `bar`."""

    bar: float
    stray: float  # about what a few cases that lie together by chance would earn
    last_line_earns: ClassVar[bool] = False

    @classmethod
    def of(cls, rewards: Rewards, noise: float) -> FlagRewards:
        """With a first bar. The noisier the table, the more a teacher has smoothed the rewards."""
        rate = float(rewards.totals[1] / rewards.totals.sum())
        return cls(
            rewards.cases,
            rewards.factors,
            rewards.totals,
            rewards.width,
            bar=min(with_odds_times(rate, tuning.FIRST_ODDS), max(rate, 0.5)),
            stray=float(np.interp(noise, (0, 1), tuning.STRAY_CASES)),
        )

    def classes(self, sums: Floats) -> Integers:
        return np.ones(sums.shape[:-1], np.int64)

    def worth(self, sums: Floats) -> Floats:
        return np.asarray(sums[..., 1] - self.bar * sums.sum(axis=-1))

    def reward(self, subscript: str = "") -> str:
        # In multiples of a power of two, which keeps sums exact.
        toll = f"ceil(mass * {self.bar:e} * 1048576) / 1048576"
        return f"answer{subscript} * ({self.share('1')} - {toll})"


class _FlagGoal(ListGoal):
    def _stake(self, aim: Aim | Placed) -> float:
        return tuning.FLAG_STAKE * float(self.rewards.totals[1])


class FlagCovering(Covering):
    def __init__(self, rewards: FlagRewards, spare: Sequence[Draft]) -> None:
        super().__init__(tallied(rewards, []), spare, lambda _: None)
        self.rewards = rewards  # with the bar of the latest round

    def round_at(self, bar: float, rules: Sequence[Draft], flagged: float, factor: float) -> float:
        """A round from these rules, which gives the share of their worth that it added.

        The price follows from the share of rows that is to be `flagged`, times the `factor`.
        """
        rewards = self.rewards = replace(self.rewards, bar=bar)
        self.list, self._revised = tallied(rewards, rules), {}
        self.list.stand()
        sums = self.list.sums
        # A clean table's rules leave less to chance than the rows at their edges would suggest.
        impurity = (sums.prod(axis=1) / np.maximum(sums.sum(axis=1), 1e-9)).sum()
        variance = min(bar * (1 - bar) * flagged * sums.sum(), impurity)
        price = price_in_errors(rewards, tuning.FLAG_ERRORS * variance, self.list.size, factor)
        # Under a low bar, any two stray cases would pay for a rule.
        price = max(price, rewards.stray * (1 - bar) ** 2 * rewards.lightest_row * min(factor, 1))
        return self.round(price, factor, tuning.FLAG_PATHS) / max(self.list.earned, 1e-9)

    def break_up(self, bar: float, rules: Sequence[Draft], flagged: float) -> Sequence[Draft]:
        """A higher bar breaks a wide rule into purer ones, which no single change would do."""
        for _ in range(tuning.BREAKING.rounds):
            gain = self.round_at(bar, rules, flagged, tuning.BREAKING.price)
            rules = self.list.rules
            if gain < tuning.STILL_BREAKING:
                break
        return rules

    def _aims(self) -> list[Aim]:
        return [Aim(len(self.list.rules), self.list.sums[-1])]

    def _goal(self, aims: Sequence[Aim | Placed]) -> ListGoal:
        return _FlagGoal(self.list, aims)
