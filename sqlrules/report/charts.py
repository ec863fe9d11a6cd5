"""The charts, as inline SVG. pygal lays them out, and the page's style sheet colours them."""

import math
from collections.abc import Sequence
from typing import Any

import pygal  # type: ignore[import-untyped]
from markupsafe import Markup
from pygal.style import Style  # type: ignore[import-untyped]

from sqlrules.model.flags import Catch
from sqlrules.model.text import counted
from sqlrules.printing import printable
from sqlrules.report.rendering import percent
from sqlrules.report.rules import RuleRow, period_name
lazy from sqlrules.judging.evaluation import Band, Evaluation, PeriodScore
lazy from sqlrules.judging.gains import Gain

_PERIODS_LABELLED = 12


def calibration_chart(bands: Sequence[Band]) -> Markup:
    chart = _with_diagonal("Predicted probability", "How often it came true")
    points = [
        _point(
            (band.predicted, band.observed),
            f"{percent(band.predicted)} predicted, {percent(band.observed)} came true, "
            f"in {counted(band.cases, 'case')}",
        )
        for band in bands
    ]
    chart.add("", points)
    return _svg(chart)


def precision_chart(rows: Sequence[RuleRow]) -> Markup:
    """Each rule's precision on the scored rows, against its precision in training."""
    chart = _with_diagonal("Precision in training", "Precision when scored")
    series: dict[bool, list[dict[str, Any]]] = {False: [], True: []}
    most = max(row.scored.precision.whole for row in rows if row.scored)
    for row in rows:
        if row.scored is not None:
            before, after = row.training.precision, row.scored.precision
            name = f"Rule {row.rule.id}" if row.rule.id or row.rule.conditions else "The last line"
            words = f"{name}: {percent(before.value)}, then {percent(after.value)}"
            point = _point((before.value, after.value), words)
            point["node"] = {"r": round(2.5 + 7 * math.sqrt(after.whole / most), 1)}
            series[bool(row.flags)].append(point)
    for points in series.values():
        chart.add("", points, stroke=False)
    return _svg(chart)


def gains_chart(gains: Sequence[Gain], flagged: Catch | None) -> Markup:
    """Recall by the share of the rows that are taken, with a dot for what the model takes."""
    chart = _with_diagonal("Share of the rows", "Share of the cases found")

    def point(catch: Catch) -> dict[str, Any]:
        words = (
            f"{percent(catch.recall)} of the cases in {percent(catch.share_flagged)} of the rows"
        )
        return _point((catch.share_flagged, catch.recall), words)

    chart.add("", [(0, 0), *map(point, gains)], dots_size=2.5)
    own = [flagged] if flagged else [gain for gain in gains if gain.is_model_cut_off]
    chart.add("", list(map(point, own)), stroke=False, dots_size=6)
    return _svg(chart)


def period_chart(evaluation: Evaluation) -> Markup:
    """Accuracy or, of a one-class model, precision. A period with no flagged row has none."""
    periods = evaluation.periods
    overall, scores = _headline(evaluation), list(map(_headline, periods))
    known = [score for score in scores if score is not None]
    names = [printable(period_name(period)) for period in periods]
    every = math.ceil(len(names) / _PERIODS_LABELLED)
    # Whole tenths, so that the axis does not blow up a wobble into a cliff.
    low = min(math.floor(min(known) * 10), 9)
    high = max(math.ceil(max(known) * 10), low + 1)
    chart = _chart(
        pygal.Line,
        None,
        "Precision" if evaluation.flagged else "Accuracy",
        range=(low / 10, high / 10),
        width=720,
        height=260,
        x_labels=names,
        x_labels_major_every=every,
        show_minor_x_labels=False,
        x_label_rotation=30 if max(map(len, names)) > 7 else 0,
        truncate_label=16,
        dots_size=4 if len(names) <= 60 else 1.5,
        max_scale=6,
    )
    chart.add("", [overall] * len(periods), show_dots=False)
    points = [
        _point(score, f"{name}: {percent(score)} of {counted((p.flagged or p).rows, 'row')}")
        for name, score, p in zip(names, scores, periods, strict=True)
    ]
    chart.add("", points)
    return _svg(chart)


def _headline(scored: Evaluation | PeriodScore) -> float | None:
    return scored.flagged.precision if scored.flagged else scored.accuracy


def _point(value: object, tooltip: str) -> dict[str, Any]:
    return {"value": value, "label": tooltip}


def _with_diagonal(x_title: str, y_title: str) -> Any:
    chart = _chart(pygal.XY, x_title, y_title, xrange=(0, 1))
    chart.x_labels = chart.y_labels = [step / 5 for step in range(6)]
    chart.add("", [(0, 0), (1, 1)], show_dots=False)
    return chart


def _chart(kind: Any, x_title: str | None, y_title: str, **settings: Any) -> Any:
    defaults = {"width": 440, "height": 340, "range": (0, 1), "dots_size": 4}
    return kind(
        x_title=x_title,
        y_title=y_title,
        value_formatter="{:.0%}".format,
        x_value_formatter="{:.0%}".format,
        style=Style(label_font_size=12, major_label_font_size=12, title_font_size=13),
        show_legend=False,
        margin=12,
        js=[],  # by default, a script from the web
        css=[],
        no_prefix=True,  # the prefix is random, and the same model should give the same page
        disable_xml_declaration=True,
        **defaults | settings,
    )


def _svg(chart: Any) -> Markup:
    chart.add_xml_filter(_drawing_only)
    # An XML serialiser writes this, and so escapes the periods' names.
    return Markup(chart.render())


def _drawing_only(root: Any) -> Any:
    """Drop the settings script, the dated comments, and the data kept for pygal's own tooltips."""
    del root.attrib["id"]
    for child in list(root):
        if child.tag != "g":
            root.remove(child)
    for group in list(root.iter("g")):
        for child in list(group):
            if child.tag == "desc" or "tooltip-overlay" in child.get("class", ""):
                group.remove(child)
    return root
