"""The constant at a row's place in a list."""

from collections.abc import Callable, Mapping, Sequence
from statistics import mode

from sqlrules.syntax import nodes
from sqlrules.syntax.bins import element, table_of
from sqlrules.syntax.dialects import Dialect
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.sets import look_up


def pick[T](place: Node, values: Sequence[T], spell: Callable[[T], Node]) -> Node:
    """`values[place - 1]` in any dialect. The commonest value needs no branch."""
    usual, others = _apart(values, spell)
    return pick_or(place, others, usual)


def _apart[T](values: Sequence[T], spell: Callable[[T], Node]) -> tuple[Node, dict[int, Node]]:
    usual = mode(values)
    return spell(usual), {i: spell(value) for i, value in enumerate(values, 1) if value != usual}


def pick_or(place: Node, constants: Mapping[int, Node], otherwise: Node) -> Node:
    """The constant of that place, among ascending places."""
    return look_up(place, [(nodes.number(i), node) for i, node in constants.items()], otherwise)


def pick_number(place: Node, values: Sequence[float], type_name: str, dialect: Dialect) -> Node:
    """As `pick`, but in one step where the dialect can index a constant list."""
    if dialect.constant_lists:
        return element(table_of(values, type_name), place)
    usual, others = _apart(values, number)
    # PostgreSQL would convert a decimal on every row. One typed branch types them all.
    return pick_or(place, others, nodes.cast(usual, type_name))


def number(value: float) -> Node:
    """With an exponent, a fraction is a double and not a decimal, whose digits are limited."""
    text = repr(value)
    return nodes.number(text if isinstance(value, int) or "e" in text else f"{text}e0")
