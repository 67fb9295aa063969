import re

import pytest

from tests.web.test_timeline import reading
from tests.web.timelines import END, write_random_run
from tracedb.web import budget
from tracedb.web.parts import timeline

pytestmark = pytest.mark.full

# The middles of the first two tracks' first lanes.
FIRST, SECOND = 37, 74


def pointer(report, whole):
    box = report.page.locator("canvas").bounding_box()
    return lambda ns, y: (box["x"] + 168 + ns / whole * (box["width"] - 176), box["y"] + y)


def rows(report, scope, *columns):
    cells = "(rows, names) => rows.map(row => names.map(name => row.querySelector(`[data-column=${name}]`).title))"
    return list(map(tuple, report.page.locator(f"{scope} tbody tr").evaluate_all(cells, list(columns))))


def test_the_timeline_zooms_pans_hovers_selects_and_opens_a_launch(known, report, form):
    page, at = report.open(form).visit("timeline").page, pointer(report, 1000)
    gpu = SECOND
    page.mouse.move(*at(200, gpu))
    assert report.texts(".tip") == ["matmul_akernel · 200 ns · at 100 ns"]
    page.mouse.click(*at(200, FIRST))
    page.wait_for_url(re.compile("select=100_500"))

    report.visit("timeline?select=150_250")
    assert rows(report, ".busy", "busy_ns", "busy_of_selection_percent") == [("100", "100"), ("100", "100"), ("0", "0")]
    assert sorted(rows(report, ".totals", "name", "total_ns", "self_ns")) == [
        ("inner", "100", "100"),
        ("matmul_a", "100", "100"),
        ("outer", "100", "0"),
    ]
    page.mouse.move(*at(350, 10))
    page.mouse.down()
    page.mouse.move(*at(750, 10))
    page.mouse.up()
    assert report.drawn().column(".busy", "busy_ns") == ["250", "250", "0"]

    whole = report.press("Escape").painted()
    zoomed = report.press("w").painted()
    page.wait_for_url(re.compile("from=150&to=850"))
    assert len({whole, zoomed, report.press("d").painted()}) == 3
    assert report.click("button:text-is('Whole')").painted() == whole

    page.mouse.click(*at(600, gpu), button="right")
    assert report.drawn().texts(".picked") == [""] and "#timeline" in page.url
    page.mouse.click(*at(600, gpu))
    assert report.drawn().texts(".picked h2") == ["matmul_a"]
    assert report.click(".picked button.link").texts(".picked h2") == ["inner"]
    page.reload()
    assert report.drawn().texts(".picked h2") == ["inner"]
    page.mouse.dblclick(*at(600, gpu))
    page.wait_for_url(re.compile("#kernels.*kernel=1.*launch=2"))


def test_both_forms_give_each_rank_and_stream_the_same_figures_and_a_label_selects_its_own_marker(db, report, form):
    write_random_run(db)
    page, at = report.open(form).visit("timeline").page, pointer(report, END)
    assert "Times on GPU are emulated" in report.texts(".caveat")[0]
    page.mouse.click(*at(1600, FIRST))
    assert report.drawn().texts(".picked h2") == ["ProfilerStep#552"] and "select=1500_2900" in page.url

    with reading(db.path) as reader:
        wanted = timeline.selection(reader, 1500, 2900)
    places = [
        {"rank": rank, "stream": "all"} | row
        for rank, device in enumerate(wanted["devices"])
        for row in (device, *sorted(device["streams"], key=lambda row: row["stream"]))
    ]
    for scope, expected, columns in [
        (".busy", places, ("rank", "stream", "events", "busy_ns", "kernels_ns", "concurrent_ns")),
        (".communication", places, ("rank", "stream", "communication_ns", "overlapped_ns")),
        (".totals", wanted["totals"], ("rank", "name", "events", "total_ns", "self_ns")),
    ]:
        assert sorted(rows(report, scope, *columns)) == sorted(
            tuple(str(row[name]) for name in columns) for row in expected
        )


def test_what_is_left_out_is_said_and_an_option_includes_it(known, report, monkeypatch):
    monkeypatch.setattr(budget, "USUAL", budget.Budget(events=4))
    assert re.match(r"4 of 7 events.*--between", report.write().visit("timeline").texts(".left-out")[0])
    assert report.visit("timeline?select=60_450").column(".busy", "busy_ns") == [None, None, "40"]
    report.page.goto("about:blank")
    assert report.write("--between", "step#2", "--kernel", "relu").visit("timeline").texts(".left-out") == []
    assert sorted(report.column(".totals", "name")) == ["matmul_a", "outer", "relu"]
    assert "--kernel NAME" in report.visit("kernels?kernel=1").texts(".note")[0]


def test_each_unit_of_the_waves_has_a_colour_of_its_own(db, report, gemm_profile):
    db.ingest(gemm_profile)
    (kernel_id,) = {row["kernel_id"] for row in db.query("sqtt waves")}
    swatches = report.write().visit(f"kernels?kernel={kernel_id}&tab=waves").page.locator(".tracks .swatch")
    fills = swatches.evaluate_all("all => all.map(one => getComputedStyle(one, '::before').backgroundColor)")
    assert len(set(fills)) == len(fills) > 8
