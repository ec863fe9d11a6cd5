"""The store on Spark, which has no transactions.

Each save is one row in a partition of its own in `sqlrules.saves`, so it appears whole or not at
all. `models`, `rules` and `conditions` are views that unpack each model's latest save.
"""

import json
from collections.abc import Mapping, Sequence
from hashlib import sha256
from uuid import uuid4

from sqlrules.engines.base import Engine, Row
from sqlrules.errors import EngineError

_SAVES = "sqlrules.saves"


class SparkStore:
    """Collects the changes of one transaction, and writes them at its end."""

    def __init__(self, engine: Engine, tables: Mapping[str, str]) -> None:
        self._engine, self._tables = engine, tables
        self._changes: dict[str, dict[str, Sequence[Row]]] = {}
        self._exists = engine.has_store()
        self._seen = self._saves() if self._exists else []

    def replace_rows(self, table: str, model: str, rows: Sequence[Row]) -> None:
        # Names are unique ignoring case, and a hash is safe as the name of a folder.
        key = "m" + sha256(model.casefold().encode()).hexdigest()[:32]
        self._changes.setdefault(key, {})[table] = rows

    def commit(self) -> None:
        if not self._exists:
            self._create()
        for key, tables in self._changes.items():
            earlier = [save for model, save in self._seen if model == key]
            if tables["models"]:
                self._write(key, tables, earlier)
            # Oldest first, so that stopping halfway never brings back an older model.
            for save in earlier:
                self._drop(key, save)

    def _write(self, key: str, tables: Mapping[str, Sequence[Row]], earlier: list[str]) -> None:
        save = f"s{int(earlier[-1][1:10]) + 1 if earlier else 1:09d}_{uuid4().hex}"
        packed = [self._packed(name, tables[name]) for name in self._tables]
        where = f"model_key = '{key}' AND save = '{save}'"
        self._engine.run(
            f"INSERT INTO {_SAVES} PARTITION ({where.replace(' AND', ',')})"
            f" VALUES ({', '.join('?' * len(packed))})",
            packed,
        )
        # Spark has no lock, and two jobs that write one table can remove each other's files.
        rivals = [s for model, s in self._saves() if model == key and s not in (*earlier, save)]
        if rivals or not self._engine.fetch(f"SELECT 1 FROM {_SAVES} WHERE {where}"):
            self._drop(key, save)
            raise EngineError("another writer was saving at the same time; try again")

    def _packed(self, table: str, rows: Sequence[Row]) -> str:
        names = [column.split()[0].strip("`") for column in self._tables[table].split(", ")]
        return json.dumps([dict(zip(names, row, strict=True)) for row in rows])

    def _saves(self) -> list[tuple[str, str]]:
        """Each save's model and name, oldest first."""
        listed = (spec.split("/") for (spec,) in self._engine.fetch(f"SHOW PARTITIONS {_SAVES}"))
        return sorted((key.partition("=")[2], save.partition("=")[2]) for key, save in listed)

    def _drop(self, key: str, save: str) -> None:
        partition = f"PARTITION (model_key = '{key}', save = '{save}')"
        self._engine.run(f"ALTER TABLE {_SAVES} DROP IF EXISTS {partition}")

    def _create(self) -> None:
        run = self._engine.run
        if not self._engine.fetch("SHOW SCHEMAS LIKE 'sqlrules'"):
            run("CREATE SCHEMA IF NOT EXISTS sqlrules")
        columns = ", ".join(f"{name} STRING" for name in (*self._tables, "model_key", "save"))
        run(
            f"CREATE TABLE IF NOT EXISTS {_SAVES} ({columns})"
            " USING parquet PARTITIONED BY (model_key, save)"
        )
        # `models` comes last, because it is the sign that there is a store.
        for name in sorted(self._tables, key=lambda name: name == "models"):
            run(
                f"CREATE VIEW IF NOT EXISTS sqlrules.{name} AS"
                f" SELECT inline(from_json(latest, 'ARRAY<STRUCT<{self._tables[name]}>>'))"
                f" FROM (SELECT max_by({name}, save) AS latest"
                f" FROM (SELECT /*+ COALESCE(1) */ * FROM {_SAVES}) GROUP BY model_key)"
            )
