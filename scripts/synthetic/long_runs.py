"""Synthetic runs of any length, written straight into a database."""

import shutil
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

import tracedb
from tracedb.store.schema import RUN_TABLES, TABLES, Column, Table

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


def one_name(path: Path, count: int, prefix: str) -> Path:
    """Every kernel is called k. Only the first has a compilation."""
    with tracedb.open(path) as db, db.recorder(f"synthetic-{prefix}", synthetic=True) as run:
        kernels = [run.kernel("k", source=f"void {prefix}_{n}() {{}}") for n in range(count)]
        run.compilation("k", kernel=kernels[0])
        for n, kernel in enumerate(kernels):
            run.launch(kernel, "GPU", 1000 * n, 1000 * n + 200 + n % 700)
    return path


def repeated(seed: Path, path: Path, repeats: int, suffix: str) -> Path:
    """A copy of a database of one run, in which that run goes on for `repeats` times as long.

    Each repeat has its own kernels and names, which end in `suffix` and its number.
    """
    tables = [table for table in RUN_TABLES if (table.ids_in(table.key[0]) or table).name not in _SHARED]
    with _copy_of(seed, path) as connection:
        ((length,),) = connection.execute("SELECT coalesce(dur_ns, 0) FROM run")

        def added(table: Table, column: Column) -> str:
            if column.name in _RENAMED.get(table.name, ()):
                return f"|| '{suffix}' || k"
            if column.name == "number":  # a source's own number for an operation or a tensor
                return "+ k * 1000"
            return f"+ k * {length}" if column.instant else ""

        _repeat_rows(connection, tables, repeats, added)
        connection.execute("UPDATE run SET dur_ns = dur_ns * ?, digest = ?", (repeats, suffix))
    return path


def many_runs(seed: Path, path: Path, count: int) -> Path:
    """A database with this many copies of another's one run. Ingesting each would take several times as long."""

    def added(table: Table, column: Column) -> str:
        return "|| '-' || k" if table.name == "run" and column.name in ("name", "digest") else ""

    with _copy_of(seed, path) as connection:
        _repeat_rows(connection, [TABLES["run"], *RUN_TABLES], count, added)
    return path


@contextmanager
def _copy_of(seed: Path, path: Path) -> Iterator[sqlite3.Connection]:
    shutil.copy(seed, path)
    with closing(sqlite3.connect(path)) as connection, connection:
        connection.execute("PRAGMA cache_size = -50000")
        yield connection


def _repeat_rows(
    connection: sqlite3.Connection, tables: list[Table], repeats: int, added: Callable[[Table, Column], str]
) -> None:
    """Each repeat gets ids of its own in these tables. `added` is SQL to put after another column, for repeat `k`."""
    counts = {table: connection.execute(f'SELECT count(*) FROM "{table.name}"').fetchone()[0] for table in tables}

    def value(table: Table, column: Column) -> str:
        owner = table.ids_in(column.name)
        return f't."{column.name}" ' + (f"+ k * {counts[owner]}" if owner and owner in counts else added(table, column))

    for table in tables:
        values = ", ".join(value(table, column) for column in table.columns.values())
        # Reading from the table itself, SQLite would first write all the new rows to a temporary one.
        connection.execute(f'CREATE TEMP TABLE first AS SELECT * FROM "{table.name}"')
        connection.execute(
            f"WITH RECURSIVE repeats (k) AS (SELECT 1 UNION ALL SELECT k + 1 FROM repeats WHERE k + 1 < {repeats}) "
            f'INSERT INTO "{table.name}" SELECT {values} FROM repeats CROSS JOIN first t'
        )
        connection.execute("DROP TABLE first")
