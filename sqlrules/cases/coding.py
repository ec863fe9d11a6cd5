"""From a user's table to the coded cases of the workspace."""

import math
from dataclasses import replace

from sqlglot import exp

from sqlrules import tuning
from sqlrules.cases.copies import Copies, find_copies
from sqlrules.cases.drafts import Language
from sqlrules.cases.evidence import read_evidence
from sqlrules.cases.profile import Training
from sqlrules.cases.sample import UNIT, Sample, value_name
from sqlrules.cases.scales import Scale, sampled_scales
from sqlrules.engines.workspace import Workspace
from sqlrules.listener import Listener
from sqlrules.options import Options
from sqlrules.queries import load_sql
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node


def load_first_cases(
    training: Training, options: Options, workspace: Workspace, listener: Listener
) -> tuple[Sample, Language]:
    """Measure the scales on a sample, and code it. Equal rows may call for another draw."""

    def sample_without(copies: Copies | None) -> Sample:
        described = training.table, training.target, training.attributes
        evidence = read_evidence(*described, copies, weight=options.weight, group=options.group)
        return Sample.of(training, evidence, balanced=options.balanced)

    sample, copies = sample_without(None), None
    while True:
        with sample.drawn() as rows:
            clumping = 1.0 if sample.is_whole or sample.collapse else _clumping(sample, rows)
            # Looking for copies is a pass, which a large table is spared if its sample has none.
            if not copies and (sample.is_whole or clumping > 1 + tuning.LEAST_COPIES):
                copies = find_copies(training.table, training.target, training.attributes)
                if copies:
                    listener.doubt(copies.note(training.rows, "add no evidence"))
                    sample = sample_without(copies)
                    continue
            if clumping < tuning.CLUMPING:
                language = Language(sampled_scales(sample, rows, options.max_cuts))
                load_cases(sample.training, rows, language, workspace)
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


def load_cases(training: Training, rows: Node, language: Language, workspace: Workspace) -> None:
    """Code a sample's rows in the engine, and make them the workspace's table `cases`."""
    table = training.table
    labels = [concept.label for concept in training.classes]
    target = Scale.of_symbols(table.column(training.target.name), labels)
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
    query = load_sql("cases/cases").format(codes=", ".join(shifted), unit=UNIT)
    workspace.run(query, [[places[label] for label in target.lows]])
    workspace.run("DROP TABLE coded")
