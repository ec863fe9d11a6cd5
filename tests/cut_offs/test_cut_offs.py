"""`--positive`, and the cut-off of `--cost`, `--threshold` and `--budget`."""

import json
from dataclasses import replace
from functools import cache

import duckdb
import pandas
import pytest
from making import condition, create, make_model

import sqlrules
from sqlrules import Listener, SqlRulesWarning
from sqlrules.errors import InputError, NotFoundError, OptionError
from sqlrules.sklearn import RuleClassifier

LOANS = """
CREATE TABLE loans AS
SELECT
    i AS id, i % 10 AS debt, ['own', 'rent', 'other'][1 + i // 10 % 3] AS home, 1 + i % 2 AS n,
    CASE WHEN i * 7919 % 101 < debt * debt * 0.7 + 15 * (home = 'rent')::INTEGER + 2
        THEN 'Bad' ELSE 'good' END AS outcome
FROM range(1500) AS numbers(i)
"""
both_learners = pytest.mark.parametrize("algorithm", ["ordered", "weighted"])


@pytest.fixture
def con(con):
    con.execute(LOANS)
    return con


@cache
def learned(algorithm, **options):
    with duckdb.connect() as con:
        con.execute(LOANS)
        columns = ["debt", "home"]
        return sqlrules.learn(
            con, "loans", "outcome", algorithm=algorithm, include=columns, **options
        )


def answers(model, con, table="loans", **options):
    return model.classify(con, table, **options).df().sort_values("id", ignore_index=True)


def edited(con, change):
    (text,) = con.execute("SELECT definition FROM sqlrules.models").fetchone()
    con.execute(
        "UPDATE sqlrules.models SET definition = ?", [json.dumps(json.loads(text) | change)]
    )


@both_learners
def test_the_positive_probability_is_added_once_everywhere(con, algorithm):
    model = learned(algorithm, positive="Bad")
    full = answers(model, con, supports=True)
    assert list(full)[-4:] == ["support_good", "support_Bad", "probability_good", "probability_Bad"]
    model.save(con, "m")
    model.classify(con, "loans", view="live")
    frames = [model.classify_frame(con.sql("FROM loans").df()), answers(model, con)]
    sources = ["sqlrules.classify_m('loans')", "live", f"({model.to_sql('loans')})"]
    frames += [con.sql(f"FROM {source} ORDER BY id").df() for source in sources]
    for frame in frames:
        assert list(frame)[-2:] == ["probability", "probability_Bad"]
        assert frame.probability_Bad.tolist() == full.probability_Bad.tolist()


def test_a_copy_of_a_classified_table_does_not_teach_its_probability(con):
    frame = answers(learned("weighted", positive="Bad"), con)
    model = sqlrules.learn(con, frame, "outcome", max_rules=1)
    assert [attribute.name for attribute in model.attributes] == ["debt", "home", "n"]


def test_the_macro_refuses_a_table_that_has_the_column(con):
    learned("weighted", positive="Bad").save(con, "m")
    con.execute("ALTER TABLE loans ADD COLUMN probability_bad DOUBLE")
    with pytest.raises(duckdb.Error, match="has a column probability_bad"):
        con.execute("FROM sqlrules.classify_m('loans')").fetchall()


@pytest.mark.parametrize("label", [False, 0, 'it\'s "${x}" {{ y }}'])
def test_an_awkward_label_is_a_positive_class_like_any(con, label):
    other = {bool: True, int: 1, str: "fine"}[type(label)]
    table = pandas.DataFrame({"id": range(120), "x": [0, 1, 2] * 40})
    table["y"] = [label, other, other] * 40
    model = sqlrules.learn(con, table, "y", positive=label, threshold=0.3)
    model.save(con, "m")
    found = answers(sqlrules.load(con), con, table)
    assert found.prediction.tolist() == table.y.tolist()
    assert (found.iloc[:, -1] > 0.5).tolist() == [True, False, False] * 40


@both_learners
@pytest.mark.parametrize(
    ("option", "cut_off"),
    [({"cost": "5:1"}, 1 / 6), ({"cost": 0.25}, 0.8), ({"threshold": "30%"}, 0.3)],
)
def test_a_cut_off_moves_the_prediction_and_no_probability(con, algorithm, option, cut_off):
    model = learned(algorithm, **option)
    assert (model.positive, model.cut_off) == ("Bad", cut_off)
    assert "takes the rarer class, Bad" in model.origin.notes[0]
    found, plain = (answers(m, con, supports=True) for m in (model, learned(algorithm)))
    bad = found.prediction == "Bad"
    assert bad.tolist() == (found.probability_Bad >= cut_off).tolist()
    assert found.prediction.tolist() != plain.prediction.tolist()
    assert found.probability_Bad.tolist() == plain.probability_Bad.tolist()
    for role in ("support", "probability"):
        own = found[f"{role}_Bad"].where(bad, found[f"{role}_good"])
        assert found[role].tolist() == own.tolist()
    assert model.evaluate(con, "loans").accuracy == (found.prediction == found.outcome).mean()
    moved = sqlrules.diff(learned(algorithm), model, con, "loans").moved
    assert moved == (found.prediction != plain.prediction).sum()
    why = model.explain(con, "loans", where="id < 30", limit=30)
    assert [(w.prediction, w.probability) for w in why] == [
        *zip(found.prediction[:30], found.probability[:30], strict=True)
    ]


def test_a_lists_lines_are_true_as_they_read(con):
    model = learned("ordered", cost="5:1")
    assert model.recount(con, "loans") == model
    assert model.recount(con, "loans", refit=True).lines == model.lines
    cases = con.sql(f"SELECT {model.to_case()} FROM loans ORDER BY id").fetchall()
    assert [label for (label,) in cases] == answers(model, con).prediction.tolist()
    assert any(line.label == "Bad" and line.precision < 0.5 for line in model.lines)


@both_learners
@pytest.mark.parametrize("count", [None, "n"])
def test_a_budget_takes_all_that_fits_and_splits_no_tie(con, algorithm, count):
    model = learned(algorithm, budget="35%", count=count)
    found = answers(model, con)
    rows = found.n if count else found.n * 0 + 1
    flagged = found.prediction == "Bad"
    assert flagged.tolist() == (found.probability_Bad >= model.cut_off).tolist()
    share = rows[flagged].sum() / rows.sum()
    wider = found.probability_Bad >= found.probability_Bad[~flagged].max()
    assert 0 < share <= 0.35 < rows[wider].sum() / rows.sum()
    assert f"{share:.1%} of the training rows" in model.origin.notes[-1]


@both_learners
def test_a_budget_that_the_top_score_passes_flags_nothing_and_says_so(con, algorithm):
    with pytest.warns(SqlRulesWarning, match="share the highest probability"):
        model = sqlrules.learn(con, "loans", "outcome", algorithm=algorithm, budget="0.1%")
    assert set(answers(model, con).prediction) == {"good"}


def test_among_many_classes_the_best_of_the_others_wins(con):
    rules = [
        ("a", [condition("id", "=", 1)], 1, 1, 300),
        ("b", [condition("id", "=", 2)], 1, 1, 300),
    ]
    rules += [("c", [condition("id", "=", 3)], 1, 1, 40)]
    model = make_model({"id": "INTEGER"}, "abc", rules, "weighted", positive="c")
    create(con, "t", "id INTEGER", [(0,), (1,), (2,), (3,)])
    for cut_off, labels, ties in [
        (1 / 3, "cabc", "1000"),
        (0.5, "aaba", "1001"),
        (0.01, "cccc", "1110"),
    ]:
        found = answers(replace(model, cut_off=cut_off), con, "t")
        assert "".join(found.prediction) == labels
        assert "".join(found.tie.astype(int).astype(str)) == ties


@both_learners
def test_a_recount_keeps_the_cut_off_and_a_refit_meets_the_budget_again(con, algorithm):
    model = learned(algorithm, budget="35%")
    with pytest.warns(SqlRulesWarning, match="over the budget of 35.0%"):
        assert model.recount(con, "loans", where="debt > 4").cut_off == model.cut_off
    refitted = model.recount(con, "loans", where="debt > 4", refit=True)
    assert 0 < (answers(refitted, con, where="debt > 4").prediction == "Bad").mean() <= 0.35


@both_learners
@pytest.mark.parametrize("cut_off", [0.15, None])
def test_an_edited_cut_off_holds_from_the_next_recount_on(con, algorithm, cut_off):
    learned(algorithm, budget="35%").save(con, "m")
    edited(con, {"cut_off": cut_off})
    for refit in (False, True):
        model = sqlrules.recount(con, "loans", refit=refit)
        found = con.sql("FROM sqlrules.classify_m('loans')").df()
        assert (model.cut_off, "budget" in model.origin.options) == (cut_off, False)
        assert ((found.prediction == "Bad") == (found.probability_Bad >= (cut_off or 0.5))).all()


def test_an_edited_positive_class_takes_the_cut_off_with_it(con):
    model = replace(learned("ordered", cost="5:1"), positive="good").recount(con, "loans")
    found = answers(model, con)
    assert ((found.prediction == "good") == (found.probability_good >= 1 / 6)).all()
    exact = replace(learned("mlem2"), positive="good")
    with pytest.raises(InputError, match="has no positive class"):
        exact.recount(con, "loans")


def test_a_lines_least_strength_is_that_of_its_class_at_the_cut_off():
    model = learned("ordered", cost="9:1", min_strength=60)
    assert min(rule.strength for rule in model.rules) >= 60


def test_a_class_that_was_edited_outlasts_a_recount_but_not_a_refit(con):
    model = learned("ordered", cost="5:1")
    line = next(rule for rule in model.rules if rule.label == "Bad")
    lines = [replace(r, label="good") if r is line else r for r in model.lines]
    told = Listener()
    counted = replace(model.with_lines(lines), stale=True).recount(con, "loans", listener=told)
    assert counted.rules[line.id - 1].label == "good"
    assert not any("better answer" in note for note in told.notes)
    assert f"rule {line.id} answers good, but the cut-off gives Bad" in told.notes[-1]
    assert counted.recount(con, "loans", refit=True).rules[line.id - 1].label == "Bad"


@both_learners
def test_the_estimator_predicts_at_the_cut_off_and_keeps_its_probabilities(con, algorithm):
    X = con.sql("SELECT debt, home FROM loans").df()
    y = con.sql("SELECT outcome = 'Bad' AS y FROM loans").df().y.to_numpy()
    plain = RuleClassifier(algorithm).fit(X, y)
    moved = RuleClassifier(algorithm, positive=y.max(), cost="5:1").fit(X, y)
    chances = moved.predict_proba(X)
    assert chances == pytest.approx(plain.predict_proba(X))
    assert moved.predict(X).tolist() == (chances[:, 1] >= 1 / 6).tolist()


def test_kept_rules_keep_their_class_and_count_against_the_budget(con):
    keep = ["home = 'other' AND debt < 3 THEN Bad", "home = 'own' AND debt = 9 THEN good"]
    model = sqlrules.learn(con, "loans", "outcome", keep=keep, budget="35%")
    assert [rule.label for rule in model.rules[:2]] == ["Bad", "good"]
    assert 0.1 <= (answers(model, con).prediction == "Bad").mean() <= 0.35
    assert model.recount(con, "loans", refit=True).lines == model.lines
    with pytest.warns(SqlRulesWarning, match="no cut-off meets --budget: 10.0%"):
        sqlrules.learn(con, "loans", "outcome", keep=keep, budget="5%")


def test_a_one_class_model_adds_its_classs_probability_and_gives_its_rule(con):
    model = sqlrules.learn(con, "loans", "outcome", only_class="Bad", budget="20%")
    found = answers(model, con, reasons=1)
    assert (model.cut_off, list(found)[-2:]) == (None, ["probability_Bad", "reason_1"])
    assert found.reason_1.notna().tolist() == (found.prediction == "Bad").tolist()


def test_folds_share_one_positive_class_and_one_note(con):
    told = Listener()
    options = {"algorithm": "weighted", "folds": 2, "max_rules": 3}
    scores = sqlrules.cross_validate(con, "loans", "outcome", cost=9, listener=told, **options)
    assert sum("rarer class" in note for note in told.notes) == 1
    assert scores.classes[1].recall > 0.8


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"positive": "bad"}, NotFoundError, "did you mean 'Bad'"),
        ({"target": "home", "cost": "5:1"}, OptionError, "3 classes; name it with --positive"),
        ({"cost": "5:0"}, OptionError, "such as 5:1"),
        ({"cost": "dear"}, OptionError, "such as 5:1"),
        ({"cost": "5:1", "balanced": True}, OptionError, "--balanced"),
        ({"threshold": 0.2, "where": "outcome = 'good'"}, InputError, "needs two classes"),
        ({"threshold": 0.2, "algorithm": "mlem2"}, OptionError, "does not apply"),
    ],
)
def test_bad_options_are_refused(con, options, error, message):
    with pytest.raises(error, match=message):
        sqlrules.learn(con, "loans", **{"target": "outcome"} | options)
