import pytest

from tracedb import Event, Operation
from tracedb.store.source_writer import Frame, Origin

pytestmark = pytest.mark.full

NET = '/src/"><img src=x>/net.py'


def test_a_line_leads_to_its_kernels_and_a_kernel_back_to_its_lines(db, report, form):
    with db.recorder("synthetic") as run:
        places = [(NET, 2, "y = x @ w"), (NET, 3, "y = y.relu()"), ("/src/loss.py", 9, "y.sum()")]
        matmul, relu, total = (run.origin(Origin((Frame(file, n, "f", code),), "op")) for file, n, code in places)
        run.embedded_source(NET, "def f(x):\n    y = x @ w\n    y = y.relu()\n    return '<b>'\n")
        made = {"fused": ([matmul, relu], 500), "gemm": ([matmul], 300), "sum": ([total], 50), "bare": ([], 150)}
        for name, (origins, dur_ns) in made.items():
            run.kernel_origins(kernel := run.kernel(name), origins)
            run.launch(kernel, "GPU", 0, dur_ns)
    report.open(form).click("header a:text('source')")
    assert report.texts(".hot-lines .where") == ["net.py:2", "net.py:3", "no known line", "loss.py:9"]
    assert report.texts(".hot-lines b") == ["80.0%", "50.0%", "15.0%", "5.0%"]
    assert report.page.is_visible("text=Shares are of all kernel time, 1.0 µs.")
    assert report.texts("tr[aria-current] > td")[:5] == ["800 ns", "500 ns", "80.0%", "2", "    y = x @ w"]
    assert report.texts(".margin .text")[-1] == "    return '<b>'" and report.page.locator("img").count() == 0
    assert report.column(".opened", "kernel") == ["fused", "gemm"]
    assert report.texts(".opened td[data-column=shared_with]") == ["1 other line", "\N{EN DASH}"]

    assert report.click("tr[data-line='3'] .text").column(".opened", "kernel") == ["fused"]
    assert report.click(".opened a").texts("h1") == ["Kernels / fused"]
    assert report.click("td[data-column=line] a").texts("tr[aria-current] .place") == ["2"]
    assert report.click(".hot-lines a:has-text('no known line')").column(".opened", "kernel") == ["bare"]
    assert report.click(".hot-lines a:has-text('loss.py')").texts(".margin .text") == ["y.sum()"]
    assert report.page.is_visible("text=A trace does not hold whole files")
    assert report.visit("source?file=elsewhere.py&line=1").page.is_visible("text=no lines of that file")


def test_a_line_opens_the_operations_that_it_called(db, report):
    with db.recorder("synthetic") as run:
        origin = run.origin(Origin((Frame("net.py", 4, "f", "y = x @ w"),), "mm"))
        spans = [("aten::linear", 0, 100), ("aten::mm", 10, 80), ("aten::mm", 200, 220)]
        events = run.events([Event(name, "host", start, end) for name, start, end in spans])
        run.operation_origins(run.operations([Operation(event) for event in events]), origin)
    report.write().visit("source")
    columns = [report.column(".opened", name) for name in ("operation", "calls", "host_ns")]
    assert columns == [["aten::mm", "aten::linear"], ["2", "1"], ["90", "30"]]
    assert report.texts(".opened > p") == ["120 ns, 100.0% of all time in kernels and in ops on the host."]


def test_each_rank_has_its_own_shares_and_keeps_them_on_the_way_to_a_line(db, report, form):
    with db.recorder("synthetic") as run:
        for name, line, durations in (("gemm", 2, (300, 100)), ("relu", 3, (100, 900))):
            origin = run.origin(Origin((Frame("net.py", line, "f", name),), "op"))
            run.kernel_origins(kernel := run.kernel(name), [origin])
            for rank, dur_ns in enumerate(durations):
                run.launch(kernel, run.device("GPU", rank=rank), 1000 * line, 1000 * line + dur_ns)
    report.open(form).visit("source")
    assert report.texts(".hot-lines b") == ["75.0%", "25.0%"] and report.column(".opened", "total_ns") == ["300"]
    report.page.select_option("select[aria-label=Rank]", "1")
    assert report.drawn().texts(".hot-lines .where") == ["net.py:3", "net.py:2"]
    assert report.texts(".hot-lines b") == ["90.0%", "10.0%"]
    assert report.page.is_visible("text=Shares are of all kernel time of rank 1, 1.0 µs.")
    assert report.click("tr[data-line='2'] .text").column(".opened", "total_ns") == ["100"]
    report.click(".opened a")
    assert report.column(".card:has(td[data-column=mean_ns])", "rank") == ["0", "1"]
