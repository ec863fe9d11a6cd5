"""A list of rules: what its lines decide, which of them pay, and where a new one is worth most."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import batched
from typing import NamedTuple

import numpy as np

from sqlrules import limits
from sqlrules.cases.drafts import Draft, Flags, Floats, Integers, Masks
from sqlrules.compiler.lookups import RULES_A_WORD
from sqlrules.learners.ordered.rewards import Rewards

type Pricing = Callable[[Draft], float]

NO_RULE = -1


class Offer(NamedTuple):
    """A rule for a list, perhaps in place of one that it has."""

    draft: Draft
    replaced: int = NO_RULE


class Placed(NamedTuple):
    """An offer at its best position, with the sums that it would decide there."""

    draft: Draft
    replaced: int
    position: int
    sums: Floats
    net: float = 0  # what the list would gain, less the change in its price


@dataclass(frozen=True, eq=False)
class RuleList:
    """Line k is rule k, and the last line takes what is left. A rule's class is that of its sums.

    The cases are counted in groups, by the `first` line that they match and the `second`.
    """

    rewards: Rewards
    rules: Sequence[Draft]
    first: Integers  # ascending
    second: Integers
    groups: Floats  # the sums of each

    @cached_property
    def sums(self) -> Floats:
        sums = np.zeros((len(self.rules) + 1, self.groups.shape[1]))
        np.add.at(sums, self.first, self.groups)
        return sums

    @cached_property
    def classes(self) -> Integers:
        """Each line's answer."""
        return self.rewards.classes(self.sums) * self._earns

    @cached_property
    def _earns(self) -> Flags:
        return np.append(np.ones(len(self.rules), bool), self.rewards.last_line_earns)

    def worth(self, sums: Floats, lines: Integers | slice = slice(None)) -> Floats:
        """What these lines would earn with these sums."""
        return self.rewards.worth(sums) * self._earns[lines]

    @property
    def earned(self) -> float:
        return float(self.worth(self.sums).sum())

    @cached_property
    def size(self) -> int:
        return sum(map(self.rewards.cases.language.size, self.rules))

    @cached_property
    def losses(self) -> Floats:
        """What the list would lose without each line, once the others had adapted their answers."""
        own, heirs = self.worth(self.sums), self.second
        made_up_for = self.worth(self.sums[heirs] + self.groups, heirs) - own[heirs]
        return own - np.bincount(self.first, made_up_for, len(own))

    def value(self, price: Pricing) -> float:
        return self.earned - sum(map(price, self.rules))

    def stand(self) -> None:
        """Make this the list of the table `standing`, which offers and goals are judged against."""
        rewards, masks = self.rewards, Masks(self.rewards.cases.language)
        words = masks.words(self.rules)
        answers = rewards.answers(self.sums) | {"answer": self.classes.astype(np.int32)}
        rewards.cases.query(
            "ordered/standing",
            {**masks.tables(), "answers": answers},
            words=", ".join(words),
            now=rewards.reward("[first + 1]"),
            fallback=rewards.reward("[second + 1]"),
            **_first_two(len(words), len(self.rules)),
        )

    def with_all(self, placed: Sequence[Placed]) -> list[Draft]:
        """The rules with these among them. What they replace is left for `shortened` to drop."""
        keyed = [((k, len(placed)), rule) for k, rule in enumerate(self.rules)]
        keyed += [((offer.position, rank), offer.draft) for rank, offer in enumerate(placed)]
        return [rule for _, rule in sorted(keyed)]

    def place(self, offers: Sequence[Offer], price: Pricing) -> list[Placed]:
        """Each offer that matches a case, best first. The list must be standing."""
        distinct = list(dict.fromkeys(o._replace(draft=Draft(0, o.draft.blocks)) for o in offers))
        placed = [p for batch in batched(distinct, RULES_A_WORD) for p in self._place(batch, price)]
        return sorted(placed, key=lambda offer: -offer.net)

    def _place(self, offers: Sequence[Offer], price: Pricing) -> Iterator[Placed]:
        rewards, lines = self.rewards, len(self.sums)
        masks = Masks(rewards.cases.language)
        word = masks.word([offer.draft for offer in offers])
        replaced = np.array([offer.replaced for offer in offers])
        tables = {"offers": {"offer": np.arange(len(offers)), "replaced": replaced}}
        tables |= masks.tables()
        found = rewards.cases.query("ordered/takings", tables, word=word, shares=rewards.summed)
        # Each offer's lines, from the bottom up.
        keys, taken = rewards.by_key(found, (found["offer"] + 1) * lines - 1 - found["line"])
        owner, line = keys // lines, lines - 1 - keys % lines
        before = self.sums[line] + self._passed_on(replaced[owner], line)
        lost = self.worth(before, line) - self.worth(np.maximum(before - taken, 0), line)
        starts = np.searchsorted(owner, np.arange(len(offers) + 1))
        for (draft, old), start, end in zip(offers, starts[:-1], starts[1:], strict=True):
            if start == end:
                continue
            sums = np.cumsum(taken[start:end], axis=0)
            gains = rewards.worth(sums) - np.cumsum(lost[start:end])
            best = int(np.argmax(gains > gains.max() - 1e-7))
            position, net = int(line[start + best]), float(gains[best]) - price(draft)
            if old != NO_RULE:
                net += price(self.rules[old]) - self.losses[old]
                above = line[start + best + 1] if start + best + 1 < end else -1
                position = old if above < old <= position else position
            yield Placed(draft, old, position, sums[best], net)

    def _passed_on(self, first: Integers, second: Integers) -> Floats:
        """The sums of these groups, which are zeros where no case has that pair of lines."""
        keys, wanted = self.first * len(self.sums) + self.second, first * len(self.sums) + second
        places = np.minimum(np.searchsorted(keys, wanted), len(keys) - 1)
        return np.asarray(self.groups[places] * (keys[places] == wanted)[:, None])


def tallied(rewards: Rewards, rules: Sequence[Draft]) -> RuleList:
    _cover(rewards, rules)
    return _tally(rewards, rules, np.ones(len(rules), bool))


def shortened(rewards: Rewards, rules: Sequence[Draft], price: Pricing) -> RuleList:
    """The list without the rules that do not pay their price, or that the limits forbid."""
    _cover(rewards, rules)
    prices, kept = np.array([price(rule) for rule in rules]), np.ones(len(rules), bool)
    while True:
        found = _tally(rewards, rules, kept)
        if not (dropped := _unpaid(found, prices[kept])):
            return found
        kept[np.flatnonzero(kept)[dropped]] = False


def _unpaid(found: RuleList, prices: Floats) -> list[int]:
    """The rules to drop before counting again: as many as these groups can judge together."""
    rewards, sums = found.rewards, found.sums.copy()
    nets = found.losses[:-1] - prices
    is_weak = (
        sums[np.arange(len(sums)), found.classes] < rewards.least_strength[found.classes] - 1e-6
    )[:-1]
    excess = len(nets) - (rewards.cases.options.max_rules or limits.RULES)
    # A limit is met last, and then by the rules that are missed least.
    forced = is_weak if is_weak.any() else np.argsort(np.argsort(nets, kind="stable")) < excess
    unwanted = nets < 0 if (nets < 0).any() else forced
    starts = np.searchsorted(found.first, np.arange(len(sums)))
    dropped: list[int] = []
    has_grown = np.zeros(len(sums), bool)
    for k in sorted(np.flatnonzero(unwanted).tolist(), key=nets.__getitem__):
        own = slice(starts[k], starts[k + 1])
        heirs, passed = found.second[own], found.groups[own]
        if has_grown[k] or np.isin(heirs, dropped).any():
            continue  # a third line would decide some cases, and the groups do not know which
        made_up_for = found.worth(sums[heirs] + passed, heirs) - found.worth(sums[heirs], heirs)
        if not dropped or rewards.worth(sums[k]) - made_up_for.sum() < max(prices[k], nets[k]):
            dropped.append(k)
            sums[heirs] += passed
            has_grown[heirs] = True
    return dropped


def _cover(rewards: Rewards, rules: Sequence[Draft]) -> None:
    masks = Masks(rewards.cases.language)
    words = ", ".join(masks.words(rules))
    rewards.cases.query("ordered/coverage", masks.tables(), words=words, shares=rewards.summed)


def _tally(rewards: Rewards, rules: Sequence[Draft], kept: Flags) -> RuleList:
    """The list of the `kept` rules, of those that the table `coverage` has."""
    flags = list(batched(kept.tolist(), RULES_A_WORD)) or [()]
    words = [
        f"word{i} & {sum(flag << bit for bit, flag in enumerate(own))}::BIGINT AS word{i}"
        for i, own in enumerate(flags)
    ]
    parts = _first_two(len(words), len(rules))
    found = rewards.cases.query("ordered/fallbacks", {}, words=", ".join(words), **parts)
    lines = np.flatnonzero(np.append(kept, True))
    first, second = (np.searchsorted(lines, found[name]) for name in ("first", "second"))
    keys, groups = rewards.by_key(found, first * len(lines) + second)
    drafts = [Draft(0, rules[k].blocks) for k in lines[:-1].tolist()]
    return RuleList(rewards, drafts, keys // len(lines), keys % len(lines), groups)


def _first_two(words: int, last: int) -> dict[str, str]:
    """SQL for the lowest two bits that are set in so many words, or else for the `last` line."""

    def lowest(word: Callable[[int], str]) -> str:
        branches = (
            f"WHEN {word(i)} <> 0 "
            f"THEN {i * RULES_A_WORD} + bit_count(({word(i)} & -{word(i)}) - 1)::INTEGER"
            for i in range(words)
        )
        return f"CASE {' '.join(branches)} ELSE {last} END"

    def without_first(i: int) -> str:
        has_first = f"(first // {RULES_A_WORD} = {i})::BIGINT" if words > 1 else "1"
        return f"(word{i} & (word{i} - {has_first}))"

    return {"first": lowest("word{}".format), "second": lowest(without_first)}
