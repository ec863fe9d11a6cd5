"""Recounting edited models, and comparing two models."""

from dataclasses import fields, replace
from typing import Any

from sqlrules.api.inputs import opened_for, refuse_stale
from sqlrules.api.model import Model
from sqlrules.engines.connect import engine_for
from sqlrules.errors import EngineError, OptionError
from sqlrules.judging import recounting
from sqlrules.judging.difference import Difference, compare, compare_rules
from sqlrules.listener import Listener
from sqlrules.sources.reading import Reading
from sqlrules.store import read


def recount(
    connection: object,
    table: object,
    name: str | None = None,
    *,
    refit: bool = False,
    store: object = None,
    listener: Listener | None = None,
    **options: Any,
) -> Model:
    """Check a stored model's edited rules, count them on `table`, and store the result.

    With `refit`, a weighted model's weights are fitted again too. `store` is the connection that
    holds the model, if it is not `connection`.
    """
    listener = listener or Listener()
    engine = engine_for(connection if store is None else store)
    name = read.resolve_name(engine, name)
    edited = Model.of(read.load_for_recount(engine, name, listener))
    model = edited.recount(connection, table, refit=refit, listener=listener, **options)
    with engine.transaction():
        if Model.of(read.load_for_recount(engine, name, Listener())) != edited:
            raise EngineError(f"model {name!r} changed while it was counted; run recount again")
        model.save(engine, name, replace=True, listener=listener)
    return replace(model, name=name)


def recounted(
    model: Model,
    connection: object,
    table: object,
    options: dict[str, Any],
    listener: Listener,
    *,
    refit: bool,
) -> Model:
    # What was recorded of how the earlier table was read would be untrue of the new counts.
    reading = {"where", "count", *(field.name for field in fields(Reading))}
    recorded = {k: v for k, v in model.origin.options.items() if k not in reading}
    recorded |= {name: value for name, value in options.items() if value is not None}
    with opened_for([model], connection, table, options, listener, labelled=True) as rows:
        listener.progress("Counting")
        recorded |= {"count": rows.count.name} if rows.count else {}
        counted = recounting.recount(model, rows, recorded, listener, refit=refit)
        return Model.of(counted, model.name)


def diff(
    before: Model,
    after: Model,
    connection: object = None,
    table: object = None,
    *,
    listener: Listener | None = None,
    **options: Any,
) -> Difference:
    """The rules added, removed and changed and, given a table, the predictions that move."""
    if not (isinstance(before, Model) and isinstance(after, Model)):
        raise OptionError("diff takes two models; get a stored one with sqlrules.load")
    refuse_stale(before)
    refuse_stale(after)
    if table is None:
        if any(value is not None for value in options.values()):
            raise OptionError("--where and the reading options need a TABLE")
        return compare_rules(before, after)
    listener = listener or Listener()
    with opened_for([before, after], connection, table, options, listener) as rows:
        difference = compare(before, after, rows)
    difference.imputed_before.tell(listener, "the earlier model ")
    difference.imputed_after.tell(listener, "the later model ")
    return difference
