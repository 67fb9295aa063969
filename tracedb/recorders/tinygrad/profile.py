"""Reading profile.pkl into plain values, on the host's clock."""

import math
import re
import struct
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from decimal import Decimal
from functools import lru_cache, partial
from itertools import chain, product
from typing import Any, NamedTuple

from tracedb.formats.inert import ByColumn
from tracedb.formats.pickles import expect, kind, optional
from tracedb.store.rows import Sample
from tracedb.text import plain_name

_QUEUE = re.compile(r"(.+?):(COPY|SDMA(?::\d+)?|COMPUTE(?::\d+)?)")
_COPY_NAME = re.compile(r"\S+ -> \S+|COPY .*")
_BACKENDS = {"AMD", "CL", "CPU", "CUDA", "DISK", "DSP", "HIP", "METAL", "NPY", "NULL", "NV", "PYTHON", "QCOM", "WEBGPU"}
# `record`'s hooks add point events of their own to the profile, under names that start with this.
_HOOK_PREFIX = "tracedb "
_NUMBERS = (Decimal, int, float)
_EARLIEST_US, _LATEST_US = Decimal("-4e15"), Decimal("4e15")
# At exit, 0.14's profiler launches a kernel `E` from this function, to compare a device's clock with the host's.
_CLOCK_FUNCTION, _CLOCK_KERNEL = "_at_profile_finalize", "E"
CLOCK_LAUNCHES = "launches that tinygrad's profiler made at exit to set its clock"


class Key(NamedTuple):
    """A TracingKey. Of its `keys`, only names and hashes are kept. `tb` is the stack, and equal ones are one object."""

    display_name: str
    keys: tuple[str | bytes | None, ...] = ()
    ret: Any = None  # a copy's bytes, or 0.12's ProgramSpec
    tb: tuple[Any, ...] | None = None


class Keys:
    """Reads TracingKeys. A long run has tens of thousands, from a few hundred places in the program."""

    def __init__(self) -> None:
        self.stacks: dict[Any, Any] = {}
        self._keys: dict[tuple[Any, ...], Key] = {}

    def read(self, key: Any) -> Key:
        stack, ret = getattr(key, "tb", None), getattr(key, "ret", None)
        if not (ret is None or isinstance(ret, int) or kind(ret) == "ProgramSpec"):
            ret = None
        names = getattr(key, "keys", ())
        keys = tuple([one if isinstance(one, (str, bytes)) else None for one in names]) if names else ()
        if (found := self._keys.get(fields := (key.display_name, keys, ret, stack))) is None:
            stack = self.stacks.setdefault(optional(stack, tuple), stack)
            found = self._keys[fields] = Key(expect(key.display_name, str), keys, ret, stack)
        return found


@dataclass(slots=True, eq=False)
class Span:
    """A range, or one entry of a JIT graph."""

    device: str
    stream: str | None
    name: str
    start_ns: int
    end_ns: int | None
    copy: bool
    key: Key | None
    profile_key: bytes | None

    @property
    def dur_ns(self) -> int | None:
        return None if self.end_ns is None else self.end_ns - self.start_ns


@dataclass(slots=True, eq=False)
class Exec:
    """The host's note that it issued a call."""

    device: str
    name: str
    at_ns: int
    variables: dict[str, int]
    buffers: list[int]
    signature: tuple[tuple[int, ...], tuple[int, ...]]  # which arguments it writes and reads
    tensor_ops: list[str]

    @property
    def batched(self) -> bool:
        """Whether HCQ2 queued it with others. Its point then has the batch's time, and tells nothing but the name."""
        return not self.buffers and self.signature == ((), ())


@dataclass(slots=True)
class Buffer:
    device: str
    key: int
    size_bytes: int
    dtype: str
    alloc_ns: int
    free_ns: int | None = None


@dataclass(slots=True)
class Program:
    device: str
    symbol: str
    binary: bytes | None
    tag: int | None
    profile_key: bytes | None


@dataclass
class Profile:
    spans: list[Span] = field(default_factory=list)
    graphs: list[list[Span]] = field(default_factory=list)
    execs: list[Exec] = field(default_factory=list)
    markers: list[tuple[str, int]] = field(default_factory=list)
    buffers: list[Buffer] = field(default_factory=list)
    programs: list[Program] = field(default_factory=list)
    counter_events: list[Any] = field(default_factory=list)
    properties: dict[str, dict[str, Any]] = field(default_factory=dict)
    devices: set[str] = field(default_factory=set)
    # What the hooks noted, by kind: when, and what.
    notes: defaultdict[str, list[tuple[int, dict[str, Any]]]] = field(default_factory=partial(defaultdict, list))
    skipped: Counter[str] = field(default_factory=Counter)

    def all_spans(self) -> Iterator[Span]:
        return chain(self.spans, *self.graphs)

    def moments(self) -> Iterator[tuple[str, int]]:
        """Each event's name and time. A buffer's name is its device's."""
        yield from ((span.name, span.start_ns) for span in self.all_spans())
        yield from ((call.name, call.at_ns) for call in self.execs)
        yield from ((buffer.device, buffer.alloc_ns) for buffer in self.buffers)
        yield from self.markers

    def keep(self, wanted: Callable[[str, int], bool]) -> int:
        """Keep the events whose `moments` are wanted. Returns how many others there were."""
        before = sum(1 for _ in self.moments())
        self.spans = [span for span in self.spans if wanted(span.name, span.start_ns)]
        graphs = ([span for span in entries if wanted(span.name, span.start_ns)] for entries in self.graphs)
        self.graphs = list(filter(None, graphs))
        self.execs = [call for call in self.execs if wanted(call.name, call.at_ns)]
        self.buffers = [buffer for buffer in self.buffers if wanted(buffer.device, buffer.alloc_ns)]
        self.markers = [marker for marker in self.markers if wanted(*marker)]
        return before - sum(1 for _ in self.moments())

    def is_host(self, span: Span) -> bool:
        """Programs can open tracks of their own, so whatever is not known to be a device is the host."""
        if span.copy or span.key is not None:
            return not span.copy
        return not (span.profile_key or span.device in self.devices or backend(span.device) in _BACKENDS)


def read_profile(events: list[Any]) -> Profile:
    reader = _Reader(events)
    for event in events:
        reader.read(event)
    profile = reader.profile
    profile.spans.sort(key=lambda span: (span.start_ns, -(span.end_ns or span.start_ns)))
    profile.graphs.sort(key=lambda entries: entries[0].start_ns)
    profile.execs.sort(key=lambda call: call.at_ns)
    profile.markers.sort(key=lambda marker: marker[1])
    reader.pair_frees()
    _drop_clock_launches(profile, [stack for stack in reader.keys.stacks if stack])
    profile.spans, profile.graphs = ByColumn(profile.spans), list(map(ByColumn, profile.graphs))
    profile.execs, profile.buffers = ByColumn(profile.execs), ByColumn(profile.buffers)
    return profile


def _drop_clock_launches(profile: Profile, stacks: list[tuple[Any, ...]]) -> None:
    """The user's program can have a kernel `E` too, so the profiler's is told by who called it."""
    own = {id(stack) for stack in stacks if any(frame[2] == _CLOCK_FUNCTION for frame in stack)}
    calls = len(profile.execs)
    if own:
        exit_ns = next(span.start_ns for span in profile.spans if span.key and id(span.key.tb) in own)
        # A device's clock is not exact, so its last kernel can seem to begin after the exit.
        profile.spans = [
            span
            for span in profile.spans
            if span.start_ns < exit_ns or not (span.name == _CLOCK_KERNEL or profile.is_host(span))
        ]
        profile.execs = [call for call in profile.execs if call.at_ns < exit_ns]
        profile.buffers = [buffer for buffer in profile.buffers if buffer.alloc_ns < exit_ns]
    elif not stacks:
        # PROFILE=1 keeps no stacks. But the release that leaves the CPU untimed always ends with one for each.
        waiting = {name for name in profile.devices if backend(name) == "CPU"}
        waiting -= {span.device for span in profile.all_spans() if not span.copy}
        while profile.execs and (last := profile.execs[-1]).device in waiting and last.name == _CLOCK_KERNEL:
            waiting.remove(profile.execs.pop().device)
    profile.skipped[CLOCK_LAUNCHES] += calls - len(profile.execs)


def counter_samples(event: Any) -> Iterator[tuple[str, list[Sample]]]:
    """A ProfilePMCEvent's counters. Raises ValueError where the blob is shorter than they need."""
    blob, offset = expect(event.blob, bytes), 0
    for counter in event.sched:
        shape = [expect(getattr(counter, axis, 1), int) for axis in ("xcc", "inst", "se", "sa", "wgp")]
        count = math.prod(shape)
        if min(shape) < 1 or offset + 8 * count > len(blob):
            raise ValueError("the blob does not fit its counters")
        values = struct.unpack_from(f"<{count}Q", blob, offset)
        offset += 8 * count
        places = product(*map(range, shape))
        yield expect(counter.name, str), [Sample(value, *place) for value, place in zip(values, places, strict=True)]


def _ns(microseconds: Any) -> int:
    if not (isinstance(microseconds, _NUMBERS) and _EARLIEST_US < microseconds < _LATEST_US):
        raise ValueError("a time is not a plausible number")
    return round(microseconds * 1000)


class _Reader:
    def __init__(self, events: list[Any]) -> None:
        self.profile = Profile()
        self.keys = Keys()
        self._frees: list[tuple[int, str, int]] = []
        self._places: dict[tuple[str, str, bool], tuple[str, str | None, str, bool, int]] = {}
        # tdiff arrives after the events that it corrects.
        self._offsets: dict[tuple[str, bool], int] = {}
        for event in events:
            if kind(event) == "ProfileDeviceEvent":
                track, shared = expect(event.device, str), getattr(event, "tdiff", 0)
                for copy, name in ((False, "comp_tdiff"), (True, "copy_tdiff")):
                    # Every profile also has an event for the CPU with the placeholder 0.
                    if offset := _ns(getattr(event, name, shared)):
                        self._offsets[track, copy] = offset

    def read(self, event: Any) -> None:
        profile = self.profile
        match kind(event):
            case "ProfileRangeEvent":
                profile.spans.append(self._span(event, event.st, event.en))
            case "ProfilePointEvent":
                self._point(event)
            case "ProfileGraphEvent":
                self._graph(event)
            case "ProfileDeviceEvent":
                if not _QUEUE.fullmatch(event.device):
                    profile.devices.add(event.device)
                    known = profile.properties.get(event.device, {})
                    profile.properties[event.device] = known | (optional(getattr(event, "props", None), dict) or {})
            case "ProfileProgramEvent":
                device, symbol, binary = expect(event.device, str), expect(event.name, str), optional(event.lib, bytes)
                tag = optional(getattr(event, "tag", None), int)
                profile.programs.append(Program(device, plain_name(symbol), binary, tag, _profile_key(event)))
                profile.devices.add(device)
            case "ProfilePMCEvent" | "ProfileSQTTEvent" | "ProfilePMAEvent":
                profile.counter_events.append(event)
            case unknown:
                profile.skipped[f"events of the unknown class {unknown[:80]}"] += 1

    def pair_frees(self) -> None:
        """By time, as a buffer keeps its key when it is allocated again."""
        self.profile.buffers.sort(key=lambda buffer: buffer.alloc_ns)
        waiting, live = self.profile.buffers[::-1], {}
        for at_ns, device, key in sorted(self._frees):
            while waiting and waiting[-1].alloc_ns <= at_ns:
                live[waiting[-1].device, waiting[-1].key] = waiting[-1]
                waiting.pop()
            if freed := live.pop((device, key), None):
                freed.free_ns = at_ns
            else:
                self.profile.skipped["frees of buffers whose allocation was not recorded"] += 1

    def _graph(self, event: Any) -> None:
        spans = []
        for entry in event.ents:
            start, end = event.sigs[expect(entry.st_id, int)], event.sigs[expect(entry.en_id, int)]
            if start == 0 and end == 0:  # as the signals were made
                self.profile.skipped["entries of JIT graphs whose times the device never wrote"] += 1
            else:
                spans.append(self._span(entry, start, end))
        self.profile.graphs += [spans] if spans else []

    def _span(self, event: Any, start: Any, end: Any) -> Span:
        name, key = event.name, None
        if not isinstance(name, str):
            name = (key := self.keys.read(name)).display_name
        place = event.device, name, getattr(event, "is_copy", False) is True
        device, stream, name, copy, offset = self._places.get(place) or self._place(*place)
        end_ns = None if end is None else _ns(end) + offset
        return Span(device, stream, name, _ns(start) + offset, end_ns, copy, key, _profile_key(event))

    def _place(self, track: str, name: str, flagged_copy: bool) -> tuple[str, str | None, str, bool, int]:
        queue = _QUEUE.fullmatch(expect(track, str))
        device, stream = (queue[1], queue[2]) if queue else (track, None)
        on_copy_queue = stream is not None and not stream.startswith("COMPUTE")
        named_copy = backend(device) in _BACKENDS and bool(_COPY_NAME.fullmatch(name))
        copy = flagged_copy or on_copy_queue or named_copy
        found = device, stream, plain_name(name), copy, self._offsets.get((track, flagged_copy), 0)
        return self._places.setdefault((track, name, flagged_copy), found)

    def _point(self, event: Any) -> None:
        profile, device, at_ns, arg = self.profile, expect(event.device, str), _ns(event.ts), event.arg
        match expect(event.name, str):
            case "marker":
                name = arg["name"]
                profile.markers.append((str(name) if isinstance(name, int | float) else expect(name, str), at_ns))
            case "exec":
                profile.devices.add(device)
                profile.execs.append(
                    Exec(
                        device,
                        plain_name(expect(arg["name"], str)),
                        at_ns,
                        {name: value for name, value in arg.get("var_vals", {}).items() if isinstance(value, int)},
                        [expect(buffer, int) for buffer in arg.get("bufs", ())],
                        signature(arg.get("outputs", ()), arg.get("inputs", ())),
                        [expect(op.name, str) for op in arg.get("metadata", ()) if not op.backward],
                    )
                )
            case "alloc":
                _, bits, dtype = arg["dtype"].pickled_args[:3]
                size = expect(arg["sz"], int) * ((expect(bits, int) + 7) // 8)
                profile.buffers.append(Buffer(device, expect(event.key, int), size, expect(dtype, str), at_ns))
            case "free":
                self._frees.append((at_ns, device, expect(event.key, int)))
            case name if name.startswith(_HOOK_PREFIX):
                profile.notes[name.removeprefix(_HOOK_PREFIX)].append((at_ns, expect(arg, dict)))
            case unknown:
                profile.skipped[f"point events of the unknown kind {unknown[:80]}"] += 1


@lru_cache(maxsize=256)
def backend(device: str) -> str:
    """`AMD` for AMD:1."""
    return device.partition(":")[0]


def signature(outputs: Any, inputs: Any) -> tuple[tuple[int, ...], tuple[int, ...]]:
    return tuple(expect(n, int) for n in outputs), tuple(expect(n, int) for n in inputs)


def _profile_key(event: Any) -> bytes | None:
    key = getattr(event, "profile_key", None)
    return None if key is None else expect(key, bytes)
