import json
import shlex
from contextlib import ExitStack
from pathlib import Path

import pytest

from scripts.maintenance.browser import LAPTOP, chromium, wait_until_drawn
from tests.support import required_tool
from tests.web.serving import serving


@pytest.fixture(scope="module")
def browser():
    required_tool("chromium")
    with chromium() as opened:
        yield opened


class Report:
    """The page in either form: `write` opens the one-file report, and `serve` the server's page."""

    def __init__(self, page, cli, opened):
        self.page, self._cli, self._opened = page, cli, opened
        self.server, self._url = None, None
        # Parts of messages. They are taken out once the page is closed, since more can come until then.
        self.expected_problems = []

    def write(self, *options):
        done = self._cli("report", "-o", "report.html", *options)
        assert done.status == 0, done.err
        self._url = Path("report.html").resolve().as_uri()
        return self.visit("")

    def serve(self, run=None, against=None):
        """Runs are given by name. The default is the newest."""
        self.server = self.server or self._opened.enter_context(serving())
        ids = {row["run"]: row["run_id"] for row in self.server.json("/api/runs")}
        scope = {"run": ids[run] if run else max(ids.values())} | ({"against": ids[against]} if against else {})
        self._url = self.server.address("/", **scope)
        return self.visit("")

    def open(self, form, run=None, against=None):
        """For a test that takes the `form` fixture, and so runs on both."""
        if form == "served":
            return self.serve(run, against)
        return self.write(*(["--run", run] if run else []), *(["--against", against] if against else []))

    def is_own(self, url):
        return url.endswith("/report.html") or url.startswith(("data:", "blob:", *self._origins()))

    def _origins(self):
        return [f"{self.server.origin}/"] if self.server else []

    def visit(self, view):
        self.page.goto(f"{self._url}#{view}")
        return self.drawn()

    def drawn(self):
        wait_until_drawn(self.page)
        return self

    def click(self, selector):
        self.page.locator(selector).first.click()
        return self.drawn()

    def press(self, key):
        self.page.keyboard.press(key)
        return self.drawn()

    def back(self):
        self.page.go_back()
        return self.drawn()

    def texts(self, selector):
        return self.page.locator(selector).all_text_contents()

    def painted(self):
        return self.page.locator("canvas").evaluate("canvas => canvas.toDataURL()")

    def column(self, scope, name):
        """The raw values, which the cells have as their titles."""
        return [cell.get_attribute("title") for cell in self.page.locator(f"{scope} td[data-column={name}]").all()]

    def check_tables(self):
        """Every table that names its command has that command's numbers, raw and as it spells them."""
        tables = self.page.locator(".table:has(.command)").all()
        for table in tables:
            words = shlex.split(table.locator(".command").text_content())[1:]
            theirs, printed = self._cli(*words, "--format", "json").rows, self._cli(*words).out
            cells = "rows => rows.map(r => [...r.cells].map(c => [c.dataset.column, c.title, c.textContent]))"
            ours = table.locator("tbody tr").evaluate_all(cells)
            assert 0 < len(ours) <= len(theirs)
            for our_row, their_row in zip(ours, theirs, strict=False):
                for column, raw, text in our_row:
                    if isinstance(value := their_row.get(column), int | float):
                        assert json.loads(raw) == value, (words, column)
                        assert not column.endswith(("_ns", "percent")) or text in printed, (words, column)
        return len(tables)


@pytest.fixture(params=["file", "served"])
def form(request):
    return request.param


@pytest.fixture
def small(db, live):
    db.ingest(*live("small.py")[:2], name="small")
    return db


@pytest.fixture
def report(browser, cli):
    """Whatever a test does, the console stays clean and only the file itself or its server is requested."""
    with ExitStack() as opened, browser.new_page(viewport=LAPTOP) as page:
        shown, problems = Report(page, cli, opened), []
        page.set_default_timeout(30_000)
        page.on("console", lambda message: problems.append(message.text))
        page.on("pageerror", lambda error: problems.append(error.stack))
        page.on("dialog", lambda dialog: (problems.append("a dialog"), dialog.dismiss()))
        page.on("request", lambda request: shown.is_own(request.url) or problems.append(request.url))
        yield shown
    assert [one for one in problems if not any(part in one for part in shown.expected_problems)] == []
