import os
from typing import Annotated

from typer import Argument, Exit, Option

from tracedb.cli.options import DatabaseOption, Format, FormatOption, JsonOption, NameOption
from tracedb.cli.peaks import PeakBytesOption, PeakFlopsOption
from tracedb.cli.summary import summarise
from tracedb.cli.terminal import note, print_rows, progress, report_error
from tracedb.database import Database
from tracedb.errors import TraceDBError
from tracedb.store.rows import Stored

_PATHS = "Files, folders, [user@]host:path, or other.db[:RUN]. Default: tinygrad's latest capture."


def ingest(
    paths: Annotated[list[str] | None, Argument(help=_PATHS)] = None,
    name: NameOption = None,
    each: Annotated[bool, Option("--each", help="Make one run of each path.")] = False,
    list_reports: Annotated[
        bool, Option("--list", help="Only list the reports under these folders, and which are stored.")
    ] = False,
    every: Annotated[bool, Option("--all", help="Make one run of each new report under these folders.")] = False,
    replace: Annotated[bool, Option("--replace", help="Read an input that is already stored again.")] = False,
    tinygrad: Annotated[
        str | None, Option(metavar="PYTHON", help="Ask this interpreter's tinygrad for the names of ops.")
    ] = None,
    peak_flops: PeakFlopsOption = None,
    peak_bytes: PeakBytesOption = None,
    format: FormatOption = Format.TABLE,
    json: JsonOption = False,
    db: DatabaseOption = None,
) -> None:
    """Store trace files as a run, or copy another database's runs.

    \b
    Example: tracedb ingest profile.pkl rewrites.pkl --name baseline
             tracedb ingest --all lab:generated/ttnn/reports
    """
    if list_reports and (every or each or replace or name is not None):
        raise TraceDBError("--list stores nothing, so it takes no --all, --each, --name or --replace.")
    if not list_reports and (json or format is not Format.TABLE):
        raise TraceDBError("--format and --json go with --list.")
    # NumPy would start a spinning thread for each core, and nothing here multiplies matrices.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    paths = paths or []
    several = every or len(paths) > 1
    told = 0

    def tell(outcome: Stored | TraceDBError | str) -> None:
        nonlocal told
        if isinstance(outcome, TraceDBError):
            rest = "Nothing was stored from it." if told or (several and (each or every)) else "Nothing was stored."
            report_error(TraceDBError(f"{outcome} {rest}"))
        elif isinstance(outcome, str):
            note(outcome)
        else:
            summarise(outcome, db)
        told += 1

    with Database(db) as database:
        if list_reports:
            with progress() as stage:
                reports = database.reports(*paths, progress=stage)
            print_rows(reports, format, json)
            return
        with progress() as stage:
            outcomes = database.ingest_many(
                *paths,
                each=each,
                search=every,
                name=name,
                replace=replace,
                tinygrad=tinygrad,
                peak_flops=peak_flops,
                peak_bytes=peak_bytes,
                progress=stage,
                tell=tell,
            )
    raise Exit(max((error.exit_status for error in outcomes if isinstance(error, TraceDBError)), default=0))
