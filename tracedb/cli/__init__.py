"""The command line. Each command parses, calls `Database` and prints."""

import os
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module

import typer

from tracedb.cli.options import with_lone_marker_padded
from tracedb.cli.terminal import note, report_error
from tracedb.collector import skip_collecting_at_exit
from tracedb.errors import TraceDBError
from tracedb.store.file import waiting_notice

# In the order of --help. Each is a function in the module of its name.
COMMANDS = (
    *("ingest", "record", "explain", "query", "show", "blame", "diff", "bisect", "serve", "report", "export"),
    *("sql", "runs", "rename", "rm", "prune", "schema"),
)
# These end in another program's command line, whose options are not ours.
_RUN_A_PROGRAM = ("record", "bisect")


def application(commands: Sequence[str] = COMMANDS) -> typer.Typer:
    """Building every command takes a tenth of a query's time, so `main` builds only the one that was asked for."""
    app = typer.Typer(
        help="A trace database for ML compilers and accelerator kernels.\n\n"
        "\b\nExample: tracedb record -- python train.py\n         tracedb explain",
        no_args_is_help=True,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    app.callback()(_global_options)
    for name in commands:
        settings = {"allow_interspersed_args": name not in _RUN_A_PROGRAM}
        app.command(context_settings=settings)(getattr(import_module(f"tracedb.cli.{name}"), name))
    return app


def __getattr__(name: str) -> typer.Typer:
    if name == "app":
        return application()
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def _version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"tracedb {version('tracedb')}")
        raise typer.Exit


def _global_options(
    version: bool = typer.Option(False, "--version", callback=_version, is_eager=True, help="Print the version."),
) -> None:
    pass


def main() -> None:
    skip_collecting_at_exit()
    for stream in (sys.stdout, sys.stderr):
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="backslashreplace")
    arguments = sys.argv[1:]
    app = application([name for name in arguments[:1] if name in COMMANDS] or COMMANDS)
    notice = waiting_notice.set(note)
    try:
        with _unwinding_when_terminated():
            app(with_lone_marker_padded(arguments), prog_name="tracedb")
    except TraceDBError as error:
        report_error(error)
        sys.exit(error.exit_status)
    except OSError as error:
        report_error(TraceDBError(f"{error.filename or 'the output'} cannot be used: {error.strerror or error}."))
        os._exit(2)  # a normal exit would try the failed output again
    finally:
        waiting_notice.reset(notice)


@contextmanager
def _unwinding_when_terminated() -> Iterator[None]:
    """A cancelled job or a closed terminal unwinds as Ctrl-C does, so that drafts and journals are cleaned up."""
    received = []

    def stop(number: int, _: object) -> None:
        received.append(number)
        sys.exit(128 + number)

    numbers = [number for number in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(number) is signal.SIG_DFL]
    for number in numbers:
        signal.signal(number, stop)
    try:
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)
        if received:  # SQLite and DuckDB turn the exit into an interruption of their own
            sys.exit(128 + received[0])
