import pytest

from tracedb import Estimates, Event, Head, Level, Lifetime, Operation, Rewrite, Tensor, TextChange

pytestmark = pytest.mark.full


def test_text_from_a_trace_stays_text_everywhere(db, report):
    name = "</script><img src=x onerror=alert(1)><a href='https://example.invalid'><!-- ${1} $style"
    for run_name in ("synthetic-before", "synthetic <img src=x onerror=alert(2)>"):
        with db.recorder(run_name) as run:
            kernel = run.kernel(name, source=name + run_name, estimates=Estimates(9, 3), labels=[name])
            for n in range(10):
                run.marker(name, 100 * n)
                launch = run.launch(kernel, name, 100 * n, 100 * n + 50, stream=name)
            run.counters(launch, {name: 2**63 - 1})
            run.allocation(name, 8, 0, space=name, name=name)
            nodes = run.nodes([(1, Head(name, name, name), []), (2, Head("ADD"), [1])])
            rewrite = Rewrite(run.rule(name), nodes[2], nodes[1])
            run.compiler_pass(run.compilation(name, kernel=kernel), name, rewrites=[rewrite], graph=nodes[2])
            run.compiler_pass(run.compilation(name), name, text=TextChange("", name))
            events = run.events([Event(name, "host", 0, 9)] * 2)
            operations = run.operations(Operation(event, n, name, error=name) for n, event in enumerate(events))
            tensors = run.tensors([Tensor(1, shape=name)])
            run.uses(operations[0], "output", tensors)
            run.uses(operations[1], "input", tensors)
            space = run.space(run.device("chip"), name, 1, 0, 99)
            run.lifetime(Lifetime(space, 0, 9, 9, operations[0], tensors=tensors))
            run.levels([Level(operation, space, 1, 9, 9) for operation in operations])
    report.write("--against", "synthetic-before")
    kernel_id, compilation_id = db.query("compilations")[0]["kernel_id"], db.query("compilations")[0]["compilation_id"]
    views = ["overview", "diff", "diff?pair=0", "timeline", "kernels", f"kernels?kernel={kernel_id}"]
    views += [f"passes?compilation={compilation_id}&tab={tab}" for tab in ("ir", "graph", "rules")]
    views += [f"memory?tab={tab}" for tab in ("use", "operations", "details", "flow", "tensors")]
    for view in views:
        assert name[:14] in report.visit(view).page.text_content("main"), view
        assert report.page.locator("img, [href*=invalid], [*|href*=invalid]").count() == 0, view
    assert "9,223,372,036,854,775,807" in report.visit(f"kernels?kernel={kernel_id}&tab=counters").texts("td")


def test_the_policy_lets_nothing_out(known, report, browser):
    policy = report.write().page.get_attribute("meta[http-equiv=Content-Security-Policy]", "content")
    sources = {source for directive in policy.split(";") for source in directive.split()[1:]}
    assert policy.startswith("default-src 'none'; script-src 'sha256-")
    others = {"'none'", "'wasm-unsafe-eval'", "'unsafe-inline'", "data:"}
    assert {source for source in sources if "sha256-" not in source} == others
    with browser.new_page() as page:
        page.goto(report.page.url)
        imports = """() => Promise.allSettled([
            import("data:text/javascript,0"),
            import(URL.createObjectURL(new Blob(["0"], {type: "text/javascript"}))),
            import("tracedb/units.js"),
        ]).then((all) => all.map((one) => one.status))"""
        assert page.evaluate(imports) == ["rejected", "rejected", "fulfilled"]


def test_a_link_that_makes_no_sense_still_shows_something(known, report):
    report.write()
    for view in ("nowhere", "kernels?kernel=x&sort=y", "passes?compilation=x&pass=-1", "timeline?from=9&to=x&select=_"):
        assert report.visit(view).page.text_content("main")


def test_both_themes_differ(known, report):
    background = "getComputedStyle(document.body).backgroundColor"
    light = report.write().page.evaluate(background)
    assert report.click("header button").page.evaluate(background) != light


def test_the_served_overview_is_the_reports(known, report):
    written = report.write().texts(".finding a p")
    assert report.serve().texts(".finding a p") == written != []
    report.click("header a:text('ask')").page.fill("textarea", "top kernels")
    assert report.press("Enter").check_tables() == 1
    assert report.click("header a:text('runs')").column(".table", "run") == known.runs().column("run")
