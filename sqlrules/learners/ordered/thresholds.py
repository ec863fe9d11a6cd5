"""What a row gains from a rule of a list, for placing its thresholds on the whole table."""

from sqlrules.cases.thresholds import Judge, has_class
from sqlrules.compiler.matching import Matcher
from sqlrules.model import Rule, RuleModel, Value
from sqlrules.model.lists import rate
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node


def judge_by_line(model: RuleModel, matcher: Matcher) -> Judge:
    """A row gains by the rate of one class on the rule's line, against the one that it falls to."""
    names = [f"matches{rule.id}" for rule in model.rules]
    tests = [nodes.all_of(list(map(matcher.condition, rule.conditions))) for rule in model.rules]
    shares = {concept.label: concept.cases / model.cases for concept in model.classes}

    def chance(line: Rule, label: Value) -> Node:
        smoothed = ((rate(line, label) or 0) * line.domain_size + 0.5) / (line.domain_size + 1)
        return nodes.cast(nodes.number(f"{min(smoothed, 1 - 1e-12):.17e}"), "DOUBLE")

    def cells(rule: Rule) -> dict[str, Node]:
        label = max(shares, key=lambda label: (rate(rule, label) or 0) / shares[label])
        # A row that an earlier rule takes gains nothing.
        branches = [
            (nodes.template(f"{name} = 1"), chance(line, label) if line.id > rule.id else null())
            for name, line in zip(names, model.rules, strict=True)
            if line.id != rule.id
        ]
        return {
            "hit": has_class(label, matcher.operands.dialect),
            "own": chance(rule, label),
            "other": nodes.case(branches, chance(model.lines[-1], label)),
        }

    def null() -> Node:
        return nodes.template("CAST(NULL AS DOUBLE)")

    gain = "CASE WHEN hit = 1 THEN LN(own / other) ELSE LN((1 - own) / (1 - other)) END"
    return Judge(dict(zip(names, map(nodes.one_if, tests), strict=True)), {}, cells, gain)
