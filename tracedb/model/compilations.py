"""A run's compilations as they are listed, and the ways between a kernel and its passes."""

import sqlite3
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from tracedb.model.kernel_names import numbered_names
from tracedb.store.runs import Run

_HAS_PASSES = "EXISTS (SELECT 1 FROM pass WHERE compilation_id = c.id)"
_OF_KERNELS = f"FROM compilation c JOIN kernel k ON k.id = c.kernel_id WHERE c.run_id = ? AND {_HAS_PASSES}"
_FIRST_SCHEDULES = f"""
    SELECT s.kernel_id, min(c.id) FROM compilation c JOIN schedule_call s ON s.schedule_id = c.schedule_id
    WHERE c.run_id = ? AND s.kernel_id NOT NULL AND {_HAS_PASSES}
"""
_LISTED = f"""
    SELECT c.id, c.name, c.kernel_id, k.name, (SELECT label FROM kernel_label WHERE kernel_id = k.id AND seq = 0),
           k.options, CASE WHEN k.candidate THEN 'candidate' WHEN k.id NOT NULL THEN 'kernel'
                           WHEN c.schedule_id NOT NULL THEN iif(c.language IS NULL, 'schedule', 'graph') END,
           c.schedule_id, c.language, c.caller, c.dur_ns, {_HAS_PASSES}
    FROM compilation c LEFT JOIN kernel k ON k.id = c.kernel_id
    WHERE c.run_id = ? ORDER BY c.kernel_id, c.id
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


def listed_compilations(connection: sqlite3.Connection, run: Run) -> list[ListedCompilation]:
    """Those that have passes, in order."""
    namesakes = defaultdict(list)
    for row in connection.execute(_LISTED, [run.id]):
        namesakes[row[1]].append(ListedCompilation(*row))
    of_kernels = numbered_names(connection, run)
    return sorted(one for same in namesakes.values() for one in _told_apart(same, of_kernels) if one.has_passes)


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


def kernel_compilations(connection: sqlite3.Connection, run_id: int) -> dict[int, int]:
    """By the kernel's id, the compilation whose passes `show` gives for it.

    That is the graph that it was cut from, where that is text, or else its own, or else that of its source file.
    """
    by_source = dict(connection.execute(f"SELECT k.source_hash, min(c.id) {_OF_KERNELS} GROUP BY 1", [run_id]))
    sources = connection.execute("SELECT id, source_hash FROM kernel WHERE run_id = ?", [run_id])
    found = {kernel_id: by_source[source] for kernel_id, source in sources if source and source in by_source}
    found.update(connection.execute(f"SELECT k.id, min(c.id) {_OF_KERNELS} GROUP BY 1", [run_id]))
    found.update(connection.execute(f"{_FIRST_SCHEDULES} AND c.language NOT NULL GROUP BY 1", [run_id]))
    return found


def related_compilations(connection: sqlite3.Connection, run_id: int) -> dict[int, list[int]]:
    """By the kernel's id: that of the first schedule to call it, and then its own."""
    found: dict[int, list[int]] = {}
    for query in (f"{_FIRST_SCHEDULES} GROUP BY 1", f"SELECT k.id, c.id {_OF_KERNELS} ORDER BY 2"):
        for kernel_id, compilation_id in connection.execute(query, [run_id]):
            found.setdefault(kernel_id, []).append(compilation_id)
    return found


def kernels_of_schedule(connection: sqlite3.Connection, schedule_id: int) -> list[CalledKernel]:
    """Each once, in the order of their first calls."""
    rows = connection.execute(
        "SELECT k.id, k.name, (SELECT label FROM kernel_label WHERE kernel_id = k.id AND seq = 0) "
        "FROM schedule_call s JOIN kernel k ON k.id = s.kernel_id WHERE s.schedule_id = ? "
        "GROUP BY k.id ORDER BY min(s.seq)",
        [schedule_id],
    )
    return list(map(CalledKernel._make, rows))
