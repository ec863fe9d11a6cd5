"""The covering loop, as boosting: a covered case loses weight instead of leaving the goal."""

import math
from collections.abc import Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from sqlrules import limits, tuning
from sqlrules.cases.cases import Cases
from sqlrules.cases.drafts import Draft
from sqlrules.cases.goal import Goal, Price, goal_of
from sqlrules.cases.growth import grow_paths, grow_trees
from sqlrules.cases.revision import Revisions, centre, revise
from sqlrules.learners.trace import Trace
from sqlrules.learners.weighted.ensemble import Ensemble
from sqlrules.learners.weighted.monotone import made_monotone
from sqlrules.learners.weighted.patterns import case_patterns
from sqlrules.learners.weighted.residuals import residual_goal
from sqlrules.learners.weighted.selection import select
from sqlrules.model.rules import WEIGHT_SCALE
from sqlrules.model.text import rule_text
from sqlrules.tuning import Stage


class WeightTrace(Trace):
    """Of rules that have weights."""

    def changes(
        self, before: Mapping[Draft, float], ensemble: Ensemble[Draft], step: str = ""
    ) -> None:
        """Report a step, or else the next round, with the rules that it dropped and added."""
        after = ensemble.rules
        if not (heading := self._heading(after, step)):
            return
        self.say(f"{heading}, log loss {ensemble.loss() / ensemble.patterns.rows.sum():.4f}")
        for sign, rules, others in (("-", before, after), ("+", after, before)):
            for draft, weight in rules.items():
                if draft not in others:
                    text = rule_text(self._blank, self._language.rule(draft, 0, self._blank.labels))
                    self.say(f"  {sign} {text}  (weight {weight * WEIGHT_SCALE:.0f})")


class Boosting:
    def __init__(self, cases: Cases, start: Mapping[Draft, float], trace: WeightTrace) -> None:
        self.cases, self.trace = cases, trace
        self.ensemble: Ensemble[Draft] = Ensemble(case_patterns(cases, list(start)), cases.classes)
        self._first_loss = self.ensemble.loss()
        self._unexplained = 1.0  # the least share of that loss that has been left
        self._stalled = False
        self._draws = 0
        if start:
            self.ensemble.hold(start)
            self.ensemble.refit(tolerance=0.1, sweeps=3)

    def cover(self, stage: Stage) -> None:
        """Add, revise and drop rules until the gains fade, or even a thorough round has none."""
        cases, ensemble = self.cases, self.ensemble
        concepts = everyone = np.flatnonzero(cases.class_rows).tolist()
        plenty = 3 * (cases.options.max_rules or limits.RULES) + 10  # to choose the best from
        gained = 0.0
        for _ in range(tuning.MOST_ROUNDS):
            thorough = self._stalled
            # Prices only fall, so a stage must end.
            self._unexplained = min(self._unexplained, ensemble.loss() / self._first_loss)
            self._price = _price(cases, self._unexplained, stage)
            goal = self._goal(concepts, stage.goal)
            gains = self._select(*self._propose(goal, concepts, stage, thorough=thorough))
            gain = sum(gains.values())
            gained += gain
            self._stalled = not gain
            faded = gain < stage.stop_at * gained or (thorough and not gain)
            if faded or len(ensemble.rules) >= plenty:
                return
            concepts = [k for k in everyone if not gain or goal_of(k, cases.classes) in gains]

    def settle(self, pruned: Ensemble[Draft], *, thorough: bool) -> None:
        """Let the rules that pruning left make up for the others, and centre their thresholds."""
        self.ensemble, concepts = pruned, [rule.concept for rule in pruned.rules]
        if not concepts:
            return
        pruned.read(case_patterns(self.cases, list(pruned.rules)))
        for _ in range(tuning.SETTLING_ROUNDS):
            revisions = revise(self._goal(concepts), pruned.rules, self._price, thorough=thorough)
            if not self._select([], revisions, step="revising"):
                break
        centred = centre(self._goal(concepts), pruned.rules)
        self._select([], centred, tuning.CENTRING_SLACK, "centring")

    def _goal(self, concepts: Sequence[int], size: int = tuning.ALL_GOALS) -> Goal:
        self._draws += 1
        return residual_goal(self.cases, self.ensemble, concepts, size, self._draws)

    def _propose(
        self, goal: Goal, concepts: Sequence[int], stage: Stage, *, thorough: bool
    ) -> tuple[Sequence[Draft], Revisions]:
        """New rules for these classes, and better forms of those that they have."""
        price, wanted = self._price, set(concepts)
        rules = {rule: vote for rule, vote in self.ensemble.rules.items() if rule.concept in wanted}

        def grown() -> Sequence[Draft]:
            if stage.only_trees and not thorough:
                return grow_trees(goal, concepts, price)
            width = tuning.THOROUGH_PATHS if thorough else tuning.PATHS
            if thorough and self._unexplained > tuning.MOSTLY_UNEXPLAINED:
                # No block may pay by itself, as in XOR, so any of them could be the way in.
                width = max(tuning.BLIND_PATHS // self.cases.classes, width)
            paths = grow_paths(goal, concepts, price, width)
            return paths if stage.only_trees else paths + grow_trees(goal, concepts, price)

        def revised() -> Revisions:
            return revise(goal, rules, price, thorough=thorough and not stage.only_trees)

        if not self.cases.workspace.idle_threads:
            return grown(), revised()
        with ThreadPoolExecutor(1) as aside:
            revisions = aside.submit(revised)
            return grown(), revisions.result()

    def _select(
        self, candidates: Sequence[Draft], revisions: Revisions, slack: float = 0, step: str = ""
    ) -> dict[int, float]:
        """Change the rules where that pays, and give the gains of the goals in which it did."""
        ensemble, before, price = self.ensemble, self.ensemble.rules, self._price
        candidates = [new for old in candidates if (new := made_monotone(old, self.cases)).blocks]
        revisions = [(rule, made_monotone(new, self.cases)) for rule, new in revisions]
        revisions = [(rule, new) for rule, new in revisions if new.blocks]
        offered = [*before, *candidates, *(revised for _, revised in revisions)]
        ensemble.read(case_patterns(self.cases, sorted(offered, key=ensemble.goal_of)))
        gains = select(ensemble, candidates, revisions, price, self.cases.least_strength, slack)
        self.trace.changes(before, ensemble, step)
        enough = float(price.first.min()) * tuning.STALLED
        return {concept: gain for concept, gain in gains.items() if gain > enough}


def _price(cases: Cases, unexplained: float, stage: Stage) -> Price:
    """In nats: what chance alone would gain, and what is too little to matter."""
    language = cases.language
    choices = np.maximum(np.array(language.last) - 1, 1)
    chance = tuning.CHANCE + tuning.CHANCE_A_LOG * np.log(len(choices) * choices)
    chance = chance * (1 + stage.caution * unexplained)
    matter = stage.matters * (float(cases.class_rows.sum()) * math.sqrt(2 / cases.classes))
    a_value = np.where(language.numeric, 1, np.minimum(tuning.FEW_VALUES / choices, 1))
    a_rule = tuning.A_LOG_OF_CLASSES * max(math.log(cases.classes / tuning.FEW_CLASSES), 0)
    return Price(language, chance + matter, chance + matter * a_value, a_rule)
