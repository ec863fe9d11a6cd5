"""PostgreSQL's writes, which keep a relation's protections and do not make its readers queue."""

from __future__ import annotations

import json
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import TYPE_CHECKING

import psycopg

from sqlrules.engines.base import (
    OUR_VIEW,
    InPlace,
    OurView,
    Path,
    Relation,
    Row,
    draft_name,
    reads_error,
)
from sqlrules.errors import EngineError, InputError
from sqlrules.queries import load_sql

if TYPE_CHECKING:
    from sqlrules.engines.postgres import PostgresEngine
    from sqlrules.syntax.nodes import Node

# Longer than deadlock_timeout's default, after which autovacuum gives way to us.
_LOCK_MILLISECONDS = 2_000
_LOCK_ATTEMPTS = 3
_FIRST_WITH_SECURITY_INVOKER = 150_000


class PostgresWriter:
    def __init__(self, engine: PostgresEngine) -> None:
        self._engine = engine

    def _ask(self, query: str, path: Path, *more: object) -> list[Row]:
        return self._engine.fetch(load_sql(f"postgres/{query}"), [self._engine.quote(*path), *more])

    def _columns(self, path: Path) -> set[str]:
        relation = self._engine.describe(path)
        return {column.name for column in relation.columns} if relation else set()

    # -- Tables

    def replace_table(self, old: Relation, query: Node, added: Mapping[str, Node]) -> None:
        """The new table is filled first, so that readers of the old one wait only for the swap."""
        engine, draft = self._engine, (*old.path[:-1], draft_name())
        name = engine.quote(old.path[-1])

        def swap() -> None:
            with self._succeeding(old):
                engine.run(f"ALTER TABLE {engine.quote(*draft)} RENAME TO {name}")

        with engine.transaction():
            # Such a view may show each role its own rows, and a table would show them all.
            if old.is_view and not all(row[-1] for row in self._ask("grants", old.path)):
                raise InputError(
                    f"cannot replace {old.name} by a table, because it is a view that other roles "
                    "may use; drop it first, or choose another name"
                )
            if self.is_read_by(f"CREATE TABLE {engine.quote(*draft)} AS {engine.sql(query)}", old):
                raise reads_error(old)
            engine.mark_added(draft, added)
            self._patiently(old.path, swap)

    def is_read_by(self, statement: str, relation: Relation) -> bool:
        """Run it and see, since the catalog does not know what most functions read."""
        with self._engine.transaction():
            before = self._ask("use", relation.path)
            self._engine.run(statement)
            return self._ask("use", relation.path) != before

    def set_columns(self, table: Relation, update: InPlace) -> None:
        engine = self._engine

        def write() -> None:
            ((may_skip, harm),) = self._ask(
                "update_risks", table.path, [*update.drop], [*update.add]
            )
            if harm:
                raise InputError(f"cannot change {table.name}: {harm}; choose another --prefix")
            if update.drop or update.add:
                self._lock(table, "ACCESS EXCLUSIVE")
            elif may_skip:
                self._lock(table, "SHARE ROW EXCLUSIVE")  # so that the rows can be counted
            engine.alter_and_update(table, update, check=bool(may_skip or update.drop))

        self._patiently(table.path, write)

    # -- Views

    def create_view(
        self,
        path: Path,
        query: Node,
        added: Mapping[str, Node],
        old: Relation | None,
        recipe: str | None,
    ) -> None:
        if not self._has_security_invoker:
            raise InputError(
                "before PostgreSQL 15, a view lends its owner's rights to its readers; use --into"
            )
        self._write_view(path, query, added, old, recipe)

    @property
    def _has_security_invoker(self) -> bool:
        return self._engine.connection.info.server_version >= _FIRST_WITH_SECURITY_INVOKER

    def _write_view(
        self,
        path: Path,
        query: Node,
        added: Mapping[str, Node],
        old: Relation | None,
        recipe: str | None,
    ) -> None:
        engine, view, sql = self._engine, self._engine.quote(*path), self._engine.sql(query)

        def write() -> None:
            definition = f"VIEW {view} {self._options(old)} AS {sql}"
            if old is None:
                engine.run(f"CREATE {definition}")
            elif not self._redefine(definition):
                with self._succeeding(old):
                    engine.run(f"CREATE {definition}")
            engine.mark_added(path, added)
            note = ""
            if recipe is not None:
                seal = {"definition": self._ask("view_state", path)[0][2:]}
                note = OUR_VIEW + json.dumps(json.loads(recipe) | seal)
            engine.comment(f"VIEW {view}", note)

        self._patiently(path, write)

    def _redefine(self, definition: str) -> bool:
        """This keeps a view's grants, triggers and dependents, where its columns allow it."""
        errors = psycopg.errors
        try:
            with self._engine.transaction():
                self._engine.run(f"CREATE OR REPLACE {definition}")
        except EngineError as error:
            if isinstance(error.__cause__, errors.InvalidTableDefinition | errors.WrongObjectType):
                return False
            raise
        return True

    def _view_options(self, view: Relation) -> dict[str, str]:
        query = (
            "SELECT option_name, option_value FROM pg_class, pg_options_to_table(reloptions)"
            " WHERE oid = ?::regclass"
        )
        return {
            row[0]: row[1] for row in self._engine.fetch(query, [self._engine.quote(*view.path)])
        }

    def _options(self, old: Relation | None) -> str:
        """CREATE OR REPLACE resets each option that it is not given."""
        from sqlrules.syntax import nodes

        engine, options = self._engine, self._view_options(old) if old else {}
        if self._has_security_invoker:
            options.setdefault("security_invoker", "true")
        pairs = (f"{engine.quote(k)} = {engine.sql(nodes.string(v))}" for k, v in options.items())
        return f"WITH ({', '.join(pairs)})" if options else ""

    def why_not_ours(self, view: OurView) -> str | None:
        ((owner, is_own, valid_for, digest),) = self._ask("view_state", view.path)
        # A recipe holds a --where, and nobody may plant one for another role to run.
        if not is_own:
            return f"only its owner, {owner}, can rebuild it"
        # The comment outlives a CREATE OR REPLACE, which may have added a filter.
        sealed = view.recipe.get("definition", [None])
        if sealed[0] == valid_for and sealed[1] != digest:
            return "its definition was changed by hand"
        return None

    def view_source(self, view: OurView) -> Path:
        """A view stays with its table through a rename, whatever takes the old name."""
        found = self._ask("view_inputs", view.path)
        tables = [tuple(names) for is_relation, names, _ in found if is_relation]
        return tables[0] if len(tables) == 1 else view.table

    def rebuild_view(self, view: OurView, query: Node, added: Mapping[str, Node]) -> None:
        old = Relation(view.path, (), is_view=True)
        inputs, shown = self._ask("view_inputs", view.path), self._columns(view.path)
        self._write_view(view.path, query, added, old, json.dumps(view.recipe))
        if self._ask("view_inputs", view.path) != inputs:
            raise InputError("its names now mean other tables or functions")
        invoker = self._view_options(old).get("security_invoker", "false")
        as_reader = self._engine.fetch("SELECT ?::text::boolean", [invoker])[0][0]
        if not as_reader and (gained := self._columns(view.path) - shown - {*added}):
            raise InputError(f"it runs with its owner's rights, and would now show {min(gained)!r}")

    # -- Protections and locks

    @contextmanager
    def _succeeding(self, old: Relation) -> Iterator[None]:
        """Drop a relation, and give its protections to the one that the block puts in its place."""
        engine, name = self._engine, self._engine.quote(*old.path)
        # LOCK on a view would lock the tables under it too.
        if not old.is_view:
            self._lock(old, "ACCESS EXCLUSIVE")
        engine.check_droppable(old)
        statements = [statement for (statement,) in self._ask("protections", old.path)]
        grants = self._ask("grants", old.path)
        engine.drop(old)
        yield
        try:
            for statement in statements:
                engine.run(statement)
        except EngineError as error:
            raise InputError(
                f"cannot replace {old.name} and keep its owner and policies: {error}"
            ) from error
        # Default privileges may have given the new one grants that were revoked from the old.
        for grantee in {row[2] for row in self._ask("grants", old.path)}:
            engine.run(f"REVOKE ALL ON {name} FROM {grantee}")
        columns = self._columns(old.path)
        for privilege, column, grantee, grantable, _ in grants:
            if column is None or column in columns:
                what = privilege if column is None else f"{privilege} ({engine.quote(column)})"
                option = " WITH GRANT OPTION" if grantable else ""
                engine.run(f"GRANT {what} ON {name} TO {grantee}{option}")

    def _lock(self, table: Relation, mode: str) -> None:
        self._engine.run(f"LOCK TABLE {self._engine.quote(*table.path)} IN {mode} MODE")

    def _patiently(self, path: Path, write: Callable[[], None]) -> None:
        """While we wait for an exclusive lock, new readers queue behind us; so wait in turns."""
        engine = self._engine
        ((theirs,),) = engine.fetch(
            "SELECT setting::int FROM pg_settings WHERE name = 'lock_timeout'"
        )
        wait = min(theirs or _LOCK_MILLISECONDS, _LOCK_MILLISECONDS)
        for attempt in range(_LOCK_ATTEMPTS):
            time.sleep(attempt * wait / 2_000)
            try:
                with engine.transaction(), engine.settings({"lock_timeout": str(wait)}):
                    return write()
            except EngineError as error:
                if not isinstance(error.__cause__, psycopg.errors.LockNotAvailable):
                    raise
        holders = self._ask("blockers", path) if engine.find(path) else []
        named = " and ".join(f"{who} ({about})" if about else who for who, about in holders[:2])
        raise EngineError(
            f"cannot get a lock to change {'.'.join(path)}, because of "
            f"{named or 'another session'}; try again when that transaction has ended"
        )
