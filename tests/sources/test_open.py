"""What a name means, and what opening it leaves behind."""

import io
import os
import sys
from pathlib import Path

import duckdb
import pandas
import polars
import pyarrow
import pytest

from sqlrules.errors import InputError, LimitError, NotFoundError, OptionError
from sqlrules.listener import Listener
from sqlrules.sources.open import default_model_name, is_local, open_table
from sqlrules.syntax import nodes

DATA = {"n": [1, 2], "s": ["a", "007"]}
ROWS = [(1, "a"), (2, "007")]
CSV = "n,s\n1,a\n2,007\n"


def catalog(con):
    return con.execute("SELECT table_name FROM information_schema.tables").fetchall()


@pytest.fixture(autouse=True)
def in_tmp_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_what_is_local(save):
    for name in ("t.csv", "plain", "parts/1.parquet"):
        save("", name)
    local = ["t.csv", "*.csv", "-", "./plain", "parts/", "no/such.csv", Path("x"), object()]
    assert all(map(is_local, local))
    assert not any(map(is_local, ["plain", "customers", "main.t", "raw.json", "in/out"]))


def test_a_table_wins_over_a_file_without_a_known_extension(opened, con, save):
    save(CSV, "people")
    assert opened("people").rows == ROWS
    con.execute("CREATE TABLE people AS SELECT 9 AS n")
    assert opened("people").rows == [(9,)]
    assert opened("./people").rows == ROWS
    with pytest.raises(OptionError, match="--skip does not apply to a database table"):
        opened("people", skip=1)


@pytest.mark.parametrize("name", ["nothing", "nothing.csv", "no/thing.csv", "no/*.parquet"])
def test_an_unknown_source(opened, name):
    with pytest.raises(NotFoundError, match="file"):
        opened(name)


@pytest.mark.parametrize(
    ("source", "name"),
    [
        ("shop.customers", "customers"),
        ("net pay", "net pay"),
        ("data/iris.v2.csv.gz", "iris.v2"),
        (Path("iris.d"), "iris"),
        ("sales/*.parquet", "sales"),
        ("logs/day_*.csv", "day"),
        ("-", "stdin"),
    ],
)
def test_default_model_name(source, name):
    assert default_model_name(source) == name


def test_standard_input(opened, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(CSV.encode("utf-16"))))
    found = opened("-", encoding="utf-16")
    assert (found.table.name, found.rows) == ("standard input", ROWS)


@pytest.mark.skipif(not os.path.isdir("/dev/fd"), reason="needs /dev/fd")
def test_a_pipe(opened):
    source, sink = os.pipe()
    os.write(sink, CSV.encode())
    os.close(sink)
    assert opened(f"/dev/fd/{source}").rows == ROWS
    os.close(source)


@pytest.mark.parametrize("stage", [False, True])
@pytest.mark.parametrize(
    "make",
    [
        lambda con: pandas.DataFrame(DATA),
        lambda con: polars.DataFrame(DATA),
        lambda con: polars.LazyFrame(DATA),
        lambda con: pyarrow.table(DATA),
        lambda con: pyarrow.table(DATA).to_reader(),
        lambda con: con.sql("FROM (VALUES (1, 'a'), (2, '007')) AS t(n, s)"),
    ],
)
def test_frames(opened, con, make, stage):
    found = opened(make(con), stage=stage, where="n > 1")
    assert found.rows == found.written == ROWS[1:]
    assert catalog(con) == []


def test_what_is_not_a_frame(opened):
    with pytest.raises(InputError, match="cannot read this int"):
        opened(5)
    with duckdb.connect() as other, pytest.raises(InputError, match="another connection"):
        opened(other.sql("SELECT 1"))


@pytest.mark.parametrize("source", ["t", "frame"])
def test_marks_in_typed_text_columns(opened, con, source):
    data = {"a": ["1.5", "*", "-"], "zip": ["1", "2", "3"], "d": ["1", "-", "1"]}
    frame = pandas.DataFrame(data)
    con.execute("CREATE TABLE t AS FROM frame")
    found = opened(frame if source == "frame" else source, marks=True, target="d", stage=True)
    assert found.rows == [(1.5, "1", "1"), (None, "2", "-"), (None, "3", "1")]
    assert [row[0] for row in found.written] == data["a"]


def test_an_unstaged_table_outlives_its_block(engine, con, save):
    with open_table(engine, save("Title\n\n" + CSV), listener=Listener()) as table:
        assert catalog(con) == []
        relation = engine.result(table.select([nodes.column("n"), nodes.column("s")]))
    assert relation.fetchall() == ROWS


def test_a_staged_table_goes_even_after_a_failure(engine, con, save):
    path = save(CSV)
    with (
        pytest.raises(KeyboardInterrupt),
        open_table(engine, path, stage=True, listener=Listener()) as table,
    ):
        os.remove(path)
        assert len(engine.fetch(table.select([nodes.number(1)]))) == 2
        raise KeyboardInterrupt
    assert catalog(con) == []


def test_a_callers_transaction_and_settings_survive_a_bad_file(read, con):
    settings = con.execute("SELECT name, value FROM duckdb_settings()").fetchall()
    con.execute("BEGIN; CREATE TABLE mine (n INTEGER)")
    assert read(CSV.replace("\n", "\r\n", 1), stage=True).rows == ROWS
    with pytest.raises(InputError):
        read(CSV + "3\n")
    assert catalog(con) == [("mine",)]
    con.execute("ROLLBACK")
    assert catalog(con) == []
    assert con.execute("SELECT name, value FROM duckdb_settings()").fetchall() == settings


def test_wide_files(read):
    def wide(columns):
        return ",".join(f"x{n}" for n in range(columns)) + "\n" + ",".join("1" * columns)

    assert read(wide(2_000)).rows == [(1,) * 2_000]
    with pytest.raises(LimitError, match="columns"):
        read(wide(50_000))
