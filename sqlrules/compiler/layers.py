"""A query built as a chain of steps, each adding columns to the one before."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import zip_longest

from sqlglot import exp

from sqlrules.syntax import nodes
from sqlrules.syntax.dialects import Dialect
from sqlrules.syntax.nodes import Node


@dataclass(frozen=True)
class Step:
    name: str
    columns: Mapping[str, Node]
    spent: Sequence[str] = ()  # working columns that no later step reads
    fenced: bool = True  # if not, the next step may work these columns out at each use


def side_by_side(first: Sequence[Step], second: Sequence[Step]) -> list[Step]:
    """Two chains that do not read each other, in as few steps as the longer has."""
    return [
        Step(
            "_".join(filter(None, (a.name, b.name))),
            {**a.columns, **b.columns},
            [*a.spent, *b.spent],
            a.fenced or b.fenced,
        )
        for a, b in zip_longest(first, second, fillvalue=Step("", {}, fenced=False))
    ]


def chain(
    steps: Sequence[Step],
    outputs: Mapping[str, Node],
    dialect: Dialect,
    source: Node | None,
    keep: Mapping[str, Node] | None,
) -> exp.Select:
    """Select the kept columns of `source`, and then `outputs`, which read the steps' columns.

    Where `keep` is None, all of the source's columns are kept without being named. Where there is
    no source, the steps read the row of an outer query.
    """
    correlated = source is None
    # For Spark, sqlglot lifts the source's own WITH clause into ours, so their names must differ.
    again = "_again" if source is not None and source.find(exp.With) else ""
    named: list[Node] = []
    live: list[str] = []
    carried = [exp.Star()] if keep is None else nodes.aliased(keep)
    for step in (step for step in steps if step.columns):
        live = [name for name in live if keep is None or name not in step.spent]
        passed = [] if keep is None else _columns(live)
        query = nodes.select([*carried, *passed, *nodes.aliased(step.columns)], source)
        # A fence saves working a column out twice, but costs PostgreSQL a copy of each row.
        if step.fenced and not all(isinstance(node, exp.Column) for node in step.columns.values()):
            query = dialect.fence(query)
        alias = f"sqlrules_{step.name}{again}"
        if not correlated:
            name = exp.TableAlias(this=nodes.name(alias))
            named.append(exp.CTE(this=query, alias=name))
            source = nodes.table([alias])
        else:
            # Not every engine lets a WITH clause see an outer row.
            source = nodes.subquery(query, alias)
        live += step.columns
        carried = [exp.Star()] if keep is None else _columns(keep)
    if keep is None and live and dialect.star_except:
        carried = [exp.Star(except_=_columns(live))]
    result = nodes.select([*carried, *nodes.aliased(outputs)], source)
    if named:
        result.set("with_", exp.With(expressions=named))
    return result


def _columns(names: Iterable[str]) -> list[Node]:
    return [nodes.column(name) for name in names]
