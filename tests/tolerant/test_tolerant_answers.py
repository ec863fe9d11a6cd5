"""Rare classes, calibration, and the stand-ins that learning and recounting give."""

from dataclasses import replace

import pytest
from generated import (
    accuracy,
    assert_counts_are_true,
    create,
    held_out,
    measure,
    noisy,
    notes,
    numbers,
    thresholds,
)

from sqlrules.model import StandIn

pytestmark = pytest.mark.filterwarnings("ignore::sqlrules.errors.SqlRulesWarning")

AMOUNTS = f"{numbers(2)}, round(exp(u(2) * 4) / (u(3) + 1e-6), 2) AS amount"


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
def test_a_noiseless_class_is_found_with_its_threshold(con, learn, rows, truth, expected):
    create(con, "t", rows, f"{AMOUNTS}, {truth} AS class")
    model = learn(con)
    assert accuracy(con, model) == 1
    assert thresholds(model) == expected
    assert model.condition_count == len(expected)


@pytest.mark.parametrize("label", ["u(-1) < x0 * x1 / 2", "floor((x0 * u(-1)) ** 2 * 4)"])
def test_the_mean_probability_is_the_share(con, learn, label):
    create(con, "t", 700, f"{numbers(5)}, ({label})::INTEGER AS class")
    model = learn(con)
    answers = model.classify(con, "t", supports=True)
    assert model.rules
    for concept in model.classes:
        ((mean,),) = answers.aggregate(f"avg(probability_{concept.label})").fetchall()
        assert mean == pytest.approx(concept.cases / 700, rel=0.01)


def test_balanced_probabilities_assume_equal_classes(con, learn):
    create(con, "t", 700, f"{numbers(5)}, u(-1) < x0 * x1 / 2 AS class")
    answers = learn(con, balanced=True).classify(con, "t", supports=True)
    means = answers.aggregate("avg(probability_true)", "class").fetchall()
    assert means[0][0] + means[1][0] == pytest.approx(1, abs=0.005)


LOANS = (
    "floor(u(0) ** 2 * 1000)::INTEGER AS amount, if(u(1) < 0.7, 'yes', if(u(2) < 0.5, 'no', 'n/a'))"
    f" AS owner, u(3) AS unused, {noisy('''amount > 400 AND owner = 'yes' ''')}"
)


def test_a_blank_column_is_as_good_as_its_typical_value(con, learn, rows):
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


def test_a_symbol_that_the_sample_missed_is_still_seen(con, learn):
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
def test_missing_values_are_learned_from_only_if_there_are_enough(con, learn, missing, imputed):
    truth = "coalesce(x < 0.8, u(1) < 0.9 AND i >= 20 OR i % 4 > 0)"
    create(con, "t", 2_000, f"if(i < {missing}, NULL, u(0)) AS x, {noisy(truth)}")
    model = learn(con)
    assert measure(con, model, "t", "count(*) FILTER (match_kind = 'imputed')") == missing * imputed
    assert measure(con, model, "t", "min(prediction) FILTER (x IS NULL)")
    assert_counts_are_true(con, model)


def test_a_few_missing_values_that_are_a_class_are_learned(con, learn):
    create(con, "t", 5_000, "if(i < 15, NULL, u(0)) AS x, x IS NULL AS class")
    assert accuracy(con, learn(con)) == 1


def test_recount_gives_stand_ins_and_records_its_table(con, learn):
    create(con, "t", 2_000, LOANS)
    model = learn(con, where="unused < 0.9")
    bare = replace(model, attributes=tuple(replace(a, stand_in=None) for a in model.attributes))
    assert bare.recount(con, "t", where="unused < 0.9").attributes == model.attributes
    for where, options in ((None, {}), ("unused > 0.5", {"where": "unused > 0.5"})):
        counted = model.recount(con, "t", where=where)
        ((rows,),) = con.execute(f"SELECT count(*) FROM t WHERE {where or 'true'}").fetchall()
        assert counted.origin.rows == rows
        assert counted.origin.options == {"algorithm": model.algorithm, **options}
        assert counted.attributes == model.attributes
        assert "the rules came from t where unused < 0.9" in notes(counted)


def test_missing_values_of_a_later_table_are_no_evidence_of_training(con, learn):
    create(con, "t", 3_000, "u(0) * 1000 AS amount, amount > 990 AS class")
    model = learn(con)
    bare = replace(model, attributes=tuple(replace(a, stand_in=None) for a in model.attributes))
    con.execute("INSERT INTO t SELECT NULL, false FROM range(40)")
    assert accuracy(con, bare.recount(con, "t")) == 1


def test_a_refit_remembers_the_symbols_of_training(con, learn):
    create(con, "t", 400, "chr(97 + i::INTEGER % 4) AS s, s <> 'a' AS class")
    assert accuracy(con, learn(con).recount(con, "t", where="s <> 'd'", refit=True)) == 1


def test_a_rule_that_another_outvotes_still_gets_its_true_threshold(con, learn):
    label = "CASE WHEN a > 99980 THEN 'hi' WHEN a <= 15 THEN 'lo' ELSE 'ok' END"
    create(con, "t", 300_000, f"round(u(0) * 100000, 1) AS a, {label} AS class")
    assert thresholds(learn(con)) == {15, 99_980}


def test_no_rule_is_explained(con, learn):
    create(con, "t", 400, "i % 2 AS a, i // 2 % 2 = 0 AS class")
    assert "found no rule" in notes(learn(con))


def test_a_rare_class_is_found_beside_two_common_ones(con, learn):
    rare = "x0 > 0.897 AND x1 < 0.101 AND x2 > 0.903"
    label = f"CASE WHEN {rare} THEN 'rare' WHEN x3 + u(-1) / 4 < 0.6 THEN 'a' ELSE 'b' END AS class"
    model, _ = held_out(learn, con, 1_000_000, f"{numbers(5)}, {label}")
    found = "count(*) FILTER (prediction = 'rare' AND class = 'rare')"
    recall = measure(con, model, "test", f"{found} / count(*) FILTER (class = 'rare')")
    assert recall > (0.98 if model.algorithm == "ordered" else 0.85)
    assert measure(con, model, "test", f"{found} / count(*) FILTER (prediction = 'rare')") > 0.85


def test_a_rule_that_never_wins_is_kept_for_its_probability(con, learn):
    create(con, "t", 20_000, f"{numbers(3)}, u(-1) < if(x1 > 0.9, 0.3, 0.01) AS class")
    model = learn(con)
    risk = measure(con, model, "t", "avg(1 - probability) FILTER (x1 > 0.91)")
    assert risk == pytest.approx(0.3, abs=0.03)


@pytest.mark.parametrize("rows", [20_000, 200_000])
def test_probabilities_are_calibrated(con, learn, rows):
    label = "CASE WHEN u(-1) < x0 * x1 THEN 'a' WHEN u(-2) < x2 THEN 'b' ELSE 'c' END AS class"
    model, _ = held_out(learn, con, rows, f"{numbers(4)}, {label}")
    gaps = model.classify(con, "test").aggregate(
        "abs(sum((prediction = class)::INTEGER - probability))", "floor(probability * 10)"
    )
    assert sum(gap for (gap,) in gaps.fetchall()) / rows < 0.02


def test_a_small_noisy_table_is_not_overconfident(con, learn):
    total = " + ".join(f"x{j}" for j in range(12))
    model, _ = held_out(learn, con, 1_000, f"{numbers(12)}, {total} + 3 * u(-1) > 7.5 AS class")
    assert measure(con, model, "test", "avg(probability - (prediction = class)::INTEGER)") < 0.05


def test_a_column_that_gives_the_target_away_is_named(con, learn):
    create(con, "t", 2_000, f"{numbers(2)}, {noisy('x0 < 0.5')}, if(class, u(3), -u(3)) AS refund")
    assert "'refund' gives class away" in notes(learn(con))
    assert "away" not in notes(learn(con, exclude=["refund"]))


def test_refit_reads_a_column_that_has_become_boolean(con, learn):
    create(con, "t", 1_000, "if(u(0) < 0.7, 'yes', 'no') AS x, if(x = 'no', 'a', 'b') AS class")
    model = learn(con)
    con.execute("CREATE TABLE typed AS SELECT x::BOOLEAN AS x, class FROM t")
    assert model.recount(con, "typed", refit=True).attributes == model.attributes
