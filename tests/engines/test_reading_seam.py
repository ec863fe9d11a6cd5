"""An engine that can only read needs four methods."""

import sqlite3
from contextlib import closing, nullcontext

import pytest

import sqlrules
from sqlrules.engines.base import Engine, Relation
from sqlrules.model.column import Column

COLUMNS = [Column("age", "BIGINT"), Column("town", "VARCHAR"), Column("outcome", "VARCHAR")]


class ReadOnly(Engine):
    dialect_name = "sqlite"
    driver_errors = (sqlite3.Error,)

    def __init__(self, connection):
        self.connection = connection

    def _batches(self, sql, parameters):
        if rows := self.connection.execute(sql, parameters).fetchall():
            yield rows

    def transaction(self):
        return nullcontext()

    def find(self, path):
        return Relation(path) if path == ("people",) else None

    def _columns(self, found):
        return COLUMNS


@pytest.mark.parametrize("algorithm", ["mlem2", "weighted"])
def test_it_learns_and_classifies(algorithm):
    rows = [(age, "ab"[age % 2], "old" if age > 60 else "young") for age in range(100)]
    with closing(sqlite3.connect(":memory:")) as con:
        con.execute("CREATE TABLE people (age INTEGER, town TEXT, outcome TEXT)")
        con.executemany("INSERT INTO people VALUES (?, ?, ?)", rows)
        con.commit()
        # This also gives the connection the functions that the SQLite dialect calls.
        expected = sqlrules.learn(con, "people", target="outcome", algorithm=algorithm)
        con.execute("PRAGMA query_only = 1")
        model = sqlrules.learn(ReadOnly(con), "people", target="outcome", algorithm=algorithm)
        assert model.rules == expected.rules
        answers = model.classify(ReadOnly(con), "people").fetchall()
        assert answers == expected.classify(con, "people").fetchall()
