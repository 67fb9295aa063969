"""Where each device's time went, from one pass over its work in order, which keeps no event.

The totals are those of the views `device_busy`, `idle_causes` and `communication_overlap`, as tests check. Those sort
the work several times, and do not say where the longest stretch of each kind is.
"""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass, field
from itertools import groupby
from operator import itemgetter
from typing import Any, NamedTuple

from tracedb.model.host_waits import NEVER, Calls, HostWaits
from tracedb.model.scoped import scoped_view
from tracedb.query.scope import Scope
from tracedb.query.sqlite_engine import SQLiteEngine

_LONG_NS = 1_000_000
_LAUNCHING_NS = 50_000
_COPY, _KERNEL, _COMMUNICATION = range(3)
_WORK = f"""
SELECT e.device_id, e.start_ns, e.dur_ns,
       CASE WHEN e.category <> 'kernel' THEN {_COPY} WHEN e.name_id IN ({{}}) THEN {_COMMUNICATION} ELSE {_KERNEL} END,
       c.launched_ns, coalesce(called.dur_ns, 0), coalesce(called.device_id || '/' || coalesce(called.stream, ''), '')
FROM event e LEFT JOIN cause c ON c.event_id = e.id LEFT JOIN event called ON called.id = c.call_id
WHERE e.category NOT IN ('host', 'range')
  AND (e.track_id IN (SELECT id FROM track WHERE holds = 'work') OR e.track_id IS NULL)
ORDER BY e.device_id, e.start_ns, e.id
"""


@dataclass(slots=True)
class Stretches:
    """Time of one kind. `long_ns` is the part in stretches of 1 ms or more."""

    total_ns: int = 0
    long_ns: int = 0
    longest_start_ns: int = 0
    longest_ns: int = 0
    _start_ns: int = 0
    _end_ns: int = -NEVER

    def add(self, from_ns: int, to_ns: int) -> None:
        self.total_ns += to_ns - from_ns
        if to_ns - from_ns >= _LONG_NS:
            self.long_ns += to_ns - from_ns
        if from_ns != self._end_ns:
            self._start_ns = from_ns
        self._end_ns = to_ns
        if to_ns - self._start_ns > self.longest_ns:
            self.longest_start_ns, self.longest_ns = self._start_ns, to_ns - self._start_ns


@dataclass
class DeviceWork:
    """`span_ns` is None where some work has only a start or only a duration. No other time means anything then."""

    span_ns: int | None = None
    kernels: int = 0
    kernels_ns: int = 0  # the sum
    kernels_busy_ns: int = 0  # the union
    communication_ns: int = 0  # the union
    idle: defaultdict[str, Stretches] = field(default_factory=lambda: defaultdict(Stretches))  # by cause
    only_copies: Stretches = field(default_factory=Stretches)
    only_communication: Stretches = field(default_factory=Stretches)

    @property
    def idle_ns(self) -> int:
        return sum(one.total_ns for one in self.idle.values())


class Work(NamedTuple):
    """`waits` has the names with the longest single span first."""

    of_devices: dict[int, DeviceWork]
    waits: list[Calls]


def device_work(engine: SQLiteEngine, scope: Scope, communication_name_ids: Iterable[int]) -> Work:
    sql = _WORK.format(", ".join(f"{one:d}" for one in communication_name_ids))
    with scoped_view(engine, "idle_causes", scope):
        waits = HostWaits(engine.connection)
        with closing(engine.connection.execute(sql)) as rows:
            return Work({one: _sweep(one, own, waits) for one, own in groupby(rows, itemgetter(0))}, waits.calls)


def _sweep(device_id: int, rows: Iterable[Any], waits: HostWaits) -> DeviceWork:
    work, gaps = DeviceWork(), _Gaps(device_id, waits)
    first_ns, is_timed = None, True
    # When the work so far ends: all of it, the kernels, the communication among those, and the rest of those.
    until = kernels_until = communication_until = computing_until = previous = -NEVER

    def close(now: int) -> None:
        """Nothing has started since the previous event, so what ran until now is known."""
        if (from_ns := max(previous, kernels_until)) < (to_ns := min(now, until)):
            work.only_copies.add(from_ns, to_ns)
        if (from_ns := max(previous, computing_until)) < (to_ns := min(now, communication_until)):
            work.only_communication.add(from_ns, to_ns)

    for _, start_ns, dur_ns, sort, launched_ns, call_ns, thread in rows:
        work.kernels += sort != _COPY
        if start_ns is None or dur_ns is None:
            is_timed = is_timed and start_ns is dur_ns
            continue
        if until > kernels_until or communication_until > previous:
            close(start_ns)
        if first_ns is None:
            first_ns = start_ns
        elif start_ns > until:
            gaps.add(until, start_ns, launched_ns, call_ns, thread)
        previous, end_ns = start_ns, start_ns + dur_ns
        if end_ns > until:
            until = end_ns
        if sort == _COPY:
            continue
        work.kernels_ns += dur_ns
        if end_ns > kernels_until:
            work.kernels_busy_ns += dur_ns if start_ns > kernels_until else end_ns - kernels_until
            kernels_until = end_ns
        if sort == _KERNEL:
            if end_ns > computing_until:
                computing_until = end_ns
        elif end_ns > communication_until:
            work.communication_ns += end_ns - max(start_ns, communication_until)
            communication_until = end_ns
    close(NEVER)
    if is_timed and first_ns is not None:
        work.span_ns, work.idle = until - first_ns, gaps.by_cause
    return work


class _Gaps:
    """Gives a device's gaps, which come in order, to their causes. The view `idle_causes` explains the method."""

    def __init__(self, device_id: int, waits: HostWaits) -> None:
        self._device_id, self._waits = device_id, waits
        self._next_wait: dict[str, int] = {}  # by thread
        self.by_cause: defaultdict[str, Stretches] = defaultdict(Stretches)

    def add(self, from_ns: int, to_ns: int, launched_ns: int | None, call_ns: int, thread: str) -> None:
        if launched_ns is not None and launched_ns <= from_ns:
            self.by_cause["queued"].add(from_ns, to_ns)
            return
        asked_ns = to_ns if launched_ns is None or launched_ns > to_ns else launched_ns
        otherwise = "unknown" if launched_ns is None else "host"
        if asked_ns <= self._next_wait.get(thread, -NEVER):
            self.by_cause[otherwise].add(from_ns, asked_ns)
        else:
            pieces, self._next_wait[thread] = self._waits.split(self._device_id, thread, from_ns, asked_ns, otherwise)
            for cause, start_ns, end_ns in pieces:
                self.by_cause[cause].add(start_ns, end_ns)
        if (ready_ns := asked_ns + call_ns + _LAUNCHING_NS) < to_ns:
            self.by_cause["launch"].add(asked_ns, ready_ns)
            self.by_cause["queued"].add(ready_ns, to_ns)
        elif asked_ns < to_ns:
            self.by_cause["launch"].add(asked_ns, to_ns)
