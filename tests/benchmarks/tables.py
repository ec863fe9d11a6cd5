"""The benchmarks' tables: generated, read, split into folds, and printed."""

import zlib

import numpy as np

from tests.benchmarks.agrawal import write_agrawal

TEST_ROWS = 500_000


def generated(folder, function, rows, seed=0):
    path = folder / f"F{function}_{rows}_{seed}.parquet"
    if not path.exists():
        write_agrawal(path, function, rows, seed)
    return path


def load(con, path, folds=5):
    """Create the tables `whole` and `folds`, and give the number of rows."""
    reader = "read_parquet(?)"
    if path.suffix == ".csv":
        reader = (
            "read_csv(?, sample_size = -1, auto_type_candidates = ['BIGINT', 'DOUBLE', 'VARCHAR'])"
        )
    con.execute(f"CREATE TABLE whole AS FROM {reader}", [str(path)])
    ((rows,),) = con.execute("SELECT count(*) FROM whole").fetchall()
    fold = np.array([zlib.crc32(str(row).encode()) % folds for row in range(rows)])
    con.register("folds", {"benchmark_fold": fold})
    return rows


def split(con, fold):
    for table, operator in (("train", "<>"), ("test", "=")):
        con.execute(
            f"CREATE OR REPLACE TABLE {table} AS SELECT whole.* FROM whole POSITIONAL JOIN folds"
            f" WHERE benchmark_fold {operator} {fold}"
        )
    return "train", "test"


def show(name, *cells):
    print(f"{name:<18}" + "".join(f"{cell:>14}" for cell in cells), flush=True)
