"""What happened in an interval of the timeline. Events count with the part of them that lies inside it.

static/figures.js works out the same for the one-file report.
"""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from tracedb.model.lanes import OF_EVENTS, Kind, Lane, RunLanes
from tracedb.store import blocks
from tracedb.store.layout import Layout

# A long interval is taken in slices of about so many blocks, which bounds the memory.
_BLOCKS_PER_SLICE = 32


class Busy(NamedTuple):
    """Unions of time on a stream, or on all of a device's. The first three are None where an event was not timed.

    In `concurrent_ns`, two or more streams worked at once. `overlapped_ns` is the part of `communication_ns` in which a
    kernel of another sort ran on the device.
    """

    events: int
    busy_ns: int | None
    kernels_ns: int | None
    concurrent_ns: int | None
    communication_ns: int
    overlapped_ns: int


class DeviceBusy(NamedTuple):
    whole: Busy
    streams: dict[str | None, Busy]


class Total(NamedTuple):
    """The times are sums over the events that were timed, and None where none was."""

    events: int
    total_ns: int | None
    self_ns: int | None


class _Clipped(NamedTuple):
    """A track's events in a slice, by start and then longest first. One that is in several slices `counts` once."""

    start: Any
    end: Any
    kind: Any
    timed: Any
    counts: Any


class Selection:
    """`communication` has the name ids of the kernels that communicate. `busy` is by device, `totals` by device too."""

    def __init__(self, lanes: RunLanes, start_ns: int, end_ns: int, communication: Collection[int]) -> None:
        self._lanes, self._start_ns, self._end_ns, self._communication = lanes, start_ns, end_ns, communication
        self._sums: defaultdict[tuple[int, Kind], Any] = defaultdict(lambda: np.zeros(4, np.int64))
        self.busy: dict[int, DeviceBusy] = {}
        places: defaultdict[tuple[int, str], defaultdict[str | None, list[Lane]]] = defaultdict(
            lambda: defaultdict(list)
        )
        for lane in lanes.lanes:
            if lane.holds in OF_EVENTS and lane.device_id is not None:
                places[lane.device_id, lane.holds][lane.stream].append(lane)
        for (device_id, holds), streams in places.items():
            if holds == "work":
                self.busy[device_id] = self._busy(streams)
            else:
                for track in streams.values():
                    for start, end in self._slices(track):
                        self._read(track, start, end)

    def totals(self, group_of_device: dict[int, Any]) -> dict[tuple[Any, Kind], Total]:
        """By kind, and by whatever the devices are grouped by."""
        sums: defaultdict[tuple[Any, Kind], Any] = defaultdict(int)
        for (device_id, kind), own in self._sums.items():
            sums[group_of_device.get(device_id), kind._replace(name_id=None)] += own
        listed = {key: own.tolist() for key, own in sums.items()}
        return {key: Total(n, *(times if timed else (None, None))) for key, (n, timed, *times) in listed.items()}

    def _slices(self, lanes: Sequence[Lane]) -> Iterator[tuple[int, int]]:
        starts = sorted(ns for lane in lanes for ns in self._lanes.leaf_starts(lane, self._start_ns, self._end_ns))
        return pairwise(sorted({self._start_ns, *starts[_BLOCKS_PER_SLICE::_BLOCKS_PER_SLICE], self._end_ns}))

    def _read(self, track: Sequence[Lane], start_ns: int, end_ns: int) -> _Clipped:
        """Also adds the events to the totals."""
        parts = [items for lane in track if (items := self._lanes.window(lane, start_ns, end_ns).items)]
        if not parts:
            return _Clipped(*np.zeros((3, 0), np.int64), *np.zeros((2, 0), bool))
        spans = blocks.joined(parts)
        if len(parts) > 1:
            # Lanes come by depth, so of two spans that start together the longer stays first.
            spans = blocks.taken(spans, np.argsort(spans.start, kind="stable"))
        start, end = np.maximum(spans.start, start_ns), np.minimum(blocks.ends_of(spans), end_ns)
        counts = (spans.start >= start_ns) | (start_ns == self._start_ns)
        own = lengths = end - start
        if track[0].holds == "host" and len(parts) > 1:
            layout, rows = Layout(start, lengths), np.arange(len(start))
            layout.place(rows, rows)
            own = layout.self_ns
        kinds, which = np.unique(spans.kind, return_inverse=True)
        sums = np.zeros((4, len(kinds)), np.int64)
        for total, values in zip(sums, (counts, spans.length >= 0, lengths, own), strict=True):
            np.add.at(total, which, values.astype(np.int64))
        for kind, column in zip(self._lanes.kinds(track[0], kinds.tolist()).values(), sums.T, strict=True):
            self._sums[track[0].device_id or 0, kind] += column
        return _Clipped(start, end, spans.kind, spans.length >= 0, counts)

    def _busy(self, streams: dict[str | None, list[Lane]]) -> DeviceBusy:
        lanes = [lane for track in streams.values() for lane in track]
        sums: list[Counter[str]] = [Counter() for _ in range(len(streams) + 1)]
        for start_ns, end_ns in self._slices(lanes):
            tracks = [self._read(track, start_ns, end_ns) for track in streams.values()]
            whole = _Clipped._make(map(np.concatenate, zip(*tracks, strict=True)))
            known = self._lanes.kinds(lanes[0], np.unique(whole.kind).tolist())
            kernels = [number for number, kind in known.items() if kind.category == "kernel"]
            talkers = [number for number in kernels if known[number].name_id in self._communication]
            computing = _covered(whole, np.isin(whole.kind, kernels) & ~np.isin(whole.kind, talkers))
            concurrent = _at_least(2, *np.concatenate([_covered(track) for track in tracks], axis=1))
            for total, events in zip(sums, (whole, *tracks), strict=True):
                is_kernel = np.isin(events.kind, kernels)
                busy, talking = _covered(events), _covered(events, np.isin(events.kind, talkers))
                total.update(
                    events=int(events.counts.sum()),
                    untimed=int((~events.timed).sum()),
                    untimed_kernels=int((~events.timed & is_kernel).sum()),
                    busy_ns=_length(busy),
                    kernels_ns=_length(_covered(events, is_kernel)),
                    concurrent_ns=_length(_both(busy, concurrent)),
                    communication_ns=_length(talking),
                    overlapped_ns=_length(_both(talking, computing)),
                )
        whole_device, *each = (
            Busy(
                own["events"],
                None if own["untimed"] else own["busy_ns"],
                None if own["untimed_kernels"] else own["kernels_ns"],
                None if sums[0]["untimed"] else own["concurrent_ns"],
                own["communication_ns"],
                own["overlapped_ns"],
            )
            for own in sums
        )
        return DeviceBusy(whole_device, dict(zip(streams, each, strict=True)))


def _at_least(count: int, starts: Any, ends: Any) -> Any:
    """The stretches in which so many of the intervals run, as a row of starts and a row of ends."""
    moments = np.concatenate([starts, ends])
    order = np.argsort(moments, kind="stable")
    running = np.cumsum(np.where(order < len(starts), 1, -1))
    return moments[order][np.flatnonzero(np.diff(running >= count, prepend=False))].reshape(-1, 2).T


def _covered(events: _Clipped, chosen: Any = slice(None)) -> Any:
    return _at_least(1, events.start[chosen], events.end[chosen])


def _both(first: Any, second: Any) -> Any:
    return _at_least(2, *np.concatenate([first, second], axis=1))


def _length(stretches: Any) -> int:
    return int((stretches[1] - stretches[0]).sum())
