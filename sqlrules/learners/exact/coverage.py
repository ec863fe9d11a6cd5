"""Rules while they are still pairs, the cases that each one covers, and the limits on them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import batched
from typing import Self

from sqlrules.cases.counts import count_firings
from sqlrules.learners.exact.blocks import Blocks, Pair, in_block, listed, narrowest
from sqlrules.listener import Listener
from sqlrules.model import Operator
from sqlrules.options import Options

_RULES_A_QUERY = 100


@dataclass(frozen=True, eq=False)
class Complex:
    """A rule for the class at place `concept`. Each condition is a pair, or an interval's two."""

    concept: int
    conditions: tuple[tuple[Pair, ...], ...]

    @classmethod
    def of(cls, concept: int, pairs: Iterable[Pair]) -> Self:
        return cls(concept, tuple((pair,) for pair in pairs))

    @property
    def pairs(self) -> list[Pair]:
        return [pair for condition in self.conditions for pair in condition]

    @property
    def meaning(self) -> tuple[int, frozenset[int]]:
        """The same for rules that differ only in the order or merging of their conditions."""
        return self.concept, frozenset(pair.id for pair in narrowest(self.pairs))

    def merged(self) -> Complex:
        """With the intervals on each attribute as one condition, at the place of the first."""
        groups: dict[tuple[int, int], list[Pair]] = {}
        for pair in narrowest(self.pairs):
            alone = pair.id if pair.operator == Operator.EQ else 0
            groups.setdefault((pair.attribute, alone), []).append(pair)
        return Complex(self.concept, tuple(map(tuple, groups.values())))


class Coverage:
    """Keeps the table `coverage(rule, concept, id)`, finding each rule's block only once."""

    def __init__(self, blocks: Blocks) -> None:
        self._blocks = blocks
        self._numbers: dict[tuple[int, frozenset[int]], int] = {}
        blocks.workspace.create("coverage", dict.fromkeys(("rule", "concept", "id"), "INTEGER"))

    def without_redundant(self, rules: Sequence[Complex]) -> list[Complex]:
        """Drop, first found first, each rule whose block the other undropped rules cover."""
        kept = dict(zip(self._register(rules), rules, strict=True))
        # A rule that is needed stays needed as others go, so the first redundant one is the next.
        while kept and (found := self._blocks.ask("redundant", rules=listed(kept))):
            del kept[found[0][0]]
        return list(kept.values())

    def counts(self, rules: Sequence[Complex]) -> list[tuple[int, int]]:
        """Each rule's strength and domain size."""
        numbers = self._register(rules)
        firings = "SELECT NULL, class, rule, n FROM coverage JOIN cases USING (id)"
        counts = count_firings(self._blocks.workspace, firings, [k for k, _ in self._numbers])
        found = {rule: (strength, size) for _, rule, strength, size in counts}
        return [found[number] for number in numbers]

    def uncovered(self, rules: Sequence[Complex]) -> dict[int, int]:
        """For each class that has any, the number of its cases that none of its rules covers."""
        return dict(self._blocks.ask("uncovered", rules=listed(self._register(rules))))

    def _register(self, rules: Sequence[Complex]) -> list[int]:
        numbers, selects = [], []
        for rule in rules:
            known = len(self._numbers)
            numbers.append(self._numbers.setdefault(rule.meaning, known))
            if numbers[-1] == known:
                block = in_block(rule.pairs)
                selects.append(f"SELECT {known}, {rule.concept}, id FROM cases WHERE {block}")
        for batch in batched(selects, _RULES_A_QUERY):
            union = " UNION ALL ".join(batch)
            self._blocks.workspace.run(f"INSERT INTO coverage {union}")
        return numbers


def trim(
    rules: list[Complex], coverage: Coverage, options: Options, listener: Listener
) -> tuple[list[Complex], dict[int, str]]:
    """The rules within the limits, and the limit that took the last rule of any class."""
    emptied: dict[int, str] = {}

    def keep(kept: list[Complex], limit: str) -> list[Complex]:
        if len(kept) < len(rules):
            lost = sum(coverage.uncovered(kept).values()) - sum(coverage.uncovered(rules).values())
            listener.note(
                f"{limit} dropped {len(rules) - len(kept):,} of {len(rules):,} rule(s), "
                f"which left {lost:,} more case(s) uncovered"
            )
        gone = {rule.concept for rule in rules} - {rule.concept for rule in kept}
        emptied.update(dict.fromkeys(gone, limit))
        return kept

    if options.max_conditions is not None:
        rules = _shorten(rules, options.max_conditions, coverage, listener)
    if options.min_strength is not None:
        strength = _strengths(rules, coverage)
        strong = [rule for rule in rules if strength[rule] >= options.min_strength]
        rules = keep(strong, f"--min-strength {options.min_strength}")
    if options.max_rules is not None:
        best = _strongest(rules, options.max_rules, _strengths(rules, coverage))
        rules = keep(best, f"--max-rules {options.max_rules}")
    return rules, emptied


def _shorten(
    rules: list[Complex], limit: int, coverage: Coverage, listener: Listener
) -> list[Complex]:
    too_long = sum(len(rule.conditions) > limit for rule in rules)
    if not too_long:
        return rules
    distinct: dict[object, Complex] = {}
    for rule in rules:
        short = Complex(rule.concept, rule.conditions[:limit])
        distinct.setdefault(short.meaning, short)
    shortened = list(distinct.values())
    listener.note(
        f"--max-conditions {limit} shortened {too_long:,} of {len(rules):,} rule(s), leaving "
        f"{len(shortened):,} different one(s); their matches with cases of another class went "
        f"from {_errors(rules, coverage):,} to {_errors(shortened, coverage):,}"
    )
    return shortened


def _errors(rules: Sequence[Complex], coverage: Coverage) -> int:
    return sum(size - strength for strength, size in coverage.counts(rules))


def _strengths(rules: Sequence[Complex], coverage: Coverage) -> dict[Complex, int]:
    return {rule: counts[0] for rule, counts in zip(rules, coverage.counts(rules), strict=True)}


def _strongest(rules: Sequence[Complex], limit: int, strength: dict[Complex, int]) -> list[Complex]:
    """Each class's strongest rule, and then the strongest of the rest. Ties go to the first."""
    ranked = sorted(rules, key=lambda rule: -strength[rule])
    leaders = set({rule.concept: rule for rule in reversed(ranked)}.values())
    chosen = set(sorted(ranked, key=lambda rule: rule not in leaders)[:limit])
    return [rule for rule in rules if rule in chosen]
