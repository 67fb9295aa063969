import pytest

from tests.support import rows
from tracedb.store.source_writer import Boundary, Frame, Origin

pytestmark = pytest.mark.full


def test_kernels_can_be_sorted_searched_opened_and_left_again(small, report):
    report.write().click("header a:text('kernels')")
    assert report.page.locator(".plot .point").count() > 0
    report.click("th[data-column=kernel] button")
    assert (names := report.column(".table", "kernel")) == sorted(names) and len(names) > 2
    report.page.fill("input[type=search]", "GEMM")
    assert set(report.column(".table", "kernel")) == set(small.query("gemm kernels").column("kernel"))
    name = report.column(".table", "kernel")[0]
    report.click("td[data-column=kernel] a")
    assert report.texts(".code .line") == str(small.show(name, "source")).splitlines()
    report.back()
    assert report.page.input_value("input[type=search]") == "GEMM" and report.column(".table", "kernel")[0] == name


def test_an_amd_run_has_counters_waves_and_assembly(db, report, gemm_profile):
    db.ingest(gemm_profile)
    report.write().click(".finding:has-text('Longest stall') a")
    stall = db.query("stalls")[0]
    assert report.texts("tr[aria-current] td")[1:3] == [f"{stall['hits']:,}", f"{stall['stall_cycles']:,}"]
    assert report.click(".tabs a:text('counters')").check_tables() == 3
    report.page.select_option("select", "SQ_INSTS_VALU")
    samples = rows(db, "SELECT value FROM pmc_samples WHERE counter = 'SQ_INSTS_VALU' ORDER BY se, sa, wgp")
    assert report.drawn().texts(".heat td") == [f"{value:,}" for (value,) in samples]
    report.click(".tabs a:text('waves')")
    assert "VALU" in report.texts(".swatch") and report.painted() != report.press("w").painted()


def test_a_kernels_page_has_its_lines_and_why_it_ends_or_says_that_they_are_not_known(db, report):
    with db.recorder("synthetic") as run:
        known, _ = (run.kernel(name, source=name * 2 + str(len(name))) for name in ("known", "bare"))
        origin = run.origin(Origin((Frame("net.py", 7, "forward", "y = x.relu()"),), "relu"))
        run.kernel_origins(known, [origin])
        run.boundaries(run.schedule("plan", [known]), [Boundary(0, run.boundary_reason("several consumers"), origin)])
    report.write()
    assert report.visit("kernels?kernel=1").texts("td[data-column=code]") == ["y = x.relu()"]
    assert report.click("a:text-is('boundary')").texts("td[data-column=reason]") == ["several consumers"]
    assert report.check_tables() == 2
    assert report.visit("kernels?kernel=2").page.is_visible("text=that it computes are not known")
