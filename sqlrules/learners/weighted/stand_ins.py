"""What takes the place of a value that training gave no evidence about."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from sqlrules.engines.table import Table
from sqlrules.learners.weighted.ballot import Ballot
from sqlrules.learners.weighted.cases import Cases
from sqlrules.learners.weighted.drafts import Block, Draft, span
from sqlrules.learners.weighted.sample import searched_share, value_name
from sqlrules.learners.weighted.scales import (
    FEWEST_MISSING,
    MOST_SYMBOLS,
    Scale,
    read_bins,
    typical_value,
)
from sqlrules.model import Attribute, Operator, RuleModel, StandIn, Value
from sqlrules.syntax import nodes
from sqlrules.syntax.retyping import as_learned

# Missing values are filled if that fits this many nats better,
_CLEARLY = 3.0
# or if there are fewer than this many, unless it fits this many nats worse.
_AMPLE_MISSING, _BEYOND_DOUBT = 30, 10.0


def fill_missing(
    cases: Cases, ballot: Ballot[Draft], votes: Mapping[Draft, float]
) -> tuple[list[Scale], dict[Draft, float]]:
    """The scales and rules, with missing values filled where little was learned about them.

    A missing value fails every condition that does not name it. Whether that suits the rows, or
    only follows from how the rules are worded, shows in the likelihood.
    """
    language, scales, kept = cases.language, list(cases.language.scales), dict(votes)
    variants = {
        index: [(_filled(d, index, scales[index].typical_code), w) for d, w in votes.items()]
        for index in sorted({block.attribute for draft in votes for block in draft.blocks})
        if not scales[index].fills_missing and scales[index].typical is not None
    }
    if not variants:
        return scales, kept
    trial = ballot.copy()
    trial.patterns = cases.patterns([*votes, *(d for rules in variants.values() for d, _ in rules)])

    def loss(rules: Iterable[tuple[Draft, float]]) -> float:
        trial.hold(_merged(rules))
        return trial.loss()

    unfilled = loss(votes.items())
    for index, rules in variants.items():
        margin = -_BEYOND_DOUBT if scales[index].missing < _AMPLE_MISSING else _CLEARLY
        if loss(rules) + margin < unfilled:
            scales[index] = replace(scales[index], missing=0)
            given = Block(index, span(1, language.last[index]))
            kept = _merged(_given_only(draft, given, vote) for draft, vote in kept.items())
    return scales, kept


def _filled(draft: Draft, attribute: int, code: int) -> Draft:
    """The draft, admitting a missing value of the attribute just if it admits that code."""
    blocks = (
        Block(own, codes & ~1 | codes >> code & 1 if own == attribute else codes)
        for own, codes in draft.blocks
    )
    return draft._replace(blocks=tuple(blocks))


def _given_only(draft: Draft, given: Block, vote: float) -> tuple[Draft, float]:
    """The rule for rows that all have a value. It has no vote if it then says nothing."""
    draft = draft.narrowed(given)
    draft = draft.without(given.attribute) if given in draft.blocks else draft
    return draft, vote if draft.blocks and all(block.codes for block in draft.blocks) else 0


def _merged(rules: Iterable[tuple[Draft, float]]) -> dict[Draft, float]:
    votes: dict[Draft, float] = {}
    for draft, vote in rules:
        if vote:
            votes[draft] = votes.get(draft, 0) + vote
    return votes


def with_learned_stand_ins(
    model: RuleModel, scales: Mapping[str, Scale], table: Table
) -> RuleModel:
    """The stand-ins that the search's scales give. Only the whole table knows all its symbols."""
    used = model.used_attributes
    partial = [a for a in used if not a.numeric and scales[a.name].is_partial]
    found = _measured(model, partial, table)
    for attribute in used:
        scale = scales[attribute.name]
        if attribute.name in found:
            found[attribute.name] = replace(found[attribute.name], for_missing=scale.fills_missing)
        elif scale.typical is not None:
            found[attribute.name] = StandIn(
                scale.typical, scale.fills_missing, tuple(scale.symbols)
            )
    return _with(model, found)


def with_stand_ins(model: RuleModel, table: Table, *, anew: bool = False) -> RuleModel:
    """The model with a stand-in from the table for each column that its rules test and has none.

    With `anew`, all values come from the table. What the rules know of missing values stays.
    """
    found = {a.name: a.stand_in for a in model.used_attributes if a.stand_in}
    wanted = [a for a in model.used_attributes if anew or not a.stand_in]
    for name, new in _measured(model, wanted, table).items():
        found[name] = replace(new, for_missing=found.get(name, new).for_missing)
    return _with(model, found)


def _measured(
    model: RuleModel, attributes: Sequence[Attribute], table: Table
) -> dict[str, StandIn]:
    known: dict[str, list[Value]] = defaultdict(list)
    for condition in (condition for rule in model.rules for condition in rule.conditions):
        known[condition.attribute] += condition.values(*Operator)
    columns = [table.column(attribute.name) for attribute in attributes]
    values = {
        value_name(index): as_learned(table.operands, column, attribute, known[attribute.name])
        for index, (attribute, column) in enumerate(zip(attributes, columns, strict=True))
    }
    rows = nodes.subquery(table.select(nodes.aliased(values | {"mass": table.rows()})), "given")
    masses = {"typical": nodes.column("mass"), "rare": nodes.number(0)}
    found = {}
    for attribute, bins in zip(
        attributes, read_bins(table.engine, rows, attributes, columns, masses, 1), strict=True
    ):
        given = [bin_ for bin_ in bins if bin_.least is not None]
        if (typical := typical_value(attribute, given)) is not None:
            total = sum(bin_.mass for bin_ in bins)
            missing = (total - sum(bin_.mass for bin_ in given)) * searched_share(total)
            commonest = sorted(given, key=lambda bin_: (-bin_.mass, bin_.least))[:MOST_SYMBOLS]
            seen = () if attribute.numeric else tuple(sorted(bin_.least for bin_ in commonest))
            found[attribute.name] = StandIn(typical, missing < FEWEST_MISSING, seen)
    return found


def _with(model: RuleModel, stand_ins: Mapping[str, StandIn]) -> RuleModel:
    attributes = (replace(a, stand_in=stand_ins.get(a.name)) for a in model.attributes)
    return replace(model, attributes=tuple(attributes))
