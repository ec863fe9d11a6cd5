"""Whole numbers that name things, and those that only seem to."""

import pytest
from generated import create, learner, noisy, notes

from sqlrules import tuning
from sqlrules.cases.cases import open_cases
from sqlrules.cases.profile import profile
from sqlrules.engines.duckdb import DuckDBEngine
from sqlrules.listener import Listener
from sqlrules.options import Options
from sqlrules.sources.tables import open_relation

pytestmark = pytest.mark.filterwarnings("ignore::sqlrules.SqlRulesWarning")

RISKY = "md5(zip::INTEGER::TEXT) < '8'"
OF_300 = "(hash(i % 300) % 89999)::INTEGER"


def zips(count, type_name="INTEGER"):
    return f"(hash(floor(u(0) * {count})::INTEGER) % 89999)::{type_name} AS zip, u(1) AS x"


def loaded(con, **options):
    """The columns that `ordered` would learn as symbolic, and its notes about codes."""
    settings, listener = Options(algorithm="ordered", **options), Listener()
    training = profile(open_relation(DuckDBEngine(con), "t"), "class", settings, listener)
    with open_cases(training, settings, listener) as cases:
        numeric = [attribute.numeric for attribute in cases.training.attributes]
        assert numeric == [scale.numeric for scale in cases.language.scales]
        symbolic = [a.name for a in cases.training.attributes if not a.numeric]
    return symbolic, [note for note in listener.notes if "codes" in note]


CODES = {
    "noisy": f"{zips(300)}, {noisy(RISKY, 0.15)}",
    "held as doubles": f"{zips(100, 'DOUBLE')}, {noisy(RISKY)}",
    "the only column": f"{OF_300} AS zip, {RISKY} AS class",
    "many classes": f"{zips(200)}, (hash(zip) % 8)::INTEGER AS class",
}


@pytest.mark.parametrize("sampled", [False, True])
@pytest.mark.parametrize("name", CODES)
def test_a_plain_code_is_learned_as_symbolic(con, monkeypatch, name, sampled):
    if sampled:
        monkeypatch.setattr(tuning, "WHOLE_ROWS", 2_000)
        monkeypatch.setattr(tuning, "SAMPLE_ROWS", 2_000)
    create(con, "t", 6_000, CODES[name])
    symbolic, (note,) = loaded(con)
    assert symbolic == ["zip"]
    assert note.startswith("learned column 'zip' as symbolic")


def test_few_cuts_do_not_hide_a_code(con):
    create(con, "t", 6_000, CODES["noisy"])
    assert loaded(con, max_cuts=3)[0] == ["zip"]


def test_a_weak_code_gets_a_note(con):
    create(con, "t", 20_000, f"{zips(200)}, u(2) < if({RISKY}, 0.1, 0.25) AS class")
    symbolic, (note,) = loaded(con)
    assert not symbolic
    assert note.endswith("try --symbolic zip")


def test_weighted_only_names_the_option(con):
    create(con, "t", 2_000, f"{OF_300} AS zip, {RISKY} AS class")
    assert notes(learner("weighted")(con)).count("try --symbolic zip") == 1


WHOLE = "floor(u(0) * 60)::INTEGER AS a, u(1) AS x"
OTHERS = {
    "noise": f"{WHOLE}, u(2) < 0.3 AS class",
    "a threshold": f"{WHOLE}, a > 20 AS class",
    "bands": f"{WHOLE}, {noisy('a // 6 % 2 = 0')}",
    "special values": f"{WHOLE}, a IN (7, 22, 41) AS class",
    "a slope": f"{WHOLE}, u(2) < a / 60 AS class",
    "grades": f"{WHOLE}, a * 2 // 3 AS class",
    "mostly zero": f"if(u(2) < 0.92, 0, {OF_300} % 60) AS zip, u(1) AS x, {RISKY} AS class",
    "fractions": f"{OF_300} + 0.25 AS zip, u(1) AS x, {RISKY} AS class",
    "copies": f"{OF_300} AS zip, hash(i % 300, 1) % 1000 / 7 AS x, {RISKY} AS class",
}


@pytest.mark.parametrize("name", OTHERS)
def test_a_measurement_is_left_alone(con, name):
    create(con, "t", 12_000, OTHERS[name])
    assert loaded(con) == ([], [])


def test_the_rows_of_one_customer_do_not_make_codes_of_amounts(con):
    amounts = f"{OF_300} AS income, (hash(i % 300 + 999) % 89999)::INTEGER AS balance"
    create(con, "t", 6_000, f"{amounts}, u(1) AS x, i % 300 AS who, md5(who::TEXT) < '8' AS class")
    symbolic, said = loaded(con, exclude=("who",))
    assert not symbolic
    assert ["--group" in note for note in said] == [True, True]
    assert loaded(con, group="who") == ([], [])
