"""The points of `export --format case` and the rows of bands, on real engines."""

import math
from datetime import datetime
from functools import cache

from engines.samples import classified, in_memory
from making import condition, make_model
from random_models import ROWS, TYPES, random_points

import sqlrules
from sqlrules.model.scorecard import scorecard


@cache
def expected():
    """Models, each with its value of `unknown` and the lead that `classify` gives to `bad`."""
    database, found = in_memory(), []
    database.create("t", TYPES, ROWS)
    for seed in range(24):
        model, unknown = random_points(seed), "null" if seed % 6 == 1 else None
        leads = {
            row["id"]: row["prediction"] and row["support_bad"] - row["support_good"]
            for row in classified(model, database, "t", unknown=unknown, supports=True)
        }
        found.append((model, unknown, leads))
    return found


def test_the_expression_gives_the_lead_that_classify_does(database):
    naive = database.name == "sqlite"  # its driver would write a time with its zone
    rows = [
        [v.replace(tzinfo=None) if naive and isinstance(v, datetime) else v for v in row]
        for row in ROWS
    ]
    database.create("t", TYPES, rows)
    for model, unknown, leads in expected():
        points = model.to_case(database.name, unknown=unknown)
        found = database.run(f"SELECT id, {points} AS points FROM t")
        assert {row["id"]: row["points"] for row in found} == leads, points


def test_a_sum_of_very_many_interactions_runs(database):
    # Spark makes one chain of a sum whatever its brackets, and runs out of stack on a longer one.
    count = 150 if database.name == "spark" else 1100
    rules = [
        ("bad", [condition("x", "=", i), condition("z", ">", 0)], 1, 1, i + 1) for i in range(count)
    ]
    model = make_model({"x": "INTEGER", "z": "INTEGER"}, ["good", "bad"], rules, "weighted")
    database.create("t", {"x": "INTEGER", "z": "INTEGER"}, [(count - 1, 1)])
    assert database.column(f"SELECT -{model.to_case(database.name)} FROM t") == [-count]


def test_a_learned_card_counts_each_row_in_the_band_that_scores_it(database):
    """A few values are missing, and spelled so that a bare comparison would misread them."""
    blank, rows = "" if database.name == "sqlite" else math.nan, []
    for i in range(600):
        x, plan = i * 37 % 100 / 2, "abc"[i % 7 % 3]
        label = "bad" if (x > 15) + (x > 35) + (plan == "b") + (i % 5 == 0) > 1 else "good"
        rows.append((blank if i % 200 == 0 else x, "?" if i % 200 == 1 else plan, label))
    database.create("t", {"x": "DOUBLE", "plan": "VARCHAR", "y": "VARCHAR"}, rows)
    learned = sqlrules.learn(database.connection, "t", "y", algorithm="weighted", max_conditions=1)
    learned.save(database.connection, "m")
    model = sqlrules.load(database.connection, "m")
    assert model == learned == model.recount(database.connection, "t")

    card, answers = scorecard(model), classified(model, database, "t", supports=True)
    (other,) = {"good", "bad"} - {card.label}
    leads = [row[f"support_{card.label}"] - row[f"support_{other}"] for row in answers]
    cases = [lead for lead, row in zip(leads, answers, strict=True) if row["y"] == card.label]
    assert [sum(band.rows for band in c.bands) for c in card.characteristics] == [600, 600]
    assert sum(line.points * line.rows for line in card.lines) == sum(leads)
    assert sum(line.points * line.cases for line in card.lines) == sum(cases)
    points = database.column(f"SELECT {model.to_case(database.name)} FROM t")
    assert sorted(points) == sorted(leads)
