"""Scores models on labelled rows."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import reduce
from operator import add
from typing import Any, NamedTuple

from sqlrules import limits
from sqlrules.cases.counts import Counts, Firings, count_decisions, label_of, period_of, read_labels
from sqlrules.compiler.classifier import Classifier
from sqlrules.engines.connect import open_workspace
from sqlrules.engines.table import Table
from sqlrules.engines.workspace import Workspace
from sqlrules.errors import InputError
from sqlrules.judging.evaluation import (
    Band,
    Evaluation,
    FoldScore,
    Matching,
    PeriodScore,
    RuleScore,
)
from sqlrules.judging.gains import count_gains
from sqlrules.judging.imputation import Imputation, refuse_unknown
from sqlrules.model import RuleModel, Value
from sqlrules.model.cut_offs import scored_class
from sqlrules.model.flags import Catch, Standing, catch_of, ratio, standings, standings_of
from sqlrules.model.votes import Unknown, Voting, vote_of
from sqlrules.queries import load_sql
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.operands import literal

# Each class with an AUC takes a number for each row, so only the most frequent ones get one.
CLASSES_RANKED = 50
# Of the scored rows' columns. The others are probabilities.
_TYPES = dict.fromkeys(("period", "label", "match_kind", "flags"), "VARCHAR")
_TYPES |= {"predicted": "INTEGER", "line": "INTEGER", "tie": "BOOLEAN"}


class _Outcome(NamedTuple):
    period: str | None
    actual: Value
    predicted: Value
    match_kind: str
    tie: bool


def evaluate(model: RuleModel, table: Table, voting: Voting, by: Node | None = None) -> Evaluation:
    """Score one model, and each of its rules, over all rows and for each value of `by`."""
    with open_workspace(table.engine) as workspace:
        board = Scoreboard(workspace)
        outcomes = board.add(model, table, voting, by)
        evaluation = board.evaluation(model)
        vote, alone = vote_of(model), {}
        if vote.flags_one_class or not vote.is_ordered:
            by_period = alone = Firings(model, table, workspace, by).counts()
        if vote.is_ordered:
            by_period = count_decisions(model, workspace, "scored", "period")
    in_period: defaultdict[str | None, Counter[_Outcome]] = defaultdict(Counter)
    for outcome, n in outcomes.items():
        in_period[outcome.period][outcome] = n
    periods = []
    for text, period in _in_order(in_period).items() if by else ():
        scored = in_period[text]
        rows, flagged = scored.total(), _flagged(model, scored)
        scores = _rule_scores(model, by_period[text], alone.get(text, Counts()))
        periods.append(PeriodScore(period, rows, _right(scored) / rows, *scores, flagged))
    rules, last_line = _rule_scores(model, _summed(by_period.values()), _summed(alone.values()))
    return replace(evaluation, rules=rules, last_line=last_line, periods=tuple(periods))


class Scoreboard:
    """Pools the answers of one or more models, each on rows of its own."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace = workspace
        self._classes: dict[Value, int] = {}
        self._outcomes: Counter[_Outcome] = Counter()
        self._unlabelled = 0
        self._imputation = Imputation()
        self._loss = 0.0
        self._trained: list[Catch] = []
        self._cut_offs: set[float] = set()
        self.folds: list[FoldScore] = []
        types = {"class": "INTEGER", "is_actual": "BOOLEAN", "probability": "DOUBLE", "n": "BIGINT"}
        workspace.create("chances", types)

    def add(
        self, model: RuleModel, table: Table, voting: Voting, by: Node | None = None
    ) -> Mapping[_Outcome, int]:
        refuse_unknown(model, table, voting.policy)
        classifier = Classifier.over(table, model, voting)
        self._pull_answers(classifier, table, by)
        self._count_imputed(classifier)
        labels = read_labels(self._workspace, "scored", model)
        for label in (*model.labels, *labels.values()):
            self._classes.setdefault(label, len(self._classes))
        limits.check(len(self._classes), limits.CLASSES, "classes", "check the target column")
        outcomes: Counter[_Outcome] = Counter()
        for period, text, k, kind, tie, n in self._workspace.fetch(
            "SELECT period, label, predicted, match_kind, tie, sum(n) FROM scored"
            " GROUP BY ALL ORDER BY ALL"
        ):
            if text is None:
                self._unlabelled += n
            else:
                outcomes[_Outcome(period, labels[text], model.labels[k], kind, tie)] += n
        if not outcomes:
            lacking = f"{table.name} has no row with a {model.target.name} to score against"
            why = f": {self._imputation}" if self._imputation.imputed else ""
            raise InputError(lacking + why)
        periods = len({outcome.period for outcome in outcomes})
        limits.check(periods, limits.PERIODS, "values of --by", "group them, for example by month")
        if classifier.vote.gives_probabilities:
            parameters: Any = {
                "labels": list(labels),
                "classes": [self._classes[label] for label in labels.values()],
                "columns": [self._classes[model.labels[k]] for k in _ranked(model)],
            }
            self._workspace.run(load_sql("judging/add_chances"), parameters)
            self._loss += self._workspace.fetch(load_sql("judging/log_loss"))[0][0]
        self._outcomes += outcomes
        self._trained += [catch_of(model)] if classifier.vote.flags_one_class else []
        self._cut_offs |= {model.cut_off} if model.cut_off else set()
        rows, size = outcomes.total(), (len(model.rules), model.condition_count)
        self.folds.append(
            FoldScore(rows, _right(outcomes) / rows, *size, _flagged(model, outcomes))
        )
        return outcomes

    def _count_imputed(self, classifier: Classifier) -> None:
        """Tally the scored rows that have stand-ins, and drop them if they get no answer."""
        self._imputation.policy = classifier.vote.voting.policy
        for flags, n in self._workspace.fetch(
            "SELECT flags, sum(n) FROM scored WHERE label IS NOT NULL GROUP BY ALL"
        ):
            self._imputation.add(classifier.unknown.flagged(flags), n)
        if self._imputation.policy is Unknown.NULL:
            self._workspace.run("DELETE FROM scored WHERE label IS NOT NULL AND flags IS NOT NULL")

    def _pull_answers(self, classifier: Classifier, table: Table, by: Node | None) -> None:
        model = classifier.model
        keep = {"period": period_of(by), "label": label_of(model, table)}
        outputs = {
            "predicted": classifier.class_index(),
            "match_kind": classifier.match_kind(),
            "tie": classifier.tie(),
            "flags": classifier.unknown.flags(),
        }
        if classifier.vote.is_ordered:
            outputs["line"] = classifier.line()
        if classifier.vote.gives_probabilities:
            classes = range(len(model.classes))
            outputs |= {f"chance{k}": classifier.probability(k) for k in _ranked(model)}
            labels = (literal(label, classifier.dialect) for label in model.labels)
            chances = zip(labels, map(classifier.probability, classes), strict=True)
            # A class that the model does not have gets 0.
            actual = nodes.column("label")
            outputs["actual_chance"] = nodes.case(chances, nodes.number(0), of=actual)
        types = {name: _TYPES.get(name, "DOUBLE") for name in (*keep, *outputs)}
        answers = classifier.select(outputs, table.from_clause(), keep | {"count": table.rows()})
        query = nodes.counted(answers, types, "count")
        table.engine.pull(query, self._workspace, "scored", types | {"n": "BIGINT"})

    def evaluation(self, model: RuleModel) -> Evaluation:
        confusion: Counter[tuple[Value, Value]] = Counter()
        kinds: Counter[str] = Counter()
        for outcome, n in self._outcomes.items():
            confusion[outcome.actual, outcome.predicted] += n
            verdict = "right" if outcome.actual == outcome.predicted else "wrong"
            matched = outcome.match_kind != "none"
            kinds[f"{outcome.match_kind}_{verdict}" if matched else "unclassified"] += n
            kinds["ties"] += n * outcome.tie
        labels = tuple(self._classes)
        evaluation = Evaluation(
            algorithm=model.algorithm,
            target=model.target.name,
            labels=labels,
            confusion=confusion,
            unlabelled=self._unlabelled,
            matching=Matching(**{name: kinds[name] for name in Matching.__annotations__}),
            class_auc={},
            imputation=self._imputation,
            flagged=_flagged(model, self._outcomes),
            assumption=vote_of(model).assumption,
            training_flagged=reduce(add, self._trained) if self._trained else None,
        )
        if not vote_of(model).gives_probabilities:
            return evaluation
        positive = scored_class(model)
        place = None if positive is None else self._classes[positive]
        if place is not None:
            cut_offs = tuple(sorted(self._cut_offs))
            shared = cut_offs[0] if len(cut_offs) == 1 else None
            ks, gains = count_gains(self._workspace, place, shared)
            evaluation = replace(
                evaluation, positive=positive, ks=ks, gains=gains, cut_offs=cut_offs
            )
        parameters: Any = {"class": place}
        bands = self._workspace.fetch(load_sql("judging/calibration"), parameters)
        return replace(
            evaluation,
            class_auc={labels[k]: auc for k, auc in self._workspace.fetch(load_sql("judging/auc"))},
            log_loss=self._loss / confusion.total(),
            calibration=tuple(Band(*band) for band in bands),
        )


def _ranked(model: RuleModel) -> list[int]:
    """The places of the classes whose probabilities are scored."""
    positive = scored_class(model)
    return [k for k, label in enumerate(model.labels) if k < CLASSES_RANKED or label == positive]


def _right(outcomes: Mapping[_Outcome, int]) -> int:
    return sum(n for outcome, n in outcomes.items() if outcome.actual == outcome.predicted)


def _flagged(model: RuleModel, outcomes: Counter[_Outcome]) -> Catch | None:
    if not vote_of(model).flags_one_class:
        return None
    # The last line flags nothing, even where the target has no other class to give it.
    flagged = Counter({o: n for o, n in outcomes.items() if o.match_kind != "none"})
    cases = sum(n for outcome, n in outcomes.items() if outcome.actual == model.only_class)
    return Catch(flagged.total(), _right(flagged), outcomes.total(), cases)


def _summed(periods: Iterable[Counts]) -> Counts:
    whole = Counts()
    for counts in periods:
        whole.cases += counts.cases
        whole.strength += counts.strength
        whole.domain_size += counts.domain_size
    return whole


def _standings(
    model: RuleModel, counts: Counts, alone: Counts
) -> dict[int, tuple[Standing, Standing]]:
    """Those of a one-class model's rules, here and in training, by id."""
    ids = [rule.id for rule in model.rules]
    own, added = ([(c.strength[i], c.domain_size[i]) for i in ids] for c in (alone, counts))
    cases = sum(n for label, n in counts.cases.items() if label == model.only_class)
    here = standings(own, added, counts.cases.total(), cases)
    return dict(zip(ids, zip(here, standings_of(model), strict=True), strict=True))


def _rule_scores(
    model: RuleModel, counts: Counts, alone: Counts
) -> tuple[tuple[RuleScore, ...], RuleScore | None]:
    """Those of the rules, and that of the last line."""
    vote = vote_of(model)
    trained_on, rows = vote.rows, counts.cases.total()
    stood = _standings(model, counts, alone) if vote.flags_one_class else {}
    scores = tuple(
        RuleScore(
            rule.id,
            vote.line(rule),
            counts.strength[rule.id],
            counts.domain_size[rule.id],
            ratio(counts.strength[rule.id], counts.domain_size[rule.id]),
            counts.domain_size[rule.id] / rows,
            rule.strength,
            rule.domain_size,
            rule.precision,
            ratio(rule.domain_size, trained_on),
            *stood.get(rule.id, ()),
        )
        for rule in model.lines
    )
    return scores[: len(model.rules)], scores[-1] if model.last_line else None


def _in_order(texts: Iterable[str | None]) -> dict[str | None, int | str | None]:
    """Periods by their text: as integers if all are, in rising order, with NULL last."""
    texts = list(texts)
    given = [text for text in texts if text is not None]
    periods: dict[str | None, int | str | None]
    if all(re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", text) for text in given):
        whole = all(re.fullmatch(r"0|-?[1-9][0-9]*", text) for text in given)
        periods = {text: int(text) if whole else text for text in sorted(given, key=float)}
    else:
        periods = {text: text for text in sorted(given)}
    return periods | ({None: None} if None in texts else {})
