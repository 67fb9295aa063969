import shlex
from urllib.parse import parse_qs

import pytest

from tests.analysis.explain.test_findings import MS, busy, span

pytestmark = pytest.mark.full


def test_a_tinygrad_run_has_the_numbers_of_the_command_line(small, report, cli, form):
    report.open(form)
    assert "emulated" in report.texts(".caveat")[0]
    assert report.texts(".figure[data-column=launches] b") == [str(len(small.query("launches")))]
    assert report.check_tables() >= 5
    for finding in report.page.locator(".finding").all():
        words = shlex.split(finding.locator(".command").text_content())[1:]
        assert cli(*words).status == 0
    assert report.texts(".finding .evidence") == small.explain().column("evidence")
    assert report.click("header a:text('memory')").check_tables() == 2
    assert "emulated" in report.texts(".caveat")[0]


def test_a_finding_about_the_steady_steps_leads_to_its_gap_and_to_rows_with_its_total(db, report, form):
    with db.recorder() as run:
        for n, start in enumerate((0, 500, 520, 540, 560)):
            run.marker(f"step {n}", start * MS)
            span(run, "enumerate(DataLoader)#next", start, start + (400, 6, 6, 9, 6)[n])
            busy(run, start + (400, 10, 10, 10, 10)[n], start + (410, 20, 20, 20, 20)[n])
        run.marker("done", 580 * MS)
    finding = "[data-finding=data_loading]"
    assert report.open(form).texts(f"{finding} .headline b") == ["21.0 ms"]
    report.click(f"{finding} .headline")
    section, _, params = report.page.url.partition("#")[2].partition("?")
    assert (section, parse_qs(params)["select"]) == ("timeline", [f"{540 * MS}_{549 * MS}"])

    report.back().click(f"{finding} .leads a:has-text('Why idle')")
    causes = dict(zip(report.column("main", "cause"), report.column("main", "total_ns"), strict=True))
    assert causes["data loading"] == str(21 * MS)


def test_the_cells_of_an_answer_lead_to_their_pass_and_their_launch(small, report):
    report.serve().visit("ask?q=passes")
    name, seq = report.column("main", "pass")[3], report.column("main", "seq")[3]
    report.click("tbody tr:nth-child(4) td[data-column=pass] a")
    assert parse_qs(report.page.url.rpartition("?")[2])["pass"] == [seq]
    assert any(name in text for text in report.texts("main [aria-current]"))

    kernel = report.visit("ask?q=launches").column("main", "kernel")[0]
    assert kernel in report.click("td[data-column=n] a").texts("h1")[0]
    assert "tab=launches&launch=1" in report.page.url
