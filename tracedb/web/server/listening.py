"""Starting the server on this machine alone, and running it until it is stopped."""

import errno
import logging
import os
import secrets
import socket
import tempfile
from collections.abc import Callable
from pathlib import Path

import uvicorn

from tracedb.errors import TraceDBError
from tracedb.web.server import site
from tracedb.web.server.routes import application

ADDRESS = "127.0.0.1"
USUAL_PORT = 8642


def listen(port: int | None) -> socket.socket:
    """With no port, the usual one if it is free, so that a tunnel and the page's theme outlast a restart."""
    try:
        return socket.create_server((ADDRESS, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None and error.errno == errno.EADDRINUSE:
            return listen(0)
        reason = os.strerror(error.errno or 0).lower()
        raise TraceDBError(f"cannot listen on port {port}: {reason}.", "Choose another with --port.") from None


def serve(
    listener: socket.socket, database: Path, views: Path | None, first_run: int | None, ready: Callable[[str], None]
) -> None:
    """`ready` gets the URL, to which requests can be sent at once."""
    token = secrets.token_urlsafe(24)
    with tempfile.TemporaryDirectory(prefix="tracedb-serve-", ignore_cleanup_errors=True) as scratch:
        app = application(site.Site(database, Path(scratch), views, first_run, site.USUAL_LIMITS), token)
        # No access log, which would have the token.
        config = uvicorn.Config(app, ws="none", access_log=False, log_level="critical", timeout_graceful_shutdown=1)
        ready(f"http://{ADDRESS}:{listener.getsockname()[1]}/?token={token}")
        # Workers start with `python -m`, and must not import from the folder that the user happens to be in.
        os.environ["PYTHONSAFEPATH"] = "1"
        os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # or NumPy gives each worker a thread for each core
        # It would warn of each worker that was killed at the stop, and that ends just after the loop does.
        logging.getLogger("asyncio").setLevel(logging.ERROR)
        uvicorn.Server(config).run([listener])
