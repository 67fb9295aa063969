import pytest

from tests.support import ROOT, program_path, required
from tracedb import TextChange

pytestmark = pytest.mark.full

CHOSEN = ".passes li[aria-current]"


def chosen_pass(report):
    return int(report.page.locator(CHOSEN).get_attribute("data-seq"))


def listed_passes(report):
    return report.page.locator(".passes li").evaluate_all("all => all.map(one => Number(one.dataset.seq))")


def is_in_view(report, selector, pane):
    inner, outer = (report.page.locator(one).first.bounding_box() for one in (selector, pane))
    return all(
        outer[at] <= inner[at] and inner[at] + inner[size] <= outer[at] + outer[size]
        for at, size in (("x", "width"), ("y", "height"))
    )


def search(report, text):
    report.page.fill("main input[type=search]", text)
    return report.drawn()


def test_the_pass_browser_shows_what_show_does(small, report, form):
    passes = small.passes("gemm")
    report.open(form).visit(f"passes?compilation={passes[0]['compilation_id']}&pass=0")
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
    assert sum(int(text.split("\u00d7")[0]) for text in report.texts(".rule .cost")) == row["rewrites"]
    report.click(".pass .tabs a:text('Graph')")
    assert report.page.locator(".node[data-kind=added]").count() == row["added"]

    report.page.reload()
    assert chosen_pass(report.drawn()) == row["seq"] and report.page.is_checked("input[type=checkbox]")
    assert "pass=1&hide=" in report.back().back().back().page.url


def test_a_search_across_compilations_leads_to_a_rule_its_passes_and_back(small, report, form):
    rewrites = small.sql("SELECT * FROM rewrites")
    rule = small.query("hottest rules")[0]
    report.open(form).visit("passes")
    assert "gemm" in report.column("main", "label")
    search(report, rule["rule"]).click("th[data-column=rule] button")
    assert rule["rule"] in report.texts("td[data-column=rule] .found")
    report.click(f"td[data-column=rule][title='{rule['rule']}'] a")
    own = [row for row in rewrites if row["rule"] == rule["rule"]]
    assert sum(map(int, report.column("main", "rewrites"))) == len(own)
    assert set(report.column("main", "pass")) == {row["pass"] for row in own}

    seq, times = (report.column("main", column)[0] for column in ("seq", "rewrites"))
    assert chosen_pass(report.click("td[data-column=pass] a")) == int(seq)
    assert report.texts(".rule[aria-current] .rule-name") == [rule["rule"]]
    assert report.texts(".rule[aria-current] .cost")[0].startswith(f"{times}\u00d7")
    assert is_in_view(report, ".rule[aria-current] h3", ".rules")
    report.click("h1 a:text-is('Passes')")
    assert report.page.input_value("main input[type=search]") == rule["rule"] and "sort=rule" in report.page.url


def test_a_kernel_leads_to_its_passes_and_they_to_its_schedule_and_its_line(small, report, form):
    (gemm,) = small.query("gemm kernels")
    report.open(form).visit(f"passes?kernel={gemm['kernel_id']}")
    assert report.texts("main > .toolbar h1") == [f"Passes / {gemm['kernel']}gemm"]
    assert report.texts(".origin .group")[1] == "Computessmall.py:9"
    report.click(".origin a:has-text('Schedule')")
    assert f"{gemm['kernel']} (gemm)" in report.texts(".origin")[0]
    assert "were not recorded" in report.visit("passes?kernel=999").texts("main")[0]


def test_the_server_has_every_rewrite_of_a_rule(small, report):
    most = "SELECT compilation_id, p.seq, rule, count(*) AS n FROM rewrites JOIN pass p ON p.id = pass_id"
    (row,) = small.sql(most.replace("compilation_id", "p.compilation_id") + " GROUP BY 1, 2, 3 ORDER BY n DESC LIMIT 1")
    report.serve().visit(f"passes?compilation={row['compilation_id']}&pass={row['seq']}&rule={row['rule']}")
    numbers = ".rule[aria-current] .rewrite > small"
    assert report.click(".rule[aria-current] button:text('Later')").texts(numbers) == list(map(str, range(4, 14)))
    report.page.fill(".rule[aria-current] input", str(row["n"]))
    assert report.press("Enter").texts(numbers) == [str(row["n"])]


def test_a_hit_in_a_folded_pass_is_listed_marked_and_scrolled_to(db, report, form):
    lines = [f"line {n}" for n in range(900)]
    edited = [*lines[:500], "x" * 400 + " needle", *lines[500:800], "NEEDLE again", *lines[800:]]
    with db.recorder() as run:
        compilation = run.compilation("log")
        run.compiler_pass(compilation, "outer", text=TextChange("", "\n".join(lines)))
        run.compiler_pass(compilation, "inner", depth=1, text=TextChange("\n".join(lines), "\n".join(edited)))
        for _ in range(1000):
            run.compiler_pass(compilation, "idle", changed=False)
    report.open(form).visit("passes")
    assert listed_passes(report)[:2] == [0, 1] and listed_passes(report.click(".fold"))[:2] == [0, 2]
    assert listed_passes(search(report, "needle")) == [1] == [chosen_pass(report)]
    hit = ".line[aria-current] .found"
    assert report.texts(hit) == ["needle"] and is_in_view(report, hit, ".code")
    assert report.press("Enter").texts(hit) == ["NEEDLE"] and is_in_view(report, hit, ".code")

    report.page.locator(".code").evaluate("code => code.scrollTop = 3000")
    report.click(".pass .tabs a:text('Graph')")
    assert report.texts(".node[data-kind=hit] title") == [edited[500]]
    assert report.back().page.locator(".code").evaluate("code => code.scrollTop") == 3000

    # Only the passes around the chosen one are in the document.
    report.visit(f"passes?compilation={db.query('compilations')[0]['compilation_id']}&pass=1001").page.reload()
    report.drawn()
    assert is_in_view(report, CHOSEN, ".passes") and listed_passes(report)[0] > 1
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
