"""Chooses a model's positive class and its cut-off, as the options of `learn` ask."""

from dataclasses import replace

from sqlrules.cases.profile import Training
from sqlrules.errors import flag_of
from sqlrules.listener import Listener
from sqlrules.model.cut_offs import rarer_class, rarer_note
from sqlrules.options import Options

_NEED_A_CLASS = ("cost", "threshold", "budget", "monotone")


def with_positive(options: Options, training: Training, listener: Listener) -> Options:
    """The options with `positive` as the class's own label, if any of them needs one."""
    if options.positive is not None:
        return replace(options, positive=training.class_named(options.positive))
    needing = [flag_of(name) for name in _NEED_A_CLASS if name in options.given()]
    if not needing or options.only_class is not None:
        return options
    positive = rarer_class(training.classes, needing[0])
    listener.note(rarer_note(positive, needing[0]))
    return replace(options, positive=positive)
