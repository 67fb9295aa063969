"""A run's compilations as they are listed, and the ways between a kernel and its passes."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from tracedb.model.kernel_names import numbered_names
from tracedb.store.runs import Run

_HAS_PASSES = "EXISTS (SELECT 1 FROM pass WHERE compilation_id = c.id)"
_LISTED = f"""
    SELECT c.id, c.name, c.kernel_id, k.name, (SELECT label FROM kernel_label WHERE kernel_id = k.id AND seq = 0),
           k.options, CASE WHEN k.candidate THEN 'candidate' WHEN k.id NOT NULL THEN 'kernel'
                           WHEN c.schedule_id NOT NULL THEN iif(c.language IS NULL, 'schedule', 'graph') END,
           c.schedule_id, c.language, c.caller, c.dur_ns, {_HAS_PASSES}
    FROM compilation c LEFT JOIN kernel k ON k.id = c.kernel_id
    WHERE c.run_id = ? AND c.name = coalesce(?, c.name) ORDER BY c.kernel_id, c.id
"""


class ListedCompilation(NamedTuple):
    """`kind` says what it made: a kernel, candidate, schedule or graph. No other of its run has its `reference`."""

    id: int
    name: str
    kernel_id: int | None
    kernel: str | None
    label: str | None
    options: str | None
    kind: str | None
    schedule_id: int | None
    language: str | None
    caller: str | None
    dur_ns: int | None
    has_passes: bool
    reference: str = ""


class PassTotals(NamedTuple):
    passes: int
    rewrites: int | None
    failed: bool


class CalledKernel(NamedTuple):
    kernel_id: int
    kernel: str
    label: str | None


def listed_compilations(connection: sqlite3.Connection, run: Run, name: str | None = None) -> list[ListedCompilation]:
    """Those that have passes, in order: all, or those of one name."""
    namesakes = defaultdict(list)
    for row in connection.execute(_LISTED, (run.id, name)):
        namesakes[row[1]].append(ListedCompilation(*row))
    of_kernels = numbered_names(connection, run, name)
    return sorted(one for same in namesakes.values() for one in _told_apart(same, of_kernels) if one.has_passes)


def listed_compilation(connection: sqlite3.Connection, run: Run, compilation_id: int) -> ListedCompilation | None:
    """None where the run has no such compilation with passes."""
    named = connection.execute(f"SELECT name FROM compilation WHERE id = {compilation_id:d}").fetchone()
    namesakes = listed_compilations(connection, run, named[0]) if named else []
    return next((one for one in namesakes if one.id == compilation_id), None)


def _told_apart(namesakes: list[ListedCompilation], of_kernels: dict[int, str]) -> Iterator[ListedCompilation]:
    """NAME#N as `show` reads it. It passes over a search's candidates where another kernel has their name."""
    real = [one for one in namesakes if one.kind != "candidate"] or namesakes
    number = 0
    for one in real:
        kernels_name = of_kernels.get(one.kernel_id or 0, "") if one.kernel == one.name else ""
        number = max(number + 1, int(kernels_name.rpartition("#")[2] or 0))
        yield one._replace(reference=f"{one.name}#{number}" if kernels_name or len(real) > 1 else one.name)
    if real is not namesakes:
        for n, one in enumerate((one for one in namesakes if one.kind == "candidate"), 1):
            yield one._replace(reference=f"{one.name} (candidate {n})")


def pass_totals(connection: sqlite3.Connection, run_id: int) -> dict[int, PassTotals]:
    """By the compilation's id."""
    rows = connection.execute(
        "SELECT compilation_id, count(*), sum(rewrites), count(error) FROM pass WHERE run_id = ? GROUP BY 1", [run_id]
    )
    return {one: PassTotals(passes, rewrites, bool(errors)) for one, passes, rewrites, errors in rows}


def kernel_compilations(connection: sqlite3.Connection, run_id: int, kernel_id: int | None = None) -> dict[int, int]:
    """By the kernel's id, for one kernel or for all: the compilation whose passes `show` gives for it.

    That is the graph that it was cut from, where that is text, or else its own, or else that of its source file.
    """
    of_source = (
        "SELECT k.id, min(c.id) FROM compilation c JOIN kernel made ON made.id = c.kernel_id "
        "JOIN kernel k ON k.run_id = made.run_id AND k.source_hash = made.source_hash"
    )
    own = "SELECT k.id, min(c.id) FROM compilation c JOIN kernel k ON k.id = c.kernel_id"
    of_graph = (
        "SELECT k.id, min(c.id) FROM compilation c JOIN schedule_call s ON s.schedule_id = c.schedule_id "
        "AND c.language NOT NULL JOIN kernel k ON k.id = s.kernel_id"
    )
    chosen = f"WHERE c.run_id = :run AND {'TRUE' if kernel_id is None else 'k.id = :id'} AND {_HAS_PASSES} GROUP BY 1"
    found: dict[int, int] = {}
    for query in (of_source, own, of_graph):
        found.update(connection.execute(f"{query} {chosen}", {"run": run_id, "id": kernel_id}))
    return found


def related_compilations(connection: sqlite3.Connection, run_id: int, kernel_id: int) -> list[int]:
    """That of the first schedule to call a kernel, and then the kernel's own."""
    schedule = connection.execute(
        "SELECT c.id FROM compilation c JOIN schedule_call s ON s.schedule_id = c.schedule_id "
        f"WHERE c.run_id = ? AND s.kernel_id = ? AND {_HAS_PASSES} ORDER BY c.id LIMIT 1",
        (run_id, kernel_id),
    )
    own = connection.execute(
        f"SELECT id FROM compilation c WHERE run_id = ? AND kernel_id = ? AND {_HAS_PASSES} ORDER BY id",
        (run_id, kernel_id),
    )
    return [one for (one,) in (*schedule, *own)]


def kernels_of_schedule(connection: sqlite3.Connection, schedule_id: int) -> list[CalledKernel]:
    """Each once, in the order of their first calls."""
    rows = connection.execute(
        "SELECT k.id, k.name, (SELECT label FROM kernel_label WHERE kernel_id = k.id AND seq = 0) "
        "FROM schedule_call s JOIN kernel k ON k.id = s.kernel_id WHERE s.schedule_id = ? "
        "GROUP BY k.id ORDER BY min(s.seq)",
        [schedule_id],
    )
    return list(map(CalledKernel._make, rows))
