"""Rules in words."""

import re

from sqlrules.model.rules import (
    LOWER_BOUNDS,
    UPPER_BOUNDS,
    Condition,
    Operator,
    Rule,
    RuleModel,
    StandIn,
)
from sqlrules.model.values import NUMBER, Value, format_value

_SIGNS = "<>=≤≥≠"
_WORD = rf"[^\s,'(){_SIGNS}]+"
_PLAIN = re.compile(rf'(?!"){_WORD}( {_WORD})*')
_KEYWORDS = re.compile(r"(^| )(and|or|then|else|null|missing)( |$)", re.IGNORECASE)
# A name may hold more than a value, as in `width (cm)`, since no list is made of names.
_MISLEADING_NAME = re.compile(
    rf"[{_SIGNS}]|(^|\s)(and|or|then|else)(\s|$)|^(if|not)\s|\snot$|!$"
    rf"|^[\s'\"(]|\s$|^({NUMBER})?$",
    re.IGNORECASE,
)
_MIRRORED = {Operator.GE: "<=", Operator.GT: "<"}


def value_text(value: Value) -> str:
    """A value, quoted only where it could be taken for part of the rule around it."""
    text = format_value(value)
    if _PLAIN.fullmatch(text) and not _KEYWORDS.search(text):
        return text
    return "'" + text.replace("'", "''") + "'"


def name_text(name: str) -> str:
    """A column's name, quoted only where it could be taken for a value or for part of the rule."""
    if _MISLEADING_NAME.search(name) or name.count("(") != name.count(")"):
        return '"' + name.replace('"', '""') + '"'
    return name


def condition_text(condition: Condition) -> str:
    name = name_text(condition.attribute)
    first, *others = condition.comparisons
    if not others and first.value is not None:
        return f"{name} {first.operator} {value_text(first.value)}"
    lower = [c for c in condition.comparisons if c.operator in LOWER_BOUNDS]
    upper = [c for c in condition.comparisons if c.operator in UPPER_BOUNDS]
    limits = [value_text(value) for value in condition.values(*LOWER_BOUNDS)]
    limits += [value_text(value) for value in condition.values(*UPPER_BOUNDS)]
    if [c.operator for c in lower + upper] == [Operator.GE, Operator.LE] and limits[0] == limits[1]:
        parts = [f"{name} = {limits[0]}"]
    elif len(lower) == len(upper) == 1:
        left = f"{limits[0]} {_MIRRORED[lower[0].operator]}"
        parts = [f"{left} {name} {upper[0].operator} {limits[1]}"]
    else:
        parts = [f"{name} {c.operator} {v}" for c, v in zip(lower + upper, limits, strict=True)]
    for operator, word in ((Operator.EQ, "in"), (Operator.NE, "not in")):
        values = [value_text(value) for value in condition.values(operator)]
        if len(values) == 1:
            parts.append(f"{name} {operator} {values[0]}")
        elif values:
            parts.append(f"{name} {word} ({', '.join(values)})")
    if condition.has(Operator.IS_NOT_NULL):
        parts.append(f"{name} is not missing")
    text = " AND ".join(parts)
    if condition.has(Operator.IS_NULL):
        return f"({text} OR {name} is missing)" if text else f"{name} is missing"
    return text


def premise_text(rule: Rule) -> str:
    return rule.kept or " AND ".join(map(condition_text, rule.conditions)) or "always"


def conclusion_text(model: RuleModel, label: Value) -> str:
    return f"{name_text(model.target.name)} = {value_text(label)}"


def rule_text(model: RuleModel, rule: Rule) -> str:
    conclusion = conclusion_text(model, rule.label)
    if not rule.conditions:
        return f"ALWAYS {conclusion}"
    return f"IF {premise_text(model.as_read(rule))} THEN {conclusion}"


def counted(count: int, noun: str, plural: str = "") -> str:
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"


def summary_text(model: RuleModel) -> str:
    size = f"{counted(len(model.rules), 'rule')}, {counted(model.condition_count, 'condition')}"
    return f"{model.algorithm}: {size}"


def stand_in_text(stand_in: StandIn | None) -> str:
    """A stand-in, and the values that it takes the place of."""
    if stand_in is None:
        return "none"
    uses = ["missing"] if stand_in.for_missing else []
    uses += [f"outside the {len(stand_in.seen):,} seen"] if stand_in.seen else []
    return f"{value_text(stand_in.value)} (if {' or '.join(uses)})" if uses else "none needed"


def stand_ins_text(model: RuleModel) -> str:
    """Every stand-in that a row could be given, as a reader needs each to follow the rules."""
    named = [
        f"{name_text(name)} = {value_text(stand_in.value)}"
        for name, stand_in in model.stand_ins.items()
        if stand_in.applies
    ]
    return f"Stand-ins for unknown values: {', '.join(named)}" if named else ""
