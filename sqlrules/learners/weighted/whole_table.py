"""The last pass: counts and weights for fixed rules, from every row of a table."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from sqlrules.cases.copies import find_copies
from sqlrules.compiler.firing import firing_patterns, word_names
from sqlrules.engines.connect import open_workspace
from sqlrules.engines.table import Table
from sqlrules.engines.workspace import Workspace
from sqlrules.errors import InputError
from sqlrules.learners.weighted.ballot import Ballot
from sqlrules.learners.weighted.evidence import Evidence, read_evidence
from sqlrules.learners.weighted.patterns import Patterns
from sqlrules.learners.weighted.scales import symbolic_scale
from sqlrules.model import RuleModel
from sqlrules.model.rules import WEIGHT_SCALE
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node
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


def refit(
    model: RuleModel, table: Table, *, weight: str | None, group: str | None, balanced: bool
) -> RuleModel:
    """New bases and weights from labelled rows. A rule that does not help gets weight 1."""
    target = table.column(model.target.name)
    names = {column.name for column in table.columns}
    attributes = tuple(a for a in model.attributes if a.name in names)
    copies = find_copies(table, target, attributes)
    evidence = read_evidence(table, model.target, attributes, copies, weight=weight, group=group)
    with open_workspace(table.engine) as workspace:
        tally = Tally(model, evidence, workspace)
    ballot = tally.fit(dict.fromkeys(tally.places, 0.0))
    fitted = tally.weighed(ballot, tally.places, balanced=balanced)
    weights = zip(model.rules, fitted.rules, strict=True)
    return replace(fitted, rules=tuple(replace(rule, weight=new.weight) for rule, new in weights))


class Tally:
    """Which of a model's rules fire together on how many rows of each class."""

    def __init__(self, model: RuleModel, evidence: Evidence, workspace: Workspace):
        concepts = {label: concept for concept, label in enumerate(model.labels)}
        self.places = [Place(i, concepts[rule.label]) for i, rule in enumerate(model.rules)]
        self.model, self._table = model, evidence.table
        sums = {"mass": evidence.mass(capped=False), "importance": evidence.importance()}
        found = self._read(workspace, {} if evidence.is_plain else sums, stand_ins=True)
        self.answered = self.counts = self.evidence = self.importance = found["n"]
        if not evidence.is_plain:
            self.evidence = replace(found["mass"], rows=found["mass"].rows / evidence.unit)
            factors = np.array(list(map(evidence.class_weight, model.labels)))
            rows = found["importance"].rows * factors[self.counts.concept]
            self.importance = replace(self.counts, rows=rows)
        if not self.evidence.rows.any():
            name = model.target.name
            raise InputError(f"no row of {self._table.name} has a {name} that the model knows")
        self._class_evidence = self.evidence.class_rows(len(concepts))

    def count_own_values(self, workspace: Workspace) -> None:
        """Let the counts be those of the rules' predicates, which know no stand-ins."""
        self.counts = self._read(workspace, {}, stand_ins=False)["n"]

    def _read(
        self, workspace: Workspace, sums: Mapping[str, Node], *, stand_ins: bool
    ) -> dict[str, Patterns]:
        model, table = self.model, self._table
        column = table.column(model.target.name)
        target = symbolic_scale(
            replace(column, type=model.target.type), model.labels, has_others=True
        )
        keys = {"label": label_as_learned(table.operands, column, model)}
        words, totals = word_names(model), ["n", *sums]
        outputs = [
            target.code(nodes.column("label"), table.engine.dialect),
            *map(nodes.column, (*words, *totals)),
        ]
        fired = firing_patterns(model, table, keys, sums, stand_ins=stand_ins)
        types = dict.fromkeys(["code", *words, *totals], "BIGINT")
        query = nodes.select(outputs, nodes.subquery(fired, "patterns"))
        table.engine.pull(query, workspace, "tally", types)

        known = f"FROM tally WHERE code BETWEEN 1 AND {len(model.labels)} ORDER BY ALL"
        found = workspace.connection.execute(known).fetchnumpy()
        concept = np.array(list(map(model.labels.index, target.symbols)))[found["code"] - 1]
        stacked = np.array([found[word] for word in words], np.int64)
        stacked = stacked.reshape(len(words), len(concept))
        bits = {place: place.rule for place in self.places}
        return {k: Patterns(bits, stacked, concept, np.asarray(found[k], float)) for k in totals}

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
            ballot.heavy_tails = True
            sweeps = _SWEPT_PATTERNS // (classes * len(ballot.patterns.rows))
            ballot.refit(_TOLERANCE, min(max(sweeps, _FEWEST_SWEEPS), _MOST_SWEEPS))
        return ballot

    def weighed(
        self, ballot: Ballot[Place], places: Sequence[Place], *, balanced: bool
    ) -> RuleModel:
        """The model with only these rules, their counts, and the ballot's votes as integers."""
        used = [self.model.rules[place.rule] for place in ballot.rules]
        choices = len(used) + sum(len(c.comparisons) for rule in used for c in rule.conditions)
        ballot = ballot.tempered(_OPTIMISM * choices)
        ballot.hold({place: round(vote, 2) for place, vote in ballot.rules.items()})
        classes_rows = self.importance.class_rows(ballot.classes)
        # Rules' weights do not depend on the classes' shares, so only the bases move.
        shares = np.sign(classes_rows) if balanced else classes_rows
        factors = (
            shares / shares.sum() / np.maximum(classes_rows, 1e-300) * self._class_evidence.sum()
        )
        patterns = replace(
            self.importance, rows=self.importance.rows * factors[self.importance.concept]
        )
        bases = ballot.calibrated(patterns.thinned(_MOST_PATTERNS)).bases
        supports = np.rint((bases - bases.min()) * WEIGHT_SCALE)
        cases = self.counts.class_rows(ballot.classes)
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

    def error_rate(self, model: RuleModel) -> float:
        """The share of the rows that a model from `weighed` gets wrong."""
        places = dict(zip((rule.id for rule in self.model.rules), self.places, strict=True))
        ballot: Ballot[Place] = Ballot(self.answered, len(model.classes))
        ballot.bases = np.array([concept.base / WEIGHT_SCALE for concept in model.classes])
        ballot.hold({places[rule.id]: rule.vote / WEIGHT_SCALE for rule in model.rules})
        wrong = ballot.winners() != self.answered.concept
        return float(np.average(wrong, weights=self.answered.rows))


def _matched(place: Place, patterns: Patterns) -> tuple[float, float]:
    entries = patterns.entries(place)
    rows = patterns.rows[entries]
    return float(rows @ (patterns.concept[entries] == place.concept)), float(rows.sum())
