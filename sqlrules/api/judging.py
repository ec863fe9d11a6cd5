"""Opens a table and judges a model on it."""

from os import PathLike

from sqlrules.api.inputs import as_asked, opened_for, refuse_stale
from sqlrules.api.keywords import Call, CountOptions
from sqlrules.compiler.answers import Answers
from sqlrules.errors import InputError, OptionError
from sqlrules.judging import explanation, recounting, scoring
from sqlrules.judging.evaluation import Evaluation
from sqlrules.model import RuleModel
from sqlrules.model.text import counted, value_text
from sqlrules.printing import first_few
from sqlrules.sources.open import default_model_name
lazy from sqlrules.report.page import render_report


def evaluate(model: RuleModel, call: Call, by: str | None) -> Evaluation:
    applied, voting = as_asked(model, call)
    listener = call.listener
    with opened_for([applied], call, labelled=True) as table:
        listener.progress("Scoring")
        period = None if by is None else table.expression(by, "--by")
        evaluation = scoring.evaluate(applied, table, voting, period)
    if evaluation.unlabelled:
        listener.note(f"left out {evaluation.unlabelled:,} row(s) with no {model.target.name}")
    evaluation.imputation.tell(listener)
    if evaluation.class_auc and len(model.classes) > scoring.CLASSES_RANKED:
        listener.note(f"the AUC is that of the {scoring.CLASSES_RANKED} most frequent classes")
    if unknown := evaluation.labels[len(model.labels) :]:
        named = first_few(list(map(value_text, unknown)), 5)
        listener.doubt(f"the model never predicts {named}, which it did not see in training")
    return evaluation


def explain(model: RuleModel, call: Call, limit: int) -> list[explanation.Explanation]:
    applied, voting = as_asked(model, call)
    if limit < 1:
        raise OptionError("--limit must be 1 or more")
    reasons = call.pick(Answers).reasons
    with opened_for([applied], call) as table:
        explanations = explanation.explain(applied, table, voting, limit + 1, reasons)
    where = call.given.get("where")
    if not explanations:
        name = table.name
        raise InputError(f"no row of {name} meets --where" if where else f"{name} has no rows")
    if len(explanations) > limit and not where:
        call.listener.note(
            f"explained only the first {counted(limit, 'row')}; raise --limit for more"
        )
    elif len(explanations) > limit:
        many = "1 row meets" if limit == 1 else f"{limit} rows meet"
        call.listener.note(f"more than {many} --where; narrow it, or raise --limit")
    return explanations[:limit]


def recount(model: RuleModel, call: Call, *, refit: bool) -> RuleModel:
    # How the earlier table was read would be untrue of the new counts. Its count column stays
    # known, for the next table that has it.
    stale = CountOptions.__annotations__.keys() - {"count"}
    kept = {k: v for k, v in model.origin.options.items() if k not in stale}
    with opened_for([model], call, labelled=True) as table:
        call.listener.progress("Counting")
        recorded = kept | call.given | ({"count": table.count.name} if table.count else {})
        return recounting.recount(model, table, recorded, call.listener, refit=refit)


def report(model: RuleModel, name: str | None, call: Call, by: str | None) -> str:
    refuse_stale(model)
    if (source := call.source) is None:
        if call.given or by is not None:
            raise OptionError("--where, --by, --unknown and the reading options need a TABLE")
        return render_report(model, name, None, None)
    table = default_model_name(source) if isinstance(source, str | PathLike) else "the data frame"
    where = f" where {call.given['where']}" if call.given.get("where") else ""
    return render_report(model, name, evaluate(model, call, by), table + where)
