"""Opens a table or a data frame, classifies it, and chooses where the answers go."""

import pathlib
from os import PathLike
from typing import Any, NamedTuple

from sqlglot import exp
lazy import pyarrow  # type: ignore[import-untyped]

from sqlrules.api.destinations import Classification, view_recipe
from sqlrules.api.inputs import as_asked, opened_for
from sqlrules.api.keywords import Call
from sqlrules.compiler.answers import Answers
from sqlrules.compiler.stand_ins import MATCH_KINDS
from sqlrules.engines.base import Path
from sqlrules.engines.connect import engine_for, open_duckdb
from sqlrules.errors import InputError, OptionError
from sqlrules.formats.files import may_contain
from sqlrules.judging.imputation import Imputation, count_imputed, refuse_unknown
from sqlrules.listener import Listener
from sqlrules.model import RuleModel
from sqlrules.model.column import working_prefix
from sqlrules.model.votes import Unknown, vote_of
from sqlrules.sources.frames import is_pandas, library_of, open_frame
from sqlrules.syntax import nodes


class Destination(NamedTuple):
    """Where the answers go. With none of these, they go to the caller."""

    into: str | None = None
    view: str | None = None
    in_place: bool = False
    output: str | PathLike[str] | None = None
    overwrite: bool = False


def classify(model: RuleModel, call: Call, destination: Destination) -> Any:
    into, view, in_place, output, overwrite = destination
    applied, voting = as_asked(model, call)
    new = sum(name is not None for name in (into, view, output))
    if new + in_place > 1:
        raise OptionError("choose one of --output, --into, --view and --in-place")
    if overwrite and not new:
        raise OptionError("--replace applies to --output, --into and --view")
    if not (new or in_place):
        _doubt_alignment(call.source, call.listener)
    engine = engine_for(call.connection)
    with opened_for([applied], call.on(engine, call.source)) as table:
        if into is not None and table.engine is not engine:
            raise OptionError("--into cannot load a file into this database; use --output")
        if assumption := vote_of(model).assumption:
            call.listener.note(assumption.removesuffix("."))
        call.listener.progress("Classifying")
        job = Classification(applied, table, voting, call.pick(Answers))
        if view is not None:
            recipe = view_recipe(job, model, call.given.get("where"))
            job.view(view, recipe, overwrite=overwrite)
            return None
        if table.engine.is_cluster and not (new or in_place):
            return table.engine.result(job.query()[0])  # lazy, where any pass is a job
        refuse_unknown(applied, table, voting.policy)
        result, imputation = _deliver(job, destination)
    imputation.tell(call.listener)
    return result


def _deliver(job: Classification, destination: Destination) -> tuple[Any, Imputation]:
    """The rows, if they have no other destination, and how many of them were imputed.

    The statement that writes cannot also count, and reading the source again can be slow. So where
    it is easy to see that no row of the result was imputed, the source is left alone.
    """
    into, _, in_place, output, overwrite = destination
    policy = job.voting.policy
    possible = bool(job.model.stand_ins) and policy is not Unknown.ERROR

    def count(needed: bool) -> Imputation:
        return count_imputed(job.model, job.table, policy) if needed else Imputation()

    if into is not None:
        path = job.into(into, overwrite=overwrite)
        return None, count(possible and _holds_kind(job, path, MATCH_KINDS[policy]))
    if output is not None:
        counts: list[Imputation] = []

        # Once the file has its name, a pattern or a folder of the source may take it in.
        def count_beside(draft: pathlib.Path) -> None:
            counts.append(count(possible and may_contain(output, draft, MATCH_KINDS[policy])))

        job.output(output, count_beside, overwrite=overwrite)
        return None, counts[0]
    # First, since --where may read the columns that are refreshed.
    imputation = count(possible)
    if in_place:
        job.in_place()
        return None, imputation
    return job.engine.result(job.query()[0]), imputation


def _holds_kind(job: Classification, path: Path, kind: str) -> bool:
    test = nodes.is_in(nodes.column(f"{job.answers.prefix}match_kind"), [nodes.string(kind)])
    # Most often no row has it, and with `LIMIT 1` PostgreSQL would look for one without workers.
    count = nodes.template("COUNT(*)")
    return bool(job.engine.scalar(nodes.select([count], nodes.table(path), where=test)))


def classify_frame(model: RuleModel, frame: Any, call: Call) -> Any:
    library = library_of(frame)
    if not library:
        raise InputError(f"expected a pandas, Polars or Arrow table, not {type(frame).__name__}")
    if library == "polars" and hasattr(frame, "collect"):
        return classify_frame(model, frame.collect(), call).lazy()
    if hasattr(frame, "read_next_batch"):
        frame = frame.read_all()
    engine = open_duckdb()
    with engine.connection, engine.translated_errors():
        table = open_frame(engine, frame)
        # SQL promises no order of rows.
        row = working_prefix([column.name for column in table.columns], "sqlrules_row_")
        place = nodes.aliased({row: nodes.template("row_number() OVER ()")})
        numbered = engine.result(table.select([exp.Star(), *place]))
        answers = classify(model, call.on(engine, numbered), Destination())
        added = ", ".join(map(engine.quote, answers.columns[len(numbered.columns) :]))
        return _beside(frame, answers.order(row).select(added))


def _beside(frame: Any, answers: Any) -> Any:
    """The frame's own columns never pass through DuckDB, so they keep their types."""
    if is_pandas(frame):
        return frame.assign(**{name: column.array for name, column in answers.df().items()})
    if library_of(frame) == "polars":
        return frame.hstack(answers.pl())
    added = pyarrow.table(answers)
    is_batch = isinstance(frame, pyarrow.RecordBatch)
    for field, column in zip(added.schema, added.columns, strict=True):
        frame = frame.append_column(field, column.combine_chunks() if is_batch else column)
    return frame


def _doubt_alignment(frame: Any, listener: Listener) -> None:
    """A relation has no index, so pandas would match its rows with the frame's by number."""
    if is_pandas(frame) and not frame.index.equals(frame.iloc[:, :0].reset_index(drop=True).index):
        listener.doubt(
            "the result loses the frame's index, so assigning it back would misalign the rows; "
            "model.classify_frame(frame) keeps the index"
        )
