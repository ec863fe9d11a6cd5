"""sqlrules beside RIPPER, mlrl-seco and CART.

    python -m tests.benchmarks.peers [SECTION ...] [--tables FOLDER] [--seco PYTHON]

accuracy   accuracy and size against JRip, on each CSV file of --tables or on small generated tables
speed      learning time and accuracy, on generated tables and each Parquet file of --tables
classify   `classify --into` against CART reading the same table and writing it back
scale      learning and classifying a huge Parquet file under a 2 GB memory limit
shapes     a rare class, many values, many classes and many columns

Every table's target is `class`. Row i, from 0, is in fold crc32(str(i)) % 5. Under 6,000 rows all
five folds are scored and pooled; otherwise fold 0 is the test set.
"""

import argparse
import csv
import sys
import zlib
from collections import Counter
from pathlib import Path
from statistics import fmean, geometric_mean
from tempfile import TemporaryDirectory

import duckdb
import numpy as np

import sqlrules
from tests.benchmarks.agrawal import write_agrawal
from tests.benchmarks.jrip import run_jrip
from tests.benchmarks.processes import PEER, SQLRULES, Runner
from tests.benchmarks.shapes import SHAPES, write_shape

POOLED_BELOW = 6_000
TEST_ROWS = 500_000


def accuracy(arguments, runner):
    paths = sorted(arguments.tables.glob("*.csv")) if arguments.tables else []
    paths = paths or [generated(runner, function, 2_000) for function in (2, 3, 4, 5, 7)]
    recorded = {}
    if arguments.jrip_results:
        with arguments.jrip_results.open() as file:
            recorded = {
                row["dataset"]: row for row in csv.DictReader(file) if row["peer"] == "jrip"
            }
    figures = ("accuracy", "balanced_accuracy", "conditions")
    show("table", "accuracy", "JRip", "balanced", "JRip", "conditions", "JRip")
    results = []
    for path in paths:
        ours = scored(path, learn_and_predict)
        if path.stem in recorded:
            theirs = [float(recorded[path.stem][figure]) for figure in figures]
        else:
            theirs = scored(path, lambda con, *tables: run_jrip(con, arguments.weka, *tables))
        results.append([value for pair in zip(ours, theirs, strict=True) for value in pair])
        show(
            path.stem,
            *(f"{v:.2%}" for v in results[-1][:4]),
            *(f"{v:.1f}" for v in results[-1][4:]),
        )
    show("mean", *(f"{fmean(column):.2%}" for column in list(zip(*results, strict=True))[:4]))
    leads = [100 * (row[0] - row[1]) for row in results]
    ratio = geometric_mean(max(row[4], 1) / max(row[5], 1) for row in results)
    print(f"lead over JRip: {fmean(leads):+.2f} points in the mean, {min(leads):+.2f} at worst")
    print(f"conditions: {ratio:.2f} times JRip's (geometric mean)")


def speed(arguments, runner):
    peers = {"cart": sys.executable, "seco": arguments.seco}
    peers = {peer: peers[peer] for peer in arguments.peers if peers[peer]}
    database, small = runner.scratch / "speed.duckdb", generated(runner, 2, 100_000)
    runner.learn(database, small)
    for peer, python in peers.items():
        runner.once(python, PEER, "learn", peer, small)
    header = [column for peer in peers for column in (f"{peer} s", "accuracy")]
    show("table", "rows", "sqlrules s", "accuracy", "conditions", *header, "times faster")
    for name, train, test in large_tables(arguments, runner):
        ours = runner.learn(database, train)
        with duckdb.connect(database) as con:
            model = sqlrules.load(con, train.stem)
        cells = [f"{model.origin.rows:,}", f"{ours.seconds:.2f}"]
        cells += [f"{runner.accuracy(database, test):.2%}", model.condition_count]
        times = []
        for peer, python in peers.items():
            times.append(runner.median(python, PEER, "learn", peer, train).seconds)
            cells += [f"{times[-1]:.2f}", "-"]
            if arguments.peer_accuracy:
                cells[-1] = (
                    f"{float(runner.once(python, PEER, 'learn', peer, train, test).output):.2%}"
                )
        show(name, *cells, f"{min(times) / ours.seconds:.1f}" if times else "-")


def classify(arguments, runner):
    database, tree = runner.scratch / "classify.duckdb", runner.scratch / "cart.pickle"

    def run(sql, *parameters):
        with duckdb.connect(database) as con:
            con.execute(sql, parameters)

    def tidy():
        run("DROP TABLE IF EXISTS answers")

    show("model", "rows", "sqlrules s", "CART s", "rows/s", "times faster")
    for function in arguments.functions:
        train = generated(runner, function, min(arguments.rows))
        runner.learn(database, train)
        runner.once(sys.executable, PEER, "keep", train, tree)
        for rows in arguments.rows:
            path = str(generated(runner, function, rows))
            run("CREATE OR REPLACE TABLE people AS FROM read_parquet(?)", path)
            command = (*SQLRULES, "classify", database, "people", "--into", "answers")
            ours = runner.median(*command, before=tidy).seconds
            command = (sys.executable, PEER, "classify", tree, database, "people", "answers")
            theirs = runner.median(*command, before=tidy).seconds
            times = (f"{ours:.2f}", f"{theirs:.2f}", f"{rows / ours:,.0f}", f"{theirs / ours:.1f}")
            show(f"F{function}", f"{rows:,}", *times)


def scale(arguments, runner):
    database, limit = runner.scratch / "scale.duckdb", ("--memory-limit", "2GB")
    table = generated(runner, 7, arguments.huge_rows)
    learned = runner.learn(database, table, *limit)
    classified = runner.once(*SQLRULES, "classify", database, table, "--into", "answers", *limit)
    show(f"F7, {arguments.huge_rows:,}", "seconds", "peak MB")
    for name, run in (("learn", learned), ("classify --into", classified)):
        show(name, f"{run.seconds:.1f}", f"{run.megabytes:.0f}")
    print(f"accuracy: {runner.accuracy(database, generated(runner, 7, TEST_ROWS, seed=1)):.2%}")


def shapes(arguments, runner):
    database = runner.scratch / "shapes.duckdb"
    train, test = runner.scratch / "train.parquet", runner.scratch / "test.parquet"
    show("shape", "seconds", "peak MB", "accuracy", "best possible", "conditions")
    for name, shape in SHAPES.items():
        write_shape(train, shape, seed=0)
        write_shape(test, shape._replace(rows=min(shape.rows, shape.test_rows)), seed=1)
        run = runner.learn(database, train)
        with duckdb.connect(database) as con:
            conditions = sqlrules.load(con, train.stem).condition_count
        scores = (f"{runner.accuracy(database, test):.3%}", f"{shape.ceiling:.3%}")
        show(name, f"{run.seconds:.1f}", f"{run.megabytes:.0f}", *scores, conditions)


def generated(runner, function, rows, seed=0):
    path = runner.scratch / f"F{function}_{rows}_{seed}.parquet"
    if not path.exists():
        write_agrawal(path, function, rows, seed)
    return path


def large_tables(arguments, runner):
    """Each one's name, training file and test file."""
    for path in sorted(arguments.tables.glob("*.parquet")) if arguments.tables else []:
        files = [runner.scratch / f"{path.stem}_{part}.parquet" for part in ("train", "test")]
        with duckdb.connect() as con:
            load(con, path)
            for table, file in zip(split(con, 0), files, strict=True):
                con.execute(f"COPY {table} TO ?", [str(file)])
        yield path.stem, *files
    for rows in arguments.rows:
        for function in arguments.functions:
            test = generated(runner, function, TEST_ROWS, seed=1)
            yield f"F{function}", generated(runner, function, rows), test


def load(con, path):
    """Create the tables `whole` and `folds`, and give the number of rows."""
    reader = "read_parquet(?)"
    if path.suffix == ".csv":
        reader = (
            "read_csv(?, sample_size = -1, auto_type_candidates = ['BIGINT', 'DOUBLE', 'VARCHAR'])"
        )
    con.execute(f"CREATE TABLE whole AS FROM {reader}", [str(path)])
    ((rows,),) = con.execute("SELECT count(*) FROM whole").fetchall()
    folds = np.array([zlib.crc32(str(row).encode()) % 5 for row in range(rows)])
    con.register("folds", {"benchmark_fold": folds})
    return rows


def split(con, fold):
    for table, operator in (("train", "<>"), ("test", "=")):
        con.execute(
            f"CREATE OR REPLACE TABLE {table} AS SELECT whole.* FROM whole POSITIONAL JOIN folds"
            f" WHERE benchmark_fold {operator} {fold}"
        )
    return "train", "test"


def learn_and_predict(con, train, test):
    model = sqlrules.learn(con, train, target="class")
    answers = model.classify(con, test).select("class, prediction")
    return answers.fetchall(), model.condition_count


def scored(path, learner):
    """A learner's accuracy, balanced accuracy and mean number of conditions on a table."""
    with duckdb.connect() as con:
        folds = 5 if load(con, path) < POOLED_BELOW else 1
        runs = [learner(con, *split(con, fold)) for fold in range(folds)]
    pairs = [pair for answers, _ in runs for pair in answers]
    rows = Counter(actual for actual, _ in pairs)
    right = Counter(actual for actual, predicted in pairs if actual == predicted)
    balanced = fmean(right[label] / rows[label] for label in rows)
    return right.total() / len(pairs), balanced, fmean(conditions for _, conditions in runs)


def show(name, *cells):
    print(f"{name:<18}" + "".join(f"{cell:>14}" for cell in cells), flush=True)


SECTIONS = {section.__name__: section for section in (accuracy, speed, classify, scale, shapes)}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help="all of them by default")
    add("--tables", type=Path, help="a folder of CSV and Parquet files")
    add("--seco", metavar="PYTHON", help="an interpreter with mlrl-seco and pyarrow")
    add("--peers", nargs="*", choices=["cart", "seco"], default=["cart", "seco"])
    add("--peer-accuracy", action="store_true", help="fit each timed peer again, to score it")
    add("--weka", default="/usr/share/java/weka.jar", metavar="JAR")
    add("--jrip-results", type=Path, metavar="CSV", help="recorded figures, to use for JRip's")
    add("--rows", type=int, nargs="*", default=[1_000_000, 10_000_000])
    add("--functions", type=int, nargs="+", default=[2, 7], help="Agrawal functions, 1 to 10")
    add("--huge-rows", type=int, default=100_000_000)
    add("--repeats", type=int, default=3, help="runs of each timed command")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - SECTIONS.keys():
        parser.error(f"no section {unknown.pop()!r}; choose from {', '.join(SECTIONS)}")
    with TemporaryDirectory(prefix="sqlrules-benchmark-") as scratch:
        runner = Runner(Path(scratch), arguments.repeats)
        for name in arguments.sections or SECTIONS:
            print(f"\n== {name}")
            SECTIONS[name](arguments, runner)


if __name__ == "__main__":
    main()
