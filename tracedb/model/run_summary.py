"""Facts about a run that need none of its events."""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from tracedb.query.result import Row

_DETAILS = ("recorder", "source", "command", "exit_status", "git_commit", "created_at", "status", "synthetic", "dur_ns")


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
