"""The commands that list, change and delete stored models."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from sqlrules.cli.options import (
    CONNECTION,
    COUNT,
    RANGE,
    READING,
    STORE,
    Database,
    Format,
    ModelName,
    OutputFormat,
    Replace,
    RulesFormat,
    RulesStyle,
    Source,
    with_options,
)
from sqlrules.cli.output import print_records
from sqlrules.cli.session import Session


@with_options(STORE)
def rules(
    database: Database,
    name: ModelName = None,
    style: RulesFormat = RulesStyle.table,
    **options: Any,
) -> None:
    """Print a model's rules."""
    from sqlrules.cli.show_rules import print_rules

    with Session(database, options) as session:
        model = session.load(name)
    print_rules(model, style)


@with_options(STORE)
def models(database: Database, style: OutputFormat = Format.table, **options: Any) -> None:
    """List the stored models."""
    from dataclasses import asdict

    from sqlrules.api import catalog
    from sqlrules.store.read import StoredModel

    with Session(database, options) as session:
        found = catalog.models(session.store)
    print_records([asdict(stored) for stored in found], list(StoredModel.__annotations__), style)


@with_options(STORE)
def drop(
    database: Database,
    name: Annotated[str, Option("--model", metavar="NAME", help="The model to delete.")],
    **options: Any,
) -> None:
    """Delete a stored model. The tables and views that it classified stay."""
    from sqlrules.api import catalog

    with Session(database, options, store="write") as session:
        catalog.drop(session.store, name, listener=session.console)
    session.console.say(f"Dropped model {name!r}.")


@with_options(RANGE, {"encoding": READING["encoding"]}, STORE)
def import_(
    database: Database,
    file: Annotated[Path, Argument(metavar="FILE", help="Our JSON, or a LERS rule file.")],
    name: Annotated[
        str | None, Option("--model", metavar="NAME", help="Default: the file's stem.")
    ] = None,
    overwrite: Replace = False,
    **options: Any,
) -> None:
    """Store a model from our JSON or from a LERS rule file."""
    from sqlrules.api import catalog
    from sqlrules.model.text import summary_text
    from sqlrules.model.votes import Voting
    from sqlrules.store.write import check_name

    name = file.stem if name is None else name
    check_name(None, name, replace=overwrite)
    with Session(database, options, store="create") as session:
        model = catalog.import_model(file, encoding=options.pop("encoding", None))
        model = model.of(Voting(**options).applied_to(model))
        model.save(session.store, name, replace=overwrite, listener=session.console)
    session.console.say(f"Stored model {name!r} ({summary_text(model)}).")
    if model.stale:
        session.console.doubt("its rules were edited, so run recount before using it")


@with_options(COUNT, READING, CONNECTION)
def recount(
    database: Database,
    source: Source,
    name: ModelName = None,
    refit: Annotated[
        bool, Option("--refit", help="Fit a weighted model's weights again too.")
    ] = False,
    style: RulesFormat = RulesStyle.table,
    **options: Any,
) -> None:
    """Check edited rules, count them on TABLE, and rebuild the macro and our views."""
    from sqlrules.api import editing
    from sqlrules.cli.show_rules import print_rules
    from sqlrules.model.text import summary_text

    with Session(database, options, store="write") as session:
        store, console = session.store, session.console
        model = editing.recount(
            session.data(source),
            source,
            name,
            refit=refit,
            store=store,
            listener=console,
            **options,
        )
    session.console.say(f"Recounted model {model.name!r} ({summary_text(model)}).")
    print_rules(model, style)
