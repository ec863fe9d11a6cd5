"""Prints a model's rules."""

import sys
from typing import Any

from sqlrules.api.model import Model
from sqlrules.cli.options import Format, RulesStyle
from sqlrules.cli.output import escape_markdown, percent, print_records, print_rows
from sqlrules.model import Missing
from sqlrules.model.text import default_text, rule_text, stand_ins_text, value_text
from sqlrules.printing import printable

_FIELDS = (
    "rule_id",
    "class",
    "text",
    "specificity",
    "strength",
    "domain_size",
    "precision",
    "weight",
)
_BASES_SHOWN = 12


def print_rules(model: Model, chosen: RulesStyle) -> None:
    if chosen is RulesStyle.lers:
        print(model.to_lers(), end="")
        if model.only_class is not None or model.missing is not Missing.LOST:
            lost = "a LERS file has no --class or --missing, so it will classify differently"
            print(f"note: {lost}; export --format json keeps them", file=sys.stderr)
        return
    style = Format(chosen)
    if style in (Format.csv, Format.json):
        rows: list[tuple[Any, ...]] = [
            (
                r.id,
                r.label,
                rule_text(model, r),
                r.specificity,
                r.strength,
                r.domain_size,
                r.precision,
                r.vote,
            )
            for r in model.rules
        ]
        print_records([dict(zip(_FIELDS, row, strict=True)) for row in rows], _FIELDS, style)
        return
    header = ("id", "strength", "domain", "precision", "weight", "rule")
    rows = [
        (str(r.id), r.strength, r.domain_size, percent(r.precision), r.vote, rule_text(model, r))
        for r in model.rules
    ]
    print_rows(header, rows, style)
    footer = default_text(model)
    if model.is_weighted and len(model.classes) <= _BASES_SHOWN:
        bases = ", ".join(f"{value_text(c.label)} {c.base}" for c in model.classes)
        footer += f" (weights add to a base of {bases}; the largest sum wins)"
    for line in filter(None, (footer, stand_ins_text(model))):
        print(f"\n{escape_markdown(line)}" if style is Format.markdown else printable(line))
