import json

import pytest
from making import LENSES, create_customers
from sharing import learn_once

import sqlrules
from sqlrules.errors import EditedModelError, InputError, OptionError


@pytest.fixture
def weighted(con):
    create_customers(con)
    model = learn_once(con, "customers", "outcome", algorithm="weighted")
    model.save(con, "m")
    return model


def test_recounting_on_the_training_table_changes_nothing(con, weighted):
    assert sqlrules.recount(con, "customers") == weighted
    assert sqlrules.load(con) == weighted


@pytest.mark.parametrize(
    ("edit", "expected"),
    [
        ("DELETE FROM sqlrules.rules WHERE rule_id = 2", [(1, 2, 2), (3, 2, 2)]),
        ("DELETE FROM sqlrules.conditions WHERE rule_id = 2", [(1, 2, 2), (3, 2, 2)]),
        ("DELETE FROM sqlrules.conditions WHERE value = 'male'", [(1, 2, 2), (2, 2, 2), (3, 2, 3)]),
        (
            "UPDATE sqlrules.conditions SET value = '30' WHERE rule_id = 1",
            [(1, 3, 4), (2, 2, 2), (3, 2, 2)],
        ),
        (
            "UPDATE sqlrules.rules SET class = 'fishing' WHERE rule_id = 1",
            [(1, 0, 2), (2, 2, 2), (3, 2, 2)],
        ),
        ("UPDATE sqlrules.rules SET strength = 99, weight = 5", [(1, 2, 2), (2, 2, 2), (3, 2, 2)]),
        (
            "INSERT INTO sqlrules.rules (model, rule_id, class) VALUES ('m', 9, 'fishing');"
            "INSERT INTO sqlrules.conditions VALUES ('m', 9, 1, 'Age', '<', '30')",
            [(1, 2, 2), (2, 2, 2), (3, 2, 2), (9, 1, 1)],
        ),
    ],
)
def test_an_edit_is_refused_until_recounted(con, hobby, edit, expected):
    con.execute(edit)
    with pytest.raises(EditedModelError, match="recount"):
        sqlrules.load(con, "m")
    sqlrules.recount(con, "t")
    model = sqlrules.load(con, "m")
    assert [(rule.id, rule.strength, rule.domain_size) for rule in model.rules] == expected
    assert con.sql("SELECT edited FROM sqlrules.models").fetchall()[0] == (True,)


def test_recount_rebuilds_the_macro_the_views_and_the_text(con, hobby):
    hobby.classify(con, "t", view="v")
    con.execute("UPDATE sqlrules.conditions SET value = '50' WHERE attribute = 'Age'")
    sqlrules.recount(con, "t")
    for source in ("v", "sqlrules.classify_m('t')"):
        assert con.sql(f"SELECT prediction FROM {source} WHERE Age = 45").fetchall()[0] == (
            "fishing",
        )
    assert (
        "Age >= 50" in con.sql("SELECT text FROM sqlrules.rules WHERE rule_id = 1").fetchall()[0][0]
    )


@pytest.mark.parametrize(
    ("edit", "message"),
    [
        ("conditions SET value = '1; DROP TABLE t' WHERE rule_id = 1", "rule 1: '1; DROP"),
        ("conditions SET value = NULL WHERE rule_id = 1", "rule 1: None is not a value"),
        ("conditions SET operator = '= 1 OR 1 =' WHERE rule_id = 1", "rule 1: operator"),
        ("conditions SET operator = '<' WHERE rule_id = 2", "rule 2: 'Gender' is text"),
        ("conditions SET attribute = 'Agee' WHERE rule_id = 1", "did you mean 'Age'"),
        ("conditions SET position = 1", "rule 3: 'Age' and 'Gender' share a position"),
        ("rules SET class = 'golf' WHERE rule_id = 2", "rule 2: no class 'golf'"),
        ("rules SET rule_id = 1 WHERE rule_id = 2", "two rules have this id"),
        ("models SET definition = 'x'", "damaged"),
        ("models SET definition = replace(definition, 'VARCHAR', 'TEXT); DROP')", "unknown type"),
    ],
)
def test_a_bad_edit_is_named_and_changes_nothing(con, hobby, edit, message):
    con.execute(f"UPDATE sqlrules.{edit}")
    before = con.sql("FROM sqlrules.conditions").fetchall()
    with pytest.raises(EditedModelError, match="recount"):
        sqlrules.load(con)
    with pytest.raises(InputError, match=message):
        sqlrules.recount(con, "t")
    assert con.sql("FROM sqlrules.conditions").fetchall() == before


def test_weights_change_only_on_request(con, weighted):
    con.execute("UPDATE sqlrules.rules SET weight = 1")
    assert {rule.weight for rule in sqlrules.recount(con, "customers").rules} == {1}
    refitted = sqlrules.recount(con, "customers", refit=True)
    loss = weighted.evaluate(con, "customers").log_loss
    assert refitted.evaluate(con, "customers").log_loss == pytest.approx(loss, abs=0.02)
    con.execute("UPDATE sqlrules.rules SET weight = NULL WHERE rule_id = 1")
    with pytest.raises(InputError, match=r"rule 1 has no weight.*--refit"):
        sqlrules.recount(con, "customers")


def test_exact_rules_have_no_weights_to_fit(con, hobby):
    with pytest.raises(OptionError, match="--refit"):
        sqlrules.recount(con, "t", refit=True)


def test_json_round_trips_exactly(con, weighted, tmp_path):
    path = tmp_path / "model.json"
    path.write_text(weighted.to_json())
    imported = sqlrules.import_model(path)
    assert imported == weighted
    imported.save(con, "copy")
    assert sqlrules.load(con, "copy").to_json() == path.read_text()


def test_edited_json_needs_a_recount(cli, db, tmp_path):
    cli("learn", db, LENSES, "--target", "contact-lenses")
    document = json.loads(cli("export", db, "--format", "json").stdout)
    removed = document["rules"].pop()
    (tmp_path / "cut.json").write_text(json.dumps(document))
    assert "recount" in cli("import", db, tmp_path / "cut.json").stderr
    for command in (["rules"], ["classify", LENSES], ["export", "--table", "t"]):
        assert "recount" in cli(command[0], db, *command[1:], "--model", "cut", status=1).stderr
    with pytest.raises(EditedModelError):
        sqlrules.import_model(tmp_path / "cut.json").to_sql("t")
    cli("recount", db, LENSES, "--model", "cut")
    difference = json.loads(cli("diff", db, "lenses", "cut", "--format", "json").stdout)
    assert [rule["text"] for rule in difference["removed"]] == [removed["text"]]


@pytest.mark.parametrize(
    "text",
    [
        "{",
        "[]",
        "{}",
        '{"format_version": 1}',
        '{"format_version": 2}',
        '{"format_version": 1, "target": 3}',
    ],
)
def test_json_that_is_no_model(cli, db, tmp_path, text):
    (tmp_path / "bad.json").write_text(text)
    assert len(cli("import", db, tmp_path / "bad.json", status=1).stderr.splitlines()) == 1
    assert not db.exists()
