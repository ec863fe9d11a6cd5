"""Words and figures for the lines of an ordered list."""

from sqlrules.model.rules import Rule, RuleModel
from sqlrules.model.text import conclusion_text, value_text
from sqlrules.model.values import Value
from sqlrules.printing import first_few

_CLASSES_NAMED = 5


def line_name(model: RuleModel, line: Rule) -> str:
    return "the last line" if line is model.last_line else f"rule {line.id}"


def rate(line: Rule, label: Value) -> float | None:
    """The share of a line's rows that have the class."""
    if label == line.label:
        return line.precision
    if not (line.outcome and line.domain_size):
        return None
    return line.outcome.cases.get(label, 0) / line.domain_size


def concentration(model: RuleModel, label: Value) -> float:
    """How unevenly the lines hold a class: its mean lift on its own rows, which is at least 1."""
    held = [(line.domain_size, rate(line, label) or 0) for line in model.lines]
    rows, cases = sum(n for n, _ in held), sum(n * share for n, share in held)
    return rows * sum(n * share**2 for n, share in held) / cases**2 if cases else 1


def unpredicted(model: RuleModel) -> list[Value]:
    """The classes that have rows, and that no line answers."""
    answered = {line.label for line in model.lines}
    return [c.label for c in model.classes if c.cases and c.label not in answered]


def unpredicted_note(model: RuleModel, *, balanced: bool) -> str:
    """A clause that says which classes are never predicted; empty if all are, or with no rule."""
    labels = unpredicted(model)
    if not (labels and model.rules):
        return ""
    if len(labels) == 1:
        fact = f"{conclusion_text(model, labels[0])} is never predicted"
    else:
        named = first_few(list(map(value_text, labels)), _CLASSES_NAMED)
        fact = f"{len(labels):,} classes are never predicted ({named})"
    if balanced:
        return fact
    return f"{fact}; --balanced would predict a rare class where it is concentrated"
