"""Writing a run from memory snapshots."""

import re
from collections.abc import Sequence
from functools import cache

from tracedb.errors import TraceDBError
from tracedb.formats.pickle_reader import Job, limits_for_storing, read_pickles
from tracedb.formats.python_frames import is_installed
from tracedb.formats.source import Source
from tracedb.recorders.protocol import Options
from tracedb.recorders.torch_memory import snapshot
from tracedb.recorders.torch_memory.snapshot import Snapshot, Stack
from tracedb.store.recorder import Recorder
from tracedb.store.source_writer import Frame, Origin, OriginId

_NATIVE = re.compile(r"\?*$|.*\.(?:c|cc|cpp|cu|cuh|h|hpp|hip|S|so[.0-9]*)$", re.DOTALL)
_OPERATOR = re.compile(r"at::_ops::(\w+?)(?:_[A-Z]\w*|_(?:memory_format|dim|int|out))?::(?:call|redispatch)")
_ALLOCATOR = re.compile(r"(?:new_)?empty|resize")


def record(sources: Sequence[Source], run: Recorder, options: Options) -> None:
    if len(sources) > 1:
        raise TraceDBError(
            f"{sources[0].path} and {sources[1].path} are both memory snapshots, and may list the same buffers. "
            "Ingest one at a time, or their folder with --all."
        )
    if run.has_allocations():
        raise TraceDBError(f"{sources[0].path} may list the buffers that the other files do. Ingest it by itself.")
    options.progress(f"reading {sources[0].path.name}")
    with read_pickles([Job(sources[0], snapshot.read, (str(sources[0].path),))]) as results:
        found = next(results)
    with limits_for_storing(sources):
        _write(found, run)


def _write(found: Snapshot, run: Recorder) -> None:
    @cache
    def origin(stack: int) -> OriginId:
        return run.origin(_origin(found.stacks[stack]))

    for number, memory in sorted(found.devices.items()):
        device = run.device(f"GPU {number}")
        run.fact("segments at the end", str(memory.segments), device)
        run.fact("reserved bytes at the end", str(memory.reserved_bytes), device)
        run.fact("allocated bytes at the end", str(memory.allocated_bytes), device)
        buffers = sorted(memory.buffers, key=lambda buffer: buffer.alloc_ns or 0)
        ids = [run.allocation(device, buffer.bytes, buffer.alloc_ns, buffer.free_ns) for buffer in buffers]
        placed = {id_: origin(buffer.stack) for id_, buffer in zip(ids, buffers, strict=True) if buffer.stack}
        run.allocation_origins(list(placed), list(placed.values()))
        run.skip("stacks of buffers, as from a backward pass or from before the history", len(ids) - len(placed))
        if memory.reserved:
            run.counter_track("reserved bytes", device, *map(list, zip(*memory.reserved, strict=True)))
        for at_ns, size in memory.failures:
            run.marker("out of memory", at_ns, arguments=f'{{"bytes":{size}}}')
        if memory.failures:
            run.warn(f"GPU {number} ran out of memory, last when it was asked for {memory.failures[-1][1]:,} bytes.")
        if buffers and not any(buffer.alloc_ns or buffer.free_ns for buffer in buffers):
            run.warn(
                "The snapshot has no history, so its peak is only what was allocated at the end. "
                "Call torch.cuda.memory._record_memory_history() first."
            )
    for name, start_ns, end_ns in found.annotations:
        run.marker(name, start_ns, end_ns)
    for what, count in found.skipped.items():
        run.skip(what, count)


def _origin(stack: Stack) -> Origin:
    """Only a stack with C++ frames names its op."""
    operators = [found[1] for _, _, function in stack if (found := _OPERATOR.match(function))]
    op = next((name for name in operators if not _ALLOCATOR.match(name)), operators[0] if operators else None)
    frames = (
        Frame(file, line or None, function, None, bool(_NATIVE.match(file)) or is_installed(file))
        for file, line, function in stack
    )
    return Origin(tuple(frames), op and f"aten::{op}")
