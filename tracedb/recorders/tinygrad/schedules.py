"""The calls of each schedule, and the kernels that they became."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from tracedb.formats.pickles import kind
from tracedb.ir.graph import sources_first
from tracedb.recorders.tinygrad.buffers import Buffers, buffer_identities
from tracedb.recorders.tinygrad.graph import Graph
from tracedb.recorders.tinygrad.groups import Group
from tracedb.recorders.tinygrad.programs import Kernel, Programs, ast_of
from tracedb.store.rows import Argument, NodeId

_NAME = re.compile(r"Schedule (\d{1,15}) Kernels? n\d+")
_CATEGORIES = {"COPY": "copy", "BUFFER_VIEW": "view"}


class _Call(NamedTuple):
    body: int | None
    arguments: Sequence[int]


class ScheduledCall(NamedTuple):
    kernel: Kernel | None
    category: str
    arguments: list[Argument]
    nodes: Sequence[int]  # of the arguments


class Schedule(NamedTuple):
    group: Group
    size: int  # as tinygrad counts it
    calls: list[ScheduledCall] | None  # None where the capture does not show them


def read_schedules(groups: list[Group], graph: Graph, programs: Programs) -> Iterator[Schedule]:
    starts = [(n, int(named[1])) for n, group in enumerate(groups) if (named := _NAME.fullmatch(group.name))]
    compiled: defaultdict[tuple[NodeId, ...], list[tuple[int, Kernel]]] = defaultdict(list)
    for n, group in enumerate(groups):
        if group in programs.by_group and (ast := ast_of(group)) is not None:
            compiled[graph.body(ast)].append((n, programs.by_group[group]))

    def callee(body: int | None, after: int, before: int) -> tuple[Kernel | None, str]:
        if body is None:
            return None, "unknown"
        if kind(graph.arg(body)) not in ("KernelInfo", "ProgramInfo") and graph.op(body) not in ("SINK", "PROGRAM"):
            return None, _CATEGORIES.get(graph.op(body), "other")
        # An AST that was compiled several ways means the one that followed this schedule, or else the only earlier one.
        versions = compiled[graph.body(body)]
        following = {kernel for n, kernel in versions if after < n < before}
        kernels = following or {kernel for n, kernel in versions if n < after} or {kernel for _, kernel in versions}
        if len(kernels) > 1:  # a search's candidate can have the AST that the search began with
            kernels = {kernel for kernel in kernels if not kernel.candidate}
        return (kernels.pop() if len(kernels) == 1 else None), "kernel"

    known: dict[NodeId, list[_Call]] = {}
    jits = [n for n, group in enumerate(groups) if group.name.startswith("JIT ")]
    for (n, size), (end, _) in zip(starts, [*starts[1:], (len(groups), 0)], strict=False):
        found = _calls(groups[n], graph)
        if found is None:
            found = _calls_before_linear(groups[n], graph, known)
        # While a JIT captures, tinygrad hands it the calls and counts none.
        if found is None or size not in (0, len(found)):
            yield Schedule(groups[n], size, None)
            continue
        if size == 0:  # a JIT compiles the calls of all its schedules together, after the last
            end = max(end, jits[position] + 1 if (position := bisect(jits, n)) < len(jits) else end)
            end = starts[position][0] if (position := bisect(starts, (end, -1))) < len(starts) else len(groups)
        buffers, calls = Buffers(graph), []
        for body, arguments in found:
            kernel, category = callee(body, n, end)
            signature = kernel.signature if kernel else ((0,), (1,)) if category == "copy" else None
            calls.append(ScheduledCall(kernel, category, buffers.arguments(arguments, signature), arguments))
        yield Schedule(groups[n], size, calls)


def _calls(group: Group, graph: Graph) -> list[_Call] | None:
    """From 0.13 on, a schedule is a LINEAR of calls, each with its body as the first source."""

    def is_linear(node: int) -> bool:
        if kind(graph.arg(node)) == "CallInfo":
            return False
        return all(kind(graph.arg(source)) == "CallInfo" for source in graph.sources(node))

    if not (resolve := group.step("resolve linear call")):
        return None
    copies = group.step("create COPY kernels for SDMA")
    results = [copies.sink] if copies else [resolve.sink, *(m[1] for m in resolve.matches)]
    if (linear := next(filter(is_linear, reversed(results)), None)) is None:
        return None
    # A call can be rewritten again. Going backwards, what it finally becomes is already known.
    final: dict[NodeId, int] = {}
    for before, after, _ in reversed(copies.matches) if copies else ():
        final[graph.id(before)] = final.get(graph.id(after), after)
    calls = [graph.sources(final.get(graph.id(call), call)) for call in graph.sources(linear)]
    return [_Call(body, arguments) for body, *arguments in calls]


def _calls_before_linear(group: Group, graph: Graph, known: dict[NodeId, list[_Call]]) -> list[_Call] | None:
    """0.12 records only each call's buffers in order, beside a graph that holds the calls in none."""
    step = group.step("unrewrite combined")
    if not step or graph.op(step.sink) != "SINK":
        return None
    root = step.sink
    if graph.id(root) not in known:
        tensors, order = graph.sources(root)
        by_buffers: defaultdict[tuple[object, ...], dict[NodeId, int]] = defaultdict(dict)
        for node in sources_first(tensors, graph.sources):
            if graph.op(node) == "KERNEL":
                body, *arguments = graph.sources(node)
                by_buffers[buffer_identities(graph, arguments)][graph.id(body)] = body
        calls: list[_Call] = []
        for call in graph.sources(order):
            candidates = list(by_buffers[buffer_identities(graph, graph.sources(call))].values())
            found = _Call(candidates[0] if len(candidates) == 1 else None, graph.sources(call))
            calls += [found] * _devices(graph, graph.sources(call)[0])
        known[graph.id(root)] = calls
    return known[graph.id(root)]


def _devices(graph: Graph, buffer: int) -> int:
    """A call on a sharded buffer counts once for each device."""
    if graph.op(buffer) == "MSTACK":
        return len(graph.sources(buffer))
    device = graph.arg(graph.sources(buffer)[1]) if graph.op(buffer) == "BUFFER" else None
    return len(device) if isinstance(device, tuple) else 1
