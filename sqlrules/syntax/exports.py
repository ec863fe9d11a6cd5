"""What a query needs in order to run on an engine that we have no connection to."""

import re
from collections.abc import Callable, Mapping, Sequence
from itertools import batched

from sqlglot import exp

from sqlrules.syntax import nodes
from sqlrules.syntax.dialects import Dialect, check_lengths
from sqlrules.syntax.nodes import Node

# Selects outputs, given a source and the columns to keep: all of them if that is None.
type Selector = Callable[[Mapping[str, Node], Node | None, Mapping[str, Node] | None], exp.Select]

_ANSWERS = "sqlrules_answers"
_JSON_ITEMS = 100  # SQLite's functions take at most 127 arguments

# A large model needs these, and one SELECT cannot set them for itself.
_SPARK_SETTING = "SET spark.sql.codegen.wholeStage = false, or generating its code exhausts memory"
_SETTINGS = {
    "postgres": "SET jit = off, or compiling it takes longer than running it",
    "spark": _SPARK_SETTING,
    "spark2": _SPARK_SETTING,
    "databricks": _SPARK_SETTING,
    "clickhouse": "raise max_query_size and max_ast_elements to fit it",
}
_NEEDS = {
    "spark": "Needs Spark 4 or later; the spark2 dialect is for earlier versions.",
    "mysql": "Needs MySQL 8.0.17 or later, and a utf8mb4 connection.",
    "oracle": "Needs Oracle 23 or later, for BOOLEAN.",
    "tsql": "Needs SQL Server 2022 or later, for GREATEST. Text compares without trailing spaces.",
    "teradata": "Text must be CASESPECIFIC, as it is in ANSI mode.",
}


def requirements(dialect: Dialect, *, is_list: bool) -> list[str]:
    """What the reader of an export must know about their engine."""
    lines = [_NEEDS[dialect.name]] if dialect.name in _NEEDS else []
    # Spark's `long_case` does for a list what the setting would.
    if dialect.name in _SETTINGS and not (is_list and dialect.long_case != "$x"):
        lines.append(f"With hundreds of rules, first {_SETTINGS[dialect.name]}.")
    return lines


def engine_name(name: str) -> str:
    """Where names fold to upper case, a plain lower-case one was probably made without quotes."""
    return name.upper() if re.fullmatch("[a-z_][a-z0-9_$]*", name) else name


def hides_working_columns(dialect: Dialect) -> bool:
    return dialect.name == "sqlite" or dialect.lateral or dialect.star_except


def add_columns(
    source: Node, outputs: Mapping[str, Node], select: Selector, dialect: Dialect
) -> exp.Select:
    """All the columns of `source`, whose names are not known, and then `outputs`."""
    check_lengths(outputs, dialect.name, "shorten --prefix")
    if dialect.name == "sqlite":
        return _through_json(source, outputs, select, dialect)
    if dialect.lateral:
        row = nodes.subquery(select(outputs, None, {}), _ANSWERS)
        return _beside(source, [nodes.column(name, _ANSWERS) for name in outputs], row, dialect)
    query = select(outputs, source, None)
    # Standard SQL allows no bare `*` beside other columns.
    for layer in () if dialect.star_except else list(query.find_all(exp.Select)):
        alias = nodes.name(layer.args["from_"].this.alias_or_name)
        layer.expressions[0].replace(exp.Column(this=exp.Star(), table=alias))
    return query


def _beside(source: Node, answers: Sequence[Node], row: Node, dialect: Dialect) -> exp.Select:
    query = nodes.select(
        [exp.Column(this=exp.Star(), table=nodes.name(nodes.ROW)), *answers], source
    )
    if dialect.name in ("tsql", "fabric"):
        join = exp.Join(this=exp.Lateral(this=row, cross_apply=True))
    else:
        join = exp.Join(this=exp.Lateral(this=row) if dialect.lateral else row, kind="CROSS")
    query.set("joins", [join])
    return query


def _through_json(
    source: Node, outputs: Mapping[str, Node], select: Selector, dialect: Dialect
) -> exp.Select:
    """SQLite's only lateral join is a table-valued function, so the answers pass through one."""

    def exact(cast: Node) -> Node:
        # JSON would round a real number to 15 digits.
        real = cast.args["to"].is_type(*exp.DataType.REAL_TYPES)
        return nodes.call("JSON", nodes.call("LOWER", nodes.call("QUOTE", cast))) if real else cast

    items = list(map(exact, outputs.values()))
    groups = [nodes.call("JSON_ARRAY", *batch) for batch in batched(items, _JSON_ITEMS)]
    packed = nodes.call("JSON_ARRAY", nodes.call("JSON_ARRAY", *groups))
    row = exp.Subquery(this=select({"answers": packed}, None, {}))
    each = exp.Table(
        this=nodes.call("JSON_EACH", row), alias=exp.TableAlias(this=nodes.name(_ANSWERS))
    )
    places = ("$[{}][{}]".format(*divmod(index, _JSON_ITEMS)) for index in range(len(items)))
    unpacked = {
        name: nodes.call("JSON_EXTRACT", nodes.column("value", _ANSWERS), nodes.string(place))
        for name, place in zip(outputs, places, strict=True)
    }
    return _beside(source, nodes.aliased(unpacked), each, dialect)


def respell(query: Node, dialect: Dialect) -> None:
    """Mend the types and constants that sqlglot would write in a way that the engine lacks."""
    for cast in list(query.find_all(exp.Cast)) if dialect.types else ():
        if spelling := dialect.types.get(cast.to.this.name):
            cast.set("to", exp.DataType(this=exp.DType.USERDEFINED, kind=spelling))
    if dialect.name in ("tsql", "fabric", "teradata"):
        # They have no TRUE, and a comparison cannot stand in for it as a value.
        for truth in list(query.find_all(exp.Boolean)):
            truth.replace(nodes.number(int(truth.this)))
    if dialect.name == "tsql":
        # Without N, a character outside the database's code page becomes a question mark.
        for text in [node for node in query.find_all(exp.Literal) if not node.name.isascii()]:
            text.replace(exp.National(this=text.name))
