"""The queries over the coded cases. They give counts and sums, and never a case."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple, TypeVar

import numpy as np

from sqlrules.compiler.firing import RULES_A_WORD
from sqlrules.engines.workspace import Workspace
from sqlrules.learners.weighted.ballot import Ballot
from sqlrules.learners.weighted.drafts import Draft, Flags, Floats, Integers, Language
from sqlrules.learners.weighted.histograms import Histograms
from sqlrules.learners.weighted.masks import Masks
from sqlrules.learners.weighted.patterns import Patterns
from sqlrules.options import Options
from sqlrules.queries import load_sql

T = TypeVar("T")
Arrays = Mapping[str, Any]

# A goal must show each symbol several times, and all the goals must be quick to read together.
_GOAL_A_SYMBOL = 15
_ALL_GOALS, _LEAST_GOAL = 150_000, 200
# A batch of histograms has at most about this many entries.
_ENTRIES = 1_000_000
_TABLES = ("masks", "relaxations", "totals", "concepts", "supports")


class Relaxation(NamedTuple):
    """A rule with a bound or set of `attribute` taken out, which leaves `draft`."""

    draft: Draft
    attribute: int
    rule: Draft
    weight: float


class Cases:
    """The workspace's table `cases`, drawn from a table whose classes have `table_rows`."""

    def __init__(
        self, workspace: Workspace, language: Language, table_rows: Integers, options: Options
    ) -> None:
        self.workspace, self.language, self.classes = workspace, language, len(table_rows)
        totals = workspace.fetch("SELECT concept, sum(n), count(*) FROM cases GROUP BY concept")
        concepts, rows, counts = zip(*totals, strict=True)
        self.class_rows: Floats = np.bincount(concepts, rows, self.classes).astype(np.float64)
        self.count: int = sum(counts)
        self.max_rules, self.max_conditions = options.max_rules, options.max_conditions
        self.least_strength: Floats = (options.min_strength or 0) * self.class_rows / table_rows
        self._codes = int(language.starts[-1])
        self._batch = min(RULES_A_WORD, max(_ENTRIES // self._codes, 4))
        self._goals_drawn = 0

    def class_counts(self) -> Arrays:
        """The rows of each code, and those of its most common class."""
        return self._query("class_counts", {})

    def patterns(self, drafts: Sequence[Draft]) -> Patterns:
        drafts = list(dict.fromkeys(drafts))
        masks = Masks(self.language)
        words = [masks.word(batch) for batch in _batches(drafts, RULES_A_WORD)] or [masks.word([])]
        names = [f"word{index}" for index in range(len(words))]
        listed = ", ".join(f"{word} AS {name}" for word, name in zip(words, names, strict=True))
        self._query("fired", {"masks": masks.table()}, words=listed)
        found = self._query("patterns", {})
        self._keys = found["pattern"]
        places = {draft: place for place, draft in enumerate(drafts)}
        stacked = np.array([found[name] for name in names])
        return Patterns(places, stacked, found["concept"].astype(np.int64), found["n"])

    def set_goals(
        self, ballot: Ballot[Draft], concepts: Sequence[int], size: int = _ALL_GOALS
    ) -> None:
        """Weigh the cases for these classes by how wrong a ballot on the last `patterns` is."""
        concepts = sorted(set(map(self.goal_of, concepts)))
        symbols, rivals = max(len(s.symbols) for s in self.language.scales), self.classes - 1
        size = max(min(size, _ALL_GOALS // rivals), _LEAST_GOAL, _GOAL_A_SYMBOL * symbols // rivals)
        patterns, log_total = ballot.patterns, ballot.log_total()
        reach = np.zeros(len(log_total))
        factors, voted, votes = [], [], []
        for concept in concepts:
            supports = ballot.supports(concept)
            errors = np.abs((patterns.concept == concept) - np.exp(supports - log_total))
            factors.append(size / (patterns.rows @ errors + 1e-9))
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
        floor = min(size / self.count, 1) ** 2
        self._query("goals", tables, least_chance=f"{floor:e}", draw=self._goals_drawn)

    def histograms(self, drafts: Sequence[Draft]) -> Iterator[Histograms]:
        """The sums of g by code, over the cases of its class's goal that each draft covers."""
        for batch in _batches(drafts, self._batch):
            masks = Masks(self.language)
            yield self._histograms("histograms", batch, masks, {})

    def margins(
        self, relaxations: Sequence[Relaxation], *, every_attribute: bool
    ) -> Iterator[tuple[Sequence[Relaxation], Histograms]]:
        """What the cases that each relaxation covers gain from its rule's vote, by code."""
        for batch in _batches(relaxations, self._batch if every_attribute else RULES_A_WORD):
            drafts, attributes, rules, weights = zip(*batch, strict=True)
            masks = Masks(self.language)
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
            masks = Masks(self.language)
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
        masks: Masks,
        tables: Mapping[str, Arrays],
        **parts: str,
    ) -> Histograms:
        goals = [self.goal_of(draft.concept) for draft in drafts]
        word = masks.word(drafts, goals)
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
        # DuckDB finds these among the caller's variables, at a fraction of the cost of registering.
        masks, relaxations, totals, concepts, supports = map(tables.get, _TABLES)  # noqa: RUF059
        with self.workspace.translated_errors(sql), self.workspace.spare_connection() as connection:
            return connection.execute(sql).fetchnumpy()


def _batches(items: Sequence[T], size: int) -> Iterator[Sequence[T]]:
    return (items[start : start + size] for start in range(0, len(items), size))
