"""Deciding which kernel each launch ran. Different kernels share a name, so a name is the last resort."""

from collections import defaultdict
from collections.abc import Container
from typing import Any, NamedTuple

from tracedb.formats.pickles import expect, kind
from tracedb.recorders.tinygrad.graph import Graph
from tracedb.recorders.tinygrad.groups import Group
from tracedb.recorders.tinygrad.profile import Exec, Profile, Program
from tracedb.recorders.tinygrad.programs import Kernel, Programs, symbol_of
from tracedb.recorders.tinygrad.work import Execution


class Plan(NamedTuple):
    """Compiled calls in the order that tinygrad is about to run them. A JIT's plan runs again and again."""

    ready_ns: int
    kernels: list[Kernel]
    replayed: bool


def read_plans(groups: list[Group], graph: Graph, programs: Programs) -> list[Plan]:
    plans = []
    for group in groups:
        for step in group.steps:
            if step.name == "optimize local size" and step.span:
                bodies = [body for call in graph.sources(step.sink) for body in graph.sources(call)[:1]]
                nodes = [graph.id(body) for body in bodies if kind(graph.arg(body)) == "ProgramInfo"]
                if nodes and all(node in programs.by_node for node in nodes):
                    replayed = group.name.startswith("JIT ") and group.span is not None and not group.ended_before(step)
                    plans.append(Plan(step.span.start_ns, [programs.by_node[node] for node in nodes], replayed))
    return sorted(plans, key=lambda plan: plan.ready_ns)


def attach_counter_events(profile: Profile, executions: list[Execution]) -> dict[Execution, list[Any]]:
    """The PMC, SQTT and PMA events of each launch. Events of a launch that was not recorded are left out."""
    tagged = {(program.device, program.tag): program.symbol for program in profile.programs}
    events: defaultdict[tuple[str, str | None], defaultdict[int, list[Any]]] = defaultdict(lambda: defaultdict(list))
    repeats: defaultdict[tuple[Any, ...], int] = defaultdict(int)
    for event in profile.counter_events:
        device = expect(event.device, str)
        symbol = symbol_of(event.kern) if isinstance(event.kern, str) else tagged.get((device, expect(event.kern, int)))
        # Old files have no exec_tag. There, an event that repeats belongs to the next launch: -1, -2 and so on.
        repeats[place := (device, symbol, kind(event), expect(getattr(event, "se", 0), int))] += 1
        events[device, symbol][expect(getattr(event, "exec_tag", -repeats[place]), int)].append(event)

    on_device: defaultdict[str, list[Execution]] = defaultdict(list)
    of_symbol: defaultdict[tuple[str, str | None], list[Execution]] = defaultdict(list)
    for execution in executions:
        if not execution.in_graph:  # graph replays are not counted or traced
            on_device[execution.device].append(execution)
            of_symbol[execution.device, execution.symbol].append(execution)

    attached: dict[Execution, list[Any]] = {}
    for (device, symbol), by_tag in events.items():
        tags, launches = sorted(by_tag, key=abs), of_symbol[device, symbol]
        if len(tags) == len(launches):
            attached.update((execution, by_tag[tag]) for tag, execution in zip(tags, launches, strict=True))
            continue
        # Only some launches were counted. exec_tag numbers a device's launches from 1.
        for tag in tags:
            numbered = on_device[device][tag - 1 : tag] if tag > 0 else []
            if numbered and numbered[0].symbol == symbol:
                attached[numbered[0]] = by_tag[tag]
            else:
                profile.skipped["counter and trace events of launches that were not recorded"] += len(by_tag[tag])
    return attached


def identify(
    profile: Profile,
    executions: list[Execution],
    compiled: list[Kernel],
    plans: list[Plan],
    counter_events: dict[Execution, list[Any]],
) -> dict[Execution, Kernel]:
    by_key: dict[bytes | None, Kernel] = {kernel.profile_key: kernel for kernel in compiled if kernel.profile_key}
    by_symbol: defaultdict[str, list[Kernel]] = defaultdict(list)
    for kernel in compiled:
        by_symbol[symbol_of(kernel.name)].append(kernel)
    loaded = _LoadedPrograms(profile.programs)
    names = {execution.symbol: execution.call.name for execution in executions if execution.call}
    # HCQ2 gives a launch the key of its call, which is no program's.
    keyless = {one.call: one for one in executions if one.call and (one.span is None or _has_calls_key(one, by_key))}
    by_call = _follow_plans([call for call in profile.execs if call in keyless], plans)
    planned = {keyless[call]: kernel for call, kernel in by_call.items()}
    uncompiled: dict[tuple[str, bytes | None], Kernel] = {}

    kernels = {}
    for execution in executions:
        key = execution.span.profile_key if execution.span else None
        binary = loaded.binary(execution, key, counter_events.get(execution, []))
        candidates = by_symbol[execution.symbol]
        if key in by_key:
            candidates = [by_key[key]]
        elif key and by_key and execution.call not in keyless:
            candidates = _with_binary(candidates, binary, exactly=True)
        elif execution in planned:
            candidates = [planned[execution]]
        elif len(candidates) > 1:
            candidates = _with_binary(candidates, binary, exactly=False)
            if execution.call and not execution.call.batched:
                candidates = [kernel for kernel in candidates if kernel.signature == execution.call.signature]
        if len(candidates) == 1:
            kernel = candidates[0]
        else:
            if namesakes := len(by_symbol[execution.symbol]):
                why = "several kernels have its name" if namesakes > 1 else "the kernel of its name is other code"
                profile.skipped[f"links from a launch to its compilation, where {why}"] += 1
            name = names.get(execution.symbol) or (execution.span.name if execution.span else execution.symbol)
            identity = execution.symbol, key or binary
            kernel = uncompiled.get(identity) or uncompiled.setdefault(identity, Kernel(name, profile_key=key))
        kernel.binary = kernel.binary or binary
        kernels[execution] = kernel
    return kernels


def _has_calls_key(execution: Execution, by_key: Container[bytes | None]) -> bool:
    call, span = execution.call, execution.span
    return bool(call and call.batched and span and span.profile_key and span.profile_key not in by_key)


def _with_binary(kernels: list[Kernel], binary: bytes | None, *, exactly: bool) -> list[Kernel]:
    same = [kernel for kernel in kernels if binary and kernel.binary == binary]
    return same if same or exactly else kernels


class _LoadedPrograms:
    def __init__(self, programs: list[Program]) -> None:
        self._by_key = {program.profile_key: program.binary for program in programs if program.profile_key}
        self._by_tag = {(program.device, program.tag): program.binary for program in programs}
        self._by_symbol: defaultdict[tuple[str, str], set[bytes | None]] = defaultdict(set)
        for program in programs:
            self._by_symbol[program.device, program.symbol].add(program.binary)

    def binary(self, execution: Execution, key: bytes | None, counter_events: list[Any]) -> bytes | None:
        if key and key in self._by_key:
            return self._by_key[key]
        if counter_events and isinstance(tag := counter_events[0].kern, int):
            return self._by_tag[execution.device, tag]
        binaries = self._by_symbol.get((execution.device, execution.symbol), ())
        return next(iter(binaries)) if len(binaries) == 1 else None


def _follow_plans(calls: list[Exec], plans: list[Plan]) -> dict[Exec, Kernel]:
    """Place launches that have no program's key, by finding the plan whose calls they follow in order."""
    placed: dict[Exec, Kernel] = {}
    replayed: list[Plan] = []
    position = upcoming = 0
    while position < len(calls):
        fresh: list[Plan] = []
        while upcoming < len(plans) and plans[upcoming].ready_ns <= calls[position].at_ns:
            fresh = [plans[upcoming]]
            replayed += fresh if plans[upcoming].replayed else []
            upcoming += 1
        matches = _matching_plans(calls, position, fresh) or _matching_plans(calls, position, replayed)
        longest = max(matches, key=len, default=[])
        # Where several JITs fit, only what they agree on is certain.
        for offset, kernel in enumerate(longest):
            if all(match[offset] is kernel for match in matches if offset < len(match)):
                placed[calls[position + offset]] = kernel
        position += len(longest) or 1
    return placed


def _matching_plans(calls: list[Exec], start: int, plans: list[Plan]) -> list[list[Kernel]]:
    """For each plan that the calls from `start` follow, the kernel of each of those calls."""

    def lanes(first: int, kernel: Kernel) -> int:
        """A call on sharded buffers has an exec point for each device, all with one time."""
        devices: set[str] = set()
        while (position := first + len(devices)) < len(calls):
            call = calls[position]
            same_kernel = call.name == kernel.name and (call.batched or call.signature == kernel.signature)
            if not same_kernel or call.at_ns != calls[first].at_ns or call.device in devices:
                break
            devices.add(call.device)
        return len(devices)

    matches = []
    for plan in plans:
        match: list[Kernel] = []
        for kernel in plan.kernels:
            if not (count := lanes(start + len(match), kernel)):
                break
            match += [kernel] * count
        else:
            matches.append(match)
    return matches
