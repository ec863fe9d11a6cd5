"""What a rule must add to the log-likelihood, in nats, to be worth its comparisons."""

import math

import numpy as np

from sqlrules.learners.weighted.drafts import Draft, Floats, Language
from sqlrules.learners.weighted.effort import Effort

# The best of many useless comparisons gains about the log of their number by chance.
_CHANCE, _CHANCE_A_LOG = 1.0, 0.1
# A rule's first comparison is chosen among far fewer than the combinations that follow it.
_FIRST_IS_CHEAPER = 0.8
# Among hundreds of classes, some always have two or three stray rows that look alike.
_FEW_CLASSES, _A_LOG_OF_CLASSES = 20, 2.0
# With more values than this, one value holds too few rows to matter by itself.
_FEW_VALUES = 20


class Prices:
    def __init__(self, language: Language, class_rows: Floats) -> None:
        self.language = language
        choices = np.maximum(np.array(language.last) - 1, 1)
        self._chance = _CHANCE + _CHANCE_A_LOG * np.log(len(choices) * choices)
        self._rows = float(class_rows.sum()) * math.sqrt(2 / len(class_rows))
        self._matter_a_value = np.where(language.numeric, 1, np.minimum(_FEW_VALUES / choices, 1))
        self._a_rule = _A_LOG_OF_CLASSES * max(math.log(len(class_rows) / _FEW_CLASSES), 0)
        self.unexplained = 1.0

    def update(self, unexplained: float, effort: Effort) -> None:
        """Follow the share of the loss that is left. Prices only fall, so a stage must end."""
        self.unexplained = min(self.unexplained, unexplained)
        chance = self._chance * (1 + effort.caution * self.unexplained)
        matter = effort.matters * self._rows
        self.first = chance + matter  # by attribute: a block's first comparison
        self.further = chance + matter * self._matter_a_value  # and each of its others
        self._listed: list[list[float]] = np.array([self.first, self.further]).T.tolist()

    def of(self, draft: Draft) -> float:
        firsts = further = 0.0
        for block in draft.blocks:
            first, each = self._listed[block.attribute]
            firsts += first
            further += each * (self.language.block_size(block) - 1)
        return firsts * (1 - _FIRST_IS_CHEAPER / max(len(draft.blocks), 1)) + further + self._a_rule
