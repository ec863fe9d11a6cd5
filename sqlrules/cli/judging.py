"""The commands that judge, explain and compare models."""

from pathlib import Path
from typing import Annotated, Any, Unpack

from typer import Argument, Option

import sqlrules
from sqlrules.api.keywords import (
    CrossValidateOptions,
    EvaluateOptions,
    ExplainOptions,
    ReadOptions,
    ReportOptions,
)
from sqlrules.cli.options import (
    By,
    Format,
    ModelName,
    OptionalSource,
    OutputFormat,
    Replace,
    Source,
    Target,
)
from sqlrules.cli.session import Database, Session
from sqlrules.errors import OptionError, flag_of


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
    **options: Unpack[CrossValidateOptions],
) -> None:
    """Score a stored model on TABLE or, with --folds or --test-where, learn and score."""
    from sqlrules.cli.show_evaluation import print_evaluation

    learns = folds is not None or test_where is not None
    if learns and name is not None:
        raise OptionError("--model scores a stored model, but --folds and --test-where learn anew")
    for option, value in {"target": target, "seed": seed or None, **options}.items():
        if not (learns or value is None or option in EvaluateOptions.__annotations__):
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
    **options: Unpack[ExplainOptions],
) -> None:
    """Say why each row that --where selects gets its class."""
    from sqlrules.cli.show_explanations import print_explanations

    with Session(database) as session:
        model = session.load(name)
        engine = session.data(source)
        rows = model.explain(engine, source, limit=limit, listener=session.console, **options)
    print_explanations(model, rows, style)


def report(
    database: Database,
    output: Annotated[Path, Option("--output", metavar="FILE", help="The HTML file to write.")],
    source: OptionalSource = None,
    name: ModelName = None,
    by: By = None,
    overwrite: Replace = False,
    **options: Unpack[ReportOptions],
) -> None:
    """Write one offline HTML page about a model, scored on TABLE if given."""
    from sqlrules.formats.files import write_text

    with Session(database) as session:
        session.check_output(output, source)
        model = session.load(name)
        engine = None if source is None else session.data(source)
        page = model.report(engine, source, by=by, listener=session.console, **options)
    write_text(page, output, replace=overwrite)
    session.console.say(f"Wrote the report of model {model.name!r} to {output}.")


def diff(
    database: Database,
    first: Annotated[str, Argument(metavar="A", help="The earlier model.")],
    second: Annotated[str, Argument(metavar="B", help="The later model.")],
    source: OptionalSource = None,
    style: OutputFormat = Format.table,
    **options: Unpack[ReadOptions],
) -> None:
    """Compare two stored models' rules and, on TABLE, their predictions."""
    from sqlrules.cli.show_difference import print_difference

    with Session(database) as session:
        before, after = session.load(first), session.load(second)
        engine = None if source is None else session.data(source)
        difference = sqlrules.diff(
            before, after, engine, source, listener=session.console, **options
        )
    print_difference(before, after, difference, style)
