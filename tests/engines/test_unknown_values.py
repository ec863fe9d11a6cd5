"""Stand-ins and `unknown` on each engine, in its own queries, its views and its exports."""

import json
from dataclasses import replace
from functools import cache

import pytest
import sqlglot
from engines.databases import setting
from engines.samples import (
    ALL_ANSWERS,
    AWKWARD,
    TRAIN,
    UNSEEN,
    WORDS,
    assert_same_answers,
    classified,
    reference,
)
from making import condition, loan_model, make_model, with_stand_ins

from sqlrules.errors import InputError
from sqlrules.model import Kind, StandIn
from sqlrules.model.values import from_engine
from sqlrules.syntax.dialects import sql_dialects

pytestmark = pytest.mark.filterwarnings("ignore::sqlrules.errors.SqlRulesWarning")

LOANS = {"id": "INTEGER", "amount": "DOUBLE", "owner": "VARCHAR", "y": "VARCHAR"}


@cache
def model_of_every_type():
    """A rule for each column, which its stand-in meets. Half of the words are unseen."""
    types = dict(list(AWKWARD.items())[1:-1])
    model = make_model(types, [*"ab"], [], "weighted", {"b": 300})
    rules, stand_ins = [], {}
    for place, attribute in enumerate(model.attributes, 1):
        cell = next(row[place] for row in TRAIN if row[place] and row[place] == row[place])
        value, ordered = from_engine(cell, attribute.kind), attribute.kind.is_ordered
        seen = sorted({value, *WORDS[::2]}) if attribute.kind is Kind.TEXT else []
        seen = [False, True] if attribute.kind is Kind.BOOLEAN else seen
        stand_ins[attribute.name] = StandIn(value, seen=tuple(seen))
        rules.append(
            ("a", [condition(attribute.name, "<=" if ordered else "=", value)], 1, 1, 2**place)
        )
    model = replace(model, rules=make_model(types, [*"ab"], rules).rules)
    return with_stand_ins(model, **stand_ins)


@pytest.mark.parametrize("unknown", ["typical", "null"])
def test_the_answers_are_duckdbs(database, unknown):
    model, options = model_of_every_type(), ALL_ANSWERS | {"unknown": unknown}
    database.create("unseen", AWKWARD, UNSEEN)
    expected = classified(model, reference(), "unseen", **options)
    assert 100 < sum(row["match_kind"] in ("imputed", "unknown") for row in expected) < 380
    assert_same_answers(database.run(model.to_sql("unseen", database.name, **options)), expected)
    model.classify(database.connection, "unseen", view="v", **options)
    assert_same_answers(database.run("SELECT * FROM v"), expected)
    if database.name != "spark":
        model.classify(database.connection, "unseen", in_place=True, **options)
        assert_same_answers(database.run("SELECT * FROM unseen"), expected)


def test_they_are_counted_or_refused(database):
    model, connection = loan_model(), database.connection
    rows = [(1, 5.0, "no", "bad"), (2, None, "no", "bad"), (3, 5.0, "YES", "good")]
    database.create("loans", LOANS, rows)
    with pytest.warns(match=r"imputed 2 of 3 rows.*\(amount 1, owner 1\)"):
        model.classify(connection, "loans", into="scored")
    assert model.evaluate(connection, "loans").imputed == 2
    (explanation,) = model.explain(connection, "loans", where="id = 3")
    assert [(found.value, found.stand_in) for found in explanation.imputed] == [("YES", "yes")]
    with pytest.raises(InputError, match="column owner holds YES"):
        model.classify(connection, "loans", into="refused", where="id <> 2", unknown="error")

    model.classify(connection, "loans", view="known", where="id = 1", unknown="error")
    assert database.column("SELECT prediction FROM known") == ["bad"]
    model.classify(connection, "loans", view="strict", where="id < 3", unknown="error")
    with pytest.raises(Exception, match="column amount is missing"):
        database.run("SELECT prediction FROM strict")
    with pytest.raises(Exception, match=r"column (amount is missing|owner holds YES)"):
        database.run(model.to_sql("loans", database.name, unknown="error"))


@pytest.mark.parametrize("dialect", sql_dialects())
def test_every_dialect_parses_back(dialect):
    sql = model_of_every_type().to_sql("t", dialect, unknown="null")
    query = sqlglot.parse_one(sql.replace(r"$\{", "${"), dialect)
    texts = {node.name for node in query.find_all(sqlglot.exp.Literal, sqlglot.exp.National)}
    assert {"unknown", *WORDS[::2]} <= texts


@pytest.mark.parametrize("unknown", ["typical", "null"])
def test_clickhouse(unknown, tmp_path):
    setting("clickhouse")
    from chdb.session import Session

    model, options = model_of_every_type(), ALL_ANSWERS | {"unknown": unknown}
    reference().run(f"COPY unseen TO '{tmp_path}/t.parquet'")
    with Session(str(tmp_path / "clickhouse")) as session:
        session.query(
            f"CREATE TABLE t ENGINE = Memory AS FROM file('{tmp_path}/t.parquet') SELECT *"
        )
        session.query("SET output_format_json_quote_64bit_integers = 0")
        lines = session.query(model.to_sql("t", "clickhouse", **options), "JSONEachRow").data()
    found = list(map(json.loads, lines.splitlines()))
    assert_same_answers(found, classified(model, reference(), "unseen", **options))


def test_many_seen_codes_held_as_numbers(database):
    codes = tuple(f"{code:05}" for code in range(0, 600, 2))
    rules = [("a", [condition("zip", "=", codes[70])], 1, 1, 2)]
    model = make_model({"zip": "VARCHAR"}, [*"ab"], rules, "weighted", {"b": 1})
    model = with_stand_ins(model, zip=StandIn(codes[0], seen=codes))
    database.create("t", {"id": "INTEGER", "zip": "INTEGER"}, [(i, i) for i in range(-1, 601)])
    expected = ["imputed", *["none", "imputed"] * 300, "imputed"]
    expected[141] = "complete"
    for rows in (classified(model, database, "t"), database.run(model.to_sql("t", database.name))):
        assert [row["match_kind"] for row in sorted(rows, key=lambda row: row["id"])] == expected
