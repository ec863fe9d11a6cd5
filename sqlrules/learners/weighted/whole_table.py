"""The last pass: counts and weights for fixed rules, from every row of a table."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sqlrules.compiler.firing import firing_patterns, word_names
from sqlrules.engines.table import Table
from sqlrules.engines.workspace import Workspace
from sqlrules.errors import InputError
from sqlrules.learners.weighted.ballot import Ballot
from sqlrules.learners.weighted.drafts import Floats
from sqlrules.learners.weighted.patterns import Patterns
from sqlrules.learners.weighted.row_weights import RowWeights, read_weights
from sqlrules.learners.weighted.scales import symbolic_scale
from sqlrules.model import Model
from sqlrules.model.rules import WEIGHT_SCALE
from sqlrules.syntax import nodes

_MOST_PATTERNS = 100_000
_TOLERANCE = 0.002
_SWEEPS = 30
_SWEPT_PATTERNS = 100_000_000


class Place(NamedTuple):
    """A rule of a model, by its place and its class's."""

    rule: int
    concept: int


def refit(model: Model, table: Table, *, weight: str | None, balanced: bool) -> Model:
    """New counts, bases and weights for a model's rules. A rule that does not help gets weight 1."""
    label = table.unqualified.label(table.column(model.target.name))
    table = table.where(nodes.negate(nodes.is_null(label)))
    with table.engine.open_workspace() as workspace:
        tally = Tally(model, table, read_weights(table, weight), workspace)
    return tally.fitted(dict.fromkeys(tally.places, 0.0), balanced=balanced)[0]


class Tally:
    """Which of a model's rules fire together on how many rows of each class."""

    def __init__(self, model: Model, table: Table, weights: RowWeights, workspace: Workspace):
        concepts = {label: concept for concept, label in enumerate(model.labels)}
        self.places = [Place(i, concepts[rule.label]) for i, rule in enumerate(model.rules)]
        column = table.column(model.target.name)
        target = symbolic_scale(
            replace(column, type=model.target.type), model.labels, has_others=True
        )
        sums = {"mass": weights.mass(table)} if weights.column else {}
        keys = {"label": table.operands.label(column, model.target.kind)}
        words = word_names(model)
        outputs = [
            target.code(nodes.column("label"), table.engine.dialect),
            *map(nodes.column, (*words, "n")),
            nodes.cast(nodes.column("mass" if sums else "n"), "BIGINT"),
        ]
        fired = nodes.subquery(firing_patterns(model, table, keys, sums), "patterns")
        types = dict.fromkeys(["code", *words, "n", "mass"], "BIGINT")
        table.engine.pull(nodes.select(outputs, fired), workspace, "tally", types)

        known = f"FROM tally WHERE code BETWEEN 1 AND {len(concepts)} ORDER BY ALL"
        found = workspace.connection.execute(known).fetchnumpy()
        if not np.any(found["mass"]):
            target_name = model.target.name
            raise InputError(f"no row of {table.name} has a {target_name} that the model knows")
        concept = np.array([concepts[label] for label in target.symbols])[found["code"] - 1]
        stacked = np.array([found[word] for word in words], np.int64).reshape(-1, len(concept))
        bits = {place: place.rule for place in self.places}
        self.counts = Patterns(bits, stacked, concept, np.asarray(found["n"], np.float64))
        self.evidence = replace(self.counts, rows=np.asarray(found["mass"]) / weights.unit)
        self.model = model

    def matched(self, place: Place, patterns: Patterns) -> tuple[float, float]:
        """A rule's strength and domain size."""
        fires = patterns.fires(place)
        own = fires & (patterns.concept == place.concept)
        return float(patterns.rows @ own), float(patterns.rows @ fires)

    def reads_true(self, place: Place) -> bool:
        """Whether a rule's precision is above its class's share of the table."""
        strength, domain_size = self.matched(place, self.evidence)
        own = self.evidence.rows @ (self.evidence.concept == place.concept)
        return bool(strength * self.evidence.rows.sum() > domain_size * own)

    def fitted(
        self, start: Mapping[Place, float], *, balanced: bool, bases: Floats | None = None
    ) -> tuple[Model, Floats]:
        """The model with these rules' fitted weights, and those as they were before rounding."""
        classes = len(self.model.classes)
        ballot: Ballot[Place] = Ballot(self.evidence.thinned(_MOST_PATTERNS), classes)
        if classes > 1:
            ballot.bases = ballot.bases if bases is None else bases - bases[-1]
            ballot.hold(start)
            sweeps = _SWEPT_PATTERNS // (classes * len(ballot.patterns.rows))
            ballot.refit(_TOLERANCE, min(max(sweeps, 3), _SWEEPS))
        weights = np.array([ballot.rules.get(place, 0.0) for place in start])

        bases, evidence = ballot.bases, self.evidence.class_rows(classes)
        if balanced:
            # Rules' weights do not depend on the classes' shares, so only the bases move.
            bases = bases - np.log(np.where(evidence > 0, evidence, evidence.sum()))
        supports = np.rint((bases - bases.min()) * WEIGHT_SCALE)
        cases = self.counts.class_rows(classes)
        concepts = (
            replace(concept, cases=int(rows), base=int(base))
            for concept, rows, base in zip(self.model.classes, cases, supports, strict=True)
        )
        rules = []
        for place, weight in zip(start, weights, strict=True):
            strength, domain_size = map(int, self.matched(place, self.counts))
            vote = max(round(weight * WEIGHT_SCALE), 1)
            rule = self.model.rules[place.rule]
            rules.append(replace(rule, strength=strength, domain_size=domain_size, weight=vote))
        return replace(self.model, classes=tuple(concepts), rules=tuple(rules)), weights
