"""A model as plain data, which is both its JSON file and what the store's tables hold.

Reading checks every field, because the data may have been edited or may come from anywhere. Values
are text, so that no JSON tool can round them. The checks are by hand because loading pydantic would
add a third to the time of `rules`, and it could not check a value against its attribute's type.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import asdict, replace
from hashlib import sha256
from typing import Any

from sqlrules import limits
from sqlrules.algorithms import ALGORITHMS
from sqlrules.errors import InputError, NotFoundError, not_found
from sqlrules.model import (
    Attribute,
    Comparison,
    Concept,
    Condition,
    Kind,
    Missing,
    Operator,
    Origin,
    Outcome,
    Rule,
    RuleModel,
    StandIn,
    Value,
    format_value,
    parse_value,
)
from sqlrules.model.rules import LOWER_BOUNDS, UPPER_BOUNDS
from sqlrules.model.votes import Vote, vote_of

FORMAT_VERSION = 2

type Document = dict[str, Any]

_LARGEST_COUNT = 10**13  # sums of votes must fit 64 bits
_ORDER = (*LOWER_BOUNDS, *UPPER_BOUNDS, Operator.EQ, Operator.NE, *Operator)
_OPERATORS = {"!=": Operator.NE, "==": Operator.EQ} | {str(op): op for op in Operator}
_COUNTS = ("strength", "domain_size")
_NULL_TESTS = (Operator.IS_NULL, Operator.IS_NOT_NULL)


def to_json(model: RuleModel) -> str:
    return json.dumps(to_document(model), indent=2, ensure_ascii=False) + "\n"


def from_json(text: str) -> RuleModel:
    try:
        document = json.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not a JSON model: {error}") from None
    return from_document(document)


def check_version(version: object, what: str) -> None:
    if not isinstance(version, int):
        raise InputError(f"{what} has no format_version, so it is not from sqlrules")
    if version > FORMAT_VERSION:
        raise InputError(
            f"{what} has format version {version}, which is newer than the {FORMAT_VERSION} "
            "that this release reads; upgrade sqlrules"
        )


def to_document(model: RuleModel) -> Document:
    vote = vote_of(model)
    return {
        "format_version": FORMAT_VERSION,
        **_write_head(model),
        "edited": model.edited,
        "origin": asdict(model.origin),
        "rules": [_write_rule(vote, rule) for rule in model.rules],
        "checksum": "" if model.stale else checksum(model),
    }


def checksum(model: RuleModel) -> str:
    """Of all that decides a prediction or a count. Stored models hold it: never change it."""

    def rule(r: Rule) -> list[Any]:
        numbers = r.strength, r.domain_size, r.vote
        return [r.id, format_value(r.label), *numbers, *map(_spelled, r.conditions)]

    rules = [rule(r) for r in sorted(model.rules, key=lambda r: r.id)]
    content = json.dumps([_write_head(model), rules], sort_keys=True)
    return sha256(content.encode()).hexdigest()[:32]


def _spelled(c: Condition) -> list[str]:
    return [c.attribute, *sorted({f"{t.operator} {_text(t.value)}" for t in c.comparisons})]


def _write_head(model: RuleModel) -> Document:
    # A kept rule is known by its conditions, so it may be moved, and an edit makes it another.
    kept = [
        {"text": rule.kept, "conditions": list(map(_spelled, rule.conditions))}
        for rule in model.rules
        if rule.kept
    ]
    optional: Document = {
        "positive": _text(model.positive),
        "once_rarer": _text(model.once_rarer),
        "cut_off": model.cut_off,
        "kept": kept or None,
    }
    optional["tallies"] = list(map(_write_tally, model.tallies)) or None
    return {
        "algorithm": model.algorithm,
        "target": _write_attribute(model.target),
        "classes": [asdict(c) | {"label": format_value(c.label)} for c in model.classes],
        "attributes": [_write_attribute(attribute) for attribute in model.attributes],
        "marks": model.marks,
        "missing": str(model.missing),
        "only_class": _text(model.only_class),
        "closed_range": model.closed_range,
        **{key: value for key, value in optional.items() if value is not None},
        **(_write_list(model, model.last_line) if model.last_line else {}),
    }


def _write_tally(tally: Rule) -> Document:
    (condition,) = tally.conditions
    return {
        "class": format_value(tally.label),
        "attribute": condition.attribute,
        "comparisons": [
            f"{c.operator}" if c.value is None else f"{c.operator} {format_value(c.value)}"
            for c in condition.comparisons
        ],
        **{key: getattr(tally, key) for key in _COUNTS},
    }


def _write_list(model: RuleModel, last: Rule) -> Document:
    """What an ordered model has that the store's table of rules has no place for."""
    counts = {"strength": last.strength, "domain_size": last.domain_size, "weight": last.vote}
    outcome = {"outcome": _write_outcome(last.outcome)} if last.outcome else {}
    return {
        "last_line": {"class": format_value(last.label), **counts, **outcome},
        "outcomes": {str(r.id): _write_outcome(r.outcome) for r in model.rules if r.outcome},
    }


def _write_outcome(outcome: Outcome) -> Document:
    return {
        "cases": {format_value(label): n for label, n in outcome.cases.items()},
        "probabilities": {format_value(label): p for label, p in outcome.probabilities.items()},
        **({"alone": dict(zip(_COUNTS, outcome.alone, strict=True))} if outcome.alone else {}),
    }


def _text(value: Value | None) -> str | None:
    return None if value is None else format_value(value)


def _write_attribute(attribute: Attribute) -> Document:
    by_class = {
        format_value(label): [format_value(value) for value in values]
        for label, values in attribute.concept_values.items()
    }
    optional = {
        "numeric": attribute.numeric,
        "low": _text(attribute.low),
        "high": _text(attribute.high),
        "levels": list(attribute.levels),
        "concept_values": by_class,
        "stand_in": attribute.stand_in and _write_stand_in(attribute.stand_in),
        "untidy": attribute.untidy,
        "special": list(map(format_value, attribute.special)),
        "monotone": attribute.monotone,
    }
    return {"name": attribute.name, "type": attribute.type} | {
        key: value for key, value in optional.items() if value
    }


def _write_stand_in(stand_in: StandIn) -> Document:
    seen = {"seen": list(map(format_value, stand_in.seen))} if stand_in.seen else {}
    return {"value": format_value(stand_in.value), "for_missing": stand_in.for_missing, **seen}


def _write_rule(vote: Vote, rule: Rule) -> Document:
    return {
        "id": rule.id,
        "text": vote.line(rule),
        "class": format_value(rule.label),
        "strength": rule.strength,
        "domain_size": rule.domain_size,
        "weight": rule.vote,
        "conditions": [
            {
                "position": position,
                "attribute": condition.attribute,
                "operator": str(comparison.operator),
                "value": _text(comparison.value),
            }
            for position, condition in enumerate(rule.conditions, 1)
            for comparison in condition.comparisons
        ],
    }


def from_document(document: Any) -> RuleModel:
    """Read and check a model. It is `stale` where it is not what the checksum was taken of."""
    version = isinstance(document, dict) and document.get("format_version")
    check_version(version or None, "the model")
    try:
        model = _read_model(document)
    except (ValueError, NotFoundError) as error:
        raise InputError(f"the model is not valid: {error}") from None
    return replace(model, stale=checksum(model) != document.get("checksum"))


def _field[T](record: Any, key: str, kind: type[T], default: T | None = None) -> T:
    value = record.get(key) if isinstance(record, dict) else None
    value = default if value is None else value
    if not isinstance(value, kind) or (kind is int and abs(value) > _LARGEST_COUNT):  # type: ignore[arg-type]
        words = {int: "a whole number", str: "text", bool: "true or false", list: "a list"}
        raise ValueError(f"{key} must be {words.get(kind, 'an object')}")
    return value


def _fields(record: Any, **defaults: Any) -> Document:
    """Optional fields, each of the type of its default."""
    return {key: _field(record, key, type(default), default) for key, default in defaults.items()}


def _value(cell: Any, attribute: Attribute) -> Value:
    try:
        if not isinstance(cell, str | int | float):
            raise ValueError
        return parse_value(format_value(cell), attribute.kind)
    except ValueError, OverflowError:
        fault = f"{cell!r} is not a value of {attribute.name!r} ({attribute.kind})"
        raise ValueError(fault) from None


def _optional(cell: Any, attribute: Attribute) -> Value | None:
    return None if cell is None else _value(cell, attribute)


def _read_model(document: Document) -> RuleModel:
    target = _read_attribute(document.get("target"), None)
    origin = _field(document, "origin", dict, {})
    notes = tuple(map(str, _field(origin, "notes", list, [])))
    model = RuleModel(
        algorithm=_field(document, "algorithm", str),
        target=target,
        attributes=tuple(_read_attribute(a, target) for a in _field(document, "attributes", list)),
        classes=tuple(
            Concept(_value(_field(c, "label", object), target), **_fields(c, cases=0, base=0))
            for c in _field(document, "classes", list)
        ),
        rules=(),
        missing=Missing(_field(document, "missing", str, "lost")),
        only_class=_optional(document.get("only_class"), target),
        positive=_optional(document.get("positive"), target),
        once_rarer=_optional(document.get("once_rarer"), target),
        cut_off=_read_cut_off(document.get("cut_off")),
        origin=Origin(**_fields(origin, source="", rows=0, options={}, version=""), notes=notes),
        **_fields(document, marks=False, closed_range=False, edited=False),
    )
    records = _field(document, "rules", list)
    limits.check(len(records), limits.RULES, "rules", "keep the strongest")
    limits.check(len(model.classes), limits.CLASSES, "classes", "merge some")
    limits.check(
        len(model.attributes), limits.COLUMNS, "columns", "remove those that no rule tests"
    )
    if model.algorithm not in ALGORITHMS:
        raise ValueError(f"algorithm must be one of {', '.join(ALGORITHMS)}")
    if not model.classes or len({*model.labels}) < len(model.labels):
        raise ValueError("classes must list each class once")
    for key in ("only_class", "positive", "once_rarer"):
        if getattr(model, key) not in (None, *model.labels):
            raise ValueError(f"{key} must be one of the classes")
    if model.cut_off is not None and model.positive is None:
        raise ValueError("a cut_off needs a positive class")
    vote = vote_of(model)
    rules: dict[int, Rule] = {}
    seen: dict[str, Condition] = {}  # rules share most of their conditions
    for record in records:
        rule_id = _field(record, "id", int)
        try:
            if rule_id in rules:
                raise ValueError("two rules have this id")
            rules[rule_id] = _read_rule(record, rule_id, vote, seen)
        except (ValueError, NotFoundError) as error:
            raise ValueError(f"rule {rule_id}: {error}") from None
    for record in _field(document, "kept", list, []):
        spelled = _field(record, "conditions", list)
        alike = (r for r in rules.values() if list(map(_spelled, r.conditions)) == spelled)
        if rule := next((rule for rule in alike if not rule.kept), None):
            rules[rule.id] = replace(rule, kept=_field(record, "text", str))
    tallies = tuple(_read_tallies(_field(document, "tallies", list, []), model))
    model = replace(model, rules=tuple(rules[i] for i in sorted(rules)), tallies=tallies)
    return _read_list(document, model) if vote.is_ordered else model


def _read_tallies(records: Sequence[Any], model: RuleModel) -> Iterator[Rule]:
    """Those of a class or a column that was removed by hand are passed over."""
    labels = {format_value(label): label for label in model.labels}
    for record in records:
        label, name = (_field(record, key, str) for key in ("class", "attribute"))
        rows = []
        for text in map(str, _field(record, "comparisons", list)):
            operator, _, value = (text, "", "") if text in _NULL_TESTS else text.partition(" ")
            rows.append({"attribute": name, "operator": operator, "value": value})
        if rows and label in labels and name in model.attribute:
            counts = _fields(record, strength=0, domain_size=0)
            yield Rule(0, labels[label], (_read_condition(rows, model.attribute),), **counts)


def _read_cut_off(cell: Any) -> float | None:
    if cell is None or (isinstance(cell, int | float) and 0 < cell <= 1):
        return cell
    raise ValueError("cut_off must be a probability above 0, and at most 1")


def _read_list(document: Document, model: RuleModel) -> RuleModel:
    record, outcomes = _field(document, "last_line", dict), _field(document, "outcomes", dict, {})
    try:
        last_line = _read_rule(record | {"conditions": []}, 0, vote_of(model), {})
    except (ValueError, NotFoundError) as error:
        raise ValueError(f"last_line: {error}") from None
    model = replace(model, last_line=last_line)
    labels = {format_value(label): label for label in model.labels}
    records = [*(outcomes.get(str(rule.id)) for rule in model.rules), record.get("outcome")]
    return model.with_lines(
        replace(line, outcome=_read_outcome(outcome, labels))
        for line, outcome in zip(model.lines, records, strict=True)
    )


def _read_outcome(record: Any, labels: Mapping[str, Value]) -> Outcome | None:
    """None for a rule that was added by hand. A class that was removed by hand is passed over."""
    if record is None:
        return None
    cases, chances = _field(record, "cases", dict), _field(record, "probabilities", dict)
    if not all(isinstance(p, int | float) and 0 < p <= 1 for p in chances.values()):
        raise ValueError("a probability must be a number above 0, and at most 1")
    alone = _field(record, "alone", dict, {})
    return Outcome(
        {labels[text]: _field(cases, text, int) for text in cases if text in labels},
        {labels[text]: p for text, p in chances.items() if text in labels},
        (_field(alone, "strength", int), _field(alone, "domain_size", int)) if alone else None,
    )


def _read_attribute(record: Any, target: Attribute | None) -> Attribute:
    attribute = Attribute(_field(record, "name", str), _field(record, "type", str))
    if attribute.kind is Kind.OTHER:
        raise ValueError(f"{attribute.name!r} has the unknown type {attribute.type!r}")
    by_class = _field(record, "concept_values", dict, {})
    return replace(
        attribute,
        numeric=_field(record, "numeric", bool, False),
        low=_optional(record.get("low"), attribute),
        high=_optional(record.get("high"), attribute),
        levels=tuple(map(str, _field(record, "levels", list, []))),
        concept_values={
            _value(label, target or attribute): tuple(
                _value(value, attribute) for value in _field(by_class, label, list)
            )
            for label in by_class
        },
        stand_in=_read_stand_in(record.get("stand_in"), attribute),
        untidy=_field(record, "untidy", bool, False),
        special=tuple(_value(cell, attribute) for cell in _field(record, "special", list, [])),
        monotone=max(min(_field(record, "monotone", int, 0), 1), -1),
    )


def _read_stand_in(record: Any, attribute: Attribute) -> StandIn | None:
    if record is None:
        return None
    if not isinstance(record, dict):
        raise ValueError(f"the stand_in of {attribute.name!r} must be an object")
    return StandIn(
        _value(record.get("value"), attribute),
        _field(record, "for_missing", bool, True),
        tuple(_value(value, attribute) for value in _field(record, "seen", list, [])),
    )


def _read_rule(record: Document, rule_id: int, vote: Vote, seen: dict[str, Condition]) -> Rule:
    model = vote.model
    label = _value(record.get("class"), model.target)
    if label not in model.labels:
        raise not_found("class", format_value(label), map(format_value, model.labels), "the model")
    by_position: dict[int, list[Document]] = {}
    for row in _field(record, "conditions", list):
        by_position.setdefault(_field(row, "position", int), []).append(row)
    conditions = []
    for _, rows in sorted(by_position.items()):
        key = str([(row.get("attribute"), row.get("operator"), row.get("value")) for row in rows])
        if key not in seen:
            seen[key] = _read_condition(rows, model.attribute)
        conditions.append(seen[key])
    rule = Rule(rule_id, label, tuple(conditions), **_fields(record, strength=0, domain_size=0))
    if min(rule.strength, rule.domain_size) < 0:
        raise ValueError("a count is negative")
    weight = _field(record, "weight", int, 0)
    if weight < 0:
        raise ValueError("a weight must be positive; vote for another class instead")
    return vote.with_weight(rule, weight)


def _read_condition(rows: Sequence[Document], attributes: Mapping[str, Attribute]) -> Condition:
    names = sorted({_field(row, "attribute", str) for row in rows})
    if len(names) > 1:
        raise ValueError(f"{names[0]!r} and {names[1]!r} share a position; give each its own")
    if names[0] not in attributes:
        raise not_found("attribute", names[0], attributes, "the model")
    attribute = attributes[names[0]]
    comparisons = set()
    for row in rows:
        operator = _OPERATORS.get(_field(row, "operator", str).strip().upper())
        if operator is None:
            raise ValueError(f"operator {row['operator']!r} is not one of {', '.join(Operator)}")
        if operator in (*LOWER_BOUNDS, *UPPER_BOUNDS) and not attribute.kind.is_ordered:
            raise ValueError(
                f"{attribute.name!r} is {attribute.kind}, so {operator} does not apply"
            )
        value = None if operator in _NULL_TESTS else _value(row.get("value"), attribute)
        comparisons.add(Comparison(operator, value))
    ordered = sorted(comparisons, key=lambda c: (_ORDER.index(c.operator), c.value))
    return Condition(attribute.name, tuple(ordered))
