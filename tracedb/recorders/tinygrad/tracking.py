"""Tracking ops through the scheduler's passes, by applying the recorded rewrites again.

Each node that computes carries marks: the nodes of the first graph whose work it does. Each node that stores a value
carries the cause of that. Both pass to the node's copies and to what a rule makes of it.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from tracedb.formats.pickles import kind
from tracedb.ir.graph import sources_first
from tracedb.recorders.tinygrad.graph import Graph
from tracedb.recorders.tinygrad.groups import TrackedPass
from tracedb.store.rows import NodeId

Marks = frozenset[int]
NO_MARKS: Marks = frozenset()

MOVEMENTS = frozenset(("RESHAPE", "EXPAND", "PERMUTE", "PAD", "SHRINK", "FLIP"))
STORING = frozenset(("CONTIGUOUS", "COPY", "STAGE", "STORE"))
# Padding and stacking become selections, so they count as work. Other movements only change an index.
_WORK_OPS = """
EXP2 LOG2 SIN SQRT RECIPROCAL NEG TRUNC ADD SUB MUL FDIV POW MAX IDIV CDIV FLOORDIV MOD CMOD FLOORMOD CMPLT CMPNE
CMPEQ AND OR XOR SHL SHR THREEFRY WHERE MULACC CAST BITCAST REDUCE ALLREDUCE PAD STACK CALL UNSHARD MULTI
"""
_WORK = frozenset(_WORK_OPS.split())
# The other sources of these are shapes, indices or loops.
_ONE_INPUT = MOVEMENTS | {"INDEX", "STAGE", "REDUCE", "END"}
_NO_INPUT = frozenset(("RANGE", "PARAM", "BUFFER", "CONST"))
_CALLS = ("CALL", "FUNCTION")  # a pass leaves their bodies alone, unless it says that it enters calls
_OWN_TYPE = _NO_INPUT | {"CAST", "BITCAST"}


class LostTrackError(Exception):
    """The recorded rewrites do not lead to the graph that tinygrad got."""


class Cause(NamedTuple):
    """Why a value is stored. `rule` is the file and line of the rule that decided, and `ops` are what it was about."""

    reason: str
    rule: Any
    ops: Marks


class Nodes:
    """The scheduler's graphs, with one number for equal nodes. A kernel's body is a single node without sources."""

    def __init__(self, graph: Graph, retypes: bool) -> None:
        self.ops: list[str] = []
        self.sources: list[tuple[int, ...]] = []
        self._graph, self._retypes = graph, retypes
        self._heads: list[Any] = []
        self._reading: list[bool] = []
        self._numbers: dict[Any, int] = {}
        self._loaded: dict[int, int] = {}

    def load(self, root: int) -> int:
        """The number of a node of the capture."""
        graph, loaded = self._graph, self._loaded
        if (root_id := graph.id(root)) not in loaded:
            found: dict[NodeId, tuple[Any, Sequence[int]]] = {}
            waiting = [(root_id, root)]
            while waiting:
                merged, node = waiting.pop()
                if merged in loaded or merged in found:
                    continue
                op, dtype, arg, tag = graph.head(node)
                if op == "PROGRAM" or (op == "SINK" and kind(graph.arg(node)) == "KernelInfo"):
                    found[merged] = (op, merged), ()
                    continue
                sources = graph.sources(node)
                ids = graph.ids(sources)
                # From 0.14 on a node's type follows those of its sources, so a copy may have another.
                found[merged] = (op, arg, tag, None if self._retypes and op not in _OWN_TYPE else dtype), ids
                waiting += zip(ids, sources, strict=True)
            for merged in sorted(found):  # sources have lower ids
                head, source_ids = found[merged]
                loaded[merged] = self._add(head, tuple(map(loaded.__getitem__, source_ids)))
        return loaded[root_id]

    def with_sources(self, node: int, sources: tuple[int, ...]) -> int:
        return self._add(self._heads[node], sources)

    def inputs(self, node: int) -> tuple[int, ...]:
        """The sources that are data."""
        op = self.ops[node]
        return () if op in _NO_INPUT else self.sources[node][:1] if op in _ONE_INPUT else self.sources[node]

    def reads_data(self, node: int) -> bool:
        """Whether there is a buffer under it."""
        for later in range(len(self._reading), node + 1):
            is_buffer = self.ops[later] in ("BUFFER", "PARAM")
            self._reading.append(is_buffer or any(map(self._reading.__getitem__, self.inputs(later))))
        return self._reading[node]

    def buffer_of(self, node: int) -> int:
        while self.ops[node] not in _NO_INPUT and self.sources[node]:
            node = self.sources[node][0]
        return node

    def _add(self, head: Any, sources: tuple[int, ...]) -> int:
        number = self._numbers.setdefault((head, sources), len(self.ops))
        if number == len(self.ops):
            self.ops.append(head[0])
            self.sources.append(sources)
            self._heads.append(head)
        return number


class Tracker:
    """Follows one graph. A subclass says what the causes are."""

    def __init__(self, nodes: Nodes, root: int) -> None:
        self.nodes = nodes
        self.first_graph = sources_first(root, nodes.inputs)
        # Every node that is data has an entry, which tells it from those that a rule has just made.
        self.marks = {node: frozenset((node,)) if nodes.ops[node] in _WORK else NO_MARKS for node in self.first_graph}
        self.causes: dict[int, Cause] = {}
        self.matches: dict[int, tuple[int, Any]] = {}
        self.became: dict[int, int] = {}

    def cause_of(self, made: int, matched: int, rule: Any, pass_name: str) -> Cause | None:
        """Why a rule made a node that stores."""
        raise NotImplementedError

    def follow(self, step: TrackedPass, *, enter_calls: bool = False) -> int:
        """Visit the graph as the pass did, and return the root of its result."""
        nodes, bottom_up = self.nodes, step.site.bottom_up
        loaded = ((nodes.load(before), nodes.load(after), rule) for before, after, rule in step.matches)
        matches = self.matches = {before: (after, rule) for before, after, rule in loaded if before != after}
        became = self.became = {}
        root = nodes.load(step.sink)
        ops, sources = nodes.ops, nodes.sources
        entered: set[int] = set()
        # A node, or the complement of one that takes the result of its successor.
        waiting = [root] if matches else []
        successors: dict[int, int] = {}
        while waiting:
            if (node := waiting.pop()) < 0:
                became[~node] = became[successors[~node]]
                continue
            if node in became:
                continue
            if node in successors:  # it waits for itself
                raise LostTrackError
            old = sources[node]
            new: Any = old
            if not (bottom_up and node in matches):
                new = tuple(map(became.get, old))
                if not enter_calls and ops[node] in _CALLS:
                    new = (old[0], *new[1:])
                if None in new:
                    if node in entered:
                        raise LostTrackError
                    entered.add(node)
                    waiting.append(node)
                    waiting += reversed(old if enter_calls or ops[node] not in _CALLS else old[1:])
                    continue
            if new != old:
                successor = nodes.with_sources(node, new)
                if node in self.marks:
                    self._copy(node, successor)
            elif node in matches:
                successor, rule = matches[node]
                if node in self.marks:
                    self._rewrite(node, successor, rule, step.name)
            else:
                became[node] = node
                continue
            if new != old and successor not in matches and successor not in became:
                became[node] = became[successor] = successor  # its sources are final, so there is nothing left to do
            else:
                successors[node] = successor
                waiting += (~node, successor)
        return became.get(root, root)

    def _copy(self, old: int, new: int) -> None:
        marks = self.marks[old]
        if old in self.causes:
            self.causes.setdefault(new, self.causes[old])
        if new not in self.marks:
            self.marks[new] = marks
        elif marks:  # two ops have turned out to be the same, and the first may be rewritten already
            for node in {new, self.became.get(new, new)}:
                if self.nodes.ops[node] == self.nodes.ops[new]:
                    self.marks[node] = self.marks.get(node, NO_MARKS) | marks

    def _rewrite(self, before: int, after: int, rule: Any, pass_name: str) -> None:
        nodes, marks = self.nodes, self.marks
        for original, copy in self._copied(before, after, pass_name):
            self._copy_graph(original, copy)
        made, reused, waiting = [], set(), [after]
        while waiting:
            if (node := waiting.pop()) not in marks:
                marks[node] = NO_MARKS
                made.append(node)
                waiting += nodes.inputs(node)
            else:
                reused.add(node)
        work = marks[before]
        if made and work and pass_name.startswith("symbolic"):  # (x * 2) * 3 becomes x * 6, which does the work of both

            def absorbed(node: int) -> list[int]:
                return [one for one in nodes.inputs(node) if one not in reused and nodes.ops[one] in _WORK]

            work = work.union(*(marks.get(node, NO_MARKS) for node in sources_first(before, absorbed)))
        for node in made:
            if nodes.ops[node] in _WORK:
                marks[node] = work
            elif nodes.ops[node] in STORING and (cause := self.cause_of(node, before, rule, pass_name)):
                self.causes[node] = cause

    def _copied(self, before: int, after: int, pass_name: str) -> Iterator[tuple[int, int]]:
        """The graphs that a rule copies, with other loops or arguments. Those substitutions are not recorded."""
        ops, sources = self.nodes.ops, self.nodes.sources

        def staged(node: int) -> int | None:
            return sources[sources[node][0]][0] if ops[node] == "INDEX" and ops[sources[node][0]] == "STAGE" else None

        if pass_name == "number the uops":
            yield before, after
        elif pass_name == "limit buffers":
            for old, new in zip(sources[before], sources[after], strict=False):
                if new != old and (value := staged(new)) is not None:
                    yield old, value
        elif ops[before] == "FUNCTION" and pass_name != "early transform tensor graph":
            yield sources[before][0], sources[after][0] if ops[after] == "FUNCTION" else after
        elif pass_name.startswith("symbolic") and (value := staged(before)) is not None:
            yield value, after

    def _copy_graph(self, original: int, copy: int) -> None:
        ops, sources, waiting = self.nodes.ops, self.nodes.sources, [(original, copy)]
        while waiting:
            old, new = waiting.pop()
            alike = ops[old] == ops[new] and len(sources[old]) == len(sources[new])
            if alike and old in self.marks and new not in self.marks:
                self._copy(old, new)
                waiting += zip(sources[old], sources[new], strict=True)
