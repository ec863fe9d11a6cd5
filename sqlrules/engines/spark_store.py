"""The store on Spark, which has no transactions.

Each save is one row in a partition of its own in `sqlrules.saves`, so it appears whole or not at
all. `models`, `rules` and `conditions` are views that unpack each model's latest save.
"""

import json
from collections.abc import Mapping, Sequence
from functools import partial
from hashlib import sha256
from uuid import uuid4

from sqlrules.engines.base import Row
from sqlrules.engines.spark import SparkEngine
from sqlrules.engines.stores import Store
from sqlrules.errors import EngineError

_SAVES = "sqlrules.saves"


class SparkStore(Store):
    engine: SparkEngine

    def exists(self) -> bool:
        with self.engine.translated_errors():
            return bool(self.engine.session.catalog.tableExists("sqlrules.models"))

    def begin(self, tables: Mapping[str, str]) -> None:
        self._tables, exists = tables, self.exists()
        self._seen = self._saves() if exists else []
        if not exists:
            self.engine.defer(self._create)

    def replace(self, old: str, new: str, rows: Mapping[str, Sequence[Row]]) -> None:
        # Names are unique ignoring case, and a hash is safe as the name of a folder.
        key = "m" + sha256(new.casefold().encode()).hexdigest()[:32]
        earlier = [save for model, save in self._seen if model == key]
        if rows:
            self.engine.defer(partial(self._write, key, rows, earlier))
        # Oldest first, so that stopping halfway never brings back an older model.
        for save in earlier:
            self.engine.defer(partial(self._drop, key, save))

    def _write(self, key: str, tables: Mapping[str, Sequence[Row]], earlier: list[str]) -> None:
        save = f"s{int(earlier[-1][1:10]) + 1 if earlier else 1:09d}_{uuid4().hex}"
        packed = [self._packed(name, tables[name]) for name in self._tables]
        where = f"model_key = '{key}' AND save = '{save}'"
        self.engine.run(
            f"INSERT INTO {_SAVES} PARTITION ({where.replace(' AND', ',')})"
            f" VALUES ({', '.join('?' * len(packed))})",
            packed,
        )
        # Spark has no lock, and two jobs that write one table can remove each other's files.
        rivals = [s for model, s in self._saves() if model == key and s not in (*earlier, save)]
        if rivals or not self.engine.fetch(f"SELECT 1 FROM {_SAVES} WHERE {where}"):
            self._drop(key, save)
            raise EngineError("another writer was saving at the same time; try again")

    def _packed(self, table: str, rows: Sequence[Row]) -> str:
        names = [column.split()[0].strip("`") for column in self._tables[table].split(", ")]
        return json.dumps([dict(zip(names, row, strict=True)) for row in rows])

    def _saves(self) -> list[tuple[str, str]]:
        """Each save's model and name, oldest first."""
        listed = (spec.split("/") for (spec,) in self.engine.fetch(f"SHOW PARTITIONS {_SAVES}"))
        return sorted((key.partition("=")[2], save.partition("=")[2]) for key, save in listed)

    def _drop(self, key: str, save: str) -> None:
        partition = f"PARTITION (model_key = '{key}', save = '{save}')"
        self.engine.run(f"ALTER TABLE {_SAVES} DROP IF EXISTS {partition}")

    def _create(self) -> None:
        run = self.engine.run
        if not self.engine.fetch("SHOW SCHEMAS LIKE 'sqlrules'"):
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
