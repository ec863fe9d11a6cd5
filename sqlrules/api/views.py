"""Builds our views again when their model is replaced, and names those that it cannot."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial

from sqlrules.api.destinations import Classification
from sqlrules.compiler.answers import Answers
from sqlrules.engines.base import Engine, Relation
from sqlrules.engines.table import Table
from sqlrules.engines.writing import Output, Recipe, Writer
from sqlrules.errors import EngineError, InputError, SqlRulesError
from sqlrules.listener import Listener
from sqlrules.model import RuleModel
from sqlrules.model.votes import Voting
from sqlrules.store import read
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node

_APART = "its model is not stored in its database"


def plan_rebuilds(
    writer: Writer, model: RuleModel, name: str, listener: Listener
) -> dict[str, Callable[[], None]]:
    """For each view of the model `name` that can be rebuilt, the call that gives it `model`.

    Planning writes nothing, so a view that cannot be rebuilt stops a save before it starts.
    """
    rebuilds: dict[str, Callable[[], None]] = {}
    for view, recipe in writer.our_views(name).items():
        if reason := _APART if recipe.get("apart") else writer.why_not_ours(view.path, recipe):
            _leave(view, reason, listener)
            continue
        with _as_it_was_made(writer, view, recipe):
            if (source := writer.engine.describe(writer.view_source(view.path, recipe))) is None:
                _leave(view, "its table is gone", listener)
                continue
            if not _is_untouched(writer, view, recipe, source):
                _leave(view, "it may have been edited, or a name in it changed", listener)
                continue
            query, added = _query(writer.engine, model, recipe, source)
        new = Output(view.path, query, added, view, {**recipe, "table": source.path})
        rebuilds[view.name] = partial(_rebuild, writer, view, recipe, new)
    return rebuilds


def name_orphans(writer: Writer, name: str, listener: Listener) -> None:
    """Once a model has taken a name that was free, name the views that still go by it."""
    for view in writer.our_views(name):
        _leave(view, f"it was made from another model called {name!r}", listener)


def name_views_apart(writer: Writer, name: str, listener: Listener) -> None:
    """Once a model that is stored elsewhere has changed or gone, name its views here."""
    for view, recipe in writer.our_views(name).items():
        if recipe.get("apart"):
            _leave(view, _APART, listener)


def _leave(view: Relation, reason: str, listener: Listener) -> None:
    listener.doubt(
        f"view {view.name} keeps the old rules, because {reason}; "
        "make it anew with classify --view --replace"
    )


def _is_untouched(writer: Writer, view: Relation, recipe: Recipe, source: Relation) -> bool:
    if (sealed := writer.is_sealed(view.path, recipe)) or "seal" in recipe:
        return sealed
    # Release 0.1.0 sealed nothing, so see if the model that is still stored gives this very view.
    engine = writer.engine
    with suppress(SqlRulesError), engine.transaction():
        stored = read.load(engine, read.resolve_name(engine, recipe["model"]))
        return writer.is_defined_as(view.path, _query(engine, stored, recipe, source)[0])
    return False


def _query(
    engine: Engine, model: RuleModel, recipe: Recipe, source: Relation
) -> tuple[Node, dict[str, Node]]:
    try:
        voting, answers = Voting(**recipe["voting"]), Answers(**recipe["answers"])
    except TypeError:
        raise InputError("its comment has options that this version does not know") from None
    applied = voting.applied_to(model)
    rows = nodes.table(source.path)
    table = Table(engine, source.name, rows, source.columns, marks=applied.marks)
    if (where := recipe["where"]) is not None:
        table = table.where(table.expression(where, "its --where"))
    return Classification(applied, table, voting, answers).query()


def _rebuild(writer: Writer, view: Relation, recipe: Recipe, new: Output) -> None:
    with _as_it_was_made(writer, view, recipe):
        writer.rebuild_view(new)


@contextmanager
def _as_it_was_made(writer: Writer, view: Relation, recipe: Recipe) -> Iterator[None]:
    """With the names of its --where meaning what they did, and the view named in any error."""
    try:
        with writer.searching(recipe.get("search_path")):
            yield
    except EngineError as error:
        raise EngineError(f"cannot rebuild view {view.name}: {error}", error.sql) from error
    except SqlRulesError as error:
        cause = str(error).partition("; ")[0]  # its fix would be for `classify`
        raise InputError(f"cannot rebuild view {view.name}, so drop it first: {cause}") from None
