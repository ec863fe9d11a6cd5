"""Prints how two models differ."""

from dataclasses import asdict
from typing import Any

from sqlrules.cli.options import Format
from sqlrules.cli.output import Section, print_json, print_sections
from sqlrules.judging.difference import Difference
from sqlrules.model import Rule, RuleModel, format_value
from sqlrules.model.text import rule_text, stand_in_text
from sqlrules.printing import percent

_RULE_FIELDS = ("rule_id", "strength", "domain_size", "weight", "text")


def print_difference(before: RuleModel, after: RuleModel, found: Difference, style: Format) -> None:
    removed = [_record(before, rule) for rule in found.removed]
    added = [_record(after, rule) for rule in found.added]
    changed = [(_record(before, old), _record(after, new)) for old, new in found.changed]
    if style is Format.json:
        pairs = [{"before": old, "after": new} for old, new in changed]
        print_json({"added": added, "removed": removed, "changed": pairs, **_beside_rules(found)})
        return
    rows = [["removed", *rule.values()] for rule in removed]
    rows += [["added", *rule.values()] for rule in added]
    for old, new in changed:
        if old["text"] == new["text"] and style is not Format.csv:
            both = zip(old.values(), new.values(), strict=True)
            rows.append(["changed", *(a if a == b else f"{a} -> {b}" for a, b in both)])
        else:
            rows += [["changed from", *old.values()], ["changed to", *new.values()]]
    for label, was, base in found.bases:
        rows.append(["base", None, None, None, base, f"{format_value(label)}, which was {was}"])
    for name, earlier, later in found.stand_ins:
        text = f"{name}: {stand_in_text(later)}, which was {stand_in_text(earlier)}"
        rows.append(["stand-in", None, None, None, None, text])
    counts = f"{len(added)} added, {len(removed)} removed, {len(changed)} changed"
    title = f"Rules: {counts}, {found.unchanged} the same"
    sections = [Section(title, ["change", *_RULE_FIELDS], rows)]
    moves = [[format_value(m.before), format_value(m.after), m.rows] for m in found.moves]
    if style is Format.csv:
        rows += [["predictions", None, None, n, None, f"{old} -> {new}"] for old, new, n in moves]
    elif found.moved is not None:
        share = f" ({percent(found.moved / found.rows)})" if found.rows else ""
        title = f"Predictions: {found.moved:,} of {found.rows:,} move{share}"
        sections.append(Section(title, ["before", "after", "rows"], moves))
    print_sections(sections, style)


def _beside_rules(found: Difference) -> dict[str, Any]:
    imputed = {"before": found.imputed_before.imputed, "after": found.imputed_after.imputed}
    return {
        "bases": [{"label": label, "before": old, "after": new} for label, old, new in found.bases],
        **{name: getattr(found, name) for name in ("unchanged", "rows", "moved")},
        "moves": list(map(asdict, found.moves)),
        "stand_ins": [
            {"attribute": name, "before": old and asdict(old), "after": new and asdict(new)}
            for name, old, new in found.stand_ins
        ],
        "imputed": None if found.rows is None else imputed,
    }


def _record(model: RuleModel, rule: Rule) -> dict[str, Any]:
    values = (rule.id, rule.strength, rule.domain_size, rule.vote, rule_text(model, rule))
    return dict(zip(_RULE_FIELDS, values, strict=True))
