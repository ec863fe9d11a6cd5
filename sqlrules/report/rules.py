"""What the page says about each rule, in all and by period, and about each attribute."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass

from sqlrules.model import Rule, RuleModel
from sqlrules.model.flags import own_counts
from sqlrules.model.votes import vote_of
from sqlrules.report.shifts import Share, coverage_shift, precision_shift
lazy from sqlrules.judging.evaluation import Evaluation, PeriodScore

_DRIFTS_SHOWN = 15
_PERIODS_SHOWN = 24


@dataclass(frozen=True)
class Shares:
    """A rule on one set of rows."""

    coverage: Share
    precision: Share

    @classmethod
    def of(cls, strength: int, domain_size: int, rows: int) -> Shares:
        return cls(Share(domain_size, rows), Share(strength, domain_size))


@dataclass(frozen=True)
class RuleRow:
    rule: Rule
    place: int  # of its class, in class order
    training: Shares
    scored: Shares | None

    @property
    def flags(self) -> list[str]:
        """The reasons to look at this rule."""
        if self.scored is None:
            return []
        flags = []
        if precision_shift(self.training.precision, self.scored.precision) < 0:
            flags.append("less precise")
        if shift := coverage_shift(self.training.coverage, self.scored.coverage):
            flags.append("fires more" if shift > 0 else "fires less")
        return flags


@dataclass(frozen=True)
class Track:
    """One measure of one rule: in training, then each period's share and shift."""

    rule: Rule
    training: Share
    cells: list[tuple[Share, float]]

    @property
    def furthest(self) -> float:
        return max(abs(shift) for _, shift in self.cells)


@dataclass(frozen=True)
class Drift:
    periods: Sequence[PeriodScore]  # the last ones
    tracks: dict[str, list[Track]]  # by measure, of the rules that stray furthest
    moved: int  # rules with a shift in one of these periods, shown or not


@dataclass(frozen=True)
class Influence:
    attribute: str
    share: float | None
    rules: int


def _shares_in(scored: Evaluation | PeriodScore) -> dict[int, Shares]:
    """A rule that stands alone is judged by all the rows that it matches."""
    shares = {}
    for line in scored.lines:
        alone = line.standing and line.standing.alone
        counts = (alone.cases, alone.rows) if alone else (line.strength, line.domain_size)
        shares[line.rule_id] = Shares.of(*counts, scored.rows)
    return shares


def rule_rows(model: RuleModel, evaluation: Evaluation | None) -> list[RuleRow]:
    places = {label: place for place, label in enumerate(model.labels)}
    scored = _shares_in(evaluation) if evaluation else {}
    vote = vote_of(model)
    rows = vote.rows
    return [
        RuleRow(r, places[r.label], Shares.of(*own_counts(r), rows), scored.get(r.id))
        for r in map(model.as_read, model.rules if vote.flags_one_class else model.lines)
    ]


def period_name(period: PeriodScore) -> str:
    return "(missing)" if period.period is None else str(period.period)


def drift_of(rows: Sequence[RuleRow], periods: Sequence[PeriodScore]) -> Drift:
    shown = periods[-_PERIODS_SHOWN:]
    numbers = list(map(_shares_in, shown))
    tracks: dict[str, list[Track]] = {}
    moved: set[int] = set()
    for measure, shift in (("precision", precision_shift), ("coverage", coverage_shift)):
        found = []
        for row in rows:
            before = getattr(row.training, measure)
            shares = [getattr(period[row.rule.id], measure) for period in numbers]
            found.append(Track(row.rule, before, [(s, shift(before, s)) for s in shares]))
        found.sort(key=lambda track: (-track.furthest, -track.rule.domain_size, track.rule.id))
        tracks[measure] = found[:_DRIFTS_SHOWN]
        moved |= {track.rule.id for track in found if track.furthest}
    return Drift(shown, tracks, len(moved))


def influences(model: RuleModel) -> list[Influence]:
    """Each attribute's share of the rules' say over the training rows, the largest first."""
    votes: defaultdict[str, float] = defaultdict(float)
    rules: Counter[str] = Counter()
    vote = vote_of(model)
    for rule in model.rules:
        names = dict.fromkeys(condition.attribute for condition in rule.conditions)
        for name in names:
            votes[name] += vote.influence(rule) / len(names)
            rules[name] += 1
    total = sum(votes.values())
    ranked = sorted(votes, key=lambda name: (-votes[name], -rules[name], name))
    return [Influence(name, votes[name] / total if total else None, rules[name]) for name in ranked]
