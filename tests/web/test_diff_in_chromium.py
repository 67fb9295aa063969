import pytest

from tests.analysis.diff.test_causes import DELETED, without_the_rule  # noqa: F401
from tests.analysis.diff.test_host import record
from tests.support import picked

pytestmark = pytest.mark.full

KERNELS = ".card:has(h2:text-is('Kernels'))"
CHOSEN = ".passes li[aria-current] .name span"


def test_a_changed_kernel_has_both_sources_and_leads_to_the_pass_that_only_b_ran(small, live, report, form):
    small.ingest(*live("small.py", NOOPT="1")[:2], name="plain")
    found = small.diff("plain", "small")
    report.open(form, "small", "plain")
    assert report.texts(".run-side") == ["Aplainbaseline", "Bsmall"]
    shown = [report.column(KERNELS, name) for name in ("kernel", "status")]
    assert list(zip(*shown, strict=True)) == picked(found.kernels, "kernel", "status")

    (gemm,) = small.query("gemm kernels", run="small")
    changed = next(row for row in found.kernels if row["b_kernel_id"] == gemm["kernel_id"])
    report.page.fill(f"{KERNELS} input", gemm["kernel"])
    report.click(f"{KERNELS} th[data-column=status] button").click(f"{KERNELS} td[data-column=kernel] a")
    parted = small.diff("plain", "small", kernel="gemm").divergence
    assert f"First divergence: {parted['pass']}" in report.texts("h2")
    for n, (run, name) in enumerate((("plain", changed["a_kernel"]), ("small", changed["b_kernel"]))):
        lines = report.page.locator(".sides .code").nth(n).locator(".line:not(.filler)").all_text_contents()
        assert lines == str(small.show(name, "source", run=run)).splitlines()

    assert report.click("text=Open B in the pass browser").texts(CHOSEN) == parted["b_only_passes"][:1]
    report.back().click("h1 a:text-is('Diff')")
    assert report.column(KERNELS, "kernel") == [gemm["kernel"]] and "sort=status" in report.page.url


def test_a_deleted_rule_leads_to_where_it_fired_in_either_order(small, live, without_the_rule, report):  # noqa: F811
    small.ingest(*live("small.py", PYTHONPATH=without_the_rule)[:2], name="bad")
    report.serve("bad", "small").click(f"{KERNELS} td[title=r_3_2] a")
    assert report.texts(".leads a:has-text('rule')") == ["Open the rule in A →"]
    report.click("text=Open the rule in A")
    assert report.texts("header .run") == ["small"] and report.texts(".rule[aria-current] .rule-name") == [DELETED]

    report.back().click("text=Swap")
    assert report.texts(".run-side") == ["Abadbaseline", "Bsmall"] and "r_3_2" in report.texts("h1")[0]
    assert report.click("text=Open B in the pass browser").texts(CHOSEN) == ["apply rangeify"]


def test_an_added_and_a_removed_kernel_show_their_sources_and_that_times_are_emulated(db, report, form):
    for name in ("old", "new"):
        with db.recorder(name) as run:
            device = run.device("SIM", timing="emulated")
            for kernel in ("kept", name):
                run.launch(run.kernel(kernel, source=f"{kernel.upper()};"), device, 0, 10)
    report.open(form, "new", "old")
    for name, side in (("new", "B"), ("old", "A")):
        assert "emulated" in report.visit("diff").texts(".caveat")[0]
        report.click(f"{KERNELS} td[title={name}] a")
        assert f"Source in {side}: {name}" in report.texts("h2") and report.texts(".line") == [f"{name.upper()};"]
        assert "emulated" in report.texts(".caveat")[0]


def test_fused_kernels_are_listed_with_the_ops_that_they_took_over(db, report):
    record(db, "eager", ("aten::mm", 1000), ("aten::gelu", 600), ("aten::mul", 400))
    record(db, "compiled", ("aten::mm", 1000), ("fused_0", 500), fused=["aten::gelu", "aten::mul"])
    report.write("--run", "compiled", "--against", "eager")
    assert report.texts(".card:has(h2:text('Fused kernels')) td") == [
        *("B", "fused_0", "20", "10.0 µs", "aten::gelu, aten::mul")
    ]
