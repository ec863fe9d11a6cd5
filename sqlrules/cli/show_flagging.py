"""The tables of an evaluation that are about one class: a one-class model's, and the gains."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from sqlrules.cli.output import Section
from sqlrules.judging.evaluation import Evaluation
from sqlrules.model import format_value
from sqlrules.model.flags import Catch, Standing, lift_text, ratio
from sqlrules.model.text import name_text, value_text
from sqlrules.printing import Heading, percent

_FIGURES: dict[str, Callable[[Catch], Any]] = {
    "recall": lambda catch: percent(catch.recall),
    "precision": lambda catch: percent(catch.precision),
    "lift": lambda catch: lift_text(catch.lift),
    "flagged": lambda catch: percent(catch.share_flagged),
    "rows": lambda catch: catch.rows,
    "cases": lambda catch: catch.cases,
}
_HEADLINE = ("recall", "precision", "lift", "flagged")
_CLASSES_SHOWN = 10


def title_of(e: Evaluation) -> str:
    return f"{e.algorithm} on {e.rows:,} rows" + (f", {len(e.folds)} folds" if e.folds else "")


def period_names(e: Evaluation) -> list[str]:
    return ["NULL" if p.period is None else str(p.period) for p in e.periods]


def gains_section(e: Evaluation) -> Section:
    names = ("rows", "flagged", "cases", "precision", "recall", "lift")
    title = f"Gains: the rows whose probability of {_positive(e)} is at least the cut-off"
    header = ["cut-off", *names]
    rows = [[gain.cut_off_text, *_cells(gain, names)] for gain in e.gains]
    if len(e.cut_offs) > 1:
        title += f" (the folds' own run from {e.cut_offs[0]:.4g} to {e.cut_offs[-1]:.4g})"
    elif any(gain.is_model_cut_off for gain in e.gains):
        header.append("note")
        for row, gain in zip(rows, e.gains, strict=True):
            row.append(f"the model's cut-off, {e.cut_offs[0]:.4g}" * gain.is_model_cut_off)
    elif e.cut_offs:
        title += f" (no row reaches the model's, {e.cut_offs[0]:.4g})"
    return Section(title, header, rows)


def flagging_sections(e: Evaluation) -> Iterator[Section]:
    """With no accuracy, which would count an unflagged row as wrong for having a third class."""
    here, trained = _cells(e.flagged, _HEADLINE), _cells(e.training_flagged, _HEADLINE)
    names = [*_HEADLINE[:-1], "share flagged"]
    rows: list[Sequence[Any]] = list(zip(names, here, trained, strict=True))
    optional = {"AUC": e.positive_auc, "KS": e.ks}
    rows += [[name, f"{value:.4f}", ""] for name, value in optional.items() if value is not None]
    yield Section(f"{title_of(e)}, flagging {_positive(e)}", ["measure", "here", "trained"], rows)
    yield _classes(e)
    if e.rules:
        yield from _rules(e)
    yield gains_section(e)
    if e.folds:
        rows = [
            (k, fold.rows, *_cells(fold.flagged, _HEADLINE), fold.rules, fold.conditions)
            for k, fold in enumerate(e.folds, 1)
        ]
        yield Section("Folds", ["fold", "rows", *_HEADLINE, "rules", "conditions"], rows)
    if e.periods:
        yield from _periods(e)


def _positive(e: Evaluation) -> str:
    return "" if e.positive is None else f"{name_text(e.target)} = {value_text(e.positive)}"


def _cells(catch: Catch | None, names: Sequence[str]) -> list[Any]:
    return [_FIGURES[name](catch) if catch else None for name in names]


def _classes(e: Evaluation) -> Section:
    counts = [
        (format_value(score.label), score.rows, flagged) for score, flagged in e.flagged_by_class
    ]
    if len(others := counts[_CLASSES_SHOWN:]) > 1:
        _, sizes, flags = zip(*others, strict=True)
        counts[_CLASSES_SHOWN:] = [(f"({len(others):,} more)", sum(sizes), sum(flags))]
    rows = [
        (name, n, flagged, n - flagged, percent(ratio(flagged, n))) for name, n, flagged in counts
    ]
    return Section("Classes", ["class", "rows", "flagged", "not flagged", "share flagged"], rows)


def _rules(e: Evaluation) -> Iterator[Section]:
    own, adds = ("rows", "precision", "lift"), ("rows", "cases")
    so_far = ("recall", "precision", "flagged")
    alone, in_turn = [], []
    for rule in e.rules:
        if (here := rule.standing) and (trained := rule.training_standing):
            number = str(rule.rule_id)
            alone.append([number, *_cells(here.alone, own), *_cells(trained.alone, own), rule.text])
            running = [*_cells(here.running, so_far), *_cells(trained.running, so_far)]
            in_turn.append([number, *_cells(here.added, adds), *running])
    header = [Heading(group, name) for group in ("here", "trained") for name in own]
    yield Section("Each rule alone", ["id", *header, "rule"], alone)
    header = [Heading("adds", name) for name in adds]
    header += [Heading(group, name) for group in ("so far", "trained") for name in so_far]
    yield Section("Each rule with those above it", ["id", *header], in_turn)


def _periods(e: Evaluation) -> Iterator[Section]:
    names = period_names(e)
    rows = [
        [name, p.rows, p.flagged and p.flagged.all_cases, *_cells(p.flagged, _HEADLINE)]
        for name, p in zip(names, e.periods, strict=True)
    ]
    yield Section("By period", ["period", "rows", "cases", *_HEADLINE], rows)

    def shown(standing: Standing | None, figure: str) -> Any:
        return standing and _FIGURES[figure](standing.alone)

    titles = {
        "flagged": "Share of the rows that each rule flags",
        "precision": "Precision of each rule",
    }
    for figure, title in titles.items() if e.rules else ():
        rows = []
        for rule, *by_period in zip(e.rules, *(p.rules for p in e.periods), strict=True):
            standings = [rule.training_standing, *(score.standing for score in by_period)]
            rows.append([str(rule.rule_id), *(shown(standing, figure) for standing in standings)])
        yield Section(f"{title} alone, by period", ["id", "trained", *names], rows)
