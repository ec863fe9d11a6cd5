"""The report, as a reader meets it in Chromium."""

import os
import shutil

import pytest
from flagging import by_hand, customers_flags, fit_flags
from making import condition, create_customers, customers_list

import sqlrules
from sqlrules.model import Attribute, Comparison, Concept, Condition, Operator, Rule
from sqlrules.report.shifts import Share, coverage_shift, precision_shift

QUIET = ["--disable-quic", "--disable-background-networking", "--disable-component-update"]
QUIET += ["--disable-gpu", "--no-first-run", "--disable-sync"]
IDS = "#rule-table tbody tr:visible td:first-child"


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if path is None:
        (pytest.fail if os.environ.get("SQLRULES_REQUIRE_BROWSER") == "1" else pytest.skip)(
            "chromium is not on PATH"
        )
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def show(browser, tmp_path):
    """Opens a page, and checks afterwards that it logged nothing and asked for nothing else."""
    page, file, events = browser.new_page(), tmp_path / "report.html", []
    page.on("console", lambda message: events.append(message.text))
    page.on("pageerror", lambda error: events.append(str(error)))
    page.on("request", lambda request: events.append(request.url))

    def open_page(html):
        file.write_text(html, encoding="utf-8")
        page.goto(file.as_uri())
        return page

    yield open_page
    page.close()
    assert events == [file.as_uri()]


def model_of(rules, classes=2, name="x"):
    """Rule i says that x = i means class i % classes, and was right on i * 10 rows."""
    return sqlrules.Model(
        "lem2",
        Attribute("y", "VARCHAR"),
        (Attribute(name, "INTEGER"),),
        tuple(Concept(f"c{k}", 1_000_000) for k in range(classes)),
        tuple(
            Rule(
                i,
                f"c{i % classes}",
                (Condition(name, (Comparison(Operator.EQ, i),)),),
                *[i * 10] * 2,
            )
            for i in range(1, rules + 1)
        ),
    )


def test_sorting_filtering_paging_and_print(show):
    page = show(model_of(500).report())
    assert page.locator(IDS).count() == 25
    for first in (["500", "499"], ["1", "2"]):
        page.click("#rule-table th:has-text('Weight')")
        assert page.locator(IDS).all_inner_texts()[:2] == first
    page.fill("#search", "X 49")
    page.select_option("#class", label="c0")
    assert page.locator(IDS).all_inner_texts() == ["490", "492", "494", "496", "498"]
    page.fill("#search", "")
    page.emulate_media(media="print")
    assert page.locator(IDS).count() == 250
    page.emulate_media(media="screen")
    page.click("#rules .all")
    assert page.locator(IDS).count() == 250


@pytest.mark.parametrize(("rules", "classes"), [(0, 2), (3, 2), (40, 20), (300, 300), (10_000, 2)])
def test_any_size_fits_a_laptop_and_a_phone(show, con, rules, classes):
    name = "long" * 40
    rows = con.sql(f"SELECT i AS {name}, 'c' || i % {classes} AS y FROM range(600) t(i)")
    model = model_of(rules, classes, name)
    page = show(model.report(con, rows, by=f"{name} % 30") if rules < 1000 else model.report())
    assert page.locator("#rule-table tbody tr").count() == rules
    for width in (1280, 375):
        page.set_viewport_size({"width": width, "height": 800})
        assert page.evaluate("document.documentElement.scrollWidth") <= width


@pytest.mark.parametrize("algorithm", ["weighted", "mlem2"])
def test_users_text_stays_text(show, con, algorithm):
    text = "</script></title><u>{{7*7}}${x}"
    con.execute(
        f'CREATE TABLE "<u>" AS SELECT $1 || i % 2 AS "{text}", $1 || i % 2 AS "<u>y"'
        " FROM range(200) t(i)",
        [text],
    )
    model = sqlrules.learn(con, '"<u>"', "<u>y", algorithm=algorithm)
    page = show(model.report(con, '"<u>"', by=f'"{text}"'))
    assert page.locator("u").count() == 0
    assert page.locator("script").count() == 1
    assert text in page.inner_text("#rule-table")
    assert text in page.text_content("#drift svg")
    assert page.locator("#calibration svg").count() == (algorithm == "weighted")
    assert page.locator("#matching").count() == (algorithm != "weighted")
    assert "look like the training rows" in page.inner_text(".cautions")


def test_a_rule_that_stops_working_is_flagged(show, con):
    con.execute(
        "CREATE TABLE t AS SELECT i % 2 AS x, i // 200 AS month,"
        " if(x = 1 AND month < 2, 'a', 'b') AS y FROM range(600) t(i)"
    )
    model = sqlrules.learn(con, "t", "y", algorithm="lem2", include="x", where="month = 0")
    page = show(model.report(con, "t", where="month > 0", by="month"))
    assert page.locator(".cards b").all_inner_texts() == ["75.0%", "83.3%"]
    assert page.locator("#confusion tbody td").all_inner_texts() == ["100", "0", "100", "200"]
    assert page.locator("#drift-precision .down").all_inner_texts() == ["0.0%"]
    page.check("#flagged")
    cells = page.locator("#rule-table tbody tr:visible td").all_text_contents()
    assert cells[1].split() == ["x", "=", "1", "less", "precise"]
    assert (cells[5], cells[7]) == ("100.0%100 right", "50.0%100 right")


def test_a_one_class_page_has_new_rows_figures_over_trainings(show, con):
    create_customers(con)
    create_customers(con, 900, "more")
    page = show(customers_flags(con).report(con, "more", by="month"))
    here, trained = (list(by_hand(con, table))[-1] for table in ("more", "customers"))
    recalls = [f"{figures['running_recall']:.1%}" for figures in (here, trained)]
    assert page.locator(".cards dt").first.inner_text() == "Recall"
    assert page.locator(".cards b").first.inner_text() == recalls[0]
    cells = page.locator("#flag-table tbody tr").last.locator("td").all_inner_texts()
    assert cells[2].split() == [str(here["alone_rows"]), str(trained["alone_rows"])]
    assert cells[7].split() == recalls
    assert page.locator("#gains svg .serie-2 circle").count() == 1
    page.set_viewport_size({"width": 400, "height": 800})
    assert page.evaluate("document.documentElement.scrollWidth") == 400


def test_a_one_class_page_keeps_users_text_as_text(show, con):
    text = "</script><u>{{7*7}}"
    query = 'SELECT $1 || i % 2 AS "<u>x", $1 || i % 4 AS y FROM range(40) t(i)'
    con.execute(f"CREATE TABLE t AS {query}", [text])
    model = fit_flags(con, "t", "y", f"{text}1", [[condition("<u>x", "=", f"{text}1")]])
    page = show(model.report(con, "t", by='"<u>x"'))
    assert page.locator("u").count() == 0
    for part in ("header", "#summary", "#flag-table", "#gains", "#flagged-classes"):
        assert text in page.inner_text(part)


def test_a_shift_must_be_both_significant_and_large():
    assert precision_shift(Share(900, 1000), Share(700, 1000)) < 0
    assert not precision_shift(Share(9, 10), Share(7, 10))
    assert not precision_shift(Share(900_000, 10**6), Share(890_000, 10**6))
    assert coverage_shift(Share(100, 10**5), Share(200, 10**5)) > 0


def test_a_list_is_shown_in_order_with_its_last_line(show, con):
    create_customers(con)
    page = show(customers_list(con).report(con, "customers", by="month"))
    headings = " ".join(page.locator("#rule-table th").all_text_contents())
    assert ("Lift" in headings, "Weight" in headings) == (True, False)
    assert page.locator(IDS).all_text_contents() == ["1", "2", "3", ""]
    page.locator("#rule-table th button").first.click()
    page.select_option("#class", label="stay")
    assert sorted(page.locator(IDS).all_text_contents()) == ["", "3"]
    assert "256 rows" in page.locator("#rule-table tbody tr", has_text="247 right").inner_text()
