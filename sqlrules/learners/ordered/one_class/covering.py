"""Covering in which a rule earns the cases that it flags, less a `bar` for each of its rows."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from sqlrules.cases.drafts import Draft, Floats, Integers
from sqlrules.learners.ordered.covering import Covering, price_in_errors
from sqlrules.learners.ordered.goal import Aim, ListGoal
from sqlrules.learners.ordered.lists import Placed, tallied
from sqlrules.learners.ordered.one_class.demand import K
from sqlrules.learners.ordered.rewards import Rewards


@dataclass(frozen=True)
class FlagRewards(Rewards):
    """Class 1 is the flagged one. Rows pay to flag where their rate of it is above the `bar`."""

    bar: float = 0.5
    stray: float = 1  # about what a few cases that lie together by chance would earn
    last_line_earns: ClassVar[bool] = False

    @classmethod
    def of(cls, rewards: Rewards, noise: float) -> FlagRewards:
        """The noisier the table, the more a teacher has smoothed the rewards."""
        stray = float(np.interp(noise, (0, 1), K.STRAY))
        return cls(rewards.cases, rewards.factors, rewards.totals, rewards.width, stray=stray)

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
        return K.STAKE * float(self.rewards.totals[1])


class FlagCovering(Covering):
    def round_at(self, bar: float, rules: Sequence[Draft], flagged: float, factor: float) -> float:
        """A round from these rules. The price follows from the share of rows that is `flagged`."""
        assert isinstance(self.list.rewards, FlagRewards)
        rewards = replace(self.list.rewards, bar=bar)
        self.list, self._revised = tallied(rewards, rules), {}
        self.list.stand()
        sums = self.list.sums
        # A clean table's rules leave less to chance than the rows at their edges would suggest.
        impurity = (sums.prod(axis=1) / np.maximum(sums.sum(axis=1), 1e-9)).sum()
        variance = K.NOISE * min(bar * (1 - bar) * flagged * sums.sum(), impurity)
        price = price_in_errors(rewards, variance, self.list.size, factor)
        # Under a low bar, any two stray cases would pay for a rule.
        price = max(price, rewards.stray * (1 - bar) ** 2 * rewards.lightest_row * min(factor, 1))
        return self.round(price, factor, K.PATHS) / max(self.list.earned, 1e-9)

    def _aims(self) -> list[Aim]:
        return [Aim(len(self.list.rules), self.list.sums[-1])]

    def _goal(self, aims: Sequence[Aim | Placed]) -> ListGoal:
        return _FlagGoal(self.list, aims)
