"""Generated tables of awkward shapes, each with a known best accuracy."""

from typing import NamedTuple

import duckdb


class Shape(NamedTuple):
    rows: int
    columns: str  # in which `u(j)` is a row's j-th uniform number
    ceiling: float
    test_rows: int = 20_000


def _numbers(count):
    return ", ".join(f"u({j}) AS x{j}" for j in range(count))


def _noisy(label, other):
    """In a tenth of the rows, the label is drawn at random."""
    return f"if(u(-1) < 0.1, {other}, {label}) AS class"


SHAPES = {
    "0.1% class": Shape(
        1_000_000,
        f"{_numbers(8)}, if(x0 > 0.8973 AND x1 < 0.1012 AND x2 > 0.9037, 'rare', 'usual') AS class",
        1.0,
        test_rows=1_000_000,
    ),
    "5,000 values": Shape(
        1_000_000,
        f"{_numbers(4)}, 'v' || floor(u(4) * 5000)::INTEGER AS symbol, "
        + _noisy("hash(symbol) % 4 = 0", "u(-2) < 0.5"),
        0.95,
    ),
    "300 classes": Shape(
        100_000,
        f"{_numbers(4)}, 'v' || floor(u(4) * 300)::INTEGER AS symbol, "
        + _noisy("'k' || symbol", "'kv' || floor(u(-2) * 300)::INTEGER"),
        0.9 + 0.1 / 300,
    ),
    "1,000 classes": Shape(
        200_000,
        f"{_numbers(6)}, "
        + _noisy("(floor(x0 * 40) * 25 + floor(x1 * 25))::INTEGER", "floor(u(-2) * 1000)::INTEGER"),
        0.9 + 0.1 / 1000,
    ),
    "2,000 columns": Shape(
        10_000,
        f"{_numbers(2000)}, " + _noisy("x7 > 0.4 AND x1500 < 0.7 OR x900 > 0.9", "u(-2) < 0.5"),
        0.95,
    ),
}


def write_shape(path, shape, seed):
    with duckdb.connect() as con:
        con.execute("SET enable_progress_bar = false")
        cell = f"(i * 2 + {seed}) * 4096 + j"
        con.execute(f"CREATE MACRO u(i, j) AS hash(hash({cell})) % 1000000 / 1000000")
        query = f"SELECT {shape.columns.replace('u(', 'u(i, ')} FROM range({shape.rows}) AS _(i)"
        con.execute(f"COPY ({query}) TO ? (FORMAT parquet)", [str(path)])
