"""JSON Lines, workbooks, ARFF and Parquet."""

import gzip
import sys
from datetime import date, datetime

import pytest
import xlsxwriter

from sqlrules.errors import InputError, NotFoundError, OptionError, SqlRulesError
from sqlrules.model import Attribute

RECORDS = '{"n": 1, "day": "2024-01-31", "ok": true}\n{"ok": false, "n": 2.5, "day": null}\n'


@pytest.mark.parametrize(
    ("content", "name"),
    [
        (RECORDS, "t.jsonl"),
        (RECORDS, "t.txt"),
        ("\ufeff" + RECORDS.replace("\n", "\r\n\r\n"), "t.ndjson"),
        (RECORDS.replace(",", ",\n"), "t.json"),
        ("[\n" + RECORDS.replace("}\n{", "},\n{") + "]", "t.json"),
        (gzip.compress(RECORDS.encode(), mtime=0), "t.jsonl.gz"),
    ],
)
def test_json(read, content, name):
    found = read(content, name)
    rows = [found.values(key) for key in ("n", "day", "ok")]
    assert rows == [[1.0, 2.5], [date(2024, 1, 31), None], [True, False]]


def test_json_keys_keep_their_order_when_the_first_record_lacks_one(read):
    assert list(read('{"c": 1}\n{"z": 1, "b": 2, "c": 3}\n', "t.jsonl").types) == ["z", "b", "c"]


def test_json_late_keys_and_values_count(read):
    found = read('{"a": 1}\n' * 30_000 + '{"a": 1.6, "it\'s \\"b\\"": "x"}\n', "t.jsonl")
    assert found.rows[-1] == (1.6, "x")


def test_json_nested_values_and_strings(read):
    found = read('{"tags": ["a"], "code": "007", "n": "12", "big": 9007199254740993}', "t.jsonl")
    assert found.rows == [('["a"]', "007", 12, 2**53 + 1)]
    assert found.types["tags"] == "JSON"
    assert not found.table.column("n").faithful


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"a": 1}\n{"a": \n{"a": 2}\n', "line 2"),
        ('{"a": 1}\n\n[1]\n', "line 3"),
        ('[\n{"a": 1}\n{"a": 2}]', "line 3"),
        ("[1, 2]", "must be an object"),
        ('{"a": 1}\n{"A": 1}\n', "both the keys"),
        ("", "is empty"),
        (b'{"a": "\xe9"}', "--encoding"),
    ],
)
def test_bad_json(read, content, message):
    with pytest.raises(InputError, match=message):
        read(content, "t.jsonl")


@pytest.fixture
def workbook(tmp_path):
    def workbook_(merge=None, **sheets):
        path = tmp_path / "t.xlsx"
        with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd hh:mm"}) as book:
            for title, rows in sheets.items():
                sheet = book.add_worksheet(title)
                for number, row in enumerate(rows):
                    sheet.write_row(number, 0, row)
                if merge:
                    sheet.merge_range(*merge)
        return path

    return workbook_


def test_workbook_values(opened, workbook):
    rows = [
        [1, 1.234, "007", True, date(2024, 1, 31), datetime(2024, 1, 31, 10, 30)],
        [2, None, "8", False, date(2024, 2, 1), datetime(2024, 2, 1)],
    ]
    found = opened(workbook(s=[[], [None, "Report"], [], list("abcdef"), rows[0], [], rows[1]]))
    assert found.rows == list(map(tuple, rows))
    assert found.types["a"] == "BIGINT"
    assert "'Report'" in found.notes[0]


def test_workbook_table_away_from_the_corner(opened, workbook):
    path = workbook(s=[["x", "y", "z"], [None, "a", "b"], [None, 1, 2]])
    assert opened(path, skip=1).types == {"a": "BIGINT", "b": "BIGINT"}


def test_workbook_numbers_typed_as_text_beside_real_ones(opened, workbook):
    path = workbook(s=[["a", "b"], [1.234, "x"], ["2,5", "y"]])
    assert opened(path, decimal=",").values("a") == [1.234, 2.5]


def test_a_cell_merged_down_fills_its_rows(opened, workbook):
    path = workbook(s=[["a", "b"], [None, 1], [None, 2]], merge=(1, 0, 2, 0, "north"))
    assert opened(path).values("a") == ["north", "north"]


def test_choice_of_sheet(opened, workbook):
    path = workbook(notes=[["Read me"]], old=[["a", "b"], [1, 2]], new=[["a", "y"], [3, 4]])
    assert opened(path).rows == [(1, 2)]
    assert "--sheet" in opened(path).notes[0]
    for options in ({"target": "Y"}, {"sheet": "New"}, {"sheet": "3"}):
        assert opened(path, **options).rows == [(3, 4)]
    assert opened(path, expect=[Attribute("y", "VARCHAR")]).rows == [(3, "4")]
    with pytest.raises(NotFoundError, match="did you mean 'new'"):
        opened(path, sheet="news")


ARFF = """% a comment
@RELATION the weather
@attribute outlook {sunny, 'light rain'}
@ATTRIBUTE 'net pay'\tREAL
@attribute id integer
@attribute day date "yyyy-MM-dd"
@attribute zip string
@attribute play {2, 1}
@data
'light rain', 1.5, 9007199254740993, 2024-01-31, 10, 1
?, ?, 2, ?, 20, 2
{1 3, 3 2024-02-01, 4 30}
"""


@pytest.mark.parametrize("name", ["t.arff", "t.txt"])
def test_arff(read, name):
    found = read(ARFF.replace("\n", "\r\n"), name)
    assert found.rows == [
        ("light rain", 1.5, 2**53 + 1, date(2024, 1, 31), "10", "1"),
        (None, None, 2, None, "20", "2"),
        ("sunny", 3.0, 0, date(2024, 2, 1), "30", "2"),
    ]
    assert found.table.target == "play"
    assert found.table.column("play").levels == ("2", "1")


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ("snow, 1, 1, ?, 1, 1", "line 13"),
        ("'5%', 1, 1, ?, 1, 1", "line 13"),
        ("sunny, 1", "line 13"),
        ("sunny, much, 1, ?, 1, 1", "'net pay' holds 'much'"),
    ],
)
def test_bad_arff(read, row, message):
    with pytest.raises(InputError, match=message):
        read(ARFF + row, "t.arff")


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.arff", "t.d", "t.jsonl", "t.csv.gz"])
def test_a_file_that_is_not_what_its_name_says(read, name):
    with pytest.raises(InputError, match=name):
        read("a,b\n1,2\n", name)


def test_input_format_overrides_the_name(read):
    assert read("a,b\n1,2\n", "t.xls", input_format="csv").rows == [(1, 2)]


@pytest.mark.parametrize(("module", "extra"), [("python_calamine", "xlsx"), ("arff", "arff")])
def test_a_missing_extra_is_named(read, monkeypatch, module, extra):
    monkeypatch.setitem(sys.modules, module, None)
    with pytest.raises(SqlRulesError, match=f"the '{extra}' extra"):
        read("", f"t.{extra}")


def test_parquet_file_folder_and_pattern(opened, con, save, tmp_path):
    save("", "n=9/out/_SUCCESS")
    folder = tmp_path / "n=9" / "out"
    con.execute(f"COPY (SELECT 1 AS n, '007' AS s) TO '{folder}/a.parquet'")
    con.execute(f"COPY (SELECT 'NA' AS s, 2.5::DOUBLE AS n) TO '{folder}/b.parquet'")
    assert opened(folder / "a.parquet").rows == [(1, "007")]
    for source in (folder, f"{folder}/*.parquet", f"{tmp_path}/**/*.parquet"):
        assert opened(source).rows == [(1.0, "007"), (2.5, "NA")]
    with pytest.raises(OptionError, match="--encoding does not apply"):
        opened(folder, encoding="cp1252")


def test_partitioned_parquet(opened, con, tmp_path):
    (tmp_path / "run=1").mkdir()
    folder = tmp_path / "run=1" / "out"
    rows = "FROM (VALUES (1, 'a'), (2, 'b')) AS t(n, k)"
    con.execute(f"COPY ({rows}) TO '{folder}' (FORMAT parquet, PARTITION_BY k)")
    assert opened(folder).rows == opened(f"{folder}/k=*/*.parquet").rows == [(1, "a"), (2, "b")]


def test_several_text_files(opened, save, tmp_path):
    save("a,b\n1,x\n", "1.csv")
    save("b;a\r\ny;2.5\n", "2.csv")
    save("a,b\n3,z\n", "3.csv")
    assert opened(tmp_path).rows == [(1.0, "x"), (2.5, "y"), (3.0, "z")]
    save("a,c\n1,x\n", "4.csv")
    with pytest.raises(InputError, match="differ in their columns"):
        opened(f"{tmp_path}/*.csv")
    save("{}", "5.jsonl")
    with pytest.raises(InputError, match="differ in format"):
        opened(tmp_path)
