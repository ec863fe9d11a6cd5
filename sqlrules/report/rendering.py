"""The templates' environment, in which everything is escaped unless it is marked as markup."""

from functools import cache
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from sqlrules import printing
from sqlrules.model import RuleModel, lists, text
from sqlrules.model.flags import lift_text
from sqlrules.model.votes import vote_of

FILES = Path(__file__).parent
_NO_VALUE = "\N{EN DASH}"


def percent(share: float | None) -> str:
    """To a tenth of a point, but never rounded to "none" or "all"."""
    if share is None:
        return _NO_VALUE
    if 0 < share < 0.0005:
        return "<0.1%"
    return ">99.9%" if 0.9995 <= share < 1 else printing.percent(share)


def rules_table(model: RuleModel) -> str:
    """A plain table, which takes the notebook's own style."""
    vote = vote_of(model)
    template = "scorecard_notebook.html" if vote.cards else "notebook.html"
    return render(template, model=model, vote=vote)


def render(template: str, **context: Any) -> str:
    return _environment().get_template(template).render(context)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(FILES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        # Markup is a subclass of str, and keeps its line breaks.
        finalize=lambda value: printing.printable(value) if type(value) is str else value,
    )
    environment.filters |= {
        "conclusion": text.conclusion_text,
        "condition": text.condition_text,
        "counted": text.counted,
        "decimal": lambda number: _NO_VALUE if number is None else f"{number:.3f}",
        "lift": lambda lift: lift_text(lift) or _NO_VALUE,
        "number": "{:,}".format,
        "percent": percent,
        "premise": text.premise_text,
        "rate": lists.rate,
        "summary": text.summary_text,
        "sortable": lambda number: "" if number is None else f"{number:.6g}",
        "value": text.value_text,
    }
    return environment
