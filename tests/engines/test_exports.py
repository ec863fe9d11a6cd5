"""Exported SQL: run where we have the engine, and parsed back everywhere."""

import json
import os
import re
import subprocess
from dataclasses import replace
from urllib.parse import urlsplit

import pytest
import sqlglot
from engines.databases import on, setting
from engines.samples import (
    ALL_ANSWERS,
    AWKWARD,
    PEOPLE,
    UNSEEN,
    WORDS,
    assert_same_answers,
    awkward_list,
    awkward_model,
    classified,
    large_list,
    large_model,
    people_model,
    people_rows,
    reference,
)
from making import condition, make_model
from sqlglot import exp

from sqlrules.errors import OptionError
from sqlrules.syntax.dialects import NOT_SQL, sql_dialects

WORDY = make_model(
    {"word": "VARCHAR", "Mixed": "DOUBLE"},
    ["none", "some"],
    [("some", [condition("word", "=", w), condition("Mixed", ">", 0.5)], 1) for w in WORDS],
)


@pytest.mark.parametrize("algorithm", ["mlem2", "weighted"])
def test_it_runs_and_adds_only_the_answers(database, algorithm):
    model = awkward_model(algorithm)
    database.create("unseen", AWKWARD, UNSEEN)
    found = database.run(model.to_sql("unseen", database.name, **ALL_ANSWERS))
    assert_same_answers(found, classified(model, reference(), "unseen", **ALL_ANSWERS))


@on("sqlite", "postgres")
def test_1200_rules_run_with_default_settings(database):
    database.create("people", PEOPLE, people_rows(300))
    found = database.run(large_model().to_sql("people", database.name))
    assert_same_answers(found, classified(large_model(), reference(), "people"))


@on("spark")
def test_1200_rules_run_on_spark_with_the_setting_in_the_header(database):
    database.create("people", PEOPLE, people_rows(300))
    sql = large_model().to_sql("people", "spark")
    statement, name = re.search(r"(SET (\S+) = \w+)", sql).groups()
    database.run(statement)
    try:
        assert_same_answers(database.run(sql), classified(large_model(), reference(), "people"))
    finally:
        database.run(f"RESET {name}")


@on("sqlite")
def test_300_classes_with_their_supports(database):
    labels = [f"c{i}" for i in range(300)]
    rules = [(label, [condition("id", "=", i)], 1) for i, label in enumerate(labels)]
    model = make_model({"id": "INTEGER"}, labels, rules)
    database.create("people", PEOPLE, people_rows(300))
    rows = database.run(model.to_sql("people", "sqlite", supports=True))
    assert [(r["prediction"], r[f"support_c{r['id']}"]) for r in rows] == [(c, 1) for c in labels]


@pytest.mark.parametrize("dialect", sql_dialects())
def test_every_dialect_parses_back_with_its_values_and_comments(dialect):
    sql = WORDY.to_sql("sales.orders", dialect)
    (query,) = sqlglot.parse(sql.replace(r"$\{", "${"), dialect)
    assert isinstance(query, exp.Select)
    assert {*WORDS} <= {node.name for node in query.find_all(exp.Literal, exp.National)}
    assert "THEN (1 = 1)" not in sql  # sqlglot's TRUE for T-SQL, which is no value there
    assert all(f"/* rule {rule.id}: IF" in sql for rule in WORDY.rules)
    assert isinstance(
        sqlglot.parse_one(awkward_model("mlem2").to_sql("t", dialect), dialect), exp.Select
    )


@pytest.mark.parametrize("dialect", NOT_SQL)
def test_languages_that_are_not_sql_are_refused(dialect):
    with pytest.raises(OptionError, match="not SQL"):
        WORDY.to_sql("t", dialect)


@pytest.mark.parametrize("dialect", ["snowflake", "oracle", "exasol"])
def test_lower_case_names_meet_upper_case_columns(dialect):
    def names(sql):
        return {name.name for name in sqlglot.parse_one(sql, dialect).find_all(exp.Identifier)}

    assert {"SALES", "ORDERS", "WORD", "Mixed", "PREDICTION"} <= names(
        WORDY.to_sql("sales.orders", dialect)
    )
    assert {"SALES", "orders", "word", "prediction"} <= names(
        WORDY.to_sql('sales."orders"', dialect)
    )


@pytest.mark.parametrize("dialect", ["tsql", "fabric", "mysql", "snowflake", "bigquery"])
def test_text_is_compared_exactly_where_the_default_may_ignore_case(dialect):
    assert "COLLATE" in WORDY.to_sql("t", dialect).upper()


@pytest.mark.parametrize("algorithm", ["mlem2", "weighted", "large", "list", "large list"])
def test_clickhouse(algorithm, tmp_path):
    setting("clickhouse")
    from chdb.session import Session

    large = algorithm.startswith("large")
    made = {"large": large_model, "list": awkward_list, "large list": large_list}
    model = made[algorithm]() if algorithm in made else awkward_model(algorithm)
    table = "people" if large else "unseen"
    options = {} if large else ALL_ANSWERS
    reference().run(f"COPY {table} TO '{tmp_path}/t.parquet'")
    with Session(str(tmp_path / "clickhouse")) as session:
        session.query(
            f"CREATE TABLE t ENGINE = Memory AS SELECT * FROM file('{tmp_path}/t.parquet')"
        )
        session.query("SET output_format_json_quote_64bit_integers = 0")
        if large:
            session.query("SET max_query_size = 10000000, max_ast_elements = 1000000")
        lines = session.query(model.to_sql("t", "clickhouse", **options), "JSONEachRow").data()
    found = list(map(json.loads, lines.splitlines()))
    assert_same_answers(found, classified(model, reference(), table, **options))


@on("postgres")
def test_dbt(database, tmp_path):
    dbt, url = setting("dbt"), urlsplit(database.address)
    database.create("unseen", AWKWARD, UNSEEN)
    database.create("people", PEOPLE, people_rows(300))
    output = {"type": "postgres", "host": url.hostname, "port": url.port, "user": url.username}
    output |= {"password": url.password, "dbname": url.path[1:], "schema": "public"}
    source = {"name": "raw", "schema": "public", "tables": [{"name": "unseen"}]}
    awkward = awkward_model("mlem2")
    # A rule's comment repeats the target's name.
    templated = replace(people_model(), target=replace(people_model().target, name="{% if %}{#"))
    files = {
        "profiles.yml": json.dumps({"p": {"target": "t", "outputs": {"t": output}}}),
        "dbt_project.yml": json.dumps({"name": "shop", "profile": "p"}),
        "models/sources.yml": json.dumps({"version": 2, "sources": [source]}),
        "models/staged.sql": "SELECT * FROM public.people",
        "models/from_source.sql": awkward.to_dbt("raw.unseen", "postgres"),
        "models/from_list.sql": awkward_list().to_dbt("raw.unseen", "postgres"),
        "models/from_model.sql": templated.to_dbt("staged", "postgres"),
    }
    (tmp_path / "models").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    quiet = {"DO_NOT_TRACK": "1", "DBT_SEND_ANONYMOUS_USAGE_STATS": "false"}
    command = [dbt, "run", "--no-version-check", "--profiles-dir", "."]
    done = subprocess.run(command, cwd=tmp_path, env=os.environ | quiet, capture_output=True)
    assert done.returncode == 0, done.stdout.decode()
    for view, model, table in (
        ("from_source", awkward, "unseen"),
        ("from_list", awkward_list(), "unseen"),
        ("from_model", templated, "people"),
    ):
        found = database.run(f"SELECT * FROM {view}")
        assert_same_answers(found, classified(model, reference(), table))


@pytest.mark.parametrize("dialect", sql_dialects())
def test_the_best_rule_is_found_without_repeating_the_rules(dialect):
    assert WORDY.to_sql("t", dialect, support=False).count("größe") <= 4
