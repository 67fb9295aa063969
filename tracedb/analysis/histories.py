"""Opening a compilation's history as the kind that its IR calls for."""

import sqlite3

from tracedb.analysis.graphs import GraphHistory
from tracedb.analysis.history import History
from tracedb.model.nodes import StoredNodes
from tracedb.model.passes import (
    Compilation,
    compilation_by_id,
    compiled_with_graph,
    first_compilation,
    first_schedule,
    ir_is_text,
)
from tracedb.store.runs import Run


def history_of(connection: sqlite3.Connection, compilation: Compilation, stored: StoredNodes | None = None) -> History:
    """Histories that share `stored` read each node once, and their graphs can be compared by number."""
    if ir_is_text(connection, compilation):
        from tracedb.analysis.texts import TextHistory

        return TextHistory(connection, compilation)
    return GraphHistory(connection, compilation, stored or StoredNodes(connection))


def open_history(
    connection: sqlite3.Connection, run: Run, compilation_id: int, stored: StoredNodes | None = None
) -> History:
    return history_of(connection, compilation_by_id(connection, run, compilation_id), stored)


def history_of_kernel(connection: sqlite3.Connection, run: Run, kernel_id: int) -> History | None:
    """The history of the graph that it was cut from, or else of its first compilation."""
    compilation = compiled_with_graph(connection, run, kernel_id) or first_compilation(connection, run, kernel_id)
    return history_of(connection, compilation) if compilation else None


def schedule_history(kernel: GraphHistory, kernel_id: int | None) -> GraphHistory | None:
    """The history of the first schedule to call a kernel."""
    connection = kernel.connection
    compilation = first_schedule(connection, kernel.compilation.run, kernel_id) if kernel_id else None
    history = history_of(connection, compilation, kernel.stored) if compilation else None
    return history if isinstance(history, GraphHistory) else None
