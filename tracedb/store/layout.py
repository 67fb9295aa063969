"""Where each event lies in its track: its depth, and what is left of its time once those nested in it are taken out."""

import heapq
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from tracedb.store.arrays import UNKNOWN, Integers, by_start, groups
from tracedb.store.nesting import self_times

# On a shorter track, a plain loop is faster than setting up the arrays.
_FEW_EVENTS = 64
_MANY_EVENTS = 2**15


class Layout:
    """The results have a value for each event, and are whole once every track has been placed."""

    def __init__(self, starts: Integers, durations: Integers) -> None:
        self._starts, self._durations = starts, durations
        self.depth = np.full(len(starts), UNKNOWN)
        self.self_ns = durations.copy()
        self.forwarded = np.zeros(len(starts), bool)

    def by_track(self, tracks: Integers, count: int) -> Iterator[Integers]:
        """For each track, its events that have a start: by start, then the longest first, then as they came."""
        found = dict(groups(tracks))
        for track in range(count):
            rows = found.get(track, np.arange(0))
            rows = rows[self._starts[rows] != UNKNOWN]
            starts = self._starts[rows]
            if not (starts[1:] > starts[:-1]).all():
                rows = rows[by_start(starts, np.maximum(self._durations[rows], 0))]
            yield rows

    def place(self, rows: Integers, names: Integers | None) -> int:
        """Place one track's events, and return how many depths they take. Only host spans, which have `names`, nest."""
        cuts = [0, len(rows)]
        if len(rows) > _MANY_EVENTS:
            # To save memory, a long track is placed in parts. It is cut only where nothing is running.
            ends = np.maximum.accumulate(self._starts[rows] + np.maximum(self._durations[rows], 1))
            idle = np.flatnonzero(ends[:-1] <= self._starts[rows[1:]]) + 1
            cuts[1:1] = idle[np.flatnonzero(np.diff(idle // _MANY_EVENTS, prepend=0))].tolist()
            del ends
        parts = (slice(*bounds) for bounds in pairwise(cuts))
        return (
            max(self._place(rows[part], None if names is None else names[part]) for part in parts) if len(rows) else 0
        )

    def _place(self, rows: Integers, names: Integers | None) -> int:
        starts, durations = self._starts[rows], np.maximum(self._durations[rows], 0)
        starts -= starts[0]
        # An event of no length still needs a place to be drawn in.
        ends = starts + np.maximum(durations, 1)
        nested = _nested(starts, ends) if len(rows) > _FEW_EVENTS else None
        depths = self.depth[rows] = nested[0] if nested else _lowest_free_depths(starts, ends)
        if names is not None:
            own = durations.copy()
            if nested:
                inner = np.flatnonzero(depths)
                np.subtract.at(own, nested[1], durations[inner])
            else:
                for row, own_ns in self_times(zip(range(len(rows)), starts.data, durations.data, strict=True)):
                    own[row] = own_ns
            timed = self._durations[rows] != UNKNOWN
            self.self_ns[rows[timed]] = own[timed]
            # As from one overload of an operator to another: the next span has the same name, and is the only child.
            pairs = np.flatnonzero((names[1:] == names[:-1]) & timed[1:])
            inside = starts[pairs + 1] < starts[pairs] + durations[pairs]
            self.forwarded[rows[pairs + 1]] = inside & (own[pairs] + durations[pairs + 1] == durations[pairs])
        return int(depths.max()) + 1


def _nested(starts: Integers, ends: Integers) -> tuple[Integers, Integers] | None:
    """Each span's depth, and the parent of each that has one. None where spans overlap without nesting."""
    count = len(starts)
    depths = np.searchsorted(np.sort(ends), starts, "right")
    np.subtract(np.arange(count), depths, out=depths)
    # The parent is the last span before it that is one level up.
    places = depths * count + np.arange(count)
    inner = np.flatnonzero(depths)
    wanted = places[inner] - count
    places.sort()
    parents = places[np.searchsorted(places, wanted) - 1]
    parents %= count
    return (depths, parents) if (ends[inner] <= ends[parents]).all() else None


def _lowest_free_depths(starts: Integers, ends: Integers) -> Integers:
    running: list[tuple[int, int]] = []
    free: list[int] = []
    depths = np.empty(len(starts), np.int64)
    found = depths.data
    for row, (start, end) in enumerate(zip(starts.data, ends.data, strict=True)):
        while running and running[0][0] <= start:
            heapq.heappush(free, heapq.heappop(running)[1])
        depth = found[row] = heapq.heappop(free) if free else len(running)
        heapq.heappush(running, (end, depth))
    return depths
