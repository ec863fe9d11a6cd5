"""Sequential covering that may change its mind: rules are grown, placed, revised and dropped."""

import math
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import batched, compress
from operator import call

import numpy as np

from sqlrules import tuning
from sqlrules.cases.drafts import Draft, Floats
from sqlrules.cases.goal import Price
from sqlrules.cases.growth import grow_pure
from sqlrules.cases.revision import revise
from sqlrules.learners.ordered.goal import Aim, ListGoal, new_aims
from sqlrules.learners.ordered.lists import Offer, Placed, RuleList, shortened
from sqlrules.learners.ordered.rewards import Rewards, coarse_runs, errors

type Watcher = Callable[[RuleList], None]


def price_in_errors(rewards: Rewards, wrong: float, size: int, factor: float) -> float:
    """The price of a comparison, for a list of that size that gets so many rows wrong."""
    caution, least = tuning.TAUGHT_PRICE if rewards.width > 1 else tuning.UNTAUGHT_PRICE
    classes = len(rewards.totals)
    caution *= (2 / classes) ** tuning.CLASSES_POWER
    # Only evidence is noisy, and not the rows that a case of a second sample stands for.
    wrong *= rewards.cases.class_rows @ rewards.factors / rewards.totals.sum()
    size = max(size + tuning.FIRST_COMPARISONS, tuning.FIRST_COMPARISONS * (classes - 1))
    chance = caution * math.sqrt(wrong / size)
    return max(factor * chance, max(factor, tuning.LOWEST_FACTOR) * least * rewards.lightest_row)


def _price(rewards: Rewards, a_comparison: float, factor: float) -> Price:
    language = rewards.cases.language
    # Even on a table that looks clean, a threshold can be placed to catch a row by chance.
    a_threshold = factor * tuning.THRESHOLD_PRICE * rewards.lightest_row
    has_many_cuts = language.numeric & (np.array(language.last) > tuning.FEW_VALUES)
    each = np.hypot(a_comparison, a_threshold * has_many_cuts)
    # In a list, a rule's first comparison is no cheaper than its others.
    return Price(language, each, each, a_comparison * tuning.FIRST_IS_CHEAPER)


class Covering:
    a_comparison: float  # its price in the latest round
    price: Price

    def __init__(self, start: RuleList, spare: Sequence[Draft], watcher: Watcher) -> None:
        self.list, self._watcher = start, watcher
        self._spare = list(spare)  # rules that may yet pay, once others have changed
        self._revised: dict[Draft, Floats] = {}  # each rule's sums when it was last revised
        self._has_many_labels = start.rewards.width == 1 and len(start.rewards.totals) > 2
        self._reserve = 0.0
        start.stand()

    def cover(self, expected: tuple[float, int] | None = None) -> None:
        """A high price finds the main rules, a low one what they hide, and the true one chooses.

        Until the list has taken shape, its price follows from the `expected` errors and size.
        """
        for index, stage in enumerate(tuning.PASSES):
            self._revised = {}
            self._reserve = tuning.RESERVE if not index and self._has_many_labels else 0
            for done in range(1, tuning.MOST_ROUNDS):
                wrong = errors(self.list.sums)
                scale = expected if expected and not index else (wrong, self.list.size)
                price = price_in_errors(self.list.rewards, *scale, stage.price)
                gain = self.round(price, stage.price)
                is_due = done < stage.rounds or gain > tuning.STILL_GAINING * wrong
                if gain < max(tuning.SETTLED * price, tuning.FADED * wrong) or not is_due:
                    break

    def round(
        self, a_comparison: float, factor: float = 1, paths: int = tuning.PURE_PATHS
    ) -> float:
        """Make all the changes that pay, and give what they gained together."""
        standing, cases = self.list, self.list.rewards.cases
        self.a_comparison = a_comparison
        self.price = _price(standing.rewards, a_comparison, factor)
        aims = self._aims()
        paths = 1 if len(aims) > tuning.MOST_AIMS else paths
        # The tasks do not depend on the number of threads, and so neither does the list.
        parts = batched(aims, max(tuning.PATHS_A_TASK // paths, 1))
        tasks = [partial(self._grow, own, paths, spares=not i) for i, own in enumerate(parts)]
        tasks += [
            partial(self._refine, own) for own in batched(self._shifted(), tuning.RULES_A_TASK)
        ]
        with ThreadPoolExecutor(cases.workspace.idle_threads + 1) as pool:
            offers = [Offer(o.draft, o.replaced) for found in pool.map(call, tasks) for o in found]
        placed = standing.place(offers, self.price.of)
        return self._choose([offer for offer in placed if offer.net > a_comparison / 50])

    def _aims(self) -> list[Aim]:
        classes = self.list.rewards.cases.classes
        classes //= tuning.CLASSES_AN_AIM if self.list.rules else 1
        return new_aims(self.list, self.a_comparison, max(tuning.MOST_AIMS, classes))

    def _goal(self, aims: Sequence[Aim | Placed]) -> ListGoal:
        return ListGoal(self.list, aims, self._reserve)

    def _grow(self, aims: Sequence[Aim], paths: int, *, spares: bool) -> list[Placed]:
        """New rules. The most hopeful are revised for their best positions."""
        grown = grow_pure(self._goal(aims), range(len(aims)), self.price, paths)
        offers = list(map(Offer, [*grown, *(self._spare if spares else ())]))
        placed = self.list.place(offers, self.price.of)
        hopeful = [offer for offer in placed if offer.net > -tuning.HOPEFUL * self.a_comparison]
        count = max(len(grown) * 2 // 3, tuning.OFFERS_A_TASK)
        rest = [offer for offer in hopeful[count:] if offer.net > 0]
        return self._revise(hopeful[:count], thorough=True) + rest

    def _refine(self, rules: Sequence[Placed]) -> list[Placed]:
        """Each with its best change of a block, and then of a threshold that lies among many."""
        language = self.price.language
        merged = [run > 1 for run in coarse_runs(language)]
        revised = self._revise(rules, thorough=True)
        is_rough = [any(merged[block.attribute] for block in r.draft.blocks) for r in revised]
        smooth = [rule for rule, rough in zip(revised, is_rough, strict=True) if not rough]
        return smooth + self._revise(list(compress(revised, is_rough)), thorough=False)

    def _shifted(self) -> list[Placed]:
        """The rules whose cases have changed since they were revised."""
        shifted = []
        for k, (rule, sums) in enumerate(zip(self.list.rules, self.list.sums, strict=False)):
            if np.abs(sums - self._revised.get(rule, 0)).sum() > tuning.SHIFTED * sums.sum():
                self._revised[rule] = sums
                shifted.append(Placed(rule, k, k, sums))
        return shifted

    def _revise(self, offers: Sequence[Placed], *, thorough: bool) -> list[Placed]:
        revised = list(offers)
        if offers:
            drafts = {Draft(aim, offer.draft.blocks): 0 for aim, offer in enumerate(offers)}
            for _, new in revise(self._goal(offers), drafts, self.price, thorough=thorough):
                revised[new.concept] = offers[new.concept]._replace(draft=new)
        return revised

    def _choose(self, offers: Sequence[Placed]) -> float:
        """Put them all in, and drop what does not pay. Failing that, try the best one alone."""
        old, price = self.list, self.price.of
        for chosen in (offers, offers[:1]) if len(offers) > 1 else (offers,):
            new = shortened(old.rewards, old.with_all(chosen), price)
            if (gain := new.value(price) - old.value(price)) > 1e-6:
                spare = dict.fromkeys([*old.rules, *(o.draft for o in offers), *self._spare])
                kept = set(new.rules)
                self._spare = [rule for rule in spare if rule not in kept][: tuning.SPARE_RULES]
                self.list = new
                new.stand()
                self._watcher(new)
                return gain
        return 0
