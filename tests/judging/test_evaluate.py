import csv
import io
import json

import duckdb
import pytest
from making import HOBBY, LENSES, catalog, condition, create, create_customers, make_model
from sharing import learn_once
from sklearn import metrics

import sqlrules
from sqlrules.cases.profile import profile
from sqlrules.engines.duckdb import DuckDBEngine
from sqlrules.errors import InputError, OptionError
from sqlrules.judging.folds import stratified_folds
from sqlrules.options import Options
from sqlrules.sources.tables import open_relation
from sqlrules.syntax import nodes


@pytest.fixture(params=["ordered", "weighted"])
def model(con, request):
    create_customers(con, 1200)
    return learn_once(con, "customers", "outcome", where="month <= 8", algorithm=request.param)


def test_figures_agree_with_scikit_learn(con, model):
    found = model.evaluate(con, "customers", where="month > 8")
    rows = model.classify(con, "customers", where="month > 8", supports=True).df()
    labels = sorted(model.labels)
    chances = rows[[f"probability_{label}" for label in labels]].to_numpy()
    pair = rows.outcome, rows.prediction
    assert found.rows == 400
    assert found.accuracy == pytest.approx(metrics.accuracy_score(*pair))
    assert found.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(*pair))
    assert found.baseline_accuracy == rows.outcome.value_counts().max() / 400
    assert found.log_loss == pytest.approx(metrics.log_loss(rows.outcome, chances))
    assert found.auc == pytest.approx(
        metrics.roc_auc_score(rows.outcome, chances, multi_class="ovr")
    )
    matrix = [[found.confusion.get((a, p), 0) for p in labels] for a in labels]
    assert matrix == metrics.confusion_matrix(*pair).tolist()
    by_label = {score.label: score.precision for score in found.classes}
    assert [by_label[k] for k in labels] == pytest.approx(
        metrics.precision_score(*pair, average=None)
    )
    assert sum(band.cases for band in found.calibration) == 3 * 400


def test_rules_are_counted_by_period(con, model):
    model.save(con, "m")
    found = model.evaluate(con, "customers", by="nullif(month, 3)")
    assert [period.period for period in found.periods] == [1, 2, *range(4, 13), None]
    stored = con.sql("SELECT class, predicate FROM sqlrules.rules ORDER BY rule_id").fetchall()
    for score, whole, (label, predicate) in zip(
        found.periods[0].rules, found.rules, stored, strict=True
    ):
        query = f"SELECT count(*) FILTER (outcome = '{label}'), count(*)"
        query += f" FROM customers WHERE {predicate}"
        assert (whole.strength, whole.domain_size) == con.sql(query).fetchall()[0]
        assert (score.strength, score.domain_size) == con.sql(query + " AND month = 1").fetchall()[
            0
        ]
        assert score.firing_rate == score.domain_size / 100


def test_more_rules_than_a_word_holds(con):
    rules = [("a", [condition("x", "<=", i)], 1) for i in range(130)]
    con.execute("CREATE TABLE t AS SELECT range AS x, if(x < 100, 'a', 'b') AS y FROM range(200)")
    found = make_model({"x": "BIGINT"}, ["a", "b"], rules).evaluate(con, "t")
    assert [(r.strength, r.domain_size) for r in found.rules] == [
        (min(i, 100), i) for i in range(1, 131)
    ]


def test_lers_breakdown_with_unknown_and_missing_labels(con):
    rules = [
        ("p", [condition("a", "=", 1), condition("b", "=", 1)], 1),
        ("q", [condition("a", "=", 2), condition("b", "=", 2)], 1),
    ]
    model = make_model({"a": "INTEGER", "b": "INTEGER"}, ["p", "q"], rules)
    rows = [(1, 1, "p"), (1, 1, "new"), (2, 0, "q"), (1, 2, "q"), (0, 0, "p"), (1, 1, None)]
    create(con, "t", "a INTEGER, b INTEGER, y TEXT", rows)
    found = model.evaluate(con, "t").to_dict()
    assert list(found["matching"].values()) == [1, 1, 1, 1, 1, 1]
    assert (found["rows"], found["unlabelled"], found["accuracy"]) == (5, 1, 3 / 5)
    assert found["confusion"]["new"] == {"p": 1, "q": 0, "new": 0}
    with pytest.raises(InputError, match="no row with a y"):
        model.evaluate(con, "t", where="y IS NULL")


def fold_rows(con, name, seed=0):
    table = open_relation(DuckDBEngine(con), name)
    training = profile(table, "outcome", Options(exclude=["id"]), sqlrules.Listener())
    names = [training.value(a) for a in training.attributes] + [training.label()]
    with stratified_folds(training, 7, seed) as splits:
        for halves in splits:
            sizes = (table.engine.fetch(half.select([nodes.count_rows()])) for half in halves)
            assert sum(size for ((size,),) in sizes) == training.rows
        return [
            sorted(table.engine.fetch(test.select([n.copy() for n in names])), key=str)
            for _, test in splits
        ]


def test_folds_are_stratified_and_depend_on_content_alone(con):
    create_customers(con)
    con.execute("CREATE TABLE shuffled AS FROM customers ORDER BY hash(id)")
    folds = fold_rows(con, "customers")
    assert {len(fold) for fold in folds} == {85, 86}
    for label in ("stay", "leave", "pause"):
        sizes = [sum(row[-1] == label for row in fold) for fold in folds]
        assert max(sizes) - min(sizes) <= 1
    con.execute("SET threads = 1")
    assert fold_rows(con, "shuffled") == folds != fold_rows(con, "customers", seed=1)


def test_folds_never_see_their_test_rows(con):
    # Each value has a label of its own, so only a leak could predict it.
    con.execute("CREATE TABLE t AS SELECT range AS x, (x % 2)::TEXT AS y FROM range(30)")
    before = catalog(con)
    found = sqlrules.cross_validate(con, "t", "y", folds=3, algorithm="lem2")
    assert (found.rows, found.matching.unclassified) == (30, 30)
    assert catalog(con) == before


def test_auto_is_resolved_on_the_whole_table(con):
    create_customers(con, 110)
    found = sqlrules.cross_validate(con, "customers", "outcome", folds=2)
    assert (found.algorithm, [fold.rows for fold in found.folds]) == ("ordered", [55, 55])
    assert found.auc is not None


def test_held_back_rows_score_as_a_stored_model_would(con, model):
    held_back = sqlrules.cross_validate(
        con, "customers", "outcome", test_where="month > 8", algorithm=model.algorithm
    )
    assert held_back == model.evaluate(con, "customers", where="month > 8")
    with pytest.raises(OptionError, match="one of"):
        sqlrules.cross_validate(con, "customers", "outcome")


def test_command_line(cli, db):
    folds = cli(
        "evaluate", db, LENSES, "--target", "contact-lenses", "--folds", 3, "--format", "json"
    )
    assert json.loads(folds.stdout)["rows"] == 24
    assert not db.exists()
    with duckdb.connect(db) as con:
        create_customers(con)
    cli("learn", db, "customers", "--target", "outcome")
    report = json.loads(cli("evaluate", db, "customers", "--format", "json").stdout)
    text = cli("evaluate", db, "customers", "--by", "month").stdout
    assert f"{report['accuracy']:.1%}" in text
    assert "How often each line is right, by period" in text
    rows = list(
        csv.DictReader(io.StringIO(cli("evaluate", db, "customers", "--format", "csv").stdout))
    )
    assert sum(int(row["value"]) for row in rows if row["measure"] == "confusion") == 600
    cli("learn", db, "customers", "--target", "outcome", "--algorithm", "weighted", "--replace")
    text = cli("evaluate", db, "customers", "--by", "month").stdout
    assert "Firing rate of each rule, by period" in text
    assert "--max-rules needs" in cli("evaluate", db, HOBBY, "--max-rules", 3, status=2).stderr
