"""Opens `tracedb serve` in Chromium on a synthetic run of 5 million events, and on one of a tenth of that.

Each round has a new server, so that no answer is kept from the last.
"""

import multiprocessing
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from playwright.sync_api import Browser, Page

from scripts.benchmarks.measure import Row, Setting
from scripts.benchmarks.synthetic_job import write_job
from scripts.maintenance.browser import LAPTOP, chromium, serving, wait_until_drawn

EVENTS = 5_000_000
# From the whole run down to a few microseconds, halving each time.
_ZOOMS = 22
_TARGETS = {
    "open the runs": 1.0,
    "open the overview, without findings and totals": 1.0,
    "open the timeline": 1.0,
    "slowest pan or zoom": 0.2,
    "memory of all the server's processes": 300,
}
# Until the new window is fetched and painted.
_TIMED_ACTION = """async (action) => {
    const frame = () => new Promise(requestAnimationFrame), tracks = document.querySelector(".tracks");
    const press = () => document.body.dispatchEvent(new KeyboardEvent("keydown", { key: action, bubbles: true }));
    const began = performance.now();
    if (action === "zoom") tracks.querySelector("button").click();
    else press(), press();
    do await frame(); while (tracks.hasAttribute("aria-busy"));
    await new Promise((painted) => setTimeout(painted));
    return (performance.now() - began) / 1000;
}"""


def rows(setting: Setting) -> list[Row]:
    with chromium() as browser:
        large, small = (
            _medians(browser, _database(setting, events), setting.rounds) for events in (EVENTS, EVENTS // 10)
        )
    found = []
    for work, value in large.items():
        spell = ("{:.0f} MB" if "memory" in work else "{:.2f} s").format
        target = _TARGETS.get(work)
        result = (f"{value / small[work]:.1f}x", spell(target) if target else "", value < target if target else None)
        found.append(Row(f"{work} (synthetic)", spell(value), spell(small[work]), *result))
    return found


def _database(setting: Setting, events: int) -> Path:
    path = setting.captures / f"synthetic-{events}.db"
    if not path.exists():
        setting.captures.mkdir(parents=True, exist_ok=True)
        draft = path.with_suffix(".draft")
        draft.unlink(missing_ok=True)
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as builder:
            builder.submit(write_job, draft, events).result()
        draft.rename(path)
    return path


def _medians(browser: Browser, database: Path, rounds: int) -> dict[str, float]:
    values = defaultdict(list)
    for _ in range(rounds):
        for work, value in _round(browser, database):
            values[work].append(value)
    return {work: median(own) for work, own in values.items()}


def _round(browser: Browser, database: Path) -> Iterator[tuple[str, float]]:
    began = time.perf_counter()
    with serving(database) as (url, pid):
        with _opened(browser, f"{url}#runs"):
            yield "from the command to the runs", time.perf_counter() - began
        with _opened(browser, f"{url}#runs") as (_, seconds):
            yield "open the runs", seconds
        with _opened(browser, f"{url}#timeline") as (page, seconds):
            yield "open the timeline", seconds
            moves = _moves(page)
            yield "median pan or zoom", median(moves)
            yield "slowest pan or zoom", max(moves)
            began = time.perf_counter()
            page.click("text=Select all")
            _wait(page)
            yield "figures of the whole run", time.perf_counter() - began
        with browser.new_page(viewport=LAPTOP) as page:
            began = time.perf_counter()
            page.goto(f"{url}#overview")
            page.wait_for_selector("main[data-section=overview]:not([aria-busy])")
            yield "open the overview, without findings and totals", time.perf_counter() - began
            _wait(page)
            yield "the whole overview", time.perf_counter() - began
        yield "memory of all the server's processes", _peak_mb(pid)


def _moves(page: Page) -> list[float]:
    """At each zoom, two fifths of a screen to one side: at the devices on the way in, and then again at the hosts."""
    seconds = []
    for scrolled in (0, 10**6):
        page.evaluate("top => document.querySelector('.pane').scrollTop = top", scrolled)
        page.click("button:text-is('Whole')")
        wait_until_drawn(page)
        for level in range(_ZOOMS):
            seconds += [page.evaluate(_TIMED_ACTION, action) for action in ("zoom", "ad"[level % 2])]
    return seconds


@contextmanager
def _opened(browser: Browser, url: str) -> Iterator[tuple[Page, float]]:
    with browser.new_page(viewport=LAPTOP) as page:
        began = time.perf_counter()
        page.goto(url)
        _wait(page)
        yield page, time.perf_counter() - began


def _wait(page: Page) -> None:
    page.set_default_timeout(600_000)
    wait_until_drawn(page)
    if errors := page.evaluate("[...document.querySelectorAll('.error:not([hidden])')].map(one => one.textContent)"):
        sys.exit(f"the page failed: {errors}")


def _peak_mb(pid: int) -> float:
    """The sum of each process's own peak, which counts shared libraries again in each. It needs Linux."""
    process = Path("/proc", str(pid))
    (peak,) = (line.split()[1] for line in (process / "status").read_text().splitlines() if line.startswith("VmHWM"))
    children = [child for task in process.glob("task/*/children") for child in task.read_text().split()]
    return int(peak) * 1024 / 1e6 + sum(_peak_mb(int(child)) for child in children)
