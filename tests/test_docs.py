"""Runs the manual's examples. SQLRULES_WRITE_DOCS=1 writes their output into the pages instead.

In a `console` block, each `$` line is run and must print the lines below it, where `...` stands
for any lines. `sql` blocks run on the page's latest DuckDB file, and `python` ones in order.
"""

import os
import re
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import duckdb
import pytest
from making import ROOT
from typer.main import get_command

from sqlrules.cli import build_app

WRITE = bool(os.environ.get("SQLRULES_WRITE_DOCS"))
BLOCK = re.compile(r"^```(console|sql|python)\n(.*?)^```$", re.DOTALL | re.MULTILINE)
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run(command, environment):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-c", command],
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        env=os.environ | {"PATH": path, "PYTHONUNBUFFERED": "1", **environment},
    )
    printed = re.sub(r"(?m)^.* \(\d+ s\)\n", "", done.stdout)  # progress, on a slow machine
    assert (done.returncode != 0) == ("error: " in printed), printed
    return printed


def fits(shown, printed):
    parts = map(re.escape, re.split(r"(?m)^\.\.\.\n", shown))
    return re.fullmatch("(?:.*\n)*?".join(parts), printed) is not None


class Reader:
    """Follows one page from top to bottom."""

    def __init__(self, warehouse):
        self.warehouse = warehouse
        self.database = None
        self.namespace = {}

    def follow(self, match):
        language, code = match.groups()
        if language == "python":
            exec(code, self.namespace)
        elif language == "sql" and self.database:
            with duckdb.connect(self.database) as con:
                con.execute(code).fetchall()
        elif language == "console":
            return f"```console\n{self.type(code)}```"
        return match[0]

    def type(self, transcript):
        environment = {}
        if "$WAREHOUSE" in transcript:
            environment["WAREHOUSE"] = self.warehouse(self.database)
            if not environment["WAREHOUSE"]:
                return transcript
        result = ""
        for command, shown in re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", transcript):
            self.database = (re.findall(r"\w+\.duckdb", command) or [self.database])[0]
            printed = run(command, environment)
            if not fits(shown, printed):
                assert WRITE, f"$ {command}\n{printed}"
                shown = printed
            result += f"$ {command}\n{shown}"
        return result


@pytest.fixture
def warehouse():
    """Gives the URL of a new PostgreSQL database with the page's table, if there is a server."""
    server, urls = os.environ.get("SQLRULES_TEST_POSTGRES"), []

    def create(source):
        if server and not urls:
            import psycopg

            name = f"docs_{os.getpid()}"
            admin = stack.enter_context(psycopg.connect(server, autocommit=True))
            admin.execute(f"CREATE DATABASE {name}")
            admin.execute(f"ALTER DATABASE {name} SET search_path = public")
            stack.callback(admin.execute, f"DROP DATABASE {name}")
            urls.append(f"{server}{'&' if '?' in server else '?'}dbname={name}")
            with duckdb.connect(source) as local, psycopg.connect(urls[0]) as remote:
                table = Path(source).stem
                columns = local.execute(f"DESCRIBE {table}").fetchall()
                remote.execute(
                    f"CREATE TABLE {table} ({', '.join(' '.join(c[:2]) for c in columns)})"
                )
                with remote.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                    for row in local.table(table).fetchall():
                        copy.write_row(row)
        return urls[0] if urls else None

    with ExitStack() as stack:
        yield create


@pytest.mark.parametrize(
    "page", [page for page in PAGES if BLOCK.search(page.read_text())], ids=lambda page: page.name
)
def test_examples(page, warehouse, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs" / "examples", tmp_path / "docs" / "examples")
    monkeypatch.chdir(tmp_path)
    followed = BLOCK.sub(Reader(warehouse).follow, page.read_text())
    if WRITE:
        page.write_text(followed)
    assert followed == page.read_text()


def test_links_lead_somewhere():
    broken = []
    for page in PAGES:
        for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
            path = page.parent / target if target else page
            headings = (
                re.findall(r"(?m)^#+ (.*)", path.read_text()) if anchor and path.exists() else []
            )
            anchors = [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]
            if not path.exists() or anchor not in ("", *anchors):
                broken.append((page.name, target, anchor))
    assert broken == []


def test_the_readme_lists_every_page():
    readme = PAGES[0].read_text()
    assert [page.name for page in PAGES[1:] if f"(docs/{page.name})" not in readme] == []


def test_the_command_reference_is_current():
    page, root = ROOT / "docs" / "cli.md", get_command(build_app())
    head = page.read_text().partition("\n## ")[0]
    sections = []
    for name, command in root.commands.items():
        assert all(parameter.help for parameter in command.params), name
        sections.append(
            f"\n## {name}\n\n```text\n{run(f'sqlrules {name} --help', {'COLUMNS': '102'})}```\n"
        )
    if WRITE:
        page.write_text(head + "".join(sections))
    assert page.read_text() == head + "".join(sections)
