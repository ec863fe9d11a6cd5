"""What sqlglot does not translate: the few places where dialects mean different things."""

from dataclasses import dataclass
from functools import cache

from sqlglot import exp
from sqlglot.dialects.dialect import Dialects

from sqlrules.errors import OptionError
from sqlrules.model.values import NUMBER
from sqlrules.syntax import nodes
from sqlrules.syntax.nodes import Node


@dataclass(frozen=True)
class Dialect:
    """Each `str` field but `name` is a template over `$x`, for `nodes.template`."""

    name: str
    # A double, with NaN as NULL. Most engines put NaN above every number.
    without_nan: str = "$x"
    # Text that compares by code point, whatever the column's collation.
    exact_text: str = "$x"
    # The number that a text spells, or NULL.
    number_or_null: str = "TRY_CAST($x AS DOUBLE)"
    # A timestamp with a time zone, as naive UTC.
    utc: str = "CAST($x AS TIMESTAMP)"
    # An estimate of the number of distinct values that does not depend on row order.
    distinct: str = "COUNT(DISTINCT $x)"
    # A 64-bit hash of a text. Only learning and folds need it, so only engines have one.
    hash: str = ""
    # How a query that cannot list a table's columns hides its own working columns: with
    # `* EXCEPT`, or else in a lateral subquery. With neither, they stay in the result.
    star_except: bool = False
    lateral: bool = False
    # Whether a subquery needs `OFFSET 0` to keep the planner from pasting its expressions into
    # each place that uses them.
    fences: bool = False

    def apply(self, template: str, node: Node) -> Node:
        return node if template == "$x" else nodes.template(template, x=node)

    def render(self, node: Node, *, pretty: bool = False) -> str:
        return nodes.render(node, self.name, pretty=pretty)

    def fence(self, query: exp.Select) -> exp.Select:
        if self.fences:
            query.set("offset", exp.Offset(expression=nodes.number(0)))
        return query


_NAN_EQUALS_NAN = "NULLIF($x, CAST('NaN' AS DOUBLE))"
_NAN_DIFFERS = "CASE WHEN $x = $x THEN $x END"
_APPROXIMATE = "APPROX_COUNT_DISTINCT($x)"
_SPARK = {
    "without_nan": _NAN_EQUALS_NAN,
    "exact_text": "$x COLLATE UTF8_BINARY",
    "utc": "TO_UTC_TIMESTAMP($x, CURRENT_TIMEZONE())",
    "distinct": _APPROXIMATE,
    "hash": "XXHASH64($x)",
    "star_except": True,
}
_TRAITS: dict[str, dict[str, object]] = {
    "duckdb": {
        "without_nan": _NAN_EQUALS_NAN,
        "exact_text": '$x COLLATE "binary"',
        "utc": "MAKE_TIMESTAMP(EPOCH_US($x))",
        "distinct": _APPROXIMATE,
        "hash": "MD5_NUMBER_LOWER($x)",
        "star_except": True,
    },
    "postgres": {
        "without_nan": _NAN_EQUALS_NAN,
        "exact_text": '$x COLLATE "C"',
        "number_or_null": f"CASE WHEN REGEXP_MATCHES($x, '^{NUMBER}$') THEN CAST($x AS DOUBLE) END",
        "utc": "($x AT TIME ZONE 'UTC')",
        "hash": "HASHTEXTEXTENDED($x, 0)",
        "lateral": True,
        "fences": True,
    },
    "sqlite": {
        "exact_text": '$x COLLATE "binary"',
        "number_or_null": "CASE WHEN CAST($x AS DOUBLE) = $x THEN CAST($x AS DOUBLE) END",
        "hash": "SQLRULES_HASH($x)",
        "fences": True,
    },
    "spark": _SPARK,
    "databricks": _SPARK,
    "clickhouse": {"without_nan": _NAN_DIFFERS, "star_except": True},
    "bigquery": {"without_nan": _NAN_DIFFERS, "star_except": True},
    "snowflake": {"without_nan": _NAN_EQUALS_NAN, "star_except": True},
    "redshift": {"without_nan": _NAN_EQUALS_NAN, "star_except": True},
    "trino": {"without_nan": _NAN_DIFFERS, "lateral": True},
    "presto": {"without_nan": _NAN_DIFFERS, "lateral": True},
    "athena": {"without_nan": _NAN_DIFFERS, "lateral": True},
    "mysql": {"exact_text": "$x COLLATE utf8mb4_bin", "lateral": True},
}


@cache
def dialect_named(name: str) -> Dialect:
    known = sorted(dialect.value for dialect in Dialects if dialect.value)
    name = {"postgresql": "postgres"}.get(name.lower(), name.lower())
    if name not in known:
        raise OptionError(f"unknown dialect {name!r}; choose from {', '.join(known)}")
    return Dialect(name, **_TRAITS.get(name, {}))  # type: ignore[arg-type]
