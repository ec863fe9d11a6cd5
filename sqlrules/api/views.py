"""Builds our views again when their model is replaced."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial

from sqlrules.api.destinations import Classification
from sqlrules.compiler.answers import Answers
from sqlrules.engines.base import Engine, OurView, Relation
from sqlrules.engines.table import Table
from sqlrules.errors import EngineError, InputError, SqlRulesError
from sqlrules.listener import Listener
from sqlrules.model import RuleModel
from sqlrules.model.votes import Voting
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node


def plan_rebuilds(
    engine: Engine, model: RuleModel, views: list[OurView], listener: Listener
) -> dict[str, Callable[[], None]]:
    """For each of the views that can be rebuilt, the call that makes it use `model`.

    Planning writes nothing, so a view that cannot be rebuilt stops a save before it starts.
    """
    rebuilds: dict[str, Callable[[], None]] = {}
    for view in views:
        if reason := engine.why_not_ours(view):
            listener.doubt(f"view {view.name} keeps the old rules, because {reason}")
            continue
        with _as_it_was_made(engine, view):
            if (source := engine.describe(engine.view_source(view))) is None:
                listener.doubt(f"view {view.name} keeps the old rules, because its table is gone")
                continue
            query, added = _query(engine, model, view, source)
        rebuilds[view.name] = partial(_rebuild, engine, view.over(source), query, added)
    return rebuilds


def _query(
    engine: Engine, model: RuleModel, view: OurView, source: Relation
) -> tuple[Node, dict[str, Node]]:
    try:
        voting, answers = Voting(**view.recipe["voting"]), Answers(**view.recipe["answers"])
    except TypeError:
        raise InputError("its comment has options that this version does not know") from None
    applied = voting.applied_to(model)
    rows = nodes.table(source.path)
    table = Table(engine, source.name, rows, source.columns, marks=applied.marks)
    if (where := view.recipe["where"]) is not None:
        table = table.where(table.expression(where, "its --where"))
    return Classification(applied, table, voting, answers).query()


def _rebuild(engine: Engine, view: OurView, query: Node, added: Mapping[str, Node]) -> None:
    with _as_it_was_made(engine, view):
        engine.rebuild_view(view, query, added)


@contextmanager
def _as_it_was_made(engine: Engine, view: OurView) -> Iterator[None]:
    """With the names of its --where meaning what they did, and the view named in any error."""
    try:
        with engine.searching(view.recipe.get("search_path")):
            yield
    except EngineError as error:
        raise EngineError(f"cannot rebuild view {view.name}: {error}", error.sql) from error
    except SqlRulesError as error:
        cause = str(error).partition("; ")[0]  # its fix would be for `classify`
        raise InputError(f"cannot rebuild view {view.name}, so drop it first: {cause}") from None
