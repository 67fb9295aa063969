"""Working without Python's cycle collector."""

import atexit
import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def collector_paused() -> Iterator[None]:
    """A trace is millions of objects that all stay alive, and scanning them again and again frees nothing."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def collect_seldom() -> None:
    """A short command then never collects, which would take a fifteenth of its time. A long one still does."""
    gc.set_threshold(100_000)


def skip_collecting_at_exit() -> None:
    """Taking every module apart costs a tenth of a short command. Files must be closed without its help."""
    atexit.unregister(gc.freeze)
    atexit.register(gc.freeze)
