import random
from itertools import combinations

import pytest

from tests.support import ROOT, picked, program_path, required
from tracedb import TextChange

pytestmark = pytest.mark.full

CHOSEN = ".passes li[aria-current]"


def chosen_pass(report):
    return int(report.page.locator(CHOSEN).get_attribute("data-seq"))


def listed_passes(report):
    return report.page.locator(".passes li").evaluate_all("all => all.map(one => Number(one.dataset.seq))")


def test_the_pass_browser_shows_what_show_does(small, report):
    passes = small.passes("gemm")
    report.write().visit(f"passes?compilation={passes[0]['compilation_id']}&pass=0")
    assert report.texts(".passes .name span") == passes.column("label")
    tallies = [f"+{row['added']} \u2212{row['removed']}" for row in passes if row["added"] or row["removed"]]
    assert report.texts(".passes .tally") == tallies
    assert [chosen_pass(report.press(key)) for key in ("ArrowDown", "ArrowDown", "ArrowUp")] == [1, 2, 1]

    report.click("text=Hide no-ops")
    assert listed_passes(report) == [row["seq"] for row in passes if row["changed"] != 0]
    row = next(row for row in passes if row["label"] == "expander")
    report.click(f".passes li[data-seq='{row['seq']}'] .name")
    lines = list(small.show("gemm", "ir", at="expander", diff=True))
    for mark, kind in (("+", "added"), ("-", "removed")):
        assert report.texts(f".line.{kind}") == [line.text for line in lines if line.mark == mark]
    report.click(".pass .tabs a:has-text('Rules')")
    assert sum(int(text.split("\u00d7")[0]) for text in report.texts(".rule .hint")) == row["rewrites"]
    report.click(".pass .tabs a:text('Graph')")
    assert report.page.locator(".node[data-kind=added]").count() == row["added"]

    report.page.reload()
    assert chosen_pass(report.drawn()) == row["seq"] and report.page.is_checked("input[type=checkbox]")
    assert "pass=1&hide=" in report.back().back().back().page.url


def test_the_list_of_passes_folds_and_collapses(small, report):
    report.write().visit(f"passes?compilation={small.passes('gemm')[0]['compilation_id']}")
    everything = listed_passes(report)
    assert set(listed_passes(report.click(".fold"))) < set(everything)
    assert listed_passes(report.click(".fold")) == everything
    assert not report.click(".side button").page.is_visible(".passes")


def test_a_tilelang_lowering_can_be_searched_and_has_its_ops_marked(db, report):
    python = required(ROOT / ".venv" / "tilelang" / "bin" / "python")
    db.record_tilelang(program_path("tile_gemm.py"), {"M": 256, "N": 128, "K": 256}, python=python)
    report.write().click("header a:text('passes')")
    assert report.texts("header nav a") == ["overview", "kernels", "passes"]
    assert {"T.gemm", "T.copy"} <= set(report.texts(".code .tile"))
    report.press("/").page.keyboard.type("ptx_mma")
    assert listed_passes(report.drawn())[0] == db.blame("gemm", "T.ptx_mma")[0]["seq"]
    assert set(report.press("ArrowDown").texts(".code .found")) == {"ptx_mma"}
    assert report.click(".pass .tabs a:text('Graph')").page.locator(".node").count() > 10


def test_a_diff_has_both_sources_and_the_first_divergence(small, live, report):
    small.ingest(*live("small.py", NOOPT="1")[:2], name="plain")
    found = small.diff("plain", "small")
    report.write("--run", "small", "--against", "plain")
    shown = [report.column(".card:has(h2:text-is('Kernels'))", name) for name in ("kernel", "status")]
    assert list(zip(*shown, strict=True)) == picked(found.kernels, "kernel", "status")
    changed = next(row for row in found.kernels if row["status"] == "changed")
    report.click(f"td[data-column=kernel] a:text-is('{changed['kernel']}')")
    one = small.diff("plain", "small", kernel=changed["kernel"])
    assert f"First divergence: {one.divergence['pass']}" in report.texts("h2")
    for side, run in ((1, "plain"), (2, "small")):
        lines = report.page.locator(".sides .code").nth(side - 1).locator(".line:not(.filler)").all_text_contents()
        assert (
            lines == str(small.show(changed["a_kernel" if side == 1 else "b_kernel"], "source", run=run)).splitlines()
        )
    assert report.click("text=Open B in the pass browser").page.is_visible(CHOSEN)


def test_a_large_graph_has_separate_boxes_and_an_arrow_between_the_right_two(db, report):
    chance = random.Random(1)
    sources = [sorted({chance.randrange(max(n - 12, 0), n) for _ in range(2)}) if n else [] for n in range(250)]
    text = "\n".join(f"%{n} = op{n} " + ", ".join(f"%{one}" for one in used) for n, used in enumerate(sources))
    with db.recorder() as run:
        run.compiler_pass(run.compilation("large"), "build", text=TextChange("", text))
    page = report.write().visit("passes?pass=0&tab=graph").page
    boxes = page.locator(".node rect").evaluate_all(
        "all => all.map((one) => one.getBBox()).map((b) => [b.x, b.y, b.x + b.width, b.y + b.height])"
    )
    ends = page.locator(".edge").evaluate_all(
        "all => all.map((e) => [0, e.getTotalLength()].map((at) => e.getPointAtLength(at)).map((p) => [p.x, p.y]))"
    )

    def box_at(x, y):
        return next(n for n, b in enumerate(boxes) if b[0] - 2 < x < b[2] + 2 and b[1] - 2 < y < b[3] + 2)

    assert len(boxes) == 250
    assert not any(a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3] for a, b in combinations(boxes, 2))
    expected = [(one, n) for n, used in enumerate(sources) for one in used]
    assert [(box_at(*start), box_at(*end)) for start, end in ends] == expected
