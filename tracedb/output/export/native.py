"""A DuckDB file with every table and view."""

import sqlite3
from collections.abc import Callable
from pathlib import Path

import duckdb

from tracedb.errors import TraceDBError
from tracedb.output.export.outcome import Exported
from tracedb.output.files import explaining_write_errors, replacing
from tracedb.query.catalogue import Catalogue
from tracedb.query.duckdb_copy import copy_table, define_views
from tracedb.query.duckdb_output import add_comments, new_file
from tracedb.query.run_tables import tables_of_run
from tracedb.store.file import snapshot
from tracedb.store.runs import Run, all_runs, find_run


def write_file(
    source: sqlite3.Connection, catalogue: Catalogue, run: Run | None, path: Path, progress: Callable[[str], None]
) -> Exported:
    if (log := Path(f"{path}.wal")).exists():
        raise TraceDBError(
            f"{log} holds changes to the old file, which DuckDB would apply to the new one. "
            "Close the program that has it open, or choose another path with -o."
        )
    with replacing(path) as draft, explaining_write_errors(path, duckdb.Error), new_file(draft) as duck:
        with snapshot(source):
            runs = [find_run(source, run.name)] if run else all_runs(source)[::-1]
            for selection in tables_of_run(source, run and runs[0]):
                progress(f"copying {selection.table.name}")
                copy_table(source, selection, duck)
        complaints = define_views(duck, catalogue.needed_by(catalogue.views))
        add_comments(duck, catalogue)
    left_out = [f"A view is left out: {complaint}" for complaint in complaints.values()]
    return Exported(path, runs, warnings=[*catalogue.problems, *left_out])
