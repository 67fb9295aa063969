"""Sorting a run's events, markers and counters into lanes, as rows of the tables `lane` and `lane_block`."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from tracedb.store import blocks, schema
from tracedb.store.arrays import UNKNOWN, Integers, groups, integers
from tracedb.store.blocks import Arrows, Samples, Spans
from tracedb.store.layout import Layout
from tracedb.store.schema import Table

NewRow = tuple[Table, dict[str, Any]]


class Events(NamedTuple):
    """A value for each of a run's events, in the order of their ids. `kinds` are as in `Spans`."""

    starts: Integers
    durations: Integers
    depths: Integers
    kinds: Integers


class PlacedTrack(NamedTuple):
    """`rows` are its events that have a start, in order."""

    device_id: int
    stream: str | None
    holds: str
    rows: Integers


def first_of_each(numbers: Integers) -> Integers:
    """For each row, the first row with the same number. The numbers count from 0."""
    firsts = np.zeros(int(numbers.max(initial=0)) + 1, np.int32)
    firsts[numbers[::-1]] = np.arange(len(numbers), dtype=np.int32)[::-1]
    return firsts[numbers]


class LaneBuilder:
    """Each method gives rows for the lanes of one sort. Events come first, since arrows name lanes by position."""

    def __init__(self, first_event_id: int | None, first_marker_id: int | None, last_ns: int) -> None:
        self._firsts = {"first_event_id": first_event_id, "first_marker_id": first_marker_id}
        self._last_ns, self._lanes = last_ns, 0

    def events(
        self, events: Events, tracks: Iterable[PlacedTrack], tails: Integers, heads: Integers
    ) -> Iterator[NewRow]:
        """Arrows go from the rows in `tails` to those in `heads`."""
        lanes = [(track, depth, track.rows[at]) for track in tracks for depth, at in groups(events.depths[track.rows])]
        arrows = _arrows_by_lane(events, [rows for *_, rows in lanes], tails, heads)
        for (track, depth, rows), own in zip(lanes, arrows, strict=True):
            about = {"holds": track.holds, "device_id": track.device_id, "stream": track.stream, "depth": depth}
            yield from self._lane(about, _spans(events, rows), own)

    def markers(self, markers: Iterable[tuple[str, int | None, int | None, int | None]]) -> Iterator[NewRow]:
        """Takes each one's name, start, end and rank, by id. A point lasts until its rank's next marker."""
        if not (listed := list(markers)):
            return
        names, *numbers = zip(*listed, strict=True)
        starts, ends, ranks = (integers(list(column), len(names)) for column in numbers)
        first_with: dict[str, int] = {}
        kinds = np.array([first_with.setdefault(name, row) for row, name in enumerate(names)])
        is_point = ends == UNKNOWN
        by_start = np.argsort(starts, kind="stable")
        by_start = by_start[starts[by_start] != UNKNOWN]
        for rank, at in groups(ranks[by_start]):
            rows = by_start[at]
            # The whole run's markers end a rank's interval too, as they do for --between.
            seen = by_start[np.isin(ranks[by_start], [rank, UNKNOWN])]
            following = np.append(starts[seen[1:]], self._last_ns)[ranks[seen] == rank]
            own = np.where(is_point[rows], following, ends[rows]) - starts[rows]
            layout = Layout(starts[rows], own)
            for holds, placed in zip(("intervals", "points"), layout.by_track(is_point[rows] + 0, 2), strict=True):
                layout.place(placed, None)
                for depth, within in groups(layout.depth[placed]):
                    chosen = placed[within]
                    spans = _singles(starts[rows[chosen]], own[chosen], kinds[rows[chosen]], rows[chosen])
                    about = {"holds": holds, "rank": None if rank == UNKNOWN else rank, "depth": depth}
                    yield from self._lane(about, spans)

    def counters(self, batches: Iterable[Iterable[Any]]) -> Iterator[NewRow]:
        """Takes batches of three columns: the samples' counter tracks, times and values."""
        parts: defaultdict[int, list[tuple[Any, Any]]] = defaultdict(list)
        for batch in batches:
            tracks, times, values = map(np.array, batch)
            for track, rows in groups(tracks):
                parts[track].append((times[rows], values[rows]))
        for track in sorted(parts):
            times, values = map(np.concatenate, zip(*parts.pop(track), strict=True))
            order = np.argsort(times, kind="stable")
            times, values = times[order], values[order].astype(np.float64)
            samples = Samples(times, np.diff(times, append=self._last_ns), values, values)
            yield from self._lane({"holds": "samples", "counter_track_id": track, "depth": 0}, samples)

    def _lane(self, about: dict[str, Any], items: Spans | Samples, arrows: Arrows | None = None) -> Iterator[NewRow]:
        self._lanes += 1
        unknown = dict.fromkeys(("device_id", "stream", "rank", "counter_track_id"))
        sizes = {"spans": len(items.start), "levels": blocks.levels_for(len(items.start))}
        yield schema.timeline.lane, unknown | about | self._firsts | sizes
        for block in blocks.tree_of(items):
            row = {"lane_id": self._lanes, **block._asdict(), "arrows": None}
            row["items"] = blocks.encoded(block.items, block.start_ns)
            if arrows and not block.level:
                first = block.seq * blocks.LEAF_SPANS
                own = blocks.taken(arrows, slice(*np.searchsorted(arrows.position, [first, first + blocks.LEAF_SPANS])))
                if len(own.start):
                    row["arrows"] = blocks.encoded(own._replace(position=own.position - first), block.start_ns)
            yield schema.timeline.lane_block, row


def _spans(events: Events, rows: Integers) -> Spans:
    return _singles(events.starts[rows], np.maximum(events.durations[rows], blocks.UNTIMED), events.kinds[rows], rows)


def _singles(starts: Integers, lengths: Integers, kinds: Integers, rows: Integers) -> Spans:
    return Spans(starts, lengths, kinds, rows, integers(1, len(rows)), integers(0, len(rows)))


def _arrows_by_lane(events: Events, lanes: list[Integers], tails: Integers, heads: Integers) -> Iterator[Arrows]:
    """Each arrow is listed at both its ends, once however often it was given. Positions count through the lane."""
    count = len(events.starts)
    lane_of, position_of = np.full(count, -1, np.int32), np.zeros(count, np.int32)
    for number, rows in enumerate(lanes):
        lane_of[rows], position_of[rows] = number, np.arange(len(rows))
    # An id that names no event is reported when the run is sealed.
    known = (np.minimum(tails, heads) >= 0) & (np.maximum(tails, heads) < count) & (tails != heads)
    pairs = np.sort(tails[known].astype(np.int64) * count + heads[known])
    tails, heads = np.divmod(pairs[np.diff(pairs, prepend=-1) != 0], max(count, 1))
    placed = (lane_of[tails] >= 0) & (lane_of[heads] >= 0)
    own, other = (np.concatenate([a[placed], b[placed]]) for a, b in ((tails, heads), (heads, tails)))
    by_lane = dict(groups(lane_of[own]))
    for number in range(len(lanes)):
        ends = by_lane.pop(number, np.arange(0))
        ends = ends[np.argsort(position_of[own[ends]], kind="stable")]
        yield Arrows(events.starts[other[ends]], lane_of[other[ends]], position_of[own[ends]], ends < len(own) // 2)
