"""Writing a file either succeeds or leaves things as they were."""

import os
import signal
import subprocess
import sys
from datetime import date

import pytest
from python_calamine import CalamineWorkbook

from sqlrules.errors import (
    EngineError,
    ExistsError,
    InputError,
    LimitError,
    NotFoundError,
    OptionError,
    SqlRulesError,
)
from sqlrules.formats.files import atomic_file, is_text_output, read_text, write_file

QUERY = """FROM (VALUES (1, 0.1::DOUBLE, 'a,"b"' || chr(10) || 'c', DATE '2024-01-31', true),
                        (2, NULL, '=1+1', NULL, false)) AS t(n, "x y", s, day, ok)"""
ROWS = [(1, 0.1, 'a,"b"\nc', date(2024, 1, 31), True), (2, None, "=1+1", None, False)]
posix = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and permissions")


@pytest.mark.parametrize("kind", ["csv", "TSV", "parquet", "jsonl", "json", "xlsx", "csv.gz"])
def test_what_is_written_reads_back(engine, opened, tmp_path, kind):
    path = tmp_path / f"it's [1].{kind}"
    write_file(engine, QUERY, path, replace=False)
    assert opened(path).rows == ROWS
    assert list(tmp_path.iterdir()) == [path]
    assert is_text_output(path) is (kind in ("csv", "TSV", "csv.gz"))


def test_a_workbook_changes_no_value(engine, tmp_path):
    query = "SELECT 9007199254740993, 'inf'::DOUBLE, DATE '1850-01-01', [1], '=1+1', '007', 1.50"
    write_file(engine, query, tmp_path / "t.xlsx", replace=False)
    book = CalamineWorkbook.from_path(tmp_path / "t.xlsx")
    _, row = book.get_sheet_by_index(0, load_merged_cells=False).to_python()
    assert row == ["9007199254740993", "inf", "1850-01-01", "[1]", "=1+1", "007", 1.5]


def test_parquet_keeps_huge_integers(engine, opened, tmp_path):
    write_file(engine, f"SELECT {2**70 + 1}::HUGEINT AS n", tmp_path / "t.parquet", replace=False)
    assert opened(tmp_path / "t.parquet").rows == [(2**70 + 1,)]


@pytest.mark.parametrize(
    ("query", "name", "error"),
    [
        ("FROM range(10000000000)", "t.xlsx", LimitError),
        ("SELECT repeat('x', 40000)", "t.xlsx", LimitError),
        (
            "SELECT if(range < 300000, range, error('late')) FROM range(300001)",
            "t.csv",
            EngineError,
        ),
        ("SELECT 1", "t.doc", OptionError),
    ],
)
def test_a_failure_keeps_the_old_file(engine, tmp_path, query, name, error):
    path = tmp_path / name
    path.write_text("old")
    with pytest.raises(error):
        write_file(engine, query, path, replace=True)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_nothing_is_overwritten_without_replace(tmp_path):
    path = tmp_path / "t"
    with pytest.raises(ExistsError, match="--replace"), atomic_file(path, replace=False) as draft:
        draft.write_text("slower")
        path.write_text("faster")
    with pytest.raises(ExistsError), atomic_file(path, replace=False):
        pytest.fail("the work began")
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "faster")


def test_a_file_may_replace_the_one_it_is_made_from(engine, save):
    path = save("n\n1\n")
    write_file(engine, f"SELECT n + 1 AS n FROM '{path}'", path, replace=True)
    assert read_text(path) == "n\n2\n"


@posix
def test_replacing_keeps_links_and_permissions(tmp_path):
    real, link = tmp_path / "real", tmp_path / "link"
    real.touch(mode=0o600)
    link.symlink_to(real)
    with atomic_file(link, replace=True) as draft:
        draft.write_text("new")
    assert (link.is_symlink(), real.read_text(), real.stat().st_mode & 0o777) == (
        True,
        "new",
        0o600,
    )


@pytest.mark.parametrize("name", ["no/folder.csv", "."])
def test_a_place_that_cannot_be_written(tmp_path, name):
    with (
        pytest.raises(SqlRulesError, match="cannot write"),
        atomic_file(tmp_path / name, replace=True),
    ):
        pytest.fail("the work began")


def run_writer(body, path):
    imports = "import os, sys, duckdb; from sqlrules.formats.files import *\n"
    return subprocess.run(
        [sys.executable, "-c", imports + body, path], capture_output=True, text=True, check=False
    )


@posix
def test_a_kill_keeps_the_old_file(save):
    path = save("old")
    body = """
with atomic_file(sys.argv[1], replace=True) as draft:
    draft.write_text("ne")
    os.kill(os.getpid(), 9)
"""
    assert run_writer(body, path).returncode == -signal.SIGKILL
    assert read_text(path) == "old"


@posix
@pytest.mark.parametrize("name", ["t.csv", "t.parquet", "t.xlsx"])
def test_running_out_of_room_keeps_the_old_file(save, tmp_path, name):
    body = """
import resource
from sqlrules.engines.duckdb import DuckDBEngine
resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))
query = "SELECT md5(range::VARCHAR) FROM range(5000)"
try:
    write_file(DuckDBEngine(duckdb.connect()), query, sys.argv[1], replace=True)
except SqlRulesError as error:
    print(error)
"""
    path = save("old", name)
    said = run_writer(body, path).stdout
    assert name in said and "too large" in said
    assert (os.listdir(tmp_path), read_text(path)) == ([name], "old")


def test_read_text(save):
    assert read_text(save("\ufeffä")) == "ä"
    assert read_text(save("€".encode("cp1252")), "cp1252") == "€"
    with pytest.raises(InputError, match="--encoding"):
        read_text(save(b"\x80"))
    with pytest.raises(NotFoundError):
        read_text("no such file")
