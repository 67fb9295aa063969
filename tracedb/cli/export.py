import shlex
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Option

from tracedb.cli.completion import run_names
from tracedb.cli.options import DatabaseOption, ViewsOption
from tracedb.cli.terminal import note, progress, warn
from tracedb.database import Database
from tracedb.text import listed, plural


class Target(StrEnum):
    DUCKDB = "duckdb"
    PARQUET = "parquet"
    PERFETTO = "perfetto"


def export(
    to: Annotated[Target, Option("--to", case_sensitive=False, help="The format.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="PATH", readable=False, help="A file; for Parquet, a folder.")
    ],
    run: Annotated[
        str | None,
        Option("--run", metavar="RUN", help="Default: all runs; for Perfetto, the latest.", autocompletion=run_names),
    ] = None,
    every_operation: Annotated[
        bool, Option("--every-operation", help="Parquet: write the buffers at each operation, however many rows.")
    ] = False,
    views: ViewsOption = None,
    db: DatabaseOption = None,
) -> None:
    """Write the data for DuckDB, Spark or Perfetto.

    Example: tracedb export --to parquet -o fleet
    """
    from tracedb.output.export import export

    with Database(db, views=views) as database, progress() as stage:
        done = export(database, to.value, output, run=run, progress=stage, every_operation=every_operation)
    for warning in done.warnings:
        warn(warning)
    if done.present:
        note(f"Already in {done.path}: {listed([run.name for run in done.present])}.")
    if not done.runs and to is Target.PARQUET:
        note("There is no new run to write.")
        return
    names = f" ({listed([run.name for run in done.runs])})" if done.runs else ""
    every_run = shlex.quote(f"{done.path}/*/kernel_stats.parquet")
    next_step = {
        Target.DUCKDB: f"Open it with: duckdb {shlex.quote(str(done.path))}",
        Target.PARQUET: f"Each view and table is a set of files, such as {every_run}",
        Target.PERFETTO: "Open it at https://ui.perfetto.dev",
    }[to]
    note(f"Wrote {plural(len(done.runs), 'run')}{names} to {done.path}. {next_step}")
