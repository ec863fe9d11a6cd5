"""Large models: the lookups that classify runs against the CASE expressions that export writes."""

import random

import pytest
from making import condition, make_model

TYPES = {"narrow": "INTEGER", "wide": "BIGINT", "real": "DOUBLE", "word": "VARCHAR"}


def random_condition(choose, name):
    if name == "word":
        words = choose.sample(["it's", "a,b", "NULL", *map(str, range(60))], choose.randint(1, 3))
        operator = choose.choice(["=", "<>"])
        return condition(name, *(part for word in words for part in (operator, word)))
    scale = {"narrow": 1, "wide": 1000, "real": 0.1}[name]
    low, high = sorted(choose.randrange(-100, 100) / 2 * scale for _ in range(2))
    lower, upper = (choose.choice([">", ">="]), low), (choose.choice(["<", "<="]), high)
    return condition(name, *choose.choice([lower, upper, lower + upper, ("=", low)]))


# 1,054 rules fill one table of bits.
@pytest.mark.parametrize(("count", "length"), [(150, 4), (1150, 6)])
def test_they_agree(con, count, length):
    choose = random.Random(count)
    rules = [
        (
            choose.choice("abc"),
            [random_condition(choose, name) for name in choose.choices([*TYPES], k=length)],
            choose.randint(1, 500),
        )
        for _ in range(count)
    ]
    model = make_model(TYPES, [*"abc"], rules)
    con.execute("""
        CREATE TABLE t AS SELECT
            if(i % 5 = 0, NULL, (i * 7 % 121 - 60)::INTEGER) AS narrow,
            if(i % 7 = 0, NULL, (i * 11 % 241 - 120) * 500 + [0, 0, 1, -1][1 + i % 4]) AS wide,
            if(i % 3 = 0, 'NaN'::DOUBLE, (i * 13 % 241 - 120) / 2 * 0.1e0) AS real,
            [NULL, 'it''s', 'a,b', 'NULL', (i % 70)::TEXT, (i % 50)::TEXT][1 + i // 3 % 6] AS word,
            'a' AS y
        FROM range(3000) AS numbers(i)""")
    found = model.classify(con, "t", supports=True)
    assert "LIST_EXTRACT" in found.sql_query().upper()
    expected = con.sql(model.to_sql("t", supports=True)).select("* EXCLUDE (real)").fetchall()
    assert found.select("* EXCLUDE (real)").fetchall() == expected
    assert {row[6] for row in expected} == {"complete", "partial", "none"}

    model.save(con, "m")
    macro = con.sql("SELECT * EXCLUDE (real) FROM sqlrules.classify_m('t')").fetchall()
    assert macro == [row[:-3] for row in expected]
    counted = model.evaluate(con, "t").rules
    stored = "SELECT rule_id, predicate FROM sqlrules.rules WHERE rule_id % 37 = 0"
    for rule_id, predicate in con.sql(stored).fetchall():
        size = con.sql(f"SELECT count(*) FROM t WHERE {predicate}").fetchall()
        assert size == [(counted[rule_id - 1].domain_size,)]
