"""Drops the rules and conditions that sharpen probabilities without changing enough answers.

Likelihood finds good rules but keeps too many. So the full ballot becomes a teacher, and a smaller
one is judged by the errors that the teacher expects it to make. That count is far steadier than
the errors on the training labels, and needs no rows held back.
"""

import math
from collections.abc import Callable, Collection, Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from sqlrules.learners.weighted.ballot import Ballot, Contest
from sqlrules.learners.weighted.cases import Cases
from sqlrules.learners.weighted.drafts import Draft, Floats
from sqlrules.learners.weighted.regression import Solution, ranking, switched

# A model may be e times smaller for this many standard errors of accuracy. Where those are wide, on
# a small table, that would leave next to nothing, so the allowance grows only as their root.
_STANDARD_ERRORS, _ROOTS = 2.5, 0.165
# The path is judged each time that this share of the size has gone.
_STRIDE, _LONG_STRIDE = 0.03, 0.08
# In noise, each rule and each comparison gains about this share of the log of the number of codes.
_CHANCE_SHARE = 0.4
# A class is found if it has this many rows, and misses and false alarms are this share of them.
_FEWEST_FOUND, _FAULTS = 4, 0.2
_DROPS_TO_TRY = 3
_TOLERANCE = 0.05


@dataclass(frozen=True)
class Judge:
    """Counts errors as they would be in a table whose classes had other shares than the sample."""

    factors: Floats  # what a sampled row of each class counts for
    rows: float  # how many independent rows an error rate is as good as

    @classmethod
    def of(cls, shares: Floats, evidence: Floats, rates: Floats) -> "Judge":
        """`evidence` is each class's rows in the table, of which the sample has `rates`."""
        shares = shares * (evidence > 0) / (shares @ (evidence > 0))
        evidence = np.maximum(evidence, 1e-9)
        factors = shares / (evidence * rates)
        return cls(
            np.maximum(factors / factors.max(), 1e-30), 1 / float(shares**2 @ (1 / evidence))
        )

    def errors(self, ballot: Ballot[Draft], teacher: Ballot[Draft]) -> float:
        shifts, patterns = np.log(self.factors), teacher.patterns
        answers = ballot.winners(shifts)
        right = np.exp(teacher.support_of(answers) + shifts[answers]) / teacher.total_odds(shifts)
        return float(np.average(1 - right, weights=patterns.rows * self.factors[patterns.concept]))

    def allowance(self, errors: float) -> float:
        """How much more than these errors a model may make if it is e times smaller."""
        standard_error = math.sqrt(max(errors * (1 - errors), 0) / self.rows)
        return min(_STANDARD_ERRORS * standard_error, _ROOTS * math.sqrt(standard_error))


def prune(
    teacher: Ballot[Draft],
    cases: Cases,
    judges: Sequence[Judge],
    rare: Collection[int],
    *,
    shorten: bool,
) -> Ballot[Draft]:
    """The best trade of errors for size. With `shorten`, single conditions may go as well.

    A `rare` class hardly shows in an error rate, so one that the teacher tells apart must stay so.
    """
    best = ballot = teacher
    least, price, is_real = math.inf, None, False
    found = _found_classes(teacher, rare)
    for size, ballot in _shrinking(teacher, cases, shorten=shorten):
        errors = [judge.errors(ballot, teacher) for judge in judges]
        if price is None:
            price = sum(map(Judge.allowance, judges, errors))
        is_real = is_real or _beats_chance(ballot, size, cases)
        if not _found_classes(ballot, found) >= found:
            return best
        score = sum(errors) + price * math.log(size + 2)
        if score <= least + 1e-12:
            best, least = ballot.copy(), score
        elif is_real and score > least + price * math.log(2):
            break  # not even halving the size would make up for these errors
    return best if is_real else ballot


def _found_classes(ballot: Ballot[Draft], concepts: Collection[int]) -> set[int]:
    """Those of the classes that the ballot tells from the rest almost without fault."""
    if not concepts:
        return set()
    patterns, winners = ballot.patterns, ballot.winners()
    wrong, rows = winners != patterns.concept, patterns.class_rows(ballot.classes)
    faults: Any = sum(
        np.bincount(side[wrong], patterns.rows[wrong], ballot.classes)
        for side in (winners, patterns.concept)
    )
    return {k for k in concepts if rows[k] >= _FEWEST_FOUND and faults[k] <= _FAULTS * rows[k]}


def _beats_chance(ballot: Ballot[Draft], size: int, cases: Cases) -> bool:
    """Whether a ballot explains more than as many rules could find in pure noise.

    A teacher believes in its own rules, so it cannot tell.
    """
    rows = cases.class_rows[cases.class_rows > 0]
    explained = rows @ np.log(rows.sum() / rows) - ballot.loss()
    choices = math.log(cases.language.starts[-1])
    return bool(explained > _CHANCE_SHARE * choices * (size + len(ballot.rules)) > 0)


def keep_at_most(ballot: Ballot[Draft], count: int) -> Ballot[Draft]:
    path = _Path(ballot.copy(), size_of=lambda _: 1)
    path.shrink_to(count)
    return path.ballot


def _shrinking(
    teacher: Ballot[Draft], cases: Cases, *, shorten: bool
) -> Iterator[tuple[int, Ballot[Draft]]]:
    """Ever smaller ballots with their sizes, each on the same patterns as the teacher then is."""
    path = _Path(teacher.copy(), cases.language.size)
    while True:
        yield path.size, path.ballot
        if not path.size:
            return
        if shorten and not path.ballot.rules.keys() <= path.shorter.keys():
            path.shorter = {rule: [*cases.language.simpler(rule)] for rule in path.ballot.rules}
            offered = [draft for rule, drafts in path.shorter.items() for draft in (rule, *drafts)]
            teacher.read(cases.patterns(sorted([*teacher.rules, *offered], key=teacher.contest_of)))
            path.ballot.read(teacher.patterns)
        path.shrink_to(path.size * (1 - (_STRIDE if shorten else _LONG_STRIDE)))


class _Path:
    """Backward elimination: what costs the least likelihood for its size goes next."""

    def __init__(self, ballot: Ballot[Draft], size_of: Callable[[Draft], int]) -> None:
        self.ballot, self.size_of = ballot, size_of
        self.shorter: dict[Draft, list[Draft]] = {}  # what may take a rule's place
        self._losses = np.full(ballot.classes, -np.inf)  # of each contest's next drop, as last seen

    @property
    def size(self) -> int:
        return sum(map(self.size_of, self.ballot.rules))

    def shrink_to(self, size: float) -> None:
        ballot, left = self.ballot, self.size
        while left > size:
            self._losses[[not rules for rules in ballot.weights]] = np.inf
            concept = int(self._losses.argmin())
            rules = ballot.weights[concept]
            contest = ballot.contest(concept, [d for r in rules for d in self.shorter.get(r, ())])
            self._losses[concept], solution = self._cheapest_drop(contest)
            if self._losses[concept] == self._losses.min():
                ballot.accept(contest, solution)
                left += sum(map(self.size_of, ballot.weights[concept])) - sum(
                    map(self.size_of, rules)
                )

    def _cheapest_drop(self, contest: Contest[Draft]) -> tuple[float, Solution]:
        whole = contest.solve(contest.start.active, contest.start.weights, _TOLERANCE)
        sizes = np.array([1, *map(self.size_of, contest.rules)])
        estimates, weights = contest.losses_of_dropping(whole)
        best = math.inf, whole
        for column in ranking(estimates / sizes)[:_DROPS_TO_TRY]:
            # The estimate errs low for a pure rule, so each is checked while it could still win.
            if estimates[column] / sizes[column] < best[0]:
                trial = contest.solve_positive(
                    switched(whole.active, column), weights[column], _TOLERANCE
                )
                best = min(best, ((trial.loss - whole.loss) / sizes[column], trial), key=_rounded)
        for start, saved in sorted(
            self._shortened(contest, whole), key=lambda s: round((s[0].loss - whole.loss) / s[1], 6)
        )[:_DROPS_TO_TRY]:
            trial = contest.solve_positive(start.active, start.weights, _TOLERANCE)
            best = min(best, ((trial.loss - whole.loss) / saved, trial), key=_rounded)
        return best

    def _shortened(
        self, contest: Contest[Draft], whole: Solution
    ) -> Iterator[tuple[Solution, int]]:
        """Each way to shorten a rule, with its weight as it is, and the comparisons saved."""
        _, reads_true = contest.counts()
        for rule in self.ballot.weights[contest.concept]:
            for draft in self.shorter.get(rule, ()):
                old, new = contest.column[rule], contest.column[draft]
                saved = self.size_of(rule) - self.size_of(draft)
                if saved > 0 and reads_true[new] and not whole.active[new]:
                    yield contest.swapped(whole, old, new), saved


def _rounded(drop: tuple[float, Solution]) -> float:
    return round(drop[0], 6)
