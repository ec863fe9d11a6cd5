"""The one pass that turns a table's rows into coded cases, on the table's own engine.

Each attribute owns a range of codes: lost, `*`, a `-` for each class, and then its bins.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlrules.cases.profile import Training
from sqlrules.cases.scales import Scale
from sqlrules.model import Attribute, Missing
from sqlrules.model.values import ATTRIBUTE_CONCEPT, DO_NOT_CARE
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node

# A CASE costs time for each value, to build and to plan, and a rank costs a sort of the rows.
_ALWAYS_A_CASE = 64
_LARGEST_CASE = 2_000
_ROWS_A_BRANCH = 100


@dataclass(frozen=True)
class Coding:
    """An attribute's codes."""

    number: int  # its place in a case's list of codes, from 1
    attribute: Attribute
    scale: Scale
    lost: int  # `*` follows it, and then the `-` of the first class
    first_value: int

    @property
    def column(self) -> str:
        return f"a{self.number}"

    def pair_order(self) -> list[int]:
        """The bins of a symbolic attribute: in declared order, else ascending."""
        declared = {level: place for place, level in enumerate(self.attribute.levels)}
        keys = [(declared.get(value, len(declared)), value) for value in self.scale.lows]
        return sorted(range(self.scale.bins), key=keys.__getitem__)


def assign_codes(training: Training, scales: Sequence[Scale], missing: Missing) -> list[Coding]:
    codings, lost = [], 1
    for number, (attribute, scale) in enumerate(zip(training.attributes, scales, strict=True), 1):
        marked = training.mark(attribute, missing) is not None
        first_value = lost + 2 + (len(training.classes) if marked else 0)
        codings.append(Coding(number, attribute, scale, lost, first_value))
        lost = first_value + scale.bins
    return codings


def coded_cases(training: Training, codings: Sequence[Coding], missing: Missing) -> Node:
    """A query of the class, the number of equal rows, and the code of each attribute."""
    inputs = {"label": training.label(), "n": training.table.rows()}
    keys = {"class": training.of_class(range(len(training.classes)), nodes.column("label"))}
    outputs: list[Node] = [nodes.column("class"), nodes.column("n")]
    for coding in codings:
        name, value = coding.column, f"v{coding.number}"
        inputs[value] = training.value(coding.attribute)
        absent = nodes.number(coding.lost)
        if (mark := training.mark(coding.attribute, missing)) is not None:
            inputs[f"m{coding.number}"] = mark
            marks = [(DO_NOT_CARE, coding.lost + 1), (ATTRIBUTE_CONCEPT, coding.lost + 2)]
            branches = [(nodes.string(text), nodes.number(code)) for text, code in marks]
            absent = nodes.case(branches, absent, of=nodes.column(f"m{coding.number}"))
        is_absent = nodes.is_null(nodes.column(value))
        if _is_looked_up(training, coding.scale):
            bin_ = coding.scale.bin(nodes.column(value), training.table.engine.dialect)
            found = nodes.total([bin_, nodes.number(coding.first_value)])
            keys[name] = nodes.when(is_absent, absent, found)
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
    return nodes.select(outputs, nodes.subquery(nodes.counted(coded, keys, "n"), "collapsed"))


def _is_looked_up(training: Training, scale: Scale) -> bool:
    """Whether to find a value's bin among constants. Otherwise the rows are ranked."""
    most = max(_ALWAYS_A_CASE, training.rows // _ROWS_A_BRANCH)
    if training.table.engine.dialect.constant_lists:
        most = _LARGEST_CASE  # a list is one cheap constant
    return scale.bins < scale.distinct or scale.bins <= min(most, _LARGEST_CASE)
