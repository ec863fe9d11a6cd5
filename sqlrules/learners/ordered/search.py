"""From coded cases to a list that is no accident."""

import math
from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from sqlrules import tuning
from sqlrules.cases.cases import Cases
from sqlrules.cases.drafts import Draft, Language
from sqlrules.learners.ordered.covering import Covering, Watcher, price_in_errors
from sqlrules.learners.ordered.lists import RuleList, shortened, tallied
from sqlrules.learners.ordered.rewards import Rewards, by_labels, class_factors
from sqlrules.learners.ordered.teacher import teach
from sqlrules.learners.ordered.wording import plainer, without_idle
from sqlrules.learners.weighted.search import unpruned
from sqlrules.listener import Listener
from sqlrules.model import RuleModel


def search(blank: RuleModel, cases: Cases, listener: Listener, watcher: Watcher) -> RuleList:
    """The list, with its sums in rows of evidence and its worth in nats."""
    if cases.classes > tuning.MOST_TAUGHT_CLASSES:
        return _finished(Covering(tallied(_untaught(cases), []), [], watcher), None)
    if lesson := teach(cases, *unpruned(blank, cases, listener)):
        size = sum(map(cases.language.size, lesson.rules))
        covering = Covering(tallied(lesson.rewards, []), lesson.rules, watcher)
        found = _finished(
            covering, price_in_errors(lesson.rewards, lesson.errors, size), lesson.noise
        )
        if _beats_chance(found):
            return found
    # No block may pay by itself, as in parity, and no value of a large set may pay much.
    blind = Covering(tallied(_untaught(cases), []), [], lambda _: None)
    blind.round(tuning.BLIND_PRICE, max(tuning.BLIND_PATHS // cases.classes, tuning.PURE_PATHS))
    found = _beyond_chance(_in_nats(cases), blind.list.rules)
    if not found.rules:
        return found
    return _finished(Covering(tallied(_untaught(cases), found.rules), [], watcher), None)


def _finished(covering: Covering, first_price: float | None, noise: float = 0) -> RuleList:
    covering.cover(first_price)
    rules = plainer(covering.list, tuning.PLAINER * covering.a_comparison).rules
    rewards = covering.list.rewards
    # What the reader can check is the labels. A second sample's are the rewards already.
    if not rewards.cases.sample.focus:
        rewards = replace(_untaught(rewards.cases), likelihood=rewards.likelihood)
    rules = without_idle(tallied(rewards, rules), covering.a_comparison, noise).rules
    return tallied(_in_nats(rewards.cases), rules)


def _untaught(cases: Cases) -> Rewards:
    return by_labels(cases, class_factors(cases, cases.class_rows))


def _in_nats(cases: Cases) -> Rewards:
    return replace(by_labels(cases, np.ones(cases.classes)), likelihood=1, accuracy=0)


def _beats_chance(found: RuleList) -> bool:
    rewards = found.rewards
    lengths = sum(_length(rewards.cases.language, rule) for rule in found.rules)
    gain = rewards.worth(found.sums).sum() - rewards.worth(rewards.totals)
    if gain > tuning.WHOLE_LIST * lengths + tuning.CHANCE_MARGIN:
        return True
    return bool(_beyond_chance(rewards, found.rules).rules)


def _beyond_chance(rewards: Rewards, rules: Sequence[Draft]) -> RuleList:
    """The rules that gain more than it takes to describe them."""
    length = partial(_length, rewards.cases.language)
    return shortened(rewards, rules, lambda rule: length(rule) + tuning.CHANCE_MARGIN)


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
