"""From a user's table to the coded cases of the workspace."""

import math
from collections.abc import Callable
from dataclasses import replace

from sqlglot import exp

from sqlrules.cases.copies import LEAST_SHARE
from sqlrules.cases.profile import Training
from sqlrules.engines.workspace import Workspace
from sqlrules.learners.weighted.drafts import Language
from sqlrules.learners.weighted.sample import UNIT, Sample, value_name
from sqlrules.learners.weighted.scales import measure_scales, symbolic_scale
from sqlrules.options import Options
from sqlrules.queries import load_sql
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node

# A plain draw keeps or drops equal rows together. It is redone if that cost it this share of its
# worth, or if its size is off by this many standard deviations, as when one common row is missed.
_CLUMPING = 1.5
_DEVIATIONS = 4


def load_first_cases(
    sample: Sample,
    workspace: Workspace,
    options: Options,
    copies: Callable[[], Sample | None] | None,
) -> tuple[Sample, Language]:
    """Measure the scales on a sample, and code it. The sample may have to be drawn differently.

    `copies` looks for copies of rows, and gives the sample without them. That is a pass over the
    table, which a large one is spared if its sample has hardly any equal rows.
    """
    with sample.drawn() as rows:
        clumping = 1.0 if sample.is_whole or sample.collapse else _clumping(sample, rows)
        suspect = sample.is_whole or clumping > 1 + LEAST_SHARE
        originals = copies() if copies and suspect else None
        if originals is None and clumping < _CLUMPING:
            language = Language(measure_scales(sample, rows, options.max_cuts))
            load_cases(sample.training, rows, language, workspace)
            return sample, language
    return load_first_cases(originals or replace(sample, collapse=True), workspace, options, None)


def _clumping(sample: Sample, rows: Node) -> float:
    """How many drawn rows equal the average one. Infinite if the draw is not of its due size."""
    copies = nodes.select(
        nodes.aliased({"n": nodes.count_rows(), "mass": nodes.template("SUM(mass)")}),
        rows.copy(),
        group_by=[nodes.column("luck")],
    )
    totals = [nodes.template(total) for total in ("SUM(n)", "SUM(n * n)", "SUM(mass)")]
    query = nodes.select(totals, nodes.subquery(copies, "copies"))
    drawn, squares, mass = (int(n or 0) for n in sample.training.table.engine.fetch(query)[0])
    expected = sample.expected_evidence
    as_expected = abs(mass / UNIT - expected) < _DEVIATIONS * math.sqrt(expected)
    return squares / drawn if drawn and as_expected else math.inf


def load_cases(training: Training, rows: Node, language: Language, workspace: Workspace) -> None:
    """Code a sample's rows in the engine, and make them the workspace's table `cases`."""
    table = training.table
    labels = [concept.label for concept in training.classes]
    target = symbolic_scale(table.column(training.target.name), labels)
    scales = {"label": target} | {value_name(i): s for i, s in enumerate(language.scales)}

    codes = {name: s.code(nodes.column(name), table.engine.dialect) for name, s in scales.items()}
    coded = nodes.select([*nodes.aliased(codes), nodes.column("mass")], rows.copy())
    collapsed = nodes.select(
        [*map(nodes.column, scales), nodes.cast(exp.Sum(this=nodes.column("mass")), "BIGINT")],
        nodes.subquery(coded, "coded"),
        group_by=list(map(nodes.column, scales)),
    )
    types = dict.fromkeys(scales, "INTEGER") | {"mass": "BIGINT"}
    table.engine.pull(collapsed, workspace, "coded", types)

    shifted = (f"{value_name(i)} + {start}" for i, start in enumerate(language.starts[:-1]))
    places = {label: place for place, label in enumerate(labels)}
    query = load_sql("weighted/cases").format(codes=", ".join(shifted), unit=UNIT)
    workspace.run(query, [[places[label] for label in target.symbols]])
    workspace.run("DROP TABLE coded")
