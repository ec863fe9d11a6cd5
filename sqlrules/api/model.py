"""The model that users hold: the plain model, with a method for each thing to do with it."""

from __future__ import annotations

from dataclasses import dataclass, field, fields
from os import PathLike
from typing import TYPE_CHECKING, Any, TypeVar

from sqlrules.engines.connect import engine_for
from sqlrules.listener import Listener
from sqlrules.model import RuleModel
from sqlrules.model.text import model_text

if TYPE_CHECKING:
    from sqlrules.judging.evaluation import Evaluation
    from sqlrules.judging.explanation import Explanation

Frame = TypeVar("Frame")


@dataclass(frozen=True, repr=False)
class Model(RuleModel):
    """Rules, and what is needed to apply them.

    Methods take a connection and a table as `sqlrules.learn` does, and `options` are those of the
    command of the same name.
    """

    name: str | None = field(default=None, compare=False)  # what it was loaded as

    @classmethod
    def of(cls, model: RuleModel, name: str | None = None) -> Model:
        return cls(**{f.name: getattr(model, f.name) for f in fields(RuleModel)}, name=name)

    def save(
        self,
        connection: object,
        name: str,
        *,
        replace: bool = False,
        listener: Listener | None = None,
    ) -> None:
        """Store the model, with its macro on DuckDB, and rebuild its views: all or nothing."""
        from sqlrules.store import write

        engine, listener = engine_for(connection), listener or Listener()
        with engine.transaction():
            rebuilds = {}
            if replace and not self.stale and (views := engine.our_views(name)):
                from sqlrules.api.views import plan_rebuilds

                rebuilds = plan_rebuilds(engine, self, views, listener)
            write.save(engine, self, name, replace=replace)
            for rebuild in rebuilds.values():
                rebuild()
        for view in rebuilds:
            listener.note(f"rebuilt view {view}")

    def classify(
        self,
        connection: object,
        table: object,
        *,
        into: str | None = None,
        view: str | None = None,
        in_place: bool = False,
        output: str | PathLike[str] | None = None,
        replace: bool = False,
        listener: Listener | None = None,
        **options: Any,
    ) -> Any:
        """Add the prediction columns to every row.

        With no destination, return the rows: as a lazy relation on DuckDB and for files and data
        frames, a lazy DataFrame on Spark, and a cursor on PostgreSQL and SQLite.
        """
        from sqlrules.api.classifying import classify
        from sqlrules.api.frames import doubt_alignment

        where: dict[str, Any] = {"into": into, "view": view, "in_place": in_place, "output": output}
        told = listener or Listener()
        if not any(where.values()):
            doubt_alignment(table, told)
        return classify(self, connection, table, options, told, overwrite=replace, **where)

    def classify_frame(
        self, frame: Frame, *, listener: Listener | None = None, **options: Any
    ) -> Frame:
        """A pandas, Polars or Arrow table with the prediction columns added, in a new one.

        The rows keep their order and their pandas index, and the columns keep their types.
        """
        from sqlrules.api.frames import classify_frame

        classified: Frame = classify_frame(self, frame, options, listener or Listener())
        return classified

    def evaluate(
        self,
        connection: object,
        table: object,
        *,
        by: str | None = None,
        listener: Listener | None = None,
        **options: Any,
    ) -> Evaluation:
        """Score the model and each rule on a labelled table, and for each value of SQL `by`."""
        from sqlrules.api.judging import evaluate

        return evaluate(self, connection, table, by, options, listener or Listener())

    def explain(
        self,
        connection: object,
        table: object,
        *,
        limit: int = 20,
        listener: Listener | None = None,
        **options: Any,
    ) -> list[Explanation]:
        """Say why each row that `where` selects gets its class, for up to `limit` rows."""
        from sqlrules.api.judging import explain

        return explain(self, connection, table, limit, options, listener or Listener())

    def recount(
        self,
        connection: object,
        table: object,
        *,
        refit: bool = False,
        listener: Listener | None = None,
        **options: Any,
    ) -> Model:
        """The model with its numbers counted on `table`; `sqlrules.recount` also stores it."""
        from sqlrules.api.editing import recounted

        return recounted(self, connection, table, options, listener or Listener(), refit=refit)

    def report(
        self,
        connection: object = None,
        table: object = None,
        *,
        listener: Listener | None = None,
        **options: Any,
    ) -> str:
        """One self-contained HTML page about the model, scored on `table` if there is one."""
        from sqlrules.api.judging import report

        return report(self, connection, table, options, listener or Listener())

    def to_sql(self, table: str, dialect: str = "duckdb", **options: Any) -> str:
        """One standalone SELECT that classifies `table`, in any of sqlglot's dialects."""
        from sqlrules.api.exporting import to_sql

        return to_sql(self, table, dialect, options)

    def to_dbt(self, table: str, dialect: str = "duckdb", **options: Any) -> str:
        """`to_sql` as a dbt model. `table` is a model's name, or `source_name.table_name`."""
        from sqlrules.api.exporting import to_dbt

        return to_dbt(self, table, dialect, options)

    def to_json(self) -> str:
        """The whole model, which `sqlrules.import_model` reads back exactly."""
        from sqlrules.formats.document import to_json

        return to_json(self)

    def to_lers(self) -> str:
        """An exact model as a LERS rule file."""
        from sqlrules.formats.lers_rules import write_lers_rules

        return write_lers_rules(self)

    def __repr__(self) -> str:
        return model_text(self)

    def _repr_html_(self) -> str:
        from sqlrules.report import rules_table

        return rules_table(self)
