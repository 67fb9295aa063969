"""Buffers' lives, from the allocator's `[memory]` events."""

import numpy as np

from tracedb.formats.chrome_json.trace import Trace
from tracedb.recorders.kineto.arguments import MemoryArguments, decoded, wholes
from tracedb.recorders.kineto.conventions import HOST
from tracedb.recorders.kineto.tracks import Tracks
from tracedb.store.arrays import UNKNOWN, Integers, groups
from tracedb.store.recorder import Recorder
from tracedb.store.rows import DeviceId

NAME = "[memory]"
_CPU, _ON_HOST = 0, -1
_EARLIER = "allocated before the trace"

# A device, and the process whose allocator it is.
Allocator = tuple[DeviceId, str | None]


def write_memory(
    trace: Trace, tracks: Tracks, rows: Integers, described: set[Allocator], run: Recorder
) -> tuple[Integers, Integers]:
    """Returns the ids of the buffers that the file allocates, and the rows that do so.

    `described` has the allocators of earlier files, and gains this file's.
    """
    buffers = np.zeros(len(rows), np.int64)
    sizes, addresses, totals, numbers = (np.full(len(rows), UNKNOWN) for _ in range(4))
    for among, arguments in decoded(trace, rows, MemoryArguments):
        sizes[among] = wholes([one.bytes for one in arguments])
        addresses[among] = wholes([one.address for one in arguments])
        totals[among] = wholes([one.total_bytes for one in arguments])
        on_host = wholes([one.device_type for one in arguments]) == _CPU
        numbers[among] = np.where(on_host, _ON_HOST, wholes([one.device_id for one in arguments]))
    usable = np.flatnonzero((sizes != UNKNOWN) & (sizes != 0) & (numbers != UNKNOWN))
    run.skip("memory events without a size or a device", len(rows) - len(usable))
    times = trace.start[rows]

    for _, of_process in groups(tracks.process[trace.head[rows[usable]]]):
        own = usable[of_process]
        head = trace.heads[trace.head[rows[own[0]]]]
        rank, by_device = tracks.rank(head), dict(groups(numbers[own]))
        # The allocator and ROCm's tracer number one GPU differently.
        gpus = tracks.gpus.get(rank, set())
        alone = next(iter(gpus)) if len(gpus) == len(by_device.keys() - {_ON_HOST}) == 1 else None
        for number, among in by_device.items():
            device = run.device(HOST, rank=rank) if number == _ON_HOST else alone or tracks.gpu(f"GPU {number}", rank)
            if (device, head.pid) in described:
                # What was freed between two files is unknown.
                run.skip("memory events in a device's further files", len(among))
                continue
            described.add((device, head.pid))
            order = own[among][np.argsort(times[own[among]], kind="stable")]
            columns = times[order], sizes[order], addresses[order]
            buffers[order] = _write_allocator(device, *columns, int(totals[order[0]]), run)
    return buffers[buffers > 0], rows[buffers > 0]


def _write_allocator(
    device: DeviceId, times: Integers, sizes: Integers, addresses: Integers, first_total: int, run: Recorder
) -> Integers:
    """Returns, for each event, the id of the buffer that it allocates, or 0."""
    earlier_bytes = 0 if first_total == UNKNOWN else first_total - int(sizes[0])
    if addresses[0] == UNKNOWN:
        run.warn(
            "These memory events have no addresses and no totals. A free is matched to the latest buffer of its "
            "size, and buffers that outlive the whole trace are missing from the peak."
        )
    live: dict[tuple[int, int], list[int]] = {}
    lives: list[int] = []  # for each buffer, the events that allocate and free it, or -1
    for n, (size, address) in enumerate(zip(sizes.tolist(), addresses.tolist(), strict=True)):
        key = (address, abs(size))
        if size > 0:
            live.setdefault(key, []).append(n)
        elif key in live:
            lives += (live[key].pop(), n)
            if not live[key]:
                del live[key]
        else:
            earlier_bytes += size
            lives += (-1, n)
    lives += (n for firsts in live.values() for first in firsts for n in (first, -1))
    allocates, frees = np.array(lives).reshape(-1, 2).T
    moments, buffers = np.append(times, UNKNOWN), np.zeros(len(times) + 1, np.int64)
    added = run.allocation_columns(device, abs(sizes[np.maximum(allocates, frees)]), moments[allocates], moments[frees])
    buffers[allocates] = np.arange(added.start, added.stop)
    if earlier_bytes > 0:
        run.allocation(device, earlier_bytes, None, name=_EARLIER)
    return buffers[:-1]
