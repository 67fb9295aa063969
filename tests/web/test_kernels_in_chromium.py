import pytest

from tests.query.known import instructions
from tests.support import rows
from tracedb import Estimates, Region
from tracedb.store.rows import Sample
from tracedb.store.search_writer import Candidate
from tracedb.store.source_writer import Boundary, Frame, Origin

pytestmark = pytest.mark.full


def facts(report, scope):
    return dict(zip(report.texts(f"{scope} dt"), report.texts(f"{scope} dd"), strict=True))


def click_point(report, selector, n):
    box = report.page.locator(f"{selector} .scatterlayer .point").nth(n)
    box.scroll_into_view_if_needed()
    box = box.bounding_box()
    before = report.page.url
    report.page.mouse.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)
    report.page.wait_for_url(lambda url: url != before)
    return report.drawn()


def test_kernels_can_be_sorted_searched_opened_and_left_again(small, report, form):
    report.open(form).click("header a:text('kernels')")
    assert report.page.locator(".plot .point").count() > 0
    report.click("th[data-column=kernel] button")
    assert (names := report.column(".table", "kernel")) == sorted(names) and len(names) > 2
    report.page.fill("input[type=search]", "GEMM")
    assert set(report.column(".table", "kernel")) == set(small.query("gemm kernels").column("kernel"))
    name = report.column(".table", "kernel")[0]
    report.click("td[data-column=kernel] a")
    assert report.texts(".code .line") == str(small.show(name, "source")).splitlines()
    assert report.click("main a:text('passes →')").page.get_attribute("main", "data-section") == "passes"
    assert report.click("main a[href^='#kernels?kernel=']").texts("h1")[0].startswith(f"Kernels / {name}")
    report.click("h1 a")
    assert report.page.input_value("input[type=search]") == "GEMM" and report.column(".table", "kernel")[0] == name


def test_an_amd_run_has_counters_waves_and_assembly(db, report, gemm_profile, form):
    db.ingest(gemm_profile)
    stall = db.query("stalls")[0]
    report.open(form).visit(f"kernels?kernel={stall['kernel_id']}&tab=assembly&pc={stall['pc']}")
    assert report.texts("tr[aria-current] td")[:2] == [f"{stall['hits']:,}", f"{stall['stall_cycles']:,}"]
    assert report.texts("tr[aria-current] .wait") and "Longest stall" in report.texts(".kernel-findings a")
    report.click(".hottest a")
    assert report.texts("tr[aria-current] .text")[0].startswith("s_waitcnt")
    assert report.texts("tr[aria-current] [data-column=waited_cycles]") == [f"{stall['stall_cycles']:,}"]
    assert report.click(".tabs a:text('counters')").check_tables() == 2
    report.page.select_option("select[aria-label=Counter]", "SQ_INSTS_VALU")
    samples = rows(db, "SELECT value FROM pmc_samples WHERE counter = 'SQ_INSTS_VALU' ORDER BY se, sa, wgp")
    assert report.drawn().texts(".heat td") == [f"{value:,}" for (value,) in samples]
    report.click(".tabs a:text('waves')")
    assert "VALU" in report.texts(".swatch") and report.painted() != report.press("w").painted()


def test_a_kernels_page_has_its_lines_why_it_ends_and_its_search(db, report):
    with db.recorder("synthetic") as run:
        known, _ = (run.kernel(name, source=name * 2 + str(len(name))) for name in ("known", "bare"))
        origin = run.origin(Origin((Frame("net.py", 7, "forward", "y = x.relu()"),), "relu"))
        run.kernel_origins(known, [origin])
        run.boundaries(run.schedule("plan", [known]), [Boundary(0, run.boundary_reason("several consumers"), origin)])
        slow = run.kernel("slow", source="tried", candidate=True)
        run.search(known, "beam", [Candidate("LOCAL", 90, kernel=slow), Candidate("UPCAST", 30, chosen=True)])
    report.write()
    assert report.visit("kernels").page.is_visible("text=No kernel can be plotted: the run has no launches.")
    assert report.visit("kernels?kernel=1").texts("td[data-column=code]") == ["y = x.relu()"]
    assert report.click("a:text-is('boundary')").texts("td[data-column=reason]") == ["several consumers"]
    assert report.check_tables() == 1
    assert report.click("a:text-is('search')").texts("td[data-column=times_winner]") == ["1", "3"]
    assert report.click("a:text-is('LOCAL')").texts(".code .line") == ["tried"]
    assert report.visit("kernels?kernel=2").page.is_visible("text=that it computes are not known")


def test_profiled_lines_and_instructions_lead_to_each_other(db, report, form):
    with db.recorder("synthetic") as run:
        instructions.write_run(run)
    report.open(form).visit("kernels?kernel=1")
    assert report.texts("tr[data-line='3'] td")[:6] == ["16", "80.0%", "memory", "80", "3", "  b[i] = a[i];"]
    report.click("tr[data-line='3'] .text")
    assert report.texts("tr[aria-current] .text") == ["load", "store"]
    assert report.texts("tr[aria-current] [data-column=samples]") == ["12", "4"]
    assert report.click("a:text-is('tile.cu:4')").texts("tr[aria-current] .text") == ["  i++;"]


def test_each_launch_shows_its_own_figures(db, report, form):
    with db.recorder("synthetic") as run:
        kernel, device = run.kernel("k"), run.device("GPU", timing="emulated")
        for n in range(1, 301):
            launch = run.launch(kernel, device, 1000 * n, 1000 * n + (900 if n == 77 else n))
            run.metric(launch, "busy", n / 2, "%")
            run.counters(launch, {"loads": 10 * n})
            run.samples(launch, "waves", [Sample(100 * n, se=0), Sample(111 * n, se=1)])

    def shown():
        return facts(report, ".launch")["time"], report.texts("td[data-column=value]")[-3:]

    report.open(form).visit("kernels?kernel=1&launch=3")
    assert shown() == ("3 ns", ["30", "633", "1.5"]) and "GPU are emulated" in report.texts(".caveat")[0]
    assert [cell.get_attribute("style") for cell in report.page.locator(".heat td").all()] == [
        "--heat: 0%",
        "--heat: 75%",
    ]
    assert report.page.is_visible("text=11.0% more")
    assert "select=2000_2003" in (report.page.get_attribute(".onward", "href") or "")
    assert facts(click_point(report, ".plot", 76), ".launch")["time"] == "900 ns"
    if form == "served":
        assert shown()[1] == ["770", "16,247", "38.5"]
        assert report.click("a:text('longest first')").column(".table", "n")[:2] == ["77", "300"]
        assert report.click("td[data-column=n] a:text-is('300')") and shown() == ("300 ns", ["3,000", "63,300", "150"])
        assert report.visit("kernels?kernel=1&launch=301").page.is_visible("text=has no launch 301")
    else:
        assert shown()[1] == [] and report.page.is_visible("text=no counters or metrics of this launch")
        assert report.visit("kernels?kernel=1&launch=300").page.is_visible("text=does not have launch 300")
    report.visit("kernels?kernel=1&tab=counters").click(".launch a:text('next'), .launch a:text('Launch 2')")
    assert shown() == ("2 ns", ["20", "422", "1"])


def test_the_table_has_ranks_conflicts_and_numbers_and_the_roofline_its_own_colours(db, report, form):
    with db.recorder("synthetic") as run:
        kernels = [run.kernel("twin", source=f"{n}", estimates=Estimates(1000 * n, 100)) for n in (1, 2)]
        for rank, kernel in enumerate(kernels):
            device = run.device("GPU", rank=rank, timing="emulated")
            run.peak("arithmetic", 1e12 * (rank + 1), "the test", device)
            run.peak("memory", 1e11, "the test", device)
            run.counters(run.launch(kernel, device, 0, 900 - rank), {"SQ_LDS_BANK_CONFLICT": 40 + rank})
    report.open(form).visit("kernels")
    columns = [report.column(".table", name) for name in ("kernel", "rank", "conflicts")]
    assert columns == [["twin#1", "twin#2"], ["0", "1"], ["40", "41"]]
    strokes = report.page.locator(".legendlines path").evaluate_all("all => all.map((one) => one.style.stroke)")
    assert len(set(strokes)) == 2 and "emulated" in report.texts(".card .caveat")[0]
    assert report.texts(".code .line") == [] and click_point(report, ".plot", 1).texts(".code .line") == ["2"]
    assert report.texts("h1") == ["Kernels / twin#2"]
    assert facts(report, ".summary")["of its rank's kernel time"] == "100.0%"


def test_history_keeps_emulated_times_apart_and_leads_to_each_run(db, report):
    for name, timing, dur_ns in (("first", "measured", 500), ("mock", "emulated", 7), ("last", "measured", 300)):
        with db.recorder(name) as run:
            run.launch(run.kernel("other"), "CPU", 0, 1)
            run.launch(run.kernel("k"), run.device("GPU", timing=timing), 0, dur_ns)
    report.serve().visit("kernels?kernel=6&tab=history")
    plotted = report.page.locator(".plot").evaluate_all("all => all.map((one) => one.data.map((trace) => trace.y))")
    assert plotted == [[[500, 300]], [[7]]]
    assert [title.split(", ")[1] for title in report.texts("h2")] == ["measured", "emulated"]
    assert click_point(report, ".plot", 0).texts(".run") == ["first"] and facts(report, ".summary")["total"] == "500 ns"
    for part in ("kernel", "kernel_assembly", "kernel_history", "kernel_launches"):
        for kernel_id, message in ((6, "run first has no such kernel"), (10**19, "too large")):
            status, body = report.server.get(f"/api/parts/{part}", run=1, kernel_id=kernel_id)
            assert 400 <= status < 500 and message in body


def test_kernels_of_one_long_name_keep_its_end_and_their_numbers_in_every_table(db, report):
    name = "vectorized_elementwise_kernel<4, pow_tensor_scalar_kernel_impl<…>, array<…>>"
    with db.recorder("synthetic") as run:
        for cycles in (900, 500):
            run.launch(kernel := run.kernel(name, source=str(cycles)), "GPU", 0, cycles)
            run.regions([Region("load", cycles, kernel)])
    report.serve()
    assert report.column("main", "kernel") == [f"{name}#1", f"{name}#2"] * 2
    shown = report.visit("kernels").texts("td[data-column=kernel]")
    assert [text.rpartition("kernel_impl")[2] for text in shown] == ["<…>, array<…>>#1", "<…>, array<…>>#2"]
    report.click("td[data-column=kernel] a").click(".tabs a:text('history')")
    assert report.column("main", "kernel") == [f"{name}#1", f"{name}#2"]
