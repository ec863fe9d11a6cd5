"""Times the commands beside a scan or NumPy: `python -m tests.benchmarks.commands [SECTION]`."""

import argparse
import random
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import numpy as np

import sqlrules
from tests.benchmarks.agrawal import write_agrawal
from tests.making import HOBBY, condition, make_model

CLI = [sys.executable, "-m", "sqlrules"]
SCAN = "SELECT bit_xor(hash(COLUMNS(*))) FROM t"  # MAX would be answered from statistics


def best(action, repeats=3):
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        action()
        times.append(time.perf_counter() - start)
    return min(times)


def process(*words):
    return lambda: subprocess.run(list(map(str, words)), check=True, capture_output=True)


def python(code):
    return process(sys.executable, "-c", code)


def show(name, seconds, against, what):
    print(f"  {name:<34}{seconds:8.3f} s{seconds / against:8.2f} x {what} ({against:.3f} s)")


def startup(folder):
    db = folder / "hobby.duckdb"
    learn = process(*CLI, "learn", db, HOBBY, "--target", "Hobby", "--replace")
    learn()
    typer, both = best(python("import typer"), 10), best(python("import duckdb, typer"), 10)
    show("--help", best(process(*CLI, "--help"), 10), typer, "import typer")
    commands = {"rules": process(*CLI, "rules", db), "learn, 5 rows": learn}
    for command in ("classify", "evaluate", "explain"):
        commands[f"{command}, 5 rows"] = process(*CLI, command, db, HOBBY)
    for name, command in commands.items():
        show(name, best(command, 10), both, "import duckdb, typer")


def agrawal_database(folder, function, rows):
    db, parquet = folder / f"f{function}-{rows}.duckdb", folder / "rows.parquet"
    write_agrawal(parquet, function, rows)
    with duckdb.connect(db) as con:
        con.execute("CREATE OR REPLACE TABLE t AS FROM read_parquet(?)", [str(parquet)])
    return db


def interfaces(folder):
    """Every command on 1,000,000 rows, from the command line, from Python and from SQL."""
    db = agrawal_database(folder, 5, 1_000_000)
    one_row = "loan = (SELECT loan FROM t LIMIT 1) AND age = (SELECT age FROM t LIMIT 1)"
    page = ["--output", folder / "report.html", "--replace"]
    scan = best(python(f"import duckdb; duckdb.connect({str(db)!r}).execute({SCAN!r})"))
    learn = process(*CLI, "learn", db, "t", "--target", "class", "--replace")
    show("CLI learn", best(learn), scan, "a process that scans")
    into = best(process(*CLI, "classify", db, "t", "--into", "scored", "--replace"))
    show("CLI classify --into", into, scan, "a process that scans")
    for name, arguments in {
        "classify to standard output": ["classify", db, "t"],
        "evaluate": ["evaluate", db, "t"],
        "evaluate --by": ["evaluate", db, "t", "--by", "hyears"],
        "report": ["report", db, "t", *page],
        "explain, one row": ["explain", db, "t", "--where", one_row],
        "inspect": ["inspect", db, "t", "--target", "class"],
        "recount": ["recount", db, "t"],
        "diff": ["diff", db, "t", "t", "t"],
    }.items():
        show(f"CLI {name}", best(process(*CLI, *arguments)), into, "classify --into")

    with duckdb.connect(db) as con:
        model = sqlrules.load(con)
        scan = best(lambda: con.execute(SCAN).fetchall())
        answers = "max(prediction), max(support), max(match_kind), max(tie), max(probability)"
        macro = f"SELECT {answers} FROM sqlrules.classify_t('t')"
        exported = f"SELECT {answers} FROM ({model.to_sql('t')})"
        for name, action in {
            "Python learn": lambda: sqlrules.learn(con, "t", "class"),
            "Python classify": lambda: model.classify(con, "t").aggregate(answers).fetchall(),
            "SQL macro": lambda: con.execute(macro).fetchall(),
            "SQL export": lambda: con.execute(exported).fetchall(),
            "Python explain, one row": lambda: model.explain(con, "t", where=one_row),
        }.items():
            show(name, best(action), scan, "a scan")
        into = best(lambda: model.classify(con, "t", into="scored", replace=True))
        for name, action in {
            "Python classify in place": lambda: model.classify(con, "t", in_place=True),
            "Python evaluate": lambda: model.evaluate(con, "t"),
            "Python report": lambda: model.report(con, "t"),
        }.items():
            show(name, best(action), into, "classify into")


def growth(folder):
    times = {}
    for rows in (1_000_000, 10_000_000):
        db = agrawal_database(folder, 5, rows)
        learn = process(*CLI, "learn", db, "t", "--target", "class", "--replace")
        classify = process(*CLI, "classify", db, "t", "--into", "scored", "--replace")
        times[rows] = best(learn, 2), best(classify, 2)
    for name, small, large in zip(("learn", "classify --into"), *times.values(), strict=True):
        show(f"{name}, 10,000,000 rows", large, small, "1,000,000 rows")


def random_rules(count, length, labels="ab"):
    """Half-intervals on 16 columns of 0 to 99. A rule of 4 matches one row in 16."""
    choose = random.Random(0)

    def half_interval(column):
        return condition(f"x{column}", choose.choice(["<=", ">="]), choose.randrange(99) + 0.5)

    rules = [
        (
            choose.choice(labels),
            [half_interval(column) for column in choose.sample(range(16), length)],
            choose.randrange(1, 50),
        )
        for _ in range(count)
    ]
    return make_model({f"x{column}": "BIGINT" for column in range(16)}, list(labels), rules)


def random_columns(rows, count=16):
    columns = ", ".join(
        f"(hash(hash(i * {count} + {j})) % 100)::BIGINT AS x{j}" for j in range(count)
    )
    return f"SELECT {columns} FROM range({rows}) AS numbers(i)"


def numpy_masks(model, columns):
    """One boolean mask a rule, with complete matching only and the arrays already in memory."""
    supports = np.zeros((len(model.labels), len(next(iter(columns.values())))), np.int64)
    for rule in model.rules:
        mask = True
        for test in rule.conditions:
            for comparison in test.comparisons:
                compare = {"<=": np.less_equal, ">=": np.greater_equal, "=": np.equal}
                mask = mask & compare[comparison.operator](
                    columns[test.attribute], comparison.value
                )
        supports[model.labels.index(rule.label)] += mask * rule.vote
    return supports.argmax(axis=0)


def many_rules(folder):
    with duckdb.connect() as con:
        con.execute(f"CREATE TABLE t AS {random_columns(1_000_000)}")
        symbols = ", ".join(f"x{j} % 4 AS x{j}" for j in range(7))
        label = "hash(concat(x0 % 4, x1 % 4, x2 % 4, x3 % 4, x4 % 4)) % 3"
        con.execute(f"CREATE TABLE symbols AS SELECT {symbols}, {label} AS y FROM t")
        seen = "hash(concat(x0, x1, x2, x3, x4, x5, x6)) % 2 = 0"
        learned = sqlrules.learn(con, "symbols", "y", algorithm="lem2", where=seen)
        for kind, model, table in (
            ("random", random_rules(1000, 4), "t"),
            ("LEM2", learned, "symbols"),
        ):
            columns = {
                name: values.astype(float) for name, values in con.table(table).fetchnumpy().items()
            }
            masks = best(lambda: numpy_masks(model, columns), 2)  # noqa: B023
            answers = "max(prediction), max(support), max(match_kind), max(tie)"
            ours = best(lambda: model.classify(con, table).aggregate(answers).fetchall())  # noqa: B023
            show(f"{len(model.rules):,} {kind} rules", ours, masks, "NumPy masks")
            found = model.classify(con, table).select("prediction, match_kind").fetchnumpy()
            expected = np.array(model.labels)[numpy_masks(model, columns)]
            assert (found["prediction"] == expected)[found["match_kind"] == "complete"].all()


def shapes(folder):
    """Awkward tables, each at two sizes, to show how time and memory grow."""
    label = "if(x0 < 30 AND x1 > 20 OR x2 > 90, 'a', 'b') AS y"
    holes = ", ".join(f"if(x{j + 16} < 10, x{j}, NULL) AS m{j}" for j in range(16))
    tables = {}

    def add(name, columns, rows, count=16):
        tables[name] = f"SELECT {columns} FROM ({random_columns(rows, count)})"

    for n in (500, 2000):
        add(f"{n:,} columns", f"*, {label}", 5000, n)
    for n in (250, 1000):
        pair = f"'u' || x0 % 50 AS u, 'v' || x1 % {n // 50} AS v"
        add(f"{n:,} classes", f"{pair}, x2, x3, u || v AS y", 50 * n)
    for n in (100, 10_000):
        shop = f"(x0 * 100 + x1) % {n}"
        chosen = f"if({shop} % 50 = 7 OR x2 > 80, 'a', 'b') AS y"
        add(f"{n:,} symbols", f"'s' || {shop} AS shop, x2, {chosen}", 1_000_000)
    add("90% missing", f"{holes}, {label}", 1_000_000, 32)
    for name, query in tables.items():
        db = folder / "shape.duckdb"
        db.unlink(missing_ok=True)
        with duckdb.connect(db) as con:
            con.execute(f"CREATE TABLE t AS {query}")
        print(f"  {name:<16}{measured('learn', db, 't', '--target', 'y')}{applied(db)}")
    for n in (2500, 10_000):
        db = folder / f"rules-{n}.duckdb"
        (folder / "t.json").write_text(random_rules(n, 4).to_json())
        with duckdb.connect(db) as con:
            con.execute(f"CREATE TABLE t AS SELECT *, 'a' AS y FROM ({random_columns(100_000)})")
        print(f"  {f'{n:,} rules':<16}{measured('import', db, folder / 't.json')}{applied(db)}")


def applied(db):
    return measured("classify", db, "t", "--into", "scored") + measured("evaluate", db, "t")


def measured(*arguments):
    """A command's time and peak memory, taken in a parent that has no other child."""
    command = [*CLI, *map(str, arguments)]
    code = (
        "import resource, subprocess, time; start = time.perf_counter();"
        f"subprocess.run({command!r}, check=True, capture_output=True);"
        "print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    seconds, kilobytes = map(float, python(code)().stdout.split())
    return f"{arguments[0]:>10}{seconds:7.2f} s{kilobytes / 1024:6.0f} MB"


SECTIONS = {f.__name__: f for f in (startup, interfaces, growth, many_rules, shapes)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=", ".join(SECTIONS))
    for section in parser.parse_args().sections or SECTIONS:
        print(section, flush=True)
        with TemporaryDirectory() as scratch:
            SECTIONS[section](Path(scratch))
