"""A one-class model as one bare condition, which selects the rows that it flags."""

from collections.abc import Sequence
from itertools import batched

from sqlrules.compiler.plain import NEVER, PlainTests
from sqlrules.listener import Listener
from sqlrules.model import Rule
from sqlrules.model.votes import Vote
from sqlrules.syntax.dialects import Dialect

_LONGEST_OR = 200  # SQLite refuses an expression that is 1,000 deep, and each OR is a level


def where_sql(vote: Vote, dialect: Dialect, listener: Listener) -> str:
    tests, rules = PlainTests(vote.model, dialect), vote.model.rules
    if not rules:
        listener.doubt("the model has no rules, so the condition selects no row")
        return NEVER
    if len(rules) == 1:
        return tests.premise(rules[0])
    return _any_of([_bracketed(rule, tests.premise(rule)) for rule in rules])


def _bracketed(rule: Rule, premise: str) -> str:
    """AND binds more tightly than OR, so these brackets are only for the reader."""
    is_one_test = len(rule.conditions) == 1 and (" AND " not in premise or premise[0] == "(")
    return premise if is_one_test else f"({premise})"


def _any_of(tests: Sequence[str]) -> str:
    """In brackets, so that it can follow an AND."""
    if len(tests) > _LONGEST_OR:
        return _any_of([_any_of(some) for some in batched(tests, _LONGEST_OR)])
    return "(\n  " + "\n  OR ".join(tests) + "\n)"
