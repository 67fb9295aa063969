"""The one door through which runs are written."""

import hashlib
import math
import operator
import os
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Self, TypeVar, get_args

from sqlalchemy import Table

from tracedb.errors import TraceDBError
from tracedb.store import schema
from tracedb.store.file import database_path
from tracedb.store.labels import labels_in_name, with_synonyms
from tracedb.store.nesting import fill_self_times
from tracedb.store.publish import RunFacts, check_destination, publish
from tracedb.store.rows import (
    Call,
    CompilationId,
    DeviceId,
    Estimates,
    Event,
    Head,
    KernelId,
    Launch,
    LaunchId,
    NodeId,
    Packet,
    Rewrite,
    RuleId,
    Sample,
    ScheduleId,
    Stored,
    Timing,
)
from tracedb.store.staging import Staging
from tracedb.text import plain_name, storable

Key = TypeVar("Key", bound=Hashable)

_LONGEST_INLINE_ARG = 500
_NO_ESTIMATES = Estimates()
_EVENT_COLUMNS = ("id", "device_id", "stream", "category", "name_id", "start_ns", "dur_ns", "self_ns", "bytes")
_LAUNCH_COLUMNS = ("id", "event_id", "kernel_id", "n", *Estimates._fields)


class Recorder:
    """Writes one run. It is stored, whole, when the `with` block ends, and not at all if the block raises.

    Times are integer nanoseconds on any one clock. Leave out what was not measured. Without a `name`, the run gets
    a free one. A run whose name starts with "synthetic" is marked as synthetic.
    """

    def __init__(
        self,
        database: str | os.PathLike[str] | None = None,
        name: str | None = None,
        *,
        recorder: str = "api",
        source: str | None = None,
        synthetic: bool = False,
    ) -> None:
        synthetic = synthetic or (name or "").startswith("synthetic")
        self.facts = RunFacts(name=name, recorder=recorder, source=source, synthetic=synthetic)
        self.stored: Stored | None = None
        self._path = database_path(database)
        check_destination(self._path, self.facts)
        self._staging = Staging()
        self._closed = False
        self._ids: dict[Hashable, int] = {}
        self._devices: dict[tuple[str, int | None], DeviceId] = {}
        self._name_ids: dict[str, int] = {}
        self._kernel_names: dict[KernelId, str] = {}
        self._head_ids: dict[Head, int] = {}
        self._node_ids: dict[tuple[int, ...], NodeId] = {}
        self._counted: set[tuple[LaunchId, int]] = set()
        self._positions: Counter[Hashable] = Counter()
        self._skipped: Counter[str] = Counter()
        self._warnings: list[str] = []

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: type[BaseException] | None, *_: object) -> None:
        if error_type is None and not self._closed:
            self.commit()
        self.discard()

    def commit(self) -> Stored:
        """Store the run now. The result is also kept as `stored`."""
        if self._closed:
            raise TraceDBError("this recorder has finished. Make a new one for another run.")
        try:
            for what, count in self._skipped.items():
                self._staging.add(schema.skip, what=what, count=count)
            self._staging.flush()
            fill_self_times(self._staging.connection)
            self._staging.seal()
            run, outcome = publish(self._staging, self._path, self.facts)
        finally:
            self.discard()
        counts = {} if outcome == "duplicate" else dict(self._staging.counts)
        self.stored = Stored(run, outcome, counts, dict(self._skipped), self._warnings)
        return self.stored

    def discard(self) -> None:
        """Give the run up."""
        self._closed = True
        self._staging.connection.close()

    def skip(self, what: str, count: int = 1) -> None:
        """Count something that was left out, or left unknown. The counts are reported and stored."""
        if count:
            self._skipped[storable(what)] += count

    def warn(self, message: str) -> None:
        """Tell the user something about the input, once."""
        if message not in self._warnings:
            self._warnings.append(message)

    def setting(self, key: str, value: str) -> None:
        """Keep a setting that the program ran with."""
        self._once(schema.run_property, kind="setting", key=storable(key), value=storable(value))

    def fact(self, key: str, value: str, device: DeviceId | None = None) -> None:
        """Keep any other fact about the run, or about one of its devices."""
        self._once(schema.run_property, device_id=device, kind="fact", key=storable(key), value=storable(value))

    def device(
        self, name: str, *, timing: Timing = "measured", arch: str | None = None, rank: int | None = None
    ) -> DeviceId:
        """Describe a device. Its first mention counts; a name that was never described is a measured device."""
        if (name, rank) not in self._devices:
            if timing not in get_args(Timing):
                raise TraceDBError(f"timing must be one of {get_args(Timing)}, not {timing!r}.")
            row = self._staging.add(schema.device, name=plain_name(name), rank=rank, arch=_text(arch), timing=timing)
            self._devices[name, rank] = DeviceId(row)
        return self._devices[name, rank]

    def kernel(
        self,
        name: str,
        *,
        symbol: str | None = None,
        source: str | None = None,
        binary: bytes | None = None,
        grid: Sequence[int | None] | None = None,
        block: Sequence[int | None] | None = None,
        estimates: Estimates = _NO_ESTIMATES,
        options: str | None = None,
        labels: Iterable[str] = (),
        registers: int | None = None,
        shared_bytes: int | None = None,
        scratch_bytes: int | None = None,
        compute_fingerprint: str | None = None,
        identity: Hashable = None,
    ) -> KernelId:
        """Describe a kernel. Its name may add to its labels.

        The same description twice is one kernel, unless `identity` tells them apart.
        """
        name = plain_name(name)
        symbol = plain_name(symbol or name)
        code = source.replace(symbol, "") if source else binary
        counts = {"registers": registers, "shared_bytes": shared_bytes, "scratch_bytes": scratch_bytes}
        counts |= Estimates(*estimates)._asdict() | _dimensions("grid", grid) | _dimensions("block", block)
        kernel = KernelId(
            self._once(
                schema.kernel,
                identity,
                name=name,
                symbol=symbol,
                compute_fingerprint=compute_fingerprint,
                code_fingerprint=_hash(code) if code else None,
                source_hash=self._content(source),
                binary_hash=self._content(binary),
                options=_text(options),
                **{column: self._exact(value) for column, value in counts.items()},
            )
        )
        if kernel not in self._kernel_names:
            self._kernel_names[kernel] = name
            for seq, label in enumerate(with_synonyms([*map(plain_name, labels), *labels_in_name(name)])):
                self._staging.add(schema.kernel_label, kernel_id=kernel, seq=seq, label=label)
        return kernel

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
        events, rows = [], []
        last_event, last_launch = self._staging.counts["event"], self._staging.counts["launch"]
        for index, (kernel, device, start_ns, end_ns, stream, estimates) in enumerate(launches, 1):
            if kernel not in self._kernel_names:
                raise TraceDBError(f"a launch needs an id from this recorder's kernel(), not {kernel!r}.")
            event = Event(self._kernel_names[kernel], device, start_ns, end_ns, "kernel", stream)
            events.append(self._event_row(last_event + index, event))
            n = self._advance(("launch", kernel)) + 1
            rows.append((last_launch + index, last_event + index, kernel, n, *map(self._exact, estimates)))
        self._staging.extend(schema.event, _EVENT_COLUMNS, events)
        self._staging.extend(schema.launch, _LAUNCH_COLUMNS, rows)
        return [LaunchId(last_launch + index) for index in range(1, len(rows) + 1)]

    def events(self, events: Iterable[Event]) -> None:
        """Add host spans and copies."""
        numbered = enumerate(events, self._staging.counts["event"] + 1)
        self._staging.extend(schema.event, _EVENT_COLUMNS, (self._event_row(*pair) for pair in numbered))

    def marker(self, name: str, start_ns: int, end_ns: int | None = None) -> None:
        """Add a marker: a point, or with an end, an interval."""
        if end_ns is not None and end_ns < start_ns:
            self.skip("ends of markers that precede their start")
            end_ns = None
        self._staging.add(schema.marker, name=plain_name(name), start_ns=_integer(start_ns), end_ns=_integer(end_ns))

    def allocation(
        self,
        device: DeviceId | str,
        size_bytes: int | None,
        alloc_ns: int,
        free_ns: int | None = None,
        *,
        space: str = "global",
        name: str | None = None,
        dtype: str | None = None,
    ) -> None:
        """Add a buffer's life. Without `free_ns` it lives to the end of the run."""
        self._staging.add(
            schema.allocation,
            device_id=self._device_id(device),
            space=plain_name(space),
            name=_text(name),
            dtype=_text(dtype),
            bytes=self._exact(size_bytes),
            alloc_ns=_integer(alloc_ns),
            free_ns=_integer(free_ns),
        )

    def schedule(
        self, name: str, calls: Iterable[Call | KernelId] = (), *, count: int | None = None, start_ns: int | None = None
    ) -> ScheduleId:
        """Add a schedule. Give `count` where the source knows how many calls there were, but not which."""
        steps = [call if isinstance(call, Call) else Call(call) for call in calls]
        count = sum(not step.deferred for step in steps) if count is None else self._exact(count)
        schedule = self._staging.add(schema.schedule, name=plain_name(name), calls=count, start_ns=_integer(start_ns))
        rows = ((schedule, seq, *step) for seq, step in enumerate(steps))
        self._staging.extend(schema.schedule_call, ("schedule_id", "seq", "kernel_id", "category", "deferred"), rows)
        return ScheduleId(schedule)

    def compilation(
        self,
        name: str,
        *,
        kernel: KernelId | None = None,
        schedule: ScheduleId | None = None,
        start_ns: int | None = None,
        dur_ns: int | None = None,
        stack: str | None = None,
    ) -> CompilationId:
        """Add a job of the compiler, with the kernel or the schedule that it made."""
        return CompilationId(
            self._staging.add(
                schema.compilation,
                name=plain_name(name),
                kernel_id=kernel,
                schedule_id=schedule,
                start_ns=_integer(start_ns),
                dur_ns=self._duration(dur_ns),
                stack_hash=self._content(stack),
            )
        )

    def compiler_pass(
        self,
        compilation: CompilationId,
        name: str,
        *,
        rewrites: Sequence[Rewrite] | None = None,
        changed: bool | None = None,
        depth: int = 0,
        start_ns: int | None = None,
        dur_ns: int | None = None,
        self_ns: int | None = None,
        graph: NodeId | None = None,
        location: str | None = None,
        traversal: str | None = None,
        afterwards: bool = False,
    ) -> None:
        """Add a compilation's next pass, with all its rewrites. `graph` is the root of its input.

        By default `changed` says whether there were rewrites, and `self_ns` is `dur_ns` less the deeper passes.
        """
        if changed is None and rewrites is not None:
            changed = bool(rewrites)
        pass_id = self._staging.add(
            schema.compiler_pass,
            compilation_id=compilation,
            seq=self._advance(("pass", compilation)),
            depth=depth,
            name=plain_name(name),
            location=_text(location),
            changed=changed,
            rewrites=None if rewrites is None else len(rewrites),
            afterwards=afterwards,
            start_ns=_integer(start_ns),
            dur_ns=self._duration(dur_ns),
            self_ns=self._duration(self_ns),
            input_id=graph,
            traversal=traversal,
        )
        if rewrites:
            rows = (
                (pass_id, seq, rule, before, after, self._duration(took_ns))
                for seq, (rule, before, after, took_ns) in enumerate(rewrites)
            )
            self._staging.extend(schema.rewrite, ("pass_id", "seq", "rule_id", "before_id", "after_id", "dur_ns"), rows)

    def rule(self, name: str, *, file: str | None = None, line: int | None = None, text: str | None = None) -> RuleId:
        """Describe a rewrite rule. The same description twice is one rule."""
        return RuleId(self._once(schema.rule, name=plain_name(name), file=_text(file), line=line, text=_text(text)))

    def nodes(self, nodes: Iterable[tuple[Key, Head, Iterable[Key]]]) -> dict[Key, NodeId]:
        """Add IR nodes as (your key, head, keys of the sources), sources first. Equal nodes get the same id."""
        ids: dict[Key, NodeId] = {}
        head_ids, node_ids = self._head_ids, self._node_ids
        fresh: list[tuple[int, ...]] = []
        first = len(node_ids) + 1
        for key, head, sources in nodes:
            try:
                shape = (head_ids.get(head) or self._head_id(head), *map(ids.__getitem__, sources))
            except KeyError as error:
                raise TraceDBError(f"IR node {key} uses node {error}, which does not come before it.") from None
            if (node := node_ids.get(shape)) is None:
                node = node_ids[shape] = NodeId(len(node_ids) + 1)
                fresh.append(shape)
            ids[key] = node
        self._staging.extend(schema.ir_node, ("id", "head_id"), enumerate((shape[0] for shape in fresh), first))
        edges = ((node, *edge) for node, shape in enumerate(fresh, first) for edge in enumerate(shape[1:]))
        self._staging.extend(schema.ir_edge, ("node_id", "seq", "source_id"), edges)
        return ids

    def counters(self, launch: LaunchId, values: Mapping[str, int | None]) -> None:
        """Add a launch's counters, each already summed over the hardware."""
        for name, value in values.items():
            self.samples(launch, name, [Sample(value)])

    def samples(self, launch: LaunchId, counter: str, samples: Iterable[Sample]) -> None:
        """Add one counter of a launch, for every hardware instance. Their sum is the launch's value."""
        counter_id = self._once(schema.counter, name=plain_name(counter))
        if (launch, counter_id) in self._counted:
            raise TraceDBError(f"counter {counter} was given twice for one launch.")
        self._counted.add((launch, counter_id))
        rows = [
            (launch, counter_id, seq, self._exact(value), *map(_integer, (xcc, inst, se, sa, wgp)))
            for seq, (value, xcc, inst, se, sa, wgp) in enumerate(samples)
        ]
        values = [row[3] for row in rows if row[3] is not None]
        total = self._exact(sum(values)) if rows and len(values) == len(rows) else None
        self._staging.extend(schema.counter_sample, ("launch_id", "counter_id", "seq", *Sample._fields), rows)
        self._staging.add(schema.counter_total, launch_id=launch, counter_id=counter_id, value=total)

    def metric(self, launch: LaunchId, name: str, value: float, unit: str | None = None) -> None:
        """Add a rate, a percentage or another figure that must not be summed."""
        if not (finite := math.isfinite(value)):
            self.skip("metrics that are not finite, stored as NULL")
        real = float(value) if finite else None
        self._staging.add(schema.metric, launch_id=launch, name=plain_name(name), value=real, unit=_text(unit))

    def packets(self, launch: LaunchId, se: int, packets: Iterable[Packet]) -> None:
        """Add decoded packets to one shader engine's trace of a launch, in order."""

        def rows() -> Iterator[tuple[Any, ...]]:
            for cycle, kind, cu, simd, wave in packets:
                seq = self._advance(("packet", launch, se))
                yield launch, se, seq, self._exact(cycle), storable(kind), *map(_integer, (cu, simd, wave))

        self._staging.extend(schema.packet, ("launch_id", "se", "seq", *Packet._fields), rows())

    def raw_trace(
        self, launch: LaunchId, format: str, data: bytes, *, se: int | None = None, instructions: bool | None = None
    ) -> None:
        """Keep a launch's hardware trace as it came, such as an SQTT blob."""
        row = {"launch_id": launch, "format": format, "se": se, "instructions": instructions}
        self._staging.add(schema.raw_trace, **row, data_hash=self._content(data))

    def _once(self, table: Table, identity: Hashable = None, /, **row: Any) -> int:
        key = (table.name, identity, *row.items())
        if key not in self._ids:
            self._ids[key] = self._staging.add(table, **row)
        return self._ids[key]

    def _advance(self, sequence: Hashable) -> int:
        position = self._positions[sequence]
        self._positions[sequence] = position + 1
        return position

    def _content(self, content: str | bytes | None) -> str | None:
        if content is None:
            return None
        digest = _hash(content)
        if digest not in self._ids:
            text, data = (storable(content), None) if isinstance(content, str) else (None, content)
            size = len(content if text is None else text.encode())
            self._ids[digest] = self._staging.add(schema.content, hash=digest, bytes=size, text=text, data=data)
        return digest

    def _head_id(self, head: Head) -> int:
        inline = head.arg if isinstance(head.arg, str) and len(head.arg) <= _LONGEST_INLINE_ARG else None
        self._head_ids[head] = self._staging.add(
            schema.ir_head,
            op=storable(head.op),
            dtype=_text(head.dtype),
            arg=_text(inline),
            arg_hash=self._content(head.arg if inline is None else None),
            tag=_text(head.tag),
        )
        return self._head_ids[head]

    def _device_id(self, device: DeviceId | str) -> DeviceId:
        return self.device(device) if isinstance(device, str) else device

    def _event_row(self, event_id: int, event: Event) -> tuple[Any, ...]:
        name, device, start_ns, end_ns, category, stream, size = event
        if (name_id := self._name_ids.get(name)) is None:
            name_id = self._name_ids[name] = self._once(schema.event_name, name=plain_name(name))
        dur_ns = None if start_ns is None or end_ns is None else self._duration(end_ns - start_ns)
        times = _integer(start_ns), dur_ns, dur_ns
        return event_id, self._device_id(device), _text(stream), category, name_id, *times, self._exact(size)

    def _exact(self, count: int | None) -> int | None:
        count = _integer(count)
        if count is None or -(2**63) <= count < 2**63:
            return count
        self.skip("numbers beyond 64 bits, stored as NULL")
        return None

    def _duration(self, dur_ns: int | None) -> int | None:
        if dur_ns is not None and dur_ns < 0:
            self.skip("negative durations, stored as NULL")
            return None
        return self._exact(dur_ns)


def _integer(value: int | None) -> int | None:
    """Accepts NumPy's integers, which SQLite would take for bytes, and refuses floats, which lose precision."""
    try:
        return None if value is None else operator.index(value)
    except TypeError:
        raise TraceDBError(f"times and counts must be integers, not {type(value).__name__}.") from None


def _text(text: str | None) -> str | None:
    return None if text is None else storable(text)


def _hash(content: str | bytes) -> str:
    # The prefix keeps a text apart from a binary of the same bytes, as they fill different columns.
    data = b"t" + storable(content).encode() if isinstance(content, str) else b"b" + content
    return hashlib.sha256(data).hexdigest()[:32]


def _dimensions(prefix: str, size: Sequence[int | None] | None) -> dict[str, int | None]:
    if size is not None and len(size) > 3:
        raise TraceDBError(f"a {prefix} has at most three dimensions, not {len(size)}.")
    padded = (None, None, None) if size is None else (*size, 1, 1, 1)
    return {f"{prefix}_{axis}": extent for axis, extent in zip("xyz", padded, strict=False)}
