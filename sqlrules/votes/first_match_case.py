"""An ordered model as one bare CASE, which gives its prediction."""

from sqlrules.compiler.plain import PlainTests
from sqlrules.listener import Listener
from sqlrules.model.text import value_text
from sqlrules.model.votes import Unknown, Vote
from sqlrules.syntax.dialects import Dialect


def case_sql(vote: Vote, dialect: Dialect, listener: Listener) -> str:
    policy, rules = vote.voting.policy, list(vote.model.rules)
    if any(rule.label != vote.default for rule in rules):
        while rules[-1].label == vote.default and not rules[-1].kept:
            rules.pop()
    else:
        # The segments are all that such a list has to say, so they stay.
        why = "every line has the same class" if rules else "the model has no rules"
        listener.doubt(f"{why}, so the expression always gives {value_text(vote.default)}")
    tests = PlainTests(vote.model, dialect, stand_ins=policy is Unknown.TYPICAL)
    unknown = tests.unknown_values() if policy is Unknown.NULL else []
    lines = [f"  WHEN {tests.premise(rule)} THEN {tests.label(rule.label)}" for rule in rules]
    kept = len(vote.model.kept_first)
    lines[kept:kept] = [f"  WHEN {test} THEN NULL" for test in unknown]
    default = tests.label(vote.default)
    return "\n".join(["CASE", *lines, f"  ELSE {default}", "END"]) if lines else default
