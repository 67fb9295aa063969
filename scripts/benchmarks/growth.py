"""Runs every view and command on synthetic runs of two lengths, and lists what grows more than 12 times for 10.

Starting a process takes long enough to hide a small quadratic term, so the instructions that SQLite executes are
compared as well. Unlike times, they are the same on every machine.
"""

import ctypes
import math
import multiprocessing
import os
import resource
import sqlite3
import sys
from collections.abc import Callable
from functools import partial
from itertools import count
from typing import NamedTuple

from scripts.benchmarks.growth_work import LENGTHS, all_work
from scripts.benchmarks.measure import Row, Setting, measure

MOST_GROWTH = 12
_GIVE_UP_AT = 30
_INSTRUCTIONS_PER_TICK = 1000
_FEWEST_TICKS = 100  # fewer are too coarse to compare


class Effort(NamedTuple):
    """Processor time, which is NaN for a failure, and SQLite's instructions in ticks."""

    seconds: float
    ticks: int


def rows(setting: Setting) -> list[Row]:
    start_up = _start_up_seconds()
    os.environ["TRACEDB_CACHE"] = "off"
    shown, growths = [], []
    for run, command, actions in all_work(setting.scratch):
        short = _effort(actions[0], None)
        long = _effort(actions[1], _GIVE_UP_AT * (start_up + short.seconds))
        times = start_up + long.seconds, start_up + short.seconds
        longer, more = times[0] / times[1], long.ticks / max(short.ticks, _FEWEST_TICKS)
        growths.append((longer, more))
        is_linear = longer <= MOST_GROWTH and more <= MOST_GROWTH
        if not is_linear or run in ("steps", "program"):
            result = "failed" if math.isnan(longer) else _growth(longer, more)
            ours, theirs = (f"{seconds:.2f} s" for seconds in times)
            shown.append(Row(f"{command} ({run})", ours, theirs, result, f"{MOST_GROWTH}x", is_linear))
            print(*shown[-1][:4], file=sys.stderr)
    work = f"{len(growths)} views, commands and served parts, at {LENGTHS[1]:,} repeats and at {LENGTHS[0]:,}"
    worst = f"at most {_growth(*map(max, zip(*growths, strict=True)))}"
    return [*shown, Row(work, "", "", worst, f"{MOST_GROWTH}x", all(row.met for row in shown))]


def _start_up_seconds() -> float:
    """The processor time that a command takes before it does anything, which a forked process is spared."""
    before = os.times()
    measure([sys.executable, "-c", "import tracedb.cli, tracedb.database; print()"])
    return sum(os.times()[2:4]) - sum(before[2:4])


def _growth(longer: float, more: float) -> str:
    return f"{longer:.1f}x the time, {more:.1f}x SQLite's instructions"


def _effort(action: Callable[[], object], most_seconds: float | None) -> Effort:
    """What a command takes once Python has started. It is stopped after `most_seconds`."""
    sys.stdout.flush()
    ticks = multiprocessing.RawValue(ctypes.c_int64)
    if not (child := os.fork()):
        status = 2
        try:
            if most_seconds and not math.isnan(most_seconds):
                resource.setrlimit(resource.RLIMIT_CPU, (math.ceil(most_seconds), math.ceil(most_seconds)))
            for stream in (1, 2):
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream)
            _count_instructions(ticks)
            action()
            status = 0
        except SystemExit as exited:
            status = int(exited.code or 0)
        finally:
            os._exit(status)
    _, status, usage = os.wait4(child, 0)
    return Effort(math.nan if os.waitstatus_to_exitcode(status) > 0 else usage.ru_utime + usage.ru_stime, ticks.value)


def _count_instructions(ticks: ctypes.c_int64) -> None:
    """On every connection from now on. A connection has one progress handler, so ours calls tracedb's in turn."""

    class Counting(sqlite3.Connection):
        def set_progress_handler(self, handler: Callable[[], int | None] | None, n: int) -> None:
            calls = count(1)

            def tick() -> int | None:
                ticks.value += 1
                return handler() if handler and next(calls) % math.ceil(n / _INSTRUCTIONS_PER_TICK) == 0 else None

            super().set_progress_handler(tick, _INSTRUCTIONS_PER_TICK)

    sqlite3.connect = partial(sqlite3.connect, factory=Counting)  # type: ignore[assignment]
