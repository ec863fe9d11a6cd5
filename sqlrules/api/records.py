"""Rules and scorecards as flat records, which pandas and Polars make tidy tables of."""

from collections.abc import Iterator, Mapping
from dataclasses import fields
from typing import Any, Self

from sqlrules.errors import OptionError
from sqlrules.model import Rule, RuleModel
from sqlrules.model.scorecard import Line
from sqlrules.model.votes import vote_of

type Record = dict[str, Any]

_FIELDS = [field.name for field in fields(Rule)]


class Records:
    """Those of one model's lines, worked out when the first is asked for."""

    def __init__(self, model: RuleModel) -> None:
        self._model = model
        self._by_id: dict[int, Record] = {}

    def __getitem__(self, rule_id: int) -> Record:
        if not self._by_id:
            self._by_id = {record["rule_id"]: record for record in rule_records(self._model)}
        return self._by_id[rule_id]


class RuleRecord(Rule, Mapping[str, Any]):
    """A rule that is also its record.

    Both libraries unpack a dataclass into nested objects, unless it is a mapping too.
    """

    _records: Records | None = None  # a changed copy has none until it is part of a model

    @classmethod
    def of(cls, rule: Rule, records: Records) -> Self:
        record = object.__new__(cls)
        vars(record).update(vars(rule), _records=records)
        return record

    def __getitem__(self, key: str) -> Any:
        return self._record[key]

    def __iter__(self) -> Iterator[str]:
        return iter(self._record)

    def __len__(self) -> int:
        return len(self._record)

    def __bool__(self) -> bool:
        return True

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Rule) and all(
            getattr(self, name) == getattr(other, name) for name in _FIELDS
        )

    __hash__ = Rule.__hash__

    @property
    def _record(self) -> Record:
        return self._records[self.id] if self._records else {}


def as_records(model: RuleModel) -> tuple[Rule, ...]:
    records = Records(model)
    return tuple(RuleRecord.of(rule, records) for rule in model.rules)


def rule_records(model: RuleModel) -> list[Record]:
    return vote_of(model).records(model.lines)


def scorecard_records(model: RuleModel) -> list[Record]:
    cards = vote_of(model).cards
    if not cards:
        raise OptionError(
            f"{model.algorithm} rules have no points; learn with --algorithm weighted, "
            "or use to_records"
        )
    records = []
    for card in cards:
        lines: list[tuple[str, str | None, Line]] = [("base", None, card.base)]
        lines += [("band", c.attribute.name, b) for c in card.characteristics for b in c.bands]
        lines += [("interaction", None, line) for line in card.interactions]
        records += [
            {
                "class": card.label,
                "kind": kind,
                "column": column,
                "text": line.text,
                "points": line.points,
                "rows": line.rows,
                "cases": line.cases,
                "rate": line.rate,
                "rule_ids": ",".join(map(str, line.rule_ids)),
            }
            for kind, column, line in lines
        ]
    return records
