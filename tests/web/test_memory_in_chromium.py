import re
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from scripts.synthetic.ttnn import write
from tests.support import DATA, required
from tracedb import Event, Operation

pytestmark = pytest.mark.full
TTNN = DATA / "ttnn" / "reports" / "conv_attn_n150_unversioned"


def search(report, text):
    report.page.locator("main input[type=search]").fill(text)
    return report.drawn()


def pointer_at(plot):
    """A function from a plot's x and y to the page's."""
    plot.scroll_into_view_if_needed()
    box = plot.locator(".nsewdrag").bounding_box()
    (x0, x1), (y0, y1) = plot.evaluate("plot => [plot.layout.xaxis.range, plot.layout.yaxis.range]")
    return lambda x, y: (
        box["x"] + box["width"] * (x - x0) / (x1 - x0),
        box["y"] + box["height"] * (y1 - y) / (y1 - y0),
    )


def test_a_ttnn_report_leads_from_its_findings_to_operations_and_tensors(db, report, form):
    db.ingest(required(TTNN))
    report.open(form).click("[data-finding=failed_operation] a")
    assert report.texts("h1") == ["58 ttnn.repeat"]
    assert "1,371,008 B per bank are free, and the largest free block is 1,366,912 B." in report.texts(".note")
    assert report.check_tables() == 4
    report.click(".tabs a:text('flow')").click(".node:has-text('54 ttnn.add')")
    assert report.texts("h1") == ["54 ttnn.add"]

    search(report.click("main .tabs a:text-is('operations')"), "op 12")
    assert report.column("main", "op") == ["12"]
    assert report.click("td[data-column=op] a").texts("h1")[0].startswith("12 ")
    assert report.click(".tabs a:text('tensors')").check_tables() == 1
    number = report.column("main", "tensor")[20]
    assert search(report, f"tensor {number}").column("main", "tensor") == [number]

    claim = report.visit("overview").texts("[data-finding=held_tensors] .evidence")[0]
    tensor, last_use = re.match(r"Tensor (\d+) .*\(operation (\d+)\)", claim).groups()
    assert report.click("[data-finding=held_tensors] a").texts("h1") == [f"Tensors / tensor {tensor}"]
    assert report.texts("dt:text('used by ops') + dd, dt:text('freed') + dd") == ["none", "never"]
    assert report.click("dt:text('made by op') + dd a").texts("h1")[0].startswith(f"{last_use} ")

    assert report.click(".tabs a:text-is('use')").check_tables() == 3
    assert report.texts(".annotation-text") == ["peak: 240 KiB, 17.8% of a bank"]
    tallest = pointer_at(report.page.locator(".plot").first)(9, 100)
    report.page.mouse.click(*tallest, button="right")
    report.page.mouse.dblclick(*tallest)
    report.page.wait_for_timeout(500)
    assert "tab=use" in report.page.url
    report.page.mouse.click(*tallest, delay=50)
    report.page.wait_for_url(re.compile("tab=details"))
    assert report.drawn().texts("h1") == ["10 ttnn.layer_norm"]


def test_the_pointer_finds_the_buffer_that_the_reports_own_table_has_there(db, report):
    db.ingest(required(TTNN))
    with closing(sqlite3.connect(":memory:")) as theirs:
        theirs.deserialize((TTNN / "db.sqlite").read_bytes())
        live = theirs.execute(
            "SELECT operation_id, address, max_size_per_bank FROM buffers WHERE buffer_type = 1"
        ).fetchall()
    plot = report.write().visit("memory").page.locator(".plot").last
    at, tip = pointer_at(plot), plot.locator(".tip")
    assert len(live) > 150
    for n, (op, address, size) in enumerate(live):
        if n % 2 == 0:
            report.page.mouse.move(*at(op - 1 + (n % 5 - 2) / 6, address + size * (0.3 + n % 3 / 5)))
            found = [int(text) for text in re.findall(r"per bank at (\d+?)from", tip.text_content())]
            assert address in found and (len(found) == 1 or op == 3)  # which has temporary buffers there too

    report.page.mouse.move(*(point := at(25, 1_445_000)))
    name = re.match(r"tensor \d+", tip.text_content())[0]
    report.page.mouse.click(*point, delay=50)
    report.page.wait_for_url(re.compile("tab=tensors"))
    assert report.drawn().texts("h1") == [f"Tensors / {name}"]


def test_an_op_or_a_tensor_of_one_rank_never_opens_another_ranks(db, report, form):
    def rank(name, size):
        return {
            "devices": [(0, 4, 1000, 100, 1100)],
            "operations": [(1, f"make_{name}", 1), (2, f"use_{name}", 1)],
            "tensors": [(9, f"Shape([{size}])", "DataType.UINT32", None, None, 1)],
            "device_tensors": [(9, 0, 500)],
            "output_tensors": [(1, 0, 9)],
            "input_tensors": [(2, 0, 9)],
            "buffers": [(1, 0, 500, size, 1, 0), (2, 0, 500, size, 1, 0)],
        }

    db.ingest(write(Path("synthetic/db.sqlite"), [rank("a", 10), rank("b", 20)]))
    report.open(form).visit("memory?tab=operations")
    assert report.column("main", "rank") == ["0", "0", "1", "1"]
    assert report.click("tr:has-text('use_b') td[data-column=op] a").texts("h1") == ["2 use_b"]
    assert report.texts("dt:text('rank') + dd") == ["1"] and report.texts(".strip a span") == ["20 B"]
    assert report.check_tables() == 2
    report.click(".strip a")
    assert report.texts("dt:text('shape') + dd") == ["[20]"]
    assert report.click("dt:text('made by op') + dd a").texts("h1") == ["1 make_b"]


def test_any_of_a_synthetic_runs_operations_is_served_and_none_of_another_run(db, report):
    db.ingest(required(DATA / "kineto" / "bert_h100.json.gz"), name="bert")
    with db.recorder("long") as run:
        spans = run.events([Event(f"op{n}", "host", 1000 * n, 1000 * n + n + 1) for n in range(450)])
        run.operations([Operation(span) for span in spans])
    report.serve("long").click("header a:text('operations')")
    assert report.texts(".long-list .toolbar .hint")[0].startswith("1\N{EN DASH}200 of 450")
    assert report.click(".long-list button:text('→')").column("main", "name")[0] == "op200"
    assert report.click("th[data-column=dur_ns] button").column("main", "name")[:2] == ["op449", "op448"]
    assert search(report, "OP31").column("main", "name")[-2:] == ["op310", "op31"]
    assert report.click("td[data-column=name] a").texts("h1") == ["op319"]
    assert report.click("[aria-label='Next operation']").texts("h1") == ["op320"]
    of_other_run = report.page.url.partition("#")[2]

    report.serve("bert").visit("memory?tab=operations&q=aten::linear").click("td[data-column=name] a")
    assert report.texts("h1") == ["aten::linear"]
    assert report.column(".card:has(h2:text('Launched by'))", "operation") == ["aten::addmm"]
    report.click(".card:has(h2:text('Operations inside it')) a:text('aten::addmm')")
    assert report.texts(".callers a")[-1] == "aten::linear"
    assert report.texts("dt:text('own launches') + dd") == ["1"]
    assert "has no such operation" in report.visit(of_other_run).texts("main .error")[0]
    report.expected_problems.append("Failed to load resource")


def test_ten_ranks_have_their_names_and_colours_and_the_plot_has_every_free_the_peak_and_the_steps(db, report):
    with db.recorder() as run:
        for rank in range(10):
            device = run.device("GPU", rank=rank)
            for n in range(1, 36):
                run.allocation(device, 100 + rank, 10**6 * n, 10**6 * n + 5)
        for n in range(3):
            run.marker(f"step {n}", 12 * 10**6 * n)
    plot = report.write().visit("memory").page.locator(".plot")
    lines = plot.evaluate("plot => plot.data.filter(trace => trace.name).map(one => [one.name, one.line.color, one.y])")
    assert [name for name, _, _ in lines] == [f"global on GPU, rank {rank}" for rank in range(10)]
    assert len({colour for _, colour, _ in lines}) == 10
    assert lines[0][2][:70] == [100, 0] * 35
    assert report.texts(".annotation-text") == ["step 0", "step 1", "step 2", "peak: 109 B"]


def test_a_crowded_plot_keeps_its_troughs_and_has_every_change_once_it_is_zoomed(db, report):
    with db.recorder() as run:
        for n in range(4000):
            run.allocation("GPU", 900 if n == 2500 else 100, 1000 * n, 1000 * n + 990)
    plot = report.serve().visit("memory").page.locator(".plot")
    levels = "plot => plot.data[0].y"
    whole = plot.evaluate(levels)
    assert set(whole) == {0, 100, 900} and whole.count(0) > 1400 and len(whole) < 8000
    with report.page.expect_response(re.compile("from_ns=1000000")):
        plot.evaluate("plot => { Plotly.relayout(plot, {'xaxis.range': [1, 1.0095]}) }")
    report.drawn()
    assert plot.evaluate(levels) == [100, 0] * 9 + [100, 100]
