"""Says the smooth model in a few rules, by least squares on its points.

The rules are fitted to the model and not to the labels, so one more of them adds no noise. All
that it costs is reading.
"""

from collections.abc import Iterator
from itertools import product

import numpy as np

from sqlrules import limits, tuning
from sqlrules.cases.drafts import Block, Draft, Floats
from sqlrules.learners.weighted.crossings import blocks_of, corner
from sqlrules.learners.weighted.monotone import made_monotone
from sqlrules.learners.weighted.smoothing import Smooth
from sqlrules.learners.weighted.terms import Terms

_RIDGE = 0.05  # settles the weights of rules that say the same
_MOST_STEPS = 2_000


def compressed(smooth: Smooth) -> tuple[dict[Draft, float], float]:
    """Rules with their weights, and the first class's base."""
    cases, curvature = smooth.terms.cases, smooth.sums.curvature
    candidates = dict(_candidates(smooth))
    if not candidates:
        return {}, 0.0
    rules, votes = list(candidates), np.array(list(candidates.values()))
    # The base makes up for each vote's mean.
    means = votes @ curvature[0] / curvature[0, 0]
    votes[:, 0] -= means
    weighed = votes @ curvature
    a_comparison = max(tuning.READING, tuning.READING_A_ROW * cases.class_rows.sum())
    lengths = [
        cases.language.size(rule)
        + tuning.READING_A_RULE
        + tuning.READING_AN_AND * (len(rule.blocks) - 1)
        for rule in rules
    ]
    weights = _stepwise(
        weighed @ votes.T + _RIDGE * np.eye(len(rules)),
        weighed @ smooth.points,
        a_comparison * np.array(lengths),
        cases.options.max_rules or limits.RULES,
    )
    base = smooth.points @ curvature[0] / curvature[0, 0]
    base -= sum(means[place] * weight for place, weight in weights.items())
    return {rules[place]: weight for place, weight in weights.items()}, float(base)


def _candidates(smooth: Smooth) -> Iterator[tuple[Draft, Floats]]:
    """Each possible rule, for the class that it reads true of, and its vote as points by term."""
    sums, cases = smooth.sums, smooth.terms.cases
    for blocks, vote in _premises(smooth.terms, smooth.points):
        rows, hits = vote @ sums.rows, vote @ sums.hits
        lift = hits - rows * sums.hits[0] / sums.rows[0]
        rule, strength = (Draft(0, blocks), hits) if lift > 0 else (Draft(1, blocks), rows - hits)
        is_strong = strength >= cases.least_strength[rule.concept] - 1e-6
        if abs(lift) > 1e-6 and is_strong and made_monotone(rule, cases) == rule:
            yield rule, np.sign(lift) * vote


def _premises(terms: Terms, points: Floats) -> Iterator[tuple[tuple[Block, ...], Floats]]:
    """Each with the points by term that add up to 1 where it holds, and elsewhere to 0."""
    for place, column in enumerate(terms.columns):
        choices = list(column.choices(terms.in_bands(place, points)))
        choices.sort(key=column.rows.dot)  # of two that say the same, the smaller wins
        votes = terms.of_bands(place, np.array(choices, float).reshape(-1, len(column.rows)).T)
        yield from zip(((column.block(chosen),) for chosen in choices), votes.T, strict=True)
    for (place, crossing), inside in product(enumerate(terms.crossed), np.ndindex(2, 2)):
        blocks = blocks_of(corner(crossing, inside, terms.columns), terms.columns)
        if all(map(terms.cases.language.can_say, blocks)):
            yield blocks, terms.of_crossing(place, *np.eye(2)[list(inside)])
    alone = np.eye(terms.count)[terms.first_rule :]
    yield from zip((rule.blocks for rule in terms.rules), alone, strict=True)


def _stepwise(gram: Floats, targets: Floats, prices: Floats, most: int) -> dict[int, float]:
    """At most so many places with positive weights, for the least squared error plus price."""
    chosen: list[int] = []
    barred = np.zeros(len(prices), bool)
    for _ in range(_MOST_STEPS):
        inverse = np.linalg.inv(gram[np.ix_(chosen, chosen)])
        weights, shifts = inverse @ targets[chosen], inverse @ gram[chosen]
        found = dict(zip(chosen, weights.tolist(), strict=True))
        if chosen and weights.min() < tuning.LEAST_WEIGHT:
            barred[chosen.pop(weights.round(6).argmin())] = True
            continue
        # A row for taking out each chosen place, and a last one for taking out none.
        spreads = np.append(inverse.diagonal(), 1)[:, None]
        held, shifts = np.append(weights, 0)[:, None], np.vstack([shifts, np.zeros(len(prices))])
        worths = held**2 / spreads / 2 - np.append(prices[chosen], 0)[:, None]
        if worths.min() < -1e-6:
            chosen.pop(worths.round(6).argmin())
            continue
        slopes = targets - weights @ gram[chosen] + shifts * held / spreads
        novelties = gram.diagonal() - (shifts[:-1] * gram[chosen]).sum(axis=0) + shifts**2 / spreads
        novelties = np.maximum(novelties, _RIDGE)
        gains = slopes**2 / novelties / 2 - prices - worths
        gains[slopes < tuning.LEAST_WEIGHT * novelties] = 0
        gains[:, barred] = gains[:, chosen] = 0
        gains[-1] *= len(chosen) < most
        out, new = divmod(int(gains.round(6).argmax()), len(prices))
        if gains[out, new] < 1e-3:
            break
        chosen[out : out + 1] = [new]
    return found
