"""The queries over the coded cases. They give counts and sums, and never a case.

Up to 62 drafts are matched at once. For each code of an attribute, a mask has the bits of the
drafts that admit it, and a case matches the drafts whose bits survive the AND of its masks. So the
SQL stays short, which matters because DuckDB plans a comparison for longer than it takes to run.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sqlrules.compiler.firing import RULES_A_WORD
from sqlrules.engines.workspace import Workspace
from sqlrules.learners.weighted.ballot import Ballot
from sqlrules.learners.weighted.drafts import Block, Draft, Flags, Floats, Integers, Language
from sqlrules.learners.weighted.histograms import Histograms
from sqlrules.learners.weighted.patterns import Patterns
from sqlrules.queries import load_sql

T = TypeVar("T")
Arrays = Mapping[str, Any]

# About how many cases a class's goal holds, within bounds on all the goals together.
_GOAL_A_SYMBOL = 15
_ALL_GOALS = 150_000
_LEAST_GOAL = 200
# A batch of histograms has at most about this many entries.
_ENTRIES = 1_000_000


class Relaxation(NamedTuple):
    """A rule with a bound or set of `attribute` taken out, which leaves `draft`."""

    draft: Draft
    attribute: int
    rule: Draft
    weight: float


class Cases:
    def __init__(
        self,
        workspace: Workspace,
        language: Language,
        classes: int,
        max_conditions: int | None,
        goal: int,
    ) -> None:
        self.workspace, self.language, self.classes = workspace, language, classes
        self.max_conditions = max_conditions
        self.least_strength: Floats = np.zeros(classes)
        totals = workspace.fetch("SELECT concept, sum(n), count(*) FROM cases GROUP BY concept")
        concepts, rows, counts = zip(*totals, strict=True)
        self.class_rows, self.count = np.bincount(concepts, rows, classes), sum(counts)
        symbols = max(len(scale.symbols) for scale in language.scales)
        self.goal_size = max(
            min(goal, _ALL_GOALS // (classes - 1)),
            _LEAST_GOAL,
            _GOAL_A_SYMBOL * symbols // (classes - 1),
        )
        self._codes = int(language.starts[-1])
        self._batch = min(RULES_A_WORD, max(_ENTRIES // self._codes, 4))
        self._goals_drawn = 0
        self._aside = workspace.connection.cursor()

    def class_counts(self) -> Arrays:
        """The rows of each code, and those of its most common class."""
        return self._query("class_counts", {})

    def patterns(self, drafts: Sequence[Draft]) -> Patterns:
        drafts = list(dict.fromkeys(drafts))
        masks = _Masks(self.language)
        words = [masks.word(batch) for batch in _batches(drafts, RULES_A_WORD)] or [masks.word([])]
        names = [f"word{index}" for index in range(len(words))]
        listed = ", ".join(f"{word} AS {name}" for word, name in zip(words, names, strict=True))
        self._query("fired", {"masks": masks.table()}, words=listed)
        found = self._query("patterns", {})
        self._keys = found["pattern"]
        places = {draft: place for place, draft in enumerate(drafts)}
        stacked = np.array([found[name] for name in names])
        return Patterns(places, stacked, found["concept"].astype(np.int64), found["n"])

    def set_goals(self, ballot: Ballot[Draft], concepts: Sequence[int]) -> None:
        """Weigh the cases for these classes by how wrong a ballot on the last `patterns` is."""
        concepts = sorted(set(map(self.goal_of, concepts)))
        patterns, log_total = ballot.patterns, ballot.log_total()
        reach = np.zeros(len(log_total))
        factors, voted, votes = [], [], []
        for concept in concepts:
            supports = ballot.supports(concept)
            errors = np.abs((patterns.concept == concept) - np.exp(supports - log_total))
            factors.append(self.goal_size / (patterns.rows @ errors + 1e-9))
            np.maximum(reach, errors * factors[-1], out=reach)
            voted.append(np.flatnonzero(supports != ballot.bases[concept]))
            votes.append(supports[voted[-1]])
        self._goals_drawn += 1
        tables = {
            "totals": {"pattern": self._keys, "log_total": log_total, "reach": reach},
            "concepts": {
                "concept": np.array(concepts, np.int32),
                "base": ballot.bases[list(concepts)],
                "chance_of_error": np.array(factors),
            },
            "supports": {
                "pattern": self._keys[np.concatenate(voted)],
                "concept": np.repeat(np.array(concepts, np.int32), list(map(len, voted))),
                "support": np.concatenate(votes),
            },
        }
        floor = min(self.goal_size / self.count, 1) ** 2
        self._query("goals", tables, least_chance=f"{floor:e}", draw=self._goals_drawn)

    def histograms(self, drafts: Sequence[Draft]) -> Iterator[Histograms]:
        """The sums of g by code, over the cases of its class's goal that each draft covers."""
        for batch in _batches(drafts, self._batch):
            masks = _Masks(self.language)
            yield self._histograms("histograms", batch, masks, {})

    def margins(
        self, relaxations: Sequence[Relaxation], *, every_attribute: bool
    ) -> Iterator[tuple[Sequence[Relaxation], Histograms]]:
        """What the cases that each relaxation covers gain from its rule's vote, by code."""
        for batch in _batches(relaxations, self._batch if every_attribute else RULES_A_WORD):
            drafts, attributes, rules, weights = zip(*batch, strict=True)
            masks = _Masks(self.language)
            parts = {
                "rules_word": masks.word(rules),
                "codes": "unnest(codes)" if every_attribute else "codes[attribute + 1]",
            }
            described = {
                "draft": np.arange(len(batch), dtype=np.int32),
                "attribute": np.array(attributes),
                "weight": np.where(self._opposes(rules), -1, 1) * weights,
            }
            tables = {"relaxations": described}
            yield batch, self._histograms("margins", drafts, masks, tables, **parts)

    def sizes(self, drafts: Sequence[Draft]) -> dict[Draft, int]:
        """How many cases each draft covers."""
        sizes = dict.fromkeys(drafts, 0)
        for batch in _batches(list(sizes), RULES_A_WORD):
            masks = _Masks(self.language)
            word = masks.word(batch)
            found = self._query("sizes", {"masks": masks.table()}, word=word, drafts=len(batch))
            sizes |= {batch[i]: int(n) for i, n in zip(found["draft"], found["n"], strict=True)}
        return sizes

    def goal_of(self, concept: int) -> int:
        """Two classes share one goal, with g of opposite signs."""
        return 0 if self.classes == 2 else concept

    def _opposes(self, drafts: Sequence[Draft]) -> Flags:
        return np.array([draft.concept != self.goal_of(draft.concept) for draft in drafts])

    def _histograms(
        self,
        name: str,
        drafts: Sequence[Draft],
        masks: "_Masks",
        tables: Mapping[str, Arrays],
        **parts: str,
    ) -> Histograms:
        goals = [self.goal_of(draft.concept) for draft in drafts]
        word = masks.word(drafts, goals if min(goals) < max(goals) else ())
        found = self._query(
            name,
            {**tables, "masks": masks.table()},
            word=word,
            where=f"WHERE concept BETWEEN {min(goals)} AND {max(goals)}" * (self.classes > 2),
            drafts=len(drafts),
            stride=self._codes,
            counts=", sum(n * hit) AS hits, sum(n) AS n" * bool(self.least_strength.any()),
            **parts,
        )
        order = np.argsort(found["cell"])
        found = {column: values[order] for column, values in found.items()}
        draft, code = np.divmod(found["cell"].astype(np.int64), self._codes)
        attribute, opposes = self.language.attribute_of[code], self._opposes(drafts)[draft]
        if "gain" in found:
            sums = [found["gain"], np.zeros(len(order))]
        else:
            sums = [found["pro"], found["contra"]]
            sums = [np.where(opposes, *sums[::-1]), np.where(opposes, *sums)]
        if "hits" in found:
            sums.append(np.where(opposes, found["n"] - found["hits"], found["hits"]))
        code -= self.language.starts[attribute]
        return Histograms(drafts, draft, attribute, code, np.array(sums))

    def _query(self, name: str, tables: Mapping[str, Arrays], **parts: object) -> Arrays:
        """Run a query with our own small tables, and numbers and text of ours for its braces."""
        sql = load_sql(f"weighted/{name}").format(**parts)
        # Revision runs on a second thread, and so has a connection of its own.
        connection = self._aside if name == "margins" else self.workspace.connection
        with self.workspace.translated_errors(sql):
            for table, columns in tables.items():
                connection.register(table, columns)
            return connection.execute(sql).fetchnumpy()


class _Masks:
    """Collects the masks of a query's words into one list."""

    def __init__(self, language: Language) -> None:
        self.language = language
        self._masks: list[Integers] = [np.zeros(1, np.int64)]
        self._length = 1

    def word(self, drafts: Sequence[Draft], goals: Sequence[int] = ()) -> str:
        """SQL for the bits of the drafts that a case matches; with `goals`, in its own."""
        language, all_bits = self.language, (1 << len(drafts)) - 1
        users: dict[int, dict[Block, int]] = defaultdict(lambda: defaultdict(int))
        for bit, draft in enumerate(drafts):
            for block in draft.blocks:
                users[block.attribute][block] |= 1 << bit
        masks = {
            attribute: all_bits
            - np.array(list(bits.values())) @ ~np.array([*map(language.admitted, bits)])
            for attribute, bits in users.items()
        }
        lookups = [
            self._lookup(f"codes[{attribute + 1}]", int(language.starts[attribute]), mask)
            for attribute, mask in masks.items()
        ]
        if goals:
            own = np.zeros(max(goals) + 1, np.int64)
            np.add.at(own, list(goals), 1 << np.arange(len(drafts)))
            lookups.append(self._lookup("concept", 0, own))
        return " & ".join(lookups) or f"{all_bits}::BIGINT"

    def table(self) -> Arrays:
        return {"mask": np.concatenate(self._masks)}

    def _lookup(self, code: str, first_code: int, mask: Integers) -> str:
        shift = self._length + 1 - first_code
        self._masks.append(mask)
        self._length += len(mask)
        return f"masks[{code} + {shift}]"


def _batches(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
