"""A view is rebuilt only if it is as we made it, and any other that keeps old rules is named."""

import re

import pytest
from engines.databases import on
from engines.samples import by_age

import sqlrules
from sqlrules.errors import SqlRulesWarning

OLD, NEW = by_age("old"), by_age("new")
# PostgreSQL spells both of the last two tests in another way after a restore.
WHERE = "id < 200 AND (id BETWEEN 0 AND 999 AND CAST(id AS VARCHAR) NOT IN ('a', 'b'))"


@pytest.fixture
def served(people):
    OLD.save(people.connection, "m")
    where = WHERE.replace("VARCHAR", "STRING") if people.name == "spark" else WHERE
    OLD.classify(people.connection, "people", view="live", where=where)
    return people


def restore(database, *, sealed=True, narrowed=False):
    """Make the view again from its text and its comment, as a dump does."""
    if database.name == "sqlite":
        (script,) = database.column("SELECT sql FROM sqlite_master WHERE name = 'live'")
        script += " WHERE id < 5" * narrowed
    else:
        (query,) = database.column("SELECT rtrim(pg_get_viewdef('live'), ';')")
        (note,) = database.column("SELECT quote_literal(obj_description('live'::regclass))")
        query += " WHERE id < 5" * narrowed
        script = f"CREATE VIEW live AS {query}; COMMENT ON VIEW live IS {note}"
    database.run("DROP VIEW live")
    database.run(script if sealed else re.sub(r', "seal": "\w+"', "", script))


def is_left(database):
    before = database.run("SELECT * FROM live")
    with pytest.warns(SqlRulesWarning, match="live keeps the old rules.*--view --replace"):
        NEW.save(database.connection, "m", replace=True)
    return database.run("SELECT * FROM live") == before


@on("sqlite", "postgres")
@pytest.mark.parametrize("sealed", [True, False])
def test_only_an_untouched_view_is_rebuilt_after_a_restore(served, sealed):
    restore(served, sealed=sealed)
    if served.name == "postgres":
        served.run("SET quote_all_identifiers = on")
    by_age("later").save(served.connection, "m", replace=True)
    assert served.count("live WHERE prediction = 'later'")
    restore(served, sealed=sealed, narrowed=True)
    assert is_left(served)
    assert served.count("live") == 5


@on("postgres")
def test_a_view_is_not_rebuilt_over_a_column_that_took_an_old_name(served):
    served.script(
        "ALTER TABLE people RENAME id TO earlier;\nALTER TABLE people ADD id int DEFAULT 1"
    )
    assert is_left(served)


@on("postgres")
def test_a_view_keeps_the_name_that_its_column_was_given(served):
    served.run("ALTER VIEW live RENAME prediction TO verdict")
    assert is_left(served)


def test_a_new_model_names_the_views_of_a_dropped_namesake(served):
    with pytest.warns(SqlRulesWarning, match="live still serves"):
        sqlrules.drop(served.connection, "m")
    with pytest.warns(SqlRulesWarning, match="live keeps the old rules"):
        NEW.save(served.connection, "m")
    assert served.count("live WHERE prediction = 'old'")


@on("duckdb", "sqlite", "postgres")
def test_views_of_a_model_in_another_store_are_named(people, cli, tmp_path):
    store = "--model", "m", "--store", tmp_path / "models.duckdb"
    learn = "people", "--target", "outcome", "--algorithm", "prism", "--include", "region", *store
    with people.released() as db:
        cli("learn", db, *learn)
        cli("classify", db, "people", "--view", "live", *store)
        for command, *rest in (
            ("learn", *learn, "--replace"),
            ("recount", "people", *store),
            ("drop", *store),
        ):
            assert cli(command, db, *rest).stderr.count("live keeps the old rules") == 1
    # Nor does a model of that name in the database itself take the view over.
    assert is_left(people)
