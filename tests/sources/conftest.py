from dataclasses import dataclass

import pytest

from sqlrules.engines.duckdb import DuckDBEngine
from sqlrules.engines.table import Table
from sqlrules.listener import Listener
from sqlrules.sources.open import open_table
from sqlrules.sources.reading import Reading
from sqlrules.syntax import nodes


@dataclass
class Opened:
    table: Table
    rows: list
    written: list
    notes: list

    @property
    def types(self):
        return {column.name: column.type for column in self.table.columns}

    def values(self, name):
        return [row[list(self.types).index(name)] for row in self.rows]


@pytest.fixture
def engine(con):
    return DuckDBEngine(con)


@pytest.fixture
def opened(engine):
    """Open a source and fetch all of it. Fields of `Reading` may be given as keywords."""

    def fetch(table, names):
        return engine.fetch(table.select([nodes.column(name) for name in names]))

    def open_(source, **options):
        fields = {k: options.pop(k) for k in list(options) if k in Reading.__dataclass_fields__}
        listener = Listener()
        with open_table(
            engine, source, reading=Reading(**fields), listener=listener, **options
        ) as table:
            rows = fetch(table, [column.name for column in table.columns])
            written = fetch(table, [column.written or column.name for column in table.columns])
        return Opened(table, rows, written, listener.notes)

    return open_


@pytest.fixture
def save(tmp_path):
    def save_(content, name="t.csv"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return str(path)

    return save_


@pytest.fixture
def read(opened, save):
    return lambda content, name="t.csv", **options: opened(save(content, name), **options)
