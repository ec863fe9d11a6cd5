"""The first-match vote: the rules are a list, and the first one that a row matches decides it."""

from sqlrules.model import RuleModel, Value
from sqlrules.model.votes import Vote


class FirstMatchVote(Vote):
    classifier = "sqlrules.votes.first_match_sql:FirstMatchClassifier"
    gives_probabilities = uses_stand_ins = True
    prose = "The first rule whose conditions all hold decides. Other rows get <b>{default}</b>."

    @property
    def default(self) -> Value:
        assert self.model.last_line
        return self.model.last_line.label

    def to_recount(self, *, refit: bool) -> RuleModel:
        return self.model
