"""The commands that list, change and delete stored models."""

from pathlib import Path
from typing import Annotated, Unpack

from typer import Argument, Option

import sqlrules
from sqlrules.api.keywords import CountOptions, RangeOption
from sqlrules.cli.options import (
    Format,
    ModelName,
    OutputFormat,
    Replace,
    RulesFormat,
    RulesStyle,
    Source,
)
from sqlrules.cli.output import print_records
from sqlrules.cli.session import Database, Session


def rules(
    database: Database, name: ModelName = None, style: RulesFormat = RulesStyle.table
) -> None:
    """Print a model's rules."""
    from sqlrules.cli.show_rules import print_rules

    with Session(database) as session:
        model = session.load(name)
    print_rules(model, style)


def models(database: Database, style: OutputFormat = Format.table) -> None:
    """List the stored models."""
    from dataclasses import asdict

    from sqlrules.store.read import StoredModel

    with Session(database) as session:
        found = sqlrules.models(session.store)
    print_records([asdict(stored) for stored in found], list(StoredModel.__annotations__), style)


def drop(
    database: Database,
    name: Annotated[str, Option("--model", metavar="NAME", help="The model to delete.")],
) -> None:
    """Delete a stored model. The tables and views that it classified stay."""
    with Session(database, store="write") as session:
        sqlrules.drop(session.store, name, listener=session.console)
    session.console.say(f"Dropped model {name!r}.")


def import_(
    database: Database,
    file: Annotated[Path, Argument(metavar="FILE", help="Our JSON, or a LERS rule file.")],
    name: Annotated[
        str | None, Option("--model", metavar="NAME", help="Default: the file's stem.")
    ] = None,
    overwrite: Replace = False,
    encoding: Annotated[
        str | None, Option("--encoding", metavar="NAME", help="The file's encoding, if not UTF-8.")
    ] = None,
    **options: Unpack[RangeOption],
) -> None:
    """Store a model from our JSON or from a LERS rule file."""
    from sqlrules.model.text import summary_text
    from sqlrules.model.votes import Voting
    from sqlrules.store.write import check_name

    name = file.stem if name is None else name
    check_name(None, name, replace=overwrite)
    with Session(database, store="create") as session:
        model = sqlrules.import_model(file, encoding=encoding)
        model = model.of(Voting(**options).applied_to(model))
        model.save(session.store, name, replace=overwrite, listener=session.console)
    session.console.say(f"Stored model {name!r} ({summary_text(model)}).")
    if model.stale:
        session.console.doubt("its rules were edited, so run recount before using it")


def recount(
    database: Database,
    source: Source,
    name: ModelName = None,
    refit: Annotated[
        bool, Option("--refit", help="Fit a weighted model's weights again too.")
    ] = False,
    style: RulesFormat = RulesStyle.table,
    **options: Unpack[CountOptions],
) -> None:
    """Check edited rules, count them on TABLE, and rebuild the macro and our views."""
    from sqlrules.cli.show_rules import print_rules
    from sqlrules.model.text import summary_text

    with Session(database, store="write") as session:
        store, engine = session.store, session.data(source)
        model = sqlrules.recount(
            engine, source, name, refit=refit, store=store, listener=session.console, **options
        )
    session.console.say(f"Recounted model {model.name!r} ({summary_text(model)}).")
    print_rules(model, style)
