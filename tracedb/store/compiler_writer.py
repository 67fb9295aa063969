"""The part of a `Recorder` that writes what the compiler did."""

import re
from collections.abc import Hashable, Iterable, Sequence
from typing import Any, NamedTuple, TypeVar

from tracedb.errors import TraceDBError
from tracedb.store import schema
from tracedb.store.rows import (
    Argument,
    Call,
    CompilationId,
    DistinctNodes,
    Failure,
    Head,
    KernelId,
    NodeId,
    OpCount,
    Rewrite,
    RuleId,
    ScheduleId,
    TextChange,
)
from tracedb.store.writer import Writer, integer, optional_text
from tracedb.text import plain_name, storable

Key = TypeVar("Key", bound=Hashable)

_LONGEST_INLINE_ARG = 500
_PYTHONS_FRAME = re.compile(r"<|.*[/\\](?:lib[/\\]python[\d.]+|Lib)[/\\](?!(?:site|dist)-packages)")
_NO_TEXT = TextChange()


class GraphPass(NamedTuple):
    """A pass over a graph, for `graph_passes`. The fields are those of `compiler_pass`, but `rewrites` is a count."""

    compilation: CompilationId
    name: str
    rewrites: int
    changed: bool
    depth: int
    start_ns: int | None
    dur_ns: int | None
    self_ns: int | None
    graph: NodeId
    location: str | None
    traversal: str | None
    afterwards: bool
    aside: bool
    error: str | None


class RewriteColumns(NamedTuple):
    """The rewrites of several passes, one pass after the other. Ids are in lists or NumPy arrays."""

    rules: Any
    before: Any
    after: Any
    dur_ns: list[int | None]


class CompilerWriter(Writer):
    def __init__(self) -> None:
        super().__init__()
        self._compiled: set[KernelId | None] = set()
        self._failures: list[Failure] = []
        self._compilation_names: list[str] = []
        self._head_ids: dict[Head, int] = {}
        self._node_ids: dict[tuple[int, ...], NodeId] = {}

    def schedule(
        self,
        name: str,
        calls: Iterable[Call | KernelId] = (),
        *,
        count: int | None = None,
        start_ns: int | None = None,
        made_here: bool = False,
    ) -> ScheduleId:
        """Add a schedule. Give `count` where the source knows how many calls there were, but not which.

        `made_here` says that its compilation made its kernels too, so that they have no compilations of their own.
        """
        steps = [call if isinstance(call, Call) else Call(call) for call in calls]
        count = sum(not step.deferred for step in steps) if count is None else self._exact(count)
        schedule = self._staging.add(
            schema.compiler.schedule, name=plain_name(name), calls=count, start_ns=integer(start_ns)
        )
        self._compiled.update(step.kernel for step in steps if made_here)
        rows = ((schedule, seq, step.kernel, step.category, step.deferred) for seq, step in enumerate(steps))
        self._staging.extend(
            schema.compiler.schedule_call, ("schedule_id", "seq", "kernel_id", "category", "deferred"), rows
        )
        buffers = (
            (schedule, seq, slot, buffer, reads, writes, optional_text(dtype), self._exact(size))
            for seq, step in enumerate(steps)
            for slot, (buffer, reads, writes, dtype, size) in enumerate(step.arguments)
        )
        self._staging.extend(schema.compiler.call_buffer, ("schedule_id", "seq", "slot", *Argument._fields), buffers)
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
        language: str | None = None,
        dialect: str | None = None,
        caller: str | None = None,
    ) -> CompilationId:
        """Add a job of the compiler, with the kernel or the schedule that it made.

        `language` is that of its passes' texts, where that is fx, llvm, mlir or tir, and `dialect` names the
        vocabulary of its graphs. `caller` is the user's line in the stack, as `FILE:LINE: CODE`, or ""
        where it has none. By default it is the innermost frame that is not Python's own.
        """
        self._compiled.add(kernel)
        self._compilation_names.append(plain_name(name))
        return CompilationId(
            self._staging.add(
                schema.compiler.compilation,
                name=plain_name(name),
                kernel_id=kernel,
                schedule_id=schedule,
                start_ns=integer(start_ns),
                dur_ns=self._duration(dur_ns),
                stack_hash=self._content(stack),
                language=optional_text(language),
                dialect=optional_text(dialect),
                caller=optional_text((_innermost_frame(stack or "") if caller is None else caller) or None),
            )
        )

    def op_counts(self, compilation: CompilationId, counts: Iterable[OpCount]) -> None:
        """Add how often each op stands in a compilation's input and in its result."""
        for op, (_, before, after, tag) in {storable(count.op): count for count in counts}.items():
            row = {"op": op, "tag": optional_text(tag), "input": self._exact(before), "final": self._exact(after)}
            self._staging.add(schema.compiler.compilation_op, compilation_id=compilation, **row)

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
        text: TextChange = _NO_TEXT,
        unit: str | None = None,
        aside: bool = False,
        error: str | None = None,
        options: str | None = None,
    ) -> None:
        """Add a compilation's next pass, with all its rewrites. `graph` is the root of its input.

        Where the IR is text, give `text` instead. `aside` marks a pass that saw only part of the IR, or other IR.
        By default `changed` says whether there were rewrites, and `self_ns` is `dur_ns` less the deeper passes.
        """
        if changed is None and rewrites is not None:
            changed = bool(rewrites)
        pass_id = self._staging.add(
            schema.compiler.compiler_pass,
            compilation_id=compilation,
            seq=self._advance(("pass", compilation)),
            depth=depth,
            name=plain_name(name),
            location=optional_text(location),
            changed=changed,
            rewrites=None if rewrites is None else len(rewrites),
            afterwards=afterwards,
            start_ns=integer(start_ns),
            dur_ns=self._duration(dur_ns),
            self_ns=self._duration(self_ns),
            input_id=graph,
            traversal=traversal,
            aside=aside,
            unit=optional_text(unit),
            input_hash=self._content(text.before),
            output_hash=self._content(text.after),
            stale=text.stale,
            added=self._exact(text.added),
            removed=self._exact(text.removed),
            error=optional_text(error),
            options=optional_text(options),
        )
        self._note_failure(compilation, name, error)
        if text.tagged:
            tagged = ((pass_id, storable(op), storable(tag), count) for op, tag, count in text.tagged)
            self._staging.extend(schema.compiler.pass_op, ("pass_id", "op", "tag", "count"), tagged)
        if rewrites:
            rows = (
                (pass_id, seq, rule, before, after, self._duration(took_ns))
                for seq, (rule, before, after, took_ns) in enumerate(rewrites)
            )
            self._staging.extend(
                schema.compiler.rewrite, ("pass_id", "seq", "rule_id", "before_id", "after_id", "dur_ns"), rows
            )

    def graph_passes(self, passes: Sequence[GraphPass], rewrites: RewriteColumns) -> None:
        """Add many passes at once, which is several times faster than `compiler_pass` for each."""
        import numpy as np

        if not passes:
            return
        columns = dict(zip(GraphPass._fields, map(list, zip(*passes, strict=True)), strict=True))
        counts = columns["rewrites"]
        if any(len(column) != sum(counts) for column in rewrites):
            raise TraceDBError("the passes' counts of rewrites do not add up to the rewrites that were given.")
        for name, clean in (("name", plain_name), ("location", optional_text), ("error", optional_text)):
            cleaned = {text: clean(text) for text in set(columns[name])}
            columns[name] = list(map(cleaned.__getitem__, columns[name]))
        for name in ("dur_ns", "self_ns"):
            columns[name] = self._durations(columns[name])
        columns["compilation_id"], columns["input_id"] = columns.pop("compilation"), columns.pop("graph")
        columns["seq"] = [self._advance(("pass", one.compilation)) for one in passes]
        ids = self._staging.extend_columns(schema.compiler.compiler_pass, len(passes), {**columns, "stale": False})
        for one in passes:
            if one.error:
                self._note_failure(one.compilation, one.name, one.error)
        matches = {
            "pass_id": np.repeat(np.arange(ids.start, ids.stop), counts),
            "seq": np.arange(sum(counts)) - np.repeat(np.cumsum(counts) - counts, counts),
            "rule_id": rewrites.rules,
            "before_id": rewrites.before,
            "after_id": rewrites.after,
            "dur_ns": self._durations(rewrites.dur_ns),
        }
        self._staging.extend_columns(schema.compiler.rewrite, sum(counts), matches)

    def _durations(self, durations: list[int | None]) -> list[int | None]:
        known = list(filter(None, durations))
        fit = min(known, default=0) >= 0 and max(known, default=0) < 2**63
        return durations if fit else list(map(self._duration, durations))

    def _note_failure(self, compilation: CompilationId, name: str, error: str | None) -> None:
        if error and 0 < compilation <= len(self._compilation_names):
            self._failures.append(Failure(self._compilation_names[compilation - 1], plain_name(name), error))

    def rule(self, name: str, *, file: str | None = None, line: int | None = None, text: str | None = None) -> RuleId:
        """Describe a rewrite rule. The same description twice is one rule."""
        return RuleId(
            self._once(
                schema.compiler.rule,
                name=plain_name(name),
                file=optional_text(file),
                line=line,
                text=optional_text(text),
            )
        )

    def nodes(self, nodes: Iterable[tuple[Key, Head, Iterable[Key]]]) -> dict[Key, NodeId]:
        """Add IR nodes as (your key, head, keys of the sources), sources first. Equal nodes get the same id."""
        ids: dict[Key, NodeId] = {}
        head_ids, node_ids = self._head_ids, self._node_ids
        fresh: list[tuple[int, ...]] = []
        first = self._staging.counts["ir_node"] + 1
        for key, head, sources in nodes:
            try:
                shape = (head_ids.get(head) or self._head_id(head), *map(ids.__getitem__, sources))
            except KeyError as error:
                raise TraceDBError(f"IR node {key} uses node {error}, which does not come before it.") from None
            if (node := node_ids.get(shape)) is None:
                node = node_ids[shape] = NodeId(first + len(fresh))
                fresh.append(shape)
            ids[key] = node
        self._staging.extend(
            schema.compiler.ir_node, ("id", "head_id"), enumerate((shape[0] for shape in fresh), first)
        )
        edges = ((node, *edge) for node, shape in enumerate(fresh, first) for edge in enumerate(shape[1:]))
        self._staging.extend(schema.compiler.ir_edge, ("node_id", "seq", "source_id"), edges)
        return ids

    def distinct_nodes(self, nodes: DistinctNodes) -> int:
        """Add many nodes that are merged already. Returns what to add to a node's place among them to get its id."""
        import numpy as np

        earlier = self._staging.counts["ir_node"]
        head_ids = np.array([0, *(self._head_ids.get(head) or self._head_id(head) for head in nodes.heads)])
        values, lengths = np.array(nodes.values, np.int64), np.array(nodes.lengths, np.int64)
        starts = np.cumsum(lengths) - lengths
        self._staging.extend_columns(schema.compiler.ir_node, len(starts), {"head_id": head_ids[values[starts]]})
        node = np.repeat(np.arange(len(starts)), lengths - 1)
        at = np.delete(np.arange(len(values)), starts)
        edges = {"node_id": node + earlier + 1, "seq": at - starts[node] - 1, "source_id": values[at] + earlier}
        self._staging.extend_columns(schema.compiler.ir_edge, len(node), edges)
        return earlier

    def _head_id(self, head: Head) -> int:
        inline = head.arg if isinstance(head.arg, str) and len(head.arg) <= _LONGEST_INLINE_ARG else None
        self._head_ids[head] = self._staging.add(
            schema.compiler.ir_head,
            op=storable(head.op),
            dtype=optional_text(head.dtype),
            arg=optional_text(inline),
            arg_hash=self._content(head.arg if inline is None else None),
            tag=optional_text(head.tag),
        )
        return self._head_ids[head]


def _innermost_frame(stack: str) -> str | None:
    """A stack has a line for each frame: FILE:LINE, the function and the code, between tabs."""
    for frame in filter(None, stack.split("\n")):
        place, _, code, *_ = *frame.split("\t", 2), "", ""
        if not _PYTHONS_FRAME.match(place):
            return f"{place}: {code}" if code else place
    return None
