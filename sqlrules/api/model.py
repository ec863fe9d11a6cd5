"""The model that users hold: the plain model, with a method for each thing to do with it."""

from dataclasses import dataclass, field, fields
from os import PathLike
from typing import TYPE_CHECKING, Any, Self, Unpack

from sqlrules.api import keywords
from sqlrules.api.keywords import Call, with_keywords
from sqlrules.api.records import as_records, rule_records, scorecard_records
from sqlrules.engines.connect import engine_for, writer_for
from sqlrules.errors import OptionError
from sqlrules.listener import Listener
from sqlrules.model import RuleModel
from sqlrules.model.votes import vote_of
lazy from sqlrules.api.classifying import Destination, classify, classify_frame
lazy from sqlrules.api.exporting import to_dbt, to_expression, to_sql
lazy from sqlrules.api.judging import evaluate, explain, recount, report
lazy from sqlrules.api.views import name_orphans, plan_rebuilds
lazy from sqlrules.formats.document import to_json
lazy from sqlrules.formats.lers_rules import write_lers_rules
lazy from sqlrules.report.rendering import rules_table
lazy from sqlrules.store import write

# Not lazy, since `with_keywords` reads the annotations, which would load these at once.
if TYPE_CHECKING:
    from sqlrules.judging.evaluation import Evaluation
    from sqlrules.judging.explanation import Explanation


@dataclass(frozen=True, repr=False)
class Model(RuleModel):
    """Rules, and what is needed to apply them.

    Methods take a connection and a table as `sqlrules.learn` does, and their keywords are the
    options of the command of the same name. The examples use the `model` of `help(sqlrules)`.
    """

    name: str | None = field(default=None, compare=False)  # what it was loaded as

    def __post_init__(self) -> None:
        object.__setattr__(self, "rules", as_records(self))

    @classmethod
    def of(cls, model: RuleModel, name: str | None = None) -> Self:
        return cls(**{f.name: getattr(model, f.name) for f in fields(RuleModel)}, name=name)

    def save(
        self,
        connection: object,
        name: str,
        *,
        replace: bool = False,
        listener: Listener | None = None,
    ) -> None:
        """Store the model, with its macro on DuckDB, and rebuild its views: all or nothing.

        >>> model.save(con, "churn")
        >>> model.save(con, "churn", replace=True)
        >>> sqlrules.load(con, "churn").name
        'churn'
        """
        engine, listener = engine_for(connection), listener or Listener()
        with engine.transaction():
            rebuilds = {}
            if replace and not self.stale:
                rebuilds = plan_rebuilds(writer_for(engine), self, name, listener)
            write.save(engine, self, name, replace=replace)
            for rebuild in rebuilds.values():
                rebuild()
        for view in rebuilds:
            listener.note(f"rebuilt view {view}")
        if not replace:
            name_orphans(writer_for(engine), name, listener)

    @with_keywords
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
        **options: Unpack[keywords.ClassifyOptions],
    ) -> Any:
        """Add the prediction columns to every row.

        With no destination, return the rows: as a lazy relation on DuckDB and for files and data
        frames, a lazy DataFrame on Spark, and a cursor on PostgreSQL and SQLite.

        >>> model.classify(con, "customers", where="months = 3").select("prediction").fetchall()
        [(True,)]
        >>> model.classify(con, "customers", into="scored", rule_ids=True)
        """
        call = Call(connection, table, options, listener)
        return classify(self, call, Destination(into, view, in_place, output, replace))

    @with_keywords
    def classify_frame[Frame](
        self,
        frame: Frame,
        *,
        where: None = None,
        listener: Listener | None = None,
        **options: Unpack[keywords.AnswerOptions],
    ) -> Frame:
        """A pandas, Polars or Arrow table with the prediction columns added, in a new one.

        The rows keep their order and their pandas index, and the columns keep their types.

        >>> import pandas
        >>> model.classify_frame(pandas.DataFrame({"months": [3, 30]}))["prediction"].tolist()
        [True, False]
        """
        if where is not None:
            raise OptionError("classify_frame answers for every row; filter the frame first")
        classified: Frame = classify_frame(self, frame, Call(None, frame, options, listener))
        return classified

    @with_keywords
    def evaluate(
        self,
        connection: object,
        table: object,
        *,
        by: str | None = None,
        listener: Listener | None = None,
        **options: Unpack[keywords.EvaluateOptions],
    ) -> Evaluation:
        """Score the model and each rule on a labelled table, and for each value of SQL `by`.

        >>> model.evaluate(con, "customers").accuracy
        1.0
        """
        return evaluate(self, Call(connection, table, options, listener), by)

    @with_keywords
    def explain(
        self,
        connection: object,
        table: object,
        *,
        limit: int = 20,
        listener: Listener | None = None,
        **options: Unpack[keywords.ExplainOptions],
    ) -> list[Explanation]:
        """Say why each row that `where` selects gets its class, for up to `limit` rows.

        >>> (why,) = model.explain(con, "customers", where="months = 3")
        >>> why.prediction
        True
        """
        return explain(self, Call(connection, table, options, listener), limit)

    @with_keywords
    def recount(
        self,
        connection: object,
        table: object,
        *,
        refit: bool = False,
        listener: Listener | None = None,
        **options: Unpack[keywords.CountOptions],
    ) -> Self:
        """The model with its numbers counted on `table`; `sqlrules.recount` also stores it.

        >>> [rule.strength for rule in model.recount(con, "customers", where="months > 5").rules]
        [24, 6]
        """
        counted = recount(self, Call(connection, table, options, listener), refit=refit)
        return self.of(counted, self.name)

    @with_keywords
    def report(
        self,
        connection: object = None,
        table: object = None,
        *,
        by: str | None = None,
        listener: Listener | None = None,
        **options: Unpack[keywords.ReportOptions],
    ) -> str:
        """One self-contained HTML page about the model, scored on `table` if there is one.

        >>> model.report(con, "customers", by="months // 12")[:15].lower()
        '<!doctype html>'
        """
        return report(self, self.name, Call(connection, table, options, listener), by)

    @with_keywords
    def to_sql(
        self,
        table: str,
        dialect: str = "duckdb",
        *,
        listener: Listener | None = None,
        **options: Unpack[keywords.AnswerOptions],
    ) -> str:
        """One standalone SELECT that classifies `table`, in any of sqlglot's dialects.

        >>> con.sql(model.to_sql("customers", prefix="churn_")).columns[:3]
        ['months', 'churned', 'churn_prediction']
        """
        return to_sql(self, self.name, table, dialect, Call(None, table, options, listener))

    @with_keywords
    def to_dbt(
        self,
        table: str,
        dialect: str = "duckdb",
        *,
        listener: Listener | None = None,
        **options: Unpack[keywords.AnswerOptions],
    ) -> str:
        """`to_sql` as a dbt model. `table` is a model's name, or `source_name.table_name`.

        >>> "{{ ref('customers') }}" in model.to_dbt("customers", dialect="snowflake")
        True
        """
        return to_dbt(self, self.name, table, dialect, Call(None, table, options, listener))

    @with_keywords
    def to_case(
        self,
        dialect: str = "duckdb",
        *,
        listener: Listener | None = None,
        **options: Unpack[keywords.ExpressionOptions],
    ) -> str:
        """One bare expression, in any of sqlglot's dialects.

        It gives an ordered model's prediction, or the points of a two-class weighted one.

        >>> ordered = sqlrules.learn(con, "customers", "churned", algorithm="ordered")
        >>> con.sql(f"SELECT {ordered.to_case()} FROM customers WHERE months = 3").fetchall()
        [(True,)]
        """
        return to_expression(self, "case", dialect, Call(None, None, options, listener))

    def to_where(self, dialect: str = "duckdb", *, listener: Listener | None = None) -> str:
        """One bare condition that selects the rows that a one-class model flags.

        >>> flags = sqlrules.learn(
        ...     con, "customers", "churned", algorithm="ordered", only_class=True
        ... )
        >>> con.sql(f"SELECT max(months) FROM customers WHERE {flags.to_where()}").fetchall()
        [(11,)]
        """
        return to_expression(self, "where", dialect, Call(None, None, {}, listener))

    def to_records(self) -> list[dict[str, Any]]:
        """A flat dict for each rule, and for a list's last line, whose `rule_id` is 0.

        >>> import pandas
        >>> pandas.DataFrame(model.to_records())["text"].tolist()
        ['IF months >= 11.5 THEN churned = false', 'IF months <= 11.5 THEN churned = true']
        """
        return rule_records(self)

    def scorecard(self) -> list[dict[str, Any]]:
        """A flat dict for the base, each band and each interaction of a weighted model.

        >>> weighted = sqlrules.learn(con, "customers", "churned", algorithm="weighted")
        >>> [(line["kind"], line["rows"]) for line in weighted.scorecard()]
        [('base', 36), ('band', 12), ('band', 24)]
        """
        return scorecard_records(self)

    def to_json(self) -> str:
        """The whole model, which `sqlrules.import_model` reads back exactly.

        >>> import json
        >>> json.loads(model.to_json())["algorithm"]
        'mlem2'
        """
        return to_json(self)

    def to_lers(self) -> str:
        """An exact model as a LERS rule file.

        >>> print(model.to_lers(), end="")
        1, 24, 24
        (months, 11.5..35) -> (churned, false)
        1, 12, 12
        (months, 0..11.5) -> (churned, true)
        """
        return write_lers_rules(self)

    def __repr__(self) -> str:
        return vote_of(self).listing()

    def _repr_html_(self) -> str:
        return rules_table(self)
