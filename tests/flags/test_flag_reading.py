"""How a one-class model reads, and what editing does to it."""

import json
from dataclasses import replace

import duckdb
import pytest
from flagging import PREMISES, by_hand, customers_flags
from making import create_customers, customers_list

import sqlrules
from sqlrules.cli import output
from sqlrules.errors import InputError, OptionError


def test_each_rule_stands_alone_in_print_and_in_the_store(con, flags):
    lines = repr(flags).splitlines()
    assert lines[4:7] == [
        "2. IF age < 25 THEN outcome = pause",
        "   alone: 66 rows, precision 22.7%, lift 2.8; adds 1 case in 52 rows",
        "   so far: recall 47.9%, precision 31.1%, flagged 12.3%",
    ]
    assert lines[-4:-2] == [
        "OTHERWISE outcome = stay",
        "Together the rules find 25 of the 48 cases of outcome = pause (52.1%) at a precision of "
        "22.7%, by flagging 18.3% of the rows.",
    ]
    texts = con.sql("SELECT text FROM sqlrules.rules").fetchall()
    assert [text[:3] for (text,) in texts] == ["IF "] * 3
    assert "ELSE" not in flags._repr_html_()
    assert "so far: recall" in flags._repr_html_()
    assert sqlrules.load(con) == flags


def test_json_has_the_figures_that_sql_gives(cli, shop):
    records = json.loads(cli("rules", shop, "--format", "json").stdout)
    with duckdb.connect(shop) as con:
        for record, figures in zip(records, by_hand(con, "customers"), strict=True):
            assert {key: record[key] for key in figures} == figures
    assert records[1]["added_rows"] < records[1]["alone_rows"]


@pytest.mark.parametrize("width", [80, 100, 120])
def test_it_fits_a_terminal(cli, shop, monkeypatch, width):
    monkeypatch.setattr(output, "_terminal_width", lambda: width)
    for command in (["rules", shop], ["evaluate", shop, "later"]):
        text = cli(*command).stdout
        assert max(map(len, text.splitlines())) <= width
        assert "IF age < 25 THEN outcome = pause" in text


def test_it_says_what_was_asked(flags):
    def asking(**options):
        return repr(replace(flags, origin=replace(flags.origin, options=options)))

    assert "Asked for: the best F1" in asking()
    both = asking(budget=0.025, min_precision=0.6, weight="amount")
    assert "at most 2.5% of the rows (--budget) and a precision of at least 60%" in both
    assert "by its amount (--weight), but these figures count rows" in both
    assert "expect a precision" not in both


def test_kept_rules_are_marked_and_stay_word_for_word(con, flags):
    for model in (flags, customers_list(con)):
        first, *others = model.lines
        kept = model.with_lines([replace(first, kept="30>age /* <ours> */"), *others])
        assert "1. IF 30>age /* <ours> */ THEN outcome = " in repr(kept)
        assert repr(kept).count("(kept)") == kept._repr_html_().count("(kept)") == 1
        assert '&lt;ours&gt; */</span> <mark class="kept">' in kept.report()


def test_a_model_with_no_rules(con, flags):
    empty = customers_flags(con, premises=[])
    assert "No row is flagged" in repr(empty)
    with pytest.warns(sqlrules.SqlRulesWarning, match="selects no row"):
        assert con.sql(f"FROM customers WHERE {empty.to_where()}").fetchall() == []
    assert empty.evaluate(con, "later").flagged.precision is None
    assert "Share flagged" in empty.report(con, "later", by="month")


def test_a_rule_with_no_conditions_flags_every_row(con, flags):
    model = customers_flags(con, premises=[[], PREMISES[0]])
    assert model.evaluate(con, "later").flagged.share_flagged == 1
    assert con.sql(f"SELECT count(*) FROM later WHERE {model.to_where()}").fetchall()[0] == (900,)


def test_options_that_do_not_apply(cli, shop):
    assert (
        "--unknown does not apply"
        in cli("classify", shop, "later", "--unknown", "null", status=2).stderr
    )
    where = ("export", shop, "--format", "where")
    assert "--table does not apply" in cli(*where, "--table", "t", status=2).stderr
    assert cli(*where).stdout.splitlines()[1:3] == [
        "  (age < 30 AND region = 'east')",
        "  OR age < 25",
    ]
    refused = cli("rules", shop, "--format", "lers", status=1)
    assert (refused.stdout, refused.stderr.count("\n")) == ("", 1)


def test_only_a_one_class_model_is_a_condition(con):
    create_customers(con)
    with pytest.raises(OptionError, match="learn with --class"):
        customers_list(con).to_where()


def test_recount_refuses_another_class_for_a_rule(con, flags):
    con.execute("UPDATE sqlrules.rules SET class = 'leave' WHERE rule_id = 2")
    for refit in (False, True):
        with pytest.raises(InputError, match="rule 2 answers leave, but every rule"):
            sqlrules.recount(con, "customers", refit=refit)


def test_recount_refuses_a_last_line_that_flags(con, flags):
    edited = replace(flags, last_line=replace(flags.last_line, label="pause"), stale=True)
    with pytest.raises(InputError, match="the last line answers outcome = pause"):
        edited.recount(con, "customers")


def test_order_is_no_difference(con, flags):
    for table in ("rules", "conditions"):
        con.execute(f"UPDATE sqlrules.{table} SET rule_id = 4 - rule_id")
    turned = sqlrules.recount(con, "customers")
    assert turned.rules[1].strength != flags.rules[1].strength
    assert not turned.stand_ins
    found = sqlrules.diff(flags, turned, con, "later")
    assert (found.unchanged, found.changed, found.reordered, found.moved) == (3, (), (), 0)


def test_diff_shows_a_rules_own_numbers(cli, shop):
    with duckdb.connect(shop) as con:
        customers_flags(con, premises=[PREMISES[0]]).save(con, "one")
        rows = list(by_hand(con, "customers"))[1]["alone_rows"]
    added = [line.split() for line in cli("diff", shop, "one", "m").stdout.splitlines()]
    assert added[2][:3] == ["added", "2", str(rows)]


def test_explain_names_near_misses_only_for_an_unflagged_row(con, flags):
    (flagged,) = flags.explain(con, "later", where="age = 20 AND region = 'west'", limit=1)
    assert (flagged.line.rule_id, flagged.near_misses) == (2, ())
    where = "age IS NULL AND region = 'east' AND month <> 7"
    (missed,) = flags.explain(con, "later", where=where, limit=1)
    assert (missed.match_kind, missed.imputed) == ("none", ())
    assert [rule.rule_id for rule in missed.near_misses] == [1, 2, 3]
