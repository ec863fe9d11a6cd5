"""Second thoughts on rules that were grown before the others existed.

Each bound or set is taken out in turn. With the rule's answer or weight held, what a case gains
from it is known exactly, so a histogram of those gains shows the best block to put back.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np

from sqlrules import tuning
from sqlrules.cases.cases import Cases
from sqlrules.cases.drafts import Block, Draft, Floats, Language, ends, merged, span
from sqlrules.cases.goal import Goal, Histograms, Price, Relaxation
from sqlrules.cases.splits import Splitter

type Revisions = Sequence[tuple[Draft, Draft]]  # a rule, and one that might replace it


def revise(goal: Goal, rules: Mapping[Draft, float], price: Price, *, thorough: bool) -> Revisions:
    """A better form of each rule that has one. If `thorough`, a block may change its attribute."""
    cases = goal.cases
    nets: dict[Draft, dict[Draft, float]] = {rule: {} for rule in rules}
    relaxations = list(_relaxations(rules, cases.language))
    for batch, histograms in goal.margins(relaxations, every_attribute=thorough):
        for relaxation, total in zip(batch, _totals(histograms), strict=True):
            if relaxation.draft.blocks:
                nets[relaxation.rule][relaxation.draft] = total - price.of(relaxation.draft)
        splitter = Splitter(histograms.within(cases.options.max_conditions), np.subtract, price)
        for split in splitter.best_blocks(np.subtract, 1, goal.least_strength):
            relaxation = batch[split.draft]
            draft = relaxation.draft.narrowed(split.block)
            nets[relaxation.rule][draft] = split.gain - price.of(draft)
    best = {rule: max(net, key=net.__getitem__) for rule, net in nets.items()}
    return [(rule, new) for rule, new in best.items() if nets[rule][new] > nets[rule][rule] + 0.01]


def centre(goal: Goal, rules: Mapping[Draft, float]) -> Revisions:
    """Each rule with its thresholds at the middle of the range that the cases leave open."""
    centred = {rule: rule for rule in rules}
    numeric = goal.cases.language.numeric
    for relaxation, gains in gains_by_code(goal, rules):
        if numeric[relaxation.attribute]:
            rule = relaxation.rule
            centred[rule] = with_bound_moved(centred[rule], relaxation, gains, _posterior_median)
    return [(rule, new) for rule, new in centred.items() if new != rule]


def gains_by_code(goal: Goal, rules: Mapping[Draft, float]) -> Iterator[tuple[Relaxation, Floats]]:
    """For each bound or set: what the cases that meet the rest of its rule gain, by their code.

    Special codes are left out, as no bound can take them in.
    """
    language = goal.cases.language
    relaxations = [r for r in _relaxations(rules, language) if r.draft != r.rule]
    for batch, histograms in goal.margins(relaxations, every_attribute=False):
        for index, relaxation in enumerate(batch):
            own = histograms.where(histograms.draft == index)
            gains = np.zeros(language.last[relaxation.attribute] + 1)
            gains[own.code] = own.sums[0]
            yield relaxation, gains[: language.top[relaxation.attribute] + 1]


def without_redundancy(cases: Cases, votes: Mapping[Draft, float]) -> dict[Draft, float]:
    """The rules without the comparisons that change none of their cases."""
    shortest = {rule: rule for rule in votes}
    unsettled = list(votes)
    while unsettled:
        simpler = {rule: list(cases.language.simpler(shortest[rule])) for rule in unsettled}
        sizes = cases.sizes([d for rule in unsettled for d in (shortest[rule], *simpler[rule])])
        equal = {
            rule: draft
            for rule in unsettled
            for draft in simpler[rule]
            if sizes[draft] == sizes[shortest[rule]]
        }
        shortest |= equal
        unsettled = list(equal)
    return merged((draft, votes[rule]) for rule, draft in shortest.items())


def _relaxations(rules: Mapping[Draft, float], language: Language) -> Iterator[Relaxation]:
    for rule, weight in rules.items():
        yield Relaxation(rule, rule.blocks[0].attribute, rule, weight)
        for draft, attribute in language.relaxed(rule):
            yield Relaxation(draft, attribute, rule, weight)


def _totals(histograms: Histograms) -> Floats:
    """What all the cases of each draft gain. Any one of its histograms adds up to that."""
    totals, starts = np.zeros(len(histograms.drafts)), histograms.starts()
    totals[histograms.draft[starts]] = np.add.reduceat(histograms.sums[0], starts)
    return totals


def with_bound_moved(
    draft: Draft, relaxation: Relaxation, gains: Floats, choose: Callable[[Floats, int, int], int]
) -> Draft:
    """The draft with the bound that the relaxation lacks at another cut.

    A cut is named by the code below it. `choose` gets what a run of cuts would gain, the first of
    them and the present one.
    """
    attribute, end = relaxation.attribute, len(gains) - 1

    def interval(of: Draft) -> tuple[int, int]:
        return ends(Block(attribute, dict(of.blocks).get(attribute, span(1, end))))

    (first, last), (open_first, open_last) = interval(relaxation.rule), interval(relaxation.draft)
    if not first or last > end or (first, last) == (open_first, open_last):
        return draft
    is_upper = last < open_last
    below = np.cumsum(gains[open_first:open_last])
    cut = choose(below, open_first, last) if is_upper else choose(-below, open_first, first - 1)
    first, last = (interval(draft)[0], cut) if is_upper else (cut + 1, interval(draft)[1])
    if first > last:
        return draft
    missing = dict(draft.blocks)[attribute] & 1
    return draft.without(attribute).narrowed(Block(attribute, span(first, last) | missing))


def _posterior_median(gains: Floats, first: int, _present: int) -> int:
    likelihood = gains / tuning.CENTRING_TEMPERATURE
    posterior = np.cumsum(np.exp(likelihood - likelihood.max()))
    return first + int(np.searchsorted(posterior, posterior[-1] / 2))
