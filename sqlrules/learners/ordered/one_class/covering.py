"""Covering in which a rule earns the cases that it flags, less a `bar` for each of its rows."""

from collections.abc import Sequence
from dataclasses import dataclass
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
    last_line_earns: ClassVar[bool] = False

    @classmethod
    def of(cls, rewards: Rewards, bar: float = 0.5) -> FlagRewards:
        return cls(rewards.cases, rewards.factors, rewards.totals, rewards.width, bar=bar)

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
    def round_at(self, bar: float, rules: Sequence[Draft], flagged: float, factor: float) -> None:
        """A round from these rules. The price follows from the share of rows that is `flagged`."""
        rewards = FlagRewards.of(self.list.rewards, bar)
        self.list, self._revised = tallied(rewards, rules), {}
        self.list.stand()
        variance = K.NOISE * bar * (1 - bar) * flagged * rewards.totals.sum()
        self.round(price_in_errors(rewards, variance, self.list.size, factor), factor, K.PATHS)

    def _aims(self) -> list[Aim]:
        return [Aim(len(self.list.rules), self.list.sums[-1])]

    def _goal(self, aims: Sequence[Aim | Placed]) -> ListGoal:
        return _FlagGoal(self.list, aims)
