"""The constant at a row's place in a list."""

from collections.abc import Callable, Mapping, Sequence
from statistics import mode

from sqlglot import exp

from sqlrules.syntax import nodes
from sqlrules.syntax.bins import element, table_of
from sqlrules.syntax.dialects import Dialect
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.sets import look_up

_SHORT_CASE = 8  # up to this many branches cost no more than an array, and read better


def pick(
    place: Node, values: Sequence[int], spell: Callable[[int], Node], dialect: Dialect
) -> Node:
    """What `spell` gives for `values[place - 1]`."""
    if _by_array(values, dialect) and len({*values}) <= _SHORT_CASE:
        others = {value: spell(value) for value in sorted({*values})}
        usual = others.pop(mode(values))
        return pick_or(pick_number(place, values, "INTEGER", dialect), others, usual)
    usual, others = _apart(values, spell)
    return pick_or(place, others, usual)


def _by_array(values: Sequence[float], dialect: Dialect) -> bool:
    return dialect.number_arrays and len(values) > _SHORT_CASE


def _apart[T](values: Sequence[T], spell: Callable[[T], Node]) -> tuple[Node, dict[int, Node]]:
    """The commonest value, which needs no branch, and the others by their places."""
    usual = mode(values)
    return spell(usual), {i: spell(value) for i, value in enumerate(values, 1) if value != usual}


def pick_or(place: Node, constants: Mapping[int, Node], otherwise: Node) -> Node:
    """The constant of that place, among ascending places."""
    return look_up(place, [(nodes.number(i), node) for i, node in constants.items()], otherwise)


def pick_number(place: Node, values: Sequence[float], type_name: str, dialect: Dialect) -> Node:
    """`values[place - 1]`, in one step where the dialect can index a constant list."""
    if dialect.constant_lists:
        return element(table_of(values, type_name), place)
    if _by_array(values, dialect):
        array = nodes.cast(nodes.string(f"{{{','.join(map(repr, values))}}}"), f"{type_name}[]")
        return exp.Bracket(this=exp.Paren(this=array), expressions=[place], offset=1)
    usual, others = _apart(values, number)
    # PostgreSQL would convert a decimal on every row. One typed branch types them all.
    return pick_or(place, others, nodes.cast(usual, type_name))


def number(value: float) -> Node:
    """With an exponent, a fraction is a double and not a decimal, whose digits are limited."""
    text = repr(value)
    return nodes.number(text if isinstance(value, int) or "e" in text else f"{text}e0")
