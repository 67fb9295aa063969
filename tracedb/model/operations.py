"""A framework's operations: finding them among millions, and the saved views' rows for a few."""

import sqlite3
from collections.abc import Iterable, Mapping
from contextlib import closing
from typing import NamedTuple

from tracedb.query.intervals import Interval
from tracedb.query.narrowing import commas
from tracedb.query.result import Result
from tracedb.query.sqlite_engine import SQLiteEngine

_IN_RUN = "FROM main.event e CROSS JOIN main.operation o WHERE o.event_id = e.id AND e.run_id = :run"


class Surroundings(NamedTuple):
    """Operations' ids. `callers` has the outermost first, and `nested` each one's depth below this one, from 1."""

    previous: int | None
    next: int | None
    callers: list[int]
    nested: dict[int, int]


def of_operations(engine: SQLiteEngine, view: str, run_id: int, operation_ids: Iterable[int]) -> Result:
    """A view's rows for many operations at once, in the view's own order. Those of other runs have none."""
    ids, of_run = commas(operation_ids), f"run_id = {run_id:d}"
    narrowed = {
        "operation": f"id IN ({ids}) AND +{of_run}",
        "cause": f"{of_run} AND operation_id IN ({ids})",
        "memory_space": of_run,
    }
    return _narrowed_rows(engine, view, narrowed)


def of_ids(engine: SQLiteEngine, view: str, table: str, ids: Iterable[int]) -> Result:
    """A view's rows, as if one of its tables had only these rows."""
    return _narrowed_rows(engine, view, {table: f"id IN ({commas(ids)})"})


def count_operations(connection: sqlite3.Connection, run_id: int) -> int:
    return int(connection.execute("SELECT count(*) FROM main.operation WHERE run_id = ?", (run_id,)).fetchone()[0])


def in_order(
    connection: sqlite3.Connection, run_id: int, skipped: int, most: int, within: Interval | None = None
) -> list[int]:
    """The ids, in the order of the view `operations`, without reading the later ones."""
    rows = connection.execute(
        f"SELECT o.id {_IN_RUN} AND {within.condition() if within else 'TRUE'} "
        "ORDER BY e.start_ns NULLS LAST, o.id LIMIT :most OFFSET :skipped",
        {"run": run_id, "most": most, "skipped": skipped},
    )
    return [one for (one,) in rows]


def ids_around(connection: sqlite3.Connection, run_id: int, operation_id: int, most: int) -> list[int]:
    """Those that were stored just before it, itself, and those just after."""
    sql = "SELECT id FROM main.operation WHERE run_id = ? AND id {} ? ORDER BY id {} LIMIT ?"
    earlier = connection.execute(sql.format("<", "DESC"), (run_id, operation_id, most))
    later = connection.execute(sql.format(">=", "ASC"), (run_id, operation_id, most))
    return sorted(sorted((one for (one,) in (*earlier, *later)), key=lambda one: abs(one - operation_id))[:most])


def numbered(connection: sqlite3.Connection, run_id: int, number: int, rank: int | None) -> int | None:
    """Without a rank, that of the first."""
    found = connection.execute(
        "SELECT min(o.id) FROM main.operation o CROSS JOIN main.event e CROSS JOIN main.device d "
        "WHERE o.run_id = ?1 AND o.number = ?2 AND e.id = o.event_id AND d.id = e.device_id "
        "AND (?3 IS NULL OR coalesce(d.rank, 0) = ?3)",
        (run_id, number, rank),
    )
    return found.fetchone()[0] or None


def first_failed(connection: sqlite3.Connection, run_id: int) -> int | None:
    found = connection.execute("SELECT min(id) FROM main.operation WHERE run_id = ? AND error NOT NULL", (run_id,))
    return found.fetchone()[0] or None


def surroundings(
    connection: sqlite3.Connection, run_id: int, operation_id: int, most_nested: int, most_earlier: int
) -> Surroundings | None:
    """None where the run has no such operation. A caller that began over `most_earlier` events before is missed."""
    found = connection.execute(
        "SELECT track_id, depth, start_ns, dur_ns FROM main.operation o JOIN main.event e ON e.id = o.event_id "
        "WHERE o.id = ? AND o.run_id = ?",
        (operation_id, run_id),
    ).fetchone()
    if found is None:
        return None
    track, depth, start_ns, dur_ns = found
    own = {"run": run_id, "id": operation_id, "track": track, "depth": depth, "start": start_ns, "dur": dur_ns}

    def neighbour(sign: str, order: str) -> int | None:
        sql = f"SELECT id FROM main.operation WHERE run_id = :run AND id {sign} :id ORDER BY id {order}"
        if start_ns is not None:
            sql = (
                f"SELECT o.id {_IN_RUN} AND e.start_ns {sign}= :start AND (e.start_ns, o.id) {sign} (:start, :id) "
                f"ORDER BY e.start_ns {order}, o.id {order}"
            )
        return next((one for (one,) in connection.execute(f"{sql} LIMIT 1", own)), None)

    # No index finds the spans around a moment, so they are looked for among the latest that began before it.
    around: dict[int, int | None] = {}
    earlier = connection.execute(
        "SELECT e.depth, CASE WHEN e.start_ns + e.dur_ns >= :start + :dur THEN "
        "(SELECT id FROM main.operation WHERE event_id = e.id) END "
        "FROM (SELECT id, track_id, depth, start_ns, dur_ns FROM main.event WHERE run_id = :run AND start_ns <= :start "
        "ORDER BY start_ns DESC LIMIT :most) e WHERE e.track_id = :track AND e.depth < :depth",
        own | {"most": most_earlier if depth else 0},
    )
    with closing(earlier):
        for level, caller in earlier:
            around.setdefault(level, caller)
            if len(around) == depth:
                break
    callers = [caller for _, caller in sorted(around.items()) if caller]
    inside = connection.execute(
        f"SELECT o.id, e.depth - :depth {_IN_RUN} AND e.start_ns BETWEEN :start AND :start + :dur "
        "AND +e.track_id = :track AND +e.depth > :depth AND e.start_ns + e.dur_ns <= :start + :dur "
        "ORDER BY e.start_ns, e.depth LIMIT :most",
        own | {"most": most_nested},
    )
    return Surroundings(neighbour("<", "DESC"), neighbour(">", "ASC"), callers, dict(inside))


def _narrowed_rows(engine: SQLiteEngine, view: str, narrowed: Mapping[str, str]) -> Result:
    with engine.views(engine.catalogue.needed_by([view]), narrowed):
        return engine.select(f"SELECT * FROM {view} ORDER BY {engine.catalogue.views[view].tags['order']}")
