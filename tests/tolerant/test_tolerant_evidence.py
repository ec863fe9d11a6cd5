"""What counts as evidence: copies, groups, weights and counts."""

import pytest
from generated import (
    accuracy,
    create,
    measure,
    noisy,
    notes,
    numbers,
)

import sqlrules
from sqlrules.errors import InputError, LimitError, OptionError, SqlRulesWarning

NOISE = f"{numbers(3)}, u(-1) < 0.5 AS class"
SIGNAL = f"{numbers(3)}, {noisy('x0 > 0.6 AND x1 < 0.7', 0.15)}"
COARSE = (
    "floor(u(0) * 6)::INTEGER AS a, floor(u(1) * 6)::INTEGER AS b, floor(u(2) * 6)::INTEGER AS c"
)


def repeat(con, times, source="t", name="copied"):
    con.execute(
        f"CREATE OR REPLACE TABLE {name} AS SELECT * EXCLUDE (copy)"
        f" FROM (SELECT *, unnest(range(({times})::BIGINT)) AS copy FROM {source})"
    )


def conditions(model):
    return {(rule.label, rule.conditions) for rule in model.rules}


def folds(con, table, **options):
    return sqlrules.cross_validate(con, table, "class", folds=3, **options)


@pytest.mark.parametrize("times", ["5", "1 + hash(x0) % 9", "if(class, 6, 1)", "400"])
def test_copies_are_one_row_of_evidence(con, learn, times):
    create(con, "t", 300, SIGNAL)
    repeat(con, times)
    model = learn(con, "copied")
    assert "are copies of others" in notes(model)
    assert model.condition_count <= learn(con).condition_count + 1
    assert {c.attribute for rule in model.rules for c in rule.conditions} == {"x0", "x1"}


@pytest.mark.parametrize("algorithm", ["ordered", "weighted", "mlem2"])
@pytest.mark.parametrize("columns", [NOISE, f"{COARSE}, u(-1) < 0.5 AS class"])
def test_copies_share_a_fold(con, columns, algorithm):
    create(con, "t", 120, columns)
    repeat(con, "5")
    assert folds(con, "copied", algorithm=algorithm, max_cuts=12).accuracy < 0.62


@pytest.mark.parametrize(
    ("rows", "columns", "times"),
    [
        (
            600,
            "floor(u(0) * 60) AS age, floor(u(1) * 8) AS a, floor(u(2) * 12) AS b",
            "if(class, 9 + hash(rowid) % 20, 1)",
        ),
        (200, ", ".join(f"floor(u({j}) * 3) AS x{j}" for j in range(6)), "1 + hash(rowid) % 9"),
        (45, numbers(3), "20"),
    ],
    ids=["oversampled", "uneven", "few"],
)
def test_copies_of_noise_give_hardly_any_rule(con, learn, rows, columns, times):
    create(con, "t", rows, f"{columns}, u(-1) < {0.06 if rows > 200 else 0.5} AS class")
    repeat(con, times)
    with pytest.warns(SqlRulesWarning) as said:
        assert learn(con, "copied").condition_count <= 3
    assert "are copies of others" in str(said[0].message)


@pytest.mark.parametrize(
    "columns",
    [
        f"{COARSE}, (a > 2) <> (b * c > 8) AS class",
        f"{COARSE}, a // 2 AS half, a * 10 + b AS both_, (a > 2) <> (b * c > 8) AS class",
        "floor(u(0) * 80)::INTEGER AS a, a % 10 AS b, hash(a) % 2 = 0 AS class",
        "'p' || floor(u(0) * 40) AS product, hash(product) % 999 / 7 AS price, price > 60 AS class",
        f"floor(u(0) ** 3 * 90) * pi() AS a, sqrt(a) AS b, {noisy('a > 50')}",
        "if(u(0) < 0.5, 0, u(1)) AS a, if(a = 0, 0, u(2)) AS b, a = 0 OR b > 0.8 AS class",
    ],
)
def test_few_distinct_rows_are_not_copies(con, learn, columns):
    create(con, "t", 4_000, columns)
    con.execute("CREATE TABLE counted AS SELECT *, count(*) AS n FROM t GROUP BY ALL")
    model = learn(con)
    assert "copies" not in notes(model)
    assert conditions(model) == conditions(learn(con, "counted", count="n")) != set()


def customers(con, rows):
    """Twelve rows each, which are alike but not equal, and whose class is the customer's luck."""
    own = ", ".join(f"uniform(i // 12, {j}) + u({j}) / 1000 AS x{j}" for j in range(3))
    create(con, "t", rows, f"i // 12 AS customer, {own}, uniform(i // 12, 9) < 0.5 AS class")


def test_a_group_is_less_evidence_than_its_rows_and_shares_a_fold(con, learn):
    customers(con, 1_800)
    model = learn(con, group="customer")
    assert model.condition_count <= 2
    assert "as much evidence as 150" in notes(model)
    for algorithm in (model.algorithm, "mlem2"):
        assert folds(con, "t", group="customer", algorithm=algorithm, max_cuts=30).accuracy < 0.62
    assert folds(con, "t", exclude="customer", algorithm="mlem2", max_cuts=30).accuracy > 0.8


def test_groups_of_a_large_table(con, learn):
    own = ", ".join(f"uniform(i // 300, {j}) + u({j}) / 1000 AS x{j}" for j in range(3))
    truth = "(x0 > 0.5) <> (uniform(i // 300, 9) < 0.15)"
    create(con, "t", 90_000, f"i // 300 AS customer, {own}, {truth} AS class")
    with pytest.warns(SqlRulesWarning, match="as much evidence as 300"):
        assert 1 <= learn(con, group="customer").condition_count <= 3


def test_a_group_that_says_nothing_of_the_class_costs_nothing(con, learn):
    create(con, "t", 1_000, f"{SIGNAL}, if(i % 7 = 0, NULL, i // 2) AS customer")
    assert accuracy(con, learn(con, group="customer")) > 0.83


def test_groups_across_a_test_set_are_doubted(con):
    customers(con, 600)
    with pytest.warns(SqlRulesWarning, match=r"group\(s\) of customer have rows on both sides"):
        sqlrules.cross_validate(con, "t", "class", group="customer", test_where="hash(x0) % 2 = 0")


def test_more_folds_than_groups(con):
    customers(con, 24)
    with pytest.raises(OptionError, match="number of groups, 2"):
        folds(con, "t", group="customer")


@pytest.mark.parametrize(
    "weight", ["if(class, 10, 1)", "3", "if(x2 > 0.9, 20, 1)", "exp(4 * u(7))"]
)
def test_weights_add_no_evidence(con, learn, weight):
    create(con, "t", 600, f"{numbers(3)}, u(-1) < 0.2 AS class, {weight} AS w")
    assert learn(con, weight="w").condition_count <= 2


def test_probabilities_follow_the_weights(con, learn):
    create(con, "t", 2_000, f"{SIGNAL}, if(class, 10, 1) * (1 + u(5)) AS w")
    answers = learn(con, weight="w").classify(con, "t", supports=True)
    query = "weighted_avg(probability_true, w), weighted_avg(class::INTEGER, w)"
    ((mean, share),) = answers.aggregate(query).fetchall()
    assert mean == pytest.approx(share, abs=0.003)


@pytest.fixture
def counted(con):
    create(con, "t", 3_000, f"{COARSE}, {noisy('a + b > 6', 0.1)}".replace("u(2) * 6", "u(2) * 2"))
    con.execute("CREATE TABLE counted AS SELECT *, count(*) AS n FROM t GROUP BY ALL")
    con.execute("INSERT INTO counted VALUES (99, 99, 99, true, 0)")


@pytest.mark.usefixtures("counted")
@pytest.mark.parametrize("algorithm", ["ordered", "weighted", "mlem2", "lem2", "prism"])
def test_counts_give_the_model_and_the_scores_of_their_rows(con, algorithm):
    whole = sqlrules.learn(con, "t", "class", algorithm=algorithm)
    model = sqlrules.learn(con, "counted", "class", algorithm=algorithm, count="n")
    assert (model.rules, model.classes, model.origin.rows) == (whole.rules, whole.classes, 3_000)
    assert model.attributes == whole.attributes
    scores = whole.evaluate(con, "t")
    for found in (model.evaluate(con, "counted"), whole.evaluate(con, "counted", count="n")):
        assert (found.confusion, found.rules) == (scores.confusion, scores.rules)
    assert model.recount(con, "t").recount(con, "counted").rules == model.rules


@pytest.mark.usefixtures("counted")
def test_counted_rows_are_dealt_to_all_folds(con, algorithm):
    scores = folds(con, "counted", count="n", algorithm=algorithm)
    assert [fold.rows for fold in scores.folds] == [1_000] * 3
    assert scores.accuracy == pytest.approx(0.9, abs=0.02)


def test_huge_counts(con, learn):
    create(con, "t", 200, "i // 2 AS a, i % 2 = 0 AS class, if((a > 30) = class, 9e8, 1e8) AS n")
    assert measure(con, learn(con, count="n"), "t", "min(prediction = (a > 30))")


def test_weights_point_to_counts(con, learn):
    create(con, "t", 200, f"{SIGNAL}, 50 AS w")
    assert "use --count in place of --weight" in notes(learn(con, weight="w"))
    create(con, "t", 8, "i // 2 AS a, i % 2 = 0 AS class, if((a > 1) = class, 900, 100) AS n")
    with pytest.warns(SqlRulesWarning, match="found no rule.*--count does"):
        learn(con, weight="n")


@pytest.mark.parametrize(
    ("count", "error", "message"),
    [
        ("1.5", InputError, "holds fractions; use --weight"),
        ("i - 1", InputError, "holds -1"),
        ("nullif(i, 3)", InputError, "missing in 1 row"),
        ("1e11", LimitError, "rows in --count"),
    ],
)
def test_bad_counts(con, learn, count, error, message):
    create(con, "t", 200, f"{SIGNAL}, {count} AS n")
    with pytest.raises(error, match=message):
        learn(con, count="n")


def test_a_column_has_one_role(con, learn):
    create(con, "t", 200, f"{SIGNAL}, 2 AS n")
    with pytest.raises(OptionError, match="--weight and --count both name column 'n'"):
        learn(con, weight="n", count="n")
    with pytest.raises(OptionError, match="--group does not apply to mlem2"):
        sqlrules.learn(con, "t", "class", algorithm="mlem2", group="n")


@pytest.mark.parametrize("times", [3, 10])
def test_a_list_of_the_possible_cases_may_repeat_each_equally(con, learn, times):
    create(con, "t", 100 * times, "'u' || i % 100 AS code, md5(code) < '8' AS class")
    assert "copies" not in notes(learn(con))
