"""Inserting a staged run's rows into the database, inside the caller's transaction."""

import sqlite3
from itertools import repeat
from typing import Any

from tracedb.store import schema
from tracedb.store.columns import Lines, as_list
from tracedb.store.schema import Table, ddl
from tracedb.store.staging import Batch, Staging, UnfitValueError

# Many rows to a statement take half the time of one each. There are few sizes, so that each is compiled once.
_ROWS_PER_STATEMENT = (100, 1)
_MANY_ROWS = 5000


def insert_run(connection: sqlite3.Connection, staging: Staging, run_id: int, origin_ns: int) -> None:
    """Ids move past those of the runs that are already there, and times count from `origin_ns`."""
    last_ids = {
        table: connection.execute(f'SELECT coalesce(max(id), 0) FROM "{table.name}"').fetchone()[0]
        for table in schema.RUN_TABLES
        if "id" in table.columns
    }
    for table in (schema.runs.content, *schema.RUN_TABLES):
        shifts = {name: -origin_ns for name, column in table.columns.items() if column.instant}
        shifts |= {name: last_ids[target] for name in table.columns if (target := table.ids_in(name)) in last_ids}
        inserter = _Inserter(connection, table, run_id, shifts)
        # Sorting an index once is faster than keeping it in order, unless the table has much to sort again.
        # A partial index gets few rows, and making it would read them all.
        grows = staging.counts[table.name] > _MANY_ROWS + 3 * last_ids.get(table, 2**62)
        rebuilt = [index for index in table.indexes if grows and not index.where]
        try:
            for index in rebuilt:
                connection.execute(f"DROP INDEX IF EXISTS {index.name}")
            for batch in staging.batches(table):
                inserter.insert(batch)
            for row_id, values in staging.fills[table].items():
                inserter.fill(row_id, values)
            for index in rebuilt:
                # With threads, SQLite's sorter also compares rowids, which costs more than it gains on one column.
                connection.execute(f"PRAGMA threads = {2 if len(index.columns) > 1 else 0}")
                connection.execute(ddl.create_index(table, index))
        except (sqlite3.IntegrityError, sqlite3.ProgrammingError, OverflowError, UnicodeError) as error:
            raise UnfitValueError(table, error) from error


class _Inserter:
    def __init__(self, connection: sqlite3.Connection, table: Table, run_id: int, shifts: dict[str, int]) -> None:
        self._connection, self._table, self._shifts = connection, table, shifts
        self._of_run = {"run_id": run_id} if "run_id" in table.columns else {}
        self._greatest_id = 0

    def insert(self, batch: Batch) -> None:
        each = {name: values.each for name, values in batch.columns.items() if values.each is not None}
        same = {name: values.same for name, values in batch.columns.items() if values.same is not None}
        if "id" in batch.columns:
            ids = each["id"] if "id" in each else [same["id"]]
            if isinstance(ids, range) and ids.start == self._greatest_id + 1:
                del each["id"]  # SQLite gives the next ids by itself, and then appends without a search
            self._greatest_id = max(self._greatest_id, ids[-1] if isinstance(ids, range) else max(ids))
        same = self._of_run | {name: self._shifted(name, value) for name, value in same.items()}

        # FAIL spares SQLite a journal for each statement. The caller undoes the whole transaction anyway.
        verb = "INSERT OR IGNORE" if self._table is schema.runs.content else "INSERT OR FAIL"
        names = ", ".join(f'"{name}"' for name in (*same, *each))
        slots = [f"?{n}" for n in range(1, len(same) + 1)]
        slots += [f"? + {self._shifts[name]}" if self._shifts.get(name) else "?" for name in each]
        row, first, width = f"({', '.join(slots)})", list(same.values()), len(each)
        flat = _end_to_end(list(each.values()), batch.size)

        def parameters(start: int, rows: int) -> list[Any]:
            part = flat[start * width : (start + rows) * width]
            listed: list[Any] = part if isinstance(part, list) else part.tolist()
            listed[:0] = first
            return listed

        done = 0
        for rows in _ROWS_PER_STATEMENT:
            if starts := range(done, batch.size - rows + 1, rows):
                statement = f'{verb} INTO "{self._table.name}" ({names}) VALUES {", ".join([row] * rows)}'
                self._connection.executemany(statement, map(parameters, starts, repeat(rows)))
                done += len(starts) * rows

    def fill(self, row_id: int, values: dict[str, Any]) -> None:
        if values:
            settings = ", ".join(f'"{name}" = coalesce("{name}", ?)' for name in values)
            parameters = [self._shifted(name, value) for name, value in (values | {"id": row_id}).items()]
            self._connection.execute(f'UPDATE "{self._table.name}" SET {settings} WHERE id = ?', parameters)

    def _shifted(self, name: str, value: Any) -> Any:
        return value + self._shifts[name] if name in self._shifts else value


def _end_to_end(columns: list[Any], size: int) -> Any:
    """The rows' values in one list, or in one NumPy array where the columns are such arrays.

    Integers that stay packed until their statement runs are still in the processor's cache when it binds them.
    """
    if any(hasattr(one, "dtype") for one in columns) and not any(isinstance(one, list | Lines) for one in columns):
        from tracedb.store.arrays import side_by_side

        return side_by_side(size, *columns).ravel()
    flat: list[Any] = [None] * (size * len(columns))
    for n, values in enumerate(columns):
        flat[n :: len(columns)] = as_list(values, size)
    return flat
