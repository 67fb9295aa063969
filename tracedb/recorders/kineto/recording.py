"""Writing a run from Chrome traces, one file at a time."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from tracedb.formats.chrome_json.flows import Arrows, arrows
from tracedb.formats.chrome_json.pairs import ASYNCHRONOUS, pair
from tracedb.formats.chrome_json.trace import Trace
from tracedb.formats.profiled_kernels import Kernels
from tracedb.formats.source import Source
from tracedb.recorders.kineto import memory
from tracedb.recorders.kineto.attribution import Attribution
from tracedb.recorders.kineto.causes import Causes
from tracedb.recorders.kineto.compiled import CompiledCalls
from tracedb.recorders.kineto.conventions import ASYNCHRONOUS_RULE, OWN_MARKS, XLA, Part, Rule
from tracedb.recorders.kineto.graphs import Graphs, has_captures, has_replays, only_captures
from tracedb.recorders.kineto.hooked import hook_facts, without_hook
from tracedb.recorders.kineto.joins import Joins
from tracedb.recorders.kineto.operations import Operations
from tracedb.recorders.kineto.points import write_counter_tracks, write_markers
from tracedb.recorders.kineto.spans import Spans, extents, find_spans, nested_work, use_exact_times
from tracedb.recorders.kineto.stacks import FrameNames, Stacks
from tracedb.recorders.kineto.tracks import Owners, Tracks, base_in, rank_in
from tracedb.recorders.kineto.variants import join_variants
from tracedb.recorders.kineto.work import Calls, Work
from tracedb.recorders.protocol import Options
from tracedb.store.arrays import UNKNOWN, Integers
from tracedb.store.recorder import Recorder, spool_of
from tracedb.text import plural

_INSTANTS = "iIRn"
_TIMED_PHASES = "XBEC" + ASYNCHRONOUS + _INSTANTS
_READ_PHASES = {*_TIMED_PHASES, *"Mstf"}
_OWN_INSTANTS = ("Iteration Start: ", "Record Window End")
_MOST_XLA_SPANS = 1_000_000
_BATCH = 50_000


def record(sources: Sequence[Source], run: Recorder, options: Options) -> None:
    traces = []
    for source in sources:
        options.progress(f"reading {source.path.name}")
        traces.append(Trace(source, spool_of(run)))
    # A capture must be known before its replays.
    traces.sort(key=lambda trace: (rank_in(trace.header) or 0, len(sources) > 1 and not has_captures(trace)))
    replaying = {rank_in(trace.header) for trace in traces if len(sources) > 1 and has_replays(trace)}
    # Each file counts from its own base, which differs only between files written months apart.
    base_ns = min((base for trace in traces if (base := base_in(trace.header)) is not None), default=None)
    if base_ns is not None:
        base_ns = run.handover.epoch(base_ns)
        run.fact("base time (ns)", str(base_ns))
    job = _Job(run, base_ns or 0)
    while traces:
        options.progress(f"joining the events of {traces[0].path.name}")
        beside = rank_in(traces[0].header) in replaying and has_captures(traces[0]) and not has_replays(traces[0])
        _File(traces.pop(0), job).write(only_its_captures=beside)
    job.finish()


class _Job:
    """What the files of a run share."""

    def __init__(self, run: Recorder, base_ns: int) -> None:
        self.run, self.base_ns = run, base_ns
        self.kernels = Kernels(run)
        self.graphs = Graphs(run)
        self.owners: Owners = {}
        self.allocators: set[memory.Allocator] = set()
        self.seen: Counter[str] = Counter()
        self.repaired = 0

    def finish(self) -> None:
        self.kernels.write_setups()
        for key, count in sorted(self.seen.items()):
            self.run.fact(key, str(count))
        if self.repaired:
            self.run.fact("repaired events", str(self.repaired))
            self.run.warn(f"Repaired the invalid JSON of {plural(self.repaired, 'event')}.")


class _File:
    def __init__(self, trace: Trace, job: _Job) -> None:
        self._trace, self._job, self._run = trace, job, job.run
        self._tracks = Tracks(trace, job.run, job.owners)

    def write(self, *, only_its_captures: bool) -> None:
        trace, tracks, run = self._trace, self._tracks, self._run
        self._count()
        pair(trace, tracks.scope)
        spans = without_hook(trace, tracks, find_spans(trace, tracks, run), run)
        if (base_ns := base_in(trace.header)) is not None:
            trace.start[trace.start != UNKNOWN] += base_ns - self._job.base_ns
        if only_its_captures:
            self._write_spans(only_captures(trace, tracks, spans, run))
        else:
            self._write_points(spans, self._write_spans(spans))
        tracks.describe_job()
        self._job.repaired += trace.repaired
        for what, count in trace.skipped.items():
            run.skip(what, count)

    def _count(self) -> None:
        trace, run = self._trace, self._run
        for head, count in zip(trace.heads, np.bincount(trace.head).tolist(), strict=True):
            # rocprof begins with an empty object and XLA ends with one, to save them a comma.
            if any(head):
                self._job.seen[f"events of phase {head.phase or '(none)'}"] += count
                self._job.seen[f"events in {head.category or '(none)'}"] += count
                run.skip("events of other phases", count * (head.phase not in _READ_PHASES))
        run.skip("events without a usable time", int((trace.in_phases(_TIMED_PHASES) & (trace.start == UNKNOWN)).sum()))

    def _write_spans(self, spans: Spans) -> Attribution:
        trace, tracks, run = self._trace, self._tracks, self._run
        if len(spans.rows) == _MOST_XLA_SPANS and any(rule.tool == XLA for rule in tracks.rules):
            run.warn(f"{trace.path.name} has exactly a million spans, which is where XLA cuts a trace off.")
        nested = nested_work(trace, tracks, spans, run)
        operations, calls = Operations(trace, spans.of(Part.OPERATION)), Calls(trace, spans.of(Part.CALL))
        work = Work(trace, tracks, spans.of(Part.WORK), self._job.kernels)
        joins = Joins(trace, tracks, operations, calls, work)
        work.complete_sizes(trace, calls, joins.call)
        if joins.ambiguous:
            run.skip("links to a call, where several calls have the correlation id", joins.ambiguous)
            run.warn(
                f"In {trace.path.name}, several calls share a correlation id, so some kernels have no operator. If the "
                "file was merged from several, ingest those instead."
            )
        compiled = CompiledCalls(trace, tracks, spans, operations, run)
        work.compiled = compiled.device_kernels(work.rows, joins.operation)
        join_variants(trace, tracks, work, operations, joins.operation, self._job.kernels, run)
        order = self._outer_first(spans, operations)
        flows = self._arrows(order, joins.scope)
        use_exact_times(trace, tracks, spans)

        events = self._write_events(order, work, nested)
        operators = np.append(operations.rows, -1)[joins.operation.clip(-1)]
        work.write_launches(trace, tracks, events[work.rows], operators, run)
        compiled.write_host_launches(events)
        compiled.write_library_origins(work.rows, work.compiled, joins.operation, self._job.kernels)
        stacks = Stacks(trace, tracks, spans.of(Part.PLAIN), FrameNames(hook_facts(trace)), run)
        attribution = Attribution(trace, tracks, operations, stacks, run)
        causes = Causes(trace, tracks, operations, calls, work, joins, compiled, attribution)
        causes.write(events, flows, self._job.graphs, self._job.kernels, run)
        by_end = np.argsort(events[flows.target], kind="stable")
        names = [flows.name[n] for n in by_end.tolist()]
        run.flows(events[flows.source[by_end]], events[flows.target[by_end]], names)
        for rows, texts in trace.arguments.texts(events > 0):
            run.event_arguments(events[rows], texts)
        return attribution

    def _arrows(self, order: Integers, scopes: Integers) -> Arrows:
        """With the rows of the spans that they join."""
        trace, tracks = self._trace, self._tracks
        on_thread = np.array([rule is not ASYNCHRONOUS_RULE for rule in tracks.rules], bool)[trace.head[order]]
        rows = order[on_thread & (trace.start[order] != UNKNOWN)] if len(trace.ids.row) else order[:0]
        source, target, name = arrows(trace, rows, extents(trace, tracks, rows), tracks.thread, scopes)
        return Arrows(rows[source], rows[target], name)

    def _write_events(self, order: Integers, work: Work, nested: Integers) -> Integers:
        """Returns the id of each row's event, or 0."""
        trace, rules = self._trace, self._tracks.rules
        heads, sizes = np.full(len(trace.head), -1, np.int32), np.full(len(trace.head), UNKNOWN)
        sizes[work.rows] = work.bytes
        for (n, device, stream), listed in work.moved.items():
            heads[listed] = self._head(n, rules[n]._replace(device=device, stream=stream))
        linked = work.rows[work.compiled > 0]
        for row, n, kernel in zip(linked, trace.head[linked], work.compiled[work.compiled > 0].tolist(), strict=True):
            head = trace.heads[n]
            heads[row] = self._run.launch_head(kernel, *self._tracks.place(head, rules[n]), head.category)
        for row, n in zip(nested.tolist(), trace.head[nested].tolist(), strict=True):
            heads[row] = self._head(n, rules[n]._replace(category="range"))
        usual, numbers = order[heads[order] < 0], np.zeros(len(trace.heads), np.int32)
        # Devices and streams are numbered and named in an order that does not depend on the file's.
        for n in sorted(np.flatnonzero(np.bincount(trace.head[usual])).tolist(), key=self._precedence):
            numbers[n] = self._head(n, rules[n])
        heads[usual] = numbers[trace.head[usual]]

        events = np.zeros(len(trace.head), np.int32)
        for first in range(0, len(order), _BATCH):
            rows = order[first : first + _BATCH]
            added = self._run.events_by_head(heads[rows], trace.start[rows], trace.dur[rows], sizes[rows])
            events[rows] = np.arange(added.start, added.stop)
        return events

    def _precedence(self, n: int) -> tuple[object, ...]:
        head = self._trace.heads[n]
        ids = ((len(text), text) for text in (head.pid or "", head.tid or ""))
        return self._tracks.rank(head) or 0, self._tracks.rules[n].part == Part.WORK, *ids, head.name

    def _head(self, n: int, rule: Rule) -> int:
        head = self._trace.heads[n]
        device, stream = self._tracks.place(head, rule)
        if rule.category == "kernel":
            return self._run.launch_head(self._job.kernels.named(head.name), device, stream, head.category)
        return self._run.event_head(head.name, device, rule.category, stream, head.category)

    def _outer_first(self, spans: Spans, operations: Operations) -> Integers:
        """The rows in the file's order, except that of spans with the same times the outer one comes first."""
        trace, rows = self._trace, spans.rows
        by_start = np.argsort(trace.start[rows], kind="stable")
        same = np.flatnonzero(np.diff(trace.start[rows[by_start]]) == 0)
        sharing = np.zeros(len(rows), bool)
        sharing[by_start[same]] = sharing[by_start[same + 1]] = True
        tied = np.flatnonzero(sharing)
        parts, positions = spans.part[tied], np.zeros(len(tied), np.int64)
        called = parts == Part.OPERATION
        positions[called] = operations.position[np.searchsorted(operations.rows, rows[tied[called]])]
        times = extents(trace, self._tracks, rows[tied])
        order = rows.copy()
        order[tied[np.lexsort(times)]] = rows[tied[np.lexsort((positions, parts, *times))]]
        return order

    def _write_points(self, spans: Spans, attribution: Attribution) -> None:
        trace, tracks, run = self._trace, self._tracks, self._run
        timed = trace.start != UNKNOWN
        instant = trace.in_phases(_INSTANTS) & timed
        of_memory = instant & trace.of_heads((head.name == memory.NAME for head in trace.heads), bool)
        own = instant & trace.of_heads((head.name.startswith(_OWN_INSTANTS) for head in trace.heads), bool)
        run.skip(OWN_MARKS, int(own.sum()))
        write_markers(trace, tracks, spans.of(Part.ANNOTATION), instant & ~of_memory & ~own, run)
        buffers, rows = memory.write_memory(trace, tracks, np.flatnonzero(of_memory), self._job.allocators, run)
        if len(buffers):
            attribution.write_allocations(buffers, rows)
        write_counter_tracks(trace, tracks, np.flatnonzero(trace.in_phases("C") & timed), run)
