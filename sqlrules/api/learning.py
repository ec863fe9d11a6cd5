"""Learning, with or without holding rows back."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any, Unpack

from sqlrules.algorithms import LEARNERS
from sqlrules.api.inputs import opened
from sqlrules.api.keywords import (
    Call,
    CrossValidateOptions,
    LearnOptions,
    ReadOptions,
    with_keywords,
)
from sqlrules.api.model import Model
from sqlrules.cases.profile import Training, profile
from sqlrules.compiler.answers import added_columns
from sqlrules.engines.connect import open_workspace
from sqlrules.engines.table import Table
from sqlrules.errors import InputError, OptionError
from sqlrules.judging.evaluation import Evaluation
from sqlrules.listener import FoldListener, Listener
from sqlrules.model import Origin
from sqlrules.model.votes import Voting
from sqlrules.options import Options
from sqlrules.version import VERSION
lazy from sqlrules.cases.copies import find_copies
lazy from sqlrules.cases.cut_offs import record_of, with_cut_off, with_positive
lazy from sqlrules.cases.special import doubt_rare_codes
lazy from sqlrules.judging.folds import groups_on_both_sides, split_where, stratified_folds
lazy from sqlrules.judging.scoring import Scoreboard, evaluate


@with_keywords
def learn(
    connection: object,
    table: object,
    target: str | None = None,
    *,
    listener: Listener | None = None,
    **options: Unpack[LearnOptions],
) -> Model:
    """Learn rules that predict `target`. Nothing is stored until `Model.save`.

    `table` is a table or view name, a file, a DuckDB relation or a data frame. The keywords are
    the options of `sqlrules learn --help`; `--class` is `only_class`, `--no-merge` `merge=False`.

    >>> model = sqlrules.learn(con, "customers", "churned", algorithm="prism", where="months > 5")
    >>> model.algorithm, model.origin.rows, len(model.rules)
    ('prism', 30, 2)
    """
    call = Call(connection, table, options, listener)
    settings, listener = call.pick(Options), call.listener
    recorded = {k: v for k, v in call.given.items() if k in ReadOptions.__annotations__}
    earlier_notes = len(listener.notes)
    with open_for_learning(call, target) as source:
        model = fit(profile_of(source, target, settings, listener), settings, listener)
    notes = tuple(listener.notes[earlier_notes:])
    origin = replace(model.origin, options={**model.origin.options, **recorded}, notes=notes)
    return replace(model, origin=origin)


@with_keywords
def cross_validate(
    connection: object,
    table: object,
    target: str | None = None,
    *,
    folds: int | None = None,
    test_where: str | None = None,
    seed: int = 0,
    by: str | None = None,
    listener: Listener | None = None,
    **options: Unpack[CrossValidateOptions],
) -> Evaluation:
    """Learn and score without storing: on `folds` stratified folds, or with `test_where` held back.

    The keywords are those of `learn`, and the voting switches of `Model.classify`.

    >>> sqlrules.cross_validate(con, "customers", "churned", test_where="months % 5 = 0").accuracy
    1.0
    """
    if (folds is None) == (test_where is None):
        raise OptionError("to learn and score, give one of --folds K and --test-where SQL")
    if folds is not None and by is not None:
        raise OptionError("--by follows one model's rules, and --folds learns several")
    if folds is None and seed:
        raise OptionError("--seed only shuffles --folds")
    call = Call(connection, table, options, listener)
    settings, listener = call.pick(Options), call.listener
    # The range and the marks are those of learning, so each fold's model has them already.
    voting = replace(call.pick(Voting), closed_range=None, lers_marks=False)
    earlier = len(listener.notes)
    with open_for_learning(call, target) as source:
        # The learner, the columns and the positive class are chosen once, on the whole table.
        # Any learner's folds can keep groups together, though not every learner weighs them.
        group = settings.group
        chosen = LEARNERS.get(settings.algorithm)
        if group and chosen and "group" not in chosen.options:
            exclude = (*settings.exclude, source.column(group).name)
            settings = replace(settings, group=None, exclude=exclude)
        whole = profile_of(source, target, settings, listener)
        columns = [attribute.name for attribute in whole.attributes]
        settings = replace(settings, algorithm=whole.algorithm, include=columns, exclude=())
        settings = with_positive(settings, whole, listener)

        def learned(rows: Table, told: Listener) -> Model:
            model = fit(profile_of(rows, whole.target.name, settings, told), settings, told)
            return Model.of(voting.applied_to(model))

        if folds is None:
            condition = source.expression(test_where or "", "--test-where")
            if group and (shared := groups_on_both_sides(whole.table, condition, group)):
                listener.doubt(
                    f"{shared:,} group(s) of {group} have rows on both sides of --test-where, "
                    "so the scores do not show how the rules do on new groups"
                )
            train, test = split_where(whole.table, condition)
            train = replace(train, name=f"{train.name} outside --test-where")
            test = replace(test, name=f"{test.name} within --test-where")
            period = None if by is None else source.expression(by, "--by")
            evaluation = evaluate(learned(train, listener), test, voting, period)
            evaluation.imputation.tell(listener)
            return evaluation
        copies = None if group else find_copies(whole.table, whole.target, whole.attributes)
        if copies:
            listener.note(copies.note(whole.rows, "share a fold with them"))
        together: dict[str, Any] = {"weight": settings.weight, "group": group, "copies": copies}
        with (
            stratified_folds(whole, folds, seed, **together) as splits,
            open_workspace(source.engine) as workspace,
        ):
            board, told = Scoreboard(workspace), FoldListener(listener, listener.notes[earlier:])
            for done, (train, test) in enumerate(splits):
                listener.progress("Cross-validating", done, folds)
                try:
                    model = learned(train, told)
                except InputError as error:
                    raise InputError(f"without fold {done + 1} of {folds}: {error}") from None
                board.add(model, test, voting)
            evaluation = replace(board.evaluation(model), folds=tuple(board.folds))
            evaluation.imputation.tell(listener)
            return evaluation


def open_for_learning(call: Call, target: str | None) -> AbstractContextManager[Table]:
    if not isinstance(target, str | None):
        raise OptionError(f"target is the name of one column, as text, not {target!r}")
    return opened(call, marks=call.given.get("lers_marks", False), target=target, stage=True)


def profile_of(table: Table, target: str | None, settings: Options, listener: Listener) -> Training:
    target = table.target if target is None else target
    if target is None:
        raise OptionError("name the column to predict with --target")
    for option in ("include", "exclude", "symbolic"):
        settings = replace(settings, **{option: _split(table, getattr(settings, option))})  # type: ignore[arg-type]
    return profile(table, target, settings, listener, added_columns(table.columns))


def _split(table: Table, names: Sequence[str]) -> list[str]:
    """Commas separate names, unless a column has the whole text as its name."""
    whole = {column.name for column in table.columns}
    return [part for name in names for part in ([name] if name in whole else name.split(","))]


def fit(training: Training, settings: Options, listener: Listener) -> Model:
    algorithm = LEARNERS[training.algorithm]
    settings = with_positive(settings, training, listener)
    own = "" if settings.only_class is None else algorithm.class_learner
    learner = resolve_name(own or algorithm.learner)
    model = learner(training, settings, listener)
    model = with_cut_off(model, settings, training.table, listener)
    doubt_rare_codes(model, training.table, listener)
    record = settings.given() | record_of(model)
    record |= {"count": training.table.count.name} if training.table.count else {}
    origin = Origin(training.table.name, training.rows, record, VERSION)
    return Model.of(replace(model, origin=origin, closed_range=bool(settings.closed_range)))
