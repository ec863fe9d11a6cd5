"""The first look at a table: its classes, and the columns that are worth learning from."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import batched
from math import inf
from typing import Any

from sqlglot import exp

from sqlrules import limits
from sqlrules.algorithms import LEARNERS, SMALL_TABLE
from sqlrules.cases.declared import ByColumn, declared_cuts, directions, special_codes
from sqlrules.engines.table import Table
from sqlrules.errors import InputError, OptionError, not_found
from sqlrules.listener import Listener
from sqlrules.model import Attribute, Concept, Kind, Missing, RuleModel, Value
from sqlrules.model.column import Column
from sqlrules.model.values import format_value, from_engine, parse_value, to_float32
from sqlrules.model.votes import vote_type
from sqlrules.options import Options
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.operands import literal

# PostgreSQL allows 1,664 outputs a query, and a column takes up to five.
_COLUMNS_A_PASS = 330
_NEARLY_UNIQUE = 0.9
KEY_NAME = re.compile(r"(?i:(^|[\W_])(id|key))$|[a-z]I[dD]$")


@dataclass(frozen=True)
class Statistics:
    """One column, over the labelled rows."""

    given: int  # rows with a value
    low: Value | None = None  # special codes apart
    high: Value | None = None
    distinct: int | None = None  # an estimate, for symbolic columns alone
    untidy: int = 0  # rows; see `Attribute.untidy`


@dataclass(frozen=True)
class Training:
    """A table that can be learned from."""

    table: Table  # its labelled rows only
    algorithm: str  # never `auto`
    target: Attribute
    classes: tuple[Concept, ...]  # in class order
    attributes: tuple[Attribute, ...]  # in table order
    statistics: Mapping[str, Statistics]  # of every column that was looked at
    left_out: Mapping[str, str]  # column: reason
    unlabelled: int = 0
    cuts: Mapping[str, Sequence[Value]] = field(default_factory=dict)  # those of --cuts

    @property
    def rows(self) -> int:
        return sum(concept.cases for concept in self.classes)

    @property
    def blank(self) -> RuleModel:
        """A model with no rules yet."""
        return RuleModel(self.algorithm, self.target, self.attributes, self.classes, ())

    def value(self, attribute: Attribute) -> Node:
        """An attribute's value in a query over `table`: NULL where missing or a mark."""
        return self.table.operands.value(self.table.column(attribute.name))

    def mark(self, attribute: Attribute, missing: Missing) -> Node | None:
        return self.table.operands.mark(self.table.column(attribute.name), missing)

    def class_named(self, given: Value) -> Value:
        """The class that an option names."""
        text, kind = format_value(given), self.target.kind
        labels = [concept.label for concept in self.classes]
        try:
            label = parse_value(text, kind)
            return labels[labels.index(to_float32(float(text)) if kind is Kind.FLOAT else label)]
        except ValueError:
            place = f"column {self.target.name!r}"
            raise not_found("class", text, map(format_value, labels), place) from None

    def label(self) -> Node:
        return self.table.operands.label(self.table.column(self.target.name))

    def of_class(self, numbers: Iterable[int], label: Node | None = None) -> Node:
        """The number, of these in class order, that a row's class has."""
        labels = (literal(concept.label, self.table.engine.dialect) for concept in self.classes)
        *branches, (_, last) = zip(labels, map(nodes.number, numbers), strict=True)
        return nodes.case(branches, last, of=label or self.label())


def profile(
    table: Table, target: str, options: Options, listener: Listener, added: Collection[str] = ()
) -> Training:
    """Count the classes and choose the attributes. `added` are columns that classify wrote."""
    listener.progress("Reading the table")
    decision = table.column(target)
    candidates, left_out = _candidates(table, decision, options, added)
    table = table if table.count else table.counted_by(options.count)
    classes, unlabelled = count_classes(table, decision)
    rows = sum(concept.cases for concept in classes)
    algorithm = options.choose_algorithm(rows)
    if unlabelled:
        listener.note(f"left out {unlabelled:,} unlabelled row(s) with no {decision.name}")
        table = table.where(nodes.is_given(table.unqualified.label(decision)))

    symbolic = {table.column(name).name for name in options.symbolic}
    thresholds = LEARNERS[algorithm].thresholds
    numeric = {c.name for c in candidates if c.kind.is_ordered and thresholds} - symbolic
    special = special_codes(table, options.special, numeric)
    monotone = directions(table, options.monotone, numeric)
    # Only bare expressions compare a column as it is stored.
    statistics = _statistics(
        table, candidates, numeric, special, untidy=bool(vote_type(algorithm).expressions)
    )
    attributes = []
    for column in candidates:
        found = statistics[column.name]
        attribute = replace(attribute_of(column), untidy=bool(found.untidy))
        reason = None if found.given else "it has no values"
        if not reason and not options.include and rows >= SMALL_TABLE:
            reason = _why_a_key(table, column, found, rows)
        if reason:
            left_out[column.name] = reason
        elif column.name in numeric:
            attribute = replace(attribute, numeric=True, special=special.get(column.name, ()))
            attribute = replace(attribute, monotone=monotone.get(column.name, 0))
            attributes.append(replace(attribute, low=found.low, high=found.high))
        else:
            fix = f"leave it out with --exclude {column.name}"
            what = f"distinct values in column {column.name!r}"
            if (found.distinct or 0) > limits.DISTINCT_VALUES / 2:
                limits.check(_count_distinct(table, column), limits.DISTINCT_VALUES, what, fix)
            attributes.append(attribute)
    for name, reason in left_out.items():
        listener.note(f"left out column {name!r}: {reason}")
    if not attributes and len(classes) > 1:
        reasons = "".join(f" ({name!r}: {why})" for name, why in list(left_out.items())[:3])
        raise InputError(f"{table.name} has no column to learn from{reasons}; see --include")
    return Training(
        table,
        algorithm,
        attribute_of(decision),
        classes,
        tuple(attributes),
        statistics,
        left_out,
        unlabelled,
        declared_cuts(table, options.cuts, numeric),
    )


def count_classes(table: Table, decision: Column) -> tuple[tuple[Concept, ...], int]:
    """The classes in class order, and the number of rows that have none."""
    if decision.kind is Kind.OTHER:
        raise InputError(f"target {decision.name!r} is {decision.native}, which cannot be a class")
    counts = class_counts(table, decision)
    unlabelled = counts.pop(None, 0)
    if not counts:
        raise InputError(
            f"{table.name} has no row with a {decision.name}"
            if unlabelled
            else f"{table.name} has no rows to learn from"
        )
    if _is_continuous(counts, decision.kind):
        raise InputError(
            f"target {decision.name!r} looks continuous, and rules predict classes; "
            "bin it first, for example with CASE in a view"
        )
    limits.check(len(counts), limits.CLASSES, f"classes in {decision.name!r}", "check --target")
    return concepts(counts), unlabelled


def class_counts(table: Table, decision: Column) -> dict[Any, int]:
    """The rows of each label, None included; a few more labels at most than a model may have."""
    query = table.select(
        [table.operands.label(decision), table.total()],
        group_by=[table.operands.label(decision)],
        limit=limits.CLASSES + 2,
    )
    return {from_engine(label, decision.kind): n for label, n in table.engine.fetch(query)}


def concepts(counts: Mapping[Any, int]) -> tuple[Concept, ...]:
    """In class order."""
    order = sorted(counts, key=lambda label: (-counts[label], label))
    return tuple(Concept(label, counts[label]) for label in order)


def with_untidy(model: RuleModel, table: Table) -> RuleModel:
    """The model, knowing also which of its tested columns are untidy in this table."""
    tidy = [a.name for a in model.used_attributes if not a.untidy]
    found = _statistics(table, list(map(table.column, tidy)), (), {}, untidy=True)
    untidy = {name for name in tidy if found[table.column(name).name].untidy}
    attributes = (replace(a, untidy=a.untidy or a.name in untidy) for a in model.attributes)
    return replace(model, attributes=tuple(attributes))


def _is_continuous(counts: Mapping[Any, int], kind: Kind) -> bool:
    """Whether the labels are measurements: many numbers that are fractions or seldom repeat."""
    if not kind.is_ordered:
        return False
    fractions = kind.is_number and any(abs(label) == inf or label != int(label) for label in counts)
    seldom_repeat = len(counts) > sum(counts.values()) / 2
    if fractions:
        return len(counts) > 50 or (seldom_repeat and len(counts) > 10)
    return len(counts) > limits.CLASSES or (seldom_repeat and len(counts) > 500)


def _candidates(
    table: Table, decision: Column, options: Options, added: Collection[str]
) -> tuple[list[Column], dict[str, str]]:
    included = {table.column(name).name for name in options.include}
    skipped = {table.column(name).name for name in options.exclude}
    roles = {decision.name: "--target"}
    for option in ("weight", "count", "group"):
        if (given := getattr(options, option)) is not None:
            name = table.column(given).name
            if name in roles:
                raise OptionError(f"{roles[name]} and --{option} both name column {name!r}")
            roles[name] = f"--{option}"
    skipped |= roles.keys()
    if clash := sorted(included & skipped):
        raise OptionError(
            f"--include and {roles.get(clash[0], '--exclude')} both name {clash[0]!r}"
        )
    candidates, left_out = [], {}
    for column in table.columns:
        if column.name in skipped or (included and column.name not in included):
            continue
        if not included and column.name in added:
            left_out[column.name] = "classify added it"
        elif not included and column.ignored:
            left_out[column.name] = "its file marks it x"
        elif not included and column.kind is Kind.OTHER:
            left_out[column.name] = f"rules cannot test {column.native or column.type} values"
        else:
            candidates.append(column)
    limits.check(len(candidates), limits.COLUMNS, "columns", "choose some with --include")
    return candidates, left_out


def _statistics(
    table: Table,
    columns: Sequence[Column],
    numeric: Collection[str],
    special: ByColumn,
    *,
    untidy: bool,
) -> dict[str, Statistics]:
    dialect, value = table.engine.dialect, table.operands.value
    statistics: dict[str, Statistics] = {}
    for batch in batched(columns, _COLUMNS_A_PASS):
        outputs: dict[tuple[Column, str], Node] = {}
        for column in batch:
            outputs[column, "given"] = table.total(value(column))
            if column.kind.is_ordered:
                ordinary = value(column)
                if codes := [literal(code, dialect) for code in special.get(column.name, ())]:
                    ordinary = nodes.when(nodes.fails(nodes.is_in(ordinary, codes)), value(column))
                outputs[column, "low"] = exp.Min(this=ordinary)
                outputs[column, "high"] = exp.Max(this=ordinary.copy())
            if column.name not in numeric and column.kind is not Kind.BOOLEAN:
                outputs[column, "distinct"] = dialect.apply(dialect.distinct, value(column))
            if untidy and (test := table.operands.untidy(column)):
                outputs[column, "untidy"] = exp.Count(this=nodes.when(test, nodes.number(1)))
        (row,) = table.engine.fetch(table.select(list(outputs.values())))
        fields: dict[str, dict[str, Any]] = {}
        for (column, measure), cell in zip(outputs, row, strict=True):
            found = from_engine(cell, column.kind) if measure in ("low", "high") else cell
            fields.setdefault(column.name, {})[measure] = found
        statistics |= {name: Statistics(**found) for name, found in fields.items()}
    return statistics


def _why_a_key(table: Table, column: Column, found: Statistics, rows: int) -> str | None:
    """Why a column names rows instead of describing them, if it does."""
    if column.key:
        return "it is a declared key"
    if column.kind is Kind.TEXT:
        # The estimate only decides whether to count, so every engine leaves out the same columns.
        doubtful = found.given >= SMALL_TABLE / 2 and (found.distinct or 0) > found.given / 3
        if doubtful and _count_distinct(table, column) >= _NEARLY_UNIQUE * found.given:
            return "nearly every value is different, as in a key or free text"
    elif isinstance(found.low, int) and isinstance(found.high, int) and found.given == rows:
        span = found.high - found.low + 1
        suspect = span == rows or (span > rows and KEY_NAME.search(column.name))
        if suspect and _count_distinct(table, column) == rows:
            return "it is a row counter" if span == rows else "it is an identifier"
    return None


def _count_distinct(table: Table, column: Column) -> int:
    count = exp.Count(this=exp.Distinct(expressions=[table.operands.value(column)]))
    return int(table.engine.fetch(table.select([count]))[0][0])


def attribute_of(column: Column) -> Attribute:
    type_name = "VARCHAR" if column.kind is Kind.OTHER else column.type
    return Attribute(column.name, type_name, levels=column.levels)
