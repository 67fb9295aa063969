"""Compilations, their passes and rewrites, and the schedules that called their kernels."""

import sqlite3
from dataclasses import dataclass, field
from typing import NamedTuple

from tracedb.query.intervals import Interval
from tracedb.store.runs import Run

# The name under which recorders store the text that a compiler was given, where that is not yet IR.
SOURCE_PASS = "(source)"
_COMPILATION = (
    "SELECT c.id, c.name, c.kernel_id, c.schedule_id, c.stack_hash, c.language, c.dialect, c.caller FROM compilation c"
)


class Compilation(NamedTuple):
    """`language` is that of its texts, and `dialect` that of its graphs. `caller` is the user's line that ran it."""

    run: Run
    id: int
    name: str
    kernel_id: int | None
    schedule_id: int | None
    stack_hash: str | None
    language: str | None
    dialect: str | None = None
    caller: str | None = None


@dataclass(eq=False, slots=True)
class Pass:
    """A row of the pass table. `label` is the name, with #2 on its second use where it is used more than once."""

    id: int
    seq: int
    depth: int
    name: str
    changed: int | None
    rewrites: int | None
    dur_ns: int | None
    afterwards: int
    aside: int
    input_id: int | None
    traversal: str | None
    unit: str | None
    input_hash: str | None
    output_hash: str | None
    stale: int
    added: int | None
    removed: int | None
    error: str | None
    options: str | None
    label: str = ""
    nested: list["Pass"] = field(default_factory=list)

    @property
    def wraps(self) -> bool:
        """Whether it only calls other passes."""
        return "wraps" in (self.traversal or "")


class RuleMatch(NamedTuple):
    """A rewrite of a pass. The ids of its nodes are None where the recorder gave none."""

    seq: int
    rule: str
    rule_text: str | None
    dur_ns: int | None
    before: int | None
    after: int | None
    rule_id: int


class CallingFrame(NamedTuple):
    """`place` is FILE:LINE."""

    place: str
    function: str
    code: str


class ScheduleCalls(NamedTuple):
    name: str
    kernel_ids: list[int]


def compilations(connection: sqlite3.Connection, run: Run) -> list[Compilation]:
    rows = connection.execute(f"{_COMPILATION} WHERE run_id = ? ORDER BY id", [run.id])
    return [Compilation(run, *row) for row in rows]


def compilation_by_id(connection: sqlite3.Connection, run: Run, compilation_id: int) -> Compilation:
    return Compilation(run, *connection.execute(f"{_COMPILATION} WHERE id = ?", [compilation_id]).fetchone())


def first_compilation(connection: sqlite3.Connection, run: Run, kernel_id: int) -> Compilation | None:
    row = connection.execute(
        f"{_COMPILATION} WHERE run_id = ? AND kernel_id = ? ORDER BY id LIMIT 1", (run.id, kernel_id)
    ).fetchone()
    return Compilation(run, *row) if row else None


def first_schedule(connection: sqlite3.Connection, run: Run, kernel_id: int) -> Compilation | None:
    """The compilation of the first schedule to call the kernel. Later ones come from a cache."""
    row = connection.execute(
        f"{_COMPILATION} JOIN schedule_call s ON s.schedule_id = c.schedule_id "
        "WHERE c.run_id = ? AND s.kernel_id = ? ORDER BY c.id LIMIT 1",
        (run.id, kernel_id),
    ).fetchone()
    return Compilation(run, *row) if row else None


def compiled_with_graph(connection: sqlite3.Connection, run: Run, kernel_id: int) -> Compilation | None:
    """The compilation of the whole graph that the kernel was cut from, where that graph's IR is text."""
    schedule = first_schedule(connection, run, kernel_id)
    return schedule if schedule and schedule.language else None


def ir_is_text(connection: sqlite3.Connection, compilation: Compilation) -> bool:
    has_text = "SELECT 1 FROM pass WHERE compilation_id = ? AND coalesce(input_hash, output_hash) IS NOT NULL"
    return bool(compilation.language or connection.execute(has_text, [compilation.id]).fetchone())


def passes_of(connection: sqlite3.Connection, compilation_id: int) -> list[Pass]:
    columns = ", ".join(Pass.__slots__[:-2])
    rows = connection.execute(f"SELECT {columns} FROM pass WHERE compilation_id = ? ORDER BY seq", [compilation_id])
    return [Pass(*row) for row in rows]


def matches_of(connection: sqlite3.Connection, pass_id: int) -> list[RuleMatch]:
    rows = connection.execute(
        "SELECT seq, name, text, dur_ns, before_id, after_id, rule_id FROM rewrite JOIN rule ON id = rule_id "
        "WHERE pass_id = ? ORDER BY seq",
        [pass_id],
    )
    return list(map(RuleMatch._make, rows))


def rewritten_nodes(connection: sqlite3.Connection, pass_id: int) -> list[tuple[int | None, int | None]]:
    """The ids of the node that each rewrite matched, and of what replaced it."""
    query = "SELECT before_id, after_id FROM rewrite WHERE pass_id = ? ORDER BY seq"
    return connection.execute(query, [pass_id]).fetchall()


def stored_text(connection: sqlite3.Connection, digest: str | None) -> str | None:
    row = connection.execute("SELECT text FROM content WHERE hash = ?", [digest]).fetchone()
    return row[0] if row else None


def stack_of(connection: sqlite3.Connection, compilation: Compilation) -> list[CallingFrame]:
    """The frames that led to the compilation, innermost first."""
    lines = (stored_text(connection, compilation.stack_hash) or "").split("\n")
    return [CallingFrame(*[*line.split("\t", 2), "", ""][:3]) for line in lines if line]


def programs_compilations(within: Interval | None) -> str:
    """A subquery for the ids of a run's compilations, but for those of a search's candidates. It takes the run's id."""
    return (
        f"SELECT id FROM compilation c WHERE run_id = ? AND {within.condition() if within else 'TRUE'} "
        "AND NOT EXISTS (SELECT 1 FROM kernel WHERE id = c.kernel_id AND candidate)"
    )


def pass_times(connection: sqlite3.Connection, run_id: int, within: Interval | None) -> list[tuple[str, int]] | None:
    """The name and self time of each timed pass, in order. None where the run timed no pass at all.

    Where a compiler's time is split into phases, passes are a small part of it, and the phases stand in for them.
    """
    phases = "SELECT name, self_ns FROM compile_phase WHERE compilation_id IN ({}) ORDER BY compilation_id, name"
    if connection.execute(phases.format(programs_compilations(None)), [run_id]).fetchone():
        return connection.execute(phases.format(programs_compilations(within)), [run_id]).fetchall()
    timed = connection.execute(
        "SELECT name, self_ns FROM pass WHERE self_ns IS NOT NULL "
        f"AND compilation_id IN ({programs_compilations(within)}) ORDER BY id",
        [run_id],
    ).fetchall()
    any_timed = "SELECT 1 FROM pass WHERE run_id = ? AND self_ns IS NOT NULL LIMIT 1"
    return timed if timed or connection.execute(any_timed, [run_id]).fetchone() else None


def schedule_calls(connection: sqlite3.Connection, run_id: int, within: Interval | None) -> list[ScheduleCalls]:
    """Each schedule that called a kernel, in order."""
    schedules: dict[int, ScheduleCalls] = {}
    for schedule_id, name, kernel_id in connection.execute(
        "SELECT id, name, kernel_id FROM schedule JOIN schedule_call ON schedule_id = id "
        f"WHERE run_id = ? AND kernel_id IS NOT NULL AND {within.condition() if within else 'TRUE'} ORDER BY id, seq",
        [run_id],
    ):
        schedules.setdefault(schedule_id, ScheduleCalls(name, [])).kernel_ids.append(kernel_id)
    return list(schedules.values())


def called_kernels(connection: sqlite3.Connection, schedule: Compilation) -> list[int]:
    query = "SELECT kernel_id FROM schedule_call WHERE schedule_id = ? AND kernel_id IS NOT NULL ORDER BY seq"
    return [kernel_id for (kernel_id,) in connection.execute(query, [schedule.schedule_id])]


def first_with_these_calls(connection: sqlite3.Connection, schedule: Compilation) -> Compilation:
    """A schedule that repeats an earlier one comes from a cache, and only the earlier one has the passes."""
    if not (calls := called_kernels(connection, schedule)):
        return schedule
    rows = connection.execute(
        f"{_COMPILATION} WHERE run_id = ? AND id < ? "
        "AND schedule_id IN (SELECT schedule_id FROM schedule_call WHERE kernel_id = ?) ORDER BY id",
        (schedule.run.id, schedule.id, calls[0]),
    )
    earlier = (Compilation(schedule.run, *row) for row in rows.fetchall())
    return next((one for one in earlier if called_kernels(connection, one) == calls), schedule)
