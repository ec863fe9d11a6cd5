"""What is slow to make, and can serve many tests."""

from threading import Lock

import duckdb

import sqlrules

_borrowers = {}  # for each running DuckDB, the connection that was last lent out
_lock = Lock()
_models = {}


def empty_database(threads=None, memory_limit=None):
    """Like `duckdb.connect()`, which takes 25 ms to start a DuckDB where emptying one takes 2."""
    with _lock:
        free = next((own for own, lent in _borrowers.items() if _is_closed(lent)), None)
        free = free or duckdb.connect(config={"autoinstall_known_extensions": False})
        con = _borrowers[free] = free.cursor()
    con.execute("ATTACH ':memory:' AS aside; USE aside")
    attached = "SELECT database_name FROM duckdb_databases() WHERE NOT internal"
    for (name,) in {*con.execute(attached).fetchall()} - {("aside",)}:
        con.execute(f'DETACH "{name}"')
    con.execute("ATTACH ':memory:' AS memory; USE memory; DETACH aside; RESET search_path")
    con.execute("RESET disabled_optimizers; SET enable_progress_bar = false")
    for name, value in {"threads": threads, "memory_limit": memory_limit}.items():
        con.execute(f"SET {name} = '{value}'" if value else f"RESET {name}")
    return con


def _is_closed(con):
    try:
        con.cursor().close()
    except duckdb.ConnectionException:
        return True
    return False


def learn_once(con, table, target, **options):
    """`sqlrules.learn`, or the model that it gave for an equal table, which is immutable."""
    cells = con.execute(f"SELECT CAST(COLUMNS(*) AS VARCHAR) FROM {table}").fetchall()
    columns = con.execute(f"DESCRIBE {table}").fetchall()
    key = repr((table, columns, cells, target, options))
    if key not in _models:
        _models[key] = sqlrules.learn(con, table, target, **options)
    return _models[key]
