"""Small constructors for sqlglot nodes.

They never copy, because sqlglot's own builders copy the whole tree at each step and a classifier
can hold 10,000 rules. So a node that is passed in belongs to the result; copy it to reuse it.
"""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from functools import cache
from itertools import batched

import sqlglot
from sqlglot import exp
from sqlglot.errors import ErrorLevel, SqlglotError

from sqlrules.errors import OptionError

Node = exp.Expr
Select = exp.Select

# What our queries call the user's table. Columns are always qualified with it, because SQLite
# takes an unknown bare name for a string.
ROW = "sqlrules_row"

# Engines limit the depth of an expression, and a flat chain of operators is as deep as it is long.
_CHAIN = 24
# The random functions that sqlglot has no node for.
_RANDOM = {"nextval", "random_normal", "randomblob", "uuidv4", "uuidv7"}


def render(node: Node, dialect: str, *, pretty: bool = False) -> str:
    text = node.sql(dialect, copy=False, pretty=pretty, unsupported_level=ErrorLevel.IGNORE)
    # Spark substitutes variables before it parses, even inside strings.
    return text.replace("${", r"$\{") if dialect in ("spark", "spark2", "databricks") else text


def comment_text(text: str) -> str:
    """Text that cannot end, open or break out of a comment of either style."""
    printable = "".join(char if char.isprintable() else " " for char in text)
    return printable.replace("*/", "* /").replace("/*", "/ *").replace("${", "$ {")


def name(text: str) -> exp.Identifier:
    return exp.Identifier(this=text, quoted=True)


def column(text: str, table: str | None = None) -> exp.Column:
    return exp.Column(this=name(text), table=name(table) if table else None)


def table(path: Sequence[str]) -> exp.Table:
    """A table from up to three names: catalog, schema and its own."""
    return exp.Table(**dict(zip(("this", "db", "catalog"), map(name, path[::-1]), strict=False)))


def number(value: int | str) -> Node:
    text = str(value)
    if text.startswith("-"):
        return exp.Neg(this=exp.Literal(this=text[1:], is_string=False))
    return exp.Literal(this=text, is_string=False)


def string(text: str) -> Node:
    return exp.Literal(this=text, is_string=True)


def cast(node: Node, type_name: str) -> Node:
    """Cast to a type as DuckDB spells it; sqlglot translates it."""
    return exp.Cast(this=node, to=data_type(type_name))


def call(function: str, *arguments: Node) -> Node:
    """A function of the engine's own, which sqlglot must not translate."""
    return exp.Anonymous(this=function, expressions=list(arguments))


def data_type(type_name: str) -> Node:
    return _type(type_name).copy()


@cache
def _type(type_name: str) -> exp.DataType:
    return exp.DataType.build(type_name, dialect="duckdb")


def template(sql: str, **nodes: Node) -> Node:
    """Fill the `$placeholders` of a piece of our own DuckDB SQL with copies of nodes."""

    def fill(node: Node) -> Node:
        return nodes[node.name].copy() if isinstance(node, exp.Placeholder) else node

    return _parse(sql).transform(fill)


@cache
def _parse(sql: str) -> Node:
    return sqlglot.parse_one(sql, dialect="duckdb")


def user_sql(text: str, dialect: str, option: str) -> Node:
    """A user's own SQL expression, checked to be just one and then passed on as it was typed."""
    try:
        parsed = sqlglot.parse(f"SELECT 1 WHERE {text}\n", dialect=dialect)
    except SqlglotError:
        parsed = []
    if len(parsed) != 1 or not isinstance(parsed[0], exp.Select):
        raise OptionError(f"{option} needs one SQL expression, and {text!r} is not one")
    # Most commands read the table more than once, and would see other rows each time.
    calls = (call.name.lower() for call in parsed[0].find_all(exp.Anonymous))
    if parsed[0].find(exp.Rand, exp.Randn, exp.Uuid, exp.TableSample) or _RANDOM & {*calls}:
        raise OptionError(
            f"{option} must pick the same rows each time; use a key, as in id % 10 < 3"
        )
    return exp.Paren(this=exp.Var(this=text + "\n" if "--" in text else text))


def when(test: Node, then: Node, otherwise: Node | None = None) -> Node:
    return case([(test, then)], otherwise)


def case(
    branches: Iterable[tuple[Node, Node]], otherwise: Node | None = None, *, of: Node | None = None
) -> Node:
    ifs = [exp.If(this=test, true=then) for test, then in branches]
    if not ifs:
        return otherwise or exp.Null()
    return exp.Case(this=of, ifs=ifs, default=otherwise)


def is_null(node: Node) -> Node:
    return exp.Is(this=node, expression=exp.Null())


def is_given(node: Node) -> Node:
    return negate(is_null(node))


def one_if(test: Node) -> Node:
    return when(test, number(1), number(0))


def fails(test: Node) -> Node:
    """True where the test is false or NULL."""
    return exp.EQ(this=one_if(test), expression=number(0))


def negate(node: Node) -> Node:
    return exp.Not(this=exp.Paren(this=node))


def is_in(node: Node, values: Sequence[Node]) -> Node:
    if len(values) == 1:
        return exp.EQ(this=node, expression=values[0])
    return exp.In(this=node, expressions=list(values)) if values else never()


def never() -> Node:
    """FALSE, spelled so that every dialect takes it as a condition."""
    return exp.EQ(this=number(1), expression=number(0))


def always() -> Node:
    return exp.EQ(this=number(1), expression=number(1))


def all_of(terms: Sequence[Node]) -> Node:
    return _chain(exp.And, terms) if terms else always()


def any_of(terms: Sequence[Node]) -> Node:
    if len(terms) > 1:
        return exp.Paren(this=_chain(exp.Or, terms))
    return terms[0] if terms else never()


def total(terms: Sequence[Node]) -> Node:
    return _chain(exp.Add, terms) if terms else number(0)


def bits_of_all(terms: Sequence[Node]) -> Node:
    return _chain(exp.BitwiseAnd, terms)


def concat(terms: Sequence[Node]) -> Node:
    return _chain(exp.DPipe, terms) if terms else string("")


def digits(tests: Iterable[Node]) -> Node:
    """A text with `1` for each test that holds, and `0` for each other."""
    return concat([when(test, string("1"), string("0")) for test in tests])


def greatest(terms: Sequence[Node]) -> Node:
    """The largest of terms that are never NULL."""

    def largest(group: Sequence[Node]) -> Node:
        return exp.Greatest(this=group[0], expressions=list(group[1:]), ignore_nulls=True)

    return _in_groups(largest, terms, lambda node: node) if terms else number(0)


def _chain(operator: type[exp.Binary], terms: Sequence[Node]) -> Node:
    def join(group: Sequence[Node]) -> Node:
        joined = group[0]
        for term in group[1:]:
            joined = operator(this=joined, expression=term)
        return joined

    return _in_groups(join, terms, lambda node: exp.Paren(this=node))


def _in_groups(
    join: Callable[[Sequence[Node]], Node], terms: Sequence[Node], wrap: Callable[[Node], Node]
) -> Node:
    while len(terms) > _CHAIN:
        groups = batched(terms, _CHAIN)
        terms = [wrap(join(group)) if len(group) > 1 else group[0] for group in groups]
    return join(terms) if len(terms) > 1 else terms[0]


def aliased(outputs: Mapping[str, Node]) -> list[Node]:
    return [exp.Alias(this=node, alias=name(alias)) for alias, node in outputs.items()]


def subquery(query: Node, alias: str) -> Node:
    return exp.Subquery(this=query, alias=exp.TableAlias(this=name(alias)))


def lift_sources(query: exp.Select) -> None:
    """Where a user's table is wrapped more than once, move the layers to the query's WITH."""
    layers = [found for found in query.find_all(exp.Subquery) if found.alias == ROW]
    if len(layers) < 2:
        return
    lifted = []
    for number, layer in enumerate(reversed(layers)):
        alias = name(f"{ROW}_{number}")
        layer.replace(exp.Table(this=alias.copy(), alias=layer.args["alias"]))
        lifted.append(exp.CTE(this=layer.this, alias=exp.TableAlias(this=alias)))
    query.set("with_", exp.With(expressions=[*lifted, *query.ctes]))


def select(
    outputs: Sequence[Node],
    source: Node | None,
    *,
    where: Node | None = None,
    group_by: Sequence[Node] = (),
    limit: int | None = None,
) -> exp.Select:
    return exp.Select(
        expressions=list(outputs),
        from_=exp.From(this=source) if source else None,
        where=exp.Where(this=where) if where else None,
        group=exp.Group(expressions=list(group_by)) if group_by else None,
        limit=None if limit is None else exp.Limit(expression=number(limit)),
    )


def numbers(count: int, column_name: str, alias: str) -> Node:
    """A table of the numbers from 0 to `count` - 1. SQLite joins at most 500 SELECTs."""
    union: Node = select(aliased({column_name: number(0)}), None)
    for value in range(1, count):
        union = exp.Union(this=union, expression=select([number(value)], None), distinct=False)
    return subquery(union, alias)


def count_rows() -> Node:
    return exp.Count(this=exp.Star(), big_int=True)


def grouped(query: Node, keys: Collection[str], totals: Mapping[str, Node]) -> exp.Select:
    """The distinct values of some columns of a query, each with its `totals`."""
    outputs = [*map(column, keys), *aliased(totals)]
    return select(outputs, subquery(query, "grouped"), group_by=list(map(column, keys)))


def counted(query: Node, keys: Collection[str], count: str | None = None) -> exp.Select:
    """As `grouped`, with their rows or their total `count` as `n`."""
    rows = count_rows() if count is None else cast(exp.Sum(this=column(count)), "BIGINT")
    return grouped(query, keys, {"n": rows})
