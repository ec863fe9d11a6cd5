"""Builds our views again when their model is replaced."""

import json
from collections.abc import Callable
from functools import partial

from sqlrules.api.destinations import Classification
from sqlrules.compiler.answers import Answers
from sqlrules.engines.base import Engine
from sqlrules.engines.table import Table
from sqlrules.errors import InputError, SqlRulesError
from sqlrules.listener import Listener
from sqlrules.model import Model
from sqlrules.model.votes import Voting
from sqlrules.syntax import nodes


def plan_rebuilds(
    engine: Engine, model: Model, name: str, listener: Listener
) -> dict[str, Callable[[], None]]:
    """For each view built from the model of this name, the call that makes it use `model`.

    Planning writes nothing, so a view that cannot be rebuilt stops a save before it starts.
    """
    rebuilds: dict[str, Callable[[], None]] = {}
    for path, text in engine.our_views():
        try:
            recipe = json.loads(text)
            if recipe["model"].casefold() != name.casefold():
                continue
            voting, answers = Voting(**recipe["voting"]), Answers(**recipe["answers"])
            source, where = engine.describe(tuple(recipe["table"])), recipe["where"]
        except (ValueError, TypeError, KeyError, AttributeError):
            continue  # someone rewrote the comment, so the view is no longer ours
        if source is None:
            listener.doubt(f"left view {path[-1]!r} as it was, because its table is gone")
            continue
        try:
            applied = voting.applied_to(model)
            rows = nodes.table(source.path)
            table = Table(engine, source.path[-1], rows, source.columns, marks=applied.marks)
            if where is not None:
                table = table.where(table.expression(where, "its --where"))
            query, added = Classification(applied, table, voting, answers).query()
        except SqlRulesError as error:
            raise InputError(
                f"cannot rebuild view {path[-1]!r}, so drop it first: {error}"
            ) from None
        old = engine.find(path)
        place = old.path if old else path
        create = partial(engine.create_view, place, query, added, replace=old, recipe=text)
        rebuilds[".".join(path)] = create
    return rebuilds
