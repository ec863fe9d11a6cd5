"""Opens a table, classifies it, and chooses where the answers go."""

from os import PathLike
from typing import Any

from sqlrules.api.destinations import Classification, view_recipe
from sqlrules.api.inputs import opened_for, refuse_stale, take
from sqlrules.compiler.answers import Answers
from sqlrules.engines.connect import engine_for
from sqlrules.engines.table import Table
from sqlrules.errors import OptionError
from sqlrules.judging.imputation import Imputation, count_imputed, refuse_unknown
from sqlrules.listener import Listener
from sqlrules.model import Model
from sqlrules.model.votes import Unknown, Voting
from sqlrules.store.read import name_of


def classify(
    model: Model,
    connection: object,
    source: object,
    options: dict[str, Any],
    listener: Listener,
    *,
    into: str | None,
    view: str | None,
    in_place: bool,
    output: str | PathLike[str] | None,
    overwrite: bool,
) -> Any:
    refuse_stale(model)
    new = sum(name is not None for name in (into, view, output))
    if new + in_place > 1:
        raise OptionError("choose one of --output, --into, --view and --in-place")
    if overwrite and not new:
        raise OptionError("--replace applies to --output, --into and --view")
    engine = engine_for(connection)
    voting, answers = take(options, Voting), take(options, Answers)
    where = options.get("where")
    applied = voting.applied_to(model)
    with opened_for([applied], engine, source, options, listener) as table:
        if into is not None and table.engine is not engine:
            raise OptionError("--into cannot load a file into this database; use --output")
        listener.progress("Classifying")
        job = Classification(applied, table, voting, answers)
        # A view reads no row yet, and nor does a cluster's lazy result, where a pass is a job.
        unread = view is not None or (table.engine.is_cluster and not (new or in_place))
        imputation = Imputation() if unread else _unknown_values(applied, table, voting.policy)
        result = None
        if into is not None:
            job.into(into, overwrite=overwrite)
        elif view is not None:
            job.view(view, view_recipe(job, name_of(engine, model), where), overwrite=overwrite)
        elif output is not None:
            job.output(output, overwrite=overwrite)
        elif in_place:
            job.in_place()
        else:
            result = table.engine.result(job.query()[0])
    imputation.tell(listener)
    return result


def _unknown_values(model: Model, table: Table, policy: Unknown) -> Imputation:
    """Before anything is written. The statement that writes cannot also return a count."""
    refuse_unknown(model, table, policy)
    return Imputation() if policy is Unknown.ERROR else count_imputed(model, table, policy)
