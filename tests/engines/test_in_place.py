"""--in-place writes every row that it was asked to, and no other."""

from dataclasses import replace

import pytest
from engines.databases import on
from engines.samples import by_age
from making import condition, make_model

from sqlrules.errors import InputError
from sqlrules.model import Attribute

OLD, NEW = by_age("old"), by_age("new")
NUMBERED = replace(
    make_model({"age": "INTEGER"}, [0, 1], [(1, [condition("age", ">", 50)], 1)]),
    target=Attribute("y", "INTEGER"),
)


def rows(database, table="people"):
    return database.run(f"SELECT * FROM {table} ORDER BY id")


def refused(database, model, reason, **options):
    before = rows(database)
    with pytest.raises(InputError, match=reason):
        model.classify(database.connection, "people", in_place=True, **options)
    assert rows(database) == before


def own_it(database, role, *policies):
    """Become the table's owner, to whom its policies apply."""
    database.run(f"ALTER TABLE people OWNER TO {role[0]}")
    database.run("ALTER TABLE people ENABLE ROW LEVEL SECURITY, FORCE ROW LEVEL SECURITY")
    for number, policy in enumerate(policies):
        database.run(f"CREATE POLICY p{number} ON people {policy}")
    database.run(f"SET ROLE {role[0]}")


@on("duckdb", "sqlite", "postgres")
def test_other_rows_keep_all_that_they_had(people):
    OLD.classify(people.connection, "people", in_place=True, rule_ids=True)
    before = rows(people)
    refused(people, NUMBERED, "another model's 'prediction'", where="id < 9")
    NEW.classify(people.connection, "people", in_place=True, where="id < 9")
    after = rows(people)
    assert after[9:] == before[9:]
    assert {(r["prediction"], r["rule_ids"]) for r in after[:9]} == {("new", None), ("other", None)}


@on("duckdb", "sqlite", "postgres")
def test_another_type_where_no_other_row_has_an_answer(people):
    for model in OLD, NUMBERED:
        model.classify(people.connection, "people", in_place=True, where="id < 9")
    assert {row["prediction"] for row in rows(people)} == {0, 1, None}


@on("postgres")
@pytest.mark.parametrize("allowed", [0, 100])
def test_policies_that_skip_rows(people, role, allowed):
    own_it(people, role, "FOR SELECT USING (true)", f"FOR UPDATE USING (id < {allowed})")
    refused(people, OLD, f"only {allowed} of 300 rows of public.people")
    OLD.classify(people.connection, "people", in_place=True, where=f"id < {allowed}")
    assert people.count("people WHERE prediction IS NOT NULL") == allowed
    refused(people, NEW, f"only {allowed} of 300")


@on("postgres")
def test_rows_that_a_policy_hides_keep_their_answers(people, role):
    OLD.classify(people.connection, "people", in_place=True, rule_ids=True)
    before = rows(people)
    own_it(people, role, "USING (id < 100)")
    refused(people, NUMBERED, "another model's")
    NEW.classify(people.connection, "people", in_place=True)
    people.run("RESET ROLE")
    assert rows(people)[100:] == before[100:]


@on("sqlite", "postgres")
def test_a_trigger_that_skips_rows(people):
    if people.name == "sqlite":
        action = "WHEN old.id = 7 BEGIN SELECT RAISE(IGNORE); END"
    else:
        people.run(
            "CREATE FUNCTION skip() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RETURN NULL; END'"
        )
        action = "WHEN (old.id = 7) EXECUTE FUNCTION skip()"
    people.run(f"CREATE TRIGGER frozen BEFORE UPDATE ON people FOR EACH ROW {action}")
    refused(people, OLD, "only 299 of 300")


@on("postgres")
def test_a_childs_own_column_is_not_written_over(people):
    people.run("CREATE TABLE staff (prediction text) INHERITS (people)")
    people.run("INSERT INTO staff (id, prediction) VALUES (1000, 'mine')")
    refused(people, OLD, "public.staff has a column prediction of its own")
    assert people.column("SELECT prediction FROM staff") == ["mine"]


@on("postgres")
def test_an_index_does_not_go_with_a_column(people):
    OLD.classify(people.connection, "people", in_place=True)
    people.run("CREATE UNIQUE INDEX once ON people (id, prediction)")
    refused(people, NUMBERED, "index public.once depends on it")
