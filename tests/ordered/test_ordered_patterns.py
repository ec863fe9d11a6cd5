"""True patterns are found, with their own thresholds, and noise is not."""

from datetime import date

import pytest
from generated import (
    accuracy,
    assert_counts_are_true,
    create,
    held_out,
    learner,
    measure,
    noisy,
    notes,
    numbers,
    thresholds,
)

learn = learner("ordered")

BITS = ", ".join(f"u({j}) < 0.5 AS b{j}" for j in range(8))


def used(model):
    return {attribute.name for attribute in model.used_attributes}


def agreement(con, model, truth):
    """On new rows, and against the class without its noise."""
    return measure(con, model, "test", f"avg((prediction = ({truth}))::INTEGER)")


@pytest.mark.parametrize(
    ("truth", "expected", "most_conditions"),
    [
        ("a >= 40", {40}, 1),
        ("a >= 20 AND a < 40 OR a >= 60 AND a < 80", {20, 40, 60, 80}, 4),
        ("if(a < 50, b >= 20 AND b < 60, b >= 70)", {50, 20, 60, 70}, 5),
        ("(a < 50) <> (b < 30)", {50, 30}, 4),
    ],
    ids=["threshold", "bands", "bands by another column", "xor"],
)
def test_a_noisy_pattern_gets_its_round_thresholds(con, truth, expected, most_conditions):
    columns = f"u(0) * 100 AS a, u(1) * 100 AS b, u(2) AS c, {noisy(truth)}"
    model, _ = held_out(learn, con, 3_000, columns)
    assert thresholds(model) == expected
    assert model.condition_count <= most_conditions
    assert agreement(con, model, truth) > 0.999


@pytest.mark.parametrize(
    ("rows", "columns", "noise"), [(400, 2, 0), (2_000, 4, 0), (3_000, 4, 0.05)]
)
def test_parity(con, rows, columns, noise):
    names = [f"b{2 * j + 1}" for j in range(columns)]
    truth = f"({' + '.join(f'{name}::INTEGER' for name in names)}) % 2 = 1"
    model, _ = held_out(learn, con, rows, f"{BITS}, {noisy(truth, noise)}")
    assert used(model) == set(names)
    assert agreement(con, model, truth) == 1


def test_a_text_column_of_a_thousand_values(con):
    truth = "md5(s) < '8'"
    columns = f"{numbers(2)}, 'v' || floor(u(2) * 1000) AS s, {noisy(truth)}"
    model, _ = held_out(learn, con, 20_000, columns)
    assert used(model) == {"s"}
    assert agreement(con, model, truth) > 0.99


def test_whole_numbers_that_are_codes(con):
    truth = "md5(zip::TEXT) < '8'"
    zips = "(hash(floor(u(2) * 200)::INTEGER) % 89999)::INTEGER AS zip"
    model, _ = held_out(learn, con, 5_000, f"{numbers(2)}, {zips}, {noisy(truth)}")
    assert "learned column 'zip' as symbolic" in notes(model)
    assert used(model) == {"zip"}
    assert agreement(con, model, truth) > 0.99


def test_a_class_of_one_row_in_a_thousand_on_a_sampled_table(con):
    create(con, "t", 200_000, f"{numbers(4)}, x0 > 0.98 AND x1 < 0.05 AS class")
    model = learn(con)
    assert thresholds(model) == {0.98, 0.05}
    assert model.condition_count == 2
    assert accuracy(con, model) == 1
    assert_counts_are_true(con, model)


@pytest.mark.parametrize(
    ("column", "truth", "expected"),
    [
        ("u(1)", "x IS NULL", set()),
        ("'v' || floor(u(1) * 5)", "x IS NULL", set()),
        ("u(1) * 100", "coalesce(x > 70, true)", {70}),
    ],
)
def test_a_missing_value_is_a_signal(con, column, truth, expected):
    columns = f"if(u(0) < 0.2, NULL, {column}) AS x, u(2) AS other, {noisy(truth)}"
    model, _ = held_out(learn, con, 2_000, columns)
    assert thresholds(model) - {None} == expected
    assert agreement(con, model, truth) == 1
    assert measure(con, model, "test", "count(*) FILTER (match_kind = 'imputed')") == 0


def test_dates_are_cut_at_the_start_of_a_year_or_month(con):
    truth = "day >= DATE '2021-01-01' AND day < DATE '2021-10-01'"
    columns = f"DATE '2020-01-01' + floor(u(0) * 1000)::INTEGER AS day, u(1) AS x, {noisy(truth)}"
    create(con, "t", 2_000, columns)
    assert thresholds(learn(con)) == {date(2021, 1, 1), date(2021, 10, 1)}


def test_three_classes(con):
    truth = "CASE WHEN x0 > 0.7 THEN 'a' WHEN x1 < 0.4 THEN 'b' ELSE 'c' END"
    label = f"if(u(-1) < 0.1, chr(97 + floor(u(-2) * 3)::INTEGER), {truth}) AS class"
    model, _ = held_out(learn, con, 2_000, f"{numbers(3)}, {label}")
    assert thresholds(model) == {0.7, 0.4}
    assert model.condition_count == 2
    assert agreement(con, model, truth) > 0.999


def test_forty_classes(con):
    truth = "s || (x0 > 0.5)"
    label = f"if(u(-1) < 0.05, chr(97 + floor(u(-2) * 20)::INTEGER) || 'true', {truth}) AS class"
    columns = f"{numbers(2)}, chr(97 + floor(u(2) * 20)::INTEGER) AS s, {label}"
    model, _ = held_out(learn, con, 4_000, columns)
    assert len({line.label for line in model.lines}) == 40
    assert used(model) == {"s", "x0"}
    assert model.condition_count <= 80
    assert agreement(con, model, truth) > 0.98


@pytest.mark.parametrize(
    ("rows", "label"),
    [
        (100, "u(8) < 0.5"),
        (1_000, "u(8) < 0.3"),
        (1_000, "floor(u(8) * 4)::INTEGER"),
        (5_000, "u(8) < 0.03"),
    ],
)
@pytest.mark.parametrize("seed", range(3))
def test_noise_gives_no_rule(con, rows, label, seed):
    columns = f"{numbers(5)}, 'v' || floor(u(7) * 30) AS s, {label} AS class"
    create(con, "t", rows, columns, seed=2 * rows * seed)
    model = learn(con)
    assert model.rules == ()
    assert "found no rule" in notes(model)
    assert model.last_line.strength == max(concept.cases for concept in model.classes)


def test_one_class(con):
    create(con, "t", 200, f"{numbers(2)}, 'only' AS class")
    model = learn(con)
    assert "ALWAYS class = only" in str(model)
    assert (
        measure(con, model, "t", "count(*) FILTER (prediction = 'only' AND probability = 1)") == 200
    )


def test_a_pure_line_of_many_millions_of_rows(con):
    create(con, "t", 600, "u(0) AS x, x < 0.5 AS class, 1000000 AS n")
    assert accuracy(con, learn(con, count="n")) == 1


def test_min_strength_keeps_the_rule_for_the_common_class(con):
    create(con, "t", 400, "u(0) AS x, x < 0.1 AS class")
    model = learn(con, min_strength=100)
    assert [rule.label for rule in model.rules] == [False]
    assert accuracy(con, model) == 1


def test_many_clean_classes_get_thresholds_finer_than_the_bins(con):
    create(con, "t", 300, "i * 1.5 AS x, 'k' || i // 10 AS class")
    assert accuracy(con, learn(con)) == 1


def test_a_clean_rule_does_not_hide_a_segment(con):
    create(con, "t", 4_000, f"{numbers(2)}, x0 < 0.3 OR u(5) < if(x1 > 0.8, 0.3, 0) AS class")
    assert used(learn(con)) == {"x0", "x1"}


def test_no_rule_repeats_the_last_line(con):
    create(con, "t", 70_000, f"{numbers(2)}, i // 3 AS g, x0 < 0.333 AND x1 > 0.41 AS class")
    model = learn(con, group="g")
    assert model.rules[-1].label != model.last_line.label


def test_a_symbol_that_holds_a_very_rare_class_is_its_segment(con):
    label = "u(1) < if(shop = 's7', 0.15, 0.0002) AS class"
    create(con, "t", 200_000, f"'s' || floor(u(0) * 100)::INTEGER AS shop, u(2) AS x, {label}")
    model = learn(con)
    assert thresholds(model) == {"s7"}
    assert "never predicted" in notes(model)


@pytest.mark.parametrize("rows_a_value", [6, 10])
def test_ten_thousand_values_that_decide_the_class(con, rows_a_value):
    create(con, "t", 10_000 * rows_a_value, "'v' || i % 10000 AS s, md5(s) < '8' AS class")
    assert accuracy(con, learn(con)) == 1
