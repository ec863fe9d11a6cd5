"""A model as a LERS rule file, and back."""

import re
from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

from sqlrules import limits
from sqlrules.errors import InputError, OptionError
from sqlrules.formats.lers_syntax import Word, WrittenPair, WrittenRule, parse_rules
from sqlrules.model import (
    Attribute,
    Comparison,
    Concept,
    Condition,
    Kind,
    Operator,
    Origin,
    Rule,
    RuleModel,
    Value,
    format_value,
    kind_of,
    parse_value,
)
from sqlrules.model.rules import IMPORTED, closed
from sqlrules.model.text import condition_text
from sqlrules.model.values import NUMBER
from sqlrules.model.votes import vote_of
from sqlrules.version import VERSION

_DATE = r"[0-9]{4}-[0-9]{2}-[0-9]{2}"
# How each ordered type is spelled. As in data files, a leading zero makes a code of a number.
_ORDERED = {
    "DECIMAL": re.compile(rf"(?![+-]?0[0-9])({NUMBER}|-?inf)"),
    "DATE": re.compile(_DATE),
    "TIMESTAMP": re.compile(_DATE + r"( [0-9]{2}:[0-9]{2}:[0-9]{2}(\.[0-9]{1,6})?)?"),
}
_INTEGER = re.compile(r"0|-?[1-9][0-9]{0,17}")


@dataclass(frozen=True)
class _Meaning:
    """An attribute's type, and each of its words as one value or an interval's two ends."""

    type: str
    values: dict[Word, tuple[Any, ...]]


def write_lers_rules(model: RuleModel) -> str:
    if not vote_of(model).fits_lers_files:
        raise InputError(
            f"LERS rule files cannot hold {model.algorithm} rules, which do not vote as LERS's do; "
            "use export --format json, or learn with --algorithm mlem2"
        )
    quoted = _mistakable_text(model)

    def pair(rule: Rule, condition: Condition) -> WrittenPair:
        values = _spelled(rule, closed(condition, model.attribute[condition.attribute]))
        return WrittenPair(condition.attribute, Word(values, quoted=condition.attribute in quoted))

    def written(rule: Rule) -> WrittenRule:
        conditions = tuple(pair(rule, condition) for condition in rule.conditions)
        decision = WrittenPair(model.target.name, Word(format_value(rule.label)))
        return WrittenRule(rule.strength, rule.domain_size, conditions, decision)

    return "".join(str(written(rule)) for rule in model.rules)


def _spelled(rule: Rule, condition: Condition) -> str:
    operators = sorted(comparison.operator for comparison in condition.comparisons)
    if operators not in ([Operator.EQ], [Operator.LE, Operator.GE]):
        raise OptionError(
            f"LERS rule files hold only single values and closed intervals, and rule {rule.id} "
            f"has {condition_text(condition)!r}; use export --format json"
        )
    values = condition.values(Operator.EQ, Operator.GE) + condition.values(Operator.LE)
    return "..".join(map(format_value, values))


def _mistakable_text(model: RuleModel) -> set[str]:
    """The text attributes whose values would match other rows if read back without quotes."""
    words: dict[str, set[Word]] = defaultdict(set)
    for rule in model.rules:
        for condition in rule.conditions:
            if model.attribute[condition.attribute].kind is Kind.TEXT:
                words[condition.attribute] |= {Word(str(v)) for v in condition.values(Operator.EQ)}

    def mistakable(meaning: _Meaning) -> bool:
        if meaning.type != "DECIMAL":
            return meaning.type in _ORDERED
        values = meaning.values.values()
        return (
            len(set(values)) < len(values)  # 1 and 1.0
            or len(set(map(len, values))) > 1  # 3 and 1..5
            or any(  # an interval matches its token only in the spelling that we keep
                len(ends) > 1 and "..".join(map(format_value, ends)) != word.text
                for word, ends in meaning.values.items()
            )
        )

    return {name for name in words if mistakable(_meaning(words[name]))}


def read_lers_rules(text: str) -> RuleModel:
    written: list[WrittenRule] = []
    words: dict[str, dict[Word, None]] = defaultdict(dict)
    for rule in parse_rules(text):
        written.append(rule)
        limits.check(len(written), limits.RULES, "rules", "split the file")
        for pair in rule.conditions:
            words[pair.name][pair.value] = None
    meanings = {name: _meaning(found) for name, found in words.items()}
    attributes = {name: _attribute(name, meaning) for name, meaning in meanings.items()}
    decision = _labels(dict.fromkeys(rule.decision.value for rule in written))
    labels = dict.fromkeys(label for (label,) in decision.values.values())
    limits.check(len(labels), limits.CLASSES, "classes", "split the file")

    def read(number: int, rule: WrittenRule) -> Rule:
        (label,) = decision.values[rule.decision.value]
        conditions = tuple(
            _condition(attributes[pair.name], meanings[pair.name].values[pair.value])
            for pair in rule.conditions
        )
        return Rule(number, label, conditions, rule.strength, rule.domain_size)

    return RuleModel(
        IMPORTED,
        Attribute(written[0].decision.name, decision.type),
        tuple(attributes.values()),
        tuple(map(Concept, labels)),
        tuple(read(number, rule) for number, rule in enumerate(written, 1)),
        closed_range=True,
        origin=Origin(version=VERSION),
    )


def _meaning(words: Collection[Word]) -> _Meaning:
    for type_name in _ORDERED:
        with suppress(ValueError):
            return _Meaning(type_name, {word: _ordered(word, type_name) for word in words})
    return _symbols(words)


def _labels(words: Collection[Word]) -> _Meaning:
    if all(_INTEGER.fullmatch(word.text) and not word.quoted for word in words):
        return _Meaning("BIGINT", {word: (int(word.text),) for word in words})
    return _symbols(words)


def _symbols(words: Collection[Word]) -> _Meaning:
    return _Meaning("VARCHAR", {word: (word.text,) for word in words})


def _ordered(word: Word, type_name: str) -> tuple[Value, ...]:
    ends = [end.strip() for end in word.text.split("..")]
    well_formed = len(ends) <= 2 and "..." not in word.text and not word.quoted
    if not well_formed or not all(map(_ORDERED[type_name].fullmatch, ends)):
        raise ValueError(word.text)
    return tuple(parse_value(end, kind_of(type_name)) for end in ends)


def _attribute(name: str, meaning: _Meaning) -> Attribute:
    bounds = [end for ends in meaning.values.values() if len(ends) == 2 for end in ends]
    if not bounds:
        return Attribute(name, meaning.type)
    return Attribute(name, meaning.type, numeric=True, low=min(bounds), high=max(bounds))


def _condition(attribute: Attribute, values: tuple[Value, ...]) -> Condition:
    if len(values) == 1:
        return Condition(attribute.name, (Comparison(Operator.EQ, values[0]),))
    both = (Comparison(Operator.GE, values[0]), Comparison(Operator.LE, values[1]))
    extremes = (attribute.low, attribute.high)
    inner = [c for c, end in zip(both, extremes, strict=True) if not _same(c.value, end)]
    return Condition(attribute.name, tuple(inner) or both)


def _same(one: Value | None, other: Value | None) -> bool:
    """Equal in spelling too, because `3.0..4` and `3..4` are different tokens of a text column."""
    return str(one) == str(other) if isinstance(one, Decimal) else one == other
