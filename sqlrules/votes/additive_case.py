"""A two-class weighted model as one bare expression, which gives the sum of a row's points."""

from collections.abc import Sequence
from dataclasses import replace

from sqlrules.compiler.plain import PlainTests, chained
from sqlrules.errors import OptionError
from sqlrules.listener import Listener
from sqlrules.model import Comparison, Condition, Operator, Rule, RuleModel
from sqlrules.model.rules import LOWER_BOUNDS, UPPER_BOUNDS
from sqlrules.model.scorecard import Characteristic, Line
from sqlrules.model.text import conclusion_text, counted
from sqlrules.model.votes import Unknown
from sqlrules.syntax.dialects import Dialect
from sqlrules.votes.additive import AdditiveVote

type Branch = tuple[str, int | str]


def case_sql(vote: AdditiveVote, dialect: Dialect, listener: Listener) -> str:
    model, card, policy = vote.model, vote.only_card, vote.voting.policy
    if card is None:
        classes = counted(len(model.classes), "class", "classes")
        raise OptionError(
            f"--format case gives the points of one class against another, and this model has "
            f"{classes}; use --format sql --supports"
        )
    listener.note(f"the expression gives the points for {conclusion_text(model, card.label)}")
    for remark in filter(None, (vote.decision, vote.assumption)):
        listener.note(remark.removesuffix("."))
    writer = _Writer(model if model.stand_ins else _wary(model), dialect)
    terms = [str(card.base.points), *map(writer.column, card.characteristics)]
    terms += (_case([(writer.test(i.conditions), i.points)], 0) for i in card.interactions)
    if policy is Unknown.NULL and (unknown := writer.filled.unknown_values()):
        terms.append(_case([(test, "NULL") for test in unknown], 0))
    # In brackets, so that it can be negated or divided where it is pasted.
    return chained(terms, "({})", "\n+ ")


def _wary(model: RuleModel) -> RuleModel:
    """A model from before stand-ins does not know which of its columns hold NaN or `?`."""
    return replace(model, attributes=tuple(replace(a, untidy=True) for a in model.attributes))


class _Writer:
    def __init__(self, model: RuleModel, dialect: Dialect) -> None:
        self.filled = PlainTests(model, dialect)
        self._own = PlainTests(model, dialect, stand_ins=False)

    def test(self, conditions: Sequence[Condition], *, own: bool = False) -> str:
        return (self._own if own else self.filled).premise(Rule(0, "", tuple(conditions)))

    def column(self, column: Characteristic) -> str:
        if any(band.conditions[0].has(*LOWER_BOUNDS) for band in column.bands):
            return self._ranges(column)
        # ELSE takes the band that is open to other values, so that each WHEN is a plain list.
        rest = max(column.bands, key=lambda band: (bool(band.also), _is_range(band)))
        others = (band for band in column.bands if band.points != rest.points)
        return _case([(self.test(band.conditions), band.points) for band in others], rest.points)

    def _ranges(self, column: Characteristic) -> str:
        """Missing values and codes go first, so that each range needs only its upper bound."""
        name = column.attribute.name
        *lower, top = filter(_is_range, column.bands)
        null = Condition(name, (Comparison(Operator.IS_NULL),))
        missing = next(band for band in column.bands if band.also or band.conditions == (null,))
        tests = [(null, missing)] if missing.points != top.points else []
        tests += [(c, band) for band in column.bands if (c := band.conditions[0]).has(Operator.EQ)]
        for band in lower:
            upper = (c for c in band.conditions[0].comparisons if c.operator in UPPER_BOUNDS)
            tests.append((Condition(name, tuple(upper)), band))
        return _case([(self.test([c], own=True), band.points) for c, band in tests], top.points)


def _is_range(band: Line) -> bool:
    return not band.conditions[0].has(Operator.EQ, Operator.IS_NULL)


def _case(branches: Sequence[Branch], otherwise: int) -> str:
    parts = [*(f"WHEN {test} THEN {points}" for test, points in branches), f"ELSE {otherwise}"]
    if len(branches) > 1:
        return "\n".join(["CASE", *(f"    {part}" for part in parts), "  END"])
    return f"CASE {' '.join(parts)} END" if branches else str(otherwise)
