"""Keeping the interpreter out of the way: its cycle collector, and its lock between threads."""

import atexit
import gc
import sys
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


@contextmanager
def short_thread_turns() -> Iterator[None]:
    """A thread that works in SQLite needs the interpreter briefly and often, and would wait up to 5 ms each time."""
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-4)
    try:
        yield
    finally:
        sys.setswitchinterval(usual)


def skip_collecting_at_exit() -> None:
    """Taking every module apart costs a tenth of a short command. Files must be closed without its help."""
    atexit.unregister(gc.freeze)
    atexit.register(gc.freeze)
