"""Single facts about a run, read more cheaply than through the views that have them."""

import sqlite3
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

from tracedb.query.result import Row

_DETAILS = ("recorder", "source", "command", "exit_status", "git_commit", "created_at", "status", "dur_ns")


class Marker(NamedTuple):
    id: int
    name: str
    start_ns: int
    end_ns: int | None
    rank: int | None


def run_details(connection: sqlite3.Connection, run_id: int) -> Row:
    """The columns of the view `runs` that take no counting."""
    row = connection.execute(f"SELECT {', '.join(_DETAILS)} FROM main.run WHERE id = ?", (run_id,)).fetchone()
    return dict(zip(_DETAILS, row, strict=True))


def markers_of(connection: sqlite3.Connection, run_id: int) -> Iterator[Marker]:
    """In order."""
    sql = "SELECT id, name, start_ns, end_ns, rank FROM main.marker WHERE run_id = ? ORDER BY start_ns, id"
    return map(Marker._make, connection.execute(sql, (run_id,)))


def all_events(connection: sqlite3.Connection, run_id: int) -> str:
    """A condition for a run's events, which reads them as they are stored: three times as fast as through the index.

    A run is written at once, so its ids follow each other, and their ends can be found by halving.
    """

    def is_own(event_id: int) -> bool:
        found = connection.execute("SELECT run_id FROM main.event WHERE id = ?", (event_id,)).fetchone()
        return bool(found == (run_id,))

    one, last = connection.execute(
        "SELECT (SELECT id FROM main.event WHERE run_id = ? LIMIT 1), (SELECT max(id) FROM main.event)", (run_id,)
    ).fetchone()
    if one is None:
        return "FALSE"
    first = bisect_left(range(one), True, key=is_own)
    return f"id >= {first} AND id < {bisect_left(range(last + 1), True, one, key=lambda n: not is_own(n))}"


def rank_span_ns(connection: sqlite3.Connection, run_id: int, rank: int | None) -> int | None:
    """What the view `time_spans` has for the devices of one rank, in a fraction of the time that all ranks take."""
    if rank is not None:
        (span_ns,) = connection.execute(
            "SELECT max(start_ns + coalesce(dur_ns, 0)) - min(start_ns) FROM main.event "
            f"WHERE {all_events(connection, run_id)} "
            "AND device_id IN (SELECT id FROM main.device WHERE run_id = ? AND rank = ?)",
            (run_id, rank),
        ).fetchone()
        if span_ns is not None:
            return int(span_ns)
    whole_ns: int | None = run_details(connection, run_id)["dur_ns"]
    return whole_ns


def has_scratch(connection: sqlite3.Connection, run_id: int) -> bool:
    """Whether any kernel or launch is known to use scratch memory, or has its spills counted."""
    (found,) = connection.execute(
        "SELECT EXISTS (SELECT 1 FROM main.kernel k WHERE run_id = ?1 AND (scratch_bytes > 0 "
        "OR EXISTS (SELECT 1 FROM main.kernel_spill WHERE kernel_id = k.id))) "
        "OR EXISTS (SELECT 1 FROM main.launch l CROSS JOIN main.launch_setup s "
        "WHERE l.run_id = ?1 AND s.launch_id = l.id AND s.scratch_bytes > 0)",
        (run_id,),
    ).fetchone()
    return bool(found)
