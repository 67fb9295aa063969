"""Which kernels write and read each allocation."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise

from tracedb.formats.pickles import expect
from tracedb.ir.graph import sources_first
from tracedb.recorders.tinygrad.graph import Graph
from tracedb.recorders.tinygrad.groups import Group
from tracedb.recorders.tinygrad.lines import Explained
from tracedb.recorders.tinygrad.profile import Profile
from tracedb.recorders.tinygrad.programs import Kernel
from tracedb.recorders.tinygrad.schedules import ScheduledCall
from tracedb.recorders.tinygrad.work import Execution
from tracedb.store.rows import KernelId, NodeId
from tracedb.store.source_writer import AllocationUse

Allocations = Mapping[tuple[str, int], int]


def scheduled_uses(
    graph: Graph,
    groups: Sequence[Group],
    calls: Sequence[tuple[ScheduledCall, Explained]],
    profile: Profile,
    kernel_ids: Mapping[Kernel, KernelId],
    allocations: Allocations,
) -> Iterator[AllocationUse]:
    """From the schedules, where `record` noted which allocation each of their buffers got. These know their lines."""
    shards: defaultdict[NodeId, dict[int, int]] = defaultdict(dict)
    for _, note in profile.notes["buffer"]:
        if allocation := allocations.get((expect(note["device"], str), expect(note["key"], int))):
            shards[graph.id(note["node"])][expect(note["shard"], int)] = allocation
    if not shards:
        return
    # The memory planner puts the buffers between a schedule's kernels into one arena, where they take turns.
    arenas = {
        graph.id(buffer): arena
        for group in groups
        for step in group.steps
        if step.name == "memory plan"
        for buffer, view, _ in step.matches
        for arena, _ in _buffers(graph, view)
    }
    for call, found in calls:
        kernel = kernel_ids[call.kernel] if call.kernel else None
        if kernel is None and call.category != "copy":
            continue
        for node, argument in zip(call.nodes, call.arguments, strict=False):
            for buffer, shard in _buffers(graph, node):
                for n, allocation in shards[arenas.get(buffer, buffer)].items():
                    if shard in (None, n) and argument.writes:
                        yield AllocationUse(allocation, kernel, True, found.result, argument.bytes, buffer in arenas)
                    if shard in (None, n) and argument.reads:
                        yield AllocationUse(allocation, kernel, False)


def launched_uses(
    kernels: Mapping[Execution, Kernel],
    profile: Profile,
    kernel_ids: Mapping[Kernel, KernelId],
    allocations: Allocations,
) -> Iterator[AllocationUse]:
    """From the launches that name their buffers, which those in a graph do not."""
    allocated_at = {(buffer.device, buffer.key): buffer.alloc_ns for buffer in profile.buffers}
    # A view gets the number that the next allocation will get too. So a number that was used before its allocation is
    # that of two buffers. A call is dated by its start and allocates its own buffers, so "before" is before its end.
    ambiguous = {
        (call.device, key)
        for call, end_ns in zip(profile.execs, _next_starts(profile), strict=True)
        for key in call.buffers
        if end_ns is not None and allocated_at.get((call.device, key), end_ns) > end_ns
    }
    for execution, kernel in kernels.items():
        if execution.call and not kernel.candidate:
            writes, reads = execution.call.signature
            # Some releases leave unused arguments out of the buffers, and then the positions do not agree.
            if {*writes, *reads} != set(range(len(execution.call.buffers))):
                continue
            for slot, key in enumerate(execution.call.buffers):
                if (buffer := (execution.device, key)) in allocations and buffer not in ambiguous:
                    for role, slots in ((True, writes), (False, reads)):
                        if slot in slots:
                            yield AllocationUse(allocations[buffer], kernel_ids[kernel], role)


def _next_starts(profile: Profile) -> list[int | None]:
    """When the call after each one began. A call on sharded buffers has one time for all devices."""
    starts = sorted({call.at_ns for call in profile.execs})
    following = dict(pairwise(starts))
    return [following.get(call.at_ns) for call in profile.execs]


def _buffers(graph: Graph, argument: int) -> list[tuple[NodeId, int | None]]:
    """The buffers behind an argument, each with the shard that is meant. None is for all."""

    def inputs(node: int) -> Sequence[int]:
        op = graph.op(node)
        return () if op in ("BUFFER", "MSELECT") else graph.sources(node) if op == "MSTACK" else graph.sources(node)[:1]

    found: list[tuple[NodeId, int | None]] = []
    for node in sources_first(argument, inputs):
        if graph.op(node) == "BUFFER":
            found.append((graph.id(node), None))
        elif graph.op(node) == "MSELECT":
            found += [(buffer, expect(graph.arg(node), int)) for buffer, _ in _buffers(graph, graph.sources(node)[0])]
    return found
