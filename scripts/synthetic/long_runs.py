"""Synthetic runs of any length, written straight into a database."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import tracedb
from tracedb.store.schema import RUN_TABLES, Column, Table

# A longer run has no more of these.
_SHARED = {"device", "track", "memory_space", "property", "skip", "rule", "counter"}
_RENAMED = {"kernel": ("name", "symbol", "compute_fingerprint", "code_fingerprint"), "event_name": ("name",)}


def steps(path: Path, count: int, prefix: str) -> Path:
    """Each step has a marker and a kernel of its own, whose names begin with `prefix`."""
    with tracedb.open(path) as db, db.recorder(f"synthetic-{prefix}", synthetic=True) as run:
        for n in range(count):
            run.marker(f"{prefix} step {n}", 1000 * n)
            kernel = run.kernel(f"{prefix}_{n}", source=f"void {prefix}_{n}() {{}}")
            run.launch(kernel, "GPU", 1000 * n + 100, 1000 * n + 200 + n % 700)
    return path


def repeated(seed: Path, path: Path, repeats: int, suffix: str) -> Path:
    """A copy of a database of one run, in which that run goes on for `repeats` times as long.

    Each repeat has its own kernels and names, which end in `suffix` and its number.
    """
    shutil.copy(seed, path)
    with closing(sqlite3.connect(path)) as connection, connection:
        ((length,),) = connection.execute("SELECT coalesce(dur_ns, 0) FROM run")
        tables = [table for table in RUN_TABLES if (table.ids_in(table.key[0]) or table).name not in _SHARED]
        counts: dict[Table | None, int] = {
            table: connection.execute(f'SELECT count(*) FROM "{table.name}"').fetchone()[0]
            for table in tables
            if "id" in table.columns
        }

        def value(table: Table, column: Column) -> str:
            name = f't."{column.name}"'
            if column.name in _RENAMED.get(table.name, ()):
                return f"{name} || '{suffix}' || k"
            step = length if column.instant else counts.get(table.ids_in(column.name), 0)
            step = 1000 if column.name == "number" else step  # a source's own number for an operation or a tensor
            return f"{name} + k * {step}" if step else name

        for table in tables:
            values = ", ".join(value(table, column) for column in table.columns.values())
            connection.execute(
                f"WITH RECURSIVE repeats (k) AS (SELECT 1 UNION ALL SELECT k + 1 FROM repeats WHERE k + 1 < {repeats}) "
                f'INSERT INTO "{table.name}" SELECT {values} FROM repeats CROSS JOIN "{table.name}" t'
            )
        connection.execute("UPDATE run SET dur_ns = dur_ns * ?, digest = ?", (repeats, suffix))
    return path
