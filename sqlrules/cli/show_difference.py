"""Prints how two models differ."""

from dataclasses import asdict
from typing import Any

from sqlrules.cli.options import Format
from sqlrules.cli.output import Section, percent, print_json, print_sections
from sqlrules.judging.difference import Difference
from sqlrules.model import Rule, RuleModel, format_value
from sqlrules.model.text import rule_text, stand_in_text

_RULE_FIELDS = ("rule_id", "strength", "domain_size", "weight", "text")


def print_difference(
    before: RuleModel, after: RuleModel, difference: Difference, style: Format
) -> None:
    removed = [_record(before, rule) for rule in difference.removed]
    added = [_record(after, rule) for rule in difference.added]
    changed = [
        {"before": _record(before, old), "after": _record(after, new)}
        for old, new in difference.changed
    ]
    if style is Format.json:
        bases = [dict(zip(("label", "before", "after"), b, strict=True)) for b in difference.bases]
        stand_ins = [
            {"attribute": name, "before": old and asdict(old), "after": new and asdict(new)}
            for name, old, new in difference.stand_ins
        ]
        tallies = {"before": difference.imputed_before, "after": difference.imputed_after}
        imputed = {side: tally.imputed for side, tally in tallies.items()}
        print_json(
            {"added": added, "removed": removed, "changed": changed, "bases": bases}
            | {name: getattr(difference, name) for name in ("unchanged", "rows", "moved")}
            | {"moves": [asdict(move) for move in difference.moves]}
            | {"stand_ins": stand_ins, "imputed": None if difference.rows is None else imputed}
        )
        return
    rows = [["removed", *rule.values()] for rule in removed]
    rows += [["added", *rule.values()] for rule in added]
    for pair in changed:
        if pair["before"]["text"] == pair["after"]["text"] and style is not Format.csv:
            both = zip(pair["before"].values(), pair["after"].values(), strict=True)
            rows.append(
                ["changed", *(old if old == new else f"{old} -> {new}" for old, new in both)]
            )
            continue
        rows += [
            ["changed from", *pair["before"].values()],
            ["changed to", *pair["after"].values()],
        ]
    for label, old, new in difference.bases:
        rows.append(["base", None, None, None, new, f"{format_value(label)}, which was {old}"])
    for name, earlier, later in difference.stand_ins:
        text = f"{name}: {stand_in_text(later)}, which was {stand_in_text(earlier)}"
        rows.append(["stand-in", None, None, None, None, text])
    counts = f"{len(added)} added, {len(removed)} removed, {len(changed)} changed"
    sections = [
        Section(
            f"Rules: {counts}, {difference.unchanged} the same", ["change", *_RULE_FIELDS], rows
        )
    ]
    moves = [[format_value(m.before), format_value(m.after), m.rows] for m in difference.moves]
    if style is Format.csv:
        rows += [["predictions", None, None, n, None, f"{old} -> {new}"] for old, new, n in moves]
    elif difference.moved is not None:
        share = f" ({percent(difference.moved / difference.rows)})" if difference.rows else ""
        title = f"Predictions: {difference.moved:,} of {difference.rows:,} move{share}"
        sections.append(Section(title, ["before", "after", "rows"], moves))
    print_sections(sections, style)


def _record(model: RuleModel, rule: Rule) -> dict[str, Any]:
    values = (rule.id, rule.strength, rule.domain_size, rule.vote, rule_text(model, rule))
    return dict(zip(_RULE_FIELDS, values, strict=True))
