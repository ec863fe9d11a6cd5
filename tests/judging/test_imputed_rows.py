"""What each command says about the rows that were given stand-ins."""

import json

import duckdb
import numpy as np
import pytest
from making import catalog, create, loan_model, with_stand_ins

from sqlrules.errors import InputError, OptionError, SqlRulesWarning
from sqlrules.listener import Listener
from sqlrules.model import StandIn
from sqlrules.sklearn import RuleClassifier

COLUMNS = "id INTEGER, amount DOUBLE, owner TEXT, y TEXT"
LOANS = [
    (1, 100, "yes", "good"),
    (2, 995, "no", "bad"),
    (3, None, "yes", "bad"),
    (4, None, "YES", "good"),
]
SAID = "2 of 4 rows, with a missing or unseen value that training gave no evidence about"
IMPUTED = f"imputed {SAID} (amount 2, owner 1)"


@pytest.fixture
def model(con):
    create(con, "t", COLUMNS, LOANS)
    return loan_model()


@pytest.fixture
def stored(db):
    with duckdb.connect(db) as con:
        create(con, "t", COLUMNS, LOANS)
        loan_model().save(con, "m")
    return db


@pytest.mark.parametrize("destination", ["", "--into u", "--in-place", "--output u.parquet"])
def test_classify_counts_them(cli, stored, destination, monkeypatch):
    monkeypatch.chdir(stored.parent)
    assert f"warning: {IMPUTED}\n" in cli("classify", stored, "t", *destination.split()).stderr


def test_many_are_a_warning_and_few_a_note(con, model):
    with pytest.warns(SqlRulesWarning, match=SAID):
        model.classify(con, "t")
    con.execute("INSERT INTO t SELECT 5, 1, 'no', 'bad' FROM range(96)")
    listener = Listener()
    model.classify(con, "t", listener=listener)
    model.classify(con, "t", listener=listener, where="id = 5")
    assert listener.notes == [IMPUTED.replace("of 4", "of 100")]


def test_error_comes_before_anything_is_written(con, model, tmp_path):
    before = catalog(con), con.table("t").columns
    options = {"unknown": "error", "where": "id = 3"}
    for destination in ({"into": "u"}, {"in_place": True}, {"output": tmp_path / "u.csv"}):
        with pytest.raises(InputError, match="in t, column amount is missing"):
            model.classify(con, "t", **destination, **options)
    assert ((catalog(con), con.table("t").columns), list(tmp_path.iterdir())) == (before, [])
    for command in (model.evaluate, model.explain, model.report):
        with pytest.raises(InputError, match="column amount is missing"):
            command(con, "t", **options)


def test_evaluate_scores_them_and_counts_rules_on_their_own_values(cli, stored):
    result = cli("evaluate", stored, "t", "--format", "json")
    found = json.loads(result.stdout)
    assert (found["rows"], found["accuracy"], found["imputed"]) == (4, 0.75, 2)
    assert found["imputed_columns"] == {"amount": 2, "owner": 1}
    assert [rule["domain_size"] for rule in found["rules"]] == [1, 2]
    assert IMPUTED in result.stderr
    assert "imputed:owner,1," in cli("evaluate", stored, "t", "--format", "csv").stdout


def test_evaluate_leaves_out_rows_with_no_answer(con, model):
    listener = Listener()
    found = model.evaluate(con, "t", unknown="null", by="id // 2", listener=listener)
    assert (found.rows, found.accuracy, found.imputed) == (2, 1, 2)
    assert [(p.period, p.rows, p.accuracy) for p in found.periods] == [(0, 1, 1), (1, 1, 1)]
    assert listener.notes == [f"no prediction for {SAID} (amount 2, owner 1)"]
    with pytest.raises(InputError, match="no prediction for 2 of 2 rows"):
        model.evaluate(con, "t", unknown="null", where="id > 2")


def test_explain_names_the_column_its_value_and_the_stand_in(cli, stored):
    def explain(*options):
        return cli("explain", stored, "t", "--where", "id = 4", *options).stdout

    assert "No evidence from training: owner is YES, taken as yes." in explain()
    assert "-500  amount <= 990.5 (or missing) (it is missing, taken as 500.25)" in explain()
    assert "amount is missing, taken as 500.25; owner is YES" in explain("--format", "csv")
    (found,) = json.loads(explain("--format", "json"))
    assert (found["prediction"], found["support"], found["match_kind"]) == ("good", 700, "imputed")
    assert found["imputed"] == [
        {"attribute": "amount", "value": None, "stand_in": 500.25},
        {"attribute": "owner", "value": "YES", "stand_in": "yes"},
    ]
    assert explain("--unknown", "null").endswith("owner is YES.\nNo prediction.\n")
    withheld = explain("--unknown", "null", "--format", "csv")
    assert "\n1,,,,,,,,amount is missing; owner is YES,4," in withheld


def test_diff_notices_a_changed_stand_in(cli, stored):
    owner = loan_model().attribute["owner"].stand_in
    with duckdb.connect(stored) as con:
        with_stand_ins(loan_model(), amount=StandIn(995.0), owner=owner).save(con, "new")
    result = cli("diff", stored, "m", "new", "t")
    assert "amount: 995 (if missing), which was 500.25 (if missing)" in result.stdout
    assert f"the later model {IMPUTED}" in result.stderr
    found = json.loads(cli("diff", stored, "m", "new", "t", "--format", "json").stdout)
    assert (found["moved"], found["imputed"]) == (2, {"before": 2, "after": 2})
    assert [change["attribute"] for change in found["stand_ins"]] == ["amount"]


def test_a_model_shows_its_stand_ins(cli, stored, con, model):
    line = "Stand-ins for unknown values: amount = 500.25, owner = yes"
    for shown in (cli("rules", stored).stdout, repr(model), model._repr_html_()):
        assert line in shown
    with pytest.warns(SqlRulesWarning):
        page = model.report(con, "t")
    assert "yes (if missing or outside the 2 seen)" in page
    assert f"Imputed {SAID}" in page


def test_the_estimator_takes_the_option():
    x, y = np.arange(200.0).reshape(-1, 1), np.repeat(["low", "high"], [150, 50])
    fitted = RuleClassifier().fit(x, y)
    fitted.model_ = with_stand_ins(fitted.model_, x0=StandIn(99.0))
    rows = [[np.nan], [180.0]]
    with pytest.warns(SqlRulesWarning, match="imputed 1 of 2 rows"):
        assert fitted.predict(rows).tolist() == ["low", "high"]
    assert fitted.set_params(unknown="null").predict(rows).tolist() == [None, "high"]
    assert np.isnan(fitted.predict_proba(rows)).tolist() == [[True, True], [False, False]]
    with pytest.raises(InputError, match="column x0 is missing"):
        fitted.set_params(unknown="error").predict(rows)
    with pytest.raises(OptionError, match="does not apply"):
        RuleClassifier("mlem2", unknown="null").fit(x, y)


@pytest.mark.parametrize(
    ("unknown", "fate"), [("typical", "imputed"), ("null", "no prediction for")]
)
def test_a_result_tells_whether_to_count(con, model, tmp_path, unknown, fate):
    con.execute("INSERT INTO t SELECT 5, 1, 'no', 'bad' FROM range(96)")
    files = ({"output": tmp_path / name} for name in ("u.csv", "u.jsonl", "u.csv.gz"))
    for destination in ({"into": "u", "prefix": "p_"}, *files):
        listener = Listener()
        for where in ("id = 5", "id > 0"):
            options = {"where": where, "unknown": unknown, "replace": True, **destination}
            model.classify(con, "t", listener=listener, **options)
        assert [note.partition(" rows")[0] for note in listener.notes] == [f"{fate} 2 of 100"]
