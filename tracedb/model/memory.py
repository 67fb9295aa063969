"""A run's buffers: how much was in use at each moment, and where each lay."""

import sqlite3
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

OUT_OF_MEMORY = "out of memory"  # the marker that recorders set where an allocation failed


class Usage(NamedTuple):
    """One memory space of one device. `levels` has the time of each change and the bytes in use after it.

    It is None where a buffer's size is unknown, or where the source counts operations and not time.
    `has_times` is False where no buffer says when it was allocated or freed.
    """

    device_id: int
    space: str
    levels: list[tuple[int, int]] | None
    has_times: bool


class PlacedBuffer(NamedTuple):
    """A buffer with an address, and the first tensor that it held. Step 0 is before an operation."""

    address: int
    per_bank_bytes: int
    kind: str | None
    alloc_operation_id: int
    free_operation_id: int | None
    free_step: int | None
    tensor: int | None
    shape: str | None


class Pool(NamedTuple):
    """One memory space of one device. `is_known` and `has_times` are as for `Usage`."""

    device_id: int
    space: str
    is_known: bool
    has_times: bool
    last_ns: int


class Level(NamedTuple):
    """Of each bank of a space: after an operation, and at most while it ran."""

    operation_id: int
    number: int | None
    name: str
    per_bank_bytes: int | None
    inside_per_bank_bytes: int | None


def pools(connection: sqlite3.Connection, run_id: int) -> list[Pool]:
    rows = connection.execute(
        "SELECT device_id, space, min(bytes NOT NULL AND (alloc_ns NOT NULL OR alloc_operation_id IS NULL)), "
        "max(coalesce(alloc_ns, free_ns) NOT NULL), max(coalesce(free_ns, alloc_ns, 0)) FROM allocation "
        "WHERE run_id = ? GROUP BY device_id, space ORDER BY device_id, space",
        (run_id,),
    )
    return [Pool(device_id, space, bool(known), bool(timed), last) for device_id, space, known, timed, last in rows]


def levels_over_time(connection: sqlite3.Connection, run_id: int, pool: Pool) -> Iterator[tuple[int, int]]:
    """The time of each change, and the bytes in use after it. Buffers without a time of allocation come first, at 0."""
    own = "FROM allocation WHERE run_id = ?1 AND device_id = ?2 AND space = ?3"
    changes = connection.execute(
        f"SELECT alloc_ns, bytes {own} UNION ALL SELECT free_ns, -bytes {own} AND free_ns NOT NULL ORDER BY 1",
        (run_id, pool.device_id, pool.space),
    )
    used = 0
    for at_ns, together in groupby(changes, itemgetter(0)):
        used += sum(size for _, size in together)
        yield at_ns or 0, used


def usage_over_time(connection: sqlite3.Connection, run_id: int) -> Iterator[Usage]:
    """A buffer without a time of allocation counts from the start of the run."""
    for pool in pools(connection, run_id):
        levels = sorted(dict(levels_over_time(connection, run_id, pool)).items()) if pool.is_known else None
        yield Usage(pool.device_id, pool.space, levels, pool.has_times)


def levels_over_operations(
    connection: sqlite3.Connection, run_id: int, space_id: int, skipped: int, most: int
) -> list[Level]:
    rows = connection.execute(
        "SELECT o.id, o.number, n.name, l.per_bank_bytes, l.inside_per_bank_bytes FROM operation o "
        "CROSS JOIN memory_level l JOIN event e ON e.id = o.event_id JOIN event_name n ON n.id = e.name_id "
        "WHERE o.run_id = ? AND l.operation_id = o.id AND l.space_id = ? ORDER BY o.id LIMIT ? OFFSET ?",
        (run_id, space_id, most, skipped),
    )
    return list(map(Level._make, rows))


def placed_buffers(
    connection: sqlite3.Connection, run_id: int, device_id: int, space: str, operation_ids: tuple[int, int], most: int
) -> list[PlacedBuffer]:
    """Those that existed at some time from one operation to another, the largest first."""
    rows = connection.execute(
        "SELECT a.address, a.per_bank_bytes, a.kind, a.alloc_operation_id, a.free_operation_id, a.free_step, t.number, "
        "t.shape FROM allocation a "
        "LEFT JOIN tensor t ON t.id = (SELECT min(tensor_id) FROM allocation_tensor WHERE allocation_id = a.id) "
        "WHERE a.run_id = ? AND a.device_id = ? AND a.space = ? AND a.address + a.per_bank_bytes IS NOT NULL "
        "AND coalesce(a.free_operation_id >= ?, TRUE) AND a.alloc_operation_id <= ? "
        "ORDER BY a.per_bank_bytes DESC, a.id LIMIT ?",
        (run_id, device_id, space, *operation_ids, most),
    )
    return list(map(PlacedBuffer._make, rows))
