"""A rule's test as a person would write it: on the table's own columns, with no working ones.

A stand-in is folded into a test only where it changes the result. A test is true for the rows that
meet it, and false or NULL for the others, so tests can be joined by AND and OR, but not negated.
"""

import unicodedata
from collections.abc import Iterable, Sequence
from itertools import batched
from typing import Any

from sqlrules.compiler.as_written import as_written
from sqlrules.model import Attribute, Comparison, Condition, Kind, Operator, Rule, RuleModel, Value
from sqlrules.model.rules import LOWER_BOUNDS, UPPER_BOUNDS, StandIn
from sqlrules.model.values import LOST, to_float32
from sqlrules.syntax.dialects import Dialect
from sqlrules.syntax.plain import PlainSpelling

ALWAYS, NEVER = "1 = 1", "1 = 0"

_LONGEST_CHAIN = 50  # engines allow a depth of about 1,000
_TRUTHS = (False, True)


class PlainTests:
    """Without `stand_ins`, the tests go by the rows' own values."""

    def __init__(self, model: RuleModel, dialect: Dialect, *, stand_ins: bool = True) -> None:
        self.model, self.spelling = model, PlainSpelling(dialect)
        self._stand_ins = model.stand_ins if stand_ins else {}
        self._tests: dict[Condition, str] = {}

    def premise(self, rule: Rule) -> str:
        """An AND of the rule's conditions."""
        for condition in rule.conditions:
            if condition not in self._tests:
                self._tests[condition] = self._test(self.model.as_applied(condition))
        written = as_written(rule, self.model, self.spelling) if rule.kept else {}
        tests = (written.get(c) or self._tests[c] for c in rule.conditions)
        return " AND ".join(test for test in tests if test != ALWAYS) or ALWAYS

    def label(self, label: Value) -> str:
        return self.spelling.constant(label, self.model.target)

    def unknown_values(self) -> list[str]:
        """For each column that has a stand-in, the test for a value that would give way to it."""
        tests = []
        for name, stand_in in self.model.stand_ins.items():
            attribute = self.model.attribute[name]
            column = _Column(attribute, stand_in, self.spelling)
            is_complete = attribute.kind is Kind.BOOLEAN and len(stand_in.seen) == len(_TRUTHS)
            unseen = column.outside(stand_in.seen) if stand_in.seen and not is_complete else None
            tests.append(column.test(unseen, missing=stand_in.for_missing))
        return [test for test in tests if test != NEVER]

    def _test(self, condition: Condition) -> str:
        attribute = self.model.attribute[condition.attribute]
        stand_in = None if condition.as_given else self._stand_ins.get(attribute.name)
        column = _Column(attribute, self.model.stand_ins.get(attribute.name), self.spelling)
        if stand_in and stand_in.for_missing:
            missing = column.meets(condition, stand_in.value)
            return column.test(column.given(condition, stand_in), missing=missing, filled=True)
        return column.test(
            column.given(condition, stand_in), missing=condition.has(Operator.IS_NULL)
        )


def chained(terms: Sequence[str], brackets: str, sign: str) -> str:
    """The terms in brackets, and many of them in groups, since a chain is as deep as it is long."""
    if len(terms) > _LONGEST_CHAIN:
        groups = [chained(group, brackets, sign) for group in batched(terms, _LONGEST_CHAIN)]
        return chained(groups, brackets, sign)
    return brackets.format(sign.join(terms))


class _Column:
    """Writes one test of one column.

    What a value must meet is a list of endings, such as `<= 40`: empty if any value will do, and
    None if none will.
    """

    def __init__(
        self, attribute: Attribute, stand_in: StandIn | None, spelling: PlainSpelling
    ) -> None:
        self._attribute, self._stand_in, self._spelling = attribute, stand_in, spelling
        self._listed: Sequence[Value] = ()
        self._admits_others = True

    def meets(self, condition: Condition, value: Value) -> bool:
        """Whether a value that is not missing meets the condition."""
        allowed, barred = (self._held(condition.values(o)) for o in (Operator.EQ, Operator.NE))
        return (
            not _is_only_for_missing(condition)
            and condition.spans(value)
            and (not allowed or value in allowed)
            and value not in barred
        )

    def given(self, condition: Condition, stand_in: StandIn | None) -> list[str] | None:
        """What a value that is not missing must meet."""
        if _is_only_for_missing(condition):
            return None
        allowed, barred = (self._held(condition.values(o)) for o in (Operator.EQ, Operator.NE))
        seen = self._held(stand_in.seen) if stand_in else {}
        if self._attribute.kind is Kind.BOOLEAN:
            read = {
                v: stand_in.value if stand_in and seen and v not in seen else v for v in _TRUTHS
            }
            met = [truth for truth in _TRUTHS if self.meets(condition, read[truth])]
            return [] if len(met) == len(_TRUTHS) else self._among(met)

        def holds(value: Value) -> bool:
            listed = value in allowed if allowed else True
            return listed and value not in barred and condition.spans(value)

        if stand_in and seen:
            # A symbol that training never saw goes with the stand-in, so list the other side.
            if self.meets(condition, stand_in.value):
                return self.outside([value for value in seen if not holds(value)])
            return self._among(list(filter(holds, seen)))
        if allowed:
            return self._among(list(filter(holds, allowed)))
        return [*self._bounds(condition), *self.outside(list(barred))]

    def outside(self, values: Sequence[Value]) -> list[str]:
        self._listed = values
        return self._list("<>", "NOT IN", values)

    def test(self, endings: Sequence[str] | None, *, missing: bool, filled: bool = False) -> str:
        """With `missing`, NULL meets it too; with `filled`, that is as its stand-in does."""
        attribute = self._attribute
        # Text's `?` needs no reading where, as a symbol, it fares as a missing value does.
        as_symbol = attribute.kind is Kind.TEXT and not self._spelling.dialect.flexible_typing
        admitted = endings is not None and self._admits_others and LOST not in self._listed
        tidied = attribute.untidy and not (as_symbol and admitted == missing)
        name = self._spelling.column(attribute, tidied=tidied)
        if endings is None:
            return f"{name} IS NULL" if missing else NEVER
        if not endings:
            return ALWAYS if missing else f"{name} IS NOT NULL"
        value = self._spelling.column(attribute, tidied=tidied, exact=self._has_look_alikes())
        test = " AND ".join(f"{value} {ending}" for ending in endings)
        if not missing:
            return test
        forms = [f"(({test}) OR {name} IS NULL)" if endings[1:] else f"({test} OR {name} IS NULL)"]
        if filled and self._stand_in and not endings[1:]:
            typical = self._constant(self._stand_in.value)
            forms.append(f"COALESCE({value}, {typical}) {endings[0]}")
        return min(forms, key=len)

    def _among(self, values: Sequence[Value]) -> list[str] | None:
        self._listed, self._admits_others = values, False
        return self._list("=", "IN", values) or None

    def _list(self, for_one: str, for_many: str, values: Sequence[Value]) -> list[str]:
        # Oracle's '' is NULL, which would make a NOT IN true for no row.
        is_oracle = self._spelling.dialect.name == "oracle"
        texts = [self._constant(value) for value in values if not (is_oracle and value == "")]
        if len(texts) > 1:
            return [f"{for_many} ({', '.join(texts)})"]
        return [f"{for_one} {text}" for text in texts]

    def _bounds(self, condition: Condition) -> list[str]:
        bounds = [
            (self._operator(c), self._constant(c.value))
            for side in (LOWER_BOUNDS, UPPER_BOUNDS)
            for c in condition.comparisons
            if c.operator in side and c.value is not None
        ]
        if [sign for sign, _ in bounds] == [Operator.GE, Operator.LE]:
            return [f"BETWEEN {bounds[0][1]} AND {bounds[1][1]}"]
        return [f"{sign} {constant}" for sign, constant in bounds]

    def _operator(self, bound: Comparison) -> Operator:
        """Some engines round a FLOAT column's threshold to 32 bits. This is right either way."""
        value: Any = bound.value
        if self._attribute.kind is not Kind.FLOAT or to_float32(value) == value:
            return bound.operator
        rounds_up = to_float32(value) > value
        if bound.operator in UPPER_BOUNDS:
            return Operator.LT if rounds_up else Operator.LE
        return Operator.GE if rounds_up else Operator.GT

    def _held(self, values: Iterable[Any]) -> dict[Value, None]:
        """Symbols as the column holds them, in their order."""
        is_float = self._attribute.kind is Kind.FLOAT
        return dict.fromkeys(map(to_float32, values) if is_float else values)

    def _has_look_alikes(self) -> bool:
        """Whether a collation could take a listed symbol for a known one that is not listed."""
        attribute = self._attribute
        if attribute.type != "VARCHAR" or attribute.levels or not self._stand_in:
            return False
        others = {*self._stand_in.seen} - {*self._listed}
        return not {*map(_folded, self._listed)}.isdisjoint(map(_folded, others))

    def _constant(self, value: Value) -> str:
        return self._spelling.constant(value, self._attribute)


def _is_only_for_missing(condition: Condition) -> bool:
    return all(c.operator is Operator.IS_NULL for c in condition.comparisons)


def _folded(symbol: Value) -> str:
    """Without case, accents and trailing spaces."""
    letters = unicodedata.normalize("NFD", str(symbol).rstrip(" ").casefold())
    return "".join(letter for letter in letters if not unicodedata.combining(letter))
