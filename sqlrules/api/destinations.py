"""Sends a classified table to each of its destinations."""

import json
from collections.abc import Mapping
from dataclasses import asdict
from os import PathLike

from sqlglot import exp

from sqlrules.compiler.answers import Answers, check_clashes, fits_a_decimal
from sqlrules.compiler.classifier import Classifier
from sqlrules.engines.base import InPlace, Path, Relation
from sqlrules.engines.duckdb import DuckDBEngine
from sqlrules.engines.table import ALIAS, Table
from sqlrules.errors import ExistsError, InputError, OptionError
from sqlrules.formats.files import is_text_output, write_file
from sqlrules.model import Kind, Model
from sqlrules.model.column import Column
from sqlrules.model.votes import Voting
from sqlrules.sources.tables import parse_path
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node


class Classification:
    """A model, a table and the options, with one method for each destination."""

    def __init__(self, model: Model, table: Table, voting: Voting, answers: Answers) -> None:
        self.model, self.table, self.voting, self.answers = model, table, voting, answers
        self.engine = table.engine

    def query(self, *, as_written: bool = False) -> tuple[Node, dict[str, Node]]:
        """The table's columns and the added ones; and the types of the added ones."""
        classifier = Classifier.over(self.table, self.model, self.voting)
        outputs = classifier.answers(self.answers)
        keep = self.table.passed_on(as_written=as_written)
        check_clashes(outputs, keep, self.table.name)
        return classifier.select(outputs, self.table.from_clause(), keep), _types(outputs)

    def into(self, name: str, *, overwrite: bool) -> None:
        path, existing = self._destination(name, overwrite, view=False)
        self.engine.create_table(path, *self.query(), replace=existing)

    def view(self, name: str, recipe: str | None, *, overwrite: bool) -> None:
        self._relation("--view")
        path, existing = self._destination(name, overwrite, view=True)
        self.engine.create_view(path, *self.query(), replace=existing, recipe=recipe)

    def output(self, path: str | PathLike[str], *, overwrite: bool) -> None:
        query, added = self.query(as_written=is_text_output(path))
        if isinstance(self.engine, DuckDBEngine):
            write_file(self.engine, query, path, replace=overwrite)
            return
        types = {c.name: _local_type(c) for c in self.table.columns}
        types |= dict.fromkeys(added, "VARCHAR")
        types |= {name: node.sql("duckdb") for name, node in added.items() if _is_plain(node)}
        with self.engine.open_workspace() as workspace:
            quoted = {workspace.quote(name): type_name for name, type_name in types.items()}
            self.engine.pull(query, workspace, "classified", quoted)
            write_file(workspace, "SELECT * FROM classified", path, replace=overwrite)

    def in_place(self) -> None:
        relation = self._relation("--in-place")
        if relation.is_view:
            raise InputError(f"{self.table.name} is a view, so use --into or --view")
        types = _types(Classifier.over(self.table, self.model, self.voting).answers(self.answers))
        check_clashes(types, [c.name for c in relation.columns if not c.added], self.table.name)
        ours = [c for c in relation.columns if c.added and self.answers.owns(c.name)]
        # A column that this model does not fill would keep another model's answers.
        outdated = [
            column.name
            for column in ours
            if column.name not in types or not self.engine.has_type(column, types[column.name])
        ]
        if used := {*outdated} & {attribute.name for attribute in self.model.used_attributes}:
            raise InputError(f"the model reads {min(used)!r}; add other columns with --prefix")
        kept = {column.name for column in ours} - {*outdated}
        added = {name: node for name, node in types.items() if name not in kept}
        where = self.table.condition()
        update = InPlace(list(types), outdated, added, where, self._for_row, self._by_key)
        self.engine.set_columns(relation, update)

    def _for_row(self, alias: str) -> Node:
        classifier = Classifier.over(self.table, self.model, self.voting, alias=alias)
        return classifier.select(classifier.answers(self.answers), None, {})

    def _by_key(self, key: str) -> Node:
        outputs = [nodes.column(key), exp.Star()]
        rows = nodes.select(outputs, self.table.source.copy(), where=self.table.condition())
        classifier = Classifier.over(self.table, self.model, self.voting)
        keep: dict[str, Node] = {key: nodes.column(key, ALIAS)}
        return classifier.select(
            classifier.answers(self.answers), nodes.subquery(rows, ALIAS), keep
        )

    def _relation(self, option: str) -> Relation:
        if self.table.relation is None:
            raise OptionError(f"{option} needs a table of the database; use --into or --output")
        return self.table.relation

    def _destination(
        self, name: str, overwrite: bool, *, view: bool
    ) -> tuple[Path, Relation | None]:
        if name.lower().endswith((".csv", ".tsv", ".parquet", ".json", ".jsonl", ".xlsx")):
            raise OptionError(f"{name} looks like a file, so use --output")
        path = parse_path(name, self.engine.dialect_name)
        existing = self.engine.find(path)
        if self.engine.is_in_store(existing.path if existing else path):
            raise OptionError(f"{name} would be among the stored models; choose another name")
        if existing is None:
            return path, None
        source = self.table.relation
        if source and existing.path[-2:] == source.path[-2:]:
            raise OptionError(f"{name} is the table being classified; use --in-place")
        if view and not existing.is_view:
            raise ExistsError(f"{name} is a table, and a view never replaces one; drop it first")
        if not overwrite:
            raise ExistsError(f"{name} exists; use --replace, or another name")
        return existing.path, existing


def view_recipe(job: Classification, name: str | None, where: str | None) -> str | None:
    """What `views.plan_rebuilds` needs to build a view again, if its model is stored beside it."""
    if name is None or job.table.relation is None:
        return None
    recipe = {"model": name, "table": job.table.relation.path, "where": where}
    return json.dumps(recipe | {"voting": asdict(job.voting), "answers": asdict(job.answers)})


def _types(outputs: Mapping[str, Node]) -> dict[str, Node]:
    return {name: cast.args["to"].copy() for name, cast in outputs.items()}


def _is_plain(type_node: Node) -> bool:
    return type_node.this is not exp.DType.USERDEFINED and type_node.sql() != "DECIMAL"


def _local_type(column: Column) -> str:
    """The DuckDB type that holds a warehouse column's values unchanged."""
    too_wide = column.kind is Kind.DECIMAL and not fits_a_decimal(column.type)
    fits = column.faithful and column.kind is not Kind.OTHER and not too_wide
    return column.type if fits else "VARCHAR"
