"""Classifies a data frame into another of its kind."""

from typing import Any

from sqlglot import exp

from sqlrules.api.classifying import Destination, classify
from sqlrules.api.keywords import Call
from sqlrules.engines.connect import open_duckdb
from sqlrules.errors import InputError
from sqlrules.listener import Listener
from sqlrules.model import RuleModel
from sqlrules.model.column import working_prefix
from sqlrules.sources.frames import is_pandas, library_of, open_frame
from sqlrules.syntax import nodes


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
    import pyarrow  # type: ignore[import-untyped]

    added = pyarrow.table(answers)
    is_batch = isinstance(frame, pyarrow.RecordBatch)
    for field, column in zip(added.schema, added.columns, strict=True):
        frame = frame.append_column(field, column.combine_chunks() if is_batch else column)
    return frame


def doubt_alignment(frame: Any, listener: Listener) -> None:
    """A relation has no index, so pandas would match its rows with the frame's by number."""
    if is_pandas(frame) and not frame.index.equals(frame.iloc[:, :0].reset_index(drop=True).index):
        listener.doubt(
            "the result loses the frame's index, so assigning it back would misalign the rows; "
            "model.classify_frame(frame) keeps the index"
        )
