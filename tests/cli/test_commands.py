import csv
import io
import json
import subprocess
import sys

import duckdb
import pytest
from making import HOBBY, LENSES, create, create_customers, customers_list

from sqlrules.cli import COMMANDS


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["learn", "custmers", "--target", "outcome"], "did you mean 'customers'"),
        (["learn", "customers", "--target", "outcom", "--model", "n"], "did you mean 'outcome'"),
        (["learn", "customers", "--target", "outcome"], "--replace"),
        (["learn", "empty", "--target", "y"], "no rows"),
        (["learn", "absent.csv", "--target", "y"], "absent.csv"),
        (["learn", "customers", "--target", "outcome", "--where", "nope > 1", "--replace"], "nope"),
        (["rules", "--model", "custom"], "no model 'custom'"),
        (["rules", "--format", "lers"], "ordered"),
        (["classify", "empty", "--into", "out"], "no column"),
        (["classify", "customers", "--into", "nowhere.out"], "nowhere"),
        (["drop", "--model", "other"], "no model 'other'"),
        (["import", "absent.r"], "absent.r"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(cli, shop, arguments, message):
    before = shop.read_bytes()
    result = cli(arguments[0], shop, *arguments[1:], status=1)
    assert result.stdout == ""
    assert [message in line for line in result.stderr.splitlines()] == [True]
    assert shop.read_bytes() == before


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    import sqlrules

    path = tmp_path_factory.mktemp("shop") / "shop.duckdb"
    with duckdb.connect(path) as con:
        create_customers(con)
        create(con, "empty", "x INTEGER, y TEXT", [])
        sqlrules.learn(con, "customers", "outcome").save(con, "customers")
    return path


@pytest.mark.parametrize(
    "options",
    [
        ["--algorithm", "c4.5"],
        ["--algorithm", "prism", "--alpha", "1/2"],
        ["--algorithm", "lem2", "--max-cuts", "3"],
        ["--algorithm", "mlem2", "--balanced"],
        ["--criterion", "gain"],
        ["--alpha", "3/2"],
        ["--max-rules", "0"],
        ["--where", "1 = 1; DROP TABLE t"],
        ["--sheet", "one"],
        ["--where", "random() < 0.5"],
        ["--memory-limit", "lots"],
        ["--skip", "9" * 20],
        ["--algorithm", "weighted", "--closed-range"],
    ],
)
def test_misuse_exits_with_2_and_creates_no_database(cli, db, options):
    cli("learn", db, HOBBY, "--target", "Hobby", *options, status=2)
    assert not db.exists()


@pytest.mark.parametrize("command", [["report"], ["export", "--format", "json"]])
def test_output_never_replaces_the_database(cli, shop, command):
    cli(command[0], shop, *command[1:], "--output", shop, "--replace", status=2)
    assert "IF" in cli("rules", shop).stdout


def test_json_has_no_bare_infinity(cli, db):
    printed = cli(
        "inspect", db, "-", "--target", "y", "--format", "json", input="x,y\n1,a\ninf,b\n"
    )
    assert json.loads(printed.stdout)["columns"][0]["high"] == "inf"


def test_a_data_file_is_no_database(cli, tmp_path):
    assert (
        "not a DuckDB or SQLite file"
        in cli("learn", HOBBY, "x.duckdb", "--target", "y", status=1).stderr
    )
    assert "no database file" in cli("rules", tmp_path / "absent.duckdb", status=1).stderr
    cli("rules", tmp_path, status=1)


def test_learn_says_what_it_read_and_chose(cli, db):
    with duckdb.connect(db) as con:
        create_customers(con)
    result = cli("learn", db, "main.customers", "--target", "OUTCOME", "--exclude", "month,region")
    assert "left out column 'id'" in result.stderr
    assert "Read 600 rows, 3 classes and 1 column (1 numeric)" in result.stderr
    assert "model 'customers' (ordered" in result.stderr
    assert result.stdout == cli("rules", db).stdout
    assert (
        "(mlem2"
        in cli(
            "learn",
            db,
            "customers",
            "--target",
            "outcome",
            "--rules",
            "certain",
            "--max-cuts",
            2,
            "--replace",
        ).stderr
    )


def test_rules_and_models_as_data(cli, db):
    cli("learn", db, HOBBY, "--target", "Hobby")
    records = json.loads(cli("rules", db, "--format", "json").stdout)
    assert records[0]["text"] == "IF Age >= 40 THEN Hobby = shooting"
    rows = list(csv.DictReader(io.StringIO(cli("rules", db, "--format", "csv").stdout)))
    assert [row["text"] for row in rows] == [record["text"] for record in records]
    (listed,) = json.loads(cli("models", db, "--format", "json").stdout)
    assert (listed["model"], listed["rule_count"], listed["row_count"]) == ("hobby", 3, 5)
    cli("drop", db, "--model", "hobby")
    assert json.loads(cli("models", db, "--format", "json").stdout) == []


def test_text_stays_text_on_the_terminal_and_in_markdown(cli, db):
    rows = 'x,y\n"\x1b[2J[red]a",p\n<b>|*c*,q\n'
    shown = cli("learn", db, "-", "--target", "y", input=rows).stdout
    assert "\\x1b[2J[red]a" in shown
    assert "\\<b>\\|\\*c\\*" in cli("rules", db, "--format", "markdown").stdout
    assert "\x1b" not in cli("classify", db, "-", "--format", "table", input=rows).stdout


def test_inspect(cli, db):
    rows = "x,s,y\n1,u,a\n1,u,b\n2,,b\n3,v,\n"
    arguments = ["inspect", db, "-", "--target", "y", "--blocks", "--approximations"]
    found = json.loads(cli(*arguments, "--format", "json", input=rows).stdout)
    assert (found["rows"], found["unlabelled"], found["conflicts"]) == (3, 1, 2)
    assert [(c["kind"], c["missing"]) for c in found["columns"]] == [
        ("numeric", 0),
        ("symbolic", 1),
    ]
    assert found["blocks"][0] == {"pair": "x <= 1.5", "cases": 2, "by_class": [1, 1]}
    assert [(a["lower"], a["upper"]) for a in found["approximations"]] == [(1, 3), (0, 2)]
    assert "x <= 1.5" in cli(*arguments, input=rows).stdout


def test_lers_rules_import_to_the_same_predictions(cli, db, tmp_path):
    (tmp_path / "copy.r").write_text(
        cli("learn", db, HOBBY, "--target", "Hobby", "--format", "lers").stdout
    )
    cli("import", db, tmp_path / "copy.r")
    assert "IF 40 <= Age <= 63 THEN" in cli("rules", db, "--model", "copy").stdout
    rows = "Age,Gender\n70,male\n30,male\n"
    learned = cli("classify", db, "-", "--model", "hobby", input=rows).stdout
    assert cli("classify", db, "-", "--model", "copy", "--open-range", input=rows).stdout == learned
    assert (
        "70,male,fishing,2,partial"
        in cli("classify", db, "-", "--model", "copy", input=rows).stdout
    )


@pytest.mark.parametrize("command", COMMANDS)
def test_help(cli, command):
    assert COMMANDS[command].__doc__.split()[0] in cli(command, "--help").stdout


def imported_by(*arguments):
    command = [sys.executable, "-X", "importtime", "-m", "sqlrules", *map(str, arguments)]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines}


def test_short_commands_import_little(cli, db):
    cli("learn", db, LENSES, "--target", "contact-lenses")
    assert imported_by("--help") & {"typer", "duckdb", "sqlglot", "rich"} == {"typer"}
    assert imported_by("rules", db) & {"duckdb", "sqlglot", "rich", "numpy", "pandas"} == {"duckdb"}


def test_listing_an_ordered_model_imports_as_little(db):
    with duckdb.connect(db) as con:
        create_customers(con)
        customers_list(con).save(con, "m")
    assert imported_by("rules", db) & {"duckdb", "sqlglot", "numpy"} == {"duckdb"}


def test_a_closed_pipe_is_not_an_error(shop):
    command = [sys.executable, "-m", "sqlrules", "classify", shop, "customers", "--supports"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        process.stdout.close()
        said = [line for line in process.stderr if not line.startswith(b"note: imputed")]
    assert (said, process.wait()) == ([], 0)
