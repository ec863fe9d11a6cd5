"""Notices where the passes of one command did not see the same rows."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress

from sqlglot import exp

from sqlrules.engines.table import Table
from sqlrules.errors import EngineError, InputError, NotFoundError
from sqlrules.model import Kind
from sqlrules.syntax import nodes


@contextmanager
def unchanged(table: Table, target: str | None) -> Iterator[None]:
    """Refuse the block's work if rows that no snapshot could hold have changed under it."""

    def version_now() -> object:
        return table.engine.version_of(table.select([exp.Star()]), table.relation)

    version, sizes = version_now(), _class_sizes(table, target)

    def check() -> None:
        if version_now() != version:
            fix = table.engine.steadying
        elif _class_sizes(table, target) != sizes:
            fix = "if it draws rows at random, copy them to a table first"
        else:
            return
        raise InputError(
            f"{table.name} changed while it was read, so its counts would disagree; {fix}"
        )

    try:
        yield
    except Exception:
        # Passes that disagree can fail in any way, and the change is then the cause to name.
        with suppress(EngineError):
            check()
        raise
    check()


def _class_sizes(table: Table, target: str | None) -> object:
    """A summary of them for a view, which can give other rows each time even in a snapshot."""
    if target is None or not (table.relation and table.relation.is_view):
        return None
    try:
        column = table.column(target)
    except NotFoundError:
        return None
    if column.kind is Kind.OTHER:
        return None
    outputs = nodes.aliased({"n": nodes.count_rows()})
    sizes = table.select(outputs, group_by=[table.operands.raw(column)])
    summary = [nodes.template(f"{name}(n)") for name in ("COUNT", "SUM", "MIN", "MAX")]
    return table.engine.fetch(nodes.select(summary, nodes.subquery(sizes, "sizes")))
