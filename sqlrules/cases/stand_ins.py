"""What takes the place of a value that training gave no evidence about."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from sqlrules import tuning
from sqlrules.cases.drafts import Block, Draft, Language
from sqlrules.cases.profile import Training
from sqlrules.cases.sample import searched_share
from sqlrules.cases.scales import Scale, commonest, read_bins, table_rows, typical_value
from sqlrules.compiler.matching import known_values
from sqlrules.engines.table import Table
from sqlrules.model import Attribute, RuleModel, StandIn
from sqlrules.syntax import nodes
from sqlrules.syntax.retyping import as_learned


def with_missing_filled(
    language: Language,
    drafts: Sequence[Draft],
    losses: Callable[[Sequence[Sequence[Draft]]], Sequence[float]],
) -> tuple[dict[str, Scale], list[Draft | None]]:
    """The scales and rules, with missing values filled where little was learned about them.

    A missing value fails every condition that does not name it. Whether that suits the rows, or
    only follows from how the rules are worded, shows in the `losses` of variants, in nats.
    A rule that only missing values met becomes None.
    """
    scales = list(language.scales)
    kept: list[Draft | None] = list(drafts)
    variants = {
        index: [_filled(draft, index, scales[index].typical_code) for draft in drafts]
        for index in sorted({block.attribute for draft in drafts for block in draft.blocks})
        if not scales[index].fills_missing and scales[index].typical is not None
    }
    unfilled, *filled = losses([drafts, *variants.values()]) if variants else [0]
    for index, loss in zip(variants, filled, strict=True):
        few = scales[index].missing < tuning.AMPLE_MISSING
        if loss + (-tuning.FEW_MISSING_NATS if few else tuning.AMPLE_MISSING_NATS) < unfilled:
            scales[index] = replace(scales[index], missing=0)
            given = language.any_value(index)
            kept = [draft and _given_only(draft, given) for draft in kept]
    return {scale.column.name: scale for scale in scales}, kept


def _filled(draft: Draft, attribute: int, code: int) -> Draft:
    """The draft, admitting a missing value of the attribute just if it admits that code."""
    blocks = (
        Block(own, codes & ~1 | codes >> code & 1 if own == attribute else codes)
        for own, codes in draft.blocks
    )
    return draft._replace(blocks=tuple(blocks))


def _given_only(draft: Draft, given: Block) -> Draft | None:
    """The rule for rows that all have a value."""
    draft = draft.narrowed(given)
    draft = draft.without(given.attribute) if given in draft.blocks else draft
    return draft if all(block.codes for block in draft.blocks) else None


def with_learned_stand_ins(
    model: RuleModel, scales: Mapping[str, Scale], table: Table
) -> RuleModel:
    """The stand-ins that the search's scales give. Only the whole table knows all its symbols."""
    used = model.imputable
    partial = [a for a in used if not a.numeric and scales[a.name].is_partial]
    found = _measured(model, partial, table)
    for attribute in used:
        scale = scales[attribute.name]
        if attribute.name in found:
            found[attribute.name] = replace(found[attribute.name], for_missing=scale.fills_missing)
        elif scale.typical is not None:
            found[attribute.name] = StandIn(
                scale.typical, scale.fills_missing, () if scale.numeric else tuple(scale.lows)
            )
    return replace_stand_ins(model, found)


def with_stand_ins(model: RuleModel, table: Table, *, anew: bool = False) -> RuleModel:
    """The model with a stand-in from the table for each column that its rules test and has none.

    With `anew`, the table is what the weights will be fitted to, and adds to what training knew.
    """
    found = {a.name: a.stand_in for a in model.imputable if a.stand_in}
    wanted = [a for a in model.imputable if anew or not a.stand_in]
    for name, new in _measured(model, wanted, table).items():
        old = found.get(name, new)
        seen: set[Any] = {*old.seen, *new.seen}
        found[name] = StandIn(new.value, old.for_missing or new.for_missing, tuple(sorted(seen)))
    return replace_stand_ins(model, found)


def _measured(
    model: RuleModel, attributes: Sequence[Attribute], table: Table
) -> dict[str, StandIn]:
    known = known_values(model)
    columns = [table.column(attribute.name) for attribute in attributes]
    values = [
        table.operands.value(column, attribute.kind)
        if attribute.kind.is_time  # within the calendar, as Python must hold it
        else as_learned(table.operands, column, attribute, known[attribute.name])
        for attribute, column in zip(attributes, columns, strict=True)
    ]
    masses = {"typical": nodes.column("mass"), "rare": nodes.number(0)}
    all_bins = read_bins(table, table_rows(table, values), attributes, masses, 1)
    found = {}
    for attribute, bins in zip(attributes, all_bins, strict=True):
        if given := [bin_ for bin_ in bins if bin_.least is not None]:
            total = sum(bin_.mass for bin_ in bins)
            missing = (total - sum(bin_.mass for bin_ in given)) * searched_share(total)
            seen = () if attribute.numeric else tuple(sorted(b.least for b in commonest(given)))
            few = missing < tuning.FEWEST_MISSING
            found[attribute.name] = StandIn(typical_value(given), few, seen)
    return found


def imputes_training_rows(model: RuleModel, training: Training) -> bool:
    """Whether some stand-in takes the place of a training value."""
    return any(
        len(stand_in.seen) >= tuning.MOST_SYMBOLS
        or (stand_in.for_missing and training.statistics[name].given < training.rows)
        for name, stand_in in model.stand_ins.items()
    )


def replace_stand_ins(model: RuleModel, stand_ins: Mapping[str, StandIn]) -> RuleModel:
    """The model with these stand-ins, and no others."""
    attributes = (replace(a, stand_in=stand_ins.get(a.name)) for a in model.attributes)
    return replace(model, attributes=tuple(attributes))
