"""What becomes of a `--special` code in a finished model."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import batched

from sqlrules import tuning
from sqlrules.engines.table import Table
from sqlrules.listener import Listener
from sqlrules.model import Attribute, Comparison, Condition, Operator, Rule, RuleModel, Value
from sqlrules.model.bands import Cells
from sqlrules.model.rules import LOWER_BOUNDS, UPPER_BOUNDS, without_codes
from sqlrules.model.text import condition_text, counted, name_text, value_text
from sqlrules.model.votes import vote_of
from sqlrules.syntax import nodes
from sqlrules.syntax.operands import literal

_CODES_A_QUERY = 1000  # PostgreSQL allows 1,664 outputs


def doubt_rare_codes(model: RuleModel, table: Table, listener: Listener) -> None:
    """A code meets no range, which is an answer of its own, whether or not any row bears it out."""
    unnamed = [
        (attribute, code)
        for attribute in model.imputable
        for code in attribute.special
        if all(code not in c.values(Operator.EQ) for c in model.conditions_on[attribute.name])
    ]
    for batch in batched(unnamed, _CODES_A_QUERY):
        totals = []
        for attribute, code in batch:
            value = table.operands.value(table.column(attribute.name))
            is_code = nodes.is_in(value, [literal(code, table.engine.dialect)])
            totals.append(table.total(nodes.when(is_code, nodes.number(1))))
        (row,) = table.engine.fetch(table.select(totals))
        for (attribute, code), rows in zip(batch, row, strict=True):
            if rows < tuning.AMPLE_MISSING:
                listener.doubt(
                    f"column {attribute.name!r} is {value_text(code)} in "
                    f"{counted(rows, 'training row')}, too few to learn from, so that code "
                    f"{_fate(model, attribute, code)}; to treat it as unknown, make it NULL"
                )


def _fate(model: RuleModel, attribute: Attribute, code: Value) -> str:
    plain = f"meets no rule with a range of {name_text(attribute.name)}"
    cards, own = vote_of(model).cards, _compared(attribute, code)
    columns = cards[0].characteristics if len(cards) == 1 else ()
    for bands in (column.bands for column in columns if column.attribute == attribute):
        points = next(b.points for b in bands if _admits(attribute, b.conditions, code))
        alike = (b for b in bands if b.points == points and b.conditions != (own,))
        like = next((f", as {band.text} does" for band in alike), "")
        return f"{plain}, and gets {points} points{like}"
    return plain


def with_codes_out_of_ranges(model: RuleModel, listener: Listener) -> RuleModel:
    """An edit that drops a range's `<>`, or moves a bound past a code, would let the code in."""

    def mended(rule: Rule) -> Rule:
        for attribute, code in list(_spanned(model, rule)):
            listener.doubt(
                f"added {condition_text(_compared(attribute, code, Operator.NE))} to rule "
                f"{rule.id}, as a special code lies in no range; give it a rule of its own"
            )
            conditions = (
                without_codes(c, [code]) if c.attribute == attribute.name else c
                for c in rule.conditions
            )
            rule = replace(rule, conditions=tuple(conditions))
        return rule

    return replace(model, rules=tuple(map(mended, model.rules)))


def _spanned(model: RuleModel, rule: Rule) -> Iterator[tuple[Attribute, Value]]:
    ranges = (c for c in rule.conditions if c.has(*LOWER_BOUNDS, *UPPER_BOUNDS) and not c.as_given)
    for name in dict.fromkeys(condition.attribute for condition in ranges):
        attribute = model.attribute[name]
        own = tuple(c for c in rule.conditions if c.attribute == name)
        yield from (
            (attribute, code) for code in attribute.special if _admits(attribute, own, code)
        )


def _admits(attribute: Attribute, conditions: tuple[Condition, ...], code: Value) -> bool:
    together = (*conditions, _compared(attribute, code))
    return bool(Cells(attribute, None, together).meeting_all(together))


def _compared(attribute: Attribute, code: Value, sign: Operator = Operator.EQ) -> Condition:
    return Condition(attribute.name, (Comparison(sign, code),))
