"""The commands that read a training table."""

from typing import Annotated, Unpack

from typer import Option

import sqlrules
from sqlrules.api.keywords import InspectOptions, LearnOptions
from sqlrules.cli.options import (
    Format,
    OutputFormat,
    Replace,
    RulesFormat,
    RulesStyle,
    Source,
    Target,
)
from sqlrules.cli.session import Database, Session
from sqlrules.errors import OptionError


def learn(
    database: Database,
    source: Source,
    target: Target = None,
    name: Annotated[
        str | None,
        Option("--model", metavar="NAME", help="Default: the table's name or the file's stem."),
    ] = None,
    overwrite: Replace = False,
    style: RulesFormat = RulesStyle.table,
    **options: Unpack[LearnOptions],
) -> None:
    """Learn rules from TABLE, store them in DB, and print them."""
    from sqlrules.cli.show_rules import print_rules
    from sqlrules.model.text import counted, summary_text
    from sqlrules.sources.open import default_model_name
    from sqlrules.store.write import check_name

    name = default_model_name(source) if name is None else name
    with Session(database, store="create") as session:
        console = session.console
        check_name(session.existing_store, name, replace=overwrite)
        model = sqlrules.learn(session.data(source), source, target, listener=console, **options)
        if style is RulesStyle.lers:
            model.to_lers()  # refuse before anything is stored
        console.progress("Storing the model")
        model.save(session.store, name, replace=overwrite, listener=console)
    numeric = sum(attribute.numeric for attribute in model.attributes)
    rows = counted(model.origin.rows, "row")
    classes = counted(len(model.classes), "class", "classes")
    columns = f"{counted(len(model.attributes), 'column')} ({numeric:,} numeric)"
    stored = f"Stored model {name!r} ({summary_text(model)})"
    console.say(f"Read {rows}, {classes} and {columns}. {stored}.")
    print_rules(model, style)


def inspect(
    database: Database,
    source: Source,
    target: Target = None,
    blocks: Annotated[bool, Option("--blocks", help="List each pair and its block.")] = False,
    approximations: Annotated[
        bool, Option("--approximations", help="Size each class's approximations.")
    ] = False,
    style: OutputFormat = Format.table,
    **options: Unpack[InspectOptions],
) -> None:
    """Describe TABLE as learn would see it: columns, missing values, classes and conflicts."""
    from sqlrules.cli.show_inspection import print_inspection

    if style is Format.csv and blocks and approximations:
        raise OptionError("CSV holds one table, so ask for --blocks or --approximations, not both")
    approximations |= not options.keys().isdisjoint({"rules", "alpha", "approximation"})
    with Session(database) as session:
        inspection = sqlrules.inspect(
            session.data(source),
            source,
            target,
            blocks=blocks,
            approximations=approximations,
            listener=session.console,
            **options,
        )
    print_inspection(inspection, style)
