"""From coded cases to the rules that best meet a demand.

Covering at one bar finds rules whose edges all have about that rate, which is how the most cases
are had for their rows. The bar that meets the demand is found along the way.
"""

from collections.abc import Callable, Iterator, Sequence

from sqlrules import tuning
from sqlrules.cases.cases import Cases
from sqlrules.cases.drafts import Draft
from sqlrules.learners.ordered.one_class.census import Candidate
from sqlrules.learners.ordered.one_class.covering import FlagCovering, FlagRewards
from sqlrules.learners.ordered.one_class.demand import Demand, Flagged, with_odds_times
from sqlrules.learners.ordered.one_class.fitting import Counter, Fit, Fitting
from sqlrules.learners.ordered.one_class.tidying import tidied
from sqlrules.learners.ordered.search import borne_out, lesson_or_start, untaught
from sqlrules.learners.ordered.wording import plainer
from sqlrules.listener import Listener

type Watcher = Callable[[Sequence[Draft], Flagged], None]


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
    lesson, start = lesson_or_start(cases.training.blank, cases, listener, smooth=True)
    if lesson is None and start is None:
        return []
    rewards = FlagRewards.of(*((lesson.rewards, lesson.noise) if lesson else (untaught(cases), 0)))
    spare = lesson.rules if lesson else start or []
    covering = FlagCovering(rewards, spare)
    fitting = Fitting(covering, demand, kept, count)
    rules = _cover(covering, fitting, watcher)
    if lesson:
        # Made-up cases help to judge a rule, but only real ones can say how many rows it flags.
        lesson.drop_made_up()
    tried = fitting.settle(rules)
    rules, best = tried[0]
    if not demand.is_met(best.catch):
        purest = _purest(FlagCovering(rewards, spare), fitting)
        found = [*purest, *(candidate for _, candidate in tried)]
    elif (tidy := tidied(cases, rules, best, demand)) != list(rules):
        found = [count(tidy), best]
    else:
        found = [best]
    # A demand can leave too few rows to prove anything, so the teacher's rules may vouch too.
    is_real = any(borne_out(cases, each, tuning.RULE_SHARES) for each in (rules, spare))
    return found if is_real else []


def _cover(covering: FlagCovering, fitting: Fitting, watcher: Watcher) -> Sequence[Draft]:
    """Rounds of covering. After each, the rules are cut to the demand, which moves the bar."""
    demand, bar, rules = fitting.demand, covering.rewards.bar, covering.list.rules
    flagged = demand.budget or demand.rate
    fits: list[Fit] = []
    for stage in tuning.FLAG_ROUNDS:
        if stage.after_breaking_up and not fits[-1].is_level:
            rules = covering.break_up(with_odds_times(bar, tuning.BREAKING_ODDS), rules, flagged)
        covering.round_at(bar, rules, flagged, stage.price)
        found = fitting.trimmed(covering.list)
        if stage.is_checked and not demand.is_for_f1 and found.rewards.cases.sample.is_whole:
            fitting.check(found)
        fits.append(fit := fitting.fit(found))
        watcher(fit.rules, fit.own + fitting.offset)
        rules = fit.rules or covering.list.rules
        flagged = fit.own[0] if fit.rules else flagged
        bar = with_odds_times(bar, (fit.bar / (1 - fit.bar) * (1 - bar) / bar) ** stage.pull)
    least = demand.least_bar(fits[-1].own + fitting.offset)

    def merit(fit: Fit) -> float:
        return fitting.merit(fit.rules, fit.own, least) - demand.cost(fit.own + fitting.offset, bar)

    best = fitting.standing(max(fits, key=merit).rules)
    return plainer(best, tuning.PLAINER * covering.a_comparison).rules


def _purest(covering: FlagCovering, fitting: Fitting) -> Iterator[Candidate]:
    """Ever more precise rules. The demand has no say, so each can be had by asking for it."""
    bar, rules, flagged = covering.rewards.bar, covering.list.rules, fitting.demand.rate
    for _ in range(tuning.PUREST_ROUNDS):
        if not (rules := covering.break_up(bar, rules, flagged)):
            return
        yield fitting.count(rules)
        flagged, found = fitting.own(covering.list)
        bar, flagged = min(found / flagged, tuning.BARS[1]), flagged / 2
