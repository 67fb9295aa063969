"""Runs every view and command on synthetic runs of two lengths, and lists what grows more than 12 times for 10.

Most of the runs are those on which the tests know each view's rows, so no view is left out. Each is repeated end to
end, with kernels and names of its own in every repeat. One more has a kernel and a marker of its own in each step.

Starting a process takes long enough to hide a small quadratic term, so the instructions that SQLite executes are
compared as well. Unlike times, they are the same on every machine.
"""

import ctypes
import math
import multiprocessing
import os
import resource
import shlex
import sqlite3
import sys
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from importlib import import_module
from itertools import count
from pathlib import Path
from typing import Any, NamedTuple

import tracedb
from scripts.benchmarks.measure import Row, Setting, measure
from scripts.synthetic.long_runs import repeated, steps
from tracedb import cli
from tracedb.query.catalogue import Catalogue

REPEATS = int(os.environ.get("TRACEDB_GROWTH_REPEATS", "1000"))
LENGTHS = (REPEATS, 10 * REPEATS)
MOST_GROWTH = 12
_GIVE_UP_AT = 30
_INSTRUCTIONS_PER_TICK = 1000
_FEWEST_TICKS = 100  # fewer are too coarse to compare

# What these do depends on what the run holds. The Parquet export works out every view on DuckDB.
ON_EVERY_RUN = ("explain", "export --to parquet -o {output}")
ON_STEPS = ("query steps", "query 'top kernels'", "diff {other} latest", "diff latest latest", "explain")
ON_THE_KNOWN_RUN = (
    "runs",
    "schema",
    "query --list --run latest",
    "query timeline --between step#3",
    "query 'top kernels' --between step#3 --launched",
    "query matmul_a_5 launches",
    "query matmul_a_5 history",
    "query gemm time",
    "explain matmul_a_5",
    "explain --against {other}",
    "show matmul_a_5",
    "show matmul_a_5 source",
    "blame matmul_a_5 ADD",
    "diff {other} latest",
    "diff latest latest",
    "report -o {output}.html",
    "export --to perfetto -o {output}.pftrace",
    "export --to duckdb -o {output}.duckdb",
    "sql 'SUMMARIZE launches'",
    "sql 'SELECT * FROM kernel_stats' --engine sqlite",
    "ingest {other}",
    "rename latest renamed",
    "prune --keep 1",
    "rm latest",
)
# `record` is a program and an ingest, which the part `scaling` has. `bisect` adds a diff. `serve` has its own part.
ELSEWHERE = ("record", "bisect", "serve")


class Effort(NamedTuple):
    """Processor time, which is NaN for a failure, and SQLite's instructions in ticks."""

    seconds: float
    ticks: int


def rows(setting: Setting) -> list[Row]:
    subject_of = import_module("tests.query.known").SUBJECT_OF
    covered = {*subject_of, *ELSEWHERE, *(command.split()[0] for command in (*ON_EVERY_RUN, *ON_THE_KNOWN_RUN))}
    if missing := {*cli.COMMANDS, *Catalogue(built_in_only=True).views} - covered:
        sys.exit(f"The benchmark does not run {', '.join(sorted(missing))}.")
    start_up = _start_up_seconds()
    os.environ["TRACEDB_CACHE"] = "off"
    shown, growths = [], []
    for run, command, lines in _work(setting.scratch):
        short = _effort(lines[0], None)
        long = _effort(lines[1], _GIVE_UP_AT * (start_up + short.seconds))
        times = start_up + long.seconds, start_up + short.seconds
        longer, more = times[0] / times[1], long.ticks / max(short.ticks, _FEWEST_TICKS)
        growths.append((longer, more))
        is_linear = longer <= MOST_GROWTH and more <= MOST_GROWTH
        if not is_linear or run == "steps":
            result = "failed" if math.isnan(longer) else _growth(longer, more)
            ours, theirs = (f"{seconds:.2f} s" for seconds in times)
            shown.append(Row(f"{command} ({run})", ours, theirs, result, f"{MOST_GROWTH}x", is_linear))
            print(*shown[-1][:4], file=sys.stderr)
    work = f"{len(growths)} views and commands, at {LENGTHS[1]:,} repeats and at {LENGTHS[0]:,}"
    worst = f"at most {_growth(*map(max, zip(*growths, strict=True)))}"
    return [*shown, Row(work, "", "", worst, f"{MOST_GROWTH}x", all(row.met for row in shown))]


def _start_up_seconds() -> float:
    """The processor time that a command takes before it does anything, which a forked process is spared."""
    before = os.times()
    measure([sys.executable, "-c", "import tracedb.cli, tracedb.database; print()"])
    return sum(os.times()[2:4]) - sum(before[2:4])


def _growth(longer: float, more: float) -> str:
    return f"{longer:.1f}x the time, {more:.1f}x SQLite's instructions"


def _work(scratch: Path) -> Iterator[tuple[str, str, list[list[str]]]]:
    """Each run's name and command, with the command line for the short run and for the long one."""

    def on(run: str, commands: Sequence[str], write: Callable[[Path, int, str], Path]) -> Iterator[Any]:
        places = []
        for length in LENGTHS:
            path, other = (scratch / f"{run}-{length}-{side}.db" for side in ("ours", "other"))
            write(path, length, "_")
            if any("{other}" in command for command in commands):
                write(other, length, "_other_")
            places.append({"db": path, "other": other, "output": path.with_suffix("")})
        for command in commands:
            words = shlex.split(command if command == "schema" else f"{command} --db={{db}}")
            lines = [[word.format(**place) for word in words] for place in places]
            yield run, command.format(other="other.db", output="out"), lines

    yield from on("steps", ON_STEPS, steps)
    subjects = import_module("tests.query.known").SUBJECTS
    own = [subject for subject in subjects if hasattr(subject, "write_run")]
    for subject in own:
        name = subject.__name__.rpartition(".")[2]
        with tracedb.open(seed := scratch / f"{name}.db") as db, db.recorder("synthetic") as run:
            subject.write_run(run)
        yield from on(name, [*_queries([subject]), *ON_EVERY_RUN], partial(repeated, seed))
    with tracedb.open(seed := scratch / "known.db") as db:
        import_module("tests.synthetic").write_known_run(db)
    views = _queries([subject for subject in subjects if subject not in own])
    yield from on("known", [*views, *ON_EVERY_RUN, *ON_THE_KNOWN_RUN], partial(repeated, seed))


def _queries(subjects: Sequence[Any]) -> list[str]:
    return [f"query {view} --format=csv" for subject in subjects for view in subject.ROWS]


def _effort(arguments: list[str], most_seconds: float | None) -> Effort:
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
            sys.argv = ["tracedb", *arguments]
            cli.main()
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
