"""Sets of many values, which DuckDB would test slowly or by a join that shuffles the rows."""

import pytest
from making import condition, make_model, with_stand_ins

from sqlrules.model import StandIn

pytestmark = [
    pytest.mark.usefixtures("lowering"),
    pytest.mark.filterwarnings("ignore::sqlrules.errors.SqlRulesWarning"),
]

AWKWARD = ["", "|", "|;~^\x1f", "it's", "É", "é", "\U0001f600", "\uffff", "Z"]


def set_model(type_name, operator, values, seen):
    test = condition("x", *(part for value in values for part in (operator, value)))
    model = make_model({"x": type_name}, [*"ab"], [("a", [test], 1, 1, 2)], "weighted", {"b": 1})
    return with_stand_ins(model, x=StandIn(seen[0], for_missing=False, seen=tuple(sorted(seen))))


@pytest.mark.parametrize("operator", ["=", "<>"])
@pytest.mark.parametrize("size", [5, 33, 1500])
@pytest.mark.parametrize("type_name", ["VARCHAR", "INTEGER"])
def test_each_value_is_found(con, type_name, size, operator):
    values = [(i - size) * 999 for i in range(3 * size)]
    if type_name == "VARCHAR":
        values = [*AWKWARD, *map(str, values)][: 3 * size]
    chosen, unseen = {*values[::3]}, {*values[2::3]}
    model = set_model(type_name, operator, values[::3], [v for v in values if v not in unseen])
    collation = "COLLATE NOCASE" if type_name == "VARCHAR" else ""
    con.execute(f"CREATE TABLE t (x {type_name} {collation})")
    con.execute("INSERT INTO t SELECT unnest(?)", [[*values, None]])
    matches = [(v in chosen or v in unseen) == (operator == "=") for v in values]
    expected = [("a" if m else "b", v in unseen) for v, m in zip(values, matches, strict=True)]
    model.save(con, "m")
    macro = con.sql("FROM sqlrules.classify_m('t')")
    for rows in (model.classify(con, "t"), macro, con.sql(model.to_sql("t"))):
        found = rows.select("prediction, match_kind = 'imputed'").fetchall()
        assert found == [*expected, ("b", False)]


@pytest.mark.parametrize("size", [5, 20, 1000])
def test_no_join_and_no_long_scan(con, size):
    values = [f"v{i}" for i in range(2 * size)]
    con.execute("CREATE TABLE t AS SELECT 'v' || i AS x FROM range(50) AS numbers(i)")
    rows = set_model("VARCHAR", "=", values[::2], values).classify(con, "t", rule_ids=True)
    assert "JOIN" not in rows.explain().upper()
    assert "ENUM" not in rows.sql_query()
    assert " IN (" not in rows.sql_query()
