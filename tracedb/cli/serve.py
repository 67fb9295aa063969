import getpass
import os
import shlex
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument

from tracedb.cli.options import DatabaseOption, NoBrowserOption, PortOption, ViewsOption
from tracedb.cli.summary import summarise
from tracedb.cli.terminal import note, progress, warn
from tracedb.database import Database

if TYPE_CHECKING:
    from socket import socket

_PATHS = "Traces to ingest first, as one run: files, folders, [user@]host:path, or other.db[:RUN]."


def serve(
    paths: Annotated[list[str] | None, Argument(help=_PATHS)] = None,
    port: PortOption = None,
    no_browser: NoBrowserOption = False,
    views: ViewsOption = None,
    db: DatabaseOption = None,
) -> None:
    """Open the whole database in a browser. The first line of output is the link.

    \b
    Example: tracedb serve
             tracedb serve lab:traces/step.json.gz
    """
    from tracedb.web.server.listening import listen

    with listen(port) as listener:
        run_id = None
        if paths:
            with Database(db) as database, progress() as stage:
                stored = database.ingest(*paths, progress=stage)
            summarise(stored, db)
            run_id = stored.run.id
        serve_until_stopped(listener, db, views, run_id, browser=not no_browser)


def serve_until_stopped(
    listener: "socket", db: Path | None, views: Path | None, run_id: int | None, *, browser: bool
) -> None:
    import webbrowser
    from socket import gethostname

    from tracedb.web.server import listening

    with Database(db, views=views) as database, database._reading():
        for problem in database.catalogue.problems:
            warn(problem)

    def ready(url: str) -> None:
        print(url, flush=True)
        note(f"Serving {database.path}. Anyone on this machine who has the link can read it. Ctrl-C stops.")
        if not _has_display():
            port, host = listener.getsockname()[1], f"{getpass.getuser()}@{gethostname()}"
            tunnel = shlex.join(["ssh", "-L", f"{port}:{listening.ADDRESS}:{port}", "-N", host])
            note(f"There is no display here. On your own computer, run this and then open the link: {tunnel}")
        elif browser:
            # Some browsers return only when they are closed.
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()

    with suppress(KeyboardInterrupt):
        listening.serve(listener, database.path, views, run_id, ready)


def _has_display() -> bool:
    """An editor's remote terminal has none, but sets $BROWSER to a program that opens links where the editor is."""
    if any(map(os.environ.get, ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER"))):
        return True
    return sys.platform == "darwin" and "SSH_CONNECTION" not in os.environ
