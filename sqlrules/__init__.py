"""Learn readable if-then rules with SQL, store them as tables, and classify tables in place.

The examples of the functions and of `Model` go on from this one:

>>> import duckdb, sqlrules
>>> con = duckdb.connect()
>>> con.sql("SELECT range AS months, range < 12 AS churned FROM range(36)").create("customers")
>>> model = sqlrules.learn(con, "customers", target="churned")
>>> print(model)
mlem2: 2 rules, 2 conditions
1. IF months >= 11.5 THEN churned = false  (24 of 24)
2. IF months <= 11.5 THEN churned = true  (12 of 12)
OTHERWISE partial matches vote; with none, churned = false
"""

from importlib import import_module
from typing import TYPE_CHECKING

from sqlrules.errors import SqlRulesError, SqlRulesWarning
from sqlrules.listener import Listener
from sqlrules.version import VERSION as __version__

if TYPE_CHECKING:
    from sqlrules.api.catalog import drop, import_model, load, models
    from sqlrules.api.editing import diff, recount
    from sqlrules.api.inspecting import inspect
    from sqlrules.api.learning import cross_validate, learn
    from sqlrules.api.model import Model

# Each is imported on first use, so that `sqlrules --help` does not wait for DuckDB.
_HOMES = {
    "Model": "model",
    "cross_validate": "learning",
    "diff": "editing",
    "drop": "catalog",
    "import_model": "catalog",
    "inspect": "inspecting",
    "learn": "learning",
    "load": "catalog",
    "models": "catalog",
    "recount": "editing",
}

__all__ = [
    "Listener",
    "Model",
    "SqlRulesError",
    "SqlRulesWarning",
    "__version__",
    "cross_validate",
    "diff",
    "drop",
    "import_model",
    "inspect",
    "learn",
    "load",
    "models",
    "recount",
]

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in _HOMES:
            raise AttributeError(f"module 'sqlrules' has no attribute {name!r}")
        return getattr(import_module(f"sqlrules.api.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
