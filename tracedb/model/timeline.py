"""What the timeline says of a run as a whole, and of one event or marker."""

import json
import sqlite3
from collections.abc import Sequence
from typing import Any, NamedTuple


class Extent(NamedTuple):
    """`placed` counts the events whose start is known. The two times are 0 where there is none."""

    events: int
    placed: int
    start_ns: int
    end_ns: int


class SourceLine(NamedTuple):
    """`basis` is recorded, inferred, or function where only the function's first line is known."""

    file: str
    line: int | None
    function: str | None
    basis: str


class EventFacts(NamedTuple):
    """The operation is the event itself, or the one that asked for it. `arguments` is the text of a JSON object."""

    kind: str | None
    self_ns: int | None
    bytes: int | None
    arguments: str | None
    kernel_id: int | None
    launch: int | None
    launched_ns: int | None
    call: str | None
    operation_id: int | None
    operation: str | None
    operation_start_ns: int | None
    shapes: str | None
    dtypes: str | None


def extent(connection: sqlite3.Connection, run_id: int) -> Extent:
    rows = connection.execute(
        "SELECT count(*), count(start_ns), coalesce(min(start_ns), 0), "
        "coalesce(max(start_ns + coalesce(dur_ns, 0)), 0) FROM event WHERE run_id = ?",
        (run_id,),
    )
    return Extent._make(rows.fetchone())


def timeline_end(connection: sqlite3.Connection, run_id: int) -> int | None:
    """None where the run has neither an event with a start nor a counter track."""
    found = connection.execute(
        "SELECT dur_ns FROM run WHERE id = ?1 AND (EXISTS (SELECT 1 FROM counter_track WHERE run_id = ?1) "
        "OR EXISTS (SELECT 1 FROM event WHERE run_id = ?1 AND start_ns IS NOT NULL))",
        (run_id,),
    )
    return next((dur_ns for (dur_ns,) in found), None)


def unplaced_events(connection: sqlite3.Connection, run_id: int) -> int:
    sql = "SELECT count(*) FROM event WHERE run_id = ? AND start_ns IS NULL"
    return int(connection.execute(sql, (run_id,)).fetchone()[0])


def counter_names(connection: sqlite3.Connection, run_id: int) -> dict[int, tuple[str, int]]:
    """Each counter track's name and device."""
    rows = connection.execute("SELECT id, name, device_id FROM counter_track WHERE run_id = ?", (run_id,))
    return {track_id: (name, device_id) for track_id, name, device_id in rows}


def launches_of(connection: sqlite3.Connection, run_id: int, event_ids: Sequence[int]) -> dict[int, tuple[int, int]]:
    """The kernel and the number of those events that are launches."""
    rows = connection.execute(
        "SELECT l.event_id, l.kernel_id, l.n FROM json_each(?) j CROSS JOIN launch l ON l.event_id = j.value "
        "WHERE +l.run_id = ?",
        (json.dumps(event_ids), run_id),
    )
    return {event_id: (kernel_id, n) for event_id, kernel_id, n in rows}


def event_facts(connection: sqlite3.Connection, run_id: int, event_id: int) -> EventFacts | None:
    found = connection.execute(
        """
        SELECT n.kind, e.self_ns, e.bytes, x.arguments, l.kernel_id, l.n, c.launched_ns, call_name.name,
               o.id, op_name.name, op_event.start_ns, o.shapes, o.dtypes
        FROM event e
        JOIN event_name n ON n.id = e.name_id
        LEFT JOIN event_detail x ON x.event_id = e.id
        LEFT JOIN launch l ON l.event_id = e.id
        LEFT JOIN cause c ON c.event_id = e.id
        LEFT JOIN event call_event ON call_event.id = c.call_id
        LEFT JOIN event_name call_name ON call_name.id = call_event.name_id
        LEFT JOIN operation o ON o.id = coalesce((SELECT id FROM operation WHERE event_id = e.id), c.operation_id)
        LEFT JOIN event op_event ON op_event.id = o.event_id
        LEFT JOIN event_name op_name ON op_name.id = op_event.name_id
        WHERE e.id = ? AND e.run_id = ?
        """,
        (event_id, run_id),
    ).fetchone()
    return None if found is None else EventFacts._make(found)


def marker_arguments(connection: sqlite3.Connection, run_id: int, marker_id: int) -> str | None:
    rows = connection.execute("SELECT arguments FROM marker WHERE id = ? AND run_id = ?", (marker_id, run_id))
    return next((arguments for (arguments,) in rows), None)


def argument_pairs(connection: sqlite3.Connection, arguments: str | None) -> list[tuple[str, str]]:
    """As text, which keeps every digit of a large number."""
    sql = (
        "SELECT key, CASE WHEN type IN ('true', 'false', 'null') THEN type ELSE CAST(value AS TEXT) END FROM json_each"
    )
    return connection.execute(f"{sql}(iif(json_valid(?1), ?1, NULL))", (arguments,)).fetchall()


def source_lines(connection: sqlite3.Connection, facts: EventFacts, most: int) -> tuple[list[SourceLine], bool]:
    """The line that called the event's operation. Failing that its kernel's lines, for which the flag is set."""

    def lines(origins: str, key: Any) -> list[SourceLine]:
        rows = connection.execute(
            f"SELECT l.file, l.line, max(l.function), min(o.basis) FROM origin o JOIN stack s ON s.id = o.stack_id "
            f"JOIN location l ON l.id = s.location_id WHERE o.id IN (SELECT origin_id FROM {origins} = ?) "
            "GROUP BY 1, 2 ORDER BY 1, 2 LIMIT ?",
            (key, most),
        )
        return list(map(SourceLine._make, rows))

    if own := lines("operation_origin WHERE operation_id", facts.operation_id):
        return own, False
    return lines("kernel_origin WHERE kernel_id", facts.kernel_id), True
