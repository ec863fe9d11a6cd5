"""DuckDB's writes."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from sqlglot import exp

from sqlrules.engines.base import Path, Relation
from sqlrules.engines.duckdb import DuckDBEngine
from sqlrules.engines.duckdb_inputs import Inputs
from sqlrules.engines.writing import OUR_VIEW, InPlace, Output, Writer
from sqlrules.errors import InputError, OptionError
from sqlrules.queries import load_sql
from sqlrules.syntax.scanning import trigger_uses


class DuckDBWriter(Writer):
    engine: DuckDBEngine
    row_id = "rowid"

    def creation_path(self, path: Path) -> Path:
        if len(path) == 1:
            return (*self.fetch("SELECT current_database(), current_schema()")[0], *path)
        if len(path) == 3:
            return path
        places = self.fetch(load_sql("duckdb/qualifier"), path[:1])
        if len({is_database for *_, is_database in places}) > 1:
            raise OptionError(f"{path[0]} is a database and a schema; give the name's three parts")
        return (*places[0][:2], path[1]) if places else (self.engine.database, *path)

    def reads(self, rows: exp.Select, relation: Relation) -> bool:
        if relation.path in self.engine.inputs(rows).relations:
            return True
        # The plan also has the tables behind names that are computed, and registered relations.
        return relation.name.replace('"', "") in _scanned(json.loads(self.engine.plan(rows)))

    def losses(self, relation: Relation) -> Iterator[str]:
        path = relation.path
        for (child,) in self.fetch(
            "SELECT table_name FROM duckdb_constraints() WHERE database_name = $1"
            " AND schema_name = $2 AND lower(referenced_table) = lower($3) AND table_name <> $3"
            " ORDER BY ALL",
            path,
        ):
            yield f"a foreign key of {'.'.join((*path[:2], child))} refers to it"
        for trigger, *table, sql in self.fetch(
            "SELECT trigger_name, database_name, schema_name, table_name, sql"
            " FROM duckdb_triggers() WHERE database_name = ? ORDER BY ALL",
            path[:1],
        ):
            if tuple(table) == path:
                yield f"it has the trigger {trigger}"
            elif trigger_uses(sql, path[-1], "duckdb"):
                yield f"the trigger {trigger} on {'.'.join(table)} uses it"

    def _views_at_risk(self, new: Output) -> Iterable[Path]:
        columns = self.fetch(
            "SELECT column_name, data_type FROM duckdb_columns() WHERE database_name = ?"
            " AND schema_name = ? AND table_name = ? ORDER BY column_index",
            new.path,
        )
        if columns == [(c.name, c.native) for c in self.engine.columns_of(new.query)]:
            return ()
        views = list(Inputs.views_over(self.engine, new.path))
        # With no savepoints, a trial in the caller's transaction could not be undone.
        if views and self.engine.in_transaction():
            raise InputError(
                f"cannot replace {'.'.join(new.path)} inside a transaction, because its columns "
                f"would change under view {'.'.join(views[0])}; commit first"
            )
        return views

    def _view_comments(self) -> Iterable[tuple[Path, str]]:
        found = self.fetch(
            "SELECT database_name, schema_name, view_name, comment FROM duckdb_views()"
            " WHERE database_name = current_database() AND starts_with(comment, ?) ORDER BY ALL",
            [OUR_VIEW],
        )
        return [(row[:3], row[3]) for row in found]

    def set_columns(self, table: Relation, update: InPlace) -> None:
        if any(column.name.lower() == "rowid" for column in table.columns):
            raise InputError("a column called rowid hides DuckDB's row ids; use --into or --view")
        super().set_columns(table, update)

    def _update_statement(self, target: str, update: InPlace, where: str) -> str:
        values = {name: f"sqlrules_answers.{self.quote(name)}" for name in update.names}
        values |= dict.fromkeys(update.blank, "NULL")
        assignments = ", ".join(f"{self.quote(name)} = {value}" for name, value in values.items())
        return (
            f"UPDATE {target} AS sqlrules_target SET {assignments}"
            f" FROM ({self.sql(update.values)}) AS sqlrules_answers"
            " WHERE sqlrules_target.rowid = sqlrules_answers.rowid"
        )


def _scanned(operators: list[dict[str, Any]]) -> Iterator[str]:
    for operator in operators:
        yield operator["extra_info"].get("Table", "").replace('"', "")
        yield from _scanned(operator["children"])
