"""What `--budget` and `--min-precision` ask of the rows that are flagged."""

from dataclasses import dataclass

import numpy as np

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
        return float(bar * max(over, short / max((self.precision or 1) - bar, K.LEAST_LEAD)))

    def f1(self, catch: Flagged) -> float:
        return float(2 * catch[1] / (catch[0] + self.rate))

    def least_bar(self, catch: Flagged) -> float:
        """The rate below which rows are not worth flagging, even where the demand leaves room."""
        if self.is_for_f1:
            return self.f1(catch) / 2
        unflagged = max(self.rate - catch[1], 0) / max(1 - catch[0], 1e-9)
        return max(with_odds_times(float(unflagged), K.BETTER_THAN_REST), K.LEAST_LIFT * self.rate)

    def has_room(self, catch: Flagged) -> bool:
        """Whether the demand is far from being what limits the catch."""
        return not self.is_for_f1 and bool(catch[0] < K.SPENT * self.room(catch))

    def room(self, catch: Flagged) -> float:
        """The share of rows that could be flagged, if the others were only just worth it."""
        flagged, found = catch
        if self.precision is None:
            return self.budget or 1
        lead = max(self.precision - self.least_bar(catch), K.LEAST_LEAD)
        spare = max(found - self.precision * flagged, 0)
        return float(min(flagged + spare / lead, self.budget or 1))


def with_odds_times(chance: float, factor: float) -> float:
    return chance * factor / (1 - chance + chance * factor)


class K:
    BETTER_THAN_REST = 1.25
    PATHS = 6
    NOISE = 0.4
    STRAY = (1.5, 0.45)
    MORE = 6
    OVER = 4
    OVERPRICE = 0.5
    GROWING = 2
    GAINING = 0.02
    NEW = 1.0
    FACTORS = (2, 1, 0.5, 1, 1)
    STAKE = 0.1
    WINDOW = 1.3
    FRONT = 240
    CHANGE = 0.05
    DIGIT = 0.15
    PLAINER = 0.5
    LEAST_LIFT = 0.3
    SPENT = 0.95
    LEVEL = 1.4
    AMPLE = 1.5
    CLOSE = 0.995
    HIGHEST = 0.85
    NARROWING_NATS = 3.0
    LEAST_LEAD = 0.05
    MARGIN = 0.002
    PULL = 0.6
    RETREAT = 0.6
    FITS = 3
    CHOICES = 4
    LUCK = 0.33
    UNDECIDED = 2
    TOLERANCE = 0.005
    CHECKED = (1, 3)
    PUREST = 5
