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

from sqlrules.errors import SqlRulesError, SqlRulesWarning
from sqlrules.listener import Listener
from sqlrules.version import VERSION as __version__
lazy from sqlrules.api.catalog import drop, import_model, load, models
lazy from sqlrules.api.editing import diff, recount
lazy from sqlrules.api.inspecting import inspect
lazy from sqlrules.api.learning import cross_validate, learn
lazy from sqlrules.api.model import Model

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
