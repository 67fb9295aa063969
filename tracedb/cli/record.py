from typing import Annotated

from typer import Argument, Exit

from tracedb.cli.options import DatabaseOption, NameOption
from tracedb.cli.summary import summarise
from tracedb.cli.terminal import progress, report_error, warn
from tracedb.database import Database
from tracedb.errors import TraceDBError


def record(
    command: Annotated[list[str], Argument(help="The program and its arguments, after --.")],
    name: NameOption = None,
    db: DatabaseOption = None,
) -> None:
    """Run a program with capture on, and store the run.

    Example: tracedb record --name beam -- env BEAM=2 python train.py
    """
    with Database(db) as database, progress() as stage:
        exit_status, stored = database.record(command, name=name, progress=stage)
    if stored is None:
        cause = f"exited with status {exit_status} and left no capture" if exit_status else "left no capture"
        report_error(TraceDBError(f"the program {cause}. tinygrad writes one when a program that uses it exits."))
        raise Exit(exit_status or TraceDBError.exit_status)
    if exit_status:
        warn(f"the program exited with status {exit_status}. Its capture is kept, and marked partial.")
    summarise(stored, db)
    raise Exit(exit_status)
