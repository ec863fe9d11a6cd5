"""SQLite lets any column hold any value, so each is checked as it is read.

These are templates for `Dialect.conversions`. They use only what SQLite has built in, so that
views and exported queries keep the checks.
"""

# Text that stands for no value. The sqlite3 shell imports an empty cell as ''.
IS_MISSING = "trim($x) IN ('', '?', 'NaN', 'nan')"
# Moving by no days turns 30 February into March, so that it differs from what was written.
IS_DATE = "date($x, '+0 days') = $x"
IS_TIMESTAMP = f"{IS_DATE.replace('$x', 'substr($x, 1, 10)')} AND datetime($x) IS NOT NULL"
TRUE, FALSE = "'1', '1.0', 'true', 't', 'yes'", "'0', '0.0', 'false', 'f', 'no'"

# A query has no RAISE, but the error for a bad JSON path repeats the path.
_OR_FAIL = f"WHEN NOT {IS_MISSING} THEN json_extract('0', $complaint || $x)"

# The comparison converts text only where all of it is a number. A bare CAST takes 'abc' for 0.
_NUMBER = f"CASE WHEN CAST($x AS NUM) = $x THEN CAST($x AS NUM) {_OR_FAIL} END"

# As Python writes it, so that text order is time order. `datetime` would round the fraction.
_ZONE = "ltrim(substr($x, 21), '0123456789')"
_FRACTION = f"substr(substr($x, 20, length($x) - 19 - length({_ZONE})) || '000000', 1, 7)"
_TIMESTAMP = f"""CASE WHEN substr($x, 20, 1) = '.'
    THEN datetime(substr($x, 1, 19) || {_ZONE}) || replace({_FRACTION}, '.000000', '')
    ELSE datetime($x) END"""

CONVERSIONS = {
    "DOUBLE": _NUMBER,
    "FLOAT": _NUMBER,
    "BOOLEAN": f"CASE WHEN lower($x) IN ({TRUE}) THEN 1 WHEN lower($x) IN ({FALSE}) THEN 0"
    f" {_OR_FAIL} END",
    "DATE": f"CASE WHEN {IS_TIMESTAMP} THEN date($x) {_OR_FAIL} END",
    "TIMESTAMP": f"CASE WHEN {IS_TIMESTAMP} THEN {_TIMESTAMP} {_OR_FAIL} END",
}
