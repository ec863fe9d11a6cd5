"""A table in which one class stands against all the others."""

from dataclasses import replace

from sqlrules.cases.profile import Training
from sqlrules.model import Attribute, Concept, Value
from sqlrules.model.column import Column
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.operands import literal

_FLAG = "BIGINT"


def against_the_rest(training: Training, label: Value) -> Training:
    """Its target is 1 for the class and 0 for any other, which are also their places."""
    table, target = training.table, training.target.name
    is_case = nodes.is_in(training.label(), [literal(label, table.engine.dialect)])
    others = tuple(column for column in table.columns if column.name != target)
    outputs: dict[str, Node] = {
        column.name: nodes.column(column.name, nodes.ROW) for column in others
    }
    outputs[target] = nodes.cast(nodes.one_if(is_case), _FLAG)
    source, columns = table.select(nodes.aliased(outputs)), (*others, Column(target, _FLAG))
    cases = sum(concept.cases for concept in training.classes if concept.label == label)
    return replace(
        training,
        table=replace(table, source=source, columns=columns, filters=(), relation=None),
        target=Attribute(target, _FLAG),
        classes=(Concept(0, training.rows - cases), Concept(1, cases)),
    )
