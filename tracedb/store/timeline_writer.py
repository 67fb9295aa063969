"""The part of a `Recorder` that writes what events mean: operations, causes, flows, markers and counter tracks."""

from array import array
from collections.abc import Iterable, Sequence
from functools import partial
from itertools import chain, repeat
from typing import Any, cast

from tracedb.store import schema
from tracedb.store.columns import as_list, is_column
from tracedb.store.event_writer import UNKNOWN, EventWriter, Numbering, extend_integers
from tracedb.store.nesting import fill_pass_self_times, staged_rows
from tracedb.store.rows import Cause, DeviceId, EventId, Operation, OperationId, Region, Step, WrittenOperation
from tracedb.store.spool import batches
from tracedb.store.staging import Derived
from tracedb.store.writer import integer, optional_text
from tracedb.text import plain_name

_STEP_COLUMNS = ("operation_id", "step", *Step._fields[:-1], "detail_hash")
_REGION_COLUMNS = ("name", "cycles", "kernel_id", "launch_id", "device_id", "core", "lane", "start_cycle", "origin")
_CAUSE_COLUMNS = ("event_id", "operation_id", "call_id", "launched_ns")
_OPERATION_TEXTS = ("shapes", "dtypes", "stack_hash", "error")
_BATCH = 20_000
# A reader works out a smaller run's lanes in about the time that a page takes to load.
_SPANS_WORTH_STORING = 200_000
_BLOCKS_PER_BATCH = 100


class TimelineWriter(EventWriter):
    def __init__(self) -> None:
        super().__init__()
        # Like events, operations wait for the run's end, when `forwarded` is known. Each is an event, a number, and
        # the number of its texts.
        self._operations = array("q")
        self._operation_texts = Numbering[tuple[str | None, ...]]()
        self._placed_rows: list[Any] = []
        self._depths: Any = ()

    def operations(self, operations: Iterable[Operation]) -> Sequence[OperationId]:
        """Say which host spans are calls of a framework's ops, and return the operations' ids in order."""
        first = len(self._operations) // 3 + 1
        for batch in batches(operations, _BATCH):
            values: list[Any] = []
            for event, number, shapes, dtypes, stack, error in batch:
                exact = self._exact(number)
                texts = self._operation_texts[shapes, dtypes, self._content(stack), error]
                values += (event, UNKNOWN if exact is None else exact, texts)
            extend_integers(self._operations, values)
        return cast("Sequence[OperationId]", range(first, len(self._operations) // 3 + 1))

    def operation_columns(
        self, event: Any, *, number: Any = None, shapes: Any = None, dtypes: Any = None, stack: Any = None
    ) -> range:
        """Like `operations`, by column as in `event_columns`. `event` has a value for each."""
        from tracedb.store.arrays import interleaved

        first, count = len(self._operations) // 3 + 1, len(event)
        texts: int | list[int]
        if any(map(is_column, (shapes, dtypes, stack))):
            stacks = as_list(stack, count)
            hashes = {text: self._content(text) for text in dict.fromkeys(stacks)}
            rows = zip(as_list(shapes, count), as_list(dtypes, count), map(hashes.get, stacks), repeat(None))
            texts = list(map(self._operation_texts.__getitem__, rows))
        else:
            texts = self._operation_texts[shapes, dtypes, self._content(stack), None]
        self._operations.frombytes(interleaved(count, event, number, texts))
        return range(first, first + count)

    def arguments(self, operation: OperationId, arguments: Iterable[tuple[str | None, str | None]]) -> None:
        """Give an operation all its arguments, each a name and a value."""
        rows = [(operation, n, optional_text(name), self._content(value)) for n, (name, value) in enumerate(arguments)]
        self._staging.extend(schema.timeline.operation_argument, ("operation_id", "seq", "name", "value_hash"), rows)

    def steps(self, operation: OperationId, steps: Iterable[Step]) -> None:
        """Give an operation all its steps, which are numbered from 1."""
        rows = [
            (operation, n, kind, optional_text(name), *map(self._exact, numbers), self._content(detail))
            for n, (kind, name, *numbers, detail) in enumerate(cast("Iterable[Sequence[Any]]", steps), 1)
        ]
        self._staging.extend(schema.timeline.operation_step, _STEP_COLUMNS, rows)

    def written_operations(self) -> list[WrittenOperation]:
        """The run's operations so far, in order, for a profiler's recorder to join its launches to."""
        ranks = {device: rank for (_, rank), device in self._devices.items()}
        written: list[WrittenOperation] = []
        for n, (event, number) in enumerate(zip(self._operations[::3], self._operations[1::3], strict=True), 1):
            head = self._head_of(event)
            own = (OperationId(n), EventId(event), None if number == UNKNOWN else number)
            written.append(WrittenOperation(*own, head.name, head.device, ranks[head.device], [], []))
        steps = staged_rows(self._staging, schema.timeline.operation_step, "operation_id", "kind", "name", "number")
        for operation, kind, name, number in steps:
            if kind == "launch":
                written[operation - 1].launches.append(name)
            elif kind == "execution" and number is not None:
                written[operation - 1].executions.append(number)
        return written

    def causes(self, causes: Iterable[Cause]) -> None:
        """Say what put launches and copies on their devices, once for each."""
        rows = ((row_id, *cause) for row_id, cause in enumerate(causes, self._staging.counts["cause"] + 1))
        self._staging.extend(schema.timeline.cause, ("id", *_CAUSE_COLUMNS), rows)

    def cause_columns(self, event: Any, *, operation: Any = None, call: Any = None, launched_ns: Any = None) -> None:
        """Like `causes`, by column as in `event_columns`. `event` has a value for each."""
        from tracedb.store.arrays import integers, with_nulls

        columns = (with_nulls(integers(given, len(event))) for given in (event, operation, call, launched_ns))
        self._staging.extend_columns(schema.timeline.cause, len(event), dict(zip(_CAUSE_COLUMNS, columns, strict=True)))

    def event_arguments(self, events: Any, arguments: Sequence[str]) -> None:
        """Keep what else the source says of these events: for each, once, the text of a JSON object."""
        columns = {"event_id": events, "arguments": arguments}
        self._staging.extend_columns(schema.timeline.event_detail, len(events), columns)

    def flows(self, from_events: Any, to_events: Any, name: Any = None) -> None:
        """Add arrows between events, by column as in `event_columns`."""
        names = as_list(name, len(from_events))
        plain = {text: text and plain_name(text) for text in set(names)}
        columns = {"name": list(map(plain.get, names)), "from_event_id": from_events, "to_event_id": to_events}
        self._staging.extend_columns(schema.timeline.flow, len(from_events), columns)

    def counter_track(self, name: str, device: DeviceId | str, at_ns: Any, values: Any) -> None:
        """Add samples of a quantity over time, as two columns. One name on one device is one track."""
        import numpy as np

        from tracedb.store.arrays import integers

        times, samples = integers(at_ns, len(values)), np.asarray(values, np.float64)
        usable = np.flatnonzero(np.isfinite(samples) & (times != UNKNOWN))
        self.skip("counter samples without a time or a finite value", len(samples) - len(usable))
        if not len(usable):
            return
        order = usable[np.argsort(times[usable], kind="stable")]
        track = self._once(schema.timeline.counter_track, device_id=self._device_id(device), name=plain_name(name))
        first = self._positions["counter track", track]
        self._positions["counter track", track] += len(order)
        positions = range(first, first + len(order))
        columns = {"counter_track_id": track, "at_ns": times[order], "seq": positions, "value": samples[order]}
        self._staging.extend_columns(schema.timeline.counter_track_value, len(order), columns)

    def regions(self, regions: Iterable[Region]) -> None:
        """Add timed regions of device code."""
        numbered = enumerate(regions, self._staging.counts["region"] + 1)
        rows = (
            (
                *(row_id, plain_name(one.name), self._duration(one.cycles), one.kernel, one.launch, one.device),
                *(optional_text(one.core), optional_text(one.lane), self._exact(one.start_cycle), one.origin),
            )
            for row_id, one in numbered
        )
        self._staging.extend(schema.timeline.region, ("id", *_REGION_COLUMNS), rows)

    def marker(
        self,
        name: str,
        start_ns: int,
        end_ns: int | None = None,
        *,
        rank: int | None = None,
        arguments: str | None = None,
    ) -> None:
        """Add a marker: a point, or with an end, an interval. `arguments` is the text of a JSON object.

        In a run with several ranks, a marker without a `rank` belongs to them all.
        """
        if end_ns is not None and end_ns < start_ns:
            self.skip("ends of markers that precede their start")
            end_ns = None
        self._staging.add(
            schema.timeline.marker,
            name=plain_name(name),
            start_ns=integer(start_ns),
            end_ns=integer(end_ns),
            rank=integer(rank),
            arguments=optional_text(arguments),
        )

    def _finish(self) -> None:
        super()._finish()
        fill_pass_self_times(self._staging)
        heads, times = self._event_heads, self._times
        forwarded_events = self._stage_events()
        if self._is_large(len(heads)):
            lanes = partial(self._stage_lanes, heads, times, self._operations)
            self._staging.derived = Derived((schema.timeline.lane, schema.timeline.lane_block), lanes)
        del heads, times
        if self._operations:
            self._stage_operations(forwarded_events)

    def _is_large(self, events: int) -> bool:
        counts = self._staging.counts
        return events + counts["marker"] + counts["counter_track_value"] >= _SPANS_WORTH_STORING

    def _placed(self, rows: Any, depths: Any) -> None:
        if self._is_large(len(depths)):
            self._placed_rows.append(rows.astype("int32"))
            self._depths = depths

    def _stage_lanes(self, heads: "array[int]", times: "array[int]", operations: "array[int]") -> None:
        import numpy as np

        from tracedb.store import lanes

        staging, tables = self._staging, schema.timeline
        if (last_ns := staging.time_span()[1]) is None:
            return
        numbers = Numbering[tuple[Any, ...]]()
        kinds = np.array([numbers[head.name_id, head.category, head.kernel] for head in self._heads], np.int32)
        starts, durations = np.frombuffer(times, np.int64).reshape(-1, 2).T
        events = lanes.Events(starts, durations, self._depths, lanes.first_of_each(kinds[np.asarray(heads)]))
        tracks = [lanes.PlacedTrack(*key, rows) for key, rows in zip(self._tracks, self._placed_rows, strict=True)]
        self._placed_rows, self._depths = [], ()
        builder = lanes.LaneBuilder(1 if heads else None, 1 if staging.counts["marker"] else None, last_ns)
        new_rows = chain(
            builder.events(events, tracks, *self._staged_arrows(operations)),
            builder.markers(staged_rows(staging, tables.marker, "name", "start_ns", "end_ns", "rank")),
            builder.counters(staging.read(tables.counter_track_value, "counter_track_id", "at_ns", "value")),
        )
        for count, (table, row) in enumerate(new_rows, 1):
            staging.add(table, **row)
            if count % _BLOCKS_PER_BATCH == 0:
                staging.flush()

    def _staged_arrows(self, staged_operations: "array[int]") -> Any:
        """The rows that arrows leave and reach: the flows, and from each cause's call, or else its operation."""
        import numpy as np

        from tracedb.store.arrays import integers

        pairs = [np.zeros((2, 0), np.int64)]
        for batch in self._staging.read(schema.timeline.flow, "from_event_id", "to_event_id"):
            pairs.append(np.array([integers(column, len(column)) for column in batch]))
        of_operation = np.append(0, np.frombuffer(staged_operations, np.int64)[::3])
        for batch in self._staging.read(schema.timeline.cause, "call_id", "operation_id", "event_id"):
            calls, operations, events = (integers(column, len(column)) for column in batch)
            pairs.append(np.array([np.where(calls > 0, calls, of_operation.take(operations, mode="clip")), events]))
        return np.concatenate(pairs, axis=1) - 1

    def _stage_operations(self, forwarded_events: Any) -> None:
        import numpy as np

        from tracedb.store.arrays import objects, picked, with_nulls

        rows = np.frombuffer(self._operations, np.int64).reshape(-1, 3)
        texts = [objects(list(map(optional_text, column))) for column in zip(*self._operation_texts, strict=True)]
        forwarded = np.isin(rows[:, 0], forwarded_events)
        for first in range(0, len(rows), _BATCH):
            event, number, which = rows[first : first + _BATCH].T
            columns = {name: picked(column, which) for name, column in zip(_OPERATION_TEXTS, texts, strict=True)}
            flags = with_nulls(np.where(forwarded[first : first + _BATCH], 1, UNKNOWN))
            columns |= {"event_id": event, "number": with_nulls(number), "forwarded": flags}
            self._staging.extend_columns(schema.timeline.operation, len(event), columns)
        self._operations = array("q")
