"""The words that cannot name a column without quotes."""

from functools import cache

from sqlglot import Dialect

# The tests check these against the engines' own lists of keywords.
_TESTED = ("duckdb", "postgres", "sqlite", "spark", "clickhouse")
_IN_THOSE = """
    add all alter analyse analyze and anti any array as asc asof asymmetric at authorization
    autoincrement between binary both by case cast check collate collation column columns commit
    concurrently constraint create cross current_catalog current_date current_path current_role
    current_schema current_time current_timestamp current_user default deferrable delete desc
    describe distinct do drop else end escape except exists false fetch for foreign freeze from full
    generated glob grant group having ilike in index inf infinity initially inner insert intersect
    interval into is isnull join lambda lateral leading left like limit localtime localtimestamp map
    nan natural not nothing notnull null offset on only or order outer overlaps pivot pivot_longer
    pivot_wider placing positional primary qualify raise references returning right select semi
    session_user set show similar some struct summarize symmetric system_user table tablesample then
    to top trailing transaction true try_cast tuple union unique unpack unpivot update user using
    values variadic verbose when where window with
"""
# Standard SQL's, and vendors' own, as far as a column might be called so.
_ELSEWHERE = """
    abs access account activity admin after alias audit average avg backup before begin bigint bit
    blob boolean break browse bulk byte bytes call cascade cd char character checkpoint class close
    cluster cm column_value comment compress compute condition conf connect connection contains
    continue convert corr count cs ct cube current cursor cv cycle data database date day dec
    decimal declare degrees deny disk distributed double dump dynamic each element empty enabled eq
    error exchange exclusive exec execute exit exp extended external extract file filter first float
    floor following format found free function ge get global goto grouping gt hash help hold hour
    identified identity if immediate import increment indicator initial input int integer issue key
    kill language large last le length less level lineno ln load local lock log long lower lt macro
    match max maximum member merge method min minimum minus minute mod mode modify module month more
    national ne new next no none number numeric object of off offline old one online open option
    organization out output over parameter partition password pattern per percent percentile period
    permanent plan portion position power precision preceding print prior private privileges proc
    procedure profile public quantile random range rank raw read real reduce ref regexp release
    rename replace resource restore restrict result return returns revoke rights rlike role rollback
    rollup row rowcount rowid rownum rows rule running sample save schema scope search second sel
    sensitive session share size skew smallint ss start state static statistics successful sum
    summary synonym sysdate system systimestamp temporary threshold time timestamp title trace
    trigger truncate type uc uid unknown until upper use validate value varchar view wait whenever
    while within without work write year zone
"""


@cache
def reserved_words(dialect: str) -> frozenset[str]:
    """In lower case. Where we cannot ask the engine, it errs towards too many."""
    words = _IN_THOSE.split()
    if dialect not in _TESTED:
        words += [*_ELSEWHERE.split(), *Dialect.get_or_raise(dialect).generator().RESERVED_KEYWORDS]
    return frozenset(map(str.lower, words))
