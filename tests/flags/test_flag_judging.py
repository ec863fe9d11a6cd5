"""What `evaluate` and `report` say of a one-class model."""

import csv
import json

import duckdb
from flagging import TESTS, by_hand, fit_flags
from making import condition, create_customers

import sqlrules
from sqlrules.cli.options import Format
from sqlrules.cli.show_evaluation import print_evaluation


def test_rules_are_scored_as_sql_counts_them(con, flags):
    data = flags.evaluate(con, "later", by="month % 2").to_dict()
    here, trained = list(by_hand(con, "later")), by_hand(con, "customers")
    for rule, now, before in zip(data["rules"], here, trained, strict=True):
        assert {key: rule[key] for key in now} == now
        assert {key: rule[f"training_{key}"] for key in before} == before
    assert data["positive"] == "pause"
    for name in ("recall", "precision", "share_flagged"):
        assert data["flagged"][name] == here[-1][f"running_{name}"]
    for period in data["periods"]:
        there = list(by_hand(con, "later", f"month % 2 = {period['period']}"))
        for rule, figures in zip(period["rules"], there, strict=True):
            assert {key: rule[key] for key in figures} == figures
        assert period["flagged"]["recall"] == there[-1]["running_recall"]


def test_counts_stand_for_rows(con, flags):
    con.execute("CREATE TABLE few AS SELECT * EXCLUDE (id), count(*) AS n FROM later GROUP BY ALL")
    assert flags.evaluate(con, "few", count="n") == flags.evaluate(con, "later")


def test_it_leads_with_what_is_found_and_never_shows_accuracy(cli, con, flags, shop):
    for style in ("table", "markdown"):
        text = cli("evaluate", shop, "later", "--by", "month", "--format", style).stdout
        assert "accuracy" not in text
        assert text.index("recall") < text.index("lift") < text.index("share flagged") < 250
    assert "recall" in repr(flags.evaluate(con, "later"))
    page = flags.report(con, "later", by="month")
    for word in ("Accuracy", " accuracy", "Confusion", "never predicted", "else if"):
        assert word not in page[page.index("<body>") :]


def test_csv_has_the_figures_of_json(cli, shop):
    data = json.loads(cli("evaluate", shop, "later", "--format", "json").stdout)
    lines = cli("evaluate", shop, "later", "--format", "csv").stdout.splitlines()
    found = {(r["measure"], r["rule_id"]): r["value"] for r in csv.DictReader(lines)}
    assert float(found["flagged:lift", ""]) == data["flagged"]["lift"]
    assert float(found["running_recall", "2"]) == data["rules"][1]["running_recall"]
    top = data["gains"][0]
    assert int(found[f"gains:{top['cut_off']}:cases", ""]) == top["cases"]


def test_each_class_is_flagged_or_not(cli, shop):
    with duckdb.connect(shop) as con:
        query = f"SELECT count(*), count_if({' OR '.join(TESTS)}) FROM later"
        rows, flagged = con.sql(f"{query} WHERE outcome = 'leave'").fetchall()[0]
    lines = [line.split()[:4] for line in cli("evaluate", shop, "later").stdout.splitlines()]
    assert ["leave", str(rows), str(flagged), str(rows - flagged)] in lines


def test_a_table_with_no_case(cli, con, flags):
    scored = flags.evaluate(con, "later", where="outcome <> 'pause'")
    assert (scored.flagged.recall, scored.flagged.precision, scored.ks) == (None, 0, None)
    assert "0 of the 0 cases" in flags.report(con, "later", where="outcome <> 'pause'")


def test_the_class_may_be_false_or_one_of_many(cli, db):
    with duckdb.connect(db) as con:
        con.execute("CREATE TABLE t AS SELECT i, i % 60 AS k, i > 99 AS b FROM range(600) t(i)")
        fit_flags(con, "t", "b", False, [[condition("i", "<", 50)]]).save(con, "b")
        fit_flags(con, "t", "k", 59, [[condition("i", "<", 120)]]).save(con, "k")
    for name, label, recall in (("b", False, 0.5), ("k", 59, 0.2)):
        data = json.loads(cli("evaluate", db, "t", "--model", name, "--format", "json").stdout)
        assert (data["positive"], data["flagged"]["recall"]) == (label, recall)
        assert data["gains"][-1]["recall"] == 1
    lines = [line.split() for line in cli("evaluate", db, "t", "--model", "k").stdout.splitlines()]
    assert ["(50", "more)", "500", "100", "400", "20.0%"] in lines


def test_folds_are_pooled(con, capsys):
    create_customers(con, 300)
    options = {"only_class": "leave", "include": "age", "folds": 2}
    scored = sqlrules.cross_validate(con, "customers", "outcome", **options)
    ((cases,),) = con.sql("SELECT count_if(outcome = 'leave') FROM customers").fetchall()
    assert scored.flagged == scored.folds[0].flagged + scored.folds[1].flagged
    assert scored.flagged.all_cases == scored.training_flagged.all_cases == cases
    assert scored.flagged.recall == scored.classes[scored.labels.index("leave")].recall > 0.9
    print_evaluation(scored, Format.table)
    assert "fold  rows  recall  precision  lift  flagged" in capsys.readouterr().out
