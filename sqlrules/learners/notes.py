"""What both noise-tolerant learners tell their caller."""

from sqlrules.cases.profile import Training
from sqlrules.errors import flag_of
from sqlrules.listener import Listener
from sqlrules.model import RuleModel
from sqlrules.options import Options

_LIMITS = ("max_rules", "max_conditions", "min_strength")


def note_marks(training: Training, listener: Listener) -> None:
    if training.table.marks and any(s.given < training.rows for s in training.statistics.values()):
        listener.note(
            f"{training.algorithm} reads * and - as missing; "
            "--algorithm mlem2 gives them LERS's meaning"
        )


def note_outcome(model: RuleModel, wrong: float, options: Options, listener: Listener) -> None:
    """Say what a limit left wrong, given that share of the rows, and if there is no rule."""
    given = " and ".join(f"{flag_of(k)} {n}" for k in _LIMITS if (n := getattr(options, k)))
    if given and wrong:
        listener.note(f"within {given}, the rules get {wrong:.1%} of the training rows wrong")
    if not model.rules:
        doubt_no_rule(f"predicts {model.target.name}", options, listener)


def doubt_no_rule(task: str, options: Options, listener: Listener) -> None:
    hint = "; a weight adds no evidence, and --count does" if options.weight else ""
    listener.doubt(f"found no rule that {task} better than chance{hint}")
