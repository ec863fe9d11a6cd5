"""Conditions on the type of a column, for queries that are written before their table is known.

These are templates for `Dialect.holds`.
"""

from enum import Enum, auto


class Sort(Enum):
    """A set of column types."""

    NUMBER = auto()
    FLOAT32 = auto()
    DOUBLE = auto()
    BOOLEAN = auto()
    MOMENT = auto()  # a date or a timestamp
    ZONED = auto()  # a timestamp with a time zone
    CLOCK = auto()  # a time of day
    UUID = auto()
    TEXT = auto()


def _named(pattern: str, match: str = "REGEXP_MATCHES") -> str:
    return f"{match}(typeof($x), '^({pattern})$')"


def _registered(*names: str) -> str:
    # Comparing the names as text would look one up for each row.
    types = ", ".join(f"CAST('{name}' AS regtype)" for name in names)
    return f"pg_typeof($x) IN ({types})"


DUCKDB = {
    Sort.NUMBER: _named("[A-Z]*INT|U?INTEGER|FLOAT|DOUBLE|DECIMAL[(0-9,)]+"),
    Sort.FLOAT32: "typeof($x) = 'FLOAT'",
    Sort.DOUBLE: "typeof($x) = 'DOUBLE'",
    Sort.BOOLEAN: "typeof($x) = 'BOOLEAN'",
    Sort.MOMENT: _named("DATE|TIMESTAMP[A-Z_ ]*"),
    Sort.ZONED: "typeof($x) = 'TIMESTAMP WITH TIME ZONE'",
    Sort.CLOCK: "typeof($x) = 'TIME'",
    Sort.UUID: "typeof($x) = 'UUID'",
    Sort.TEXT: _named("VARCHAR|ENUM.*"),
}
POSTGRES = {
    Sort.NUMBER: _registered("int2", "int4", "int8", "float4", "float8", "numeric"),
    Sort.FLOAT32: _registered("float4"),
    Sort.DOUBLE: _registered("float8"),
    Sort.BOOLEAN: _registered("bool"),
    Sort.MOMENT: _registered("date", "timestamp", "timestamptz"),
    Sort.ZONED: _registered("timestamptz"),
    Sort.CLOCK: _registered("time"),
    Sort.UUID: _registered("uuid"),
    Sort.TEXT: _registered("text", "varchar", "bpchar"),
}
SPARK = {
    Sort.NUMBER: _named("[a-z]*int|float|double|decimal[(0-9,)]+", "rlike"),
    Sort.FLOAT32: "typeof($x) = 'float'",
    Sort.DOUBLE: "typeof($x) = 'double'",
    Sort.BOOLEAN: "typeof($x) = 'boolean'",
    Sort.MOMENT: "typeof($x) IN ('date', 'timestamp', 'timestamp_ntz')",
    Sort.ZONED: "typeof($x) = 'timestamp'",
    Sort.TEXT: "typeof($x) = 'string'",
}
# Here the type is each value's own. Booleans are numbers, and dates are text.
SQLITE = {Sort.NUMBER: "typeof($x) IN ('integer', 'real')"}
