"""The limits, row weights, balancing, the trace and refitting."""

import pytest
from generated import (
    SLOPE,
    accuracy,
    assert_counts_are_true,
    create,
    measure,
    noisy,
    notes,
    numbers,
)

from sqlrules.errors import InputError, OptionError
from sqlrules.options import Options


@pytest.mark.parametrize("limit", [1, 2])
def test_max_conditions(con, learn, rows, limit):
    create(con, "t", rows, SLOPE)
    model = learn(con, max_conditions=limit)
    assert max(rule.specificity for rule in model.rules) == limit
    assert accuracy(con, model) > 0.8


def test_what_a_limit_costs_is_reported(con, learn):
    columns = "i % 2 = 0 AS p, i // 2 % 2 = 0 AS q, i // 4 % 2 = 0 AS r, (p <> q) <> r AS class"
    create(con, "t", 800, columns)
    assert "within --max-conditions 2, the rules get 50.0%" in notes(learn(con, max_conditions=2))
    assert "within" not in notes(learn(con, max_conditions=3))


def test_min_strength(con, learn, rows):
    create(con, "t", rows, SLOPE)
    model = learn(con, min_strength=rows // 4)
    assert min(rule.strength for rule in model.rules) >= rows // 4
    assert accuracy(con, model) > 0.7


def test_max_cuts(con, learn, rows):
    create(con, "t", rows, SLOPE)
    conditions = [c for rule in learn(con, max_cuts=3).rules for c in rule.conditions]
    cuts = {bound.value for c in conditions if c.attribute == "x0" for bound in c.comparisons}
    assert sorted(cuts) == pytest.approx([0.25, 0.5, 0.75], abs=0.04)


def test_balanced_finds_the_minority(con, learn, rows):
    create(con, "t", rows, f"{numbers(2)}, u(-1) < if(x0 > 0.7, 0.3, 0.02) AS class")
    recall = "avg(prediction::INTEGER) FILTER (class)"
    assert measure(con, learn(con), "t", recall) < 0.2
    assert measure(con, learn(con, balanced=True), "t", recall) > 0.8


def test_weights_decide_and_counts_stay_rows(con, learn, rows):
    columns = f"{numbers(2)}, u(-1) < if(x0 > 0.5, 0.3, 0.02) AS class, if(class, 7.5, 0.5) AS w"
    create(con, "t", rows, columns)
    model = learn(con, weight="w")
    assert measure(con, model, "t", "avg((prediction = (x0 > 0.5))::INTEGER)") > 0.95
    assert_counts_are_true(con, model)


def test_counts_are_repeated_rows(con, learn):
    create(con, "t", 600, f"i % 4 AS a, i // 4 % 3 AS b, {noisy('a > 1 AND b < 2', 0.1)}")
    con.execute("CREATE TABLE counted AS SELECT *, count(*) AS n FROM t GROUP BY ALL")

    def votes(model):
        return {(rule.label, rule.conditions, rule.weight) for rule in model.rules}

    assert votes(learn(con, "counted", count="n")) == votes(learn(con)) != set()


def test_large_weights_are_not_evidence(con, learn):
    create(con, "t", 500, f"{numbers(4)}, u(-1) < 0.4 AS class, 5000 + i AS w")
    assert learn(con, weight="w").condition_count <= 2


@pytest.mark.parametrize("label", ["0", "1", "2"])
def test_a_class_may_weigh_nothing(con, learn, label):
    columns = f"{numbers(1)}, floor(x0 * 3)::INTEGER AS class, (class <> {label})::INTEGER AS w"
    create(con, "t", 300, columns)
    assert measure(con, learn(con, weight="w"), "t", "min(prediction = class) FILTER (w = 1)")


@pytest.mark.parametrize(
    ("weight", "message"),
    [
        ("i - 3", "holds -3"),
        ("nullif(i, 5)", "missing in 1 row"),
        ("if(i = 0, 'nan'::DOUBLE, 1)", "missing in 1 row"),
        ("if(i = 0, 'inf'::DOUBLE, 1)", "holds inf"),
        ("'heavy'", "must hold numbers"),
        ("0", "0 in every row"),
    ],
)
def test_bad_weights(con, learn, weight, message):
    create(con, "t", 200, f"{SLOPE}, {weight} AS w")
    with pytest.raises(InputError, match=message):
        learn(con, weight="w")


def test_trace_shows_rounds_and_rules(con, learn, capsys):
    create(con, "t", 200, "i % 10 AS x, x > 6 AS class")
    learn(con)
    assert not capsys.readouterr().out
    learn(con, trace=True)
    first, second, *_ = capsys.readouterr().out.splitlines()
    assert first.startswith("round 1: ")
    assert second.startswith("  + IF x ")


def test_refit_needs_known_labels(con, learn):
    create(con, "t", 200, "i % 10 AS x, if(x > 6, 'a', 'b') AS class")
    model = learn(con)
    con.execute("UPDATE t SET class = 'c'")
    with pytest.raises(InputError, match="that the model knows"):
        model.recount(con, "t", refit=True)


def test_advice_names_only_algorithms_that_take_every_option():
    with pytest.raises(OptionError, match="no algorithm takes both --class and --monotone"):
        Options(monotone="x:-", only_class="yes").choose_algorithm(1000)
    with pytest.raises(OptionError, match=r"or use --algorithm weighted$"):
        Options(algorithm="lem2", balanced=True, monotone="x:-").choose_algorithm(1000)


def test_options_take_pythons_spellings():
    given = Options(cost=(5, 1), monotone={"w": 0, "x": 1, "z": -1}).given()
    assert given == {"cost": "5:1", "monotone": ["x:1", "z:-1"]}
