"""The sum of the votes of the rules that a row matches, as one expression."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

from sqlrules.compiler.matching import Matcher
from sqlrules.model import Condition
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node

type Combine = Callable[[Sequence[Node]], Node]

# SQLite's parser overflows its stack at about a dozen nested CASEs.
_MAX_NESTING = 4
_INT32 = 2**31 - 1


@dataclass(frozen=True)
class Term:
    """`vote` counts where all of `conditions` hold."""

    conditions: tuple[Condition, ...]
    vote: int
    comment: str | None = None


def sum_terms(terms: Sequence[Term], matcher: Matcher, combine: Combine = nodes.total) -> Node:
    """Combine the votes of the terms that hold, or give 0.

    Terms that share a condition are nested under one test of it, so that a row that fails the
    test skips them all. Commented terms are for people to read, and stay one to a line.
    """
    wide = sum(abs(term.vote) for term in terms) > _INT32

    def constant(vote: int) -> Node:
        # Engines add small literals as 32-bit integers, and raise when that overflows.
        return nodes.cast(nodes.number(vote), "BIGINT") if wide else nodes.number(vote)

    def leaf(term: Term) -> Node:
        node = constant(term.vote)
        if term.conditions:
            test = nodes.all_of([matcher.condition(condition) for condition in term.conditions])
            node = nodes.when(test, node, nodes.number(0))
        node.comments = [nodes.comment_text(term.comment)] if term.comment else None
        return node

    def nest(terms: Sequence[Term], depth: int) -> Node:
        parts: list[Node] = []
        for shared, group in _groups(terms) if depth else [(None, terms)]:
            if shared is None:
                parts += map(leaf, group)
            else:
                inner = nest([_without(term, shared) for term in group], depth - 1)
                parts.append(nodes.when(matcher.condition(shared), inner, nodes.number(0)))
        return combine(parts)

    return nest(terms, 0 if any(term.comment for term in terms) else _MAX_NESTING)


def _groups(terms: Sequence[Term]) -> list[tuple[Condition | None, Sequence[Term]]]:
    """Put each term under its most widely shared condition, or under None if it stands alone."""
    uses = Counter(condition for term in terms for condition in term.conditions)
    rank = {condition: index for index, (condition, _) in enumerate(uses.most_common())}
    groups: dict[Condition | None, list[Term]] = {}
    for term in terms:
        groups.setdefault(min(term.conditions, key=rank.__getitem__, default=None), []).append(term)
    alone = groups.pop(None, []) + [group[0] for group in groups.values() if len(group) == 1]
    return [*((shared, group) for shared, group in groups.items() if len(group) > 1), (None, alone)]


def _without(term: Term, shared: Condition) -> Term:
    return replace(term, conditions=tuple(c for c in term.conditions if c != shared))
