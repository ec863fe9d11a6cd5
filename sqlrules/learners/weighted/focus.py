"""Doubt: how much a row can still teach a model about its answers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from sqlrules.compiler.matching import Matcher
from sqlrules.compiler.sums import Term, sum_terms
from sqlrules.model import RuleModel
from sqlrules.model.rules import WEIGHT_SCALE
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node

# The model may be sure and wrong, so every row keeps some doubt: more, within bounds, if that is
# what it takes to keep this many rows of the rarest class.
_LEAST_DOUBT, _MOST_FOR_SURE_ROWS, _RAREST_ROWS = 0.03, 0.2, 15


@dataclass(frozen=True)
class Focus:
    """The doubt of a model that was learned from a first sample."""

    model: RuleModel
    least: float
    stretch: float = 1  # above 1 where a table has too few doubtful rows to fill a sample

    @classmethod
    def of(cls, model: RuleModel) -> "Focus":
        needed = _RAREST_ROWS / min(concept.cases for concept in model.classes)
        return cls(model, min(max(needed, _LEAST_DOUBT), _MOST_FOR_SURE_ROWS))

    def doubt(self, confidence: NDArray[np.float64]) -> NDArray[np.float64]:
        """From the probability of the likeliest class, and before stretching."""
        return np.asarray(np.minimum(2 - 2 * confidence, 1) ** 2 + self.least)

    def chance(self, supports: Sequence[str]) -> Node:
        """`doubt` in SQL, stretched, from the columns that hold the supports."""
        doubt = f"POWER(LEAST(2 - 2 / ($total), 1), 2) + {self.least:e}"
        total = nodes.total(odds(supports))
        return nodes.template(f"LEAST(({doubt}) * {self.stretch:e}, 1)", total=total)


def supports(model: RuleModel, matcher: Matcher) -> dict[str, Node]:
    """Each class's support, under a name for its column."""
    terms = {concept.label: [Term((), concept.base)] for concept in model.classes}
    for rule in model.rules:
        terms[rule.label].append(Term(rule.conditions, rule.vote))
    return {f"s{k}": sum_terms(own, matcher) for k, own in enumerate(terms.values())}


def odds(supports: Sequence[str]) -> list[Node]:
    """Each class's odds against the likeliest, from the columns that hold the supports."""
    # PostgreSQL raises where EXP underflows.
    ratio = f"EXP(GREATEST(CAST($support - $top AS DOUBLE) / {WEIGHT_SCALE}, -30))"
    top = nodes.greatest(list(map(nodes.column, supports)))
    return [nodes.template(ratio, support=nodes.column(name), top=top) for name in supports]
