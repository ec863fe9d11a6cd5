"""The sections of `peers` about `--class`."""

from statistics import fmean

import duckdb

import sqlrules
from sqlrules.errors import InputError
from tests.benchmarks.quality import RISK_FOLDS, means, read_results, risk_tables
from tests.benchmarks.tables import generated, load, show, split

BUDGET, MOST_RULES = 0.1, 8
# Each demand is the precision at which the odds are so many times the table's.
ODDS_FACTORS = (2, 3, 5)


def flags(arguments, runner):
    if paths := risk_tables(arguments):
        recorded = read_results(arguments.risk_results).values()
        budgets(paths, [rows for rows in recorded if any(map(top_tenth, rows.values()))])
        precisions(paths)


def top_tenth(record):
    return float(record.get("found_in_top_tenth") or 0)


def budgets(paths, peers):
    """Recall is scaled down where a test fold has more than the budget flagged."""
    show("table", "recall", "best peer's", "ratio", "flagged", "rules", "conditions")
    results = []
    for path in paths:
        runs = held_out(path, lambda rate: {"budget": BUDGET, "max_rules": MOST_RULES})
        recall, *others = means(
            (
                caught.recall * BUDGET / max(caught.share_flagged, BUDGET),
                caught.share_flagged,
                len(model.rules),
                model.condition_count,
            )
            for model, caught in runs
        )
        theirs = max((top_tenth(rows.get(path.stem, {})) for rows in peers), default=0)
        results.append((recall, theirs, recall / theirs if theirs else 0, *others))
        show_budget(path.stem, results[-1])
    show_budget("mean", means(results))


def show_budget(name, figures):
    styles = (".1%", ".1%", ".3f", ".1%", ".1f", ".1f")
    show(name, *(format(f, style) if f else "-" for f, style in zip(figures, styles, strict=True)))


def precisions(paths):
    show("table", "demand", "precision", "gap, points", "recall", "folds met")
    gaps = []
    for path in paths:
        for factor in ODDS_FACTORS:

            def demand(rate, factor=factor):
                return {"min_precision": round(factor * rate / (1 - rate + factor * rate), 2)}

            runs = [
                (model.origin.options["min_precision"], caught.precision, caught.recall)
                for model, caught in held_out(path, demand)
                if caught.rows
            ]
            if not runs:
                show(path.stem, "-", "-", "-", "-", 0)
                continue
            asked, precision, recall = means(runs)
            gaps.append(100 * (precision - asked))
            figures = f"{asked:.0%}", f"{precision:.1%}", f"{gaps[-1]:+.1f}", f"{recall:.1%}"
            show(path.stem, *figures, len(runs))
    if gaps:
        print(
            f"precision less the demand: {fmean(gaps):+.1f} points in the mean, "
            f"{fmean(map(abs, gaps)):.1f} without its sign, {min(gaps):+.1f} at worst"
        )


def held_out(path, options_for):
    """Each fold's model and what it flags on the test rows, unless it refuses the demand."""
    with duckdb.connect() as con:
        load(con, path, RISK_FOLDS)
        ((rate,),) = con.sql("SELECT avg((class = 'yes')::INTEGER) FROM whole").fetchall()
        for fold in range(RISK_FOLDS):
            train, test = split(con, fold)
            try:
                model = sqlrules.learn(con, train, "class", only_class="yes", **options_for(rate))
            except InputError:
                continue
            yield model, model.evaluate(con, test).flagged


def flag_speed(arguments, runner):
    database = runner.scratch / "flags.duckdb"
    demands = {"F1": (), "budget": ("--budget", "2%"), "precision": ("--min-precision", "0.9")}
    runner.learn(database, generated(runner.scratch, 2, 10_000), "--class", "A")
    show("table", "rows", "plain s", *(cell for name in demands for cell in (f"{name} s", "times")))
    for rows in arguments.rows:
        for function in arguments.functions:
            table = generated(runner.scratch, function, rows)
            plain, cells = runner.learn(database, table).seconds, []
            for options in demands.values():
                seconds = runner.learn(database, table, "--class", "A", *options).seconds
                cells += [f"{seconds:.2f}", f"{seconds / plain:.2f}"]
            show(f"F{function}", f"{rows:,}", f"{plain:.2f}", *cells)
