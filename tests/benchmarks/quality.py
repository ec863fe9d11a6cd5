"""The sections of `peers` that score models on held-out folds."""

import csv
import time
from collections import Counter, defaultdict
from functools import partial
from statistics import fmean, geometric_mean
from typing import NamedTuple

import duckdb

import sqlrules
from tests.benchmarks.jrip import run_jrip
from tests.benchmarks.tables import generated, load, show, split

POOLED_BELOW = 6_000
RISK_FOLDS = 3


class Scores(NamedTuple):
    """The names are those of the recorded file's columns."""

    accuracy: float
    balanced_accuracy: float
    conditions: float
    fit_cpu_seconds: float  # of one fit; where it is measured here, by the clock


def accuracy(arguments, runner):
    paths = sorted(arguments.tables.glob("*.csv")) if arguments.tables else []
    paths = paths or [generated(runner.scratch, function, 2_000) for function in (2, 3, 4, 5, 7)]
    recorded = read_results(arguments.jrip_results)["jrip"]
    warm_up(runner)

    def line(name, ours, theirs):
        figures = zip(ours, theirs, (".2%", ".2%", ".1f", ".2f"), strict=True)
        show(name, *(format(value, style) for *pair, style in figures for value in pair))

    headings = ("accuracy", "balanced", "conditions", "fit s")
    show("table", *(cell for heading in headings for cell in (heading, "JRip")))
    results = []
    for path in paths:
        ours = scored(path, partial(learn_and_predict, runner.algorithm))
        if path.stem in recorded:
            theirs = Scores(*(float(recorded[path.stem][figure]) for figure in Scores._fields))
        else:
            theirs = scored(path, partial(run_jrip, arguments.weka))
        results.append((ours, theirs))
        line(path.stem, ours, theirs)
    line("mean", *map(means, zip(*results, strict=True)))
    for figure in ("accuracy", "balanced_accuracy"):
        leads = [100 * (getattr(we, figure) - getattr(they, figure)) for we, they in results]
        lead = f"{fmean(leads):+.2f} points in the mean, {min(leads):+.2f} at worst"
        print(f"lead over JRip in {figure.replace('_', ' ')}: {lead}")
    ratio = geometric_mean(max(we.conditions, 1) / max(they.conditions, 1) for we, they in results)
    print(f"conditions: {ratio:.2f} times JRip's (geometric mean)")


def risk_tables(arguments):
    paths = sorted(arguments.tables.glob("risk/*.csv")) if arguments.tables else []
    if not paths:
        print("skipped: it needs --tables FOLDER, with CSV files in FOLDER/risk")
    return paths


def risk(arguments, runner):
    if not (paths := risk_tables(arguments)):
        return
    recorded = read_results(arguments.risk_results)
    warm_up(runner)

    def line(name, auc, log_loss, size, seconds=None):
        size, seconds = f"{size:,.1f}" if size else "-", f"{seconds:.2f}" if seconds else "-"
        show(name, f"{auc:.4f}", f"{log_loss:.4f}", size, seconds)

    def peers(tables):
        """Each peer that has a record of all these tables."""
        for peer, rows in recorded.items():
            if tables <= rows.keys():
                keys = ("auc", "log_loss", "size")
                line(f"  {peer}", *means([float(rows[t][k] or 0) for k in keys] for t in tables))

    show("table", "AUC", "log loss", "conditions", "fit s")
    results = []
    for path in paths:
        results.append(ranked(path, runner.algorithm))
        line(path.stem, *results[-1])
        peers({path.stem})
    line("mean", *means(results))
    peers({path.stem for path in paths})


def read_results(path):
    """A CSV file's rows, by peer and then by table."""
    results = defaultdict(dict)
    if path:
        with path.open() as file:
            for row in csv.DictReader(file):
                results[row["peer"]][row["dataset"]] = row
    return results


def means(rows):
    return [fmean(column) for column in zip(*rows, strict=True)]


def warm_up(runner):
    """So that the first table is not charged for the imports."""
    with duckdb.connect() as con:
        fit(con, generated(runner.scratch, 2, 200), runner.algorithm)


def fit(con, table, algorithm):
    start = time.perf_counter()
    model = sqlrules.learn(con, table, target="class", algorithm=algorithm)
    return model, time.perf_counter() - start


def learn_and_predict(algorithm, con, train, test):
    model, seconds = fit(con, train, algorithm)
    answers = model.classify(con, test).select("class, prediction")
    return answers.fetchall(), model.condition_count, seconds


def scored(path, learner):
    """A learner's scores on a table. Its answers are pooled over the folds."""
    with duckdb.connect() as con:
        folds = 5 if load(con, path) < POOLED_BELOW else 1
        runs = [learner(con, *split(con, fold)) for fold in range(folds)]
    pairs = [pair for answers, *_ in runs for pair in answers]
    rows = Counter(actual for actual, _ in pairs)
    right = Counter(actual for actual, predicted in pairs if actual == predicted)
    balanced = fmean(right[label] / rows[label] for label in rows)
    return Scores(right.total() / len(pairs), balanced, *means(costs for _, *costs in runs))


def ranked(path, algorithm):
    """The mean AUC, log loss, conditions and seconds of a table's folds."""
    runs = []
    with duckdb.connect() as con:
        load(con, path, RISK_FOLDS)
        for fold in range(RISK_FOLDS):
            train, test = split(con, fold)
            model, seconds = fit(con, train, algorithm)
            scores = model.evaluate(con, test)
            if scores.log_loss is None:
                raise SystemExit(f"risk needs probabilities, and {model.algorithm} gives none")
            runs.append((scores.auc, scores.log_loss, model.condition_count, seconds))
    return means(runs)
