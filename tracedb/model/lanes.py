"""Reading a window of a run's timeline, lane by lane, at any resolution."""

import json
import sqlite3
import weakref
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

import numpy as np

from tracedb.store import blocks
from tracedb.store.blocks import Arrows, Samples, Spans

OF_EVENTS = ("work", "range", "host")
OF_MARKERS = ("intervals", "points")

_MOST_LEVELS = 32


class Lane(NamedTuple):
    """`number` is its position among the run's lanes, by which arrows and pages know it."""

    number: int
    id: int
    holds: str
    device_id: int | None
    stream: str | None
    rank: int | None
    counter_track_id: int | None
    depth: int
    spans: int
    levels: int
    first_event_id: int | None
    first_marker_id: int | None


class Kind(NamedTuple):
    name: str
    category: str
    kernel_id: int | None = None
    name_id: int | None = None


class Window(NamedTuple):
    """`items` is None where the window is empty. `arrows` is None where the lane was too dense to read them."""

    items: Any
    arrows: list[tuple[int, int, int, int]] | None


_NO_KIND = Kind("?", "unknown")


class RunLanes:
    """A run that was stored without lanes gets them here, in a temporary database, at the cost of reading it once."""

    def __init__(self, connection: sqlite3.Connection, run_id: int) -> None:
        self._connection, self._run_id, self._store = connection, run_id, connection
        if not connection.execute("SELECT 1 FROM lane WHERE run_id = ?", [run_id]).fetchone():
            from tracedb.model.missing_lanes import worked_out

            self._store = worked_out(connection, run_id)
            weakref.finalize(self, self._store.close)
        rows = self._store.execute(
            f"SELECT {', '.join(Lane._fields[1:])} FROM lane WHERE run_id = ? ORDER BY id", [run_id]
        )
        self.lanes = [Lane(number, *row) for number, row in enumerate(rows)]
        self._kinds: dict[bool, dict[int, Kind]] = {False: {}, True: {}}

    def window(self, lane: Lane, start_ns: int, end_ns: int, resolution_ns: int = 0, *, arrows: int = 0) -> Window:
        """The spans that overlap an interval, and up to so many of their `arrows`.

        An arrow is the lane and the start of the span that it leaves, and then of the one that it reaches.
        """
        parts = []
        sort: Any = Samples if lane.holds == "samples" else Spans
        found: list[tuple[int, int, int, int]] | None = []
        for block_id, level, first_ns in self._blocks(lane, start_ns, end_ns, resolution_ns):
            data, ends = self._store.execute(
                "SELECT items, iif(?, arrows, NULL) FROM lane_block WHERE id = ?", [bool(arrows), block_id]
            ).fetchone()
            items = blocks.decoded(sort, data, first_ns)
            inside = (items.start < end_ns) & ((blocks.ends_of(items) > start_ns) | (items.start >= start_ns))
            if inside.any():
                parts.append(items if inside.all() else blocks.taken(items, inside))
                if level and lane.holds in OF_EVENTS:
                    found = None
                elif ends and found is not None:
                    own = blocks.decoded(Arrows, ends, first_ns)
                    own = blocks.taken(own, inside.take(own.position, mode="clip"))
                    found = found + _listed(own, lane, items) if len(found) + len(own.start) <= arrows else None
        return Window(blocks.coarsened(blocks.joined(parts), resolution_ns) if parts else None, found)

    def kinds(self, lane: Lane, wanted: Iterable[int]) -> dict[int, Kind]:
        """What the values of `Spans.kind` stand for in a lane."""
        of_markers, wanted = lane.holds in OF_MARKERS, list(wanted)
        known = self._kinds[of_markers]
        if missing := [kind for kind in wanted if kind not in known]:
            sql = (
                "SELECT j.value, m.name, 'marker' FROM json_each(?1) j "
                "CROSS JOIN marker m ON m.id = ?2 + j.value AND m.run_id = ?3"
                if of_markers
                else "SELECT j.value, n.name, e.category, iif(e.category = 'kernel', l.kernel_id, NULL), n.id "
                "FROM json_each(?1) j CROSS JOIN event e ON e.id = ?2 + j.value AND e.run_id = ?3 "
                "JOIN event_name n ON n.id = e.name_id LEFT JOIN launch l ON l.event_id = e.id"
            )
            first = lane.first_marker_id if of_markers else lane.first_event_id
            rows = self._connection.execute(sql, [json.dumps(missing), first, self._run_id])
            known |= {kind: Kind(*about) for kind, *about in rows}
        return {kind: known.get(kind, _NO_KIND) for kind in wanted}

    def leaf_starts(self, lane: Lane, start_ns: int, end_ns: int) -> list[int]:
        """Moments between which the lane has `LEAF_SPANS` spans."""
        return [first_ns for *_, first_ns in self._blocks(lane, start_ns, end_ns, 0) if first_ns > start_ns]

    def value_range(self, lane: Lane) -> tuple[float, float]:
        """A counter's least and greatest value."""
        samples = self.window(lane, -(2**63), 2**63 - 1, 2**62).items
        return (0, 0) if samples is None else (float(samples.low.min()), float(samples.high.max()))

    def _blocks(self, lane: Lane, start_ns: int, end_ns: int, resolution_ns: int) -> Iterator[tuple[int, int, int]]:
        """In order, the id, level and start of the coarsest blocks that are fine enough."""

        def below(level: int, first_seq: int) -> Iterator[tuple[int, int, int]]:
            rows = self._store.execute(
                "SELECT id, seq, start_ns, resolution_ns FROM lane_block WHERE run_id = ? AND lane_id = ? "
                "AND level = ? AND seq BETWEEN ? AND ? AND start_ns < ? AND end_ns >= ? ORDER BY seq",
                [self._run_id, lane.id, level, first_seq, first_seq + blocks.FAN_OUT - 1, end_ns, start_ns],
            )
            for block_id, seq, first_ns, own_ns in rows.fetchall():
                if level == 0 or own_ns <= resolution_ns:
                    yield block_id, level, first_ns
                else:
                    yield from below(level - 1, seq * blocks.FAN_OUT)

        return below(min(max(lane.levels, 1), _MOST_LEVELS) - 1, 0)


def _listed(arrows: Arrows, lane: Lane, spans: Spans) -> list[tuple[int, int, int, int]]:
    own = np.stack([np.full(len(arrows.start), lane.number), spans.start.take(arrows.position, mode="clip")])
    other = np.stack([arrows.lane, arrows.start])
    both = np.where(arrows.outgoing, np.concatenate([own, other]), np.concatenate([other, own]))
    return list(zip(*both.tolist(), strict=True))
