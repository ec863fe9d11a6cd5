"""The rows that rules are searched on: all of a small table, and a sample of a large one.

A row is drawn when its luck, a hash of its values, is below its chance. So the sample does not
depend on the order of the rows. The heavier a row, the greater its chance, and a drawn row stands
for all those like it that were not.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sqlglot import exp

from sqlrules.compiler.matching import Matcher
from sqlrules.compiler.sums import Term, sum_terms
from sqlrules.engines.duckdb import DuckDBEngine
from sqlrules.learners.profile import Training
from sqlrules.learners.weighted import spelling
from sqlrules.learners.weighted.row_weights import RowWeights
from sqlrules.model import Model, Value
from sqlrules.model.column import Column
from sqlrules.model.rules import WEIGHT_SCALE
from sqlrules.model.values import from_engine
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.operands import Operands

# The mass of a sampled row that is one row's worth of evidence.
UNIT = 1024

LEAST_DOUBT = 0.03

_ROWS = 20_000
_WHOLE_ROWS = 60_000
_FOCUS_GROWTH = 2.5
_MOST_ROWS = 400_000
_FEWEST_ROWS = 5_000
_CELLS = 6_000_000
_ROWS_A_FEW_CLASSES = 2_000
_ROWS_A_CLASS = 60
_ROWS_A_SYMBOL = 30


def value_name(attribute: int) -> str:
    return f"v{attribute}"


def doubt(best: NDArray[np.float64]) -> NDArray[np.float64]:
    """How much rows matter to the answers, given the probability of their likeliest class."""
    return np.asarray(np.minimum(2 - 2 * best, 1) ** 2 + LEAST_DOUBT)


@dataclass(frozen=True)
class Sample:
    """Rows with a `label`, a `mass`, and each attribute's value under its `value_name`."""

    training: Training
    weights: RowWeights
    evidence: Mapping[Value, float]  # each class's rows in the whole table, in class order
    rates: Mapping[Value, float]  # the share of each class that is drawn
    collapse: bool = False  # equal rows are merged before the draw
    focus: Model | None = None  # a row's chance is also in proportion to this model's doubt
    spare: float = 1  # and to this, where the table has too few doubtful rows to fill the sample

    @classmethod
    def of(cls, training: Training, weights: RowWeights, *, balanced: bool) -> Self:
        evidence = _class_evidence(training, weights)
        return cls(
            training,
            weights,
            evidence,
            _rates(evidence, _wanted_rows(training, sum(evidence.values())), balanced=balanced),
        )

    def focused(self, model: Model, mean_doubt: float) -> Self:
        """A sample that is mostly of the rows that a model of this one is unsure about."""
        boost = _FOCUS_GROWTH / mean_doubt
        rates = {label: min(rate * boost, 1.0) for label, rate in self.rates.items()}
        spare = max(min(self.rates.values()) * boost, 1)
        return replace(self, rates=rates, focus=model, spare=spare)

    @property
    def is_whole(self) -> bool:
        return min(self.rates.values()) == 1 and self.focus is None

    @property
    def expected_rows(self) -> float:
        return sum(self.evidence[label] * rate for label, rate in self.rates.items())

    @contextmanager
    def drawn(self) -> Iterator[Node]:
        """Something to select the rows from."""
        engine = self.training.table.engine
        if isinstance(engine, DuckDBEngine) and not self.is_whole:
            # Only here is a temporary table always allowed. Other engines draw for each query.
            with engine.temporary_table(self._query()) as path:
                yield nodes.table(path)
        else:
            yield nodes.subquery(self._query(), "sampled")

    def _query(self) -> Node:
        """A row's `worth` is its evidence at its class's rate, and so also its chance."""
        names = ["label", *map(value_name, range(len(self.training.attributes)))]
        rows = self._rows(names)
        names += [] if self.is_whole else ["luck"]
        if self.collapse:
            keys = list(map(nodes.column, names))
            total = nodes.aliased({"mass": nodes.template("SUM(mass)")})
            rows = nodes.select(
                [*keys, *total],
                nodes.subquery(rows, "single"),
                group_by=[key.copy() for key in keys],
            )

        def kept(rows: Node, test: str, worth: Node, /, **more: Node) -> exp.Select:
            outputs = [*map(nodes.column, names), *nodes.aliased(more)]
            where = nodes.template(test, worth=worth)
            return nodes.select(outputs, nodes.subquery(rows, "offered"), where=where)

        worth, lucky = (
            nodes.template("(mass * $rate)", rate=self._rate()),
            f"luck < $worth * {spelling.LUCK}",
        )
        if self.focus is not None:
            # The rules are matched only against the rows that could be drawn at the greatest doubt.
            supports = self._supports(self.focus)
            rows = self.training.table.engine.dialect.fence(
                kept(rows, lucky, worth, worth=worth.copy(), **supports)
            )
            worth = nodes.template(
                f"(worth * LEAST($doubt * {self.spare:e}, 1))", doubt=_doubt_sql(list(supports))
            )
        evidence = "$worth" if self.is_whole else "GREATEST($worth, 1)"
        mass = nodes.template(f"CAST(CEIL({evidence} * {UNIT}) AS BIGINT)", worth=worth)
        return kept(rows, "$worth > 0" if self.is_whole else lucky, worth, mass=mass)

    def _rows(self, names: Sequence[str]) -> Node:
        training, table = self.training, self.training.table
        values = [training.label(), *map(training.value, training.attributes)]
        outputs = dict(zip(names, values, strict=True))
        outputs["mass"] = self.weights.mass(table)
        if not self.is_whole:
            hashed = [attribute.name for attribute in (training.target, *training.attributes)]
            hashed += [self.weights.column] if self.weights.column else []
            outputs["luck"] = spelling.luck(table, list(map(table.column, hashed)))
        return table.select(nodes.aliased(outputs))

    def _supports(self, model: Model) -> dict[str, Node]:
        """Each class's support, over the sample's own columns."""
        table = self.training.table
        columns = {
            a.name: Column(value_name(index), spelling.value_type(table.column(a.name)))
            for index, a in enumerate(model.attributes)
        }
        matcher = Matcher(model, columns, Operands(table.engine.dialect, None))
        terms = {concept.label: [Term((), concept.base)] for concept in model.classes}
        for rule in model.rules:
            terms[rule.label].append(Term(rule.conditions, rule.vote))
        return {f"s{k}": sum_terms(own, matcher) for k, own in enumerate(terms.values())}

    def _rate(self) -> Node:
        table = self.training.table
        target, dialect = table.column(self.training.target.name), table.engine.dialect
        labels = defaultdict(list)
        for label, rate in self.rates.items():
            labels[rate].append(label)

        def per_mass(rate: float) -> Node:
            return nodes.cast(nodes.number(f"{rate / self.weights.unit:.17e}"), "DOUBLE")

        def has_rate(rate: float) -> Node:
            listed = spelling.constants(labels[rate], target, dialect)
            return nodes.is_in(nodes.column("label"), listed)

        lowest, *others = sorted(labels)
        return nodes.case([(has_rate(rate), per_mass(rate)) for rate in others], per_mass(lowest))


def _doubt_sql(supports: Sequence[str]) -> Node:
    """`doubt`, from the columns that hold the classes' supports."""
    # PostgreSQL raises where EXP underflows.
    odds = f"EXP(GREATEST(CAST($support - $top AS DOUBLE) / {WEIGHT_SCALE}, -30))"
    top = nodes.greatest(list(map(nodes.column, supports)))
    total = nodes.total([nodes.template(odds, support=nodes.column(s), top=top) for s in supports])
    return nodes.template(f"(POWER(LEAST(2 - 2 / ($total), 1), 2) + {LEAST_DOUBT})", total=total)


def _class_evidence(training: Training, weights: RowWeights) -> dict[Value, float]:
    table = training.table
    if weights.column is None:
        return {concept.label: concept.cases for concept in training.classes}
    outputs = [training.label(), exp.Sum(this=weights.mass(table))]
    totals = table.engine.fetch(table.select(outputs, group_by=[training.label()]))
    masses = {from_engine(label, training.target.kind): int(mass) for label, mass in totals}
    return {c.label: masses.get(c.label, 0) / weights.unit for c in training.classes}


def _wanted_rows(training: Training, evidence: float) -> float:
    # The profile's estimate differs a little by engine; a power of two seldom does.
    symbols = max(training.statistics[a.name].distinct or 1 for a in training.attributes)
    needed = max(
        _ROWS if evidence > _WHOLE_ROWS else _WHOLE_ROWS,
        min(_ROWS_A_FEW_CLASSES * len(training.classes), _WHOLE_ROWS),
        _ROWS_A_CLASS * len(training.classes),
        _ROWS_A_SYMBOL << round(math.log2(symbols)),
    )
    return min(needed, _MOST_ROWS, max(_CELLS // len(training.attributes), _FEWEST_ROWS))


def _rates(evidence: Mapping[Value, float], wanted: float, *, balanced: bool) -> dict[Value, float]:
    """The share of each class to draw. Rare classes get more, which only shifts the bases."""
    common = wanted / sum(evidence.values())
    if common > 0.8:
        return dict.fromkeys(evidence, 1.0)
    least = wanted / len(evidence) / (2 if balanced else 8)
    # Powers of two keep the distinct rates, and so the branches of the query, few.
    doublings = {k: math.ceil(math.log2(least / common / max(n, 1))) for k, n in evidence.items()}
    return {label: min(1.0, common * 2 ** max(times, 0)) for label, times in doublings.items()}
