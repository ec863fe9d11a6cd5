"""When a row meets a condition."""

import math
import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from decimal import Decimal
from functools import partial
from typing import Any

from sqlglot import exp

from sqlrules.compiler.layers import Step
from sqlrules.errors import InputError
from sqlrules.model import Attribute, Comparison, Condition, Kind, Operator, Rule, RuleModel, Value
from sqlrules.model.column import Column
from sqlrules.model.rules import LOWER_BOUNDS, UPPER_BOUNDS, closed
from sqlrules.model.values import (
    ATTRIBUTE_CONCEPT,
    DO_NOT_CARE,
    format_value,
    shortest_float32,
    to_float32,
)
from sqlrules.model.votes import vote_of
from sqlrules.syntax import nodes
from sqlrules.syntax.dialects import Dialect
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.operands import Operands, literal
from sqlrules.syntax.retyping import as_learned, label_as_learned
from sqlrules.syntax.sets import SHORT_LIST, Constants

_NODES: dict[Operator, type[exp.Binary]] = {
    Operator.LE: exp.LTE,
    Operator.LT: exp.LT,
    Operator.GE: exp.GTE,
    Operator.GT: exp.GT,
}
_FILLED = "filled"
_CHEAP = (exp.Column, exp.Identifier, exp.Literal, exp.Var, exp.Collate, exp.Nullif)
_ROUNDING: dict[Operator, Callable[[Any], int]] = {
    Operator.LE: math.floor,
    Operator.GT: math.floor,
    Operator.LT: math.ceil,
    Operator.GE: math.ceil,
}


class Matcher:
    """Compiles a model's conditions against the columns of one table.

    Given a `prefix`, conditions read each column through a name that starts with it, and `steps`
    gives what those names stand for, so that a query can prepare each column once.

    With `stand_ins`, conditions see a column's stand-in in place of a value that training gave no
    evidence about. `longest_list` is that of `Constants`.

    Classification lets `-` match every condition. With `by_blocks` it matches only where its
    class's values do, which is how a rule's strength and domain size are counted.
    """

    def __init__(
        self,
        model: RuleModel,
        columns: Mapping[str, Column],
        operands: Operands,
        *,
        prefix: str | None = None,
        by_blocks: bool = False,
        round_bounds: bool = True,
        stand_ins: bool = False,
        longest_list: float = SHORT_LIST,
    ) -> None:
        self.model = model
        self.columns = columns  # by attribute name
        self.operands = operands
        self.prefix = prefix
        self.by_blocks = by_blocks
        # SQLite's INTEGER columns can come to hold fractions after a view is made.
        self.round_bounds = round_bounds and not operands.dialect.flexible_typing
        self._stand_ins = model.stand_ins if stand_ins else {}
        self._longest_list = longest_list
        self._inputs: dict[str, Node] = {}
        self._known = known_values(model)
        self._names: dict[tuple[str, str], str] = {}
        self._marked: dict[str, bool] = {}

    def steps(self) -> list[Step]:
        """The working columns that the conditions compiled so far read."""
        filled = {name for (_, role), name in self._names.items() if role == _FILLED}
        given = {k: node for k, node in self._inputs.items() if k not in filled}
        # The stand-ins read each only a few times, and their own fence shields the rules.
        cheap = all(isinstance(part, _CHEAP) for node in given.values() for part in node.walk())
        return [
            Step("inputs", given, fenced=not (filled and cheap)),
            Step("stand_ins", {k: node for k, node in self._inputs.items() if k in filled}),
        ]

    def condition(self, condition: Condition) -> Node:
        """True where the row meets the condition, and false or NULL where it does not."""
        attribute = self.model.attribute[condition.attribute]
        column = self.columns[attribute.name]
        condition = self.model.as_applied(condition)
        ways = [self._comparisons(condition, attribute)]
        if self._may_hold_intervals(attribute, column) and condition.has(*_NODES):
            token = "..".join(map(format_value, closed(condition, attribute).values(*_NODES)))
            text = self._input(attribute, "text", lambda: self.operands.value(column))
            ways.append(nodes.is_in(text, [nodes.string(token)]))
        if self._is_marked(attribute, column):
            ways += self._marks(condition, attribute, column)
        return nodes.any_of(ways)

    def any_rule(self, rules: Iterable[Rule]) -> Node:
        """True where the row matches one of the rules, and otherwise false or NULL."""
        return nodes.any_of([nodes.all_of(list(map(self.condition, r.conditions))) for r in rules])

    def value(self, attribute: Attribute) -> Node:
        """What the attribute's comparisons compare: the given value, or its stand-in."""
        if not self.imputes(attribute):
            return self.given(attribute)
        return self._input(attribute, _FILLED, lambda: self._filled(attribute))

    def given(self, attribute: Attribute) -> Node:
        """The row's own value: NULL where it is missing or a mark."""
        column = self.columns[attribute.name]
        return self._input(attribute, "", lambda: self._value(attribute, column))

    def imputes(self, attribute: Attribute) -> bool:
        """Whether some value of the attribute would give way to a stand-in."""
        stand_in = self._stand_ins.get(attribute.name)
        return stand_in is not None and stand_in.applies

    def is_imputed(self, attribute: Attribute) -> Node:
        """True where the row's value gave way to the stand-in."""
        stand_in = self._stand_ins[attribute.name]
        ways = [nodes.is_null(self.given(attribute))] if stand_in.for_missing else []
        if stand_in.seen:
            ways.append(exp.NEQ(this=self.given(attribute), expression=self.value(attribute)))
        if not (kept := self.model.kept_first):
            return nodes.any_of(ways)
        return nodes.all_of([nodes.any_of(ways), nodes.fails(self.any_rule(kept))])

    def is_whole(self, attribute: Attribute) -> bool:
        """Whether the attribute's comparisons can only meet whole numbers."""
        if not self.round_bounds or self.columns[attribute.name].kind is not Kind.INTEGER:
            return False
        stand_in: Any = self._stand_ins[attribute.name].value if self.imputes(attribute) else 0
        return attribute.kind.is_number and math.isfinite(stand_in) and stand_in == int(stand_in)

    def among(self, attribute: Attribute, values: list[Value]) -> Constants:
        spell = partial(self._constant, column=self.columns[attribute.name])
        return Constants(values, spell, self.operands.dialect, longest_list=self._longest_list)

    def constants(self, condition: Condition, operator: Operator) -> list[Value]:
        """What a condition compares the value to with one operator."""
        values = condition.values(operator)
        attribute = self.model.attribute[condition.attribute]
        return values if operator in _NODES else self._spellings(attribute, values)

    def _spellings(self, attribute: Attribute, symbols: Iterable[Value]) -> list[Value]:
        """The values of this table's column that are equal to the symbols."""
        values, kind = list(symbols), attribute.kind
        if kind is Kind.FLOAT:
            # 0.1 is one number in a FLOAT column and another in a DOUBLE one: take either.
            widened = [to_float32(v) for v in values if isinstance(v, float)]
            values += [*widened, *map(shortest_float32, widened)]
        return list(dict.fromkeys(values))

    def compares_values_alone(self, attribute: Attribute) -> bool:
        """Whether only its comparisons, all of `value`, can meet a condition on the attribute."""
        column, conditions = self.columns[attribute.name], self.model.conditions_on[attribute.name]
        if self.imputes(attribute) and any(condition.as_given for condition in conditions):
            return False
        return not (
            self._is_marked(attribute, column) or self._may_hold_intervals(attribute, column)
        )

    def _comparisons(self, condition: Condition, attribute: Attribute) -> Node:
        value = partial(self.given if condition.as_given else self.value, attribute)
        tests: list[Node] = [
            _NODES[c.operator](this=value(), expression=self._bound(c, attribute))
            for c in condition.comparisons
            if c.operator in _NODES
        ]
        if allowed := self.constants(condition, Operator.EQ):
            tests.append(self.among(attribute, allowed).hold(value()))
        if barred := self.constants(condition, Operator.NE):
            tests.append(self.among(attribute, barred).lack(value()))
        if condition.has(Operator.IS_NOT_NULL):
            tests.append(nodes.is_given(value()))
        if not condition.has(Operator.IS_NULL):
            return nodes.all_of(tests)
        return nodes.any_of([*([nodes.all_of(tests)] if tests else []), nodes.is_null(value())])

    def _value(self, attribute: Attribute, column: Column) -> Node:
        if self._may_hold_intervals(attribute, column):
            dialect = self.operands.dialect
            return dialect.apply(dialect.number_or_null, self.operands.value(column))
        return as_learned(self.operands, column, attribute, self._known[attribute.name])

    def _filled(self, attribute: Attribute) -> Node:
        stand_in, given = self._stand_ins[attribute.name], self.given(attribute)
        spelled = self._spellings(attribute, [stand_in.value])[0]
        typical = self._constant(spelled, self.columns[attribute.name])
        if not stand_in.seen:
            return exp.Coalesce(this=given, expressions=[typical])
        seen = self.among(attribute, self._spellings(attribute, stand_in.seen))
        # DuckDB would make a join of an `IN` list in the first branch.
        missing = typical.copy() if stand_in.for_missing else exp.Null()
        branches = [(nodes.is_null(given.copy()), missing), (seen.hold(given.copy()), given)]
        return nodes.case(branches, typical)

    def _may_hold_intervals(self, attribute: Attribute, column: Column) -> bool:
        """An imported `12..14` also matches that very token, in a column of text."""
        return self.model.imported and attribute.kind.is_number and column.kind is Kind.TEXT

    def _bound(self, comparison: Comparison, attribute: Attribute) -> Node:
        bound: Any = comparison.value
        whole = self.is_whole(attribute)
        if whole and isinstance(bound, float | Decimal) and math.fabs(bound) < 2**62:
            # The same test, without the engine converting every value.
            bound = _ROUNDING[comparison.operator](bound)
        return self._constant(bound, self.columns[attribute.name])

    def _constant(self, value: Value, column: Column) -> Node:
        # Text becomes a number by way of a double, except in SQLite.
        converted = column.kind is Kind.TEXT and self.round_bounds
        if converted and not self.model.imported and _needs_more_than_a_double(value):
            raise InputError(
                f"column {column.name!r} is text, and the rules compare it with "
                f"{format_value(value)}, which needs an exact type; cast it in a view"
            )
        exact = column.kind in (Kind.INTEGER, Kind.DECIMAL)
        return literal(value, self.operands.dialect, double=not exact)

    def _is_marked(self, attribute: Attribute, column: Column) -> bool:
        if attribute.name not in self._marked:
            marked = self.operands.mark(column, self.model.missing) is not None
            self._marked[attribute.name] = marked and vote_of(self.model).reads_marks
        return self._marked[attribute.name]

    def _marks(self, condition: Condition, attribute: Attribute, column: Column) -> list[Node]:
        def mark() -> Node:
            return self.operands.mark(column, self.model.missing) or exp.Null()

        def marked(*marks: str) -> Node:
            return nodes.is_in(self._input(attribute, "mark", mark), list(map(nodes.string, marks)))

        # An imported model has no record of V.
        if not self.by_blocks or self.model.imported:
            return [marked(DO_NOT_CARE, ATTRIBUTE_CONCEPT)]
        labels = [k for k, held in attribute.concept_values.items() if _may_meet(held, condition)]
        if not labels:
            return [marked(DO_NOT_CARE)]
        return [marked(DO_NOT_CARE), nodes.all_of([marked(ATTRIBUTE_CONCEPT), self._in(labels)])]

    def _in(self, labels: list[Value]) -> Node:
        target = self.model.target
        column = self.columns[target.name]
        label = self._input(
            target, "label", lambda: label_as_learned(self.operands, column, self.model)
        )
        return nodes.is_in(label, [self._constant(value, column) for value in labels])

    def _input(self, attribute: Attribute, role: str, build: Callable[[], Node]) -> Node:
        if self.prefix is None:
            return build()
        if (attribute.name, role) not in self._names:
            # Short and plain, for every engine, yet still telling a reader which column it is.
            slug = re.sub(r"[^a-z0-9]+", "_", f"{attribute.name[:30]} {role}".lower()).strip("_")
            name = f"{self.prefix}in_{slug}"
            node = build()
            while name in self._inputs:
                name += f"_{len(self._inputs)}"
            self._names[attribute.name, role] = name
            self._inputs[name] = node
        return nodes.column(self._names[attribute.name, role])


def _needs_more_than_a_double(value: Value) -> bool:
    if isinstance(value, Decimal):
        return len(format_value(value).strip("-0.").replace(".", "")) > 15
    return isinstance(value, int) and abs(value) >= 2**53


def _may_meet(held: tuple[Any, ...], condition: Condition) -> bool:
    """Whether V holds a value for each pair of the condition; not always the same value."""
    return (
        bool(held)
        and all(max(held) >= bound for bound in condition.values(*LOWER_BOUNDS))
        and all(min(held) <= bound for bound in condition.values(*UPPER_BOUNDS))
        and (not condition.has(Operator.EQ) or bool({*held} & {*condition.values(Operator.EQ)}))
    )


def known_values(model: RuleModel) -> dict[str, list[Value]]:
    """For each attribute, every value that classifying may compare its column with."""
    known = {}
    for attribute in model.attributes:
        applied = map(model.as_applied, model.conditions_on[attribute.name])
        named = [value for condition in applied for value in condition.values(*Operator)]
        seen = attribute.stand_in.seen if attribute.stand_in else ()
        known[attribute.name] = list(dict.fromkeys([*named, *seen]))
    return known


def assumed_columns(model: RuleModel) -> dict[str, Column]:
    """The columns of a table that cannot be inspected: those that the model was learned from."""
    columns = {
        a.name: Column(a.name, a.type, native="ENUM" if a.levels else "")
        for a in (*model.attributes, model.target)
    }
    if model.marks or model.imported:
        # Any attribute may hold a mark or an interval token, and so may be text.
        for name in model.attribute:
            columns[name] = replace(columns[name], type="VARCHAR", native="unknown")
    return columns


def columns_of_any_table(model: RuleModel, dialect: Dialect) -> dict[str, Column]:
    """The table may have other types than the training table: an ENUM for text, a NaN for 3."""
    columns = {name: replace(c, assumed=True) for name, c in assumed_columns(model).items()}
    for attribute in model.attributes:
        column = columns[attribute.name]
        if column.kind is Kind.TEXT:
            columns[attribute.name] = replace(column, native="unknown")
        elif dialect.has_nan and _fits_a_double(attribute):
            columns[attribute.name] = replace(column, type="FLOAT")
    return columns


def _fits_a_double(attribute: Attribute) -> bool:
    ends = [end for end in (attribute.low, attribute.high) if isinstance(end, int)]
    small = len(ends) == 2 and all(abs(end) < 2**53 for end in ends)
    return attribute.kind is Kind.DOUBLE or (attribute.kind is Kind.INTEGER and small)
