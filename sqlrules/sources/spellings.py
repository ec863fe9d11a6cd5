"""SQL that turns a cell's text into a value, shared by the survey and by the final reading."""

from sqlrules.sources.cells import text_literal
from sqlrules.syntax.written import ABSENT

# Thousands separators that no locale uses as a decimal mark, for a character class.
GAPS = " \N{NO-BREAK SPACE}\N{NARROW NO-BREAK SPACE}\N{THIN SPACE}\u2019''"
ZONE = r"(Z|[+-]\d\d(:?\d\d)?| UTC)"
# A number as a program prints it, so that a double gives the same text back: at most 17 digits.
_POSITIVE = (
    r"[1-9]\d{0,14}(\.0)?",
    r"0\.0|0\.0*[1-9](\d{0,15}[1-9])?",
    *(rf"[1-9]\d{{{n}}}\.\d{{0,{15 - n}}}[1-9]" for n in range(15)),
    r"[1-9](\.\d{1,16})?e[+-]\d\d",
)
SHORTEST = f"0|-?({'|'.join(_POSITIVE)})"

_TIME = r" \d\d?:\d\d(:\d\d)?( ?[AaPp][Mm])?$"
_CLOCKS = "['%H:%M', '%H:%M:%S', '%I:%M %p', '%I:%M:%S %p', '%I:%M%p', '%I:%M:%S%p']"
# A two-digit year comes first, since %Y would take `20` for the year 20.
DAY_FIRST = ("%d/%m/%y", "%d/%m/%Y", "%d-%m-%Y")
MONTH_FIRST = ("%m/%d/%y", "%m/%d/%Y", "%m-%d-%Y")
UNMISTAKABLE = (
    *("%d.%m.%y", "%d.%m.%Y", "%Y/%m/%d", "%Y.%m.%d", "%Y-%m-%d"),
    *("%d %b %y", "%d %b %Y", "%d %B %Y", "%d-%b-%y", "%d-%b-%Y", "%d-%B-%Y"),
    *("%b %d, %Y", "%B %d, %Y", "%b %d %Y", "%B %d %Y"),
)


def given(cell: str) -> str:
    """NULL in place of anything that stands for a missing number, date or boolean."""
    return f"CASE WHEN lower({cell}) NOT IN ('', '?', '*', '-', {ABSENT}) THEN {cell} END"


def plain_number(cell: str, decimal: str) -> str:
    thousands = "," if decimal == "." else "."
    return f"replace(regexp_replace({cell}, '[{thousands}{GAPS}]', '', 'g'), ',', '.')"


def moment(cell: str, days: tuple[str, ...]) -> str:
    # Each pattern that fails costs time, so the day and the time of day are tried apart.
    day = f"try_strptime(regexp_replace({cell}, '{_TIME}', ''), {list(days)})"
    clock = f"try_strptime(regexp_extract({cell}, '{_TIME}')[2:], {_CLOCKS})"
    time = f"CASE WHEN contains({cell}, ':') THEN CAST({clock} AS TIME) ELSE TIME '00:00:00' END"
    return f"(CAST({day} AS DATE) + {time})"


def formatted_moment(cell: str, pattern: str) -> str:
    parsed = f"try_strptime({cell}, {text_literal(pattern)})"
    return _utc(parsed) if "%z" in pattern.lower() else parsed


def iso_moment(cell: str, *, zoned: bool) -> str:
    """A time with an offset becomes UTC, so that the session's time zone plays no part."""
    naive = f"try_cast({cell} AS TIMESTAMP)"
    if not zoned:
        return naive
    aware = _utc(f"try_cast({cell} AS TIMESTAMPTZ)")
    return f"CASE WHEN regexp_full_match({cell}, '.*:.*{ZONE}') THEN {aware} ELSE {naive} END"


def or_infinite_moment(cell: str, finite: str) -> str:
    return (
        f"CASE WHEN {cell} ILIKE '-inf%' THEN TIMESTAMP '-infinity' "
        f"WHEN {cell} ILIKE '%inf%' THEN TIMESTAMP 'infinity' ELSE {finite} END"
    )


def _utc(aware: str) -> str:
    return f"make_timestamp(epoch_us({aware}))"
