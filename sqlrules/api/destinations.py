"""Sends a classified table to each of its destinations."""

import pathlib
from collections.abc import Callable, Iterable, Mapping
from dataclasses import asdict, replace
from functools import cached_property
from os import PathLike

from sqlglot import exp

from sqlrules.api.replacing import check_output, destination
from sqlrules.compiler.answers import Answers, check_clashes
from sqlrules.compiler.classifier import Classifier
from sqlrules.engines.base import Path, Relation
from sqlrules.engines.connect import open_workspace, writer_for
from sqlrules.engines.duckdb import handles_files
from sqlrules.engines.table import ALIAS, Table
from sqlrules.engines.writing import InPlace, Output, Recipe, Writer
from sqlrules.errors import InputError, OptionError
from sqlrules.formats.files import is_text_output, write_file
from sqlrules.model import Kind, RuleModel
from sqlrules.model.column import Column
from sqlrules.model.votes import Voting
from sqlrules.store.read import name_of
from sqlrules.syntax import nodes
from sqlrules.syntax.dialects import check_lengths
from sqlrules.syntax.labels import fits_a_decimal
from sqlrules.syntax.nodes import Node


class Classification:
    """A model, a table and the options, with one method for each destination."""

    def __init__(self, model: RuleModel, table: Table, voting: Voting, answers: Answers) -> None:
        self.model, self.table, self.voting, self.answers = model, table, voting, answers
        self.engine = table.engine

    @cached_property
    def writer(self) -> Writer:
        return writer_for(self.engine)

    def query(self, *, file: str | PathLike[str] | None = None) -> tuple[Node, dict[str, Node]]:
        """The table's columns and the added ones; and the types of the added ones."""
        classifier = Classifier.over(self.table, self.model, self.voting)
        outputs = classifier.answers(self.answers)
        keep = self.table.passed_on(as_written=file is not None and is_text_output(file))
        check_clashes(outputs, keep, self.table.name)
        if file is None:
            check_lengths(outputs, self.engine.dialect_name, "shorten --prefix")
        return classifier.select(outputs, self.table.from_clause(), keep), _types(outputs)

    def into(self, name: str, *, overwrite: bool) -> Path:
        path, existing = destination(self.table, name, overwrite=overwrite, view=False)
        query, added = self.query()
        new = Output(path, self.engine.dialect.in_any_order(query), added, existing)
        with self.writer.sparing_views(new):
            self.writer.create_table(new)
        return path

    def view(self, name: str, recipe: Recipe | None, *, overwrite: bool) -> None:
        writer, job = self.writer, self
        source = writer.creation_path(short := self._relation("--view").path)
        path, existing = destination(self.table, name, overwrite=overwrite, view=True)
        if writer.database_of(path) != writer.database_of(source) and short != source:
            # The view would look for the short name in its own database, where the model is not.
            table, recipe = replace(self.table, source=nodes.table(source)), None
            job = Classification(self.model, table, self.voting, self.answers)
        with writer.sparing_views(new := Output(path, *job.query(), existing, recipe)):
            writer.create_view(new)

    def output(
        self,
        path: str | PathLike[str],
        when_whole: Callable[[pathlib.Path], None],
        *,
        overwrite: bool,
    ) -> None:
        check_output(self.table, path)
        query, added = self.query(file=path)
        if handles_files(self.engine):
            write_file(self.engine, query, path, replace=overwrite, when_whole=when_whole)
            return
        types = {c.name: _local_type(c) for c in self.table.columns}
        types |= dict.fromkeys(added, "VARCHAR")
        types |= {name: node.sql("duckdb") for name, node in added.items() if _is_plain(node)}
        with open_workspace(self.engine) as workspace:
            quoted = {workspace.quote(name): type_name for name, type_name in types.items()}
            self.engine.pull(query, workspace, "classified", quoted)
            write_file(workspace, "FROM classified", path, replace=overwrite, when_whole=when_whole)

    def in_place(self) -> None:
        relation = self._relation("--in-place")
        relation = replace(relation, path=self.writer.creation_path(relation.path))
        if relation.is_view:
            raise InputError(f"{self.table.name} is a view, so use --into or --view")
        values, types = self._values(relation)
        check_clashes(types, [c.name for c in relation.columns if not c.added], self.table.name)
        check_lengths(types, self.engine.dialect_name, "shorten --prefix")
        ours = [c for c in relation.columns if c.added and self.answers.owns(c.name)]
        # A column that this model does not fill would keep another model's answers.
        unfilled = [c.name for c in ours if c.name not in types]
        retyped = [
            c.name for c in ours if c.name in types and not self.writer.has_type(c, types[c.name])
        ]
        if used := {*unfilled, *retyped} & {a.name for a in self.model.used_attributes}:
            raise InputError(f"the model reads {min(used)!r}; add other columns with --prefix")
        kept = {column.name for column in ours} - {*retyped}
        added = {name: node for name, node in types.items() if name not in kept}
        where = self.table.condition()
        with self.engine.transaction():
            if retyped and self._others_hold(relation, retyped):
                raise InputError(
                    f"other rows of {relation.name} hold another model's {retyped[0]!r}, of "
                    "another type; classify every row, or add other columns with --prefix"
                )
            blank = unfilled if unfilled and self._others_hold(relation, unfilled) else []
            drop = retyped if blank else retyped + unfilled
            update = InPlace(list(types), blank, drop, added, where, values)
            self.writer.set_columns(relation, update)

    def _others_hold(self, relation: Relation, names: Iterable[str]) -> bool:
        """Whether rows that are not being classified may have values in any of these columns."""
        if self.writer.hides_rows(relation):
            return True
        if (asked := self.table.condition()) is None:
            return False
        held = nodes.any_of([nodes.negate(nodes.is_null(nodes.column(name))) for name in names])
        other = nodes.template("CASE WHEN $asked THEN 1 ELSE 0 END = 0", asked=asked)
        others = replace(self.table, filters=(held, other))
        return bool(self.engine.fetch(others.select([nodes.number(1)], limit=1)))

    def _values(self, relation: Relation) -> tuple[Node, dict[str, Node]]:
        """The answers in the form that an UPDATE takes here, and their types."""
        key = self.writer.row_id
        alias = None if key else relation.path[-1]
        classifier = Classifier.over(self.table, self.model, self.voting, alias=alias)
        outputs = classifier.answers(self.answers)
        if key is None:
            return classifier.select(outputs, None, {}), _types(outputs)
        keyed = [nodes.column(key), exp.Star()]
        rows = nodes.select(keyed, self.table.source.copy(), where=self.table.condition())
        keep: dict[str, Node] = {key: nodes.column(key, ALIAS)}
        return classifier.select(outputs, nodes.subquery(rows, ALIAS), keep), _types(outputs)

    def _relation(self, option: str) -> Relation:
        if self.table.relation is None:
            raise OptionError(f"{option} needs a table of the database; use --into or --output")
        return self.table.relation


def view_recipe(job: Classification, model: RuleModel, where: str | None) -> Recipe | None:
    """What `views` needs to build a view again or, if its model is stored apart, to name it."""
    beside = name_of(job.engine, model)
    name = beside or getattr(model, "name", None)
    if name is None or job.table.relation is None:
        return None
    recipe = {"model": name, "table": job.table.relation.path, "where": where}
    if beside is None:
        recipe["apart"] = True
    if where is not None and (search_path := job.writer.search_path()):
        recipe["search_path"] = search_path
    return recipe | {"voting": asdict(job.voting), "answers": asdict(job.answers)}


def _types(outputs: Mapping[str, Node]) -> dict[str, Node]:
    return {name: cast.args["to"].copy() for name, cast in outputs.items()}


def _is_plain(type_node: Node) -> bool:
    return type_node.this is not exp.DType.USERDEFINED and type_node.sql() != "DECIMAL"


def _local_type(column: Column) -> str:
    """The DuckDB type that holds a warehouse column's values unchanged."""
    too_wide = column.kind is Kind.DECIMAL and not fits_a_decimal(column.type)
    fits = column.faithful and column.kind is not Kind.OTHER and not too_wide
    return column.type if fits else "VARCHAR"
