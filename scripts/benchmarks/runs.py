"""Asks about one run in a file of its own, and in a file with three hundred copies of it."""

import os
import shutil
import sqlite3
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

from scripts.benchmarks.measure import TRACEDB, Cost, Row, Setting, ingest_cost, measure, typical
from scripts.benchmarks.viewer import QUESTIONS, capture
from scripts.synthetic.long_runs import many_runs

RUNS = 300
ASKED = ("top kernels", "a kernel's passes", "one marker interval", "show: a pass's diff", "blame: in the schedule")
ABOUT_THE_NEWEST = (
    "SELECT kernel, median(dur_ns) FROM launches WHERE run_id = (SELECT max(run_id) FROM runs) GROUP BY ALL"
)


def rows(setting: Setting) -> list[Row]:
    one, many = setting.scratch / "one.db", setting.scratch / "many.db"
    ingest_cost(list(capture(setting.captures, setting.workload)), one, 1)
    # A child's peak memory starts at its parent's, so this process must stay small.
    with ProcessPoolExecutor(1) as helper:
        helper.submit(many_runs, one, many, RUNS).result()

    found = []
    for name in ASKED:
        command = [TRACEDB, *QUESTIONS[name][0]]
        turns = [[measure([*command, f"--db={db}"]) for db in (many, one)] for _ in range(3 * setting.rounds)]
        among, alone = (typical(list(costs)) for costs in zip(*turns, strict=True))
        longer = among.seconds / alone.seconds
        found.append(Row(f"{name}, {RUNS} runs", str(among), str(alone), f"{longer:.2f}x", "1.3x", longer <= 1.3))

    cache = setting.scratch / "cache"
    os.environ["TRACEDB_CACHE"] = str(cache)

    def first_sql(db: Path, *, after_ingest: int | None = None) -> Cost:
        if after_ingest is None:
            shutil.rmtree(cache, ignore_errors=True)
        else:
            _add_copy(one, db, after_ingest)
        return measure([TRACEDB, "sql", ABOUT_THE_NEWEST, f"--db={db}"])

    turns = [[first_sql(one), first_sql(many), first_sql(many, after_ingest=RUNS + n)] for n in range(setting.rounds)]
    alone, *others = (typical(list(costs)) for costs in zip(*turns, strict=True))
    for when, among in zip((f"{RUNS} runs", "after an ingest"), others, strict=True):
        longer = among.seconds / alone.seconds
        found.append(Row(f"the first sql, {when}", str(among), str(alone), f"{longer:.2f}x", "1.5x", longer <= 1.5))
    return found


def _add_copy(one: Path, many: Path, n: int) -> None:
    with closing(sqlite3.connect(one)) as connection, connection:
        connection.execute("UPDATE run SET digest = ?", [f"copy {n}"])  # or it would be known as a repeat
    measure([TRACEDB, "ingest", f"{one}:latest", f"--name=copy-{n}", f"--db={many}"])
