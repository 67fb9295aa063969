"""Memory over time and over operations, and its peaks. These are always about the whole run."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from itertools import chain, groupby, islice
from operator import itemgetter

from tracedb.analysis.explain.steps import step_markers
from tracedb.errors import NoMatchError
from tracedb.model.memory import OUT_OF_MEMORY, Pool, levels_over_operations, levels_over_time, placed_buffers, pools
from tracedb.model.run_summary import markers_of, run_details
from tracedb.query.ranks import ranks_of
from tracedb.query.result import Row
from tracedb.web.parts.kernels import time_caveats
from tracedb.web.parts.reader import Reader
from tracedb.web.parts.serving import served

# By view, the most rows that are shown.
TABLES = {"memory_peaks": 1000, "late_frees": 200, "live_at_peak": 200}
_SLICES = 1500
_MOST_CHANGES = 4 * _SLICES
_MOST_STEPS = 200
_MOST_OTHER_MARKERS = 12
_OPERATIONS_AT_ONCE = 2000
_BUFFERS_AT_ONCE = 30_000

Point = tuple[int, int]


def has_use(reader: Reader) -> bool:
    return reader.has("allocation") or reader.has("memory_space")


def has_section(reader: Reader) -> bool:
    return has_use(reader) or reader.has("tensor") or reader.has("operation")


def has_ranks(reader: Reader) -> bool:
    return len(ranks_of(reader.connection, reader.run)) > 1


@served("memory", when=has_section)
def memory(reader: Reader) -> Row:
    """What the section needs before any tab. Memories of a known size come first, the largest before the others."""
    spaces = reader.ask("memory_spaces", whole_run=True)
    return {
        "caveats": time_caveats(reader, reader.devices()),
        "has_ranks": has_ranks(reader),
        "spaces": [
            {"id": row["space_id"], "name": space_name(reader, row, row["space"])}
            for row in sorted(spaces, key=lambda row: (row["capacity_bytes"] is None, -(row["capacity_bytes"] or 0)))
        ],
    }


@served("memory_table", when=has_use)
def memory_table(reader: Reader, *, view: str) -> Row | None:
    return reader.table(view, top=TABLES[view], whole_run=True) if view in TABLES else None


@served("memory_use", when=has_use)
def memory_use(reader: Reader, *, from_ns: int = 0, to_ns: int | None = None) -> Row:
    """The bytes in use over a window of time. A space's `peak` is that of the whole run."""
    known = [pool for pool in pools(reader.connection, reader.run.id) if pool.is_known]
    end_ns = max([run_details(reader.connection, reader.run.id)["dur_ns"] or 0, *(pool.last_ns for pool in known)])
    to_ns = end_ns if to_ns is None else min(to_ns, end_ns)
    return {
        "spaces": [_over_time(reader, pool, min(from_ns, to_ns), to_ns) for pool in known],
        "to_ns": to_ns,
        "marks": _marks(reader, end_ns) if known else [],
    }


@served("memory_space", when=lambda reader: reader.has("memory_space"))
def served_space(reader: Reader, *, space_id: int, skip: int = 0) -> Row:
    skip = min(max(skip, 0), 2**62)
    return over_operations(reader, space_id, skip, most_operations=_OPERATIONS_AT_ONCE, most_buffers=_BUFFERS_AT_ONCE)


def over_operations(reader: Reader, space_id: int, skip: int, *, most_operations: int, most_buffers: int) -> Row:
    """A block's `first` and `last` are positions among the `levels`. `was_there` says that it began before them."""
    connection, run_id = reader.connection, reader.run.id
    space = next((row for row in reader.ask("memory_spaces", whole_run=True) if row["space_id"] == space_id), None)
    if space is None:
        raise NoMatchError(f"run {reader.run.name} has no such memory.")
    found = levels_over_operations(connection, run_id, space_id, skip, most_operations + 1)
    levels = found[:most_operations]
    ids = [level.operation_id for level in levels]
    ends = (ids[0], ids[-1]) if ids else (0, 0)
    buffers = placed_buffers(connection, run_id, space["device_id"], space["space"], ends, most_buffers + 1)
    blocks = []
    for one in buffers[:most_buffers]:
        # A buffer is drawn in every operation during which it existed, so not in one before which it was freed.
        after = (
            len(ids) if one.free_operation_id is None else bisect_left(ids, one.free_operation_id + bool(one.free_step))
        )
        if (first := bisect_left(ids, one.alloc_operation_id)) < after:
            what = one.kind or "buffer", one.tensor, one.shape, one.alloc_operation_id < ids[0]
            blocks.append([one.address, one.per_bank_bytes, first, after - 1, *what])
    return {
        "rank": space["rank"],
        "capacity_bytes": space["capacity_bytes"],
        "levels": levels,
        "blocks": blocks,
        "at_once": most_operations,
        "more": len(found) > most_operations,
        "more_blocks": len(buffers) > most_buffers,
    }


def space_name(reader: Reader, device: Row, space: str) -> str:
    is_named = device["rank"] is not None and (device["rank"] or has_ranks(reader))
    return f"{space} on {device['device']}" + (f", rank {device['rank']}" if is_named else "")


def _over_time(reader: Reader, pool: Pool, from_ns: int, to_ns: int) -> Row:
    peak = (0, 0)

    def in_window() -> Iterator[Point]:
        nonlocal peak
        before = None
        for point in levels_over_time(reader.connection, reader.run.id, pool):
            if point[1] > peak[1]:
                peak = point
            if point[0] < from_ns:
                before = from_ns, point[1]
                continue
            if before and point[0] > from_ns:
                yield before
            before = None
            if point[0] <= to_ns:
                yield point
        if before:
            yield before

    levels = in_window()
    points = list(islice(levels, _MOST_CHANGES + 1))
    if is_thinned := len(points) > _MOST_CHANGES:
        points = list(_thinned(chain(points, levels), (to_ns - from_ns) // _SLICES + 1))
    return {
        "name": space_name(reader, reader.devices()[pool.device_id], pool.space),
        "points": [list(map(float, point)) for point in points],
        "peak": list(map(float, peak)),
        "is_thinned": is_thinned,
    }


def _thinned(levels: Iterable[Point], width_ns: int) -> Iterator[Point]:
    """Of each slice of time: the first level, the lowest, the highest and the last. So no peak or trough is lost."""
    for _, inside in groupby(levels, lambda level: level[0] // width_ns):
        first = lowest = highest = last = next(inside)
        for last in inside:  # noqa: B031
            if last[1] < lowest[1]:
                lowest = last
            elif last[1] > highest[1]:
                highest = last
        yield from sorted(dict.fromkeys((first, lowest, highest, last)), key=itemgetter(0))


def _marks(reader: Reader, end_ns: int) -> list[tuple[str, float]]:
    """The steps, or else the markers where there are few, and each allocation that failed."""
    connection, run_id = reader.connection, reader.run.id
    steps, _ = step_markers(connection, run_id, end_ns)
    if (
        not steps
        and len(steps := list(islice(markers_of(connection, run_id), _MOST_OTHER_MARKERS + 1))) > _MOST_OTHER_MARKERS
    ):
        steps = []
    failures = islice((one for one in markers_of(connection, run_id) if one.name == OUT_OF_MEMORY), _MOST_STEPS)
    chosen = dict.fromkeys((*steps[:: len(steps) // _MOST_STEPS + 1], *failures))
    return sorted(((one.name, float(one.start_ns)) for one in chosen), key=itemgetter(1))
