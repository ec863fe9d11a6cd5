"""The commands that put a model to work, here or elsewhere."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Unpack

from typer import Option

from sqlrules.api.keywords import AnswerOptions, ClassifyOptions
from sqlrules.cli.options import Format, ModelName, Replace, Source
from sqlrules.cli.output import print_rows
from sqlrules.cli.session import Database, Session
from sqlrules.errors import OptionError, flag_of

if TYPE_CHECKING:
    from sqlrules.engines.base import Engine


class ExportFormat(StrEnum):
    sql = "sql"
    dbt = "dbt"
    json = "json"


def classify(
    database: Database,
    source: Source,
    name: ModelName = None,
    output: Annotated[
        Path | None,
        Option("--output", metavar="FILE", help="Write .csv, .tsv, .parquet, .jsonl or .xlsx."),
    ] = None,
    into: Annotated[str | None, Option("--into", metavar="NAME", help="Create a table.")] = None,
    view: Annotated[str | None, Option("--view", metavar="NAME", help="Create a view.")] = None,
    in_place: Annotated[
        bool, Option("--in-place", help="Add the columns to TABLE, or refresh them.")
    ] = False,
    overwrite: Replace = False,
    style: Annotated[
        Format | None, Option("--format", help="Default: table on a terminal, csv otherwise.")
    ] = None,
    **options: Unpack[ClassifyOptions],
) -> None:
    """Give every row of TABLE with its prediction, support, match_kind and tie."""
    from tempfile import TemporaryDirectory

    writes = in_place or into is not None or view is not None
    if overwrite and not (writes or output):
        raise OptionError("--replace applies to --output, --into and --view")
    if style is not None and (writes or output):
        suffix = {Format.csv: (".csv",), Format.json: (".json", ".jsonl")}.get(style, ())
        if output is None or output.suffix.lower() not in suffix:
            raise OptionError("--format is for standard output; a file's extension sets its format")
    with Session(database, data="write" if writes else "read") as session:
        session.check_output(output, source)
        model = session.load(name)

        def run(**destination: Any) -> None:
            engine = session.data(source)
            model.classify(engine, source, listener=session.console, **destination, **options)
            session.console.finish()

        if writes or output:
            run(output=output, into=into, view=view, in_place=in_place, replace=overwrite)
            written = output or _full_name(session.data(source), into or view, source)
            session.console.say(f"Wrote the predictions of model {model.name!r} to {written}.")
            return
        # Through a file, so that standard output gets all of the rows or none.
        style = style or (Format.table if sys.stdout.isatty() else Format.csv)
        with TemporaryDirectory(prefix="sqlrules-") as folder:
            path = Path(folder, "rows.json" if style is Format.json else "rows.csv")
            run(output=path)
            _print_file(path, style)


def _full_name(engine: "Engine", created: str | None, source: str) -> str:
    from sqlrules.api.replacing import full_path
    from sqlrules.engines.connect import writer_for
    from sqlrules.sources.tables import parse_path

    if created is not None:
        return ".".join(full_path(engine, created))
    found = engine.find(parse_path(source, engine.dialect_name))
    return ".".join(writer_for(engine).creation_path(found.path)) if found else source


def _print_file(path: Path, style: Format) -> None:
    import csv
    from shutil import copyfileobj

    with path.open(encoding="utf-8", newline="") as file:
        if style in (Format.csv, Format.json):
            copyfileobj(file, sys.stdout)
        else:
            csv.field_size_limit(2**31 - 1)
            rows = csv.reader(file)
            print_rows(next(rows), rows, style)


def export(
    database: Database,
    name: ModelName = None,
    style: Annotated[
        ExportFormat, Option("--format", help="A SELECT, a dbt model, or the whole model.")
    ] = ExportFormat.sql,
    dialect: Annotated[
        str | None, Option("--dialect", metavar="NAME", help="Any of sqlglot's. Default: DB's own.")
    ] = None,
    table: Annotated[
        str | None,
        Option("--table", metavar="NAME", help="What to classify; for dbt, MODEL or SOURCE.TABLE."),
    ] = None,
    output: Annotated[
        Path | None, Option("--output", metavar="FILE", help="Write to a file.")
    ] = None,
    overwrite: Replace = False,
    **options: Unpack[AnswerOptions],
) -> None:
    """Write a model as one standalone SELECT, as a dbt model, or as JSON."""
    from sqlrules.formats.files import write_text

    with Session(database) as session:
        session.check_output(output)
        model = session.load(name)
        own_dialect = session.store.dialect_name
    if style is ExportFormat.json:
        for option, value in {"dialect": dialect, "table": table, **options}.items():
            if value is not None:
                raise OptionError(f"{flag_of(option)} does not apply to --format json")
        text = model.to_json()
    elif table is None:
        raise OptionError("name the table that the SQL will classify with --table")
    else:
        write = model.to_dbt if style is ExportFormat.dbt else model.to_sql
        text = write(table, dialect or own_dialect, **options) + "\n"
    if output is None:
        print(text, end="")
    else:
        write_text(text, output, replace=overwrite)
