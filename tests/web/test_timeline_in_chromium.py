import re

import pytest

from tracedb.web import budget

pytestmark = pytest.mark.full


def test_the_timeline_zooms_pans_hovers_selects_and_opens_a_kernel(known, report):
    report.write().visit("timeline")
    page, box = report.page, report.page.locator("canvas").bounding_box()

    def at(ns, y):
        return box["x"] + 168 + ns / 1000 * (box["width"] - 176), box["y"] + y

    page.mouse.move(*at(200, 56))
    assert report.texts(".tip") == ["matmul_akernel · 200 ns · at 100 ns"]
    page.mouse.move(*at(390, 10))
    page.mouse.down()
    page.mouse.move(*at(750, 10))
    page.mouse.up()
    assert list(zip(*(report.column(".table", name) for name in ("name", "total_ns")), strict=True)) == [
        ("matmul_a", "200"),
        ("relu", "50"),
    ]
    page.mouse.click(*at(200, 34))
    page.wait_for_url(re.compile("select=100_500"))

    whole = report.drawn().painted()
    zoomed = report.press("w").painted()
    page.wait_for_url(re.compile("from=150&to=850"))
    assert len({whole, zoomed, report.press("d").painted()}) == 3
    assert report.click("text=Whole").painted() == whole
    page.mouse.click(*at(200, 56))
    assert report.drawn().texts("h1")[0].startswith("Kernels / matmul_a")


def test_what_is_left_out_is_said_and_an_option_includes_it(known, report, monkeypatch):
    monkeypatch.setattr(budget, "USUAL", budget.Budget(events=4))
    assert re.match(r"3 of 7 events.*--between", report.write().visit("timeline").texts(".left-out")[0])
    report.page.goto("about:blank")
    assert report.write("--between", "step#2", "--kernel", "relu").visit("timeline").texts(".left-out") == []
    assert sorted(report.column(".table", "name")) == ["matmul_a", "relu"]
    assert "--kernel NAME" in report.visit("kernels?kernel=1").texts(".note")[0]
