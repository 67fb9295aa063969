"""Which Tensor ops each call of a schedule computes, and why its result is stored. For tinygrad 0.13 and later.

There are two legs. The first, for each schedule, turns the tensor graph into a function. The second turns a function
into kernels, and tinygrad runs it only the first time that it sees the function. So do we.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile
from typing import Any, NamedTuple

from tracedb.ir.graph import sources_first
from tracedb.recorders.tinygrad import reasons
from tracedb.recorders.tinygrad.graph import Graph
from tracedb.recorders.tinygrad.groups import Group, TrackedPass
from tracedb.recorders.tinygrad.tracking import NO_MARKS, STORING, Cause, LostTrackError, Marks, Nodes, Tracker

TENSOR_GRAPH, TO_LINEAR = "View Tensor Graph", "schedule to linear"
_TO_FUNCTION = ("number the uops", "early transform tensor graph", "finalize call", "replace bufs")
_IN_RANGEIFY = ("apply rangeify", "add device to deviceless")
_BUFFERS = ("AFTER", "BUFFER", "PARAM", "MSTACK", "MSELECT")
_MOST_INPUTS_TO_RECOMPUTE = 3
# Causes that are settled later: one that the function came with, and a buffer that rangeify proposed.
_GIVEN, _PROPOSED = "given", "proposed"

_ASKED = {"CONTIGUOUS": reasons.CONTIGUOUS, "STORE": reasons.ASSIGN, "COPY": reasons.COPY}
# By the op that a rule matched. Any other op is wrapped in a CONTIGUOUS only because it is being realized.
_BEFORE_SCHEDULING = {"AFTER": reasons.ASSIGN, "COPY": reasons.COPY, "FUNCTION": reasons.FUNCTION_CALL}
# By the pass, and the op that its rule matched.
_IN_SCHEDULER = {
    ("multi_pm", None): reasons.SEVERAL_DEVICES,
    ("earliest rewrites", "ALLREDUCE"): reasons.SEVERAL_DEVICES,
    ("earliest rewrites", "REDUCE"): reasons.SPLIT_REDUCE,
    ("earliest rewrites", "STORE"): reasons.SELF_ASSIGN,
    ("earliest rewrites", "COPY"): reasons.COPY_SOURCE,
    ("convert copy to store", None): reasons.COPY_SOURCE,
    ("limit buffers", None): reasons.TOO_MANY_BUFFERS,
}
_BY_CONSUMER = {
    "CALL": reasons.CUSTOM_KERNEL,
    "COPY": reasons.COPY_SOURCE,
    "MSELECT": reasons.SEVERAL_DEVICES,
    "MSTACK": reasons.SEVERAL_DEVICES,
}


class Fused(NamedTuple):
    """What a call computes. The last of `ops` is the one whose result it stores."""

    ops: Marks = NO_MARKS
    cause: Cause | None = None


# By `_call_key`. There are several where the same code writes one buffer again, in the order that it does.
_Kernels = dict[tuple[int, ...], list[Fused]]


class Fusion:
    def __init__(self, graph: Graph, groups: Sequence[Group]) -> None:
        retypes = any(step.site.enter_calls is not None for group in groups[:1] for step in group.steps)
        self.nodes = Nodes(graph, retypes)
        self._graph = graph
        self._unread = [
            list(takewhile(lambda inner: inner.depth > step.depth, group.steps[n + 1 :]))  # noqa: B023
            for group in groups
            if group.name.startswith("Schedule ")
            for n, step in enumerate(group.steps)
            if step.name == "get_kernel_graph"
        ]
        self._passes: dict[int, list[TrackedPass]] = {}
        self._kernels: dict[int, _Kernels] = {}

    def calls(self, callify: Group, schedule: Group) -> list[Fused]:
        """A schedule's calls in order, in terms of the tensor graph's nodes. Raises LostTrackError."""
        tensors, to_linear = callify.step(TENSOR_GRAPH), schedule.step(TO_LINEAR)
        if not (tensors and to_linear):
            raise LostTrackError
        tracker = _ToFunction(self.nodes, self.nodes.load(tensors.sink))
        for step in callify.steps:
            if step.name in _TO_FUNCTION:
                tracker.follow(step)
        result = tracker.follow(to_linear, enter_calls=True)
        functions: defaultdict[int, list[int]] = defaultdict(list)
        for function in tracker.matches:
            functions[tracker.became.get(function, function)].append(function)
        return list(self._flattened(self.nodes.sources[result][0], functions, tracker, NO_MARKS))

    def _flattened(
        self, linear: int, functions: dict[int, list[int]], tracker: Tracker, outer: Marks
    ) -> Iterator[Fused]:
        """A call can be of another function: a precompiled one, or an allreduce, whose ops are those of its call."""
        nodes = self.nodes
        if len(functions[linear]) != 1:
            raise LostTrackError
        function = functions[linear][0]
        kernels = {key: iter(calls) for key, calls in self._kernels_of(function).items()}
        for call in nodes.sources[tracker.matches[function][0]]:
            ops, cause = next(kernels.get(_call_key(nodes, call), iter(())), Fused())
            if cause and cause.reason == _GIVEN:
                cause = tracker.causes.get(min(cause.ops)) or (
                    Cause(reasons.SEVERAL_DEVICES, None, outer) if outer else None
                )
            elif cause:
                cause = cause._replace(ops=_tensor_ops(cause.ops, tracker))
            body = tracker.became[nodes.sources[call][0]]
            if nodes.ops[body] == "LINEAR":
                inherited = _tensor_ops(ops, tracker) if nodes.ops[nodes.sources[call][0]] == "SINK" else NO_MARKS
                yield from self._flattened(body, functions, tracker, inherited)
            else:
                yield Fused(outer or _tensor_ops(ops, tracker), cause)

    def _kernels_of(self, function: int) -> _Kernels:
        while function not in self._passes and self._unread:
            if steps := self._unread.pop(0):
                self._passes[self.nodes.load(steps[0].sink)] = steps
        if function not in self._kernels:
            # Taking its passes away means that a function that cannot be followed is tried only once.
            steps, self._passes[function] = self._passes.get(function, []), []
            self._kernels[function] = _ToKernels(self.nodes, function).kernels(steps)
        return self._kernels[function]


def _tensor_ops(marks: Marks, tracker: Tracker) -> Marks:
    causes = tracker.causes
    return NO_MARKS.union(
        *(causes[node].ops if node in causes else tracker.marks.get(node, NO_MARKS) for node in marks)
    )


def _call_key(nodes: Nodes, call: int) -> tuple[int, ...]:
    """What stays the same about a call while it is put in order: its body and the buffer that it writes."""
    body, *arguments = nodes.sources[call]
    return body, *map(nodes.buffer_of, arguments[:1])


def _inherited(tracker: Tracker, made: int, matched: int, rule: Any) -> Cause | None:
    """A node that stores keeps its cause when a rule changes it, or turns it into a STORE."""
    ops, cause = tracker.nodes.ops, tracker.causes.get(matched)
    if cause and ops[made] == ops[matched]:
        return cause
    return cause._replace(rule=cause.rule or rule) if cause and ops[made] == "STORE" else None


class _ToFunction(Tracker):
    def __init__(self, nodes: Nodes, root: int) -> None:
        super().__init__(nodes, root)
        for node in self.first_graph:
            if reason := _ASKED.get(nodes.ops[node]):
                self.causes[node] = Cause(reason, None, frozenset((node,)))

    def cause_of(self, made: int, matched: int, rule: Any, pass_name: str) -> Cause | None:
        if (inherited := _inherited(self, made, matched, rule)) or pass_name != "early transform tensor graph":
            return inherited
        ops = self.causes[matched].ops if matched in self.causes else self.marks[matched]
        op = self.nodes.ops[matched]
        if op not in _BEFORE_SCHEDULING and self.nodes.ops[self.nodes.sources[made][0]] != op:
            return None
        return Cause(_BEFORE_SCHEDULING.get(op, reasons.REALIZE), rule, ops)


class _ToKernels(Tracker):
    def __init__(self, nodes: Nodes, function: int) -> None:
        super().__init__(nodes, function)
        self._root = function
        for node in self.first_graph:
            if nodes.ops[node] in STORING:
                self.causes[node] = Cause(_GIVEN, None, frozenset((node,)))
        self._consumers: defaultdict[int, list[int]] = defaultdict(list)
        self._reads: defaultdict[int, set[int]] = defaultdict(set)

    def kernels(self, steps: list[TrackedPass]) -> _Kernels:
        nodes, root = self.nodes, self._root
        for step in steps:
            if step.name == "split kernels":
                if nodes.load(step.sink) != root:
                    break
                return self._split(root, step)
            # The passes that rules run inside themselves start from other graphs.
            outermost = step.depth == steps[0].depth or step.name in _IN_RANGEIFY
            if outermost and step.count and nodes.load(step.sink) == root:
                before, root = root, self.follow(step)
                if step.name == "apply rangeify":
                    self._note_consumers(before)
        raise LostTrackError

    def cause_of(self, made: int, matched: int, rule: Any, pass_name: str) -> Cause | None:
        ops = self.nodes.ops
        if pass_name == "apply rangeify" and ops[made] == "STAGE":
            value = self.nodes.sources[made][0]
            return self.causes.get(value) or Cause(_PROPOSED, rule, frozenset((value,)))
        reason = _IN_SCHEDULER.get((pass_name, ops[matched])) or _IN_SCHEDULER.get((pass_name, None))
        copy = self.causes.get(matched) if ops[matched] == "COPY" else None
        own = Cause(reason, rule, copy.ops if copy else NO_MARKS) if reason else None
        return _inherited(self, made, matched, rule) or own

    def _note_consumers(self, root: int) -> None:
        """Who uses each value before rangeify, and by which different indices they read its buffer afterwards."""
        nodes = self.nodes
        for node in sources_first(root, nodes.inputs):
            for source in nodes.inputs(node):
                self._consumers[source].append(node)
        for node in self.became:
            stage = nodes.sources[node][0] if nodes.ops[node] == "INDEX" else None
            if stage is not None and (cause := self.causes.get(stage)) and cause.reason == _PROPOSED:
                self._reads[min(cause.ops)].add(self.became[node])

    def _split(self, root: int, step: TrackedPass) -> _Kernels:
        nodes = self.nodes
        calls = {call: call for call in sources_first(root, nodes.inputs) if nodes.ops[call] == "CALL"}
        calls |= {nodes.load(store): nodes.load(call) for store, call, _ in step.matches}
        kernels: _Kernels = {}
        for node, call in sorted(calls.items()):  # a node's number is higher than those of all that it waits for
            given = Fused(self.marks.get(call, NO_MARKS), Cause(reasons.CUSTOM_KERNEL, None, NO_MARKS))
            kernels.setdefault(_call_key(nodes, call), []).append(given if node == call else self._fused(node))
        return kernels

    def _fused(self, store: int) -> Fused:
        nodes, ops = self.nodes, self.nodes.ops
        while ops[store] == "END":
            store = nodes.sources[store][0]
        if ops[store] != "STORE":
            return Fused()

        def within_kernel(node: int) -> tuple[int, ...]:
            return () if ops[node] in _BUFFERS else nodes.sources[node]

        # An expression of constants can be shared by any lines, and costs nothing. A loop's bound is no work either.
        loading: set[int] = set()
        varying: set[int] = set()
        inside = sources_first(nodes.sources[store][1], within_kernel)
        for node in inside:
            if ops[node] == "INDEX" or (ops[node] not in _BUFFERS and not loading.isdisjoint(nodes.sources[node])):
                loading.add(node)
            if node in loading or ops[node] == "RANGE" or not varying.isdisjoint(nodes.sources[node]):
                varying.add(node)
        work = NO_MARKS.union(*(self.marks.get(node, NO_MARKS) for node in varying))
        cause = self.causes.get(store)
        if cause and cause.reason == _PROPOSED:
            reason = self._why_proposed(min(cause.ops))
            if reason in (reasons.SEVERAL_CONSUMERS, reasons.BROADCAST):
                if any(ops[node] == "REDUCE" for node in loading):
                    reason += reasons.OF_REDUCE
                elif sum(ops[node] in _BUFFERS for node in inside) > _MOST_INPUTS_TO_RECOMPUTE:  # variables count too
                    reason += reasons.OF_MANY_INPUTS
            cause = Cause(reason, cause.rule, NO_MARKS)
        return Fused(work, cause)

    def _why_proposed(self, value: int) -> str:
        """`run_rangeify` records no decision, so this goes through its conditions in the same order."""
        nodes = self.nodes
        for consumer in self._consumers[value]:
            user = consumer
            while nodes.ops[user] == "RESHAPE" and len(self._consumers[user]) == 1:
                user = self._consumers[user][0]
            if reason := _BY_CONSUMER.get(nodes.ops[user if nodes.ops[user] == "CALL" else consumer]):
                return reason
            is_assigned = nodes.ops[consumer] == "STORE" and nodes.sources[consumer][1] == value
            if is_assigned and nodes.buffer_of(consumer) in sources_first(value, nodes.inputs):
                return reasons.SELF_ASSIGN
        return reasons.SEVERAL_CONSUMERS if len(self._reads[value]) > 1 else reasons.BROADCAST
