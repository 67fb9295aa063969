"""The data, for other tools."""

import os
from collections.abc import Callable
from pathlib import Path

from tracedb.database import Database
from tracedb.errors import TraceDBError
from tracedb.output.export.outcome import Exported
from tracedb.store.runs import find_run

__all__ = ["Exported", "export"]


def export(
    database: Database,
    to: str,
    path: str | os.PathLike[str],
    *,
    run: str | int | None = None,
    progress: Callable[[str], None] = lambda stage: None,
    every_operation: bool = False,
) -> Exported:
    """Write a `duckdb` file, a `parquet` folder or a `perfetto` trace.

    Without `run`, a trace shows the latest run and the others hold all runs. `every_operation` has Parquet hold the
    views of the buffers at each operation, however large they are.
    """
    if to not in ("duckdb", "parquet", "perfetto"):
        raise TraceDBError(f'the formats are "duckdb", "parquet" and "perfetto", not "{to}".')
    if to == "perfetto" and run == "all":
        raise TraceDBError("a Perfetto trace shows one run, as each has a clock of its own. Name one with --run.")
    if every_operation and to != "parquet":
        raise TraceDBError("--every-operation is for Parquet. Leave it out.")
    path = Path(path).expanduser()
    with database._reading() as source:
        chosen = None if run in (None, "all") else find_run(source, run or "")
        if to == "perfetto":
            from tracedb.output.export.perfetto import write_trace

            return write_trace(source, chosen or find_run(source, "latest"), path, progress)
        if to == "parquet":
            from tracedb.output.export.parquet import add_runs

            return add_runs(source, chosen, path, progress, every_operation=every_operation)
        from tracedb.output.export.native import write_file

        return write_file(source, database.catalogue, chosen, path, progress)
