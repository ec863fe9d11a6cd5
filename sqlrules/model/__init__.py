"""What a model is. Nothing here knows about an engine or about SQL generation."""

from sqlrules.model.rules import (
    Attribute,
    Comparison,
    Concept,
    Condition,
    Missing,
    Operator,
    Origin,
    Outcome,
    Rule,
    RuleModel,
    StandIn,
)
from sqlrules.model.values import Kind, Value, format_value, kind_of, parse_value

__all__ = [
    "Attribute",
    "Comparison",
    "Concept",
    "Condition",
    "Kind",
    "Missing",
    "Operator",
    "Origin",
    "Outcome",
    "Rule",
    "RuleModel",
    "StandIn",
    "Value",
    "format_value",
    "kind_of",
    "parse_value",
]
