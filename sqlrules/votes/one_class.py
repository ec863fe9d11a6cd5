"""The vote of a one-class model: a row is flagged if it matches any rule."""

from sqlrules.votes.first_match import FirstMatchVote


class OneClassVote(FirstMatchVote):
    uses_stand_ins = False
