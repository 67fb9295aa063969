"""One kernel's launches."""

import json
import sqlite3
from collections.abc import Collection, Sequence
from typing import NamedTuple

_LISTED = "FROM json_each(?) listed CROSS JOIN launch l ON l.id = listed.value"
_WITH_EVENTS = f"{_LISTED} CROSS JOIN event e ON e.id = l.event_id"
_DETAILS = f"""
SELECT l.id, l.n, e.start_ns, e.dur_ns, d.rank, d.name, e.stream,
       s.grid_x || ',' || s.grid_y || ',' || s.grid_z, s.block_x || ',' || s.block_y || ',' || s.block_z,
       s.registers, s.shared_bytes, op_name.name, o.shapes, p.file, p.line
{_WITH_EVENTS}
CROSS JOIN device d ON d.id = e.device_id
LEFT JOIN launch_setup s ON s.launch_id = l.id
LEFT JOIN cause c ON c.event_id = e.id
LEFT JOIN operation o ON o.id = c.operation_id
LEFT JOIN event op_event ON op_event.id = o.event_id
LEFT JOIN event_name op_name ON op_name.id = op_event.name_id
LEFT JOIN work_origin w ON w.event_id = e.id
LEFT JOIN origin g ON g.id = w.origin_id
LEFT JOIN stack k ON k.id = g.stack_id
LEFT JOIN location p ON p.id = k.location_id
ORDER BY listed.key"""


class LaunchRow(NamedTuple):
    """The sizes are there where they differ from launch to launch. `operation` launched it, from `file` and `line`."""

    launch_id: int
    n: int
    start_ns: int | None
    dur_ns: int | None
    rank: int | None
    device: str
    stream: str | None
    grid: str | None
    block: str | None
    registers: int | None
    shared_bytes: int | None
    operation: str | None
    shapes: str | None
    file: str | None
    line: int | None


def has_more_launches(connection: sqlite3.Connection, run_id: int, count: int) -> bool:
    found = connection.execute("SELECT 1 FROM launch WHERE run_id = ? LIMIT 1 OFFSET ?", (run_id, count))
    return found.fetchone() is not None


class Launches:
    """`ids` are in the order of `n`, which counts a kernel's launches from 1 over the whole run."""

    def __init__(self, connection: sqlite3.Connection, run_id: int, ids: list[int]) -> None:
        self._connection, self._run_id, self.ids = connection, run_id, ids
        self._listed = [json.dumps(ids)]

    def page(self, skipped: int, count: int, *, longest_first: bool = False) -> list[LaunchRow]:
        if not longest_first:
            return self.rows(self.ids[skipped : skipped + count])
        return self.rows(self._ids(f"{_WITH_EVENTS} ORDER BY dur_ns DESC, n LIMIT {count:d} OFFSET {skipped:d}"))

    def numbered(self, n: int) -> LaunchRow | None:
        return next(iter(self.rows(self._ids(f"{_LISTED} WHERE n = {n:d} LIMIT 1"))), None)

    def extremes(self, group: int) -> list[tuple[int, int]]:
        """The `n` and the time of the shortest and of the longest in each `group` launches in a row."""
        timed = f"{_WITH_EVENTS} WHERE dur_ns NOT NULL GROUP BY listed.key / {group:d}"
        ends = [f"SELECT n, {end}(dur_ns) {timed}" for end in (("min", "max") if group > 1 else ("max",))]
        return self._connection.execute(f"{' UNION '.join(ends)} ORDER BY 1", self._listed * len(ends)).fetchall()

    def with_counters(self, count: int, with_metrics: Collection[int]) -> list[LaunchRow]:
        """The first that have counters, or that are among the ids `with_metrics`."""
        counted = self._first("SELECT 1 FROM counter_total WHERE launch_id = l.id", count)
        return self.rows([one for one in self.ids if one in with_metrics or one in counted][:count])

    def with_waves(self, count: int) -> list[LaunchRow]:
        return self.rows(self._first(f"SELECT 1 FROM wave WHERE run_id = {self._run_id} AND launch_id = l.id", count))

    def rows(self, ids: Sequence[int]) -> list[LaunchRow]:
        return list(map(LaunchRow._make, self._connection.execute(_DETAILS, [json.dumps(list(ids))])))

    def _first(self, exists: str, count: int) -> list[int]:
        return self._ids(f"{_LISTED} WHERE EXISTS ({exists}) LIMIT {count:d}")

    def _ids(self, clauses: str) -> list[int]:
        return [launch_id for (launch_id,) in self._connection.execute(f"SELECT l.id {clauses}", self._listed)]
