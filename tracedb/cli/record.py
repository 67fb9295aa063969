import ast
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from tracedb.cli.options import DatabaseOption, NameOption, NoBrowserOption, PortOption
from tracedb.cli.peaks import PeakBytesOption, PeakFlopsOption
from tracedb.cli.summary import summarise
from tracedb.cli.terminal import progress, report_error, warn
from tracedb.database import Database
from tracedb.errors import TraceDBError
from tracedb.recorders.protocol import Window


def record(
    command: Annotated[list[str] | None, Argument(help="The program and its arguments, after --.")] = None,
    name: NameOption = None,
    passes: Annotated[
        bool, Option("--passes", help="Keep the IR at each pass of torch.compile and Triton, which then recompile.")
    ] = False,
    profile_events: Annotated[
        int, Option(min=0, metavar="N", help="Profile PyTorch for about this many ops and annotations. 0: not at all.")
    ] = Window().events,
    profile_after: Annotated[
        float, Option(min=0, max=10**9, metavar="SECONDS", help="Start profiling this long after torch is imported.")
    ] = 0,
    profile_after_step: Annotated[
        int, Option(min=0, metavar="N", help="Start profiling once an optimizer has taken this many steps.")
    ] = 0,
    tilelang: Annotated[
        Path | None, Option(metavar="FILE", help="Instead of running a program, lower this file's TileLang kernel.")
    ] = None,
    values: Annotated[
        list[str] | None, Option("--set", metavar="KEY=VALUE", help="An argument for the kernel's factory. Repeatable.")
    ] = None,
    factory: Annotated[str | None, Option(metavar="NAME", help="Which kernel, where the file has several.")] = None,
    target: Annotated[
        str | None, Option("--target", metavar="TARGET", help="sm_80 (the default), sm_90a, gfx942, c, or TVM's JSON.")
    ] = None,
    python: Annotated[
        str | None, Option("--python", metavar="PYTHON", help="The interpreter that has TileLang. Default: tracedb's.")
    ] = None,
    peak_flops: PeakFlopsOption = None,
    peak_bytes: PeakBytesOption = None,
    serve: Annotated[bool, Option("--serve", help="Open the run in a browser when the program ends.")] = False,
    port: PortOption = None,
    no_browser: NoBrowserOption = False,
    db: DatabaseOption = None,
) -> None:
    """Run a program with capture on, and store the run.

    \b
    Example: tracedb record --name beam -- env BEAM=2 python train.py
             tracedb record --profile-after-step 100 -- torchrun --nproc-per-node 8 train.py
             tracedb record --tilelang gemm.py --set M=1024 --set N=1024 --set K=1024
    """
    if tilelang and command:
        raise TraceDBError(
            f'--tilelang takes no program, but there is "{command[0]}". Give each argument its own --set.'
        )
    if not tilelang and (values or factory or target or python):
        raise TraceDBError("--set, --factory, --target and --python go with --tilelang FILE.")
    if tilelang and (peak_flops or peak_bytes):
        raise TraceDBError("--tilelang runs no kernel, so it takes no --peak-flops or --peak-bytes.")
    if not serve and (port is not None or no_browser):
        raise TraceDBError("--port and --no-browser go with --serve.")
    if port:
        from tracedb.web.server.listening import listen

        listen(port).close()  # a port that is taken should not come to light only after a long program
    with Database(db) as database, _telling_where_the_capture_is(), progress() as stage:
        if tilelang:
            arguments = dict(map(_argument, values or ()))
            exit_status, stored = database.record_tilelang(
                tilelang, arguments, factory=factory, target=target, python=python, name=name, progress=stage
            )
        else:
            window = Window(profile_events, profile_after, profile_after_step)
            exit_status, stored = database.record(
                command or [],
                name=name,
                passes=passes,
                window=window,
                progress=stage,
                peak_flops=peak_flops,
                peak_bytes=peak_bytes,
            )
    if stored is None:
        from tracedb.ingest.live import why_no_capture

        if tilelang:
            report_error(TraceDBError(f"{tilelang} did not get as far as a pass. Nothing was stored."))
            raise Exit(TraceDBError.exit_status)
        cause = f"exited with status {exit_status} and left no capture" if exit_status else "left no capture"
        report_error(TraceDBError(f"the program {cause}. {why_no_capture()}"))
        raise Exit(exit_status or TraceDBError.exit_status)
    if exit_status and not tilelang:
        warn(f"the program exited with status {exit_status}. Its capture is kept, and marked partial.")
    summarise(stored, db)
    if serve:
        from tracedb.cli.serve import serve_until_stopped
        from tracedb.web.server.listening import listen

        with listen(port) as listener:
            serve_until_stopped(listener, db, None, stored.run.id, browser=not no_browser)
    raise Exit(exit_status)


@contextmanager
def _telling_where_the_capture_is() -> Iterator[None]:
    try:
        yield
    except (KeyboardInterrupt, OSError) as error:
        for message in getattr(error, "__notes__", ()):
            warn(f"the run was not stored. {message}")
        raise


def _argument(pair: str) -> tuple[str, Any]:
    key, equals, value = pair.partition("=")
    if not (equals and key.strip().isidentifier()):
        raise TraceDBError(f'--set takes KEY=VALUE, not "{pair}". Example: --set M=1024')
    try:
        return key.strip(), ast.literal_eval(value.strip())
    except (ValueError, SyntaxError):
        return key.strip(), value
