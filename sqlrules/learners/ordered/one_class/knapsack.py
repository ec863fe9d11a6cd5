"""The best choices of one form of each rule, for every number of flagged rows."""

from collections.abc import Sequence

import numpy as np

from sqlrules import tuning
from sqlrules.cases.drafts import Draft, Floats, Integers
from sqlrules.learners.ordered.one_class.edges import Variants


class Frontier:
    """Choices, each of which flags more rows than the one before it and is worth more.

    A choice is worth its cases, less its price and the `bar` for each row. `changes` has the rows,
    the cases and the worth that each would add to the rules as they are.
    """

    def __init__(self, rules: Sequence[Sequence[Variants]], bar: float) -> None:
        self._rules = rules
        self.changes: Floats = np.zeros((1, 3))
        self._picks: Integers = np.zeros((1, 0), np.int64)
        for variants in rules:
            sums = np.concatenate([each.sums for each in variants]) - variants[0].sums[0]
            prices = np.concatenate([each.prices for each in variants])
            rows, cases = sums.sum(axis=1), sums[:, 1]
            own = np.column_stack([rows, cases, cases - bar * rows - prices])
            picks = _best(own, tuning.FRONTIER // 4)
            joined = (self.changes[:, None] + own[picks]).reshape(-1, 3)
            earlier, latest = np.divmod(best := _best(joined, tuning.FRONTIER), len(picks))
            self.changes = joined[best]
            self._picks = np.column_stack([self._picks[earlier], picks[latest]])

    def rules(self, choice: int) -> list[Draft]:
        drafts = []
        for variants, pick in zip(self._rules, self._picks[choice].tolist(), strict=True):
            starts = np.cumsum([0, *(len(each.prices) for each in variants)])
            which = int(np.searchsorted(starts, pick, side="right")) - 1
            drafts.append(variants[which].draft(pick - starts[which]))
        return [draft for draft in drafts if draft]


def _best(changes: Floats, most: int) -> Integers:
    """The places of those that no other beats with fewer rows: about `most` of them."""
    order: Integers = np.lexsort((-changes[:, 2], changes[:, 0]))
    worth = changes[order, 2]
    order = order[worth > np.append(-np.inf, np.maximum.accumulate(worth)[:-1]) + 1e-9]
    if len(order) <= most:
        return np.asarray(order)
    # Small changes are the likeliest to be wanted, so they are thinned least.
    rows = changes[order, 0]
    spread = np.sign(rows) * np.abs(rows / np.abs(rows).max()) ** 0.5
    cells = np.ceil(spread * most / np.ptp(spread))
    return np.compress(np.append(True, np.diff(cells, append=np.inf)[1:] > 0), order)
