"""Whole numbers that name things, as zip codes do, so that thresholds miss their pattern.

Rows with one code agree in class, and rows with neighbouring codes agree little more than any two.
A measurement's neighbours agree as its equals do, but for the few that a threshold parts.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from string import Template
from typing import NamedTuple

from sqlglot import exp

from sqlrules import tuning
from sqlrules.algorithms import LEARNERS
from sqlrules.cases.drafts import Language
from sqlrules.cases.profile import Training
from sqlrules.cases.sample import UNIT, Sample, value_name
from sqlrules.cases.scales import Scale
from sqlrules.engines.workspace import Workspace
from sqlrules.listener import Listener
from sqlrules.queries import load_sql
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.rows import unpivoted


class _Agreement(NamedTuple):
    """A column's row of agreement.sql."""

    pairs: float  # of neighbouring values
    rows: float  # of evidence that compare them
    surprise: float  # how much more they differ than by chance, with a cap on each pair
    of_equals: float
    of_neighbours: float
    of_any_two: float

    @property
    def deviations(self) -> float:
        # A chi-square has a variance of 2, and each pair overlaps two others.
        return self.surprise / math.sqrt(3 * self.pairs)

    @property
    def lost(self) -> float:
        """The agreement that thresholds cannot reach."""
        return self.of_equals - self.of_neighbours

    def meets(self, bars: Sequence[tuning.CodeBar], scale: Scale, sample: Sample) -> bool:
        given = sample.expected_evidence - scale.missing
        # Each further class needs a threshold anyway.
        changes = self.surprise / (tuning.MOST_SURPRISE - 1) - (len(sample.totals) - 2)
        return self.rows >= tuning.LEAST_COMPARED * given and any(
            self.deviations >= bar.deviations
            and changes >= bar.changes
            and self.lost >= bar.disorder * (self.of_equals - self.of_any_two)
            and self.lost >= bar.effect * (1 - self.of_any_two)
            for bar in bars
        )


def find_codes(
    sample: Sample, rows: Node, language: Language, workspace: Workspace, listener: Listener
) -> dict[str, int]:
    """The columns to learn as symbolic, with the number of values seen. Others get a note.

    `rows` are the sample's, and the workspace holds them as `cases`.
    """
    training, scales = sample.training, language.scales
    found = _agreements(sample, rows, language, workspace)
    found = {i: own for i, own in found.items() if own.meets(tuning.CLEAR_CODE, scales[i], sample)}
    # Columns that explain more than everything between them say the same thing, as the income and
    # the balance of a customer who has many rows do.
    overlap = sum(own.lost / (1 - own.of_any_two) for own in found.values()) > 1 and len(found) > 1
    may_learn = LEARNERS[training.algorithm].learns_codes and not overlap
    why = f"equal values agree in {training.target.name}, and close ones do not"
    codes = {}
    for index, own in found.items():
        name = scales[index].column.name
        if may_learn and own.meets(tuning.SURE_CODE, scales[index], sample):
            listener.note(f"learned column {name!r} as symbolic, since it holds codes: {why}")
            codes[name] = scales[index].distinct
        else:
            other = ", or --group if many rows describe one thing" if overlap else ""
            listener.note(f"column {name!r} may hold codes: {why}; try --symbolic {name}{other}")
    return codes


def with_symbolic(training: Training, codes: Mapping[str, int]) -> Training:
    """As if --symbolic had named them. Their numbers of values decide the sample's size."""
    attributes = (
        replace(a, numeric=False, low=None, high=None) if a.name in codes else a
        for a in training.attributes
    )
    counted = {k: replace(training.statistics[k], distinct=n) for k, n in codes.items()}
    statistics = {**training.statistics, **counted}
    return replace(training, attributes=tuple(attributes), statistics=statistics)


def _could_be_code(scale: Scale, sample: Sample) -> bool:
    in_table = sum(total.evidence for total in sample.totals.values())
    return (
        scale.numeric
        and scale.column.kind.is_number
        and not (scale.special or scale.is_declared or scale.monotone)
        and scale.distinct >= tuning.FEWEST_CODES
        and sample.expected_evidence >= tuning.SAMPLED_ROWS_A_CODE * scale.distinct
        and in_table >= tuning.ROWS_A_CODE * scale.distinct
        and all(abs(low) < math.inf and low == int(low) for low in scale.lows)
    )


def _agreements(
    sample: Sample, rows: Node, language: Language, workspace: Workspace
) -> dict[int, _Agreement]:
    """Bins of codes differ from their neighbours too, so asking them mostly spares a pass."""
    scales = language.scales
    candidates = [i for i, scale in enumerate(scales) if _could_be_code(scale, sample)]
    binned = [i for i in candidates if scales[i].bins >= tuning.FEWEST_CODES]
    found, suspects = {}, {*candidates} - {*binned}
    for index, own in _of_bins(binned, language, workspace).items():
        if scales[index].bins == scales[index].distinct:
            found[index] = own
        elif own.meets(tuning.SUSPECTED_CODE, scales[index], sample):
            suspects.add(index)
    return dict(sorted((found | _of_values(sorted(suspects), sample, rows)).items()))


def _of_bins(indexes: list[int], language: Language, workspace: Workspace) -> dict[int, _Agreement]:
    if not indexes:
        return {}
    bins = ", ".join(f"nullif(codes[{i + 1}], {language.starts[i]})" for i in indexes)
    cells = (
        f"(SELECT unnest({indexes}) AS place, unnest([{bins}]) AS value,"
        " concept AS label, n AS mass FROM cases)"
    )
    parts = {"cells": cells, "unit": 1, "cap": tuning.MOST_SURPRISE}
    found = workspace.fetch(Template(load_sql("cases/agreement")).substitute(parts))
    return {index: _Agreement(*numbers) for index, *numbers in found}


def _of_values(indexes: Sequence[int], sample: Sample, rows: Node) -> dict[int, _Agreement]:
    if not indexes:
        return {}
    engine = sample.training.table.engine
    values = [nodes.cast(nodes.column(value_name(index)), "DOUBLE") for index in indexes]
    carried = {name: nodes.column(name) for name in ("label", "mass")}
    query = nodes.template(
        load_sql("cases/agreement"),
        cells=exp.Subquery(this=unpivoted(rows.copy(), {"value": values}, carried, engine.dialect)),
        unit=nodes.number(UNIT),
        cap=nodes.number(tuning.MOST_SURPRISE),
    )
    found = engine.fetch(query)
    return {indexes[place]: _Agreement(*map(float, numbers)) for place, *numbers in found}
