"""Telling apart the kernels of a run that have the same name."""

import sqlite3
from collections import defaultdict

from tracedb.query.numbering import Numbering
from tracedb.store.runs import Run


def kernel_name(connection: sqlite3.Connection, run: Run, kernel_id: int) -> str | None:
    """None where the run has no such kernel."""
    row = connection.execute("SELECT name FROM kernel WHERE id = ? AND run_id = ?", [kernel_id, run.id]).fetchone()
    return None if row is None else str(row[0])


def reference_to(connection: sqlite3.Connection, run: Run, kernel_id: int) -> str:
    """What a command calls this kernel of the run, and no other."""
    name = kernel_name(connection, run, kernel_id) or ""
    return numbered_names(connection, run, name).get(kernel_id, name)


def numbered_names(connection: sqlite3.Connection, run: Run, name: str | None = None) -> dict[int, str]:
    """By id, NAME#N for each kernel that shares its name. `name` asks about that one alone.

    A search's candidates are passed over where another kernel has their name.
    """
    namesakes: defaultdict[str, tuple[list[int], list[int]]] = defaultdict(lambda: ([], []))
    for kernel_id, own_name, candidate in connection.execute(
        "SELECT id, name, candidate FROM kernel WHERE run_id = ? AND name = coalesce(?, name) ORDER BY id",
        (run.id, name),
    ):
        namesakes[own_name][bool(candidate)].append(kernel_id)
    shared = {own_name: ids for own_name, (real, tried) in namesakes.items() if len(ids := real or tried) > 1}
    if not shared:
        return {}
    numbering, names = Numbering(connection, run), {}
    for own_name, ids in shared.items():
        number = 1
        for kernel_id in ids:
            names[kernel_id] = f"{own_name}#{number}"
            number += len(numbering.compilations("kernel", kernel_id))
    return names
