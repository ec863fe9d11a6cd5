"""From a call's arguments to an open table and to groups of options."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from dataclasses import fields
from typing import Any, TypeVar

from sqlrules.api.snapshots import unchanged
from sqlrules.engines.base import Engine
from sqlrules.engines.connect import engine_for, local_engine
from sqlrules.engines.table import Table
from sqlrules.errors import EditedModelError, OptionError
from sqlrules.listener import Listener
from sqlrules.model import RuleModel
from sqlrules.model.rules import IMPORTED
from sqlrules.sources.open import is_local, open_table
from sqlrules.sources.reading import Reading

Group = TypeVar("Group")


def take(options: dict[str, Any], group: type[Group]) -> Group:
    """Remove the options that are fields of a dataclass, and make one of them."""
    names = [field.name for field in fields(group)]  # type: ignore[arg-type]
    return group(**{name: options.pop(name) for name in names if name in options})


def refuse_rest(options: dict[str, Any]) -> None:
    if options:
        raise OptionError(f"unknown option {next(iter(options))!r}")


def refuse_stale(model: RuleModel) -> None:
    if model.stale:
        raise EditedModelError("the model was edited, so its numbers are stale; run recount")


@contextmanager
def opened(
    connection: object, source: object, options: dict[str, Any], listener: Listener, **how: Any
) -> Iterator[Table]:
    """Open a table, with `where` and the reading options, which must be all that is left.

    With `stage`, which is for work of several passes, every pass sees the same rows.
    """
    where, reading = options.pop("where", None), take(options, Reading)
    refuse_rest(options)
    engine: Engine = engine_for(connection)
    if type(source).__module__.startswith("pyspark."):
        # DuckDB would read it by collecting every row.
        raise OptionError("name a Spark DataFrame with createOrReplaceTempView, and pass the name")
    local, steady = is_local(source), how.get("stage")
    if local:
        engine = local_engine(engine)
    with (
        engine.snapshot() if steady and not local else nullcontext(),
        open_table(engine, source, where=where, reading=reading, listener=listener, **how) as table,
        unchanged(table, how.get("target")) if steady else nullcontext(),
    ):
        yield table


@contextmanager
def opened_for(
    models: Sequence[RuleModel],
    connection: object,
    source: object,
    options: dict[str, Any],
    listener: Listener,
    *,
    labelled: bool = False,
) -> Iterator[Table]:
    """Open a table to apply models to, so that a file is read with their types."""
    # A LERS rule file does not say what types its attributes have.
    typed = [model for model in models if model.algorithm != IMPORTED]
    expect = [attribute for model in typed for attribute in model.used_attributes]
    expect += [model.target for model in models if labelled]
    count = options.pop("count", None) if labelled else None
    with opened(
        connection,
        source,
        options,
        listener,
        marks=any(model.marks for model in models),
        expect=expect,
        target=models[0].target.name if labelled else None,
        stage=labelled,
    ) as table:
        # A table like the one that the model was learned from has its counts too.
        learned_with = models[0].origin.options.get("count") if labelled else None
        if count is None and any(column.name == learned_with for column in table.columns):
            count = learned_with
            listener.note(f"each row stands for as many as column {count!r} says, as in training")
        yield table.counted_by(count)
