"""The synthetic tables of Agrawal, Imielinski and Swami (1993), at any size."""

from pathlib import Path

import duckdb

NOISE = 0.05  # the share of labels that are flipped, so 95% is the best possible accuracy


def _by_age(young: str, middle: str, old: str) -> str:
    return f"CASE WHEN age < 40 THEN {young} WHEN age < 60 THEN {middle} ELSE {old} END"


# When a row is in class A.
FUNCTIONS = {
    1: "age < 40 OR age >= 60",
    2: _by_age(
        "salary BETWEEN 50000 AND 100000",
        "salary BETWEEN 75000 AND 125000",
        "salary BETWEEN 25000 AND 75000",
    ),
    3: _by_age("elevel <= 1", "elevel BETWEEN 1 AND 3", "elevel >= 2"),
    4: _by_age(
        "if(elevel <= 1, salary BETWEEN 25000 AND 75000, salary BETWEEN 50000 AND 100000)",
        "if(elevel BETWEEN 1 AND 3, salary BETWEEN 50000 AND 100000,"
        " salary BETWEEN 75000 AND 125000)",
        "if(elevel >= 2, salary BETWEEN 50000 AND 100000, salary BETWEEN 25000 AND 75000)",
    ),
    5: _by_age(
        "if(salary BETWEEN 50000 AND 100000,"
        " loan BETWEEN 100000 AND 300000, loan BETWEEN 200000 AND 400000)",
        "if(salary BETWEEN 75000 AND 125000,"
        " loan BETWEEN 200000 AND 400000, loan BETWEEN 300000 AND 500000)",
        "if(salary BETWEEN 25000 AND 75000,"
        " loan BETWEEN 300000 AND 500000, loan BETWEEN 100000 AND 300000)",
    ),
    6: _by_age(
        "salary + commission BETWEEN 50000 AND 100000",
        "salary + commission BETWEEN 75000 AND 125000",
        "salary + commission BETWEEN 25000 AND 75000",
    ),
    7: "0.67e0 * (salary + commission) - 0.2e0 * loan > 20000",
    8: "0.67e0 * (salary + commission) - 5000 * elevel > 20000",
    9: "0.67e0 * (salary + commission) - 5000 * elevel - 0.2e0 * loan > 10000",
    10: "0.67e0 * (salary + commission) - 5000 * elevel"
    " + 0.02e0 * hvalue * greatest(hyears - 20, 0) > 10000",
}


def write_agrawal(path: str | Path, function: int, rows: int, seed: int = 0) -> None:
    """Write a Parquet file whose target is `class`. The same arguments give the same rows."""

    def uniform(stream: int, low: int, high: int) -> str:
        # Each cell is a hash of its own number, so threads cannot reorder the random numbers.
        cell = f"(({int(seed)}::BIGINT << 40) + i) * 16 + {stream}"
        return f"({low} + hash(hash({cell})) % {high - low + 1})::INTEGER"

    query = f"""
        WITH people AS (
            SELECT {uniform(0, 20_000, 150_000)} AS salary,
                   if(salary >= 75000, 0, {uniform(1, 10_000, 75_000)}) AS commission,
                   {uniform(2, 20, 80)} AS age,
                   {uniform(3, 0, 4)} AS elevel,
                   {uniform(4, 1, 20)} AS make,
                   {uniform(5, 1, 9)} AS zone,
                   zone * {uniform(6, 50_000, 150_000)} AS hvalue,
                   {uniform(7, 1, 30)} AS hyears,
                   {uniform(8, 0, 500_000)} AS loan,
                   {uniform(9, 0, 9_999)} < {NOISE * 10_000} AS flipped
            FROM range({int(rows)}) AS numbers(i)
        )
        SELECT salary, commission, age, elevel, 'car' || make AS car, 'zip' || zone AS zipcode,
               hvalue, hyears, loan,
               if(({FUNCTIONS[function]}) <> flipped, 'A', 'B') AS class
        FROM people
    """
    with duckdb.connect() as connection:
        connection.execute("SET enable_progress_bar = false")
        connection.execute(f"COPY ({query}) TO ? (FORMAT parquet)", [str(path)])
