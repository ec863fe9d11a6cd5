"""What a Spark query reads, and what rests on a table."""

import re
from collections.abc import Iterable, Iterator
from urllib.parse import unquote, urlsplit

from sqlrules.engines.base import Engine, Path, Relation


def reads(engine: Engine, query: str, files: Iterable[str], relation: Relation) -> bool:
    """`files` are the query's, which can be a table's without the query naming that table."""
    ((plans,),) = engine.fetch(f"EXPLAIN EXTENDED {query}")
    # The analysed plan gives the full name of each table and view, also behind a temporary view.
    name = re.escape(".".join(relation.path))
    if re.search(rf"(?im)SubqueryAlias {name}$", plans.replace("`", "")):
        return True
    folder = _folders(engine, relation.path, relation.path[-1]).get(relation.path[-1])
    return folder is not None and any(_is_within(file, folder) for file in files)


def losses(engine: Engine, path: Path) -> Iterator[str]:
    """Replacing a table removes its folder. Listing every schema could take a metastore hours."""
    folders = _folders(engine, path, "*")
    own = folders.pop(path[-1], None)
    for name, folder in folders.items():
        if own and (_is_within(folder, own) or _is_within(own, folder)):
            yield f"{'.'.join((*path[:-1], name))} shares its files"


def _folders(engine: Engine, path: Path, pattern: str) -> dict[str, str]:
    """Where each table of `path`'s schema whose name fits the pattern keeps its files."""
    if path[0] != "spark_catalog":
        return {}  # other catalogs have no SHOW TABLE EXTENDED, and look after their own files
    from sqlrules.syntax import nodes

    like = engine.sql(nodes.string(pattern))
    listed = engine.fetch(f"SHOW TABLE EXTENDED IN {engine.quote(*path[:-1])} LIKE {like}")
    found = ((row[1], re.search("(?m)^Location: (.*)", row[3])) for row in listed)
    return {name: location[1] for name, location in found if location}


def _is_within(inner: str, outer: str) -> bool:
    def spelled(uri: str) -> str:
        parts = urlsplit(uri)
        return f"{parts.scheme}://{parts.netloc}{unquote(parts.path).rstrip('/')}/"

    return spelled(inner).startswith(spelled(outer))
