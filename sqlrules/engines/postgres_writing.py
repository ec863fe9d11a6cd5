"""PostgreSQL's writes, which keep a relation's protections and do not make its readers queue."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager

import psycopg
import sqlglot
from sqlglot import exp

from sqlrules.engines.base import Path, Relation, Row, draft_name
from sqlrules.engines.postgres import PostgresEngine
from sqlrules.engines.writing import OUR_VIEW, InPlace, Output, Recipe, Writer, reads_error
from sqlrules.errors import EngineError, InputError
from sqlrules.queries import load_sql
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.scanning import tables_in

# Longer than deadlock_timeout's default, after which autovacuum gives way to us.
_LOCK_MILLISECONDS = 2_000
_LOCK_ATTEMPTS = 3
_FIRST_WITH_SECURITY_INVOKER = 150_000
# So that a view's query is spelled the same in every session.
_SPELLING = {
    "search_path": "pg_catalog",
    "quote_all_identifiers": "off",
    "TimeZone": "UTC",
    "IntervalStyle": "postgres",
}


class PostgresWriter(Writer):
    engine: PostgresEngine

    def _ask(self, query: str, path: Path, *more: object) -> list[Row]:
        return self.fetch(load_sql(f"postgres/{query}"), [self.quote(*path), *more])

    def _columns(self, path: Path) -> set[str]:
        relation = self.engine.describe(path)
        return {column.name for column in relation.columns} if relation else set()

    def creation_path(self, path: Path) -> Path:
        ((database, schema),) = self.fetch("SELECT current_database(), current_schema()")
        if len(path) > 1:
            return path[1:] if path[:-2] == (database,) else path
        if schema is None:
            raise InputError(f"no schema of the search_path exists; put one before {path[0]}")
        return (schema, *path)

    def search_path(self) -> str:
        return str(self.engine.scalar("SHOW search_path"))

    @contextmanager
    def searching(self, search_path: str | None) -> Iterator[None]:
        wanted = {"search_path": search_path or self.search_path()}
        with self.engine.transaction(), self.engine.settings(wanted):
            yield

    # -- What rests on what

    def reads(self, rows: exp.Select, relation: Relation) -> bool:
        query, dialect = self.sql(rows.limit(1)), self.engine.dialect
        readers = self._ask("readers", relation.path)
        for parts in tables_in(sqlglot.parse_one(query, dialect=dialect.name)):
            path = tuple(p.name if p.quoted else dialect.folded(p.name) for p in parts)
            if (named := self.engine.find(path)) and named.path in readers:
                return True
        # What functions read shows only when they run, as they do anyway to fill a table.
        return relation.is_view and self._is_read_by(query, relation)

    def _is_read_by(self, statement: str, relation: Relation) -> bool:
        """Run it and see, since the catalog does not know what most functions read."""
        with self.engine.transaction():
            before = self._ask("use", relation.path)
            self.run(statement)
            return self._ask("use", relation.path) != before

    def losses(self, relation: Relation) -> Iterable[str]:
        return [clause for (clause,) in self._ask("losses", relation.path)]

    def hides_rows(self, table: Relation) -> bool:
        query = "SELECT row_security_active(?::text)"
        return bool(self.engine.scalar(query, [self.quote(*table.path)]))

    # -- Tables

    def create_table(self, new: Output) -> None:
        """The new table is filled first, so that readers of the old one wait only for the swap."""
        if (old := new.old) is None:
            return super().create_table(new)
        draft, name = (*old.path[:-1], draft_name()), self.quote(old.path[-1])

        def swap() -> None:
            with self._succeeding(old):
                self.run(f"ALTER TABLE {self.quote(*draft)} RENAME TO {name}")

        with self.engine.transaction():
            # Such a view may show each role its own rows, and a table would show them all.
            if old.is_view and not all(row[-1] for row in self._ask("grants", old.path)):
                raise InputError(
                    f"cannot replace {old.name} by a table, because it is a view that other roles "
                    "may use; drop it first, or choose another name"
                )
            if self._is_read_by(f"CREATE TABLE {self.quote(*draft)} AS {self.sql(new.query)}", old):
                raise reads_error(old)
            self._mark_added(draft, new.added)
            return self._patiently(old.path, swap)

    def set_columns(self, table: Relation, update: InPlace) -> None:
        changed = [*update.drop], [*update.add]

        def write() -> None:
            ((may_skip, harm),) = self._ask("update_risks", table.path, *changed)
            if harm:
                raise InputError(f"cannot change {table.name}: {harm}; choose another --prefix")
            if update.drop or update.add:
                self._lock(table, "ACCESS EXCLUSIVE")
            elif may_skip:
                self._lock(table, "SHARE ROW EXCLUSIVE")  # so that the rows can be counted
            self._alter_and_update(table, update, check=bool(may_skip or update.drop))

        self._patiently(table.path, write)

    def _update(self, statement: str) -> int:
        with self.engine.scope(statement):
            return self.engine.cursor().execute(statement, prepare=False).rowcount

    # -- Views

    def create_view(self, new: Output) -> None:
        if not self._has_security_invoker:
            raise InputError(
                "before PostgreSQL 15, a view lends its owner's rights to its readers; use --into"
            )
        if new.old is None or not self._lends_rights(new.path):
            self._write_view(new)
            return
        old = self.our_views().get(new.old)
        same_rows = old and new.recipe and old["where"] == new.recipe["where"]
        with self.engine.transaction():
            if not (old and same_rows and self.is_sealed(new.path, old)):
                change = "it may now show other rows"
            else:
                change = self._write_and_compare(new)
            if change:
                raise InputError(
                    f"cannot replace {new.old.name}, because it runs with its owner's rights and "
                    f"{change}; set its security_invoker to true first, or drop it"
                )

    def _lends_rights(self, view: Path) -> bool:
        """Whether it will run with its owner's rights once we have written it."""
        unset = str(self._has_security_invoker)
        invoker = self._view_options(view).get("security_invoker", unset)
        return not self.engine.scalar("SELECT ?::text::boolean", [invoker])

    def _write_and_compare(self, new: Output) -> str:
        """Replace a view, and give as a clause any way in which it now opens up more."""
        inputs, shown = self._ask("view_inputs", new.path), self._columns(new.path)
        self._write_view(new)
        if self._ask("view_inputs", new.path) != inputs:
            return "it would now read other tables or functions"
        gained = self._columns(new.path) - shown - {*new.added}
        return (
            f"it would now show {min(gained)!r}" if gained and self._lends_rights(new.path) else ""
        )

    @property
    def _has_security_invoker(self) -> bool:
        return self.engine.connection.info.server_version >= _FIRST_WITH_SECURITY_INVOKER

    def _write_view(self, new: Output) -> None:
        view, sql = self.quote(*new.path), self.sql(new.query)

        def write() -> None:
            head = f"VIEW {view} {self._options(new.old)} AS"
            definition = f"{head} {sql}"
            if new.old is None:
                self.run(f"CREATE {definition}")
            elif not self._redefine(definition):
                with self._succeeding(new.old):
                    self.run(f"CREATE {definition}")
            self._mark_added(new.path, new.added)
            # A restore parses the query again, which can regroup it once; so seal that form.
            self.run(f"CREATE OR REPLACE {head} {self._view_text(new.path)}")
            self._comment(f"VIEW {view}", new.sealed(self._view_text(new.path)).comment)

        self._patiently(new.path, write)

    def _redefine(self, definition: str) -> bool:
        """This keeps a view's grants, triggers and dependents, where its columns allow it."""
        errors = psycopg.errors
        try:
            with self.engine.transaction():
                self.run(f"CREATE OR REPLACE {definition}")
        except EngineError as error:
            if isinstance(error.__cause__, errors.InvalidTableDefinition | errors.WrongObjectType):
                return False
            raise
        return True

    def _view_options(self, view: Path) -> dict[str, str]:
        query = (
            "SELECT option_name, option_value FROM pg_class, pg_options_to_table(reloptions)"
            " WHERE oid = ?::regclass"
        )
        return dict(self.fetch(query, [self.quote(*view)]))

    def _options(self, old: Relation | None) -> str:
        """CREATE OR REPLACE resets each option that it is not given."""
        options = self._view_options(old.path) if old else {}
        if self._has_security_invoker:
            options.setdefault("security_invoker", "true")
        pairs = (f"{self.quote(k)} = {self.sql(nodes.string(v))}" for k, v in options.items())
        return f"WITH ({', '.join(pairs)})" if options else ""

    def _view_comments(self) -> Iterable[tuple[Path, str]]:
        return [(row[:2], row[2]) for row in self.fetch(load_sql("postgres/our_views"), [OUR_VIEW])]

    def why_not_ours(self, view: Path, recipe: Recipe) -> str | None:
        ((owner, is_own),) = self.fetch(
            "SELECT relowner::regrole::text, pg_get_userbyid(relowner) = current_user"
            " FROM pg_class WHERE oid = ?::regclass",
            [self.quote(*view)],
        )
        # A recipe holds a --where, and nobody may plant one for another role to run.
        return None if is_own else f"only its owner, {owner}, can rebuild it"

    def _view_text(self, view: Path) -> str:
        with self.engine.transaction(), self.engine.settings(_SPELLING):
            return str(
                self.engine.scalar("SELECT pg_get_viewdef(?::regclass)", [self.quote(*view)])
            )

    def is_defined_as(self, view: Path, query: Node) -> bool:
        """PostgreSQL keeps no text, so a draft shows how it spells the query, and restores it."""
        draft, texts = (*view[:-1], draft_name()), [self.sql(query)]
        with self.engine.transaction():
            for _ in range(2):
                self.run(f"CREATE OR REPLACE VIEW {self.quote(*draft)} AS {texts[-1]}")
                texts.append(self._view_text(draft))
            self.drop(Relation(draft, is_view=True))
        return self._view_text(view) in texts

    def view_source(self, view: Path, recipe: Recipe) -> Path:
        """A view stays with its table through a rename, whatever takes the old name."""
        found = self._ask("view_inputs", view)
        tables = [tuple(names) for is_relation, names, _ in found if is_relation]
        return tables[0] if len(tables) == 1 else super().view_source(view, recipe)

    def rebuild_view(self, new: Output) -> None:
        if change := self._write_and_compare(new):
            raise InputError(change)

    # -- Protections and locks

    @contextmanager
    def _succeeding(self, old: Relation) -> Iterator[None]:
        """Drop a relation, and give its protections to the one that the block puts in its place."""
        name = self.quote(*old.path)
        # LOCK on a view would lock the tables under it too.
        if not old.is_view:
            self._lock(old, "ACCESS EXCLUSIVE")
        self.check_droppable(old)
        statements = [statement for (statement,) in self._ask("protections", old.path)]
        grants = self._ask("grants", old.path)
        self.drop(old)
        yield
        try:
            for statement in statements:
                self.run(statement)
        except EngineError as error:
            raise InputError(
                f"cannot replace {old.name} and keep its owner and policies: {error}"
            ) from error
        # Default privileges may have given the new one grants that were revoked from the old.
        for grantee in {row[2] for row in self._ask("grants", old.path)}:
            self.run(f"REVOKE ALL ON {name} FROM {grantee}")
        columns = self._columns(old.path)
        for privilege, column, grantee, grantable, _ in grants:
            if column is None or column in columns:
                what = privilege if column is None else f"{privilege} ({self.quote(column)})"
                option = " WITH GRANT OPTION" if grantable else ""
                self.run(f"GRANT {what} ON {name} TO {grantee}{option}")

    def _lock(self, table: Relation, mode: str) -> None:
        self.run(f"LOCK TABLE {self.quote(*table.path)} IN {mode} MODE")

    def _patiently(self, path: Path, write: Callable[[], None]) -> None:
        """While we wait for an exclusive lock, new readers queue behind us; so wait in turns."""
        ((theirs,),) = self.fetch("SELECT setting FROM pg_settings WHERE name = 'lock_timeout'")
        wait = min(int(theirs) or _LOCK_MILLISECONDS, _LOCK_MILLISECONDS)
        for attempt in range(_LOCK_ATTEMPTS):
            time.sleep(attempt * wait / 2_000)
            try:
                with self.engine.transaction(), self.engine.settings({"lock_timeout": str(wait)}):
                    return write()
            except EngineError as error:
                if not isinstance(error.__cause__, psycopg.errors.LockNotAvailable):
                    raise
        holders = self._ask("blockers", path) if self.engine.find(path) else []
        named = " and ".join(f"{who} ({about})" if about else who for who, about in holders[:2])
        raise EngineError(
            f"cannot get a lock to change {'.'.join(path)}, because of "
            f"{named or 'another session'}; try again when that transaction has ended"
        )
