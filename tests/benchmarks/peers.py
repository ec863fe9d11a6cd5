"""sqlrules beside RIPPER, mlrl-seco and CART.

    python -m tests.benchmarks.peers [SECTION ...] [--algorithm NAME] [--tables FOLDER]

accuracy   accuracy and size against JRip, on each CSV file of --tables or on small generated tables
risk       AUC, log loss and size on each CSV file in the folder `risk` of --tables
flags      the cases that `--class yes` finds there in a budget, and whether a precision holds
speed      learning time and accuracy, on generated tables and each Parquet file of --tables
flag_speed `--class` against a plain `learn`, on generated tables
classify   `classify --into` against CART reading the same table and writing it back
scale      learning and classifying a huge Parquet file under a 2 GB memory limit
shapes     a rare class, many values, many classes and many columns

Every table's target is `class`. Row i, from 0, is in fold crc32(str(i)) % 5. Under 6,000 rows all
five folds are scored and pooled; otherwise fold 0 is the test set. `risk` and `flags` have three
folds, and give means over them.
"""

import argparse
import sys
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb

import sqlrules
from sqlrules.algorithms import LEARNERS
from tests.benchmarks.flagging import flag_speed, flags
from tests.benchmarks.processes import PEER, SQLRULES, Runner
from tests.benchmarks.quality import accuracy, risk
from tests.benchmarks.shapes import SHAPES, write_shape
from tests.benchmarks.tables import TEST_ROWS, generated, load, show, split


def speed(arguments, runner):
    peers = {"cart": sys.executable, "seco": arguments.seco}
    peers = {peer: peers[peer] for peer in arguments.peers if peers[peer]}
    database, small = runner.scratch / "speed.duckdb", generated(runner.scratch, 2, 100_000)
    runner.learn(database, small)
    for peer, python in peers.items():
        runner.once(python, PEER, "learn", peer, small)
    header = [column for peer in peers for column in (f"{peer} s", "accuracy")]
    show(
        "table", "rows", "sqlrules s", "accuracy", "balanced", "conditions", *header, "times faster"
    )
    for name, train, test in large_tables(arguments, runner):
        ours = runner.learn(database, train)
        with duckdb.connect(database) as con:
            model = sqlrules.load(con, train.stem)
        cells = [f"{model.origin.rows:,}", f"{ours.seconds:.2f}"]
        scores = runner.scores(database, test)
        cells += [f"{scores['accuracy']:.2%}", f"{scores['balanced_accuracy']:.2%}"]
        cells.append(model.condition_count)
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
        train = generated(runner.scratch, function, min(arguments.rows))
        runner.learn(database, train)
        runner.once(sys.executable, PEER, "keep", train, tree)
        for rows in arguments.rows:
            path = str(generated(runner.scratch, function, rows))
            run("CREATE OR REPLACE TABLE people AS FROM read_parquet(?)", path)
            command = (*SQLRULES, "classify", database, "people", "--into", "answers")
            ours = runner.median(*command, before=tidy).seconds
            command = (sys.executable, PEER, "classify", tree, database, "people", "answers")
            theirs = runner.median(*command, before=tidy).seconds
            times = (f"{ours:.2f}", f"{theirs:.2f}", f"{rows / ours:,.0f}", f"{theirs / ours:.1f}")
            show(f"F{function}", f"{rows:,}", *times)


def scale(arguments, runner):
    database, limit = runner.scratch / "scale.duckdb", ("--memory-limit", "2GB")
    table = generated(runner.scratch, 7, arguments.huge_rows)
    learned = runner.learn(database, table, *limit)
    classified = runner.once(*SQLRULES, "classify", database, table, "--into", "answers", *limit)
    show(f"F7, {arguments.huge_rows:,}", "seconds", "peak MB")
    for name, run in (("learn", learned), ("classify --into", classified)):
        show(name, f"{run.seconds:.1f}", f"{run.megabytes:.0f}")
    scores = runner.scores(database, generated(runner.scratch, 7, TEST_ROWS, seed=1))
    print(f"accuracy: {scores['accuracy']:.2%}, balanced: {scores['balanced_accuracy']:.2%}")


def shapes(arguments, runner):
    database = runner.scratch / "shapes.duckdb"
    train, test = runner.scratch / "train.parquet", runner.scratch / "test.parquet"
    show("shape", "seconds", "peak MB", "accuracy", "best possible", "balanced", "conditions")
    for name, shape in SHAPES.items():
        write_shape(train, shape, seed=0)
        write_shape(test, shape._replace(rows=min(shape.rows, shape.test_rows)), seed=1)
        run = runner.learn(database, train)
        with duckdb.connect(database) as con:
            conditions = sqlrules.load(con, train.stem).condition_count
        found = runner.scores(database, test)
        scores = (
            f"{x:.3%}" for x in (found["accuracy"], shape.ceiling, found["balanced_accuracy"])
        )
        show(name, f"{run.seconds:.1f}", f"{run.megabytes:.0f}", *scores, conditions)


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
            test = generated(runner.scratch, function, TEST_ROWS, seed=1)
            yield f"F{function}", generated(runner.scratch, function, rows), test


SECTIONS = {
    section.__name__: section
    for section in (accuracy, risk, flags, speed, flag_speed, classify, scale, shapes)
}


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("sections", nargs="*", metavar="SECTION", help="all of them by default")
    add("--algorithm", choices=["auto", *LEARNERS], default="auto")
    add("--tables", type=Path, help="a folder of CSV and Parquet files")
    add("--seco", metavar="PYTHON", help="an interpreter with mlrl-seco and pyarrow")
    add("--peers", nargs="*", choices=["cart", "seco"], default=["cart", "seco"])
    add("--peer-accuracy", action="store_true", help="fit each timed peer again, to score it")
    add("--weka", default="/usr/share/java/weka.jar", metavar="JAR")
    add("--jrip-results", type=Path, metavar="CSV", help="recorded figures, to use for JRip's")
    add("--risk-results", type=Path, metavar="CSV", help="peers' figures, to show in `risk`")
    add("--rows", type=int, nargs="*", default=[1_000_000, 10_000_000])
    add("--functions", type=int, nargs="+", default=[2, 7], help="Agrawal functions, 1 to 10")
    add("--huge-rows", type=int, default=100_000_000)
    add("--repeats", type=int, default=3, help="runs of each timed command")
    arguments = parser.parse_args()
    if unknown := set(arguments.sections) - SECTIONS.keys():
        parser.error(f"no section {unknown.pop()!r}; choose from {', '.join(SECTIONS)}")
    warnings.simplefilter("ignore", sqlrules.SqlRulesWarning)  # they would break up the tables
    with TemporaryDirectory(prefix="sqlrules-benchmark-") as scratch:
        runner = Runner(Path(scratch), arguments.repeats, arguments.algorithm)
        for name in arguments.sections or SECTIONS:
            print(f"\n== {name}")
            SECTIONS[name](arguments, runner)


if __name__ == "__main__":
    main()
