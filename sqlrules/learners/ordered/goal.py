"""The goal of a rule in a list: what its answer adds on the cases that get as far as its line."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from sqlrules import tuning
from sqlrules.cases.drafts import Draft, Floats, Masks, bits_by_key
from sqlrules.cases.goal import Goal, Histograms, Relaxation
from sqlrules.learners.ordered.lists import NO_RULE, Placed, RuleList

_LEVELS = 40  # as in standing.sql


class Aim(NamedTuple):
    """Where a rule would stand, and sums that have the answer that it would give."""

    position: int
    sums: Floats
    replaced: int = NO_RULE


class ListGoal(Goal):
    """Over the table `standing`. A draft's `concept` is the place of its aim."""

    def __init__(
        self, standing: RuleList, aims: Sequence[Aim | Placed], reserve: float = 0
    ) -> None:
        """A case that is wrong either way counts `reserve` against: its own class may yet come."""
        self.standing, self.rewards, self._reserve = standing, standing.rewards, reserve
        self._positions = np.array([aim.position for aim in aims])
        self._aims = self.rewards.answers(np.array([aim.sums for aim in aims]))
        self._aims["replaced"] = np.array([aim.replaced for aim in aims], np.int32)
        least_strength = self.rewards.least_strength[self._aims["answer"]]
        super().__init__(self.rewards.cases, np.subtract, least_strength)
        self._stakes = np.array(list(map(self._stake, aims)))

    def _stake(self, aim: Aim | Placed) -> float:
        """About how many cases it takes to judge a rule: a few for each that could gain by it."""
        concept, below = aim.sums.argmax(), slice(aim.position, None)
        could_gain = (self.standing.classes[below] != concept) | (self.rewards.likelihood > 0)
        could_gain[0] |= aim.replaced != NO_RULE
        own = self.standing.sums[below, concept] @ could_gain
        return float(min(4 * own, self.rewards.totals.sum()))

    def _grains(self, drafts: Sequence[Draft], drawn: int) -> tuple[Floats, Floats]:
        """How many cases one stands for, if it speaks for each draft and if it speaks against."""
        if not drawn or self.least_strength.any():
            return np.zeros(len(drafts)), np.zeros(len(drafts))
        drawn *= tuning.MORE_FOR_RATES if self.rewards.likelihood else 1
        # Each value of a large set must be seen several times.
        symbols = self.cases.language.most_symbols
        drawn = max(drawn, tuning.GOAL_A_SYMBOL * symbols // (self.cases.classes - 1))
        stakes = self._stakes[[draft.concept for draft in drafts]]
        covered = stakes
        if self.rewards.width == 1:
            # Of many classes, a wide draft covers far more cases than its own class has.
            shares = np.array(list(map(self.cases.expected_share, drafts)))
            covered = np.maximum(stakes, shares * self.rewards.totals.sum() * tuning.FEWER_OTHERS)
        pro, contra = 2 ** np.floor(np.log2(np.maximum([stakes, covered], 1e-3) / drawn))
        return pro, contra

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
        aims = [draft.concept for draft in drafts]
        masks, positions = Masks(self.cases.language), self._positions[aims]
        word = masks.word(drafts)
        described = {name: column[aims] for name, column in self._aims.items()}
        pro_grains, grains = self._grains(drafts, drawn)
        # The drafts that a case cannot count for are masked, which is far cheaper than a join.
        if positions.min() < positions.max():
            reached = np.cumsum(bits_by_key(positions, len(self.standing.sums)))
            word += f" & {masks.lookup('first', 0, reached)}"
        if (grains > pro_grains).any():
            levels = np.log2(np.maximum(grains, 1)).astype(np.int64)
            by_level = masks.lookup("level", 0, np.cumsum(bits_by_key(levels, _LEVELS + 1)))
            own = masks.lookup("concept", 0, bits_by_key(described["answer"], self.cases.classes))
            word += f" & ({by_level} | {own})"
        counts_hits = bool(self.least_strength.any())
        first_cells = np.arange(len(drafts), dtype=np.int32) * self.stride
        described |= {"bit": 1 << np.arange(len(drafts)), "first_cell": first_cells}
        described |= {"pro_grain": pro_grains, "contra_grain": grains}
        described |= {"attribute": np.array(attributes)} if attributes else {}
        found = self.cases.query(
            "ordered/gains",
            {**masks.tables(), "aims": described},
            word=word,
            top=positions.min(),
            # Without likelihood, no case gains more than its mass.
            least_grain=0 if self.rewards.likelihood else f"{pro_grains.min():e}",
            reward=self.rewards.reward(),
            reserved=f"- {self._reserve:e} * (mass - reward - otherwise)" * bool(self._reserve),
            hits=self.rewards.share("answer") if counts_hits else 0,
            codes="codes[attribute + 1]" if attributes else "coarse",
            code="codes" if attributes else "unnest(codes)",
            sums=sums + ", sum(hits) AS hits" * counts_hits,
        )
        columns = [found["pro"], found.get("contra", np.zeros(len(found["cell"])))]
        columns += [found["hits"]] if counts_hits else []
        return self._in_order(drafts, found["cell"], np.array(columns))


def new_aims(standing: RuleList, least_gain: float, room: int) -> list[Aim]:
    """The answers that are worth growing a rule for, at the top of the list and at its bottom."""
    rewards, sums = standing.rewards, standing.sums
    missed = sums * (standing.classes[:, None] != np.arange(sums.shape[1]))
    # A rule that gains nothing above the last line is found as well at the bottom.
    places = {0: missed[:-1].sum(axis=0), len(standing.rules): missed[-1]}
    stakes = {
        (position, concept): stake[concept]
        for position, stake in places.items()
        for concept in np.flatnonzero(rewards.totals).tolist()
        if rewards.likelihood or stake[concept] > least_gain
    }
    last_line = rewards.probabilities(sums[-1])
    return [
        Aim(position, shares * rewards.totals.sum())
        for position, concept in sorted(sorted(stakes, key=lambda aim: -stakes[aim])[:room])
        for shares in _answers(last_line, concept, rewards.likelihood > 0)
    ]


def _answers(last_line: Floats, concept: int, ranks: bool) -> list[Floats]:
    """Probabilities in which a class wins and, if they matter, in which it is only commoner."""
    lifted, winning = last_line.copy(), last_line.copy()
    lifted[concept] *= tuning.LIFT
    winning[concept] = 2 * np.delete(last_line, concept).sum()
    answers = [lifted] if ranks else []
    answers += [] if ranks and lifted.argmax() == concept else [winning]
    return [answer / answer.sum() for answer in answers]
