"""Boosting's goal: each case speaks for or against a class by its residual, g = hit - p."""

from collections.abc import Sequence

import numpy as np

from sqlrules import tuning
from sqlrules.cases.cases import Cases
from sqlrules.cases.drafts import Draft, Floats
from sqlrules.cases.goal import Goal, goal_of
from sqlrules.learners.weighted.ensemble import Ensemble

# The log-likelihood that a case gains from a vote. Where the rule fires, p already holds the vote.
_MARGIN = "hit * weight + if(fires, ln(1 + p * (1 / odds - 1)), -ln(1 + p * (odds - 1)))"


def residual_goal(
    cases: Cases, ensemble: Ensemble[Draft], concepts: Sequence[int], size: int, draw: int
) -> Goal:
    """About `size` cases for each of these classes. The ensemble has the latest `case_patterns`."""
    concepts = sorted({goal_of(concept, cases.classes) for concept in concepts})
    symbols = max(0 if scale.numeric else scale.bins for scale in cases.language.scales)
    rivals = cases.classes - 1
    size = min(size, tuning.ALL_GOALS // rivals)
    size = max(size, tuning.LEAST_GOAL, tuning.GOAL_A_SYMBOL * symbols // rivals)
    patterns, log_total = ensemble.patterns, ensemble.log_total()
    reach = np.zeros(len(log_total))
    factors, voted, votes = [], [], []
    for concept in concepts:
        supports = ensemble.supports(concept)
        errors = np.abs((patterns.concept == concept) - np.exp(supports - log_total))
        factors.append(size / (patterns.rows @ errors + 1e-9))
        np.maximum(reach, errors * factors[-1], out=reach)
        voted.append(np.flatnonzero(supports != ensemble.bases[concept]))
        votes.append(supports[voted[-1]])
    tables = {
        "totals": {"pattern": patterns.keys, "log_total": log_total, "reach": reach},
        "concepts": {
            "concept": np.array(concepts, np.int32),
            "base": ensemble.bases[list(concepts)],
            "chance_of_error": np.array(factors),
        },
        "supports": {
            "pattern": patterns.keys[np.concatenate(voted)],
            "concept": np.repeat(np.array(concepts, np.int32), list(map(len, voted))),
            "support": np.concatenate(votes),
        },
    }
    floor = min(size / cases.count, 1) ** 2
    cases.query("weighted/goals", tables, least_chance=f"{floor:e}", draw=draw)
    return Goal(cases, likelihood_gain, _MARGIN)


def likelihood_gain(missed: Floats, wrong: Floats) -> Floats:
    """The log-likelihood that a rule could gain, from the sums of its positive and negative g.

    Near a good fit this equals the second-order estimate. Unlike that, it does not explode for a
    few cases of a rare class.
    """
    lead = np.sqrt(missed + tuning.SMOOTHING) - np.sqrt(wrong + tuning.SMOOTHING)
    return np.asarray(2 * lead * np.abs(lead))
