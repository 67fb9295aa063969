"""Keeping DuckDB's copies of large tables between processes.

Runs never change, so a copy holds some columns of one table for a few neighbouring runs, and outlives changes to other
runs. All that is known of a file is in its name, which it gets once it is whole. So any file can be deleted, and any
process killed, at any time.
"""

import hashlib
import os
import sqlite3
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from itertools import groupby
from pathlib import Path

import duckdb

from tracedb.query.duckdb_copy import write_parquet
from tracedb.query.run_tables import owner_of, rows_of_runs
from tracedb.store.file import REVISIONS, identity
from tracedb.store.schema import RUN_TABLES, Table

FEWEST_ROWS = 20_000  # fewer are copied sooner than a file is written
_RUNS_PER_FILE = 16  # removing a run costs its neighbours' copies, but a file for each would be slow to read
_OURS, _HOUR, _WEEK = "[0-9a-f]" * 16, 3600, 7 * 24 * 3600
# How long these stay after their last use: a killed process's drafts, copies, their folder, the first release's copies.
_KEPT_SECONDS = {
    f"{_OURS}/*/*": _HOUR,
    f"{_OURS}/*": _WEEK,
    _OURS: _WEEK,
    f"{_OURS}-{_OURS}-*.duckdb": _WEEK,
}


class Cache:
    """`folder` is the database's own in $TRACEDB_CACHE, else in the user's cache folder."""

    def __init__(self, source: sqlite3.Connection, database: Path) -> None:
        users = Path(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")) / "tracedb"
        chosen = os.environ.get("TRACEDB_CACHE")
        self.is_on = chosen != "off"
        self.folder = Path(chosen or users).expanduser().absolute() / _digest(database.resolve())
        self._source, self._database, self._identity = source, database, identity(database)

    def files(
        self, table: Table, columns: set[str], run_ids: Collection[int], progress: Callable[[str], None]
    ) -> tuple[list[Path], set[int]]:
        """Files with at least these columns of some of these runs, and the runs that the caller is left to copy.

        The caller holds a snapshot of the database.
        """
        found, missing, narrower = dict[int, Path](), set(run_ids), {}
        # In WAL mode, which another program can choose, an edit would go unnoticed.
        is_followed = identity(self._database) == self._identity and not os.path.exists(f"{self._database}-wal")
        if not (self.is_on and is_followed and table in RUN_TABLES):
            return [], missing
        # The id of a run's first row tells it from a copy of itself that was stored after other runs.
        first_row = f'SELECT id FROM main."{owner_of(table).name}" WHERE run_id = r.id LIMIT 1'
        listed = self._source.execute(f"SELECT id, digest, created_at, ({first_row}) FROM main.run r ORDER BY id")
        runs = {run[0]: run for run in listed}
        with suppress(OSError, duckdb.IOException):  # a full or read-only folder costs only time
            for path, ids, held in self._copies(table, runs):
                if not columns <= held:
                    narrower[tuple(ids)] = path, held
                elif missing.issuperset(ids):
                    os.utime(path)
                    found[ids[0]] = path
                    missing.difference_update(ids)
            if missing and self._is_large(table, missing):
                progress(f"copying {table.name} for DuckDB, once")
                self._make_folder()
                for ids in _stretches(runs, missing):
                    replaced, held = narrower.get(tuple(ids), (None, set()))
                    path = self.folder / _name(table, [runs[n] for n in ids], columns | held)
                    write_parquet(self._source, rows_of_runs(self._source, table, columns | held, ids), path)
                    found[ids[0]] = path
                    missing.difference_update(ids)
                    if replaced:
                        replaced.unlink(missing_ok=True)
        return [found[first] for first in sorted(found)], missing

    def _copies(self, table: Table, runs: dict[int, tuple[int, ...]]) -> Iterator[tuple[Path, list[int], set[str]]]:
        """The table's files with their runs and columns, the largest first. Those that are out of date are deleted."""
        if self.folder.is_dir():
            self._forget_if_edited()
        for path in sorted(self.folder.glob(f"{table.name}-*.parquet"), key=os.path.getsize, reverse=True):
            _, first, last, _, marks = path.stem.split("-")
            ids = [n for n in runs if int(first) <= n <= int(last)]
            held = {name for name, mark in zip(table.columns, marks, strict=False) if mark == "1"}
            if ids and path.name == _name(table, [runs[n] for n in ids], held):
                yield path, ids, held
            else:
                path.unlink()

    def _is_large(self, table: Table, run_ids: set[int]) -> bool:
        rows = rows_of_runs(self._source, table, (), run_ids).rows
        return bool(self._source.execute(f"SELECT 1 {rows} LIMIT 1 OFFSET {FEWEST_ROWS}").fetchone())

    def _forget_if_edited(self) -> None:
        """A file that has changed while its list of runs has not was edited by another program, or restored."""
        status, runs = self._database.stat(), _digest(self._source.execute("SELECT * FROM main.run").fetchall())
        now = f"{runs}-{_digest(status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)}.state"
        (self.folder / now).touch()
        for before in [path for path in self.folder.glob("*.state") if path.name != now]:
            for path in list(self.folder.glob("*.parquet")) if before.name.startswith(runs) else ():
                path.unlink(missing_ok=True)
            before.unlink(missing_ok=True)  # last, so that the next process finishes what a killed one began

    def _make_folder(self) -> None:
        """Also deletes what has not been used for long, whichever database it is from."""
        for pattern, seconds in _KEPT_SECONDS.items():
            for path in self.folder.parent.glob(pattern):
                with suppress(OSError):
                    if time.time() - path.stat().st_mtime > seconds:
                        path.rmdir() if path.is_dir() else path.unlink()
        for folder in (self.folder.parent, self.folder):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        self._forget_if_edited()


def _name(table: Table, runs: list[tuple[int, ...]], columns: set[str]) -> str:
    marks = "".join("01"[name in columns] for name in table.columns)
    return f"{table.name}-{runs[0][0]}-{runs[-1][0]}-{_digest(runs)}-{marks}.parquet"


def _stretches(all_ids: Collection[int], wanted: set[int]) -> list[list[int]]:
    """The wanted runs, in groups of neighbours."""
    groups = groupby(all_ids, lambda n: (n in wanted, n // _RUNS_PER_FILE))
    return [list(ids) for (is_wanted, _), ids in groups if is_wanted]


def _digest(*values: object) -> str:
    return hashlib.sha256(ascii((REVISIONS[-1], values)).encode()).hexdigest()[:16]
