"""Prints an inspection."""

from dataclasses import asdict

from sqlrules.api.inspecting import Inspection
from sqlrules.cli.options import Format
from sqlrules.cli.output import Section, print_json, print_sections
from sqlrules.model import Value, format_value
from sqlrules.model.text import condition_text, counted
from sqlrules.printing import percent


def print_inspection(found: Inspection, style: Format) -> None:
    if style is Format.json:
        data = asdict(found)
        data["classes"] = [{"label": c.label, "cases": c.cases} for c in found.classes]
        for record, block in zip(data["blocks"] or (), found.blocks or (), strict=True):
            record["pair"] = condition_text(block.pair)
        print_json(data)
        return
    labels = [format_value(concept.label) for concept in found.classes]
    columns = Section(
        f"{counted(found.rows, 'row')}, of which {found.conflicts:,} conflict with a row of another"
        f" class; learn would run {found.algorithm}",
        ["column", "type", "kind", "missing", "distinct", "low", "high", "reason"],
        [
            [c.name, c.type, c.kind, c.missing, c.distinct, _text(c.low), _text(c.high), c.reason]
            for c in found.columns
        ],
    )
    shares = [[c.cases, percent(c.cases / found.rows)] for c in found.classes]
    rows = [[label, *share] for label, share in zip(labels, shares, strict=True)]
    sections = [columns, Section(f"Classes of {found.target}", ["class", "rows", "share"], rows)]
    if found.blocks is not None:
        rows = [[condition_text(b.pair), b.cases, *b.by_class] for b in found.blocks]
        header = ["pair", "cases", *labels]
        sections.append(Section("Blocks, and their cases by class", header, rows))
    if found.approximations is not None:
        header = ["class", "cases", "lower", "probabilistic", "upper"]
        rows = [
            [format_value(a.label), a.cases, a.lower, a.probabilistic, a.upper]
            for a in found.approximations
        ]
        sections.append(Section("Approximations", header, rows))
    if style is Format.csv:
        # CSV holds one table: the last that was asked for, or else the columns.
        sections = [sections[-1] if len(sections) > 2 else columns]
    print_sections(sections, style)


def _text(value: Value | None) -> str:
    return "" if value is None else format_value(value)
