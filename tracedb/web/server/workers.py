"""Running jobs in worker processes, which can be killed: for a time limit, a cancel, or a writer that is waiting.

Threads would not do. SQLite's locks belong to the process, so overlapping reads in one could starve a writer.
"""

import asyncio
import signal
import sys
import traceback
from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path
from types import ModuleType
from typing import NoReturn, TypeVar

import anyio
import anyio.to_process

from tracedb.errors import TraceDBError
from tracedb.store.file import is_being_written
from tracedb.web.server.errors import LimitError

_LOOK_SECONDS = 0.05
# A job that is nearly done is left to finish, and its process is kept.
GRACE_SECONDS = 0.3

_Result = TypeVar("_Result")


class Workers:
    """At most `count` jobs at once, each for at most `seconds`. `advice` is for one that takes longer."""

    def __init__(self, database: Path, count: int, seconds: float, advice: str) -> None:
        self._database, self._seconds, self._advice = database, seconds, advice
        self._turns = anyio.CapacityLimiter(count)
        self._processes = anyio.CapacityLimiter(count)

    async def run(self, job: Callable[[], _Result]) -> _Result:
        """A job that keeps a writer waiting is stopped, and starts again when the write is done."""
        left = self._seconds
        async with self._turns:
            while left > 0:
                while is_being_written(self._database):
                    await anyio.sleep(_LOOK_SECONDS)
                began = anyio.current_time()
                with anyio.move_on_after(left), suppress(_GaveWayError):
                    return await first_of(lambda: self._in_process(job), self._give_way)
                left -= anyio.current_time() - began
        raise LimitError(f"this was stopped after {self._seconds:g} s.", self._advice)

    async def _in_process(self, job: Callable[[], _Result]) -> _Result:
        try:
            return await anyio.to_process.run_sync(
                _guarded, job, self._seconds, cancellable=True, limiter=self._processes
            )
        except anyio.BrokenWorkerProcess:
            raise TraceDBError("the process that worked on this ended, perhaps for lack of memory.") from None

    async def _give_way(self) -> NoReturn:
        free_at = anyio.current_time()
        while anyio.current_time() - free_at < GRACE_SECONDS:
            await anyio.sleep(_LOOK_SECONDS)
            if not is_being_written(self._database):
                free_at = anyio.current_time()
        raise _GaveWayError


class _GaveWayError(Exception):
    pass


async def first_of(*tasks: Callable[[], Awaitable[_Result]]) -> _Result:
    """What the first task to end returns or raises. The others are cancelled."""
    started = [asyncio.ensure_future(task()) for task in tasks]
    try:
        await asyncio.wait(started, return_when=asyncio.FIRST_COMPLETED)
        return next(one for one in started if one.done()).result()
    finally:
        for one in started:
            one.cancel()
        with anyio.CancelScope(shield=True):
            await asyncio.gather(*started, return_exceptions=True)


def _guarded(job: Callable[[], _Result], seconds: float) -> _Result:
    # Ctrl-C is the server's to handle. The alarm ends a job whose server was killed, and with it the job's lock.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.alarm(int(seconds) + 5)
    sys.modules.setdefault("__main__", ModuleType("__main__"))  # DuckDB needs one, and `python -c` leaves none
    try:
        return job()
    except TraceDBError:
        raise
    except Exception:
        raise RuntimeError(traceback.format_exc()) from None  # a traceback does not pass between processes
    finally:
        signal.alarm(0)
