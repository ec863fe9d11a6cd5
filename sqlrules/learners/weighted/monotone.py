"""Keeps rules to `--monotone`.

Where the positive class may only rise with a column, its rules only give that a lower bound, and
the other classes' rules an upper one. That holds whatever weights and thresholds they then get.
"""

from sqlrules.cases.cases import Cases
from sqlrules.cases.drafts import Block, Draft, ends, span


def made_monotone(draft: Draft, cases: Cases) -> Draft:
    """The draft without the bounds that face the wrong way."""
    language = cases.language
    is_positive = cases.training.classes[draft.concept].label == cases.options.positive
    for block in draft.blocks:
        attribute, (first, last) = block.attribute, ends(block)
        direction, top = language.scales[attribute].monotone, language.top[attribute]
        if not direction or not 0 < first <= last <= top:
            continue
        opened = span(first, top) if (direction > 0) == is_positive else span(1, last)
        if opened & ~block.codes:
            draft = draft.without(attribute)
            if opened != span(1, top):
                draft = draft.narrowed(Block(attribute, opened | block.codes))
    return draft
