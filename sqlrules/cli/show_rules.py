"""Prints a model's rules."""

import sys
from operator import attrgetter

from sqlrules.api.model import Model
from sqlrules.cli.options import Format, RulesStyle
from sqlrules.cli.output import print_records, print_rows, print_sentence
from sqlrules.model import Missing
from sqlrules.model.text import stand_ins_text
from sqlrules.model.votes import vote_of
from sqlrules.printing import percent

_FIGURES = ("specificity", "strength", "domain_size", "precision")


def print_rules(model: Model, chosen: RulesStyle) -> None:
    if chosen is RulesStyle.lers:
        print(model.to_lers(), end="")
        if model.only_class is not None or model.missing is not Missing.LOST:
            lost = "a LERS file has no --class or --missing, so it will classify differently"
            print(f"note: {lost}; export --format json keeps them", file=sys.stderr)
        return
    style, vote = Format(chosen), vote_of(model)
    if style in (Format.csv, Format.json):
        header = ("rule_id", "class", "text", *_FIGURES, "weight", *vote.keys)
        figures, more = attrgetter(*_FIGURES, "vote"), vote.keys.values()
        rows = [
            (r.id, r.label, vote.line(r), *figures(r), *(key(r) for key in more))
            for r in model.rules
        ]
        print_records([dict(zip(header, row, strict=True)) for row in rows], header, style)
        return
    columns, lines = vote.columns, []
    for rule in model.lines:
        cells = (column(rule) for column in columns.values())
        shown = (percent(cell) if isinstance(cell, float) else cell for cell in cells)
        lines.append([vote.number(rule), *shown, vote.line(rule)])
    print_rows(["id", *columns, "rule"], lines, style, rules=True)
    for line in filter(None, (vote.footer, *vote.remarks, stand_ins_text(model))):
        print_sentence(line, style)
