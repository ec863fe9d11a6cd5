"""The last pass: counts and weights for fixed rules, from every row of a table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sqlrules.compiler.firing import firing_patterns, word_names
from sqlrules.engines.table import Table
from sqlrules.engines.workspace import Workspace
from sqlrules.errors import InputError
from sqlrules.learners.weighted.ballot import Ballot
from sqlrules.learners.weighted.patterns import Patterns
from sqlrules.learners.weighted.row_weights import RowWeights, read_weights
from sqlrules.learners.weighted.scales import symbolic_scale
from sqlrules.model import Model
from sqlrules.model.rules import WEIGHT_SCALE
from sqlrules.syntax import nodes
from sqlrules.syntax.retyping import label_as_learned

_MOST_PATTERNS = 100_000
# The nats by which each rule and each comparison flatters the training rows, as held-out rows show.
_OPTIMISM = 2.0
_TOLERANCE = 0.002
# Contests are fitted in turn, so many classes take several sweeps, as far as these allow.
_FEWEST_SWEEPS, _MOST_SWEEPS = 3, 30
_SWEPT_PATTERNS = 100_000_000


class Place(NamedTuple):
    """A rule of a model, by its place and its class's."""

    rule: int
    concept: int


def refit(model: Model, table: Table, *, weight: str | None, balanced: bool) -> Model:
    """New counts, bases and weights for a model's rules. One that does not help gets weight 1."""
    label = table.unqualified.label(table.column(model.target.name))
    table = table.where(nodes.negate(nodes.is_null(label)))
    with table.engine.open_workspace() as workspace:
        tally = Tally(model, table, read_weights(table, weight), workspace)
    ballot = tally.fit(dict.fromkeys(tally.places, 0.0))
    return tally.weighed(ballot, tally.places, balanced=balanced)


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
        keys = {"label": label_as_learned(table.operands, column, model)}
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
        self._class_evidence = self.evidence.class_rows(len(concepts))

    def counted(self, place: Place) -> tuple[int, int]:
        """A rule's strength and domain size."""
        strength, domain_size = _matched(place, self.counts)
        return int(strength), int(domain_size)

    def reads_true(self, place: Place) -> bool:
        """Whether a rule's precision is above its class's share of the table."""
        strength, domain_size = _matched(place, self.evidence)
        return bool(
            strength * self._class_evidence.sum()
            > domain_size * self._class_evidence[place.concept]
        )

    def fit(self, start: Mapping[Place, float], bases: Sequence[float] = ()) -> Ballot[Place]:
        """The likeliest weights for these rules. One that would vote against its class is gone."""
        classes = len(self.model.classes)
        ballot: Ballot[Place] = Ballot(self.evidence.thinned(_MOST_PATTERNS), classes)
        if classes > 1:
            if bases:
                ballot.bases = np.array(bases) - bases[-1]
            ballot.hold(start)
            sweeps = _SWEPT_PATTERNS // (classes * len(ballot.patterns.rows))
            ballot.refit(_TOLERANCE, min(max(sweeps, _FEWEST_SWEEPS), _MOST_SWEEPS))
        return ballot

    def weighed(self, ballot: Ballot[Place], places: Sequence[Place], *, balanced: bool) -> Model:
        """The model with only these rules, their counts, and the ballot's votes as integers."""
        used = [self.model.rules[place.rule] for place in ballot.rules]
        choices = len(used) + sum(len(c.comparisons) for rule in used for c in rule.conditions)
        ballot = ballot.tempered(_OPTIMISM * choices)
        bases, evidence = ballot.bases, self._class_evidence
        if balanced:
            # Rules' weights do not depend on the classes' shares, so only the bases move.
            bases = bases - np.log(np.where(evidence > 0, evidence, evidence.sum()))
        supports = np.rint((bases - bases.min()) * WEIGHT_SCALE)
        cases = self.counts.class_rows(len(evidence))
        classes = (
            replace(concept, cases=int(rows), base=int(base))
            for concept, rows, base in zip(self.model.classes, cases, supports, strict=True)
        )
        rules, votes = [], ballot.rules
        for place in places:
            strength, domain_size = self.counted(place)
            weight = max(round(votes.get(place, 0) * WEIGHT_SCALE), 1)
            rule = self.model.rules[place.rule]
            rules.append(replace(rule, strength=strength, domain_size=domain_size, weight=weight))
        return replace(self.model, classes=tuple(classes), rules=tuple(rules))

    def error_rate(self, model: Model) -> float:
        """The share of the rows that a model from `weighed` gets wrong."""
        places = dict(zip((rule.id for rule in self.model.rules), self.places, strict=True))
        ballot: Ballot[Place] = Ballot(self.counts, len(model.classes))
        ballot.bases = np.array([concept.base / WEIGHT_SCALE for concept in model.classes])
        ballot.hold({places[rule.id]: rule.vote / WEIGHT_SCALE for rule in model.rules})
        return float(np.average(ballot.winners() != self.counts.concept, weights=self.counts.rows))


def _matched(place: Place, patterns: Patterns) -> tuple[float, float]:
    entries = patterns.entries(place)
    rows = patterns.rows[entries]
    return float(rows @ (patterns.concept[entries] == place.concept)), float(rows.sum())
