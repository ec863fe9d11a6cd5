import gc
import os
from unittest.mock import patch

# A command that a test starts would otherwise compile the whole package again.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
# Each core has a worker of its own already. This must be set before NumPy is imported.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

import pytest
from making import HOBBY
from sharing import empty_database, learn_once
from typer.testing import CliRunner

from sqlrules import tuning
from sqlrules.cli import build_app
from sqlrules.engines import workspace


def pytest_collection_finish():
    """Keep the garbage collector from going through every imported library again and again."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session", autouse=True)
def reused_workspaces():
    """Commands that run in a process of their own still start theirs as users' do."""

    def connect(path, threads, memory_limit, temp_directory):
        return empty_database(threads, memory_limit)

    with patch.object(workspace, "new_connection", connect):
        yield


@pytest.fixture
def con():
    with empty_database() as connection:
        yield connection


@pytest.fixture
def cli():
    """Runs a command in this process, and checks its exit status and that nothing crashed."""

    def run(*arguments, status=0, input=None):
        words = [str(argument) for argument in arguments]
        app = build_app(words[:1])
        result = CliRunner().invoke(app, words, input=input, catch_exceptions=False)
        assert result.exit_code == status, result.stderr
        return result

    return run


@pytest.fixture
def db(tmp_path):
    """The path of a database that does not exist yet."""
    return tmp_path / "test.duckdb"


@pytest.fixture
def hobby(con):
    """The manual's first model, stored as `m`, with its rows in table `t`."""
    con.execute("CREATE TABLE t AS FROM read_csv(?)", [str(HOBBY)])
    model = learn_once(con, "t", "Hobby")
    model.save(con, "m")
    return model


@pytest.fixture
def small_samples(monkeypatch):
    """A table of some thousands of rows is sampled, twice, as one of millions is."""
    monkeypatch.setattr(tuning, "WHOLE_ROWS", 2_000)
    monkeypatch.setattr(tuning, "SAMPLE_ROWS", 1_500)


@pytest.fixture(params=[1_000, 20_000], ids=["whole", "sampled"])
def rows(request, small_samples):
    return request.param
