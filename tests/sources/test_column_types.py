"""What a text file's columns become, alone and under a model's types."""

import math
from datetime import date, datetime
from decimal import Decimal

import pytest

from sqlrules.errors import InputError, OptionError
from sqlrules.model import Attribute

JAN_31, FEB_1 = date(2024, 1, 31), date(2024, 2, 1)


@pytest.fixture
def column(read):
    """Read cells as column x of a CSV file, optionally as a model's attribute of some type."""

    def column_(cells, model=None, delimiter=",", **options):
        lines = [f"x{delimiter}y", *(f'"{cell}"{delimiter}k' for cell in cells)]
        expect = [Attribute("X", model)] if model else []
        return read("\n".join(lines), expect=expect, **options)

    return column_


@pytest.mark.parametrize(
    ("cells", "type_name", "values"),
    [
        (["1", "-2", "+3"], "BIGINT", [1, -2, 3]),
        (["9007199254740992", "9007199254740993"], "BIGINT", [2**53, 2**53 + 1]),
        (["1", str(2**70)], "HUGEINT", [1, 2**70]),
        (["1.0", "1.0000000000000002"], "DOUBLE", [1.0, 1.0000000000000002]),
        ([".5", "5.", "1E3", "1.234"], "DOUBLE", [0.5, 5.0, 1000.0, 1.234]),
        (["1", "-Infinity"], "DOUBLE", [1.0, -math.inf]),
        (["1", "?", "NA", " n/a ", "", "NaN", "#DIV/0!"], "BIGINT", [1, *[None] * 6]),
        (["1,234.5", "1,234", "12,34,567"], "DOUBLE", [1234.5, 1234.0, 1234567.0]),
        (["1.234,5", "1.234", "0,5"], "DOUBLE", [1234.5, 1234.0, 0.5]),
        (["1\N{NO-BREAK SPACE}234", "1'000"], "BIGINT", [1234, 1000]),
        (["true", "False", "?"], "BOOLEAN", [True, False, None]),
        (["2024-01-31", "NULL"], "DATE", [JAN_31, None]),
        (["31/01/2024", "01/02/2024"], "DATE", [JAN_31, FEB_1]),
        (["1/31/24", "2/1/24"], "DATE", [JAN_31, FEB_1]),
        (["01.02.2024", "2024/1/31", "2024-01-31"], "DATE", [FEB_1, JAN_31, JAN_31]),
        (["31 Jan 2024", "February 1, 2024", "01-FEB-24"], "DATE", [JAN_31, FEB_1, FEB_1]),
        (["1/31/2024 2:30 PM"], "TIMESTAMP", [datetime(2024, 1, 31, 14, 30)]),
        (
            ["2024-01-31", "2024-01-31T10:00:00+02:00"],
            "TIMESTAMP",
            [datetime(2024, 1, 31), datetime(2024, 1, 31, 8)],
        ),
    ],
)
def test_typed(column, con, cells, type_name, values):
    con.execute("SET TimeZone = 'America/New_York'")
    found = column(cells)
    assert (found.types["x"], found.values("x")) == (type_name, values)
    assert [row[0] or "" for row in found.written] == cells


@pytest.mark.parametrize(
    "cells",
    [
        ["F", "F"],
        ["yes", "no"],
        ["TRUE", "FALSE"],
        ["007", "12"],
        ["NA", "DE", "NULL"],
        ["0x1F", "1"],
        ["1_000", "1"],
        ["1e999", "1"],
        ["inf"],
        ["*", "-", "1"],
        ["1.2.10", "1.2.11"],
        ["192.168.100.200"],
        ["2024-02-30"],
        ["31/01/2024", "01/31/2024"],
        ["1.5", "1,5"],
        ["O'Neil", "C:\\", "{{ x }}", "${x}", "=1+1"],
    ],
)
def test_stays_text(column, cells):
    assert column(cells).values("x") == cells


@pytest.mark.parametrize(
    ("usual", "late", "value"),
    [
        ("1", "1.6", 1.6),
        ("1", "007", "007"),
        ("1", "NA", None),
        ("1", str(2**70), 2**70),
        ("1.5", "many", "many"),
        ("1.50", "1,234.5", 1234.5),
        ("a", " b ", "b"),
        ("a", "?", None),
        ("true", "maybe", "maybe"),
        ("2024-01-31", "2024-01-31 10:00", datetime(2024, 1, 31, 10)),
        ("2024-01-31 10:00:00", "2024-01-32 10:00:00", "2024-01-32 10:00:00"),
        ("", "5", 5),
        ("1,5", "1.234,5", 1234.5),
        ("2024-01-31T10:00:00Z", "2024-01-31T25:00:00Z", "2024-01-31T25:00:00Z"),
        ("01/02/2024", "31/01/2024 9:05", datetime(2024, 1, 31, 9, 5)),
        ("31/01/2024", "31/01/2024 25:00", "31/01/2024 25:00"),
    ],
)
def test_the_last_of_many_rows_counts(column, usual, late, value):
    values = column([usual] * 30_000 + [late]).values("x")
    assert (len(values), values[-1]) == (30_001, value)


@pytest.mark.parametrize(
    ("cells", "faithful"),
    [
        (["1.5", "2", "0.30000000000000004", "1e-07", "NA"], True),
        (["1.10"], False),
        (["1E5"], False),
        (["+49"], False),
        (["0.1234567890123456789"], False),
        (["0.5", "9007199254740993"], False),
        (["1.5"] * 30_000 + ["1.10"], False),
        (["a", "b"], True),
        (["a ", "b"], False),
    ],
)
def test_faithful(column, cells, faithful):
    assert column(cells).table.column("x").faithful is faithful


@pytest.mark.parametrize(
    ("cells", "delimiter", "option", "values"),
    [
        (["1,234"], ",", {"decimal": "."}, [1234]),
        (["1,234"], ";", {"decimal": ","}, [1.234]),
        (["1.234"], ";", {"decimal": ","}, [1234]),
        (["1.234"], ";", {"decimal": "."}, [1.234]),
        (["01/02/2024"], ",", {"date_format": "%d/%m/%Y"}, [FEB_1]),
        (["02/01/2024"], ",", {"date_format": "%m/%d/%Y"}, [FEB_1]),
        (["02/01/2024 10:00"], ",", {"date_format": "%m/%d/%Y"}, [datetime(2024, 2, 1, 10)]),
    ],
)
def test_ambiguity_names_its_option(column, cells, delimiter, option, values):
    flag = "--" + next(iter(option)).replace("_", "-")
    with pytest.raises(InputError, match=f"{cells[0]}.* column 'x'.*{flag}"):
        column(cells, delimiter=delimiter)
    assert column(cells, delimiter=delimiter, **option).values("x") == values


def test_one_column_settles_another(read):
    assert read("a;b;c;d\n1.234;0,5;01/02/2024;31/01/2024\n").rows == [(1234, 0.5, FEB_1, JAN_31)]


def test_doubt_about_a_column_that_the_model_does_not_use_stops_nothing(read):
    found = read('a,b,c\n1,01/02/2024,"1,234"\n', expect=[Attribute("a", "BIGINT")])
    assert found.rows == [(1, "01/02/2024", "1,234")]


def test_date_format(read, column):
    assert read("a,b\n20240131,7\n", date_format="%Y%m%d").rows == [(JAN_31, 7)]
    with pytest.raises(InputError, match=r"'31/01/2024'.* month first"):
        column(["01/02/2024", "31/01/2024"], date_format="%m/%d/%Y")
    with pytest.raises(OptionError, match="fits no column"):
        column(["240131"], date_format="%d %b")


@pytest.mark.parametrize(
    ("cells", "said"),
    [
        (["1", "2", "3", "4", "about 5"], "'about 5' is not a plain number"),
        (["1", "2", "3", "4", "007"], "'007'"),
        (["1", "2", "3", "4", "-"], "--lers-marks"),
        (["$5", "$7.50"], "'$5' is not a plain number"),
        (["01-02-03"], "--date-format"),
        ([*["2024-01-31"] * 4, "2024-02-30"], "'2024-02-30' is not a plain date"),
    ],
)
def test_a_column_that_just_misses_a_type_is_pointed_out(column, cells, said):
    (note,) = column(cells).notes
    assert said in note


@pytest.mark.parametrize(
    ("model", "cells", "type_name", "values"),
    [
        ("VARCHAR", ["1.10", "2", "NA", "?"], "VARCHAR", ["1.10", "2", "NA", None]),
        ("INTEGER", ["2.5", "3"], "DOUBLE", [2.5, 3.0]),
        ("INTEGER", ["007", "NA"], "BIGINT", [7, None]),
        ("DOUBLE", ["1"], "DOUBLE", [1.0]),
        ("FLOAT", ["0.1"], "FLOAT", [0.10000000149011612]),
        ("DECIMAL(20,2)", ["1" * 18 + ".25"], "DECIMAL(20,2)", [Decimal("1" * 18 + ".25")]),
        ("DECIMAL(4,2)", ["1.005", "1"], "DOUBLE", [1.005, 1.0]),
        ("DECIMAL(4,2)", ["1e-5"], "DOUBLE", [1e-5]),
        ("BOOLEAN", ["1", "no", "T", ""], "BOOLEAN", [True, False, True, None]),
        ("DATE", ["", "?"], "DATE", [None, None]),
        ("TIMESTAMPTZ", ["2024-01-31"], "TIMESTAMP", [datetime(2024, 1, 31)]),
        ("INT); SELECT (1", ["1"], "VARCHAR", ["1"]),
    ],
)
def test_a_model_gives_the_type(column, model, cells, type_name, values):
    found = column(cells, model)
    assert (found.types["x"], found.values("x")) == (type_name, values)


@pytest.mark.parametrize(
    ("model", "good", "bad"),
    [
        ("BIGINT", "1", "many"),
        ("BIGINT", "1", "*"),
        ("DOUBLE", "1.5", "1,5"),
        ("DOUBLE", "1.5", "2024-01-31"),
        ("DATE", "2024-01-31", "45322"),
        ("DATE", "31/01/2024", "01/31/2024"),
        ("BOOLEAN", "1", "2"),
    ],
)
@pytest.mark.parametrize("rows", [1, 12_000])
def test_a_value_that_does_not_fit_the_model_is_named(column, model, good, bad, rows):
    with pytest.raises(InputError) as raised:
        column([good] * rows + [bad], model)
    assert f"column 'x' holds {bad!r}" in str(raised.value)


def test_a_model_of_capital_booleans_takes_any_case(column, read):
    learned = column(["TRUE", "FALSE"]).table.column("x")
    expect = [Attribute("x", learned.type, levels=learned.levels)]
    assert read("x\ntrue\nFalse\n", expect=expect).values("x") == ["TRUE", "FALSE"]


@pytest.mark.parametrize("stage", [False, True])
def test_marks_leave_numbers_numeric_and_labels_alone(read, stage):
    found = read("a,b,d\n1,*,1\n*,x,-\n - ,-,1\n", marks=True, target="D", stage=stage)
    assert found.rows == [(1, "*", "1"), (None, "x", "-"), (None, "-", "1")]
    assert [row[0] for row in found.written] == ["1", "*", " - "]
    assert not found.table.column("a").faithful
