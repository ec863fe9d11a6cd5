"""What evaluating a model gives."""

import math
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, is_dataclass
from functools import cached_property
from typing import Any

from sqlrules.judging.gains import Gain
from sqlrules.judging.imputation import Imputation
from sqlrules.model import Value, format_value
from sqlrules.model.flags import FIGURES, Catch, Standing, ratio


@dataclass(frozen=True)
class ClassScore:
    label: Value
    rows: int
    precision: float | None
    recall: float | None
    auc: float | None


@dataclass(frozen=True)
class RuleScore:
    """A rule's numbers on the evaluated rows, beside its training numbers."""

    rule_id: int
    text: str
    strength: int
    domain_size: int
    precision: float | None
    firing_rate: float
    training_strength: int
    training_domain_size: int
    training_precision: float | None
    training_firing_rate: float | None
    standing: Standing | None = None  # of a rule of a one-class model
    training_standing: Standing | None = None


@dataclass(frozen=True)
class PeriodScore:
    period: int | str | None
    rows: int
    accuracy: float
    rules: tuple[RuleScore, ...]
    last_line: RuleScore | None = None
    flagged: Catch | None = None

    @property
    def lines(self) -> tuple[RuleScore, ...]:
        return _lines(self)


@dataclass(frozen=True)
class FoldScore:
    rows: int
    accuracy: float
    rules: int
    conditions: int
    flagged: Catch | None = None


@dataclass(frozen=True)
class Band:
    """A band of probabilities, and how often they came true."""

    predicted: float
    observed: float
    cases: int


@dataclass(frozen=True)
class Matching:
    """LERS's breakdown. The first five add up to the rows; ties are among them."""

    complete_right: int
    complete_wrong: int
    partial_right: int
    partial_wrong: int
    unclassified: int
    ties: int


@dataclass(frozen=True, kw_only=True)
class Evaluation:
    algorithm: str
    target: str
    labels: tuple[Value, ...]  # the model's classes, then any that only the table has
    confusion: Mapping[tuple[Value, Value], int]  # by actual and predicted class; 0 if absent
    unlabelled: int
    matching: Matching
    class_auc: Mapping[Value, float]
    imputation: Imputation = field(default_factory=Imputation)  # of the labelled rows
    log_loss: float | None = None
    calibration: tuple[Band, ...] = ()
    rules: tuple[RuleScore, ...] = ()
    periods: tuple[PeriodScore, ...] = ()
    folds: tuple[FoldScore, ...] = ()
    last_line: RuleScore | None = None  # of an ordered model, with the id 0
    positive: Value | None = None  # the class that the fields below are about
    flagged: Catch | None = None  # by a one-class model
    training_flagged: Catch | None = None  # summed over the folds' models
    ks: float | None = None
    gains: tuple[Gain, ...] = ()
    cut_offs: tuple[float, ...] = ()  # the model's own, or the folds' models', ascending
    assumption: str = ""  # a sentence on what the probabilities take for granted, if anything

    @property
    def lines(self) -> tuple[RuleScore, ...]:
        """The rules, and then the last line if there is one."""
        return _lines(self)

    @cached_property
    def rows(self) -> int:
        return sum(self.confusion.values())

    @property
    def imputed(self) -> int:
        """The rows with a value that training gave no evidence about."""
        return self.imputation.imputed

    @property
    def accuracy(self) -> float:
        return sum(self.confusion.get((label, label), 0) for label in self.labels) / self.rows

    @property
    def balanced_accuracy(self) -> float:
        """The mean recall of the classes that the table has."""
        return sum(self._recalls) / len(self._recalls)

    @property
    def baseline_accuracy(self) -> float:
        """Of always answering the table's most frequent class."""
        return max(score.rows for score in self.classes) / self.rows

    @property
    def baseline_balanced_accuracy(self) -> float:
        return 1 / len(self._recalls)

    @property
    def baseline_log_loss(self) -> float:
        """Of giving every row the table's own class shares."""
        shares = (score.rows / self.rows for score in self.classes if score.rows)
        return sum(share * math.log(1 / share) for share in shares)

    @property
    def auc(self) -> float | None:
        """The mean over the classes, each against the rest."""
        return sum(self.class_auc.values()) / len(self.class_auc) if self.class_auc else None

    @cached_property
    def classes(self) -> tuple[ClassScore, ...]:
        actual: Counter[Value] = Counter()
        predicted: Counter[Value] = Counter()
        for (label, prediction), n in self.confusion.items():
            actual[label] += n
            predicted[prediction] += n
        scores = []
        for label in self.labels:
            right = self.confusion.get((label, label), 0)
            precision, recall = ratio(right, predicted[label]), ratio(right, actual[label])
            auc = self.class_auc.get(label)
            scores.append(ClassScore(label, actual[label], precision, recall, auc))
        return tuple(scores)

    @property
    def flagged_by_class(self) -> list[tuple[ClassScore, int]]:
        """Each class that has rows, and how many were given the positive class, which is first."""
        present = (score for score in self.classes if score.rows or score.label == self.positive)
        given = {label: n for (label, to), n in self.confusion.items() if to == self.positive}
        counts = [(score, given.get(score.label, 0)) for score in present]
        return sorted(counts, key=lambda pair: (pair[0].label != self.positive, -pair[1]))

    @property
    def positive_auc(self) -> float | None:
        return None if self.positive is None else self.class_auc.get(self.positive)

    @property
    def mistakes(self) -> list[tuple[Value, Value, int]]:
        """Each actual and predicted class that differ, with their rows, the most frequent first."""
        wrong = [(*pair, n) for pair, n in self.confusion.items() if pair[0] != pair[1]]
        return sorted(wrong, key=lambda row: (-row[2], row[:2]))

    @property
    def _recalls(self) -> list[float]:
        return [score.recall for score in self.classes if score.recall is not None]

    def to_dict(self) -> dict[str, Any]:
        """What `evaluate --format json` prints."""
        texts = {label: format_value(label) for label in self.labels}
        figures = ("algorithm", "rows", "unlabelled", "imputed", "accuracy", "balanced_accuracy")
        more = ("baseline_accuracy", "baseline_balanced_accuracy", "auc", "log_loss", "ks")
        flagging = ("positive", "flagged", "training_flagged")
        parts = ("matching", "classes", "calibration", "gains", "rules", "periods", "folds")
        return {
            **{name: _record(getattr(self, name)) for name in (*flagging, *figures, *more)},
            **({"assumption": self.assumption} if self.assumption else {}),
            "imputed_columns": dict(sorted(self.imputation.columns.items())),
            "confusion": {
                text: {texts[other]: self.confusion.get((label, other), 0) for other in texts}
                for label, text in texts.items()
            },
            **{name: _record(getattr(self, name)) for name in (*parts, "last_line")},
        }

    def __repr__(self) -> str:
        if self.flagged:
            figures = ((name, getattr(self.flagged, name)) for name in FIGURES[2:])
            shown = (f"{name.replace('_', ' ')} {x:.4f}" for name, x in figures if x is not None)
            return f"<Evaluation of {self.rows:,} rows: {', '.join(shown)}>"
        return (
            f"<Evaluation of {self.rows:,} rows: accuracy {self.accuracy:.4f}, "
            f"balanced {self.balanced_accuracy:.4f}, baseline {self.baseline_accuracy:.4f}>"
        )


def _lines(scored: Evaluation | PeriodScore) -> tuple[RuleScore, ...]:
    return (*scored.rules, scored.last_line) if scored.last_line else scored.rules


def _record(item: Any) -> Any:
    """A part of an evaluation as JSON. The figures of flagging are keys only where it has them."""
    if isinstance(item, tuple):
        return list(map(_record, item))
    if isinstance(item, Catch):
        return item.to_dict()
    if not is_dataclass(item):
        return item
    record: dict[str, Any] = {}
    for name, value in vars(item).items():
        if isinstance(value, Standing):
            prefix = name.removesuffix("standing")
            record |= {prefix + key: figure for key, figure in value.to_dict().items()}
        elif value is not None or not name.endswith(("standing", "flagged")):
            record[name] = _record(value)
    return record
