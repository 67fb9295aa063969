"""The part of a `Recorder` that writes events and launches.

An event's depth and self time depend on events that may come later. So events wait here, as three integers each, and
are staged once, when the run is whole.
"""

from array import array
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Sequence
from itertools import islice, pairwise
from typing import Any, NamedTuple, TypeVar, cast

from tracedb.errors import TraceDBError
from tracedb.store import schema
from tracedb.store.columns import as_list
from tracedb.store.nesting import staged_rows
from tracedb.store.rows import DeviceId, Estimates, Event, EventId, KernelId, Launch, LaunchId
from tracedb.store.spool import batches
from tracedb.store.writer import Writer, optional_text
from tracedb.text import plain_name

# Stands for NULL in an array of integers.
UNKNOWN = -(2**63)

_BATCH = 20_000
_LONG_STRETCH = 3_000
_LAUNCH_COLUMNS = ("id", "event_id", "kernel_id", "n", *Estimates._fields)
_NO_ESTIMATES = Estimates()
_Key = TypeVar("_Key", bound=Hashable)


class Numbering(dict[_Key, int]):
    """Gives each new key the next number, from 0."""

    def __missing__(self, key: _Key) -> int:
        number = self[key] = len(self)
        return number

    def since(self, count: int) -> list[_Key]:
        """The keys that came after the first `count`."""
        return list(islice(reversed(self), len(self) - count))[::-1]


class _Head(NamedTuple):
    """All that is stored of an event but its times and bytes. Few differ, so an event keeps only its head's number."""

    name: str
    name_id: int
    device: DeviceId
    stream: str | None
    category: str
    track: int
    kernel: KernelId | None


class EventWriter(Writer):
    def __init__(self) -> None:
        super().__init__()
        self._kernel_names: dict[KernelId, str] = {}
        self._event_heads = array("i")
        self._times = array("q")  # each event's start and duration
        self._sizes = array("q")  # the row and the bytes of each event that has any
        self._heads: list[_Head] = []
        self._head_numbers: dict[tuple[Any, ...], int] = {}
        self._tracks = Numbering[tuple[DeviceId, str | None, str]]()
        self._launch_events = array("q")
        self._launch_counts: Counter[KernelId | None] = Counter()
        self._negative_durations = 0

    def launch(
        self,
        kernel: KernelId,
        device: DeviceId | str,
        start_ns: int | None = None,
        end_ns: int | None = None,
        *,
        stream: str | None = None,
    ) -> LaunchId:
        """Add one launch. A kernel's launches are numbered in the order that they are added."""
        return self.launches([Launch(kernel, device, start_ns, end_ns, stream)])[0]

    def launches(self, launches: Iterable[Launch]) -> list[LaunchId]:
        """Add many launches, and return their ids in order."""
        first, counts = len(self._launch_events) + 1, self._launch_counts
        for batch in batches(launches, _BATCH):
            heads, rows = [], []
            times: list[Any] = []
            last_event, last_launch = len(self._event_heads), len(self._launch_events)
            for n, (kernel, device, start_ns, end_ns, stream, estimates, dur_ns, kind) in enumerate(batch, 1):
                heads.append(self.launch_head(kernel, device, stream, kind))
                times += (UNKNOWN if start_ns is None else start_ns, self._length(start_ns, end_ns, dur_ns))
                counts[kernel] += 1
                exact = estimates if estimates == _NO_ESTIMATES else map(self._exact, estimates)
                rows.append((last_launch + n, last_event + n, kernel, counts[kernel], *exact))
            extend_integers(self._times, times)
            self._event_heads.fromlist(heads)
            self._launch_events.extend(range(last_event + 1, last_event + len(rows) + 1))
            self._staging.extend(schema.timeline.launch, _LAUNCH_COLUMNS, rows)
        return cast("list[LaunchId]", list(range(first, len(self._launch_events) + 1)))

    def event_of(self, launch: LaunchId) -> EventId:
        """The event that holds a launch's times."""
        if not 1 <= launch <= len(self._launch_events):
            raise TraceDBError(f"{launch!r} is not an id from this recorder's launch().")
        return EventId(self._launch_events[launch - 1])

    def events(self, events: Iterable[Event]) -> Sequence[EventId]:
        """Add host spans and copies, and return their ids in order."""
        first = len(self._event_heads) + 1
        for batch in batches(events, _BATCH):
            heads: list[int] = []
            times: list[Any] = []
            sizes: list[int] = []
            for name, device, start_ns, end_ns, category, stream, size, kind, dur_ns in batch:
                if size is not None and (size := self._exact(size)) is not None:
                    sizes += (len(self._event_heads) + len(heads), size)
                heads.append(self.event_head(name, device, category, stream, kind))
                times += (UNKNOWN if start_ns is None else start_ns, self._length(start_ns, end_ns, dur_ns))
            extend_integers(self._times, times)
            self._event_heads.fromlist(heads)
            self._sizes.fromlist(sizes)
        return cast("Sequence[EventId]", range(first, len(self._event_heads) + 1))

    def event_columns(
        self,
        name: Sequence[str],
        device: Any,
        start_ns: Any,
        dur_ns: Any,
        *,
        category: Any = "host",
        stream: Any = None,
        kind: Any = None,
        bytes: Any = None,
    ) -> range:
        """Like `events`, by column, which is faster.

        `name` has a value for each event. Any other column is a list with None for what is unknown, a NumPy array that
        may be masked, or one value for all.
        """
        columns = (as_list(given, len(name)) for given in (name, device, category, stream, kind))
        return self.events_by_head(list(map(self.event_head, *columns)), start_ns, dur_ns, bytes)

    def launch_columns(
        self,
        kernel: Any,
        device: Any,
        start_ns: Any,
        dur_ns: Any,
        *,
        stream: Any = None,
        kind: Any = None,
        estimates: Sequence[Any] = _NO_ESTIMATES,
    ) -> tuple[range, range]:
        """Like `launches`, by column as in `event_columns`. Returns the launches' ids, and those of their events."""
        columns = (as_list(given, len(kernel)) for given in (kernel, device, stream, kind))
        events = self.events_by_head(list(map(self.launch_head, *columns)), start_ns, dur_ns)
        return self.launches_of(events, estimates), events

    def event_head(
        self,
        name: str,
        device: DeviceId | str,
        category: str = "host",
        stream: str | None = None,
        kind: str | None = None,
    ) -> int:
        """A number that stands for all of an event but its times and bytes, for `events_by_head`."""
        if (number := self._head_numbers.get(key := (name, device, category, stream, kind))) is None:
            number = self._head_numbers[key] = self._new_head(*key, None)
        return number

    def launch_head(
        self, kernel: KernelId, device: DeviceId | str, stream: str | None = None, kind: str | None = None
    ) -> int:
        """The same for a kernel's events. Each of those must then be given to `launches_of`."""
        if (number := self._head_numbers.get(key := (kernel, device, stream, kind))) is None:
            if kernel not in self._kernel_names:
                raise TraceDBError(f"a launch needs an id from this recorder's kernel(), not {kernel!r}.")
            name = self._kernel_names[kernel]
            number = self._head_numbers[key] = self._new_head(name, device, "kernel", stream, kind, kernel)
        return number

    def events_by_head(self, heads: Any, start_ns: Any, dur_ns: Any, bytes: Any = None) -> range:
        """Like `event_columns`, for a recorder that has a column of heads. Nothing is looked up for each event."""
        import numpy as np

        from tracedb.store.arrays import integers, interleaved

        first, count = len(self._event_heads) + 1, len(heads)
        heads, durations = integers(heads, count), integers(dur_ns, count)
        if count and not 0 <= heads.min() <= heads.max() < len(self._heads):
            raise TraceDBError("a head must come from this recorder's event_head() or launch_head().")
        if negative := int(np.count_nonzero((durations < 0) & (durations != UNKNOWN))):
            self._negative_durations += negative
            durations = np.where(durations < 0, UNKNOWN, durations)
        sizes = integers(bytes, count)
        sized = np.flatnonzero(sizes != UNKNOWN)
        self._times.frombytes(interleaved(count, start_ns, durations))
        self._event_heads.frombytes(heads.astype(np.int32).tobytes())
        self._sizes.frombytes(interleaved(len(sized), sized + first - 1, sizes[sized]))
        return range(first, first + count)

    def launches_of(
        self, events: Any, estimates: Sequence[Any] = _NO_ESTIMATES, *, kernels: list[KernelId | None] | None = None
    ) -> range:
        """Make launches of events that have a `launch_head`, numbered in this order, and return their ids.

        With `kernels`, the events are host spans in which those kernels ran on the host itself.
        """
        import numpy as np

        from tracedb.store.arrays import groups, integers, mapped, with_nulls

        events = integers(events, len(events))
        for extreme in (events.min(), events.max()) if len(events) else ():
            self._head_of(int(extreme))
        if kernels is None:
            heads = np.frombuffer(self._event_heads, np.int32)[events - 1]
            launched = mapped(lambda head: self._heads[head].kernel or UNKNOWN, heads)
        else:
            launched = integers(kernels, len(events))
        numbers = np.empty(len(events), np.int64)
        for kernel, rows in groups(launched):
            self._launch_counts[KernelId(kernel)] += len(rows)
            numbers[rows] = np.arange(1 - len(rows), 1) + self._launch_counts[KernelId(kernel)]
        self._launch_events.frombytes(events.tobytes())
        columns = dict(zip(_LAUNCH_COLUMNS[1:], (events, with_nulls(launched), numbers, *estimates), strict=True))
        return self._staging.extend_columns(schema.timeline.launch, len(events), columns)

    def _head_of(self, event: int) -> _Head:
        if not 1 <= event <= len(self._event_heads):
            raise TraceDBError(f"{event!r} is not an id from this recorder's events().")
        return self._heads[self._event_heads[event - 1]]

    def _new_head(
        self,
        name: str,
        device: DeviceId | str,
        category: str,
        stream: str | None,
        kind: str | None,
        kernel: KernelId | None,
    ) -> int:
        name, device, stream = plain_name(name), self._device_id(device), optional_text(stream)
        name_id = self._once(schema.timeline.event_name, name=name, kind=optional_text(kind))
        track = self._tracks[device, stream, category if category in ("host", "range") else "work"]
        self._heads.append(_Head(name, name_id, device, stream, category, track, kernel))
        return len(self._heads) - 1

    def _length(self, start_ns: int | None, end_ns: int | None, dur_ns: int | None) -> int:
        if start_ns is not None and end_ns is not None:
            dur_ns = end_ns - start_ns
        if type(dur_ns) is int and 0 <= dur_ns < 2**63:
            return dur_ns
        if dur_ns is not None and dur_ns < 0:
            self._negative_durations += 1
            return UNKNOWN
        exact = self._exact(dur_ns)
        return UNKNOWN if exact is None else exact

    def _placed(self, rows: Any, depths: Any) -> None:
        """Called for each track in turn, with its events that have a start, in order, and the depths of all events."""

    def _stage_events(self) -> Any:
        """Stage the tracks and the events. Returns the ids of the spans that a namesake only forwards to."""
        if not self._event_heads:
            return []
        import numpy as np

        from tracedb.store import time_checks
        from tracedb.store.arrays import objects, picked, with_nulls
        from tracedb.store.layout import Layout

        heads = np.frombuffer(self._event_heads, np.int32)
        starts, durations = np.frombuffer(self._times, np.int64).reshape(-1, 2).T
        _, name_ids, devices, streams, categories, tracks, _ = zip(*self._heads, strict=True)
        of_head = {
            "name_id": np.array(name_ids, np.int32),
            "device_id": np.array(devices),
            "track_id": np.array(tracks) + 1,
        }
        of_head |= {"stream": objects(streams), "category": objects(categories)}
        labels = {
            device: name if rank is None else f"{name} of rank {rank}" for (name, rank), device in self._devices.items()
        }

        layout = Layout(starts, durations)
        checks = time_checks.TimeChecks(self._negative_durations)
        on_tracks = layout.by_track(np.array(tracks, np.int32)[heads], len(self._tracks))
        for (device, stream, holds), rows in zip(self._tracks, on_tracks, strict=True):
            names = of_head["name_id"][heads[rows]] if holds == "host" else None
            depths = layout.place(rows, names)
            self._placed(rows, layout.depth)
            self._staging.add(schema.timeline.track, device_id=device, stream=stream, holds=holds, depths=depths)
            if holds == "work" and stream is not None and depths > 1:
                checks.overlaps(f"{labels.get(device)}, {stream}", starts[rows], durations[rows])
        is_work = np.array([category not in ("host", "range") for category in categories])[heads]
        checks.durations(durations, is_work, lambda row: self._heads[heads[row]].name)
        self.skip("negative durations, stored as NULL", self._negative_durations)
        for warning in checks.warnings():
            self.warn(warning)

        launched = np.asarray(self._launch_events) - 1
        launched_on = of_head["device_id"][heads[launched]]
        self._mark_untimed(set(launched_on.tolist()) - set(launched_on[durations[launched] != UNKNOWN].tolist()))

        sized, known_sizes = np.frombuffer(self._sizes, np.int64).reshape(-1, 2).T
        sizes = np.full(len(heads), UNKNOWN)
        sizes[sized] = known_sizes
        for part in _parts(np.array(tracks, np.int32)[heads]):
            own = {"start_ns": starts, "dur_ns": durations, "self_ns": layout.self_ns, "bytes": sizes}
            columns = {name: with_nulls(values[part]) for name, values in (own | {"depth": layout.depth}).items()}
            columns |= {name: picked(values, heads[part]) for name, values in of_head.items()}
            self._staging.extend_columns(schema.timeline.event, len(heads[part]), columns)
        self._event_heads, self._times = array("i"), array("q")
        return np.flatnonzero(layout.forwarded) + 1

    def _mark_untimed(self, untimed: set[int]) -> None:
        """For the devices that have launches, none of which has a duration."""
        if untimed:
            devices = sorted(staged_rows(self._staging, schema.runs.device, "id", "timing"))
            timings = ["untimed" if n in untimed and timing != "emulated" else timing for n, timing in devices]
            self._staging.override(schema.runs.device, {"timing": timings})


def _parts(tracks: Any) -> Iterator[slice]:
    """Batches of rows. A long stretch of one track is a batch of its own, so that many of its columns are one value."""
    import numpy as np

    edges = np.concatenate([[0], np.flatnonzero(tracks[1:] != tracks[:-1]) + 1, [len(tracks)]])
    long = np.flatnonzero(np.diff(edges) >= _LONG_STRETCH)
    for start, stop in pairwise(sorted({0, *edges[long].tolist(), *edges[long + 1].tolist(), len(tracks)})):
        yield from (slice(first, min(first + _BATCH, stop)) for first in range(start, stop, _BATCH))


def extend_integers(integers: "array[int]", values: list[Any]) -> None:
    """All of the values, or none."""
    try:
        integers.fromlist(values)
    except (TypeError, OverflowError) as error:
        raise TraceDBError(f"times, counts and ids must be integers of 64 bits ({error}).") from None
