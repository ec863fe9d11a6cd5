"""The one-class learner, on tables whose truth is known."""

import re

import pandas
import pytest
from generated import assert_counts_are_true, create, measure, notes, numbers

import sqlrules
from sqlrules.errors import InputError, NotFoundError, OptionError
from sqlrules.model.flags import catch_of
from sqlrules.sklearn import RuleClassifier

# A tenth of the rows are 80% fraud, a further 9% are 30% fraud, and the others 2%.
RISK = "CASE WHEN x0 > 0.9 THEN 0.8 WHEN x1 < 0.2 AND shop = 's0' THEN 0.3 ELSE 0.02 END"
PAYMENTS = f"{numbers(3)}, 's' || i % 2 AS shop, if(u(-1) < {RISK}, 'fraud', 'ok') AS class"
CLEAN = f"{numbers(3)}, if(x0 > 0.9 OR (x1 < 0.2 AND x2 > 0.5), 'fraud', 'ok') AS class"


def learn(con, table="t", **options):
    return sqlrules.learn(con, table, "class", **{"only_class": "fraud", **options})


def on_new_rows(con, model, columns=PAYMENTS):
    create(con, "new", 30_000, columns, seed=1)
    return model.evaluate(con, "new").flagged


def columns_of(rule):
    return {condition.attribute for condition in rule.conditions}


@pytest.fixture(params=[1_900, 20_000], ids=["whole", "sampled"])
def payments(request, con, small_samples):
    create(con, "t", request.param, PAYMENTS)
    return con


@pytest.fixture
def few(con):
    create(con, "t", 1_500, PAYMENTS)
    return con


@pytest.mark.parametrize(("budget", "best"), [(0.05, 0.04), (0.15, 0.095)])
def test_a_budget_is_spent_on_the_best_rows_and_never_passed(payments, budget, best):
    model = learn(payments, budget=budget)
    assert model.algorithm == "ordered"
    assert {rule.label for rule in model.rules} == {"fraud"}
    assert (
        0.95 * budget < measure(payments, model, "t", "avg((prediction = 'fraud')::INT)") <= budget
    )
    new = on_new_rows(payments, model)
    assert new.precision * budget > 0.9 * best
    assert_counts_are_true(payments, model)


def test_a_precision_holds_on_new_rows_and_is_not_far_exceeded(payments):
    model = learn(payments, min_precision="60%")
    new = on_new_rows(payments, model)
    assert catch_of(model).precision >= 0.6
    assert new.precision == pytest.approx(0.6, abs=0.04)
    assert new.recall > 0.72


def test_both_demands_hold_together(payments):
    found = catch_of(learn(payments, budget=0.18, min_precision=0.7))
    assert found.precision >= 0.7
    assert 0.1 < found.share_flagged < 0.14
    assert catch_of(learn(payments, budget=0.05, min_precision=0.5)).share_flagged <= 0.05


def test_with_no_demand_it_has_the_greatest_f1(payments):
    # Half of the best F1 is 0.36, so rows that are 30% fraud lower it.
    model = learn(payments)
    assert list(map(columns_of, model.rules)) == [{"x0"}]
    assert on_new_rows(payments, model).share_flagged == pytest.approx(0.1, abs=0.01)


def test_rules_stand_alone_and_best_first(payments):
    model = learn(payments, budget=0.19)
    assert [columns_of(rule) for rule in model.rules][:2] == [{"x0"}, {"x1", "shop"}]
    model.save(payments, "m")
    tests = payments.sql("SELECT predicate FROM sqlrules.rules ORDER BY rule_id").fetchall()
    for rule, (test,) in zip(model.rules, tests, strict=True):
        query = f"SELECT count_if(class = 'fraud'), count(*) FROM t WHERE {test}"
        assert payments.sql(query).fetchall() == [rule.outcome.alone]
    differ = f"count_if((prediction = 'fraud') <> {model.to_where()})"
    assert measure(payments, model, "t", differ) == 0
    assert sqlrules.load(payments) == model == model.recount(payments, "t")


@pytest.mark.parametrize("options", [{}, {"budget": "50%"}, {"min_precision": 1}])
def test_a_clean_class_gets_its_own_rules_and_no_more(con, options):
    create(con, "t", 3_000, CLEAN)
    model = learn(con, **options)
    new = on_new_rows(con, model, CLEAN)
    assert model.condition_count == 3
    assert min(new.precision, new.recall) > 0.98
    assert ("unspent" in notes(model)) == ("budget" in options)


def test_a_rare_class_of_a_large_table_gets_its_exact_threshold(con, small_samples):
    columns = f"(u(9) * 1e5)::INTEGER AS amount, {numbers(2)}, amount > 99137 AS class"
    create(con, "t", 100_000, columns)
    found = catch_of(learn(con, only_class=True))
    assert (found.precision, found.recall) == (1, 1)


def test_the_best_reachable_precision_is_named_and_can_be_had(few):
    with pytest.raises(InputError, match="--min-precision 99% cannot be met") as raised:
        learn(few, min_precision=0.99)
    best = re.search(r"best reachable is ([\d.]+%)", str(raised.value))[1]
    assert 70 < float(best[:-1]) < 92
    assert on_new_rows(few, learn(few, min_precision=best)).precision > 0.7


def test_the_smallest_budget_is_named_and_can_be_had(con):
    create(
        con,
        "t",
        400,
        "'s' || i % 4 AS shop, if(u(0) < if(i % 4 = 0, .8, .1), 'fraud', 'ok') AS class",
    )
    with pytest.raises(InputError, match="no rule fits --budget 5%; the best reachable is 25% "):
        learn(con, budget=0.05)
    assert catch_of(learn(con, budget="25%")).rows == 100


def test_noise_gives_no_rule(con):
    create(con, "t", 1_000, f"{numbers(5)}, if(u(-1) < 0.2, 'fraud', 'ok') AS class")
    with pytest.warns(sqlrules.SqlRulesWarning, match="no rule that flags class = fraud"):
        model = learn(con, budget=0.1)
    assert measure(con, model, "t", "count_if(prediction = 'fraud')") == 0
    with pytest.raises(InputError, match=r"best reachable is its share of all rows, [12]\d"):
        learn(con, min_precision=0.5)


@pytest.mark.parametrize("size", [2_500, 4_000])
def test_room_to_spare_is_not_filled_by_chance(con, size):
    create(con, "t", size, PAYMENTS)
    model = learn(con, budget=0.5)
    assert list(map(columns_of, model.rules)) == [{"x0"}, {"x1", "shop"}]
    assert "of the budget unspent" in notes(model)


def test_limits_hold_with_a_budget(few):
    model = learn(few, budget=0.2, max_conditions=1, min_strength=30)
    assert all(len(rule.conditions) == 1 and rule.strength >= 30 for rule in model.rules)
    assert len(learn(few, budget=0.2, max_rules=1).rules) == 1


def test_kept_rules_count_against_the_budget_and_new_ones_cover_the_rest(payments):
    text = "x0 >  0.95 and shop IN ('s1')"
    model = learn(payments, budget=0.1, keep=text, max_rules=3)
    assert [rule.kept for rule in model.rules][:2] == [text, ""]
    assert len(model.rules) <= 3
    assert 0.095 < catch_of(model).share_flagged <= 0.1
    assert on_new_rows(payments, model).precision > 0.72
    assert_counts_are_true(payments, model)


def test_new_rules_make_up_for_an_imprecise_kept_one(few):
    model = learn(few, min_precision=0.55, keep="x2 < 0.03")
    assert model.rules[0].precision < 0.3
    assert on_new_rows(few, model).precision > 0.5
    with pytest.raises(InputError, match=r"best reachable with the kept rules is [12]"):
        learn(few, min_precision=0.55, keep="x2 < 0.4")


def test_kept_rules_that_leave_nothing_to_add(con):
    create(con, "t", 500, CLEAN)
    with pytest.raises(InputError, match=r"kept rules flag \d\d(\.\d)?% .* over --budget 5%"):
        learn(con, keep="x0 > 0.8", budget=0.05)
    assert "no room" in notes(learn(con, keep="x0 > 0.9", max_rules=1))
    for keep in (["x0 > 0.9", "x1 < 0.2"], ["x0 >= 0"]):
        model = learn(con, keep=keep)
        assert [rule.kept for rule in model.rules] == keep
        assert "worth adding" in notes(model)


@pytest.mark.parametrize("label", [0, 7, 39])
def test_one_of_many_classes(con, label):
    create(con, "t", 4_000, f"{numbers(2)}, greatest(floor(x0 * 50) - 10, 0)::INTEGER AS class")
    model = learn(con, only_class=str(label))
    assert len(model.classes) == 40
    assert len(model.rules) == 1
    assert measure(con, model, "t", f"count_if((prediction = {label}) <> (class = {label}))") == 0
    assert sum(model.last_line.outcome.probabilities.values()) <= 1 + 1e-9


def test_the_commoner_class_can_be_flagged(few):
    model = learn(few, only_class="ok", min_precision=0.97)
    assert model.last_line.label == "fraud"
    assert on_new_rows(few, model).recall > 0.8


def test_a_missing_value_meets_no_condition_that_does_not_name_it(few):
    model = learn(few, min_precision=0.6)
    few.execute(
        "CREATE TABLE holes AS SELECT * REPLACE (NULL::DOUBLE AS x0, NULL::DOUBLE AS x1) FROM t"
    )
    assert measure(few, model, "holes", "count_if(prediction = 'fraud')") == 0


def test_counts_stand_for_rows_and_weights_change_f1(few):
    few.execute("CREATE TABLE w AS SELECT *, if(class = 'ok', 4, 1) AS n, 5 - n AS heavy FROM t")
    model = learn(few, "w", budget=0.05, count="n", exclude="heavy")
    share = measure(few, model, "w", "sum(n * (prediction = 'fraud')::INT) / sum(n)")
    assert 0.04 < share <= 0.05
    model = learn(few, "w", weight="heavy", exclude="n")
    assert list(map(columns_of, model.rules)) == [{"x0"}, {"x1", "shop"}]


def test_dates_get_thresholds(con):
    day = "DATE '2024-01-01' + (u(0) * 700)::INTEGER AS day, day + INTERVAL 5 HOUR AS seen"
    create(
        con, "t", 1_000, f"{day}, if(u(1) < if(year(day) > 2024, .6, .1), 'fraud', 'ok') AS class"
    )
    model = learn(con, budget=0.3)
    assert 0.28 < catch_of(model).share_flagged <= 0.3
    assert catch_of(model).precision > 0.55


def test_a_rule_is_narrowed_by_barring_a_special_code(con):
    code = "if(i // 4 % 2 = 0, -999, 1 + i // 8 % 2) AS b"
    create(con, "t", 400, f"'s' || i % 4 AS s, {code}, if(s = 's0', 'fraud', 'ok') AS class")
    assert catch_of(learn(con, budget=0.13, special="b=-999")).cases >= 48
    with pytest.raises(InputError, match="no rule fits --budget 1%"):
        learn(con, budget=0.01, special="b=-999")


def test_a_wide_rule_of_symbols_is_narrowed_to_a_small_budget(con):
    symbols = ", ".join(f"'v' || i // {3**k} % 3 AS s{k}" for k in range(6))
    create(con, "t", 3**6, f"{symbols}, if(s0 = 'v0', 'fraud', 'ok') AS class")
    found = catch_of(learn(con, budget=0.03))
    assert found.precision == 1
    assert 0.02 < found.share_flagged <= 0.03


@pytest.mark.parametrize("options", [{"min_precision": 0.5}, {"budget": 0.3}])
def test_room_to_spare_is_not_spent_on_a_rounder_or_shorter_rule(con, options):
    create(con, "t", 400, "i % 20 AS a, i // 20 AS b, if(a < 2 AND b < 10, 'fraud', 'ok') AS class")
    found = catch_of(learn(con, **options))
    assert (found.precision, found.recall) == (1, 1)


def test_a_fold_that_fails_is_named_and_so_is_a_recount_that_breaks_the_demand(few):
    with pytest.raises(InputError, match="without fold 1 of 2: --min-precision 99%"):
        sqlrules.cross_validate(few, "t", "class", folds=2, only_class="fraud", min_precision=0.99)
    model = learn(few, budget=0.11)
    assert "do not meet" not in repr(model)
    assert "do not meet" in repr(model.recount(few, "t", where="x0 > 0.5"))


def test_the_rules_depend_on_neither_the_order_of_rows_nor_threads(payments):
    payments.execute("CREATE TABLE shuffled AS FROM t ORDER BY hash(x2)")
    model = learn(payments, budget=0.15)
    payments.execute("SET threads = 3")
    assert learn(payments, "shuffled", budget=0.15).lines == model.lines


def test_auto_is_exact_only_on_a_small_table_with_no_demand(con):
    create(con, "t", 99, CLEAN)
    assert learn(con).algorithm == "mlem2"
    assert learn(con, budget=0.3).algorithm == "ordered"


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"only_class": "fruad"}, NotFoundError, "did you mean 'fraud'"),
        ({"where": "class = 'fraud'", "budget": 0.5}, InputError, "every row has class = fraud"),
        ({"budget": 2}, OptionError, "such as 0.2 or 20%, not 2"),
        ({"min_precision": "high"}, OptionError, "--min-precision must be a share"),
        ({"only_class": None, "min_precision": 0.5}, OptionError, "needs --class"),
        ({"balanced": True}, OptionError, "--balanced does not apply with --class"),
        ({"budget": 0.1, "weight": "x2"}, OptionError, "--weight does not apply"),
        ({"threshold": 0.2}, OptionError, "--threshold does not apply with --class"),
        ({"algorithm": "weighted"}, OptionError, "--class does not apply to weighted"),
        ({"algorithm": "mlem2", "budget": 0.1}, OptionError, "--budget does not apply to mlem2"),
    ],
)
def test_what_makes_no_sense_is_refused(few, options, error, message):
    with pytest.raises(error, match=message):
        learn(few, **options)


def test_the_estimator_flags_within_its_budget(few):
    frame = few.table("t").df()
    X, y = frame.drop(columns="class"), frame["class"]
    fitted = RuleClassifier(only_class="fraud", budget=0.15).fit(X, y)
    assert 0.14 < pandas.Series(fitted.predict(X) == "fraud").mean() <= 0.15
    assert fitted.predict_proba(X)[:, 0].mean() == pytest.approx((y == "fraud").mean(), abs=0.01)


def test_the_command_traces_and_a_failed_demand_keeps_the_stored_model(cli, db, few, tmp_path):
    few.table("t").write_parquet(str(path := tmp_path / "payments.parquet"))
    command = ("learn", db, path, "--target", "class", "--class", "fraud", "--replace")
    done = cli(*command, "--budget", "10%", "--trace")
    assert re.search(r"round 1: .* flagged .*\n  \+ IF x0 .* THEN class = fraud", done.output)
    before = cli("rules", db).stdout
    assert "best reachable" in cli(*command, "--min-precision", "0.99", status=1).stderr
    assert cli("rules", db).stdout == before
