"""However a CSV file was saved, it gives the rows of the clean one, or names the cause."""

import gzip
from datetime import date

import pytest

from sqlrules.errors import InputError, OptionError
from sqlrules.model import Attribute

HEADER = "age,pay,city,joined"
BODY = ["23,1200.5,Köln,2020-01-15", "45,53000.25,New York,2021-03-04", "31,7.75,Paris,2019-12-25"]
CLEAN = "\n".join([HEADER, *BODY]) + "\n"
TYPES = {"age": "BIGINT", "pay": "DOUBLE", "city": "VARCHAR", "joined": "DATE"}
ROWS = [
    (23, 1200.5, "Köln", date(2020, 1, 15)),
    (45, 53000.25, "New York", date(2021, 3, 4)),
    (31, 7.75, "Paris", date(2019, 12, 25)),
]
QUOTED = '"' + CLEAN.strip().replace(",", '","').replace("\n", '"\n"') + '"\n'
SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + QUOTED,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no final newline": CLEAN.strip(),
    "dos end": CLEAN + "\x1a",
    "blank lines": "\n\n" + CLEAN.replace("\n", "\n\n"),
    "line of spaces": CLEAN.replace("\n45", "\n  \n45"),
    "rows of separators": CLEAN + ",,,\n, , ,\n",
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "semicolons": CLEAN.replace(",", ";"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "excel's hint": "sep=:\n" + CLEAN.replace(",", ":"),
    "padding": CLEAN.replace(",", " ,\N{NO-BREAK SPACE} "),
    "aligned quotes": QUOTED.replace(",", ",   "),
    "decomposed accents": CLEAN.replace("ö", "o\u0308"),
    "title": "Staff, as of May\n\n" + CLEAN,
    "padded title": "Staff,,,\n,,,\n" + CLEAN,
    "title with a quote": 'Screens of 5" and more\n' + CLEAN,
    "export details": "Exported,by,me\nRows,3\n\n" + CLEAN,
    "column groups": "Person,Money,Place,\n" + CLEAN,
    "totals": CLEAN + "Total,54208.5,,\n",
}


@pytest.mark.parametrize("stage", [False, True])
@pytest.mark.parametrize("how", SAVED)
def test_gives_the_clean_table(read, how, stage):
    found = read(SAVED[how], stage=stage)
    assert (found.types, found.rows) == (TYPES, ROWS)


@pytest.mark.parametrize(
    ("how", "note"),
    [("title", "skipped 2 row"), ("totals", "row of totals"), ("rows of separators", "2 empty")],
)
def test_says_what_it_left_out(read, how, note):
    (said,) = read(SAVED[how]).notes
    assert note in said


def test_a_filter_does_not_meet_the_row_of_totals(read):
    assert read(SAVED["totals"], where="age > 30").rows == ROWS[1:]


def test_a_row_with_every_value_missing_is_a_row(read):
    assert read("a,b\n1,x\n,\n2,y\n,\n").rows == [(1, "x"), (None, None), (2, "y")]


def test_a_category_called_total_is_data(read):
    assert read("kind,n\npartial,1\nnone,2\nTotal,7\n").values("n") == [1, 2, 7]


@pytest.mark.parametrize("name", ["t.CSV", "t.txt", "t.tsv", "data", "k=v/it's [1] $x {y}.csv"])
def test_any_name(read, name):
    assert read(CLEAN, name).rows == ROWS


def test_a_name_is_not_taken_for_a_pattern(read, save):
    save("other\n1\n", "d1.csv")
    assert read(CLEAN, "age=1/t.csv").rows == ROWS
    assert read(CLEAN, "d[1].csv").rows == ROWS


@pytest.mark.parametrize("how", ["clean", "title", "mixed line ends"])
def test_gzip(read, how):
    assert read(gzip.compress(SAVED[how].encode()), "t.csv.GZ").rows == ROWS


@pytest.mark.parametrize("rows", [3, 100_000])
def test_a_cut_off_or_damaged_gzip_is_refused(read, rows):
    whole = gzip.compress(("a,b\n" + "".join(f"{n},{n}\n" for n in range(rows))).encode())
    wrong_checksum = whole[:-8] + bytes(4) + whole[-4:]
    for broken in whole[:-10], wrong_checksum:
        with pytest.raises(InputError, match="cannot read"):
            read(broken, "t.csv.gz")


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-be", "mac-roman"])
def test_an_encoding_is_named_and_never_guessed(read, encoding):
    assert read(CLEAN.encode(encoding), encoding=encoding).rows == ROWS
    with pytest.raises(InputError, match="--encoding"):
        read(CLEAN.encode(encoding))


def test_a_bad_byte_far_down(read):
    with pytest.raises(InputError, match="--encoding"):
        read(b"a,b\n" + b"1,x\n" * 30_000 + b"2,\xe9\n")


@pytest.mark.parametrize("bad", ["x", "x,y,z", "v,w,x,y,z", 'x,"y', '"x"y,z'])
@pytest.mark.parametrize(("above", "below"), [(0, 3), (3, 0), (3, 3), (30_000, 1)])
def test_a_broken_row_is_named_by_its_line(read, bad, above, below):
    with pytest.raises(InputError, match=f"line {above + 2}:"):
        read("a,b\n" + "p,q\n" * above + bad + "\n" + "p,q\n" * below)


def test_line_numbers_count_titles_and_wrapped_cells(read):
    with pytest.raises(InputError, match="line 7:"):
        read('Title\n\na,b,c\n1,"x\ny",3\n1,2,3\n4,5\n6,7,8\n')


def test_rows_that_only_look_special(read):
    found = read('tag,n\n#1,1\n"a ""b"", c",2\n"two\r\nlines",3\n5" disk,4\nC:\\,5\n')
    assert found.values("tag") == ["#1", 'a "b", c', "two\r\nlines", '5" disk', "C:\\"]


def test_tsv_without_quoting(read):
    assert read('said\tn\n"Hi" she said\t1\n', "t.tsv").rows == [('"Hi" she said', 1)]


def test_a_very_long_cell(read):
    assert len(read("a,b\n1," + "x" * 3_000_000 + "\n").rows[0][1]) == 3_000_000


def test_a_comma_in_the_header_does_not_beat_semicolons(read):
    assert read("name;price, net\na;1,5\nb;2,5\n").values("price, net") == [1.5, 2.5]


def test_one_column_keeps_its_missing_rows(read):
    assert read("colour\ngreen\n\nNULL\na;b\n").rows == [("green",), (None,), ("NULL",), ("a;b",)]


def test_awkward_names(read):
    names = ["order", "net pay", 'a"b', "x.y", "2nd", "größe", "c1", "c0", "sqlrules_written_c0"]
    found = read(",".join(names) + "\n" + ",".join("123456789") + "\n", where='"c0" = 8')
    assert list(found.types) == names
    assert found.rows == [tuple(range(1, 10))]


def test_numeric_and_absent_names(read):
    assert list(read(",2019,2020\n0,1,2\n").types) == ["column1", "2019", "2020"]
    assert list(read(",a\nx,y\nz,w\n").types) == ["column1", "a"]


def test_repeated_names(read):
    found = read("a,a,A,a_2\n1,2,3,4\n")
    assert list(found.types) == ["a", "a_2_", "A_3", "a_2"]
    assert len(found.notes) == 2
    with pytest.raises(InputError, match="two columns called 'a'"):
        read("a,a\n1,2\n", expect=[Attribute("a", "BIGINT")])


def test_options_override_the_layout(read):
    assert read("x,y,z\n" + CLEAN.replace(",", "~"), skip=1, delimiter="~").rows == ROWS
    assert list(read("a,,\nb,c,d\ne,f,g\n", skip=0).types) == ["a", "column2", "column3"]


@pytest.mark.parametrize("content", ["", "\n \n", "\ufeff"])
def test_an_empty_file(read, content):
    with pytest.raises(InputError, match="is empty"):
        read(content)


@pytest.mark.parametrize(
    "options",
    [
        {"sheet": "a"},
        {"delimiter": "ab"},
        {"decimal": ";"},
        {"skip": -1},
        {"encoding": "hex"},
        {"encoding": "klingon"},
        {"date_format": "dd/mm"},
        {"date_format": "%Q"},
        {"input_format": "dbf"},
    ],
)
def test_a_bad_option_is_named(read, options):
    with pytest.raises(OptionError, match="--" + next(iter(options)).replace("_", "-")):
        read(CLEAN, **options)
