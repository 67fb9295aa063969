"""A kernel's code, and what its launches needed."""

import sqlite3
from collections.abc import Iterator
from typing import NamedTuple

from tracedb.query.intervals import Interval


class KernelCode(NamedTuple):
    symbol: str
    options: str | None
    source: str | None
    binary: bytes | None

    @property
    def machine_code(self) -> bytes | None:
        """The binary, unless it is only the source again, as it is for a device that compiles nothing."""
        return self.binary if self.binary and self.binary.decode(errors="replace") != self.source else None


class StoredInstruction(NamedTuple):
    pc: int
    text: str


class InstructionTrace(NamedTuple):
    """`totals` has the hits and cycles at each pc. They come from `traced_waves` of all `waves`."""

    totals: dict[int, tuple[int, int]]
    traced_waves: int
    waves: int


class KernelResources(NamedTuple):
    registers: int | None
    shared_bytes: int | None
    scratch_bytes: int | None


class LaunchTime(NamedTuple):
    """`timing` says how its device was timed."""

    kernel_id: int
    dur_ns: int | None
    timing: str
    rank: int | None


class SearchCost(NamedTuple):
    """`dur_ns` is on the wall clock."""

    dur_ns: int | None
    candidates: int


def read_code(connection: sqlite3.Connection, kernel_id: int) -> KernelCode:
    row = connection.execute(
        "SELECT symbol, options, (SELECT text FROM content WHERE hash = source_hash), "
        "(SELECT data FROM content WHERE hash = binary_hash) FROM kernel WHERE id = ?",
        [kernel_id],
    )
    return KernelCode(*row.fetchone())


def instructions(connection: sqlite3.Connection, kernel_id: int) -> list[StoredInstruction]:
    """The disassembly that was stored with the run, in order."""
    rows = connection.execute("SELECT pc, text FROM instruction WHERE kernel_id = ? ORDER BY pc", [kernel_id])
    return list(map(StoredInstruction._make, rows))


def has_instructions(connection: sqlite3.Connection, kernel_id: int) -> bool:
    return connection.execute("SELECT 1 FROM instruction WHERE kernel_id = ?", [kernel_id]).fetchone() is not None


def instruction_trace(connection: sqlite3.Connection, run_id: int, kernel_id: int) -> InstructionTrace:
    of_kernel = "t JOIN launch l ON l.id = t.launch_id WHERE t.run_id = ? AND l.kernel_id = ?"
    totals = connection.execute(
        f"SELECT pc, sum(hits), sum(stall_cycles) FROM instruction_total {of_kernel} AND pc IS NOT NULL GROUP BY pc",
        (run_id, kernel_id),
    ).fetchall()
    traced, waves = connection.execute(
        f"SELECT sum(traced_waves), sum(waves) FROM raw_trace {of_kernel}", (run_id, kernel_id)
    ).fetchone()
    return InstructionTrace({pc: (hits, cycles) for pc, hits, cycles in totals}, traced or 0, waves or 0)


def most_resources(connection: sqlite3.Connection, run_id: int) -> dict[int, KernelResources]:
    """For each kernel whose launches differ, the most that any of them needed."""
    rows = connection.execute(
        "SELECT kernel_id, max(s.registers), max(s.shared_bytes), max(s.scratch_bytes) "
        "FROM launch JOIN launch_setup s ON launch_id = id WHERE run_id = ? GROUP BY kernel_id",
        [run_id],
    )
    return {kernel_id: KernelResources(*most) for kernel_id, *most in rows}


def launch_times(connection: sqlite3.Connection, run_id: int, within: Interval | None) -> Iterator[LaunchTime]:
    """In the order of the launches."""
    rows = connection.execute(
        "SELECT kernel_id, dur_ns, timing, d.rank FROM launch l JOIN event e ON e.id = event_id "
        "JOIN device d ON d.id = e.device_id "
        f"WHERE l.run_id = ? AND {within.condition('e.id') if within else 'TRUE'} ORDER BY l.id",
        [run_id],
    )
    return map(LaunchTime._make, rows)


def searches(connection: sqlite3.Connection, run_id: int, within: Interval | None) -> list[SearchCost]:
    rows = connection.execute(
        "SELECT dur_ns, (SELECT count(round) FROM search_candidate WHERE search_id = s.id) FROM search s "
        f"WHERE run_id = ? AND {within.condition() if within else 'TRUE'}",
        [run_id],
    )
    return list(map(SearchCost._make, rows))
