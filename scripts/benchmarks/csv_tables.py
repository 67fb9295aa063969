"""Ingests synthetic CSV files, which repeat real ones, beside a script that only parses a CSV and inserts its rows."""

import sqlite3
import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from pathlib import Path

from scripts.benchmarks.measure import TRACEDB, Cost, Row, Setting, measure, typical
from scripts.synthetic import inputs

FLOOR = Path(__file__).with_name("ingest_floor.py")
_WEIGHTS = {"counter_sample": 1, "metric": 1, "region": 2}
# Each length makes a file of about 54 MB.
TABLES = {
    "rocprof counters": (inputs.rocprof, 300),
    "Nsight Compute details": (inputs.ncu, 90),
    "TT-NN results": (inputs.ttnn_performance, 55),
    "TT-NN device log": (inputs.ttnn_zones, 4800),
}


def rows(setting: Setting) -> list[Row]:
    paths = {name: setting.scratch / f"synthetic-{n}.csv" for n, name in enumerate(TABLES)}
    # A child's peak memory starts at its parent's, so this process must stay small.
    with ProcessPoolExecutor(1) as helper:
        for name, (write, length) in TABLES.items():
            helper.submit(write, setting.data, paths[name], length).result()
    floors: list[Cost] = []
    costs: dict[str, list[Cost]] = {name: [] for name in TABLES}
    for _ in range(setting.rounds):
        floors.append(measure([sys.executable, str(FLOOR), str(paths["rocprof counters"])]))
        for name, path in paths.items():
            path.with_suffix(".db").unlink(missing_ok=True)
            costs[name].append(measure([TRACEDB, "ingest", str(path), f"--db={path.with_suffix('.db')}"]))

    floor, found, reference = typical(floors), [], paths["rocprof counters"]
    for name, path in paths.items():
        cost, values = typical(costs[name]), _values_in(path.with_suffix(".db"))
        work = f"{name}, {path.stat().st_size / 1e6:.0f} MB, {values:,} values"
        # The floor reads only rocprof's table. The others are as large, with more values or fewer.
        longer = cost.seconds / floor.seconds
        ratio = longer * _values_in(reference.with_suffix(".db")) / values
        result = f"{longer:.1f}x as long" + ("" if path == reference else f", {ratio:.1f}x for each value")
        found.append(Row(work, str(cost), str(floor), result, "3x", ratio <= 3))
    return found


def _values_in(db: Path) -> int:
    """Counts, metrics, the starts and ends of zones, and the rows that were read only to be skipped."""
    with closing(sqlite3.connect(db)) as connection:
        counts = [connection.execute(f"SELECT count(*) FROM {table}").fetchone()[0] for table in _WEIGHTS]
        (skipped,) = connection.execute("SELECT total(count) FROM skip").fetchone()
    return int(skipped) + sum(count * weight for count, weight in zip(counts, _WEIGHTS.values(), strict=True))
