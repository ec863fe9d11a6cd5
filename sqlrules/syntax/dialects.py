"""What sqlglot does not translate: the few places where dialects mean different things."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from sqlglot import exp
from sqlglot.dialects.dialect import Dialects

from sqlrules.errors import OptionError
from sqlrules.model.values import NUMBER
from sqlrules.syntax import flexible_typing, nodes, type_tests, written
from sqlrules.syntax.nodes import Node
from sqlrules.syntax.type_tests import Sort

# sqlglot reads these languages, but they have no SELECT for it to write.
NOT_SQL = ("dax", "prql", "tableau")

_OWN = "OWN_FUNCTION_"
_GREATEST_SKIPS_NULL = (
    *("duckdb", "postgres", "redshift", "materialize", "risingwave", "clickhouse"),
    *("spark", "spark2", "databricks", "tsql", "fabric", "druid"),
)

# These cut a longer name and carry on, where other dialects refuse it.
_LONGEST_BYTES = {"postgres": 63, "redshift": 127}


@dataclass(frozen=True)
class Dialect:
    """Templates are DuckDB SQL over `$x`. A function in lower case is the dialect's own."""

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
    # By type, where a plain CAST would guess or give NULL: a text as that type, or else an
    # error. `$complaint` starts a message that names the column.
    conversions: Mapping[str, str] = field(default_factory=dict, hash=False)
    # An expression that fails with the text as its message, where the engine can be made to.
    raises: str = ""
    # Whether any column can hold any value, so that every value read must be converted.
    flexible_typing: bool = False
    # For each sort of type that a query can ask about: whether a column has one.
    holds: Mapping[Sort, str] = field(default_factory=dict, hash=False)
    # How a query that cannot list a table's columns hides its own working columns: with
    # `* EXCEPT`, or else in a lateral subquery. With neither, they stay in the result.
    star_except: bool = False
    lateral: bool = False
    # Whether a subquery needs `OFFSET 0` to keep the planner from pasting its expressions into
    # each place that uses them.
    fences: bool = False
    # Whether `OFFSET '0'` is a fence too, and unlike that one lets several workers share the rows.
    parallel_fences: bool = False
    # A CASE of hundreds of branches, in a form that the engine can compile with its defaults.
    long_case: str = "$x"
    # Whether its parser overflows at about a dozen nested queries.
    shallow: bool = False
    # Whether a constant can be a list of thousands of structs, in which a row looks up its own.
    constant_lists: bool = False
    # Whether a row can take its number from a constant array, written `'{1,2}'`, in one step.
    number_arrays: bool = False
    # The case that the engine gives a name without quotes, where quoted names keep theirs.
    folds: str = ""
    # The dialect's own spelling of the types that sqlglot translates too narrowly or not at all.
    types: Mapping[str, str] = field(default_factory=dict, hash=False)

    @property
    def has_nan(self) -> bool:
        return self.without_nan != "$x"

    def apply(self, template: str, node: Node, **more: Node) -> Node:
        if template == "$x":
            return node
        filled = nodes.template(re.sub(r"\b(?=[a-z][a-z_]+\()", _OWN, template), x=node, **more)
        for call in filled.find_all(exp.Anonymous):
            call.set("this", call.name.removeprefix(_OWN))
        return filled

    def render(self, node: Node, *, pretty: bool = False) -> str:
        if self.name not in _GREATEST_SKIPS_NULL:
            # Our terms are never NULL, and sqlglot would guard each with all of the others.
            for call in node.find_all(exp.Greatest):
                call.set("ignore_nulls", False)
        if self.shallow and isinstance(node, exp.Select):
            nodes.lift_sources(node)
        return nodes.render(node, self.name, pretty=pretty)

    def fence(self, query: exp.Select) -> exp.Select:
        if self.fences:
            query.set("offset", exp.Offset(expression=nodes.number(0)))
        return query

    def in_any_order(self, query: Node) -> Node:
        """The query, free to run in parallel through its fences, which shuffles its rows."""
        for offset in query.find_all(exp.Offset) if self.parallel_fences else ():
            if offset.expression == nodes.number(0):
                offset.set("expression", nodes.string("0"))
        return query

    def folded(self, name: str) -> str:
        """The name that the engine takes this one for when it has no quotes."""
        if not self.folds:
            return name
        fold = str.upper if self.folds == "upper" else str.lower
        return "".join(fold(char) if char.isascii() else char for char in name)


_NAN_EQUALS_NAN = "NULLIF($x, CAST('NaN' AS DOUBLE))"
_NAN_DIFFERS = "CASE WHEN $x = $x THEN $x END"
_APPROXIMATE = "APPROX_COUNT_DISTINCT($x)"
_AT_UTC = "CAST(($x AT TIME ZONE 'UTC') AS TIMESTAMP)"
# Engines guess the order of day and month, and drop a time zone, so neither may get that far.
_ISO = "'^ *[0-9]{4}-[0-9]{2}-[0-9]{2}([ T][0-9:.]+Z?)? *$'"
_CONVERTED = ("DOUBLE", "FLOAT", "BOOLEAN", "DATE", "TIMESTAMP")
# A cast to a plain timestamp drops the offset.
_OFFSET = "':[0-9.]+ ?[+-][0-9:]+ *$'"
# EPOCH_US gives NULL for an infinity.
_DUCKDB_UTC = "COALESCE(MAKE_TIMESTAMP(EPOCH_US($x)), CAST($x AS TIMESTAMP))"


def _duckdb_conversion(type_name: str) -> str:
    value = f"TRY_CAST($x AS {type_name})"
    if type_name in ("DATE", "TIMESTAMP"):
        in_utc = _DUCKDB_UTC.replace("$x", "TRY_CAST($x AS TIMESTAMPTZ)")
        # It would take `01/02/03` for a day of the year 1.
        value = f"""CASE WHEN {written.PLAIN_MOMENT} THEN {value}
            WHEN REGEXP_MATCHES($x, {_OFFSET}) THEN CAST({in_utc} AS {type_name})
            WHEN REGEXP_MATCHES($x, '^ *([0-9]{{4}}|-?[Ii]nf)') THEN {value} END"""
    return f"COALESCE({value}, CASE WHEN $x IS NOT NULL THEN ERROR($complaint || $x) END)"


def _postgres_conversion(type_name: str) -> str:
    # Its own error quotes the text and names no column, so the complaint becomes that text.
    fitting = {
        "DOUBLE": f"({NUMBER}|[+-]?inf(inity)?|nan)",
        "BOOLEAN": "(t|true|y|yes|on|1|f|false|n|no|off|0)",
        "DATE": "([0-9]{4,}-[0-9]{2}-[0-9]{2}([ t][0-9:.]+z?)?( bc)?|-?infinity)",
    }[{"FLOAT": "DOUBLE", "TIMESTAMP": "DATE"}.get(type_name, type_name)]
    value = f"""CAST(CASE WHEN REGEXP_MATCHES(LOWER($x), '^ *{fitting} *$') THEN $x
        ELSE $complaint || $x END AS {type_name})"""
    if type_name not in ("DATE", "TIMESTAMP"):
        return value
    in_utc = _AT_UTC.replace("$x", "CAST($x AS TIMESTAMPTZ)")
    zoned = f"'^ *[0-9]{{4}}-.*{_OFFSET[1:]}"
    return (
        f"CASE WHEN REGEXP_MATCHES($x, {zoned}) THEN CAST({in_utc} AS {type_name}) ELSE {value} END"
    )


def _spark_conversion(type_name: str) -> str:
    # Outside ANSI mode a failed CAST is NULL.
    value = f"TRY_CAST($x AS {type_name})"
    if type_name in ("DATE", "TIMESTAMP"):
        value = f"CASE WHEN rlike($x, {_ISO}) THEN {value} END"
    return f"COALESCE({value}, CASE WHEN $x IS NOT NULL THEN raise_error($complaint || $x) END)"


_SPARK = {
    "without_nan": _NAN_EQUALS_NAN,
    "exact_text": "$x COLLATE UTF8_BINARY",
    # By way of the session's time zone, the hour that repeats in autumn would be ambiguous.
    "utc": "(CAST('1970-01-01' AS TIMESTAMP)"
    " + unix_micros($x) * make_dt_interval(0, 0, 0, 0.000001))",
    "distinct": _APPROXIMATE,
    "hash": "XXHASH64($x)",
    "raises": "raise_error($x)",
    "conversions": {name: _spark_conversion(name) for name in _CONVERTED},
    "holds": type_tests.SPARK,
    # Spark compiles a whole stage as one method, and runs out of memory. It has no generated code
    # for `array_sort`, so beside that it compiles each expression apart, and splits long ones.
    "long_case": "CASE WHEN element_at(array_sort(array(0)), 1) = 0 THEN $x END",
    "star_except": True,
}
_HIVE = {"without_nan": _NAN_EQUALS_NAN, "types": {"UUID": "STRING"}}
_LIKE_POSTGRES = {"without_nan": _NAN_EQUALS_NAN, "utc": _AT_UTC, "folds": "lower"}
_TRINO = {"without_nan": _NAN_DIFFERS, "utc": _AT_UTC, "lateral": True}
_TSQL = {
    "exact_text": "$x COLLATE Latin1_General_100_BIN2",
    "utc": _AT_UTC,
    "lateral": True,
    "types": {"TEXT": "NVARCHAR(MAX)"},
}
_DATETIME = {"TIMESTAMPNTZ": "DATETIME(6)", "TIMESTAMPTZ": "DATETIME(6)", "UUID": "CHAR(36)"}
_TIMESTAMP = {"TIMESTAMPNTZ": "TIMESTAMP", "TIMESTAMPTZ": "TIMESTAMP", "UUID": "VARCHAR"}
_TRAITS: dict[str, dict[str, Any]] = {
    "duckdb": {
        "conversions": {name: _duckdb_conversion(name) for name in _CONVERTED},
        "holds": type_tests.DUCKDB,
        "without_nan": _NAN_EQUALS_NAN,
        "exact_text": '$x COLLATE "binary"',
        "utc": _DUCKDB_UTC,
        "distinct": _APPROXIMATE,
        "hash": "MD5_NUMBER_LOWER($x)",
        "raises": "ERROR($x)",
        "constant_lists": True,
        "star_except": True,
    },
    "postgres": {
        **_LIKE_POSTGRES,
        "exact_text": '$x COLLATE "C"',
        "number_or_null": f"CASE WHEN REGEXP_MATCHES($x, '^{NUMBER}$') THEN CAST($x AS DOUBLE) END",
        "hash": "HASHTEXTEXTENDED($x, 0)",
        "raises": "CAST($x AS INTEGER)",
        "conversions": {name: _postgres_conversion(name) for name in _CONVERTED},
        "holds": type_tests.POSTGRES,
        "number_arrays": True,
        "lateral": True,
        "fences": True,
        # 0 needs a cast to BIGINT, so it is no constant yet when the planner rules workers out.
        "parallel_fences": True,
    },
    "sqlite": {
        "exact_text": '$x COLLATE "binary"',
        "number_or_null": "CASE WHEN CAST($x AS NUM) = $x THEN CAST($x AS NUM) END",
        "hash": "SQLRULES_HASH($x)",
        "raises": "json_extract('0', $x)",
        "conversions": flexible_typing.CONVERSIONS,
        "holds": type_tests.SQLITE,
        "flexible_typing": True,
        "shallow": True,
        "fences": True,
    },
    "spark": _SPARK,
    "databricks": _SPARK,
    "spark2": _HIVE,
    "hive": {**_HIVE, "without_nan": _NAN_DIFFERS},
    "clickhouse": {
        "without_nan": _NAN_DIFFERS,
        "star_except": True,
        "types": dict.fromkeys(("TIMESTAMPNTZ", "TIMESTAMPTZ"), "DateTime64(6, 'UTC')")
        | {"DATE": "Date32"},
    },
    "bigquery": {"without_nan": _NAN_DIFFERS, "exact_text": "collate($x, '')", "star_except": True},
    "snowflake": {
        "without_nan": _NAN_EQUALS_NAN,
        "exact_text": "collate($x, 'utf8')",
        "utc": "CAST(convert_timezone('UTC', $x) AS TIMESTAMP)",
        "star_except": True,
        "folds": "upper",
    },
    "redshift": {
        **_LIKE_POSTGRES,
        "exact_text": "collate($x, 'case_sensitive')",
        "star_except": True,
        "types": {"UUID": "VARCHAR"},
    },
    "materialize": {**_LIKE_POSTGRES, "lateral": True},
    "risingwave": {**_LIKE_POSTGRES, "types": {"UUID": "VARCHAR"}},
    "trino": {**_TRINO, "types": {"TIMESTAMPNTZ": "TIMESTAMP(6)"}},
    "presto": _TRINO,
    "athena": _TRINO,
    "dune": _TRINO,
    "mysql": {"exact_text": "$x COLLATE utf8mb4_0900_bin", "lateral": True, "types": _DATETIME},
    "doris": {"star_except": True, "types": _DATETIME},
    "starrocks": {"types": {"UUID": "STRING"}},
    "tsql": _TSQL,
    "fabric": {**_TSQL, "exact_text": "$x COLLATE Latin1_General_100_BIN2_UTF8", "types": {}},
    "oracle": {
        "without_nan": _NAN_EQUALS_NAN,
        "exact_text": '$x COLLATE "BINARY"',
        "utc": "sys_extract_utc($x)",
        "lateral": True,
        "folds": "upper",
        "types": dict.fromkeys(("TEXT", "UUID"), "VARCHAR2(4000)") | {"DOUBLE": "BINARY_DOUBLE"},
    },
    "exasol": {"folds": "upper", "types": {"UUID": "CHAR(36)"}},
    "teradata": {
        "types": {"TEXT": "VARCHAR(4000)", "UUID": "CHAR(36)", "TIMESTAMPNTZ": "TIMESTAMP"}
        | {"BOOLEAN": "BYTEINT"}
    },
    "dremio": {"types": _TIMESTAMP},
    "drill": {"types": _TIMESTAMP},
    "druid": {"types": _TIMESTAMP | {"TEXT": "VARCHAR"}},
}


def check_lengths(names: Iterable[str], dialect: str, fix: str) -> None:
    """Refuse a name that the dialect would not keep whole."""
    longest = _LONGEST_BYTES.get(dialect)
    for name in names:
        if longest and len(name.encode()) > longest:
            raise OptionError(f"{dialect} would cut the name {name!r} to {longest} bytes; {fix}")


def sql_dialects() -> list[str]:
    return sorted(d.value for d in Dialects if d.value and d.value not in NOT_SQL)


@cache
def dialect_named(name: str) -> Dialect:
    name = {"postgresql": "postgres"}.get(name.lower(), name.lower())
    if name not in sql_dialects():
        fault = f"{name} is not SQL" if name in NOT_SQL else f"unknown dialect {name!r}"
        raise OptionError(f"{fault}; choose from {', '.join(sql_dialects())}")
    return Dialect(name, **_TRAITS.get(name, {}))
