"""Times tracedb beside the tools that it replaces, as whole processes."""

import argparse
import os
import platform
import sqlite3
import subprocess
import sys
import tempfile
from importlib import import_module
from pathlib import Path

from tabulate import tabulate

from scripts.benchmarks.measure import Setting

ROOT = Path(__file__).resolve().parents[2]
# Each part is a module of this folder with rows(setting), and has what it is compared with.
PARTS = {
    "viewer": "viz.cli",
    "recording": "VIZ=1 alone",
    "torch_recording": "the program alone",
    "report": "",
    "serve": "a tenth of the events",
    "sqtt": "tinygrad's decoder",
    "kineto": "Perfetto",
    "hta": "Holistic Trace Analysis",
    "csv_tables": "ingest_floor.py",
    "occupancy": "a plain join",
    "growth": "a tenth of the run",
    "long_answer": "reading the rows",
    "nsys": "the first release",
    "ttnn": "the report",
    "scaling": "a tenth of the events",
    "runs": "with one run",
    "sql": "a DuckDB file",
    "explain": "top kernels",
}


def main() -> None:
    data = Path(os.environ.get("TRACEDB_TEST_DATA") or ROOT.parent / "shared" / "data")
    parser = argparse.ArgumentParser(prog="scripts/bench", description=__doc__)
    parser.add_argument("--workload", type=Path, default=ROOT / "examples" / "train.py")
    parser.add_argument("--capture", type=Path, help="a folder in which to keep the capture, and to find it next time")
    parser.add_argument("--rounds", type=int, default=5)
    parser.add_argument("--only", choices=PARTS)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory() as folder:
        captures = arguments.capture or Path(folder, "capture")
        if not arguments.only:
            # A child's peak memory starts at its parent's, so no part may inherit what another built.
            for part in PARTS:
                options = [*sys.argv[1:], f"--capture={captures}", f"--only={part}"]
                subprocess.run([sys.executable, "-m", "scripts.benchmarks", *options], check=True)
            return
        setting = Setting(data, arguments.workload, captures, Path(folder), arguments.rounds)
        rows = import_module(f"scripts.benchmarks.{arguments.only}").rows(setting)
    table = [(*row[:-1], {True: "met", False: "MISSED", None: ""}[row.met]) for row in rows]
    print(tabulate(table, ["work", "tracedb", PARTS[arguments.only], "result", "target", ""], "github"))
    machine = f"{os.cpu_count()} {platform.machine()} cores, Python {platform.python_version()}"
    print(f"\nMedians of {arguments.rounds} rounds on {machine}, SQLite {sqlite3.sqlite_version}.\n", flush=True)


if __name__ == "__main__":
    main()
