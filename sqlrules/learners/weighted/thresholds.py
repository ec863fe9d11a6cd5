"""Moves thresholds from the edges of the sample's bins to their best places in the whole table.

Where classes hardly overlap, the few rows between two edges are most of what a model gets wrong.
"""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

from sqlglot import exp

from sqlrules import tuning
from sqlrules.cases.cuts import roundest
from sqlrules.cases.evidence import Evidence
from sqlrules.cases.scales import Scale
from sqlrules.compiler.matching import Matcher
from sqlrules.compiler.sums import Term, sum_terms
from sqlrules.model import Comparison, Condition, Kind, Operator, Rule, RuleModel, Value
from sqlrules.model.rules import LOWER_BOUNDS, UPPER_BOUNDS, WEIGHT_SCALE
from sqlrules.model.values import from_engine
from sqlrules.queries import load_sql
from sqlrules.syntax import nodes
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


def sharpened(model: RuleModel, scales: Mapping[str, Scale], evidence: Evidence) -> RuleModel:
    """The model with each threshold at its best place, given the rest as they are."""
    bounds = list(_bounds(model, scales))
    if len(bounds) > tuning.MOST_BOUNDS:
        return model
    alike = defaultdict(list)
    for bound in bounds:
        alike[bound.scale.column.value_type].append(bound)
    moved: dict[tuple[int, str, Comparison], Comparison] = {}
    for group in alike.values():
        for place, low, high in evidence.table.engine.fetch(_gaps(model, group, evidence)):
            bound = group[place]
            key = bound.rule.id, bound.condition.attribute, bound.comparison
            moved[key] = _within(bound, low, high)
    rules: dict[tuple[Value, tuple[Condition, ...]], Rule] = {}
    for rule in model.rules:
        conditions = tuple(
            replace(
                c, comparisons=tuple(moved.get((rule.id, c.attribute, k), k) for k in c.comparisons)
            )
            for c in rule.conditions
        )
        twin = rules.get((rule.label, conditions))
        weight = rule.vote + (twin.vote if twin else 0)
        rules[rule.label, conditions] = replace(rule, conditions=conditions, weight=weight)
    return replace(model, rules=tuple(rules.values()))


def _bounds(model: RuleModel, scales: Mapping[str, Scale]) -> Iterator[_Bound]:
    reach = tuning.THRESHOLD_REACH
    for rule in model.rules:
        for condition in rule.conditions:
            scale = scales[condition.attribute]
            is_coarse = scale.is_partial or scale.distinct > scale.bins
            for comparison in condition.comparisons if is_coarse else ():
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


def _gaps(model: RuleModel, bounds: Sequence[_Bound], evidence: Evidence) -> Node:
    table, dialect = evidence.table, evidence.table.engine.dialect
    columns = {a.name: table.column(a.name) for a in model.used_attributes}
    matcher = Matcher(model, columns, table.operands, stand_ins=True)
    sums = supports(model, matcher)
    label = table.operands.label(evidence.target)
    near = [_near(bound, matcher) for bound in bounds]
    outputs = {"label": label, "n": evidence.mass(capped=True), **sums}
    cells: dict[str, list[Node]] = defaultdict(list)
    by_class = odds(list(sums))
    for place, bound in enumerate(bounds):
        inside = matcher.condition(replace(bound.condition, comparisons=(bound.comparison,)))
        value = table.operands.value(bound.scale.column)
        outputs[f"value{place}"] = nodes.when(near[place].copy(), value)
        outputs[f"inside{place}"] = nodes.one_if(inside)
        is_hit = nodes.is_in(nodes.column("label"), [literal(bound.rule.label, dialect)])
        weight = min(bound.rule.vote / WEIGHT_SCALE, 25)
        for name, cell in {
            "value": nodes.column(f"value{place}"),
            "inside": nodes.column(f"inside{place}"),
            "hit": nodes.one_if(is_hit),
            "odds": by_class[model.labels.index(bound.rule.label)].copy(),
            "weight": nodes.cast(nodes.number(f"{weight:e}"), "DOUBLE"),
            "side": nodes.number(1 if bound.is_upper else -1),
        }.items():
            cells[name].append(cell)
    rows = dialect.fence(table.select(nodes.aliased(outputs), where=nodes.any_of(near)))
    carried = {"n": nodes.column("n"), "total": nodes.total(by_class)}
    spread = unpivoted(nodes.subquery(rows, "near"), cells, carried, dialect)
    return nodes.template(
        load_sql("weighted/thresholds"),
        cells=exp.Subquery(this=spread),
        slack=nodes.number(tuning.THRESHOLD_SLACK * 100 * evidence.unit),
    )


def _near(bound: _Bound, matcher: Matcher) -> Node:
    """Whether a row lies within the bound's reach, and meets the rest of the rule."""
    reach = [(Operator.GT, bound.low), (Operator.LE, bound.high)]
    comparisons = [Comparison(operator, edge) for operator, edge in reach if edge is not None]
    comparisons += [
        other
        for other in bound.condition.comparisons
        if other != bound.comparison and other.operator is not Operator.IS_NULL
    ]
    own = [Condition(bound.condition.attribute, (comparison,)) for comparison in comparisons]
    rest = [c for c in bound.rule.conditions if c != bound.condition]
    return nodes.all_of(list(map(matcher.condition, [*own, *rest])))


def supports(model: RuleModel, matcher: Matcher) -> dict[str, Node]:
    """Each class's support, under a name for its column."""
    terms = {concept.label: [Term((), concept.base)] for concept in model.classes}
    for rule in model.rules:
        terms[rule.label].append(Term(rule.conditions, rule.vote))
    return {f"s{k}": sum_terms(own, matcher) for k, own in enumerate(terms.values())}


def odds(supports: Sequence[str]) -> list[Node]:
    """Each class's odds against the likeliest, from the columns that hold the supports."""
    # PostgreSQL raises where EXP underflows.
    ratio = f"EXP(GREATEST(CAST($support - $top AS DOUBLE) / {WEIGHT_SCALE}, -30))"
    top = nodes.greatest(list(map(nodes.column, supports)))
    return [nodes.template(ratio, support=nodes.column(name), top=top) for name in supports]
