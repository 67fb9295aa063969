"""Saves the text of a recorded program's own modules. The program says which, so no path from a trace is opened."""

from __future__ import annotations

import atexit
import contextlib
import json
import os
import sys
import time
import tokenize

_MOST_FILE_BYTES = 1_000_000
_MOST_BYTES = 50_000_000
_INSTALLED = {"site-packages", "dist-packages"}


def install(folder: str) -> None:
    # Python has forgotten the script's path by the time it exits.
    atexit.register(_save, folder, _loaded_files(), time.time())


def _loaded_files() -> dict[str, None]:
    """The script first. Asking a lazy module for an attribute in the usual way would import it."""
    files: dict[str, None] = {}
    for module in (sys.modules.get("__main__"), *list(sys.modules.values())):
        with contextlib.suppress(AttributeError, KeyError):
            file = object.__getattribute__(module, "__dict__")["__file__"]
            if isinstance(file, str) and file.endswith(".py"):
                files[file] = None
    return files


def _save(folder: str, earlier: dict[str, None], began: float) -> None:
    standard_library, texts, size = os.path.dirname(os.__file__) + os.sep, {}, 0
    for file in {**earlier, **_loaded_files()}:
        if file.startswith(standard_library) or not _INSTALLED.isdisjoint(file.split(os.sep)):
            continue
        with contextlib.suppress(OSError, SyntaxError, ValueError):
            status = os.stat(file)
            # A file that was edited meanwhile no longer has the lines that ran.
            if status.st_mtime <= began and status.st_size <= min(_MOST_FILE_BYTES, _MOST_BYTES - size):
                with tokenize.open(file) as opened:
                    texts[os.path.abspath(file)] = opened.read()
                size += status.st_size
    with contextlib.suppress(OSError), open(os.path.join(folder, f"{os.getpid()}.sources"), "w") as saved:
        saved.write(json.dumps(texts))
