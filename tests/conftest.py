import duckdb
import pytest
from typer.testing import CliRunner

from sqlrules.cli import build_app


@pytest.fixture
def con():
    with duckdb.connect() as connection:
        yield connection


@pytest.fixture
def cli():
    """Runs a command in this process, and checks its exit status and that nothing crashed."""

    def run(*arguments, status=0, input=None):
        words = [str(argument) for argument in arguments]
        result = CliRunner().invoke(
            build_app(words[:1]), words, input=input, catch_exceptions=False
        )
        assert result.exit_code == status, result.stderr
        return result

    return run


@pytest.fixture
def db(tmp_path):
    """The path of a database that does not exist yet."""
    return tmp_path / "test.duckdb"
