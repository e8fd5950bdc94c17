"""The report of a stochastic automaton, in a browser."""

import shutil

import pytest

from syntagma import automata
from tests.automata.logs import build_event_log, generate_sessions

MARKUP = "\"'></script><img src=x onerror=document.title=1>"
SESSIONS = [["open", MARKUP]] * 3 + generate_sessions(400)


@pytest.fixture(scope="module")
def machine():
    return automata.learn(build_event_log(SESSIONS, MARKUP))


@pytest.fixture(scope="module")
def browser():
    sync_api = pytest.importorskip("playwright.sync_api")
    if not (executable := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("Chromium is not installed")
    with sync_api.sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable)


@pytest.fixture
def page(browser, machine, tmp_path):
    machine.show(tmp_path / "report.html")
    page, errors = browser.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    page.on("console", lambda message: errors.append(message.text))
    page.on("request", lambda request: request.url.endswith(".html") or errors.append(request.url))
    page.goto((tmp_path / "report.html").as_uri())
    yield page
    page.close()
    assert errors == []


def read_diagram(page, selector="svg"):
    return " ".join(page.locator(f".view:visible {selector}").all_text_contents())


def test_controls_change_zoom_detail_and_labels(page):
    width = page.locator(".view:visible svg").bounding_box()["width"]
    page.get_by_label("Zoom in").click()
    assert page.locator(".view:visible svg").bounding_box()["width"] > 1.2 * width
    assert "onerror" in read_diagram(page)
    page.get_by_label("Detail").fill("0")
    assert "onerror" not in read_diagram(page)
    assert "open (403)" in read_diagram(page)
    page.get_by_role("combobox").select_option("duration")
    assert "close (" in read_diagram(page)
    assert " s)" in read_diagram(page)
    assert "(403)" not in read_diagram(page)


def test_row_highlights_path_and_markup_stays_text(page):
    page.get_by_label("Detail").fill("0")
    row = page.locator("tr[data-path]").first
    row.click()
    assert MARKUP in row.text_content()
    assert "open" in read_diagram(page, ".edge.on-path")
    assert "</script>" in read_diagram(page, ".at-fault")
    page.get_by_role("combobox").select_option("duration")
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    row.click()
    assert page.locator(".on-path").count() == 0


def test_notebook_fragment_has_one_diagram_and_no_script(machine):
    fragment = machine._repr_html_()
    assert (fragment.count("<svg"), fragment.count("<script"), fragment.count("<input")) == (
        1,
        0,
        0,
    )
