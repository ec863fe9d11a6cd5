"""Prints how two models differ."""

from dataclasses import asdict
from typing import Any

from sqlrules.cli.options import Format
from sqlrules.cli.output import Section, print_json, print_sections
from sqlrules.judging.difference import CutOff, Difference
from sqlrules.model import Rule, RuleModel, format_value
from sqlrules.model.flags import own_counts, ratio
from sqlrules.model.text import rule_text, stand_in_text, value_text
from sqlrules.model.votes import Vote, vote_of
from sqlrules.printing import percent

_RULE_FIELDS = ("rule_id", "strength", "domain_size", "weight", "text")
_LINE_FIELDS = ("id", "rows", "right", "rule")


def print_difference(before: RuleModel, after: RuleModel, found: Difference, style: Format) -> None:
    earlier, later = vote_of(before), vote_of(after)
    # Two lists need no weights, and people get the headings that `rules` gives them.
    plain = earlier.is_ordered and later.is_ordered and style in (Format.table, Format.markdown)
    record = _line if plain else _record
    removed = [record(earlier, rule) for rule in found.removed]
    added = [record(later, rule) for rule in found.added]
    changed = [(record(earlier, old), record(later, new)) for old, new in found.changed]
    if style is Format.json:
        pairs = [{"before": old, "after": new} for old, new in changed]
        print_json({"added": added, "removed": removed, "changed": pairs, **_beside_rules(found)})
        return
    fields = _LINE_FIELDS if plain else _RULE_FIELDS
    rows = [["removed", *rule.values()] for rule in removed]
    rows += [["added", *rule.values()] for rule in added]
    reordered = {old.id for old, _ in found.reordered}
    for (was, now), (old, new) in zip(found.changed, changed, strict=True):
        change = "moved" if was.id in reordered else "changed"
        if rule_text(before, was) == rule_text(after, now) and style is not Format.csv:
            *both, (_, text) = zip(old.values(), new.values(), strict=True)
            if plain and (old["rows"], old["right"]) == (new["rows"], new["right"]):
                text += _new_probability(was, now)
            rows.append([change, *(a if a == b else f"{a} -> {b}" for a, b in both), text])
        else:
            rows += [[f"{change} from", *old.values()], [f"{change} to", *new.values()]]
    for label, first, base in found.bases:
        rows.append(["base", None, None, None, base, f"{format_value(label)}, which was {first}"])
    for name, given_up, taken in found.stand_ins:
        text = f"{name}: {stand_in_text(taken)}, which was {stand_in_text(given_up)}"
        rows.append(["stand-in", *[None] * (len(fields) - 1), text])
    if found.cut_offs:
        old_text, new_text = map(_cut_off, found.cut_offs)
        rows.append(["cut-off", *[None] * (len(fields) - 1), f"{new_text}, which was {old_text}"])
    counts = f"{len(added)} added, {len(removed)} removed, {len(changed)} changed"
    title = f"Rules: {counts}, {found.unchanged} the same"
    sections = [Section(title, ["change", *fields], rows)]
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
        "reordered": [{"before": old.id, "after": new.id} for old, new in found.reordered],
        "moves": list(map(asdict, found.moves)),
        "stand_ins": [
            {"attribute": name, "before": old and asdict(old), "after": new and asdict(new)}
            for name, old, new in found.stand_ins
        ],
        "cut_offs": found.cut_offs
        and dict(zip(("before", "after"), map(asdict, found.cut_offs), strict=True)),
        "imputed": None if found.rows is None else imputed,
    }


def _cut_off(setting: CutOff) -> str:
    if setting.positive is None:
        return "none"
    probability = "none" if setting.cut_off is None else f"{setting.cut_off:.6g}"
    return f"{probability} for {value_text(setting.positive)}"


def _new_probability(was: Rule, now: Rule) -> str:
    """Names a change to a line that none of its columns shows."""
    old, new = (
        percent(line.outcome.probabilities.get(line.label) if line.outcome else None)
        for line in (was, now)
    )
    if old != new:
        return f" (probability {old} -> {new})"
    return "" if was.outcome == now.outcome else " (its probabilities differ slightly)"


def _record(vote: Vote, rule: Rule) -> dict[str, Any]:
    values = (rule.id, *own_counts(rule), rule.vote, vote.line(rule))
    return dict(zip(_RULE_FIELDS, values, strict=True))


def _line(vote: Vote, rule: Rule) -> dict[str, Any]:
    right, rows = own_counts(rule)
    values = (vote.number(rule), f"{rows:,}", percent(ratio(right, rows)), vote.line(rule))
    return dict(zip(_LINE_FIELDS, values, strict=True))
