"""The pages that only the server has."""

from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.synthetic import write_known_run

pytestmark = pytest.mark.full

PATIENT = {"timeout": 30_000}


def test_runs_appear_can_be_searched_and_compared_and_their_loss_is_said(known, report):
    first = known.runs()[0]["run"]
    page = report.serve().click("header a:text('runs')").page
    assert report.column(".table", "run") == [first]
    write_known_run(known, "synthetic-<b>later")
    expect(page.locator("tbody tr")).to_have_count(2, **PATIENT)
    page.get_by_label(f"{first} as A").check()
    page.fill("input[type=search]", "later")
    assert report.column(".table", "run") == ["synthetic-<b>later"]
    page.get_by_label("later as B").check()
    with page.expect_navigation():
        page.click("text=Compare")
    assert report.drawn().texts("header [aria-current]") == ["diff"]
    assert report.texts("header .run") == ["synthetic-<b>later"] and first in page.text_content("main")

    known.remove(first)
    expect(page.get_by_role("alert")).to_contain_text("no longer in the database", **PATIENT)
    page.reload()
    assert report.drawn().column(".table", "run") == ["synthetic-<b>later"]
    report.server.stop()
    expect(page.get_by_role("alert")).to_contain_text("The server does not answer", **PATIENT)
    report.expected_problems.append("Failed to load resource")


def test_a_question_is_completed_answered_linked_downloaded_and_cancelled(known, report, cli):
    page = report.serve().visit("ask").page
    page.locator("textarea").press_sequentially("matm")
    page.wait_for_selector(".offers b:text('matmul_a')")
    page.keyboard.press("Tab")
    page.keyboard.type(" bank c")
    page.keyboard.press("Tab")
    assert page.input_value("textarea").startswith("matmul") and page.input_value("textarea").endswith("bank conflicts")
    page.fill("textarea", "top kernels")
    assert report.press("Enter").check_tables() == 1
    with page.expect_download() as download:
        page.click("text=Download CSV")
    assert Path(download.value.path()).read_text() == cli("query", "top kernels", "--format", "csv").out
    link, name = page.get_attribute("a:text-is('Link')", "href"), report.column(".table", "kernel")[0]
    assert name in report.click("td[data-column=kernel] a").texts("h1")[0]
    page.goto("about:blank")
    page.goto(link)
    assert report.drawn().column(".table", "kernel")[0] == name

    page.fill("textarea", "SELECT '<img src=x>' AS text, 9007199254740993 AS n FROM launc")
    page.wait_for_selector(".offers b:text-is('launches')")
    page.keyboard.press("Tab")
    assert report.press("Enter").texts("td")[:2] == ["<img src=x>", "9007199254740993"]
    page.fill("textarea", "SELECT sum(hash(range)) FROM range(100000000000000)")
    page.keyboard.press("Enter")
    page.click("button:text('Cancel')")
    assert "Cancelled" in report.drawn().page.text_content("main")
    page.fill("textarea", "drop table run")
    assert "only statements that read" in report.press("Enter").texts("pre.error")[0]
    report.expected_problems.append("status of 400")
