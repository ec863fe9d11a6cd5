"""sqlrules in a warehouse, beside fetching the table for scikit-learn.

    python -m tests.benchmarks.warehouses postgres [--algorithm NAME] [--only learn|classify]
    python -m tests.benchmarks.warehouses spark [--algorithm NAME]

`postgres` makes and drops a database on the server of SQLRULES_TEST_POSTGRES, which
`. .ci/engines.sh` starts. Both sides run in this process, in turn, with their imports done.
"""

import argparse
import io
import json
import resource
import statistics
import time
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
from sklearn.tree import DecisionTreeClassifier

import sqlrules
from sqlrules.algorithms import LEARNERS
from tests.benchmarks.agrawal import write_agrawal
from tests.benchmarks.peer import coded, matrix, symbols_of
from tests.benchmarks.tables import TEST_ROWS, generated
from tests.engines.databases import postgres_database, start_spark

BARE_CSV = pyarrow.csv.WriteOptions(include_header=False)


def copy_in(con, name, table):
    with con.cursor().copy(f"COPY {name} FROM STDIN (FORMAT csv)") as copy:
        for batch in table.to_batches(50_000):
            pyarrow.csv.write_csv(batch, text := io.BytesIO(), BARE_CSV)
            copy.write(text.getbuffer())


def fetch(con, name):
    text = io.BytesIO()
    with con.cursor().copy(f"COPY {name} TO STDOUT (FORMAT csv, HEADER)") as copy:
        for line in copy:
            text.write(line)
    return pyarrow.csv.read_csv(pa.py_buffer(text.getbuffer()))


def create(con, name, table):
    types = {pa.string(): "text"}
    columns = ", ".join(f"{f.name} {types.get(f.type, 'integer')}" for f in table.schema)
    with con.transaction():
        con.execute(f"CREATE TABLE {name} ({columns})")
        copy_in(con, name, table)


def fit_cart(con):
    table = fetch(con, "people")
    symbols = symbols_of(table)
    tree = DecisionTreeClassifier(min_samples_leaf=50, random_state=0)
    return tree.fit(matrix(table, symbols), coded(table, "class", symbols)), symbols


def classify_with_cart(con, tree, symbols):
    table = fetch(con, "people")
    predicted = symbols["class"].take(tree.predict(matrix(table, symbols)))
    create(con, "scored", table.append_column("prediction", predicted))


def side_by_side(title, ours, theirs, repeats, tidy=lambda: None):
    """Print the median times, and give each side's last result."""
    seconds, results = ([], []), [None, None]
    for _ in range(repeats):
        for side, work in enumerate((ours, theirs)):
            tidy()
            start = time.perf_counter()
            results[side] = work()
            seconds[side].append(time.perf_counter() - start)
    we, they = map(statistics.median, seconds)
    print(f"{title}: sqlrules {we:.2f} s, COPY and CART {they:.2f} s: {they / we:.2f}x as fast")
    return results


def quality(model, folder, function):
    """Its size, and its scores on other rows."""
    with duckdb.connect() as con:
        scores = model.evaluate(con, generated(folder, function, TEST_ROWS, seed=1))
    return {
        "rules": len(model.rules),
        "conditions": model.condition_count,
        "accuracy": round(scores.accuracy, 4),
        "balanced accuracy": round(scores.balanced_accuracy, 4),
    }


def postgres(folder, rows, function, algorithm, repeats, only):
    write_agrawal(folder / "people.parquet", function, rows)
    with postgres_database() as database:
        con = database.connection
        create(con, "people", pyarrow.parquet.read_table(folder / "people.parquet"))
        con.execute("VACUUM ANALYZE people")
        sqlrules.learn(
            con, "people", "class", algorithm=algorithm, where="loan < 500"
        )  # its imports
        model, cart = side_by_side(
            f"learn, {rows:,} rows of F{function}",
            lambda: sqlrules.learn(con, "people", "class", algorithm=algorithm),
            lambda: fit_cart(con),
            1 if only == "classify" else repeats,
        )
        print(f"{model.algorithm}: {json.dumps(quality(model, folder, function))}")
        if only != "learn":
            side_by_side(
                f"classify --into, {len(model.rules)} rules",
                lambda: model.classify(con, "people", into="scored"),
                lambda: classify_with_cart(con, *cart),
                repeats,
                tidy=lambda: con.execute("DROP TABLE IF EXISTS scored; CHECKPOINT"),
            )


@contextmanager
def measured(session, title):
    context, java = session.sparkContext, session.sparkContext._jvm.java.lang
    context.setJobGroup(title, title)
    start, facts = time.perf_counter(), {}
    yield
    facts["seconds"] = round(time.perf_counter() - start, 1)
    facts["jobs"] = len(context.statusTracker().getJobIdsForGroup(title))
    java.System.gc()
    heap = java.Runtime.getRuntime()
    facts["JVM heap in use, MB"] = (heap.totalMemory() - heap.freeMemory()) // 2**20
    facts["Python peak, MB"] = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // 1024
    print(f"{title}: {json.dumps(facts)}", flush=True)


def spark(folder, rows, function, algorithm):
    """The driver's heap is capped at 512 MB."""
    # F7 is a slanted boundary, which takes many rules.
    runs = [(function, rows // 10, None), (function, rows, None), (7, rows // 10, 3)]
    runs.append((7, rows // 10, None))
    for index, (which, size, _) in enumerate(runs):
        write_agrawal(folder / f"people{index}.parquet", which, size)
    session = start_spark(folder, "local-cluster[2,1,1024]", **{"spark.driver.memory": "512m"})
    models = []
    try:
        for index, (which, size, most) in enumerate(runs):
            name, title = f"people{index}", f"{size:,} rows of F{which}, --max-rules {most}"
            session.read.parquet(str(folder / f"{name}.parquet")).createTempView(name)
            with measured(session, f"learn, {title}"):
                model = sqlrules.learn(session, name, "class", algorithm=algorithm, max_rules=most)
            models.append((title, model, which))
            with measured(session, f"classify --into, {title}"):
                model.classify(session, name, into=f"{name}_scored")
    finally:
        session.stop()
    # Last, so that scoring adds nothing to Python's peak.
    for title, model, which in models:
        print(f"{model.algorithm}, {title}: {json.dumps(quality(model, folder, which))}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("section", choices=["postgres", "spark"])
    parser.add_argument("--algorithm", choices=["auto", *LEARNERS], default="auto")
    parser.add_argument("--only", choices=["learn", "classify"])
    parser.add_argument("--rows", type=int)
    parser.add_argument("--function", type=int, default=2, help="which of Agrawal's ten")
    parser.add_argument("--repeats", type=int, default=3)
    asked = parser.parse_args()
    with TemporaryDirectory() as folder:
        if asked.section == "spark":
            spark(Path(folder), asked.rows or 10_000_000, asked.function, asked.algorithm)
        else:
            rows = asked.rows or 1_000_000
            postgres(Path(folder), rows, asked.function, asked.algorithm, asked.repeats, asked.only)


if __name__ == "__main__":
    main()
