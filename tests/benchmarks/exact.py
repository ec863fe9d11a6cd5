"""The exact learners' speed, memory and warning, as ratios within one run.

    python -m tests.benchmarks.exact [--data FOLDER] [--only NAME ...]

FOLDER holds credit-g.csv and nursery.csv from the UCI repository, with the target `class`.
Every time covers the whole of learning from a table that is already in DuckDB.
"""

import argparse
import multiprocessing
import resource
import shutil
import subprocess
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from time import perf_counter

import duckdb

from sqlrules.cases.profile import profile
from sqlrules.engines.duckdb import DuckDBEngine
from sqlrules.learners.exact.inspection import approximation_sizes
from sqlrules.learners.exact.learn import learn_exact
from sqlrules.listener import Listener
from sqlrules.options import Options
from sqlrules.sources.tables import open_relation
from tests.benchmarks.agrawal import write_agrawal

WEKA = Path("/usr/share/java/weka.jar")
WEKA_PATIENCE = 20  # Weka is stopped after this many times our own time


def connect(query):
    con = duckdb.connect()
    con.execute("SET enable_progress_bar = false")
    con.execute(f"CREATE TABLE t AS {query}")
    return con


def generated(rows, columns, values, label, *, missing=0, noise=0, symbolic=False):
    """A query of uniform columns x0, x1, ... and a class that is an expression over them."""

    def uniform(stream, size):
        return f"(hash(hash(i * 10007 + {stream})) % {size})::INTEGER"

    cells = ", ".join(f"{uniform(a, values)} AS x{a}" for a in range(columns))
    shown = ", ".join(
        f"""if({uniform(5000 + a, 100)} < {missing}, NULL, {"'v' || " * symbolic}x{a}) AS x{a}"""
        for a in range(columns)
    )
    return f"""SELECT {shown},
        'c' || if({uniform(9998, 100)} < {noise}, {uniform(9999, 2)}, ({label})::INTEGER) AS class
        FROM (SELECT i, {cells} FROM range({rows}) AS numbers(i))"""


def timed(con, listener=None, work=learn_exact, **given):
    options, listener = Options(**given), listener or Listener()
    started = perf_counter()
    training = profile(open_relation(DuckDBEngine(con), "t"), "class", options, listener)
    result = work(training, options, listener)
    return perf_counter() - started, result


def histogram_time():
    """q: the class counts of every block, on 500 coded rows of 16 attributes with 32 values."""
    codes = "[(a * 32 + hash(i, a) % 32)::INTEGER FOR a IN range(16)]"
    con = connect(f"SELECT i % 2 AS class, {codes} AS codes FROM range(500) AS numbers(i)")
    con.execute("SET threads = 1")
    query = (
        "SELECT code, class, count(*) FROM (SELECT unnest(codes) code, class FROM t) GROUP BY ALL"
    )
    times = []
    for _ in range(500):
        started = perf_counter()
        con.execute(query).fetchall()
        times.append(perf_counter() - started)
    return median(times)


def queries(data):
    for name, algorithm, target in (("credit-g", "mlem2", 10_000), ("nursery", "lem2", 4_000)):
        if data is None or not (path := data / f"{name}.csv").exists():
            print(f"{name}: skipped; give --data a folder with {name}.csv")
            continue
        con = duckdb.connect()
        con.read_csv(str(path)).to_table("t")
        runs = []
        for _ in range(3):
            before = histogram_time()
            seconds, model = timed(con, algorithm=algorithm)
            runs.append((seconds / ((before + histogram_time()) / 2), seconds))
        ratio, seconds = sorted(runs)[1]
        print(
            f"{algorithm} on {name}: {len(model.rules)} rules in {seconds:.2f} s = {ratio:,.0f} q "
            f"(q = {seconds / ratio * 1000:.2f} ms; median of 3; target {target:,} q)"
        )


def weka(_):
    if not (WEKA.exists() and shutil.which("java")):
        print("prism against Weka: skipped; install Debian's weka")
        return
    # With four values a column Weka does not finish a million rows, though it scales evenly to
    # 80,000. That would flatter us, so this table has smaller blocks.
    con = connect(generated(1_000_000, 12, 25, "x0 < 8 OR x0 = 9 AND x1 < 5", symbolic=True))
    seconds, model = timed(con, algorithm="prism")
    with TemporaryDirectory() as folder:
        body, train, test = (Path(folder, name) for name in ("body.csv", "train.arff", "test.arff"))
        con.table("t").write_csv(str(body), header=False)
        values = ",".join(f"v{value}" for value in range(25))
        header = "".join(f"@attribute x{a} {{{values}}}\n" for a in range(12))
        header = f"@relation t\n{header}@attribute class {{c0,c1}}\n@data\n"
        rows = body.read_text()
        train.write_text(header + rows)
        test.write_text(header + rows[: rows.index("\n") + 1])

        def run(learner, timeout=None):
            command = ["java", "-Xmx8g", "-cp", WEKA, f"weka.classifiers.rules.{learner}"]
            arguments = [*command, "-t", train, "-T", test, "-v"]
            started = perf_counter()
            with suppress(subprocess.TimeoutExpired):
                subprocess.run(arguments, capture_output=True, check=True, timeout=timeout)
                return perf_counter() - started, True
            return perf_counter() - started, False

        # ZeroR learns nothing, so its time is that of starting Java and reading the file.
        reading, _ = run("ZeroR")
        whole, finished = run("Prism", timeout=reading + WEKA_PATIENCE * seconds)
    theirs, over = whole - reading, "" if finished else "over "
    print(
        f"prism on 1,000,000 symbolic rows: {len(model.rules)} rules in {seconds:.2f} s; Weka took "
        f"{over}{theirs:.1f} s: {over}{theirs / seconds:.1f}x (target 2x)"
    )


def _peak_megabytes(rows, values):
    con = connect(generated(rows, 8, values, f"x0 > {values // 2}"))
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    seconds, _ = timed(con, algorithm="mlem2")
    return (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - before) / 1024, seconds


def memory(_):
    """Nearly every value is distinct, so twice the rows is four times rows x cutpoints."""
    peaks = []
    for rows in (25_000, 50_000, 100_000):
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            peak, seconds = process.submit(_peak_megabytes, rows, 10**7).result()
        peaks.append(peak)
        print(f"mlem2 on {rows:,} x 8 distinct numbers: {peak:.0f} MB, {seconds:.1f} s")
    print(f"4x the rows took {peaks[2] / peaks[0]:.1f}x the memory (rows x cutpoints would be 16x)")


def characteristic_sets(_):
    times = []
    for rows in (50_000, 200_000):
        con = connect(generated(rows, 10, 8, "x0 < 4", missing=5, symbolic=True))
        times.append(timed(con, work=approximation_sizes, algorithm="lem2")[0])
        print(f"approximations of {rows:,} x 10 with 5% lost: {times[-1]:.1f} s")
    print(f"4x the rows took {times[1] / times[0]:.1f}x the time (every two rows would be 16x)")


class Warned(Exception):
    pass


class Impatient(Listener):
    def warn(self, text):
        raise Warned(text)


def warning(_):
    with TemporaryDirectory() as folder:
        for algorithm, rows in (("mlem2", 100_000), ("mlem2", 1_000_000), ("prism", 1_000_000)):
            write_agrawal(path := Path(folder, "noisy.parquet"), 2, rows)
            con = connect(f"FROM '{path}'")
            started, outcome = perf_counter(), "warned"
            with suppress(Warned):
                timed(con, Impatient(), algorithm=algorithm)
                outcome = "finished"
            print(
                f"{algorithm} on {rows:,} noisy rows: {outcome} in {perf_counter() - started:.1f} s"
            )


def shapes(_):
    """Tables of kinds that the targets do not cover."""
    both = "x0 + x1 > 4"
    gappy = generated(2000, 10, 5, both, missing=20)
    tables = {
        "wide, 300 x 500 numbers": (generated(300, 500, 1000, "x0 + x1 > 1000"), {}),
        "wide, 2,000 x 300 symbols": (generated(2000, 300, 4, both, symbolic=True), {}),
        "100 classes, 5,000 x 8": (generated(5000, 8, 10, "x0 * 10 + x1"), {}),
        "70% lost, 1,000 x 12": (generated(1000, 12, 5, both, missing=70), {}),
        "20% `*`, 2,000 x 10": (gappy, {"missing": "do-not-care"}),
        "20% `-`, 2,000 x 10": (gappy, {"missing": "attribute-concept"}),
        "5% noise, 20,000 x 10": (generated(20_000, 10, 5, both, noise=10, symbolic=True), {}),
    }
    for name, (query, options) in tables.items():
        con = connect(query)
        for algorithm in ("mlem2", "prism"):
            seconds, model = timed(con, algorithm=algorithm, **options)
            print(
                f"{algorithm} on {name}: {len(model.rules):,} rules in {seconds:.1f} s", flush=True
            )


def main():
    parts = {f.__name__: f for f in (queries, weka, memory, characteristic_sets, warning, shapes)}
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    for name in arguments.only:
        parts[name](arguments.data)


if __name__ == "__main__":
    main()
