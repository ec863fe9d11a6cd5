"""The goal of a rule in a list: what its answer adds on the cases that get as far as its line."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sqlrules import tuning
from sqlrules.cases.drafts import Draft, Floats, Masks
from sqlrules.cases.goal import Goal, Histograms, Relaxation
from sqlrules.learners.ordered.lists import NO_RULE, Placed, RuleList


class Aim(NamedTuple):
    """Where a rule would stand, and sums that have the answer that it would give."""

    position: int
    sums: Floats
    replaced: int = NO_RULE


class ListGoal(Goal):
    """Over the table `standing`. A draft's `concept` is the place of its aim."""

    def __init__(self, standing: RuleList, aims: Sequence[Aim | Placed]) -> None:
        self.standing, self.rewards = standing, standing.rewards
        self._positions = np.array([aim.position for aim in aims])
        self._aims = self.rewards.answers(np.array([aim.sums for aim in aims]))
        self._aims["replaced"] = np.array([aim.replaced for aim in aims], np.int32)
        least_strength = self.rewards.least_strength[self._aims["answer"]]
        super().__init__(self.rewards.cases, np.subtract, least_strength)
        self._stakes = np.array(list(map(self._stake, aims)))

    def _stake(self, aim: Aim | Placed) -> float:
        """About how many cases it takes to judge a rule: a few for each that could gain by it."""
        sums, concept = self.standing.sums[aim.position :], aim.sums.argmax()
        could_gain = (sums.argmax(axis=1) != concept) | (self.rewards.likelihood > 0)
        could_gain[0] |= aim.replaced != NO_RULE
        return float(min(4 * sums[could_gain, concept].sum(), self.rewards.totals.sum()))

    def _histograms(self, drafts: Sequence[Draft]) -> Histograms:
        sums = "sum(pro) AS pro, sum(contra) AS contra"
        return self._query(drafts, sums, tuning.GROWING_CASES)

    def _margins(self, relaxations: Sequence[Relaxation], every_attribute: bool) -> Histograms:
        drafts, sums = [each.draft for each in relaxations], "sum(pro - contra) AS pro"
        if every_attribute:
            return self._query(drafts, sums, tuning.REVISING_CASES)
        return self._query(drafts, sums, attributes=[each.attribute for each in relaxations])

    def _query(
        self, drafts: Sequence[Draft], sums: str, drawn: int = 0, attributes: Sequence[int] = ()
    ) -> Histograms:
        """Coarse histograms of about `drawn` cases, or exact ones of one attribute a draft."""
        aims, bits = [draft.concept for draft in drafts], 1 << np.arange(len(drafts))
        masks, positions = Masks(self.cases.language), self._positions[aims]
        word = masks.word(drafts)
        if positions.min() < positions.max():
            starting = np.zeros(len(self.standing.sums), np.int64)
            np.add.at(starting, positions, bits)
            word += f" & {masks.lookup('first', 0, np.cumsum(starting))}"
        counts_hits = bool(self.least_strength.any())
        grains = np.zeros(len(drafts))
        if drawn and not counts_hits:
            grains = 2 ** np.floor(np.log2(np.maximum(self._stakes[aims] / drawn, 1e-6)))
        described = {name: column[aims] for name, column in self._aims.items()}
        first_cells = np.arange(len(drafts), dtype=np.int32) * self.stride
        described |= {"bit": bits, "first_cell": first_cells, "grain": grains}
        described |= {"attribute": np.array(attributes)} if attributes else {}
        found = self.cases.query(
            "ordered/gains",
            {**masks.tables(), "aims": described},
            word=word,
            top=positions.min(),
            # Without likelihood, no case gains more than its mass.
            least_grain=0 if self.rewards.likelihood else f"{grains.min():e}",
            reward=self.rewards.reward(),
            hits=self.rewards.share("answer") if counts_hits else 0,
            codes="codes[attribute + 1]" if attributes else "coarse",
            code="codes" if attributes else "unnest(codes)",
            sums=sums + ", sum(hits) AS hits" * counts_hits,
        )
        columns = [found["pro"], found.get("contra", np.zeros(len(found["cell"])))]
        columns += [found["hits"]] if counts_hits else []
        return self._in_order(drafts, found["cell"], np.array(columns))


def new_aims(standing: RuleList, least_gain: float) -> list[Aim]:
    """The answers that are worth growing a rule for, at the top of the list and at its bottom."""
    rewards, sums = standing.rewards, standing.sums
    missed = sums * (sums.argmax(axis=1)[:, None] != np.arange(sums.shape[1]))
    # A rule that gains nothing above the last line is found as well at the bottom.
    stakes = {0: missed[:-1].sum(axis=0), len(standing.rules): missed[-1]}
    return [
        Aim(position, shares * rewards.totals.sum())
        for position, stake in stakes.items()
        for concept in np.flatnonzero(rewards.totals).tolist()
        if rewards.likelihood or stake[concept] > least_gain
        for shares in _answers(rewards.probabilities(sums[-1]), concept, rewards.likelihood > 0)
    ]


def _answers(last_line: Floats, concept: int, ranks: bool) -> list[Floats]:
    """Probabilities in which a class wins and, if they matter, in which it is only commoner."""
    lifted, winning = last_line.copy(), last_line.copy()
    lifted[concept] *= tuning.LIFT
    winning[concept] = 2 * np.delete(last_line, concept).sum()
    answers = [lifted] if ranks else []
    answers += [] if ranks and lifted.argmax() == concept else [winning]
    return [answer / answer.sum() for answer in answers]
