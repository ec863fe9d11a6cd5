"""Why a row got its class. The classifier's own query says which conditions the row met."""

from collections.abc import Iterable, Mapping
from contextlib import nullcontext, suppress
from dataclasses import KW_ONLY, dataclass, replace
from itertools import batched, islice

from sqlglot import exp

from sqlrules.compiler.classifier import Classifier
from sqlrules.compiler.stand_ins import IMPUTED, UNKNOWN
from sqlrules.engines.base import Row
from sqlrules.engines.table import Table
from sqlrules.errors import OptionError
from sqlrules.judging.imputation import refuse_unknown
from sqlrules.model import Condition, Rule, RuleModel, Value
from sqlrules.model.reasons import USUAL_REASONS
from sqlrules.model.scorecard import Scorecard
from sqlrules.model.text import condition_text
from sqlrules.model.votes import Unknown, Voting
from sqlrules.syntax import nodes

_NEAR_MISSES = 3


@dataclass(frozen=True)
class Check:
    """One condition of a rule, against the row."""

    condition: str
    attribute: str
    value: str | None
    met: bool


@dataclass(frozen=True)
class RuleVote:
    rule_id: int
    text: str
    label: Value
    vote: int | float  # for a near miss, what the rule would have added
    strength: int
    domain_size: int
    conditions: tuple[Check, ...]
    kept: bool = False


@dataclass(frozen=True)
class ClassSupport:
    """`support` is `base` plus the votes, or the largest vote under --no-support."""

    label: Value
    support: int | float
    probability: float | None
    base: int
    rules: tuple[RuleVote, ...]


@dataclass(frozen=True)
class UnknownValue:
    """A value of the row that training gave no evidence about."""

    attribute: str
    value: str | None
    stand_in: Value | None  # None under --unknown null


@dataclass(frozen=True)
class Reason:
    text: str  # as in `reason_1` and so on
    points: int | None  # what its column cost against the average row, if it did


@dataclass(frozen=True)
class Points:
    """A line of a scorecard that the row meets."""

    text: str
    points: int
    values: Mapping[str, str | None]  # the row's, in the columns that the line tests


@dataclass(frozen=True)
class Score:
    """The row's lines of one scorecard, which add up to `points`."""

    label: Value
    points: int
    lines: tuple[Points, ...]


@dataclass(frozen=True)
class Explanation:
    row: Mapping[str, str | None]
    prediction: Value | None  # None, with no support and no classes, where the row gets no answer
    support: int | float | None
    match_kind: str
    tie: bool
    probability: float | None
    classes: tuple[ClassSupport, ...]  # the largest support first
    near_misses: tuple[RuleVote, ...]  # the strongest rules that lack just one condition
    imputed: tuple[UnknownValue, ...] = ()
    # Of an ordered model: the line that decided, and the one that would have without it.
    # The last line has the id 0.
    line: RuleVote | None = None
    next_line: RuleVote | None = None
    _: KW_ONLY
    reasons: tuple[Reason, ...] = ()
    scores: tuple[Score, ...] = ()  # of a weighted model


def explain(
    model: RuleModel, table: Table, voting: Voting, limit: int, reasons: int = 0
) -> list[Explanation]:
    chosen = replace(table, source=table.select([exp.Star()], limit=limit), filters=())
    refuse_unknown(model, table, voting.policy)
    classifier = Classifier.over(chosen, model, voting)
    classes = range(len(model.classes))
    lines = (line for card in classifier.vote.cards for line in card.lines)
    conditions = dict.fromkeys([*model.conditions, *(c for line in lines for c in line.conditions)])
    outputs = [classifier.class_index(), classifier.match_kind(), classifier.tie()]
    met = nodes.digits(map(classifier.matcher.condition, conditions))
    outputs += [classifier.unknown.flags(), met]
    outputs += map(classifier.support, classes)
    outputs += map(classifier.probability, classes if classifier.vote.gives_probabilities else ())
    # Reasons that were not asked for are left out where the model has none.
    with nullcontext() if reasons else suppress(OptionError):
        outputs += (
            node for reason in classifier.reasons(reasons or USUAL_REASONS) for node in reason
        )
    cells = table.passed_on(as_written=True).values()
    query = classifier.select(
        {f"output{i}": node for i, node in enumerate(outputs)},
        chosen.from_clause(),
        {f"cell{i}": nodes.cast(node, "VARCHAR") for i, node in enumerate(cells)},
    )
    return [_explanation(classifier, table, conditions, row) for row in table.engine.fetch(query)]


def _explanation(
    classifier: Classifier, table: Table, conditions: Iterable[Condition], fetched: Row
) -> Explanation:
    model, vote = classifier.model, classifier.vote
    names = (column.name for column in table.columns)
    row: dict[str, str | None] = dict(zip(names, fetched, strict=False))
    winner, match_kind, tie, unknown, flags, *numbers = fetched[len(row) :]

    def cell(attribute: str) -> str | None:
        return row[table.column(attribute).name]

    cells = {a.name: cell(a.name) for a in classifier.unknown.flagged(unknown)}
    if cells and vote.voting.policy is Unknown.NULL:
        values = tuple(UnknownValue(name, own, None) for name, own in cells.items())
        return Explanation(row, None, None, UNKNOWN, False, None, (), (), values)
    rest = iter(numbers)
    supports, probabilities = (list(islice(rest, len(model.classes))) for _ in range(2))
    reasons = [Reason(text, n and int(n)) for text, n in batched(rest, 2) if text is not None]
    met = {c for c, flag in zip(conditions, flags, strict=True) if flag == "1"}

    def check(condition: Condition) -> Check:
        text = condition_text(model.as_applied(condition))
        return Check(text, condition.attribute, cell(condition.attribute), condition in met)

    def described(rule: Rule, amount: int) -> RuleVote:
        checks = tuple(map(check, rule.conditions))
        text, counts = vote.line(rule), (rule.strength, rule.domain_size)
        units = vote.in_units(amount)
        return RuleVote(rule.id, text, rule.label, units, *counts, checks, bool(rule.kept))

    def scored(card: Scorecard) -> Score:
        lines = tuple(
            Points(
                line.text, line.points, {c.attribute: cell(c.attribute) for c in line.conditions}
            )
            for line in card.lines
            if met.issuperset(line.conditions)
        )
        return Score(card.label, sum(line.points for line in lines), lines)

    voted: dict[Value, list[RuleVote]] = {label: [] for label in model.labels}
    cast, in_turn = vote.cast(met, match_kind), vote.in_turn(met)
    for rule in model.rules:
        if cast.get(rule.id) or rule in in_turn[:1]:
            voted[rule.label].append(described(rule, cast[rule.id]))
    classes = []
    for k, concept in enumerate(model.classes):
        rules = tuple(sorted(voted[concept.label], key=lambda rule: -rule.vote))
        chance = probabilities[k] if probabilities else None
        # A line that decides alone gives every class a support, but votes only for its own.
        base = supports[k] if in_turn and not rules else concept.base
        classes.append(ClassSupport(concept.label, supports[k], chance, base, rules))
    near = vote.near_misses(met, cast)
    won = classes[winner]
    return Explanation(
        row,
        won.label,
        won.support,
        IMPUTED if cells else match_kind,
        bool(tie),
        won.probability,
        tuple(sorted(classes, key=lambda other: (-other.support, other is not won))),
        tuple(described(rule, vote.complete(rule)) for rule in near[:_NEAR_MISSES]),
        tuple(UnknownValue(k, own, model.stand_ins[k].value) for k, own in cells.items()),
        *(described(line, vote.complete(line)) for line in in_turn[:2]),
        reasons=tuple(reasons),
        scores=tuple(map(scored, vote.cards)),
    )
