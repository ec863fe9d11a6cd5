"""The rules that stray furthest from their training numbers, period by period."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

from sqlrules.model import Rule
from sqlrules.model.text import premise_text
from sqlrules.report.rules import Numbers, RuleRow, numbers_in
from sqlrules.report.shifts import Share, coverage_shift, precision_shift

if TYPE_CHECKING:
    from sqlrules.judging.evaluation import PeriodScore

RULES_SHOWN = 15
PERIODS_SHOWN = 24


@dataclass(frozen=True)
class Track:
    """One measure of one rule: in training, then each period's share and shift."""

    rule: Rule
    training: Share
    cells: list[tuple[Share, float]]

    @property
    def premise(self) -> str:
        return premise_text(self.rule)

    @property
    def furthest(self) -> float:
        return max(abs(shift) for _, shift in self.cells)


@dataclass(frozen=True)
class Drift:
    periods: Sequence[PeriodScore]  # the last ones
    tracks: dict[str, list[Track]]  # by measure
    moved: int  # rules with a shift in one of these periods, shown or not


def period_name(period: PeriodScore) -> str:
    return "(missing)" if period.period is None else str(period.period)


def drift_of(rows: Sequence[RuleRow], periods: Sequence[PeriodScore]) -> Drift:
    shown = periods[-PERIODS_SHOWN:]
    numbers: list[dict[int, Numbers]] = [numbers_in(period) for period in shown]
    tracks: dict[str, list[Track]] = {}
    moved: set[int] = set()
    for measure, shift in (("precision", precision_shift), ("coverage", coverage_shift)):
        found = []
        for row in rows:
            before = getattr(row.training, measure)
            shares = [getattr(period[row.rule.id], measure) for period in numbers]
            found.append(Track(row.rule, before, [(s, shift(before, s)) for s in shares]))
        found.sort(key=lambda track: (-track.furthest, -track.rule.domain_size, track.rule.id))
        tracks[measure] = found[:RULES_SHOWN]
        moved |= {track.rule.id for track in found if track.furthest}
    return Drift(shown, tracks, len(moved))
