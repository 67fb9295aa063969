"""Times `query events` into a pipe on a synthetic PyTorch trace of 133 MB, beside SQLite just reading those rows."""

import sys
from concurrent.futures import ProcessPoolExecutor

from scripts.benchmarks.measure import TRACEDB, Row, Setting, ingest_cost, measure, typical
from scripts.synthetic import inputs

STEPS = 175
FORMATS = ("table", "csv", "jsonl")
MOST_MB = 100
_READING = "import sqlite3, sys; print(sum(1 for _ in sqlite3.connect(sys.argv[1]).execute('SELECT * FROM events')))"
_INTO_A_PIPE = ["bash", "-o", "pipefail", "-c", '"$@" | wc -l', "-"]


def rows(setting: Setting) -> list[Row]:
    db = setting.scratch / "bench.db"
    # A child's peak memory starts at its parent's, so this process must stay small.
    with ProcessPoolExecutor(1) as helper:
        trace = helper.submit(inputs.kineto, setting.data, setting.scratch / "synthetic", STEPS).result()
    ingest_cost([trace], db, 1)
    commands = [[*_INTO_A_PIPE, TRACEDB, "query", "events", f"--format={name}", f"--db={db}"] for name in FORMATS]
    commands.append([sys.executable, "-c", _READING, str(db)])
    turns = [list(map(measure, commands)) for _ in range(setting.rounds)]
    *costs, floor = (typical(list(column)) for column in zip(*turns, strict=True))
    return [
        Row(
            f"query events into a pipe as {name}, {trace.stat().st_size / 1e6:.0f} MB (synthetic)",
            str(cost),
            str(floor),
            f"{cost.seconds / floor.seconds:.1f}x as long",
            f"{MOST_MB} MB",
            cost.peak_mb <= MOST_MB,
        )
        for name, cost in zip(FORMATS, costs, strict=True)
    ]
