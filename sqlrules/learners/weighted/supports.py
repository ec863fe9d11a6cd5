"""An unfinished model's supports on the table's engine, for the passes that it steers."""

from collections.abc import Sequence

from sqlrules.cases.thresholds import Judge, has_class
from sqlrules.compiler.matching import Matcher
from sqlrules.compiler.sums import Term, sum_terms
from sqlrules.model import Rule, RuleModel
from sqlrules.model.rules import WEIGHT_SCALE
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node

# As in margins.sql.
_GAIN = (
    "hit * weight + CASE WHEN inside = 1 THEN LN(1 + odds / total * (EXP(-weight) - 1))"
    " ELSE -LN(1 + odds / total * (EXP(weight) - 1)) END"
)


def judge_by_vote(model: RuleModel, matcher: Matcher) -> Judge:
    """A row gains the log-likelihood that a rule's vote adds."""
    sums = supports(model, matcher)
    by_class = odds(list(sums))

    def cells(rule: Rule) -> dict[str, Node]:
        weight = min(rule.vote / WEIGHT_SCALE, 25)
        return {
            "hit": has_class(rule.label, matcher.operands.dialect),
            "odds": by_class[model.labels.index(rule.label)].copy(),
            "weight": nodes.cast(nodes.number(f"{weight:e}"), "DOUBLE"),
        }

    return Judge(sums, {"total": nodes.total([each.copy() for each in by_class])}, cells, _GAIN)


def supports(model: RuleModel, matcher: Matcher) -> dict[str, Node]:
    """Each class's support, under a name for its column."""
    terms = {concept.label: [Term((), concept.base)] for concept in model.classes}
    for rule in model.rules:
        terms[rule.label].append(Term(rule.conditions, rule.vote))
    return {f"s{k}": sum_terms(own, matcher) for k, own in enumerate(terms.values())}


def odds(supports: Sequence[str]) -> list[Node]:
    """Each class's odds against the likeliest, from the columns that hold the supports."""
    # PostgreSQL raises where EXP underflows.
    ratio = f"EXP(GREATEST(CAST($support - $top AS DOUBLE) / {WEIGHT_SCALE}, -30))"
    top = nodes.greatest(list(map(nodes.column, supports)))
    return [nodes.template(ratio, support=nodes.column(name), top=top) for name in supports]
