"""Killed processes, lost connections, rival writers, and secrets."""

import sqlite3
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from threading import Barrier
from urllib.parse import urlsplit

import pytest
from engines.databases import free_port, on, setting
from engines.samples import PEOPLE, people_model, people_rows

import sqlrules
from sqlrules.engines.connect import connect
from sqlrules.engines.passwords import conceal_arguments, revealed
from sqlrules.errors import EngineError, ExistsError

DESTINATIONS = pytest.mark.parametrize(
    "destination", ["--into fresh", "--into scored --replace", "--in-place"]
)
ASLEEP = "FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'PgSleep'"


def start(*arguments):
    command = [sys.executable, "-m", "sqlrules", *map(str, arguments)]
    return subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)


def stuck_halfway(database, destination):
    """Start a classification that writes most of its rows and then hangs."""
    database.create(
        "people", PEOPLE | {"padding": "TEXT"}, [(*r, "x" * 9_000) for r in people_rows(900)]
    )
    people_model().save(database.connection, "m")
    people_model().classify(database.connection, "people", into="scored", where="id < 5")
    if database.name == "postgres":
        hang = "(SELECT count(*) FROM pg_sleep(60 + 0 * id))"
    else:
        # An UPDATE picks its rows before it writes any, so there a trigger hangs.
        hang = (
            "(WITH RECURSIVE r(n) AS (SELECT id UNION ALL SELECT n FROM r) SELECT count(*) FROM r)"
        )
        if destination == "--in-place":
            body = f"BEGIN SELECT {hang.replace('SELECT id', 'SELECT 1')}; END"
            database.run(f"CREATE TRIGGER hang AFTER UPDATE ON people WHEN new.id = 800 {body}")
            hang = "1"
    where = f"CASE WHEN id < 800 THEN 1 ELSE {hang} END > 0"
    process = start("classify", database.address, "people", "--where", where, *destination.split())
    for _ in range(1_200):
        if is_writing(database):
            time.sleep(0.5)
            return process
        assert process.poll() is None, process.stdout.read()
        time.sleep(0.05)
    process.kill()
    raise AssertionError("it never began to write")


def is_writing(database):
    if database.name == "postgres":
        return database.run(f"SELECT 1 {ASLEEP}")
    with closing(sqlite3.connect(database.address, timeout=0)) as probe:
        try:
            probe.execute("BEGIN IMMEDIATE")
        except sqlite3.OperationalError:
            return True
    return False


def assert_whole(database):
    assert list(database.run("SELECT * FROM people LIMIT 1")[0]) == [*PEOPLE, "padding"]
    assert database.column("SELECT count(*) FROM scored") == [5]
    assert len({*database.tables()} - {"hang"}) == 5


@on("sqlite", "postgres")
@DESTINATIONS
def test_kill_9_during_a_write(database, destination, cli):
    process = stuck_halfway(database, destination)
    process.kill()
    process.communicate()
    assert "IF" in cli("rules", database.address).stdout
    assert_whole(database)


@on("postgres")
@DESTINATIONS
def test_a_lost_connection(database, destination):
    process = stuck_halfway(database, destination)
    database.run(f"SELECT pg_terminate_backend(pid) {ASLEEP}")
    (line,) = process.communicate()[0].splitlines()
    assert (process.returncode, line[:26]) == (1, "error: lost the connection")
    assert_whole(database)


@on("sqlite", "postgres", "spark")
def test_two_writers_at_once(database):
    models, together = [people_model(), people_model(algorithm="prism")], Barrier(2)
    if database.name == "spark":
        models[0].save(database.connection, "earlier")

    def save(model):
        engine = connect(database.address, "write")
        together.wait()
        try:
            model.save(engine, "m")
        except (ExistsError, EngineError) as error:
            return error
        finally:
            engine.close()

    with ThreadPoolExecutor(2) as pool:
        errors = list(pool.map(save, models))
    winners = [model.rules for model, error in zip(models, errors, strict=True) if error is None]
    stored = [m.model for m in sqlrules.models(database.connection) if m.model == "m"]
    assert [sqlrules.load(database.connection, name).rules for name in stored] == winners
    # Spark has no lock, so there both may be told to try again.
    assert database.name == "spark" or any(isinstance(error, ExistsError) for error in errors)


@on("sqlite")
def test_a_locked_file(database):
    database.run("BEGIN EXCLUSIVE")
    with pytest.raises(EngineError, match="in use by another writer"):
        people_model().save(sqlite3.connect(database.address, timeout=0), "m")


@pytest.mark.parametrize(
    "argument",
    [
        "postgresql://me:hunter2@db/shop",
        "postgresql://me:a@b/hunter2?#@db/shop",
        "postgres://db/shop?sslmode=require&password=a@hunter2",
        "postgres://db:5432/shop?password=a@hunter2",
        "--store=postgresql://me:hunter2@db/shop",
        "sc://db:15002/;user_id=me;token=hunter2",
        "jdbc:mysql://me:hunter2@db",
    ],
)
def test_secrets_are_concealed_until_connecting(argument):
    (shown,) = conceal_arguments([argument])
    assert "hunter2" not in shown
    assert revealed(shown.removeprefix("--store="), [argument]) == argument.removeprefix("--store=")


def test_urls_that_differ_only_in_their_secrets_stay_apart():
    urls = [f"postgresql://me:{password}@db/shop" for password in "aba"]
    assert [revealed(shown, urls) for shown in conceal_arguments(urls)] == urls


@pytest.mark.parametrize(
    "arguments",
    [
        ["learn", "people", "URL", "--target", "y"],
        ["evaluate", "new.duckdb", "t", "--folds", "URL"],
        ["models", "shop.duckdb", "URL"],
        ["URL", "learn"],
        ["models", "host=127.0.0.1 password=hunter2"],
    ],
    ids=["swapped", "option", "extra", "first", "keywords"],
)
def test_misuse_never_repeats_a_password(arguments, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    process = start(*(a.replace("URL", "postgresql://me:hunter2@127.0.0.1/x") for a in arguments))
    output = process.communicate()[0]
    assert process.returncode in (1, 2) and "Traceback" not in output
    assert "hunter2" not in output


@on("postgres")
@pytest.mark.parametrize("password", ["hunter2", "a@hunter2", "hunter2/a", "hunter2%zz"])
def test_a_wrong_password_is_not_repeated(database, password):
    real = urlsplit(database.address).password
    output = start("models", database.address.replace(f":{real}@", f":{password}@")).communicate()[
        0
    ]
    assert output.startswith("error: cannot") and output.count("\n") == 1
    assert "hunter2" not in output


@on("postgres")
def test_the_right_password_is_neither_printed_nor_stored(database):
    database.create("people", PEOPLE, people_rows(50))
    output = start("learn", database.address, "people", "--target", "outcome").communicate()[0]
    stored = database.run("SELECT * FROM sqlrules.models")
    assert stored and urlsplit(database.address).password not in f"{output}{stored}"


def test_spark_that_does_not_answer():
    setting("spark")
    output = start("models", f"sc://127.0.0.1:{free_port()}/;token=hunter2").communicate()[0]
    assert output.startswith("error: cannot connect") and output.count("\n") == 1
    assert "hunter2" not in output


@pytest.mark.parametrize(("url", "module"), [("postgresql://", "psycopg"), ("sc://", "pyspark")])
def test_a_missing_extra_is_one_line(url, module):
    script = f"import sys; sys.modules['{module}'] = None; from sqlrules.cli import main; main()"
    done = subprocess.run([sys.executable, "-c", script, "models", url], capture_output=True)
    (line,) = done.stderr.decode().splitlines()
    assert f"pip install '{module}[" in line
