"""Running a program with capture on, and ingesting what it wrote."""

import errno
import os
import shlex
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from tracedb.errors import TraceDBError
from tracedb.ingest import program, signals
from tracedb.ingest.files import store_files
from tracedb.ingest.program_sources import saved_sources
from tracedb.recorders import registry
from tracedb.recorders.protocol import Options
from tracedb.store.publish import RunFacts, check_destination
from tracedb.store.rows import Recorded, Stored


class _NothingCapturedError(TraceDBError):
    pass


def record(
    database: Path,
    command: Sequence[str],
    name: str | None,
    options: Options,
    *,
    said: Sequence[str] = (),
    default_name: str | None = None,
    unattended: program.Unattended | None = None,
) -> Recorded:
    """`said` is how the user put it, where the command is one that tracedb made up."""
    if not command:
        raise TraceDBError("there is no program to record. Example: tracedb record -- python train.py")
    line = shlex.join(said or command)
    facts = RunFacts(name, default_name or _default_name(said or command), source=line, command=line)
    facts.git_commit = _commit(unattended.directory if unattended else None)
    check_writable(database, facts)

    folder = Path(tempfile.mkdtemp(prefix="tracedb-"))
    keep = False
    # A scheduler sends SIGTERM some time before it kills a job, and that time is best spent on storing the run.
    with signals.caught(numbers=() if unattended else (signal.SIGTERM, signal.SIGHUP)):
        try:
            earlier = _unhooked_output()
            # The program may run for hours, so its capture outlives a failure to store it.
            keep = not unattended
            exit_status, stopped_by = program.run(command, folder, options, unattended)
            if stopped_by and unattended:
                signals.stop(stopped_by)
            facts.exit_status, facts.partial = exit_status, bool(exit_status or stopped_by)
            stored = _store(database, folder, earlier, facts, options)
            keep = False
            return Recorded(exit_status, stored)
        except TraceDBError as error:
            if not (keep := keep and facts.exit_status is not None and not isinstance(error, _NothingCapturedError)):
                raise
            failure = TraceDBError(f"{error} {_where_kept(folder, database)}")
            failure.exit_status = facts.exit_status or failure.exit_status
            raise failure from error
        except BaseException as error:
            if keep:
                error.add_note(_where_kept(folder, database))
            raise
        finally:
            if not keep:
                shutil.rmtree(folder, ignore_errors=True)


def check_writable(database: Path, facts: RunFacts) -> None:
    """Fail now, rather than after the program has run."""
    check_destination(database, facts)
    try:
        # SQLite writes its journal beside the file. Opening the file itself would drop this process's locks on it.
        with tempfile.TemporaryFile(dir=database.resolve().parent, buffering=0) as probe:
            probe.write(bytes(2**16))
            probe.write(b"\0")  # the first write can succeed in part
        if database.exists() and not os.access(database, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    except OSError as error:
        raise TraceDBError(
            f"{database} cannot be written ({error.strerror}), so the program was not run. Name another file with --db."
        ) from None


def _store(database: Path, folder: Path, earlier: set[Path], facts: RunFacts, options: Options) -> Stored | None:
    captures = [recorder.collect(folder) for recorder in registry.recorders()]
    paths = [path for capture in captures for path in capture.paths] or sorted(_unhooked_output() - earlier)
    warnings = [warning for capture in captures for warning in capture.warnings]
    if not paths and warnings and not facts.exit_status:
        raise _NothingCapturedError(f"the program left no capture. {' '.join(warnings)}")
    if not paths:
        return None
    cut_off = [path for capture in captures for path in capture.cut_off]
    facts.partial |= bool(cut_off)
    skipped = {"capture hooks that failed and were turned off": program.failed_hooks(folder)}
    stored = store_files(database, paths, facts, options, skipped, saved_sources(folder))
    stored.warnings.extend(f"{path.name} was cut off while it was written, and is left out." for path in cut_off)
    stored.warnings.extend(warnings)
    hooked = {recorder.name for recorder in registry.recorders() if recorder.hooks}
    if hooked.intersection(facts.recorder.split("+")) and not program.was_hooked(folder):
        stored.warnings.append(
            "tracedb's hook did not load, so the run has only what the compiler saves by itself. The command must not "
            "replace PYTHONPATH or use `python -I`: set PYTHONPATH before `tracedb` instead."
        )
    return stored


def _where_kept(folder: Path, database: Path) -> str:
    command = shlex.join(["tracedb", "ingest", str(folder), "--db", str(database)])
    return f"The capture is kept in {folder}. To store it: {command}"


def why_no_capture() -> str:
    writers = [recorder.captures_when for recorder in registry.recorders() if recorder.captures_when]
    return " ".join([f"A capture is written {'; '.join(writers)}.", *registry.problems()])


def _unhooked_output() -> set[Path]:
    return {path for recorder in registry.recorders() for path in recorder.unhooked_output()}


def _default_name(command: Sequence[str]) -> str:
    for before, word in zip(["", *command], command, strict=False):
        if word.endswith(".py"):
            return Path(word).stem
        if before == "-m":
            return word
    return Path(command[0]).stem


def _commit(directory: Path | None) -> str | None:
    try:
        found = subprocess.run(
            ["git", "rev-parse", "HEAD"], cwd=directory, capture_output=True, text=True, stdin=subprocess.DEVNULL
        )
    except OSError:
        return None
    return found.stdout.strip() if found.returncode == 0 else None
