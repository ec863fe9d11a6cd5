import csv
import io
import json

import duckdb
import pytest
from making import HOBBY, catalog, create, create_customers

import sqlrules
from sqlrules.errors import ExistsError, InputError, OptionError

ADDED = ["prediction", "support", "match_kind", "tie"]
HOBBIES = ["shooting", "fishing", "shooting", "shooting", "fishing"]


def column(con, table, name="prediction"):
    return [row[0] for row in con.execute(f"SELECT {name} FROM {table}").fetchall()]


@pytest.mark.parametrize("kind", ["into", "view"])
def test_new_relation_is_never_overwritten_unasked(con, hobby, kind):
    hobby.classify(con, "t", **{kind: "out"})
    assert con.table("out").columns == ["Age", "Gender", "Hobby", *ADDED]
    with pytest.raises(ExistsError, match="--replace"):
        hobby.classify(con, "t", where="Age > 40", **{kind: "OUT"})
    assert column(con, "out") == HOBBIES
    hobby.classify(con, "t", where="Age > 40", replace=True, **{kind: "out"})
    assert column(con, "out") == ["shooting"] * 2


@pytest.mark.parametrize("kind", ["into", "view"])
@pytest.mark.parametrize("name", ["t", "main.T", "memory.main.t", "sqlrules.rules"])
def test_the_source_and_the_store_are_no_destination(con, hobby, kind, name):
    with pytest.raises(OptionError):
        hobby.classify(con, "t", replace=True, **{kind: name})
    assert len(con.table("t").columns) == 3
    assert sqlrules.load(con) == hobby


def test_a_view_does_not_replace_a_table(con, hobby):
    create(con, "precious", "x INTEGER", [(1,)])
    with pytest.raises(ExistsError, match="never replaces"):
        hobby.classify(con, "t", view="precious", replace=True)


def test_a_failing_replacement_keeps_the_old_table(con, hobby):
    create(con, "out", "x INTEGER", [(1,)])
    before = catalog(con)
    with pytest.raises(sqlrules.SqlRulesError, match="boom"):
        hobby.classify(con, "t", where="Age < 60 OR error('boom')", into="out", replace=True)
    assert (catalog(con), column(con, "out", "x")) == (before, [1])


def test_in_place_keeps_constraints_and_refreshes(con, hobby):
    con.execute("CREATE TABLE u (id INTEGER PRIMARY KEY, Age INTEGER CHECK (Age > 0), Gender TEXT)")
    con.execute("INSERT INTO u VALUES (1, 30, 'male'), (2, 30, 'male'); CREATE INDEX i ON u (Age)")
    hobby.classify(con, "u", in_place=True)
    con.execute("UPDATE u SET Gender = 'female'")
    hobby.classify(con, "u", in_place=True, where="id = 2")
    assert column(con, "u ORDER BY id") == ["fishing", "shooting"]
    assert column(con, "duckdb_indexes()", "index_name") == ["i"]
    with pytest.raises(duckdb.ConstraintException):
        con.execute("INSERT INTO u (id) VALUES (1)")


def test_in_place_beside_a_column_called_rowid(con, hobby):
    con.execute("ALTER TABLE t ADD COLUMN RowId INTEGER DEFAULT 7")
    with pytest.raises(InputError, match="--into"):
        hobby.classify(con, "t", in_place=True)
    assert len(con.table("t").columns) == 4


def test_in_place_never_writes_over_the_users_column(con, hobby):
    hobby.classify(con, "t", in_place=True)
    con.execute("CREATE OR REPLACE TABLE t AS SELECT Age, Gender, 'mine' AS Prediction FROM t")
    with pytest.raises(InputError, match=r"'Prediction'.*--prefix"):
        hobby.classify(con, "t", in_place=True)
    hobby.classify(con, "t", in_place=True, prefix="m_")
    assert (column(con, "t"), column(con, "t", "m_prediction")) == (["mine"] * 5, HOBBIES)


def test_in_place_leaves_nothing_of_another_model(con):
    create_customers(con)
    sqlrules.learn(con, "customers", "outcome").classify(con, "customers", in_place=True)
    other = sqlrules.learn(con, "customers", "month", include="region", algorithm="prism")
    other.classify(con, "customers", in_place=True)
    types = dict(zip(con.table("customers").columns, con.table("customers").types, strict=True))
    assert "probability" not in types
    assert types["prediction"] == types["month"]


@pytest.mark.parametrize("destination", [{"in_place": True}, {"into": "out"}, {"view": "out"}])
def test_added_columns_are_not_learned_from(con, hobby, destination):
    hobby.classify(con, "t", **destination)
    table = "t" if "in_place" in destination else "out"
    again = sqlrules.learn(con, table, "Hobby")
    assert again.rules == hobby.rules
    assert "left out column 'prediction': classify added it" in again.origin.notes
    named = sqlrules.learn(con, table, "Hobby", include="prediction")
    assert [a.name for a in named.used_attributes] == ["prediction"]


def test_added_columns_are_known_in_a_copy(con, hobby, tmp_path):
    hobby.classify(con, "t", output=tmp_path / "out.csv", prefix="p_", supports=True)
    assert sqlrules.learn(con, tmp_path / "out.csv", "Hobby").attributes == hobby.attributes


def test_a_column_that_only_looks_added_is_learned_from(con, hobby):
    hobby.classify(con, "t").select("*, Age AS support_calls").create("copy")
    assert sqlrules.learn(con, "copy", "Hobby").attributes[-1].name == "support_calls"


def test_replacing_a_model_rebuilds_its_views_only(con, hobby):
    hobby.classify(con, "t", view="ours", where="Age < 33", prefix="p_")
    hobby.classify(con, "t", view="taken")
    con.execute("CREATE OR REPLACE VIEW taken AS SELECT 'mine' AS prediction")
    sqlrules.learn(con, "t", "Gender").save(con, "M", replace=True)
    assert column(con, "ours", "p_prediction") == ["female", "male"]
    assert column(con, "taken") == ["mine"]


def test_a_view_that_cannot_be_rebuilt_keeps_the_old_model(con, hobby):
    hobby.classify(con, "t", view="ours")
    create(con, "other", "x INTEGER, y TEXT", [(1, "a"), (2, "b")])
    with pytest.raises(InputError, match=r"cannot rebuild view memory\.main\.ours"):
        sqlrules.learn(con, "other", "y").save(con, "m", replace=True)
    assert sqlrules.load(con, "m") == hobby


def test_an_empty_table_gives_no_rows(con, hobby):
    assert hobby.classify(con, "t", where="false").fetchall() == []


def test_standard_output_and_files(cli, db, tmp_path):
    cli("learn", db, HOBBY, "--target", "Hobby")
    rows = list(csv.DictReader(io.StringIO(cli("classify", db, HOBBY).stdout)))
    assert [row["prediction"] for row in rows] == HOBBIES
    record = json.loads(cli("classify", db, HOBBY, "--format", "json").stdout)[1]
    assert list(record.values()) == [27, "male", "fishing", "fishing", 4, "complete", False]
    assert (
        "| 27 | male | fishing | fishing | 4 |"
        in cli("classify", db, HOBBY, "--format", "markdown").stdout
    )
    for name in ("out.csv", "out.parquet", "out.jsonl"):
        cli("classify", db, HOBBY, "--output", tmp_path / name)
        assert column(duckdb, f"'{tmp_path / name}'") == HOBBIES
        assert (
            "--replace" in cli("classify", db, HOBBY, "--output", tmp_path / name, status=1).stderr
        )
    cli("classify", db, HOBBY, "--into", "out")
    cli("classify", db, HOBBY, "--into", "a", "--view", "b", status=2)
    cli("classify", db, HOBBY, "--in-place", status=2)
    with duckdb.connect(db) as con:
        assert column(con, "out") == HOBBIES
