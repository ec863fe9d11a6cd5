"""A kept rule's test, worded as its author worded it.

A stored model may come from anywhere, so its text is never passed on. It is parsed again, and a
comparison is used only if it gives one of the rule's conditions. Its name and its constants are
then written from nodes.
"""

from contextlib import suppress
from dataclasses import replace

from sqlglot import exp

from sqlrules.errors import SqlRulesError
from sqlrules.listener import Listener
from sqlrules.model import Attribute, Condition, Kind, Rule, RuleModel, Value
from sqlrules.model.column import match_name
from sqlrules.syntax import nodes
from sqlrules.syntax.kept_terms import SIGNS, Term, read_terms
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.plain import LONGEST_DECIMAL, PlainSpelling

# The engines that rules are learned on, and so the dialects that they can have been written in.
_ENGINES = ("duckdb", "postgres", "sqlite", "spark")


def as_written(rule: Rule, model: RuleModel, spelling: PlainSpelling) -> dict[Condition, str]:
    """The test for each of the rule's conditions whose wording is right in this dialect."""
    terms = [
        t for t in _terms(rule, model, spelling.dialect.name) if t.condition in rule.conditions
    ]
    tests = {t.condition: _test(t, model.attribute[t.condition.attribute], spelling) for t in terms}
    return {condition: test for condition, test in tests.items() if test}


def with_true_wording(model: RuleModel, listener: Listener) -> RuleModel:
    """A kept rule whose text was edited to say something else is an ordinary one."""

    def checked(rule: Rule) -> Rule:
        readings = ({t.condition for t in _terms(rule, model, engine)} for engine in _ENGINES)
        if not rule.kept or {*rule.conditions} in readings:
            return rule
        listener.doubt(
            f'rule {rule.id} is no longer kept, as "{rule.kept}" is not what it tests; '
            "to change a rule, edit its conditions"
        )
        return replace(rule, kept="")

    return replace(model, rules=tuple(map(checked, model.rules)))


def _terms(rule: Rule, model: RuleModel, engine: str) -> list[Term]:
    def attribute(name: str) -> Attribute:
        return model.attribute[match_name(name, model.attribute, "column", "the model")]

    for grammar in dict.fromkeys((engine, *_ENGINES)):
        with suppress(SqlRulesError):
            return read_terms(rule.kept, attribute, grammar, engine)
    return []


def _test(term: Term, attribute: Attribute, spelling: PlainSpelling) -> str | None:
    node, is_engine = term.node, spelling.dialect.name in _ENGINES
    # Engines differ on `=` with a FLOAT, and Oracle's '' is NULL.
    is_float_set = attribute.kind is Kind.FLOAT and isinstance(node, exp.In | exp.EQ | exp.NEQ)
    if attribute.untidy or is_float_set or any(value == "" for _, value in term.constants):
        return None

    def constant(written: Node, value: Value) -> str:
        if attribute.kind.is_number and written.is_number:
            number = written.sql(comments=False)
            if attribute.kind is not Kind.DOUBLE or len(number) <= LONGEST_DECIMAL:
                return number
        if is_engine and attribute.kind is Kind.DATE and written.is_string:
            return spelling.dialect.render(nodes.string(str(value)))
        return spelling.constant(value, attribute)

    name, constants = spelling.column(attribute), [constant(*pair) for pair in term.constants]
    negation = "NOT " if term.negated else ""
    if isinstance(node, exp.In):
        return f"{name} {negation}IN ({', '.join(constants)})"
    if isinstance(node, exp.Between):
        return f"{name} BETWEEN {' AND '.join(constants)}"
    if isinstance(node, exp.Column) and attribute.kind is Kind.BOOLEAN and is_engine:
        return f"{negation}{name}"
    if type(node) not in SIGNS or term.negated:
        return None
    left, right = (name, *constants) if node.this.find(exp.Column) else (*constants, name)
    return f"{left} {SIGNS[type(node)]} {right}"
