"""Whether a value is one of many constants, at a cost that hardly grows with their number.

Other engines hash or index an `IN` list. DuckDB either compares each row with every constant, or
makes a join of it, which shuffles the rows. A cast to an ENUM is no way out, because each value
outside the list costs as much as the list is long. So there the sorted constants are cut into
pages, a tree of comparisons finds the page, and only that page is scanned.
"""

from collections.abc import Callable, Sequence
from itertools import batched
from math import isqrt
from typing import Any

from sqlglot import exp

from sqlrules.syntax import nodes
from sqlrules.syntax.bins import search
from sqlrules.syntax.dialects import Dialect
from sqlrules.syntax.nodes import Node

# DuckDB makes no join of an `IN` list this short.
SHORT_LIST = 4

_SMALLEST_PAGE = 32
_LONGEST_CASE = 64
_BRANCHES = 6
_SEPARATORS = "|;~^\x1f"


class Constants:
    """A set of values of one kind, each of which `spell` makes a constant of."""

    def __init__(
        self,
        values: Sequence[Any],
        spell: Callable[[Any], Node],
        dialect: Dialect,
        *,
        longest_list: float = SHORT_LIST,
    ) -> None:
        """Up to `longest_list` values are a plain `IN` list everywhere, for people to read."""
        self._values = values
        self._spell = spell
        self._plain = dialect.name != "duckdb" or len(values) <= longest_list
        self._width = max(_SMALLEST_PAGE, isqrt(len(values)))
        self._pages = [] if self._plain else list(batched(sorted(values), self._width))

    def hold(self, value: Node) -> Node:
        """True where the value is one of them, and otherwise false or NULL."""
        if self._plain:
            return nodes.is_in(value, list(map(self._spell, self._values)))
        return exp.GT(this=self._place_in(self.page(value), value), expression=nodes.number(0))

    def lack(self, value: Node) -> Node:
        """True where the value is neither one of them nor NULL."""
        if len(self._values) == 1:
            return exp.NEQ(this=value, expression=self._spell(self._values[0]))
        absent = nodes.negate(self.hold(value))
        if self._plain:
            return absent
        return nodes.all_of([nodes.is_given(value.copy()), absent])

    def page(self, value: Node) -> Node:
        """The number, from 1, of the only page that can hold the value."""
        firsts = [self._spell(page[0]) for page in self._pages[1:]]
        return search(value, firsts, lambda i: nodes.number(i + 1), below=exp.LT, ways=_BRANCHES)

    def place(self, page: Node, value: Node) -> Node:
        """The value's place among the sorted constants, from 1, or else 0; given its `page`."""
        found = exp.Nullif(this=self._place_in(page.copy(), value), expression=nodes.number(0))
        before = nodes.template(f"($page - 1) * {self._width}", page=page)
        return exp.Coalesce(this=nodes.total([before, found]), expressions=[nodes.number(0)])

    def _place_in(self, page: Node, value: Node) -> Node:
        first, *others = lists = list(map(self._list, self._pages))
        listed = nodes.call("LIST_EXTRACT", exp.Array(expressions=lists), page) if others else first
        place = nodes.call("LIST_POSITION", listed, value)
        return exp.Coalesce(this=place, expressions=[nodes.number(0)])

    def _list(self, page: Sequence[Any]) -> Node:
        if len(self._pages) > 1 and isinstance(page[0], str):
            # As one string, a page is far faster to write and to parse.
            for separator in _SEPARATORS:
                if not any(separator in text for text in page):
                    joined = nodes.string(separator.join(page))
                    return nodes.call("STRING_SPLIT", joined, nodes.string(separator))
        return exp.Array(expressions=list(map(self._spell, page)))


def look_up(value: Node, pairs: Sequence[tuple[Node, Node]], otherwise: Node) -> Node:
    """`CASE value WHEN key THEN answer …`, for ascending keys and answers that are not NULL.

    Every engine tries the branches in turn, so many of them are cut into pages.
    """
    if len(pairs) <= _LONGEST_CASE:
        return nodes.case(pairs, otherwise, of=value)
    # One level of search only, because SQLite limits how deeply expressions nest.
    pages = list(batched(pairs, max(_LONGEST_CASE, isqrt(len(pairs)))))
    firsts = [page[0][0].copy() for page in pages[1:]]
    cases = [nodes.case(page, of=value.copy()) for page in pages]
    found = search(value, firsts, cases.__getitem__, below=exp.LT, ways=len(pages))
    return exp.Coalesce(this=found, expressions=[otherwise])
