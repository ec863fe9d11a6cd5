"""Every engine learns the same rules and gives the same answers."""

import math
from datetime import date, datetime
from decimal import Decimal

import pytest
from engines.databases import on
from engines.samples import (
    ALL_ANSWERS,
    AWKWARD,
    PEOPLE,
    TRAIN,
    UNSEEN,
    assert_same_answers,
    awkward_model,
    classified,
    large_model,
    people_model,
    people_rows,
    reference,
)
from making import condition, make_model

import sqlrules
from sqlrules.errors import EngineError
from sqlrules.model.text import rule_text

OTHERS = ("sqlite", "postgres", "spark")


def rules(model):
    return [(rule_text(model, r), r.strength, r.domain_size, r.weight) for r in model.rules]


@on(*OTHERS)
@pytest.mark.parametrize("algorithm", ["mlem2", "lem2", "prism"])
def test_exact_rules_are_identical(database, algorithm):
    # SQLite has no 32-bit floats, so it cuts between the doubles that they widen to.
    exclude = ["id", "order"] if database.name == "sqlite" else ["id"]
    options = {"algorithm": algorithm, "exclude": exclude}
    database.create("train", AWKWARD, TRAIN)
    expected = sqlrules.learn(reference().connection, "train", "class", **options)
    assert len(expected.used_attributes) >= 7
    assert rules(sqlrules.learn(database.connection, "train", "class", **options)) == rules(
        expected
    )


@on(*OTHERS)
@pytest.mark.parametrize("algorithm", ["mlem2", "weighted"])
def test_a_model_from_duckdb_gives_the_same_answers(database, algorithm):
    model = awkward_model(algorithm)
    database.create("unseen", AWKWARD, UNSEEN)
    expected = classified(model, reference(), "unseen", **ALL_ANSWERS)
    assert len({row["prediction"] for row in expected}) > 2
    assert_same_answers(classified(model, database, "unseen", **ALL_ANSWERS), expected)


def test_a_weighted_model_counts_true_and_travels(database):
    database.create("unseen", AWKWARD, UNSEEN)
    model = sqlrules.learn(database.connection, "unseen", "class", algorithm="weighted")
    assert len(model.rules) > 3
    model.save(database.connection, "it's ${x}")
    model = sqlrules.load(database.connection)
    assert rules(model.recount(reference().connection, "unseen")) == rules(model)
    expected = classified(model, database, "unseen")
    assert_same_answers(classified(model, reference(), "unseen"), expected)


@on(*OTHERS)
@pytest.mark.parametrize("algorithm", ["ordered", "weighted"])
def test_a_large_table_is_sampled_in_the_engine(database, algorithm):
    digits = " UNION ALL ".join(f"SELECT {n} AS d" for n in range(43))
    database.run(
        f"CREATE TABLE big AS SELECT a.d * 43 + b.d AS x, c.d AS z, CASE WHEN a.d * 43 + b.d > 900"
        f" AND c.d < 20 THEN 'a' ELSE 'b' END AS y FROM ({digits}) a, ({digits}) b, ({digits}) c"
    )
    model = sqlrules.learn(database.connection, "big", "y", algorithm=algorithm)
    scores = model.evaluate(database.connection, "big")
    assert (scores.rows, len(model.rules) < 8, scores.accuracy > 0.995) == (43**3, True, True)


@on(*OTHERS)
def test_1200_rules_with_partial_matching(database):
    database.create("people", PEOPLE, people_rows(300))
    expected = classified(large_model(), reference(), "people")
    assert {row["match_kind"] for row in expected} == {"complete", "partial"}
    assert_same_answers(classified(large_model(), database, "people"), expected)
    where = {"into": "scored"} if database.name == "spark" else {"in_place": True}
    large_model().classify(database.connection, "people", **where)
    assert_same_answers(database.run(f"SELECT * FROM {where.get('into', 'people')}"), expected)


@on(*OTHERS)
@pytest.mark.parametrize(
    "switches",
    [{"probability": True, "support": False}, {"specificity": False, "closed_range": True}],
    ids=str,
)
def test_voting_switches(database, switches):
    model = people_model(algorithm="mlem2")
    database.create("people", PEOPLE, people_rows(300))
    expected = classified(model, reference(), "people", **switches)
    assert_same_answers(classified(model, database, "people", **switches), expected)


@on(*OTHERS)
@pytest.mark.parametrize(
    "options",
    [{"max_cuts": 4}, {"missing": "attribute-concept"}, {"missing": "do-not-care"}],
    ids=str,
)
def test_learning_options(database, options):
    database.create("people", PEOPLE, people_rows(300))
    model = sqlrules.learn(database.connection, "people", "outcome", algorithm="mlem2", **options)
    assert rules(model) == rules(people_model(algorithm="mlem2", **options))


def test_case_insensitive_collations_are_overridden(database):
    if database.name == "postgres":
        database.run(
            "CREATE COLLATION nocase (provider = icu, locale = 'und-u-ks-level2',"
            " deterministic = false)"
        )
    text = "STRING COLLATE UTF8_LCASE" if database.name == "spark" else "TEXT COLLATE nocase"
    database.run(f"CREATE TABLE t (x {text}, y {text})")
    database.run("INSERT INTO t VALUES ('a', 'p'), ('A', 'P'), ('a', 'p')")
    assert database.column("SELECT count(*) FROM t WHERE x = 'a'") == [3]
    model = sqlrules.learn(database.connection, "t", "y")
    assert [rule.strength for rule in model.rules] == [2, 1]
    for rows in classified(model, database, "t"), database.run(model.to_sql("t", database.name)):
        assert sorted((r["x"], r["prediction"]) for r in rows) == [("A", "P"), *[("a", "p")] * 2]


@pytest.mark.parametrize(
    ("type_name", "labels"),
    [
        ("BOOLEAN", [True, False]),
        ("BIGINT", [2**53 + 1, 2]),
        ("DECIMAL(4,2)", [Decimal("1.50"), Decimal("2.25")]),
        ("DOUBLE", [0.1 + 0.2, 0.3]),
        ("DATE", [date(2020, 1, 2), date(1999, 12, 31)]),
        ("TIMESTAMP", [datetime(2020, 1, 2, 3, 4, 5, 6), datetime(2020, 1, 2)]),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_prediction_has_the_type_of_the_target(database, type_name, labels):
    database.create("t", {"x": "INTEGER", "y": type_name}, list(enumerate(labels)))
    model = sqlrules.learn(database.connection, "t", "y")
    sql = model.to_sql("t", database.name)
    assert database.column(f"SELECT count(*) FROM ({sql}) s WHERE prediction = y") == [2]
    if database.name != "spark":
        assert model.evaluate(database.connection, "t").accuracy == 1
        model.classify(database.connection, "t", in_place=True, where="x = 0")
        model.classify(database.connection, "t", in_place=True, where="x = 1")
        assert database.column("SELECT count(*) FROM t WHERE prediction = y") == [2]


@pytest.mark.parametrize(
    ("type_name", "test", "good", "bad"),
    [
        ("DOUBLE", (">", 2.5), ["10", "1.5", "NaN"], "12 kg"),
        ("DATE", (">", date(2020, 1, 5)), ["2020-02-01", "2020-01-02", "?"], "01/02/2020"),
        ("BOOLEAN", ("=", True), ["true", "false", None], "maybe"),
    ],
    ids=["number", "date", "boolean"],
)
def test_text_is_cast_to_the_models_type_or_fails(database, type_name, test, good, bad):
    model = make_model({"x": type_name}, "ba", [("a", [condition("x", *test)], 1)])
    database.create("t", {"id": "INTEGER", "x": "VARCHAR"}, list(enumerate([*good, bad])))
    rows = classified(model, database, "t", where="id < 3")
    assert {row["id"]: row["prediction"] for row in rows} == {0: "a", 1: "b", 2: "b"}
    if database.name == "spark":
        database.run("SET spark.sql.ansi.enabled = false")
    try:
        with pytest.raises(EngineError, match=bad):
            model.classify(database.connection, "t", into="scored")
    finally:
        if database.name == "spark":
            database.run("RESET spark.sql.ansi.enabled")
    assert database.tables() == ["t"]


def test_infinities_and_stored_predicates(database):
    rows = [(-math.inf, "a"), (1.0001, "b"), (1.0002, "a"), (math.inf, "c"), (math.nan, "c")]
    database.create("t", {"x": "DOUBLE", "y": "VARCHAR"}, rows)
    sqlrules.learn(database.connection, "t", "y").save(database.connection, "m")
    table = "sqlrules_rules" if database.name == "sqlite" else "sqlrules.rules"
    stored = database.run(f"SELECT predicate, domain_size FROM {table}")
    assert len(stored) == 4
    for predicate, size in map(dict.values, stored):
        assert database.column(f"SELECT count(*) FROM t WHERE {predicate}") == [size]
