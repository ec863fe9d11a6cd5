"""Each line's probabilities, which must hold on new rows although the line was picked on these."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from sqlrules import tuning
from sqlrules.model import Rule, RuleModel, Value
from sqlrules.model.rules import LOWER_BOUNDS, UPPER_BOUNDS

type Array = NDArray[np.float64]

_SCALINGS = 20
_LEAST = 1e-9
_LEAD = 1.02  # the least that still shows in the supports, which are whole numbers
_DIGITS = 4
_MOST_LISTED = 20  # of more classes, a line lists only those that it has rows of


def estimate(worth: Array, evidence: Array, lines: Sequence[Rule], answers: Sequence[int]) -> Array:
    """By line and class: an m-estimate, which adds rows that have the table's shares.

    `worth` is by line and class. Each line has its rows of `evidence`, and the place
    of its class in `answers`.
    """
    operators = [[k.operator for c in line.conditions for k in c.comparisons] for line in lines]
    sizes = np.array(list(map(len, operators)))
    bounds = np.array([sum(map(own.count, (*LOWER_BOUNDS, *UPPER_BOUNDS))) for own in operators])
    shares, masses = worth.sum(axis=0) / worth.sum(), worth.sum(axis=1) / worth.sum()
    own = _normalised(np.where(masses[:, None] > 0, worth, shares))
    # Each comparison was placed where chance flatters its line most.
    at_an_edge = evidence @ (1 - own.max(axis=1)) / max(sizes.sum(), 1)
    # Gini's impurity that the list leaves: the nearer lines are to the table, the less a row pulls.
    noise = (1 - masses @ (own**2).sum(axis=1)) / max(1 - shares @ shares, _LEAST)
    factor = float(np.interp(noise, (0, 1), tuning.PRIOR_ROWS_AN_EDGE))
    a_comparison = min(factor * math.sqrt(at_an_edge), tuning.MOST_PRIOR_ROWS)
    added = tuning.PRIOR_ROWS + a_comparison * np.maximum(sizes, 1)
    added += tuning.PRIOR_ROWS_A_THRESHOLD * bounds
    # But chance has little part in a line whose rows are far from the table's.
    nats = (own * np.log(np.maximum(own, _LEAST) / np.maximum(shares, _LEAST))).sum(axis=1)
    by_chance = tuning.CHANCE_NATS * np.maximum(sizes, 1) / np.maximum(nats, _LEAST)
    added = np.minimum(added, tuning.PRIOR_ROWS + by_chance)
    shrunk = own * evidence[:, None] + shares * added[:, None]

    # A line's class stays its likeliest, unless someone chose it against the rows.
    is_answer = np.arange(len(shares)) == np.array(answers)[:, None]
    is_answer &= worth == worth.max(axis=1, keepdims=True)

    def chances(factors: Array) -> Array:
        scaled = np.maximum(_normalised(shrunk * factors), _LEAST)
        rivals = (scaled * ~is_answer).max(axis=1, keepdims=True)
        return _normalised(np.maximum(scaled, is_answer * rivals * _LEAD))

    # Small lines mostly have the rarer class, which shrinking them must not make rarer still.
    factors, most = np.ones_like(shares), tuning.MOST_RESCALING
    for _ in range(_SCALINGS):
        factors = np.clip(factors * shares / (masses @ chances(factors)), 1 / most, most)
    return chances(factors)


def estimate_flagged(worth: Array, evidence: Array, model: RuleModel) -> Array:
    """As `estimate`, for the lines of a model whose rules were all picked for one class's rate.

    Each comparison was the best of many, and so a rule owes some of its cases to chance.
    """
    flagged = model.labels.index(model.only_class)
    picked = (() if line.kept else line.conditions for line in model.lines)
    sizes = np.array([sum(len(c.comparisons) for c in conditions) for conditions in picked])
    choices = sizes * math.log(tuning.CHOICES_A_COLUMN * max(len(model.attributes), 1))
    shares, masses = worth.sum(axis=0) / worth.sum(), worth.sum(axis=1) / worth.sum()
    own = _normalised(np.where(masses[:, None] > 0, worth, shares))
    shrunk = _normalised(own * evidence[:, None] + shares * tuning.PRIOR_ROWS).clip(_LEAST, 1)
    rates, base = shrunk[:, flagged], shares[flagged]
    # On a noisy table, a few rows can be all cases by luck too.
    noise = masses @ (rates * (1 - rates)) / max(base * (1 - base), _LEAST)
    undecided = tuning.UNDECIDED_ROWS * noise * sizes + _LEAST
    blurred = (rates * evidence + undecided / 2) / (evidence + undecided)
    luck = tuning.LUCK * np.sqrt(choices * blurred * (1 - blurred) / (evidence + tuning.PRIOR_ROWS))
    rates = np.maximum(rates - luck, np.minimum(rates, base))
    # On new rows, those cases are among the rows that the rules leave.
    owed = masses[:-1] @ (own[:-1, flagged] - rates[:-1]) / max(masses[-1], masses[:-1].sum())
    rates[-1] = np.clip(rates[-1] + owed, rates[-1], max(rates[-1], base))
    shrunk[:, flagged] = 0
    chances: Array = _normalised(shrunk) * (1 - rates).clip(_LEAST)[:, None]
    chances[:, flagged] = rates
    return chances


def listed(chances: Array, rows: Array, answer: int, labels: Sequence[Value]) -> dict[Value, float]:
    """One line's probabilities as an `Outcome` holds them: short numbers that add up to 1."""
    kept = (rows > 0) | (len(labels) <= _MOST_LISTED)
    top = int(chances.argmax())
    kept[[answer, top]] = True
    short = {int(k): _short(chances[k]) for k in np.flatnonzero(kept)}
    others = math.fsum(p for k, p in short.items() if k != top) + _short(chances[~kept].sum())
    short[top] = round(1 - others, 14)
    return {labels[k]: p for k, p in short.items()}


def _short(probability: float) -> float:
    return float(f"{probability:.{_DIGITS}g}")


def _normalised(amounts: Array) -> Array:
    shares: Array = amounts / amounts.sum(axis=1, keepdims=True)
    return shares
