"""Writing what put each kernel and copy on its device: the call, the operation, and the place in the program."""

from typing import NamedTuple

import numpy as np

from tracedb.formats.chrome_json.flows import Arrows
from tracedb.formats.chrome_json.trace import Trace
from tracedb.formats.profiled_kernels import Kernels
from tracedb.recorders.kineto.attribution import Attribution
from tracedb.recorders.kineto.compiled import CompiledCalls
from tracedb.recorders.kineto.conventions import LEGACY
from tracedb.recorders.kineto.graphs import Graphs, has_captures
from tracedb.recorders.kineto.joins import Joins
from tracedb.recorders.kineto.operations import Operations
from tracedb.recorders.kineto.spans import by_tool
from tracedb.recorders.kineto.tracks import Tracks
from tracedb.recorders.kineto.work import Calls, Work
from tracedb.store.arrays import UNKNOWN, Integers, groups
from tracedb.store.recorder import Recorder
from tracedb.store.source_writer import Origin


class Causes(NamedTuple):
    trace: Trace
    tracks: Tracks
    operations: Operations
    calls: Calls
    work: Work
    joins: Joins
    compiled: CompiledCalls
    attribution: Attribution

    def write(self, events: Integers, flows: Arrows, graphs: Graphs, kernels: Kernels, run: Recorder) -> None:
        """`events` has each row's event."""
        trace, tracks, operations, calls, work, joins, compiled, attribution = self
        ids = operations.write(events[operations.rows], attribution.stack_texts(), run)
        attribution.write_operations(ids, attribution.around(compiled.host_rows()) >= 0)
        origins = self._origins_of_launches()
        if has_captures(trace):
            idle = np.delete(calls.rows, joins.call[joins.call >= 0])
            graphs.add_captures(trace, tracks, idle, operations, ids, origins)

        launched_by, call = self._launching_operations(flows), joins.call.clip(-1)
        operation = _at(ids, launched_by)
        replayed = graphs.replayed(trace, tracks, calls, work, joins)
        operation[replayed.work] = replayed.operations
        known = np.flatnonzero((operation != UNKNOWN) | (call >= 0))
        run.cause_columns(
            events[work.rows[known]],
            operation=operation[known],
            call=_at(events[calls.rows], call[known]),
            launched_ns=_at(trace.start[calls.rows], call[known]),
        )
        if len(work.rows) and (attribution.has_stacks or len(replayed.work)):
            origin, was_replayed = _at(origins, launched_by), np.zeros(len(work.rows), np.int8)
            if attribution.has_stacks:
                origin[launched_by < 0] = run.origin(Origin())
            origin[replayed.work], was_replayed[replayed.work] = replayed.origins, 1
            origin[work.compiled > 0] = UNKNOWN
            self._write_origins(events, origin, was_replayed, kernels, run)

    def _launching_operations(self, flows: Arrows) -> Integers:
        operation = self.joins.operation.clip(-1)
        # The legacy profiler has no ids but those of its arrows.
        legacy = by_tool(self.trace, self.tracks, flows.target, LEGACY)
        if not legacy.any():
            return operation
        source, target = flows.source[legacy], flows.target[legacy]
        linked = np.isin(source, self.operations.rows) & np.isin(target, self.work.rows)
        operation[np.searchsorted(self.work.rows, target[linked])] = np.searchsorted(
            self.operations.rows, source[linked]
        )
        return operation

    def _origins_of_launches(self) -> Integers:
        """For each operation. Inside compiled code, the compiler knows better than the stack."""
        rows, origins = self.compiled.sole_origins()
        if not len(rows):
            return self.attribution.origin
        around = self.attribution.around(rows)
        return np.where(around >= 0, origins[around], self.attribution.origin)

    def _write_origins(
        self, events: Integers, origin: Integers, replayed: Integers, kernels: Kernels, run: Recorder
    ) -> None:
        known = np.flatnonzero((origin != UNKNOWN) | (replayed > 0))
        known = known[np.argsort(events[self.work.rows[known]])]
        run.work_origins(events[self.work.rows[known]], origin[known], replayed=replayed[known])
        placed = np.flatnonzero(origin != UNKNOWN)
        for head, among in groups(self.trace.head[self.work.rows[placed]]):
            if self.tracks.rules[head].category == "kernel":
                run.kernel_origins(
                    kernels.named(self.trace.heads[head].name), sorted(set(origin[placed[among]].tolist()))
                )


def _at(values: Integers, positions: Integers) -> Integers:
    return np.append(values.astype(np.int64), UNKNOWN)[positions]
