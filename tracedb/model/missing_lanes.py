"""Lanes for a run that was stored without any: a small one, or one from an earlier version."""

import sqlite3
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np

from tracedb.store import schema
from tracedb.store.arrays import UNKNOWN
from tracedb.store.event_writer import Numbering
from tracedb.store.lanes import Events, LaneBuilder, PlacedTrack, first_of_each
from tracedb.store.layout import Layout
from tracedb.store.schema import ddl

_BATCH = 20_000
_EVENTS = """
SELECT e.id, coalesce(e.start_ns, :unknown), coalesce(e.dur_ns, :unknown), e.device_id, e.stream, e.category, e.name_id,
       CASE WHEN e.category = 'kernel' THEN (SELECT kernel_id FROM launch WHERE event_id = e.id) END
FROM event e WHERE e.id BETWEEN :first AND :last AND +e.run_id = :run"""
_ARROWS = """
SELECT from_event_id, to_event_id FROM flow WHERE run_id = ?1
UNION ALL
SELECT coalesce(c.call_id, o.event_id, 0), c.event_id
FROM cause c LEFT JOIN operation o ON o.id = c.operation_id WHERE c.run_id = ?1"""
_SAMPLES = """
SELECT t.id, v.at_ns, v.value FROM counter_track t JOIN counter_track_value v ON v.counter_track_id = t.id
WHERE t.run_id = ? ORDER BY t.id, v.at_ns, v.seq"""


def worked_out(connection: sqlite3.Connection, run_id: int) -> sqlite3.Connection:
    """A temporary database with the run's rows of `lane` and `lane_block`."""
    ids = "SELECT coalesce(min(id), 1), coalesce(max(id), 0) FROM {} WHERE run_id = ?"
    first, last = connection.execute(ids.format("event"), [run_id]).fetchone()
    first_marker, _ = connection.execute(ids.format("marker"), [run_id]).fetchone()
    (last_ns,) = connection.execute("SELECT coalesce(dur_ns, 0) FROM run WHERE id = ?", [run_id]).fetchone()
    markers = connection.execute(
        "SELECT name, start_ns, end_ns, rank FROM marker WHERE run_id = ? ORDER BY id", [run_id]
    )
    arrows = np.fromiter(chain.from_iterable(connection.execute(_ARROWS, [run_id])), np.int64) - first
    builder = LaneBuilder(first, first_marker, last_ns)
    new_rows = chain(
        builder.events(*_placed_events(connection, run_id, first, last), arrows[::2], arrows[1::2]),
        builder.markers(markers),
        builder.counters(zip(*batch, strict=True) for batch in _batches(connection.execute(_SAMPLES, [run_id]))),
    )
    store = sqlite3.connect("", check_same_thread=False)
    for table in (schema.timeline.lane, schema.timeline.lane_block):
        store.execute(f"CREATE TABLE {table.name} (id INTEGER PRIMARY KEY, {', '.join(list(table.columns)[1:])})")
        store.execute(ddl.create_index(table, table.indexes[0]))
    for table, row in new_rows:
        names = f"{table.name} (run_id, {', '.join(row)})"
        store.execute(f"INSERT INTO {names} VALUES (?{', ?' * len(row)})", [run_id, *row.values()])
    return store


def _placed_events(
    connection: sqlite3.Connection, run_id: int, first: int, last: int
) -> tuple[Events, list[PlacedTrack]]:
    """Depths are worked out anew, since runs of the first release have none."""
    starts, durations = np.full((2, last - first + 1), UNKNOWN)
    heads, numbers = np.zeros(len(starts), np.int32), Numbering[tuple[Any, ...]]()
    found = connection.execute(_EVENTS, {"unknown": UNKNOWN, "first": first, "last": last, "run": run_id})
    for batch in _batches(found):
        ids, own_starts, own_durations, *head = zip(*batch, strict=True)
        rows = np.array(ids) - first
        starts[rows], durations[rows] = own_starts, own_durations
        heads[rows] = list(map(numbers.__getitem__, zip(*head, strict=True)))
    tracks, kinds = Numbering[tuple[int, str | None, str]](), Numbering[tuple[Any, ...]]()
    track_of = [
        tracks[device, stream, sort if sort in ("host", "range") else "work"] for device, stream, sort, *_ in numbers
    ]
    kind_of = np.array([kinds[head[2:]] for head in numbers], np.int32)
    layout, placed = Layout(starts, durations), []
    for track, rows in zip(tracks, layout.by_track(np.array(track_of, np.int32)[heads], len(tracks)), strict=True):
        layout.place(rows, None)
        placed.append(PlacedTrack(*track, rows))
    return Events(starts, durations, layout.depth, first_of_each(kind_of[heads])), placed


def _batches(rows: sqlite3.Cursor) -> Iterator[list[Any]]:
    return iter(lambda: rows.fetchmany(_BATCH), [])
