"""Rules while they are still pairs, and the cases that each one covers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Self

from sqlrules.batching import batches
from sqlrules.cases.counts import count_firings
from sqlrules.learners.exact.blocks import Blocks, Pair, in_block, listed, narrowest
from sqlrules.model import Operator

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

    def merged(self) -> "Complex":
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
        for batch in batches(selects, _RULES_A_QUERY):
            union = " UNION ALL ".join(batch)
            self._blocks.workspace.run(f"INSERT INTO coverage {union}")
        return numbers
