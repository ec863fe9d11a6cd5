"""Counts each rule on a table, in one pass however many rules there are."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import batched
from typing import Any

from sqlglot import exp

from sqlrules.compiler.classifier import Classifier
from sqlrules.compiler.layers import chain
from sqlrules.compiler.lookups import RULES_A_WORD, Lookups
from sqlrules.compiler.matching import Matcher
from sqlrules.compiler.sums import Term, sum_terms
from sqlrules.engines.table import Table
from sqlrules.engines.workspace import Workspace
from sqlrules.errors import InputError
from sqlrules.model import Rule, RuleModel, Value, parse_value
from sqlrules.model.votes import Voting, vote_of
from sqlrules.queries import load_sql
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.retyping import label_as_learned


@dataclass
class Counts:
    """The labelled rows of a table, or of one period of it. Rules are by id."""

    cases: Counter[Value] = field(default_factory=Counter)
    strength: Counter[int] = field(default_factory=Counter)
    domain_size: Counter[int] = field(default_factory=Counter)
    tallies: list[Rule] = field(default_factory=list)  # see `RuleModel.tallies`


def label_of(model: RuleModel, table: Table) -> Node:
    return label_as_learned(table.operands, table.column(model.target.name), model)


def period_of(by: Node | None) -> Node:
    return nodes.cast(by.copy() if by else exp.Null(), "VARCHAR")


def read_labels(workspace: Workspace, table: str, model: RuleModel) -> dict[str, Value]:
    """The labels in a workspace table, by their text there."""
    query = f"SELECT DISTINCT label FROM {table} WHERE label IS NOT NULL ORDER BY label"
    try:
        return {text: parse_value(text, model.target.kind) for (text,) in workspace.fetch(query)}
    except ValueError as error:
        raise InputError(f"column {model.target.name!r} does not fit the model: {error}") from None


def count_firings(
    workspace: Workspace, firings: str, concepts: Sequence[int]
) -> list[tuple[Any, ...]]:
    """Each period, rule, strength and domain size, given each rule's class; see rule_counts.sql."""
    return workspace.fetch(load_sql("cases/rule_counts").format(firings=firings), [list(concepts)])


def in_words(rules: Sequence[Rule], name: str = "word") -> dict[str, tuple[Rule, ...]]:
    """Rule i, by its place, is bit i % RULES_A_WORD of word i // RULES_A_WORD."""
    return {f"{name}{i}": own for i, own in enumerate(batched(rules, RULES_A_WORD))}


def firing_patterns(
    model: RuleModel,
    table: Table,
    keys: Mapping[str, Node],
    sums: Mapping[str, Node] | None = None,
    *,
    stand_ins: bool = False,
    tallies: Sequence[Rule] = (),
) -> exp.Select:
    """Group the rows by `keys` and by the set of rules that they match.

    The columns are the keys, the words of the rules and of `tallies`, the number of rows `n`, and
    then the totals of `sums`.
    Keys and sums are expressions over `table.operands`. With `stand_ins`, rules match as they do
    in classification; without, they match the rows' own values, as their predicates do.
    """
    sums = {**({"n": table.rows()} if table.count else {}), **(sums or {})}
    attributes = (*model.used_attributes, model.target)
    columns = {attribute.name: table.column(attribute.name) for attribute in attributes}
    matcher = Matcher(
        model, columns, table.operands, prefix="sr__", by_blocks=True, stand_ins=stand_ins
    )

    def bits(rules: Sequence[Rule]) -> Node:
        return sum_terms([Term(r.conditions, 1 << bit) for bit, r in enumerate(rules)], matcher)

    lookups = Lookups.if_faster(model.rules, matcher)
    words = {
        word: nodes.column(lookups.words[index]) if lookups else bits(rules)
        for index, (word, rules) in enumerate(in_words(model.rules).items())
    }
    words |= {word: bits(own) for word, own in in_words(tallies, "tally").items()}
    matching = lookups.steps() if lookups else []  # first, as it asks the matcher for columns
    steps = [*matcher.steps(), *matching]
    fired = chain(steps, words, table.engine.dialect, table.from_clause(), {**keys, **sums})
    totals = {name: nodes.cast(exp.Sum(this=nodes.column(name)), "BIGINT") for name in sums}
    return nodes.grouped(fired, [*keys, *words], {"n": nodes.count_rows(), **totals})


class Firings:
    """The workspace's table `patterns`: a table's labelled rows, by the rules that fire on them.

    Its columns are `period`, `concept`, the `words`, and the measures `n` and each of `sums`.
    If `tallied`, the same pass counts what the vote wants for the model's `tallies`.
    """

    def __init__(
        self,
        model: RuleModel,
        table: Table,
        workspace: Workspace,
        by: Node | None = None,
        *,
        sums: Mapping[str, Node] | None = None,
        stand_ins: bool = False,
        tallied: bool = False,
    ) -> None:
        self.model, self.workspace, self.words = model, workspace, list(in_words(model.rules))
        self._tallies = vote_of(model).blank_tallies if tallied else ()
        self._tally_words = list(in_words(self._tallies, "tally"))
        keys = {"period": period_of(by), "label": label_of(model, table)}
        self._measures = ["n", *(sums or ())]
        self._places = {rule.id: place for place, rule in enumerate(model.rules)}
        numbers = dict.fromkeys([*self.words, *self._tally_words, *self._measures], "BIGINT")
        query = firing_patterns(
            model, table, keys, sums, stand_ins=stand_ins, tallies=self._tallies
        )
        table.engine.pull(query, workspace, "pulled", dict.fromkeys(keys, "VARCHAR") | numbers)
        labels = read_labels(workspace, "pulled", model)
        # A class that the model does not know comes after those that it does.
        ordered = dict.fromkeys([*model.labels, *labels.values()])
        self._concepts = {label: place for place, label in enumerate(ordered)}
        workspace.run(
            "CREATE OR REPLACE TABLE patterns AS FROM pulled JOIN (SELECT"
            " unnest($1::VARCHAR[]) AS label, unnest($2::INTEGER[]) AS concept) USING (label)",
            [list(labels), [self._concepts[label] for label in labels.values()]],
        )

    def counts(self, measure: str = "n", without: Sequence[Rule] = ()) -> dict[str | None, Counts]:
        """The counts of each period, as text; all under None if there is no `by`.

        The rows that a rule in `without` matches count for no rule.
        """
        counts: dict[str | None, Counts] = {}
        labels, rules = list(self._concepts), self.model.rules
        totals = f"SELECT period, concept, sum({measure}) FROM patterns GROUP BY ALL"
        for period, concept, n in self.workspace.fetch(totals):
            counts.setdefault(period, Counts()).cases[labels[concept]] = n
            counts[period].tallies = list(self._tallies)
        left = " AND ".join(f"NOT {self._fires(rule)}" for rule in without) or "true"

        def count(rules: Sequence[Rule], words: Sequence[str]) -> list[tuple[Any, ...]]:
            parts = {"words": ", ".join(words), "rules_a_word": RULES_A_WORD}
            firings = load_sql("cases/firings").format(measure=measure, left=left, **parts)
            concepts = [self._concepts[rule.label] for rule in rules]
            return count_firings(self.workspace, firings, concepts) if rules else []

        for period, place, strength, size in count(rules, self.words):
            counts[period].strength[rules[place].id] = strength
            counts[period].domain_size[rules[place].id] = size
        for period, place, strength, size in count(self._tallies, self._tally_words):
            counted = replace(self._tallies[place], strength=strength, domain_size=size)
            counts[period].tallies[place] = counted
        return counts

    def decide(self, rules: Sequence[Rule]) -> None:
        """Make `decisions`, as `pull_decisions` would for a list of some of the model's rules."""
        firsts = (f"WHEN {self._fires(rule)} THEN {line}" for line, rule in enumerate(rules, 1))
        line = f"CASE {' '.join(firsts)} ELSE {len(rules) + 1} END" if rules else "1"
        totals = ", ".join(f"sum({measure}) AS {measure}" for measure in self._measures)
        self.workspace.run(
            f"CREATE OR REPLACE TABLE decisions AS SELECT label, {line} AS line, {totals}"
            " FROM patterns GROUP BY ALL"
        )

    def _fires(self, rule: Rule) -> str:
        word, bit = divmod(self._places[rule.id], RULES_A_WORD)
        return f"({self.words[word]} >> {bit} & 1 = 1)"


def pull_decisions(
    model: RuleModel, table: Table, workspace: Workspace, sums: Mapping[str, Node]
) -> None:
    """Make the workspace's table `decisions`: a table's rows, by the line that decides them.

    Its columns are `label`, `line` (from 1), the number of rows `n`, and the totals of `sums`.
    """
    sums = {**({"n": table.rows()} if table.count else {}), **sums}
    classifier = Classifier.over(table, model, Voting())
    keep = {"label": label_of(model, table), **sums}
    decided = classifier.select({"line": classifier.line()}, table.from_clause(), keep)
    totals = {name: nodes.cast(exp.Sum(this=nodes.column(name)), "BIGINT") for name in sums}
    totals = {"n": nodes.count_rows(), **totals}
    types = {"label": "VARCHAR", "line": "INTEGER"}
    query = nodes.grouped(decided, types, totals)
    table.engine.pull(query, workspace, "decisions", types | dict.fromkeys(totals, "BIGINT"))


def count_decisions(
    model: RuleModel, workspace: Workspace, table: str, period: str = "NULL"
) -> dict[str | None, Counts]:
    """The counts of an ordered model's lines in each period, from a table like `decisions`."""
    labels, lines = read_labels(workspace, table, model), model.lines
    by_period: dict[str | None, Counts] = {}
    for when, text, place, n in workspace.fetch(
        f"SELECT {period}, label, line, sum(n) FROM {table} WHERE label IS NOT NULL GROUP BY ALL"
    ):
        counts, line = by_period.setdefault(when, Counts()), lines[place - 1]
        counts.cases[labels[text]] += n
        counts.domain_size[line.id] += n
        counts.strength[line.id] += n * (labels[text] == line.label)
    return by_period


def count_rules(model: RuleModel, table: Table, workspace: Workspace) -> Counts | None:
    """The counts that a model stores, or None if the table has no labelled row."""
    if not vote_of(model).is_ordered:
        return Firings(model, table, workspace, tallied=True).counts().get(None)
    pull_decisions(model, table, workspace, {})
    return count_decisions(model, workspace, "decisions").get(None)


def with_counts(model: RuleModel, counts: Counts) -> RuleModel:
    classes = (replace(concept, cases=counts.cases[concept.label]) for concept in model.classes)
    return replace(model, classes=tuple(classes), tallies=tuple(counts.tallies)).with_lines(
        replace(rule, strength=counts.strength[rule.id], domain_size=counts.domain_size[rule.id])
        for rule in model.lines
    )
