"""From a call's arguments to an open table, and to the vote that they ask for."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, nullcontext
from typing import Any

from sqlrules.api.keywords import Call
from sqlrules.api.snapshots import unchanged
from sqlrules.engines.connect import engine_for, local_engine
from sqlrules.engines.table import Table
from sqlrules.errors import EditedModelError, OptionError
from sqlrules.listener import Listener
from sqlrules.model import RuleModel
from sqlrules.model.cut_offs import rarer_note, reasons_class
from sqlrules.model.votes import Voting, vote_of
from sqlrules.sources.open import is_local, open_table
from sqlrules.sources.reading import Reading


def refuse_stale(model: RuleModel) -> None:
    if model.stale:
        raise EditedModelError("the model was edited, so its numbers are stale; run recount")


def as_asked(model: RuleModel, call: Call) -> tuple[RuleModel, Voting]:
    """The model under the call's voting switches, and those."""
    refuse_stale(model)
    voting = call.pick(Voting)
    if call.given.get("reasons"):
        _tell_of_reasons(model, call.listener)
    return voting.applied_to(model), voting


def _tell_of_reasons(model: RuleModel, listener: Listener) -> None:
    vote = vote_of(model)
    if model.positive is None and vote.cards:
        listener.note(rarer_note(reasons_class(model), "--reasons", still=model.once_rarer is None))
    if vote.doubt_of_reasons:
        listener.doubt(vote.doubt_of_reasons)


@contextmanager
def opened(call: Call, **how: Any) -> Iterator[Table]:
    """Open the call's table. With `stage`, for work of several passes, all see the same rows."""
    how |= {"where": call.given.get("where"), "reading": call.pick(Reading)}
    engine, source = engine_for(call.connection), call.source
    if type(source).__module__.startswith("pyspark."):
        # DuckDB would read it by collecting every row.
        raise OptionError("name a Spark DataFrame with createOrReplaceTempView, and pass the name")
    local, steady = is_local(source), how.get("stage")
    if local:
        engine = local_engine(engine)
    with (
        engine.snapshot() if steady and not local else nullcontext(),
        open_table(engine, source, listener=call.listener, **how) as table,
        unchanged(table, how.get("target")) if steady else nullcontext(),
    ):
        yield table


@contextmanager
def opened_for(
    models: Sequence[RuleModel], call: Call, *, labelled: bool = False
) -> Iterator[Table]:
    """Open a table to apply models to, so that a file is read with their types."""
    # A LERS rule file does not say what types its attributes have.
    typed = [model for model in models if not model.imported]
    expect = [attribute for model in typed for attribute in model.used_attributes]
    expect += [model.target for model in models if labelled]
    marks = any(model.marks for model in models)
    target = models[0].target.name if labelled else None
    with opened(call, marks=marks, expect=expect, target=target, stage=labelled) as table:
        count = call.given.get("count")
        # A table like the one that the model was learned from has its counts too.
        learned_with = models[0].origin.options.get("count") if labelled else None
        if count is None and any(column.name == learned_with for column in table.columns):
            count = learned_with
            call.listener.note(
                f"each row stands for as many as column {count!r} says, as in training"
            )
        yield table.counted_by(count)
