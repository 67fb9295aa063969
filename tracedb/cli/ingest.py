from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from tracedb.cli.options import DatabaseOption, NameOption
from tracedb.cli.summary import summarise
from tracedb.cli.terminal import progress, report_error
from tracedb.database import Database
from tracedb.errors import TraceDBError


def ingest(
    paths: Annotated[
        list[Path] | None, Argument(help="Files or folders. Default: tinygrad's latest capture.", readable=False)
    ] = None,
    name: NameOption = None,
    each: Annotated[bool, Option("--each", help="Make one run of each path.")] = False,
    replace: Annotated[bool, Option("--replace", help="Read an input that is already stored again.")] = False,
    tinygrad: Annotated[
        str | None, Option(metavar="PYTHON", help="Ask this interpreter's tinygrad for the names of ops.")
    ] = None,
    db: DatabaseOption = None,
) -> None:
    """Store trace files as a run.

    Example: tracedb ingest profile.pkl rewrites.pkl --name baseline
    """
    batches = [[path] for path in paths] if each and paths else [paths or []]
    if name is not None and len(batches) > 1:
        raise TraceDBError("--name names one run, and --each makes several. Leave one of them out.")
    failed = False
    with Database(db) as database:
        for batch in batches:
            try:
                with progress() as stage:
                    stored = database.ingest(*batch, name=name, replace=replace, tinygrad=tinygrad, progress=stage)
                summarise(stored, db)
            except TraceDBError as error:
                report_error(TraceDBError(f"{error} Nothing was stored."))
                failed = True
    raise Exit(TraceDBError.exit_status if failed else 0)
