"""--output never writes over its input, keeps a file's permissions, and leaves no draft."""

import os
import shutil
import struct
import subprocess
import sys
from pathlib import Path

import polars
import pyarrow.dataset
import pytest
from making import HOBBY

import sqlrules
from sqlrules.errors import OptionError
from sqlrules.formats.files import write_text

on_linux = pytest.mark.skipif(sys.platform != "linux", reason="other systems lack the means")


@pytest.fixture
def model(con, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    os.mkdir("data")
    shutil.copy(HOBBY, "data/in.csv")
    os.symlink("data/in.csv", "link.csv")
    return sqlrules.learn(con, HOBBY, "Hobby")


def test_no_input_is_written_over(con, model):
    con.execute("CREATE MACRO everything() AS TABLE FROM read_csv(['data/*.csv'])")
    con.execute("CREATE VIEW direct AS FROM 'data/in.csv'; CREATE VIEW far AS FROM everything()")
    files = ["data/in.csv", Path("link.csv"), "data", "data/*.csv"]
    for source in *files, "direct", "far", con.read_csv("data/in.csv").limit(1):
        with pytest.raises(OptionError, match="one of the inputs"):
            model.classify(con, source, output="./data/in.csv", replace=True)
    with pytest.raises(OptionError, match="one of the inputs"):
        model.classify(con, "data", output="link.csv", replace=True, encoding="cp1252")
    assert Path("data/in.csv").read_bytes() == HOBBY.read_bytes()
    for _ in range(2):
        model.classify(con, "far", output="data/out.jsonl", replace=True)
    assert len(Path("data/out.jsonl").read_text().splitlines()) == 5


@pytest.mark.parametrize(
    "rows",
    [
        "read_parquet('data')",
        "read_parquet(['data/'])",
        "read_parquet('file://{here}/data/in.parquet')",
        "'file://{here}/data/in.parquet'",
        "read_parquet('data/in' || '.parquet')",
        "named('data/in')",
    ],
)
def test_nor_is_a_file_that_a_view_does_not_spell_out(con, model, rows):
    con.read_csv("data/in.csv").write_parquet("data/in.parquet")
    con.execute("CREATE MACRO named(n) AS TABLE FROM read_parquet(n || '.parquet')")
    con.execute(f"CREATE VIEW v AS FROM {rows.format(here=Path.cwd())}")
    with pytest.raises(OptionError, match="one of the inputs"):
        model.classify(con, "v", where="false", output="data/in.parquet", replace=True)
    model.classify(con, "v", output="out.csv")
    assert len(Path("out.csv").read_text().splitlines()) == 6


@pytest.mark.parametrize("scan", [pyarrow.dataset.dataset, polars.scan_parquet])
def test_nor_is_the_file_of_a_lazy_frame(con, model, scan):
    con.read_csv("data/in.csv").write_parquet("in.parquet")
    shutil.copy("in.parquet", "first.parquet")
    con.register("registered", scan("in.parquet"))
    for source in scan("in.parquet"), scan(["first.parquet", "in.parquet"]), "registered":
        with pytest.raises(OptionError, match="one of the inputs"):
            model.classify(con, source, where="false", output="in.parquet", replace=True)
    for source in scan("in.parquet"), polars.read_parquet("in.parquet").lazy():
        model.classify(con, source, output="first.parquet", replace=True)
        assert polars.read_parquet("first.parquet")["prediction"].len() == 5


def test_a_new_file_in_the_sources_folder_is_not_counted(con, model):
    con.execute("CREATE TABLE t AS SELECT i AS x, i > 150 AS y FROM range(200) AS r(i)")
    weighted = sqlrules.learn(con, "t", "y", algorithm="weighted", include=["x"])
    con.execute("COPY (SELECT x FROM t UNION ALL SELECT NULL) TO 'data/in.parquet'")
    con.execute("CREATE VIEW v AS FROM 'data/*.parquet'")
    weighted.classify(con, "v", output="data/out.parquet", listener=(heard := sqlrules.Listener()))
    assert heard.notes[0].startswith("imputed 1 of 201 rows")


@on_linux
def test_nor_is_standard_input(cli, db, model):
    cli("learn", db, HOBBY, "--target", "Hobby")
    command = [sys.executable, "-m", "sqlrules", "classify", db, "-", "--replace", "--output"]
    with open("data/in.csv") as file:
        done = subprocess.run([*command, "data/in.csv"], stdin=file, capture_output=True, text=True)
    assert "one of the inputs" in done.stderr


@on_linux
def test_a_kill_leaves_no_draft(tmp_path):
    (tmp_path / "out.csv").write_text("precious")
    script = (
        "import os, sys; from sqlrules.formats.files import atomic_file\n"
        "with atomic_file(sys.argv[1], replace=True) as draft:\n"
        "    draft.write_text('half'); os.kill(os.getpid(), 9)"
    )
    assert subprocess.run([sys.executable, "-c", script, tmp_path / "out.csv"]).returncode == -9
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [
        ("out.csv", "precious")
    ]


@on_linux
def test_a_file_keeps_its_group_and_access_list(tmp_path):
    path, attribute = tmp_path / "out.txt", "system.posix_acl_access"
    path.touch()
    group = 12_345 if os.getuid() == 0 else os.getgroups()[-1]
    os.chown(path, -1, group)
    # The owner may write and one other user may read, but the file's group may not.
    entries = [(0x01, 6, -1), (0x02, 4, 12_345), (0x04, 0, -1), (0x10, 4, -1), (0x20, 0, -1)]
    access = struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)
    try:
        os.setxattr(path, attribute, access)
    except OSError:
        pytest.skip("the file system has no access control lists")
    write_text("new", path, replace=True)
    assert (path.read_text(), path.stat().st_gid) == ("new", group)
    assert os.getxattr(path, attribute) == access


def test_a_report_does_not_replace_one_of_its_files(cli, db, model):
    cli("learn", db, HOBBY, "--target", "Hobby")
    cli("report", db, "data", "--output", "data/in.csv", "--replace", status=2)
    assert Path("data/in.csv").read_bytes() == HOBBY.read_bytes()
    for _ in range(2):
        cli("report", db, "data", "--output", "data/report.html", "--replace")
