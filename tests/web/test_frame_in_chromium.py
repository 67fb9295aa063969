import pytest

from tracedb import Estimates, Event, Head, Level, Lifetime, Operation, Rewrite, Tensor, TextChange

pytestmark = pytest.mark.full


def test_text_from_a_trace_stays_text_everywhere(db, report, form):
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
    report.open(form, against="synthetic-before")
    kernel_id, compilation_id = db.query("compilations")[0]["kernel_id"], db.query("compilations")[0]["compilation_id"]
    views = ["overview", "diff", "diff?pair=0", "timeline", "kernels", f"kernels?kernel={kernel_id}"]
    views += [f"passes?compilation={compilation_id}&tab={tab}" for tab in ("ir", "graph", "rules")]
    views += [f"memory?tab={tab}" for tab in ("use", "operations", "details", "flow", "tensors")]
    for view in views:
        assert name[:14] in report.visit(view).page.text_content("main"), view
        assert report.page.locator("img, [href^=http], [*|href^=http]").count() == 0, view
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


def test_a_link_that_makes_no_sense_still_shows_something(known, report, form):
    report.open(form)
    for view in ("nowhere", "kernels?kernel=x&sort=y", "passes?compilation=x&pass=-1", "timeline?from=9&to=x&select=_"):
        assert report.visit(view).page.text_content("main")
    report.expected_problems.append("status of 40")


def test_the_theme_outlasts_a_reload(known, report, form):
    background = "getComputedStyle(document.body).backgroundColor"
    light = report.open(form).page.evaluate(background)
    dark = report.click("header button").page.evaluate(background)
    report.page.reload()
    assert report.drawn().page.evaluate(background) == dark != light


def test_back_and_the_tab_return_to_the_order_the_search_and_the_scroll(db, report, form):
    with db.recorder(synthetic=True) as run:
        for n in range(300):
            run.launch(run.kernel(f"{'odd' if n % 2 else 'even'}_{n:03}"), "GPU", 1000 * n, 1000 * n + n + 1)
    page = report.open(form).visit("kernels").click("th[data-column=kernel] button").page
    page.fill("input[type=search]", "odd")
    page.click("text=Show more")
    page.locator("td[data-column=kernel] a").nth(120).scroll_into_view_if_needed()

    def place():
        scrolled = page.evaluate("document.querySelector('main').scrollTop")
        return page.input_value("input[type=search]"), report.column(".table", "kernel"), scrolled

    before = place()
    assert before[1] == [f"odd_{n:03}" for n in range(1, 300, 2)] and before[2] > 2000
    for leave in (report.back, lambda: report.click("header a:text('kernels')"), lambda: report.click("main h1 a")):
        page.locator("td[data-column=kernel] a").nth(120).click()
        assert "odd_241" in report.drawn().texts("h1")[0]
        leave()
        assert place() == before


def test_long_names_stay_different_and_no_number_is_cut(db, report):
    names = [f"{'a' * 90}_{one}_{'b' * 90}_{two}_{'c' * 90}" for one in ("f16", "f32") for two in (128, 256)]
    with db.recorder(synthetic=True) as run:
        for n, name in enumerate(names):
            run.launch(run.kernel(name), "GPU", 0, 123_456_789 + n)
    report.write()
    cut = """all => all.filter((cell) => {
        const own = cell.getBoundingClientRect(), edge = cell.closest(".scroll").getBoundingClientRect().right;
        return own.left < edge - 1 && own.right > edge + 1;
    }).map((cell) => cell.textContent)"""
    for width in (1280, 600):
        report.page.set_viewport_size({"width": width, "height": 800})
        for view in ("overview", "kernels"):
            assert len(set(report.visit(view).texts("td[data-column=kernel]"))) == 4
            assert report.page.locator("td").evaluate_all(cut) == []
