"""What each answer earns on each case. A list is worth all that it earns, less its price."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from sqlrules import tuning
from sqlrules.cases.cases import Arrays, Cases
from sqlrules.cases.drafts import Floats, Integers, Language


@dataclass(frozen=True)
class Rewards:
    """The table `rewarded`, in which each case has `shares` of its `mass` in the classes.

    A line answers with a class and with probabilities, both from the `sums` of its cases' shares,
    which are by class along their last axis. It earns the shares of its class, and their
    log-likelihood. Making another `Rewards` refills the table, so only the latest can be queried.
    """

    cases: Cases
    factors: Floats  # by class: the shares of one row of evidence
    totals: Floats  # by class
    width: int = 1  # the length of `shares`, or 1 if the whole mass is in the class `concept`
    likelihood: float = 0  # what a nat is worth
    held_out: bool = False  # `worth` is only the likelihood of each case, given its line's others

    last_line_earns: ClassVar[bool] = True  # if not, its answer is the first class

    def classes(self, sums: Floats) -> Integers:
        """The answers of rules with these sums."""
        return np.asarray(sums.argmax(axis=-1))

    def worth(self, sums: Floats) -> Floats:
        if self.held_out:
            others = np.log(self.probabilities(sums, without=np.minimum(sums, 1)))
            return np.asarray((sums * others).sum(axis=-1))
        worth: Floats = sums.max(axis=-1)
        if self.likelihood:
            worth = worth + self.likelihood * (sums * np.log(self.probabilities(sums))).sum(axis=-1)
        return worth

    def probabilities(self, sums: Floats, without: Floats | float = 0) -> Floats:
        smoothed = sums + tuning.SMOOTHING_ROWS * (self.totals + 1e-9) / self.totals.sum()
        return np.asarray((smoothed - without) / (smoothed.sum(axis=-1, keepdims=True) - without))

    @property
    def lightest_row(self) -> float:
        """A rare class is oversampled, so one of its rows is less than one error."""
        return float(min(self.factors[self.factors > 0].min(), 1))

    @property
    def least_strength(self) -> Floats:
        in_table = [concept.cases for concept in self.cases.training.classes]
        # A sample may flatter a rule, and the whole table has the last word.
        margin = 1 if self.cases.sample.is_whole else tuning.STRENGTH_MARGIN
        return (self.cases.options.min_strength or 0) * margin * self.totals / np.array(in_table)

    # -- As SQL

    def answers(self, sums: Floats) -> dict[str, Any]:
        """The columns that `reward` reads, with a row for each of these lines."""
        columns = {"answer": self.classes(sums).astype(np.int32)}
        if self.likelihood:
            # In multiples of a power of two, which keeps sums exact.
            bonuses = np.round(self.likelihood * np.log(self.probabilities(sums)) * 256) / 256
            columns |= {f"bonus{k}": bonus.copy() for k, bonus in enumerate(bonuses.T)}
        return columns

    def reward(self, subscript: str = "") -> str:
        """What an answer earns on a case. Given a `subscript`, its columns are lists."""
        ranked = range(len(self.totals) if self.likelihood else 0)
        bonuses = (f"{self.share(str(k))} * bonus{k}{subscript}" for k in ranked)
        return " + ".join([self.share(f"answer{subscript}"), *bonuses])

    def share(self, concept: str) -> str:
        if self.width > 1:
            return f"shares[{concept} + 1]"
        return f"CASE WHEN concept = {concept} THEN mass ELSE 0 END"

    @property
    def summed(self) -> str:
        """The outputs that `by_key` reads, in a query that also groups by `concept`."""
        shares = [f"shares[{k + 1}]" for k in range(self.width)] if self.width > 1 else ["mass"]
        return ", ".join(f"sum({share}) AS share{k}" for k, share in enumerate(shares))

    def by_key(self, found: Arrays, key: Integers) -> tuple[Integers, Floats]:
        """The distinct keys of a query's rows, ascending, and the sums of each."""
        keys, places = np.unique(key, return_inverse=True)
        sums = np.zeros((len(keys), len(self.totals)))
        for k in range(self.width):
            sums[places, found["concept"] + k] = found[f"share{k}"]
        return keys, sums


def errors(sums: Floats) -> float:
    """The shares that these lines get wrong."""
    return float(sums.sum() - sums.max(axis=-1).sum())


def errors_left(sums: Floats) -> float:
    """The share of a guess's errors that these lines still make."""
    return errors(sums) / max(errors(sums.sum(axis=0)), 1e-9)


def noise_of(unexplained: float) -> float:
    """From 0 for a clean table to 1 for a noisy one, by the share of a guess's errors that stay."""
    return float(np.interp(unexplained, (tuning.CLEAN, tuning.NOISY), (0, 1)))


def class_factors(cases: Cases, rows: Floats) -> Floats:
    """What gives each class of a sample with these rows its due, and leaves errors their noise."""
    due = np.array([total.importance for total in cases.sample.totals.values()])
    due = np.sign(due) if cases.options.balanced else due
    factors = np.where(rows > 0, due / np.maximum(rows, 1e-9), 0)
    return np.asarray(factors * (rows @ factors) / (rows @ factors**2))


def by_labels(cases: Cases, factors: Floats) -> Rewards:
    """Reward the cases by their own classes."""
    coarse = coarse_codes(cases.language, range(len(cases.language.scales)))
    cases.query("ordered/labelled", {}, coarse=coarse, factors=number_list(factors))
    return Rewards(cases, factors, cases.class_rows * factors)


def coarse_runs(language: Language) -> list[int]:
    """By attribute: how many neighbouring bins are searched as one.

    The number is odd, so a cut halfway between the middles of two runs falls between them.
    """
    return [
        max((round(last / tuning.COARSE_BINS) - 1) // 2 * 2 + 1, 1) if numeric else 1
        for last, numeric in zip(language.top, language.numeric, strict=True)
    ]


def coarse_codes(language: Language, attributes: Iterable[int]) -> str:
    """SQL for a case's codes of these attributes, each moved to the middle of its run."""
    codes, runs = [], coarse_runs(language)
    for attribute in attributes:
        code, last, run = f"codes[{attribute + 1}]", language.top[attribute], runs[attribute]
        if run > 1:
            missing = language.starts[attribute]
            middle = f"({code} - {missing + 1}) // {run} * {run} + {missing + 1 + run // 2}"
            # A missing value and the special codes are in no run.
            in_bins = f"{code} BETWEEN {missing + 1} AND {missing + last}"
            code = f"if({in_bins}, least({middle}, {missing + last}), {code})"
        codes.append(code)
    return f"[{', '.join(codes)}]::INTEGER[]"


def number_list(numbers: Floats) -> str:
    return f"[{', '.join(f'{number:.9e}' for number in numbers)}]"
