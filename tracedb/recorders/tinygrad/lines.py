"""Writing each kernel's lines, and the reason for each boundary between kernels."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from tracedb.recorders.tinygrad import reasons
from tracedb.recorders.tinygrad.compilations import CompilationWriter
from tracedb.recorders.tinygrad.fusion import TENSOR_GRAPH, TO_LINEAR, Fused, Fusion
from tracedb.recorders.tinygrad.graph import Graph
from tracedb.recorders.tinygrad.groups import Group
from tracedb.recorders.tinygrad.inference import InferredOrigins
from tracedb.recorders.tinygrad.origins import GraphOrigins, RecordedOrigins, resolve_shared
from tracedb.recorders.tinygrad.profile import Profile
from tracedb.recorders.tinygrad.programs import Kernel
from tracedb.recorders.tinygrad.schedules import Schedule, ScheduledCall
from tracedb.recorders.tinygrad.stacks import Stacks, users_frame
from tracedb.recorders.tinygrad.tracking import LostTrackError
from tracedb.store.recorder import Recorder
from tracedb.store.rows import KernelId
from tracedb.store.source_writer import Boundary, Origin, OriginId, ReasonId


class Explained(NamedTuple):
    """A call: the ops that it computes, the one whose result it stores, and why and where that was decided."""

    ops: frozenset[OriginId] = frozenset()
    result: OriginId | None = None
    reason: ReasonId | None = None
    decided_at: OriginId | None = None
    realized: bool = False  # then the place is that of the schedule, which is not always the same for one graph


class LineWriter:
    def __init__(
        self, run: Recorder, graph: Graph, groups: list[Group], profile: Profile, compilations: CompilationWriter
    ) -> None:
        self._run, self._graph, self._groups, self._compilations = run, graph, groups, compilations
        self._stacks = Stacks(groups)
        self._origins = (
            RecordedOrigins(profile, self._stacks)
            if profile.notes["graph"]
            else InferredOrigins(profile, self._stacks, graph)
        )
        self._fusion = Fusion(graph, groups)
        self._explained: dict[Any, list[Explained]] = {}
        self._realizes: dict[int, OriginId] = {}

    def write(self, kernel_ids: Mapping[Kernel, KernelId]) -> list[tuple[ScheduledCall, Explained]]:
        """Returns what was found of every call of every schedule."""
        found = []
        ops: dict[Kernel, set[frozenset[OriginId]]] = {}
        for schedule, calls in self._schedules():
            boundaries = []
            for seq, (call, explained) in enumerate(zip(schedule.calls or (), calls, strict=True)):
                found.append((call, explained))
                if call.kernel:
                    ops.setdefault(call.kernel, set()).add(explained.ops)
                if explained.reason:
                    place = self._realize(schedule.group) if explained.realized else explained.decided_at
                    boundaries.append(Boundary(seq, explained.reason, place))
            self._run.boundaries(self._compilations.schedule_ids[schedule.group], boundaries)
        for kernel, uses in ops.items():
            # A use without a line is kept, or all of the kernel's time would seem to come from its known lines.
            unknown = [self._run.origin(Origin())] if frozenset() in uses else []
            self._run.kernel_origins(kernel_ids[kernel], sorted(frozenset(unknown).union(*uses)))
        return found

    def _schedules(self) -> Iterator[tuple[Schedule, list[Explained]]]:
        graph, schedules = self._graph, {schedule.group: schedule for schedule in self._compilations.schedules}
        latest: dict[int, tuple[Group, GraphOrigins]] = {}
        for group in self._groups:
            if group.name.startswith("Callify ") and (tensors := group.step(TENSOR_GRAPH)):
                if graph.op(tensors.sink) != "SINK":  # the ops' names are unknown
                    continue
                origins = self._origins.of_graph(tensors.sink, group.span.start_ns if group.span else None)
                if call := group.step("View Call"):
                    latest = {graph.id(call.sink): (group, origins)}
            elif group in schedules:
                count, calls = len(schedules[group].calls or ()), []
                if count and (step := group.step(TO_LINEAR)) and graph.id(step.sink) in latest:
                    calls = self._calls(*latest[graph.id(step.sink)], group, step.sink)
                    if len(calls) != count:
                        self._run.skip("lines and boundary reasons of schedules whose rewrites could not be followed")
                yield schedules[group], calls if len(calls) == count else [Explained()] * count

    def _calls(self, callify: Group, origins: GraphOrigins, schedule: Group, call: int) -> list[Explained]:
        """Every step of a loop gives the same answer, so it is worked out once."""
        function = self._graph.id(self._graph.sources(call)[0])
        key = function, origins.origins, tuple(step.count for step in callify.steps)
        if key not in self._explained:
            try:
                calls = self._fusion.calls(callify, schedule)
            except (LostTrackError, LookupError):  # a checkout's scheduler can make graphs of any other form
                calls = []
            nodes = self._fusion.nodes
            of_node = {nodes.load(node): numbers for node, numbers in zip(*origins, strict=True)}
            self._explained[key] = [self._explain(fused, of_node) for fused in calls]
        return self._explained[key]

    def _explain(self, fused: Fused, of_node: Mapping[int, Sequence[int]]) -> Explained:
        def origins(nodes: Iterable[int]) -> dict[int, list[Origin]]:
            return {node: list(map(self._origins.origin, of_node[node])) for node in nodes if node in of_node}

        asked = fused.cause.ops if fused.cause else frozenset()
        # A kernel that only moves or fills data has no ops but the one that asked for it.
        work = fused.ops or asked
        chosen = resolve_shared(origins(work | asked), self._fusion.nodes.reads_data)
        ops = frozenset(self._run.origin(origin) for node in work for origin in chosen.get(node, ()))
        # Sources have lower numbers, so the op whose result is stored has the highest.
        known = [node for node in work if chosen.get(node)]
        result = self._only(chosen[max(known)]) if known else None
        if not fused.cause:
            return Explained(ops, result)
        name, rule, _ = fused.cause
        reason = self._run.boundary_reason(name, reasons.EXPLANATIONS[name], rule and self._compilations.rule(rule))
        decided_at = self._only(chosen.get(max(asked), [])) if asked else result
        return Explained(ops, result, reason, decided_at, name == reasons.REALIZE)

    def _only(self, origins: list[Origin]) -> OriginId | None:
        """The origin, unless they are on several lines."""
        return self._run.origin(origins[0]) if len({users_frame(one.stack) for one in origins}) == 1 else None

    def _realize(self, schedule: Group) -> OriginId:
        stack = getattr(schedule.key, "tb", None)
        if id(stack) not in self._realizes:
            self._realizes[id(stack)] = self._run.origin(Origin(self._stacks.frames(stack), "realize"))
        return self._realizes[id(stack)]
