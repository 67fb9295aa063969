"""Giving part of a job to a copy of this process. A new interpreter would take as long to start as the work does."""

import gc
import os
import signal
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress


def fork_pays() -> bool:
    return sys.platform == "linux" and len(os.sched_getaffinity(0)) > 1


@contextmanager
def forked(work: Callable[[], None]) -> Iterator[Callable[[], bool]]:
    """Gives a function that waits for the child, and says whether its work was done. If not, the caller must do it.

    A lock that another thread holds at the fork stays held in the child, which then waits forever.
    """
    child, parent, status = None, os.getpid(), 1
    try:
        with suppress(OSError), warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            child = os.fork()
        if child == 0:
            gc.disable()  # it could close the parent's files
            work()
            status = 0
    finally:
        if os.getpid() != parent:
            os._exit(status)

    def succeeded() -> bool:
        nonlocal child
        ending = None
        if child:
            with suppress(ChildProcessError):  # the program ignores SIGCHLD
                ending = os.waitpid(child, 0)[1]
        child = None
        return ending == 0

    try:
        yield succeeded
    finally:
        if child:
            with suppress(ProcessLookupError):
                os.kill(child, signal.SIGKILL)
            succeeded()
