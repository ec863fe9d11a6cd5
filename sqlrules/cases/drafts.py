"""Rules over codes, as the search sees them, and SQL that matches a case against many at once."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import batched
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from sqlrules.cases.scales import Scale
from sqlrules.compiler.lookups import RULES_A_WORD
from sqlrules.model import Comparison, Condition, Kind, Operator, Rule, Value
from sqlrules.model.rules import without_codes

type Floats = NDArray[np.float64]
type Integers = NDArray[np.int64]
type Flags = NDArray[np.bool_]


class Block(NamedTuple):
    """The cases that have one of a set of codes for an attribute."""

    attribute: int
    codes: int  # bit i admits code i, and so bit 0 admits a missing value


class Draft(NamedTuple):
    concept: int  # the class, by its place in class order, or the place of an aim in a goal
    blocks: tuple[Block, ...] = ()  # one an attribute, in the attributes' order

    def narrowed(self, block: Block) -> Draft:
        codes = dict(self.blocks)
        codes[block.attribute] = codes.get(block.attribute, -1) & block.codes
        return Draft(self.concept, tuple(Block(*item) for item in sorted(codes.items())))

    def without(self, attribute: int) -> Draft:
        return Draft(self.concept, tuple(b for b in self.blocks if b.attribute != attribute))


def span(first: int, last: int) -> int:
    """The codes from `first` to `last`."""
    return (2 << last) - (1 << first)


def code_set(codes: Integers) -> int:
    flags = np.bincount(codes, minlength=1) > 0
    return int.from_bytes(np.packbits(flags, bitorder="little").tobytes(), "little")


def merged(rules: Iterable[tuple[Draft, float]]) -> dict[Draft, float]:
    """The rules that have a vote, with equal ones as one."""
    votes: dict[Draft, float] = {}
    for draft, vote in rules:
        if vote:
            votes[draft] = votes.get(draft, 0) + vote
    return votes


class Language:
    """What blocks mean on a table's scales, and how many comparisons it takes to say them."""

    def __init__(self, scales: Sequence[Scale]) -> None:
        self.scales = scales
        self.last = [scale.codes - 1 for scale in scales]
        # The last code that a range may admit; special codes follow it.
        self.top = [scale.codes - 1 - len(scale.special) for scale in scales]
        self.numeric = np.array([scale.numeric for scale in scales])
        self.most_symbols = max(0 if scale.numeric else scale.bins for scale in scales)
        # In the coded table, each attribute's codes follow those of the one before it.
        self.starts = np.cumsum([0, *(scale.codes for scale in scales)])
        self.attribute_of = np.repeat(np.arange(len(scales)), np.diff(self.starts))
        self.admitted = lru_cache(4096)(self._admitted)
        self.block_size = lru_cache(4096)(self._block_size)

    def _admitted(self, block: Block) -> Flags:
        count = self.last[block.attribute] + 1
        packed = np.frombuffer(block.codes.to_bytes(count // 8 + 1, "little"), np.uint8)
        return np.unpackbits(packed, count=count, bitorder="little").view(np.bool_)

    def _block_size(self, block: Block) -> int:
        """Each bound counts, as do each value of a set and "or missing".

        A range's `<>` for a special code is no choice of the search, and is free.
        """
        given, last = block.codes >> 1, self.last[block.attribute]
        if named := self._named_codes(block):
            size = len(named)
        elif self.scales[block.attribute].numeric:
            top = self.top[block.attribute]
            size = given and (not given & 1) + (given.bit_length() < top) - self._is_point(block)
        else:
            size = given.bit_count() if self.is_listed(block) else last - given.bit_count()
        return max(size + (block.codes & 1), 1)

    def size(self, draft: Draft) -> int:
        return sum(map(self.block_size, draft.blocks))

    def relaxed(self, draft: Draft) -> Iterator[tuple[Draft, int]]:
        """The draft without each of its bounds or sets in turn, and the attribute that lost it."""
        for block in draft.blocks:
            attribute, rest = block.attribute, draft.without(block.attribute)
            (first, last), end = ends(block), self.top[attribute]
            if self.scales[attribute].numeric and 1 < first <= last < end:
                for codes in (span(1, last), span(first, end)):
                    yield rest.narrowed(Block(attribute, codes | block.codes)), attribute
            else:
                yield rest, attribute

    def simpler(self, draft: Draft) -> Iterator[Draft]:
        """The draft without each bound, set and "or missing" in turn."""
        yield from (relaxed for relaxed, _ in self.relaxed(draft) if relaxed.blocks)
        for block in draft.blocks:
            if block.codes & 1 and block.codes > 1:
                yield draft.narrowed(Block(block.attribute, block.codes - 1))

    def rule(self, draft: Draft, id_: int, labels: Sequence[Value]) -> Rule:
        return Rule(id_, labels[draft.concept], tuple(map(self.condition, draft.blocks)))

    def condition(self, block: Block) -> Condition:
        scale = self.scales[block.attribute]
        if scale.numeric:
            comparisons = self._named_codes(block) or self._bounds(block)
        else:
            comparisons = self._symbols(block)
        if block.codes & 1:
            comparisons.append(Comparison(Operator.IS_NULL))
        comparisons = comparisons or [Comparison(Operator.IS_NOT_NULL)]
        return without_codes(Condition(scale.column.name, tuple(comparisons)), scale.special)

    def can_say(self, block: Block) -> bool:
        """No condition says "outside this interval", or "this interval or that special code"."""
        bins, (first, last) = span(1, self.top[block.attribute]), ends(block)
        if not self.numeric[block.attribute] or block.codes & bins in (0, bins):
            return bool(block.codes)
        return block.codes & ~1 == span(first, last) & bins

    def _named_codes(self, block: Block) -> list[Comparison]:
        """The special codes that a block with no bin admits, or that one with every bin bars."""
        special, top = self.scales[block.attribute].special, self.top[block.attribute]
        if not special or (bins := block.codes & span(1, top)) not in (0, span(1, top)):
            return []
        operator = Operator.NE if bins else Operator.EQ
        pairs = zip(special, self.admitted(block)[top + 1 :], strict=True)
        return [Comparison(operator, code) for code, flag in pairs if flag != bool(bins)]

    def _bounds(self, block: Block) -> list[Comparison]:
        scale, (first, last) = self.scales[block.attribute], ends(block)
        if self._is_point(block):
            return [Comparison(Operator.EQ, scale.edges[first - 1])]
        if scale.is_flag and first == last == 1:
            return [Comparison(Operator.EQ, 0)]
        lower = [scale.cut(first - 2).above] if first > 1 else []
        return lower + ([scale.cut(last - 1).below] if 0 < last < scale.bins else [])

    def _symbols(self, block: Block) -> list[Comparison]:
        listed = self.is_listed(block)
        symbols = zip(self.scales[block.attribute].lows, self.admitted(block)[1:], strict=False)
        operator = Operator.EQ if listed else Operator.NE
        return [Comparison(operator, symbol) for symbol, flag in symbols if flag == listed]

    def _is_point(self, block: Block) -> bool:
        """Whether an interval with two bounds holds a single whole number."""
        scale, (first, last) = self.scales[block.attribute], ends(block)
        if scale.column.kind is not Kind.INTEGER or not 1 < first == last <= len(scale.edges):
            return False
        return not scale.is_declared and scale.edges[first - 1] - scale.edges[first - 2] == 1

    def any_value(self, attribute: int) -> Block:
        return Block(attribute, span(1, self.last[attribute]))

    def is_any_value(self, block: Block) -> bool:
        return block == self.any_value(block.attribute)

    def is_listed(self, block: Block) -> bool:
        """Whether a set is said by naming its values, not those outside it."""
        given, last = block.codes >> 1, self.last[block.attribute]
        if self.scales[block.attribute].has_others:
            return given.bit_length() < last
        return 2 * given.bit_count() <= last


def ends(block: Block) -> tuple[int, int]:
    """The first and the last code of an interval; zeros if it admits only missing values."""
    given = block.codes >> 1
    return (given & -given).bit_length(), given.bit_length()


def bits_by_key(keys: Integers, count: int) -> Integers:
    """For each of so many keys, the bits of the drafts that have it."""
    mask = np.zeros(count, np.int64)
    np.add.at(mask, keys, 1 << np.arange(len(keys)))
    return mask


class Masks:
    """Matches a case against up to 62 drafts. A query reads its masks as one list, `masks`.

    For each code of an attribute, a mask has the bits of the drafts that admit it. A case matches
    the drafts whose bits survive the AND of its codes' masks. So the SQL stays short, which matters
    because DuckDB takes longer to plan a comparison than to run it on a whole sample.
    """

    def __init__(self, language: Language) -> None:
        self.language = language
        self._masks: list[Integers] = [np.zeros(1, np.int64)]
        self._length = 1

    def word(self, drafts: Sequence[Draft], goals: Sequence[int] = ()) -> str:
        """The bits of the drafts that a case matches and, given their `goals`, belongs to."""
        language, all_bits = self.language, (1 << len(drafts)) - 1
        users: dict[int, dict[Block, int]] = defaultdict(lambda: defaultdict(int))
        for bit, draft in enumerate(drafts):
            for block in draft.blocks:
                users[block.attribute][block] |= 1 << bit
        lookups = []
        for attribute, bits in users.items():
            refused = ~np.array([language.admitted(block) for block in bits])
            mask = all_bits - np.array(list(bits.values())) @ refused
            start = language.starts[attribute]
            lookups.append(self.lookup(f"codes[{attribute + 1}]", start, mask))
        if len(set(goals)) > 1:
            lookups.append(self.lookup("concept", 0, bits_by_key(np.array(goals), max(goals) + 1)))
        return " & ".join(lookups) or f"{all_bits}::BIGINT"

    def words(self, drafts: Sequence[Draft]) -> list[str]:
        """Outputs named word0, word1 and so on, for any number of drafts."""
        words = [self.word(batch) for batch in list(batched(drafts, RULES_A_WORD)) or [()]]
        return [f"{word} AS word{index}" for index, word in enumerate(words)]

    def tables(self) -> dict[str, dict[str, Integers]]:
        return {"masks": {"mask": np.concatenate(self._masks)}}

    def lookup(self, code: str, first_code: int, mask: Integers) -> str:
        """SQL for the entry of `mask` that a case has, where the first is that of `first_code`."""
        shift = self._length + 1 - first_code
        self._masks.append(mask)
        self._length += len(mask)
        return f"masks[{code} + {shift}]"
