"""Prints an evaluation."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from typing import Any

from sqlrules.cli.options import Format
from sqlrules.cli.output import Section, print_json, print_sections
from sqlrules.cli.show_flagging import flagging_sections, gains_section, period_names, title_of
from sqlrules.judging.evaluation import Evaluation, RuleScore
from sqlrules.model import format_value
from sqlrules.model.votes import vote_type
from sqlrules.printing import percent

_LARGEST_MATRIX = 30
_CONFUSIONS_SHOWN = 30
_SUBJECTS = ("label", "predicted", "rule_id", "period", "fold")


def print_evaluation(evaluation: Evaluation, style: Format) -> None:
    if style is Format.json:
        print_json(evaluation.to_dict())
    elif style is Format.csv:
        print_sections([_as_one_table(evaluation)], style)
    elif evaluation.flagged:
        print_sections(flagging_sections(evaluation), style)
    else:
        print_sections(_sections(evaluation), style)
        if evaluation.assumption:
            print(f"\n{evaluation.assumption}")


def _as_one_table(evaluation: Evaluation) -> Section:
    """CSV holds one table, so each figure is a row that says what it is a figure of."""
    data = evaluation.to_dict()
    rows: list[Sequence[Any]] = []

    def add(record: dict[str, Any], **subject: Any) -> None:
        keys = [subject.get(key) for key in _SUBJECTS]
        for name, value in record.items():
            if name.endswith("flagged") and isinstance(value, dict):
                add({f"{name}:{key}": figure for key, figure in value.items()}, **subject)
            if name not in subject and not isinstance(value, dict | list | tuple | None):
                rows.append([name, value, *keys])

    add(data | data["matching"])
    for score in data["classes"]:
        add(score, label=score["label"])
    for name, n in data["imputed_columns"].items():
        add({f"imputed:{name}": n})
    for (actual, predicted), n in evaluation.confusion.items():
        add({"confusion": n}, label=actual, predicted=predicted)
    for gain in data["gains"]:
        cut_off = gain.pop("cut_off")
        add({f"gains:{cut_off}:{name}": x for name, x in gain.items()}, label=data["positive"])
    whole: dict[str, Any] = {"period": None, "rules": data["rules"], "last_line": data["last_line"]}
    for period in [whole, *data["periods"]]:
        add(period, period=period["period"])
        for rule in filter(None, (*period["rules"], period["last_line"])):
            add(rule, rule_id=rule["rule_id"], period=period["period"])
    for number, fold in enumerate(data["folds"], 1):
        add(fold, fold=number)
    return Section("", ["measure", "value", "class", *_SUBJECTS[1:]], rows)


def _sections(e: Evaluation) -> Iterator[Section]:
    scores = [
        ["accuracy", percent(e.accuracy), percent(e.baseline_accuracy)],
        ["balanced accuracy", percent(e.balanced_accuracy), percent(e.baseline_balanced_accuracy)],
    ]
    optional = {"AUC": e.auc, "KS": e.ks, "log loss": e.log_loss}
    scores += [[name, f"{value:.4f}", ""] for name, value in optional.items() if value is not None]
    yield Section(title_of(e), ["measure", "model", "majority baseline"], scores)
    yield _confusion(e)
    rows: list[Sequence[Any]]
    rows = [
        (format_value(c.label), c.rows, percent(c.precision), percent(c.recall)) for c in e.classes
    ]
    yield Section("Classes", ["class", "rows", "precision", "recall"], rows)
    if vote_type(e.algorithm).has_partial_matches:
        breakdown = [[name.replace("_", " "), n] for name, n in asdict(e.matching).items()]
        yield Section("Matching", ["outcome", "rows"], breakdown)
    if e.gains:
        yield gains_section(e)
    if e.folds:
        folds = enumerate(e.folds, 1)
        rows = [(k, f.rows, percent(f.accuracy), f.rules, f.conditions) for k, f in folds]
        yield Section("Folds", ["fold", "rows", "accuracy", "rules", "conditions"], rows)
    if e.last_line:
        header = ["id", "rows", "right", "trained: rows", "right", "rule"]
        yield Section("Rules, here and in training", header, list(map(_line, e.lines)))
    elif e.rules:
        here = ("strength", "domain", "precision")
        header = ["id", *here, "trained: strength", *here[1:], "rule"]
        yield Section("Rules, here and in training", header, list(map(_rule, e.rules)))
    if e.periods:
        yield from _periods(e)


def _rule(r: RuleScore) -> Sequence[Any]:
    trained = r.training_strength, r.training_domain_size, percent(r.training_precision)
    return str(r.rule_id), r.strength, r.domain_size, percent(r.precision), *trained, r.text


def _line(r: RuleScore) -> Sequence[Any]:
    trained = r.training_domain_size, percent(r.training_precision)
    return str(r.rule_id or ""), r.domain_size, percent(r.precision), *trained, r.text


def _confusion(e: Evaluation) -> Section:
    if len(e.labels) > _LARGEST_MATRIX:
        worst = [(n, *map(format_value, pair)) for *pair, n in e.mistakes[:_CONFUSIONS_SHOWN]]
        return Section("The most frequent confusions", ["rows", "actual", "predicted"], worst)
    return Section(
        "Confusion matrix",
        ["actual \\ predicted", *map(format_value, e.labels)],
        [[format_value(a), *(e.confusion.get((a, p), 0) for p in e.labels)] for a in e.labels],
    )


def _periods(e: Evaluation) -> Iterator[Section]:
    names = period_names(e)
    rows = [[name, p.rows, percent(p.accuracy)] for name, p in zip(names, e.periods, strict=True)]
    yield Section("By period", ["period", "rows", "accuracy"], rows)
    titles = ("Firing rate of each rule", "Precision of each rule")
    if e.last_line:
        titles = ("Share of the rows that each line decides", "How often each line is right")
    for title, field in zip(titles, ("firing_rate", "precision"), strict=True):
        rows = []
        for rule, *by_period in zip(e.lines, *(p.lines for p in e.periods), strict=True):
            shares = [getattr(rule, f"training_{field}"), *(getattr(r, field) for r in by_period)]
            rows.append(
                ["ELSE" if rule is e.last_line else str(rule.rule_id), *map(percent, shares)]
            )
        yield Section(f"{title}, by period", ["id", "trained", *names], rows)
