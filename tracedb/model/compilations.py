"""A run's compilations as they are listed, and the ways between a kernel and its passes."""

import sqlite3
from typing import NamedTuple

_HAS_PASSES = "EXISTS (SELECT 1 FROM pass WHERE compilation_id = c.id)"
# Namesakes are numbered as `show` numbers them: by kernel, with a search's candidates last.
_LISTED = f"""
    SELECT c.id, c.name, row_number() OVER (PARTITION BY c.name ORDER BY coalesce(k.candidate, 0), c.kernel_id, c.id),
           c.kernel_id, k.name, (SELECT label FROM kernel_label WHERE kernel_id = k.id AND seq = 0), k.options,
           CASE WHEN k.candidate THEN 'candidate' WHEN k.id NOT NULL THEN 'kernel'
                WHEN c.schedule_id NOT NULL THEN iif(c.language IS NULL, 'schedule', 'graph') END,
           c.schedule_id, c.language, c.caller, c.dur_ns
    FROM compilation c LEFT JOIN kernel k ON k.id = c.kernel_id
    WHERE c.run_id = :run AND {_HAS_PASSES} AND ({{}}) ORDER BY c.id
"""


class ListedCompilation(NamedTuple):
    """`nth` counts those of the same name, from 1. `kind` says what it made: kernel, candidate, schedule or graph."""

    id: int
    name: str
    nth: int
    kernel_id: int | None
    kernel: str | None
    label: str | None
    options: str | None
    kind: str | None
    schedule_id: int | None
    language: str | None
    caller: str | None
    dur_ns: int | None

    @property
    def reference(self) -> str:
        return self.name if self.nth == 1 else f"{self.name}#{self.nth}"


class PassTotals(NamedTuple):
    passes: int
    rewrites: int | None
    failed: bool


class CalledKernel(NamedTuple):
    kernel_id: int
    kernel: str
    label: str | None


def listed_compilations(connection: sqlite3.Connection, run_id: int) -> list[ListedCompilation]:
    """Those that have passes, in order."""
    return list(map(ListedCompilation._make, connection.execute(_LISTED.format("TRUE"), {"run": run_id})))


def listed_compilation(connection: sqlite3.Connection, run_id: int, compilation_id: int) -> ListedCompilation | None:
    """None where the run has no such compilation with passes."""
    namesakes = _LISTED.format("c.name = (SELECT name FROM compilation WHERE id = :id)")
    rows = connection.execute(namesakes, {"run": run_id, "id": compilation_id}).fetchall()
    return next((ListedCompilation._make(row) for row in rows if row[0] == compilation_id), None)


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


def is_kernel_of(connection: sqlite3.Connection, run_id: int, kernel_id: int) -> bool:
    query = "SELECT 1 FROM kernel WHERE id = ? AND run_id = ?"
    return connection.execute(query, (kernel_id, run_id)).fetchone() is not None
