"""Second thoughts on rules that had rows to spare, and so nothing at their edges to beat."""

import math
from collections.abc import Sequence

import numpy as np

from sqlrules import tuning
from sqlrules.cases.cases import Cases
from sqlrules.cases.drafts import Draft
from sqlrules.cases.goal import Price
from sqlrules.learners.ordered.lists import tallied
from sqlrules.learners.ordered.one_class.census import Candidate
from sqlrules.learners.ordered.one_class.covering import FlagRewards
from sqlrules.learners.ordered.one_class.demand import Demand
from sqlrules.learners.ordered.one_class.edges import Edges, Variants
from sqlrules.learners.ordered.search import borne_out, untaught


def tidied(cases: Cases, rules: Sequence[Draft], found: Candidate, demand: Demand) -> list[Draft]:
    """The rules that the labels prove, without the rows that plainly add no case.

    Where the demand is what limits them, only a rule below the table's rate needs that proof.
    """
    if demand.has_room(found.catch):
        return _narrowed(cases, borne_out(cases, rules, [1]), demand.least_bar(found.catch))
    lifted = {r.conditions for r in found.model.rules if (r.precision or 0) > demand.rate}
    doubtful = [d for d in rules if cases.language.rule(d, 0, [0]).conditions not in lifted]
    proven = borne_out(cases, rules, [1]) if doubtful else []
    return [rule for rule in rules if rule in proven or rule not in doubtful]


def _narrowed(cases: Cases, rules: Sequence[Draft], bar: float) -> list[Draft]:
    """Rows that cost nothing may have been let in for a rounder number, or a shorter rule."""
    standing = tallied(FlagRewards.of(untaught(cases), 0), rules)
    standing.stand()
    each = np.full(len(cases.language.scales), tuning.NARROWING_NATS)
    variants = Edges(cases.language).variants(standing, Price(cases.language, each, each))
    return [_narrowest(rule, own, bar) for rule, own in zip(rules, variants, strict=True)]


def _narrowest(rule: Draft, variants: Sequence[Variants], bar: float) -> Draft:
    """It sheds rows whose rate is under the `bar`, if they are too many to share the rule's."""
    present, best = variants[0].sums[0], 0.0
    surprise = -math.log((present[0] + 1) / (present.sum() + 2))  # of one row that is no case
    for forms in variants[1:]:
        others, cases = (present - forms.sums).T
        is_empty = (cases >= 0) & (cases <= bar * (others + cases))
        nats = np.where(is_empty, others * surprise - forms.prices - tuning.NARROWING_NATS, 0)
        if nats.max() > best:
            best, rule = nats.max(), forms.draft(int(nats.argmax())) or rule
    return rule
