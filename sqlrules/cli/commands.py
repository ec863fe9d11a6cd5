"""Each command opens its databases, calls the API, and prints the result."""

import csv
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Annotated, Any, Unpack
lazy from shutil import copyfileobj
lazy from tempfile import TemporaryDirectory

from typer import Argument, Option

import sqlrules
from sqlrules.api import keywords
from sqlrules.cli.options import ExportFormat, Format, RulesStyle
from sqlrules.cli.output import print_records, print_rows
from sqlrules.cli.session import Database, Session
from sqlrules.errors import OptionError, flag_of
from sqlrules.model.votes import vote_of
lazy from sqlrules.api.replacing import full_path
lazy from sqlrules.cli.show_difference import print_difference
lazy from sqlrules.cli.show_evaluation import print_evaluation
lazy from sqlrules.cli.show_explanations import print_explanations
lazy from sqlrules.cli.show_inspection import print_inspection
lazy from sqlrules.cli.show_rules import print_rules
lazy from sqlrules.engines.base import Engine
lazy from sqlrules.engines.connect import writer_for
lazy from sqlrules.formats.files import write_text
lazy from sqlrules.model.text import counted, summary_text
lazy from sqlrules.model.votes import Voting
lazy from sqlrules.sources.open import default_model_name
lazy from sqlrules.sources.tables import parse_path
lazy from sqlrules.store.read import StoredModel
lazy from sqlrules.store.write import check_name

_TABLE_HELP = "A table, a view, a data file, or - for CSV on standard input."
Source = Annotated[str, Argument(metavar="TABLE", help=_TABLE_HELP)]
OptionalSource = Annotated[str | None, Argument(metavar="[TABLE]", help=_TABLE_HELP)]
ModelName = Annotated[
    str | None, Option("--model", metavar="NAME", help="The model. Default: the only one stored.")
]
Target = Annotated[
    str | None,
    Option("--target", metavar="COL", help="The column to predict; LERS and ARFF files name one."),
]
Replace = Annotated[bool, Option("--replace", help="Overwrite what exists under that name.")]
OutputFormat = Annotated[Format, Option("--format", help="How to print the result.")]
RulesFormat = Annotated[RulesStyle, Option("--format", help="How to print the rules.")]
By = Annotated[
    str | None,
    Option("--by", metavar="SQL", help="Also score each rule for each value of this expression."),
]
# Those of the formats that do not take them all.
_EXPORT_OPTIONS = {
    ExportFormat.json: (),
    ExportFormat.case: ("dialect", "unknown"),
    ExportFormat.where: ("dialect",),
}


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
    **options: Unpack[keywords.LearnOptions],
) -> None:
    """Learn rules from TABLE, store them in DB, and print them."""
    name = default_model_name(source) if name is None else name
    with Session(database, store="create") as session:
        console = session.console
        check_name(session.existing_store, name, replace=overwrite)
        model = sqlrules.learn(session.data(source), source, target, listener=console, **options)
        if style is RulesStyle.lers:
            model.to_lers()  # refuse before anything is stored
        console.progress("Storing the model")
        model.save(session.store, name, replace=overwrite, listener=console)
        session.name_views_apart(name)
    numeric = sum(attribute.numeric for attribute in model.attributes)
    rows = counted(model.origin.rows, "row")
    classes = counted(len(model.classes), "class", "classes")
    columns = f"{counted(len(model.attributes), 'column')} ({numeric:,} numeric)"
    stored = f"Stored model {name!r} ({summary_text(model)})"
    console.say(f"Read {rows}, {classes} and {columns}. {stored}.")
    print_rules(model, style)


def rules(
    database: Database, name: ModelName = None, style: RulesFormat = RulesStyle.table
) -> None:
    """Print a model's rules."""
    with Session(database) as session:
        model = session.load(name)
    print_rules(model, style)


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
    **options: Unpack[keywords.ClassifyOptions],
) -> None:
    """Give every row of TABLE with its prediction, support, match_kind and tie."""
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


def evaluate(
    database: Database,
    source: Source,
    name: ModelName = None,
    by: By = None,
    target: Target = None,
    folds: Annotated[
        int | None, Option("--folds", metavar="K", min=2, help="Cross-validate on K folds.")
    ] = None,
    seed: Annotated[int, Option("--seed", metavar="N", help="Shuffles the folds.")] = 0,
    test_where: Annotated[
        str | None,
        Option("--test-where", metavar="SQL", help="Score these rows; learn from the others."),
    ] = None,
    style: OutputFormat = Format.table,
    **options: Unpack[keywords.CrossValidateOptions],
) -> None:
    """Score a stored model on TABLE or, with --folds or --test-where, learn and score."""
    learns = folds is not None or test_where is not None
    if learns and name is not None:
        raise OptionError("--model scores a stored model, but --folds and --test-where learn anew")
    for option, value in {"target": target, "seed": seed or None, **options}.items():
        if not (learns or value is None or option in keywords.EvaluateOptions.__annotations__):
            raise OptionError(f"{flag_of(option)} needs --folds K or --test-where SQL")
    with Session(database) as session:
        both: dict[str, Any] = {"by": by, "listener": session.console, **options}
        if learns:
            both |= {"folds": folds, "seed": seed, "test_where": test_where}
            evaluation = sqlrules.cross_validate(session.data(source), source, target, **both)
        else:
            evaluation = session.load(name).evaluate(session.data(source), source, **both)
    print_evaluation(evaluation, style)


def explain(
    database: Database,
    source: Source,
    name: ModelName = None,
    limit: Annotated[int, Option("--limit", metavar="N", min=1, help="At most N rows.")] = 20,
    style: OutputFormat = Format.table,
    **options: Unpack[keywords.ExplainOptions],
) -> None:
    """Say why each row that --where selects gets its class."""
    with Session(database) as session:
        model = session.load(name)
        engine = session.data(source)
        rows = model.explain(engine, source, limit=limit, listener=session.console, **options)
        # In words, it is the last line of the output.
        if style in (Format.csv, Format.json) and (assumption := vote_of(model).assumption):
            session.console.note(assumption.removesuffix("."))
    print_explanations(model, rows, style)


def inspect(
    database: Database,
    source: Source,
    target: Target = None,
    blocks: Annotated[bool, Option("--blocks", help="List each pair and its block.")] = False,
    approximations: Annotated[
        bool, Option("--approximations", help="Size each class's approximations.")
    ] = False,
    style: OutputFormat = Format.table,
    **options: Unpack[keywords.InspectOptions],
) -> None:
    """Describe TABLE as learn would see it: columns, missing values, classes and conflicts."""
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


def export(
    database: Database,
    name: ModelName = None,
    style: Annotated[
        ExportFormat,
        Option("--format", help="A SELECT, a bare CASE or condition, a dbt model, or JSON."),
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
    **options: Unpack[keywords.AnswerOptions],
) -> None:
    """Write a model as one standalone SELECT, a bare CASE or condition, a dbt model, or JSON."""
    with Session(database) as session:
        session.check_output(output)
        model = session.load(name)
        own_dialect = session.store.dialect_name
    given = {"dialect": dialect, "table": table, **options}
    taken = _EXPORT_OPTIONS.get(style, given)
    for option, value in given.items():
        if value is not None and option not in taken:
            raise OptionError(f"{flag_of(option)} does not apply to --format {style}")
    if style is ExportFormat.json:
        text = model.to_json()
    elif style is ExportFormat.case:
        unknown = options.get("unknown")
        text = model.to_case(dialect or own_dialect, listener=session.console, unknown=unknown)
        text += "\n"
    elif style is ExportFormat.where:
        text = model.to_where(dialect or own_dialect, listener=session.console) + "\n"
    elif table is None:
        raise OptionError("name the table that the SQL will classify with --table")
    else:
        write = model.to_dbt if style is ExportFormat.dbt else model.to_sql
        text = write(table, dialect or own_dialect, listener=session.console, **options) + "\n"
    if output is None:
        print(text, end="")
    else:
        write_text(text, output, replace=overwrite)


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
    **options: Unpack[keywords.RangeOption],
) -> None:
    """Store a model from our JSON or from a LERS rule file."""
    name = file.stem if name is None else name
    check_name(None, name, replace=overwrite)
    with Session(database, store="create") as session:
        model = sqlrules.import_model(file, encoding=encoding)
        model = model.of(Voting(**options).applied_to(model))
        model.save(session.store, name, replace=overwrite, listener=session.console)
        session.name_views_apart(name)
    session.console.say(f"Stored model {name!r} ({summary_text(model)}).")
    if model.stale:
        session.console.doubt("its rules were edited, so run recount before using it")


def recount(
    database: Database,
    source: Source,
    name: ModelName = None,
    refit: Annotated[
        bool, Option("--refit", help="Also fit the weights, or each line's class, again.")
    ] = False,
    style: RulesFormat = RulesStyle.table,
    **options: Unpack[keywords.CountOptions],
) -> None:
    """Check edited rules, count them on TABLE, and rebuild the macro and our views."""
    with Session(database, store="write") as session:
        store, engine = session.store, session.data(source)
        model = sqlrules.recount(
            engine, source, name, refit=refit, store=store, listener=session.console, **options
        )
    session.console.say(f"Recounted model {model.name!r} ({summary_text(model)}).")
    print_rules(model, style)


def report(
    database: Database,
    output: Annotated[Path, Option("--output", metavar="FILE", help="The HTML file to write.")],
    source: OptionalSource = None,
    name: ModelName = None,
    by: By = None,
    overwrite: Replace = False,
    **options: Unpack[keywords.ReportOptions],
) -> None:
    """Write one offline HTML page about a model, scored on TABLE if given."""
    with Session(database) as session:
        session.check_output(output, source)
        model = session.load(name)
        engine = None if source is None else session.data(source)
        page = model.report(engine, source, by=by, listener=session.console, **options)
    write_text(page, output, replace=overwrite)
    session.console.say(f"Wrote the report of model {model.name!r} to {output}.")


def models(database: Database, style: OutputFormat = Format.table) -> None:
    """List the stored models."""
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
        session.name_views_apart(name)
    session.console.say(f"Dropped model {name!r}.")


def diff(
    database: Database,
    first: Annotated[str, Argument(metavar="A", help="The earlier model.")],
    second: Annotated[str, Argument(metavar="B", help="The later model.")],
    source: OptionalSource = None,
    style: OutputFormat = Format.table,
    **options: Unpack[keywords.ReadOptions],
) -> None:
    """Compare two stored models' rules and, on TABLE, their predictions."""
    with Session(database) as session:
        before, after = session.load(first), session.load(second)
        engine = None if source is None else session.data(source)
        difference = sqlrules.diff(
            before, after, engine, source, listener=session.console, **options
        )
    print_difference(before, after, difference, style)


def _full_name(engine: Engine, created: str | None, source: str) -> str:
    if created is not None:
        return ".".join(full_path(engine, created))
    found = engine.find(parse_path(source, engine.dialect_name))
    return ".".join(writer_for(engine).creation_path(found.path)) if found else source


def _print_file(path: Path, style: Format) -> None:
    with path.open(encoding="utf-8", newline="") as file:
        if style in (Format.csv, Format.json):
            copyfileobj(file, sys.stdout)
        else:
            csv.field_size_limit(2**31 - 1)
            rows = csv.reader(file)
            print_rows(next(rows), rows, style)
