"""What `--budget` and `--min-precision` ask of the rows that are flagged."""

from dataclasses import dataclass

import numpy as np

from sqlrules import tuning
from sqlrules.cases.drafts import Flags, Floats

# Along an array's last axis: the flagged rows, and the cases among them, as shares of all rows.
type Flagged = Floats

_ROUNDING = 1e-12


@dataclass(frozen=True)
class Demand:
    """With neither a budget nor a precision, it is for the greatest F1."""

    rate: float  # the share of all rows that are cases: they have the class
    budget: float | None
    precision: float | None

    @property
    def is_for_f1(self) -> bool:
        return self.budget is None and self.precision is None

    def is_over(self, catch: Flagged) -> Flags:
        return np.asarray(catch[..., 0] > (self.budget or np.inf) + _ROUNDING)

    def is_met(self, catch: Flagged) -> Flags:
        """Flagging nothing meets no demand."""
        flagged, found = catch[..., 0], catch[..., 1]
        is_precise = found >= (self.precision or 0) * flagged - _ROUNDING
        return np.asarray((flagged > _ROUNDING) & is_precise & ~self.is_over(catch))

    def best(self, catches: Flagged) -> int:
        """Of ever larger catches, the last that meets the demand, or else the most precise."""
        if (met := self.is_met(catches)).any():
            return int(np.flatnonzero(met)[-1])
        flagged, found = catches.T
        is_open = (flagged > _ROUNDING) & ~self.is_over(catches)
        return int((is_open * found / np.maximum(flagged, _ROUNDING)).argmax())

    def cost(self, catch: Flagged, bar: float) -> float:
        """The cases that it would lose to meet the demand, by shedding rows with the rate `bar`."""
        flagged, found = catch
        over = max(flagged - (self.budget or 1), 0)
        short = max((self.precision or 0) * flagged - found, 0)
        return float(bar * max(over, short / max((self.precision or 1) - bar, tuning.LEAST_LEAD)))

    def least_bar(self, catch: Flagged) -> float:
        """The rate below which rows are not worth flagging, even where the demand leaves room."""
        if self.is_for_f1:
            return float(catch[1] / (catch[0] + self.rate))  # half of F1
        unflagged = max(self.rate - catch[1], 0) / max(1 - catch[0], 1e-9)
        return max(
            with_odds_times(float(unflagged), tuning.BETTER_THAN_REST),
            tuning.LEAST_LIFT * self.rate,
        )

    def spent(self, catch: Flagged) -> float:
        """The share of its room that the catch takes. F1 always has just enough."""
        return 1 if self.is_for_f1 else float(catch[0] / max(self.room(catch), _ROUNDING))

    def has_room(self, catch: Flagged) -> bool:
        """Whether the demand is far from being what limits the catch."""
        return self.spent(catch) < tuning.MOSTLY_SPENT

    def room(self, catch: Flagged) -> float:
        """The share of rows that could be flagged, if the others were only just worth it."""
        flagged, found = catch
        if self.precision is None:
            return self.budget or 1
        lead = max(self.precision - self.least_bar(catch), tuning.LEAST_LEAD)
        spare = max(found - self.precision * flagged, 0)
        return float(min(flagged + spare / lead, self.budget or 1))


def with_odds_times(chance: float, factor: float) -> float:
    return chance * factor / (1 - chance + chance * factor)
