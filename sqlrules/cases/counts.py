"""Counts each rule on a table, in one pass."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from sqlglot import exp

from sqlrules.compiler.firing import RULES_A_WORD, firing_patterns, word_names
from sqlrules.engines.table import Table
from sqlrules.engines.workspace import Workspace
from sqlrules.errors import InputError
from sqlrules.model import RuleModel, Value, parse_value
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


def count_rules(
    model: RuleModel, table: Table, workspace: Workspace, by: Node | None = None
) -> dict[str | None, Counts]:
    """The counts of each value of `by`, as text; all under None if there is no `by`."""
    keys = {"period": period_of(by), "label": label_of(model, table)}
    types = dict.fromkeys(keys, "VARCHAR") | dict.fromkeys([*word_names(model), "n"], "BIGINT")
    table.engine.pull(firing_patterns(model, table, keys), workspace, "patterns", types)
    workspace.run("DELETE FROM patterns WHERE label IS NULL")
    labels = read_labels(workspace, "patterns", model)

    counts: dict[str | None, Counts] = {}
    for period, text, n in workspace.fetch(
        "SELECT period, label, sum(n) FROM patterns GROUP BY ALL"
    ):
        counts.setdefault(period, Counts()).cases[labels[text]] += n
    if model.rules and counts:
        index = {label: k for k, label in enumerate(model.labels)}
        parameters: Any = {
            "labels": list(labels),
            "classes": [index.get(label, -1) for label in labels.values()],
            "rule_classes": [index[rule.label] for rule in model.rules],
            "rules_a_word": RULES_A_WORD,
        }
        rows = workspace.fetch(load_sql("cases/rule_counts"), parameters)
        for period, place, strength, domain_size in rows:
            counts[period].strength[model.rules[place].id] = strength
            counts[period].domain_size[model.rules[place].id] = domain_size
    return counts
