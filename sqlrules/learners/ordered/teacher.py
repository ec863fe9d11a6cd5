"""Rewards from a teacher, which is an unpruned weighted model.

Its probabilities are less noisy than labels, and it can judge cases that the table lacks.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from sqlrules import tuning
from sqlrules.cases.cases import Cases
from sqlrules.cases.drafts import Draft, Floats, Masks
from sqlrules.compiler.lookups import RULES_A_WORD
from sqlrules.learners.ordered.rewards import (
    Rewards,
    class_factors,
    coarse_codes,
    errors,
    errors_left,
    noise_of,
    number_list,
)
from sqlrules.learners.weighted.ensemble import Ensemble


class Lesson(NamedTuple):
    rewards: Rewards
    rules: list[Draft]  # the teacher's own, which a list may borrow
    errors: float  # that it expects to make
    noise: float  # from 0 for a clean table to 1 for a noisy one
    is_outdone: bool  # one symbolic column seems to explain far more
    drop_made_up: Callable[[], None]  # leaves the real cases with all the rewards


def can_be_taught(cases: Cases) -> bool:
    """With many classes, a teacher takes longer than the list, and adds little to the labels."""
    is_quick = cases.count * cases.classes <= tuning.MOST_REWARDS
    return cases.classes <= (tuning.MOST_TAUGHT_CLASSES if is_quick else tuning.TAUGHT_CLASSES)


def teach(
    cases: Cases, pilot: Ensemble[Draft], teacher: Ensemble[Draft], *, smooth: bool
) -> Lesson | None:
    """Reward the cases by their labels and by the teacher, if that has any rule.

    The `pilot` is the ensemble whose doubts drew the second sample, if there is one. A teacher that
    was asked to be `smooth` is trusted more.
    """
    if not teacher.rules:
        return None
    _foretell(cases, pilot, teacher, copies := _copies(cases, noise=0))
    by_class = "SELECT label, sum(stands_for) FROM foretold WHERE label IS NOT NULL GROUP BY label"
    concepts, totals = zip(*cases.workspace.fetch(by_class), strict=True)
    rows = np.bincount(concepts, totals, cases.classes).astype(np.float64)
    factors = class_factors(cases, rows)
    rewards = Rewards(cases, factors, rows * factors, cases.classes)

    found = cases.query("ordered/expected", {}, factors=number_list(factors), shares=rewards.summed)
    answers, confusion = rewards.by_key(found, found["answer"])
    unexplained = errors_left(confusion)
    noise = noise_of(unexplained)
    if cases.classes > 2:
        right = np.bincount(answers, confusion.max(axis=1), cases.classes)
        likelihood = tuning.LIKELIHOOD_OF_MANY * _hides_a_class(rewards, right)
        noise = 1 if likelihood else noise
    elif unexplained > (tuning.CLEAN if cases.sample.focus else tuning.WORTH_RATES):
        rarer = rewards.totals.min() / rewards.totals.sum()
        likelihood = tuning.LIKELIHOOD * unexplained**tuning.LIKELIHOOD_POWER
        likelihood *= np.interp(rarer, tuning.RARER_SHARES, tuning.RARER_FACTORS)
        likelihood = max(likelihood, tuning.LEAST_LIKELIHOOD)
    else:
        likelihood = 0
    # Likelihood grows with the rows and the price with their root, which would give endless bands.
    likelihood *= min(tuning.RANKED_ERRORS / max(errors(confusion), 1), 1) ** 0.5

    if (more := _copies(cases, noise)) > copies:
        _foretell(cases, pilot, teacher, copies := more)
    made_up = np.interp(noise, (0, 1), tuning.MADE_UP_SHARES) if copies else 0
    label = np.interp(noise, (0, 1), tuning.SMOOTH_LABEL_SHARES if smooth else tuning.LABEL_SHARES)
    used = sorted({block.attribute for rule in teacher.rules for block in rule.blocks})

    def reward(made_up: float) -> None:
        cases.query(
            "ordered/taught",
            {},
            by_label=f"{label * (1 - made_up):e}",
            made_up=f"{made_up:e}",
            coarse=coarse_codes(cases.language, used),
            factors=number_list(factors),
        )

    reward(made_up)
    rewards = replace(rewards, likelihood=likelihood)
    # The teacher pays more for each value of a set than a few rows can gain.
    is_outdone = (cases.unexplained[~cases.language.numeric] < tuning.OUTDONE * unexplained).any()
    judged = errors(confusion), noise, bool(noise and is_outdone)
    return Lesson(rewards, list(teacher.rules), *judged, partial(reward, 0))


def _copies(cases: Cases, noise: float) -> int:
    """The number of made-up cases for each real one."""
    room = np.interp(noise, (0, 1), tuning.ALL_CASES) / cases.class_rows.sum()
    return min(max(int(room) - 1, 0), tuning.MOST_MADE_UP) if cases.sample.is_whole else 0


def _foretell(cases: Cases, pilot: Ensemble[Draft], teacher: Ensemble[Draft], copies: int) -> None:
    """Fill the table `foretold`."""
    places = {rule: place for place, rule in enumerate(pilot.rules | teacher.rules)}

    def odds(ensemble: Ensemble[Draft]) -> str:
        terms = [[f"{base:e}"] for base in ensemble.bases]
        for rule, weight in ensemble.rules.items():
            word, bit = divmod(places[rule], RULES_A_WORD)
            terms[rule.concept].append(f"(word{word} >> {bit} & 1) * {weight:e}")
        supports = map(" + ".join, terms)
        return "[" + ", ".join(f"exp(least({support}, 500))" for support in supports) + "]"

    masks, focus = Masks(cases.language), cases.sample.focus
    words = masks.words(list(places))
    cases.query(
        "ordered/foretold",
        masks.tables(),
        copies=copies,
        swapped=tuning.SWAPPED,
        count=cases.count,
        words=", ".join(words),
        odds=odds(teacher),
        first_odds=odds(pilot) if focus else "NULL",
        chance=focus.chance("list_max(first_odds) / list_sum(first_odds)") if focus else 1,
    )


def _hides_a_class(rewards: Rewards, right: Floats) -> bool:
    """Whether some class seldom wins, so that only probabilities can show where it lies."""
    missed = right < (1 - tuning.MOSTLY_MISSED) * rewards.totals
    ample = rewards.cases.class_rows >= tuning.WORTH_RANKING
    return bool((missed & ample).any())
