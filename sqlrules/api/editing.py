"""Recounting edited models, and comparing two models."""

from dataclasses import replace
from typing import Unpack

from sqlrules.api.inputs import opened_for, refuse_stale
from sqlrules.api.keywords import Call, CountOptions, ReadOptions, with_keywords
from sqlrules.api.model import Model
from sqlrules.api.views import name_views_apart
from sqlrules.engines.connect import engine_for, writer_for
from sqlrules.errors import EngineError, OptionError
from sqlrules.judging.difference import Difference, compare, compare_rules
from sqlrules.listener import Listener
from sqlrules.store import read


@with_keywords
def recount(
    connection: object,
    table: object,
    name: str | None = None,
    *,
    refit: bool = False,
    store: object = None,
    listener: Listener | None = None,
    **options: Unpack[CountOptions],
) -> Model:
    """Check a stored model's edited rules, count them on `table`, and store the result.

    With `refit`, a weighted model's weights, or an ordered one's classes, are fitted again too.
    `store` is the connection that holds the model, if it is not `connection`.

    >>> model.save(con, "churn")
    >>> _ = con.execute("DELETE FROM customers WHERE months < 2")
    >>> sqlrules.recount(con, "customers", "churn").origin.rows
    34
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
    if (data := engine_for(connection)).connection is not engine.connection:
        name_views_apart(writer_for(data), name, listener)
    return replace(model, name=name)


@with_keywords
def diff(
    before: Model,
    after: Model,
    connection: object = None,
    table: object = None,
    *,
    listener: Listener | None = None,
    **options: Unpack[ReadOptions],
) -> Difference:
    """The rules added, removed and changed and, given a table, the predictions that move.

    >>> later = sqlrules.learn(con, "customers", "churned", where="months NOT IN (10, 11)")
    >>> sqlrules.diff(model, later, con, "customers").moved
    1
    """
    if not (isinstance(before, Model) and isinstance(after, Model)):
        raise OptionError("diff takes two models; get a stored one with sqlrules.load")
    refuse_stale(before)
    refuse_stale(after)
    call = Call(connection, table, options, listener)
    if table is None:
        if call.given:
            raise OptionError("--where and the reading options need a TABLE")
        return compare_rules(before, after)
    with opened_for([before, after], call) as rows:
        difference = compare(before, after, rows)
    difference.imputed_before.tell(call.listener, "the earlier model ")
    difference.imputed_after.tell(call.listener, "the later model ")
    return difference
