"""Every algorithm: its name, its learner, the options that it takes, and its vote.

Learners and votes are named, not imported, so that a command loads only those that it uses.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class Algorithm:
    name: str
    description: str  # as the report gives it
    vote: str  # as `module:class`
    learner: str = ""  # as `module:function`; a model that can only be imported has none
    options: frozenset[str] = frozenset()  # those of `Options` that not every learner takes
    refit: str = ""  # as `module:function`, where `recount --refit` has something to fit
    recount: str = ""  # likewise, where a plain `recount` has more to do than to count the rules
    class_learner: str = ""  # where `--class` has a learner of its own,
    class_vote: str = ""  # and a vote
    thresholds: bool = True  # numbers and dates get thresholds, and are not symbols
    learns_codes: bool = False  # unless they are whole numbers that plainly name things


_LERS, _ADDITIVE = "sqlrules.votes.lers:LersVote", "sqlrules.votes.additive:AdditiveVote"
_LEARN_EXACT = "sqlrules.learners.exact.learn:learn_exact"
_EXACT = frozenset({"only_class", "missing", "lers_marks", "closed_range"})
_TOLERANT = frozenset({"max_cuts", "weight", "group", "balanced", "special", "cuts"})
_TOLERANT |= {"positive", "cost", "threshold", "budget"}
_LEM = _EXACT | {"rules", "alpha", "approximation"}

ALGORITHMS = {
    algorithm.name: algorithm
    for algorithm in (
        Algorithm(
            "ordered",
            "a list of rules, of which the first that matches decides",
            "sqlrules.votes.first_match:FirstMatchVote",
            "sqlrules.learners.ordered.learn:learn_ordered",
            _TOLERANT | {"only_class", "min_precision", "keep"},
            "sqlrules.learners.ordered.lines:refit",
            "sqlrules.learners.ordered.lines:recount",
            "sqlrules.learners.ordered.one_class.learn:learn_one_class",
            "sqlrules.votes.one_class:OneClassVote",
            learns_codes=True,
        ),
        Algorithm(
            "weighted",
            "covering rules, with fitted weights",
            _ADDITIVE,
            "sqlrules.learners.weighted.learn:learn_weighted",
            _TOLERANT | {"monotone"},
            "sqlrules.learners.weighted.learn:refit",
        ),
        Algorithm(
            "mlem2",
            "exact covering rules, with intervals on numbers",
            _LERS,
            _LEARN_EXACT,
            _LEM | {"max_cuts", "merge", "drop_supersets"},
        ),
        Algorithm(
            "lem2",
            "exact covering rules, with every value a symbol",
            _LERS,
            _LEARN_EXACT,
            _LEM,
            thresholds=False,
        ),
        Algorithm(
            "prism",
            "exact covering rules, grown by precision",
            _LERS,
            _LEARN_EXACT,
            _EXACT | {"max_cuts", "criterion"},
        ),
        Algorithm("lers", "imported from a LERS rule file", _LERS),
    )
}
LEARNERS = {name: algorithm for name, algorithm in ALGORITHMS.items() if algorithm.learner}

# `auto` runs the first of these that takes all the given options. A small table has fewer rows
# than SMALL_TABLE, and none of its columns is taken for a key.
SMALL_TABLE = 100
FOR_SMALL_TABLES = ("mlem2", "ordered", "weighted")
FOR_LARGE_TABLES = ("ordered", "mlem2", "weighted")
