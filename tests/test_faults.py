"""Real faults, in real processes: after each, the database holds the old state or the new one."""

import os
import random
import shutil
import signal
import subprocess
import sys
import time

import duckdb
import pytest
from making import catalog, create_customers

import sqlrules

ROWS = 300_000
LEARN = ["learn", "customers", "--target", "region", "--replace", "--max-rules", "5"]
WRITES = {
    "learn": LEARN,
    "learn weighted": [*LEARN, "--algorithm", "weighted"],
    "into": ["classify", "customers", "--into", "scored", "--replace", "--supports"],
    "in-place": ["classify", "customers", "--in-place"],
}


def start(db, arguments, program=("-m", "sqlrules"), **how):
    command = [sys.executable, *program, arguments[0], db, *arguments[1:]]
    return subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **how
    )


def finish(process):
    errors = process.communicate(timeout=120)[1]
    return process.returncode, [line for line in errors.splitlines() if not line.startswith("note")]


def state(db):
    """Everything that the database holds, or a digest of it."""
    with duckdb.connect(db) as con:
        tables = [
            (name, con.execute(f"SELECT count(*), sum(hash(t)) FROM {name} AS t").fetchall())
            for _, schema, name in catalog(con)
            if schema == "main"
        ]
        macro = con.execute(
            "SELECT macro_definition FROM duckdb_functions() WHERE schema_name = 'sqlrules'"
        ).fetchall()
        return tables, sqlrules.load(con).to_json(), macro


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    path = tmp_path_factory.mktemp("original") / "shop.duckdb"
    with duckdb.connect(path) as con:
        create_customers(con, ROWS)
        con.execute("CREATE TABLE scored AS SELECT 'precious' AS x")
        sqlrules.learn(con, "customers", "outcome", where="id < 2000").save(con, "customers")
    return path


@pytest.fixture
def fresh(original, tmp_path_factory):
    return lambda: shutil.copy(original, tmp_path_factory.mktemp("copy") / original.name)


@pytest.mark.parametrize("write", WRITES)
def test_killed_or_interrupted_at_random_moments(original, fresh, write):
    done, began = fresh(), time.monotonic()
    assert finish(start(done, WRITES[write]))[0] == 0
    duration = time.monotonic() - began
    before, after = state(original), state(done)
    assert before != after

    moments, stopped = random.Random(write), 0
    for attempt in range(int(os.environ.get("SQLRULES_FAULT_ATTEMPTS", 6))):
        db, sent = fresh(), (signal.SIGKILL, signal.SIGINT)[attempt % 2]
        process = start(db, WRITES[write])
        time.sleep(duration * moments.uniform(0.3, 1))
        process.send_signal(sent)
        status, errors = finish(process)
        stopped += status != 0
        assert state(db) in ([after] if status == 0 else [before, after])
        if sent is signal.SIGINT:
            assert status in (0, 130, -signal.SIGINT), errors
            assert [path.name for path in db.parent.iterdir()] == [db.name]
    assert stopped


def no_room_past(size):
    """Writes past this size fail as they do on a full disk, without needing one to fill.

    The command sets its own limit: `preexec_fn` would fork all the address space of the tests.
    It writes no bytecode, which Python would leave cut short for the next command to trip on.
    """
    limit = f"import resource; resource.setrlimit(resource.RLIMIT_FSIZE, ({size}, {size}))"
    return ("-B", "-c", f"{limit}; import sqlrules.__main__")


@pytest.mark.parametrize("write", WRITES)
def test_no_room_for_the_database(original, fresh, write):
    db = fresh()
    status, errors = finish(start(db, WRITES[write], no_room_past(600)))
    assert (status, len(errors)) == (1, 1), errors
    assert state(db) == state(original)


@pytest.mark.parametrize("name", ["out.csv", "out.parquet"])
def test_no_room_for_the_output(original, tmp_path, name):
    (tmp_path / name).write_text("precious")
    arguments = ["classify", "customers", "--output", tmp_path / name, "--replace"]
    status, errors = finish(start(original, arguments, no_room_past(50_000)))
    assert (status, len(errors)) == (1, 1), errors
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [(name, "precious")]


def test_a_locked_file(original, fresh):
    db = fresh()
    with duckdb.connect(db):
        for arguments in (LEARN, ["rules"]):
            status, (error,) = finish(start(db, arguments))
            assert (status, "in use by another process" in error) == (1, True)
    assert state(db) == state(original)


def test_a_read_only_connection(original):
    with duckdb.connect(original, read_only=True) as con:
        model = sqlrules.learn(con, "customers", "outcome", where="id < 500")
        for write in (
            lambda: model.save(con, "m"),
            lambda: model.classify(con, "customers", into="x"),
        ):
            with pytest.raises(sqlrules.SqlRulesError, match="read-only"):
                write()
        assert len(model.classify(con, "customers", where="id < 5").fetchall()) == 5


def test_two_processes_write_at_once(fresh):
    db, names = fresh(), ["a", "b", "c"]
    arguments = ["learn", "customers", "--target", "outcome", "--where", "id < 500", "--model"]
    results = [finish(process) for process in [start(db, [*arguments, name]) for name in names]]
    assert all(status == 0 or "in use" in errors[0] for status, errors in results)
    stored = [name for name, (status, _) in zip(names, results, strict=True) if status == 0]
    with duckdb.connect(db) as con:
        assert stored
        assert [found.model for found in sqlrules.models(con)] == [*stored, "customers"]
        assert len({sqlrules.load(con, name) for name in stored}) == 1


@pytest.mark.parametrize("second_name", ["m", "M"])
def test_two_connections_save_one_name(con, second_name):
    create_customers(con)
    first, second = (sqlrules.learn(con, "customers", target) for target in ("outcome", "region"))
    first.save(con, "other")
    rival = con.cursor()
    con.begin()
    first.save(con, "m")
    with pytest.raises(sqlrules.SqlRulesError):
        second.save(rival, second_name)
    con.commit()
    assert sqlrules.load(rival, "m") == first


class Interrupter(sqlrules.Listener):
    def __init__(self, patience):
        super().__init__()
        self.patience = patience

    def progress(self, stage, done=0, total=None):
        self.patience -= 1
        if not self.patience:
            raise KeyboardInterrupt


@pytest.mark.parametrize("algorithm", ["ordered", "weighted", "mlem2", "prism"])
def test_an_interrupted_call_leaves_no_working_table(con, algorithm):
    create_customers(con)
    before, frame = catalog(con), con.table("customers").df()
    with pytest.raises(KeyboardInterrupt):
        sqlrules.learn(con, frame, "outcome", algorithm=algorithm, listener=Interrupter(2))
    assert catalog(con) == before
