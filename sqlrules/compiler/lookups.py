"""Matches hundreds of rules at once in DuckDB, by looking each value up in tables of bits.

A row's cell in each attribute gives the rules that the attribute lets through, one bit a rule, and
the AND over the attributes gives the rules that match. Planning and running then cost by the word
of 62 rules, where CASE expressions cost by the condition.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from functools import reduce
from itertools import batched

from sqlglot import exp

from sqlrules.compiler.cells import Partition, Region, overlap
from sqlrules.compiler.layers import Step
from sqlrules.compiler.matching import Matcher
from sqlrules.model import Condition, Rule
from sqlrules.syntax import nodes
from sqlrules.syntax.bins import element, table_of
from sqlrules.syntax.nodes import Node

RULES_A_WORD = 62

# Finding an attribute's cell costs about as much as this many comparisons, and half as much again
# for each step of a binary search.
COMPARISONS_AN_ATTRIBUTE = 30
# A table has a row for each distinct set of rules, so its size is the square of their number.
_WORDS_A_TABLE = 17
_MOST_SHARES = 1_000_000


class Lookups:
    """The working columns that say which of `rules` match. Rule i is bit i % 62 of word i // 62."""

    def __init__(self, rules: Sequence[Rule], cells: Mapping[str, Partition], prefix: str) -> None:
        self._places = {rule.id: place for place, rule in enumerate(rules)}
        self._cells = cells
        self._codes = {name: f"{prefix}code_{i}" for i, name in enumerate(cells)}
        self.words = [f"{prefix}word_{i}" for i in range(-(-len(rules) // RULES_A_WORD))]
        self._masks: dict[str, Node] = {}
        self._matches: dict[str, Node] = {}
        parts = batched(rules, _WORDS_A_TABLE * RULES_A_WORD)
        for part, words in zip(parts, batched(self.words, _WORDS_A_TABLE), strict=True):
            self._add_tables(part, words)

    @classmethod
    def if_faster(cls, rules: Sequence[Rule], matcher: Matcher) -> Lookups | None:
        model, attributes = matcher.model, matcher.model.used_attributes
        worth = model.condition_count > COMPARISONS_AN_ATTRIBUTE * len(attributes)
        if not worth or not matcher.operands.dialect.constant_lists:
            return None
        if not all(map(matcher.compares_values_alone, attributes)):
            return None
        cells = {a.name: Partition(a, model.conditions_on[a.name], matcher) for a in attributes}
        cost = sum(1 + found.search_steps / 2 for found in cells.values())
        worth = model.condition_count > COMPARISONS_AN_ATTRIBUTE * cost
        if not worth or not all(found.searchable for found in cells.values()):
            return None
        return cls(rules, cells, matcher.prefix or "")

    def steps(self) -> list[Step]:
        searches = [cells.search(self._codes[name]) for name, cells in self._cells.items()]
        steps: list[Step] = []
        for depth in range(max(map(len, searches))):
            going = [search for search in searches if depth < len(search)]
            spent = [search[depth - 1][0] for search in going if depth]
            steps.append(Step(f"search_{depth}", dict(search[depth] for search in going), spent))
        return [*steps, Step("masks", self._masks), Step("words", self._matches, list(self._masks))]

    def _add_tables(self, rules: Sequence[Rule], words: Sequence[str]) -> None:
        regions: dict[str, list[tuple[Region, int]]] = {}
        for bit, rule in enumerate(rules):
            own: dict[str, list[Region]] = {}
            for c in rule.conditions:
                own.setdefault(c.attribute, []).append(self._cells[c.attribute].region(c))
            for name, parts in own.items():
                regions.setdefault(name, []).append((reduce(overlap, parts), 1 << bit))

        every = (1 << len(rules)) - 1
        factors: list[list[Node]] = [[] for _ in words]
        for name, tests in regions.items():
            tested = sum(bit for _, bit in tests)
            used = [w for w in range(len(words)) if _word(tested, w)]
            masks = [passed + every - tested for passed in self._cells[name].totals(tests)]
            column = f"{words[0]}_by_{len(self._masks)}"
            self._masks[column] = self._mask_table(name, masks, used)
            for w in used:
                field = exp.Dot(this=nodes.column(column), expression=nodes.name(f"w{w}"))
                factors[w].append(field)
        for w, word in enumerate(words):
            self._matches[word] = nodes.bits_of_all(factors[w] or [_long(_word(every, w))])

    def _mask_table(self, name: str, masks: list[int], words: Sequence[int]) -> Node:
        code: Node = nodes.column(self._codes[name])
        places = {mask: place for place, mask in enumerate(dict.fromkeys(masks), 1)}
        if len(places) < 0.8 * len(masks):
            code = element(table_of(map(places.__getitem__, masks), "BIGINT"), code)
            masks = list(places)
        rows = ("{" + ",".join(f"w{w}:{_word(mask, w)}" for w in words) + "}" for mask in masks)
        fields = ", ".join(f"w{w} BIGINT" for w in words)
        return element(table_of(rows, f"STRUCT({fields})"), code)

    def first_match(self) -> Node:
        """The place, from 1, of the first rule that matches, or else the place after the last."""
        branches = []
        for index, name in enumerate(self.words):
            word = nodes.column(name)
            # Subtracting 1 flips the bits up to the lowest that is set.
            lowest = nodes.template("CAST(BIT_COUNT(XOR($w, $w - 1)) AS INTEGER)", w=word)
            place = nodes.total([nodes.number(index * RULES_A_WORD), lowest])
            branches.append((exp.NEQ(this=word, expression=_long(0)), place))
        return nodes.case(branches, nodes.number(len(self._places) + 1))

    def sum_votes(self, votes: Mapping[int, int]) -> Node:
        """The sum of the votes, given by rule id, of the rules that match."""
        by_word: dict[int, dict[int, int]] = {}
        for rule_id, vote in votes.items():
            word, bit = divmod(self._places[rule_id], RULES_A_WORD)
            by_word.setdefault(word, {})[1 << bit] = vote
        return nodes.total([self._sum_word(self.words[w], bits) for w, bits in by_word.items()])

    def _sum_word(self, word: str, votes: Mapping[int, int]) -> Node:
        def among(bits: int) -> Node:
            return exp.Paren(this=nodes.bits_of_all([nodes.column(word), _long(bits)]))

        terms: list[Node] = [
            exp.Mul(this=nodes.call("BIT_COUNT", among(bits)), expression=_long(vote))
            for vote, bits in _fewest_counts(votes)
        ]
        if len(terms) < 3:
            return nodes.total(terms)
        return nodes.when(nodes.is_in(among(sum(votes)), [_long(0)]), _long(0), nodes.total(terms))

    def sum_shares(self, shares: Mapping[Condition, int], classes: int) -> Node | None:
        """The sum of the shares of the conditions met; None if the tables would be too large."""
        if classes * sum(len(cells.by_code) for cells in self._cells.values()) > _MOST_SHARES:
            return None
        amounts: dict[str, list[tuple[Region, int]]] = {}
        for condition, share in shares.items():
            region = self._cells[condition.attribute].region(condition)
            amounts.setdefault(condition.attribute, []).append((region, share))
        tables = {k: table_of(self._cells[k].totals(own), "BIGINT") for k, own in amounts.items()}
        return nodes.total([element(t, nodes.column(self._codes[k])) for k, t in tables.items()])


def _fewest_counts(votes: Mapping[int, int]) -> list[tuple[int, int]]:
    """Amounts, each with the bits that earn it, which add up to each bit's vote.

    Either one amount for each distinct vote, or the least vote and the binary digits of the rest.
    """
    by_vote: Counter[int] = Counter()
    for bit, vote in votes.items():
        by_vote[vote] += bit
    least = min(by_vote)
    digits = []
    for power in range((max(by_vote) - least).bit_length()):
        if bits := sum(own for vote, own in by_vote.items() if vote - least >> power & 1):
            digits.append((1 << power, bits))
    return min(list(by_vote.items()), [(least, sum(votes)), *digits], key=len)


def _word(bits: int, index: int) -> int:
    return bits >> index * RULES_A_WORD & (1 << RULES_A_WORD) - 1


def _long(value: int) -> Node:
    return nodes.cast(nodes.number(value), "BIGINT")
