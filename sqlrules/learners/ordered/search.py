"""From coded cases to a list that is no accident."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from sqlrules import tuning
from sqlrules.cases.cases import Cases
from sqlrules.cases.drafts import Draft, Language
from sqlrules.learners.ordered.covering import Covering, Watcher
from sqlrules.learners.ordered.lists import RuleList, shortened, tallied
from sqlrules.learners.ordered.rewards import (
    Rewards,
    by_labels,
    class_factors,
    errors_left,
    noise_of,
)
from sqlrules.learners.ordered.teacher import Lesson, can_be_taught, teach
from sqlrules.learners.ordered.wording import plainer, with_plainer_end, without_idle
from sqlrules.learners.weighted.search import unpruned
from sqlrules.listener import Listener
from sqlrules.model import RuleModel


def search(blank: RuleModel, cases: Cases, listener: Listener, watcher: Watcher) -> RuleList:
    """The list, with its sums in rows of evidence and its worth in nats."""
    lesson, start = lesson_or_start(blank, cases, listener)
    if lesson:
        covering = Covering(tallied(lesson.rewards, []), lesson.rules, watcher)
        covering.cover((lesson.errors, sum(map(cases.language.size, lesson.rules))))
        if (found := _worded(covering, lesson.noise)).rules:
            return found
        start = _found_blind(cases) or None
    if start is None:
        return tallied(_in_nats(cases), [])
    covering = Covering(tallied(untaught(cases), start), [], watcher)
    covering.cover()
    return _worded(covering, noise_of(errors_left(covering.list.sums)))


def lesson_or_start(
    blank: RuleModel, cases: Cases, listener: Listener, *, smooth: bool = False
) -> tuple[Lesson | None, Sequence[Draft] | None]:
    """A teacher's lesson, or else rules from which to search the labels. Neither, in pure noise."""
    if not can_be_taught(cases):
        return None, []
    teacher = unpruned(blank, cases, listener, smooth=smooth)
    lesson = teach(cases, *teacher, smooth=smooth)
    if lesson and not lesson.is_outdone:
        return lesson, None
    if start := _found_blind(cases):
        return None, start
    return teach(cases, *teacher, smooth=smooth), None


def _found_blind(cases: Cases) -> Sequence[Draft]:
    """Rules in which no block pays alone, as in parity, or no value of a large set pays much."""
    blind = Covering(tallied(untaught(cases), []), [], lambda _: None)
    paths = max(tuning.BLIND_PATHS // cases.classes, tuning.PURE_PATHS)
    blind.round(tuning.BLIND_PRICE, paths=paths)
    return borne_out(cases, blind.list.rules, [tuning.BLIND_SHARE])


def _worded(covering: Covering, noise: float) -> RuleList:
    rules = plainer(covering.list, tuning.PLAINER * covering.a_comparison).rules
    rewards = covering.list.rewards
    # What the reader can check is the labels. A second sample's are in the rewards already.
    if not rewards.cases.sample.focus:
        rewards = replace(untaught(rewards.cases), likelihood=rewards.likelihood)
    rules = without_idle(tallied(rewards, rules), covering.a_comparison, noise).rules
    # A small table has true rules that only the teacher can vouch for. A large one shows them.
    least = noise * (tuning.NOISY_SHARE if rewards.cases.sample.is_whole else tuning.LARGE_SHARE)
    shares = [least, *(share for share in tuning.RULE_SHARES if share > least)]
    return with_plainer_end(_beyond_chance(tallied(_in_nats(rewards.cases), rules), shares))


def untaught(cases: Cases) -> Rewards:
    return by_labels(cases, class_factors(cases, cases.class_rows))


def _in_nats(cases: Cases) -> Rewards:
    return replace(by_labels(cases, np.ones(cases.classes)), held_out=True)


def borne_out(cases: Cases, rules: Sequence[Draft], shares: Sequence[float]) -> Sequence[Draft]:
    """Those that the labels prove, as `_beyond_chance` has it. It refills the rewards."""
    return _beyond_chance(tallied(_in_nats(cases), rules), shares).rules


def _beyond_chance(found: RuleList, shares: Sequence[float]) -> RuleList:
    """A list that gains about as much as it takes to describe, if need be with fewer rules.

    Each rule must then gain ever greater `shares` of its own description.
    """
    rewards = found.rewards
    length = partial(_length, rewards.cases.language)
    for share in shares:
        if share:
            price = partial(lambda factor, rule: factor * length(rule), share)
            found = shortened(rewards, found.rules, price)
        gain = rewards.worth(found.sums).sum() - rewards.worth(rewards.totals)
        whole = sum(map(length, found.rules))
        due = min(whole, tuning.LONG_LIST * whole + tuning.SHORT_LIST_NATS)
        if gain > due + tuning.CHANCE_MARGIN:
            return found
    return tallied(rewards, [])


def _length(language: Language, draft: Draft) -> float:
    """The log of the number of rules like this one."""
    length = len(draft.blocks) * math.log(len(language.scales))
    for block in draft.blocks:
        values, size = language.last[block.attribute], language.block_size(block)
        if language.numeric[block.attribute]:
            length += size * math.log(min(values, tuning.DISTINCT_CUTS))
        else:
            length += math.log(math.comb(values + 1, min(size, values)))
    return length
