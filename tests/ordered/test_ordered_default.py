"""`ordered` is what `auto` runs, and gives one list wherever the table lives."""

import sqlite3
from contextlib import closing

import pytest
from generated import create, learner, noisy

import sqlrules


@pytest.mark.parametrize(
    ("rows", "options", "expected"),
    [
        (99, {}, "mlem2"),
        (100, {}, "ordered"),
        (99, {"balanced": True}, "ordered"),
        (99, {"weight": "w"}, "ordered"),
        (99, {"group": "w"}, "ordered"),
        (99, {"max_cuts": 4}, "mlem2"),
        (100, {"max_cuts": 4}, "ordered"),
        (100, {"rules": "certain"}, "mlem2"),
    ],
    ids=str,
)
def test_what_auto_runs(con, rows, options, expected):
    create(con, "t", rows, "u(0) AS x, 1 + i % 50 AS w, x > 0.5 AS class")
    assert sqlrules.learn(con, "t", "class", **options).algorithm == expected


def test_sqlite_gives_the_list_of_duckdb(con):
    truth = "coalesce(x0, 1) + x1 > 1 AND s <> 'v2'"
    columns = "if(u(3) < 0.1, NULL, u(0)) AS x0, u(1) AS x1, 'v' || floor(u(2) * 4)::INTEGER AS s"
    create(
        con, "t", 800, f"{columns}, if({noisy(truth).removesuffix(' AS class')}, 'a', 'b') AS class"
    )
    with closing(sqlite3.connect(":memory:")) as other:
        other.execute("CREATE TABLE t (x0 REAL, x1 REAL, s TEXT, class TEXT)")
        other.executemany("INSERT INTO t VALUES (?, ?, ?, ?)", con.table("t").fetchall())
        here, there = map(learner("ordered"), (con, other))
    assert len(here.rules) > 1
    assert (there.lines, there.stand_ins) == (here.lines, here.stand_ins)
