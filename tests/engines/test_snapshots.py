"""Work of several passes sees one state of its table, or says that it could not."""

import sqlite3
import time
from contextlib import closing, contextmanager

import pytest
from engines.databases import on
from engines.samples import people_model

import sqlrules
from sqlrules.errors import InputError

WORK = {
    "learn": lambda con, table, _, **how: sqlrules.learn(con, table, "outcome", **how).to_json(),
    "folds": lambda con, table, _, **how: sqlrules.cross_validate(
        con, table, "outcome", folds=2, algorithm="prism", include="region", **how
    ).to_dict(),
    "evaluate": lambda con, table, model, **how: model.evaluate(con, table, **how).to_dict(),
    "recount": lambda con, table, model, **how: model.recount(con, table, **how).to_json(),
}


class Meddler(sqlrules.Listener):
    """Makes a change once, when the work has opened its table and reports its first step."""

    def __init__(self, change):
        super().__init__()
        self.change = change

    def progress(self, stage, done=0, total=None):
        if self.change and not stage.startswith("Reading"):
            change, self.change = self.change, None
            change()


@contextmanager
def second_connection(database):
    if database.name == "postgres":
        import psycopg

        other = psycopg.connect(database.address, autocommit=True)
    elif database.name == "sqlite":
        database.run("PRAGMA journal_mode = wal")
        other = sqlite3.connect(database.address, isolation_level=None)
    else:
        other = database.connection.cursor()
    with closing(other):
        yield other


@on("duckdb", "sqlite", "postgres")
@pytest.mark.parametrize("work", WORK)
def test_writes_meanwhile_are_not_seen(people, work):
    con = people.connection
    model = people_model()
    expected = WORK[work](con, "people", model)
    with second_connection(people) as other:
        listener = Meddler(lambda: other.execute("DELETE FROM people WHERE id > 20"))
        assert WORK[work](con, "people", model, listener=listener) == expected
    assert people.count("people") == 21


@on("postgres")
@pytest.mark.parametrize("table", ["people", "live"])
@pytest.mark.parametrize("change", ["DELETE FROM people", "UPDATE people SET age = 1"])
def test_a_callers_transaction_that_holds_nothing(people, table, change):
    con = people.connection
    people.run("CREATE VIEW live AS TABLE people")
    with second_connection(people) as other, con.transaction():
        assert sqlrules.learn(con, table, "outcome").origin.rows == 300
        with pytest.raises(InputError, match=f"{table} changed while it was read.*commit first"):
            sqlrules.learn(con, table, "outcome", listener=Meddler(lambda: other.execute(change)))


@on("postgres")
def test_a_long_search_is_not_taken_for_an_idle_transaction(people):
    people.run("SET idle_in_transaction_session_timeout = '500ms'")
    slow = Meddler(lambda: time.sleep(0.7))
    assert sqlrules.learn(people.connection, "people", "outcome", listener=slow).origin.rows == 300


@on("spark")
def test_spark_has_no_snapshot(people):
    listener = Meddler(lambda: people.run("INSERT INTO people SELECT * FROM people"))
    with pytest.raises(InputError, match="people changed while it was read"):
        WORK["folds"](people.connection, "people", None, listener=listener)


@on("duckdb")
@pytest.mark.parametrize("through_a_view", [False, True])
def test_no_transaction_holds_a_file(people, tmp_path, through_a_view):
    path = tmp_path / "people.parquet"
    people.run(f"COPY people TO '{path}'; CREATE VIEW stored AS FROM '{path}'")
    with second_connection(people) as other:
        listener = Meddler(lambda: other.execute(f"COPY (FROM people LIMIT 150) TO '{path}'"))
        with pytest.raises(InputError, match="changed while it was read"):
            WORK["learn"](
                people.connection, "stored" if through_a_view else path, None, listener=listener
            )


@on("duckdb", "sqlite", "postgres")
def test_a_view_that_gives_other_rows_each_time(people):
    # So many rows and classes that two draws all but never have the same sizes.
    people.run(
        "CREATE VIEW drawn AS SELECT a.age, b.id % 9 AS outcome FROM people a, people b"
        " ORDER BY random() LIMIT 30000"
    )
    with pytest.raises(InputError, match=r"drawn changed while it was read.*at random"):
        for _ in range(3):
            sqlrules.inspect(people.connection, "drawn", "outcome")


def test_a_steady_view_is_not_refused(people):
    people.run("CREATE VIEW young AS SELECT * FROM people WHERE id < 50")
    assert sqlrules.inspect(people.connection, "young", "OUTCOME").rows == 50
