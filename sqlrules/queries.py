"""Loads the `.sql` files of the `sql/` folder."""

from functools import cache
from importlib.resources import files


@cache
def load_sql(path: str) -> str:
    """Return the text of `sql/<path>.sql`."""
    return files("sqlrules.sql").joinpath(f"{path}.sql").read_text(encoding="utf-8")
