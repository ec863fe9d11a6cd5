"""A model as a plain table, which takes the notebook's own style."""

from sqlrules.model import RuleModel
from sqlrules.model.text import premise_text, stand_ins_text, summary_text
from sqlrules.model.votes import vote_of
from sqlrules.report.rendering import render

# A notebook stores what it shows, so thousands of rules would swell the file.
RULES_SHOWN = 100


def rules_table(model: RuleModel) -> str:
    return render(
        "notebook.html",
        model=model,
        summary=summary_text(model),
        rules=[(rule, premise_text(model.as_read(rule))) for rule in model.rules[:RULES_SHOWN]],
        vote=vote_of(model),
        stand_ins=stand_ins_text(model),
    )
