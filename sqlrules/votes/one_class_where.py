"""A one-class model as one bare condition, which selects the rows that it flags."""

from sqlrules.compiler.plain import NEVER, PlainTests, chained
from sqlrules.listener import Listener
from sqlrules.model import Rule
from sqlrules.model.votes import Vote
from sqlrules.syntax.dialects import Dialect


def where_sql(vote: Vote, dialect: Dialect, listener: Listener) -> str:
    tests, rules = PlainTests(vote.model, dialect), vote.model.rules
    if not rules:
        listener.doubt("the model has no rules, so the condition selects no row")
        return NEVER
    if len(rules) == 1:
        return tests.premise(rules[0])
    # In brackets, so that it can follow an AND.
    return chained([_bracketed(r, tests.premise(r)) for r in rules], "(\n  {}\n)", "\n  OR ")


def _bracketed(rule: Rule, premise: str) -> str:
    """AND binds more tightly than OR, so these brackets are only for the reader."""
    is_one_test = len(rule.conditions) == 1 and (" AND " not in premise or premise[0] == "(")
    return premise if is_one_test else f"({premise})"
