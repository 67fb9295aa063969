"""Sorting files into processes: each has a profile, a rewrite trace or both."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from tracedb.errors import TraceDBError
from tracedb.formats.limits import LONGEST_VALUE
from tracedb.formats.pickle_reader import Job, read_pickles
from tracedb.formats.source import Source
from tracedb.recorders.protocol import Options
from tracedb.recorders.tinygrad.capture import ask_for_enums
from tracedb.recorders.tinygrad.description import Description, parse_description
from tracedb.recorders.tinygrad.groups import Group, add_times, read_groups
from tracedb.recorders.tinygrad.profile import Profile
from tracedb.recorders.tinygrad.reading import Trace, layout_errors_explained, read_file
from tracedb.store.recorder import Recorder


@dataclass
class Process:
    paths: list[Path]
    description: Description
    profile: Profile | None = None
    trace: Trace | None = None
    groups: list[Group] = field(default_factory=list)


@contextmanager
def read_files(sources: Sequence[Source], options: Options) -> Iterator[Iterator[Process]]:
    """Starts reading, and gives a process for each pickle."""
    # Profiles come first: they are read sooner, and can be taken in while the rewrites are still being read.
    pickles = sorted((one for one in sources if one.is_pickle), key=lambda one: b"RewriteTrace" in one.head[:200])
    if not pickles:
        raise TraceDBError(f"{sources[0].path} only describes a capture. Ingest the folder that holds it.")
    asked = ask_for_enums(options.tinygrad_python) if options.tinygrad_python else None
    descriptions = {source.path.parent: Description() for source in pickles}
    for source in sources:
        if not source.is_pickle:
            with layout_errors_explained([source.path]):
                descriptions[source.path.parent] = parse_description(source.text(LONGEST_VALUE))

    options.progress(f"reading {', '.join(source.path.name for source in pickles[:3])}")
    jobs = [Job(one, read_file, (str(one.path), descriptions[one.path.parent].enums, asked)) for one in pickles]

    def process(source: Source, contents: Profile | Trace) -> Process:
        description = descriptions[source.path.parent]
        if isinstance(contents, Trace):
            return Process([source.path], description, trace=contents, groups=read_groups(contents.passes))
        return Process([source.path], description, profile=contents)

    with read_pickles(jobs) as results:
        yield map(process, pickles, results)


def pair_files(files: Sequence[Process], run: Recorder) -> list[Process]:
    processes = [file for file in files if file.profile]
    for trace in [file for file in files if file.trace]:
        free = [process for process in processes if process.profile and not process.trace]
        with layout_errors_explained(trace.paths):
            partner = _partner(trace, free)
        if partner:
            partner.trace, partner.groups = trace.trace, trace.groups
            partner.paths += trace.paths
        else:
            processes.append(trace)
            if free:
                run.warn(
                    f"{trace.paths[0]} is not from the same process as the profile, so launches are not "
                    "linked to its compilations. It may be left over from an earlier run."
                )
    _drop_inherited_events([process.profile for process in processes if process.profile])
    return processes


def _partner(trace: Process, profiles: list[Process]) -> Process | None:
    """The profile that has this trace's passes as spans. Two runs of one program both do, so the nearest path wins."""

    def nearness(process: Process) -> tuple[bool, float]:
        from difflib import SequenceMatcher

        ours, theirs = trace.paths[0], process.paths[0]
        return ours.parent == theirs.parent, SequenceMatcher(a=ours.name, b=theirs.name).ratio()

    nearest_first = sorted(profiles, key=nearness, reverse=True) if len(profiles) > 1 else profiles
    return next((found for found in nearest_first if found.profile and add_times(trace.groups, found.profile)), None)


def _drop_inherited_events(profiles: list[Profile]) -> None:
    """A forked process saves its parent's events up to the fork too. Such profiles begin with the same span."""
    families: dict[tuple[str, int, int | None], list[Profile]] = {}
    for profile in profiles:
        for first in profile.spans[:1]:
            if profile.is_host(first):
                families.setdefault((first.name, first.start_ns, first.end_ns), []).append(profile)
    for family in families.values():
        seen: set[tuple[str, int]] = set()
        for profile in family if len(family) > 1 else ():
            own = set(profile.moments())
            repeats = profile.keep(lambda name, at_ns: (name, at_ns) not in seen)  # noqa: B023
            profile.skipped["events that a forked process repeats from its parent"] += repeats
            seen |= own
