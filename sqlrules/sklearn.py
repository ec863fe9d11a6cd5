"""A scikit-learn classifier that learns rules."""

from collections.abc import Sequence
from typing import Any, Self

import duckdb
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin  # type: ignore[import-untyped]
from sklearn.utils import check_array, check_consistent_length  # type: ignore[import-untyped]
from sklearn.utils.multiclass import check_classification_targets  # type: ignore[import-untyped]
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data  # type: ignore[import-untyped]
from sqlglot import exp

from sqlrules import learn
from sqlrules.algorithms import LEARNERS
from sqlrules.api.keywords import ByColumn
from sqlrules.engines.duckdb import DuckDBEngine
from sqlrules.errors import InputError, OptionError
from sqlrules.listener import Listener
from sqlrules.model.votes import Voting, vote_of
from sqlrules.sources.frames import open_frame

type Array = NDArray[Any]

# The names of our own columns start with this, to keep clear of the features.
_OURS = "sqlrules_"
# To scikit-learn a whole weight is that many rows. With a greater mean than this, weights are more
# likely amounts, and counting those as rows would make a single row look like proof.
_MOST_REPEATS = 5
_TAKE_WEIGHTS = ("auto", *(name for name, found in LEARNERS.items() if "weight" in found.options))
_CLASS_WEIGHTS = (
    "a whole sample_weight repeats rows, so one that follows the class makes noise look like "
    "evidence; use balanced=True, or make the weights fractions"
)
_NO_ANSWER = -1  # as a place in `classes_`


class RuleClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """If-then rules, from numbers, text, categories, booleans, dates and missing values.

    Each parameter is the option of `sqlrules.learn` of that name, and `unknown` is that of
    `classify`. `algorithm` defaults to `weighted` or, with `only_class` or `keep`, to `ordered`.
    Unlike `auto`, that fits folds of different sizes by the same learner.
    After `fit`, `model_` is the `sqlrules.Model`.
    """

    def __init__(
        self,
        algorithm: str | None = None,
        *,
        max_rules: int | None = None,
        max_conditions: int | None = None,
        min_strength: int | None = None,
        max_cuts: int | None = None,
        symbolic: Sequence[str] | None = None,
        balanced: bool = False,
        only_class: object = None,
        budget: float | str | None = None,
        min_precision: float | str | None = None,
        keep: Sequence[str] | None = None,
        positive: object = None,
        cost: float | str | tuple[float, float] | None = None,
        threshold: float | str | None = None,
        monotone: ByColumn = None,
        special: ByColumn = None,
        cuts: ByColumn = None,
        missing: str | None = None,
        alpha: float | str | None = None,
        criterion: str | None = None,
        unknown: str | None = None,
    ) -> None:
        self.algorithm = algorithm
        self.max_rules = max_rules
        self.max_conditions = max_conditions
        self.min_strength = min_strength
        self.max_cuts = max_cuts
        self.symbolic = symbolic
        self.balanced = balanced
        self.only_class = only_class
        self.budget = budget
        self.min_precision = min_precision
        self.keep = keep
        self.positive = positive
        self.cost = cost
        self.threshold = threshold
        self.monotone = monotone
        self.special = special
        self.cuts = cuts
        self.missing = missing
        self.alpha = alpha
        self.criterion = criterion
        self.unknown = unknown

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        tags.input_tags.string = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "model_")

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Learn from every column of X. Small whole weights repeat rows; others are `--weight`."""
        target = getattr(y, "name", None)
        X = _checked(X)
        validate_data(self, X, y, skip_check_array=True)
        y = check_array(column_or_1d(y, warn=True), ensure_2d=False, dtype=None, input_name="y")
        check_consistent_length(X, y)
        check_classification_targets(y)
        self.classes_ = np.unique(y)

        options = {name: getattr(self, name) for name in RuleClassifier._get_param_names()}
        voting = Voting(unknown=options.pop("unknown"))
        needs_a_list = self.only_class is not None or self.keep
        options["algorithm"] = self.algorithm or ("ordered" if needs_a_list else "weighted")
        with _connect() as connection:
            features = self._features(connection, X)
            self._columns = features.columns
            taken = {name.casefold() for name in self._columns}
            target = target if isinstance(target, str) and target else "target"
            while target.casefold() in taken:
                target += "_"
            outcomes = {target: _scannable(y)}
            samples = "FROM features POSITIONAL JOIN outcomes"
            weights = np.ones(1) if sample_weight is None else _weights(sample_weight, len(y))
            if (weights != 1).any():
                weight = f"{_OURS}weight"
                outcomes[weight] = weights
                if not (weights % 1).any() and weights.mean() <= _MOST_REPEATS:
                    options["count"] = weight
                    if all(np.ptp(weights[y == label]) == 0 for label in self.classes_):
                        Listener().doubt(_CLASS_WEIGHTS)
                elif options["algorithm"] in _TAKE_WEIGHTS:
                    options["weight"] = weight
                    # A row of no weight must not add a class, a value or a cut.
                    samples += f" WHERE {weight} > 0"
                else:
                    raise OptionError(
                        "a fractional or large sample_weight needs algorithm='weighted' "
                        "or 'ordered'"
                    )
            connection.execute(f"CREATE TABLE samples AS {samples}")
            # In scikit-learn every column is a feature, so none is left out for being a key.
            self.model_ = learn(connection, "samples", target, include=self._columns, **options)
        voting.applied_to(self.model_)  # refuses an `unknown` that does not apply
        places = {label: place for place, label in enumerate(self.classes_.tolist())}
        self._places = np.array([places[label] for label in self.model_.labels])
        return self

    def predict(self, X: Any) -> Array:
        """Each row's class, or None where `unknown="null"` gives it none."""
        winners, _ = self._classify(X, supports=False)
        labels = np.asarray(self.classes_[winners])
        if (winners == _NO_ANSWER).any():
            labels = labels.astype(object)
            labels[winners == _NO_ANSWER] = None
        return labels

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The accuracy, in which a row with no class counts as wrong."""
        winners, _ = self._classify(X, supports=False)
        check_consistent_length(winners, y, sample_weight)
        right = (winners != _NO_ANSWER) & (self.classes_[winners] == column_or_1d(y))
        return float(np.average(right, weights=sample_weight))

    def predict_proba(self, X: Any) -> Array:
        """Each class's probability, in the order of `classes_`; NaN for a row with no class.

        An exact model has no probabilities, so it gives each class's share of the votes or, where
        no rule votes, of the training rows. Those rank rows, but are not calibrated.
        """
        winners, columns = self._classify(X, supports=True)
        scores = np.column_stack(columns).astype(float)
        scores[~scores.any(axis=1)] = [concept.cases for concept in self.model_.classes]
        shares = np.zeros((len(winners), len(self.classes_)))
        shares[:, self._places] = scores / scores.sum(axis=1, keepdims=True)
        # The model gives a tie to the more frequent class, and argmax to the first in `classes_`.
        # A cut-off can predict a less likely class, whose probability stays as it is.
        is_likeliest = shares[np.arange(len(winners)), winners] == shares.max(axis=1)
        tied = np.flatnonzero(is_likeliest & (shares.argmax(axis=1) != winners))
        shares[tied, winners[tied]] = np.nextafter(shares[tied].max(axis=1), 1)
        shares[winners == _NO_ANSWER] = np.nan
        return shares

    def _classify(self, X: Any, *, supports: bool) -> tuple[Array, list[Array]]:
        """Each row's place in `classes_` and, if asked for, a score for each class of the model."""
        check_is_fitted(self)
        X = _checked(X)
        validate_data(self, X, reset=False, skip_check_array=True)
        model = self.model_
        with _connect() as connection:
            features = self._features(connection, X)
            # By position, because either of the two inputs may have had no names.
            used = {attribute.name for attribute in model.used_attributes}
            picks = [
                duckdb.SQLExpression(f"#{place}").alias(name)
                for place, name in enumerate(self._columns, start=1)
                if name in used or place == 1
            ]
            features.select(*picks).create("samples")
            numbered = connection.sql(f"SELECT *, row_number() OVER () AS {_OURS}row FROM samples")
            answers = model.classify(
                connection, numbered, prefix=_OURS, supports=supports, unknown=self.unknown
            )
            score = _OURS + ("probability_" if vote_of(model).gives_probabilities else "support_")
            scores = [
                duckdb.SQLExpression(f"#{place}").alias(f"score{place}")
                for place, name in enumerate(answers.columns, start=1)
                if name.startswith(score)
            ]
            winner = duckdb.FunctionExpression(
                "list_position",
                duckdb.ConstantExpression(list(model.labels)),
                duckdb.ColumnExpression(f"{_OURS}prediction"),
            )
            fetched = answers.select(f"{_OURS}row", winner, *scores).fetchnumpy()
        rows, winners, *columns = (np.ma.filled(column, 0) for column in fetched.values())
        # SQL promises no order of rows.
        order = np.argsort(rows, kind="stable")
        places = np.append(_NO_ANSWER, self._places)
        return places[winners[order]], [column[order] for column in columns]

    @staticmethod
    def _features(connection: duckdb.DuckDBPyConnection, X: Any) -> duckdb.DuckDBPyRelation:
        if isinstance(X, np.ndarray):
            X = {f"x{place}": _scannable(column) for place, column in enumerate(X.T)}
        elif hasattr(X, "iloc") and not all(isinstance(name, str) for name in X.columns):
            X = X.set_axis([f"x{place}" for place in range(X.shape[1])], axis=1)
        engine = DuckDBEngine(connection)
        return engine.result(open_frame(engine, X).select([exp.Star()]))


def _connect() -> duckdb.DuckDBPyConnection:
    # The type of labels held as objects is decided by all of them, not by a sample.
    connection = duckdb.connect(config={"pandas_analyze_sample": 2**40})
    connection.execute("SET enable_progress_bar = false")
    return connection


def _checked(X: Any) -> Any:
    """A frame as it is, since an array would lose its columns' types; anything else as an array."""
    if hasattr(X, "columns") and hasattr(X, "shape") and all(X.shape):
        return X
    if isinstance(X, list | tuple) and np.asarray(X).dtype.kind == "U":
        X = np.array(X, dtype=object)  # or the numbers beside the text would become text
    return check_array(X, dtype=None, ensure_all_finite=False, input_name="X")


def _scannable(column: Array) -> Array:
    """A column in one of the NumPy types that DuckDB reads."""
    if column.dtype.kind in "SUT":
        return (column.astype(str) if column.dtype.kind == "S" else column).astype(object)
    if column.dtype.kind == "M":
        return column.astype("datetime64[us]")
    if column.dtype.kind == "O":
        cells = (cell.item() if isinstance(cell, np.generic) else cell for cell in column)
        return np.fromiter(cells, dtype=object, count=len(column))
    return np.ascontiguousarray(column, dtype=column.dtype.newbyteorder("="))


def _weights(sample_weight: Any, rows: int) -> Array:
    weights = np.asarray(sample_weight, dtype=float)
    if weights.shape not in ((), (rows,)):
        raise InputError(
            f"sample_weight has shape {weights.shape}; give one for each of {rows} rows"
        )
    if not np.isfinite(weights).all() or (weights < 0).any():
        raise InputError("sample_weight must be finite and not negative")
    if not weights.any():
        raise InputError("every sample weight is zero, so there is nothing to learn from")
    return np.full(rows, weights)
