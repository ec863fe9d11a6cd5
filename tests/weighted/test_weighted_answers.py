"""Rare classes, calibration, and the stand-ins that learning and recounting give."""

from dataclasses import replace

import pytest
from weighted.tables import (
    accuracy,
    assert_counts_are_true,
    create,
    learn,
    measure,
    noisy,
    numbers,
)

from sqlrules.model import StandIn

pytestmark = pytest.mark.filterwarnings("ignore::sqlrules.errors.SqlRulesWarning")

AMOUNTS = f"{numbers(2)}, round(exp(u(2) * 4) / (u(3) + 1e-6), 2) AS amount"


def thresholds(model):
    return {k.value for rule in model.rules for c in rule.conditions for k in c.comparisons}


@pytest.mark.parametrize(
    ("rows", "truth", "expected"),
    [
        (50_000, "amount > 100000", {100_000}),
        (300_000, "amount > 100000", {100_000}),
        (300_000, "x0 BETWEEN 0.4 AND 0.4002", {0.4, 0.4002}),
        (300_000, "x0 > 0.99 AND x1 < 0.02", {0.99, 0.02}),
        (100_000, "x0 > 0.6937", {0.6937}),
    ],
)
def test_a_noiseless_class_is_found_with_its_threshold(con, rows, truth, expected):
    create(con, "t", rows, f"{AMOUNTS}, {truth} AS class")
    model = learn(con)
    assert accuracy(con, model) == 1
    assert thresholds(model) == expected
    assert model.condition_count == len(expected)


@pytest.mark.parametrize("label", ["u(-1) < x0 * x1 / 2", "floor((x0 * u(-1)) ** 2 * 4)"])
def test_the_mean_probability_is_the_share(con, label):
    create(con, "t", 700, f"{numbers(5)}, ({label})::INTEGER AS class")
    model = learn(con)
    answers = model.classify(con, "t", supports=True)
    assert model.rules
    for concept in model.classes:
        ((mean,),) = answers.aggregate(f"avg(probability_{concept.label})").fetchall()
        assert mean == pytest.approx(concept.cases / 700, rel=0.01)


def test_balanced_probabilities_assume_equal_classes(con):
    create(con, "t", 700, f"{numbers(5)}, u(-1) < x0 * x1 / 2 AS class")
    answers = learn(con, balanced=True).classify(con, "t", supports=True)
    means = answers.aggregate("avg(probability_true)", "class").fetchall()
    assert means[0][0] + means[1][0] == pytest.approx(1, abs=0.005)


LOANS = (
    "floor(u(0) ** 2 * 1000)::INTEGER AS amount, if(u(1) < 0.7, 'yes', if(u(2) < 0.5, 'no', 'n/a'))"
    f" AS owner, u(3) AS unused, {noisy('''amount > 400 AND owner = 'yes' ''')}"
)


def test_a_blank_column_is_as_good_as_its_typical_value(con, rows):
    create(con, "t", rows, LOANS)
    model = learn(con)
    ((median,),) = con.execute("SELECT quantile_disc(amount, 0.5) FROM t").fetchall()
    amount, owner, unused = (attribute.stand_in for attribute in model.attributes)
    assert amount.value == pytest.approx(median, abs=0 if rows < 2_000 else 30)
    assert (owner, unused) == (StandIn("yes", True, ("n/a", "no", "yes")), None)
    for blank, filled in (
        ("NULL::INTEGER AS amount", f"{median} AS amount"),
        ("'YES' AS owner", "'yes' AS owner"),
    ):
        answers = []
        for column in (blank, filled):
            con.execute(f"CREATE OR REPLACE VIEW v AS SELECT * REPLACE ({column}) FROM t")
            answers.append(model.classify(con, "v").select("prediction").fetchall())
        assert answers[0] == answers[1]


def test_a_symbol_that_the_sample_missed_is_still_seen(con):
    create(
        con,
        "t",
        200_000,
        LOANS.replace("if(u(1) < 0.7", "if(i < 9, 'r' || i, if(u(1) < 0.7").replace(
            "'n/a'))", "'n/a')))"
        ),
    )
    assert len(learn(con).attribute["owner"].stand_in.seen) == 12


@pytest.mark.parametrize(("missing", "imputed"), [(4, True), (20, True), (300, False)])
def test_missing_values_are_learned_from_only_if_there_are_enough(con, missing, imputed):
    truth = "coalesce(x < 0.8, u(1) < 0.9 AND i >= 20 OR i % 3 > 0)"
    create(con, "t", 2_000, f"if(i < {missing}, NULL, u(0)) AS x, {noisy(truth)}")
    model = learn(con)
    assert measure(con, model, "t", "count(*) FILTER (match_kind = 'imputed')") == missing * imputed
    assert measure(con, model, "t", "min(prediction) FILTER (x IS NULL)")
    assert_counts_are_true(con, model)


def test_a_few_missing_values_that_are_a_class_are_learned(con):
    create(con, "t", 5_000, "if(i < 15, NULL, u(0)) AS x, x IS NULL AS class")
    assert accuracy(con, learn(con)) == 1


def test_recount_gives_stand_ins_and_records_its_table(con):
    create(con, "t", 2_000, LOANS)
    model = learn(con, where="unused < 0.9")
    bare = replace(model, attributes=tuple(replace(a, stand_in=None) for a in model.attributes))
    assert bare.recount(con, "t", where="unused < 0.9").attributes == model.attributes
    for where, options in ((None, {}), ("unused > 0.5", {"where": "unused > 0.5"})):
        counted = model.recount(con, "t", where=where)
        ((rows,),) = con.execute(f"SELECT count(*) FROM t WHERE {where or 'true'}").fetchall()
        assert counted.origin.rows == rows
        assert counted.origin.options == {"algorithm": "weighted", **options}
        assert counted.attributes == model.attributes
        assert "the rules came from t where unused < 0.9" in "".join(counted.origin.notes)


def test_missing_values_of_a_later_table_are_no_evidence_of_training(con):
    create(con, "t", 3_000, "u(0) * 1000 AS amount, amount > 990 AS class")
    model = learn(con)
    bare = replace(model, attributes=tuple(replace(a, stand_in=None) for a in model.attributes))
    con.execute("INSERT INTO t SELECT NULL, false FROM range(40)")
    assert accuracy(con, bare.recount(con, "t")) == 1


def test_a_refit_remembers_the_symbols_of_training(con):
    create(con, "t", 400, "chr(97 + i::INTEGER % 4) AS s, s <> 'a' AS class")
    assert accuracy(con, learn(con).recount(con, "t", where="s <> 'd'", refit=True)) == 1


def test_a_rule_that_another_outvotes_still_gets_its_true_threshold(con):
    label = "CASE WHEN a > 99980 THEN 'hi' WHEN a <= 15 THEN 'lo' ELSE 'ok' END"
    create(con, "t", 300_000, f"round(u(0) * 100000, 1) AS a, {label} AS class")
    assert thresholds(learn(con)) == {15, 99_980}
