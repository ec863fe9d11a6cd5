"""Which model meets the demand and, where none does, what can be had."""

import math
from collections.abc import Callable, Sequence

from sqlrules.errors import InputError
from sqlrules.learners.notes import doubt_no_rule
from sqlrules.learners.ordered.one_class.census import Candidate, first_to_meet
from sqlrules.learners.ordered.one_class.demand import Demand
from sqlrules.listener import Listener
from sqlrules.model import RuleModel
from sqlrules.model.flags import catch_of, flagged_text
from sqlrules.options import Options
from sqlrules.printing import percent, percent_as_given

_AS_PRECISE = 0.01


def check_kept(start: Candidate, demand: Demand) -> None:
    """New rules can raise the precision of the kept ones, but never flag fewer rows."""
    if demand.is_over(start.catch):
        raise InputError(
            f"the kept rules flag {_share(start.catch[0], math.ceil)} of the rows by themselves, "
            f"which is over --budget {percent_as_given(demand.budget)}; raise it, or keep fewer"
        )


def chosen(
    models: Sequence[Candidate], demand: Demand, options: Options, listener: Listener
) -> RuleModel:
    """The first that meets the demand. The last has only the kept rules, if any."""
    start, flagging = models[-1], [each for each in models if each.catch[0]]
    best = first_to_meet(demand, models)
    if best is None and (flagging or demand.precision):
        raise InputError(_shortfall(flagging, demand, start.model))
    model = (best or start).model
    if not model.rules:
        doubt_no_rule(f"flags {flagged_text(model)}", options, listener)
    elif len(model.rules) == options.max_rules and all(rule.kept for rule in model.rules):
        listener.note(f"--max-rules {options.max_rules} leaves no room for a new rule")
    elif all(rule.kept for rule in model.rules):
        listener.note("found no rule that is worth adding to the kept ones")
    elif best and not demand.precision and demand.has_room(best.catch):
        listener.note(
            f"the rules leave {1 - demand.spent(best.catch):.0%} of the budget "
            "unspent, since nothing worth flagging was found to fill it"
        )
    return model


def _shortfall(flagging: Sequence[Candidate], demand: Demand, blank: RuleModel) -> str:
    """Each figure is rounded so that it can be asked for."""
    within = [each for each in flagging if not demand.is_over(each.catch)]
    if flagging and not within:
        narrowest = _share(min(each.catch[0] for each in flagging), math.ceil)
        return (
            f"no rule fits --budget {percent_as_given(demand.budget)}; the best reachable is "
            f"{narrowest} of the rows, so ask for that or more"
        )
    asked = f"--min-precision {percent_as_given(demand.precision)} cannot be met"
    if not within:
        return (
            f"{asked}: no rule flags {flagged_text(blank)} better than chance, so the best "
            f"reachable is its share of all rows, {_share(demand.rate, math.floor)}"
        )
    # A far smaller model that is hardly more precise would be a poor thing to point to.
    least = max(each.catch[1] / each.catch[0] for each in within) - _AS_PRECISE
    precise = (each for each in within if each.catch[1] >= least * each.catch[0])
    best = max(precise, key=lambda each: each.catch[1])
    flagged, found = best.catch
    kept = " with the kept rules" if blank.rules else ""
    return (
        f"{asked} on new rows; the best reachable{kept} is {_share(found / flagged, math.floor)}, "
        f"by rules that find {percent(catch_of(best.model).recall)} of the cases; ask for less"
    )


def _share(share: float, rounded: Callable[[float], int]) -> str:
    """A percentage with three digits."""
    places = 2 - math.floor(math.log10(100 * share)) if share else 0
    return f"{rounded(round(100 * share * 10**places, 6)) / 10**places:g}%"
