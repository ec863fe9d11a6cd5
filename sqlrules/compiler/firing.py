"""Which rules fire on which rows, counted in one pass however many rules there are."""

from collections.abc import Mapping

from sqlglot import exp

from sqlrules.compiler.layers import chain
from sqlrules.compiler.lookups import RULES_A_WORD, Lookups
from sqlrules.compiler.matching import Matcher
from sqlrules.compiler.sums import Term, sum_terms
from sqlrules.engines.table import Table
from sqlrules.model import RuleModel
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node

__all__ = ["RULES_A_WORD", "firing_patterns", "word_names"]


def word_names(model: RuleModel) -> list[str]:
    """Rule i, by its place in the model, is bit i % RULES_A_WORD of word i // RULES_A_WORD."""
    return [f"word{i}" for i in range(-(-len(model.rules) // RULES_A_WORD))]


def firing_patterns(
    model: RuleModel,
    table: Table,
    keys: Mapping[str, Node],
    sums: Mapping[str, Node] | None = None,
    *,
    by_blocks: bool = True,
    stand_ins: bool = False,
) -> exp.Select:
    """Group the rows by `keys` and by the set of rules that they match.

    The columns are the keys, `word_names`, the number of rows `n`, and then the totals of `sums`.
    Keys and sums are expressions over `table.operands`. With `stand_ins`, rules match as they do
    in classification; without, they match the rows' own values, as their predicates do.
    """
    sums = {**({"n": table.rows()} if table.count else {}), **(sums or {})}
    attributes = (*model.used_attributes, model.target)
    columns = {attribute.name: table.column(attribute.name) for attribute in attributes}
    matcher = Matcher(
        model, columns, table.operands, prefix="sr__", by_blocks=by_blocks, stand_ins=stand_ins
    )
    words: dict[str, Node] = {}
    lookups = Lookups.if_faster(model.rules, matcher)
    for index, word in enumerate(word_names(model)):
        rules = model.rules[index * RULES_A_WORD : (index + 1) * RULES_A_WORD]
        terms = [Term(rule.conditions, 1 << bit) for bit, rule in enumerate(rules)]
        words[word] = nodes.column(lookups.words[index]) if lookups else sum_terms(terms, matcher)
    matching = lookups.steps() if lookups else []
    steps = [*matcher.steps(), *matching]
    fired = chain(steps, words, table.engine.dialect, table.from_clause(), {**keys, **sums})
    totals = {name: nodes.cast(exp.Sum(this=nodes.column(name)), "BIGINT") for name in sums}
    return nodes.select(
        [*map(nodes.column, (*keys, *words)), *nodes.aliased({"n": nodes.count_rows(), **totals})],
        nodes.subquery(fired, "fired"),
        group_by=[nodes.column(name) for name in (*keys, *words)],
    )
