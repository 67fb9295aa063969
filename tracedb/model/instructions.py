"""What a profiler counted and sampled at a kernel's instructions, over all its launches."""

import sqlite3
from collections import Counter, defaultdict
from typing import NamedTuple


class ProfiledInstruction(NamedTuple):
    """`counts` lacks what was not measured. `samples` is by reason."""

    pc: int | None
    text: str | None
    file: str | None
    line: int | None
    counts: dict[str, int]
    samples: Counter[str | None]


_COUNTS = ("hits", "latency_cycles", "pipe_stall_cycles", "idle_cycles", "conflicts")


def profiled_instructions(connection: sqlite3.Connection, run_id: int, kernel_id: int) -> list[ProfiledInstruction]:
    """In the order in which the profiler lists them."""
    ids = (run_id, kernel_id)
    listed = connection.execute(
        "SELECT i.id, pc, text, file, line FROM profiled_instruction i LEFT JOIN location p ON p.id = location_id "
        "WHERE i.run_id = ? AND kernel_id = ? ORDER BY i.id",
        ids,
    ).fetchall()
    if not listed:
        return []
    of_kernel = "ON launch_id = l.id WHERE run_id = ? AND kernel_id = ? GROUP BY instruction_id"
    sums = ", ".join(f"sum({name})" for name in _COUNTS)
    counted = connection.execute(f"SELECT instruction_id, {sums} FROM launch l JOIN instruction_count {of_kernel}", ids)
    counts = {
        n: {name: sum_ for name, sum_ in zip(_COUNTS, row, strict=True) if sum_ is not None} for n, *row in counted
    }
    samples: defaultdict[int, Counter[str | None]] = defaultdict(Counter)
    sampled = f"SELECT instruction_id, reason, sum(samples) FROM launch l JOIN instruction_sample {of_kernel}, reason"
    for n, reason, count in connection.execute(sampled, ids):
        samples[n][reason] = count
    return [
        ProfiledInstruction(pc, text, file, line, counts.get(n, {}), samples[n]) for n, pc, text, file, line in listed
    ]


def has_profiled_instructions(connection: sqlite3.Connection, run_id: int, kernel_id: int) -> tuple[bool, bool]:
    """Whether it has any, and whether any of them has a source line."""
    count, placed = connection.execute(
        "SELECT count(*), count(location_id) FROM profiled_instruction WHERE run_id = ? AND kernel_id = ?",
        (run_id, kernel_id),
    ).fetchone()
    return count > 0, placed > 0


def embedded_source(connection: sqlite3.Connection, run_id: int, file: str) -> str | None:
    row = connection.execute(
        "SELECT text FROM embedded_source JOIN content ON hash = text_hash WHERE run_id = ? AND file = ?",
        (run_id, file),
    ).fetchone()
    return None if row is None else str(row[0])
