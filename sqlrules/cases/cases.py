"""The coded cases that noise-tolerant learners search. Their queries give sums, never a case."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import batched
from typing import Any

import numpy as np

from sqlrules import tuning
from sqlrules.cases.codes import find_codes, with_symbolic
from sqlrules.cases.copies import Copies, find_copies
from sqlrules.cases.drafts import Draft, Floats, Integers, Language, Masks
from sqlrules.cases.evidence import read_evidence
from sqlrules.cases.likely_codes import note_sampled_codes
from sqlrules.cases.profile import Training
from sqlrules.cases.sample import UNIT, Focus, Sample, value_name
from sqlrules.cases.scales import Scale, sampled_scales
from sqlrules.compiler.lookups import RULES_A_WORD
from sqlrules.engines.connect import open_workspace
from sqlrules.engines.workspace import Workspace
from sqlrules.listener import Listener
from sqlrules.options import Options
from sqlrules.queries import load_sql
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node

type Arrays = Mapping[str, Any]


class Cases:
    """The workspace's table `cases(concept, n, codes)`, which holds a sample of a table."""

    def __init__(
        self, training: Training, options: Options, workspace: Workspace, listener: Listener
    ) -> None:
        self.training, self.options, self.workspace = training, options, workspace
        self.classes = len(training.classes)
        self.sample, self.language = _load_first_cases(training, options, workspace, listener)
        # Loading may have found a column of codes, which is then symbolic.
        self.training = replace(self.sample.training, table=training.table)
        self._count()
        self._note_evidence(listener)
        counts = self.query("cases/class_counts", {})
        self.unexplained = self._unexplained(counts)
        self._code_rows = np.bincount(counts["code"], counts["n"], self.language.starts[-1])
        for index in np.flatnonzero(self.unexplained < tuning.LEAK_ERRORS).tolist():
            name, target = self.language.scales[index].column.name, training.target.name
            listener.doubt(
                f"column {name!r} gives {target} away; if it is not known before {target} is, "
                "leave it out with --exclude"
            )

    @property
    def kept(self) -> Floats:
        """The share of each class's evidence that the cases hold."""
        return np.array(list(self.sample.kept.values()))

    def refocus(self, focus: Focus, mean_doubt: float) -> None:
        """Replace the cases by a second sample, on the same scales."""
        self.sample = self.sample.focused(focus, mean_doubt)
        with self.sample.drawn() as rows:
            _load_cases(self.sample.training, rows, self.language, self.workspace)
        self._count()

    def sizes(self, drafts: Sequence[Draft]) -> dict[Draft, int]:
        """How many cases each draft covers."""
        sizes = dict.fromkeys(drafts, 0)
        for batch in batched(list(sizes), RULES_A_WORD):
            masks = Masks(self.language)
            word = masks.word(batch)
            found = self.query("cases/sizes", masks.tables(), word=word, drafts=len(batch))
            sizes |= {batch[i]: int(n) for i, n in zip(found["draft"], found["n"], strict=True)}
        return sizes

    def expected_share(self, draft: Draft) -> float:
        """The share of the first sample that a draft would cover if columns were independent."""
        share, starts = 1.0, self.language.starts
        for block in draft.blocks:
            rows = self._code_rows[starts[block.attribute] : starts[block.attribute + 1]]
            share *= rows @ self.language.admitted(block) / rows.sum()
        return share

    def query(self, path: str, tables: Mapping[str, Arrays], **parts: object) -> Arrays:
        """Run a file of sql/ on small tables of ours, with our numbers and text for its braces."""
        return self.workspace.arrays(load_sql(path).format(**parts), tables)

    def _count(self) -> None:
        totals = self.workspace.fetch("SELECT concept, sum(n), count(*) FROM cases GROUP BY 1")
        concepts, rows, counts = zip(*totals, strict=True)
        self.class_rows: Floats = np.bincount(concepts, rows, self.classes).astype(np.float64)
        self.count: int = sum(counts)
        in_table: Integers = np.array([concept.cases for concept in self.training.classes])
        self.least_strength: Floats = (self.options.min_strength or 0) * self.class_rows / in_table

    def _note_evidence(self, listener: Listener) -> None:
        options, rows = self.options, self.training.rows
        if given := " and ".join(f"--{k}" for k in ("weight", "group") if getattr(options, k)):
            evidence = sum(total.evidence for total in self.sample.totals.values())
            text = f"with {given}, the {rows:,} rows are as much evidence as {evidence:,.0f}"
            if options.weight and not options.count:
                text += "; if each row stands for that many rows, use --count in place of --weight"
            (listener.doubt if evidence < tuning.LITTLE_EVIDENCE * rows else listener.note)(text)

    def _unexplained(self, counts: Arrays) -> Floats:
        """By attribute: the share of a guess's errors that is left by reading the class off it."""
        language = self.language
        attribute, winner = language.attribute_of[counts["code"]], counts["winner"]
        # Any column fits if its values are seen once, or the class may change at every cut. So a
        # lone symbol counts as an error, as does each change beyond those that the classes need.
        changes = np.append(False, (winner[1:] != winner[:-1]) & (attribute[1:] == attribute[:-1]))
        excess = np.maximum(np.bincount(attribute, changes) - 2 * self.classes, 0)
        lone = np.bincount(attribute, counts["n"] * (counts["n"] <= 1))
        errors = np.bincount(attribute, counts["n"] - counts["winners"])
        errors = errors + np.where(language.numeric, excess, lone)
        guessing = self.class_rows.sum() - self.class_rows.max()
        return errors / guessing if guessing else np.ones(len(errors))


@contextmanager
def open_cases(training: Training, options: Options, listener: Listener) -> Iterator[Cases]:
    listener.progress("Sampling the table")
    with open_workspace(training.table.engine) as workspace:
        # The queries are too small to share out, and are written in the order that suits them.
        # The optimiser cannot see how large our own small tables are, and guesses badly.
        workspace.use_one_thread()
        workspace.run("SET disabled_optimizers = 'join_order,build_side_probe_side'")
        yield Cases(training, options, workspace, listener)


def _load_first_cases(
    training: Training, options: Options, workspace: Workspace, listener: Listener
) -> tuple[Sample, Language]:
    """Measure the scales on a sample, and code it. Equal rows or codes may need another draw."""

    def sample_without(copies: Copies | None) -> Sample:
        described = training.table, training.target, training.attributes
        evidence = read_evidence(*described, copies, weight=options.weight, group=options.group)
        return Sample.of(training, evidence, balanced=options.balanced)

    def load(sample: Sample, rows: Node) -> Language:
        language = Language(sampled_scales(sample, rows, options.max_cuts))
        _load_cases(sample.training, rows, language, workspace)
        return language

    def sample_with(codes: Mapping[str, int]) -> Sample:
        return Sample.of(with_symbolic(training, codes), sample.evidence, balanced=options.balanced)

    sample, copies = sample_without(None), None
    codes: dict[str, int] | None = None  # until they are looked for
    while True:
        with sample.drawn() as rows:
            clumping = 1.0 if sample.is_whole or sample.collapse else _clumping(sample, rows)
            # Looking for copies is a pass, which a large table is spared if its sample has none.
            if not (copies or codes) and (sample.is_whole or clumping > 1 + tuning.LEAST_COPIES):
                copies = find_copies(training.table, training.target, training.attributes)
                if copies and len(training.attributes) == 1:
                    # With no other column to differ in, the rows of a code look like copies.
                    with (merged := replace(sample, collapse=True)).drawn() as distinct:
                        language = load(merged, distinct)
                        codes = find_codes(merged, distinct, language, workspace, listener)
                    if codes:
                        sample = sample_with(codes)
                        continue
                if copies:
                    listener.doubt(copies.note(training.rows, "add no evidence"))
                    sample = sample_without(copies)
                    continue
            if clumping < tuning.CLUMPING:
                language = load(sample, rows)
                if codes is None and (
                    codes := find_codes(sample, rows, language, workspace, listener)
                ):
                    sample = sample_with(codes)
                    continue
                note_sampled_codes(sample.training, rows, listener)
                return sample, language
        sample = replace(sample, collapse=True)


def _clumping(sample: Sample, rows: Node) -> float:
    """How many drawn rows equal the average one. Infinite if the draw is not of its due size."""
    copies = nodes.select(
        nodes.aliased({"n": nodes.count_rows(), "mass": nodes.template("SUM(mass)")}),
        rows.copy(),
        group_by=[nodes.column("row_hash")],
    )
    totals = [nodes.template(total) for total in ("SUM(n)", "SUM(n * n)", "SUM(mass)")]
    query = nodes.select(totals, nodes.subquery(copies, "copies"))
    drawn, squares, mass = (int(n or 0) for n in sample.training.table.engine.fetch(query)[0])
    expected = sample.expected_evidence
    as_expected = abs(mass / UNIT - expected) < tuning.DEVIATIONS * math.sqrt(expected)
    return squares / drawn if drawn and as_expected else math.inf


def _load_cases(training: Training, rows: Node, language: Language, workspace: Workspace) -> None:
    """Code a sample's rows in the engine, and make them the workspace's table `cases`."""
    table = training.table
    labels = [concept.label for concept in training.classes]
    target = Scale.of_symbols(table.column(training.target.name), labels)
    scales = {"label": target} | {value_name(i): s for i, s in enumerate(language.scales)}

    codes = {name: s.code(nodes.column(name), table.engine.dialect) for name, s in scales.items()}
    coded = nodes.select([*nodes.aliased(codes), nodes.column("mass")], rows.copy())
    types = dict.fromkeys(scales, "INTEGER") | {"mass": "BIGINT"}
    table.engine.pull(nodes.counted(coded, scales, "mass"), workspace, "coded", types)

    shifted = (f"{value_name(i)} + {start}" for i, start in enumerate(language.starts[:-1]))
    places = {label: place for place, label in enumerate(labels)}
    query = load_sql("cases/cases").format(codes=", ".join(shifted), unit=UNIT)
    workspace.run(query, [[places[label] for label in target.lows]])
    workspace.run("DROP TABLE coded")
