"""A folder of Parquet files that many databases can add to: `run_id=ID/NAME.parquet` for each table and view.

A run's folder gets its name in one rename, so readers see it whole or not at all, and writers need no lock.
"""

import hashlib
import sqlite3
from collections.abc import Callable
from pathlib import Path

import duckdb

from tracedb.errors import TraceDBError
from tracedb.output.export.outcome import Exported
from tracedb.output.files import explaining_write_errors, flush_to_disk, folder_beside
from tracedb.query.by_operation import live_buffers, materialise
from tracedb.query.catalogue import Catalogue
from tracedb.query.duckdb_copy import Connection, copy_table, define_views
from tracedb.query.duckdb_output import scratch_database, write_parquet
from tracedb.query.run_tables import run_digest, tables_of_run
from tracedb.store.file import snapshot
from tracedb.store.runs import Run, all_runs
from tracedb.store.schema import TABLES

# Above 32 bits, so that every reader infers the same type from a folder's name, and with room for a run's rows.
_IDS = range(2**60, 2**63 - 2**48)
_MOST_LIVE_BUFFERS = 1_000_000


def add_runs(
    source: sqlite3.Connection,
    chosen: Run | None,
    folder: Path,
    progress: Callable[[str], None],
    *,
    every_operation: bool,
) -> Exported:
    exported = Exported(folder)
    with explaining_write_errors(folder, duckdb.Error):
        if folder.exists() and not folder.is_dir():
            raise TraceDBError(f"{folder} is a file, and Parquet is written as a folder. Give -o a folder's path.")
        folder.mkdir(parents=True, exist_ok=True)
        for run in [chosen] if chosen else all_runs(source)[::-1]:
            progress(f"writing {run.name}")
            is_new = _add_run(source, run, exported, every_operation=every_operation)
            (exported.runs if is_new else exported.present).append(run)
    return exported


def _add_run(source: sqlite3.Connection, run: Run, exported: Exported, *, every_operation: bool) -> bool:
    """False where the folder has the run already."""
    with snapshot(source):
        run_id = _shared_id(source, run)
    target = exported.path.absolute() / f"run_id={run_id}"
    # A user's view may compare runs, and so cannot be worked out one run at a time.
    catalogue = Catalogue(built_in_only=True)
    by_operation = {name for name, view in catalogue.views.items() if "fullest" in view.tags}
    names = TABLES.keys() | catalogue.views.keys()
    if is_there := target.exists():
        names = {name for name in by_operation if every_operation and not (target / f"{name}.parquet").exists()}
        if not names:
            return False
    # The draft is two levels down, where a reader's `*/NAME.parquet` does not look.
    with folder_beside(target) as scratch, scratch_database(scratch) as duck:
        with snapshot(source):
            if _shared_id(source, run) != run_id:
                raise _changed(run)
            for selection in tables_of_run(source, run, run_id):
                copy_table(source, selection, duck)
        define_views(duck, catalogue.needed_by(catalogue.views))
        if not every_operation and (rows := live_buffers(duck)) > _MOST_LIVE_BUFFERS:
            names -= by_operation
            exported.warnings.append(
                f"{', '.join(sorted(by_operation))} are left out for run {run.name}: they repeat every live buffer at "
                f"every operation, about {rows:,} rows. `allocations` has each buffer once. Add them with "
                "--every-operation."
            )
        else:
            materialise(duck, names & by_operation)
        draft = _write_files(duck, names, scratch / "draft")
        if is_there:
            for path in list(draft.iterdir()):
                path.replace(target / path.name)
            return True
        try:
            draft.rename(target)
        except OSError:
            if not target.exists():
                raise
            return False  # another process was quicker
    return True


def _write_files(duck: Connection, names: set[str], folder: Path) -> Path:
    folder.mkdir()
    for name in sorted(names):
        path = folder / f"{name}.parquet"
        write_parquet(duck, name, path)
        flush_to_disk(path)
    return folder


def _shared_id(source: sqlite3.Connection, run: Run) -> int:
    """An id that the run has in whichever database it is, and that no other run has."""
    if (digest := run_digest(source, run)) is None:
        raise _changed(run)
    identity = hashlib.sha256(digest.encode())
    return _IDS[int.from_bytes(identity.digest()) % len(_IDS)]


def _changed(run: Run) -> TraceDBError:
    return TraceDBError(f"run {run.name} was changed or removed during the export. Run the command again.")
