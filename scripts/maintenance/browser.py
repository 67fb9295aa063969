"""Opening a report or a server in the system's Chromium, for tests, screenshots and the benchmark."""

import os
import shutil
import subprocess
import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from playwright.sync_api import Browser, Page, ViewportSize, sync_playwright

LAPTOP: ViewportSize = {"width": 1280, "height": 800}


@contextmanager
def chromium() -> Iterator[Browser]:
    program = shutil.which("chromium") or shutil.which("google-chrome")
    # Chromium's sandbox refuses to run as root, which CI containers are.
    with (
        sync_playwright() as driver,
        closing(driver.chromium.launch(executable_path=program, chromium_sandbox=os.getuid() != 0)) as browser,
    ):
        yield browser


@contextmanager
def serving(database: Path) -> Iterator[tuple[str, int]]:
    """The link and the process id of `tracedb serve`."""
    command = [str(Path(sys.executable).with_name("tracedb")), "serve", f"--db={database}", "--port=0", "--no-browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            if not (url := server.stdout and server.stdout.readline().strip()):
                sys.exit(f"{' '.join(command)} printed no link.")
            yield url, server.pid
        finally:
            server.terminate()


def wait_until_drawn(page: Page) -> None:
    """Whatever loads is `aria-busy`. Playwright's `wait_for_function` polls with eval, which the page forbids."""
    two_frames = "new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))"
    page.evaluate(two_frames)  # by which a new link has been noticed
    page.wait_for_selector("body:has(header a):not(:has([aria-busy]))")
    page.evaluate(two_frames)
