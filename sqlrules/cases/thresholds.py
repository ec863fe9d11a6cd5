"""Moves thresholds from the edges of the sample's bins to their best places in the whole table.

Where classes hardly overlap, the few rows between two edges are most of what a model gets wrong.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from sqlglot import exp

from sqlrules import tuning
from sqlrules.cases.cuts import roundest
from sqlrules.cases.evidence import Evidence
from sqlrules.cases.scales import Scale
from sqlrules.compiler.matching import Matcher
from sqlrules.model import Comparison, Condition, Kind, Operator, Rule, RuleModel, Value
from sqlrules.model.rules import LOWER_BOUNDS, UPPER_BOUNDS, without_codes
from sqlrules.model.values import from_engine
from sqlrules.queries import load_sql
from sqlrules.syntax import nodes
from sqlrules.syntax.dialects import Dialect
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.operands import literal
from sqlrules.syntax.rows import unpivoted


class _Bound(NamedTuple):
    """A comparison of a rule, and the values that its threshold may move between."""

    rule: Rule
    condition: Condition
    comparison: Comparison
    scale: Scale
    low: Any  # None at the end of the scale
    high: Any

    @property
    def is_upper(self) -> bool:
        return self.comparison.operator in UPPER_BOUNDS


class Judge(NamedTuple):
    """What a row gains from meeting a rule, in the terms of one kind of model."""

    working: Mapping[str, Node]  # columns over the table, which the others read beside `label`
    shared: Mapping[str, Node]  # what `gain` reads of any rule,
    cells: Callable[[Rule], Mapping[str, Node]]  # and of this one; `hit` is 1 if it speaks for it
    gain: str  # in nats, or NULL; it may also read `inside`, which is 1 if the row meets the bound


def sharpened(
    model: RuleModel,
    scales: Mapping[str, Scale],
    evidence: Evidence,
    judge: Callable[[RuleModel, Matcher], Judge],
    reaches: Mapping[Rule, int],
) -> RuleModel:
    """The model with each threshold at its best place, given the rest as they are.

    Only the rules in `reaches` change, each by at most so many bins.
    """
    bounds = list(_bounds(reaches, scales))
    if len(bounds) > tuning.MOST_BOUNDS:
        return model
    alike = defaultdict(list)
    for bound in bounds:
        alike[bound.scale.column.value_type].append(bound)
    table = evidence.table
    columns = {a.name: table.column(a.name) for a in model.used_attributes}
    matcher = Matcher(model, columns, table.operands, stand_ins=True)
    moved: dict[tuple[int, str, Comparison], Comparison] = {}
    for group in alike.values():
        query = _gaps(group, evidence, matcher, judge(model, matcher))
        for place, low, high in table.engine.fetch(query):
            bound = group[place]
            key = bound.rule.id, bound.condition.attribute, bound.comparison
            moved[key] = _within(bound, low, high)

    def placed(rule: Rule, condition: Condition) -> Condition:
        own = (moved.get((rule.id, condition.attribute, k), k) for k in condition.comparisons)
        special = model.attribute[condition.attribute].special
        return without_codes(replace(condition, comparisons=tuple(own)), special)

    rules = (replace(r, conditions=tuple(placed(r, c) for c in r.conditions)) for r in model.rules)
    return replace(model, rules=tuple(rules))


def _bounds(reaches: Mapping[Rule, int], scales: Mapping[str, Scale]) -> Iterator[_Bound]:
    for rule, reach in reaches.items():
        for condition in rule.conditions:
            scale = scales[condition.attribute]
            is_coarse = scale.is_partial or scale.distinct > scale.bins
            for comparison in condition.comparisons if is_coarse and not scale.is_declared else ():
                if comparison.operator in (*LOWER_BOUNDS, *UPPER_BOUNDS):
                    first = next(i for i in range(scale.bins - 1) if comparison in scale.cut(i))
                    edges: list[Any] = [None] * reach + [*scale.edges] + [None] * reach
                    low, high = edges[first], edges[first + 2 * reach]
                    whole = scale.column.kind is Kind.INTEGER and None not in (low, high)
                    if not (whole and high - low == 2 * reach):
                        yield _Bound(rule, condition, comparison, scale, low, high)


def _within(bound: _Bound, low: Any, high: Any) -> Comparison:
    """The roundest comparison in a gap. An end that is None lies at the bound's reach."""
    column = bound.scale.column
    low = bound.low if low is None else from_engine(low, column.kind)
    high = bound.high if high is None else from_engine(high, column.kind)
    if None in (low, high) or low >= high:
        return bound.comparison
    cut = roundest(low, high, column)
    return cut.below if bound.is_upper else cut.above


def _gaps(bounds: Sequence[_Bound], evidence: Evidence, matcher: Matcher, judge: Judge) -> Node:
    table, dialect = evidence.table, evidence.table.engine.dialect
    label = table.operands.label(evidence.target)
    near = [_near(bound, matcher) for bound in bounds]
    outputs = {"label": label, "n": evidence.mass(capped=True), **judge.working}
    cells: dict[str, list[Node]] = defaultdict(list)
    for place, bound in enumerate(bounds):
        inside = matcher.condition(replace(bound.condition, comparisons=(bound.comparison,)))
        value = table.operands.value(bound.scale.column)
        outputs[f"value{place}"] = nodes.when(near[place].copy(), value)
        outputs[f"inside{place}"] = nodes.one_if(inside)
        for name, cell in {
            "value": nodes.column(f"value{place}"),
            "inside": nodes.column(f"inside{place}"),
            "side": nodes.number(1 if bound.is_upper else -1),
            **judge.cells(bound.rule),
        }.items():
            cells[name].append(cell)
    rows = dialect.fence(table.select(nodes.aliased(outputs), where=nodes.any_of(near)))
    carried = {"n": nodes.column("n"), **judge.shared}
    spread = unpivoted(nodes.subquery(rows, "near"), cells, carried, dialect)
    return nodes.template(
        load_sql("cases/thresholds"),
        cells=exp.Subquery(this=spread),
        gain=nodes.template(judge.gain),
        slack=nodes.number(tuning.THRESHOLD_SLACK * 100 * evidence.unit),
    )


def has_class(label: Value, dialect: Dialect) -> Node:
    """For a judge's cells: 1 if the row has that class."""
    return nodes.one_if(nodes.is_in(nodes.column("label"), [literal(label, dialect)]))


def _near(bound: _Bound, matcher: Matcher) -> Node:
    """Whether a row lies within the bound's reach, and meets the rest of the rule."""
    reach = [(Operator.GT, bound.low), (Operator.LE, bound.high)]
    comparisons = [Comparison(operator, edge) for operator, edge in reach if edge is not None]
    comparisons += [Comparison(Operator.NE, code) for code in bound.scale.special]
    comparisons += [
        other
        for other in bound.condition.comparisons
        if other != bound.comparison and other.operator is not Operator.IS_NULL
    ]
    own = [Condition(bound.condition.attribute, (comparison,)) for comparison in comparisons]
    rest = [c for c in bound.rule.conditions if c != bound.condition]
    return nodes.all_of(list(map(matcher.condition, [*own, *rest])))
