"""A weighted model as its users read it, and every model as a table and in an export's header."""

import gzip
import json
import pickle
from dataclasses import replace
from textwrap import dedent

import duckdb
import pandas
import polars
import pytest
from flagging import customers_flags
from making import (
    ROOT,
    condition,
    create_customers,
    customers_list,
    loan_model,
    make_model,
    with_stand_ins,
)

import sqlrules
from sqlrules.errors import OptionError
from sqlrules.formats.document import checksum, to_document
from sqlrules.model import Origin, Rule, StandIn
from sqlrules.model.scorecard import scorecard, scorecards

LOANS = """
CREATE TABLE loans AS SELECT
    CASE WHEN i % 50 > 0 THEN i % 100 END AS amount,
    ['own', 'rent', 'rent', 'free'][1 + i // 50] AS home,
    if(i % 100 > 70 OR i % 9 = 0, 'bad', 'good') AS y
FROM range(200) AS _(i)
"""
BALANCED = "The probabilities assume that all classes are equally common (--balanced)."


@pytest.fixture
def model(con):
    con.execute(LOANS)
    rules = [
        ("bad", [condition("amount", ">", 70)], 0, 0, 200),
        ("good", [condition("amount", "<=", 20)], 0, 0, 30),
        ("bad", [condition("amount", ">", 40)], 0, 0, 15),
        ("good", [condition("home", "=", "own")], 0, 0, 25),
        ("bad", [condition("home", "=", "free"), condition("amount", ">", 90)], 0, 0, 60),
    ]
    types = {"amount": "INTEGER", "home": "VARCHAR"}
    made = make_model(types, ["good", "bad"], rules, "weighted", {"good": 120})
    amount = replace(made.attributes[0], numeric=True, monotone=1)
    made = replace(made, attributes=(amount, made.attributes[1]), positive="bad")
    return made.recount(con, "loans")


def test_it_prints_as_points(model):
    assert f"{model}\n" == dedent("""\
        weighted: 5 rules, 6 conditions
        points  rows  rate of bad  rules  when
          -120   200        36.5%         base
        amount (monotone: a higher value never has fewer points)
           -30    40        10.0%      2  amount <= 20
             0    40        10.0%         20 < amount <= 40
           +15    62        11.3%      3  40 < amount <= 70 (or missing)
          +215    58       100.0%    1 3  amount > 70
        home
             0   150        44.7%         home in (free, rent) (or missing or unseen)
           -25    50        12.0%      4  home = own
        Interactions
           +60     9       100.0%      5  home = free AND amount > 90
        Add the base, one band of each column, and each interaction that holds. The probability \
of y = bad is 1 / (1 + exp(-points / 100)), so 69 more points double its odds.
        y = bad is predicted above 0 points, a probability of 50%.
        Stand-ins for unknown values: amount = 49, home = rent
        """)


def test_the_command_prints_the_same_lines(model, cli, db):
    with duckdb.connect(db) as con:
        model.save(con, "m")
    printed = cli("rules", db).stdout.splitlines()
    assert [*map(str.split, printed)] == [*map(str.split, str(model).splitlines()[1:])]
    markdown = cli("rules", db, "--format", "markdown").stdout
    assert "|  |  |  |  | **Interactions** |\n| +60 | 9 | 100.0% | 5 | home = free AND" in markdown
    second = json.loads(cli("rules", db, "--format", "json").stdout)[1]
    assert (second["class"], second["weight"], second["points"]) == ("good", 30, -30)
    assert second["text"] == "points for y = good WHEN amount <= 20"


def test_the_cut_off_is_given_in_points(model, con):
    strict = replace(model, cut_off=0.2)
    assert "from a probability of 20% up: -138 points or more." in str(strict)
    agree = f"bool_and(({strict.to_case()} >= -138) = (prediction = 'bad'))"
    assert strict.classify(con, "loans").aggregate(agree).fetchall() == [(True,)]


def test_a_monotone_column_with_no_bands_is_marked_too(model):
    assert "Some lines test amount (monotone: " in str(replace(model, rules=model.rules[3:]))


def test_pages_show_every_line(model):
    for page in (model._repr_html_(), model.report()):
        assert "20 &lt; amount &lt;= 40" in page
        assert ">-120<" in page
        assert "monotone" in page
        assert "THEN" not in page


def test_a_recount_puts_unseen_symbols_in_the_band_that_scores_them(model, con):
    con.execute("UPDATE loans SET home = 'boat' WHERE home = 'rent'")
    stand_in = replace(model.attribute["home"].stand_in, value="own")
    home = replace(model.attribute["home"], stand_in=stand_in)
    model = replace(model, attributes=(model.attributes[0], home))
    for refit, rows in ((False, 150), (True, 50)):  # a refit learns the symbol
        lines = scorecard(model.recount(con, "loans", refit=refit)).lines
        assert [line.rows for line in lines if line.rule_ids == (4,)] == [rows]


def test_many_classes_each_have_their_own_lines(con):
    create_customers(con)
    model = sqlrules.learn(con, "customers", "outcome", algorithm="weighted", max_conditions=1)
    assert model.recount(con, "customers") == model
    totals = ", ".join(f"sum(support_{label})" for label in model.labels)
    assert model.classify(con, "customers", supports=True).aggregate(totals).fetchall()[0] == tuple(
        sum(line.points * line.rows for line in card.lines if line.points)
        for card in scorecards(model)
    )
    titles = [line for line in str(model).splitlines() if line.startswith("outcome = ")]
    assert titles == [f"outcome = {label}" for label in model.labels]
    with pytest.raises(OptionError, match="has 3 classes; use --format sql"):
        model.to_case()


def test_a_released_model_gains_its_rows_at_recount(db):
    released = ROOT / "tests" / "store" / "released" / "format-1" / "store.duckdb.gz"
    db.write_bytes(gzip.decompress(released.read_bytes()))
    with duckdb.connect(db) as con:
        old = sqlrules.load(con, "weighted")
        create_customers(con, name="later")
        assert "Run recount" in str(old)
        assert "Run recount" not in str(old.recount(con, "later"))


def test_a_model_that_knows_nothing_of_its_columns_still_reads_nan(con):
    attributes = tuple(replace(a, stand_in=None) for a in loan_model().attributes)
    model = replace(loan_model(), attributes=attributes)
    row = "SELECT 'nan'::DOUBLE AS amount, '?' AS owner"
    model = replace(
        model, rules=(replace(model.rules[0], conditions=(condition("amount", ">", 1),)),)
    )
    assert con.sql(f"SELECT {model.to_case()} FROM ({row})").fetchall() == [(600,)]


def test_the_expression_reads_as_a_person_would_write_it(model):
    assert model.to_case() == dedent("""\
        (-120
        + CASE
            WHEN amount IS NULL THEN 15
            WHEN amount <= 20 THEN -30
            WHEN amount <= 40 THEN 0
            WHEN amount <= 70 THEN 15
            ELSE 215
          END
        + CASE WHEN home = 'own' THEN -25 ELSE 0 END
        + CASE WHEN home = 'free' AND amount > 90 THEN 60 ELSE 0 END)""")


def test_a_balanced_model_says_so_wherever_it_is_shown(model, con, cli, db):
    create_customers(con)
    for plain in (model, customers_list(con)):
        balanced = replace(plain, origin=Origin(options={"balanced": True}))
        for shown, said in ((plain, 0), (balanced, 1)):
            with duckdb.connect(db) as store:
                shown.save(store, "m", replace=True)
            texts = str(shown), shown._repr_html_(), shown.report(), shown.to_sql("t")
            assert [t.count(BALANCED) for t in (*texts, cli("rules", db).stdout)] == [said] * 5
        table = "loans" if plain is model else "customers"
        con.table(table).to_csv(file := str(db.with_name(f"{table}.csv")))
        explain = ("explain", db, file, "--where", "true", "--limit", 2, "--format", "table")
        assert cli(*explain).stdout.count(BALANCED) == 1


@pytest.mark.parametrize("library", [pandas, polars])
def test_rules_make_a_tidy_frame(library, model, hobby, con):
    create_customers(con)
    for each in (model, hobby, customers_list(con), customers_flags(con)):
        frame, records = library.DataFrame(each.rules), each.to_records()
        assert [record["rule_id"] for record in records] == [line.id for line in each.lines]
        assert sorted(frame.columns) == sorted(records[0])
        for key in ("rule_id", "class", "text", "precision"):
            assert list(frame[key]) == [record[key] for record in records[: len(each.rules)]]
    lines = library.DataFrame(model.scorecard())
    assert list(lines["kind"]) == ["base", *["band"] * 6, "interaction"]
    assert list(lines["points"]) == [line.points for line in scorecard(model).lines]
    with pytest.raises(OptionError, match="mlem2 rules have no points"):
        hobby.scorecard()


def test_rules_are_still_a_tuple_of_rules(hobby):
    first = hobby.rules[0]
    plain = Rule(first.id, first.label, first.conditions, first.strength, first.domain_size)
    assert type(hobby.rules) is tuple
    assert first == plain == first != hobby.rules[1]
    assert hash(first) == hash(plain)
    assert replace(hobby, rules=(replace(first, strength=1),)).rules[0]["strength"] == 1
    assert dict(pickle.loads(pickle.dumps(hobby)).rules[0]) == dict(first)


def test_an_export_names_its_model_source_and_version(hobby, con):
    [(checksum,)] = con.sql("SELECT checksum FROM sqlrules.models").fetchall()
    stored, version = sqlrules.load(con, "m"), sqlrules.__version__
    for text in (stored.to_sql("t"), stored.to_dbt("t")):
        assert text.splitlines()[1:4] == [
            "-- Model: m.",
            "-- Source: t (5 rows).",
            f"-- Version: checksum {checksum}, made by sqlrules {version}, "
            f"exported by sqlrules {version}.",
        ]


def test_text_in_a_header_stays_a_comment(hobby, con):
    text = "a\nSELECT 1; */ {{ x }} ${y}\r\\"
    odd = replace(hobby, name=text, origin=Origin(text, version=text, options={"where": text}))
    assert con.sql(odd.to_sql("t")).fetchall() == con.sql(hobby.to_sql("t")).fetchall()
    header = odd.to_dbt("t").splitlines()[:4]
    assert all(line.startswith("-- ") and line.endswith(".") for line in header)
    assert "{{ x }}" not in "".join(header)


def test_a_recount_keeps_the_sign_of_the_score(model, con):
    free = tuple(replace(attribute, monotone=0) for attribute in model.attributes)
    model = replace(model, positive=None, attributes=free).recount(con, "loans")
    assert "once_rarer" not in to_document(model)
    model.recount(con, "loans", where="amount > 60").save(con, "m")
    moved = sqlrules.load(con, "m")
    assert (moved.labels, moved.stale) == (("bad", "good"), False)
    for each in (moved, moved.recount(con, "loans", where="amount > 50")):
        assert [line.points for line in scorecard(each).lines][:2] == [-120, -30]
        assert each.evaluate(con, "loans").positive == "bad"
        answers = each.classify(con, "loans", where="amount = 80", reasons=1)
        assert "probability_bad" not in answers.columns
        assert answers.select("reason_1").fetchall()[0] == ("amount > 70",)
    assert checksum(moved.recount(con, "loans")) == checksum(model)


@pytest.mark.parametrize("balanced", [False, True])
def test_probabilities_come_with_their_assumption(model, con, cli, db, balanced):
    with duckdb.connect(db) as store:
        replace(model, origin=Origin(options={"balanced": balanced})).save(store, "m")
    con.table("loans").to_csv(file := str(db.with_name("loans.csv")))
    styles = [("--format", style) for style in ("table", "csv", "json")]
    commands = [(name, *style) for name in ("evaluate", "explain") for style in styles]
    for name, *options in [("classify",), *commands]:
        assert cli(name, db, file, *options).output.count(BALANCED[:-1]) == balanced


def test_every_stand_in_is_listed():
    names = [f"x{n}" for n in range(14)]
    rules = [("bad", [condition(name, ">", 1) for name in names], 1, 1, 50)]
    model = make_model(dict.fromkeys(names, "INTEGER"), ["good", "bad"], rules, "weighted")
    model = with_stand_ins(model, **dict.fromkeys(names, StandIn(2)))
    assert str(model).endswith(", ".join(f"{name} = 2" for name in names))
