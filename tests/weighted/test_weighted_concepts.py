"""Known concepts are found, in few conditions, and noise is not."""

import pytest
from benchmarks.agrawal import write_agrawal
from generated import (
    accuracy,
    assert_counts_are_true,
    create,
    held_out,
    learner,
    noisy,
    numbers,
)

from sqlrules.model.text import rule_text

learn = learner("weighted")

BITS = ", ".join(f"u({j}) < 0.5 AS b{j}" for j in range(11))
MONKS = ", ".join(f"'v' || floor(u({j}) * {n}) AS a{j}" for j, n in enumerate((3, 3, 2, 3, 4, 2)))


@pytest.mark.parametrize(
    ("rows", "columns", "least_accuracy", "most_conditions"),
    [
        (400, f"{BITS}, b3 <> b7 AS class", 1, 4),
        (1_000, f"{BITS}, (b1 <> b4) <> b9 AS class", 1, 12),
        (1_500, f"{BITS}, if(b0, if(b1, b2, b3), if(b1, b4, b5)) AS class", 1, 12),
        (300, f"{MONKS}, a0 = a1 OR a4 = 'v0.0' AS class", 1, 7),
        (2_000, f"{numbers(8)}, {noisy('(x2 < 0.5) <> (x5 < 0.5)')}", 0.94, 6),
        (100_000, f"{numbers(8)}, {noisy('(x2 < 0.43) <> (x5 < 0.5)')}", 0.94, 6),
        (100, f"{numbers(3)}, x1 BETWEEN 0.3 AND 0.7 AS class", 0.95, 2),
    ],
    ids=["xor", "parity", "multiplexer", "monks", "numeric xor", "large xor", "tiny"],
)
def test_concept(con, rows, columns, least_accuracy, most_conditions):
    model, score = held_out(learn, con, rows, columns)
    assert score >= least_accuracy
    assert model.condition_count <= most_conditions
    assert_counts_are_true(con, model)


@pytest.mark.parametrize(("rows", "tables"), [(100, 5), (2_000, 3), (100_000, 1)])
def test_noise_seldom_gives_rules(con, rows, tables):
    columns = f"{numbers(6)}, 'v' || floor(u(7) * 12) AS s, u(8) < 0.3 AS class"
    fooled = 0
    for table in range(tables):
        create(con, "t", rows, columns, seed=table * 2 * rows)
        fooled += bool(learn(con).rules)
    assert fooled < tables / 2


@pytest.mark.parametrize(("function", "least", "most_conditions"), [(2, 0.948, 14), (7, 0.93, 300)])
def test_agrawal(con, tmp_path, function, least, most_conditions):
    for name, rows, seed in (("t", 300_000, 0), ("test", 200_000, 1)):
        write_agrawal(tmp_path / name, function, rows, seed)
        con.execute(f"CREATE TABLE {name} AS FROM read_parquet(?)", [str(tmp_path / name)])
    model = learn(con)
    assert accuracy(con, model, "test") > least
    assert model.condition_count <= most_conditions
    assert_counts_are_true(con, model)


def test_thousands_of_values(con):
    columns = f"{numbers(2)}, 'v' || floor(u(2) * 2000) AS s, {noisy('hash(s) % 10 = 0')}"
    assert held_out(learn, con, 100_000, columns)[1] > 0.945


def test_each_of_300_classes_is_predicted(con):
    create(con, "t", 3_000, "'v' || i % 300 AS s, 'k' || i % 300 AS class")
    model = learn(con)
    assert accuracy(con, model) == 1
    assert model.condition_count <= 300


def test_many_columns(con):
    model, score = held_out(learn, con, 600, f"{numbers(160)}, x7 > 0.4 AND x150 < 0.7 AS class")
    assert score > 0.98
    assert {attribute.name for attribute in model.used_attributes} == {"x7", "x150"}


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ("if(u(0) < 0.3, NULL, u(1)) AS x, x IS NULL AS class", "x is "),
        ("if(u(0) < 0.3, NULL, i % 10) AS x, coalesce(x > 6, true) AS class", "x <= 6"),
        ("i % 12 + 1 AS x, x = 9 AS class", "x = 9"),
        ("chr(97 + i::INTEGER % 9) AS x, x IN ('b', 'f') AS class", "in (b, f)"),
        ("DATE '2020-01-01' + i::INTEGER AS x, year(x) > 2020 AS class", "2021-01-01"),
        ("if(i % 3 = 0, 'nan'::DOUBLE, i % 7) AS x, isnan(x) AS class", "x is "),
    ],
)
def test_one_condition_says_it(con, columns, expected):
    create(con, "t", 900, columns)
    model = learn(con)
    assert accuracy(con, model) == 1
    assert [expected in rule_text(model, rule) for rule in model.rules] == [True]
