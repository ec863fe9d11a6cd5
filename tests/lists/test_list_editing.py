"""An ordered model in the store and as JSON, and what editing and recounting do to it."""

import json

import pytest
from making import condition, create, fit_list

import sqlrules
from sqlrules.errors import EditedModelError, InputError

ADD = "INSERT INTO sqlrules.rules (model, rule_id, class) VALUES ('m', {}, '{}');"


def renumber(expression):
    tables = ("rules", "conditions")
    return "".join(f"UPDATE sqlrules.{table} SET rule_id = {expression};" for table in tables)


def recount(con, table="customers", **options):
    listener = sqlrules.Listener()
    return sqlrules.recount(con, table, listener=listener, **options), listener.notes


def chances(model):
    return [line.outcome.probabilities for line in model.lines]


def test_the_stored_rules_read_as_a_list(con, listed):
    columns = "rule_id, text, strength, domain_size"
    assert con.sql(f"SELECT {columns} FROM sqlrules.rules ORDER BY 1 LIMIT 2").fetchall() == [
        (1, "IF age > 60 THEN outcome = leave", 160, 172),
        (2, "ELSE IF age < 30 AND region = east THEN outcome = pause", 22, 22),
    ]
    last = "SELECT rule_count, definition ->> '$.last_line.class' FROM sqlrules.models"
    assert con.sql(last).fetchall() == [(3, "stay")]
    assert sqlrules.load(con) == listed


def test_recounting_on_the_training_table_changes_nothing(con, listed):
    assert recount(con) == (listed, [])
    assert recount(con, refit=True) == (listed, [])


@pytest.mark.parametrize(
    ("edit", "labels", "sizes"),
    [
        (renumber("rule_id * 10"), "leave pause stay stay", [172, 22, 150, 256]),
        (renumber("[3, 2, 1][rule_id]"), "stay pause leave stay", [240, 0, 104, 256]),
        ("DELETE FROM sqlrules.rules WHERE rule_id = 2", "leave stay stay", [172, 172, 256]),
        (
            ADD.format(0, "pause")
            + "INSERT INTO sqlrules.conditions VALUES ('m', 0, 1, 'age', '>', '0')",
            "pause leave pause stay stay",
            [580, 0, 0, 8, 12],
        ),
        (
            "UPDATE sqlrules.rules SET class = 'pause' WHERE rule_id = 1",
            "pause pause stay stay",
            [172, 22, 150, 256],
        ),
        (ADD.format(99, "leave"), "leave pause stay leave", [172, 22, 150, 256]),
    ],
    ids=["gaps", "swap", "delete", "insert", "class", "last line"],
)
def test_an_edit_is_refused_until_recounted(con, listed, edit, labels, sizes):
    con.execute(edit)
    with pytest.raises(EditedModelError, match="recount"):
        sqlrules.load(con)
    assert "overwritten" not in "".join(recount(con)[1])
    model = sqlrules.load(con)
    assert [line.label for line in model.lines] == labels.split()
    assert [line.domain_size for line in model.lines] == sizes
    assert [line.id for line in model.lines] == [*range(1, len(sizes)), 0]
    right = "SELECT count(*) FROM sqlrules.classify_m('customers') WHERE prediction = outcome"
    assert con.sql(right).fetchall() == [(sum(line.strength for line in model.lines),)]


def test_an_edited_weight_is_overwritten_with_a_warning(con, listed):
    con.execute("UPDATE sqlrules.rules SET weight = 2 * weight WHERE rule_id = 1")
    with pytest.warns(sqlrules.SqlRulesWarning, match="overwritten.*--algorithm weighted"):
        assert recount(con)[0].lines == listed.lines


def test_only_refit_changes_a_class(con, listed):
    con.execute("UPDATE sqlrules.rules SET class = 'stay' WHERE rule_id = 1")
    model, notes = recount(con)
    assert notes == [
        "rule 1 answers stay, but leave is the better answer for its rows; --refit would change it"
    ]
    scored = model.classify(con, "customers", where="age > 60")
    assert scored.filter("prediction <> 'stay' OR probability > 0.1").fetchall() == []
    model, notes = recount(con, refit=True)
    assert notes == ["rule 1 now answers leave, in place of stay"]
    assert model.lines == listed.lines


def test_a_line_that_decides_nothing_is_named(con, listed):
    con.execute(renumber("[1, 7, 2][rule_id]"))
    assert recount(con)[1] == [
        "numbered the rules from 1 again, in the same order",
        "rule 3 decides no row of customers",
    ]


def test_probabilities_are_kept_until_an_edit(con, listed):
    model, _ = recount(con, where="id < 300")
    assert (model.cases, chances(model)) == (300, chances(listed))
    con.execute("UPDATE sqlrules.conditions SET value = '70' WHERE value = '60'")
    model, _ = recount(con)
    assert chances(model)[-1]["leave"] > chances(listed)[-1]["leave"] + 0.1


@pytest.mark.parametrize("options", [{"balanced": True}, {"weight": "w"}], ids=str)
def test_classes_are_judged_as_they_were_learned(con, options):
    con.execute(
        "CREATE TABLE t AS SELECT i // 100 AS x, if(x = 0 AND i % 3 = 0, 'rare', 'usual') AS y,"
        " if(y = 'rare', 9.5, 1)::DOUBLE AS w FROM range(1000) AS r(i)"
    )
    fit_list(con, "t", "y", [[condition("x", "<", 1)]], **options).save(con, "m")
    for refit in (False, True):
        model, notes = recount(con, "t", refit=refit)
        assert ([line.label for line in model.lines], notes) == (["rare", "usual"], [])


def test_a_count_stands_for_rows(con):
    create(con, "t", "x INTEGER, y TEXT, n INTEGER", [(1, "a", 1), (1, "b", 50), (2, "a", 70)])
    model = fit_list(con, "t", "y", [[condition("x", "<", 2)]])
    model = model.recount(con, "t", count="n", refit=True)
    expected = [("b", 50, 51), ("a", 70, 70)]
    assert [(line.label, line.strength, line.domain_size) for line in model.lines] == expected
    scores = model.evaluate(con, "t", count="n")
    assert [line.domain_size for line in scores.lines] == [51, 70]


def imported(tmp_path, document):
    (tmp_path / "model.json").write_text(json.dumps(document))
    return sqlrules.import_model(tmp_path / "model.json")


def test_json_round_trips_and_can_be_edited(con, listed, tmp_path):
    document = json.loads(listed.to_json())
    assert imported(tmp_path, document) == listed
    document["last_line"]["class"] = "pause"
    document["rules"][0]["id"] = 9
    edited = imported(tmp_path, document)
    with pytest.raises(EditedModelError):
        edited.classify(con, "customers")
    edited.save(con, "m", replace=True)
    assert [line.label for line in recount(con)[0].lines] == ["pause", "stay", "leave", "pause"]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"last_line": None}, "last_line must be"),
        ({"last_line": {"class": "golf"}}, "last_line: no class 'golf'"),
        ({"outcomes": {"1": {"cases": {}, "probabilities": {"stay": "1)"}}}}, "a probability"),
    ],
)
def test_a_damaged_list_is_named(listed, tmp_path, change, message):
    with pytest.raises(InputError, match=message):
        imported(tmp_path, json.loads(listed.to_json()) | change)


@pytest.mark.parametrize("tables", [("rules", "conditions"), ("conditions", "rules")])
def test_a_rule_moved_in_only_one_table_is_not_lost(con, listed, tables):
    first, second = (f"UPDATE sqlrules.{t} SET rule_id = 0 WHERE rule_id = 2" for t in tables)
    con.execute(first)
    with pytest.raises(InputError, match="rule_id in both"):
        recount(con)
    con.execute(second)
    assert recount(con)[0].rules[0].conditions == listed.rules[1].conditions


def test_rules_can_be_deleted_from_both_tables_at_once(con, listed):
    con.execute("DELETE FROM sqlrules.rules WHERE rule_id = 1")
    con.execute("DELETE FROM sqlrules.conditions WHERE rule_id = 3")
    assert [rule.conditions for rule in recount(con)[0].rules] == [listed.rules[1].conditions]
