import gzip
import json
from pathlib import Path

import duckdb
import pytest
from making import HOBBY, catalog, create, create_customers, customers_list, loan_model
from sharing import learn_once

import sqlrules
from sqlrules.errors import ExistsError, InputError, NotFoundError
from sqlrules.formats.document import FORMAT_VERSION


@pytest.fixture
def model(con):
    con.execute("CREATE TABLE t AS FROM read_csv(?)", [str(HOBBY)])
    return learn_once(con, "t", "Hobby")


def test_tables_are_plain_sql(con, model):
    model.save(con, "hobby")
    assert con.sql(
        "SELECT model, algorithm, source, row_count FROM sqlrules.models"
    ).fetchall() == [("hobby", "mlem2", "t", 5)]
    columns = 'class, text, specificity, strength, domain_size, "precision", weight'
    assert con.sql(f"SELECT {columns} FROM sqlrules.rules WHERE rule_id = 3").fetchall() == [
        ("fishing", "IF Age <= 40 AND Gender = male THEN Hobby = fishing", 2, 2, 2, 1.0, 4)
    ]
    assert con.sql("FROM sqlrules.conditions WHERE rule_id = 3 ORDER BY position").fetchall() == [
        ("hobby", 3, 1, "Age", "<=", "40"),
        ("hobby", 3, 2, "Gender", "=", "male"),
    ]


def test_names_are_unique_ignoring_case(con, model):
    model.save(con, "Größe")
    with pytest.raises(ExistsError):
        model.save(con, "GRÖßE")
    model.save(con, "GRÖßE", replace=True)
    assert [stored.model for stored in sqlrules.models(con)] == ["GRÖßE"]
    assert con.sql("SELECT count(*) FROM sqlrules.rules").fetchall()[0] == (3,)
    assert sqlrules.load(con, "größe") == model


def test_choosing_and_dropping(con, model):
    with pytest.raises(NotFoundError, match="no models"):
        sqlrules.load(con)
    model.save(con, "a")
    model.save(con, 'it\'s "b"')
    with pytest.raises(NotFoundError, match="--model"):
        sqlrules.load(con)
    sqlrules.drop(con, "A")
    assert sqlrules.load(con).name == 'it\'s "b"'
    assert con.sql("FROM sqlrules.conditions WHERE model = 'a'").fetchall() == []
    with pytest.raises(duckdb.CatalogException):
        con.sql("FROM sqlrules.classify_a('t')")


def test_the_callers_transaction_and_settings_are_theirs(con):
    create_customers(con)
    settings = "SELECT name, value FROM duckdb_settings() ORDER BY name"
    before, tables = con.sql(settings).fetchall(), catalog(con)
    con.execute("BEGIN; DELETE FROM customers WHERE month = 1")
    for algorithm in ("weighted", "prism"):
        model = sqlrules.learn(con, "customers", "outcome", algorithm=algorithm, max_cuts=4)
        model.save(con, algorithm)
        model.evaluate(con, "customers")
        model.classify(con, "customers", into=algorithm)
    assert model.origin.rows == 550
    con.execute("ROLLBACK")
    assert (con.sql(settings).fetchall(), catalog(con)) == (before, tables)
    assert con.sql("SELECT count(*) FROM customers").fetchall()[0] == (600,)


def test_learning_again_sees_the_new_labels(con):
    create(con, "t", "x INTEGER, y TEXT", [(1, "a"), (2, "b")])
    sqlrules.learn(con, "t", "y")
    con.execute("UPDATE t SET y = if(y = 'a', 'b', 'a')")
    assert [row[2] for row in sqlrules.learn(con, "t", "y").classify(con, "t").fetchall()] == [
        "b",
        "a",
    ]


@pytest.mark.parametrize("name", ["sqlrules.duckdb", "main.duckdb", "t.db", "my db.duckdb"])
def test_the_file_can_have_any_name_and_be_renamed(cli, tmp_path, name):
    db = tmp_path / name
    cli("learn", db, HOBBY, "--target", "Hobby")
    cli("classify", db, HOBBY, "--into", "t", "--prefix", "old_")
    cli("classify", db, "t", "--view", "v")
    cli("learn", db, "t", "--target", "Hobby", "--model", "hobby", "--replace")
    moved = db.rename(tmp_path / "moved.duckdb")
    with duckdb.connect() as con:
        con.execute(f"ATTACH '{moved}' AS other (READ_ONLY)")
        for source in ("other.v", "other.sqlrules.classify_hobby('other.t')"):
            assert con.sql(f"SELECT count(*) FROM {source} WHERE prediction = Hobby").fetchall()[
                0
            ] == (5,)
        tags = con.sql("SELECT tags FROM duckdb_databases() WHERE database_name = 'other'")
        assert tags.fetchall()[0][0]["storage_version"].startswith("v1.0.0")


def test_the_macro_refuses_a_table_that_has_its_columns(con, model):
    model.save(con, "m")
    con.execute("ALTER TABLE t ADD COLUMN Prediction TEXT")
    with pytest.raises(duckdb.Error, match="Prediction"):
        con.sql("FROM sqlrules.classify_m('t')").fetchall()


def test_a_read_only_database_learns_with_a_store(cli, db, tmp_path):
    with duckdb.connect(db) as con:
        create_customers(con)
    before, store = db.read_bytes(), ["--store", tmp_path / "models.duckdb"]
    cli("learn", db, "customers", "--target", "outcome", *store)
    cli("recount", db, "customers", *store)
    assert len(cli("classify", db, "customers", *store).stdout.splitlines()) == 601
    assert db.read_bytes() == before


def test_a_newer_store_is_refused_and_left_alone(con, model):
    model.save(con, "m")
    con.execute("UPDATE sqlrules.models SET format_version = 99")
    con.execute("ALTER TABLE sqlrules.models DROP COLUMN definition")
    for action in (
        lambda: sqlrules.load(con, "m"),
        lambda: sqlrules.models(con),
        lambda: sqlrules.drop(con, "m"),
        lambda: model.save(con, "other"),
    ):
        with pytest.raises(InputError, match=r"format version 99.*upgrade"):
            action()
    assert con.sql("SELECT count(*) FROM sqlrules.rules").fetchall()[0] == (3,)


def test_derived_columns_are_never_read_back(con, model):
    model.save(con, "m")
    con.execute("UPDATE sqlrules.rules SET predicate = 'error(''ran'')', text = '{{ 7 * 7 }}'")
    assert sqlrules.load(con, "m") == model
    assert sqlrules.recount(con, "t") == model


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_released_formats_open_whole(version, tmp_path):
    """Never regenerate these fixtures: they are what users have on disk."""
    folder, db = Path(__file__).parent / "released" / f"format-{version}", tmp_path / "store.duckdb"
    db.write_bytes(gzip.decompress((folder / "store.duckdb.gz").read_bytes()))
    with duckdb.connect(db) as con:
        names = [stored.model for stored in sqlrules.models(con)]
        assert names == sorted(path.stem for path in folder.glob("*.json"))
        for name in names:
            model = sqlrules.load(con, name)
            exported = folder / f"{name}.json"
            assert model == sqlrules.import_model(exported)
            written, released = (
                [rule | {"text": None} for rule in json.loads(text)["rules"]]  # it is never read
                for text in (model.to_json(), exported.read_text())
            )
            assert written == released
            expected = con.table(f"{name}_answers").fetchall()
            assert model.classify(con, f"{name}_rows").fetchall() == expected
            assert con.sql(f"FROM sqlrules.classify_{name}('{name}_rows')").fetchall() == expected


def test_a_store_of_format_1_takes_new_models_beside_its_own(tmp_path):
    folder, db = Path(__file__).parent / "released" / "format-1", tmp_path / "store.duckdb"
    db.write_bytes(gzip.decompress((folder / "store.duckdb.gz").read_bytes()))
    with duckdb.connect(db) as con:
        columns = "SELECT column_name FROM duckdb_columns() WHERE schema_name = 'sqlrules'"
        released = con.sql(columns).fetchall()
        loan_model().save(con, "new")
        assert sqlrules.load(con, "new") == loan_model()
        create_customers(con)
        (listed := customers_list(con)).save(con, "list")
        assert sqlrules.load(con, "list") == listed
        assert con.sql(columns).fetchall() == released
        found = sqlrules.load(con, "weighted").classify(con, "weighted_rows").fetchall()
        assert found == con.table("weighted_answers").fetchall()
