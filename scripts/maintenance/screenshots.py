"""Makes the README's pictures from the examples. Usage: .venv/bin/python -m scripts.maintenance.screenshots"""

import shutil
import sys
import tempfile
from contextlib import chdir
from pathlib import Path

from playwright.sync_api import Page

import tracedb
from scripts.maintenance.browser import LAPTOP, chromium, serving, wait_until_drawn

ROOT = Path(__file__).resolve().parents[2]
# The temporary folder's name would only distract.
_WITHOUT_FOLDER = """(folder) => {
    const texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
    while (texts.nextNode()) texts.currentNode.data = texts.currentNode.data.replaceAll(folder, "");
}"""


def main() -> None:
    with tempfile.TemporaryDirectory(prefix="demo-") as scratch, chdir(scratch), tracedb.open("trace.db") as db:
        shutil.copy(ROOT / "examples" / "nearest.py", ".")
        db.record(["env", "DEV=CPU", sys.executable, "nearest.py"], name="nearest")
        step = db.query("steps")[10]
        start, end = step["start_ns"], step["start_ns"] + step["dur_ns"]
        kernel_id, kernel = (db.query("top kernels")[0][column] for column in ("kernel_id", "kernel"))
        (expander,) = [row["seq"] for row in db.passes(kernel) if row["pass"] == "expander"]
        margin = 2 * (end - start)
        with serving(Path("trace.db")) as (url, _), chromium() as browser:
            page = browser.new_page(viewport=LAPTOP)
            _shoot(page, url, "overview", "")
            _shoot(page, url, "source", "")
            window = f"?from={start - margin}&to={end + margin}&select={start}_{end}"
            _shoot(page, url, "timeline", window, dark=True)
            _shoot(page, url, "passes", f"?kernel={kernel_id}&hide=1&pass={expander}", dark=True)


def _shoot(page: Page, url: str, section: str, parameters: str, *, dark: bool = False) -> None:
    page.emulate_media(color_scheme="dark" if dark else "light")
    page.goto("about:blank")
    page.goto(f"{url}#{section}{parameters}")
    wait_until_drawn(page)
    page.evaluate(_WITHOUT_FOLDER, f"{Path.cwd()}/")
    page.screenshot(path=ROOT / "docs" / "images" / f"{section}.png")


if __name__ == "__main__":
    main()
