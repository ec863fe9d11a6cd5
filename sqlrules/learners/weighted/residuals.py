"""The goal of boosting: a case speaks for or against a class by its residual, g = hit - p."""

from collections.abc import Mapping, Sequence

import numpy as np

from sqlrules import tuning
from sqlrules.cases.cases import Arrays, Cases
from sqlrules.cases.drafts import Draft, Flags, Floats, Masks
from sqlrules.cases.goal import Goal, Histograms, Relaxation, goal_of
from sqlrules.learners.weighted.ensemble import Ensemble


class _Residuals(Goal):
    """The table `goals`. Two classes share the first one's, with the sides exchanged."""

    def _histograms(self, drafts: Sequence[Draft]) -> Histograms:
        return self._query("histograms", drafts, Masks(self.cases.language), {})

    def _margins(self, relaxations: Sequence[Relaxation], every_attribute: bool) -> Histograms:
        drafts, attributes, rules, weights = zip(*relaxations, strict=True)
        masks = Masks(self.cases.language)
        described = {
            "draft": np.arange(len(drafts), dtype=np.int32),
            "attribute": np.array(attributes),
            "weight": np.where(self._opposes(rules), -1, 1) * weights,
        }
        parts = {
            "rules_word": masks.word(rules),
            "codes": "unnest(codes)" if every_attribute else "codes[attribute + 1]",
        }
        return self._query("margins", drafts, masks, {"relaxations": described}, **parts)

    def _opposes(self, drafts: Sequence[Draft]) -> Flags:
        return np.array([d.concept != goal_of(d.concept, self.cases.classes) for d in drafts])

    def _query(
        self,
        name: str,
        drafts: Sequence[Draft],
        masks: Masks,
        tables: Mapping[str, Arrays],
        **parts: str,
    ) -> Histograms:
        cases = self.cases
        goals = [goal_of(draft.concept, cases.classes) for draft in drafts]
        word = masks.word(drafts, goals)
        found = cases.query(
            f"weighted/{name}",
            {**tables, **masks.tables()},
            word=word,
            where=f"WHERE concept BETWEEN {min(goals)} AND {max(goals)}" * (cases.classes > 2),
            drafts=len(drafts),
            stride=self.stride,
            counts=", sum(n * hit) AS hits, sum(n) AS n" * bool(self.least_strength.any()),
            **parts,
        )
        opposes = self._opposes(drafts)[found["cell"] // self.stride]
        if "gain" in found:
            sums = [found["gain"], np.zeros(len(opposes))]
        else:
            sums = [found["pro"], found["contra"]]
            sums = [np.where(opposes, *sums[::-1]), np.where(opposes, *sums)]
        if "hits" in found:
            sums.append(np.where(opposes, found["n"] - found["hits"], found["hits"]))
        return self._in_order(drafts, found["cell"], np.array(sums))


def residual_goal(
    cases: Cases, ensemble: Ensemble[Draft], concepts: Sequence[int], size: int, draw: int
) -> Goal:
    """About `size` cases for each of these classes. The ensemble has the latest `case_patterns`."""
    concepts = sorted({goal_of(concept, cases.classes) for concept in concepts})
    symbols = cases.language.most_symbols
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
    return _Residuals(cases, _likelihood_gain, cases.least_strength)


def _likelihood_gain(missed: Floats, wrong: Floats) -> Floats:
    """The log-likelihood that a rule could gain, from the sums of its positive and negative g.

    Near a good fit this equals the second-order estimate. Unlike that, it does not explode for a
    few cases of a rare class.
    """
    lead = np.sqrt(missed + tuning.SMOOTHING) - np.sqrt(wrong + tuning.SMOOTHING)
    return np.asarray(2 * lead * np.abs(lead))
