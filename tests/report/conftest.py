import os
import shutil

import pytest

from pdfa_spark.example.shop import ordinary_orders, with_faults
from pdfa_spark.questions.reporting import write_report
from tests.report.checks import with_functions_exposed

collect_ignore = [] if os.environ.get("PDFA_PAGES") else ["real"]  # `make pages` runs these

QUIET = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]


@pytest.fixture(scope="session")
def shop():
    from pdfa_spark import learn

    return learn(ordinary_orders(3000), engine="embedded")


@pytest.fixture(scope="session")
def faulty_orders():
    return with_faults(ordinary_orders(500, first=3000))[0]


@pytest.fixture(scope="session")
def odd_names():
    return [
        'say "hi"',
        "db:write",
        "</script><b>bold</b>",
        "=1+1",
        "C:\\new\\table",
        "two\nlines, one comma",
        "注文 確定",
        "<!--<script>",
        "&amp; $title \\N \\",
        "`a` **b** _c_ #35; %%{init}%%",
    ]


@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium")
    if not chromium:
        pytest.skip("chromium is not on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=QUIET)


@pytest.fixture
def open_file(browser):
    """Open a local page at laptop size. The test fails if it logs anything or asks for anything."""
    page, complaints = browser.new_page(viewport={"width": 1366, "height": 640}), []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", lambda error: complaints.append(error.message))

    opened = set()
    page.on("request", lambda request: request.url in opened or complaints.append(request.url))

    def visit(path):
        opened.add(path.as_uri())
        page.goto("about:blank")  # or the same path again would be a reload, which keeps the open panel
        page.goto(path.as_uri())
        return page

    yield visit
    page.close()
    assert complaints == []


@pytest.fixture
def open_ready(open_file):
    """Open a report, and wait until it has drawn."""

    def visit(path):
        page = open_file(path)
        page.wait_for_selector("body[data-ready]")
        return page

    return visit


@pytest.fixture
def open_report(open_ready, tmp_path):
    def write_and_open(model, *arguments, **options):
        write_report(model, tmp_path / "report.html", *arguments, **options)
        return open_ready(with_functions_exposed(tmp_path / "report.html"))

    return write_and_open
