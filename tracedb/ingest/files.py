"""Turning files into one run."""

import shlex
import threading
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import closing, suppress
from pathlib import Path

from tracedb.collector import collector_paused, short_thread_turns
from tracedb.errors import TraceDBError
from tracedb.formats.source import Source, combined_digest, find_sources
from tracedb.ingest.program_sources import keep_sources
from tracedb.ingest.unread_formats import unread_format
from tracedb.recorders import registry
from tracedb.recorders.protocol import Options, TraceRecorder
from tracedb.store import file
from tracedb.store.publish import RunFacts, check_destination
from tracedb.store.recorder import Recorder
from tracedb.store.roofline_writer import ARITHMETIC, MEMORY
from tracedb.store.rows import Stored
from tracedb.store.runs import Run, runs_by_digest


def store_files(
    database: Path,
    paths: Sequence[Path],
    facts: RunFacts,
    options: Options,
    skipped: Mapping[str, int] | None = None,
    program_texts: Mapping[str, str] | None = None,
) -> Stored:
    """`skipped` counts what was lost before the files were written. `program_texts` are a recorded program's source."""
    sources, recorders = find_sources(paths), registry.recorders()
    warnings = list(registry.problems())
    readers = {source: recorders_of(source, warnings) for source in sources}
    claimed = {one: found for one in recorders if (found := [source for source in sources if one in readers[source]])}
    others = [source for source in sources if not readers[source]]
    # A report that lies beside its own export needs no converting.
    advice = _how_to_convert(others, [recorder for recorder in recorders if recorder not in claimed])
    if refused := [source for source in others if source.named or source.cut_off]:
        raise TraceDBError(" ".join([_why_unrecognised(refused[0]), *warnings]))
    if not claimed:
        problem = advice or f"there is no trace in {', '.join(map(str, paths))}; {_readable()}."
        raise TraceDBError(" ".join([problem, *warnings]))

    facts.recorder = registry.joined_names(recorder.name for recorder in claimed)
    digest = _start_hashing([source for source in sources if readers[source]])
    # The commit finds any duplicate. Waiting for the digest first pays only where one is likely.
    if _has_namesake(database, facts):
        facts.digest = digest()
    peaks = {ARITHMETIC: (options.peak_flops, "--peak-flops"), MEMORY: (options.peak_bytes, "--peak-bytes")}
    unused = ["The peaks were not stored, as a run never changes. Ingest it again with --replace."]
    if_duplicate = warnings + unused * any(per_s is not None for per_s, _ in peaks.values())
    twin = check_destination(database, facts)
    if twin and not facts.replace:
        return Stored(twin, "duplicate", {}, {}, if_duplicate)
    with collector_paused(), short_thread_turns(), Recorder(database) as run:
        run.facts = facts
        for what, count in {"files that are not traces": len(others), **(skipped or {})}.items():
            run.skip(what, count)
        for warning in filter(None, [*warnings, advice]):
            run.warn(warning)
        for resource, (per_s, flag) in peaks.items():
            if per_s is not None:
                run.peak(resource, per_s, flag)
        for recorder, found in claimed.items():
            recorder.record(found if recorder.takes_repeats else _distinct(found, run), run, options)
        keep_sources(run, program_texts or {})
        options.progress("writing the database")
        facts.digest = digest()
        stored = run.commit()
    return Stored(stored.run, "duplicate", {}, {}, if_duplicate) if stored.outcome == "duplicate" else stored


def recorders_of(source: Source, warnings: list[str]) -> list[TraceRecorder]:
    """The recorders that would read a file. One that breaks on it is named in `warnings`, and passed over."""

    errors: list[TraceDBError] = []

    def recognises(recorder: TraceRecorder) -> bool:
        try:
            return recorder.recognises(source)
        except TraceDBError as error:
            errors.append(error)
            return False
        except MemoryError:
            raise
        except Exception as error:
            warning = f'The recorder "{recorder.name}" failed to look at a file ({type(error).__name__}: {error}).'
            warnings.extend([] if warning in warnings else [warning])
            return False

    recorders = registry.recorders()
    owners = [recorder for recorder in recorders if not recorder.searches_logs and recognises(recorder)]
    if not (owners or errors):
        owners = [recorder for recorder in recorders if recorder.searches_logs and recognises(recorder)]
    # Only the start of a remote file is there. That is damage to one recorder, and enough for another.
    if errors and not owners:
        raise errors[0]
    return owners


def stored_runs(database: Path) -> dict[str, Run]:
    """By digest."""
    if not file.holds_database(database):
        return {}
    with file.explained(database), closing(file.open_for_reading(database)) as connection:
        return runs_by_digest(connection)


def default_input() -> Sequence[Path]:
    """What to ingest when no path is given: the newest of what the recorders offer."""
    offers, reasons = [], []
    for recorder in registry.recorders():
        try:
            offers.append(recorder.default_input())
        except TraceDBError as error:
            reasons.append(error)
    if not any(offers):
        raise reasons[0] if reasons else TraceDBError("there is nothing to ingest. Name a file.")
    return max(filter(None, offers), key=lambda paths: max(path.stat().st_mtime_ns for path in paths))


def _start_hashing(sources: Sequence[Source]) -> Callable[[], str]:
    """Returns a function that gives the digest. A compressed file is hashed while its recorder reads it."""

    def hash_plain_files() -> None:
        with suppress(TraceDBError):  # raised again for whoever asks for the digest
            combined_digest(source for source in sources if not source.is_compressed)

    thread = threading.Thread(target=hash_plain_files, daemon=True)
    thread.start()

    def digest() -> str:
        thread.join()
        return combined_digest(sources)

    return digest


def _has_namesake(database: Path, facts: RunFacts) -> bool:
    return any(
        run.name == facts.name or run.name.startswith(facts.default_name) for run in stored_runs(database).values()
    )


def _distinct(sources: list[Source], run: Recorder) -> list[Source]:
    starts = Counter(source.head for source in sources)
    first: dict[object, Source] = {}
    for source in sources:
        first.setdefault(source.digest if starts[source.head] > 1 else source, source)
    run.skip("files that repeat another", len(sources) - len(first))
    return list(first.values())


def _readable() -> str:
    return f"tracedb reads {', '.join(recorder.reads for recorder in registry.recorders())}, and its own databases"


def _how_to_convert(sources: Iterable[Source], recorders: Sequence[TraceRecorder]) -> str | None:
    for source in sources:
        for tool, words, stdout, install in filter(None, (recorder.conversion(source) for recorder in recorders)):
            command = shlex.join(words) + (f" > {shlex.quote(stdout)}" if stdout else "")
            if install:
                return (
                    f"{source.path} needs the reader of {tool}, which is not installed. Install it with `{install}`. "
                    f"Or, on a machine that has {tool}, run `{command}` and ingest the result."
                )
            return (
                f"{source.path} is a report that only {tool} can read. "
                f"In its folder run `{command}`, and ingest the result."
            )
        if advice := unread_format(source):
            return advice
    return None


def _why_unrecognised(source: Source) -> str:
    if source.cut_off:
        return str(source.cut_off_error())
    if not source.head:
        return f"{source.path} is empty. Let the program finish, or record it again."
    if advice := _how_to_convert([source], registry.recorders()):
        return advice
    if source.is_pickle:
        return f"{source.path} is a pickle that is cut short or not a trace, and nothing in it was run; {_readable()}."
    if source.head.startswith(b"version https://git-lfs"):
        return f"{source.path} is a Git LFS pointer. Fetch the real file with `git lfs pull`."
    if source.head.startswith(b"PK\x03\x04") and source.path.suffix in (".xlsx", ".ods"):
        return f"{source.path} is a spreadsheet. Ingest the CSV file that the profiler wrote."
    if source.head.startswith(b"PK\x03\x04") or source.head[257:262] == b"ustar":
        return f"{source.path} is an archive. Unpack it, and ingest the folder."
    return f"{source.path} is not a trace in a known format; {_readable()}."
