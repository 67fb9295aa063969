"""Telling apart the kernels of a run that have the same name."""

import sqlite3
from collections import Counter, defaultdict

from tracedb.model.kernels import first_of_its_source
from tracedb.model.passes import compiled_with_graph
from tracedb.store.runs import Run


def kernel_name(connection: sqlite3.Connection, run: Run, kernel_id: int) -> str | None:
    """None where the run has no such kernel."""
    row = connection.execute("SELECT name FROM kernel WHERE id = ? AND run_id = ?", [kernel_id, run.id]).fetchone()
    return None if row is None else str(row[0])


def numbered_names(connection: sqlite3.Connection, run: Run, name: str | None = None) -> dict[int, str]:
    """By id, NAME#N as `show` reads it, for each kernel that shares its name. `name` asks about that one alone.

    `show` counts compilations, so a kernel that was compiled twice takes up two numbers. It passes over a search's
    candidates where another kernel has their name.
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
    made = connection.execute(
        "SELECT kernel_id, schedule_id AND language NOT NULL FROM compilation WHERE run_id = ?", [run.id]
    ).fetchall()
    compiled, has_graphs = Counter(kernel_id for kernel_id, _ in made), any(is_graph for _, is_graph in made)
    names = {}
    for own_name, ids in shared.items():
        number = 1
        for kernel_id in ids:
            names[kernel_id] = f"{own_name}#{number}"
            own = compiled[kernel_id] or (compiled[first_of_its_source(connection, kernel_id)] if made else 0)
            number += max(own + bool(has_graphs and compiled_with_graph(connection, run, kernel_id)), 1)
    return names
