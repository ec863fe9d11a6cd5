"""How two models differ: in their rules, and in their predictions."""

from bisect import bisect_left
from collections import Counter
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace

from sqlrules.compiler.classifier import Classifier
from sqlrules.engines.table import Table
from sqlrules.judging.imputation import Imputation
from sqlrules.model import Rule, RuleModel, StandIn, Value
from sqlrules.model.column import working_prefix
from sqlrules.model.votes import Voting, vote_of
from sqlrules.syntax import nodes


@dataclass(frozen=True)
class Move:
    before: Value
    after: Value
    rows: int


@dataclass(frozen=True)
class CutOff:
    positive: Value | None
    cut_off: float | None


@dataclass(frozen=True)
class Difference:
    added: tuple[Rule, ...]
    removed: tuple[Rule, ...]
    changed: tuple[tuple[Rule, Rule], ...]  # in their conditions, their numbers or their order
    unchanged: int
    bases: tuple[tuple[Value, int, int], ...]  # each class whose base changed, before and after
    rows: int | None = None  # of the table, if one was given
    moves: tuple[Move, ...] = ()
    # Each attribute that both models test and whose stand-in changed, before and after.
    stand_ins: tuple[tuple[str, StandIn | None, StandIn | None], ...] = ()
    imputed_before: Imputation = field(default_factory=Imputation, hash=False)
    imputed_after: Imputation = field(default_factory=Imputation, hash=False)
    reordered: tuple[tuple[Rule, Rule], ...] = ()  # those of `changed` that moved within a list
    # If either changed: the positive class and its cut-off, before and after.
    cut_offs: tuple[CutOff, CutOff] | None = None

    @property
    def moved(self) -> int | None:
        return None if self.rows is None else sum(move.rows for move in self.moves)


def compare_rules(before: RuleModel, after: RuleModel) -> Difference:
    """Pair rules by what they say, since ids change when a model is learned again."""
    left, right = list(before.rules), list(after.rules)
    pairs: list[tuple[Rule, Rule]] = []
    likenesses: tuple[Callable[[Rule], Hashable], ...] = (
        _meaning,
        lambda rule: (rule.id, frozenset(rule.conditions)),
        lambda rule: (rule.id, rule.label, _attributes(rule)),
        lambda rule: (rule.label, _attributes(rule)),
    )
    for likeness in likenesses:
        waiting: dict[Hashable, list[Rule]] = {}
        for rule in reversed(right):
            waiting.setdefault(likeness(rule), []).append(rule)
        pairs += [(old, waiting[likeness(old)].pop()) for old in left if waiting.get(likeness(old))]
        left, right = _unpaired(left, pairs, 0), _unpaired(right, pairs, 1)
    # What is left under one id and class, with a condition in common, had conditions added or cut.
    by_id = {(rule.id, rule.label): rule for rule in right}
    for old in left:
        new = by_id.get((old.id, old.label))
        if new and {*old.conditions} & {*new.conditions}:
            pairs.append((old, new))
    pairs.sort(key=lambda pair: pair[0].id)
    votes = vote_of(before), vote_of(after)
    ordered = all(vote.is_ordered and not vote.flags_one_class for vote in votes)
    moved = _out_of_order([new.id for _, new in pairs]) if ordered else set()
    changed = [(a, b) for a, b in pairs if b.id in moved or _differ(a, b)]
    unchanged = len(pairs) - len(changed)
    if (last := before.last_line) and (new_last := after.last_line):
        # The rows that no rule flags are no news beside the rules.
        is_changed = _differ(last, new_last) if ordered else last.label != new_last.label
        changed += [(last, new_last)] if is_changed else []
    bases = {concept.label: concept.base for concept in before.classes}
    stand_ins = {attribute.name: attribute.stand_in for attribute in before.used_attributes}
    was, now = (CutOff(model.positive, model.cut_off) for model in (before, after))
    return Difference(
        cut_offs=None if was == now else (was, now),
        added=tuple(_unpaired(right, pairs, 1)),
        removed=tuple(_unpaired(left, pairs, 0)),
        changed=tuple(changed),
        unchanged=unchanged,
        reordered=tuple((old, new) for old, new in pairs if new.id in moved),
        bases=tuple(
            (c.label, bases[c.label], c.base)
            for c in after.classes
            if bases.get(c.label, c.base) != c.base
        ),
        stand_ins=tuple(
            (a.name, stand_ins[a.name], a.stand_in)
            for a in after.used_attributes
            if stand_ins.get(a.name, a.stand_in) != a.stand_in
        ),
    )


def compare(before: RuleModel, after: RuleModel, table: Table) -> Difference:
    """Also classify `table` with both, in one pass."""
    old = working_prefix(column.name for column in table.columns) + "before"
    old_flags = f"{old}_flags"
    first = Classifier.over(replace(table, marks=table.marks or before.marks), before, Voting())
    needed = [table.column(attribute.name) for attribute in after.used_attributes]
    keep = {name: nodes.column(name) for c in needed for name in (c.name, c.written) if name}
    outputs = {old: first.class_index(), old_flags: first.unknown.flags()}
    once = first.select(outputs, table.from_clause(), keep)
    table = replace(table, source=once, filters=(), marks=table.marks or after.marks)
    second = Classifier.over(table, after, Voting())
    keep = {"before": nodes.column(old), "before_flags": nodes.column(old_flags)}
    outputs = {"after": second.class_index(), "after_flags": second.unknown.flags()}
    twice = second.select(outputs, table.from_clause(), keep)
    counts: Counter[tuple[int, int]] = Counter()
    imputed_before, imputed_after = Imputation(), Imputation()
    for a, a_flags, b, b_flags, n in table.engine.fetch(nodes.counted(twice, [*keep, *outputs])):
        counts[a, b] += n
        imputed_before.add(first.unknown.flagged(a_flags), n)
        imputed_after.add(second.unknown.flagged(b_flags), n)
    moves = [Move(before.labels[a], after.labels[b], n) for (a, b), n in sorted(counts.items())]
    return replace(
        compare_rules(before, after),
        imputed_before=imputed_before,
        imputed_after=imputed_after,
        rows=sum(move.rows for move in moves),
        moves=tuple(sorted((m for m in moves if m.before != m.after), key=lambda m: -m.rows)),
    )


def _out_of_order(ids: list[int]) -> set[int]:
    """The fewest of the ids without which the rest ascend."""
    runs: list[tuple[int, ...]] = []  # for each length, the ascending run that ends lowest
    for rule_id in ids:
        length = bisect_left(runs, rule_id, key=lambda run: run[-1])
        runs[length : length + 1] = [(*(runs[length - 1] if length else ()), rule_id)]
    return {*ids} - {*(runs[-1] if runs else ())}


def _differ(old: Rule, new: Rule) -> bool:
    return (_meaning(old), _numbers(old)) != (_meaning(new), _numbers(new))


def _unpaired(rules: list[Rule], pairs: list[tuple[Rule, Rule]], side: int) -> list[Rule]:
    paired = {pair[side].id for pair in pairs}
    return [rule for rule in rules if rule.id not in paired]


def _meaning(rule: Rule) -> Hashable:
    return rule.label, frozenset((c.attribute, frozenset(c.comparisons)) for c in rule.conditions)


def _attributes(rule: Rule) -> Hashable:
    return frozenset(condition.attribute for condition in rule.conditions)


def _numbers(rule: Rule) -> Hashable:
    if rule.outcome and rule.outcome.alone:
        return rule.outcome.alone  # its other numbers move with the rules above it
    chances = frozenset(rule.outcome.probabilities.items()) if rule.outcome else None
    return rule.strength, rule.domain_size, rule.vote, chances
