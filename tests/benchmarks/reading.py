"""CPU time to open a CSV file beside DuckDB: `python -m tests.benchmarks.reading`."""

import tempfile
import time
from pathlib import Path

import duckdb

from sqlrules.engines.duckdb import DuckDBEngine
from sqlrules.listener import Listener
from sqlrules.sources.open import open_table

CELLS = [
    "hash(i, {}) % 100",
    "hash(i, {}) % 1000000 / 100",
    "['red', 'green', 'dark blue'][1 + (hash(i, {}) % 3)::INT]",
    "hash(i, {}) % 1000003 / 1000003",
    "DATE '2020-01-01' + (hash(i, {}) % 900)::INT",
]


def seconds(work, *arguments):
    times = []
    for _ in range(3):
        start = time.process_time()
        work(*arguments)
        times.append(time.process_time() - start)
    return f"{min(times):.2f} s"


def ours(engine, path):
    with open_table(engine, path, stage=True, listener=Listener()):
        pass


def theirs(engine, path, sample):
    engine.run(f"CREATE OR REPLACE TEMP TABLE t AS FROM read_csv('{path}', sample_size = {sample})")


def main():
    engine = DuckDBEngine(duckdb.connect())
    engine.run("SET enable_progress_bar = false")
    print("rows x columns | sqlrules | read_csv, sampled types | read_csv, types from every row")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "t.csv")
        for rows, columns in ((100, 10), (1_000_000, 10), (200, 500), (200, 2_000)):
            cells = ", ".join(f"{CELLS[n % len(CELLS)].format(n)} AS x{n}" for n in range(columns))
            engine.run(f"COPY (SELECT {cells} FROM range({rows}) AS t(i)) TO '{path}'")
            times = [seconds(theirs, engine, path, sample) for sample in (20_480, -1)]
            print(f"{rows:,} x {columns:,}", seconds(ours, engine, path), *times, sep=" | ")


if __name__ == "__main__":
    main()
