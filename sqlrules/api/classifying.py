"""Opens a table, classifies it, and chooses where the answers go."""

from os import PathLike
from typing import Any

from sqlrules.api.destinations import Classification, view_recipe
from sqlrules.api.inputs import opened_for, refuse_stale, take
from sqlrules.compiler.answers import Answers
from sqlrules.compiler.stand_ins import MATCH_KINDS
from sqlrules.engines.base import Path
from sqlrules.engines.connect import engine_for
from sqlrules.errors import OptionError
from sqlrules.formats.files import may_contain
from sqlrules.judging.imputation import Imputation, count_imputed, refuse_unknown
from sqlrules.listener import Listener
from sqlrules.model import RuleModel
from sqlrules.model.votes import Unknown, Voting
from sqlrules.store.read import name_of
from sqlrules.syntax import nodes


def classify(
    model: RuleModel,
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
        if view is not None:
            job.view(view, view_recipe(job, name_of(engine, model), where), overwrite=overwrite)
            return None
        if table.engine.is_cluster and not (new or in_place):
            return table.engine.result(job.query()[0])  # lazy, where any pass is a job
        refuse_unknown(applied, table, voting.policy)
        result, imputation = _deliver(job, into, output, in_place=in_place, overwrite=overwrite)
    imputation.tell(listener)
    return result


def _deliver(
    job: Classification,
    into: str | None,
    output: str | PathLike[str] | None,
    *,
    in_place: bool,
    overwrite: bool,
) -> tuple[Any, Imputation]:
    """The rows, if they have no other destination, and how many of them were imputed.

    The statement that writes cannot also count, and reading the source again can be slow. So where
    it is easy to see that no row of the result was imputed, the source is left alone.
    """
    policy = job.voting.policy
    possible = bool(job.model.stand_ins) and policy is not Unknown.ERROR

    def count(needed: bool) -> Imputation:
        return count_imputed(job.model, job.table, policy) if needed else Imputation()

    if into is not None:
        path = job.into(into, overwrite=overwrite)
        return None, count(possible and _holds_kind(job, path, MATCH_KINDS[policy]))
    if output is not None:
        job.output(output, overwrite=overwrite)
        return None, count(possible and may_contain(output, MATCH_KINDS[policy]))
    # First, since --where may read the columns that are refreshed.
    imputation = count(possible)
    if in_place:
        job.in_place()
        return None, imputation
    return job.engine.result(job.query()[0]), imputation


def _holds_kind(job: Classification, path: Path, kind: str) -> bool:
    test = nodes.is_in(nodes.column(f"{job.answers.prefix}match_kind"), [nodes.string(kind)])
    return bool(
        job.engine.fetch(nodes.select([nodes.number(1)], nodes.table(path), where=test, limit=1))
    )
