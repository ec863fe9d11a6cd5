"""The additive vote: each class has a base, and each rule that matches adds its fitted weight."""

from collections.abc import Mapping, Sequence

from sqlrules.errors import InputError
from sqlrules.model import Rule, RuleModel, Value
from sqlrules.model.rules import WEIGHT_SCALE
from sqlrules.model.scorecard import blank_tallies
from sqlrules.model.text import value_text
from sqlrules.model.votes import Vote

_BASES_SHOWN = 12


class AdditiveVote(Vote):
    classifier = "sqlrules.votes.additive_sql:AdditiveClassifier"
    gives_probabilities = uses_stand_ins = True
    prose = (
        'Each class starts from its <a href="#classes">base</a>. Every rule whose conditions all '
        "hold adds its weight to its class, and the largest sum wins, so the rules' order does not "
        f"matter. A lead of {WEIGHT_SCALE} means odds of 2.7 to 1. A row that matches no rule gets "
        "<b>{default}</b>.\nA missing value meets no condition, unless the condition says so."
    )

    @property
    def default(self) -> Value:
        return max(self.model.classes, key=lambda concept: concept.base).label

    @property
    def bases(self) -> Mapping[Value, int]:
        return {concept.label: concept.base for concept in self.model.classes}

    @property
    def blank_tallies(self) -> Sequence[Rule]:
        return blank_tallies(self.model)

    def to_recount(self, *, refit: bool) -> RuleModel:
        # A rule that was added by hand has no weight yet.
        for rule in self.model.rules:
            if not rule.weight and not refit:
                raise InputError(f"rule {rule.id} has no weight; set one, or fit them with --refit")
        return self.model

    def figures(self, rule: Rule) -> str:
        return f"{super().figures(rule)}, weight {rule.weight}"

    @property
    def footer(self) -> str:
        if len(self.bases) > _BASES_SHOWN:
            return self.otherwise
        bases = ", ".join(f"{value_text(label)} {base}" for label, base in self.bases.items())
        return f"{self.otherwise} (weights add to a base of {bases}; the largest sum wins)"
