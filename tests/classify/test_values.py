"""Values and names that break other learners, from learning through to every way of classifying."""

import math
from datetime import date
from decimal import Decimal

import pytest
from making import catalog, condition, create, make_model
from sharing import learn_once

import sqlrules
from sqlrules.errors import InputError, NotFoundError, OptionError

pytestmark = pytest.mark.usefixtures("lowering")


def predictions(con, model, table):
    """Of the stored model, which the direct query, the macro and the export must agree on."""
    model.save(con, "m", replace=True)
    stored = sqlrules.load(con, "m")
    assert stored == model
    direct = [row[0] for row in stored.classify(con, table).select("prediction").fetchall()]
    for query in (f"FROM sqlrules.classify_m('{table}')", stored.to_sql(table)):
        assert [row[0] for row in con.sql(query).select("prediction").fetchall()] == direct
    return direct


def assert_predicates_count(con, table):
    query = "SELECT predicate, domain_size FROM sqlrules.rules WHERE model = 'm'"
    for predicate, domain_size in con.execute(query).fetchall():
        assert con.sql(f"FROM {table} WHERE {predicate}").count("*").fetchall()[0] == (domain_size,)


@pytest.mark.parametrize(
    ("type_name", "low", "high"),
    [
        ("FLOAT", 0.1, 0.2),
        ("BIGINT", 2**53, 2**53 + 1),
        ("HUGEINT", 2**100, 2**100 + 1),
        ("DOUBLE", 1.0, 1.0000000000000002),
        ("DOUBLE", -math.inf, 1e308),
        ("DECIMAL(38,20)", Decimal("1.00000000000000000001"), Decimal("1.00000000000000000002")),
        ("DATE", date(2020, 1, 1), date(2020, 1, 2)),
        ("TIMESTAMPTZ", "2020-01-01 10:00:00+02", "2020-01-01 09:00:00+00"),
        ("BOOLEAN", False, True),
        ("VARCHAR COLLATE NOCASE", "a", "A"),
        ("VARCHAR", "O'Neil */ -- \n", "C:\\ ${x} {{ x }}"),
        ("ENUM('v', 'u')", "u", "v"),
        ("UUID", "00000000-0000-0000-0000-000000000001", "00000000-0000-0000-0000-000000000002"),
    ],
)
def test_neighbours_are_told_apart(con, type_name, low, high):
    create(con, "t", f"x {type_name}, y VARCHAR", [(low, "a"), (high, "b")])
    models = [learn_once(con, "t", "y", algorithm=name) for name in ("mlem2", "lem2", "prism")]
    for model in {(model.rules, model.attributes): model for model in models}.values():
        assert predictions(con, model, "t") == ["a", "b"]
        assert_predicates_count(con, "t")


@pytest.mark.parametrize(
    ("type_name", "labels"),
    [
        ("BOOLEAN", [True, False]),
        ("INTEGER", [10, 2]),
        ("UTINYINT", [200, 2]),
        ("FLOAT", [0.1, 0.2]),
        ("DECIMAL(4,2)", [1.5, 2]),
        ("DATE", ["2020-01-01", "2021-01-01"]),
        ("TIMESTAMPTZ", ["2020-01-01 10:00:00+02", "2021-01-01 10:00:00+02"]),
        ("ENUM('b', 'a')", ["a", "b"]),
        ("VARCHAR COLLATE NOCASE", ["a", "A"]),
    ],
)
def test_prediction_has_the_targets_type(con, type_name, labels):
    con.execute("SET TimeZone = 'Asia/Tokyo'")
    create(con, "t", f"x INTEGER, y {type_name}", list(enumerate(labels)))
    model = learn_once(con, "t", "y")
    result = model.classify(con, "t", supports=True)
    assert (
        result.select("prediction = y, typeof(prediction) = typeof(y)").fetchall()
        == [(True, True)] * 2
    )
    assert len({name.lower() for name in result.columns}) == 8
    assert model.evaluate(con, "t").accuracy == 1


def test_outer_ends_are_open_unless_asked(con):
    create(con, "t", "x INTEGER, y VARCHAR", [(1, "a"), (2, "a"), (3, "b"), (4, "b")])
    create(con, "u", "x DOUBLE", [(-100,), (100,), (2.6,), (math.nan,)])
    model = learn_once(con, "t", "y")
    model.save(con, "m")
    for rows in (model.classify(con, "u"), con.sql("FROM sqlrules.classify_m('u')")):
        assert rows.select("prediction || match_kind").fetchall() == [
            ("acomplete",), ("bcomplete",), ("bcomplete",), ("anone",)
        ]  # fmt: skip
    closed = model.classify(con, "u", closed_range=True).select("match_kind").fetchall()
    assert closed == [("none",), ("none",), ("complete",), ("none",)]


def test_null_never_wipes_out_a_vote(con):
    rules = [("x", [condition("a", ">", 5)], 9), ("y", [condition("b", "=", "k")], 1)]
    model = make_model({"a": "INTEGER", "b": "VARCHAR"}, ["x", "y"], rules)
    create(con, "t", "a INTEGER, b VARCHAR", [(None, "k")])
    assert predictions(con, model, "t") == ["y"]


def test_the_text_null_is_a_value(con):
    create(con, "t", "x VARCHAR, y VARCHAR", [("red", "a"), ("red", "a"), ("NULL", "b")])
    create(con, "u", "x VARCHAR", [("green",), (None,), ("NULL",), ("",)])
    kinds = learn_once(con, "t", "y").classify(con, "u").select("match_kind").fetchall()
    assert kinds == [("none",), ("none",), ("complete",), ("none",)]


NAMES = ["order", "net pay", 'a"b', "x.y", "2nd", "größe", "n", "label", "sr__best", "sqlrules_row"]


@pytest.mark.parametrize("name", NAMES)
def test_awkward_names(con, name):
    quoted = '"' + name.replace('"', '""') + '"'
    create(con, "t", f"{quoted} INTEGER, word0 VARCHAR", [(1, "a"), (2, "b")])
    model = learn_once(con, "t", "word0")
    assert predictions(con, model, "t") == ["a", "b"]
    assert f"IF {name} <= 1.5 THEN word0 = a" in repr(model)
    assert model.classify(con, "t").columns[:2] == [name, "word0"]
    assert model.evaluate(con, "t").accuracy == 1
    assert model.explain(con, "t")[1].prediction == "b"
    assert sqlrules.diff(model, model, con, "t").moved == 0


def test_300_classes_can_each_be_predicted(con):
    rules = [(f"c{i}", [condition("x", "=", i)], 1) for i in range(300)]
    model = make_model({"x": "INTEGER"}, [rule[0] for rule in rules], rules)
    con.execute("CREATE TABLE t AS SELECT range AS x FROM range(300)")
    assert predictions(con, model, "t") == [f"c{i}" for i in range(300)]


def test_columns_are_found_by_name(con):
    create(
        con, "t", "a INTEGER, b VARCHAR, y VARCHAR", [(1, "u", "p"), (1, "v", "q"), (2, "u", "q")]
    )
    model = learn_once(con, "t", "y")
    con.execute("CREATE VIEW reordered AS SELECT 0 AS extra, b AS B, a FROM t")
    con.execute("CREATE VIEW misspelt AS SELECT a, b AS bb FROM t")
    con.execute("CREATE VIEW retyped AS SELECT DATE '2020-01-01' AS a, b FROM t")
    assert predictions(con, model, "reordered") == ["p", "q", "q"]
    before = catalog(con)
    with pytest.raises(NotFoundError, match=r"no column 'b'.*'bb'"):
        model.classify(con, "misspelt", into="out")
    with pytest.raises(InputError, match="column 'a' is DATE"):
        model.classify(con, "retyped", into="out")
    assert catalog(con) == before


def test_one_class(con):
    create(con, "t", "x INTEGER, y VARCHAR", [(1, "a")] * 3)
    model = learn_once(con, "t", "y")
    assert [rule.strength for rule in model.rules] == [3]
    assert predictions(con, model, "t") == ["a"] * 3


def test_no_rules_is_valid_sql(con):
    create(con, "t", "x INTEGER, y VARCHAR", [(1, "b"), (1, "a")])
    model = learn_once(con, "t", "y", rules="certain")
    assert model.rules == ()
    assert predictions(con, model, "t") == ["a", "a"]
    assert model.evaluate(con, "t").matching.unclassified == 2
    assert model.explain(con, "t")[0].match_kind == "none"


def test_one_learned_class_leaves_the_rest_to_the_most_frequent_other(con):
    rows = [(1, 1, "a"), (1, 1, "a"), (1, 1, "a"), (1, 2, "c"), (2, 1, "c"), (2, 2, "b")]
    create(con, "t", "u INTEGER, v INTEGER, y VARCHAR", rows)
    found = learn_once(con, "t", "y", only_class="a").classify(con, "t").fetchall()
    assert [row[3:6] for row in found[2:]] == [("a", 6, "complete"), *[("c", 0, "none")] * 3]


@pytest.mark.parametrize("missing", ["do-not-care", "attribute-concept"])
def test_null_can_match_everything(con, missing):
    rows = [(1, "a"), (2, "a"), (None, "a"), (5, "b"), (None, "b"), (6, "b")]
    create(con, "t", "x INTEGER, y VARCHAR", rows)
    model = learn_once(con, "t", "y", missing=missing, rules="possible")
    predictions(con, model, "t")
    assert_predicates_count(con, "t")
    assert (
        model.classify(con, "t", where="x IS NULL").select("match_kind").fetchall()
        == [("complete",)] * 2
    )
    assert model.recount(con, "t") == model


def test_switches_do_not_apply_to_a_weighted_model(con):
    model = make_model({"x": "INTEGER"}, ["a"], [], "weighted")
    create(con, "t", "x INTEGER", [(1,)])
    with pytest.raises(OptionError, match="do not apply"):
        model.classify(con, "t", specificity=False)
    with pytest.raises(OptionError, match="unknown option 'prefx'"):
        model.classify(con, "t", prefx="p")


def test_a_wide_decimal_is_a_class(con):
    create(con, "t", "x DATE, y DECIMAL(38,2)", [("2020-01-01", "1e33"), ("20201-03-15", 2)])
    assert len(learn_once(con, "t", "y", where="y > 2", algorithm=None).classes) == 1


def test_a_model_records_only_its_own_notes(con):
    create(con, "t", "x INTEGER, secret INTEGER, y TEXT", [(1, None, "a"), (2, None, "b")])
    listener = sqlrules.Listener()
    assert "secret" in sqlrules.learn(con, "t", "y", listener=listener).origin.notes[0]
    assert sqlrules.learn(con, "t", "y", include="x", listener=listener).origin.notes == ()


@pytest.mark.parametrize(("yes", "no"), [("yes", "no"), ("T", "F"), ("TRUE", "FALSE")])
def test_text_that_duckdb_loads_as_booleans(con, tmp_path, yes, no):
    path = tmp_path / "t.csv"
    path.write_text(f"x,y\n{yes},a\n{no},b\n{no},b\n")
    model = sqlrules.learn(con, path, "y")
    model.save(con, "m")
    con.execute(f"CREATE TABLE t AS FROM '{path}'")
    assert con.table("t").types[0] == "BOOLEAN"
    for rows in (model.classify(con, "t"), con.sql(f"FROM sqlrules.classify_m('{path}')")):
        assert rows.select("prediction = y, match_kind").fetchall() == [(True, "complete")] * 3


def test_nanoseconds_do_not_count(con):
    moments = [("2020-01-01 00:00:00.000000001",), ("2020-01-01 00:00:00.000000002",)]
    create(con, "t", "y TIMESTAMP_NS", moments)
    model = sqlrules.learn(con, con.sql("SELECT y AS x, y FROM t"), "y")
    assert [(rule.strength, rule.domain_size) for rule in model.rules] == [(2, 2)]


def test_a_float_alpha_is_the_fraction_meant(con):
    create(con, "t", "x TEXT, y TEXT", [("u", "a")] * 5 + [("u", "b"), ("v", "b")])
    assert [rule.label for rule in learn_once(con, "t", "y", alpha=5 / 6).rules] == ["a", "b"]


def test_text_that_is_no_number_is_named(con):
    model = make_model({"x": "DOUBLE"}, ["a"], [("a", [condition("x", ">", 1.0)], 1)])
    create(con, "t", "x TEXT", [("2",), ("oops",)])
    with pytest.raises(sqlrules.SqlRulesError, match=r"column x .* oops"):
        model.classify(con, "t", into="out")


def test_huge_numbers_in_text_are_not_rounded(con):
    create(con, "t", "x BIGINT, y TEXT", [(2**53, "a"), (2**53 + 1, "b")])
    con.execute("CREATE VIEW u AS SELECT x::TEXT AS x FROM t")
    with pytest.raises(InputError, match="needs an exact type"):
        learn_once(con, "t", "y").classify(con, "u")
