"""Inserting a staged run's rows into the database, inside the caller's transaction."""

import sqlite3
import threading
from collections.abc import Callable
from contextlib import ExitStack

from tracedb.forking import fork_pays
from tracedb.store import schema
from tracedb.store.inserter import Inserter, last_id
from tracedb.store.schema import Table, ddl
from tracedb.store.schema.tables import Index
from tracedb.store.staging import Staging, UnfitValueError

_MANY_ROWS = 5000
_ROWS_WORTH_A_FORK = 50_000
# With more of the run's rows than this, the second process would mostly be waited for.
_LARGEST_SHARE = 0.6


def insert_run(connection: sqlite3.Connection, staging: Staging, run_id: int, origin_ns: int) -> None:
    """Ids move past those of the runs that are already there, and times count from `origin_ns`."""
    staging.flush()
    last_ids = {table: last_id(connection, table) for table in schema.RUN_TABLES if "id" in table.columns}
    inserters = {}
    for table in (schema.runs.content, *schema.RUN_TABLES):
        shifts = {name: -origin_ns for name, column in table.columns.items() if column.instant}
        shifts |= {name: last_ids[target] for name in table.columns if (target := table.ids_in(name)) in last_ids}
        inserters[table] = Inserter(table, run_id, shifts)

    # Sorting an index once is faster than keeping it in order, unless the table has much to sort again.
    mostly_new = {
        table: staging.counts[table.name]
        for table in schema.RUN_TABLES
        if _is_mostly_new(connection, table, staging.counts[table.name])
    }
    # A partial index gets few rows, and making it would read them all.
    rebuilt = {table: [index for index in table.indexes if not index.where] for table in mostly_new}
    for indexes in rebuilt.values():
        for index in indexes:
            connection.execute(f"DROP INDEX IF EXISTS {index.name}")

    def insert(table: Table, move_in: Callable[[], bool] | None = None) -> None:
        try:
            if not (move_in and move_in()):
                inserters[table].insert(connection, staging.batches(table))
            for row_id, values in staging.fills[table].items():
                inserters[table].fill(connection, row_id, values)
            for index in rebuilt.get(table, ()):
                _create_index(connection, table, index)
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError, OverflowError, UnicodeError) as error:
            raise UnfitValueError(table, error) from error

    aside = _for_second_process(mostly_new, staging.counts.total())
    last, derived = aside or schema.timeline.event, staging.derived
    with ExitStack() as stack:
        move_in = None
        if aside:
            from tracedb.store.aside import built_aside

            move_in = stack.enter_context(built_aside(connection, inserters[aside], staging.batches(aside)))
        for table in inserters:
            if table is not last and not (derived and table in derived.tables):
                insert(table)
        if derived is None:
            insert(last, move_in)
            return
        from concurrent.futures import ThreadPoolExecutor

        staged = stack.enter_context(ThreadPoolExecutor(1)).submit(derived.stage)
        insert(last, move_in)
        staged.result()
        for table in derived.tables:
            insert(table)


def _is_mostly_new(connection: sqlite3.Connection, table: Table, count: int) -> bool:
    if count <= _MANY_ROWS:
        return False
    if "id" in table.columns:
        return count > _MANY_ROWS + 3 * last_id(connection, table)
    return connection.execute(f'SELECT 1 FROM "{table.name}" LIMIT 1').fetchone() is None


def _for_second_process(counts: dict[Table, int], total: int) -> Table | None:
    if not fork_pays() or threading.active_count() > 1:  # another thread could hold one of SQLite's locks
        return None
    fitting = [table for table, count in counts.items() if _ROWS_WORTH_A_FORK <= count <= total * _LARGEST_SHARE]
    return max(fitting, key=counts.__getitem__, default=None)


def _create_index(connection: sqlite3.Connection, table: Table, index: Index) -> None:
    # With threads, SQLite's sorter also compares rowids, which costs more than it gains on one column.
    connection.execute(f"PRAGMA threads = {2 if len(index.columns) > 1 else 0}")
    connection.execute(ddl.create_index(table, index))
