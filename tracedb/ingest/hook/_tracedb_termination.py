"""Lets a recorded program write its capture when it is terminated. By default, Python skips its exit handlers then."""

from __future__ import annotations

import atexit
import contextlib
import fcntl
import os
import signal
import sys
import threading

# How long the program may take to unwind before its exit handlers are run for it.
_UNWINDING_SECONDS = 3
_stopping = threading.Event()
_in_exit_handlers = threading.Event()


def install(folder: str) -> None:
    # The lock tells `record` that this process still runs. It goes with the process.
    with contextlib.suppress(OSError):
        marker = os.open(os.path.join(folder, f"{os.getpid()}.running"), os.O_CREAT | os.O_WRONLY, 0o600)
        fcntl.lockf(marker, fcntl.LOCK_EX)
    if threading.current_thread() is not threading.main_thread():
        return
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is signal.SIG_DFL:
            signal.signal(number, _unwind)
    os.register_at_fork(after_in_child=_restore_defaults)
    # This is the one place from which code runs before every exit handler.
    getattr(threading, "_register_atexit", atexit.register)(_begin_exit)


def _restore_defaults() -> None:
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) is _unwind:
            signal.signal(number, signal.SIG_DFL)


def _unwind(number: int, _: object) -> None:
    multiprocessing = sys.modules.get("multiprocessing")
    process = multiprocessing and multiprocessing.current_process()
    # SIGTERM is how a pool ends its workers. One that was spawned is no daemon until it has started.
    if process and (process.daemon or getattr(process, "_inheriting", False)):
        _restore_defaults()
        signal.raise_signal(number)
    # A signal to the process group arrives twice, since `record` passes its own on.
    if not _stopping.is_set():
        _watch(number)
        raise SystemExit(128 + number)


def _begin_exit() -> None:
    """From here on a signal would only cut the capture off, whichever handler the program has for it."""
    atexit.register(_in_exit_handlers.set)
    for number in (signal.SIGTERM, signal.SIGHUP):
        if callable(signal.getsignal(number)):
            signal.signal(number, lambda number, _: _watch(number))


def _watch(number: int) -> None:
    """The program must still end if it catches SystemExit, or waits for a thread."""

    def finish() -> None:
        if not _in_exit_handlers.wait(_UNWINDING_SECONDS):
            atexit._run_exitfuncs()
            os._exit(128 + number)

    if not _stopping.is_set():
        _stopping.set()
        with contextlib.suppress(RuntimeError):  # no thread can start while Python shuts down
            threading.Thread(target=finish, daemon=True).start()
