"""The plainest wording of a list: round thresholds, positive sets, and no idle comparison."""

import math
from collections.abc import Sequence
from functools import partial

import numpy as np

from sqlrules import tuning
from sqlrules.cases.cuts import roundness
from sqlrules.cases.drafts import Block, Draft, Floats, Language, code_set, span
from sqlrules.cases.goal import Relaxation
from sqlrules.cases.revision import gains_by_code, with_bound_moved
from sqlrules.cases.scales import Scale
from sqlrules.learners.ordered.goal import Aim, ListGoal
from sqlrules.learners.ordered.lists import Offer, RuleList, shortened, tallied
from sqlrules.learners.ordered.rewards import errors


def plainer(standing: RuleList, slack: float) -> RuleList:
    """The list with each bound as round, and each set as positive, as it can be within `slack`."""
    if not standing.rules:
        return standing
    language = standing.rewards.cases.language
    goal = ListGoal(standing, [Aim(k, sums, k) for k, sums in enumerate(standing.sums[:-1])])
    drafts = [Draft(k, rule.blocks) for k, rule in enumerate(standing.rules)]
    for relaxation, gains in gains_by_code(goal, dict.fromkeys(drafts, 0)):
        k, scale = relaxation.rule.concept, language.scales[relaxation.attribute]
        if scale.numeric:
            choose = partial(_roundest, scale, slack)
            drafts[k] = with_bound_moved(drafts[k], relaxation, gains, choose)
        else:
            drafts[k] = _positive(drafts[k], relaxation, gains, language, slack)
    changes = [d for d, old in zip(drafts, standing.rules, strict=True) if d.blocks != old.blocks]
    return _with_changes(standing, changes, slack, tuning.HALVINGS)


def _roundest(scale: Scale, slack: float, gains: Floats, first: int, present: int) -> int:
    """Of the cuts around the best one nearby that are nearly as good, that with fewest digits."""

    def around(cut: int) -> tuple[int, int]:
        worse = np.flatnonzero(gains < gains[cut] - slack)
        below, above = worse[worse < cut], worse[worse > cut]
        return int(below.max(initial=-1)) + 1, int(above.min(initial=len(gains)))

    low, high = around(present - first)
    low, high = around(low + int(gains[low:high].argmax()))

    def rank(cut: int) -> tuple[float, ...]:
        digits = roundness(scale.cut(first + cut - 1))
        return digits, -gains[cut], abs(2 * cut - low - high + 1)

    return first + min(range(low, high), key=rank)


def _positive(
    draft: Draft, relaxation: Relaxation, gains: Floats, language: Language, slack: float
) -> Draft:
    """The draft naming the best values that it admits, if no more than those that it refuses."""
    attribute = relaxation.attribute
    block = Block(attribute, dict(draft.blocks)[attribute])
    if language.is_listed(block):
        return draft
    admitted = np.flatnonzero(language.admitted(block))
    best = admitted[np.argsort(-gains[admitted], kind="stable")][: language.block_size(block)]
    named = Block(attribute, code_set(best[gains[best] > 0]))
    is_as_good = gains[best].clip(min=0).sum() >= gains[admitted].sum() - slack
    if named.codes and language.is_listed(named) and is_as_good:
        return draft.narrowed(named)
    return draft


def _with_changes(old: RuleList, changes: Sequence[Draft], slack: float, splits: int) -> RuleList:
    """Each change was judged alone, and two rules may each have counted on the other's cases."""
    if not changes:
        return old
    rules = list(old.rules)
    for draft in changes:
        rules[draft.concept] = draft
    new = tallied(old.rewards, rules)
    lost = old.earned - new.earned
    if lost <= slack + min(slack * len(changes), tuning.PLAINER_IN_ALL * errors(old.sums)):
        return new
    if splits and (half := len(changes) // 2):
        for part in changes[:half], changes[half:]:
            old = _with_changes(old, part, slack, splits - 1)
    return old


def without_idle(found: RuleList, a_comparison: float, noise: float) -> RuleList:
    """The list without the rules, bounds and values that earn much less than their price."""
    language = found.rewards.cases.language

    def price(draft: Draft) -> float:
        # In noise, refusing one of many values can always shave off a few stray rows.
        sets = (block for block in draft.blocks if not language.numeric[block.attribute])
        refusals = sum(
            language.block_size(block) * math.log(language.last[block.attribute])
            for block in sets
            if not language.is_listed(block)
        )
        # To ask whether there is a value is plainer than a threshold that only has that effect.
        size = language.size(draft) - 0.1 * sum(map(language.is_any_value, draft.blocks))
        return a_comparison * (tuning.IDLE * size + tuning.STRAY * noise * refusals)

    found = shortened(found.rewards, found.rules, price)
    while found.rules:
        found.stand()
        offers = [
            Offer(simpler, k)
            for k, rule in enumerate(found.rules)
            for simpler in (*language.simpler(rule), *_plainer_blocks(rule, language))
        ]
        paying = [offer for offer in found.place(offers, price) if offer.net > 1e-6]
        best = list({offer.replaced: offer for offer in reversed(paying)}.values())
        trials = (
            shortened(found.rewards, found.with_all(chosen), price)
            for chosen in (best, paying[:1])
            if chosen
        )
        better = next((t for t in trials if t.value(price) > found.value(price) + 1e-7), None)
        if better is None:
            break
        found = better
    return found


def with_plainer_end(found: RuleList) -> RuleList:
    """A last rule with one block may change places with the last line, if its opposite is plainer.

    That is shorter, or positive, or else about fewer cases.
    """
    if not found.rules or len(found.rules[-1].blocks) > 1:
        return found
    language, (block,) = found.rewards.cases.language, found.rules[-1].blocks
    attribute, scale = block.attribute, language.scales[block.attribute]
    opposite = Block(
        attribute, span(1 - scale.has_missing, language.last[attribute]) & ~block.codes
    )
    if not language.can_say(opposite) or (scale.numeric and language.is_any_value(opposite)):
        return found

    def rank(block: Block, sums: Floats) -> tuple[float, ...]:
        is_negative = language.is_any_value(block) or not (
            scale.numeric or language.is_listed(block)
        )
        return language.block_size(block), is_negative, sums.sum()

    is_weak = found.sums[-1].max() < found.rewards.least_strength[found.classes[-1]]
    if is_weak or rank(opposite, found.sums[-1]) >= rank(block, found.sums[-2]):
        return found
    return tallied(found.rewards, [*found.rules[:-1], Draft(0, (opposite,))])


def _plainer_blocks(rule: Draft, language: Language) -> list[Draft]:
    """The rule without each value that it names, and with any value in place of each block."""
    shorter = []
    for block in rule.blocks:
        attribute, size = block.attribute, language.block_size(block)
        if language.scales[attribute].has_missing:
            given = language.any_value(attribute)
            shorter.append(rule.without(attribute).narrowed(given))
        if not language.numeric[attribute] and 1 < size <= tuning.MOST_NAMED:
            named = np.flatnonzero(language.admitted(block)[1:] == language.is_listed(block)) + 1
            blocks = (Block(attribute, block.codes ^ 1 << code) for code in named.tolist())
            shorter += [rule.without(attribute).narrowed(each) for each in blocks]
    return shorter
