"""Prints a model's rules."""

import sys

from sqlrules.api.model import Model
from sqlrules.cli.options import Format, RulesStyle
from sqlrules.cli.output import print_records, print_rows, print_sentence
from sqlrules.model import Missing
from sqlrules.model.votes import vote_of


def print_rules(model: Model, chosen: RulesStyle) -> None:
    if chosen is RulesStyle.lers:
        print(model.to_lers(), end="")
        if model.only_class is not None or model.missing is not Missing.LOST:
            lost = "a LERS file has no --class or --missing, so it will classify differently"
            print(f"note: {lost}; export --format json keeps them", file=sys.stderr)
        return
    style, vote = Format(chosen), vote_of(model)
    if style in (Format.csv, Format.json):
        print_records(vote.records(model.rules), vote.record_keys, style)
        return
    print_rows(*vote.table, style, rules=True)
    for line in filter(None, (vote.footer, *vote.closing)):
        print_sentence(line, style)
