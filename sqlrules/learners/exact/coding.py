"""The one pass that turns a table's rows into coded cases, on the table's own engine.

Each attribute owns a range of codes: lost, `*`, a `-` for each class, and then its bins.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from sqlglot import exp

from sqlrules.cases.profile import Training
from sqlrules.learners.exact.scales import Scale
from sqlrules.model import Attribute, Kind, Missing, Value, format_value
from sqlrules.model.values import ATTRIBUTE_CONCEPT, DO_NOT_CARE
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.operands import literal

# A CASE costs time for each value, to build and to plan, and a rank costs a sort of the rows.
_ALWAYS_A_CASE = 64
_LARGEST_CASE = 2_000
_ROWS_A_BRANCH = 100


@dataclass(frozen=True)
class Coding:
    """An attribute's codes."""

    number: int  # its place in a case's list of codes, from 1
    scale: Scale
    lost: int  # `*` follows it, and then the `-` of the first class
    first_value: int

    @property
    def attribute(self) -> Attribute:
        return self.scale.attribute

    @property
    def column(self) -> str:
        return f"a{self.number}"


def assign_codes(training: Training, scales: Sequence[Scale], missing: Missing) -> list[Coding]:
    codings, lost = [], 1
    for number, scale in enumerate(scales, 1):
        marked = mark_of(training, scale.attribute, missing) is not None
        first_value = lost + 2 + (len(training.classes) if marked else 0)
        codings.append(Coding(number, scale, lost, first_value))
        lost = first_value + scale.bins
    return codings


def mark_of(training: Training, attribute: Attribute, missing: Missing) -> Node | None:
    return training.table.operands.mark(training.table.column(attribute.name), missing)


def coded_cases(training: Training, codings: Sequence[Coding], missing: Missing) -> Node:
    """A query of the class, the number of equal rows, and the code of each attribute."""
    inputs = {"label": training.label(), "n": training.table.rows()}
    keys = {"class": _class_code(training)}
    outputs: list[Node] = [nodes.column("class"), nodes.column("n")]
    for coding in codings:
        name, value = coding.column, f"v{coding.number}"
        inputs[value] = training.value(coding.attribute)
        absent = nodes.number(coding.lost)
        if (mark := mark_of(training, coding.attribute, missing)) is not None:
            inputs[f"m{coding.number}"] = mark
            marks = [(DO_NOT_CARE, coding.lost + 1), (ATTRIBUTE_CONCEPT, coding.lost + 2)]
            branches = [(nodes.string(text), nodes.number(code)) for text, code in marks]
            absent = nodes.case(branches, absent, of=nodes.column(f"m{coding.number}"))
        is_absent = nodes.is_null(nodes.column(value))
        if (looked_up := _look_up(training, coding, value)) is not None:
            keys[name] = nodes.when(is_absent, absent, looked_up)
            code: Node = nodes.column(name)
        else:
            keys[name], keys[value] = nodes.when(is_absent, absent), nodes.column(value)
            code = nodes.template(
                "COALESCE($absent, DENSE_RANK() OVER (ORDER BY $value NULLS LAST) + $before)",
                absent=nodes.column(name),
                value=nodes.column(value),
                before=nodes.number(coding.first_value - 1),
            )
        if mark is not None:
            code = nodes.template(
                "$code + CASE WHEN $key = $dash THEN $concept ELSE 0 END",
                code=code,
                key=nodes.column(name),
                dash=nodes.number(coding.lost + 2),
                concept=nodes.column("class"),
            )
        outputs += nodes.aliased({name: nodes.cast(code, "INTEGER")})
    read = training.table.engine.dialect.fence(training.table.select(nodes.aliased(inputs)))
    coded = nodes.select([*nodes.aliased(keys), nodes.column("n")], nodes.subquery(read, "inputs"))
    collapsed = nodes.select(
        [*map(nodes.column, keys), *nodes.aliased({"n": nodes.template("CAST(SUM(n) AS BIGINT)")})],
        nodes.subquery(coded, "coded"),
        group_by=[nodes.column(key) for key in keys],
    )
    return nodes.select(outputs, nodes.subquery(collapsed, "collapsed"))


def _look_up(training: Training, coding: Coding, value: str) -> Node | None:
    """A given value's code from constants, or None where ranking the rows is cheaper."""
    scale, kind = coding.scale, coding.attribute.kind
    if scale.bins < scale.distinct:
        return _bin_code(training, coding, value)
    if scale.bins > _LARGEST_CASE:
        return None
    if scale.bins <= max(_ALWAYS_A_CASE, training.rows // _ROWS_A_BRANCH):
        return _bin_code(training, coding, value)
    if not kind.is_number or training.table.engine.dialect_name != "duckdb":
        return None
    # Each rank sorts every column, which is slow on a wide table. A list is one cheap constant.
    values = nodes.string(f"[{', '.join(map(format_value, scale.lows))}]")
    element = "DOUBLE" if kind is Kind.FLOAT else coding.attribute.type
    arguments = [nodes.cast(values, f"{element}[]"), nodes.column(value)]
    position = exp.Anonymous(this="list_position", expressions=arguments)
    return nodes.total([position, nodes.number(coding.first_value - 1)])


def _class_code(training: Training) -> Node:
    dialect = training.table.engine.dialect
    branches = [
        (literal(concept.label, dialect), nodes.number(index))
        for index, concept in enumerate(training.classes[:-1])
    ]
    return nodes.case(branches, nodes.number(len(branches)), of=nodes.column("label"))


def _bin_code(training: Training, coding: Coding, value: str) -> Node:
    scale, dialect = coding.scale, training.table.engine.dialect
    double = scale.attribute.kind in (Kind.FLOAT, Kind.DOUBLE)

    def at_most(index: int) -> Node:
        # An engine may read a double's digits one bit off, which a midpoint forgives.
        bound: Value = scale.cut_after(index)[0] if double else scale.highs[index]
        return exp.LTE(this=nodes.column(value), expression=literal(bound, dialect))

    return _search_tree(0, scale.bins - 1, at_most, coding.first_value)


def _search_tree(low: int, high: int, at_most: Callable[[int], Node], first_code: int) -> Node:
    if low == high:
        return nodes.number(first_code + low)
    middle = (low + high) // 2
    return nodes.when(
        at_most(middle),
        _search_tree(low, middle, at_most, first_code),
        _search_tree(middle + 1, high, at_most, first_code),
    )
